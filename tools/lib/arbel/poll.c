// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Polling. Completions mostly come in runs for one work queue, so the queue is looked up once for
 * each run. Errors and SRQs are handled one entry at a time.
 */
#include "arbel.h"

#include <weft/purge.h>

/* The operations, in a BTH's opcode, of the packets with immediate data that end a message. */
enum {
	SEND_LAST_WITH_IMMEDIATE = 0x03,
	SEND_ONLY_WITH_IMMEDIATE = 0x05,
	WRITE_LAST_WITH_IMMEDIATE = 0x09,
	WRITE_ONLY_WITH_IMMEDIATE = 0x0b,
};

#define WRITES_WITH_IMMEDIATE (BIT(WRITE_LAST_WITH_IMMEDIATE) | BIT(WRITE_ONLY_WITH_IMMEDIATE))
#define WITH_IMMEDIATE \
	(WRITES_WITH_IMMEDIATE | BIT(SEND_LAST_WITH_IMMEDIATE) | BIT(SEND_ONLY_WITH_IMMEDIATE))

/* In the last word of a CQE. Of all its opcodes, only those of errors have the top bit. */
#define TAG_ERROR BIT(31)
#define TAG_SEND (ARBEL_CQE_SEND << 16)
#define TAG_HARDWARE ARBEL_OWNER_HARDWARE

static_assert(offsetof(struct arbel_cqe, opcode) + sizeof(__be32) == sizeof(struct arbel_cqe));

/* The device writes the owner last, so what is read together with it is as new as it is. */
static inline bool is_success(const struct arbel_cqe *cqe, bool send)
{
	__be32 tag = *(const volatile __be32 *)&cqe->opcode;

	return (tag & htobe32(TAG_ERROR | TAG_SEND | TAG_HARDWARE)) == htobe32(send ? TAG_SEND : 0);
}

static inline bool is_error(const struct arbel_cqe *cqe)
{
	return cqe->opcode >= ARBEL_CQE_RECV_ERROR;
}

static inline bool is_send(const struct arbel_cqe *cqe)
{
	return is_error(cqe) ? cqe->opcode == ARBEL_CQE_SEND_ERROR :
			       cqe->direction & ARBEL_CQE_SEND;
}

static inline uint32_t qpn_of(const struct arbel_cqe *cqe)
{
	return FIELD_GET(ARBEL_NUMBER, be32toh(cqe->qpn));
}

static enum ibv_wc_status error_status(uint8_t syndrome)
{
	static const uint8_t statuses[] = {
		[ARBEL_SYNDROME_LOCAL_LENGTH] = IBV_WC_LOC_LEN_ERR,
		[ARBEL_SYNDROME_LOCAL_QP_OP] = IBV_WC_LOC_QP_OP_ERR,
		[ARBEL_SYNDROME_LOCAL_PROTECTION] = IBV_WC_LOC_PROT_ERR,
		[ARBEL_SYNDROME_FLUSHED] = IBV_WC_WR_FLUSH_ERR,
		[ARBEL_SYNDROME_BIND] = IBV_WC_MW_BIND_ERR,
		[ARBEL_SYNDROME_BAD_RESPONSE] = IBV_WC_BAD_RESP_ERR,
		[ARBEL_SYNDROME_LOCAL_ACCESS] = IBV_WC_LOC_ACCESS_ERR,
		[ARBEL_SYNDROME_REMOTE_INVALID] = IBV_WC_REM_INV_REQ_ERR,
		[ARBEL_SYNDROME_REMOTE_ACCESS] = IBV_WC_REM_ACCESS_ERR,
		[ARBEL_SYNDROME_REMOTE_OP] = IBV_WC_REM_OP_ERR,
		[ARBEL_SYNDROME_RETRY] = IBV_WC_RETRY_EXC_ERR,
		[ARBEL_SYNDROME_RNR_RETRY] = IBV_WC_RNR_RETRY_EXC_ERR,
		[ARBEL_SYNDROME_REMOTE_ABORT] = IBV_WC_REM_ABORT_ERR,
	};

