// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "provider.h"

#define PLAIN ((struct endpoint_config){})

static struct pair pair_on_extended_verbs(struct rig *rig, struct endpoint_config config)
{
	struct pair pair = extended_pair(rig, config);

	use_extended_verbs(rig);
	return pair;
}

static struct ibv_qp_ex *requester(struct pair pair)
{
	return check_ptr(ibv_qp_to_qp_ex(pair.from->qp));
}

/* For more than two laps of the send queue, whose colour changes with each. */
static void batches(struct rig *rig)
{
	struct pair pair = pair_on_extended_verbs(rig, PLAIN);

	pair_stream(pair, 2 * pair.from->cap.max_send_wr + 10, 7);
}

static void gather(struct pair pair, unsigned int count, uint32_t each, unsigned int flags)
{
	struct message msg;

	doing("%u segments of %u bytes", count, each);
	message_init(&msg, pair, pair.from->rig->opcode);
	msg.wr.send_flags |= flags;
	for (unsigned int i = 0; i < count; i++)
		segments_add(&msg.local, pair.from->buffer, (count - i) * 300, each);
	segments_add(&msg.remote, pair.to->buffer, 5, pair_headroom(pair) + count * each);
	transfer(&msg, 1);
}

static void lists_of_every_length(struct rig *rig)
{
	struct endpoint_config config = { .send_sge = rig->device.max_sge };
	struct pair pair = pair_on_extended_verbs(rig, config);

	for (unsigned int count = 0; count <= pair.from->cap.max_send_sge; count++)
		gather(pair, count, 31, 0);
}

static void inline_data(struct rig *rig)
{
	struct pair pair =
		pair_on_extended_verbs(rig, (struct endpoint_config){ .inline_data = 200 });
	uint32_t most = pair.from->cap.max_inline_data;

	gather(pair, 1, 1, IBV_SEND_INLINE);
	gather(pair, 1, most, IBV_SEND_INLINE);
	/* The pieces of inline data are not segments, and have no limit of their own. */
	gather(pair, most / 8, 8, IBV_SEND_INLINE);
}

static void add_write(struct pair pair)
{
	struct ibv_qp_ex *qp = requester(pair);

	qp->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(qp, pair.to->buffer->mr->rkey, pair.to->buffer->base + 4096);
	ibv_wr_set_sge(qp, pair.from->buffer->mr->lkey, pair.from->buffer->base, 100);
}

/* What follows on the queue works, and the abandoned write has neither arrived nor completed. */
static void check_no_trace(struct pair pair)
{
	pair_stream(pair, 2, 2);
	pair_verify(pair);
	cq_expect_empty(pair.from->qp->send_cq);
}

static void abort_leaves_no_trace(struct rig *rig)
{
	struct pair pair = extended_pair(rig, PLAIN);

	for (int writes = 0; writes < 5; writes++) {
		ibv_wr_start(requester(pair));
		for (int i = 0; i < writes; i++)
			add_write(pair);
		ibv_wr_abort(requester(pair));
		check_no_trace(pair);
	}
}

/* Returns the error that mistake @number deserves, or 0 if there is no such mistake. */
static int add_mistake(struct pair pair, int number)
{
	static struct ibv_sge list[MAX_SEGMENTS];
	struct ibv_qp_ex *qp = requester(pair);

	switch (number) {
	case 0:
		ibv_wr_send(qp);
		ibv_wr_set_sge_list(qp, pair.from->cap.max_send_sge + 1, list);
		return EINVAL;
	case 1:
		ibv_wr_send(qp);
		ibv_wr_set_inline_data(qp, list, pair.from->cap.max_inline_data + 1);
		return EINVAL;
	case 2:
		ibv_wr_rdma_read(qp, 0, 0);
		ibv_wr_set_inline_data(qp, list, 1);
		return EINVAL;
	case 3:
		/* It lacks a place for the result. */
		ibv_wr_atomic_fetch_add(qp, 0, 0, 1);
		return EINVAL;
	case 4:
		/* The last request has its data already. */
		ibv_wr_set_sge(qp, 0, 0, 1);
		return EINVAL;
	case 5:
		for (uint32_t i = 0; i < pair.from->cap.max_send_wr; i++)
			add_write(pair);
		return ENOMEM;
	}
	return 0;
}

