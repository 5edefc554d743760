// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keys and the memory behind them. As in hardware, a key is looked up for each
 * packet, so a request sees the registrations queued before it, and a key that
 * is withdrawn stops working in the middle of a message.
 *
 * Deregistration waits for an RCU grace period, which covers whatever the CPU
 * copies under a QP's locks. Only a queued packet needs a reference.
 */
#include <linux/mm.h>
#include <weft/verbs.h>

#include "transport.h"

/* The part of a key that a fast registration chooses */
#define HFI_KEY_TAG		GENMASK(7, 0)

#define HFI_REMOTE_ACCESS \
	(IB_ACCESS_REMOTE_READ | IB_ACCESS_REMOTE_WRITE | IB_ACCESS_REMOTE_ATOMIC)

/* The region of @pd whose key is @key in the bits of @mask, valid or not. */
static struct rvt_mregion *hfi_region_find(struct ib_pd *pd, u32 key, u32 mask)
{
	struct rvt_lkey_table *keys = &ib_to_rvt(pd->device)->lkey_table;
	struct rvt_mregion *region = rcu_dereference(keys->table[key >> keys->shift]);

	if (!region || region->pd != pd || (READ_ONCE(region->lkey) ^ key) & mask)
		return NULL;
	return region;
}

/* Key 0 is the kernel's key for its linear map. A peer may use it only if the PD was made so. */
static void *hfi_resolve_direct(const struct hfi_span *span, size_t length)
{
	void *start = (void *)(uintptr_t)(span->segment->addr + span->offset);
	int remote = span->access & HFI_REMOTE_ACCESS;

	if (ibpd_to_rvtpd(span->pd)->user)
		return NULL;
	if (remote && (!(span->pd->flags & IB_PD_UNSAFE_GLOBAL_RKEY) ||
		       remote & IB_ACCESS_REMOTE_ATOMIC))
		return NULL;
	if (offset_in_page(start) + length > PAGE_SIZE && !virt_addr_valid(start + length - 1))
		return NULL;
	return virt_addr_valid(start) ? start : NULL;
}

/* The region that allows the use of the whole of the span's current segment. */
static struct rvt_mregion *hfi_span_region(const struct hfi_span *span)
{
	const struct hfi_segment *segment = span->segment;
	struct rvt_mregion *region = hfi_region_find(span->pd, segment->key, U32_MAX);

	/* Pairs with hfi_region_register(), which has set the fields below by then. */
	if (!region || atomic_read_acquire(&region->lkey_invalid))
		return NULL;
	if (span->access & ~region->access_flags || segment->addr < region->iova ||
	    segment->length > region->length ||
	    segment->addr - region->iova > region->length - segment->length)
		return NULL;
	return region;
}

static void *hfi_resolve_paged(struct hfi_span *span, size_t *length, bool hold)
{
	struct rvt_mregion *region = hfi_span_region(span);
	struct hfi_segment *segment = span->segment;
	u64 position, index;
	void *page;

	if (!region)
		return NULL;
	position = region->offset + (segment->addr - region->iova) + span->offset;
	index = position >> PAGE_SHIFT;
	/* A region is in the table while its pages are still being filled in. */
	page = index < region->max_segs ?
	       region->map[index / RVT_SEGSZ]->segs[index % RVT_SEGSZ].vaddr : NULL;
	if (!page)
		return NULL;

	if (hold && !segment->held) {
		rvt_get_mr(region);
		segment->held = region;
	}
	/* The key may have come round to another region, whose pages nothing would hold. */
	if (hold && segment->held != region)
		return NULL;
	*length = min_t(size_t, *length, PAGE_SIZE - offset_in_page(position));
	return page + offset_in_page(position);
}

/* Steps over the next contiguous bytes, 1 to @most, which the segments must have. */
static bool hfi_span_next(struct hfi_span *span, u32 most, struct kvec *piece, bool hold)
{
	while (span->offset >= span->segment->length)
		span->offset -= span->segment++->length;

	piece->iov_len = min(most, span->segment->length - span->offset);
	piece->iov_base = span->segment->key ? hfi_resolve_paged(span, &piece->iov_len, hold) :
					       hfi_resolve_direct(span, piece->iov_len);
	span->offset += piece->iov_len;
	return piece->iov_base;
}

