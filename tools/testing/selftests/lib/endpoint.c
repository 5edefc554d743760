// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"

#define TEST_QKEY 0x57656674

/* About a second, so that a busy machine is not taken for a dead peer. */
#define ACK_TIMEOUT 18
#define RETRY_COUNT 7
/* 0.64 ms */
#define RNR_TIMER 12
#define READS_IN_FLIGHT 4

static struct ibv_qp *create_qp(struct rig *rig, struct ibv_qp_init_attr *init)
{
	struct ibv_qp *qp = try_qp_create(rig->pd, init);

	/* It may be only the receive queue that a one-sided device objects to. */
	if (!qp && unsupported(errno) && init->qp_type == IBV_QPT_RC) {
		init->cap.max_recv_wr = 0;
		init->cap.max_recv_sge = 0;
		qp = try_qp_create(rig->pd, init);
	}
	if (!qp && unsupported(errno))
		skip("the device has no queue pairs of this type");
	if (!qp)
		fail("cannot create a QP: %s", strerror(errno));
	return qp;
}

static struct ibv_qp_attr default_attr(const struct rig *rig)
{
	unsigned int access = rig_full_access(rig) & ~IBV_ACCESS_LOCAL_WRITE;

	return (struct ibv_qp_attr){
		.port_num = rig->port_num,
		.qkey = TEST_QKEY,
		.qp_access_flags = rig->type == IBV_QPT_RC ? access : IBV_ACCESS_REMOTE_WRITE,
		.path_mtu = rig->port.active_mtu,
		.sq_psn = random_u64() & PSN_MASK,
		.max_rd_atomic = MIN(rig->device.max_qp_init_rd_atom, READS_IN_FLIGHT),
		.max_dest_rd_atomic = MIN(rig->device.max_qp_rd_atom, READS_IN_FLIGHT),
		.timeout = ACK_TIMEOUT,
		.retry_cnt = RETRY_COUNT,
		.rnr_retry = RNR_RETRY_FOREVER,
		.min_rnr_timer = RNR_TIMER,
	};
}

/* An endpoint of the rig's transport, in RESET.  @config may be NULL. */
struct endpoint *endpoint_create(struct rig *rig, const struct endpoint_config *config)
{
	struct endpoint_config want = config ? *config : (struct endpoint_config){};
	struct endpoint *ep = zalloc(1, sizeof(*ep));
	uint32_t depth = want.depth ?: DEFAULT_DEPTH;
	struct ibv_qp_init_attr init = {
		.qp_type = rig->type,
		.srq = want.srq,
		.sq_sig_all = want.signal_all,
		.cap.max_send_wr = depth,
		.cap.max_send_sge = want.send_sge ?: 1,
		.cap.max_inline_data = want.inline_data,
	};

	if (!want.srq) {
		init.cap.max_recv_wr = depth;
		init.cap.max_recv_sge = want.recv_sge ?: 1;
	}
	/* The QP may be granted up to twice the depth. */
	init.send_cq = want.send_cq ?: cq_create(rig, MIN(2 * (int)depth, rig->device.max_cqe));
	init.recv_cq = want.recv_cq ?: cq_create(rig, MIN(2 * (int)depth, rig->device.max_cqe));

	ep->rig = rig;
	ep->buffer = region_create(rig->pd, want.buffer ?: DEFAULT_BUFFER, rig_full_access(rig));
	ep->qp = create_qp(rig, &init);
	ep->cap = init.cap;
	ep->signal_all = want.signal_all;
	ep->attr = default_attr(rig);
	if (opcode_consumes_receive(rig->opcode) && !endpoint_receives(ep))
		skip("the device has no receive path");
	return ep;
}

/* A one-sided device grants no receive queue. */
bool endpoint_receives(const struct endpoint *ep)
{
	return ep->cap.max_recv_wr || ep->qp->srq;
}

struct address endpoint_address(const struct endpoint *ep)
{
	return (struct address){
		.gid = ep->rig->gid,
		.qpn = ep->qp->qp_num,
		.psn = ep->attr.sq_psn,
		.lid = ep->rig->port.lid,
		.mtu = ep->attr.path_mtu,
		.responder_resources = ep->attr.max_dest_rd_atomic,
	};
}

void endpoint_set_peer(struct endpoint *ep, struct address peer)
{
	struct ibv_qp_attr *attr = &ep->attr;

	attr->dest_qp_num = peer.qpn;
	attr->rq_psn = peer.psn;
	attr->path_mtu = MIN(attr->path_mtu, peer.mtu);
	attr->max_rd_atomic = MIN(attr->max_rd_atomic, peer.responder_resources);

	attr->ah_attr.port_num = ep->rig->port_num;
	attr->ah_attr.dlid = peer.lid;
	/* An Omni-Path port whose LID is too large to report is addressed by a GID. */
	attr->ah_attr.is_global |= rig_is_roce(ep->rig) || !peer.lid;
	attr->ah_attr.grh.dgid = peer.gid;
	attr->ah_attr.grh.sgid_index = ep->rig->gid_index;
	attr->ah_attr.grh.hop_limit = 64;

	if (ep->qp->qp_type == IBV_QPT_UD)
		ep->ah = ah_create(ep->qp->pd, &attr->ah_attr);
}

