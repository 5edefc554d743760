// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Turning the device's entries into work completions.
 *
 * One entry may finish many sends. It stays in the ring until all of them have been polled,
 * which keeps completions in order and lets the device raise an event for those that are left.
 */
#include "ionic.h"

/*
 * RoCE has no service levels, and Mellanox's adapters give a datagram's IP version in that field.
 * UCX expects the same of every adapter, and drops each packet whose address it then misreads.
 */
#define SL_OF_IPV6 1
#define SL_OF_IPV4 2

/* The entry is dropped, and the first poll that has nothing else to return fails. */
static void __cold drop_bad_cqe(struct ionic_cq *cq)
{
	cq->bad_cqe = true;
	atomic_store_explicit(&cq->slow_path, true, memory_order_relaxed);
}

/* From here on the device's entries for @wq are ignored, and software completes its requests. */
static void __cold fail(struct ionic_wq *wq)
{
	atomic_store_explicit(&wq->failed, true, memory_order_relaxed);
	ionic_flush_schedule(wq);
}

static inline uint32_t load_head(struct ionic_wq *wq)
{
	/* Pairs with ionic_wq_commit(): the requests before it have been written. */
	return atomic_load_explicit(&wq->head, memory_order_acquire);
}

static inline uint32_t load_tail(struct ionic_wq *wq)
{
	return atomic_load_explicit(&wq->tail, memory_order_relaxed);
}

static inline void store_tail(struct ionic_wq *wq, uint32_t tail)
{
	/* Pairs with ionic_wq_has_room(): the requests before it have been read. */
	atomic_store_explicit(&wq->tail, tail, memory_order_release);
}

/* The request in the slot that an entry names, or NULL if none is waiting there. */
static inline struct ionic_request *request_at_index(struct ionic_wq *wq, __le64 index_time)
{
	uint32_t index = FIELD_GET(IONIC_CQE_INDEX, le64toh(index_time));
	uint32_t tail = load_tail(wq);

	if (index > wq->ring.mask || ((index - tail) & wq->ring.mask) >= load_head(wq) - tail)
		return NULL;
	return wq->requests[index].flags & IONIC_DONE ? NULL : &wq->requests[index];
}

/* Receives may complete out of order, but their slots are freed in order. */
static inline void retire_receive(struct ionic_wq *rq, struct ionic_request *request)
{
	uint32_t tail = load_tail(rq);

	if (unlikely(request != &rq->requests[tail & rq->ring.mask])) {
		request->flags = IONIC_DONE;
		return;
	}
	do {
		request->flags = 0;
		request = &rq->requests[++tail & rq->ring.mask];
	} while (unlikely(request->flags));
	store_tail(rq, tail);
}

static inline void describe_receive(struct ibv_wc *wc, const struct ionic_wq *rq, uint64_t wr_id,
				    const struct ionic_cqe *cqe)
{
	uint32_t source = be32toh(cqe->receive.source);
	uint32_t kind = FIELD_GET(IONIC_CQE_KIND, source);

	*wc = (struct ibv_wc){
		.wr_id = wr_id,
		.opcode = IBV_WC_RECV,
		.byte_len = be32toh(cqe->status_length),
		.qp_num = rq->qpn,
		.src_qp = FIELD_GET(IONIC_CQE_SOURCE_QPN, source),
	};
	if (rq->datagram) {
		wc->wc_flags = IBV_WC_GRH;
		wc->sl = source & IONIC_CQE_IPV4 ? SL_OF_IPV4 : SL_OF_IPV6;
	}

	if (kind == IONIC_RECEIVED_SEND)
		return;
	if (kind == IONIC_RECEIVED_SEND_INV) {
		wc->wc_flags |= IBV_WC_WITH_INV;
		wc->invalidated_rkey = be32toh(cqe->receive.immediate);
	} else if (kind <= IONIC_RECEIVED_WRITE_IMM) {
		wc->wc_flags |= IBV_WC_WITH_IMM;
		wc->imm_data = cqe->receive.immediate;
		if (kind == IONIC_RECEIVED_WRITE_IMM)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	}
}

