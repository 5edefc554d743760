// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Failed work queues. The device reports a queue's failure once, and leaves it to software to
 * complete the requests that remain, and those posted later.
 */
#include "ionic.h"

static enum ibv_wc_status wc_status(uint32_t status)
{
	static const uint8_t statuses[] = {
		[IONIC_CQE_OK] = IBV_WC_GENERAL_ERR,
		[IONIC_CQE_LOCAL_LENGTH] = IBV_WC_LOC_LEN_ERR,
		[IONIC_CQE_LOCAL_OPERATION] = IBV_WC_LOC_QP_OP_ERR,
		[IONIC_CQE_LOCAL_PROTECTION] = IBV_WC_LOC_PROT_ERR,
		[IONIC_CQE_FLUSH] = IBV_WC_WR_FLUSH_ERR,
		[IONIC_CQE_MEMORY_MANAGEMENT] = IBV_WC_MW_BIND_ERR,
		[IONIC_CQE_BAD_RESPONSE] = IBV_WC_BAD_RESP_ERR,
		[IONIC_CQE_LOCAL_ACCESS] = IBV_WC_LOC_ACCESS_ERR,
		[IONIC_CQE_REMOTE_REQUEST] = IBV_WC_REM_INV_REQ_ERR,
		[IONIC_CQE_REMOTE_ACCESS] = IBV_WC_REM_ACCESS_ERR,
		[IONIC_CQE_REMOTE_OPERATION] = IBV_WC_REM_OP_ERR,
		[IONIC_CQE_RETRIES] = IBV_WC_RETRY_EXC_ERR,
		[IONIC_CQE_RNR_RETRIES] = IBV_WC_RNR_RETRY_EXC_ERR,
		[IONIC_CQE_XRC] = IBV_WC_GENERAL_ERR,
		[IONIC_CQE_BAD_SEGMENTS] = IBV_WC_LOC_QP_OP_ERR,
	};

	return status < sizeof(statuses) ? statuses[status] : IBV_WC_GENERAL_ERR;
}

/* @status is the device's. */
void ionic_report_failure(struct ibv_wc *wc, const struct ionic_wq *wq, uint64_t wr_id,
			  uint32_t status)
{
	*wc = (struct ibv_wc){
		.wr_id = wr_id,
		.status = wc_status(status),
		.vendor_err = status,
		.qp_num = wq->qpn,
	};
}

/* Has the CQ flush @wq, after whatever the device has already completed. */
void ionic_flush_schedule(struct ionic_wq *wq)
{
	struct ionic_cq *cq = wq->cq_ring->cq;

	pthread_spin_lock(&cq->side_lock);
	if (wq->flush_node.next == &wq->flush_node)
		list_add_tail(&cq->flushing, &wq->flush_node);
	wq->recovered = false;
	atomic_store_explicit(&cq->slow_path, true, memory_order_relaxed);
	pthread_spin_unlock(&cq->side_lock);
}

void ionic_flush_cancel(struct ionic_wq *wq)
{
	struct ionic_cq *cq = wq->cq_ring->cq;

	pthread_spin_lock(&cq->side_lock);
	list_del_init(&wq->flush_node);
	pthread_spin_unlock(&cq->side_lock);
}

/* A UD send queue has gone from SQE to RTS: the device skips what was posted, and carries on. */
void ionic_flush_recover_sq(struct ionic_wq *sq)
{
	struct ionic_cq *cq = sq->cq_ring->cq;

	weft_lock(&cq->poll_lock);
	weft_lock(&sq->lock);
	for (uint32_t i = sq->tail; i != sq->head; i++) {
		sq->requests[i & sq->ring.mask].flags = IONIC_DONE | IONIC_FAILED | IONIC_SKIPPED;
		sq->requests[i & sq->ring.mask].length = IONIC_CQE_FLUSH;
	}
	sq->failed = false;
	pthread_spin_lock(&cq->side_lock);
	sq->recovered = true;
	pthread_spin_unlock(&cq->side_lock);
	weft_unlock(&sq->lock);
	weft_unlock(&cq->poll_lock);
}

static int flush_queue(struct ionic_wq *wq, struct ibv_wc *wc, int count)
{
	uint32_t head = atomic_load_explicit(&wq->head, memory_order_acquire);
	uint32_t tail = atomic_load_explicit(&wq->tail, memory_order_relaxed);
	int done = 0;

	atomic_store_explicit(&wq->failed, !wq->recovered, memory_order_relaxed);
	for (; tail != head && done < count; tail++) {
		struct ionic_request *request = &wq->requests[tail & wq->ring.mask];
		uint8_t flags = request->flags;

		if (wq->recovered && !(flags & IONIC_SKIPPED))
			break;
		request->flags = 0;
		/* A receive that completed ahead of its turn has been reported. */
		if (wq->side == IONIC_RECV && flags & IONIC_DONE)
			continue;
		ionic_report_failure(&wc[done++], wq, request->wr_id,
				     flags & IONIC_FAILED ? request->length : IONIC_CQE_FLUSH);
	}
	atomic_store_explicit(&wq->tail, tail, memory_order_release);
	return done;
}

/*
 * A poster who takes the lock after us sees @failed, and schedules the queue again. One who is
 * posting now may not, and nor may one who needs no lock: for them the queue stays listed.
 */
static bool may_unlist(struct ionic_wq *wq)
{
	bool empty;

	if (!weft_try_exclude(&wq->lock))
		return false;
	empty = wq->head == wq->tail;
	weft_unlock(&wq->lock);
	return empty;
}

/* The caller holds the side_lock. A queue that is being posted to counts as having requests. */
static bool has_requests_to_flush(struct ionic_cq *cq)
{
	struct ionic_wq *wq;

	list_for_each(&cq->flushing, wq, flush_node)
		if (wq->lock.needed ? !may_unlist(wq) : wq->head != wq->tail)
			return true;
	return false;
}

/* Raises the event of an armed CQ for completions that the device will never write. */
void ionic_flush_notify(struct ionic_cq *cq)
{
	bool due;

	pthread_spin_lock(&cq->side_lock);
	due = cq->armed && has_requests_to_flush(cq);
	if (due)
		cq->armed = false;
	pthread_spin_unlock(&cq->side_lock);

	/* Only the kernel can write to the channel. Linux's own driver refuses to. */
	if (due)
		ibv_cmd_req_notify_cq(&cq->verbs.cq, 0);
}

/* Writes up to @count completions. The caller holds the poll_lock. */
int ionic_flush(struct ionic_cq *cq, struct ibv_wc *wc, int count)
{
	struct ionic_wq *wq, *next;
	LIST_HEAD(served);
	int done = 0;

	pthread_spin_lock(&cq->side_lock);
	list_for_each_safe(&cq->flushing, wq, next, flush_node) {
		if (done == count)
			break;
		/* Real completions of this queue may have arrived since the caller looked. */
		if (ionic_cqe_written(wq->cq_ring, wq->cq_ring->consumed))
			continue;
		done += flush_queue(wq, wc + done, count - done);
		list_del_init(&wq->flush_node);
		if (wq->recovered ? done == count : !may_unlist(wq))
			list_add_tail(&served, &wq->flush_node);
	}
	/* They go last, or a program that reposts what is flushed would starve the others. */
	list_append_list(&cq->flushing, &served);
	atomic_store_explicit(&cq->slow_path, cq->bad_cqe || !list_empty(&cq->flushing),
			      memory_order_relaxed);
	pthread_spin_unlock(&cq->side_lock);
	return done;
}