/* The attributes that the step up to @state requires. */
int endpoint_mask(const struct endpoint *ep, enum ibv_qp_state state)
{
	bool connected = ep->qp->qp_type != IBV_QPT_UD;
	bool reliable = ep->qp->qp_type == IBV_QPT_RC;
	int mask = IBV_QP_STATE;

	if (state == IBV_QPS_INIT) {
		mask |= IBV_QP_PKEY_INDEX | IBV_QP_PORT;
		mask |= connected ? IBV_QP_ACCESS_FLAGS : IBV_QP_QKEY;
	} else if (state == IBV_QPS_RTR) {
		if (connected)
			mask |= IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
		if (reliable)
			mask |= IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	} else if (state == IBV_QPS_RTS) {
		mask |= IBV_QP_SQ_PSN;
		if (reliable)
			mask |= IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
				IBV_QP_MAX_QP_RD_ATOMIC;
	}
	return mask;
}

void endpoint_move(struct endpoint *ep, enum ibv_qp_state state)
{
	ep->attr.qp_state = state;
	check_ok(ibv_modify_qp(ep->qp, &ep->attr, endpoint_mask(ep, state)));
}

void endpoint_start(struct endpoint *ep)
{
	endpoint_move(ep, IBV_QPS_INIT);
	endpoint_move(ep, IBV_QPS_RTR);
	endpoint_move(ep, IBV_QPS_RTS);
}

enum ibv_qp_state endpoint_state(const struct endpoint *ep)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	check_ok(ibv_query_qp(ep->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

/* A device may report an error before it has changed the state. */
void endpoint_await_state(const struct endpoint *ep, enum ibv_qp_state state)
{
	struct waiter waiter = {};

	while (endpoint_state(ep) != state && keep_waiting(&waiter))
		continue;
	check_eq(endpoint_state(ep), state);
}

void endpoint_post_recv(struct endpoint *ep, struct ibv_recv_wr *wr)
{
	struct ibv_recv_wr *bad;
	int err;

	if (ep->qp->srq)
		err = ibv_post_srq_recv(ep->qp->srq, wr, &bad);
	else
		err = ep->cap.max_recv_wr ? ibv_post_recv(ep->qp, wr, &bad) : EOPNOTSUPP;

	if (unsupported(err))
		skip("the device has no receive path");
	if (err)
		fail("a receive request was refused with %d", err);
}

struct pair pair_create(struct rig *rig, const struct endpoint_config *config)
{
	struct pair pair;

	pair.from = endpoint_create(rig, config);
	pair.to = endpoint_create(rig_far(rig), config);
	return pair;
}

void pair_set_peers(struct pair pair)
{
	endpoint_set_peer(pair.from, endpoint_address(pair.to));
	endpoint_set_peer(pair.to, endpoint_address(pair.from));
}

void pair_connect(struct pair pair)
{
	pair_set_peers(pair);
	endpoint_start(pair.from);
	endpoint_start(pair.to);
}

struct pair pair_open(struct rig *rig, const struct endpoint_config *config)
{
	struct pair pair = pair_create(rig, config);

	pair_connect(pair);
	return pair;
}

struct pair pair_join(struct endpoint *from, struct endpoint *to)
{
	struct pair pair = { from, to };

	pair_connect(pair);
	return pair;
}

struct pair pair_reversed(struct pair pair)
{
	return (struct pair){ pair.to, pair.from };
}

void pair_restart(struct pair pair)
{
	endpoint_move(pair.from, IBV_QPS_RESET);
	endpoint_move(pair.to, IBV_QPS_RESET);
	pair.from->attr.sq_psn = random_u64() & PSN_MASK;
	pair_connect(pair);
}

void pair_verify(struct pair pair)
{
	region_verify(pair.from->buffer);
	region_verify(pair.to->buffer);
}

/* The most inline data, up to @wanted, that a QP can be created with.  No query reports it. */
uint32_t inline_capacity(struct rig *rig, uint32_t wanted)
{
	struct ibv_cq *cq = cq_create(rig, 1);

	/* Without the transport itself, that is the reason to give. */
	endpoint_create(rig, NULL);
	for (; wanted; wanted /= 2) {
		struct ibv_qp_init_attr init = {
			.qp_type = rig->type,
			.send_cq = cq,
			.recv_cq = cq,
			.cap = { .max_send_wr = 1, .max_send_sge = 1, .max_inline_data = wanted },
		};

		if (try_qp_create(rig->pd, &init) && init.cap.max_inline_data >= wanted)
			return wanted;
	}
	skip("the device has no inline data on this transport");
}
