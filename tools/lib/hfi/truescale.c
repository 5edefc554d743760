// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* TrueScale's contexts, which send from separate buffers. */
#include <endian.h>
#include <fcntl.h>
#include <linux/bitfield.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <weft/hw/hfi_regs.h>

#include "context.h"

#define CONTEXTS 32

static int hfi_command(struct weft_hfi *hfi, const struct hfi_command *command)
{
	return write(hfi->info.fd, command, sizeof(*command)) < 0 ? -1 : 0;
}

static int read_port(struct weft_hfi *hfi)
{
	if (hfi_read_address(hfi))
		return -1;

	for (unsigned int level = 0; level < SERVICE_LEVELS; level++) {
		long lane = hfi_read_attribute(hfi, "sl2vl/%u", level);

		if (lane < 0)
			return -1;
		hfi->levels[level] = (struct level){
			.lane = lane,
			.channel = lane,
			.usable = lane <= (long)FIELD_MAX(HFI_PBC_VL),
			.max_length = hfi->info.max_length,
		};
	}
	return 0;
}

/* ib_qib keeps the status in the availability page, and Weft beside the events. */
static const volatile __u64 *status_words(const struct weft_hfi *hfi)
{
	const struct hfi_context_layout *layout = &hfi->truescale.layout;
	uint64_t offset = layout->status_map - layout->events_map;

	if (offset < hfi->maps[NOTICES].size)
		return hfi->maps[NOTICES].start + offset;
	return hfi->maps[AVAILABILITY].start + (layout->status_map - layout->availability_map);
}

static bool link_is_active(const struct weft_hfi *hfi)
{
	return *status_words(hfi) & HFI_STATUS_ACTIVE;
}

static int handle_notices(struct weft_hfi *hfi)
{
	const volatile struct hfi_notices *notices = hfi->maps[NOTICES].start;
	uint64_t events = notices->events;
	const struct hfi_command acknowledge = { .type = HFI_CMD_ACKNOWLEDGE, .events = events };

	if (*status_words(hfi) & HFI_STATUS_FAILED)
		return failure(EIO);
	if (events && hfi_command(hfi, &acknowledge))
		return -1;
	if (events & HFI_NOTICE_SEND_ERROR)
		hfi->info.send_errors++;
	if (hfi->stale || events & ~HFI_NOTICE_SEND_ERROR)
		hfi->stale = read_port(hfi);
	return hfi->stale ? -1 : 0;
}

/* The two bits that the chip last wrote about one of the context's send buffers. */
static void buffer_state(const struct weft_hfi *hfi, uint32_t buffer, bool *generation, bool *busy)
{
	const volatile uint64_t *words = hfi->maps[AVAILABILITY].start;
	uint32_t number = hfi->truescale.layout.first_buffer + buffer;
	uint64_t word = le64toh(words[number / HFI_AVAIL_PER_WORD]);

	*generation = word & HFI_AVAIL_GENERATION(number);
	*busy = word & HFI_AVAIL_BUSY(number);
}

static int start(struct weft_hfi *hfi, unsigned int port, unsigned int flags)
{
	struct hfi_command command = {
		.type = flags & WEFT_HFI_LARGE_BUFFERS ? HFI_CMD_ASSIGN_LARGE : HFI_CMD_ASSIGN,
		.context = { .version = HFI_ABI_VERSION,
			     .layout_size = sizeof(hfi->truescale.layout),
			     .port = port,
			     .layout = (uintptr_t)&hfi->truescale.layout },
	};

	if (hfi_command(hfi, &command))
		return -1;
	command.type = HFI_CMD_START;
	if (hfi_command(hfi, &command))
		return -1;
	/* The chips before the IBA7322 have other control words. */
	return hfi->truescale.layout.flags & HFI_FLAG_FLOWS ? 0 : failure(EOPNOTSUPP);
}

static int map_regions(struct weft_hfi *hfi)
{
	const struct hfi_context_layout *layout = &hfi->truescale.layout;
	const size_t page = sysconf(_SC_PAGESIZE);
	const struct region_request regions[REGIONS] = {
		[REGISTERS] = { layout->registers_map, page, PROT_READ | PROT_WRITE },
		[BUFFERS] = { layout->buffers_map, layout->buffer_count * layout->buffer_stride,
			      PROT_WRITE },
		[AVAILABILITY] = { layout->availability_map, page, PROT_READ },
		[NOTICES] = { layout->events_map, page, PROT_READ },
		[HEADERS] = { layout->headers_map, layout->header_count * layout->header_dwords * 4,
			      PROT_READ },
		[PAYLOADS] = { layout->eager_map, layout->eager_total_size, PROT_READ },
	};

	return hfi_map_regions(hfi, regions);
}

static enum weft_hfi_ordering choose_ordering(const struct hfi_context_layout *layout)
{
	if (layout->flags & HFI_FLAG_SPECIAL_TRIGGER)
		return layout->buffer_stride / 4 > HFI_TRIGGER_LARGE ? WEFT_HFI_TRIGGER_4K :
								       WEFT_HFI_TRIGGER_2K;
	return layout->flags & HFI_FLAG_FORCE_ORDER ? WEFT_HFI_FORCED_ORDER : WEFT_HFI_IN_ORDER;
}

