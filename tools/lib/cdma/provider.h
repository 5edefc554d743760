/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The CDMA provider's objects. A CQ is a JFC, and a QP is a JFS.
 *
 * Locks nest in this order: a context's qp_lock, a JFC's, a JFS's.
 */
#ifndef WEFT_CDMA_PROVIDER_H
#define WEFT_CDMA_PROVIDER_H

#include <uapi/weft/cdma-abi.h>

#include "common/queues.h"
#include "verbs/domain.h"

#pragma GCC visibility push(hidden)

#define CDMA_MAX_INLINE 1024

struct cdma_context {
	struct verbs_context verbs;
	struct cdma_context_response device;
	void *arm_page;
	/* Keeps a QP's number from being attached anew until its last owner is detached. */
	pthread_mutex_t qp_lock;
};

struct cdma_cq {
	struct ibv_cq verbs;
	struct cdma_jfc jfc;
};

/*
 * The device takes no data in a request, so inline data is copied to a region of the QP's own.
 * That has a slot for each request, and they are used in turn.
 */
struct cdma_staging {
	uint8_t *slots;
	struct ibv_mr *mr;
	uint32_t next;
};

struct cdma_qp {
	struct ibv_qp verbs;
	struct cdma_jfs jfs;
	struct ibv_qp_cap cap;
	uint32_t max_read_sges;
	/* For the control word of every request. */
	uint32_t flags;
	struct cdma_staging staging;
};

static inline struct cdma_context *to_context(struct ibv_context *context)
{
	return container_of(context, struct cdma_context, verbs.context);
}

static inline struct cdma_cq *to_cq(struct ibv_cq *cq)
{
	return container_of(cq, struct cdma_cq, verbs);
}

static inline struct cdma_qp *to_qp(struct ibv_qp *qp)
{
	return container_of(qp, struct cdma_qp, verbs);
}

/* cq.c */
struct ibv_cq *cdma_create_cq(struct ibv_context *context, int wanted,
			      struct ibv_comp_channel *channel, int vector);
int cdma_destroy_cq(struct ibv_cq *cq);
int cdma_poll_cq(struct ibv_cq *cq, int most, struct ibv_wc *wcs);
int cdma_req_notify_cq(struct ibv_cq *cq, int solicited_only);
void cdma_cq_event(struct ibv_cq *cq);

/* qp.c */
struct ibv_qp *cdma_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *attr);
int cdma_query_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		  struct ibv_qp_init_attr *init);
int cdma_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask);
int cdma_destroy_qp(struct ibv_qp *qp);

/* post.c */
int cdma_post_send(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);
int cdma_post_recv(struct ibv_qp *qp, struct ibv_recv_wr *wr, struct ibv_recv_wr **bad);

#pragma GCC visibility pop

#endif