/* This and take_send() return the next free completion. */
static inline struct ibv_wc *take_receive(struct ionic_wq *rq, const struct ionic_cqe *cqe,
					  uint32_t owner, struct ibv_wc *wc)
{
	struct ionic_request *request = request_at_index(rq, cqe->receive.index_time);

	if (unlikely(owner & IONIC_CQE_ERROR)) {
		uint32_t status = be32toh(cqe->status_length);

		fail(rq);
		if (!request || status == IONIC_CQE_FLUSH)
			return wc;
		ionic_report_failure(wc, rq, request->wr_id, status);
	} else if (likely(request)) {
		describe_receive(wc, rq, request->wr_id, cqe);
	} else {
		drop_bad_cqe(rq->cq_ring->cq);
		return wc;
	}
	retire_receive(rq, request);
	return wc + 1;
}

static void __cold mark_failed(struct ionic_request *request, const struct ionic_cqe *cqe)
{
	request->flags = IONIC_DONE | IONIC_FAILED;
	request->length = be32toh(cqe->status_length);
}

/* These two record what an entry says, and return false if that cannot be true. */
static inline bool note_messages(struct ionic_wq *sq, const struct ionic_cqe *cqe, uint32_t owner)
{
	uint32_t mask = sq->ring.mask;
	uint16_t waiting = sq->requests[(load_head(sq) - 1) & mask].msn - sq->msn;
	uint32_t finished = (be32toh(cqe->send.msn) - sq->msn) & mask;

	if (unlikely(!finished || finished > waiting))
		return false;
	sq->msn += finished;

	if (unlikely(owner & IONIC_CQE_ERROR)) {
		uint32_t last = load_tail(sq);

		/* Local requests that follow it have the same count, but come later. */
		while (sq->requests[last & mask].msn != sq->msn)
			last++;
		mark_failed(&sq->requests[last & mask], cqe);
	}
	return true;
}

static inline bool note_single(struct ionic_wq *sq, const struct ionic_cqe *cqe, uint32_t owner)
{
	struct ionic_request *request;

	/* It is about no request, and whatever could still succeed has been retired. */
	if (unlikely(owner & IONIC_CQE_ERROR) && be32toh(cqe->status_length) == IONIC_CQE_FLUSH) {
		fail(sq);
		return true;
	}

	request = request_at_index(sq, cqe->send.index_time);
	if (unlikely(!request))
		return false;
	if (unlikely(owner & IONIC_CQE_ERROR))
		mark_failed(request, cqe);
	else if (!(request->flags & IONIC_COUNTED))
		request->flags |= IONIC_DONE;
	return true;
}

/* Retires the finished requests at the tail. Sets @resuming if @end stopped that. */
static inline struct ibv_wc *retire_sends(struct ionic_wq *sq, struct ibv_wc *wc,
					  struct ibv_wc *end)
{
	uint32_t head = load_head(sq), tail = load_tail(sq), mask = sq->ring.mask;
	struct ionic_request *requests = sq->requests;
	uint16_t first_waiting = sq->msn + 1;

	sq->resuming = false;
	for (; tail != head; tail++) {
		struct ionic_request *request = &requests[tail & mask];
		uint8_t flags = request->flags;

		if (flags & IONIC_COUNTED ? request->msn == first_waiting : !(flags & IONIC_DONE))
			break;
		if (!(flags & (IONIC_SIGNALED | IONIC_FAILED)))
			continue;
		if (wc == end) {
			sq->resuming = true;
			break;
		}
		if (unlikely(flags & IONIC_FAILED)) {
			ionic_report_failure(wc++, sq, request->wr_id, request->length);
			if (flags & IONIC_SKIPPED)
				continue;
			fail(sq);
			tail++;
			break;
		}
		*wc++ = (struct ibv_wc){
			.wr_id = request->wr_id,
			.opcode = request->wc_opcode,
			.byte_len = request->length,
			.qp_num = sq->qpn,
		};
	}
	store_tail(sq, tail);
	return wc;
}

