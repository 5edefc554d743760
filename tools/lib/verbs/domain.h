/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Protection, thread and parent domains, and the queue memory that a parent domain may supply. */
#ifndef WEFT_VERBS_DOMAIN_H
#define WEFT_VERBS_DOMAIN_H

#include <stdatomic.h>

#include "common.h"

#pragma GCC visibility push(hidden)

/* A protection domain, or a parent domain, which has @parent.pd set. */
struct weft_pd {
	struct ibv_pd verbs;
	struct ibv_parent_domain_init_attr parent;
	/* The device's own number for it, if the provider needs one. */
	uint32_t number;
	/* The buffers, CQs and parent domains that point here. The kernel knows of none of them. */
	atomic_uint users;
};

/* Zeroed, page-aligned memory for a queue. */
struct weft_buf {
	void *memory;
	size_t size;
	struct weft_pd *pd;
	/* 0 unless @memory came from the allocator of @pd. */
	uint64_t resource;
};

static inline struct weft_pd *to_weft_pd(struct ibv_pd *pd)
{
	return container_of(pd, struct weft_pd, verbs);
}

/* Whether queues in @pd, which may be NULL, can be used by several threads at once. */
static inline bool weft_pd_needs_locks(const struct weft_pd *pd)
{
	return !pd || !pd->parent.td;
}

struct ibv_pd *weft_alloc_pd_with(struct ibv_context *context,
				  struct ib_uverbs_alloc_pd_resp *response, size_t size);
struct ibv_pd *weft_alloc_pd(struct ibv_context *context);
struct ibv_pd *weft_alloc_parent_domain(struct ibv_context *context,
					struct ibv_parent_domain_init_attr *attr);
int weft_dealloc_pd(struct ibv_pd *pd);
struct ibv_td *weft_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr);
int weft_dealloc_td(struct ibv_td *td);

int weft_buf_alloc(struct weft_buf *buf, struct weft_pd *pd, uint64_t resource, size_t size);
void weft_buf_free(struct weft_buf *buf);

#pragma GCC visibility pop

#endif
