// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all five kinds of queue have in common. */
#include "models/ionic/rdma.h"

static_assert(IONIC_CQE_COLOR == IONIC_EQE_COLOR);

/* @least and @most bound the stride. Programs choose their queues' shapes. */
bool rdma_ring_shape(struct rdma_ring *ring, u8 depth_shift, u8 stride_shift, u8 least, u8 most)
{
	if (!depth_shift || depth_shift > IONIC_MAX_DEPTH_SHIFT || stride_shift < least ||
	    stride_shift > most)
		return false;
	ring->mask = BIT(depth_shift) - 1;
	ring->stride_shift = stride_shift;
	return true;
}

/* Gives a ring that has its shape its memory and its doorbell. */
bool rdma_ring_place(struct rdma_object *owner, struct rdma_ring *ring,
		     const struct ionic_admin_pages *pages, u8 page_shift, u32 doorbell_page)
{
	const char *name = rdma_ranges[owner->kind].name, *error;
	u64 address = le64toh(pages->address);
	u32 count = le32toh(pages->count);
	struct ionic_rdma *rdma = owner->rdma;

	if (doorbell_page >= IONIC_SIM_DOORBELL_PAGES)
		return refuse(rdma->ionic, false, "parameter", "%s %#x is on doorbell page %u",
			      name, owner->number, doorbell_page);
	if (!rdma_pages_fit(rdma, count))
		return false;

	ring->doorbell_page = doorbell_page;
	if (count == 1 && address % IONIC_SIM_PAGE_SIZE)
		error = "does not start a page";
	else
		error = rdma_pages_load(rdma, &ring->pages, address, count, page_shift, 0,
					rdma_ring_bytes(ring));
	if (error)
		violation(&rdma->ionic->device, "page-table", "that of %s %#x %s", name,
			  owner->number, error);
	return !error;
}

/* Sets up one of the queues that the Ethernet half's commands create. */
bool rdma_ring_from_command(struct rdma_object *owner, struct rdma_ring *ring,
			    const struct ionic_cmd_rdma_queue *command, u8 least, u8 most)
{
	struct ionic_admin_pages pages = { .count = htole32(1), .address = command->ring };

	owner->permanent = true;
	if (!rdma_ring_shape(ring, command->log_depth, command->log_stride, least, most))
		return refuse(owner->rdma->ionic, false, "parameter",
			      "%s %#x has 2^%u entries of 2^%u bytes",
			      rdma_ranges[owner->kind].name, owner->number, command->log_depth,
			      command->log_stride);
	return rdma_ring_place(owner, ring, &pages, 0, le16toh(command->doorbell_page));
}

bool rdma_ring_read(struct ionic_rdma *rdma, const struct rdma_ring *ring, u64 position, void *slot,
		    const char *what)
{
	return rdma_pages_copy(rdma, &ring->pages, (position & ring->mask) << ring->stride_shift,
			       slot, BIT(ring->stride_shift), false, what);
}

/* Appends a CQE or an EQE. Its color is in its last byte, which is written last. */
bool rdma_ring_write(struct ionic_rdma *rdma, struct rdma_ring *ring, void *entry, u32 len,
		     const char *what)
{
	u64 position = ring->producer++;

	if (!(position & (ring->mask + 1)))
		((u8 *)entry)[len - 1] |= IONIC_CQE_COLOR;
	return rdma_pages_copy(rdma, &ring->pages, (position & ring->mask) << ring->stride_shift,
			       entry, len, true, what);
}

/* Takes a producer's doorbell. False if it is outside the ring, or moves the index backwards. */
bool rdma_ring_produce(struct rdma_ring *ring, u16 index)
{
	u64 producer = ring->consumer + ((index - ring->consumer) & ring->mask);

	if (index > ring->mask || producer < ring->producer)
		return false;
	ring->producer = producer;
	return true;
}
