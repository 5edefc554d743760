// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues: arming, overrun and resizing. */
#include "log.h"
#include "models/arbel/hca.h"

#define NOT_FIRED (-1)

struct cq {
	struct object object;
	struct arbel_cq_context context;
	struct ring ring;
	struct object *eq;
	struct dbrec consumer_dbrec;
	struct dbrec arm_dbrec;
	u32 solicited_end; /* the producer's index after the latest solicited entry */
	u32 wild_end; /* and after the latest wild one */
	enum arbel_cq_arm armed; /* or 0 */
	int armed_sequence;
	int fired_sequence;
};

static void cq_fire(struct hca *hca, struct cq *cq)
{
	cq->armed = 0;
	cq->fired_sequence = cq->armed_sequence;
	event_completion(hca, cq->eq->number, cq->object.number);
}

static void cq_fail(struct hca *hca, struct cq *cq, enum arbel_ring_status status)
{
	struct arbel_eqe eqe = { .type = ARBEL_EVENT_CQ_ERROR };
	bool overrun = status == ARBEL_RING_OVERRUN;

	log_line("%s: CQ %#x %s", hca->device.name, cq->object.number,
		 overrun ? "has overrun" : "cannot be reached through its key or doorbell records");
	be32_set(&cq->context.flags, ARBEL_RING_STATUS, status);
	eqe.queue.number = htobe32(cq->object.number);
	eqe.queue.syndrome = overrun ? ARBEL_EQE_CQ_OVERRUN : ARBEL_EQE_CQ_ACCESS;
	event_raise(hca, &eqe);
}

static bool cq_failed(const struct cq *cq)
{
	return be32_get(cq->context.flags, ARBEL_RING_STATUS) != ARBEL_RING_OK;
}

static enum arbel_ring_status cq_write(struct hca *hca, struct cq *cq, struct arbel_cqe *cqe)
{
	struct ring *ring = &cq->ring;

	/* The record matters only when the last value read from it leaves no room. */
	if (ring->producer - ring->consumer >= ring->size &&
	    !(be32toh(cq->context.flags) & ARBEL_RING_IGNORE_OVERRUN)) {
		if (!dbrec_read(hca, &cq->consumer_dbrec, &ring->consumer))
			return ARBEL_RING_WRITE_FAILED;
		if (ring->producer - ring->consumer >= ring->size)
			return ARBEL_RING_OVERRUN;
	}
	return ring_access(hca, ring, cqe, true) ? ARBEL_RING_OK : ARBEL_RING_WRITE_FAILED;
}

/* Something like @cqe, but for a QP or a WQE that there is not. One at a time leaves room. */
static void cq_write_wild(struct hca *hca, struct cq *cq, struct arbel_cqe cqe)
{
	unsigned int number;

	if ((s32)(cq->ring.consumer - cq->wild_end) < 0)
		return;
	number = device_next_wild_entry(&hca->device);
	if (!number)
		return;
	if (number % 3)
		cqe.wqe ^= htobe32(BIT(30));
	else
		cqe.qpn = UINT32_MAX;
	if (cq_write(hca, cq, &cqe) == ARBEL_RING_OK)
		cq->wild_end = ++cq->ring.producer;
}

bool cq_push(struct hca *hca, struct cq *cq, struct arbel_cqe *cqe, bool solicited)
{
	enum arbel_ring_status status;

	if (cq_failed(cq))
		return false;

	cq_write_wild(hca, cq, *cqe);
	status = cq_write(hca, cq, cqe);
	if (status != ARBEL_RING_OK) {
		cq_fail(hca, cq, status);
		return false;
	}

	cq->ring.producer++;
	if (solicited)
		cq->solicited_end = cq->ring.producer;
	if (cq->armed == ARBEL_CQ_ARM_NEXT || (cq->armed && solicited))
		cq_fire(hca, cq);
	return true;
}

void cq_doorbell(struct hca *hca, u32 uar, u32 command, u32 consumer)
{
	struct cq *cq = object_find(hca, OBJECT_CQ, FIELD_GET(ARBEL_CQ_DB_CQN, command));
	int sequence = FIELD_GET(ARBEL_CQ_DB_SEQUENCE, command);
	u32 arm = FIELD_GET(ARBEL_CQ_DB_COMMAND, command), recorded, waiting;

	if (!cq || be32_get(cq->context.size_uar, ARBEL_RING_UAR) != uar || cq_failed(cq) ||
	    (arm != ARBEL_CQ_ARM_SOLICITED && arm != ARBEL_CQ_ARM_NEXT))
		return;

	/* Software had not yet seen the last event when it rang, and will ring again. */
	if (sequence == cq->fired_sequence)
		return;
	if (!dbrec_read(hca, &cq->arm_dbrec, &recorded)) {
		cq_fail(hca, cq, ARBEL_RING_WRITE_FAILED);
		return;
	}

	cq->armed = max(cq->armed, arm);
	cq->armed_sequence = sequence;

	/* Entries that software has not polled count as new, or it would sleep on them. */
	waiting = cq->ring.producer - consumer;
	if (cq->armed == ARBEL_CQ_ARM_NEXT ? waiting :
					     cq->ring.producer - cq->solicited_end < waiting)
		cq_fire(hca, cq);
}

