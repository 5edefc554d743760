// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Random histories of posting, completing, polling, failing and resetting, on random devices.
 * Every slot that the device fetches and every completion that the program gets is compared with
 * a plain list of the requests.
 */
#include "provider_verbs.h"
#include "request.h"

#define HISTORIES 60
#define STEPS 2500
#define QPS 4
#define CQS 2
/* A power of two above the deepest queue, and the longest list more. */
#define RECORDS 256
#define LONGEST_LIST 12
#define LONGEST_POLL 40

struct record {
	struct request request;
	/* The device has written an entry that covers it. */
	bool reported;
	enum ionic_cqe_status status;
	/* What the entry for a receive said. */
	struct ibv_wc arrival;
};

struct queue {
	struct fake_wq *wq;
	struct ibv_cq *cq;
	struct record records[RECORDS];
	uint32_t posted, retired;
	/* The device's count of messages. */
	uint32_t msn;
	/* The device has said that it has stopped, or the program has stopped it. */
	bool stopped;
	/* The program has had a completion in error. */
	bool flushing;
};

struct qp {
	struct ibv_qp *verbs;
	struct ibv_qp_cap cap;
	struct queue queues[IONIC_SIDES];
};

static struct qp qps[QPS];
static struct ibv_cq *cqs[CQS];
static struct ibv_pd *pds[2];

/* That the histories are not idle. */
static struct {
	unsigned int successes, errors, flushes, full_queues, full_rings, recoveries;
} seen;

static bool one_in(uint32_t count)
{
	return !random_between(0, count - 1);
}

static struct record *record_at(struct queue *queue, uint32_t counter)
{
	return &queue->records[counter % RECORDS];
}

static bool is_counted(const struct qp *qp, const struct record *record)
{
	enum ibv_wr_opcode opcode = record->request.wr.opcode;

	return qp->verbs->qp_type == IBV_QPT_RC && opcode != IBV_WR_LOCAL_INV &&
	       opcode != IBV_WR_BIND_MW;
}

static void forget(struct qp *qp)
{
	for (struct queue *queue = qp->queues; queue < qp->queues + IONIC_SIDES; queue++) {
		queue->posted = queue->retired = queue->msn = 0;
		queue->stopped = queue->flushing = false;
	}
}

static void create(struct qp *qp)
{
	struct ibv_pd *pd = pds[random_between(0, 1)];

	qp->cap = (struct ibv_qp_cap){
		.max_send_wr = random_between(0, 70),
		.max_recv_wr = random_between(0, 70),
		.max_send_sge = random_between(0, one_in(2) ? 2 : 20),
		.max_recv_sge = random_between(0, one_in(2) ? 2 : 20),
		.max_inline_data = random_between(0, one_in(2) ? 32 : 480),
	};
	check_ok(ionic_dv_pd_set_sqcmb(pd, !one_in(4), one_in(2), false));
	check_ok(ionic_dv_pd_set_rqcmb(pd, !one_in(4), one_in(2), false));
	for (int side = 0; side < IONIC_SIDES; side++)
		qp->queues[side].cq = cqs[random_between(0, CQS - 1)];
	qp->verbs = check_ptr(qp_open(pd, one_in(4) ? IBV_QPT_UD : IBV_QPT_RC, qp->queues[0].cq,
				      qp->queues[1].cq, &qp->cap));
	for (int side = 0; side < IONIC_SIDES; side++)
		qp->queues[side].wq = fake_wq(qp->verbs, side);
	forget(qp);
}

/* Each of these three returns how many of the @count new records were posted. */
static unsigned int post_list(struct qp *qp, unsigned int count, int *error)
{
	struct queue *sq = &qp->queues[IONIC_SEND];
	struct ibv_send_wr *bad = NULL, *wr = NULL;
	unsigned int posted = 0;

	for (unsigned int i = count; i--;) {
		record_at(sq, sq->posted + i)->request.wr.next = wr;
		wr = &record_at(sq, sq->posted + i)->request.wr;
	}
	*error = ibv_post_send(qp->verbs, wr, &bad);
	for (; wr != (*error ? bad : NULL); wr = wr->next)
		posted++;
	return posted;
}

