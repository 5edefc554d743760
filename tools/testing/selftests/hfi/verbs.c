// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <rdma/rvt-abi.h>
#include <stdio.h>
#include <sys/mman.h>

#include "message.h"
#include "runner.h"
#include "uverbs.h"

#define LENGTH 64
#define PSM_QP 0x656b78
/* The last unicast LID, which no subnet of a test has handed out. */
#define ABSENT_LID 0xbfff

static struct pair open_pair(struct rig *rig, const struct endpoint_config *config)
{
	require_driver(rig, "weft_hfi");
	return pair_open(rig, config);
}

/* A new context hands offsets out in rising order, and a pair's last ring is its responder's. */
static struct rvt_rwq *newest_ring(void)
{
	FILE *maps = check_ptr(fopen("/proc/self/maps", "r"));
	unsigned long start, offset, highest = 0, found = 0;
	char line[512];

	while (fgets(line, sizeof(line), maps)) {
		if (sscanf(line, "%lx-%*x %*s %lx", &start, &offset) != 2)
			fail("cannot parse %s", line);
		if (strstr(line, "/infiniband/uverbs") && offset > highest) {
			highest = offset;
			found = start;
		}
	}
	fclose(maps);
	return check_ptr((struct rvt_rwq *)found);
}

static void expect_failure(struct message *msg, struct ibv_send_wr *wr, enum ibv_wc_status status)
{
	struct ibv_qp *qp = msg->pair.from->qp;
	struct ibv_send_wr *bad;

	check_ok(ibv_post_send(qp, wr, &bad));
	cq_expect(qp->send_cq, wr->wr_id, status);
	pair_verify(msg->pair);
}

static void receive_with_too_many_segments(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL);
	struct message *msg = messages_create(pair, 1, LENGTH);
	struct rvt_rwq *ring = newest_ring();

	messages_post_recv(msg, 1);
	check_eq(ring->wq->wr_id, message_recv_id(msg));
	ring->wq->num_sge = UINT8_MAX;

	messages_send(msg, 1);
	cq_expect(pair.to->qp->recv_cq, message_recv_id(msg), IBV_WC_LOC_QP_OP_ERR);
	endpoint_await_state(pair.to, IBV_QPS_ERR);
	region_verify(pair.to->buffer);
}

static void ring_indexes_out_of_range(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL);
	struct message *msg = messages_create(pair, 1, LENGTH);
	struct rvt_rwq *ring = newest_ring();
	__u32 *indexes[] = { &ring->head.val, &ring->tail.val };

	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++) {
		uint32_t right;

		messages_post_recv(msg, 1);
		right = *indexes[i];
		*indexes[i] = pair.to->cap.max_recv_wr + 1;
		messages_send(msg, 1);
		cq_expect_empty(pair.to->qp->recv_cq);

		*indexes[i] = right;
		messages_finish(msg, 1);
	}
}

/* The receives lie across the end of the old ring. */
static void srq_resize_keeps_its_receives(struct rig *rig)
{
	const unsigned int pending = 5, larger = 300;
	struct ibv_srq *srq = srq_create(rig, 7);
	struct pair pair = open_pair(rig, &(struct endpoint_config){ .depth = larger, .srq = srq });
	struct message *msgs = messages_create(pair, larger, 20);
	struct ibv_srq_attr attr = { .max_wr = pending - 1 };

	transfer(msgs, 6);
	messages_post_recv(msgs, pending);
	check_err(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), EINVAL);
	attr.max_wr = rig->device.max_srq_wr + 1;
	check_err(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR), EINVAL);

	attr.max_wr = larger;
	check_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	messages_post_recv(&msgs[pending], larger - pending);
	messages_send(msgs, larger);
	messages_finish(msgs, larger);

	attr.max_wr = 1;
	check_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_MAX_WR));
	pair_stream(pair, 5, 1);
}

