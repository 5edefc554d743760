// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving on UD, on the two management QPs, and in multicast groups. Anybody
 * can send to these QPs, so nothing that a packet holds is an error for them.
 */
#include <rdma/ib_mad.h>

#include "transport.h"

/* Returns the index of the P_Key under which the QP takes the packet, or -1. */
static int hfi_datagram_partition(struct hfi_qp *qp, struct hfi_ibport *ibport, u16 pkey)
{
	int own = qp->rvt.s_pkey_index;

	if (qp->rvt.ibqp.qp_type == IB_QPT_SMI)
		return 0;
	if (qp->rvt.ibqp.qp_type == IB_QPT_UD)
		return hfi_pkey_admits(ibport, own, pkey) ? own : -1;

	for (int index = 0; index < HFI_PKEYS; index++)
		if (hfi_pkey_admits(ibport, index, pkey))
			return index;
	return -1;
}

/* A receive begins with room for a GRH, whether the packet has one or not. */
static enum hfi_verdict hfi_datagram_place(struct hfi_qp *qp, const struct hfi_headers *h)
{
	enum hfi_verdict verdict = hfi_rq_take(qp);

	if (verdict)
		return verdict;
	if (IB_GRH_BYTES + h->length > qp->message.capacity)
		return HFI_RECEIVE_TOO_SHORT;
	if (!hfi_span_write(hfi_rq_span(qp, 0), h->grh, h->grh ? IB_GRH_BYTES : 0) ||
	    !hfi_span_write(hfi_rq_span(qp, IB_GRH_BYTES), h->payload, h->length))
		return HFI_RECEIVE_FAULTY;
	return HFI_ACCEPTED;
}

void hfi_datagram_receive(struct hfi_qp *qp, struct hfi_ibport *ibport,
			  const struct hfi_headers *h)
{
	int pkey_index = hfi_datagram_partition(qp, ibport, h->pkey);
	enum ib_qp_type type = qp->rvt.ibqp.qp_type;
	bool to_own_lid = hfi_lid_is_own(ibport->port, h->dlid);
	struct ib_wc wc = {
		.byte_len = IB_GRH_BYTES + h->length,
		.src_qp = h->source_qpn,
		.wc_flags = h->grh ? IB_WC_GRH : 0,
		.pkey_index = pkey_index,
		.dlid_path_bits = to_own_lid ? hfi_path_bits(ibport->port, h->dlid) : 0,
	};
	enum hfi_verdict verdict = HFI_MALFORMED;

	if (hfi_qp_ibport(qp) != ibport)
		return;
	if (pkey_index < 0 || (type != IB_QPT_SMI && h->qkey != qp->rvt.qkey)) {
		hfi_report_key(ibport, h, pkey_index >= 0);
		return;
	}

	if (type == IB_QPT_UD || h->length == IB_MGMT_MAD_SIZE)
		verdict = hfi_datagram_place(qp, h);
	if (verdict == HFI_ACCEPTED)
		hfi_rq_complete(qp, h, &wc);
	else if (verdict == HFI_RECEIVE_FAULTY)
		hfi_qp_fail(qp, IB_WC_LOC_PROT_ERR);
	else if (type == IB_QPT_SMI)
		ibport->rvp.n_vl15_dropped++;
	else
		ibport->rvp.n_pkt_drops++;
}

static int hfi_group_compare(const void *gid, const struct rb_node *node)
{
	return memcmp(gid, &rb_entry(node, struct rvt_mcast, rb_node)->mcast_addr.mgid,
		      sizeof(union ib_gid));
}

static void hfi_group_receive(struct hfi_ibport *ibport, struct rvt_mcast *group,
			      const struct hfi_headers *h)
{
	struct rvt_mcast_qp *member;

	list_for_each_entry(member, &group->qp_list, list) {
		struct hfi_qp *qp = to_hfi_qp(member->qp);
		unsigned long flags = hfi_qp_lock(qp);

		if (hfi_qp_is_datagram(qp) && hfi_qp_may(qp, RVT_PROCESS_RECV_OK))
			hfi_datagram_receive(qp, ibport, h);
		hfi_qp_unlock(qp, flags);
	}
}

/* The port's lock keeps the group and its members, without a reference for each packet. */
void hfi_multicast_receive(struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	struct rvt_ibport *rvp = &ibport->rvp;
	struct rvt_mcast *group;
	unsigned long flags;

	spin_lock_irqsave(&rvp->lock, flags);
	group = rb_entry_safe(rb_find(&h->grh->dgid, &rvp->mcast_tree, hfi_group_compare),
			      struct rvt_mcast, rb_node);
	if (group && group->mcast_addr.lid == h->dlid)
		hfi_group_receive(ibport, group, h);
	else
		rvp->n_pkt_drops++;
	spin_unlock_irqrestore(&rvp->lock, flags);
}
