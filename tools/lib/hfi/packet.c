// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending and receiving, on either chip. Neither enters the kernel unless it has to wait. */
#include <endian.h>
#include <linux/bitfield.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <time.h>

#include "context.h"

#define LRH_LANE GENMASK(15, 12)
#define LRH_LEVEL GENMASK(7, 4)
#define LRH_NEXT_IS_BTH 2
/* One that PSM and PSM2 ignore, so that a packet to the wrong context does no harm. */
#define OPCODE 0xde
#define LAST_SEQUENCE 13

#define CRC_POLYNOMIAL 0xedb88320

static uint32_t crc_table[256];

static __attribute__((constructor)) void make_crc_table(void)
{
	for (uint32_t byte = 0; byte < 256; byte++) {
		uint32_t crc = byte;

		for (int bit = 0; bit < 8; bit++)
			crc = crc >> 1 ^ (crc & 1 ? CRC_POLYNOMIAL : 0);
		crc_table[byte] = crc;
	}
}

static uint32_t add_to_crc(uint32_t crc, const void *data, size_t length)
{
	for (const uint8_t *byte = data; length--; byte++)
		crc = crc >> 8 ^ crc_table[(crc ^ *byte) & 0xff];
	return crc;
}

/* Switches may change InfiniBand's headers, so it starts after them. */
static uint32_t checksum_of(const struct weft_hfi *hfi, const struct packet *packet)
{
	size_t start = offsetof(struct header, chip);
	uint32_t crc;

	/* That chip puts a CRC of its own among its words. */
	if (hfi->chip == &hfi_omni_path)
		start += sizeof(packet->header.chip);
	crc = add_to_crc(~0U, (const char *)&packet->header + start, sizeof(struct header) - start);
	return htole32(~add_to_crc(crc, packet->payload, packet->length));
}

struct timeout {
	int timeout_ms;
	int64_t deadline_ms;
};

