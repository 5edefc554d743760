// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Cases that random histories do not reach: limits, threads, and a device or kernel that lies. */
#include <sched.h>
#include <unistd.h>

#include "request.h"

/* One RC QP, with one CQ. */
static struct ibv_cq *cq;
static struct ibv_qp *qp;
static struct ibv_qp_cap cap;
static struct fake_wq *sq, *rq;

static void open_qp(int entries, struct ibv_qp_cap wanted)
{
	check(fake_open());
	cap = wanted;
	cq = check_ptr(ibv_create_cq(fake.context, entries, NULL, NULL, 0));
	qp = check_ptr(qp_open(fake.pd, IBV_QPT_RC, cq, cq, &cap));
	sq = fake_wq(qp, IONIC_SEND);
	rq = fake_wq(qp, IONIC_RECV);
}

static void close_qp(void)
{
	check_ok(ibv_destroy_qp(qp));
	check_ok(ibv_destroy_cq(cq));
	fake_close();
}

static int post_send(struct ibv_send_wr wr)
{
	struct ibv_send_wr *bad = NULL;
	int error = ibv_post_send(qp, &wr, &bad);

	check(bad == (error ? &wr : NULL));
	return error;
}

static int post_write(uint64_t wr_id)
{
	return post_send((struct ibv_send_wr){ .wr_id = wr_id, .send_flags = IBV_SEND_SIGNALED });
}

static int post_recv(struct ibv_recv_wr wr)
{
	struct ibv_recv_wr *bad = NULL;
	int error = ibv_post_recv(qp, &wr, &bad);

	check(bad == (error ? &wr : NULL));
	return error;
}

static void expect(uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	check_eq(ibv_poll_cq(cq, 1, &wc), 1);
	check_eq(wc.wr_id, wr_id);
	check_eq(wc.status, status);
}

static void expect_result(int result)
{
	check_eq(ibv_poll_cq(cq, 1, &(struct ibv_wc){}), result);
}

/* The counts have 16 bits, which the deepest queue uses to the full. */
static void deepest_queue(void)
{
	uint32_t msn = 0;

	open_qp(1, (struct ibv_qp_cap){ .max_send_wr = UINT16_MAX });
	for (int lap = 0; lap < 3; lap++) {
		for (uint32_t i = 0; i < UINT16_MAX; i++)
			check_ok(post_write(i));
		check_err(post_write(0), ENOMEM);
		msn += UINT16_MAX;
		fake_complete(sq, IONIC_CQE_MESSAGES, msn, IONIC_CQE_OK);
		for (uint32_t i = 0; i < UINT16_MAX; i++)
			expect(i, IBV_WC_SUCCESS);
		expect_result(0);
	}
	close_qp();
}

static void sizes_past_the_limits(void)
{
	const struct ibv_qp_cap caps[] = {
		{ .max_send_wr = UINT16_MAX + 1 },
		{ .max_recv_wr = UINT32_MAX },
		{ .max_send_sge = 31 },
		{ .max_recv_sge = 1U << 28 },
		{ .max_inline_data = 481 },
		{ .max_inline_data = UINT32_MAX },
	};
	const int entries[] = { -1, 0, (1 << 20) + 1, INT32_MAX };

	open_qp(65435, (struct ibv_qp_cap){ .max_send_sge = 30, .max_inline_data = 480 });
	for (size_t i = 0; i < ARRAY_SIZE(caps); i++) {
		cap = caps[i];
		check(!qp_open(fake.pd, IBV_QPT_RC, cq, cq, &cap));
		check_eq(errno, EINVAL);
	}
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		check(!ibv_create_cq(fake.context, entries[i], NULL, NULL, 0));
		check_eq(errno, EINVAL);
	}
	close_qp();
}