static void cq_set_buffer(struct cq *cq, const struct arbel_cq_context *from)
{
	u32 log_size = be32_get(from->size_uar, ARBEL_RING_LOG_SIZE);

	cq->context.start_hi = from->start_hi;
	cq->context.start_lo = from->start_lo;
	cq->context.lkey = from->lkey;
	be32_set(&cq->context.size_uar, ARBEL_RING_LOG_SIZE, log_size);

	cq->ring.start = be32_pair(from->start_hi, from->start_lo);
	cq->ring.lkey = be32toh(from->lkey);
	cq->ring.size = BIT(log_size);
}

enum arbel_status cmd_sw2hw_cq(struct hca *hca, struct command *cmd)
{
	const struct arbel_cq_context *context = &cmd->in.cq;
	struct object *eq = object_lookup(hca, OBJECT_EQ, be32toh(context->eqn), cmd);
	u32 uar = be32_get(context->size_uar, ARBEL_RING_UAR);
	struct cq *cq;

	if (!eq)
		return ARBEL_STATUS_BAD_RESOURCE;
	if (be32_get(context->size_uar, ARBEL_RING_LOG_SIZE) > LOG_MAX_CQES)
		return ARBEL_STATUS_BAD_PARAMETER;

	cq = object_create(hca, OBJECT_CQ, cmd->in_modifier, sizeof(*cq), context);
	if (!cq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	if (!dbrec_hold(hca, &cq->object, &cq->consumer_dbrec, ARBEL_DBREC_CQ_CI, uar,
			be32toh(context->ci_dbrec)) ||
	    !dbrec_hold(hca, &cq->object, &cq->arm_dbrec, ARBEL_DBREC_CQ_ARM, uar,
			be32toh(context->arm_dbrec))) {
		object_destroy(hca, &cq->object);
		return ARBEL_STATUS_BAD_PARAMETER;
	}

	cq->context = *context;
	cq->ring.translated = be32toh(context->flags) & ARBEL_RING_TRANSLATE;
	cq->ring.pd = be32_get(context->pd, ARBEL_NUMBER);
	cq_set_buffer(cq, context);
	cq->fired_sequence = NOT_FIRED;
	cq->eq = eq;
	eq->users++;
	return ARBEL_STATUS_OK;
}

/* The producer's counter runs on, and simply takes the new mask. */
enum arbel_status cmd_resize_cq(struct hca *hca, struct command *cmd)
{
	struct cq *cq = object_lookup(hca, OBJECT_CQ, cmd->in_modifier, cmd);
	u32 log_size = be32_get(cmd->in.cq.size_uar, ARBEL_RING_LOG_SIZE);

	if (!cq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	if (cmd->op_modifier != ARBEL_OPMOD_RESIZE_CQ)
		return refuse(hca, ARBEL_STATUS_BAD_OPCODE, "parameter",
			      "RESIZE_CQ with modifier %u", cmd->op_modifier);
	if (log_size > LOG_MAX_CQES)
		return ARBEL_STATUS_BAD_PARAMETER;
	if (cq_failed(cq) || !dbrec_read(hca, &cq->consumer_dbrec, &cq->ring.consumer))
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	if (cq->ring.producer - cq->ring.consumer >= BIT(log_size))
		return ARBEL_STATUS_CQ_TOO_SMALL;

	cq_set_buffer(cq, &cmd->in.cq);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_query_cq(struct hca *hca, struct command *cmd)
{
	struct cq *cq = object_lookup(hca, OBJECT_CQ, cmd->in_modifier, cmd);
	struct arbel_cq_context *context = &cmd->out.cq;

	if (!cq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;

	*context = cq->context;
	context->last_solicited = htobe32(cq->solicited_end);
	context->consumer = htobe32(cq->ring.consumer);
	context->producer = htobe32(cq->ring.producer);
	cmd->out_len = sizeof(*context);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_hw2sw_cq(struct hca *hca, struct command *cmd)
{
	enum arbel_status status = cmd_query_cq(hca, cmd);
	struct cq *cq = object_find(hca, OBJECT_CQ, cmd->in_modifier);

	if (status != ARBEL_STATUS_OK)
		return status;
	if (!object_idle(hca, &cq->object))
		return ARBEL_STATUS_RESOURCE_BUSY;

	cq->eq->users--;
	object_destroy(hca, &cq->object);
	return ARBEL_STATUS_OK;
}
