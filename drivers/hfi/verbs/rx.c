// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * From a packet that has arrived, by the link or by loopback, to its QP.
 */
#include "qp.h"

#define HFI_SEND_DATA		(HFI_SEND | HFI_PAYLOAD)
#define HFI_WRITE_DATA		(HFI_WRITE | HFI_PAYLOAD)
#define HFI_READ_DATA		(HFI_RESPONSE | HFI_READ | HFI_PAYLOAD)

/* By the low five bits of an opcode. The length is of the extended headers, but for a DETH. */
static const struct hfi_opcode_info {
	u16 mask;
	u16 length;
} hfi_opcodes[32] = {
	[IB_OPCODE_SEND_FIRST] = { HFI_SEND_DATA | HFI_FIRST },
	[IB_OPCODE_SEND_MIDDLE] = { HFI_SEND_DATA },
	[IB_OPCODE_SEND_LAST] = { HFI_SEND_DATA | HFI_LAST },
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE] = { HFI_SEND_DATA | HFI_LAST | HFI_IMMDT, 4 },
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE] = { HFI_SEND_DATA | HFI_LAST | HFI_IETH, 4 },
	[IB_OPCODE_SEND_ONLY] = { HFI_SEND_DATA | HFI_ONLY },
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE] = { HFI_SEND_DATA | HFI_ONLY | HFI_IMMDT, 4 },
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE] = { HFI_SEND_DATA | HFI_ONLY | HFI_IETH, 4 },

	[IB_OPCODE_RDMA_WRITE_FIRST] = { HFI_WRITE_DATA | HFI_FIRST, 16 },
	[IB_OPCODE_RDMA_WRITE_MIDDLE] = { HFI_WRITE_DATA },
	[IB_OPCODE_RDMA_WRITE_LAST] = { HFI_WRITE_DATA | HFI_LAST },
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = { HFI_WRITE_DATA | HFI_LAST | HFI_IMMDT, 4 },
	[IB_OPCODE_RDMA_WRITE_ONLY] = { HFI_WRITE_DATA | HFI_ONLY, 16 },
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] = { HFI_WRITE_DATA | HFI_ONLY | HFI_IMMDT, 20 },

	[IB_OPCODE_RDMA_READ_REQUEST] = { HFI_READ | HFI_ONLY, 16 },
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST] = { HFI_READ_DATA | HFI_FIRST | HFI_AETH, 4 },
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE] = { HFI_READ_DATA },
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST] = { HFI_READ_DATA | HFI_LAST | HFI_AETH, 4 },
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY] = { HFI_READ_DATA | HFI_ONLY | HFI_AETH, 4 },

	[IB_OPCODE_COMPARE_SWAP] = { HFI_ATOMIC | HFI_ONLY, 28 },
	[IB_OPCODE_FETCH_ADD] = { HFI_ATOMIC | HFI_ONLY, 28 },
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE] = { HFI_RESPONSE | HFI_ATOMIC | HFI_ONLY | HFI_AETH, 12 },
	[IB_OPCODE_ACKNOWLEDGE] = { HFI_RESPONSE | HFI_ONLY | HFI_AETH, 4 },
};

/* A short packet is parsed past its end, and refused only then. */
static_assert(offsetofend(struct ib_header, u.l.oth.u.atomic_eth) <= HFI_MAX_HEADER);

/* The length may be short: ib_qib leaves the immediate data of a datagram out of it. */
static bool hfi_grh_is_valid(const struct ib_grh *grh, u32 packet_length)
{
	return be32_to_cpu(grh->version_tclass_flow) >> IB_GRH_VERSION_SHIFT == IB_GRH_VERSION &&
	       grh->next_hdr == IB_GRH_NEXT_HDR &&
	       be16_to_cpu(grh->paylen) + IB_LRH_BYTES + IB_GRH_BYTES <= packet_length;
}

/*
 * The chip puts what it takes for headers in one place and the rest in another. Nothing public says
 * that it knows the header of a send with invalidate, so that may begin the payload instead.
 */
static bool hfi_find_payload(struct hfi_rx *rx, const struct hfi_received *packet, u32 header_len)
{
	u32 overhead = header_len + ib_bth_get_pad(rx->ohdr) + IB_ICRC_BYTES;
	const __be32 *payload = packet->payload;

	if (packet->len < overhead)
		return false;
	if (likely(packet->header_len == header_len))
		rx->immediate = ((const __be32 *)(packet->header + header_len))[-1];
	else if (rx->mask & HFI_IETH && payload && packet->header_len + 4 == header_len)
		rx->immediate = *payload++;
	else
		return false;
	rx->payload = payload;
	rx->length = packet->len - overhead;
	return !rx->length || (payload && rx->mask & HFI_PAYLOAD && rx->length <= HFI_MAX_MTU);
}