static void bad_requests_post_nothing(void)
{
	static struct ibv_sge empty[17], huge[] = { { .length = 1U << 31 }, { .length = 1 } };
	static struct ibv_sge wide[9] = { [8].length = UINT16_MAX + 1 }, one = { .length = ~0U };
	static struct ibv_mw type1 = { .type = IBV_MW_TYPE_1 }, type2 = { .type = IBV_MW_TYPE_2 };
	static struct ibv_mr mr;
	const struct ibv_send_wr wrs[] = {
		{ .num_sge = -1, .sg_list = empty },
		{ .num_sge = 17, .sg_list = empty },
		{ .num_sge = 2, .sg_list = huge },
		{ .num_sge = 1, .sg_list = &one },
		{ .num_sge = 9, .sg_list = wide },
		{ .num_sge = -1, .send_flags = IBV_SEND_INLINE },
		{ .num_sge = 1, .sg_list = &one, .send_flags = IBV_SEND_INLINE },
		{ .opcode = IBV_WR_RDMA_READ, .send_flags = IBV_SEND_INLINE },
		{ .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD },
		{ .opcode = IBV_WR_ATOMIC_CMP_AND_SWP, .num_sge = 1, .sg_list = empty },
		{ .opcode = IBV_WR_BIND_MW },
		{ .opcode = IBV_WR_BIND_MW, .bind_mw = { &type1, 0, { &mr, 0, 1, 0 } } },
		{ .opcode = IBV_WR_BIND_MW, .bind_mw = { &type2, 0, { &mr, 0, 0, 0 } } },
		{ .opcode = IBV_WR_BIND_MW, .bind_mw = { &type2, 0, { NULL, 0, 1, 0 } } },
		{ .opcode = IBV_WR_TSO },
		{ .opcode = -1 },
	};

	fake.device.max_spec_sges = 16;
	open_qp(1, (struct ibv_qp_cap){ .max_send_sge = 16, .max_recv_sge = 16 });
	for (size_t i = 0; i < ARRAY_SIZE(wrs); i++) {
		doing("request %zu", i);
		check_err(post_send(wrs[i]), EINVAL);
		if (i < 5)
			check_err(post_recv((struct ibv_recv_wr){ 0, NULL, wrs[i].sg_list,
								  wrs[i].num_sge }),
				  EINVAL);
	}
	check(!fake_fetch(sq) && !fake_fetch(rq));

	check_ok(post_write(5));
	fake_complete(sq, IONIC_CQE_MESSAGES, 1, IONIC_CQE_OK);
	check_eq(ibv_poll_cq(cq, -1, NULL), -EINVAL);
	check_eq(ibv_poll_cq(cq, 0, NULL), 0);
	expect(5, IBV_WC_SUCCESS);

	qp_move(qp, IBV_QPS_RESET);
	check_err(post_write(0), EINVAL);
	check_err(post_recv((struct ibv_recv_wr){}), EINVAL);
	close_qp();
}

static void complete_writes(uint32_t count, uint32_t *msn)
{
	for (uint32_t i = 0; i < count; i++)
		check_ok(post_write(i));
	for (uint32_t i = 0; i < count; i++)
		fake_complete(sq, IONIC_CQE_MESSAGES, ++*msn, IONIC_CQE_OK);
}

/* In a ring of 128, with one request outstanding and then with as many as it can hold. */
static void cq_credits(void)
{
	struct ibv_wc wc[127];
	uint32_t msn = 0;

	fake.signal_all = true;
	open_qp(1, (struct ibv_qp_cap){ .max_send_wr = ARRAY_SIZE(wc) });
	for (int i = 0; i < 150; i++) {
		complete_writes(1, &msn);
		expect(0, IBV_WC_SUCCESS);
	}
	check_eq(sq->cq->doorbells, 1);

	/* No poll comes in between, so it is posting that must tell the device. */
	complete_writes(ARRAY_SIZE(wc), &msn);
	check_eq(sq->cq->doorbells, 2);

	/* Nor may a long poll wait until its end, as other threads could be posting. */
	check_eq(ibv_poll_cq(cq, ARRAY_SIZE(wc), wc), ARRAY_SIZE(wc));
	check(sq->cq->doorbells >= 2 + ARRAY_SIZE(wc) / IONIC_CI_CHECK_INTERVAL);
	close_qp();
}

/* The device writes an entry for each request, and the last one alone is signalled. */
static void fill_with_datagrams(struct ibv_qp *sender)
{
	struct ionic_ah ah = {};
	struct fake_wq *wq = fake_wq(sender, IONIC_SEND);
	struct ibv_send_wr wr = { .opcode = IBV_WR_SEND, .wr.ud.ah = &ah.verbs }, *bad;

	for (uint32_t left = wq->ring.mask; left; left--) {
		wr.send_flags = left == 1 ? IBV_SEND_SIGNALED : 0;
		check_ok(ibv_post_send(sender, &wr, &bad));
		check(fake_fetch(wq));
		fake_complete(wq, IONIC_CQE_LOCAL, wq->fetched - 1, IONIC_CQE_OK);
	}
}

