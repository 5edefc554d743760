// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The kernel's data path, second half: polling and arming completion queues.
 *
 * A receive has an entry of its own. An entry for a send queue only settles
 * requests, any number of them and not always the oldest, and the consumer's
 * completions are then made from the queue's own records, in order.
 */
#include <linux/etherdevice.h>
#include <linux/if_vlan.h>
#include <weft/purge.h>

#include "verbs.h"

/* The room that is left for the consumer's completions. */
struct ionic_harvest {
	struct ib_wc *next;
	struct ib_wc *end;
};

static noinline void ionic_wc_fail(struct ib_wc *wc, u32 status)
{
	static const u8 statuses[] = {
		[IONIC_CQE_LOCAL_LENGTH] = IB_WC_LOC_LEN_ERR,
		[IONIC_CQE_LOCAL_OPERATION] = IB_WC_LOC_QP_OP_ERR,
		[IONIC_CQE_LOCAL_PROTECTION] = IB_WC_LOC_PROT_ERR,
		[IONIC_CQE_FLUSH] = IB_WC_WR_FLUSH_ERR,
		[IONIC_CQE_MEMORY_MANAGEMENT] = IB_WC_MW_BIND_ERR,
		[IONIC_CQE_BAD_RESPONSE] = IB_WC_BAD_RESP_ERR,
		[IONIC_CQE_LOCAL_ACCESS] = IB_WC_LOC_ACCESS_ERR,
		[IONIC_CQE_REMOTE_REQUEST] = IB_WC_REM_INV_REQ_ERR,
		[IONIC_CQE_REMOTE_ACCESS] = IB_WC_REM_ACCESS_ERR,
		[IONIC_CQE_REMOTE_OPERATION] = IB_WC_REM_OP_ERR,
		[IONIC_CQE_RETRIES] = IB_WC_RETRY_EXC_ERR,
		[IONIC_CQE_RNR_RETRIES] = IB_WC_RNR_RETRY_EXC_ERR,
		[IONIC_CQE_BAD_SEGMENTS] = IB_WC_LOC_QP_OP_ERR,
	};
	bool known = status < ARRAY_SIZE(statuses) && statuses[status] != IB_WC_SUCCESS;

	wc->status = known ? statuses[status] : IB_WC_GENERAL_ERR;
	wc->vendor_err = status;
}

/* A failure is never IONIC_CQE_OK, whatever number the device gives it. */
static u8 ionic_cqe_status(const struct ionic_cqe *cqe, u32 owner)
{
	u32 status;

	if (likely(!(owner & IONIC_CQE_ERROR)))
		return IONIC_CQE_OK;
	status = be32_to_cpu(cqe->status_length);
	return status && status < U8_MAX ? status : U8_MAX;
}

static unsigned long ionic_cqe_key(u32 owner)
{
	return weft_wq_key(FIELD_GET(IONIC_CQE_QUEUE, owner),
			   FIELD_GET(IONIC_CQE_TYPE, owner) != IONIC_CQE_RECEIVE);
}

/* From here on software completes the queue's requests. */
static noinline void ionic_begin_flush(struct ionic_wq *wq)
{
	weft_wq_stop_locked(&wq->core);
	wq->flushing = true;
}

/* Frees the slots of receives that have completed, now that no older one is in their way. */
static noinline void ionic_skip_early(struct ionic_wq *rq)
{
	while (rq->early_count &&
	       __test_and_clear_bit(rq->core.requests.tail & rq->ring.mask, rq->early)) {
		weft_wr_fifo_pop(&rq->core.requests, rq->core.requests.tail);
		rq->early_count--;
	}
}

/* This and the next two return false if they ran out of room before the queue did of work. */
static noinline bool ionic_flush(struct ionic_wq *wq, struct ionic_harvest *harvest)
{
	struct weft_wr_fifo *requests = &wq->core.requests;

	while (weft_wr_fifo_outstanding(requests)) {
		/* One that failed while earlier ones were under way keeps its own reason. */
		u8 status = wq->sends ? wq->sends[requests->tail & wq->ring.mask].status : 0;

		if (!weft_wq_flush(&wq->core, harvest->next, harvest->next != harvest->end))
			return false;
		if (status)
			ionic_wc_fail(harvest->next, status);
		harvest->next++;
		ionic_skip_early(wq);
	}
	return true;
}

