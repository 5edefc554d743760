// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Addressing a QP's packet, and choosing its way out: PIO, SDMA or the port's
 * own loop.
 */
#include "transport.h"

/* Up to here, storing the payload costs less than a descriptor's fetch and its interrupt. */
#define HFI_PIO_PAYLOAD		128

#define HFI_GRH_CLASS		GENMASK(27, 20)
#define HFI_GRH_FLOW		GENMASK(19, 0)

static void hfi_route_globally(struct hfi_ibport *ibport, const struct ib_global_route *route,
			       struct ib_grh *grh)
{
	*grh = (struct ib_grh){
		.version_tclass_flow = cpu_to_be32(FIELD_PREP(HFI_GRH_CLASS, route->traffic_class) |
						   FIELD_PREP(HFI_GRH_FLOW, route->flow_label)),
		.hop_limit = route->hop_limit,
		.sgid.global.subnet_prefix = READ_ONCE(ibport->rvp.gid_prefix),
		.sgid.global.interface_id = READ_ONCE(ibport->agent.guids[route->sgid_index]),
		.dgid = route->dgid,
	};
}

/* Returns false if the port is not, or no longer, set up to send such a packet. */
static bool hfi_address(struct hfi_qp *qp, struct hfi_outbound *out, struct ib_grh *grh)
{
	struct hfi_ibport *ibport = hfi_qp_ibport(qp);
	const struct hfi_port_config *config = &ibport->port->config;
	struct hfi_headers *h = &out->headers;
	u16 lid = READ_ONCE(config->lid);

	if (!hfi_qp_is_datagram(qp)) {
		out->path = &qp->rvt.remote_ah_attr;
		out->pkey_index = qp->rvt.s_pkey_index;
		h->dest_qpn = qp->rvt.remote_qpn;
	}
	h->migrated = qp->rvt.s_mig_state == IB_MIG_MIGRATED;
	h->dlid = rdma_ah_get_dlid(out->path);
	h->slid = lid | hfi_path_bits(ibport->port, rdma_ah_get_path_bits(out->path));
	h->sl = rdma_ah_get_sl(out->path);

	if (qp->rvt.ibqp.qp_type == IB_QPT_SMI) {
		h->vl = HFI_MANAGEMENT_VL;
		h->pkey = IB_DEFAULT_PKEY_FULL;
		if (!lid)
			h->slid = be16_to_cpu(IB_LID_PERMISSIVE);
		return h->dlid;
	}

	if (rdma_ah_get_ah_flags(out->path) & IB_AH_GRH) {
		hfi_route_globally(ibport, rdma_ah_read_grh(out->path), grh);
		h->grh = grh;
	}
	h->vl = READ_ONCE(ibport->agent.sl_to_vl[h->sl]);
	h->pkey = out->pkey_index < HFI_PKEYS ? READ_ONCE(config->pkeys[out->pkey_index]) : 0;
	/* The chip would answer any of these with a send error, at every other QP's expense. */
	return lid && h->dlid && h->dest_qpn && h->vl != HFI_MANAGEMENT_VL &&
	       h->pkey & IB_DEFAULT_PKEY_PARTIAL &&
	       h->length <= ib_mtu_enum_to_int(READ_ONCE(config->mtu));
}

/* Returns what the chip's calls do. */
static int hfi_transmit_on_link(struct hfi_qp *qp, struct hfi_outbound *out,
				const struct hfi_packet *packet)
{
	struct hfi_port *port = hfi_qp_ibport(qp)->port;
	int err;

	qp->wait = HFI_WAIT_MANAGEMENT_LANE;
	if (packet->vl == HFI_MANAGEMENT_VL)
		return hfi_pio_send(port, packet);
	/* PIO would overtake the QP's packets that are still queued. */
	if (packet->payload_len <= HFI_PIO_PAYLOAD && !qp->in_flight && !hfi_pio_send(port, packet))
		return 0;

	qp->wait = HFI_WAIT_DATA_LANE;
	err = hfi_sdma_queue(port, packet, out->done, qp, out->cookie);
	out->queued = !err;
	qp->unkicked |= out->queued;
	return err;
}

/* Follow a series of these with hfi_transmit_kick(), before unlocking the QP. */
enum hfi_step hfi_transmit(struct hfi_qp *qp, struct hfi_outbound *out)
{
	struct hfi_ibport *ibport = hfi_qp_ibport(qp);
	__be32 words[HFI_MAX_HEADER / sizeof(__be32)] __uninitialized;
	struct hfi_headers *h = &out->headers;
	struct hfi_packet packet __uninitialized;
	struct ib_grh grh __uninitialized;
	int err;

	if (!hfi_address(qp, out, &grh))
		return HFI_MOVED;
	packet = (struct hfi_packet){
		.header = words,
		.header_len = hfi_headers_build(h, words),
		.segments = out->pieces,
		.segment_count = out->piece_count,
		.payload_len = h->length,
		.vl = h->vl,
		.rate = rdma_ah_get_static_rate(out->path),
		.copy = out->volatile_payload,
	};
	if (out->loop || hfi_lid_is_own(ibport->port, h->dlid)) {
		qp->wait = HFI_WAIT_LOOP;
		err = hfi_loop_queue(ibport, &packet, out->done, qp, out->cookie);
		out->queued = !err;
	} else {
		err = hfi_transmit_on_link(qp, out, &packet);
		if (!err)
			hfi_count(&ibport->sent, h->dlid);
	}
	qp->in_flight += out->queued;
	/* Any other failure is a loss on the wire, as far as the transports are concerned. */
	return err == -EBUSY ? HFI_BLOCKED : HFI_MOVED;
}

void hfi_transmit_kick(struct hfi_qp *qp)
{
	if (qp->unkicked)
		hfi_sdma_kick(hfi_qp_ibport(qp)->port);
	qp->unkicked = false;
}

/* A packet that was queued is no longer. A reset waits for that, and then takes the locks. */
void hfi_qp_landed(struct hfi_qp *qp)
{
	WRITE_ONCE(qp->in_flight, qp->in_flight - 1);
	if (!qp->in_flight && qp->rvt.state == IB_QPS_RESET)
		wake_up(&qp->rvt.wait);
}