static inline struct ibv_wc *take_send(struct ionic_wq *sq, const struct ionic_cqe *cqe,
				       uint32_t owner, struct ibv_wc *wc, struct ibv_wc *end)
{
	uint32_t type = FIELD_GET(IONIC_CQE_TYPE, owner);

	if (sq->resuming || (type == IONIC_CQE_MESSAGES && note_messages(sq, cqe, owner)) ||
	    (type == IONIC_CQE_LOCAL && note_single(sq, cqe, owner)))
		return retire_sends(sq, wc, end);
	drop_bad_cqe(sq->cq_ring->cq);
	return wc;
}

/* The queue that an entry is for, or NULL if that is not a working queue of this ring. */
static inline struct ionic_wq *target_wq(struct ionic_pipe_cq *ring, uint32_t owner,
					 enum ionic_side side)
{
	struct ionic_route *route =
		ionic_route(ring->cq->context, FIELD_GET(IONIC_CQE_QUEUE, owner), side);

	if (unlikely(!route || atomic_load_explicit(&route->ring, memory_order_acquire) != ring))
		return NULL;
	if (unlikely(atomic_load_explicit(&route->wq->failed, memory_order_relaxed)))
		return NULL;
	return route->wq;
}

static inline void check_ci_limit(struct ionic_pipe_cq *ring, uint32_t consumed)
{
	uint32_t ci_limit = atomic_load_explicit(&ring->ci_limit, memory_order_relaxed);

	if (unlikely((int32_t)(consumed - ci_limit) > 0))
		ionic_cq_update_ci(ring);
}

static inline bool has_entry(struct ionic_pipe_cq *ring)
{
	return ionic_cqe_written(ring, atomic_load_explicit(&ring->consumed, memory_order_relaxed));
}

/* @ring has an entry, and there is room for a completion. */
static struct ibv_wc *poll_ring(struct ionic_pipe_cq *ring, struct ibv_wc *wc, struct ibv_wc *end)
{
	uint32_t consumed = atomic_load_explicit(&ring->consumed, memory_order_relaxed);

	do {
		const struct ionic_cqe *cqe = ionic_cqe_at(ring, consumed);
		struct ionic_wq *wq;
		uint32_t owner;

		/* The rest of an entry is valid only once its colour has been seen. */
		udma_from_device_barrier();
		owner = be32toh(cqe->owner);

		if (ionic_cqe_side(owner) == IONIC_RECV) {
			ring->cq->index_time = cqe->receive.index_time;
			wq = target_wq(ring, owner, IONIC_RECV);
			if (wq)
				wc = take_receive(wq, cqe, owner, wc);
		} else {
			ring->cq->index_time = cqe->send.index_time;
			wq = target_wq(ring, owner, IONIC_SEND);
			if (wq)
				wc = take_send(wq, cqe, owner, wc, end);
			if (wq && wq->resuming)
				break;
		}

		/* Pairs with the load in update_ci_locked(): the entry has been read. */
		atomic_store_explicit(&ring->consumed, ++consumed, memory_order_release);
		/* Other threads may be refilling the slots that this loop frees. */
		if (unlikely(consumed % IONIC_CI_CHECK_INTERVAL == 0))
			check_ci_limit(ring, consumed);
	} while (wc != end && ionic_cqe_written(ring, consumed));

	check_ci_limit(ring, consumed);
	return wc;
}

static int __cold poll_slow_path(struct ionic_cq *cq, struct ibv_wc *wc, int done, int count)
{
	done += ionic_flush(cq, wc + done, count - done);
	if (done || !cq->bad_cqe)
		return done;
	cq->bad_cqe = false;
	return -EIO;
}

