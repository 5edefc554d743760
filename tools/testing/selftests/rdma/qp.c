// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <netinet/ip.h>

#include "gid.h"
#include "message.h"
#include "runner.h"

static int modify(struct endpoint *ep, enum ibv_qp_state state, int mask)
{
	struct ibv_qp_attr attr = ep->attr;

	attr.qp_state = state;
	return ibv_modify_qp(ep->qp, &attr, mask);
}

static struct ibv_qp_attr query(const struct endpoint *ep, struct ibv_qp_init_attr *init)
{
	int mask = IBV_QP_CAP | endpoint_mask(ep, IBV_QPS_INIT) | endpoint_mask(ep, IBV_QPS_RTR) |
		   endpoint_mask(ep, IBV_QPS_RTS);
	struct ibv_qp_attr attr;

	check_ok(ibv_query_qp(ep->qp, &attr, mask, init));
	return attr;
}

static void compare_path(const struct rig *rig, const struct ibv_qp_attr *got,
			 const struct ibv_qp_attr *set)
{
	const struct ibv_global_route *grh = &got->ah_attr.grh;

	check_eq(got->qp_access_flags & ~IBV_ACCESS_LOCAL_WRITE, set->qp_access_flags);
	check_eq(got->path_mtu, set->path_mtu);
	check_eq(got->dest_qp_num, set->dest_qp_num);
	check_eq(got->rq_psn, set->rq_psn);
	check_eq(got->ah_attr.dlid, set->ah_attr.dlid);
	check_eq(got->ah_attr.port_num, set->ah_attr.port_num);
	check_eq(got->ah_attr.is_global, 1);
	check(!memcmp(&grh->dgid, &set->ah_attr.grh.dgid, sizeof(grh->dgid)));
	check_eq(grh->sgid_index, set->ah_attr.grh.sgid_index);
	/* On RoCE the kernel puts that of the IP route in its place. */
	if (rig_is_roce(rig))
		check(grh->hop_limit);
	else
		check_eq(grh->hop_limit, set->ah_attr.grh.hop_limit);

	/* Over IP the two congestion bits are the device's to set, and IPv4 has no flow label. */
	check_eq(rig_is_over_ip(rig) ? IPTOS_DSCP(grh->traffic_class) : grh->traffic_class,
		 set->ah_attr.grh.traffic_class);
	if (grh->flow_label || !rig_is_over_ip(rig) || !gid_is_ipv4(&rig->gid))
		check_eq(grh->flow_label, set->ah_attr.grh.flow_label);
}

/*
 * The specification lets a device round the read depths to sizes that it has.
 * That is safe only if it answers no fewer reads than were asked for, and
 * issues no more.
 */
static void compare_read_depths(const struct ibv_qp_attr *got, const struct ibv_qp_attr *set)
{
	check(got->max_dest_rd_atomic >= set->max_dest_rd_atomic);
	check(got->max_dest_rd_atomic <= 2 * set->max_dest_rd_atomic);
	check(got->max_rd_atomic <= set->max_rd_atomic);
	check(2 * got->max_rd_atomic >= set->max_rd_atomic);
}

static void query_returns_what_was_set(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct ibv_qp_attr *set = &pair.from->attr, got;
	struct ibv_qp_init_attr init;

	set->path_mtu = IBV_MTU_512;
	set->timeout = 19;
	set->retry_cnt = 5;
	set->rnr_retry = 3;
	set->min_rnr_timer = 21;
	set->ah_attr.is_global = 1;
	set->ah_attr.grh.traffic_class = 0x48;
	set->ah_attr.grh.flow_label = 0xabcde;
	pair_connect(pair);

	got = query(pair.from, &init);
	check_eq(got.qp_state, IBV_QPS_RTS);
	check_eq(got.port_num, set->port_num);
	check_eq(got.pkey_index, set->pkey_index);
	check_eq(got.sq_psn, set->sq_psn);
	if (rig->type == IBV_QPT_UD)
		check_eq(got.qkey, set->qkey);
	else
		compare_path(rig, &got, set);

	if (rig->type == IBV_QPT_RC) {
		check_eq(got.timeout, set->timeout);
		check_eq(got.retry_cnt, set->retry_cnt);
		check_eq(got.rnr_retry, set->rnr_retry);
		check_eq(got.min_rnr_timer, set->min_rnr_timer);
		compare_read_depths(&got, set);
	}
}

