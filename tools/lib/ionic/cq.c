// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Completion queues: their rings, their credits and their doorbells.
 *
 * The device detects overflow by the consumer index (CI) that it was last given, and each update
 * is a write across the bus. To save most of them, each free slot of a ring is a credit. A work
 * queue cannot cause more entries than it has requests outstanding, so it takes a credit whenever
 * it goes deeper than it ever has. As many entries as there are credits left can be consumed
 * before the device needs a new CI.
 */
#include "ionic.h"

#define MAX_ENTRIES (BIT(IONIC_MAX_DEPTH_SHIFT) - 1 - IONIC_CQ_GRACE)

/*
 * Slots that are not credits: for a poller that passes its @ci_limit between two checks, and as
 * many again for one that has not yet seen a poster lower the limit.
 */
#define MARGIN (2 * IONIC_CI_CHECK_INTERVAL)
static_assert(MARGIN < IONIC_CQ_GRACE);

static struct ionic_pipe_cq *next_ring(struct ionic_cq *cq, int pipe)
{
	while (++pipe < IONIC_MAX_PIPES)
		if (cq->rings[pipe].cq)
			return &cq->rings[pipe];
	return NULL;
}

#define for_each_ring(ring, cq)                                    \
	for (struct ionic_pipe_cq *ring = next_ring(cq, -1); ring; \
	     ring = next_ring(cq, ring - (cq)->rings))

static void set_ci_limit(struct ionic_pipe_cq *ring)
{
	atomic_store(&ring->ci_limit, ring->doorbell_ci + (ring->credits > 0 ? ring->credits : 0));
}

static void update_ci_locked(struct ionic_pipe_cq *ring)
{
	uint32_t consumed = atomic_load_explicit(&ring->consumed, memory_order_acquire);

	if (consumed == ring->doorbell_ci)
		return;
	/* Our reads of the entries, and any writes, come before the device reuses their slots. */
	udma_from_device_barrier();
	udma_to_device_barrier();
	ionic_ring_doorbell(&ring->ring, IONIC_DB_RING_INDEX, consumed);
	ring->doorbell_ci = consumed;
	set_ci_limit(ring);
}

static void unlock_doorbells(struct ionic_cq *cq)
{
	/* A lock does not order MMIO, and an index that arrived late would move the device back. */
	mmio_flush_writes();
	pthread_spin_unlock(&cq->side_lock);
}

void ionic_cq_update_ci(struct ionic_pipe_cq *ring)
{
	pthread_spin_lock(&ring->cq->side_lock);
	update_ci_locked(ring);
	unlock_doorbells(ring->cq);
}

/* Takes credits before the device can fill their slots. Negative @entries return them. */
void ionic_cq_take_credits(struct ionic_pipe_cq *ring, int entries)
{
	pthread_spin_lock(&ring->cq->side_lock);
	ring->credits -= entries;
	set_ci_limit(ring);
	if (atomic_load(&ring->consumed) - ring->doorbell_ci > ring->credits)
		update_ci_locked(ring);
	unlock_doorbells(ring->cq);
}

int ionic_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	enum ionic_db_ring which = solicited_only ? IONIC_DB_RING_ARM_SOLICITED : IONIC_DB_RING_ARM;
	struct ionic_cq *cq = to_cq(ibcq);
	bool flushing;

	pthread_spin_lock(&cq->side_lock);
	cq->armed = true;
	flushing = !list_empty(&cq->flushing);
	for_each_ring(ring, cq) {
		/* Entries that the device thinks unread would raise the event at once. */
		update_ci_locked(ring);
		ionic_ring_doorbell(&ring->ring, which, ++ring->arms[which]);
	}
	unlock_doorbells(cq);
	if (flushing)
		ionic_flush_notify(cq);
	return 0;
}

/*
 * Removes the entries of a queue that the device has stopped using, so that they neither pass for
 * those of the next owner of its number nor take up room. The caller holds the poll_lock.
 */
void ionic_cq_clean(struct ionic_wq *wq)
{
	const __be32 color = htobe32(IONIC_CQE_COLOR);
	struct ionic_pipe_cq *ring = wq->cq_ring;
	uint32_t first = ring->consumed, end = first, kept;

	while (end - first < ring->ring.mask && ionic_cqe_written(ring, end))
		end++;
	/* The rest of an entry is valid only once its colour has been seen. */
	udma_from_device_barrier();

	/* The others move towards the producer, each taking its new slot's colour. */
	for (kept = end; end != first;) {
		struct ionic_cqe cqe = *ionic_cqe_at(ring, --end);
		uint32_t owner = be32toh(cqe.owner);
		struct ionic_cqe *slot;

		if (FIELD_GET(IONIC_CQE_QUEUE, owner) == wq->qpn &&
		    ionic_cqe_side(owner) == wq->side)
			continue;
		slot = ionic_cqe_at(ring, --kept);
		cqe.owner = (cqe.owner & ~color) | (slot->owner & color);
		*slot = cqe;
	}

	if (kept != first) {
		atomic_store_explicit(&ring->consumed, kept, memory_order_release);
		ionic_cq_update_ci(ring);
	}
}

