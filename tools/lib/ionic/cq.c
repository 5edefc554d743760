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
#include <sys/param.h>

#include "ionic.h"

#include <weft/purge.h>

#define RING_ENTRIES (BIT(IONIC_MAX_DEPTH_SHIFT) - 1 - IONIC_CQ_GRACE)

/* Up to this size, a CQ can spare as many entries as it has. Most then need no extension. */
#define MOST_SPARE 2048

#define TIMESTAMPS \
	(IBV_WC_EX_WITH_COMPLETION_TIMESTAMP | IBV_WC_EX_WITH_COMPLETION_TIMESTAMP_WALLCLOCK)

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

static void arm_locked(struct ionic_pipe_cq *ring)
{
	enum ionic_db_ring which = ring->cq->armed_with;

	/* Entries that the device thinks unread would raise the event at once. */
	update_ci_locked(ring);
	ionic_ring_doorbell(&ring->ring, which, ++ring->arms[which]);
}

int ionic_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	struct ionic_cq *cq = to_cq(ibcq);
	struct ionic_pipe_cq *first = &cq->rings[__builtin_ctz(cq->pipe_mask)], *ring = first;
	bool flushing;

	pthread_spin_lock(&cq->side_lock);
	cq->armed = true;
	cq->armed_with = solicited_only ? IONIC_DB_RING_ARM_SOLICITED : IONIC_DB_RING_ARM;
	flushing = !list_empty(&cq->flushing);
	do {
		arm_locked(ring);
		ring = ionic_next_ring(ring);
	} while (ring != first);
	unlock_doorbells(cq);
	if (flushing)
		ionic_flush_notify(cq);
	return 0;
}

static void *purge_written(void *wq, uint32_t index)
{
	struct ionic_pipe_cq *ring = ((struct ionic_wq *)wq)->cq_ring;

	if (!ionic_cqe_written(ring, index))
		return NULL;
	/* The rest of an entry is valid only once its colour has been seen. */
	udma_from_device_barrier();
	return ionic_cqe_at(ring, index);
}

static bool purge_drop(void *queue, const void *entry)
{
	uint32_t owner = be32toh(((const struct ionic_cqe *)entry)->owner);
	const struct ionic_wq *wq = queue;

	return FIELD_GET(IONIC_CQE_QUEUE, owner) == wq->qpn && ionic_cqe_side(owner) == wq->side;
}

static const struct weft_purge_ops purge_ops = {
	.written = purge_written,
	.drop = purge_drop,
	.size = sizeof(struct ionic_cqe),
	.owner_byte = IONIC_CQE_COLOR_BYTE,
	.owner_mask = IONIC_CQE_COLOR,
};

/* Removes the entries of a queue that the device has stopped using. Needs the poll_lock. */
void ionic_cq_clean(struct ionic_wq *wq)
{
	struct ionic_pipe_cq *ring = wq->cq_ring;
	uint32_t consumed = weft_purge_cq(&purge_ops, wq, ring->consumed, ring->ring.mask + 1);

	if (consumed != ring->consumed) {
		atomic_store_explicit(&ring->consumed, consumed, memory_order_release);
		ionic_cq_update_ci(ring);
	}
}

/*
 * Makes a ring for each of the CQ's pipes, with @promised entries for the program and at least
 * @spare more. @rings start zeroed, and need ionic_cq_destroy_rings() even if this fails.
 */
int ionic_cq_create_rings(struct ionic_cq *cq, struct ionic_pipe_cq *rings, uint32_t promised,
			  uint32_t spare, struct ionic_cq_request *request)
{
	request->pipe_mask = cq->pipe_mask;
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		struct ionic_pipe_cq *ring = &rings[pipe];
		int error;

		if (!(cq->pipe_mask & BIT(pipe)))
			continue;
		ring->cq = cq;
		error = ionic_ring_create(&ring->ring, cq->pd, IONIC_RESOURCE_CQ, promised + spare,
					  IONIC_CQE_SHIFT);
		if (error)
			return error;
		ring->credits = ring->ring.mask - IONIC_CQ_MARGIN;
		ring->room = ring->credits - promised;
		set_ci_limit(ring);
		request->rings[pipe] = ionic_ring_describe(&ring->ring);
	}
	return 0;
}