/* Whether the first segment may be used. An empty one needs no key. */
bool hfi_span_check(struct hfi_span span)
{
	struct kvec piece;

	return !span.segment->length || hfi_span_next(&span, U32_MAX, &piece, false);
}

bool hfi_span_write(struct hfi_span span, const void *data, u32 length)
{
	const u8 *from = data;
	struct kvec piece;

	for (; length; length -= piece.iov_len, from += piece.iov_len) {
		size_t last;
		u8 *end;

		if (!hfi_span_next(&span, length, &piece, false))
			return false;
		last = piece.iov_len - 1;
		end = piece.iov_base + last;
		memcpy(piece.iov_base, from, last);
		/* Programs watch a message's last byte, and a string copy stores in any order. */
		smp_store_release(end, from[last]);
	}
	return true;
}

/* Finds the payload of @out. Even on failure, the segments may be left holding their regions. */
bool hfi_span_gather(struct hfi_span span, struct hfi_outbound *out)
{
	u32 left = out->headers.length;

	while (left) {
		struct kvec *piece = &out->pieces[out->piece_count++];

		if (!hfi_span_next(&span, left, piece, true))
			return false;
		left -= piece->iov_len;
	}
	return true;
}

/* The operand of an atomic, or NULL. */
u64 *hfi_span_word(struct hfi_span span)
{
	struct kvec piece;

	if (!hfi_span_next(&span, sizeof(u64), &piece, false))
		return NULL;
	return IS_ALIGNED((uintptr_t)piece.iov_base, sizeof(u64)) ? piece.iov_base : NULL;
}

void hfi_segments_release(struct hfi_segment *segments, u32 count)
{
	for (struct hfi_segment *segment = segments; segment < segments + count; segment++) {
		if (segment->held)
			rvt_put_mr(segment->held);
		segment->held = NULL;
	}
}

/* Its pages and length are those of the last ib_map_mr_sg(). */
bool hfi_region_register(struct ib_pd *pd, u32 key, u64 iova, int access)
{
	struct rvt_mregion *region = hfi_region_find(pd, key, ~(u32)HFI_KEY_TAG);

	if (!region || !atomic_read(&region->lkey_invalid))
		return false;
	WRITE_ONCE(region->lkey, key);
	region->iova = iova;
	region->access_flags = access;
	/* Pairs with hfi_span_region(), which must not see the new key with the old rights. */
	atomic_set_release(&region->lkey_invalid, false);
	return true;
}

/* Only the kernel has fast registration, so nothing could make a program's region valid again. */
bool hfi_region_invalidate(struct ib_pd *pd, u32 key)
{
	struct rvt_mregion *region = hfi_region_find(pd, key, U32_MAX);

	if (!region || ibpd_to_rvtpd(pd)->user)
		return false;
	atomic_set(&region->lkey_invalid, true);
	return true;
}

struct ib_mr *hfi_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			      struct ib_dmah *dmah, struct ib_udata *udata)
{
	int err = weft_check_reg_mr(pd->device, length, iova, access, dmah);

	if (err)
		return ERR_PTR(err);
	return weft_call_reg_user_mr(to_hfi_ibdev(pd->device)->rvt_ops, pd, start, length, iova,
				     access, udata);
}

/* A new region must be invalid, or it could not be told from one that is registered already. */
struct ib_mr *hfi_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages)
{
	struct ib_mr *mr;

	if (!pages || pages > pd->device->attrs.max_fast_reg_page_list_len)
		return ERR_PTR(-EINVAL);
	mr = to_hfi_ibdev(pd->device)->rvt_ops->alloc_mr(pd, type, pages);
	if (IS_ERR(mr))
		return mr;

	rcu_read_lock();
	hfi_region_invalidate(pd, mr->lkey);
	rcu_read_unlock();
	return mr;
}
