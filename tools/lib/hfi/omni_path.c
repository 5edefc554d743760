// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Omni-Path's contexts, from the kernel's hfi1. Each sends from one ring of blocks, and may fill
 * only those for which the chip has returned credits.
 */
#include <endian.h>
#include <fcntl.h>
#include <linux/bitfield.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "context.h"

#define CONTEXTS 160
#define CHANNELS 32
#define CHANNEL_HIGH_BIT 0x10
#define DATA_LANES 8
#define BLOCK_WORDS (OPA_BLOCK_SIZE / sizeof(uint64_t))

/* A lost link stops the context until it is restarted, and the driver wakes nobody for that. */
#define LONGEST_SLEEP_MS 250

static_assert(OPA_PBC_SIZE + sizeof(struct header) == OPA_BLOCK_SIZE);

static const volatile struct hfi1_status *status_of(const struct weft_hfi *hfi)
{
	return hfi->maps[STATUS].start;
}

static bool link_is_active(const struct weft_hfi *hfi)
{
	return status_of(hfi)->port & HFI1_STATUS_IB_READY;
}

static int read_level(struct weft_hfi *hfi, unsigned int number, struct level *level)
{
	size_t ring = (hfi->omni_path.sizes.credits - 1) * OPA_BLOCK_SIZE;
	long channel = hfi_read_attribute(hfi, "sl2sc/%u", number), lane, mtu;

	*level = (struct level){};
	if (channel < 0 || channel >= CHANNELS)
		return channel < 0 ? -1 : 0;
	lane = hfi_read_attribute(hfi, "sc2vl/%ld", channel);
	if (lane < 0 || lane >= DATA_LANES)
		return lane < 0 ? -1 : 0;
	mtu = hfi_read_attribute(hfi, "vl2mtu/%ld", lane);
	if (mtu < 0)
		return -1;
	*level = (struct level){ lane, channel, mtu > 0, MIN((size_t)mtu, ring) };
	return 0;
}

/* A port that is not active has nothing to read, so it stays stale until it is. */
static int read_port(struct weft_hfi *hfi)
{
	size_t longest = 0;

	if (!link_is_active(hfi))
		return 0;
	if (hfi_read_address(hfi) || ioctl(hfi->info.fd, HFI1_IOCTL_SET_PKEY, &hfi->pkey))
		return -1;
	for (unsigned int number = 0; number < SERVICE_LEVELS; number++) {
		if (read_level(hfi, number, &hfi->levels[number]))
			return -1;
		longest = MAX(longest, hfi->levels[number].max_length);
	}
	if (!longest)
		return failure(ENETUNREACH);
	hfi->info.max_length = longest;
	hfi->stale = false;
	return 0;
}

/* The chip then counts from zero again. After a freeze it has also emptied the header queue. */
static int restart(struct weft_hfi *hfi)
{
	struct omni_path_context *context = &hfi->omni_path;

	/* That error is for a chip that is still frozen, or for a context that already runs. */
	if (ioctl(hfi->info.fd, HFI1_IOCTL_CTXT_RESET)) {
		if (errno != ENOLCK)
			return failure(EIO);
		if (!context->frozen || !link_is_active(hfi))
			return 0;
	}
	context->blocks_sent = 0;
	context->next_block = 0;
	if (context->frozen) {
		context->frozen = false;
		context->eager_head = 0;
		hfi->queue.head = 0;
		hfi->queue.last_sequence = 0;
	}
	return 0;
}

static int handle_notices(struct weft_hfi *hfi)
{
	struct omni_path_context *context = &hfi->omni_path;

	if (status_of(hfi)->dev & HFI1_STATUS_HWERROR)
		return failure(EIO);

	/* Another freeze during a restart must be dealt with before the context is used. */
	do {
		unsigned long events = *context->events;
		bool halted = le64toh(*context->credits) & OPA_CREDIT_HALTED;

		if (events && ioctl(hfi->info.fd, HFI1_IOCTL_ACK_EVENT, &events))
			return -1;
		hfi->stale |= events || halted;
		context->frozen |= events & HFI1_EVENT_FROZEN;
		hfi->info.send_errors += halted;
		if ((halted || context->frozen) && restart(hfi))
			return -1;
	} while (*context->events);
	return hfi->stale ? read_port(hfi) : 0;
}