/* @count is positive, and the caller holds the poll_lock. */
static inline int poll_locked(struct ionic_cq *cq, struct ibv_wc *wc, int count)
{
	struct ionic_pipe_cq *first = atomic_load_explicit(&cq->poll_first, memory_order_relaxed);
	struct ibv_wc *next = wc, *end = wc + count;
	struct ionic_pipe_cq *ring = first;

	do {
		struct ionic_pipe_cq *following = ionic_next_ring(ring);

		if (has_entry(ring)) {
			next = poll_ring(ring, next, end);
			/* Pairs with idle(), which takes no lock. */
			atomic_store_explicit(&cq->poll_first, following, memory_order_release);
		}
		ring = following;
	} while (ring != first && next != end);
	if (unlikely(atomic_load_explicit(&cq->slow_path, memory_order_relaxed)))
		return poll_slow_path(cq, wc, next - wc, count);
	return next - wc;
}

/*
 * Most polls find nothing, and need no lock to see that. They can be wrong only while another
 * thread is consuming, when they might as well have come after it.
 */
static inline bool idle(struct ionic_cq *cq)
{
	struct ionic_pipe_cq *first = atomic_load_explicit(&cq->poll_first, memory_order_acquire);
	struct ionic_pipe_cq *ring = first;

	do {
		if (has_entry(ring))
			return false;
		ring = ionic_next_ring(ring);
	} while (ring != first);
	return !atomic_load_explicit(&cq->slow_path, memory_order_relaxed);
}

static noinline int poll_busy(struct ionic_cq *cq, int count, struct ibv_wc *wc)
{
	int done;

	if (count <= 0)
		return count ? -EINVAL : 0;
	weft_lock(&cq->poll_lock);
	done = poll_locked(cq, wc, count);
	weft_unlock(&cq->poll_lock);
	return done;
}

int ionic_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return idle(to_cq(cq)) ? 0 : poll_busy(to_cq(cq), count, wc);
}

static int ionic_next_poll(struct ibv_cq_ex *ibcq)
{
	struct ionic_cq *cq = to_cq_ex(ibcq);
	int done = poll_locked(cq, &cq->current, 1);

	if (done <= 0)
		return done ? -done : ENOENT;
	ibcq->wr_id = cq->current.wr_id;
	ibcq->status = cq->current.status;
	return 0;
}

static int ionic_start_poll(struct ibv_cq_ex *ibcq, struct ibv_poll_cq_attr *attr)
{
	struct ionic_cq *cq = to_cq_ex(ibcq);
	int error;

	if (attr && attr->comp_mask)
		return EINVAL;
	if (idle(cq))
		return ENOENT;

	weft_lock(&cq->poll_lock);
	error = ionic_next_poll(ibcq);
	if (error)
		weft_unlock(&cq->poll_lock);
	return error;
}

static void ionic_end_poll(struct ibv_cq_ex *cq)
{
	weft_unlock(&to_cq_ex(cq)->poll_lock);
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.byte_len;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.dlid_path_bits;
}

static __be32 read_imm_data(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.imm_data;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.opcode;
}

static uint32_t read_qp_num(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.qp_num;
}

static uint8_t read_sl(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.sl;
}

static uint32_t read_slid(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.slid;
}

static uint32_t read_src_qp(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.src_qp;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.vendor_err;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *cq)
{
	return to_cq_ex(cq)->current.wc_flags;
}

void ionic_set_poll_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = ionic_start_poll;
	cq->next_poll = ionic_next_poll;
	cq->end_poll = ionic_end_poll;
	cq->read_byte_len = read_byte_len;
	cq->read_completion_ts = ionic_read_completion_ts;
	cq->read_completion_wallclock_ns = ionic_read_completion_wallclock_ns;
	cq->read_dlid_path_bits = read_dlid_path_bits;
	cq->read_imm_data = read_imm_data;
	cq->read_opcode = read_opcode;
	cq->read_qp_num = read_qp_num;
	cq->read_sl = read_sl;
	cq->read_slid = read_slid;
	cq->read_src_qp = read_src_qp;
	cq->read_vendor_err = read_vendor_err;
	cq->read_wc_flags = read_wc_flags;
}
