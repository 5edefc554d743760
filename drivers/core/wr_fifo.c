// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The slow paths of request rings.
 */
#include <linux/slab.h>
#include <weft/wr_fifo.h>

/**
 * weft_ring_init() - set up an empty ring
 * @ring: the ring
 * @size: a power of two, or zero
 *
 * Return: 0 or -ENOMEM.
 */
int weft_ring_init(struct weft_ring *ring, u32 size)
{
	*ring = (struct weft_ring){
		.size = size,
		.mask = size - 1,
		.wr_ids = kvzalloc_objs(*ring->wr_ids, size),
	};
	return ring->wr_ids ? 0 : -ENOMEM;
}
EXPORT_SYMBOL_GPL(weft_ring_init);

/**
 * weft_ring_destroy() - free a ring
 * @ring: the ring, which may be all zeroes
 */
void weft_ring_destroy(struct weft_ring *ring)
{
	kvfree(ring->wr_ids);
}
EXPORT_SYMBOL_GPL(weft_ring_destroy);

/**
 * weft_ring_flush() - complete, in software, what the device never will
 * @ring: the ring; the caller is its poller
 * @qp: the queue pair to name in the completions
 * @wc: receives them
 * @count: the room in @wc
 *
 * Return: the number of completions written.
 */
int weft_ring_flush(struct weft_ring *ring, struct ib_qp *qp, struct ib_wc *wc, int count)
{
	u64 wr_id;
	int done;

	for (done = 0; done < count && weft_ring_retire(ring, ring->tail, &wr_id); done++)
		wc[done] = (struct ib_wc){
			.wr_id = wr_id,
			.status = IB_WC_WR_FLUSH_ERR,
			.qp = qp,
		};
	return done;
}
EXPORT_SYMBOL_GPL(weft_ring_flush);
