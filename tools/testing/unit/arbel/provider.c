// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the model never does to the provider: faulty completions and replies, and rare settings. */
#include "fake.h"

#include "check.h"
#include "unit.h"
#include "util.h"

#define DEPTH 8
#define STRIDE 64
/* The send queue follows the receive queue. */
#define SQ_OFFSET (DEPTH * STRIDE)
#define BTH_SEND_ONLY 4

static struct ibv_cq *cq;
static struct ibv_qp *qp;
static uint32_t produced;

static struct ibv_qp *try_qp(struct ibv_cq *its_cq)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = its_cq,
		.recv_cq = its_cq,
		.cap = { DEPTH, DEPTH, 1, 1 },
	};

	return ibv_create_qp(fake.pd, &attr);
}

static void begin(void)
{
	fake_open();
	cq = check_ptr(ibv_create_cq(fake.context, 2 * DEPTH, NULL, NULL, 0));
	qp = check_ptr(try_qp(cq));
	produced = 0;
}

static void end(void)
{
	check_ok(ibv_destroy_qp(qp));
	check_ok(ibv_destroy_cq(cq));
	fake_close();
}

static int post(struct ibv_qp *to, bool send, uint64_t wr_id)
{
	struct ibv_send_wr send_wr = { .wr_id = wr_id, .opcode = IBV_WR_SEND }, *bad_send;
	struct ibv_recv_wr recv_wr = { .wr_id = wr_id }, *bad_recv;

	return send ? ibv_post_send(to, &send_wr, &bad_send) :
		      ibv_post_recv(to, &recv_wr, &bad_recv);
}

static struct arbel_cqe *complete(uint32_t qpn, bool send, int slot)
{
	struct arbel_cqe *cqe = arbel_cqe(to_cq(cq), produced++);

	check(cqe->owner & ARBEL_OWNER_HARDWARE);
	*cqe = (struct arbel_cqe){
		.qpn = htobe32(qpn),
		.wqe = htobe32((send ? SQ_OFFSET : 0) + slot * STRIDE),
		.opcode = send ? ARBEL_WQE_SEND : BTH_SEND_ONLY,
		.direction = send ? ARBEL_CQE_SEND : 0,
	};
	return cqe;
}

static void expect_only(uint64_t wr_id, enum ibv_wc_status status)
{
	struct ibv_wc wc[3];

	check_eq(ibv_poll_cq(cq, 3, wc), 1);
	check_eq(wc->wr_id, wr_id);
	check_eq(wc->status, status);
}

static void a_bad_entry_fails_one_poll_and_loses_nothing(void)
{
	struct ibv_cq *other_cq;
	struct ibv_qp *other;
	struct ibv_wc wc;

	begin();
	other_cq = check_ptr(ibv_create_cq(fake.context, 1, NULL, NULL, 0));
	other = check_ptr(try_qp(other_cq));
	for (int send = 0; send <= 1; send++) {
		check_ok(post(other, send, 99));
		for (int kind = 0; kind < 4; kind++) {
			/* No such QP, one with the same index, one of another CQ, and a repeat. */
			const uint32_t qpns[] = { 1, qp->qp_num + FAKE_QP_TABLE, other->qp_num,
						  qp->qp_num };
			const int slots[] = { 0, 2 * kind + 1, 0, 2 * kind };

			doing("send %d, kind %d", send, kind);
			check_ok(post(qp, send, 1));
			check_ok(post(qp, send, 2));
			complete(qp->qp_num, send, 2 * kind);
			complete(qpns[kind], send, slots[kind]);
			complete(qp->qp_num, send, 2 * kind + 1);

			expect_only(1, IBV_WC_SUCCESS);
			check_eq(ibv_poll_cq(cq, 1, &wc), -EIO);
			expect_only(2, IBV_WC_SUCCESS);
			check_eq(be32toh(to_cq(cq)->ci_record->counter), produced);
		}
	}
	check_ok(ibv_destroy_qp(other));
	check_ok(ibv_destroy_cq(other_cq));
	end();
}

/* Sinai's firmware 1.0.800 and Arbel's 5.1.400 do this. */
static void the_last_receive_may_be_reported_below_the_first(void)
{
	begin();
	for (int i = 0; i < DEPTH; i++) {
		struct arbel_cqe *cqe;

		check_ok(post(qp, false, i));
		cqe = complete(qp->qp_num, false, i);
		cqe->opcode = ARBEL_CQE_RECV_ERROR;
		cqe->error.syndrome = ARBEL_SYNDROME_FLUSHED;
		if (i == DEPTH - 1)
			cqe->wqe = htobe32(-1);
		expect_only(i, IBV_WC_WR_FLUSH_ERR);
	}
	end();
}

