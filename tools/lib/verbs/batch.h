/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The ibv_wr_*() calls: which may follow which, and that one mistake fails the whole batch.
 *
 * One file of a provider includes this, and defines the functions that are declared below. They are
 * inlined, so each call of the program's costs one indirect jump. They are called only in an order
 * that makes sense, and not at all after an error.
 */
#ifndef WEFT_VERBS_BATCH_H
#define WEFT_VERBS_BATCH_H

#include "qp.h"

/* Locks the send queue. */
static inline void batch_open(struct weft_qp *qp);
/* Begins a request without data, taking wr_id and wr_flags from the QP. @word is its imm_data. */
static inline int batch_add(struct weft_qp *qp, enum ibv_wr_opcode opcode, __be32 word);
/* These complete the latest request. */
static inline void batch_set_remote(struct weft_qp *qp, uint32_t rkey, uint64_t address);
static inline void batch_set_atomic(struct weft_qp *qp, uint32_t rkey, uint64_t address,
				    uint64_t compare_add, uint64_t swap);
static inline void batch_set_destination(struct weft_qp *qp, struct ibv_ah *ah, uint32_t qpn,
					 uint32_t qkey);
static inline int batch_set_list(struct weft_qp *qp, const struct ibv_sge *list, size_t count);
static inline int batch_set_inline(struct weft_qp *qp, const struct ibv_data_buf *list,
				   size_t count);
/* Posts the requests. Without this call, they must leave no trace. */
static inline int batch_commit(struct weft_qp *qp);
/* Unlocks the send queue. */
static inline void batch_close(struct weft_qp *qp);

/* In weft_qp.batch_state. */
#define MAY_SET_LIST BIT(0)
#define MAY_SET_INLINE BIT(1)
#define MUST_SET_RESULT BIT(2)
#define MUST_SET_DESTINATION BIT(3)
#define FAILED BIT(4)

#define MAY_SET_DATA (MAY_SET_LIST | MAY_SET_INLINE)
#define UNFINISHED (MUST_SET_RESULT | MUST_SET_DESTINATION | FAILED)

static inline struct weft_qp *from_ex(struct ibv_qp_ex *qp)
{
	return container_of(qp, struct weft_qp, verbs.qp_ex);
}

/* The first error is the batch's. Returns whether there is none. */
static inline bool succeeds(struct weft_qp *qp, int error)
{
	if (unlikely(error) && !qp->batch_error) {
		qp->batch_error = error;
		qp->batch_state = FAILED;
	}
	return !error;
}

static __always_inline bool begin(struct weft_qp *qp, enum ibv_wr_opcode opcode, __be32 word,
				  uint32_t state)
{
	if (unlikely(qp->batch_state & UNFINISHED || !weft_qp_can(qp, opcode)))
		return succeeds(qp, EINVAL);
	qp->batch_state = state;
	return succeeds(qp, batch_add(qp, opcode, word));
}

static __always_inline void begin_send(struct ibv_qp_ex *qp, enum ibv_wr_opcode opcode, __be32 word)
{
	bool datagram = qp->qp_base.qp_type == IBV_QPT_UD;

	begin(from_ex(qp), opcode, word, MAY_SET_DATA | (datagram ? MUST_SET_DESTINATION : 0));
}

static void wr_send(struct ibv_qp_ex *qp)
{
	begin_send(qp, IBV_WR_SEND, 0);
}

static void wr_send_imm(struct ibv_qp_ex *qp, __be32 immediate)
{
	begin_send(qp, IBV_WR_SEND_WITH_IMM, immediate);
}

/* As in struct ibv_send_wr, the key takes the place of immediate data, in the host's byte order. */
static void wr_send_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	begin_send(qp, IBV_WR_SEND_WITH_INV, (__force __be32)rkey);
}

static void wr_rdma_write(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	if (begin(from_ex(qp), IBV_WR_RDMA_WRITE, 0, MAY_SET_DATA))
		batch_set_remote(from_ex(qp), rkey, address);
}

static void wr_rdma_write_imm(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      __be32 immediate)
{
	if (begin(from_ex(qp), IBV_WR_RDMA_WRITE_WITH_IMM, immediate, MAY_SET_DATA))
		batch_set_remote(from_ex(qp), rkey, address);
}

static void wr_rdma_read(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address)
{
	if (begin(from_ex(qp), IBV_WR_RDMA_READ, 0, MAY_SET_LIST))
		batch_set_remote(from_ex(qp), rkey, address);
}

static void wr_atomic_cmp_swp(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address,
			      uint64_t compare, uint64_t swap)
{
	if (begin(from_ex(qp), IBV_WR_ATOMIC_CMP_AND_SWP, 0, MAY_SET_LIST | MUST_SET_RESULT))
		batch_set_atomic(from_ex(qp), rkey, address, compare, swap);
}

