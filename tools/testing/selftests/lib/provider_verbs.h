/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The classic verbs for posting and polling, in terms of the extended ones. */
#ifndef SELFTESTS_PROVIDER_VERBS_H
#define SELFTESTS_PROVIDER_VERBS_H

#include <infiniband/verbs.h>

/* Adds @wr to the batch that is open on @qp. */
void batch_add(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr);
int post_as_batch(struct ibv_qp *qp, struct ibv_send_wr *wr, struct ibv_send_wr **bad);

/* @cq is an extended one, with every standard field. */
int poll_by_steps(struct ibv_cq *cq, int count, struct ibv_wc *wc);

#endif
