// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The parts of a work request that are too rare or too long to be inlined. */
#include "wqe.h"

#define QUIET (IBV_SEND_FENCE | IBV_SEND_SIGNALED)
#define WAKING (QUIET | IBV_SEND_SOLICITED)

#define OPERATION(wr, name, wc, flags, on_wire) \
	[IBV_WR_##wr] = { IONIC_V1_##name, IONIC_V2_##name, IBV_WC_##wc, flags, on_wire }

static const struct {
	uint8_t v1, v2, wc_opcode, send_flags;
	bool on_wire;
} operations[IONIC_OPERATIONS] = {
	OPERATION(SEND, SEND, SEND, WAKING, true),
	OPERATION(SEND_WITH_IMM, SEND_IMM, SEND, WAKING, true),
	OPERATION(SEND_WITH_INV, SEND_INV, SEND, WAKING, true),
	OPERATION(RDMA_WRITE, WRITE, RDMA_WRITE, QUIET, true),
	OPERATION(RDMA_WRITE_WITH_IMM, WRITE_IMM, RDMA_WRITE, WAKING, true),
	OPERATION(RDMA_READ, READ, RDMA_READ, QUIET, true),
	OPERATION(ATOMIC_CMP_AND_SWP, CMP_SWAP, COMP_SWAP, QUIET, true),
	OPERATION(ATOMIC_FETCH_AND_ADD, FETCH_ADD, FETCH_ADD, QUIET, true),
	OPERATION(LOCAL_INV, INVALIDATE, LOCAL_INV, QUIET, false),
	OPERATION(BIND_MW, BIND, BIND_MW, QUIET, false),
};

/* Decides once what depends on the version and the transport, so that posting need not. */
void ionic_set_operations(struct ionic_qp *qp)
{
	bool datagram = qp->queues[IONIC_SEND].datagram;

	for (int i = 0; i < IONIC_OPERATIONS; i++) {
		if (datagram && i != IBV_WR_SEND && i != IBV_WR_SEND_WITH_IMM)
			continue;
		qp->operations[i] = (struct ionic_operation){
			.opcode = qp->version == 1 ? operations[i].v1 : operations[i].v2,
			.wc_opcode = operations[i].wc_opcode,
			.counted = operations[i].on_wire && !datagram ? IONIC_COUNTED : 0,
			.send_flags = operations[i].send_flags,
		};
	}
}

static bool put_lengths(struct ionic_wqe *wqe, const struct ibv_sge *list, size_t count)
{
	union ionic_payload *table = &wqe->transfer.payload;

	if (count <= IONIC_LENGTHS32_SGES) {
		wqe->flags |= htobe16(IONIC_WQE_LENGTHS32);
		for (size_t i = 0; i < count; i++)
			table->lengths32[i] = htobe32(list[i].length);
		return true;
	}

	wqe->flags |= htobe16(IONIC_WQE_LENGTHS16);
	for (size_t i = 0; i < count; i++) {
		if (list[i].length > UINT16_MAX)
			return false;
		table->lengths16[i] = htobe16(list[i].length);
	}
	return true;
}

int64_t ionic_put_long_list(const struct ionic_wq *wq, struct ionic_wqe *wqe,
			    const struct ibv_sge *list, size_t count)
{
	struct ionic_sge *sges = (void *)wqe + IONIC_WQE_PAYLOAD_OFFSET;
	int64_t length = 0;

	if (count > wq->max_sges)
		return -1;
	if (count > IONIC_PLAIN_SGES && wq->spec_sges) {
		if (!put_lengths(wqe, list, count))
			return -1;
		sges += IONIC_PLAIN_SGES;
	}

	wqe->sge_count = count;
	for (size_t i = 0; i < count; i++) {
		ionic_put_sge(&sges[i], list[i].addr, list[i].length, list[i].lkey);
		length += list[i].length;
	}
	return length <= IONIC_MAX_MESSAGE ? length : -1;
}

/* @type is the kind of window that the caller's verb is for. */
int ionic_put_bind(struct ionic_wqe *wqe, const struct ibv_mw *mw, enum ibv_mw_type type,
		   uint32_t new_key, const struct ibv_mw_bind_info *info)
{
	uint16_t kind = IONIC_MR_WINDOW | (type == IBV_MW_TYPE_2 ? IONIC_MR_INVALIDATES : 0);

	if (!mw || mw->type != type)
		return EINVAL;
	/* A window of type 1 is unbound by a length of 0, and one of type 2 by invalidation. */
	if (info->length ? !info->mr : type == IBV_MW_TYPE_2)
		return EINVAL;

	wqe->key = htobe32(mw->rkey);
	wqe->new_tag = FIELD_GET(IONIC_KEY_TAG, new_key);
	wqe->bind.address = htobe64(info->addr);
	wqe->bind.length = htobe64(info->length);
	wqe->bind.region = htobe32(info->mr ? info->mr->lkey : 0);
	wqe->bind.flags = htobe16(kind | (info->mw_access_flags & IONIC_MR_RIGHTS));
	return 0;
}