static unsigned int post_batch(struct qp *qp, unsigned int count, int *error)
{
	struct ibv_qp_ex *verbs = ibv_qp_to_qp_ex(qp->verbs);
	struct queue *sq = &qp->queues[IONIC_SEND];

	ibv_wr_start(verbs);
	for (unsigned int i = 0; i < count; i++)
		batch_add(verbs, &record_at(sq, sq->posted + i)->request.wr);
	if (one_in(5)) {
		ibv_wr_abort(verbs);
		return 0;
	}
	*error = ibv_wr_complete(verbs);
	return *error ? 0 : count;
}

static unsigned int post_receives(struct qp *qp, unsigned int count, int *error)
{
	struct queue *rq = &qp->queues[IONIC_RECV];
	struct ibv_recv_wr wrs[LONGEST_LIST], *bad = NULL;

	for (unsigned int i = 0; i < count; i++) {
		struct ibv_send_wr *wr = &record_at(rq, rq->posted + i)->request.wr;

		wrs[i] = (struct ibv_recv_wr){ wr->wr_id, i + 1 < count ? &wrs[i + 1] : NULL,
					       wr->sg_list, wr->num_sge };
	}
	*error = ibv_post_recv(qp->verbs, wrs, &bad);
	return *error ? bad - wrs : count;
}

static void post(struct qp *qp, enum ionic_side side)
{
	unsigned int count = random_between(1, LONGEST_LIST), posted;
	struct queue *queue = &qp->queues[side];
	unsigned int doorbells = queue->wq->doorbells;
	int error = 0;

	for (unsigned int i = 0; i < count; i++) {
		struct record *record = record_at(queue, queue->posted + i);

		record->reported = false;
		record->status = IONIC_CQE_OK;
		if (side == IONIC_SEND)
			request_make_send(&record->request, qp->verbs, &qp->cap);
		else
			request_make_recv(&record->request, &qp->cap);
	}
	posted = (side == IONIC_RECV ? post_receives :
		  one_in(2)	     ? post_list :
				       post_batch)(qp, count, &error);
	if (error) {
		check_err(error, ENOMEM);
		check(queue->posted + count - queue->retired > queue->wq->ring.mask);
		seen.full_queues++;
	}
	check_eq(queue->wq->doorbells - doorbells, posted && !queue->wq->express);

	while (posted--) {
		struct record *record = record_at(queue, queue->posted++);

		request_check_slot(&record->request, queue->wq, qp->verbs->qp_type, side,
				   check_ptr(fake_fetch(queue->wq)));
	}
	check(!fake_fetch(queue->wq));
}

/* A program that lets a ring fill up is at fault itself, so the device waits. */
static bool may_report(struct queue *queue)
{
	if (queue->stopped)
		return false;
	seen.full_rings += !fake_cq_has_room(queue->wq->cq);
	return fake_cq_has_room(queue->wq->cq);
}

/* The first unreported request of one kind, or @posted. */
static uint32_t next_unreported(struct qp *qp, enum ionic_side side, bool counted, uint32_t from)
{
	struct queue *queue = &qp->queues[side];

	for (; from != queue->posted; from++) {
		struct record *record = record_at(queue, from);

		if (!record->reported && (side == IONIC_RECV || is_counted(qp, record) == counted))
			break;
	}
	return from;
}

