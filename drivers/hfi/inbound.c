// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a packet that has arrived, by the link or by the port's loop, to its QP.
 */
#include "transport.h"

/* A run is cut short so that the sender's window moves while the rest is still being copied. */
#define HFI_LONGEST_RUN		(HFI_WINDOW / 4)

static struct hfi_qp *hfi_qp_find(struct hfi_ibport *ibport, u32 qpn)
	__must_hold(RCU)
{
	struct rvt_qp *rvt = rvt_lookup_qpn(&ibport->port->dev->ib->rdi, &ibport->rvp, qpn);

	return rvt ? to_hfi_qp(rvt) : NULL;
}

/* Lets the QP answer. It is known by its number, since it may have been destroyed meanwhile. */
void hfi_run_end(struct hfi_ibport *ibport, struct hfi_run *run)
{
	struct hfi_qp *qp;

	if (!run->packets)
		return;
	run->packets = 0;

	rcu_read_lock();
	qp = hfi_qp_find(ibport, run->qpn);
	if (qp) {
		unsigned long flags = hfi_qp_lock(qp);

		hfi_qp_progress(qp);
		hfi_qp_unlock(qp, flags);
	}
	rcu_read_unlock();
}

static void hfi_run_extend(struct hfi_ibport *ibport, struct hfi_run *run, u32 qpn)
{
	if (run->qpn != qpn)
		hfi_run_end(ibport, run);
	run->qpn = qpn;
	if (++run->packets == HFI_LONGEST_RUN)
		hfi_run_end(ibport, run);
}

/* Returns false if the packet is not for this QP as it now is. */
static bool hfi_qp_receive(struct hfi_qp *qp, struct hfi_ibport *ibport,
			   const struct hfi_headers *h)
{
	if (!hfi_qp_may(qp, RVT_PROCESS_RECV_OK) ||
	    (h->opcode & HFI_OPCODE_TRANSPORT) != qp->rvt.allowed_ops)
		return false;
	if (hfi_qp_is_datagram(qp)) {
		hfi_datagram_receive(qp, ibport, h);
		return true;
	}

	if (!hfi_path_admits(qp, ibport, h))
		return false;
	if (qp->rvt.state == IB_QPS_RTR && !(qp->rvt.r_flags & RVT_R_COMM_EST))
		rvt_comm_est(&qp->rvt);

	if (h->traits & HFI_RESPONSE)
		hfi_requester_receive(qp, h);
	else if (hfi_qp_is_reliable(qp))
		hfi_responder_receive(qp, h);
	else
		hfi_unreliable_receive(qp, h);
	return true;
}

static bool hfi_unicast_receive(struct hfi_ibport *ibport, const struct hfi_headers *h)
{
	bool taken = false;
	struct hfi_qp *qp;

	rcu_read_lock();
	qp = hfi_qp_find(ibport, h->dest_qpn);
	if (qp) {
		unsigned long flags = hfi_qp_lock(qp);

		taken = hfi_qp_receive(qp, ibport, h);
		hfi_qp_unlock(qp, flags);
	}
	rcu_read_unlock();
	return taken;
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

static bool hfi_deliver(struct hfi_ibport *ibport, const struct hfi_headers *h, struct hfi_run *run)
{
	if (!hfi_is_addressed_here(ibport, h))
		return false;
	if (hfi_lid_is_multicast(h->dlid))
		hfi_multicast_receive(ibport, h);
	else if (!hfi_unicast_receive(ibport, h))
		return false;
	else if ((h->opcode & HFI_OPCODE_TRANSPORT) == IB_OPCODE_RC)
		hfi_run_extend(ibport, run, h->dest_qpn);
	return true;
}

void hfi_loop_receive(struct hfi_ibport *ibport, const struct hfi_received *packet,
		      struct hfi_run *run)
{
	struct hfi_headers h;

	ibport->rvp.n_loop_pkts++;
	if (!hfi_headers_parse(&h, packet) || !hfi_deliver(ibport, &h, run))
		ibport->rvp.n_pkt_drops++;
}

void hfi_verbs_receive(struct hfi_port *port, const struct hfi_received *packet)
{
	struct hfi_ibport *ibport = port->ib;
	struct hfi_headers h;
	bool sound = hfi_headers_parse(&h, packet);

	if (sound)
		hfi_count(&ibport->received, h.dlid);
	if (!sound || !hfi_deliver(ibport, &h, &ibport->run))
		ibport->rvp.n_pkt_drops++;
}

void hfi_verbs_receive_done(struct hfi_port *port)
{
	hfi_run_end(port->ib, &port->ib->run);
}
