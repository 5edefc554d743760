/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The part of a QP that is the same on every InfiniBand device. */
#ifndef WEFT_VERBS_QP_H
#define WEFT_VERBS_QP_H

#include <linux/bits.h>

#include "domain.h"

#pragma GCC visibility push(hidden)

/* Sets of operations. Each is both a mask of IBV_QP_EX_WITH_* and one bit for each opcode. */
#define WEFT_UD_OPERATIONS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define WEFT_UC_OPERATIONS \
	(WEFT_UD_OPERATIONS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define WEFT_ATOMIC_OPERATIONS \
	(IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP | IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD)
#define WEFT_RC_OPERATIONS (WEFT_UC_OPERATIONS | IBV_QP_EX_WITH_RDMA_READ)

static_assert(BIT(IBV_WR_RDMA_WRITE) == IBV_QP_EX_WITH_RDMA_WRITE);
static_assert(BIT(IBV_WR_SEND_WITH_INV) == IBV_QP_EX_WITH_SEND_WITH_INV);

struct weft_qp {
	struct verbs_qp verbs;
	/* What its transport can do on this device. */
	uint32_t operations;
	/* What it was granted, which the provider sets. */
	struct ibv_qp_cap cap;
	/* For batch.h: the calls that the open batch allows next, and its first error. */
	uint32_t batch_state;
	int batch_error;
};

static inline bool weft_qp_can(const struct weft_qp *qp, uint32_t opcode)
{
	return opcode < 32 && qp->operations >> opcode & 1;
}

static inline bool weft_qp_wants_batches(const struct ibv_qp_init_attr_ex *attr)
{
	return attr->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
}

int weft_qp_init(struct weft_qp *qp, struct ibv_context *context,
		 const struct ibv_qp_init_attr_ex *attr, uint32_t rc_operations);
struct ibv_qp_init_attr_ex weft_qp_kernel_attr(const struct ibv_qp_init_attr_ex *attr);

struct ibv_qp *weft_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
int weft_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init);
int weft_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int weft_query_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr);

#pragma GCC visibility pop

#endif