/* Has the rings polled and armed with the CQ, once the kernel has numbered them. */
int ionic_cq_add_rings(struct ionic_cq *cq, struct ionic_pipe_cq *rings,
		       const struct ionic_cq_response *response)
{
	struct ionic_pipe_cq *first = &cq->rings[__builtin_ctz(cq->pipe_mask)];

	if (response->pipe_mask != cq->pipe_mask)
		return EPROTO;

	pthread_spin_lock(&cq->side_lock);
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		struct ionic_pipe_cq *ring = &rings[pipe];

		if (!ring->cq)
			continue;
		ionic_ring_set_doorbell(&ring->ring, cq->context, cq->context->device.cq_qtype,
					response->cqns[pipe]);
		/* The CQ's first ring comes first, and so begins as a circle of one. */
		ring->next = first->next;
		atomic_store_explicit(&first->next, ring, memory_order_release);
		if (cq->armed)
			arm_locked(ring);
	}
	unlock_doorbells(cq);
	return 0;
}

void ionic_cq_destroy_rings(struct ionic_pipe_cq *rings)
{
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++)
		ionic_ring_destroy(&rings[pipe].ring);
}

static void free_cq(struct ionic_cq *cq)
{
	ionic_cq_free_extensions(cq);
	ionic_cq_destroy_rings(cq->rings);
	free(cq);
}

static int start(struct ionic_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	WEFT_MESSAGE(ibv_create_cq, ionic_cq_request) request = {};
	WEFT_MESSAGE(ib_uverbs_create_cq_resp, ionic_cq_response) response = {};
	uint32_t promised = cq->large ? 0 : attr->cqe;
	uint32_t spare = MIN(MIN(attr->cqe, MOST_SPARE), RING_ENTRIES - promised) + IONIC_CQ_GRACE;
	int error;

	error = ionic_cq_create_rings(cq, cq->rings, promised, spare, &request.driver);
	if (error)
		return error;
	error = ibv_cmd_create_cq(&cq->context->verbs.context, MAX(promised, 1), attr->channel,
				  attr->comp_vector, &cq->verbs.cq, &request.core, sizeof(request),
				  &response.core, sizeof(response));
	if (error)
		return error;
	if (cq->large)
		cq->verbs.cq.cqe = attr->cqe;
	error = ionic_cq_add_rings(cq, cq->rings, &response.driver);
	if (error)
		ibv_cmd_destroy_cq(&cq->verbs.cq);
	return error;
}

struct ibv_cq_ex *ionic_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;
	uint64_t fields = IBV_WC_STANDARD_FLAGS | (to_context(context)->clock ? TIMESTAMPS : 0);
	struct ionic_pd *pd = NULL;
	struct ionic_cq *cq;
	int error;

	if (!check_comp_mask(attr->comp_mask,
			     IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
	    !check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ||
	    !check_comp_mask(attr->wc_flags, fields))
		return weft_refuse(EOPNOTSUPP);
	if (!attr->cqe || attr->cqe > IONIC_MAX_CQ_ENTRIES)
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
	cq->pd = pd;
	cq->pipe_mask = pd ? pd->placement.pipe_mask : ionic_all_pipes(cq->context);
	cq->comp_vector = attr->comp_vector;
	cq->large = attr->cqe > RING_ENTRIES;
	cq->poll_first = &cq->rings[__builtin_ctz(cq->pipe_mask)];
	weft_lock_init(&cq->poll_lock,
		       !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) && !(pd && pd->parent.td));
	pthread_spin_init(&cq->side_lock, PTHREAD_PROCESS_PRIVATE);
	list_head_init(&cq->flushing);
	ionic_set_poll_ops(&cq->verbs.cq_ex);

	error = start(cq, attr);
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
	int error = ionic_cq_destroy_extensions(to_cq(cq));

	if (error)
		return error;
	error = ibv_cmd_destroy_cq(cq);
	if (!error)
		free_cq(to_cq(cq));
	return error;
}