/* A QP that got to RTS by this short cut would have no path. */
static void false_current_state_is_refused(struct rig *rig)
{
	struct endpoint *ep = endpoint_create(rig, NULL);
	int mask = endpoint_mask(ep, IBV_QPS_RTS) | IBV_QP_CUR_STATE;

	require_driver(rig, "weft_hfi");
	ep->attr.cur_qp_state = IBV_QPS_RTR;
	ep->attr.qp_state = IBV_QPS_RTS;
	check_err(ibv_modify_qp(ep->qp, &ep->attr, mask), EINVAL);
	check_eq(endpoint_state(ep), IBV_QPS_RESET);
}

/* A message that has been sent once, so that its request is filled in. */
static struct message *proven_message(struct pair pair)
{
	struct message *msg = messages_create(pair, 1, LENGTH);

	transfer(msg, 1);
	return msg;
}

static void kernel_key_is_not_local(struct rig *rig)
{
	struct message *msg = proven_message(open_pair(rig, NULL));

	msg->local.sge[0].lkey = 0;
	expect_failure(msg, &msg->wr, IBV_WC_LOC_PROT_ERR);
}

static void kernel_key_is_not_remote(struct rig *rig)
{
	struct message *msg = proven_message(open_pair(rig, NULL));

	msg->wr.wr.rdma.rkey = 0;
	expect_failure(msg, &msg->wr, IBV_WC_REM_ACCESS_ERR);
}

/* The range ends inside a region that starts at address 0. */
static void range_that_wraps_round(struct rig *rig)
{
	struct message *msg = proven_message(open_pair(rig, NULL));
	struct region *target = msg->pair.to->buffer;

	region_register(target, rig->pd, 0, target->size, 0, rig_full_access(rig));
	msg->wr.wr.rdma.rkey = target->mr->rkey;
	msg->wr.wr.rdma.remote_addr = -8ULL;
	expect_failure(msg, &msg->wr, IBV_WC_REM_ACCESS_ERR);
}

static void program_region_survives_invalidation(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL), other = pair_open(rig, NULL);
	struct message *msg = messages_create(pair, 1, 0);

	messages_post_recv(msg, 1);
	msg->wr.opcode = IBV_WR_SEND_WITH_INV;
	msg->wr.invalidate_rkey = other.to->buffer->mr->rkey;
	expect_failure(msg, &msg->wr, IBV_WC_REM_ACCESS_ERR);
	pair_exercise(other);
}

/* The driver reads it in the system call, so the kernel's own addresses must be out of reach. */
static void unreadable_inline_data(struct rig *rig)
{
	struct pair pair = open_pair(rig, &(struct endpoint_config){ .inline_data = LENGTH });
	struct message *msg = proven_message(pair);
	void *closed = map_pages(page_size());
	const uint64_t addresses[] = { (uintptr_t)closed, 0xffffffff81000000 };
	struct ibv_send_wr *bad;

	check_ok(mprotect(closed, page_size(), PROT_NONE));
	msg->wr.send_flags |= IBV_SEND_INLINE;
	for (size_t i = 0; i < ARRAY_SIZE(addresses); i++) {
		msg->local.sge[0].addr = addresses[i];
		check_err(ibv_post_send(pair.from->qp, &msg->wr, &bad), EFAULT);
	}
	pair_verify(pair);
	pair_exercise(pair);
}

/* Whatever its key, as under ib_qib and Soft-RoCE. */
static void operation_not_enabled(struct rig *rig)
{
	struct message *msg = proven_message(open_pair(rig, NULL));
	struct ibv_qp_attr none = {};

	check_ok(ibv_modify_qp(msg->pair.to->qp, &none, IBV_QP_ACCESS_FLAGS));
	expect_failure(msg, &msg->wr, IBV_WC_REM_INV_REQ_ERR);
	rig_expect_event(rig, IBV_EVENT_QP_REQ_ERR, msg->pair.to->qp);
}

/* The request has one packet, so the responder knows that it is for a receive. */
static void immediate_with_bad_key(struct rig *rig)
{
	struct message *msg = proven_message(open_pair(rig, NULL));

	messages_post_recv(msg, 1);
	msg->wr.wr.rdma.rkey ^= 1;
	expect_failure(msg, &msg->wr, IBV_WC_REM_ACCESS_ERR);
	cq_expect(msg->pair.to->qp->recv_cq, message_recv_id(msg), IBV_WC_LOC_ACCESS_ERR);
}

