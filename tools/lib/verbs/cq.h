/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The part of a CQ that is the same on every device: its attributes, and extended polling. */
#ifndef WEFT_VERBS_CQ_H
#define WEFT_VERBS_CQ_H

#include "domain.h"
#include "spinlock.h"

#pragma GCC visibility push(hidden)

struct weft_cq;

/* Works like ibv_poll_cq(), with a positive @count, for a caller that holds the CQ's lock. */
typedef int weft_poll_fn(struct weft_cq *cq, int count, struct ibv_wc *wc);

struct weft_cq {
	struct verbs_cq verbs;
	struct weft_spinlock lock;
	/* Its parent domain, or NULL. */
	struct weft_pd *pd;
	weft_poll_fn *poll_locked;
	/* What the ibv_wc_read_*() calls report. */
	struct ibv_wc current;
};

int weft_cq_init(struct weft_cq *cq, struct ibv_context *context,
		 const struct ibv_cq_init_attr_ex *attr, weft_poll_fn *poll_locked);
void weft_cq_cleanup(struct weft_cq *cq);

/* The arguments of ibv_create_cq(), as those of ibv_create_cq_ex(). */
#define WEFT_CQ_ATTR(entries, comp_channel, vector) \
	(&(struct ibv_cq_init_attr_ex){             \
		.cqe = entries, .channel = comp_channel, .comp_vector = vector })

/* The body of a provider's poll_cq, into which its @poll_locked is inlined. */
static __always_inline int weft_poll_cq(struct ibv_cq *ibcq, int count, struct ibv_wc *wc,
					weft_poll_fn *poll_locked)
{
	struct weft_cq *cq = container_of(ibcq, struct weft_cq, verbs.cq);
	int done;

	if (unlikely(count <= 0))
		return count ? -EINVAL : 0;
	weft_spin_lock(&cq->lock);
	done = poll_locked(cq, count, wc);
	weft_spin_unlock(&cq->lock);
	return done;
}

#pragma GCC visibility pop

#endif
