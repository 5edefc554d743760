// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending a process's messages by DMA, and cutting the long ones into packets.
 *
 * The engine also carries the kernel's packets, so the chip does not hold these
 * to a user's rules. Each header is copied, and the copy is checked and sent.
 */
#include <linux/bitfield.h>
#include <linux/mm.h>
#include <linux/uio.h>
#include <rdma/ib_hdrs.h>
#include <weft/hw/hfi_queue.h>

#include "internal.h"

static_assert(sizeof(struct hfi_sdma_header) == 64);
static_assert(sizeof(struct hfi_sdma_tid) == 6);

#define HFI_LRH_LANE		GENMASK(15, 12)
#define HFI_LRH_VERSION		GENMASK(11, 8)
#define HFI_LRH_NEXT		GENMASK(1, 0)
#define HFI_PAD_COUNT		GENMASK(5, 4)
#define HFI_FULL_MEMBER		BIT(15)
/* No transport of InfiniBand's own takes a packet with one of these. */
#define HFI_VENDOR_OPCODES	0xc0
/* PSM numbers the packets of an eager flow in this part of the PSN. */
#define HFI_EAGER_SEQUENCE	GENMASK(15, 0)

/**
 * struct hfi_user_payload - a payload that the chip may still read
 * @refs: one for each packet in flight, and one while more may follow
 * @counted: every packet was queued, so the file counts it
 * @copy: the payload of a message of one packet, which is cheaper to copy than to pin
 * @start: otherwise the offset of the payload in @pages
 * @page_count: how many are pinned. The room in the engine's ring bounds their sum.
 * @pages: the user's
 */
struct hfi_user_payload {
	refcount_t refs;
	bool counted;
	void *copy;
	u32 start;
	u32 page_count;
	struct page *pages[];
};

/**
 * struct hfi_user_message - a message that is being queued
 * @first: as the user gave it
 * @length: of its whole payload
 * @fragment_size: 0 if it is one packet
 * @tids: where in the receiver's pages the payload goes, or NULL if it is eager
 * @payload: what outlives the call
 */
struct hfi_user_message {
	struct hfi_sdma_header first;
	u32 length;
	u32 fragment_size;
	struct hfi_sdma_tid *tids;
	struct hfi_user_payload *payload;
};

/* A full member of a partition may also send as a limited one. */
bool hfi_user_has_pkey(const struct hfi_port *port, u16 pkey)
{
	for (int i = 0; i < HFI_PKEYS; i++) {
		u16 entry = READ_ONCE(port->config.pkeys[i]);

		if (entry & ~HFI_FULL_MEMBER &&
		    (entry == pkey || entry == (pkey | HFI_FULL_MEMBER)))
			return true;
	}
	return false;
}

static bool hfi_header_allowed(const struct hfi_port *port, const struct hfi_user_header *header)
{
	u16 lane_level = be16_to_cpu(header->lane_level);
	u8 lmc = READ_ONCE(port->config.lmc);

	return FIELD_GET(HFI_LRH_LANE, lane_level) < READ_ONCE(port->config.vls) &&
	       FIELD_GET(HFI_LRH_VERSION, lane_level) == 0 &&
	       FIELD_GET(HFI_LRH_NEXT, lane_level) == IB_LNH_IBA_LOCAL &&
	       be16_to_cpu(header->slid) >> lmc == READ_ONCE(port->config.lid) >> lmc &&
	       header->opcode >= HFI_VENDOR_OPCODES &&
	       (be32_to_cpu(header->qpn) & IB_QPN_MASK & ~1) == HFI_PSM_QP &&
	       hfi_user_has_pkey(port, be16_to_cpu(header->pkey));
}

/* The length that the LRH and the PBC give for a payload of @length bytes. */
static u32 hfi_packet_dwords(u32 length)
{
	return (sizeof(struct hfi_user_header) + length) / 4 + 1;
}

static int hfi_read_header(struct hfi_user_message *message, const struct hfi_port *port,
			   struct iov_iter *from)
{
	struct hfi_sdma_header *first = &message->first;
	u32 dwords;

	if (iov_iter_count(from) < sizeof(*first))
		return -EINVAL;
	if (!copy_from_iter_full(first, sizeof(*first), from))
		return -EFAULT;

	dwords = le16_to_cpu(first->dwords);
	if (dwords < hfi_packet_dwords(0))
		return -EINVAL;
	message->length = 4 * (dwords - hfi_packet_dwords(0));
	message->fragment_size = le16_to_cpu(first->fragment_size);

	if (message->length > iov_iter_count(from) || message->fragment_size % 4)
		return -EINVAL;
	if (!message->fragment_size && be16_to_cpu(first->header.dwords) != dwords)
		return -EINVAL;
	if ((message->fragment_size ?: message->length) >
	    ib_mtu_enum_to_int(READ_ONCE(port->config.mtu)))
		return -EMSGSIZE;
	return hfi_header_allowed(port, &first->header) ? 0 : -EPERM;
}