/* A wr_id is often a pointer, which the program would use after it has freed it. */
static void noise_completes_no_request_twice(void)
{
	uint64_t posted[2] = {}, completed[2] = {};

	begin();
	for (int step = 0; step < 2000; step++) {
		bool send = random_between(0, 1);
		struct arbel_cqe *cqe;
		struct ibv_wc wc;

		if (!post(qp, send, posted[send] << 1 | send))
			posted[send]++;
		cqe = complete(0, false, 0);
		random_fill(cqe, sizeof(*cqe));
		cqe->owner &= ~ARBEL_OWNER_HARDWARE;
		if (random_between(0, 3))
			cqe->qpn = htobe32(qp->qp_num);

		if (ibv_poll_cq(cq, 1, &wc) != 1)
			continue;
		send = wc.wr_id & 1;
		check(wc.wr_id >> 1 >= completed[send] && wc.wr_id >> 1 < posted[send]);
		completed[send] = (wc.wr_id >> 1) + 1;
	}
	check(completed[0] && completed[1]);
	end();
}

static void a_kernel_that_grants_too_much_is_refused(void)
{
	static const struct ibv_qp_cap extras[] = {
		{ .max_send_wr = DEPTH }, { .max_recv_wr = DEPTH },  { .max_send_sge = 2 },
		{ .max_recv_sge = 3 },	  { .max_inline_data = 29 }, { .max_inline_data = ~0U },
	};

	begin();
	for (size_t i = 0; i < ARRAY_SIZE(extras); i++) {
		doing("reply %zu", i);
		fake.extra = extras[i];
		check(!try_qp(cq));
		check_eq(errno, EPROTO);
	}

	/* All that the smallest WQEs have room for. */
	fake.extra = (struct ibv_qp_cap){ 0, 0, 1, 2, 28 };
	check_ok(ibv_destroy_qp(check_ptr(try_qp(cq))));
	fake.next_qpn = qp->qp_num + FAKE_QP_TABLE;
	check(!try_qp(cq));
	check_eq(errno, EPROTO);
	end();
}

static void doorbell_records_fill_both_ends_and_leave_a_gap(void)
{
	const uint32_t size = FAKE_DBREC_BYTES / sizeof(struct arbel_dbrec), each = 15872;
	struct arbel_context *context;
	struct arbel_dbrec *table;
	__u32 index;
	__u64 page;

	fake_open();
	context = to_context(fake.context);
	table = context->dbrecs.buf.memory;
	for (int top = 0; top <= 1; top++) {
		enum arbel_dbrec_type type = top ? ARBEL_DBREC_RQ : ARBEL_DBREC_SQ;
		uint32_t freed = random_between(0, each - 1);

		for (uint32_t i = 0; i < each; i++) {
			check(arbel_dbrec_alloc(context, type, &index, &page) ==
			      &table[top ? size - 1 - i : i]);
			check_eq(page + index % ARBEL_DBRECS_PER_PAGE * sizeof(*table),
				 (uintptr_t)&table[top ? size - 1 - i : i]);
		}
		check(!arbel_dbrec_alloc(context, type, &index, &page));

		freed = top ? size - 1 - freed : freed;
		arbel_dbrec_free(context, &table[freed]);
		check(arbel_dbrec_alloc(context, type, &index, &page) == &table[freed]);
		check(!arbel_dbrec_alloc(context, type, &index, &page));
	}
	fake_close();
}

static struct arbel_av av_of(struct ibv_ah_attr attr)
{
	struct ibv_ah *ah = check_ptr(ibv_create_ah(fake.pd, &attr));
	struct arbel_av av = to_ah(ah)->av;

	check_ok(ibv_destroy_ah(ah));
	return av;
}

static void addresses_follow_the_port(void)
{
	static const uint8_t rates[][2] = {
		{ IBV_RATE_MAX, ARBEL_RATE_FULL },	   { IBV_RATE_40_GBPS, ARBEL_RATE_FULL },
		{ IBV_RATE_20_GBPS, ARBEL_RATE_FULL },	   { IBV_RATE_10_GBPS, ARBEL_RATE_QUARTER },
		{ IBV_RATE_2_5_GBPS, ARBEL_RATE_QUARTER },
	};
	struct ibv_ah_attr attr = { .port_num = 2, .is_global = 1, .grh.sgid_index = 3 };

	fake_open();
	check_eq(av_of(attr).gid_index, FAKE_GIDS + 3);
	for (size_t i = 0; i < ARRAY_SIZE(rates); i++) {
		attr.static_rate = rates[i][0];
		check_eq(av_of(attr).message_rate & ARBEL_PATH_RATE, rates[i][1]);
	}
	attr.grh.sgid_index = FAKE_GIDS;
	check(!ibv_create_ah(fake.pd, &attr));
	check_eq(errno, EINVAL);
	fake_close();
}

static const struct unit_test tests[] = {
	TEST(a_bad_entry_fails_one_poll_and_loses_nothing, 1),
	TEST(the_last_receive_may_be_reported_below_the_first, 1),
	TEST(noise_completes_no_request_twice, 20),
	TEST(a_kernel_that_grants_too_much_is_refused, 1),
	TEST(doorbell_records_fill_both_ends_and_leave_a_gap, 2),
	TEST(addresses_follow_the_port, 1),
	{},
};
TEST_SUITE(tests);