static __always_inline bool ionic_retire_sends(struct ionic_wq *sq, struct ionic_harvest *harvest)
{
	struct ionic_messages *messages = &sq->messages;
	u32 left;

	for (left = weft_wr_fifo_outstanding(&sq->core.requests); left; left--) {
		struct ionic_send send = sq->sends[sq->core.requests.tail & sq->ring.mask];
		bool counted = send.stage == IONIC_AWAITS_COUNT;
		struct ib_wc *wc = harvest->next;
		u64 wr_id;

		if (counted ? messages->retired == messages->ended : send.stage != IONIC_SETTLED)
			break;
		if (counted && messages->retired + 1 == messages->ended)
			send.status = messages->last_status;
		if (unlikely(wc == harvest->end) && (send.signaled || send.status))
			return false;

		messages->retired += counted;
		wr_id = weft_wr_fifo_pop(&sq->core.requests, sq->core.requests.tail);
		if (!send.signaled && likely(!send.status))
			continue;

		wc->wr_id = wr_id;
		wc->qp = sq->core.qp;
		wc->status = IB_WC_SUCCESS;
		wc->opcode = send.wc_opcode;
		wc->byte_len = send.length;
		wc->wc_flags = 0;
		harvest->next++;
		if (likely(!send.status))
			continue;

		ionic_wc_fail(wc, send.status);
		/* A flush is left over from before the queue resumed, and stops nothing. */
		if (send.status != IONIC_CQE_FLUSH) {
			ionic_begin_flush(sq);
			return ionic_flush(sq, harvest);
		}
	}
	return true;
}

static noinline bool ionic_catch_up(struct ionic_wq *wq, struct ionic_harvest *harvest)
{
	if (wq->flushing)
		return ionic_flush(wq, harvest);
	return !wq->sends || ionic_retire_sends(wq, harvest);
}

static bool ionic_is_outstanding(const struct ionic_wq *wq, u32 slot)
{
	return slot <= wq->ring.mask &&
	       ((slot - wq->core.requests.tail) & wq->ring.mask) <
	       weft_wr_fifo_outstanding(&wq->core.requests);
}

/* From here down to ionic_consume(), false means an entry for no outstanding request. */
static __always_inline bool ionic_settle_messages(struct ionic_wq *sq, const struct ionic_cqe *cqe,
						  u8 status)
{
	struct ionic_messages *messages = &sq->messages;
	u32 more = (be32_to_cpu(cqe->send.msn) - messages->ended) & sq->ring.mask;

	/* The count is that of messages ended, so it must rise, and not past those posted. */
	if (unlikely(more - 1 >= READ_ONCE(messages->posted) - messages->ended))
		return false;
	/* An error is the last thing that counts, even while it waits behind a local request. */
	if (likely(!messages->last_status)) {
		messages->ended += more;
		messages->last_status = status;
	}
	return true;
}

static bool ionic_settle_local(struct ionic_wq *sq, const struct ionic_cqe *cqe, u8 status)
{
	u32 slot = le64_get_bits(cqe->send.index_time, IONIC_CQE_INDEX) & sq->ring.mask;
	struct ionic_send *send = &sq->sends[slot];

	if (unlikely(!ionic_is_outstanding(sq, slot)))
		return false;
	/* A request for the wire can fail here, before it is a message, but not succeed. */
	if (send->stage == IONIC_AWAITS_ENTRY || status) {
		send->stage = IONIC_SETTLED;
		send->status = status;
	}
	return true;
}

/* The interface lets receives complete in any order, but their slots are reused in order. */
static __always_inline bool ionic_retire_recv(struct ionic_wq *rq, u32 slot, u64 *wr_id)
{
	if (unlikely(!ionic_is_outstanding(rq, slot)))
		return false;

	if (unlikely(slot != (rq->core.requests.tail & rq->ring.mask))) {
		if (__test_and_set_bit(slot, rq->early))
			return false;
		rq->early_count++;
		*wr_id = rq->core.requests.wr_ids[slot];
		return true;
	}
	*wr_id = weft_wr_fifo_pop(&rq->core.requests, rq->core.requests.tail);
	if (unlikely(rq->early_count))
		ionic_skip_early(rq);
	return true;
}

static void ionic_decode_datagram(const struct ionic_cqe *cqe, u32 source, struct ib_wc *wc)
{
	u16 tag = be16_to_cpu(cqe->receive.vlan);

	wc->wc_flags |= IB_WC_GRH | IB_WC_WITH_SMAC | IB_WC_WITH_NETWORK_HDR_TYPE |
			(source & IONIC_CQE_VLAN ? IB_WC_WITH_VLAN : 0);
	wc->network_hdr_type = source & IONIC_CQE_IPV4 ? RDMA_NETWORK_IPV4 : RDMA_NETWORK_IPV6;
	ether_addr_copy(wc->smac, cqe->receive.mac);
	wc->vlan_id = tag & VLAN_VID_MASK;
	wc->sl = tag >> VLAN_PRIO_SHIFT;
	wc->slid = 0;
	wc->dlid_path_bits = 0;
	wc->pkey_index = 0;
	wc->port_num = IONIC_PORT;
}