/* Programs ask for everything, whatever the QP's transport and state give a meaning to. */
static void query_of_everything(struct rig *rig)
{
	const int everything = 2 * IBV_QP_DEST_QPN - 1;
	struct pair pair = pair_create(rig, NULL);

	pair_set_peers(pair);
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_init_attr init;
		struct ibv_qp_attr attr;

		doing("in state %d", state);
		if (state != IBV_QPS_RESET)
			endpoint_move(pair.from, state);
		check_ok(ibv_query_qp(pair.from->qp, &attr, everything, &init));
		check_eq(attr.qp_state, state);
		check_eq(init.qp_type, rig->type);
		if (state != IBV_QPS_RESET)
			check_eq(attr.port_num, rig->port_num);
	}
	endpoint_start(pair.to);
	pair_exercise(pair);
}

static void query_returns_what_was_granted(struct rig *rig)
{
	for (int signal_all = 0; signal_all <= 1; signal_all++) {
		struct endpoint_config config = { .depth = 21, .signal_all = signal_all };
		struct endpoint *ep = endpoint_create(rig, &config);
		struct ibv_qp_init_attr init;

		check_eq(query(ep, &init).qp_state, IBV_QPS_RESET);
		check_eq(init.sq_sig_all, signal_all);
		check_eq(init.cap.max_send_wr, ep->cap.max_send_wr);
		check_eq(init.cap.max_recv_wr, ep->cap.max_recv_wr);
		check_eq(init.cap.max_send_sge, ep->cap.max_send_sge);
		check_eq(init.cap.max_recv_sge, ep->cap.max_recv_sge);
		check_eq(init.cap.max_inline_data, ep->cap.max_inline_data);
	}
}

/* At each step up, leaving out any required attribute or jumping ahead changes nothing. */
static void illegal_transitions(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct endpoint *ep = pair.from;

	pair_set_peers(pair);
	for (enum ibv_qp_state next = IBV_QPS_INIT; next <= IBV_QPS_RTS; next++) {
		int mask = endpoint_mask(ep, next);

		for (int bit = IBV_QP_STATE << 1; bit <= mask; bit <<= 1) {
			doing("to state %d without attribute %#x", next, bit);
			if (mask & bit)
				check_err(modify(ep, next, mask & ~bit), EINVAL);
		}
		doing("past state %d", next);
		if (next != IBV_QPS_RTS)
			check_err(modify(ep, next + 1, endpoint_mask(ep, next + 1)), EINVAL);

		check_eq(endpoint_state(ep), next - 1);
		endpoint_move(ep, next);
	}
	endpoint_start(pair.to);
	pair_exercise(pair);
}

static void expect_refusal(struct endpoint *ep, struct ibv_qp_attr *attr, enum ibv_qp_state state)
{
	attr->qp_state = state;
	check_err(ibv_modify_qp(ep->qp, attr, endpoint_mask(ep, state)), EINVAL);
	*attr = ep->attr;
}

static void attributes_out_of_range(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct endpoint *ep = pair.from;
	struct ibv_qp_attr attr;

	pair_set_peers(pair);
	attr = ep->attr;

	doing("port");
	attr.port_num = rig->device.phys_port_cnt + 1;
	expect_refusal(ep, &attr, IBV_QPS_INIT);
	doing("P_Key index");
	attr.pkey_index = rig->port.pkey_tbl_len;
	expect_refusal(ep, &attr, IBV_QPS_INIT);
	endpoint_move(ep, IBV_QPS_INIT);

	doing("path MTU");
	attr.path_mtu = IBV_MTU_4096 + 1;
	expect_refusal(ep, &attr, IBV_QPS_RTR);
	if (rig->port.gid_tbl_len <= UINT8_MAX) {
		doing("GID index");
		attr.ah_attr.is_global = 1;
		attr.ah_attr.grh.sgid_index = rig->port.gid_tbl_len;
		expect_refusal(ep, &attr, IBV_QPS_RTR);
	}

	endpoint_move(ep, IBV_QPS_RTR);
	endpoint_move(ep, IBV_QPS_RTS);
	endpoint_start(pair.to);
	pair_exercise(pair);
}