	if (syndrome < sizeof(statuses) && statuses[syndrome] != IBV_WC_SUCCESS)
		return statuses[syndrome];
	return IBV_WC_GENERAL_ERR;
}

static __always_inline void decode_send(const struct arbel_cqe *cqe, struct ibv_wc *wc)
{
	wc->status = IBV_WC_SUCCESS;
	wc->wc_flags = 0;
	if (likely(cqe->opcode == ARBEL_WQE_SEND)) {
		wc->opcode = IBV_WC_SEND;
		return;
	}
	if (likely(cqe->opcode == ARBEL_WQE_WRITE)) {
		wc->opcode = IBV_WC_RDMA_WRITE;
		return;
	}

	switch (cqe->opcode) {
	case ARBEL_WQE_SEND_IMM:
		wc->opcode = IBV_WC_SEND;
		wc->wc_flags = IBV_WC_WITH_IMM;
		break;
	case ARBEL_WQE_WRITE_IMM:
		wc->opcode = IBV_WC_RDMA_WRITE;
		wc->wc_flags = IBV_WC_WITH_IMM;
		break;
	case ARBEL_WQE_READ:
		wc->opcode = IBV_WC_RDMA_READ;
		wc->byte_len = be32toh(cqe->length);
		break;
	case ARBEL_WQE_CMP_SWAP:
		wc->opcode = IBV_WC_COMP_SWAP;
		wc->byte_len = sizeof(uint64_t);
		break;
	case ARBEL_WQE_FETCH_ADD:
		wc->opcode = IBV_WC_FETCH_ADD;
		wc->byte_len = sizeof(uint64_t);
		break;
	default:
		wc->status = IBV_WC_GENERAL_ERR;
	}
}

static __always_inline void decode_recv(const struct arbel_cqe *cqe, struct ibv_wc *wc)
{
	uint32_t operation = FIELD_GET(ARBEL_CQE_BTH_OPERATION, cqe->opcode);
	uint8_t path = cqe->grh_path_bits;

	wc->status = IBV_WC_SUCCESS;
	wc->opcode = IBV_WC_RECV;
	wc->byte_len = be32toh(cqe->length);
	wc->src_qp = FIELD_GET(ARBEL_NUMBER, be32toh(cqe->source_qpn));
	wc->wc_flags = path & ARBEL_PATH_GRH ? IBV_WC_GRH : 0;
	/* Only QP1 reports one, and programs cannot have that. */
	wc->pkey_index = 0;
	wc->slid = be16toh(cqe->slid);
	wc->sl = FIELD_GET(ARBEL_CQE_SL, cqe->sl);
	wc->dlid_path_bits = FIELD_GET(ARBEL_PATH_BITS, path);

	if (unlikely((uint32_t)WITH_IMMEDIATE >> operation & 1)) {
		wc->wc_flags |= IBV_WC_WITH_IMM;
		wc->imm_data = cqe->immediate;
		if (WRITES_WITH_IMMEDIATE >> operation & 1)
			wc->opcode = IBV_WC_RECV_RDMA_WITH_IMM;
	}
}

/*
 * Moves @tail past the request that @cqe names, and past the unsignalled ones before it. Returns
 * false if that request is not outstanding. Some firmware reports the last receive WQE as lying
 * just below the first, which comes to the same slot.
 */
static __always_inline bool retire(const struct arbel_wq *wq, const struct arbel_cqe *cqe,
				   uint32_t head, uint32_t *tail, struct ibv_wc *wc)
{
	uint32_t slot = (be32toh(cqe->wqe) - wq->offset) >> wq->stride_shift & wq->mask;
	uint32_t counter = *tail + ((slot - *tail) & wq->mask);

	if (unlikely((int32_t)(counter - head) >= 0))
		return false;
	wc->wr_id = wq->wr_ids[slot];
	*tail = counter + 1;
	return true;
}