/* QPs of random depths come and go on a CQ that has one entry for each. */
static void unsignalled_requests_need_no_room(void)
{
	struct ibv_qp *qps[FAKE_QPS] = {};
	struct ibv_wc wc[FAKE_QPS + 1];

	fake.device.pipes = random_between(1, 2);
	check(fake_open());
	cq = check_ptr(ibv_create_cq(fake.context, FAKE_QPS, NULL, NULL, 0));
	for (int round = 0; round < 30; round++) {
		doing("round %d", round);
		for (int i = 0; i < FAKE_QPS; i++) {
			if (qps[i] && random_between(0, 1))
				continue;
			if (qps[i])
				check_ok(ibv_destroy_qp(qps[i]));
			cap = (struct ibv_qp_cap){ .max_send_wr = BIT(random_between(0, 10)) };
			qps[i] = check_ptr(qp_open(fake.pd, IBV_QPT_UD, cq, cq, &cap));
		}
		for (int i = 0; i < FAKE_QPS; i++)
			fill_with_datagrams(qps[i]);
		check_eq(ibv_poll_cq(cq, ARRAY_SIZE(wc), wc), FAKE_QPS);
	}

	check_err(ibv_destroy_cq(cq), EBUSY);
	for (int i = 0; i < FAKE_QPS; i++)
		check_ok(ibv_destroy_qp(qps[i]));
	check_ok(ibv_destroy_cq(cq));
	fake_close();
}

static void extension_is_armed_with_its_cq(void)
{
	struct ibv_qp *deep;
	struct fake_cq *extension;

	open_qp(1, (struct ibv_qp_cap){});
	check_ok(ibv_req_notify_cq(cq, 1));
	cap.max_send_wr = 1000;
	deep = check_ptr(qp_open(fake.pd, IBV_QPT_RC, cq, cq, &cap));
	extension = fake_wq(deep, IONIC_SEND)->cq;
	check(extension->mask > 1000);
	check_eq(extension->arms[IONIC_DB_RING_ARM_SOLICITED], 1);
	check_ok(ibv_req_notify_cq(cq, 0));
	check_eq(extension->arms[IONIC_DB_RING_ARM], 1);
	check_ok(ibv_destroy_qp(deep));
	close_qp();
}

static void slot_that_the_device_owns(void)
{
	struct ionic_wqe *slot;

	open_qp(1, (struct ibv_qp_cap){});
	slot = (void *)rq->slots;
	slot->flags = htobe16(IONIC_WQE_DEVICE_OWNS);
	check_err(post_recv((struct ibv_recv_wr){}), EAGAIN);
	slot->flags = 0;
	check_ok(post_recv((struct ibv_recv_wr){}));

	/* A reset returns the slot. */
	slot->flags = htobe16(IONIC_WQE_DEVICE_OWNS);
	qp_move(qp, IBV_QPS_RESET);
	qp_move(qp, IBV_QPS_INIT);
	check_ok(post_recv((struct ibv_recv_wr){}));
	close_qp();
}

static void receives_out_of_order(void)
{
	unsigned int order[63];
	uint32_t first = 0;

	open_qp(64, (struct ibv_qp_cap){ .max_recv_wr = ARRAY_SIZE(order) });
	for (int round = 0; round < 20; round++, first += ARRAY_SIZE(order)) {
		random_shuffle(order, ARRAY_SIZE(order));
		for (size_t i = 0; i < ARRAY_SIZE(order); i++)
			check_ok(post_recv((struct ibv_recv_wr){ .wr_id = i }));
		for (size_t i = 0; i < ARRAY_SIZE(order); i++) {
			fake_complete(rq, IONIC_CQE_RECEIVE, first + order[i], IONIC_CQE_OK);
			expect(order[i], IBV_WC_SUCCESS);
		}
	}

	for (int i = 0; i < 3; i++)
		check_ok(post_recv((struct ibv_recv_wr){ .wr_id = i }));
	fake_complete(rq, IONIC_CQE_RECEIVE, first + 1, IONIC_CQE_OK);
	qp_move(qp, IBV_QPS_ERR);
	expect(1, IBV_WC_SUCCESS);
	expect(0, IBV_WC_WR_FLUSH_ERR);
	expect(2, IBV_WC_WR_FLUSH_ERR);
	expect_result(0);
	close_qp();
}

