// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The five requests. */
#include "native.h"

static dma_status to_dma_status(int error)
{
	if (!error)
		return DMA_STATUS_OK;
	errno = error;
	return DMA_STATUS_INVAL;
}

static bool is_usable(const struct dma_seg *segment)
{
	return segment && segment->sva && segment->len;
}

/* Fills in all that the requests have in common. */
static int start(struct cdma_sqe *sqe, enum cdma_opcode opcode, struct dma_queue *public,
		 const struct dma_seg *remote, const struct dma_seg *local)
{
	const struct queue *queue = to_queue(public);

	if (!queue || !is_usable(remote) || !is_usable(local))
		return EINVAL;
	/* As in openEuler's library, any other length is for the device and the peer to judge. */
	if (local->len > UINT32_MAX)
		return EMSGSIZE;

	cdma_sqe_start(sqe, opcode,
		       queue->flags | (remote->token_value_valid ? CDMA_SQE_TOKEN_VALID : 0),
		       (struct cdma_target){ remote->sva, remote->tid, remote->token_value });
	sqe->header.path = htole32(FIELD_PREP(CDMA_SQE_TPN, queue->tpn));
	sqe->header.remote_eid[0] = htole32(queue->remote_eid);
	cdma_sqe_add(sqe, opcode == CDMA_OP_WRITE_NOTIFY ? sqe->notify.sges : sqe->sges, local->sva,
		     local->len, local->tid);
	return 0;
}

static int post(struct dma_queue *public, struct cdma_sqe *sqe)
{
	struct cdma_jfs *jfs = &to_queue(public)->jfs;
	int error;

	/* The device has given up on the ring, and might never complete the request. */
	if (atomic_load_explicit(&jfs->flushed, memory_order_relaxed))
		return EIO;

	pthread_spin_lock(&jfs->lock);
	error = cdma_jfs_push(jfs, sqe, public->cfg.user_ctx, 0);
	if (!error)
		cdma_jfs_ring(jfs);
	pthread_spin_unlock(&jfs->lock);
	return error;
}

dma_status dma_write(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local)
{
	struct cdma_sqe sqe;
	int error = start(&sqe, CDMA_OP_WRITE, queue, remote, local);

	if (error)
		return to_dma_status(error);
	return to_dma_status(post(queue, &sqe));
}

dma_status dma_read(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local)
{
	struct cdma_sqe sqe;
	int error = start(&sqe, CDMA_OP_READ, queue, remote, local);

	if (error)
		return to_dma_status(error);
	return to_dma_status(post(queue, &sqe));
}

dma_status dma_write_with_notify(struct dma_queue *queue, struct dma_seg *remote,
				 struct dma_seg *local, struct dma_seg *notify, uint64_t value)
{
	struct cdma_sqe sqe;
	int error = notify ? start(&sqe, CDMA_OP_WRITE_NOTIFY, queue, remote, local) : EINVAL;

	if (error)
		return to_dma_status(error);
	sqe.notify.tid = htole32(notify->tid & CDMA_TID);
	sqe.notify.token = htole32(notify->token_value);
	sqe.notify.address = htole64(notify->sva);
	sqe.notify.value = htole64(value);
	sqe.notify.reserved = 0;
	return to_dma_status(post(queue, &sqe));
}

static bool is_word(const struct dma_seg *local)
{
	return local->len == sizeof(uint32_t) || local->len == sizeof(uint64_t);
}

dma_status dma_cas(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local,
		   uint64_t compare, uint64_t swap)
{
	struct cdma_sqe sqe;
	int error = start(&sqe, CDMA_OP_CAS, queue, remote, local);

	if (error)
		return to_dma_status(error);
	if (is_word(local)) {
		cdma_sqe_set_operands(&sqe, local->len, swap, compare);
	} else if (local->len == CDMA_MAX_ATOMIC_SIZE && compare && swap) {
		memcpy(sqe.atomic.operands, (void *)(uintptr_t)swap, CDMA_MAX_ATOMIC_SIZE);
		memcpy(sqe.atomic.operands + CDMA_MAX_ATOMIC_SIZE, (void *)(uintptr_t)compare,
		       CDMA_MAX_ATOMIC_SIZE);
	} else {
		return to_dma_status(EINVAL);
	}
	return to_dma_status(post(queue, &sqe));
}

dma_status dma_faa(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local,
		   uint64_t addend)
{
	struct cdma_sqe sqe;
	int error = start(&sqe, CDMA_OP_FAA, queue, remote, local);

	if (error)
		return to_dma_status(error);
	if (!is_word(local))
		return to_dma_status(EINVAL);
	cdma_sqe_set_operands(&sqe, local->len, addend, 0);
	return to_dma_status(post(queue, &sqe));
}