static int map_regions(struct weft_hfi *hfi)
{
	struct omni_path_context *context = &hfi->omni_path;
	const struct hfi1_ctxt_info *sizes = &context->sizes;
	const struct hfi1_base_info *base = &context->base;
	const size_t page = sysconf(_SC_PAGESIZE);
	const size_t ring = roundup(sizes->credits * OPA_BLOCK_SIZE, page);
	struct region_request regions[REGIONS] = {
		[REGISTERS] = { base->user_regbase, page, PROT_READ | PROT_WRITE },
		[BUFFERS] = { base->pio_bufbase, ring, PROT_WRITE },
		[FIRST_BLOCKS] = { base->pio_bufbase_sop, ring, PROT_WRITE },
		[AVAILABILITY] = { base->sc_credits_addr, page, PROT_READ },
		[NOTICES] = { base->events_bufbase, page, PROT_READ },
		[STATUS] = { base->status_bufbase, page, PROT_READ },
		[HEADERS] = { base->rcvhdr_bufbase,
			      roundup(sizes->rcvhdrq_cnt * sizes->rcvhdrq_entsize, page),
			      PROT_READ },
		[PAYLOADS] = { base->rcvegr_bufbase, (size_t)sizes->egrtids * sizes->rcvegr_size,
			       PROT_READ },
	};

	/* The low bits of each token say where in its first page the object is. */
	for (int i = 0; i < REGIONS; i++)
		regions[i].offset -= regions[i].offset % page;
	if (hfi_map_regions(hfi, regions))
		return -1;
	context->credits = hfi->maps[AVAILABILITY].start + base->sc_credits_addr % page;
	context->events = hfi->maps[NOTICES].start + base->events_bufbase % page;
	return 0;
}

static int assign(struct weft_hfi *hfi)
{
	struct hfi1_user_info request = {
		.userversion = HFI1_USER_SWMAJOR << HFI1_SWMAJOR_SHIFT | HFI1_USER_SWMINOR,
	};
	struct omni_path_context *context = &hfi->omni_path;

	if (ioctl(hfi->info.fd, HFI1_IOCTL_ASSIGN_CTXT, &request) ||
	    ioctl(hfi->info.fd, HFI1_IOCTL_CTXT_INFO, &context->sizes) ||
	    ioctl(hfi->info.fd, HFI1_IOCTL_USER_INFO, &context->base))
		return -1;
	/* With that capability the entries of the header queue have no sequence to poll. */
	return context->sizes.runtime_flags & HFI1_CAP_DMA_RTAIL ? failure(EOPNOTSUPP) : 0;
}

static int open_context(struct weft_hfi *hfi, int unit, unsigned int port, unsigned int flags)
{
	const struct hfi1_ctxt_info *sizes = &hfi->omni_path.sizes;
	char path[32];

	snprintf(path, sizeof(path), "/dev/hfi1_%d", unit);
	hfi->info.fd = open(path, O_RDWR | O_CLOEXEC);
	if (hfi->info.fd < 0)
		return -1;
	if (flags & WEFT_HFI_LARGE_BUFFERS)
		return failure(EOPNOTSUPP);
	if (port > 1)
		return failure(ENODEV);
	if (assign(hfi) || map_regions(hfi))
		return -1;
	if (!link_is_active(hfi))
		return failure(ENETDOWN);

	hfi->info.unit = sizes->unit;
	hfi->info.port = 1;
	hfi->info.address.context = sizes->ctxt;
	hfi->info.ordering = WEFT_HFI_BLOCKS;
	hfi->needed_ordering = WEFT_HFI_BLOCKS;
	hfi->queue = (struct header_queue){
		.entries = sizes->rcvhdrq_cnt,
		.entry_dwords = sizes->rcvhdrq_entsize / 4,
		.flags_dword = (sizes->rcvhdrq_entsize - OPA_RHF_SIZE) / 4,
	};
	hfi->stale = true;
	return read_port(hfi);
}

static void address_header(const struct weft_hfi *hfi, struct header *header, uint8_t context)
{
	const struct hfi1_base_info *base = &hfi->omni_path.base;

	header->qpn = htobe32(FIELD_PREP(OPA_QPN_PREFIX, base->bthqp) | context);
	header->chip.omni_path = (struct opa_kdeth){
		.control = htole32(FIELD_PREP(OPA_KDETH_VERSION, OPA_KDETH_VERSION_1)),
		.job_key = htole16(base->jkey),
	};
}

static uint32_t blocks_for(size_t length)
{
	return 1 + howmany(length, OPA_BLOCK_SIZE);
}

static uint32_t free_blocks(const struct omni_path_context *context)
{
	uint32_t used = (context->blocks_sent - le64toh(*context->credits)) & OPA_CREDIT_COUNT;

	return context->sizes.credits - MIN(used, context->sizes.credits);
}

static bool reserve(struct weft_hfi *hfi, size_t length)
{
	return !hfi->omni_path.frozen && !hfi->stale &&
	       blocks_for(length) <= free_blocks(&hfi->omni_path);
}

