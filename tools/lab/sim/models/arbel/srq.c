// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, which are linked lists in the order that software refills them. */
#include "log.h"
#include "models/arbel/hca.h"

#define SRQ_STATE_ERROR 1

struct srq {
	struct object object;
	struct arbel_srq_context context;
	struct dbrec dbrec;
	u64 next_wqe;
	u16 fetched;
	u16 limit; /* 0 when not armed */
};

u32 srq_pd(const struct srq *srq)
{
	return be32_get(srq->context.pd, ARBEL_NUMBER);
}

static bool srq_failed(const struct srq *srq)
{
	return be32_get(srq->context.size_srqn, ARBEL_SRQC_STATE) == SRQ_STATE_ERROR;
}

static bool srq_fail(struct hca *hca, struct srq *srq, const char *why)
{
	log_line("%s: SRQ %#x failed: %s", hca->device.name, srq->object.number, why);
	be32_set(&srq->context.size_srqn, ARBEL_SRQC_STATE, SRQ_STATE_ERROR);
	event_for_queue(hca, ARBEL_EVENT_SRQ_FATAL, srq->object.number);
	return false;
}

static u32 srq_size(const struct arbel_srq_context *context)
{
	return BIT(be32_get(context->size_srqn, ARBEL_SRQC_LOG_SIZE));
}

static u32 srq_stride(const struct arbel_srq_context *context)
{
	return ARBEL_WQE_UNIT << be32_get(context->stride_uar, ARBEL_SRQC_LOG_STRIDE);
}

static bool srq_available(struct hca *hca, struct srq *srq, u16 *count)
{
	u32 posted;

	if (!dbrec_read(hca, &srq->dbrec, &posted))
		return false;
	*count = posted - srq->fetched;
	return *count <= srq_size(&srq->context);
}

bool srq_fetch(struct hca *hca, struct srq *srq, struct tp_recv *wr)
{
	struct arbel_wqe_header wqe[MAX_WQE_SIZE / ARBEL_WQE_UNIT] __aligned(8);
	u32 len = min(srq_stride(&srq->context), sizeof(wqe));
	u16 available;

	if (srq_failed(srq))
		return false;
	if (!srq_available(hca, srq, &available))
		return srq_fail(hca, srq, "bad doorbell record");
	if (!available)
		return false;
	if (!mr_copy(hca, srq_pd(srq), be32toh(srq->context.lkey), srq->next_wqe, wqe, len,
		     TP_LOCAL_READ))
		return srq_fail(hca, srq, "a WQE is outside its region");

	recv_parse(wqe, len, srq->next_wqe, wr);
	srq->fetched++;

	/* Software may reuse the WQE as soon as it completes, so its link is taken now. */
	srq->next_wqe =
		(srq->next_wqe & GENMASK_ULL(63, 32)) | (be32toh(wqe->next) & ARBEL_NEXT_ADDRESS);

	if (available <= srq->limit) {
		srq->limit = 0;
		event_for_queue(hca, ARBEL_EVENT_SRQ_LIMIT, srq->object.number);
	}
	return true;
}

enum arbel_status cmd_sw2hw_srq(struct hca *hca, struct command *cmd)
{
	const struct arbel_srq_context *context = &cmd->in.srq;
	struct srq *srq;

	if (srq_size(context) > BIT(LOG_MAX_WQES) || srq_stride(context) < ARBEL_WQE_MIN_STRIDE)
		return ARBEL_STATUS_BAD_PARAMETER;

	srq = object_create(hca, OBJECT_SRQ, cmd->in_modifier, sizeof(*srq), context);
	if (!srq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	if (!dbrec_hold(hca, &srq->object, &srq->dbrec, ARBEL_DBREC_SRQ,
			be32_get(context->stride_uar, ARBEL_SRQC_UAR), be32toh(context->dbrec))) {
		object_destroy(hca, &srq->object);
		return ARBEL_STATUS_BAD_PARAMETER;
	}

	srq->context = *context;
	srq->next_wqe = be64toh(context->first_wqe);
	srq->fetched = be16toh(context->wqe_counter);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_arm_srq(struct hca *hca, struct command *cmd)
{
	struct srq *srq = object_lookup(hca, OBJECT_SRQ, cmd->in_modifier, cmd);

	if (!srq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	if (cmd->in_param > srq_size(&srq->context))
		return ARBEL_STATUS_BAD_PARAMETER;
	srq->limit = cmd->in_param;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_query_srq(struct hca *hca, struct command *cmd)
{
	struct srq *srq = object_lookup(hca, OBJECT_SRQ, cmd->in_modifier, cmd);
	struct arbel_srq_context *context = &cmd->out.srq;
	u16 available;

	if (!srq)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;

	*context = srq->context;
	context->first_wqe = htobe64(srq->next_wqe);
	context->limit = htobe16(srq->limit);
	context->wqe_count = htobe16(srq_available(hca, srq, &available) ? available : 0);
	context->wqe_counter = htobe16(srq->fetched);
	cmd->out_len = sizeof(*context);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_hw2sw_srq(struct hca *hca, struct command *cmd)
{
	enum arbel_status status = cmd_query_srq(hca, cmd);
	struct object *srq = object_find(hca, OBJECT_SRQ, cmd->in_modifier);

	if (status != ARBEL_STATUS_OK)
		return status;
	if (!object_idle(hca, srq))
		return ARBEL_STATUS_RESOURCE_BUSY;
	object_destroy(hca, srq);
	return ARBEL_STATUS_OK;
}