/* Pairs with the poster's release, before which it has stored the wr_ids. */
static inline uint32_t load_head(struct arbel_wq *wq)
{
	return atomic_load_explicit(&wq->head, memory_order_acquire);
}

/* The poster may reuse the slots as soon as it sees this. */
static inline void store_tail(struct arbel_wq *wq, uint32_t tail)
{
	atomic_store_explicit(&wq->tail, tail, memory_order_release);
}

/*
 * Takes the successes of one work queue, starting with @cqe, until @count are done or the ring
 * ends. Returns how many. An entry for a request that is posted meanwhile ends the run too.
 */
static __always_inline uint32_t poll_run(struct arbel_qp *qp, bool send, struct arbel_cqe *cqe,
					 uint32_t count, struct ibv_wc *wc)
{
	struct arbel_wq *wq = send ? &qp->sq : &qp->rq;
	uint32_t tail = atomic_load_explicit(&wq->tail, memory_order_relaxed);
	uint32_t head = load_head(wq), qpn = qp->core.verbs.qp.qp_num, left = count;
	__be32 owner = cqe->qpn;

	while (retire(wq, cqe, head, &tail, wc)) {
		wc->qp_num = qpn;
		if (send)
			decode_send(cqe, wc);
		else
			decode_recv(cqe, wc);
		cqe->owner = ARBEL_OWNER_HARDWARE;

		if (!--left || !is_success(++cqe, send))
			break;
		udma_from_device_barrier();
		if (unlikely(cqe->qpn != owner))
			break;
		wc++;
	}
	store_tail(wq, tail);
	return count - left;
}

/* Takes an error, or a receive from an SRQ. Returns 1, or 0 if it names no request. */
static noinline uint32_t poll_one(struct arbel_cq *cq, struct arbel_qp *qp, struct arbel_cqe *cqe,
				  struct ibv_wc *wc)
{
	struct arbel_wq *wq = is_send(cqe) ? &qp->sq : &qp->rq;
	uint32_t tail = wq->tail;

	if (wq->cq != cq)
		return 0;
	if (wq->srq) {
		if (!arbel_srq_retire(wq->srq, be32toh(cqe->wqe), &wc->wr_id))
			return 0;
	} else {
		if (!is_error(cqe) || !retire(wq, cqe, load_head(wq), &tail, wc))
			return 0;
		store_tail(wq, tail);
	}

	wc->qp_num = qpn_of(cqe);
	if (is_error(cqe)) {
		wc->status = error_status(cqe->error.syndrome);
		wc->vendor_err = cqe->error.vendor_code;
		/* The verbs do not promise these for an error, but programs look at them. */
		wc->opcode = is_send(cqe) ? IBV_WC_SEND : IBV_WC_RECV;
		wc->wc_flags = 0;
	} else {
		decode_recv(cqe, wc);
	}
	cqe->owner = ARBEL_OWNER_HARDWARE;
	return 1;
}

/* Takes up to @count entries that follow each other in memory. Returns 0 only for a bad one. */
static __always_inline uint32_t poll_some(struct arbel_cq *cq, struct arbel_cqe *cqe,
					  uint32_t count, struct ibv_wc *wc)
{
	const struct arbel_context *context = cq->context;
	uint32_t qpn = qpn_of(cqe);
	/* Pairs with the store that enters the QP, before which it was set up. */
	struct arbel_qp *qp = atomic_load_explicit(&context->qps[qpn & context->qp_mask].qp,
						   memory_order_acquire);

	if (unlikely(!qp || qp->core.verbs.qp.qp_num != qpn))
		return 0;
	if (is_success(cqe, true) && likely(qp->sq.cq == cq))
		return poll_run(qp, true, cqe, count, wc);
	if (is_success(cqe, false) && likely(qp->rq.cq == cq && !qp->rq.srq))
		return poll_run(qp, false, cqe, count, wc);
	return poll_one(cq, qp, cqe, wc);
}