static void user_contexts_are_out_of_reach(struct rig *rig)
{
	struct message *msg = messages_create(open_pair(rig, NULL), 1, LENGTH);
	struct endpoint *ep = msg->pair.to;

	endpoint_move(ep, IBV_QPS_RESET);
	endpoint_move(ep, IBV_QPS_INIT);
	ep->attr.qp_state = IBV_QPS_RTR;
	for (uint32_t qpn = PSM_QP; qpn <= PSM_QP + 1; qpn++) {
		msg->wr.wr.ud.remote_qpn = qpn;
		ep->attr.dest_qp_num = qpn;
		if (rig->type == IBV_QPT_UD)
			check_eq(messages_try_send(msg, 1), 0);
		else
			check_err(ibv_modify_qp(ep->qp, &ep->attr, endpoint_mask(ep, IBV_QPS_RTR)),
				  EINVAL);
	}
}

static void datagram_above_the_mtu(struct rig *rig)
{
	struct message *msg = messages_create(open_pair(rig, NULL), 1, rig_mtu(rig) + 1);

	messages_post(msg, 1);
	cq_expect(msg->pair.from->qp->send_cq, msg->wr.wr_id, IBV_WC_LOC_LEN_ERR);
	cq_expect_empty(msg->pair.to->qp->recv_cq);
}

/* No stranger can stop an unreliable QP, or use up its receives, with messages that do not fit. */
static void message_too_long_is_dropped(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL);
	struct message *fitting = messages_create(pair, 1, LENGTH);
	struct message *overlong = messages_create(pair, 1, LENGTH + 1);

	messages_post_recv(fitting, 1);
	messages_send(overlong, 1);
	message_expect_sent(overlong);
	messages_send(fitting, 1);
	messages_finish(fitting, 1);
}

/* A long read is made as several, which must go one at a time here. */
static void long_read_with_one_in_flight(struct rig *rig)
{
	const uint32_t length = 200 * 256 + 3;
	struct pair pair = pair_create(rig, &(struct endpoint_config){ .buffer = 4 * length });

	require_driver(rig, "weft_hfi");
	pair.from->attr.path_mtu = IBV_MTU_256;
	pair.to->attr.max_dest_rd_atomic = 1;
	pair_connect(pair);
	transfer(messages_create(pair, 3, length), 3);
}

static void acknowledged_before_hanging_up(struct rig *rig)
{
	for (int round = 0; round < 10; round++) {
		struct message *msg = messages_create(open_pair(rig, NULL), 1, LENGTH);

		messages_post(msg, 1);
		message_expect_received(msg);
		endpoint_move(msg->pair.to, round % 2 ? IBV_QPS_ERR : IBV_QPS_RESET);
		message_expect_sent(msg);
	}
}

/* They are too long for PIO, so all but the first may be waiting for send DMA to finish that. */
static void datagrams_leave_before_hanging_up(struct rig *rig)
{
	const unsigned int count = 8;

	for (int round = 0; round < 10; round++) {
		struct message *msgs = messages_create(open_pair(rig, NULL), count, 1000);

		messages_post_recv(msgs, count);
		for (unsigned int i = 0; i < count; i++)
			messages_send(&msgs[i], 1);
		endpoint_move(msgs->pair.from, round % 2 ? IBV_QPS_ERR : IBV_QPS_RESET);
		for (unsigned int i = 0; i < count; i++) {
			message_expect_received(&msgs[i]);
			message_replay(&msgs[i]);
		}
		messages_verify(msgs, count);
	}
}

static void load_alternate_path(struct endpoint *ep)
{
	struct ibv_qp_attr *attr = &ep->attr;

	attr->alt_ah_attr = attr->ah_attr;
	attr->alt_port_num = attr->port_num;
	attr->alt_timeout = attr->timeout;
	attr->path_mig_state = IBV_MIG_REARM;
	check_ok(ibv_modify_qp(ep->qp, attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE));
}

