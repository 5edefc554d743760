// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queues in controller memory. Requests are built in host memory and copied over whole. */
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "ionic.h"

/* What one write can carry across the bus. */
#define BURST 64

/* Bit n is set if slots of 1 << n bytes can ring for themselves. */
uint32_t ionic_express_strides(const struct ionic_context *context, enum ionic_side side)
{
	uint32_t strides = context->device.express_strides << IONIC_WQE_MIN_STRIDE_SHIFT;

	if (!(context->device.express_queues &
	      (side == IONIC_SEND ? IONIC_EXPRESS_SQ : IONIC_EXPRESS_RQ)))
		return 0;
	/* An atomic of version 1 fills the smallest slot, and leaves no room for the doorbell. */
	if (side == IONIC_SEND && context->device.version == 1)
		strides &= ~BIT(IONIC_WQE_MIN_STRIDE_SHIFT);
	return strides;
}

#ifdef __x86_64__
/* Unlike a write-combining buffer, this store is never split, even by an interrupt. */
static void __attribute__((target("movdir64b"))) store_whole(void *to, const void *from)
{
	_movdir64b(to, from);
}
#endif

static inline void copy_burst(void *to, const void *from)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("movdir64b")) {
		store_whole(to, from);
		return;
	}
#endif
	mmio_memcpy_x64(to, from, BURST);
}

/* Copies the requests from @from up to @to into controller memory, and rings for them. */
void ionic_cmb_push(struct ionic_wq *wq, uint32_t from, uint32_t to)
{
	const struct ionic_ring *ring = &wq->ring;
	size_t last = BIT(ring->stride_shift) - BURST;

	/* The data that the requests point to comes before them. */
	mmio_wc_start();
	do {
		void *slot = ionic_ring_slot(ring, from++);
		void *cmb_slot = wq->cmb + (slot - ring->memory);

		for (size_t at = 0; at < last; at += BURST)
			copy_burst(cmb_slot + at, slot + at);
		if (wq->express) {
			*(__le64 *)(slot + last + BURST - IONIC_EXPRESS_BYTES) =
				htole64(wq->express | (from & ring->mask));
			/* The doorbell follows the rest of its slot, and the slots before it. */
			mmio_flush_writes();
		}
		copy_burst(cmb_slot + last, slot + last);
	} while (from != to);

	/* Nothing may linger in this processor's buffers, for a doorbell or a poster to overtake. */
	mmio_flush_writes();
	if (!wq->express)
		ionic_ring_doorbell(ring, IONIC_DB_RING_INDEX, to);
}