static int hfi_read_tids(struct hfi_user_message *message, struct iov_iter *from)
{
	size_t size = iov_iter_single_seg_count(from);
	size_t count = size / sizeof(*message->tids);
	u32 room = 0;

	if (!count || count > HFI_CTXT_TIDS || size % sizeof(*message->tids))
		return -EINVAL;
	message->tids = kmalloc(size, GFP_KERNEL);
	if (!message->tids)
		return -ENOMEM;
	if (!copy_from_iter_full(message->tids, size, from))
		return -EFAULT;

	for (size_t i = 0; i < count && room < message->length; i++) {
		const struct hfi_sdma_tid *tid = &message->tids[i];

		if (tid->tid >= HFI_CTXT_TIDS || !tid->length || (tid->offset | tid->length) % 4 ||
		    tid->offset + tid->length > SZ_4K)
			return -EINVAL;
		room += tid->length;
	}
	return room < message->length ? -EINVAL : 0;
}

static int hfi_payload_alloc(struct hfi_user_message *message, struct hfi_file *file, u32 pages)
{
	message->payload = kzalloc(struct_size(message->payload, pages, pages), GFP_KERNEL);
	if (!message->payload)
		return -ENOMEM;
	refcount_set(&message->payload->refs, 1);
	refcount_inc(&file->refs);
	return 0;
}

static void hfi_payload_put(void *owner, void *cookie, int status)
{
	struct hfi_user_payload *payload = cookie;
	struct hfi_file *file = owner;

	/* A packet that the link dropped is done too: PSM learns of losses from its peer. */
	if (!refcount_dec_and_test(&payload->refs))
		return;
	unpin_user_pages(payload->pages, payload->page_count);
	if (payload->counted)
		atomic_inc(&file->done);
	kfree(payload->copy);
	kfree(payload);
	hfi_file_put(file);
}

static int hfi_copy_payload(struct hfi_user_message *message, struct hfi_file *file,
			    struct iov_iter *from)
{
	int err = hfi_payload_alloc(message, file, 0);

	if (err)
		return err;
	message->payload->copy = kmalloc(message->length, GFP_KERNEL);
	if (!message->payload->copy)
		return -ENOMEM;
	return copy_from_iter_full(message->payload->copy, message->length, from) ? 0 : -EFAULT;
}

static int hfi_pin_payload(struct hfi_user_message *message, struct hfi_file *file,
			   struct iov_iter *from)
{
	u32 target = le32_to_cpu(message->first.header.kdeth);
	unsigned long address;
	int count, pinned, err;

	if (!message->length || iov_iter_single_seg_count(from) != message->length)
		return -EINVAL;
	address = (unsigned long)iter_iov_addr(from);
	if (address % 4)
		return -EINVAL;
	iov_iter_advance(from, message->length);

	if (FIELD_GET(HFI_PSM_TID, target) != HFI_PSM_TID_EAGER) {
		err = hfi_read_tids(message, from);
		if (err)
			return err;
	}

	count = PFN_UP(offset_in_page(address) + message->length);
	err = hfi_payload_alloc(message, file, count);
	if (err)
		return err;
	pinned = pin_user_pages_fast(address & PAGE_MASK, count, 0, message->payload->pages);
	if (pinned < 0)
		return pinned;
	message->payload->start = offset_in_page(address);
	message->payload->page_count = pinned;
	return pinned == count ? 0 : -EFAULT;
}

/* No packet is longer than a page, so two segments are enough. Returns how many it takes. */
static u32 hfi_gather(const struct hfi_user_payload *payload, u32 offset, u32 length,
		      struct kvec segments[2])
{
	u32 count = 0;

	if (!payload->page_count) {
		segments[0] = (struct kvec){ payload->copy, length };
		return length ? 1 : 0;
	}
	for (offset += payload->start; length; count++) {
		u32 part = min_t(u32, length, PAGE_SIZE - offset_in_page(offset));

		segments[count].iov_base =
			page_address(payload->pages[offset / PAGE_SIZE]) + offset_in_page(offset);
		segments[count].iov_len = part;
		offset += part;
		length -= part;
	}
	return count;
}