static void impossible_entries_fail_one_poll(void)
{
	struct ionic_cqe entries[7];

	open_qp(1, (struct ibv_qp_cap){});
	check_ok(post_write(1));
	check_ok(post_recv((struct ibv_recv_wr){ .wr_id = 2 }));
	entries[0] = fake_entry(sq, IONIC_CQE_MESSAGES, 0, IONIC_CQE_OK);
	entries[1] = fake_entry(sq, IONIC_CQE_MESSAGES, 2, IONIC_CQE_RETRIES);
	entries[2] = fake_entry(sq, IONIC_CQE_LOCAL, 1, IONIC_CQE_OK);
	entries[3] = fake_entry(sq, IONIC_CQE_ADMIN, 1, IONIC_CQE_OK);
	entries[4] = fake_entry(sq, 7, 1, IONIC_CQE_OK);
	entries[5] = entries[6] = fake_entry(rq, IONIC_CQE_RECEIVE, 1, IONIC_CQE_OK);
	entries[6].receive.index_time = htole64(rq->ring.mask + 1);
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		doing("entry %zu", i);
		fake_write(sq->cq, entries[i]);
		expect_result(-EIO);
		expect_result(0);
	}

	/* Good entries around a bad one are not lost to the error. */
	fake_complete(sq, IONIC_CQE_MESSAGES, 1, IONIC_CQE_OK);
	fake_write(sq->cq, entries[0]);
	fake_complete(rq, IONIC_CQE_RECEIVE, 0, IONIC_CQE_OK);
	expect(1, IBV_WC_SUCCESS);
	expect(2, IBV_WC_SUCCESS);
	expect_result(-EIO);
	close_qp();
}

static void entries_for_another_cq_are_ignored(void)
{
	struct ibv_cq *other;
	struct ionic_cqe cqe;

	fake.device.pipes = 1;
	open_qp(1, (struct ibv_qp_cap){});
	other = check_ptr(ibv_create_cq(fake.context, 1, NULL, NULL, 0));
	check_ok(post_write(1));
	cqe = fake_entry(sq, IONIC_CQE_MESSAGES, 1, IONIC_CQE_OK);
	fake_write(fake.cqs[other->handle], cqe);
	check_eq(ibv_poll_cq(other, 1, &(struct ibv_wc){}), 0);
	expect_result(0);

	fake_write(sq->cq, cqe);
	expect(1, IBV_WC_SUCCESS);
	check_ok(ibv_destroy_cq(other));
	close_qp();
}

static void write_random_cqe(void)
{
	enum ionic_cqe_type type = random_between(0, 4);
	struct ionic_cqe cqe = fake_entry(sq, type, random_between(0, 70),
					  random_between(0, 60) ? 0 : random_between(1, 20));

	if (!random_between(0, 3))
		random_fill(&cqe, random_between(0, 1) ? sizeof(cqe) : sizeof(cqe) - 4);
	fake_write(sq->cq, cqe);
}

/* Whatever the device writes, each request completes exactly once by the end of the flush. */
static void random_cqes(void)
{
	open_qp(1, (struct ibv_qp_cap){});
	for (int life = 0; life < 300; life++) {
		unsigned int posted = 0, completed = 0;
		bool done[200] = {};

		for (int i = 0; i < 1000 && (i <= 200 || completed < posted); i++) {
			struct ibv_send_wr wr = { .wr_id = posted,
						  .send_flags = IBV_SEND_SIGNALED };
			struct ibv_wc wc;

			wr.opcode = i % 8 ? IBV_WR_SEND : IBV_WR_LOCAL_INV;
			if (i < 200) {
				posted += !(
					i % 2 ? post_recv((struct ibv_recv_wr){ .wr_id = posted }) :
						post_send(wr));
				if (fake_cq_has_room(sq->cq))
					write_random_cqe();
			} else if (i == 200) {
				qp_move(qp, IBV_QPS_ERR);
			}
			if (ibv_poll_cq(cq, 1, &wc) == 1) {
				check(wc.wr_id < posted && !done[wc.wr_id]);
				done[wc.wr_id] = true;
				completed++;
			}
		}
		check_eq(completed, posted);
		qp_move(qp, IBV_QPS_RESET);
		qp_move(qp, IBV_QPS_RTS);
	}
	close_qp();
}

