// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fault.h"
#include "message.h"
#include "runner.h"
#include "trap.h"

#define ABSENT_LID 0xbfff

static struct pair open_pair(struct rig *rig, const struct endpoint_config *config)
{
	require_driver(rig, "weft_cdma");
	return pair_open(rig, config);
}

static void expect_refused(struct ibv_qp *qp, struct ibv_send_wr wr, int error)
{
	struct ibv_send_wr *bad = NULL;

	check_err(ibv_post_send(qp, &wr, &bad), error);
	check(bad == &wr);
}

static void what_is_lacking_is_refused(struct rig *rig)
{
	static const enum ibv_wr_opcode lacking[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_LOCAL_INV,
	};
	struct pair pair = open_pair(rig, &(struct endpoint_config){ .send_sge = 7 });
	struct ibv_send_wr wr = { .sg_list = zalloc(7, sizeof(struct ibv_sge)), .num_sge = 1 };
	struct ibv_recv_wr receive = {}, *bad = NULL;

	check_eq(pair.to->cap.max_recv_wr, 0);
	check_err(ibv_post_recv(pair.to->qp, &receive, &bad), EOPNOTSUPP);
	check(bad == &receive);
	for (size_t i = 0; i < ARRAY_SIZE(lacking); i++) {
		wr.opcode = lacking[i];
		expect_refused(pair.from->qp, wr, EOPNOTSUPP);
	}

	wr.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD;
	wr.sg_list->length = ATOMIC_SIZE / 2;
	expect_refused(pair.from->qp, wr, EINVAL);
	wr.opcode = IBV_WR_RDMA_READ;
	wr.num_sge = rig->device.max_sge_rd + 1;
	expect_refused(pair.from->qp, wr, EINVAL);
	wr.num_sge = -1;
	expect_refused(pair.from->qp, wr, EINVAL);

	cq_expect_empty(pair.from->qp->send_cq);
	pair_exercise(pair);
}

static void posts_need_rts_or_error(struct rig *rig)
{
	struct pair pair;
	struct message *msg;

	require_driver(rig, "weft_cdma");
	pair = pair_create(rig, NULL);
	msg = messages_create(pair, 1, 100);
	pair_set_peers(pair);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= IBV_QPS_RTR; next++) {
		check_eq(messages_try_send(msg, 1), 0);
		endpoint_move(pair.from, next);
	}
	check_eq(messages_try_send(msg, 1), 0);

	endpoint_move(pair.from, IBV_QPS_ERR);
	messages_send(msg, 1);
	messages_expect_send_flush(msg, 1);
	pair_verify(pair);
}

/* The last pair is in no table. */
static void every_status(struct rig *rig)
{
	static const struct {
		uint16_t pair;
		enum ibv_wc_status status;
	} table[] = {
		{ 0x100, IBV_WC_LOC_QP_OP_ERR },     { 0x201, IBV_WC_LOC_LEN_ERR },
		{ 0x202, IBV_WC_LOC_PROT_ERR },	     { 0x203, IBV_WC_BAD_RESP_ERR },
		{ 0x204, IBV_WC_GENERAL_ERR },	     { 0x301, IBV_WC_REM_INV_REQ_ERR },
		{ 0x302, IBV_WC_REM_ACCESS_ERR },    { 0x304, IBV_WC_REM_OP_ERR },
		{ 0x400, IBV_WC_RNR_RETRY_EXC_ERR }, { 0x500, IBV_WC_RETRY_EXC_ERR },
		{ 0x600, IBV_WC_WR_FLUSH_ERR },	     { 0x001, IBV_WC_GENERAL_ERR },
	};
	struct pair pair = open_pair(rig, NULL);
	struct message *msgs = messages_create(pair, 3, 100);

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		doing("status %#x", table[i].pair);
		message_deliver(&msgs[0]);
		fault_status(rig, table[i].pair);
		messages_send(&msgs[1], 2);

		message_expect_sent(&msgs[0]);
		check_eq(cq_expect(pair.from->qp->send_cq, msgs[1].wr.wr_id, table[i].status)
				 .vendor_err,
			 table[i].pair);
		messages_expect_send_flush(&msgs[2], 1);
		pair_verify(pair);
		pair_restart(pair);
	}
}

static void absent_peer(struct rig *rig)
{
	struct message *msgs;
	struct pair pair;

	require_driver(rig, "weft_cdma");
	pair = pair_create(rig, NULL);
	msgs = messages_create(pair, 2, 100);
	pair_set_peers(pair);
	pair.from->attr.ah_attr.dlid = ABSENT_LID;
	pair.from->attr.timeout = SHORT_ACK_TIMEOUT;
	pair.from->attr.retry_cnt = 0;
	endpoint_start(pair.from);

	messages_send(msgs, 2);
	cq_expect(pair.from->qp->send_cq, msgs[0].wr.wr_id, IBV_WC_RETRY_EXC_ERR);
	messages_expect_send_flush(&msgs[1], 1);
	pair_verify(pair);
}