static int hfi_queue_packet(struct hfi_file *file, struct hfi_port *port,
			    const struct hfi_user_message *message,
			    const struct hfi_user_header *header, u32 offset, u32 length)
{
	struct hfi_user_payload *payload = message->payload;
	struct kvec segments[2];
	struct hfi_packet packet = {
		.header = header,
		.header_len = sizeof(*header),
		.segments = segments,
		.segment_count = hfi_gather(payload, offset, length, segments),
		.payload_len = length,
		.vl = FIELD_GET(HFI_LRH_LANE, be16_to_cpu(header->lane_level)),
		.rate = IB_RATE_PORT_CURRENT,
		.delay = FIELD_GET(HFI_PBC_DELAY, (u64)le32_to_cpu(message->first.control) << 32),
	};
	int err;

	refcount_inc(&payload->refs);
	while ((err = hfi_sdma_queue(port, &packet, hfi_payload_put, file, payload)) == -EBUSY) {
		hfi_sdma_kick(port);
		err = hfi_sdma_wait_room(port);
		if (err)
			break;
	}
	if (err)
		refcount_dec(&payload->refs);
	return err;
}

/* Makes the header of the @index'th packet, which has @length bytes from @offset on. */
static void hfi_fragment_header(const struct hfi_user_message *message,
				const struct hfi_sdma_tid *tid, u32 index, u32 offset, u32 length,
				struct hfi_user_header *header)
{
	u32 sequence = tid ? HFI_FLOW_SEQUENCE : HFI_EAGER_SEQUENCE;
	bool last = offset + length == message->length;
	u32 dwords = hfi_packet_dwords(length);
	u32 psn;

	*header = message->first.header;
	psn = be32_to_cpu(header->psn);
	header->psn = cpu_to_be32((psn & ~sequence) | ((psn + index) & sequence));
	header->dwords = cpu_to_be16(dwords);

	if (tid) {
		le32p_replace_bits(&header->kdeth, tid->tid, HFI_PSM_TID);
		le32p_replace_bits(&header->kdeth, tid->offset / 4, HFI_PSM_OFFSET);
	} else {
		header->psm_offset += offset;
	}

	if (!last && tid) {
		header->psm_flags &= ~(HFI_PSM_ACK_REQUEST | HFI_PSM_EXPECTED_DONE);
		header->kdeth_flags |= cpu_to_le16(HFI_PSM_SUPPRESS);
	} else if (!last) {
		header->psm_flags &= ~HFI_PSM_ACK_REQUEST;
		header->pad_count &= ~HFI_PAD_COUNT;
	}

	header->kdeth_checksum = cpu_to_le16(hfi_psm_checksum(dwords, le32_to_cpu(header->kdeth),
							      le16_to_cpu(header->kdeth_flags)));
}

static int hfi_queue_fragments(struct hfi_file *file, struct hfi_port *port,
			       struct hfi_user_message *message)
{
	struct hfi_sdma_tid *tid = message->tids;

	for (u32 index = 0, offset = 0; offset < message->length; index++) {
		u32 length = min(message->fragment_size, message->length - offset);
		struct hfi_user_header header;
		int err;

		if (tid)
			length = min_t(u32, length, tid->length);
		hfi_fragment_header(message, tid, index, offset, length, &header);
		err = hfi_queue_packet(file, port, message, &header, offset, length);
		if (err)
			return err;

		offset += length;
		if (tid) {
			tid->offset += length;
			tid->length -= length;
			if (!tid->length)
				tid++;
		}
		cond_resched();
	}
	return 0;
}

static int hfi_send_message(struct hfi_file *file, struct hfi_port *port, struct iov_iter *from)
{
	struct hfi_user_message message = {};
	int err;

	/* Without a link the port's LID and keys mean nothing, so this comes before the checks. */
	if (READ_ONCE(port->state) != IB_PORT_ACTIVE)
		return -ENETDOWN;
	err = hfi_read_header(&message, port, from);
	if (err)
		return err;

	if (message.fragment_size)
		err = hfi_pin_payload(&message, file, from) ?:
		      hfi_queue_fragments(file, port, &message);
	else
		err = hfi_copy_payload(&message, file, from) ?:
		      hfi_queue_packet(file, port, &message, &message.first.header, 0,
				       message.length);

	if (!err) {
		message.payload->counted = true;
		WRITE_ONCE(file->queued, file->queued + 1);
	}
	if (message.payload)
		hfi_payload_put(file, message.payload, err);
	kfree(message.tids);
	return err;
}

/* Returns the number of messages that were queued, or if there is none, why. */
ssize_t hfi_user_send(struct hfi_file *file, struct hfi_port *port, struct iov_iter *from)
{
	ssize_t count = 0;
	int err = 0;

	if (mutex_lock_killable(&file->send_lock))
		return -EINTR;
	while (!err && iov_iter_count(from)) {
		err = hfi_send_message(file, port, from);
		count += !err;
		hfi_sdma_kick(port);
		cond_resched();
	}
	mutex_unlock(&file->send_lock);

	/* This is the error after which PSM waits for the link and tries again. */
	return count ?: (err == -ENETDOWN ? -ECOMM : err);
}
