// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Addressing a QP's packet, and choosing its way out: PIO, SDMA or loopback.
 */
#include <rdma/ib_mad.h>

#include "qp.h"

/* Up to here, storing the payload costs less than a descriptor's fetch and its interrupt. */
#define HFI_PIO_PAYLOAD		128

static void hfi_build_grh(const struct hfi_port *port, const struct ib_global_route *route,
			  u32 packet_length, struct ib_grh *grh)
{
	grh->version_tclass_flow = cpu_to_be32(IB_GRH_VERSION << IB_GRH_VERSION_SHIFT |
					       route->traffic_class << IB_GRH_TCLASS_SHIFT |
					       route->flow_label << IB_GRH_FLOW_SHIFT);
	grh->paylen = cpu_to_be16(packet_length - IB_LRH_BYTES - IB_GRH_BYTES);
	grh->next_hdr = IB_GRH_NEXT_HDR;
	grh->hop_limit = route->hop_limit;
	grh->sgid.global.subnet_prefix = READ_ONCE(port->gid_prefix);
	grh->sgid.global.interface_id = READ_ONCE(port->guids[route->sgid_index]);
	grh->dgid = route->dgid;
}

/* Completes the headers. Returns false if the port is not, or no longer, set up to send them. */
static bool hfi_address(const struct hfi_qp *qp, struct hfi_tx *tx, struct hfi_packet *packet)
{
	const struct rdma_ah_attr *ah = &tx->path->ah;
	const struct hfi_port *port = qp->ibport->port;
	u16 lid = READ_ONCE(port->config.lid), dlid = hfi_path_dlid(tx->path);
	u16 slid = lid | hfi_path_bits(port, ah->ib.src_path_bits);
	u16 pkey = READ_ONCE(port->config.pkeys[tx->path->pkey_index]);
	u32 pad = -tx->length & 3, length, next = IB_LNH_IBA_LOCAL;
	u8 vl = READ_ONCE(port->config.sl_to_vl[ah->sl]);

	if (unlikely(qp->ibqp->qp_type == IB_QPT_SMI)) {
		vl = HFI_MANAGEMENT_VL;
		pkey = IB_DEFAULT_PKEY_FULL;
		if (!lid)
			slid = be16_to_cpu(IB_LID_PERMISSIVE);
	} else if (unlikely(!lid || !tx->ohdr->bth[1] || vl == HFI_MANAGEMENT_VL ||
			    !(pkey & IB_DEFAULT_PKEY_PARTIAL) ||
			    tx->length > hfi_port_mtu(port))) {
		/* The chip would answer with a send error, at every other QP's expense. */
		return false;
	}

	packet->vl = vl;
	packet->header_len = (void *)&tx->ohdr->u - (void *)&tx->hdr + tx->extended;
	length = packet->header_len + tx->length + pad + IB_ICRC_BYTES;
	if (ah->ah_flags & IB_AH_GRH) {
		hfi_build_grh(port, &ah->grh, length, &tx->hdr.u.l.grh);
		next = IB_LNH_IBA_GLOBAL;
	}
	tx->hdr.lrh[0] = cpu_to_be16(vl << IB_SC_SHIFT | ah->sl << IB_SL_SHIFT | next);
	tx->hdr.lrh[1] = cpu_to_be16(dlid);
	tx->hdr.lrh[2] = cpu_to_be16(length / sizeof(u32));
	tx->hdr.lrh[3] = cpu_to_be16(slid);
	tx->ohdr->bth[0] |= cpu_to_be32(pkey | pad << IB_BTH_PAD_SHIFT);
	if (qp->attr.mig_state == IB_MIG_MIGRATED)
		tx->ohdr->bth[0] |= cpu_to_be32(IB_BTH_MIG_REQ);
	return dlid;
}

/* Returns what the chip's calls do. */
static int hfi_transmit_on_link(struct hfi_qp *qp, struct hfi_tx *tx,
				const struct hfi_packet *packet, hfi_sdma_done_t *done,
				void *cookie)
{
	struct hfi_port *port = qp->ibport->port;
	int err;

	if (unlikely(packet->vl == HFI_MANAGEMENT_VL)) {
		qp->wait = HFI_WAIT_MANAGEMENT_LANE;
		return hfi_pio_send(port, packet);
	}
	/* PIO would overtake the QP's packets that are still queued. */
	if (packet->payload_len <= HFI_PIO_PAYLOAD && !qp->in_flight && !hfi_pio_send(port, packet))
		return 0;

	qp->wait = HFI_WAIT_DATA_LANE;
	err = hfi_sdma_queue(port, packet, done, qp, cookie);
	tx->queued = !err;
	qp->unkicked |= tx->queued;
	return err;
}

/*
 * If the packet is queued, @done is called later with the QP and @cookie, and must call
 * hfi_transmit_done(). Follow a series of these with hfi_transmit_kick(), before unlocking the QP.
 */
enum hfi_step hfi_transmit(struct hfi_qp *qp, struct hfi_tx *tx, hfi_sdma_done_t *done,
			   void *cookie)
{
	struct hfi_port *port = qp->ibport->port;
	u16 dlid = hfi_path_dlid(tx->path);
	struct hfi_packet packet = {
		.header = &tx->hdr,
		.segments = tx->payload.pieces,
		.segment_count = tx->payload.count,
		.payload_len = tx->length,
		.rate = rdma_ah_get_static_rate(&tx->path->ah),
		.copy = tx->copy,
	};
	int err;

	if (!hfi_address(qp, tx, &packet))
		return HFI_MOVED;
	if (tx->loopback || hfi_lid_is_own(port, dlid)) {
		qp->wait = HFI_WAIT_LOOPBACK;
		err = hfi_loopback_queue(qp, &packet, done, cookie);
		tx->queued = !err;
	} else {
		err = hfi_transmit_on_link(qp, tx, &packet, done, cookie);
		if (!err)
			hfi_count(port, hfi_lid_is_multicast(dlid) ? HFI_MULTICAST_XMIT :
								     HFI_UNICAST_XMIT);
	}
	qp->in_flight += tx->queued;
	/* Any other failure is a loss on the wire, as far as the transports are concerned. */
	return err == -EBUSY ? HFI_BLOCKED : HFI_MOVED;
}

/* A packet that was queued is no longer. A reset waits for that, and then takes the lock. */
void hfi_transmit_done(struct hfi_qp *qp)
{
	WRITE_ONCE(qp->in_flight, qp->in_flight - 1);
	if (!qp->in_flight && qp->state == IB_QPS_RESET)
		wake_up(&qp->tx_idle);
}
