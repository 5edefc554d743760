/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Where an ionic device puts a program's queues. See weft_ionic_dv(3). */
#ifndef WEFT_IONIC_DV_H
#define WEFT_IONIC_DV_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/verbs.h>

#ifdef __cplusplus
extern "C" {
#endif

/* These return 0 for another provider's object. */
uint8_t ionic_dv_ctx_get_udma_count(struct ibv_context *context);
uint8_t ionic_dv_ctx_get_udma_mask(struct ibv_context *context);
uint8_t ionic_dv_pd_get_udma_mask(struct ibv_pd *pd);

/* These govern the queues that are created afterwards, and return 0 or an error number. */
int ionic_dv_pd_set_udma_mask(struct ibv_pd *pd, uint8_t pipes);
int ionic_dv_pd_set_sqcmb(struct ibv_pd *pd, bool use, bool express, bool or_fail);
int ionic_dv_pd_set_rqcmb(struct ibv_pd *pd, bool use, bool express, bool or_fail);

#ifdef __cplusplus
}
#endif

#endif
