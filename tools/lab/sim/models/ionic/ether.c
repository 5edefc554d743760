// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Frames, between the wire and the Ethernet queues or the RDMA half. */
#include "fabric/capture.h"
#include "fabric/roce.h"
#include "models/ionic/nic.h"

/* Descriptors sent at a time. They share a completion. */
#define TRANSMIT_BURST 16

/* What a receive completes with if its buffers are too small. */
#define STATUS_TRUNCATED 2

#define ADDRESSES_LEN (2 * ETH_ALEN)

/* A descriptor's own buffer, and those of its list. */
struct buffers {
	struct ionic_eth_sge at[1 + IONIC_ETH_SG_STRIDE_WIDE];
	unsigned int count;
};

static void count_frame(struct nic *nic, struct ionic_traffic *traffic, const struct packet *frame)
{
	enum ionic_cast cast = nic_cast(frame->data);

	nic_count(nic, &traffic->cast[cast].frames, 1);
	nic_count(nic, &traffic->cast[cast].bytes, frame->len);
}

static bool fits_mtu(const struct nic *nic, const struct packet *frame)
{
	return frame->len <= ionic_mtu(&nic->ionic) + ETH_HLEN + NIC_TAG_LEN;
}

static bool read_list(struct nic *nic, const struct nic_queue *queue, u32 slot, unsigned int count,
		      struct buffers *buffers)
{
	const size_t size = sizeof(struct ionic_eth_sge);