/* Returns false for a packet that no QP could accept, whatever its state. */
static bool hfi_parse(struct hfi_rx *rx, const struct hfi_received *packet)
{
	struct ib_header *hdr = packet->header;
	const struct hfi_opcode_info *info;
	u32 header_len;
	u8 opcode;

	if (packet->corrupt || ib_get_lver(hdr) ||
	    (be16_to_cpu(hdr->lrh[2]) & HFI_LRH_PKT_LEN) * sizeof(u32) != packet->len)
		return false;
	rx->hdr = hdr;
	rx->grh = ib_get_lnh(hdr) == IB_LNH_IBA_GLOBAL ? &hdr->u.l.grh : NULL;
	rx->ohdr = rx->grh ? &hdr->u.l.oth : &hdr->u.oth;
	if (rx->grh ? !hfi_grh_is_valid(rx->grh, packet->len) : ib_get_lnh(hdr) != IB_LNH_IBA_LOCAL)
		return false;
	if (ib_bth_get_tver(rx->ohdr))
		return false;

	opcode = ib_bth_get_opcode(rx->ohdr);
	info = &hfi_opcodes[opcode & ~HFI_OPCODE_TRANSPORT];
	header_len = (void *)&rx->ohdr->u - packet->header + info->length;
	rx->transport = opcode & HFI_OPCODE_TRANSPORT;
	rx->mask = info->mask;
	rx->psn = ib_bth_get_psn(rx->ohdr) & HFI_PSN_MASK;

	if (rx->transport == IB_OPCODE_RC) {
		/* A request that we do not know has a NAK, so that it is not repeated. */
		if (!rx->mask)
			return true;
	} else if (opcode == IB_OPCODE_UD_SEND_ONLY ||
		   opcode == IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE) {
		header_len += IB_DETH_BYTES;
	} else if (rx->transport != IB_OPCODE_UC || !(rx->mask & (HFI_SEND | HFI_WRITE)) ||
		   rx->mask & HFI_IETH) {
		return false;
	}
	return hfi_find_payload(rx, packet, header_len);
}

static void hfi_qp_receive(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx)
{
	if (!hfi_qp_can_receive(qp) || rx->transport != qp->transport)
		return;
	if (qp->transport == IB_OPCODE_UD) {
		hfi_ud_receive(qp, port, rx);
		return;
	}

	if (!hfi_path_accepts(qp, port, rx))
		return;
	if (unlikely(qp->state == IB_QPS_RTR) && !qp->resp.established) {
		qp->resp.established = true;
		hfi_qp_event(qp, IB_EVENT_COMM_EST);
	}

	if (rx->mask & HFI_RESPONSE)
		hfi_requester_receive(qp, rx);
	else if (qp->transport == IB_OPCODE_RC)
		hfi_responder_receive(qp, rx);
	else
		hfi_uc_receive(qp, rx);
}

/* Gives a QP the packet, or with none lets it answer those that it has had. */
void hfi_qp_deliver(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx)
{
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	if (rx)
		hfi_qp_receive(qp, port, rx);
	else
		hfi_qp_progress(qp);
	spin_unlock_irqrestore(&qp->lock, flags);
}

void hfi_rx_batch_end(struct hfi_port *port, struct hfi_rx_batch *batch)
{
	if (batch->packets)
		hfi_qp_deliver(batch->qp, port, NULL);
	batch->packets = 0;
}

static void hfi_deliver_unicast(struct hfi_port *port, const struct hfi_rx *rx, u32 qpn,
				struct hfi_rx_batch *batch)
{
	struct hfi_qp *qp = batch->qp;

	if (qpn <= 1)
		qp = rcu_dereference(to_hfi_ibport(port)->special_qps[qpn]);
	else if (!qp || qpn != batch->qpn)
		qp = xa_load(&to_hfi_ibdev(port->dev->ibdev)->qps, qpn);
	if (!qp)
		return;

	if (qp != batch->qp) {
		hfi_rx_batch_end(port, batch);
		batch->qp = qp;
		batch->qpn = qpn;
	}
	hfi_qp_deliver(qp, port, rx);
	/* Cutting it short lets the sender's window move while the rest is still being copied. */
	if (rx->transport == IB_OPCODE_RC && ++batch->packets == HFI_ACK_INTERVAL)
		hfi_rx_batch_end(port, batch);
}

static bool hfi_is_addressed_here(const struct hfi_port *port, const struct hfi_rx *rx, u32 qpn)
{
	u16 dlid = ib_get_dlid(rx->hdr), slid = ib_get_slid(rx->hdr);

	/* QP 0 has the management lane to itself, and is reached even before there are LIDs. */
	if (ib_get_sc(rx->hdr) == HFI_MANAGEMENT_VL)
		return !qpn && !rx->grh &&
		       (dlid == be16_to_cpu(IB_LID_PERMISSIVE) || hfi_lid_is_own(port, dlid));

	if (!qpn || !slid || slid >= be16_to_cpu(IB_MULTICAST_LID_BASE))
		return false;
	if (hfi_lid_is_multicast(dlid))
		return rx->grh && rx->transport == IB_OPCODE_UD && qpn == IB_MULTICAST_QPN;
	return hfi_lid_is_own(port, dlid) && (!rx->grh || hfi_gid_is_own(port, &rx->grh->dgid));
}

/* RCU must be held until the batch has ended. Returns false if the packet was not for this port. */
bool hfi_deliver(struct hfi_port *port, const struct hfi_received *packet,
		 struct hfi_rx_batch *batch)
{
	struct hfi_rx rx __uninitialized;
	u32 qpn;

	if (!hfi_parse(&rx, packet))
		return false;
	qpn = ib_bth_get_qpn(rx.ohdr);
	if (!hfi_is_addressed_here(port, &rx, qpn))
		return false;
	if (qpn == IB_MULTICAST_QPN && rx.grh)
		hfi_mcast_deliver(port, &rx);
	else
		hfi_deliver_unicast(port, &rx, qpn, batch);
	return true;
}

int hfi_verbs_receive(struct hfi_port *port, struct hfi_receive *receive, int budget)
{
	struct hfi_rx_batch batch = {};
	struct hfi_received packet;
	int done;

	rcu_read_lock();
	for (done = 0; done < budget && hfi_receive_next(receive, &packet); done++)
		if (hfi_deliver(port, &packet, &batch))
			hfi_count(port, hfi_lid_is_multicast(ib_get_dlid(packet.header)) ?
					HFI_MULTICAST_RCV : HFI_UNICAST_RCV);
	hfi_rx_batch_end(port, &batch);
	rcu_read_unlock();
	return done;
}