/* With no receives, it is the requester's own completion that can be solicited. */
static void solicited_only(struct rig *rig)
{
	struct ibv_cq *cq = check_ptr(try_cq_create(rig, DEFAULT_DEPTH, channel_create(rig), 0));
	struct pair pair = open_pair(rig, &(struct endpoint_config){ .send_cq = cq });
	struct message *msg = messages_create(pair, 1, 100);

	for (int flushed = 0; flushed <= 1; flushed++) {
		check_ok(ibv_req_notify_cq(cq, 1));
		pair_exercise(pair);
		check(!wait_readable(cq->channel->fd, QUIET_MS));

		msg->wr.send_flags = IBV_SEND_SIGNALED | (flushed ? 0 : IBV_SEND_SOLICITED);
		if (flushed)
			endpoint_move(pair.from, IBV_QPS_ERR);
		messages_send(msg, 1);
		cq_expect_event(cq);
		if (flushed)
			messages_expect_send_flush(msg, 1);
		else
			messages_finish(msg, 1);
	}
}

/* The pending entries lie before, across and after the end of the ring, and at last fill it. */
static void only_the_destroyed_qps_entries_go(struct rig *rig)
{
	static const struct {
		unsigned int consumed, pending;
	} layouts[] = { { 60, 4 }, { 62, 2 }, { 62, 4 }, { 63, 2 }, { 64, 6 }, { 127, 64 } };

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		struct endpoint_config config = { .depth = 32, .send_cq = cq_create(rig, 64) };
		struct pair kept = open_pair(rig, &config), destroyed = open_pair(rig, &config);
		unsigned int each = layouts[i].pending / 2;
		struct message *keep = messages_create(kept, each, 10);
		struct message *drop = messages_create(destroyed, each, 10);

		check_eq(config.send_cq->cqe, 64);
		pair_stream(kept, layouts[i].consumed, 1);
		doing("%u pending after %u", layouts[i].pending, layouts[i].consumed);
		for (unsigned int j = 0; j < each; j++) {
			message_deliver(&keep[j]);
			message_deliver(&drop[j]);
		}
		release(destroyed.from->qp);
		messages_finish(keep, each);
		pair_stream(kept, 128, 32);
		cq_expect_empty(config.send_cq);
	}
}

static bool post_arm_and_poll(void *argument)
{
	struct message *msgs = argument;
	struct ibv_qp *qp = msgs->pair.from->qp;
	struct ibv_send_wr *bad;
	struct ibv_wc wc;

	for (int round = 0; round < 100; round++) {
		if (ibv_post_send(qp, &msgs->wr, &bad) || ibv_req_notify_cq(qp->send_cq, 0))
			return false;
		for (const struct ibv_send_wr *wr = &msgs->wr; wr; wr = wr->next) {
			int count;

			while (!(count = ibv_poll_cq(qp->send_cq, 1, &wc)))
				continue;
			if (count != 1 || wc.status || wc.wr_id != wr->wr_id)
				return false;
		}
	}
	return true;
}

static void no_system_call(struct rig *rig)
{
	struct ibv_cq *cq = check_ptr(try_cq_create(rig, DEFAULT_DEPTH, channel_create(rig), 0));
	struct endpoint_config config = { .send_cq = cq, .inline_data = 100 };
	struct message *msgs = messages_create(open_pair(rig, &config), 3, 100);

	msgs[1].wr.send_flags |= rig->opcode == IBV_WR_RDMA_WRITE ? IBV_SEND_INLINE : 0;
	transfer(msgs, 3);
	/* New data, or the first transfer would have delivered all that is compared. */
	messages_link(msgs, 3);
	check_no_system_call(post_arm_and_poll, msgs);
	for (int i = 0; i < 3 * 100; i++)
		message_replay(&msgs[i % 3]);
	messages_verify(msgs, 3);
}

static const struct test_case cases[] = {
	CASE(what_is_lacking_is_refused),
	CASE(posts_need_rts_or_error),
	CASE(every_status),
	CASE(absent_peer),
	CASE(solicited_only),
	CASE(only_the_destroyed_qps_entries_go),
	CASE_FOR(no_system_call, RC_WRITE | RC_READ | RC_FETCH_ADD),
	{},
};

const struct test_program program = {
	.purpose = "The CDMA provider: what the common tests cannot ask of a one-sided device.",
	.cases = cases,
};
