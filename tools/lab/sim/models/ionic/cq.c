// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues. They know of consumed entries only what the last doorbell said. */
#include "log.h"
#include "models/ionic/rdma.h"

static void fail(struct rdma_cq *cq, const char *why)
{
	struct ionic_rdma *rdma = cq->object.rdma;

	log_line("%s: CQ %#x failed: %s", rdma->ionic->device.name, cq->object.number, why);
	cq->failed = true;
	rdma->counters[RDMA_CQ_ERRORS]++;
	rdma_event(&cq->object, IONIC_EVENT_CQ_ERROR);
}

/* Entries that are not known to be consumed count as new, or software would sleep on them. */
static void notify(struct rdma_cq *cq)
{
	bool any = cq->armed[IONIC_DB_RING_ARM] && cq->ring.producer > cq->ring.consumer;
	bool solicited =
		cq->armed[IONIC_DB_RING_ARM_SOLICITED] && cq->solicited_end > cq->ring.consumer;

	if (!any && !solicited)
		return;
	memset(cq->armed, 0, sizeof(cq->armed));
	rdma_eq_push(cq->eq, IONIC_EQE_CQ, IONIC_EVENT_COMPLETION, cq->object.number);
}

/* Something like @cqe, but for a slot or a QP that there is not. One at a time leaves room. */
static void push_wild(struct rdma_cq *cq, struct ionic_cqe cqe)
{
	u32 type = be32_get(cqe.owner, IONIC_CQE_TYPE);
	struct ionic_rdma *rdma = cq->object.rdma;

	if (cq->ring.consumer < cq->wild_end ||
	    cq->ring.producer - cq->ring.consumer > cq->ring.mask / 2 ||
	    !device_next_wild_entry(&rdma->ionic->device))
		return;
	if (type == IONIC_CQE_ADMIN)
		cqe.admin.index = UINT16_MAX;
	else if (type == IONIC_CQE_RECEIVE)
		cqe.receive.index_time |= htole64(IONIC_CQE_INDEX);
	else
		cqe.owner |= htobe32(IONIC_CQE_QUEUE);
	if (rdma_ring_write(rdma, &cq->ring, &cqe, sizeof(cqe), "a CQE"))
		cq->wild_end = cq->ring.producer;
}

/* Returns false if the CQ has failed. An error counts as solicited. */
bool rdma_cq_push(struct rdma_cq *cq, struct ionic_cqe *cqe, bool solicited)
{
	if (cq->failed)
		return false;

	push_wild(cq, *cqe);
	if (cq->ring.producer - cq->ring.consumer == cq->ring.mask)
		fail(cq, "it is full");
	else if (!rdma_ring_write(cq->object.rdma, &cq->ring, cqe, sizeof(*cqe), "a CQE"))
		fail(cq, "its memory is gone");
	if (cq->failed)
		return false;

	if (solicited || be32toh(cqe->owner) & IONIC_CQE_ERROR)
		cq->solicited_end = cq->ring.producer;
	notify(cq);
	return true;
}

static void consume(struct rdma_cq *cq, u16 index)
{
	struct rdma_ring *ring = &cq->ring;
	u64 consumer = ring->consumer + ((index - ring->consumer) & ring->mask);

	if (index <= ring->mask && consumer <= ring->producer) {
		ring->consumer = consumer;
		return;
	}

	if (ring->doorbell_page == IONIC_DB_KERNEL_PAGE)
		violation(&cq->object.rdma->ionic->device, "rdma-doorbell",
			  "CQ %#x has not reached index %u", cq->object.number, index);
	fail(cq, "a doorbell consumes entries that were never written");
}

void rdma_cq_doorbell(struct rdma_cq *cq, u32 ring, u16 index)
{
	if (cq->failed)
		return;

	if (ring == IONIC_DB_RING_INDEX) {
		consume(cq, index);
	} else if ((index & cq->ring.mask) != cq->arm_counts[ring]) {
		cq->arm_counts[ring] = index & cq->ring.mask;
		cq->armed[ring] = true;
		notify(cq);
	}
}

/* The pipes take the EQs in turn. */
static struct rdma_cq *create(struct ionic_rdma *rdma, u32 cqn, u32 eqn)
{
	struct rdma_eq *eq = rdma_lookup(rdma, RDMA_EQ, eqn);
	struct rdma_cq *cq;

	if (!eq)
		return NULL;
	if (eqn % rdma_pipes(rdma) != rdma_pipe(rdma, cqn))
		return refuse(rdma->ionic, NULL, "wrong-pipe", "CQ %#x reports to EQ %u", cqn, eqn);

	cq = rdma_create(rdma, RDMA_CQ, cqn, sizeof(*cq));
	if (cq)
		cq->eq = eq;
	return cq;
}

void rdma_cq_destroy(struct rdma_object *object)
{
	rdma_pages_free(object->rdma, &((struct rdma_cq *)object)->ring.pages);
	rdma_free(object);
}

enum ionic_status rdma_cq_create_admin(struct ionic_rdma *rdma,
				       const struct ionic_cmd_rdma_queue *cmd)
{
	struct rdma_cq *cq = create(rdma, le32toh(cmd->version_id), le32toh(cmd->parent));

	if (!cq)
		return IONIC_STATUS_BAD_QID;
	if (rdma_ring_from_command(&cq->object, &cq->ring, cmd, IONIC_CQE_SHIFT, IONIC_CQE_SHIFT))
		return IONIC_STATUS_OK;
	rdma_cq_destroy(&cq->object);
	return IONIC_STATUS_INVALID;
}

enum ionic_admin_status rdma_cmd_create_cq(struct ionic_rdma *rdma,
					   const union rdma_command *command)
{
	const struct ionic_admin_create_cq *given = &command->create_cq;
	struct rdma_cq *cq = create(rdma, le32toh(given->cqn), le32toh(given->eq));

	if (!cq)
		return IONIC_ADMIN_BAD_INDEX;
	if (rdma_ring_shape(&cq->ring, given->shape.depth_shift, given->shape.stride_shift,
			    IONIC_CQE_SHIFT, IONIC_CQE_SHIFT) &&
	    rdma_ring_place(&cq->object, &cq->ring, &given->pages, given->shape.page_shift,
			    le16toh(given->doorbell_page)))
		return IONIC_ADMIN_OK;
	rdma_cq_destroy(&cq->object);
	return IONIC_ADMIN_BAD_ATTRIBUTE;
}

enum ionic_admin_status rdma_cmd_destroy_cq(struct ionic_rdma *rdma,
					    const union rdma_command *command)
{
	struct rdma_object *cq = rdma_lookup(rdma, RDMA_CQ, le32toh(command->destroy.number));

	if (!cq)
		return IONIC_ADMIN_BAD_INDEX;
	if (cq->users)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_STATE, "object-in-use",
			      "CQ %#x is destroyed with %u users", cq->number, cq->users);
	rdma_cq_destroy(cq);
	return IONIC_ADMIN_OK;
}
