// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"
#include "runner.h"

#define LENGTH 64

/* The requests of one post.  Only the first may take effect. */
enum {
	GOOD,
	BAD,
	SIGNALLED,
	UNSIGNALLED,
	COUNT,
};

static struct message *prepare_requests_on(struct pair pair)
{
	struct message *msgs = messages_create(pair, COUNT, LENGTH);

	msgs[BAD].wr.send_flags = 0;
	msgs[UNSIGNALLED].wr.send_flags = 0;
	return msgs;
}

static struct message *prepare_requests(struct rig *rig)
{
	return prepare_requests_on(pair_open(rig, NULL));
}

/* Run the requests up to the error, and return the status of the bad request. */
static enum ibv_wc_status provoke(struct message *msgs)
{
	struct endpoint *requester = msgs->pair.from;
	struct ibv_wc wc;

	/* On its own, because an error may overtake the response to an earlier read. */
	transfer(&msgs[GOOD], 1);
	messages_post(&msgs[BAD], COUNT - BAD);

	wc = cq_wait(requester->qp->send_cq);
	check_eq(wc.wr_id, msgs[BAD].wr.wr_id);
	check_eq(wc.qp_num, requester->qp->qp_num);
	check(wc.status != IBV_WC_SUCCESS);
	return wc.status;
}

/* The rest is flushed, as is what comes later, and no byte has changed on either side. */
static void expect_error_state(struct message *msgs)
{
	struct endpoint *requester = msgs->pair.from;

	messages_expect_send_flush(&msgs[SIGNALLED], COUNT - SIGNALLED);
	if (requester->qp->qp_type == IBV_QPT_RC)
		endpoint_await_state(requester, IBV_QPS_ERR);

	messages_send(&msgs[SIGNALLED], 1);
	messages_expect_send_flush(&msgs[SIGNALLED], 1);

	pair_verify(msgs->pair);
	region_verify(msgs[BAD].local.region[0]);
	region_verify(msgs[BAD].remote.region[0]);
}

static void expect_failure(struct message *msgs, enum ibv_wc_status want)
{
	enum ibv_wc_status got = provoke(msgs);

	if (got != want)
		fail("got '%s', expected '%s'", ibv_wc_status_str(got), ibv_wc_status_str(want));
	expect_error_state(msgs);
}

/* Point @list at memory of its own, of which only [@start, @end) is registered. */
static struct region *redirect(struct segments *list, struct ibv_pd *pd, unsigned int access,
			       int start, int end)
{
	const int margin = 64;
	const int size = 256;
	struct region *region = region_wrap(map_pages(size), size);
	uint32_t length = list->sge[0].length;

	region_register(region, pd, margin + start, length + end - start,
			(uintptr_t)region->mem + margin + start, access);
	list->count = 0;
	segments_add(list, region, margin, length);
	return region;
}

/* Use the region once first, so that any cache in the device holds it. */
static void warm_up(struct message *msg)
{
	msg->wr.send_flags = IBV_SEND_SIGNALED;
	transfer(msg, 1);
	msg->wr.send_flags = 0;
}

static void stale_lkey(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct region *region = redirect(&msgs[BAD].local, rig->pd, rig_full_access(rig), 0, 0);

	warm_up(&msgs[BAD]);
	region_revoke(region);
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
}

static void lkey_of_another_pd(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].local, pd_create(rig), rig_full_access(rig), 0, 0);
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
}

static void local_byte_before_start(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].local, rig->pd, rig_full_access(rig), 1, 0);
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
}

static void local_byte_past_end(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].local, rig->pd, rig_full_access(rig), 0, -1);
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
}

static void read_into_unwritable_region(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].local, rig->pd, 0, 0, 0);
	/* The error shows only when the response arrives, and by then later reads are under way. */
	msgs[SIGNALLED].wr.send_flags |= IBV_SEND_FENCE;
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
}

static void stale_rkey(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct region *region = redirect(&msgs[BAD].remote, rig->pd, rig_full_access(rig), 0, 0);

	warm_up(&msgs[BAD]);
	region_revoke(region);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

/* The low byte of a key is not part of the index, but it must match. */
static void rkey_with_wrong_tag(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct region *region = redirect(&msgs[BAD].remote, rig->pd, rig_full_access(rig), 0, 0);
	struct ibv_mr forged = *region->mr;

	forged.rkey = ibv_inc_rkey(forged.rkey);
	region->mr = &forged;
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

static void rkey_of_another_pd(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].remote, pd_create(rig), rig_full_access(rig), 0, 0);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

static void remote_byte_before_start(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].remote, rig->pd, rig_full_access(rig), 1, 0);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

static void remote_byte_past_end(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].remote, rig->pd, rig_full_access(rig), 0, -1);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

static void region_lacks_the_right(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].remote, rig->pd, rig_full_access(rig) & ~opcode_right(rig->opcode), 0,
		 0);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
}