static void signal_all(struct rig *rig)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .signal_all = true });
	struct message *msgs = messages_create(pair, 5, 100);

	for (int i = 0; i < 5; i++)
		msgs[i].wr.send_flags = 0;
	transfer(msgs, 5);
}

static void receives_posted_in_init(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct message *msgs;

	pair_set_peers(pair);
	msgs = messages_create(pair, 3, 100);
	endpoint_move(pair.to, IBV_QPS_INIT);
	messages_post_recv(msgs, 3);

	/* The responder needs to get no further than RTR. */
	endpoint_move(pair.to, IBV_QPS_RTR);
	endpoint_start(pair.from);
	messages_send(msgs, 3);
	messages_finish(msgs, 3);
}

static void first_packet_establishes(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);

	pair_set_peers(pair);
	endpoint_move(pair.to, IBV_QPS_INIT);
	endpoint_move(pair.to, IBV_QPS_RTR);
	endpoint_start(pair.from);
	pair_exercise(pair);
	rig_expect_event(rig, IBV_EVENT_COMM_EST, pair.to->qp);
}

static void error_state_flushes(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, 6, 100);

	messages_post_recv(msgs, 3);
	endpoint_move(pair.to, IBV_QPS_ERR);
	endpoint_move(pair.from, IBV_QPS_ERR);
	messages_expect_recv_flush(msgs, 3);

	doing("requests posted after the error");
	messages_post(&msgs[3], 3);
	messages_expect_send_flush(&msgs[3], 3);
	messages_expect_recv_flush(&msgs[3], 3);
	pair_verify(pair);
}

/* Wherever in the ring the receives lie, each is flushed once and in order. */
static void flush_after_traffic(struct rig *rig)
{
	for (unsigned int before = 1; before < 5 * DEFAULT_DEPTH; before += 29) {
		struct pair pair = pair_open(rig, NULL);
		struct message *msgs = messages_create(pair, DEFAULT_DEPTH, 100);

		pair_stream(pair, before, 1);
		messages_post_recv(msgs, DEFAULT_DEPTH);
		messages_send(msgs, 2);
		messages_finish(msgs, 2);
		endpoint_move(pair.to, IBV_QPS_ERR);
		messages_expect_recv_flush(&msgs[2], DEFAULT_DEPTH - 2);
		cq_expect_empty(pair.to->qp->recv_cq);
	}
}

static void send_queue_drain(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = messages_create(pair, 3, 100);
	int err;

	pair_exercise(pair);
	pair.from->attr.en_sqd_async_notify = 1;
	err = modify(pair.from, IBV_QPS_SQD, IBV_QP_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY);
	if (unsupported(err))
		skip("the device cannot drain a send queue");
	check_ok(err);
	rig_expect_event(rig, IBV_EVENT_SQ_DRAINED, pair.from->qp);

	messages_post(msgs, 3);
	cq_expect_empty(pair.from->qp->send_cq);
	pair_verify(pair);

	check_ok(modify(pair.from, IBV_QPS_RTS, IBV_QP_STATE));
	messages_finish(msgs, 3);
}

/* A change that names no state must leave the rest of the QP as it is. */
static void change_while_running(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	int mask = rig->type == IBV_QPT_UD ? IBV_QP_QKEY : IBV_QP_MIN_RNR_TIMER;
	struct ibv_qp_attr change = { .qkey = 0x1234, .min_rnr_timer = 3 }, got;
	struct ibv_qp_init_attr init;

	pair_exercise(pair);
	check_ok(ibv_modify_qp(pair.to->qp, &change, mask));
	got = query(pair.to, &init);
	check_eq(got.qp_state, IBV_QPS_RTS);
	if (rig->type == IBV_QPT_UD)
		check_eq(got.qkey, change.qkey);
	else
		check_eq(got.min_rnr_timer, change.min_rnr_timer);

	pair.to->attr.qkey = change.qkey;
	pair_exercise(pair);
	pair_exercise(pair_reversed(pair));
}

