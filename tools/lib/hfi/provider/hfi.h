/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The objects of the provider for TrueScale, which speaks the ABI of Linux's rdmavt.
 *
 * The transport is the kernel's. Receives and completions pass through rings that it maps into the
 * process, and sends through a system call. No two locks here are ever held together.
 */
#ifndef WEFT_HFI_PROVIDER_H
#define WEFT_HFI_PROVIDER_H

#include <sys/param.h>

#include <linux/compiler.h>

#include "verbs/cq.h"
#include "verbs/qp.h"

#include <util/compiler.h>

#define RDMA_ATOMIC_UAPI(type, name) atomic_uint name
#include <rdma/rvt-abi.h>

#pragma GCC visibility push(hidden)

/* A response whose driver's part says where to map a ring. */
#define HFI_RING_RESPONSE(core_type)   \
	struct {                       \
		struct core_type core; \
		__aligned_u64 offset;  \
	}

/* A mapped ring. Its indexes run from 0 to @size - 1, and one entry always stays empty. */
struct hfi_ring {
	/* Both kinds begin with the two indexes. */
	union {
		void *memory;
		struct rvt_cq_wc *cq;
		struct rvt_rwq *rq;
	};
	size_t bytes;
	/* 0 if the kernel has moved on to a ring that could not be mapped. */
	uint32_t size;
	uint32_t stride;
};

struct hfi_cq {
	struct weft_cq core;
	struct hfi_ring ring;
};

/* The receive queue of a QP, or an SRQ. */
struct hfi_rq {
	struct weft_spinlock lock;
	struct hfi_ring ring;
	uint32_t max_sge;
};

struct hfi_srq {
	struct ibv_srq verbs;
	struct hfi_rq rq;
};

/* The requests of ibv_wr_*(), which wait here until they are committed. */
struct hfi_batch {
	struct weft_spinlock lock;
	/* Each array has room for a full send queue. */
	struct ibv_send_wr *wrs;
	struct ibv_sge *sges;
	uint8_t *inline_data;
	/* The first unused element of each. */
	struct ibv_send_wr *next_wr;
	struct ibv_sge *next_sge;
	uint8_t *next_inline;
};

struct hfi_qp {
	struct weft_qp core;
	struct hfi_rq rq;
	struct hfi_batch batch;
};

static inline struct hfi_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct hfi_cq, core.verbs.cq);
}

static inline struct hfi_srq *to_srq(struct ibv_srq *srq)
{
	return container_of(srq, struct hfi_srq, verbs);
}

static inline struct hfi_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct hfi_qp, core.verbs.qp);
}

/* ring.c */
int hfi_ring_map(struct hfi_ring *ring, struct ibv_context *context, uint64_t offset,
		 uint32_t entries, uint32_t stride);
int hfi_ring_remap(struct hfi_ring *ring, struct ibv_context *context, uint64_t offset,
		   uint32_t entries);
void hfi_ring_unmap(struct hfi_ring *ring);

/* cq.c */
struct ibv_cq_ex *hfi_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr);
struct ibv_cq *hfi_create_cq(struct ibv_context *context, int entries,
			     struct ibv_comp_channel *channel, int vector);
int hfi_resize_cq(struct ibv_cq *cq, int entries);
int hfi_destroy_cq(struct ibv_cq *cq);
int hfi_poll_cq(struct ibv_cq *cq, int count, struct ibv_wc *wc);

/* rq.c */
int hfi_rq_map(struct hfi_rq *rq, struct ibv_pd *pd, uint64_t offset, uint32_t max_wr,
	       uint32_t max_sge);
int hfi_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);
int hfi_post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

/* srq.c */
struct ibv_srq *hfi_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr);
int hfi_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask);
int hfi_destroy_srq(struct ibv_srq *srq);

/* qp.c */
struct ibv_qp *hfi_create_qp_ex(struct ibv_context *context, struct ibv_qp_init_attr_ex *attr);
int hfi_destroy_qp(struct ibv_qp *qp);

/* sq.c, which alone knows how a request reaches the kernel */
int hfi_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

/* batch.c */
int hfi_batch_create(struct hfi_qp *qp);
void hfi_batch_destroy(struct hfi_qp *qp);

#pragma GCC visibility pop

#endif
