/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_RING_H
#define WEFT_RING_H

#include <linux/compiler.h>
#include <rdma/ib_verbs.h>

/**
 * struct weft_ring - the requests outstanding on a kernel send or receive queue
 * @head: requests ever posted; only the poster writes it
 * @tail: requests ever retired; only the poller writes it
 * @size: a power of two, or zero for a queue that takes nothing
 * @mask: one less
 * @wr_ids: the consumer's name for the request in each slot
 *
 * Posters exclude each other and so do pollers, but neither takes the other's
 * lock.
 */
struct weft_ring {
	u32 head;
	u32 tail;
	u32 size;
	u32 mask;
	u64 *wr_ids;
};

int weft_ring_init(struct weft_ring *ring, u32 size);
void weft_ring_destroy(struct weft_ring *ring);
int weft_ring_flush(struct weft_ring *ring, struct ib_qp *qp, struct ib_wc *wc, int count);

/* What a CQ files a work queue under. */
static inline unsigned long weft_wq_key(u32 qpn, bool send)
{
	return qpn << 1 | send;
}

static inline u32 weft_ring_slot(const struct weft_ring *ring, u32 counter)
{
	return counter & ring->mask;
}

/* For the poster: the oldest request whose slot it cannot use. */
static inline u32 weft_ring_oldest(const struct weft_ring *ring)
{
	/* Pairs with weft_ring_pop(): a slot is reused only after its name was read. */
	return smp_load_acquire(&ring->tail);
}

/* For the poller: how many requests it may look at. */
static inline u32 weft_ring_outstanding(const struct weft_ring *ring)
{
	/* Pairs with weft_ring_push(). */
	return smp_load_acquire(&ring->head) - ring->tail;
}

/* Retires outstanding request number @counter and those before it, and returns its name. */
static inline u64 weft_ring_pop(struct weft_ring *ring, u32 counter)
{
	u64 wr_id = ring->wr_ids[weft_ring_slot(ring, counter)];

	/* Pairs with weft_ring_oldest(). */
	smp_store_release(&ring->tail, counter + 1);
	return wr_id;
}

static inline bool weft_ring_empty(const struct weft_ring *ring)
{
	return READ_ONCE(ring->head) == READ_ONCE(ring->tail);
}

/*
 * Call before the device can learn of the request, or its completion looks bogus. The poster
 * passes the ring's @head, which it can keep in a register for the length of a list.
 */
static inline void weft_ring_push(struct weft_ring *ring, u32 head, u64 wr_id)
{
	ring->wr_ids[weft_ring_slot(ring, head)] = wr_id;
	/* Pairs with weft_ring_outstanding(), after which the name is read. */
	smp_store_release(&ring->head, head + 1);
}

/**
 * weft_ring_retire() - complete a request, and the unsignalled ones before it
 * @ring: the ring
 * @slot: the request's slot as the device reports it, modulo the ring's size
 * @wr_id: receives the request's name
 *
 * Return: false, with nothing changed, if no request is outstanding in @slot.
 */
static inline bool weft_ring_retire(struct weft_ring *ring, u32 slot, u64 *wr_id)
{
	u32 tail = ring->tail, skipped = weft_ring_slot(ring, slot - tail);

	if (unlikely(skipped >= weft_ring_outstanding(ring)))
		return false;
	*wr_id = weft_ring_pop(ring, tail + skipped);
	return true;
}

/* The caller excludes both posters and pollers. */
static inline void weft_ring_reset(struct weft_ring *ring)
{
	ring->head = 0;
	ring->tail = 0;
}

#endif