/* Returns the time left as poll() takes it. The clock starts at the first call. */
static int time_left(struct timeout *timeout)
{
	struct timespec now;
	int64_t now_ms;

	if (timeout->timeout_ms <= 0)
		return timeout->timeout_ms;
	clock_gettime(CLOCK_MONOTONIC, &now);
	now_ms = (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
	if (!timeout->deadline_ms)
		timeout->deadline_ms = now_ms + timeout->timeout_ms + 1;
	return now_ms < timeout->deadline_ms ? timeout->deadline_ms - now_ms : 0;
}

/* No interrupt tells a user of room to send, and that comes within microseconds on a live link. */
static int reserve(struct weft_hfi *hfi, const struct level *level, size_t length, int timeout_ms)
{
	struct timeout timeout = { timeout_ms, 0 };

	for (;;) {
		if (hfi->chip->handle_notices(hfi))
			return -1;
		if (!hfi->chip->link_is_active(hfi))
			return failure(ENETDOWN);
		if (!level->usable)
			return failure(ENETUNREACH);
		if (length > level->max_length)
			return failure(EMSGSIZE);
		if (hfi->chip->reserve(hfi, length))
			return 0;
		if (!time_left(&timeout))
			return failure(EAGAIN);
		sched_yield();
	}
}

static struct header make_header(const struct weft_hfi *hfi,
				 const struct weft_hfi_envelope *envelope, size_t length)
{
	const struct weft_hfi_address *to = &envelope->peer;
	struct header header = {
		.lane_level = htobe16(FIELD_PREP(LRH_LANE, hfi->levels[to->service_level].channel) |
				      FIELD_PREP(LRH_LEVEL, to->service_level) | LRH_NEXT_IS_BTH),
		.dlid = htobe16(to->lid),
		.dwords = htobe16((sizeof(struct header) + length) / 4 + 1),
		.slid = htobe16(hfi->info.address.lid),
		.opcode = OPCODE,
		.pkey = htobe16(hfi->pkey),
		.source_context = hfi->info.address.context,
		.has_checksum = !!(envelope->flags & WEFT_HFI_CHECKSUM),
		.tag = htole64(envelope->tag),
	};

	hfi->chip->address_header(hfi, &header, to->context);
	return header;
}

int weft_hfi_send(struct weft_hfi *hfi, const struct weft_hfi_envelope *envelope,
		  const void *payload, size_t length, int timeout_ms)
{
	size_t extra = envelope->flags & WEFT_HFI_CHECKSUM ? WEFT_HFI_CHECKSUM_SIZE : 0;
	struct packet packet = { .payload = payload, .length = length };
	const struct weft_hfi_address *to = &envelope->peer;
	const struct level *level;

	/* All is checked first, because a buffer that was taken and not filled would be lost. */
	if (length % 4 || envelope->flags & ~WEFT_HFI_CHECKSUM || !to->lid ||
	    to->lid >= FIRST_MULTICAST_LID || to->context >= hfi->chip->contexts ||
	    to->service_level >= SERVICE_LEVELS)
		return failure(EINVAL);
	if (length > hfi->info.max_length - extra)
		return failure(EMSGSIZE);
	level = &hfi->levels[to->service_level];
	if (reserve(hfi, level, length + extra, timeout_ms))
		return -1;

	packet.header = make_header(hfi, envelope, length + extra);
	if (extra)
		packet.checksum = checksum_of(hfi, &packet);
	return hfi->chip->send(hfi, &packet, level);
}

static const uint32_t *head_entry(const struct weft_hfi *hfi)
{
	return (const uint32_t *)hfi->maps[HEADERS].start +
	       hfi->queue.head * hfi->queue.entry_dwords;
}

/* Decodes the entry at the head. Returns false if the chip has not written it yet. */
static bool peek(const struct weft_hfi *hfi, struct entry *entry)
{
	const uint64_t *word = (const uint64_t *)(head_entry(hfi) + hfi->queue.flags_dword);

	/* The chip writes the flags last, so the packet must be read after them. */
	*entry = hfi->chip->decode(hfi, le64toh(__atomic_load_n(word, __ATOMIC_ACQUIRE)));
	return entry->sequence == hfi->queue.last_sequence % LAST_SEQUENCE + 1;
}

static void consume(struct weft_hfi *hfi, const struct entry *entry)
{
	struct header_queue *queue = &hfi->queue;

	queue->last_sequence = entry->sequence;
	queue->head = (queue->head + 1) % queue->entries;
	hfi->chip->release(hfi, entry, queue->head * queue->entry_dwords);
}

/* Anyone on the subnet can send to a context, so nothing here is taken on trust. */
static bool parse(const struct weft_hfi *hfi, const struct entry *entry, struct packet *packet)
{
	size_t length = 4 * (entry->dwords - 1) - sizeof(packet->header), extra;

	if (!entry->is_eager || length > entry->room ||
	    entry->header_dword + sizeof(packet->header) / 4 > hfi->queue.flags_dword)
		return false;
	memcpy(&packet->header, head_entry(hfi) + entry->header_dword, sizeof(packet->header));

	extra = packet->header.has_checksum ? WEFT_HFI_CHECKSUM_SIZE : 0;
	if (packet->header.opcode != OPCODE || length < extra)
		return false;
	packet->length = length - extra;
	packet->payload = hfi->maps[PAYLOADS].start + entry->offset;
	return true;
}

static bool checksum_holds(const struct weft_hfi *hfi, const struct packet *packet,
			   const void *copy)
{
	const struct packet copied = { packet->header, copy, packet->length, 0 };
	uint32_t checksum = checksum_of(hfi, &copied);
	const uint32_t both[] = { checksum, checksum };

	return !memcmp(packet->payload + packet->length, both, sizeof(both));
}

/* Finds the first usable packet. */
static int await_packet(struct weft_hfi *hfi, struct entry *entry, struct packet *packet,
			int timeout_ms)
{
	struct pollfd wanted = { .fd = hfi->info.fd, .events = POLLIN };
	int longest = hfi->chip->longest_sleep_ms;
	struct timeout timeout = { timeout_ms, 0 };

	for (;;) {
		int left;

		if (peek(hfi, entry)) {
			if (parse(hfi, entry, packet))
				return 0;
			hfi->info.receive_errors++;
			consume(hfi, entry);
			continue;
		}
		if (hfi->chip->handle_notices(hfi))
			return -1;
		left = time_left(&timeout);
		if (!left)
			return failure(EAGAIN);
		if (longest && (left < 0 || left > longest))
			left = longest;
		if (poll(&wanted, 1, left) < 0)
			return -1;
	}
}

ssize_t weft_hfi_receive(struct weft_hfi *hfi, struct weft_hfi_envelope *envelope, void *buffer,
			 size_t size, int timeout_ms)
{
	struct packet packet;
	struct entry entry;
	bool intact;

	if (await_packet(hfi, &entry, &packet, timeout_ms))
		return -1;
	if (packet.length > size)
		return failure(EMSGSIZE);

	*envelope = (struct weft_hfi_envelope){
		.peer = { be16toh(packet.header.slid), packet.header.source_context,
			  FIELD_GET(LRH_LEVEL, be16toh(packet.header.lane_level)) },
		.flags = packet.header.has_checksum ? WEFT_HFI_CHECKSUM : 0,
		.tag = le64toh(packet.header.tag),
	};
	if (packet.length)
		memcpy(buffer, packet.payload, packet.length);
	intact = !packet.header.has_checksum || checksum_holds(hfi, &packet, buffer);
	consume(hfi, &entry);

	/* A removal during the copy would have turned the rest of the payload into zeroes. */
	if (hfi->chip->handle_notices(hfi))
		return -1;
	return intact ? (ssize_t)packet.length : failure(EBADMSG);
}
