// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Frames, between the wire and the Ethernet queues or the RDMA half. */
#include "fabric/capture.h"
#include "fabric/roce.h"
#include "models/ionic/nic.h"

void nic_count_frame(struct nic *nic, struct ionic_traffic *traffic, const struct packet *frame)
{
	enum ionic_cast cast = nic_cast(frame->data);

	nic_count(nic, &traffic->cast[cast].frames, 1);
	nic_count(nic, &traffic->cast[cast].bytes, frame->len);
}

bool nic_fits_mtu(const struct nic *nic, const struct packet *frame)
{
	return frame->len <= ionic_mtu(&nic->ionic) + ETH_HLEN + OFFLOAD_VLAN_LEN;
}

static struct packet *padded(struct packet *frame)
{
	struct packet *longer;

	if (frame->len >= ETH_ZLEN)
		return frame;
	longer = packet_alloc(ETH_ZLEN);
	memset(longer->data, 0, ETH_ZLEN);
	memcpy(longer->data, frame->data, frame->len);
	free(frame);
	return longer;
}

static bool put_on_wire(struct nic *nic, struct packet *frame)
{
	if (!nic->link_up || !nic_fits_mtu(nic, frame) ||
	    (nic->pf && !nic_vf_admit_sent(nic, frame)))
		return false;
	nic_count(nic, &nic->port_counters[IONIC_PORT_TX_FRAMES], 1);
	nic_count(nic, &nic->port_counters[IONIC_PORT_TX_BYTES], frame->len + ETH_FCS_LEN);
	bridge_input(&nic->ionic.port, frame->data, frame->len);
	return true;
}

void ionic_transmit(struct ionic *ionic, struct packet *frame)
{
	struct nic *nic = to_nic(ionic, ionic);

	frame = padded(frame);
	if (nic_cast(frame->data) == IONIC_UNICAST && nic_has_address(nic, frame->data)) {
		u32 metered = roce_metered_len(frame->data, frame->len);

		ionic->device.meter.sent += metered;
		ionic->device.meter.received += metered;
		capture_packet(CAPTURE_ETHERNET, frame->data, frame->len);
		STAILQ_INSERT_TAIL(&nic->looped, frame, entry);
		work_queue(&nic->receive);
	} else {
		put_on_wire(nic, frame);
		free(frame);
	}
}

/* Sends a frame of an Ethernet queue's, and frees it. */
void nic_send_frame(struct nic *nic, struct packet *frame)
{
	struct ionic_lif_counters *counters = &nic->lif.info.counters;

	frame = padded(frame);
	nic_count_frame(nic, put_on_wire(nic, frame) ? &counters->tx : &counters->tx_dropped,
			frame);
	free(frame);
}

static void receive_frame(struct nic *nic, struct packet *frame)
{
	if ((nic->pf && !nic_vf_admit_received(nic, frame)) || !nic_accepts_vlan(nic, frame))
		return;
	if (nic_fits_mtu(nic, frame) && nic_cast(frame->data) == IONIC_UNICAST &&
	    nic_has_address(nic, frame->data) && ionic_rdma_receive(&nic->ionic, frame))
		return;
	if (nic_accepts_address(nic, frame))
		nic_receive(nic, frame);
}

static bool listening(const struct nic *nic)
{
	return nic->lif.exists && pci_is_master(&nic->ionic.pci);
}

static void receive(struct work *work)
{
	struct nic *nic = to_nic(work, receive);
	struct nic_frames looped = STAILQ_HEAD_INITIALIZER(looped);
	struct packet *frame;

	/* Answers to these are looped too, and must wait for another turn. */
	STAILQ_CONCAT(&looped, &nic->looped);
	while ((frame = STAILQ_FIRST(&looped))) {
		STAILQ_REMOVE_HEAD(&looped, entry);
		if (listening(nic))
			ionic_rdma_receive(&nic->ionic, frame);
		free(frame);
	}

	while ((frame = STAILQ_FIRST(&nic->arrived))) {
		STAILQ_REMOVE_HEAD(&nic->arrived, entry);
		if (listening(nic))
			receive_frame(nic, frame);
		free(frame);
	}
}

static void arrive(struct bridge_port *port, const u8 *data, u32 len)
{
	struct nic *nic = to_nic(port, ionic.port);
	struct packet *frame;

	if (!nic->link_up || len > NIC_MAX_FRAME)
		return;

	/* Virtual NICs send runts, which a real one would have padded. */
	frame = packet_alloc(len);
	memcpy(frame->data, data, len);
	frame = padded(frame);
	nic_count(nic, &nic->port_counters[IONIC_PORT_RX_FRAMES], 1);
	nic_count(nic, &nic->port_counters[IONIC_PORT_RX_BYTES], frame->len + ETH_FCS_LEN);
	STAILQ_INSERT_TAIL(&nic->arrived, frame, entry);
	work_queue(&nic->receive);
}

void nic_ether_init(struct nic *nic)
{
	STAILQ_INIT(&nic->arrived);
	STAILQ_INIT(&nic->looped);
	nic->transmit.run = nic_transmit;
	nic->receive.run = receive;
	nic->ionic.port.output = arrive;
	nic->ionic.port.meter = &nic->ionic.device.meter;
	bridge_join("rdma", &nic->ionic.port);
}