static void free_cq(struct ionic_cq *cq)
{
	for_each_ring(ring, cq)
		ionic_ring_destroy(&ring->ring);
	free(cq);
}

static int create_rings(struct ionic_cq *cq, struct ionic_pd *pd, uint32_t entries,
			struct ionic_cq_request *request)
{
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		struct ionic_pipe_cq *ring = &cq->rings[pipe];
		int error;

		if (!(request->pipe_mask & BIT(pipe)))
			continue;
		ring->cq = cq;
		ring->other = request->pipe_mask & BIT(!pipe) ? &cq->rings[!pipe] : ring;
		error = ionic_ring_create(&ring->ring, pd, IONIC_RESOURCE_CQ,
					  entries + IONIC_CQ_GRACE, IONIC_CQE_SHIFT);
		if (error)
			return error;
		ring->credits = ring->ring.mask - MARGIN;
		set_ci_limit(ring);
		request->rings[pipe] = ionic_ring_describe(&ring->ring);
		cq->poll_first = ring;
	}
	return 0;
}

static int start(struct ionic_cq *cq, struct ionic_pd *pd, const struct ibv_cq_init_attr_ex *attr)
{
	WEFT_MESSAGE(ibv_create_cq, ionic_cq_request) request = {};
	WEFT_MESSAGE(ib_uverbs_create_cq_resp, ionic_cq_response) response = {};
	struct ionic_context *context = cq->context;
	int error;

	request.driver.pipe_mask = pd ? pd->placement.pipe_mask : ionic_all_pipes(context);
	error = create_rings(cq, pd, attr->cqe, &request.driver);
	if (error)
		return error;
	error = ibv_cmd_create_cq(&context->verbs.context, attr->cqe, attr->channel,
				  attr->comp_vector, &cq->verbs.cq, &request.core, sizeof(request),
				  &response.core, sizeof(response));
	if (error)
		return error;
	if (response.driver.pipe_mask != request.driver.pipe_mask) {
		ibv_cmd_destroy_cq(&cq->verbs.cq);
		return EPROTO;
	}

	for_each_ring(ring, cq)
		ionic_ring_set_doorbell(&ring->ring, context, context->device.cq_qtype,
					response.driver.cqns[ring - cq->rings]);
	return 0;
}

struct ibv_cq_ex *ionic_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	struct ionic_pd *pd = NULL;
	struct ionic_cq *cq;
	int error;

	if (!check_comp_mask(attr->comp_mask,
			     IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
	    !check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ||
	    !check_comp_mask(attr->wc_flags, IBV_WC_STANDARD_FLAGS))
		return weft_refuse(EOPNOTSUPP);
	if (!attr->cqe || attr->cqe > MAX_ENTRIES)
		return weft_refuse(EINVAL);
	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		if (!attr->parent_domain || attr->parent_domain->context != context)
			return weft_refuse(EINVAL);
		pd = to_pd(attr->parent_domain);
	}

	cq = calloc(1, sizeof(*cq));
	if (!cq)
		return NULL;
	cq->context = to_context(context);
	weft_lock_init(&cq->poll_lock,
		       !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) && !(pd && pd->parent.td));
	pthread_spin_init(&cq->side_lock, PTHREAD_PROCESS_PRIVATE);
	list_head_init(&cq->flushing);
	ionic_set_poll_ops(&cq->verbs.cq_ex);

	error = start(cq, pd, attr);
	if (error) {
		free_cq(cq);
		return weft_refuse(error);
	}
	return &cq->verbs.cq_ex;
}

struct ibv_cq *ionic_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector)
{
	struct ibv_cq_init_attr_ex attr = { .cqe = entries,
					    .channel = channel,
					    .comp_vector = vector };

	return ibv_cq_ex_to_cq(ionic_create_cq_ex(context, &attr));
}

int ionic_destroy_cq(struct ibv_cq *cq)
{
	int error = ibv_cmd_destroy_cq(cq);

	if (!error)
		free_cq(to_cq(cq));
	return error;
}