static void qp_lacks_the_right(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	enum ibv_wc_status status;
	struct message *msgs;

	pair.to->attr.qp_access_flags &= ~opcode_right(rig->opcode);
	pair_connect(pair);
	msgs = prepare_requests_on(pair);
	message_init_at(&msgs[GOOD], pair,
			rig->opcode == IBV_WR_RDMA_WRITE ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE, 0,
			0, ATOMIC_SIZE);

	/* Devices differ on whether this is an invalid request or a forbidden one. */
	status = provoke(msgs);
	check(status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR);
	expect_error_state(msgs);
}

static void right_is_withdrawn(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct ibv_qp_attr none = {};
	enum ibv_wc_status status;

	transfer(&msgs[GOOD], 1);
	check_ok(ibv_modify_qp(msgs->pair.to->qp, &none, IBV_QP_ACCESS_FLAGS));
	messages_send(&msgs[BAD], COUNT - BAD);
	status = cq_wait(msgs->pair.from->qp->send_cq).status;
	check(status == IBV_WC_REM_ACCESS_ERR || status == IBV_WC_REM_INV_REQ_ERR);
	expect_error_state(msgs);
}

static void misaligned_atomic(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	msgs[BAD].remote.sge[0].addr += ATOMIC_SIZE / 2;
	expect_failure(msgs, IBV_WC_REM_INV_REQ_ERR);
}

static void responder_learns_of_access_error(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct endpoint *responder = msgs->pair.to;

	redirect(&msgs[BAD].remote, rig->pd, IBV_ACCESS_LOCAL_WRITE, 0, 0);
	expect_failure(msgs, IBV_WC_REM_ACCESS_ERR);
	rig_expect_event(rig, IBV_EVENT_QP_ACCESS_ERR, responder->qp);
	endpoint_await_state(responder, IBV_QPS_ERR);
}

static void expect_receive_failure(struct message *msgs, enum ibv_wc_status at_requester,
				   enum ibv_wc_status at_responder)
{
	struct endpoint *responder = msgs->pair.to;
	const struct ibv_sge *sge = msgs[BAD].remote.sge;
	struct region *region = msgs[BAD].remote.region[0];

	check_eq(provoke(msgs), at_requester);
	cq_expect(responder->qp->recv_cq, message_recv_id(&msgs[BAD]), at_responder);
	messages_expect_recv_flush(&msgs[SIGNALLED], COUNT - SIGNALLED);
	endpoint_await_state(responder, IBV_QPS_ERR);

	/* The part that fits may have been stored. */
	if (at_responder == IBV_WC_LOC_LEN_ERR)
		region_accept(region, sge->addr - region->base, sge->length);
	expect_error_state(msgs);
}

static void receive_too_short(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	msgs[BAD].remote.sge[0].length--;
	expect_receive_failure(msgs, IBV_WC_REM_INV_REQ_ERR, IBV_WC_LOC_LEN_ERR);
}

static void receive_into_unwritable_region(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].remote, rig->pd, 0, 0, 0);
	expect_receive_failure(msgs, IBV_WC_REM_OP_ERR, IBV_WC_LOC_PROT_ERR);
}

/* The requests before a bad one in the same list are carried out. */
static void error_in_mid_list(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);

	redirect(&msgs[BAD].local, pd_create(rig), 0, 0, 0);
	messages_post(msgs, COUNT);
	messages_finish(&msgs[GOOD], 1);
	cq_expect(msgs->pair.from->qp->send_cq, msgs[BAD].wr.wr_id, IBV_WC_LOC_PROT_ERR);
	expect_error_state(msgs);
}

/* On UC and UD a send error stops only the send queue, and that can be restarted. */
static void send_queue_error(struct rig *rig)
{
	struct message *msgs = prepare_requests(rig);
	struct pair pair = msgs->pair;
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_RTS, .cur_qp_state = IBV_QPS_SQE };

	redirect(&msgs[BAD].local, pd_create(rig), 0, 0, 0);
	expect_failure(msgs, IBV_WC_LOC_PROT_ERR);
	endpoint_await_state(pair.from, IBV_QPS_SQE);
	pair_exercise(pair_reversed(pair));

	check_ok(ibv_modify_qp(pair.from->qp, &attr, IBV_QP_STATE | IBV_QP_CUR_STATE));
	/* The receive that the bad request left unused is next in line. */
	message_init_at(&msgs[GOOD], pair, rig->opcode, 0, 0, LENGTH);
	msgs[BAD].local = msgs[GOOD].local;
	msgs[BAD].wr.send_flags = IBV_SEND_SIGNALED;
	messages_send(&msgs[BAD], 1);
	messages_finish(&msgs[BAD], 1);
}

/* @msg leaves without error, but nothing comes of it. */
static void expect_dropped(struct message *msg)
{
	messages_send(msg, 1);
	message_expect_sent(msg);
	cq_expect_empty(msg->pair.to->qp->recv_cq);
	region_verify(msg->remote.region[0]);
}

static void wrong_qkey_is_dropped(struct rig *rig)
{
	struct message *msg = messages_create(pair_open(rig, NULL), 1, LENGTH);

	messages_post_recv(msg, 1);
	msg->wr.wr.ud.remote_qkey ^= 1;
	expect_dropped(msg);

	msg->wr.wr.ud.remote_qkey ^= 1;
	messages_send(msg, 1);
	messages_finish(msg, 1);
}