static void exhausted_retries_migrate(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL);
	struct ibv_qp_attr *attr = &pair.from->attr;

	load_alternate_path(pair.from);
	load_alternate_path(pair.to);
	pair_exercise(pair);

	endpoint_move(pair.from, IBV_QPS_SQD);
	attr->ah_attr.dlid = ABSENT_LID;
	attr->timeout = SHORT_ACK_TIMEOUT;
	attr->retry_cnt = 2;
	check_ok(ibv_modify_qp(pair.from->qp, attr,
			       IBV_QP_STATE | IBV_QP_AV | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT));
	attr->qp_state = IBV_QPS_RTS;
	check_ok(ibv_modify_qp(pair.from->qp, attr, IBV_QP_STATE));

	pair_exercise(pair);
	rig_expect_event(rig, IBV_EVENT_PATH_MIG, pair.from->qp);
	rig_expect_event(rig, IBV_EVENT_PATH_MIG, pair.to->qp);
	pair_exercise(pair_reversed(pair));
}

/* Together they have more to send than the port has room for, and each must get its turn. */
static void many_senders_at_once(struct rig *rig)
{
	struct message *msgs[24];

	for (size_t i = 0; i < ARRAY_SIZE(msgs); i++) {
		struct pair pair = pair_create(rig, NULL);

		require_driver(rig, "weft_hfi");
		pair.from->attr.path_mtu = IBV_MTU_256;
		pair_connect(pair);
		msgs[i] = messages_create(pair, 2, 30000);
	}
	for (size_t i = 0; i < ARRAY_SIZE(msgs); i++)
		messages_post(msgs[i], 2);
	for (size_t i = 0; i < ARRAY_SIZE(msgs); i++)
		messages_finish(msgs[i], 2);
}

static void receives_are_not_posted_by_command(struct rig *rig)
{
	struct pair pair = open_pair(rig, NULL);
	struct ib_uverbs_post_srq_recv to_srq = { .wqe_size = sizeof(struct ib_uverbs_recv_wr) };
	struct ib_uverbs_post_recv to_qp = { .wqe_size = to_srq.wqe_size };
	struct ib_uverbs_post_recv_resp reply;

	to_qp.qp_handle = pair.to->qp->handle;
	to_srq.srq_handle = srq_create(rig, 4)->handle;
	check_err(plain_command(rig->context->cmd_fd, IB_USER_VERBS_CMD_POST_RECV,
				(struct parts){ CORE(to_qp) }, (struct parts){ CORE(reply) }),
		  EOPNOTSUPP);
	check_err(plain_command(rig->context->cmd_fd, IB_USER_VERBS_CMD_POST_SRQ_RECV,
				(struct parts){ CORE(to_srq) }, (struct parts){ CORE(reply) }),
		  EOPNOTSUPP);
}

static const struct test_case cases[] = {
	CASE(receives_are_not_posted_by_command),
	CASE_FOR(receive_with_too_many_segments, SENDS),
	CASE_FOR(ring_indexes_out_of_range, RC_SEND),
	CASE_FOR(srq_resize_keeps_its_receives, RC_SEND),
	CASE(false_current_state_is_refused),
	CASE_FOR(kernel_key_is_not_local, RC_WRITE | RC_READ),
	CASE_FOR(kernel_key_is_not_remote, RC_WRITE | RC_READ),
	CASE_FOR(range_that_wraps_round, RC_WRITE | RC_READ),
	CASE_FOR(program_region_survives_invalidation, RC_SEND),
	CASE(unreadable_inline_data),
	CASE_FOR(operation_not_enabled, ONE_SIDED),
	CASE_FOR(immediate_with_bad_key, RC_WRITE_IMM),
	CASE_FOR(user_contexts_are_out_of_reach, SENDS),
	CASE_FOR(datagram_above_the_mtu, UD_SEND),
	CASE_FOR(message_too_long_is_dropped, UC_SEND | UD_SEND),
	CASE_FOR(long_read_with_one_in_flight, RC_READ),
	CASE_FOR(acknowledged_before_hanging_up, RC_SEND),
	CASE_FOR(datagrams_leave_before_hanging_up, UD_SEND),
	CASE(exhausted_retries_migrate),
	CASE_FOR(many_senders_at_once, RC_SEND | RC_READ),
	{},
};

const struct test_program program = {
	.purpose = "What is particular to weft_hfi's transports, and the rings that it shares.",
	.cases = cases,
};
