// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Between the transport engine and the rest: memory, packets out, and finding a packet's QP. */
#include "fabric/agent.h"
#include "models/mlx5/qp.h"

/* The XRC SRQ of this number, if it is in the QP's domain. */
struct srq *mlx5_qp_xrc_srq(struct qp *qp, u32 srqn)
{
	struct srq *srq = mlx5_object_find(qp->object.hca, OBJECT_XRC_SRQ, srqn);

	return srq && srq->xrcd == MLX5_GET(qpc, qp->context, xrcd) ? srq : NULL;
}

static bool has_srq(struct tp_qp *tp)
{
	return mlx5_qp_xrc_srq(to_qp(tp), tp->resp.xrc_srqn);
}

/* An SRQ's buffers are in its own protection domain, and so is all that an XRC peer may reach. */
struct mkey_user mlx5_qp_as_user(struct qp *qp, enum tp_access access)
{
	struct mkey_user user = { qp->object.hca, qp->pd, qp->object.number };

	if (qp->tp.service == TP_XRC && access != TP_LOCAL_READ && access != TP_LOCAL_WRITE) {
		const struct srq *srq = mlx5_qp_xrc_srq(qp, qp->tp.resp.xrc_srqn);

		user.pd = srq ? srq->pd : UINT32_MAX;
	} else if (access == TP_RECEIVE && qp->srq) {
		user.pd = qp->srq->pd;
	}
	return user;
}

static bool copy(struct tp_qp *tp, u32 key, u64 address, void *buf, u32 len, enum tp_access access)
{
	struct qp *qp = to_qp(tp);
	struct mkey_user user = mlx5_qp_as_user(qp, access);
	enum mkey_result result = mlx5_mkey_access(&user, key, address, buf, len, access);

	qp->missed = result == MKEY_ABSENT;
	if (qp->missed) {
		qp->miss = (struct tp_sge){ .address = address, .len = len, .key = key };
		qp->miss_access = access;
	}
	return result == MKEY_OK;
}

/* A peer is made to wait for all the pages before its request begins. Our own fault as they go. */
static bool check(struct tp_qp *tp, u32 key, u64 address, u64 len, enum tp_access access)
{
	struct mkey_user user = mlx5_qp_as_user(to_qp(tp), access);

	if (access == TP_LOCAL_READ || access == TP_LOCAL_WRITE)
		return mlx5_mkey_allows(&user, key, address, len, access);
	return copy(tp, key, address, NULL, len, access);
}

static void transmit(struct tp_qp *tp, struct packet *packet, const struct tp_send *wr)
{
	bool addressed = wr && (tp->service == TP_UD || tp->service == TP_DC);
	struct qp *qp = to_qp(tp);

	qp->object.hca->link->send(qp, packet, addressed ? &send_cookie(wr)->to : &qp->peer);
}

static bool congested(struct tp_qp *tp)
{
	return pause_holds(&to_qp(tp)->pause);
}

const struct tp_ops mlx5_qp_transport_ops = {
	.fetch_send = mlx5_wqe_fetch_send,
	.fetch_recv = mlx5_wqe_fetch_recv,
	.complete_send = mlx5_cqe_complete_send,
	.complete_recv = mlx5_cqe_complete_recv,
	.check = check,
	.copy = copy,
	.transmit = transmit,
	.event = mlx5_qp_event,
	.execute_local = mlx5_umr_execute,
	.invalidate = mlx5_umr_remote_invalidate,
	.congested = congested,
	.has_srq = has_srq,
	.page_fault = mlx5_odp_page_fault,
};

bool mlx5_same_port(const struct hca *hca, const struct address *a, const struct address *b)
{
	return hca->node ? a->lid == b->lid : !memcmp(a->gid, b->gid, sizeof(a->gid));
}

static void report_bad_key(struct hca *hca, enum smp_trap trap, const struct tp_arrival *arrival)
{
	const struct origin *origin = arrival->link;

	if (origin->ib)
		trap_bad_key(&hca->node->ports[1], trap, origin->ib);
}

bool mlx5_pkey_admits(struct hca *hca, u16 pkey_index, const struct tp_arrival *arrival)
{
	if (ib_pkeys_match(hca->link->pkey(hca, pkey_index), arrival->header.pkey))
		return true;
	report_bad_key(hca, TRAP_BAD_PKEY, arrival);
	return false;
}

static bool admits_datagram(struct qp *qp, const struct tp_arrival *arrival)
{
	struct hca *hca = qp->object.hca;
	int index = qp->pkey_index;

	/* QP1 is in every partition that its port is in. */
	if (qp->type == MLX5_QPC_ST_QP1 && hca->node)
		index = ib_port_find_pkey(&hca->node->ports[1], arrival->header.pkey);
	if (!mlx5_pkey_admits(hca, index, arrival))
		return false;
	if (arrival->header.qkey == qp->tp.attr.qkey)
		return true;
	report_bad_key(hca, TRAP_BAD_QKEY, arrival);
	return false;
}

static bool admits_connected(struct qp *qp, const struct tp_arrival *arrival)
{
	const void *alternate = MLX5_ADDR_OF(qpc, qp->context, secondary_address_path);
	const struct origin *origin = arrival->link;
	struct hca *hca = qp->object.hca;
	struct address peer;

	/* A DC initiator's PSNs run on from one target to the next, which is check enough. */
	if (qp->tp.service == TP_DC)
		return mlx5_pkey_admits(hca, qp->pkey_index, arrival);
	if (qp->tp.attr.migration != TP_ARMED || !arrival->header.migrated)
		return mlx5_same_port(hca, &origin->from, &qp->peer) &&
		       mlx5_pkey_admits(hca, qp->pkey_index, arrival);

	peer = mlx5_path_address(hca, alternate);
	if (mlx5_same_port(hca, &origin->from, &peer))
		return mlx5_pkey_admits(hca, MLX5_GET(ads, alternate, pkey_index), arrival);
	mlx5_event_for_queue(hca, MLX5_EVENT_TYPE_PATH_MIG_FAILED, qp->object.number);
	return false;
}

void mlx5_qp_receive(struct qp *qp, const struct tp_arrival *arrival)
{
	if (qp->tp.state < TP_RTR || qp->tp.service != arrival->header.service ||
	    qp->type == MLX5_QPC_ST_REG_UMR)
		return;
	if (qp->tp.service == TP_UD ? admits_datagram(qp, arrival) : admits_connected(qp, arrival))
		tp_receive(&qp->tp, arrival);
}

/* For a unicast packet that is not for QP0. */
void mlx5_hca_receive(struct hca *hca, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;
	struct qp *qp;

	if (header->service == TP_DC && !(header->traits & TP_IS_RESPONSE)) {
		mlx5_dct_receive(hca, arrival);
		return;
	}

	if (header->dest_qpn == 1) {
		qp = hca->special_qps[1];
	} else {
		qp = mlx5_object_find(hca, OBJECT_QP, header->dest_qpn);
		if (qp == hca->special_qps[0] || qp == hca->special_qps[1])
			return;
	}
	if (qp)
		mlx5_qp_receive(qp, arrival);
}
