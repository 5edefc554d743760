// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The shape and the memory of a send or receive queue. */
#include <sys/param.h>

#include "ionic.h"

/* Keeps a ring's size within the 32 bits that describe it, and a count of segments within 8. */
#define MAX_STRIDE_SHIFT 12

static size_t table_size(const struct ionic_wq *wq)
{
	return wq->spec_sges > IONIC_PLAIN_SGES ? sizeof(union ionic_payload) : 0;
}

static uint32_t stride_shift_for(const struct ionic_wq *wq, uint32_t sges, uint32_t inline_bytes,
				 size_t doorbell)
{
	uint64_t list = table_size(wq) + (uint64_t)sges * sizeof(struct ionic_sge);
	uint64_t size = IONIC_WQE_PAYLOAD_OFFSET + MAX(list, inline_bytes) + doorbell;

	return MAX(IONIC_WQE_MIN_STRIDE_SHIFT, 64 - __builtin_clzll(size - 1));
}

/*
 * Returns the stride for a queue's requests, or 0 if they cannot fit. Clears the flag for the
 * express doorbell in *@cmb if that is out of reach and not insisted on.
 */
static uint32_t choose_stride(struct ionic_wq *wq, const struct ionic_context *context,
			      uint32_t sges, uint32_t inline_bytes, uint8_t *cmb)
{
	uint32_t limit = MIN(context->device.max_stride_shift, MAX_STRIDE_SHIFT);
	uint32_t spec = context->device.max_spec_sges;
	uint32_t shift;

	if (spec >= MAX(sges, IONIC_PLAIN_SGES) && spec <= IONIC_LENGTHS16_SGES)
		wq->spec_sges = sges > IONIC_PLAIN_SGES ? spec : IONIC_PLAIN_SGES;
	if (stride_shift_for(wq, sges, inline_bytes, 0) > limit)
		wq->spec_sges = 0;

	if (*cmb & IONIC_USE_EXPRESS) {
		uint32_t strides = ionic_express_strides(context, wq->side);
		bool insist = *cmb & IONIC_USE_CMB_OR_FAIL;

		for (shift = stride_shift_for(wq, sges, inline_bytes, IONIC_EXPRESS_BYTES);
		     shift <= limit; shift++) {
			if (strides & BIT(shift))
				return shift;
			if (!insist)
				break;
		}
		if (insist)
			return 0;
		*cmb &= ~IONIC_USE_EXPRESS;
	}

	shift = stride_shift_for(wq, sges, inline_bytes, 0);
	return shift <= limit ? shift : 0;
}

/*
 * @wq starts zeroed, and needs ionic_wq_destroy() even if this fails. *@cmb receives the flags to
 * pass to the kernel.
 */
int ionic_wq_create(struct ionic_wq *wq, enum ionic_side side, struct ionic_pd *pd,
		    const struct ibv_qp_cap *cap, uint8_t *cmb)
{
	struct ionic_context *context = to_context(pd->verbs.context);
	bool sends = side == IONIC_SEND;
	uint32_t shift;
	int error;

	wq->side = side;
	weft_lock_init(&wq->lock, !pd->parent.td);
	list_node_init(&wq->flush_node);

	*cmb = pd->placement.cmb[side];
	shift = choose_stride(wq, context, sends ? cap->max_send_sge : cap->max_recv_sge,
			      sends ? cap->max_inline_data : 0, cmb);
	if (!shift)
		return EINVAL;
	error = ionic_ring_create(&wq->ring, pd, sends ? IONIC_RESOURCE_SQ : IONIC_RESOURCE_RQ,
				  sends ? cap->max_send_wr : cap->max_recv_wr, shift);
	if (error)
		return error;

	wq->requests = calloc(wq->ring.mask + 1, sizeof(*wq->requests));
	return wq->requests ? 0 : ENOMEM;
}

/* Finishes @wq with what the kernel has granted. */
int ionic_wq_place(struct ionic_wq *wq, struct ionic_context *context,
		   const struct ionic_qp_response *response, uint8_t requested)
{
	bool sends = wq->side == IONIC_SEND;
	uint8_t qtype = sends ? context->device.sq_qtype : context->device.rq_qtype;
	uint8_t granted = sends ? response->sq_cmb : response->rq_cmb;
	uint64_t offset = sends ? response->sq_cmb_offset : response->rq_cmb_offset;
	uint8_t forms = IONIC_USE_CMB | IONIC_USE_EXPRESS;

	granted = granted & IONIC_USE_CMB ? granted & forms : 0;
	if (granted & ~requested)
		return EPROTO;
	/* Linux's own driver falls back to host memory even when it is told not to. */
	if (requested & IONIC_USE_CMB_OR_FAIL && granted != (requested & forms))
		return ENOMEM;

	wq->qpn = response->qpn;
	ionic_ring_set_doorbell(&wq->ring, context, qtype, wq->qpn);
	wq->max_inline = BIT(wq->ring.stride_shift) - IONIC_WQE_PAYLOAD_OFFSET;
	if (granted & IONIC_USE_EXPRESS) {
		wq->express = wq->ring.db_qid | FIELD_PREP(IONIC_DB_QTYPE, qtype) |
			      IONIC_EXPRESS_SET_INDEX | IONIC_EXPRESS_SCHEDULE;
		wq->max_inline -= IONIC_EXPRESS_BYTES;
	}
	wq->max_sges = (wq->max_inline - table_size(wq)) / sizeof(struct ionic_sge);
	if (wq->spec_sges)
		wq->max_sges = MIN(wq->max_sges, wq->spec_sges);

	if (!granted)
		return 0;
	wq->cmb = ionic_map_shared(context, ionic_ring_size(&wq->ring), offset);
	return wq->cmb ? 0 : errno;
}

/* Lets @wq go one deeper than it has been, unless it is full. The caller holds its lock. */
bool ionic_wq_take_credit(struct ionic_wq *wq)
{
	if (wq->cq_credits == wq->ring.mask)
		return false;
	wq->cq_credits++;
	ionic_cq_take_credits(wq->cq_ring, 1);
	return true;
}

/* Makes @wq as new, as a reset has done in the device. The caller holds the CQ's poll_lock. */
void ionic_wq_reset(struct ionic_wq *wq)
{
	weft_lock(&wq->lock);
	/* Old slots have the colour of a first lap, or still belong to the device. */
	memset(wq->ring.memory, 0, ionic_ring_size(&wq->ring));
	memset(wq->requests, 0, (wq->ring.mask + 1) * sizeof(*wq->requests));
	wq->head = 0;
	wq->tail = 0;
	wq->msn = 0;
	wq->resuming = false;
	wq->failed = false;
	ionic_flush_cancel(wq);
	weft_unlock(&wq->lock);
}

void ionic_wq_destroy(struct ionic_wq *wq)
{
	if (wq->cmb)
		munmap(wq->cmb, ionic_ring_size(&wq->ring));
	ionic_ring_destroy(&wq->ring);
	free(wq->requests);
}