static void wr_atomic_fetch_add(struct ibv_qp_ex *qp, uint32_t rkey, uint64_t address, uint64_t add)
{
	if (begin(from_ex(qp), IBV_WR_ATOMIC_FETCH_AND_ADD, 0, MAY_SET_LIST | MUST_SET_RESULT))
		batch_set_atomic(from_ex(qp), rkey, address, add, 0);
}

/* No QP that is served from here has memory windows, but a program that tries must not crash. */
static void wr_local_inv(struct ibv_qp_ex *qp, uint32_t rkey)
{
	succeeds(from_ex(qp), EINVAL);
}

static void wr_bind_mw(struct ibv_qp_ex *qp, struct ibv_mw *mw, uint32_t rkey,
		       const struct ibv_mw_bind_info *info)
{
	succeeds(from_ex(qp), EINVAL);
}

/* Whether the latest request allows @setter. If so, it no longer allows or needs those in @done. */
static inline bool claim(struct weft_qp *qp, uint32_t setter, uint32_t done)
{
	if (unlikely(!(qp->batch_state & setter)))
		return succeeds(qp, EINVAL);
	qp->batch_state &= ~done;
	return true;
}

static __always_inline void set_list(struct weft_qp *qp, const struct ibv_sge *list, size_t count)
{
	if (unlikely(count != 1 && qp->batch_state & MUST_SET_RESULT))
		succeeds(qp, EINVAL);
	else if (claim(qp, MAY_SET_LIST, MAY_SET_DATA | MUST_SET_RESULT))
		succeeds(qp, batch_set_list(qp, list, count));
}

static void wr_set_sge(struct ibv_qp_ex *qp, uint32_t lkey, uint64_t address, uint32_t length)
{
	set_list(from_ex(qp), &(struct ibv_sge){ address, length, lkey }, 1);
}

static void wr_set_sge_list(struct ibv_qp_ex *qp, size_t count, const struct ibv_sge *list)
{
	set_list(from_ex(qp), list, count);
}

static void wr_set_inline_data_list(struct ibv_qp_ex *qp, size_t count,
				    const struct ibv_data_buf *list)
{
	if (claim(from_ex(qp), MAY_SET_INLINE, MAY_SET_DATA))
		succeeds(from_ex(qp), batch_set_inline(from_ex(qp), list, count));
}

static void wr_set_inline_data(struct ibv_qp_ex *qp, void *data, size_t length)
{
	wr_set_inline_data_list(qp, 1, &(struct ibv_data_buf){ data, length });
}

static void wr_set_ud_addr(struct ibv_qp_ex *qp, struct ibv_ah *ah, uint32_t qpn, uint32_t qkey)
{
	if (unlikely(!ah))
		succeeds(from_ex(qp), EINVAL);
	else if (claim(from_ex(qp), MUST_SET_DESTINATION, MUST_SET_DESTINATION))
		batch_set_destination(from_ex(qp), ah, qpn, qkey);
}

static void wr_start(struct ibv_qp_ex *ibqp)
{
	struct weft_qp *qp = from_ex(ibqp);

	batch_open(qp);
	qp->batch_state = 0;
	qp->batch_error = 0;
	succeeds(qp, ibqp->qp_base.state < IBV_QPS_RTS ? EINVAL : 0);
}

static int wr_complete(struct ibv_qp_ex *ibqp)
{
	struct weft_qp *qp = from_ex(ibqp);
	int error;

	if (unlikely(qp->batch_state & UNFINISHED))
		error = qp->batch_error ? qp->batch_error : EINVAL;
	else
		error = batch_commit(qp);
	batch_close(qp);
	return error;
}

static void wr_abort(struct ibv_qp_ex *qp)
{
	batch_close(from_ex(qp));
}

/* Call this after the kernel has created the QP, which clears the mask. */
static inline void weft_enable_batches(struct weft_qp *qp)
{
	struct ibv_qp_ex *ops = &qp->verbs.qp_ex;

	qp->verbs.comp_mask |= VERBS_QP_EX;
	ops->wr_abort = wr_abort;
	ops->wr_atomic_cmp_swp = wr_atomic_cmp_swp;
	ops->wr_atomic_fetch_add = wr_atomic_fetch_add;
	ops->wr_bind_mw = wr_bind_mw;
	ops->wr_complete = wr_complete;
	ops->wr_local_inv = wr_local_inv;
	ops->wr_rdma_read = wr_rdma_read;
	ops->wr_rdma_write = wr_rdma_write;
	ops->wr_rdma_write_imm = wr_rdma_write_imm;
	ops->wr_send = wr_send;
	ops->wr_send_imm = wr_send_imm;
	ops->wr_send_inv = wr_send_inv;
	ops->wr_set_inline_data = wr_set_inline_data;
	ops->wr_set_inline_data_list = wr_set_inline_data_list;
	ops->wr_set_sge = wr_set_sge;
	ops->wr_set_sge_list = wr_set_sge_list;
	ops->wr_set_ud_addr = wr_set_ud_addr;
	ops->wr_start = wr_start;
}

#endif
