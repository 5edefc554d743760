// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Opening a context, and following what the driver says about it. */
#include <endian.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>
#include <weft/hw/hfi_queue.h>

#include "context.h"

static int hfi_command(struct weft_hfi *hfi, const struct hfi_command *command)
{
	return write(hfi->info.fd, command, sizeof(*command)) < 0 ? -1 : 0;
}

/* Returns the number in one of the port's files, or -1. */
static long read_attribute(const struct weft_hfi *hfi, const char *name)
{
	char path[96];
	long value;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/qib%u/ports/%u/%s", hfi->info.unit,
		 hfi->info.port, name);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%li", &value) != 1)
		value = failure(EIO);
	fclose(file);
	return value;
}

static int read_port(struct weft_hfi *hfi)
{
	long lid = read_attribute(hfi, "lid"), pkey = read_attribute(hfi, "pkeys/0");

	if (lid < 0 || pkey < 0)
		return -1;
	hfi->info.address.lid = lid;
	hfi->pkey = pkey;

	for (unsigned int level = 0; level < SERVICE_LEVELS; level++) {
		char name[16];
		long lane;

		snprintf(name, sizeof(name), "sl2vl/%u", level);
		lane = read_attribute(hfi, name);
		if (lane < 0)
			return -1;
		hfi->lanes[level] = lane;
	}
	return 0;
}

/* ib_qib keeps the status in the availability page, and Weft beside the events. */
static const volatile __u64 *status_words(const struct weft_hfi *hfi)
{
	const struct hfi_context_layout *layout = &hfi->layout;
	uint64_t offset = layout->status_map - layout->events_map;

	if (offset < hfi->maps[NOTICES].size)
		return hfi->maps[NOTICES].start + offset;
	return hfi->maps[AVAILABILITY].start + (layout->status_map - layout->availability_map);
}

bool hfi_link_is_active(const struct weft_hfi *hfi)
{
	return *status_words(hfi) & HFI_STATUS_ACTIVE;
}

int hfi_handle_notices(struct weft_hfi *hfi)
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

void hfi_buffer_state(const struct weft_hfi *hfi, uint32_t buffer, bool *generation, bool *busy)
{
	const volatile uint64_t *words = hfi->maps[AVAILABILITY].start;
	uint32_t number = hfi->layout.first_buffer + buffer;
	uint64_t word = le64toh(words[number / HFI_AVAIL_PER_WORD]);

	*generation = word & HFI_AVAIL_GENERATION(number);
	*busy = word & HFI_AVAIL_BUSY(number);
}

static int start(struct weft_hfi *hfi, unsigned int port, unsigned int flags)
{
	struct hfi_command command = {
		.type = flags & WEFT_HFI_LARGE_BUFFERS ? HFI_CMD_ASSIGN_LARGE : HFI_CMD_ASSIGN,
		.context = { .version = HFI_ABI_VERSION,
			     .layout_size = sizeof(hfi->layout),
			     .port = port,
			     .layout = (uintptr_t)&hfi->layout },
	};

	if (hfi_command(hfi, &command))
		return -1;
	command.type = HFI_CMD_START;
	if (hfi_command(hfi, &command))
		return -1;
	/* The chips before the IBA7322 have other control words. */
	return hfi->layout.flags & HFI_FLAG_FLOWS ? 0 : failure(EOPNOTSUPP);
}

static int map_regions(struct weft_hfi *hfi)
{
	const struct hfi_context_layout *layout = &hfi->layout;
	const size_t page = sysconf(_SC_PAGESIZE);
	const struct {
		uint64_t offset;
		size_t size;
		int access;
	} regions[REGIONS] = {
		[REGISTERS] = { layout->registers_map, page, PROT_READ | PROT_WRITE },
		[BUFFERS] = { layout->buffers_map, layout->buffer_count * layout->buffer_stride,
			      PROT_WRITE },
		[AVAILABILITY] = { layout->availability_map, page, PROT_READ },
		[NOTICES] = { layout->events_map, page, PROT_READ },
		[HEADERS] = { layout->headers_map, layout->header_count * layout->header_dwords * 4,
			      PROT_READ },
		[EAGER] = { layout->eager_map, layout->eager_total_size, PROT_READ },
	};

	for (int i = 0; i < REGIONS; i++) {
		void *mapped = mmap(NULL, regions[i].size, regions[i].access, MAP_SHARED,
				    hfi->info.fd, regions[i].offset);

		if (mapped == MAP_FAILED)
			return -1;
		hfi->maps[i] = (struct mapping){ mapped, regions[i].size };
	}
	return 0;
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
	const struct hfi_context_layout *layout = &hfi->layout;
	/* What drivers add to the MTU varies, but is less than the smallest MTU. */
	size_t mtu = 1U << (31 - __builtin_clz(layout->max_packet));
	bool busy;

	hfi->info.unit = layout->unit;
	hfi->info.port = layout->port;
	hfi->info.address.context = layout->context;
	hfi->info.ordering = choose_ordering(layout);
	hfi->info.max_length = MIN(mtu, hfi_pio_limit(hfi->info.ordering));
	hfi->sequence = 1;

	hfi->generations = calloc(layout->buffer_count, sizeof(*hfi->generations));
	if (!hfi->generations)
		return -1;
	for (uint32_t i = 0; i < layout->buffer_count; i++)
		hfi_buffer_state(hfi, i, &hfi->generations[i], &busy);
	return read_port(hfi);
}

struct weft_hfi *weft_hfi_open(int unit, unsigned int port, unsigned int flags)
{
	char path[32] = "/dev/ipath";
	struct weft_hfi *hfi;

	if (unit < WEFT_HFI_ANY_UNIT || flags & ~WEFT_HFI_LARGE_BUFFERS) {
		errno = EINVAL;
		return NULL;
	}
	hfi = calloc(1, sizeof(*hfi));
	if (!hfi)
		return NULL;

	if (unit != WEFT_HFI_ANY_UNIT)
		snprintf(path, sizeof(path), "/dev/ipath%d", unit);
	hfi->info.fd = open(path, O_RDWR | O_CLOEXEC);
	if (hfi->info.fd >= 0 && !start(hfi, port, flags) && !map_regions(hfi) && !prepare(hfi))
		return hfi;

	weft_hfi_close(hfi);
	return NULL;
}

void weft_hfi_close(struct weft_hfi *hfi)
{
	int err = errno;

	if (!hfi)
		return;
	for (int i = 0; i < REGIONS; i++)
		if (hfi->maps[i].start)
			munmap(hfi->maps[i].start, hfi->maps[i].size);
	if (hfi->info.fd >= 0)
		close(hfi->info.fd);
	free(hfi->generations);
	free(hfi);
	errno = err;
}

void weft_hfi_query(struct weft_hfi *hfi, struct weft_hfi_info *info)
{
	/* If the adapter is gone the last state is all there is, and the next transfer says so. */
	hfi_handle_notices(hfi);
	*info = hfi->info;
}

int weft_hfi_set_ordering(struct weft_hfi *hfi, enum weft_hfi_ordering ordering)
{
	enum weft_hfi_ordering needed = choose_ordering(&hfi->layout);

	/* More fences do no harm, but the chip decides about the trigger. */
	if (ordering != needed &&
	    (needed != WEFT_HFI_IN_ORDER || ordering != WEFT_HFI_FORCED_ORDER))
		return failure(EINVAL);
	hfi->info.ordering = ordering;
	return 0;
}