static void a_mistake_fails_the_whole_batch(struct rig *rig)
{
	struct pair pair = extended_pair(rig, PLAIN);

	for (int number = 0;; number++) {
		int error;

		doing("mistake %d", number);
		ibv_wr_start(requester(pair));
		add_write(pair);
		error = add_mistake(pair, number);
		if (!error)
			break;
		if (number % 2)
			add_write(pair);
		check_err(ibv_wr_complete(requester(pair)), error);
		check_no_trace(pair);
	}
	ibv_wr_abort(requester(pair));
}

static void datagram_needs_a_destination(struct rig *rig)
{
	struct pair pair = extended_pair(rig, PLAIN);

	ibv_wr_start(requester(pair));
	ibv_wr_send(requester(pair));
	check_err(ibv_wr_complete(requester(pair)), EINVAL);
	check_no_trace(pair);
}

static int destroy_mw(void *mw)
{
	return ibv_dealloc_mw(mw);
}

static struct ibv_wc finish_batch(struct pair pair, enum ibv_wc_status status)
{
	check_ok(ibv_wr_complete(requester(pair)));
	return cq_expect(pair.from->qp->send_cq, requester(pair)->wr_id, status);
}

static struct ibv_qp_ex *start_batch(struct pair pair)
{
	struct ibv_qp_ex *qp = requester(pair);

	ibv_wr_start(qp);
	qp->wr_id = random_u64();
	qp->wr_flags = IBV_SEND_SIGNALED;
	return qp;
}

static void write_through(struct pair pair, struct region *target, uint32_t key,
			  enum ibv_wc_status status)
{
	struct region *source = pair.from->buffer;
	struct ibv_qp_ex *qp = start_batch(pair);

	region_scramble(source, 0, 100);
	ibv_wr_rdma_write(qp, key, target->base + 64);
	ibv_wr_set_sge(qp, source->mr->lkey, source->base, 100);
	finish_batch(pair, status);
	if (status == IBV_WC_SUCCESS)
		memcpy(target->expected + 64, source->expected, 100);
	region_verify(target);
}

