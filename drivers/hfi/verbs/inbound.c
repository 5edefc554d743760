// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a packet that has arrived, by the link or by the port's loop, to its QP.
 */
#include "transport.h"

/* A run is cut short so that the sender's window moves while the rest is still being copied. */
#define HFI_LONGEST_RUN		(HFI_WINDOW / 4)

static void hfi_qp_receive(struct hfi_qp *qp, struct hfi_ibport *ibport,
			   const struct hfi_headers *h)
{
	if (!hfi_qp_may(qp, RVT_PROCESS_RECV_OK) ||
	    (h->opcode & HFI_OPCODE_TRANSPORT) != qp->rvt.allowed_ops)
		return;
	if (hfi_qp_is_datagram(qp)) {
		hfi_datagram_receive(qp, ibport, h);
		return;
	}

	if (!hfi_path_admits(qp, ibport, h))
		return;
	if (qp->rvt.state == IB_QPS_RTR && !(qp->rvt.r_flags & RVT_R_COMM_EST))
		rvt_comm_est(&qp->rvt);

	if (h->traits & HFI_RESPONSE)
		hfi_requester_receive(qp, h);
	else if (hfi_qp_is_reliable(qp))
		hfi_responder_receive(qp, h);
	else
		hfi_unreliable_receive(qp, h);
}

/* Gives a QP the packet, or with none lets it answer those that it has had. */
static void hfi_visit(struct rvt_qp *rvt, struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);
	unsigned long flags = hfi_qp_lock(qp);

	if (h)
		hfi_qp_receive(qp, ibport, h);
	else
		hfi_qp_progress(qp);
	hfi_qp_unlock(qp, flags);
}

static void hfi_visit_qpn(u32 qpn, struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	struct rvt_qp *rvt;

	read_lock(&ibport->visit_lock);
	rcu_read_lock();
	rvt = qpn > 1 ? xa_load(&ibport->port->dev->ib->qpns, qpn) :
			rcu_dereference(ibport->rvp.qp[qpn]);
	if (rvt)
		hfi_visit(rvt, ibport, h);
	rcu_read_unlock();
	read_unlock(&ibport->visit_lock);
}

static int hfi_group_compare(const void *gid, const struct rb_node *node)
{
	return memcmp(gid, &rb_entry(node, struct rvt_mcast, rb_node)->mcast_addr.mgid,
		      sizeof(union ib_gid));
}

/* The port's lock keeps the group and its members, without a reference for each packet. */
static void hfi_visit_group(struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	struct rvt_ibport *rvp = &ibport->rvp;
	struct rvt_mcast_qp *member;
	struct rvt_mcast *group;
	unsigned long flags;

	spin_lock_irqsave(&rvp->lock, flags);
	group = rb_entry_safe(rb_find(&h->grh->dgid, &rvp->mcast_tree, hfi_group_compare),
			      struct rvt_mcast, rb_node);
	if (group && group->mcast_addr.lid == h->dlid)
		list_for_each_entry(member, &group->qp_list, list)
			hfi_visit(member->qp, ibport, h);
	spin_unlock_irqrestore(&rvp->lock, flags);
}

/* The QP is known by its number, since it may have been destroyed meanwhile. */
void hfi_run_end(struct hfi_ibport *ibport, struct hfi_run *run)
{
	if (run->packets)
		hfi_visit_qpn(run->qpn, ibport, NULL);
	run->packets = 0;
}

static bool hfi_is_addressed_here(struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	/* QP 0 has the management lane to itself, and is reached even before there are LIDs. */
	if (h->vl == HFI_MANAGEMENT_VL)
		return !h->dest_qpn && !h->grh &&
		       (h->dlid == be16_to_cpu(IB_LID_PERMISSIVE) ||
			hfi_lid_is_own(ibport->port, h->dlid));

	if (!h->dest_qpn || !h->slid || h->slid >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return false;
	if (hfi_lid_is_multicast(h->dlid))
		return h->grh && h->traits & HFI_DETH && h->dest_qpn == IB_MULTICAST_QPN;
	return hfi_lid_is_own(ibport->port, h->dlid) &&
	       (!h->grh || hfi_gid_is_own(ibport, &h->grh->dgid));
}

/* Returns the packet's DLID, or 0 if it was not for this port. */
u16 hfi_deliver(struct hfi_ibport *ibport, const struct hfi_received *packet, struct hfi_run *run)
{
	struct hfi_headers h;

	if (!hfi_headers_parse(&h, packet) || !hfi_is_addressed_here(ibport, &h))
		return 0;
	if (hfi_lid_is_multicast(h.dlid))
		hfi_visit_group(ibport, &h);
	else
		hfi_visit_qpn(h.dest_qpn, ibport, &h);

	if ((h.opcode & HFI_OPCODE_TRANSPORT) == IB_OPCODE_RC) {
		if (run->qpn != h.dest_qpn)
			hfi_run_end(ibport, run);
		run->qpn = h.dest_qpn;
		if (++run->packets == HFI_LONGEST_RUN)
			hfi_run_end(ibport, run);
	}
	return h.dlid;
}

void hfi_verbs_receive(struct hfi_port *port, const struct hfi_received *packet)
{
	u16 dlid = hfi_deliver(port->ib, packet, &port->ib->run);

	if (dlid)
		hfi_count(&port->ib->received, dlid);
}

void hfi_verbs_receive_done(struct hfi_port *port)
{
	hfi_run_end(port->ib, &port->ib->run);
}