static void report_receive(struct qp *qp, uint32_t counter, enum ionic_cqe_status status)
{
	struct queue *rq = &qp->queues[IONIC_RECV];
	struct ionic_cqe cqe = fake_entry(rq->wq, IONIC_CQE_RECEIVE, counter, status);
	struct ibv_wc *wc = &record_at(rq, counter)->arrival;
	bool datagram = qp->verbs->qp_type == IBV_QPT_UD;
	uint32_t kind = random_between(0, 3), word = random_u64();
	uint32_t ipv4 = one_in(2), tagged = one_in(2);

	*wc = (struct ibv_wc){
		.opcode = kind == 3 ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV,
		.byte_len = random_between(0, 1U << 31),
		.src_qp = random_between(0, 0xffffff),
		.wc_flags = (kind == 1 ? IBV_WC_WITH_INV :
			     kind      ? IBV_WC_WITH_IMM :
					 0) |
			    (datagram ? IBV_WC_GRH : 0),
		.imm_data = kind == 1 ? word :
			    kind      ? htobe32(word) :
					0,
		.sl = datagram ? 1 + ipv4 : 0,
	};
	if (!status)
		cqe.status_length = htobe32(wc->byte_len);
	cqe.receive.source = htobe32(ipv4 << 31 | tagged << 30 | kind << 24 | wc->src_qp);
	cqe.receive.vlan = random_u64();
	cqe.receive.immediate = htobe32(word);
	fake_write(rq->wq->cq, cqe);
}

/* Counted and local requests each finish in order, but either kind may run ahead. */
static void report(struct qp *qp, enum ionic_side side, enum ionic_cqe_status status)
{
	struct queue *queue = &qp->queues[side];
	bool counted = side == IONIC_SEND && one_in(2);
	uint32_t last = next_unreported(qp, side, counted, queue->retired);

	if (last == queue->posted || !may_report(queue))
		return;

	if (side == IONIC_RECV) {
		report_receive(qp, last, status);
	} else if (!counted || (status && one_in(2))) {
		fake_complete(queue->wq, IONIC_CQE_LOCAL, last, status);
	} else {
		for (uint32_t more = random_between(0, 9), next; queue->msn++, more--;
		     last = next) {
			next = next_unreported(qp, side, true, last + 1);
			if (next == queue->posted)
				break;
			record_at(queue, last)->reported = true;
		}
		fake_complete(queue->wq, IONIC_CQE_MESSAGES, queue->msn, status);
	}
	record_at(queue, last)->reported = true;
	record_at(queue, last)->status = status;
}

static void stop(struct qp *qp)
{
	bool by_program = one_in(2);

	for (int side = 0; side < IONIC_SIDES; side++) {
		struct queue *queue = &qp->queues[side];

		if (one_in(2))
			report(qp, side, one_in(2) ? IONIC_CQE_REMOTE_ACCESS : 200);
		/* The provider must not need this entry when the program has stopped the QP. */
		if (may_report(queue) && (!by_program || one_in(2)))
			fake_complete(queue->wq,
				      side == IONIC_RECV ? IONIC_CQE_RECEIVE : IONIC_CQE_LOCAL,
				      random_u64(), IONIC_CQE_FLUSH);
		else
			by_program = true;
		queue->stopped = true;
	}
	if (by_program)
		qp_move(qp->verbs, IBV_QPS_ERR);
}

/* Passes over the successes that give no completion, and returns the record that is due, if any. */
static struct record *due(struct queue *queue, enum ionic_side side)
{
	for (; queue->retired != queue->posted; queue->retired++) {
		struct record *record = record_at(queue, queue->retired);

		if (queue->flushing || record->status)
			return record;
		if (!record->reported)
			return queue->stopped ? record : NULL;
		if (side == IONIC_RECV || record->request.wr.send_flags & IBV_SEND_SIGNALED)
			return record;
	}
	return NULL;
}