static __always_inline bool ionic_complete_recv(struct ionic_wq *rq, const struct ionic_cqe *cqe,
						u8 status, struct ionic_harvest *harvest)
{
	u32 slot = le64_get_bits(cqe->receive.index_time, IONIC_CQE_INDEX);
	u32 source = be32_to_cpu(cqe->receive.source);
	struct ib_wc *wc = harvest->next;

	if (unlikely(!ionic_retire_recv(rq, slot, &wc->wr_id)))
		return false;

	harvest->next++;
	wc->qp = rq->core.qp;
	wc->status = IB_WC_SUCCESS;
	wc->opcode = IB_WC_RECV;
	wc->wc_flags = 0;
	if (unlikely(status)) {
		ionic_wc_fail(wc, status);
		ionic_begin_flush(rq);
		return true;
	}

	wc->byte_len = be32_to_cpu(cqe->status_length);
	wc->src_qp = FIELD_GET(IONIC_CQE_SOURCE_QPN, source);
	switch (FIELD_GET(IONIC_CQE_KIND, source)) {
	case IONIC_RECEIVED_WRITE_IMM:
		wc->opcode = IB_WC_RECV_RDMA_WITH_IMM;
		fallthrough;
	case IONIC_RECEIVED_SEND_IMM:
		wc->wc_flags = IB_WC_WITH_IMM;
		wc->ex.imm_data = cqe->receive.immediate;
		break;
	case IONIC_RECEIVED_SEND_INV:
		wc->wc_flags = IB_WC_WITH_INVALIDATE;
		wc->ex.invalidate_rkey = be32_to_cpu(cqe->receive.immediate);
		break;
	}
	if (rq->core.qp->qp_type != IB_QPT_RC)
		ionic_decode_datagram(cqe, source, wc);
	return true;
}

/* There is room for a completion. */
static __always_inline bool ionic_consume(struct ionic_cq *cq, const struct ionic_cqe *cqe,
					  struct ionic_harvest *harvest)
{
	u32 owner = be32_to_cpu(READ_ONCE(cqe->owner));
	u32 type = FIELD_GET(IONIC_CQE_TYPE, owner);
	struct weft_wq *found = weft_cq_find(&cq->core, ionic_cqe_key(owner));
	u8 status = ionic_cqe_status(cqe, owner);
	bool valid = true, finished;
	struct ionic_wq *wq;

	if (unlikely(!found))
		return false;
	wq = to_ionic_wq(found);
	if (unlikely(wq->flushing))
		return true;

	if (unlikely(status == IONIC_CQE_FLUSH))
		ionic_begin_flush(wq);
	else if (type == IONIC_CQE_RECEIVE)
		valid = ionic_complete_recv(wq, cqe, status, harvest);
	else if (type == IONIC_CQE_MESSAGES)
		valid = ionic_settle_messages(wq, cqe, status);
	else
		valid = type == IONIC_CQE_LOCAL && ionic_settle_local(wq, cqe, status);

	if (unlikely(wq->flushing))
		finished = ionic_flush(wq, harvest);
	else
		finished = type == IONIC_CQE_RECEIVE || ionic_retire_sends(wq, harvest);
	if (unlikely(!finished))
		cq->unfinished = wq;
	return valid;
}

static noinline void ionic_drop(struct ionic_rdma *rdma, const struct ionic_pipe_cq *pipe,
				const struct ionic_cqe *cqe)
{
	weft_count(&rdma->wdev, WEFT_COUNT_BAD_ENTRIES);
	ionic_err(rdma, "dropped completion %#010x on CQ %#x: no such request\n",
		  be32_to_cpu(cqe->owner), pipe->number);
}

static __always_inline void ionic_poll_pipe(struct ionic_rdma *rdma, struct ionic_cq *cq,
					    struct ionic_pipe_cq *pipe,
					    struct ionic_harvest *harvest)
{
	const struct ionic_cqe *cqe = ionic_cqe_ready(pipe, pipe->consumer);

	if (!cqe)
		return;
	/* This ends within a lap, since the device does not refill what has not been reported. */
	do {
		if (unlikely(!ionic_consume(cq, cqe, harvest)))
			ionic_drop(rdma, pipe, cqe);
		pipe->consumer++;
	} while (harvest->next != harvest->end && (cqe = ionic_cqe_ready(pipe, pipe->consumer)));
	ionic_cq_report(rdma, pipe, IONIC_CQ_REPORT_EVERY);
}