/* A window of type 2 is bound, invalidated from either end, and then refuses. */
static void windows(struct rig *rig)
{
	struct ibv_mw_bind_info info = { .length = 100,
					 .mw_access_flags = IBV_ACCESS_REMOTE_WRITE };
	struct pair pair = extended_pair(rig, PLAIN), back = pair_reversed(pair);
	struct region *target =
		region_create(rig->pd, page_size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	struct ibv_mw *mw = check_ptr(ibv_alloc_mw(rig->pd, IBV_MW_TYPE_2));
	struct ibv_wc wc;

	defer(destroy_mw, mw, "window");
	info.mr = target->mr;
	info.addr = target->base + 64;

	for (int round = 0; round < 3; round++) {
		uint32_t key = ibv_inc_rkey(mw->rkey);

		doing("round %d", round);
		ibv_wr_bind_mw(start_batch(back), mw, key, &info);
		check_eq(finish_batch(back, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
		mw->rkey = key;
		write_through(pair, target, key, IBV_WC_SUCCESS);

		if (round != 1) {
			ibv_wr_local_inv(start_batch(back), key);
			check_eq(finish_batch(back, IBV_WC_SUCCESS).opcode, IBV_WC_LOCAL_INV);
			continue;
		}
		endpoint_post_recv(pair.to, &(struct ibv_recv_wr){ .wr_id = 7 });
		ibv_wr_send_inv(start_batch(pair), key);
		finish_batch(pair, IBV_WC_SUCCESS);
		wc = cq_expect(pair.to->qp->recv_cq, 7, IBV_WC_SUCCESS);
		check_eq(wc.wc_flags, IBV_WC_WITH_INV);
		check_eq(wc.invalidated_rkey, key);
	}
	write_through(pair, target, mw->rkey, IBV_WC_REM_ACCESS_ERR);
}

static void window_in_a_parent_domain(struct rig *rig)
{
	struct ibv_mw_bind bind = { .wr_id = 3, .send_flags = IBV_SEND_SIGNALED };
	struct region *target;
	struct ibv_mw *mw;
	struct pair pair;

	enter_parent_domain(rig, td_create(rig));
	pair = extended_pair(rig, PLAIN);
	target = region_create(rig->pd, page_size(), IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	mw = check_ptr(ibv_alloc_mw(rig->pd, IBV_MW_TYPE_1));
	defer(destroy_mw, mw, "window");

	bind.bind_info = (struct ibv_mw_bind_info){ target->mr, target->base + 64, 100,
						    IBV_ACCESS_REMOTE_WRITE };
	check_ok(ibv_bind_mw(pair.to->qp, mw, &bind));
	cq_expect(pair.to->qp->send_cq, bind.wr_id, IBV_WC_SUCCESS);
	write_through(pair, target, mw->rkey, IBV_WC_SUCCESS);

	bind.bind_info = (struct ibv_mw_bind_info){};
	check_ok(ibv_bind_mw(pair.to->qp, mw, &bind));
	cq_expect(pair.to->qp->send_cq, bind.wr_id, IBV_WC_SUCCESS);
	write_through(pair, target, mw->rkey, IBV_WC_REM_ACCESS_ERR);
}

/* A server's usual loop. It hangs if one of these verbs needs the lock that polling holds. */
static void verbs_inside_a_poll(struct rig *rig)
{
	struct pair pair = extended_pair(rig, PLAIN);
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)pair.to->qp->recv_cq;
	struct message *msgs = messages_create(pair, 3, 50);
	struct waiter waiter = {};

	messages_post(msgs, 1);
	while (ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}) == ENOENT)
		check(keep_waiting(&waiter));
	check_eq(cq->wr_id, message_recv_id(msgs));
	message_expect_sent(msgs);
	message_replay(msgs);
	messages_verify(msgs, 1);

	messages_post_recv(msgs + 1, 2);
	check_ok(ibv_req_notify_cq(pair.to->qp->recv_cq, 0));
	endpoint_move(pair.to, IBV_QPS_ERR);
	for (int i = 1; i < 3; i++) {
		check_ok(ibv_next_poll(cq));
		check_eq(cq->wr_id, message_recv_id(&msgs[i]));
		check_eq(cq->status, IBV_WC_WR_FLUSH_ERR);
		check_eq(ibv_wc_read_qp_num(cq), pair.to->qp->qp_num);
	}
	check_err(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);
}

static void what_is_lacking_is_refused(struct rig *rig)
{
	struct ibv_cq_init_attr_ex cq = { .cqe = 1,
					  .wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP };
	struct ibv_device_attr_ex device;
	struct ibv_qp_init_attr_ex qp = {
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};

	require_provider(rig);
	check_ok(ibv_query_device_ex(rig->context, NULL, &device));
	if (device.hca_core_clock)
		cq.wc_flags = IBV_WC_EX_WITH_FLOW_TAG;
	check(!ibv_create_cq_ex(rig->context, &cq));
	check_eq(errno, EOPNOTSUPP);

	qp.send_cq = qp.recv_cq = cq_create(rig, 1);
	check(!ibv_create_qp_ex(rig->context, &qp));
	check_eq(errno, EOPNOTSUPP);
}

static const struct test_case cases[] = {
	CASE_FOR(batches, ALL_OPERATIONS),
	CASE_FOR(lists_of_every_length, RC_SEND | RC_READ | UD_SEND),
	CASE_FOR(inline_data, RC_SEND | RC_WRITE | UD_SEND),
	CASE(abort_leaves_no_trace),
	CASE(a_mistake_fails_the_whole_batch),
	CASE_FOR(datagram_needs_a_destination, UD_SEND),
	CASE(windows),
	CASE(window_in_a_parent_domain),
	CASE_FOR(verbs_inside_a_poll, RC_SEND),
	CASE(what_is_lacking_is_refused),
	{},
};

const struct test_program program = {
	.purpose = "The ionic provider: ibv_wr_*() and extended polling.",
	.cases = cases,
};