static void check_completion(struct qp *qp, enum ionic_side side, const struct ibv_wc *wc)
{
	struct queue *queue = &qp->queues[side];
	struct record *record = record_at(queue, queue->retired++);
	struct ibv_wc wanted = record->arrival;

	if (record->status == IONIC_CQE_FLUSH) {
		check_eq(wc->status, IBV_WC_WR_FLUSH_ERR);
		return;
	}
	if (record->status) {
		check_eq(wc->status, record->status == IONIC_CQE_REMOTE_ACCESS ?
					     IBV_WC_REM_ACCESS_ERR :
					     IBV_WC_GENERAL_ERR);
		check_eq(wc->vendor_err, record->status);
		queue->flushing = true;
		seen.errors++;
		return;
	}
	if (queue->flushing || !record->reported) {
		check_eq(wc->status, IBV_WC_WR_FLUSH_ERR);
		queue->flushing = true;
		seen.flushes++;
		return;
	}

	if (side == IONIC_SEND)
		wanted = (struct ibv_wc){ .opcode = request_completion(&record->request),
					  .byte_len = record->request.length };
	check_eq(wc->status, IBV_WC_SUCCESS);
	check_eq(wc->opcode, wanted.opcode);
	check_eq(wc->byte_len, wanted.byte_len);
	check_eq(wc->imm_data, wanted.imm_data);
	check_eq(wc->src_qp, wanted.src_qp);
	check_eq(wc->wc_flags, wanted.wc_flags);
	check_eq(wc->sl, wanted.sl);
	seen.successes++;
}

/* With @wc, which must be due, or with NULL to assert that nothing is. */
static void account(struct ibv_cq *cq, const struct ibv_wc *wc)
{
	for (struct qp *qp = qps; qp < qps + QPS; qp++) {
		for (int side = 0; side < IONIC_SIDES; side++) {
			uint32_t retired = qp->queues[side].retired;
			struct record *record;

			if (qp->queues[side].cq != cq || (wc && wc->qp_num != qp->verbs->qp_num))
				continue;
			record = due(&qp->queues[side], side);
			if (record && !wc)
				fail("a completion is missing on side %d", side);
			if (record && record->request.wr.wr_id == wc->wr_id) {
				check_completion(qp, side, wc);
				return;
			}
			/* The provider may not have come to this queue's entries yet. */
			if (wc)
				qp->queues[side].retired = retired;
		}
	}
	if (wc)
		fail("a completion with status %d is not due", wc->status);
}

static void poll_some(struct ibv_cq *cq)
{
	int room = random_between(1, one_in(2) ? 2 : LONGEST_POLL);
	struct ibv_wc *wc = zalloc(room, sizeof(*wc));
	int count = one_in(2) ? ibv_poll_cq(cq, room, wc) : poll_by_steps(cq, room, wc);

	check(count >= 0 && count <= room);
	for (int i = 0; i < count; i++)
		account(cq, &wc[i]);
	if (count < room)
		account(cq, NULL);
	free(wc);
}

static void arm(struct ibv_cq *cq)
{
	enum ionic_db_ring ring = random_between(IONIC_DB_RING_ARM, IONIC_DB_RING_ARM_SOLICITED);
	struct fake_cq *pipes = fake.cqs[cq->handle];
	uint32_t arms = pipes->arms[ring];

	check_ok(ibv_req_notify_cq(cq, ring == IONIC_DB_RING_ARM_SOLICITED));
	for (int pipe = 0; pipe < fake.device.pipes; pipe++) {
		check_eq(pipes[pipe].arms[ring], arms + 1);
		check_eq(pipes[pipe].doorbell_ci, *pipes[pipe].consumed);
	}
}

/* A UD send fails, and the program takes the QP from SQE back to RTS before it is all flushed. */
static void recover_sq(struct qp *qp)
{
	struct queue *sq = &qp->queues[IONIC_SEND];
	uint32_t failing = next_unreported(qp, IONIC_SEND, false, sq->retired);

	if (qp->verbs->qp_type != IBV_QPT_UD || failing == sq->posted || !may_report(sq))
		return;
	fake_complete(sq->wq, IONIC_CQE_LOCAL, failing, IONIC_CQE_REMOTE_ACCESS);
	record_at(sq, failing)->reported = true;
	record_at(sq, failing)->status = IONIC_CQE_REMOTE_ACCESS;
	while (!sq->flushing)
		poll_some(sq->cq);

	qp_move(qp->verbs, IBV_QPS_RTS);
	sq->flushing = false;
	for (uint32_t i = sq->retired; i != sq->posted; i++) {
		record_at(sq, i)->reported = true;
		record_at(sq, i)->status = IONIC_CQE_FLUSH;
	}
	seen.recoveries += sq->retired != sq->posted;
}