static int prepare(struct weft_hfi *hfi)
{
	const struct hfi_context_layout *layout = &hfi->truescale.layout;
	/* What drivers add to the MTU varies, but is less than the smallest MTU. */
	size_t mtu = 1U << (31 - __builtin_clz(layout->max_packet));
	bool busy;

	hfi->info.unit = layout->unit;
	hfi->info.port = layout->port;
	hfi->info.address.context = layout->context;
	hfi->info.ordering = choose_ordering(layout);
	hfi->info.max_length = MIN(mtu, hfi_pio_limit(hfi->info.ordering));
	hfi->needed_ordering = hfi->info.ordering;
	hfi->queue = (struct header_queue){
		.entries = layout->header_count,
		.entry_dwords = layout->header_dwords,
		.flags_dword = layout->header_flags_dword,
	};

	hfi->truescale.generations =
		calloc(layout->buffer_count, sizeof(*hfi->truescale.generations));
	if (!hfi->truescale.generations)
		return -1;
	for (uint32_t i = 0; i < layout->buffer_count; i++)
		buffer_state(hfi, i, &hfi->truescale.generations[i], &busy);
	return read_port(hfi);
}

static int open_context(struct weft_hfi *hfi, int unit, unsigned int port, unsigned int flags)
{
	char path[32] = "/dev/ipath";

	if (unit != WEFT_HFI_ANY_UNIT)
		snprintf(path, sizeof(path), "/dev/ipath%d", unit);
	hfi->info.fd = open(path, O_RDWR | O_CLOEXEC);
	if (hfi->info.fd < 0 || start(hfi, port, flags) || map_regions(hfi))
		return -1;
	return prepare(hfi);
}

static void close_context(struct weft_hfi *hfi)
{
	free(hfi->truescale.generations);
}

static void address_header(const struct weft_hfi *hfi, struct header *header, uint8_t context)
{
	uint32_t target = FIELD_PREP(HFI_PSM_VERSION, HFI_PSM_THIS_VERSION) |
			  FIELD_PREP(HFI_PSM_CONTEXT, context) |
			  FIELD_PREP(HFI_PSM_TID, HFI_PSM_TID_EAGER);

	header->qpn = htobe32(hfi->truescale.layout.qpn | context >> 4);
	header->chip.truescale = (struct hfi_psm_header){
		.target = htole32(target),
		.checksum = htole16(hfi_psm_checksum(be16toh(header->dwords), target, 0)),
	};
}

static bool reserve(struct weft_hfi *hfi, size_t length)
{
	for (uint32_t tries = 0; tries < hfi->truescale.layout.buffer_count; tries++) {
		uint32_t buffer = hfi->truescale.next_buffer;
		bool generation, busy;

		if (++hfi->truescale.next_buffer == hfi->truescale.layout.buffer_count)
			hfi->truescale.next_buffer = 0;
		buffer_state(hfi, buffer, &generation, &busy);
		if (!busy && generation == hfi->truescale.generations[buffer]) {
			hfi->truescale.generations[buffer] = !generation;
			hfi->truescale.reserved = hfi->maps[BUFFERS].start +
						  buffer * hfi->truescale.layout.buffer_stride;
			return true;
		}
	}
	return false;
}

static int send_packet(struct weft_hfi *hfi, const struct packet *packet, const struct level *level)
{
	const struct weft_hfi_pio pio = {
		.ordering = hfi->info.ordering,
		.flags = packet->header.has_checksum ? WEFT_HFI_CHECKSUM : 0,
		.checksum = packet->checksum,
		.port = hfi->info.port,
		.lane = level->lane,
	};

	return weft_hfi_write_pio(hfi->truescale.reserved, &pio, &packet->header, packet->payload,
				  packet->length);
}

static struct entry decode(const struct weft_hfi *hfi, uint64_t flags)
{
	const struct hfi_context_layout *layout = &hfi->truescale.layout;
	struct entry entry = {
		.sequence = FIELD_GET(HFI_RHF_SEQUENCE, flags),
		.is_eager = !(flags & HFI_RHF_ERRORS) &&
			    FIELD_GET(HFI_RHF_TYPE, flags) == HFI_RHF_EAGER,
		.header_dword = FIELD_GET(HFI_RHF_OFFSET, flags),
		.dwords = FIELD_GET(HFI_RHF_DWORDS, flags),
		.has_buffer = flags & HFI_RHF_EAGER_USED && !(flags & HFI_RHF_ERR_TID),
		.buffer = FIELD_GET(HFI_RHF_EAGER_INDEX, flags),
	};

	if (entry.has_buffer && entry.buffer < layout->eager_count) {
		entry.offset = entry.buffer / layout->eager_per_chunk * layout->eager_chunk_size +
			       entry.buffer % layout->eager_per_chunk * layout->eager_size;
		entry.room = layout->eager_size;
	}
	return entry;
}

/* Once the chip sees the new head it may overwrite the packet, so the reads come first. */
static void set_head(struct weft_hfi *hfi, size_t offset, uint32_t value)
{
	uint32_t *head = hfi->maps[REGISTERS].start + offset;

	__atomic_store_n(head, htole32(value), __ATOMIC_RELEASE);
}

static void release(struct weft_hfi *hfi, const struct entry *entry, uint32_t head)
{
	if (entry->has_buffer)
		set_head(hfi, HFI_USER_REG_EAGER_HEAD, entry->buffer);
	set_head(hfi, HFI_USER_REG_HEADER_HEAD, head);
}

const struct chip hfi_truescale = {
	.device_prefix = "qib",
	.contexts = CONTEXTS,
	.open = open_context,
	.close = close_context,
	.handle_notices = handle_notices,
	.link_is_active = link_is_active,
	.address_header = address_header,
	.reserve = reserve,
	.send = send_packet,
	.decode = decode,
	.release = release,
};
