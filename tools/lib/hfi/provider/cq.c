// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. */
#include "hfi.h"

#define SAME_PLACE(member) \
	(offsetof(struct ibv_wc, member) == offsetof(struct ib_uverbs_wc, member))

/* The kernel's entries are ready for the program as they are. */
static_assert(sizeof(struct ibv_wc) == sizeof(struct ib_uverbs_wc) && SAME_PLACE(status) &&
	      SAME_PLACE(byte_len) && SAME_PLACE(wc_flags) && SAME_PLACE(dlid_path_bits));

/* The kernel may reuse the entries as soon as it sees this. */
static inline void store_tail(struct rvt_cq_wc *shared, uint32_t tail)
{
	atomic_store_explicit(&shared->tail, tail, memory_order_release);
}

/* The entries lie in one stretch of the ring, or in two. */
static noinline int take_several(const struct hfi_ring *ring, uint32_t count, struct ibv_wc *wc,
				 uint32_t head, uint32_t tail)
{
	uint32_t before_end = ring->size - tail;

	count = MIN(count, head > tail ? head - tail : before_end + head);
	memcpy(wc, &ring->cq->uqueue[tail], MIN(count, before_end) * sizeof(*wc));
	if (likely(count < before_end)) {
		store_tail(ring->cq, tail + count);
	} else {
		memcpy(wc + before_end, ring->cq->uqueue, (count - before_end) * sizeof(*wc));
		store_tail(ring->cq, count - before_end);
	}
	return count;
}

static __always_inline int poll_locked(struct weft_cq *core, int count, struct ibv_wc *wc)
{
	const struct hfi_ring *ring = &container_of(core, struct hfi_cq, core)->ring;
	struct rvt_cq_wc *shared = ring->cq;
	/* Pairs with the kernel's release, before which it has written the entries. */
	uint32_t head = atomic_load_explicit(&shared->head, memory_order_acquire);
	uint32_t tail = atomic_load_explicit(&shared->tail, memory_order_relaxed);
	uint32_t size = ring->size;

	if (unlikely(head >= size || tail >= size))
		return -EIO;
	if (head == tail)
		return 0;
	if (count > 1)
		return take_several(ring, count, wc, head, tail);

	memcpy(wc, &shared->uqueue[tail], sizeof(*wc));
	store_tail(shared, tail + 1 == size ? 0 : tail + 1);
	return 1;
}

int hfi_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return weft_poll_cq(cq, count, wc, poll_locked);
}

static void free_cq(struct hfi_cq *cq)
{
	hfi_ring_unmap(&cq->ring);
	weft_cq_cleanup(&cq->core);
	free(cq);
}

static int start(struct hfi_cq *cq, struct ibv_context *context,
		 const struct ibv_cq_init_attr_ex *attr)
{
	HFI_RING_RESPONSE(ib_uverbs_create_cq_resp) response = {};
	struct ibv_cq *ibcq = &cq->core.verbs.cq;
	int error;

	error = weft_cq_init(&cq->core, context, attr, poll_locked);
	if (error)
		return error;
	error = ibv_cmd_create_cq(context, attr->cqe, attr->channel, attr->comp_vector, ibcq, NULL,
				  0, &response.core, sizeof(response));
	if (error)
		return error;
	error = hfi_ring_map(&cq->ring, context, response.offset, ibcq->cqe,
			     sizeof(struct ib_uverbs_wc));
	if (error)
		ibv_cmd_destroy_cq(ibcq);
	return error;
}

struct ibv_cq_ex *hfi_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct hfi_cq *cq = calloc(1, sizeof(*cq));
	int error;

	if (!cq)
		return NULL;
	error = start(cq, context, attr);
	if (error) {
		free_cq(cq);
		return weft_refuse(error);
	}
	return &cq->core.verbs.cq_ex;
}

struct ibv_cq *hfi_create_cq(struct ibv_context *context, int entries,
			     struct ibv_comp_channel *channel, int vector)
{
	return ibv_cq_ex_to_cq(hfi_create_cq_ex(context, WEFT_CQ_ATTR(entries, channel, vector)));
}

int hfi_resize_cq(struct ibv_cq *ibcq, int entries)
{
	HFI_RING_RESPONSE(ib_uverbs_resize_cq_resp) response = {};
	struct hfi_cq *cq = to_cq(ibcq);
	struct ibv_resize_cq request;
	int error;

	/* A poller would take from the old ring what the kernel has copied to the new one. */
	weft_spin_lock(&cq->core.lock);
	error = ibv_cmd_resize_cq(ibcq, entries, &request, sizeof(request), &response.core,
				  sizeof(response));
	if (!error)
		error = hfi_ring_remap(&cq->ring, ibcq->context, response.offset, ibcq->cqe);
	weft_spin_unlock(&cq->core.lock);
	return error;
}

int hfi_destroy_cq(struct ibv_cq *cq)
{
	int error = ibv_cmd_destroy_cq(cq);

	if (!error)
		free_cq(to_cq(cq));
	return error;
}