	buffers->count = 1 + count;
	return pci_dma_read(&nic->ionic.pci, queue->sg_lists + slot * queue->sg_stride * size,
			    &buffers->at[1], count * size, "a scatter list");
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

static bool put_on_wire(struct nic *nic, const struct packet *frame)
{
	if (!nic->link_up || !fits_mtu(nic, frame))
		return false;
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

static struct packet *gather(struct nic *nic, const struct buffers *buffers)
{
	struct packet *frame;
	u32 len = 0;

	for (unsigned int i = 0; i < buffers->count; i++)
		len += le16toh(buffers->at[i].length);
	if (len < ETH_HLEN || len > NIC_MAX_FRAME)
		return NULL;

	frame = packet_alloc(len);
	len = 0;
	for (unsigned int i = 0; i < buffers->count; i++) {
		const struct ionic_eth_sge *buffer = &buffers->at[i];

		if (!pci_dma_read(&nic->ionic.pci, le64toh(buffer->address), frame->data + len,
				  le16toh(buffer->length), "a frame")) {
			free(frame);
			return NULL;
		}
		len += le16toh(buffer->length);
	}
	return frame;
}

static void insert_tag(struct packet *frame, u16 tci)
{
	__be16 tag[] = { htobe16(ETH_P_8021Q), htobe16(tci) };
	u8 *start = packet_push(frame, sizeof(tag));

	memmove(start, start + sizeof(tag), ADDRESSES_LEN);
	memcpy(start + ADDRESSES_LEN, tag, sizeof(tag));
}

static u16 strip_tag(struct packet *frame)
{
	u16 tci = frame->data[ETH_HLEN] << 8 | frame->data[ETH_HLEN + 1];

	frame->data = memmove(frame->data + NIC_TAG_LEN, frame->data, ADDRESSES_LEN);
	frame->len -= NIC_TAG_LEN;
	return tci;
}

static void send_descriptor(struct nic *nic, const struct nic_queue *queue,
			    const struct ionic_eth_tx *desc, u32 slot)
{
	struct ionic_lif_counters *counters = &nic->lif.info.counters;
	u64 control = le64toh(desc->control);
	unsigned int sges = FIELD_GET(IONIC_ETH_TX_SGES, control);
	struct buffers buffers = {
		.at[0].address = htole64(FIELD_GET(IONIC_ETH_TX_ADDRESS, control)),
		.at[0].length = desc->length,
	};
	struct packet *frame = NULL;

	if (control & IONIC_ETH_TX_OFFLOAD)
		nic_violation(nic, "descriptor", "an offload that was not granted");
	else if (sges > queue->max_sg)
		nic_violation(nic, "descriptor", "a gather list of %u elements", sges);
	else if (read_list(nic, queue, slot, sges, &buffers))
		frame = gather(nic, &buffers);
	if (!frame) {
		nic_count(nic, &counters->tx_dropped.dma_errors, 1);
		return;
	}

	if (control & IONIC_ETH_TX_INSERT_VLAN)
		insert_tag(frame, le16toh(desc->vlan_tci));
	frame = padded(frame);
	count_frame(nic, put_on_wire(nic, frame) ? &counters->tx : &counters->tx_dropped, frame);
	free(frame);
}

static void transmit(struct work *work)
{
	struct nic *nic = to_nic(work, transmit);
	struct nic_queue *queue = &nic->lif.queues[IONIC_QTYPE_TX];
	struct ionic_eth_tx_done done = {};
	unsigned int sent = 0;

	for (; sent < TRANSMIT_BURST && nic_queue_ready(nic, queue); sent++) {
		struct ionic_eth_tx desc;
		u32 slot;

		if (!nic_queue_take(nic, queue, &desc, sizeof(desc), &slot))
			return;
		send_descriptor(nic, queue, &desc, slot);
		done.index = htole16(slot);
	}
	if (sent)
		nic_queue_complete(nic, queue, &done);
	if (nic_queue_ready(nic, queue))
		work_queue(work);
}

/* Returns the status of the receive. */
static u8 scatter(struct nic *nic, const struct buffers *buffers, const struct packet *frame,
		  u8 *sges)
{
	u32 done = 0;

	for (unsigned int i = 0; i < buffers->count && buffers->at[i].length; i++) {
		u32 part = min(frame->len - done, le16toh(buffers->at[i].length));

		if (!pci_dma_write(&nic->ionic.pci, le64toh(buffers->at[i].address),
				   frame->data + done, part, "a frame"))
			return IONIC_STATUS_BAD_ADDRESS;
		done += part;
		*sges = i;
		if (done == frame->len)
			return IONIC_STATUS_OK;
	}
	return STATUS_TRUNCATED;
}

static bool deliver(struct nic *nic, struct nic_queue *queue, struct packet *frame)
{
	struct ionic_eth_rx_done done = {};
	struct buffers buffers = {};
	struct ionic_eth_rx desc;
	u32 slot;

	if (!nic_queue_take(nic, queue, &desc, sizeof(desc), &slot))
		return false;
	if (desc.scatter > !!queue->max_sg)
		nic_violation(nic, "descriptor", "a receive of kind %u", desc.scatter);

	if (nic_tagged(frame) &&
	    le64toh(nic->lif.info.settings.features) & IONIC_FEATURE_VLAN_STRIP) {
		done.vlan_tci = htole16(strip_tag(frame));
		done.flags = IONIC_ETH_RX_VLAN_STRIPPED;
	}

	buffers.at[0] = (struct ionic_eth_sge){ .address = desc.address, .length = desc.length };
	if (read_list(nic, queue, slot, desc.scatter ? queue->max_sg : 0, &buffers))
		done.status = scatter(nic, &buffers, frame, &done.sges);
	else
		done.status = IONIC_STATUS_BAD_ADDRESS;
	done.index = htole16(slot);
	done.length = htole16(frame->len);
	nic_queue_complete(nic, queue, &done);
	return done.status == IONIC_STATUS_OK;
}

static void receive_frame(struct nic *nic, struct packet *frame)
{
	struct ionic_lif_counters *counters = &nic->lif.info.counters;
	struct nic_queue *queue = &nic->lif.queues[IONIC_QTYPE_RX];

	if (!nic_accepts_vlan(nic, frame))
		return;
	if (fits_mtu(nic, frame) && nic_cast(frame->data) == IONIC_UNICAST &&
	    nic_has_address(nic, frame->data) && ionic_rdma_receive(&nic->ionic, frame))
		return;
	if (!nic_accepts_address(nic, frame))
		return;

	if (!queue->enabled)
		nic_count(nic, &counters->rx_while_disabled, 1);
	else if (!nic_queue_ready(nic, queue))
		nic_count(nic, &counters->rx_without_buffer, 1);
	else if (fits_mtu(nic, frame) && deliver(nic, queue, frame))
		count_frame(nic, &counters->rx, frame);
	else
		count_frame(nic, &counters->rx_dropped, frame);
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
	STAILQ_INSERT_TAIL(&nic->arrived, frame, entry);
	work_queue(&nic->receive);
}

void nic_ether_init(struct nic *nic)
{
	STAILQ_INIT(&nic->arrived);
	STAILQ_INIT(&nic->looped);
	nic->transmit.run = transmit;
	nic->receive.run = receive;
	nic->ionic.port.output = arrive;
	nic->ionic.port.meter = &nic->ionic.device.meter;
	bridge_join("rdma", &nic->ionic.port);
}
