// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transmit queues, and what the device does to a frame on its way out. */
#include "models/ionic/nic.h"

/* Descriptors sent at a time, or more to end a large send. They share a completion. */
#define TRANSMIT_BURST 16

#define TSO_FLAGS (IONIC_ETH_TX_TSO_FIRST | IONIC_ETH_TX_TSO_LAST)

static struct packet *gather(struct nic *nic, const struct nic_buffers *buffers)
{
	struct packet *frame;
	u32 len = 0;

	for (unsigned int i = 0; i < buffers->count; i++)
		len += le16toh(buffers->at[i].length);
	if (!len || len > NIC_MAX_FRAME)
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

static bool was_granted(const struct nic *nic, u64 features)
{
	return nic->lif.ever_granted & features;
}

/* What is wrong with a descriptor's first word, or NULL. */
static const char *control_error(const struct nic *nic, const struct nic_queue *queue, u64 control)
{
	enum ionic_eth_offload offload = FIELD_GET(IONIC_ETH_TX_OFFLOAD, control);
	bool tso = offload == IONIC_ETH_OFFLOAD_TSO;
	u64 needs = 0;

	if (offload == IONIC_ETH_OFFLOAD_CSUM)
		needs = IONIC_FEATURE_TX_CSUM;
	else if (tso)
		needs = IONIC_FEATURE_TSO_IPV4 | IONIC_FEATURE_TSO_IPV6;

	if ((offload && !was_granted(nic, needs)) ||
	    (control & IONIC_ETH_TX_TUNNEL && !was_granted(nic, IONIC_FEATURE_TUNNELS)) ||
	    (control & IONIC_ETH_TX_INSERT_VLAN && !was_granted(nic, IONIC_FEATURE_VLAN_INSERT)))
		return "an offload that was not granted";
	if (FIELD_GET(IONIC_ETH_TX_SGES, control) > queue->max_sg)
		return "too long a gather list";
	if (queue->in_tso != (tso && !(control & IONIC_ETH_TX_TSO_FIRST)))
		return "a large send without its start or its end";
	if (!tso && control & TSO_FLAGS)
		return "flags of a large send";
	return NULL;
}

static bool start_large_send(struct nic_queue *queue, u64 control, const u8 *headers, u32 len)
{
	if (control & IONIC_ETH_TX_TUNNEL)
		return offload_tso_start_tunnel(&queue->tso, headers, len, OFFLOAD_SEEDED);
	return offload_tso_start(&queue->tso, headers, len, OFFLOAD_SEEDED);
}

/* Makes a frame of a descriptor's bytes. A program can choose the headers, but not the lengths. */
static struct packet *segment(struct nic *nic, struct nic_queue *queue,
			      const struct ionic_eth_tx *desc, const struct packet *bytes)
{
	u64 control = le64toh(desc->control);
	u32 skip = control & IONIC_ETH_TX_TSO_FIRST ? le16toh(desc->header_length) : 0;
	bool last = control & IONIC_ETH_TX_TSO_LAST;
	u32 mss = le16toh(desc->mss);

	if (bytes->len <= skip || bytes->len > skip + mss || (!last && bytes->len != skip + mss)) {
		nic_violation(nic, "descriptor", "%s has a segment of %u bytes, for an MSS of %u",
			      queue->name, bytes->len, mss);
		return NULL;
	}
	if (control & IONIC_ETH_TX_TSO_FIRST)
		queue->tso_failed = !start_large_send(queue, control, bytes->data, skip);
	if (queue->tso_failed)
		return NULL;
	return offload_tso_segment(&queue->tso, bytes->data + skip, bytes->len - skip, last);
}

/* Takes @bytes, and returns the frame to send or NULL. */
static struct packet *apply_offload(struct nic *nic, struct nic_queue *queue,
				    const struct ionic_eth_tx *desc, struct packet *bytes)
{
	enum ionic_eth_offload offload = FIELD_GET(IONIC_ETH_TX_OFFLOAD, le64toh(desc->control));
	struct packet *frame = NULL;

	if (offload == IONIC_ETH_OFFLOAD_TSO)
		frame = segment(nic, queue, desc, bytes);
	else if (bytes->len >= ETH_HLEN &&
		 (offload == IONIC_ETH_OFFLOAD_NONE ||
		  offload_finish_checksum(bytes->data, bytes->len, le16toh(desc->csum_start),
					  le16toh(desc->csum_offset))))
		return bytes;
	free(bytes);
	return frame;
}

static void send_descriptor(struct nic *nic, struct nic_queue *queue,
			    const struct ionic_eth_tx *desc, u32 slot)
{
	u64 control = le64toh(desc->control);
	const char *error = control_error(nic, queue, control);
	struct nic_buffers buffers = {
		.at[0].address = htole64(FIELD_GET(IONIC_ETH_TX_ADDRESS, control)),
		.at[0].length = desc->length,
	};
	struct packet *frame = NULL;

	if (error)
		nic_violation(nic, "descriptor", "%s has %s", queue->name, error);
	else if (nic_queue_read_list(nic, queue, slot, FIELD_GET(IONIC_ETH_TX_SGES, control),
				     &buffers))
		frame = gather(nic, &buffers);
	if (frame)
		frame = apply_offload(nic, queue, desc, frame);

	queue->in_tso = FIELD_GET(IONIC_ETH_TX_OFFLOAD, control) == IONIC_ETH_OFFLOAD_TSO &&
			!(control & IONIC_ETH_TX_TSO_LAST);
	if (!frame) {
		/* The rest of a large send goes the same way. */
		queue->tso_failed = true;
		nic_count(nic, &nic->lif.info.counters.tx_dropped.dma_errors, 1);
		return;
	}

	if (control & IONIC_ETH_TX_INSERT_VLAN)
		offload_insert_vlan(frame, le16toh(desc->vlan_tci));
	nic_send_frame(nic, frame);
}

/* Linux frees all of a large send with its first descriptor, so no completion can be within one. */
static void send_burst(struct nic *nic, struct nic_queue *queue)
{
	struct ionic_eth_tx_done done = {};
	unsigned int sent = 0, burst = queue->stamped ? 1 : TRANSMIT_BURST;
	u64 ticks = nic->lif.tx_stamps ? ionic_ticks(&nic->ionic) : IONIC_ETH_NO_STAMP;

	for (; (sent < burst || queue->in_tso) && nic_queue_ready(nic, queue); sent++) {
		struct ionic_eth_tx desc;
		u32 slot;

		if (!nic_queue_take(nic, queue, &desc, sizeof(desc), &slot))
			return;
		send_descriptor(nic, queue, &desc, slot);
		done.index = htole16(slot);
	}
	if (sent && !queue->in_tso)
		nic_queue_complete(nic, queue, &done, ticks);
}

void nic_transmit(struct work *work)
{
	struct nic *nic = to_nic(work, transmit);

	for (int i = 0; i < NIC_QUEUE_PAIRS; i++) {
		struct nic_queue *queue = &nic->lif.queues[IONIC_QTYPE_TX][i];

		send_burst(nic, queue);
		if (nic_queue_ready(nic, queue))
			work_queue(work);
	}
}