static struct ibv_qp_attr query_paths(const struct endpoint *ep)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check_ok(ibv_query_qp(ep->qp, &attr, IBV_QP_AV | IBV_QP_PATH_MIG_STATE, &init));
	return attr;
}

/* It leaves by the same port, but with a hop limit by which it can be recognised. */
static void load_alternate_path(struct endpoint *ep)
{
	struct ibv_qp_attr *attr = &ep->attr;

	attr->alt_ah_attr = attr->ah_attr;
	attr->alt_ah_attr.is_global = 1;
	attr->alt_ah_attr.grh.hop_limit++;
	attr->alt_port_num = attr->port_num;
	attr->alt_timeout = attr->timeout;
	attr->path_mig_state = IBV_MIG_REARM;
	check_ok(ibv_modify_qp(ep->qp, attr, IBV_QP_ALT_PATH | IBV_QP_PATH_MIG_STATE));
}

static void expect_migrated(const struct endpoint *ep)
{
	struct ibv_qp_attr got = query_paths(ep);

	check_eq(got.path_mig_state, IBV_MIG_MIGRATED);
	check_eq(got.ah_attr.is_global, 1);
	check_eq(got.ah_attr.grh.hop_limit, ep->attr.alt_ah_attr.grh.hop_limit);
}

static void path_migration(struct rig *rig)
{
	struct ibv_qp_attr migrate = { .path_mig_state = IBV_MIG_MIGRATED };
	struct waiter waiter = {};
	struct pair pair;

	if (!(rig->device.device_cap_flags & IBV_DEVICE_AUTO_PATH_MIG))
		skip("the device has no path migration");
	if (rig_is_roce(rig))
		skip("the kernel allows alternate paths only on InfiniBand");
	pair = pair_open(rig, NULL);
	load_alternate_path(pair.from);
	load_alternate_path(pair.to);

	/* Each end learns from the other's packets that it is ready. */
	while (query_paths(pair.from).path_mig_state != IBV_MIG_ARMED ||
	       query_paths(pair.to).path_mig_state != IBV_MIG_ARMED) {
		if (!keep_waiting(&waiter))
			fail("the ends do not become armed");
		pair_exercise(pair);
		pair_exercise(pair_reversed(pair));
	}

	check_ok(ibv_modify_qp(pair.from->qp, &migrate, IBV_QP_PATH_MIG_STATE));
	pair_exercise(pair);
	rig_expect_event(rig, IBV_EVENT_PATH_MIG, pair.to->qp);
	expect_migrated(pair.from);
	expect_migrated(pair.to);
	pair_exercise(pair_reversed(pair));
}

static const struct test_case cases[] = {
	CASE_FOR(query_returns_what_was_set, TRANSPORTS),
	CASE_FOR(query_of_everything, TRANSPORTS),
	CASE_FOR(query_returns_what_was_granted, TRANSPORTS),
	CASE_FOR(illegal_transitions, TRANSPORTS),
	CASE(attributes_out_of_range),
	CASE_FOR(signal_all, TRANSPORTS),
	CASE_FOR(receives_posted_in_init, SENDS),
	CASE_FOR(first_packet_establishes, RC_SEND | UC_SEND),
	CASE_FOR(error_state_flushes, SENDS | RC_WRITE),
	CASE_FOR(flush_after_traffic, SENDS),
	CASE_FOR(send_queue_drain, TRANSPORTS),
	CASE_FOR(change_while_running, RC_WRITE | UD_SEND),
	CASE_FOR(path_migration, RC_WRITE | UC_SEND),
	{},
};

const struct test_program program = {
	.purpose = "The states and attributes of a queue pair.",
	.cases = cases,
};