static inline void publish_consumer(struct arbel_cq *cq, uint32_t consumer)
{
	atomic_store_explicit(&cq->consumer, consumer, memory_order_relaxed);
	/* Once the device sees the counter it refills entries; a late owner bit would hide one. */
	udma_to_device_barrier();
	arbel_store(&cq->ci_record->counter, htobe32(consumer));
}

static noinline int drop_bad_entry(struct arbel_cq *cq, struct arbel_cqe *cqe)
{
	verbs_err(&cq->context->verbs, "dropped a completion for WQE %#x of QP %#x: not posted\n",
		  be32toh(cqe->wqe), qpn_of(cqe));
	cqe->owner = ARBEL_OWNER_HARDWARE;
	publish_consumer(cq, cq->consumer + 1);
	return -EIO;
}

static __always_inline int poll_locked(struct weft_cq *core, int count, struct ibv_wc *wc)
{
	struct arbel_cq *cq = container_of(core, struct arbel_cq, core);
	int done = 0;

	do {
		uint32_t consumer = atomic_load_explicit(&cq->consumer, memory_order_relaxed);
		struct arbel_cqe *cqe = arbel_cqe(cq, consumer);
		uint32_t before_end = (~consumer & cq->mask) + 1, taken;

		if (!arbel_cqe_ready(cqe))
			break;
		udma_from_device_barrier();

		taken = poll_some(cq, cqe, MIN((uint32_t)(count - done), before_end), wc + done);
		/* Good entries before a bad one are returned, and the next call reports it. */
		if (unlikely(!taken))
			return done ? done : drop_bad_entry(cq, cqe);
		publish_consumer(cq, consumer + taken);
		done += taken;
	} while (done < count);
	return done;
}

int arbel_poll_locked(struct weft_cq *cq, int count, struct ibv_wc *wc)
{
	return poll_locked(cq, count, wc);
}

int arbel_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc)
{
	return weft_poll_cq(cq, count, wc, poll_locked);
}

struct purge {
	struct arbel_qp *qp;
	struct arbel_wq *wq;
};

static void *purge_written(void *purge, uint32_t index)
{
	struct arbel_cqe *cqe = arbel_cqe(((struct purge *)purge)->wq->cq, index);

	if (!arbel_cqe_ready(cqe))
		return NULL;
	udma_from_device_barrier();
	return cqe;
}

static bool purge_drop(void *argument, const void *entry)
{
	const struct purge *purge = argument;
	const struct arbel_cqe *cqe = entry;
	uint64_t wr_id;

	if (qpn_of(cqe) != purge->qp->core.verbs.qp.qp_num ||
	    is_send(cqe) != (purge->wq == &purge->qp->sq))
		return false;
	if (purge->wq->srq)
		arbel_srq_retire(purge->wq->srq, be32toh(cqe->wqe), &wr_id);
	return true;
}

static const struct weft_purge_ops purge_ops = {
	.written = purge_written,
	.drop = purge_drop,
	.size = sizeof(struct arbel_cqe),
	.owner_byte = offsetof(struct arbel_cqe, owner),
	.owner_mask = ARBEL_OWNER_HARDWARE,
};

/* Removes the unread entries of a queue that the device has stopped using. Needs the CQ's lock. */
void arbel_cq_clean(struct arbel_qp *qp, struct arbel_wq *wq)
{
	struct arbel_cq *cq = wq->cq;
	uint32_t consumer =
		weft_purge_cq(&purge_ops, &(struct purge){ qp, wq }, cq->consumer, cq->mask + 1);

	for (uint32_t i = cq->consumer; i != consumer; i++)
		arbel_cqe(cq, i)->owner = ARBEL_OWNER_HARDWARE;
	publish_consumer(cq, consumer);
}