/* The chip takes only whole blocks, and each word of them once. */
static void write_block(struct weft_hfi *hfi, enum region view, const char *data)
{
	struct omni_path_context *context = &hfi->omni_path;
	volatile uint64_t *block = hfi->maps[view].start + context->next_block * OPA_BLOCK_SIZE;

	for (size_t i = 0; i < BLOCK_WORDS; i++) {
		uint64_t word;

		memcpy(&word, data + i * sizeof(word), sizeof(word));
		block[i] = word;
	}
	context->blocks_sent++;
	if (++context->next_block == context->sizes.credits)
		context->next_block = 0;
}

static uint64_t control_word(const struct weft_hfi *hfi, const struct level *level, size_t length)
{
	uint64_t control = FIELD_PREP(OPA_PBC_DWORDS, (OPA_BLOCK_SIZE + length) / 4) |
			   FIELD_PREP(OPA_PBC_VL, level->lane) |
			   FIELD_PREP(OPA_PBC_HCRC, OPA_PBC_HCRC_LOCAL);

	if (level->channel & CHANNEL_HIGH_BIT)
		control |= OPA_PBC_SC4;
	/* The chip keeps credits below its threshold to itself, and the next packet may need them. */
	if (free_blocks(&hfi->omni_path) < blocks_for(length) + blocks_for(hfi->info.max_length))
		control |= OPA_PBC_RETURN_CREDITS;
	return htole64(control);
}

static int send_packet(struct weft_hfi *hfi, const struct packet *packet, const struct level *level)
{
	size_t extra = packet->header.has_checksum ? WEFT_HFI_CHECKSUM_SIZE : 0;
	size_t rest = packet->length % OPA_BLOCK_SIZE, whole = packet->length - rest;
	const uint32_t checksums[] = { packet->checksum, packet->checksum };
	const struct {
		uint64_t control;
		struct header header;
	} first = { control_word(hfi, level, packet->length + extra), packet->header };
	char last[2 * OPA_BLOCK_SIZE] = {};

	write_block(hfi, FIRST_BLOCKS, (const char *)&first);
	for (size_t done = 0; done < whole; done += OPA_BLOCK_SIZE)
		write_block(hfi, BUFFERS, packet->payload + done);
	if (rest)
		memcpy(last, packet->payload + whole, rest);
	memcpy(last + rest, checksums, extra);
	for (size_t done = 0; done < rest + extra; done += OPA_BLOCK_SIZE)
		write_block(hfi, BUFFERS, last + done);
	flush_stores();
	return 0;
}

static struct entry decode(const struct weft_hfi *hfi, uint64_t flags)
{
	const struct hfi1_ctxt_info *sizes = &hfi->omni_path.sizes;
	size_t within = FIELD_GET(OPA_RHF_EAGER_OFFSET, flags) * OPA_BLOCK_SIZE;
	struct entry entry = {
		.sequence = FIELD_GET(OPA_RHF_SEQUENCE, flags),
		.is_eager = !(flags & OPA_RHF_ERRORS) &&
			    FIELD_GET(OPA_RHF_TYPE, flags) == OPA_RECEIVE_EAGER,
		.header_dword = FIELD_GET(OPA_RHF_HEADER_OFFSET, flags),
		.dwords = FIELD_GET(OPA_RHF_DWORDS, flags),
		.has_buffer = flags & OPA_RHF_USES_EAGER && !(flags & OPA_RHF_TID_ERROR),
		.buffer = FIELD_GET(OPA_RHF_EAGER_INDEX, flags),
	};

	if (entry.has_buffer && entry.buffer < sizes->egrtids && within < sizes->rcvegr_size) {
		entry.offset = (size_t)entry.buffer * sizes->rcvegr_size + within;
		entry.room = sizes->rcvegr_size - within;
	}
	return entry;
}

/* Once the chip sees a new head it may overwrite the packet, so the reads come first. */
static void release(struct weft_hfi *hfi, const struct entry *entry, uint32_t head)
{
	uint64_t *registers = hfi->maps[REGISTERS].start;

	/* A buffer holds many packets, and is free only when one has come in the next. */
	if (entry->has_buffer && entry->buffer != hfi->omni_path.eager_head) {
		hfi->omni_path.eager_head = entry->buffer;
		__atomic_store_n(&registers[OPA_USER_EAGER_HEAD], htole64(entry->buffer),
				 __ATOMIC_RELEASE);
	}
	__atomic_store_n(&registers[OPA_USER_HEADER_HEAD], htole64(head), __ATOMIC_RELEASE);
}

const struct chip hfi_omni_path = {
	.device_prefix = "hfi1_",
	.contexts = CONTEXTS,
	.longest_sleep_ms = LONGEST_SLEEP_MS,
	.open = open_context,
	.handle_notices = handle_notices,
	.link_is_active = link_is_active,
	.address_header = address_header,
	.reserve = reserve,
	.send = send_packet,
	.decode = decode,
	.release = release,
};
