// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Event queues. The device is never told how far the driver has read, so it just writes on. */
#include "log.h"
#include "models/ionic/rdma.h"

enum ionic_status rdma_eq_create(struct ionic_rdma *rdma, const struct ionic_cmd_rdma_queue *cmd)
{
	u32 vector = le32toh(cmd->parent);
	struct rdma_eq *eq;

	if (vector >= rdma->ionic->vectors)
		return refuse(rdma->ionic, IONIC_STATUS_INVALID, "parameter",
			      "an EQ is on vector %u", vector);

	eq = rdma_create(rdma, RDMA_EQ, le32toh(cmd->version_id), sizeof(*eq));
	if (!eq)
		return IONIC_STATUS_BAD_QID;
	if (!rdma_ring_from_command(&eq->object, &eq->ring, cmd, IONIC_EQE_SHIFT,
				    IONIC_EQE_SHIFT)) {
		rdma_free(&eq->object);
		return IONIC_STATUS_INVALID;
	}
	eq->vector = vector;
	return IONIC_STATUS_OK;
}

void rdma_eq_push(struct rdma_eq *eq, enum ionic_eqe_type type, u8 code, u32 queue)
{
	__be32 eqe = be32_field(IONIC_EQE_QUEUE, queue) | be32_field(IONIC_EQE_CODE, code) |
		     be32_field(IONIC_EQE_TYPE, type);
	__be32 wild = eqe | htobe32(IONIC_EQE_QUEUE);
	struct ionic *ionic = eq->object.rdma->ionic;

	if (device_next_wild_entry(&ionic->device))
		rdma_ring_write(eq->object.rdma, &eq->ring, &wild, sizeof(wild), "an EQE");
	if (!rdma_ring_write(eq->object.rdma, &eq->ring, &eqe, sizeof(eqe), "an EQE"))
		return;

	/* The card would say nothing. Programs cause events, so this is not the driver's fault. */
	if (ionic_interrupt(ionic, eq->vector) == eq->ring.mask + 2)
		log_line("%s: EQ %u is full, and loses events", ionic->device.name,
			 eq->object.number);
}

/* Reports an asynchronous event of a QP or CQ, on the first EQ of its pipe. */
void rdma_event(const struct rdma_object *queue, u8 code)
{
	struct rdma_eq *eq =
		rdma_lookup(queue->rdma, RDMA_EQ, rdma_pipe(queue->rdma, queue->number));

	if (eq)
		rdma_eq_push(eq, queue->kind == RDMA_QP ? IONIC_EQE_QP : IONIC_EQE_CQ, code,
			     queue->number);
}

void ionic_rdma_flood(struct ionic *ionic, unsigned int count)
{
	struct rdma_eq *eq = rdma_lookup(ionic->rdma, RDMA_EQ, 0);

	ionic->rdma->misbehaved = true;
	while (eq && count--)
		rdma_eq_push(eq, IONIC_EQE_QP, IONIC_EVENT_ESTABLISHED, FIELD_MAX(IONIC_EQE_QUEUE));
}