static void unusable_devices(void)
{
	const uint16_t versions[] = { 0, 1, 3, 2, 2, 2, 2 };

	for (size_t fault = 0; fault < ARRAY_SIZE(versions); fault++) {
		struct ionic_context_response *device = &fake.device;

		doing("fault %zu", fault);
		fake_reset();
		device->version = versions[fault];
		device->qp_opcodes = IONIC_V1_BIND;
		device->pipes = fault == 3 ? 0 : fault == 4 ? 3 : 1;
		device->max_stride_shift = fault == 5 ? 5 : 9;
		device->doorbell_offset = fault == 6 ? page_size() - 8 * device->cq_qtype : 0;
		check(!fake_open());
		check_eq(errno, EPROTO);
	}
}

static int bad_response;

static void tamper(struct ionic_qp_response *response)
{
	if (bad_response == 0)
		response->pipe = 1;
	else if (bad_response == 1)
		response->pipe = 200;
	else if (bad_response == 2)
		response->qpn = 1 << 24;
	else if (bad_response == 3)
		response->qpn = qp->qp_num;
	else
		response->sq_cmb = IONIC_USE_CMB | IONIC_USE_EXPRESS;
}

static void impossible_qp_responses(void)
{
	fake.device.pipes = 1;
	open_qp(1, (struct ibv_qp_cap){});
	fake.tamper = tamper;
	for (bad_response = 0; bad_response < 5; bad_response++) {
		doing("bad response %d", bad_response);
		check(!qp_open(fake.pd, IBV_QPT_RC, cq, cq, &cap));
		check_eq(errno, EPROTO);
	}
	check_ok(post_write(1));
	fake_complete(sq, IONIC_CQE_MESSAGES, 1, IONIC_CQE_OK);
	expect(1, IBV_WC_SUCCESS);
	close_qp();
}

#define POSTERS 2
#define POLLERS 2
#define PER_POSTER 20000
#define TOTAL (POSTERS * PER_POSTER)

static atomic_uint completions;
static atomic_bool completed[TOTAL];

static void *poster(void *first)
{
	for (uintptr_t id = (uintptr_t)first; id < TOTAL; id += POSTERS)
		while (post_write(id))
			sched_yield();
	return NULL;
}

static void *poller(void *unused)
{
	while (completions < TOTAL) {
		struct ibv_wc wc[5];
		int count = ibv_poll_cq(cq, ARRAY_SIZE(wc), wc);

		check(count >= 0);
		for (int i = 0; i < count; i++)
			check(wc[i].wr_id < TOTAL &&
			      !atomic_exchange(&completed[wc[i].wr_id], true));
		completions += count;
		if (!count)
			sched_yield();
	}
	return NULL;
}

/* The CQ is overcommitted throughout, and halfway the QP fails. No request is lost or doubled. */
static void threads(void)
{
	pthread_t ids[POSTERS + POLLERS];

	fake.signal_all = true;
	open_qp(10, (struct ibv_qp_cap){ .max_send_wr = 200 });
	for (uintptr_t i = 0; i < ARRAY_SIZE(ids); i++)
		check_ok(pthread_create(&ids[i], NULL, i < POSTERS ? poster : poller, (void *)i));

	while (sq->fetched < TOTAL / 2) {
		/* The CQ was made for so many. */
		if (sq->cq->produced - *sq->cq->consumed < 10 && fake_fetch(sq))
			fake_complete(sq, IONIC_CQE_MESSAGES, sq->fetched, IONIC_CQE_OK);
		else
			sched_yield();
	}
	fake_complete(sq, IONIC_CQE_LOCAL, 0, IONIC_CQE_FLUSH);

	for (size_t i = 0; i < ARRAY_SIZE(ids); i++)
		check_ok(pthread_join(ids[i], NULL));
	close_qp();
}

