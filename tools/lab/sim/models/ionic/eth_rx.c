// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The receive queues: which one gets a frame, and what the device says about it. */
#include <netinet/in.h>

#include "models/ionic/nic.h"

/* What a receive completes with if its buffers are too small. */
#define STATUS_TRUNCATED 2

/* The table is read now, so a driver that changes it must send the command again. */
enum ionic_status nic_set_rss(struct nic *nic, const struct ionic_rss_settings *settings)
{
	struct nic_rss rss = { .types = le16toh(settings->types) };

	memcpy(rss.key, settings->key, sizeof(rss.key));
	if (!pci_dma_read(&nic->ionic.pci, le64toh(settings->table), rss.table, sizeof(rss.table),
			  "the RSS table"))
		return IONIC_STATUS_BAD_ADDRESS;

	for (int i = 0; i < NIC_RSS_ENTRIES; i++) {
		if (rss.table[i] >= NIC_QUEUE_PAIRS || rss.types & ~IONIC_RSS_ALL) {
			nic_violation(nic, "parameter", "RSS of types %#x to queue %u", rss.types,
				      rss.table[i]);
			return IONIC_STATUS_INVALID;
		}
	}
	nic->lif.rss = rss;
	return IONIC_STATUS_OK;
}

/* The bits of a completion's kind are those of RSS's types too. */
static u8 network_kind(const struct offload_layout *layout)
{
	static_assert(IONIC_ETH_RX_IPV4 == IONIC_RSS_IPV4 && IONIC_ETH_RX_IPV6 == IONIC_RSS_IPV6);
	return layout->ipv6 ? IONIC_ETH_RX_IPV6 : IONIC_ETH_RX_IPV4;
}

static u8 transport_kind(const struct offload_layout *layout)
{
	if (layout->protocol == IPPROTO_TCP)
		return layout->ipv6 ? IONIC_ETH_RX_TCP_IPV6 : IONIC_ETH_RX_TCP_IPV4;
	if (layout->protocol == IPPROTO_UDP)
		return layout->ipv6 ? IONIC_ETH_RX_UDP_IPV6 : IONIC_ETH_RX_UDP_IPV4;
	return 0;
}

static u8 verdict_flag(enum offload_verdict verdict, u8 good, u8 bad)
{
	if (verdict == OFFLOAD_NO_CHECKSUM)
		return 0;
	return verdict == OFFLOAD_GOOD ? good : bad;
}

static u8 checksum_flags(const u8 *frame, const struct offload_layout *layout)
{
	enum offload_verdict transport = offload_check_transport(frame, layout);
	u8 flags = verdict_flag(offload_check_ip(frame, layout), IONIC_ETH_RX_IP_GOOD,
				IONIC_ETH_RX_IP_BAD);

	if (layout->protocol == IPPROTO_TCP)
		return flags | verdict_flag(transport, IONIC_ETH_RX_TCP_GOOD, IONIC_ETH_RX_TCP_BAD);
	return flags | verdict_flag(transport, IONIC_ETH_RX_UDP_GOOD, IONIC_ETH_RX_UDP_BAD);
}

/* Strips the frame's tag, describes it in @done, and returns the number of its queue. */
static unsigned int classify(const struct nic *nic, struct packet *frame,
			     struct ionic_eth_rx_done *done)
{
	const struct nic_rss *rss = &nic->lif.rss;
	bool sums = nic_has_feature(nic, IONIC_FEATURE_RX_CSUM);
	struct offload_layout layout;
	u32 hash;

	if (offload_has_vlan(frame) && nic_has_feature(nic, IONIC_FEATURE_VLAN_STRIP)) {
		done->vlan_tci = htole16(offload_strip_vlan(frame));
		done->flags |= IONIC_ETH_RX_VLAN_STRIPPED;
	}
	if (sums) {
		done->sum = htobe16(offload_sum(frame->data + ETH_HLEN, frame->len - ETH_HLEN));
		done->flags |= IONIC_ETH_RX_SUMMED;
	}
	if (!offload_parse(frame->data, frame->len, &layout))
		return 0;

	done->kind_color = network_kind(&layout) | transport_kind(&layout);
	if (sums)
		done->flags |= checksum_flags(frame->data, &layout);
	if (!nic_has_feature(nic, IONIC_FEATURE_RX_HASH) || !(rss->types & done->kind_color))
		return 0;

	hash = offload_rss_hash(rss->key, frame->data, &layout,
				rss->types & transport_kind(&layout));
	done->hash = htole32(hash);
	return rss->table[hash % NIC_RSS_ENTRIES];
}

/* Returns the status of the receive. */
static u8 scatter(struct nic *nic, const struct nic_buffers *buffers, const struct packet *frame,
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

static bool deliver(struct nic *nic, struct nic_queue *queue, const struct packet *frame,
		    struct ionic_eth_rx_done *done)
{
	struct nic_buffers buffers = {};
	struct ionic_eth_rx desc;
	u32 slot;

	if (!nic_queue_take(nic, queue, &desc, sizeof(desc), &slot))
		return false;
	if (desc.scatter > !!queue->max_sg)
		nic_violation(nic, "descriptor", "a receive of kind %u", desc.scatter);

	buffers.at[0] = (struct ionic_eth_sge){ .address = desc.address, .length = desc.length };
	if (nic_queue_read_list(nic, queue, slot, desc.scatter ? queue->max_sg : 0, &buffers))
		done->status = scatter(nic, &buffers, frame, &done->sges);
	else
		done->status = IONIC_STATUS_BAD_ADDRESS;
	done->index = htole16(slot);
	done->length = htole16(frame->len);
	nic_queue_complete(nic, queue, done, ionic_ticks(&nic->ionic));
	return done->status == IONIC_STATUS_OK;
}

/* The frame has passed the filters. The caller frees it. */
void nic_receive(struct nic *nic, struct packet *frame)
{
	struct ionic_lif_counters *counters = &nic->lif.info.counters;
	bool fits = nic_fits_mtu(nic, frame);
	struct ionic_eth_rx_done done = {};
	struct nic_queue *queue = &nic->lif.queues[IONIC_QTYPE_RX][classify(nic, frame, &done)];

	if (!queue->enabled)
		nic_count(nic, &counters->rx_while_disabled, 1);
	else if (!nic_queue_ready(nic, queue))
		nic_count(nic, &counters->rx_without_buffer, 1);
	else if (fits && deliver(nic, queue, frame, &done))
		nic_count_frame(nic, &counters->rx, frame);
	else
		nic_count_frame(nic, &counters->rx_dropped, frame);
}
