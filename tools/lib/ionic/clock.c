// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The timestamps of completions, which the kernel's page converts without a system call. */
#include <unistd.h>

#include "ionic.h"

#define NSEC_PER_MSEC 1000000ULL

int ionic_clock_map(struct ionic_context *context)
{
	void *page;

	if (!context->device.clock_offset)
		return 0;
	page = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, context->verbs.context.cmd_fd,
		    context->device.clock_offset);
	if (page == MAP_FAILED)
		return errno;
	context->clock = page;
	return 0;
}

static struct ionic_clock_page snapshot(const struct ionic_clock_page *page)
{
	struct ionic_clock_page copy;
	uint32_t sequence;

	do {
		sequence = __atomic_load_n(&page->sequence, __ATOMIC_ACQUIRE);
		copy = *(const volatile struct ionic_clock_page *)page;
		/* The copy is whole only if it was made before the sequence is read again. */
		atomic_thread_fence(memory_order_acquire);
	} while (sequence & 1 || sequence != __atomic_load_n(&page->sequence, __ATOMIC_RELAXED));
	return copy;
}

/* Linux's own driver may describe a counter that is wider than an entry's field. */
static uint64_t tick_mask(const struct ionic_clock_page *clock)
{
	return clock->mask & FIELD_MAX(IONIC_CQE_TIMESTAMP);
}

void ionic_clock_describe(const struct ionic_context *context, struct ibv_device_attr_ex *attr,
			  size_t size)
{
	struct ionic_clock_page clock;

	if (!context->clock || size <= offsetof(struct ibv_device_attr_ex, hca_core_clock))
		return;
	clock = snapshot(context->clock);
	attr->completion_timestamp_mask = tick_mask(&clock);
	if (clock.mult)
		attr->hca_core_clock =
			((NSEC_PER_MSEC << clock.shift) + clock.mult / 2) / clock.mult;
}

uint64_t ionic_read_completion_ts(struct ibv_cq_ex *cq)
{
	return FIELD_GET(IONIC_CQE_TIMESTAMP, le64toh(to_cq_ex(cq)->index_time));
}

/* An entry may have waited for hours, so the product needs more than 64 bits. */
uint64_t ionic_read_completion_wallclock_ns(struct ibv_cq_ex *cq)
{
	struct ionic_clock_page clock = snapshot(to_cq_ex(cq)->context->clock);
	uint64_t mask = tick_mask(&clock);
	__int128 ticks = (ionic_read_completion_ts(cq) - clock.ticks) & mask;

	if (ticks > mask / 2)
		ticks -= mask + 1;
	return clock.nanoseconds + ((ticks * clock.mult + clock.fraction) >> clock.shift);
}