static void late_posts_raise_one_event_per_arming(void)
{
	open_qp(8, (struct ibv_qp_cap){ .max_send_wr = 4 });
	fake_complete(sq, IONIC_CQE_LOCAL, 0, IONIC_CQE_FLUSH);
	expect_result(0);
	check_ok(post_write(1));
	check_eq(fake.events, 0);

	check_ok(ibv_req_notify_cq(cq, 0));
	check_eq(fake.events, 1);
	check_ok(post_write(2));
	expect(1, IBV_WC_WR_FLUSH_ERR);
	expect(2, IBV_WC_WR_FLUSH_ERR);

	check_ok(ibv_req_notify_cq(cq, 1));
	check_eq(fake.events, 1);
	check_ok(post_write(3));
	check_eq(fake.events, 2);
	expect(3, IBV_WC_WR_FLUSH_ERR);
	close_qp();
}

static void checksum_offload_is_refused(void)
{
	open_qp(8, (struct ibv_qp_cap){ .max_send_wr = 4 });
	check_eq(post_send((struct ibv_send_wr){ .send_flags = IBV_SEND_IP_CSUM }), EINVAL);
	check(!fake_fetch(sq));
	close_qp();
}

/* Twice as many completions wait as the device's largest CQ holds. */
static void cq_larger_than_a_ring(void)
{
	const uint32_t depth = BIT(14) - 1;
	struct ibv_qp *qps[4];
	uint32_t polled[ARRAY_SIZE(qps)][IONIC_SIDES] = {};
	struct ibv_wc wc;

	fake.device.pipes = random_between(1, 2);
	check(fake_open());
	cq = check_ptr(ibv_create_cq(fake.context, 1 << 18, NULL, NULL, 0));
	check_eq(cq->cqe, 1 << 18);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++) {
		cap = (struct ibv_qp_cap){ .max_send_wr = depth, .max_recv_wr = depth };
		qp = qps[i] = check_ptr(qp_open(fake.pd, IBV_QPT_RC, cq, cq, &cap));
		check(qp->recv_cq == cq);
		for (uint32_t n = 0; n < depth; n++) {
			check_ok(post_write(i << 32 | n));
			check_ok(post_recv((struct ibv_recv_wr){ .wr_id = i << 32 | n }));
			fake_complete(fake_wq(qp, IONIC_SEND), IONIC_CQE_MESSAGES, n + 1,
				      IONIC_CQE_OK);
			fake_complete(fake_wq(qp, IONIC_RECV), IONIC_CQE_RECEIVE, n, IONIC_CQE_OK);
		}
	}

	for (size_t left = ARRAY_SIZE(qps) * IONIC_SIDES * depth; left; left--) {
		check_eq(ibv_poll_cq(cq, 1, &wc), 1);
		check_eq(wc.status, IBV_WC_SUCCESS);
		check_eq((uint32_t)wc.wr_id, polled[wc.wr_id >> 32][wc.opcode == IBV_WC_RECV]++);
	}
	expect_result(0);
	for (size_t i = 0; i < ARRAY_SIZE(qps); i++)
		check_ok(ibv_destroy_qp(qps[i]));
	check_ok(ibv_destroy_cq(cq));
	fake_close();
}

static const struct unit_test tests[] = {
	TEST(deepest_queue, 1),
	TEST(sizes_past_the_limits, 1),
	TEST(bad_requests_post_nothing, 1),
	TEST(cq_credits, 1),
	TEST(unsignalled_requests_need_no_room, 4),
	TEST(cq_larger_than_a_ring, 2),
	TEST(extension_is_armed_with_its_cq, 1),
	TEST(slot_that_the_device_owns, 1),
	TEST(receives_out_of_order, 1),
	TEST(impossible_entries_fail_one_poll, 1),
	TEST(entries_for_another_cq_are_ignored, 1),
	TEST(random_cqes, 1),
	TEST(unusable_devices, 1),
	TEST(impossible_qp_responses, 1),
	TEST(threads, 1),
	TEST(late_posts_raise_one_event_per_arming, 1),
	TEST(checksum_offload_is_refused, 1),
	{},
};
TEST_SUITE(tests);
