// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sending and receiving. Neither enters the kernel unless it has to wait. */
#include <endian.h>
#include <linux/bitfield.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <time.h>
#include <weft/hw/hfi_queue.h>
#include <weft/hw/hfi_regs.h>

#include "context.h"

#define LRH_LANE GENMASK(15, 12)
#define LRH_LEVEL GENMASK(7, 4)
#define LRH_NEXT_IS_BTH 2
#define FIRST_MULTICAST_LID 0xc000
#define CONTEXTS 32
/* One that PSM ignores, so that a packet to the wrong context does no harm. */
#define OPCODE 0xde

#define CRC_POLYNOMIAL 0xedb88320

/* Lies where PSM has the fields of its own protocol. */
struct header {
	__be16 lane_level;
	__be16 dlid;
	__be16 dwords;
	__be16 slid;
	__u8 opcode;
	__u8 unused0;
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
	struct hfi_psm_header chip;
	__u8 source_context;
	__u8 has_checksum;
	__u8 unused1[18];
	__le64 tag;
};
static_assert(sizeof(struct header) == WEFT_HFI_HEADER_SIZE);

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
static uint32_t checksum_of(const struct header *header, const void *payload, size_t length)
{
	uint32_t crc =
		add_to_crc(~0U, &header->chip, sizeof(*header) - offsetof(struct header, chip));

	return htole32(~add_to_crc(crc, payload, length));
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

static void *try_buffer(struct weft_hfi *hfi)
{
	for (uint32_t tries = 0; tries < hfi->layout.buffer_count; tries++) {
		uint32_t buffer = hfi->next_buffer;
		bool generation, busy;

		if (++hfi->next_buffer == hfi->layout.buffer_count)
			hfi->next_buffer = 0;
		hfi_buffer_state(hfi, buffer, &generation, &busy);
		if (!busy && generation == hfi->generations[buffer]) {
			hfi->generations[buffer] = !generation;
			return hfi->maps[BUFFERS].start + buffer * hfi->layout.buffer_stride;
		}
	}
	return NULL;
}

/* No interrupt tells a user of a free buffer, and one comes within microseconds on a live link. */
static void *take_buffer(struct weft_hfi *hfi, int timeout_ms)
{
	struct timeout timeout = { timeout_ms, 0 };

	for (;;) {
		void *buffer;

		if (!hfi_link_is_active(hfi)) {
			errno = ENETDOWN;
			return NULL;
		}
		buffer = try_buffer(hfi);
		if (buffer)
			return buffer;
		if (!time_left(&timeout)) {
			errno = EAGAIN;
			return NULL;
		}
		sched_yield();
		if (hfi_handle_notices(hfi))
			return NULL;
	}
}

static struct header make_header(const struct weft_hfi *hfi,
				 const struct weft_hfi_envelope *envelope, size_t length)
{
	const struct weft_hfi_address *to = &envelope->peer;
	uint16_t dwords = (sizeof(struct header) + length) / 4 + 1;
	uint32_t target = FIELD_PREP(HFI_PSM_VERSION, HFI_PSM_THIS_VERSION) |
			  FIELD_PREP(HFI_PSM_CONTEXT, to->context) |
			  FIELD_PREP(HFI_PSM_TID, HFI_PSM_TID_EAGER);

	return (struct header){
		.lane_level = htobe16(FIELD_PREP(LRH_LANE, hfi->lanes[to->service_level]) |
				      FIELD_PREP(LRH_LEVEL, to->service_level) | LRH_NEXT_IS_BTH),
		.dlid = htobe16(to->lid),
		.dwords = htobe16(dwords),
		.slid = htobe16(hfi->info.address.lid),
		.opcode = OPCODE,
		.pkey = htobe16(hfi->pkey),
		.qpn = htobe32(hfi->layout.qpn | to->context >> 4),
		.chip = { .target = htole32(target),
			  .checksum = htole16(hfi_psm_checksum(dwords, target, 0)) },
		.source_context = hfi->info.address.context,
		.has_checksum = !!(envelope->flags & WEFT_HFI_CHECKSUM),
		.tag = htole64(envelope->tag),
	};
}

int weft_hfi_send(struct weft_hfi *hfi, const struct weft_hfi_envelope *envelope,
		  const void *payload, size_t length, int timeout_ms)
{
	size_t extra = envelope->flags & WEFT_HFI_CHECKSUM ? WEFT_HFI_CHECKSUM_SIZE : 0;
	const struct weft_hfi_address *to = &envelope->peer;
	struct weft_hfi_pio pio;
	struct header header;
	void *buffer;

	/* All is checked first, because a buffer that was taken and not filled would be lost. */
	if (length % 4 || envelope->flags & ~WEFT_HFI_CHECKSUM || !to->lid ||
	    to->lid >= FIRST_MULTICAST_LID || to->context >= CONTEXTS ||
	    to->service_level >= SERVICE_LEVELS)
		return failure(EINVAL);
	if (length > hfi->info.max_length - extra)
		return failure(EMSGSIZE);
	if (hfi_handle_notices(hfi))
		return -1;
	if (hfi->lanes[to->service_level] > FIELD_MAX(HFI_PBC_VL))
		return failure(ENETUNREACH);

	header = make_header(hfi, envelope, length + extra);
	pio = (struct weft_hfi_pio){
		.ordering = hfi->info.ordering,
		.flags = envelope->flags,
		.checksum = extra ? checksum_of(&header, payload, length) : 0,
		.port = hfi->info.port,
		.lane = hfi->lanes[to->service_level],
	};
	buffer = take_buffer(hfi, timeout_ms);
	return buffer ? weft_hfi_write_pio(buffer, &pio, &header, payload, length) : -1;
}

static const uint32_t *head_entry(const struct weft_hfi *hfi)
{
	return (const uint32_t *)hfi->maps[HEADERS].start + hfi->head * hfi->layout.header_dwords;
}

/* Returns the flags of the entry at the head, or 0 if the chip has not written it yet. */
static uint64_t peek(const struct weft_hfi *hfi)
{
	const uint64_t *word = (const uint64_t *)(head_entry(hfi) + hfi->layout.header_flags_dword);
	/* The chip writes the flags last, so the packet must be read after them. */
	uint64_t flags = le64toh(__atomic_load_n(word, __ATOMIC_ACQUIRE));

	return FIELD_GET(HFI_RHF_SEQUENCE, flags) == hfi->sequence ? flags : 0;
}

/* Once the chip sees the new head it may overwrite the packet, so the reads come first. */
static void set_head(struct weft_hfi *hfi, size_t offset, uint32_t value)
{
	uint32_t *head = hfi->maps[REGISTERS].start + offset;

	__atomic_store_n(head, htole32(value), __ATOMIC_RELEASE);
}

static void consume(struct weft_hfi *hfi, uint64_t flags)
{
	hfi->sequence = hfi->sequence % HFI_RHF_LAST_SEQUENCE + 1;
	hfi->head = (hfi->head + 1) % hfi->layout.header_count;

	if (flags & HFI_RHF_EAGER_USED && !(flags & HFI_RHF_ERR_TID))
		set_head(hfi, HFI_USER_REG_EAGER_HEAD, FIELD_GET(HFI_RHF_EAGER_INDEX, flags));
	set_head(hfi, HFI_USER_REG_HEADER_HEAD, hfi->head * hfi->layout.header_dwords);
}

struct packet {
	struct header header;
	const char *payload;
	/* Without the checksum. */
	size_t length;
};

/* Anyone on the subnet can send to a context, so nothing here is taken on trust. */
static bool parse(const struct weft_hfi *hfi, uint64_t flags, struct packet *packet)
{
	const struct hfi_context_layout *layout = &hfi->layout;
	size_t offset = FIELD_GET(HFI_RHF_OFFSET, flags);
	size_t index = FIELD_GET(HFI_RHF_EAGER_INDEX, flags);
	size_t length = 4 * (FIELD_GET(HFI_RHF_DWORDS, flags) - 1) - sizeof(packet->header);
	size_t extra;

	if (flags & HFI_RHF_ERRORS || FIELD_GET(HFI_RHF_TYPE, flags) != HFI_RHF_EAGER ||
	    offset + sizeof(packet->header) / 4 > layout->header_flags_dword ||
	    length > layout->eager_size)
		return false;
	memcpy(&packet->header, head_entry(hfi) + offset, sizeof(packet->header));

	extra = packet->header.has_checksum ? WEFT_HFI_CHECKSUM_SIZE : 0;
	if (packet->header.opcode != OPCODE || length < extra)
		return false;
	packet->length = length - extra;
	packet->payload = hfi->maps[EAGER].start;
	if (!length)
		return true;

	if (!(flags & HFI_RHF_EAGER_USED) || index >= layout->eager_count)
		return false;
	packet->payload += index / layout->eager_per_chunk * layout->eager_chunk_size +
			   index % layout->eager_per_chunk * layout->eager_size;
	return true;
}

static bool checksum_holds(const struct packet *packet, const void *payload)
{
	uint32_t checksum = checksum_of(&packet->header, payload, packet->length);
	const uint32_t both[] = { checksum, checksum };

	return !memcmp(packet->payload + packet->length, both, sizeof(both));
}

/* Returns the flags of the first usable packet, or 0 with errno set. */
static uint64_t await_packet(struct weft_hfi *hfi, struct packet *packet, int timeout_ms)
{
	struct pollfd wanted = { .fd = hfi->info.fd, .events = POLLIN };
	struct timeout timeout = { timeout_ms, 0 };

	for (;;) {
		uint64_t flags = peek(hfi);
		int left;

		if (flags && parse(hfi, flags, packet))
			return flags;
		if (flags) {
			hfi->info.receive_errors++;
			consume(hfi, flags);
			continue;
		}
		if (hfi_handle_notices(hfi))
			return 0;
		left = time_left(&timeout);
		if (!left) {
			errno = EAGAIN;
			return 0;
		}
		if (poll(&wanted, 1, left) < 0)
			return 0;
	}
}

ssize_t weft_hfi_receive(struct weft_hfi *hfi, struct weft_hfi_envelope *envelope, void *buffer,
			 size_t size, int timeout_ms)
{
	struct packet packet;
	uint64_t flags = await_packet(hfi, &packet, timeout_ms);
	bool intact;

	if (!flags)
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
	intact = !packet.header.has_checksum || checksum_holds(&packet, buffer);
	consume(hfi, flags);

	/* A removal during the copy would have turned the rest of the payload into zeroes. */
	if (hfi_handle_notices(hfi))
		return -1;
	return intact ? (ssize_t)packet.length : failure(EBADMSG);
}