/* Anyone may send one, so it must cost the receiver neither its QP nor the receive. */
static void long_datagram_is_dropped(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *fitting = messages_create(pair, 1, LENGTH);

	messages_post_recv(fitting, 1);
	expect_dropped(messages_create(pair, 1, LENGTH + 1));
	check_eq(endpoint_state(pair.to), IBV_QPS_RTS);
	messages_send(fitting, 1);
	messages_finish(fitting, 1);
}

static void unexpected_send_is_dropped(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	pair_exercise(pair);
	expect_dropped(messages_create(pair, 1, LENGTH));
	pair_exercise(pair);
}

static void forbidden_unreliable_write_is_dropped(struct rig *rig)
{
	struct message *msg = messages_create(pair_open(rig, NULL), 1, LENGTH);

	redirect(&msg->remote, rig->pd, IBV_ACCESS_LOCAL_WRITE, 0, 0);
	expect_dropped(msg);
}

static void receiver_not_ready_at_first(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, 3, 2 * rig_mtu(rig) + 1);

	pair_exercise(pair);
	messages_send(msgs, 3);
	cq_expect_empty(pair.from->qp->send_cq);
	messages_post_recv(msgs, 3);
	messages_finish(msgs, 3);
}

static void expect_exhaustion(struct message *msgs, enum ibv_wc_status status)
{
	messages_send(&msgs[BAD], COUNT - BAD);
	cq_expect(msgs->pair.from->qp->send_cq, msgs[BAD].wr.wr_id, status);
	expect_error_state(msgs);
}

static void receiver_never_ready(struct rig *rig)
{
	for (uint8_t retries = 0; retries < RNR_RETRY_FOREVER; retries += 3) {
		struct pair pair = pair_create(rig, NULL);

		doing("%u retries", retries);
		pair.from->attr.rnr_retry = retries;
		pair_connect(pair);
		pair_exercise(pair);
		expect_exhaustion(prepare_requests_on(pair), IBV_WC_RNR_RETRY_EXC_ERR);
		check_eq(endpoint_state(pair.to), IBV_QPS_RTS);
	}
}

static void responder_gone(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	const uint64_t timeout_ms = (4096ULL << SHORT_ACK_TIMEOUT) / 1000000;
	uint64_t start;

	pair.from->attr.timeout = SHORT_ACK_TIMEOUT;
	pair.from->attr.retry_cnt = 2;
	pair_connect(pair);
	endpoint_move(pair.to, IBV_QPS_RESET);

	start = now_ms();
	expect_exhaustion(prepare_requests_on(pair), IBV_WC_RETRY_EXC_ERR);
	/* Giving up early would turn one lost packet into a broken connection. */
	check(now_ms() - start >= pair.from->attr.retry_cnt * timeout_ms);
}

static const struct test_case cases[] = {
	CASE_FOR(stale_lkey, SENDS | RC_WRITE),
	CASE_FOR(lkey_of_another_pd, RC_SEND | RC_WRITE | RC_READ),
	CASE(local_byte_before_start),
	CASE_FOR(local_byte_past_end, RC_SEND | RC_WRITE),
	CASE_FOR(read_into_unwritable_region, RC_READ),
	CASE_FOR(stale_rkey, ONE_SIDED),
	CASE_FOR(rkey_with_wrong_tag, ONE_SIDED),
	CASE_FOR(rkey_of_another_pd, ONE_SIDED),
	CASE_FOR(remote_byte_before_start, ONE_SIDED),
	CASE_FOR(remote_byte_past_end, ONE_SIDED),
	CASE_FOR(region_lacks_the_right, ONE_SIDED | RC_CMP_SWAP),
	CASE_FOR(qp_lacks_the_right, ONE_SIDED),
	CASE(right_is_withdrawn),
	CASE_FOR(misaligned_atomic, ATOMICS),
	CASE(responder_learns_of_access_error),
	CASE_FOR(receive_too_short, RC_SEND),
	CASE_FOR(receive_into_unwritable_region, RC_SEND),
	CASE_FOR(error_in_mid_list, RC_SEND | RC_WRITE),
	CASE_FOR(send_queue_error, UC_SEND | UD_SEND),
	CASE_FOR(wrong_qkey_is_dropped, UD_SEND),
	CASE_FOR(long_datagram_is_dropped, UD_SEND),
	CASE_FOR(unexpected_send_is_dropped, UC_SEND | UD_SEND),
	CASE_FOR(forbidden_unreliable_write_is_dropped, UC_WRITE),
	CASE_FOR(receiver_not_ready_at_first, RC_SEND | RC_WRITE_IMM),
	CASE_FOR(receiver_never_ready, RC_SEND),
	CASE_FOR(responder_gone, RC_WRITE | RC_READ),
	{},
};

const struct test_program program = {
	.purpose = "Each way for a request to fail, and the flush that follows.",
	.cases = cases,
};
