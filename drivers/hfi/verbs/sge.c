// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The memory behind a key. As in hardware, a key is looked up for each packet,
 * so a request sees the registrations queued before it, and a key that is
 * withdrawn stops working in the middle of a message. All of this needs a QP's lock.
 */
#include <linux/mm.h>

#include "device.h"

#define HFI_LOCAL_DMA_LKEY	0
#define HFI_REMOTE_ACCESS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* Moves on to the SGE that has the next byte. Returns how many of @length bytes are in it. */
static u32 hfi_sge_seek(struct hfi_sge_cursor *cursor, u32 length)
{
	while (cursor->offset >= cursor->sge->length)
		cursor->offset -= cursor->sge++->length;
	return min(length, cursor->sge->length - cursor->offset);
}

/* Returns the next byte if the kernel has named it by its own address, and otherwise NULL. */
static void *hfi_sge_direct(const struct hfi_sge_cursor *cursor)
{
	if (cursor->sge->key != HFI_LOCAL_DMA_LKEY || cursor->access & HFI_REMOTE_ACCESS ||
	    to_hfi_pd(cursor->pd)->user)
		return NULL;
	return (void *)(uintptr_t)(cursor->sge->addr + cursor->offset);
}

/* Whether the whole of the current SGE may be used. */
static bool hfi_mr_allows(const struct hfi_mr *mr, const struct hfi_sge_cursor *cursor)
{
	const struct hfi_sge *sge = cursor->sge;

	return mr->valid && mr->key == sge->key && !(cursor->access & ~mr->access) &&
	       sge->addr >= mr->iova && sge->length <= mr->length &&
	       sge->addr - mr->iova <= mr->length - sge->length;
}

/* Finds the next @length bytes, which are 1 to a page. Returns the number of pieces, or 0. */
static u32 hfi_mr_resolve(const struct hfi_mr *mr, const struct hfi_sge_cursor *cursor, u32 length,
			  struct kvec *pieces)
{
	u64 position = mr->offset + (cursor->sge->addr - mr->iova) + cursor->offset;
	u32 offset = offset_in_page(position), first = min_t(u32, length, PAGE_SIZE - offset);

	lockdep_assert_held(&mr->lock);
	if (!hfi_mr_allows(mr, cursor))
		return 0;
	if (unlikely(!mr->pages)) {
		void *start = (void *)(uintptr_t)position;

		pieces[0] = (struct kvec){ start, length };
		return virt_addr_valid(start) && virt_addr_valid(start + length - 1);
	}

	pieces[0] = (struct kvec){ mr->pages[position >> PAGE_SHIFT] + offset, first };
	if (first == length)
		return 1;
	pieces[1] = (struct kvec){ mr->pages[(position >> PAGE_SHIFT) + 1], length - first };
	return 2;
}

/* For a peer's request. An empty one needs no key. */
bool hfi_sge_check(const struct hfi_sge_cursor *cursor)
{
	struct hfi_mr *mr = hfi_mr_find(cursor->pd, cursor->sge->key);
	bool allowed = !cursor->sge->length;

	if (mr && !allowed) {
		read_lock(&mr->lock);
		allowed = hfi_mr_allows(mr, cursor);
		read_unlock(&mr->lock);
	}
	return allowed;
}

/* Programs watch a message's last byte, and a string copy stores in any order. */
static void hfi_copy_in_order(u8 *to, const u8 *from, size_t length)
{
	memcpy(to, from, length - 1);
	/* See above. */
	smp_store_release(&to[length - 1], from[length - 1]);
}

static bool hfi_mr_write(const struct hfi_sge_cursor *cursor, const void *data, u32 length)
{
	struct hfi_mr *mr = hfi_mr_find(cursor->pd, cursor->sge->key);
	struct kvec pieces[2];
	u32 count;

	if (!mr)
		return false;
	read_lock(&mr->lock);
	count = hfi_mr_resolve(mr, cursor, length, pieces);
	for (u32 i = 0; i < count; data += pieces[i++].iov_len)
		hfi_copy_in_order(pieces[i].iov_base, data, pieces[i].iov_len);
	read_unlock(&mr->lock);
	return count;
}

/* The SGEs must have room for @length bytes, which is at most the MTU. */
bool hfi_sge_write(struct hfi_sge_cursor *cursor, const void *data, u32 length)
{
	while (length) {
		u32 part = hfi_sge_seek(cursor, length);
		void *direct = hfi_sge_direct(cursor);

		if (direct)
			hfi_copy_in_order(direct, data, part);
		else if (!hfi_mr_write(cursor, data, part))
			return false;
		cursor->offset += part;
		data += part;
		length -= part;
	}
	return true;
}

/* Adds to @payload from the current SGE. The pages last while the caller holds the lock of @mr. */
bool hfi_mr_gather(const struct hfi_mr *mr, const struct hfi_sge_cursor *cursor, u32 length,
		   struct hfi_payload *payload)
{
	u32 count = hfi_mr_resolve(mr, cursor, length, &payload->pieces[payload->count]);

	payload->count += count;
	return count;
}

static bool hfi_mr_gather_held(const struct hfi_sge_cursor *cursor, u32 length,
			       struct hfi_payload *payload)
{
	struct hfi_sge *sge = cursor->sge;
	struct hfi_mr *mr = sge->held;
	bool found;

	if (!mr)
		mr = hfi_mr_find(cursor->pd, sge->key);
	if (!mr)
		return false;
	read_lock(&mr->lock);
	found = hfi_mr_gather(mr, cursor, length, payload);
	if (found && !sge->held) {
		refcount_inc(&mr->refs);
		sge->held = mr;
	}
	read_unlock(&mr->lock);
	return found;
}

/* Finds a packet's payload. Even on failure, the SGEs may be left holding their regions. */
bool hfi_sge_gather(struct hfi_sge_cursor *cursor, u32 length, struct hfi_payload *payload)
{
	while (length) {
		u32 part = hfi_sge_seek(cursor, length);
		void *direct = hfi_sge_direct(cursor);

		if (direct)
			payload->pieces[payload->count++] = (struct kvec){ direct, part };
		else if (!hfi_mr_gather_held(cursor, part, payload))
			return false;
		cursor->offset += part;
		length -= part;
	}
	return true;
}

/* Swaps @operand in if the word equals @compare, or adds it if that is NULL. */
bool hfi_sge_atomic(const struct hfi_sge_cursor *cursor, u64 operand, const u64 *compare,
		    u64 *original)
{
	struct hfi_mr *mr = hfi_mr_find(cursor->pd, cursor->sge->key);
	struct kvec pieces[2];
	bool possible;

	if (!mr)
		return false;
	read_lock(&mr->lock);
	possible = hfi_mr_resolve(mr, cursor, sizeof(u64), pieces) &&
		   IS_ALIGNED((uintptr_t)pieces->iov_base, sizeof(u64));
	if (possible && compare)
		*original = atomic64_cmpxchg(pieces->iov_base, *compare, operand);
	else if (possible)
		*original = atomic64_fetch_add(operand, pieces->iov_base);
	read_unlock(&mr->lock);
	return possible;
}