static void step(unsigned int polling)
{
	struct qp *qp = &qps[random_between(0, QPS - 1)];
	struct ibv_cq *cq = cqs[random_between(0, CQS - 1)];
	enum ionic_side side = random_between(0, 1);
	uint32_t choice = random_between(0, 399 + polling);

	if (choice < 120) {
		post(qp, side);
	} else if (choice < 385) {
		for (int i = random_between(1, 8); i; i--)
			report(qp, side, IONIC_CQE_OK);
	} else if (choice < 390) {
		arm(cq);
	} else if (choice < 392) {
		stop(qp);
	} else if (choice < 395) {
		recover_sq(qp);
	} else if (choice < 398) {
		qp_move(qp->verbs, IBV_QPS_RESET);
		forget(qp);
		qp_move(qp->verbs, IBV_QPS_RTS);
	} else if (choice < 400) {
		check_ok(ibv_destroy_qp(qp->verbs));
		create(qp);
	} else {
		poll_some(cq);
	}
}

static void choose_device(void)
{
	fake_reset();
	fake.device.version = random_between(1, 2);
	fake.device.pipes = random_between(1, 2);
	fake.device.max_spec_sges = random_between(0, 2) * 8;
	fake.device.express_strides = one_in(2) ? 15 : random_between(0, 15);
	fake.device.express_queues = one_in(2) ? 3 : random_between(0, 3);
	fake.cmb = one_in(4) ? 0 : IONIC_USE_CMB | (one_in(4) ? 0 : IONIC_USE_EXPRESS);
	check(fake_open());
}

static void play(int number)
{
	struct ibv_parent_domain_init_attr domain = {};
	unsigned int polling = one_in(2) ? 20 : 300;

	choose_device();
	domain.pd = pds[0] = fake.pd;
	domain.td = check_ptr(ibv_alloc_td(fake.context, &(struct ibv_td_init_attr){}));
	pds[1] = check_ptr(ibv_alloc_parent_domain(fake.context, &domain));
	for (int i = 0; i < CQS; i++)
		cqs[i] = check_ptr(ibv_create_cq(fake.context, one_in(2) ? 1 : 400, NULL, NULL, 0));
	for (int i = 0; i < QPS; i++)
		create(&qps[i]);

	for (int i = 0; i < STEPS; i++) {
		doing("step %d of history %d", i, number);
		step(polling);
	}

	for (int i = 0; i < QPS; i++)
		check_ok(ibv_destroy_qp(qps[i].verbs));
	for (int i = 0; i < CQS; i++) {
		check_eq(ibv_poll_cq(cqs[i], 1, &(struct ibv_wc){}), 0);
		check_ok(ibv_destroy_cq(cqs[i]));
	}
	check_ok(ibv_dealloc_pd(pds[1]));
	check_ok(ibv_dealloc_td(domain.td));
	fake_close();
}

static void random_histories(void)
{
	for (int i = 0; i < HISTORIES; i++)
		play(i);
	note("%u successes, %u errors, %u flushes, %u full queues, %u full rings, %u recoveries",
	     seen.successes, seen.errors, seen.flushes, seen.full_queues, seen.full_rings,
	     seen.recoveries);
	check(seen.successes && seen.errors && seen.flushes && seen.full_queues &&
	      seen.full_rings && seen.recoveries);
}

static const struct unit_test tests[] = {
	TEST(random_histories, 1),
	{},
};
TEST_SUITE(tests);