/* A queue that has resumed is listed too, for the requests that were posted while it stood. */
static int ionic_flush_listed(struct weft_wq *listed, struct ib_wc *wc, int count)
{
	struct ionic_harvest harvest = { wc, wc + count };
	struct ionic_wq *wq = to_ionic_wq(listed);

	wq->flushing = listed->stopped;
	ionic_catch_up(wq, &harvest);
	return harvest.next - wc;
}

int ionic_poll_cq(struct ib_cq *ibcq, int count, struct ib_wc *wc)
{
	struct ionic_harvest harvest = { wc, wc + max(count, 0) };
	struct ionic_rdma *rdma = to_ionic_rdma(ibcq->device);
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	struct ionic_pipe_cq *first, *pipe;
	unsigned long flags;

	spin_lock_irqsave(&cq->core.lock, flags);
	/* Before any more entries, which could settle another queue and take its place. */
	if (unlikely(cq->unfinished) && ionic_catch_up(cq->unfinished, &harvest))
		cq->unfinished = NULL;

	first = cq->first;
	cq->first = first->next;
	for (pipe = first; harvest.next != harvest.end;) {
		ionic_poll_pipe(rdma, cq, pipe, &harvest);
		pipe = pipe->next;
		if (pipe == first)
			break;
	}

	if (weft_cq_needs_flush(&cq->core))
		harvest.next += weft_cq_flush(&cq->core, harvest.next, harvest.end - harvest.next,
					      ionic_flush_listed);
	spin_unlock_irqrestore(&cq->core.lock, flags);
	return harvest.next - wc;
}

int ionic_req_notify_cq(struct ib_cq *ibcq, enum ib_cq_notify_flags flags)
{
	bool solicited = (flags & IB_CQ_SOLICITED_MASK) == IB_CQ_SOLICITED;
	struct ionic_rdma *rdma = to_ionic_rdma(ibcq->device);
	struct ionic_cq *cq = to_ionic_cq(ibcq);
	struct ionic_pipe_cq *pipe;
	unsigned long irq_flags;
	bool unread = false;

	/* A provider arms its CQs itself. It comes here for the event of a flush that it made. */
	if (ibcq->uobject) {
		weft_notifier_arm(&cq->core.notifier);
		weft_notifier_schedule(&cq->core.notifier);
		return 0;
	}

	spin_lock_irqsave(&cq->core.lock, irq_flags);
	weft_notifier_arm(&cq->core.notifier);
	pipe = cq->first;
	do {
		ionic_cq_arm(rdma, pipe, solicited);
		unread |= !!ionic_cqe_ready(pipe, pipe->consumer);
		pipe = pipe->next;
	} while (pipe != cq->first);
	/* The device thinks that its entry for those requests has been dealt with. */
	if (unlikely(cq->unfinished)) {
		weft_notifier_schedule(&cq->core.notifier);
		unread = true;
	}
	unread = weft_cq_armed(&cq->core, unread);
	spin_unlock_irqrestore(&cq->core.lock, irq_flags);
	return (flags & IB_CQ_REPORT_MISSED_EVENTS) && unread;
}

static void *ionic_purge_written(void *wq, u32 index)
{
	return ionic_cqe_ready(((struct ionic_wq *)wq)->pipe_cq, index);
}

static bool ionic_purge_drop(void *queue, const void *entry)
{
	const struct ionic_cqe *cqe = entry;
	const struct ionic_wq *wq = queue;

	return ionic_cqe_key(be32_to_cpu(cqe->owner)) == wq->core.key;
}

static const struct weft_purge_ops ionic_purge_ops = {
	.written = ionic_purge_written,
	.drop = ionic_purge_drop,
	.size = sizeof(struct ionic_cqe),
	.owner_byte = IONIC_CQE_COLOR_BYTE,
	.owner_mask = IONIC_CQE_COLOR,
};

/* Drops a queue's unread entries. The CQ's lock is held, and the device adds none for it. */
void ionic_cq_purge(struct ionic_wq *wq)
{
	struct ionic_pipe_cq *pipe = wq->pipe_cq;

	pipe->consumer = weft_purge_cq(&ionic_purge_ops, wq, pipe->consumer, pipe->ring.mask + 1);
	ionic_cq_report(to_ionic_rdma(wq->core.qp->device), pipe, IONIC_CQ_REPORT_EVERY);
}
