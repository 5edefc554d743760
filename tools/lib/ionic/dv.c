// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The calls that programs link to. */
#include "ionic.h"
#include "ionic_dv.h"

uint8_t ionic_dv_ctx_get_udma_count(struct ibv_context *context)
{
	return ionic_owns(context) ? to_context(context)->device.pipes : 0;
}

uint8_t ionic_dv_ctx_get_udma_mask(struct ibv_context *context)
{
	return ionic_owns(context) ? ionic_all_pipes(to_context(context)) : 0;
}

uint8_t ionic_dv_pd_get_udma_mask(struct ibv_pd *pd)
{
	return ionic_owns(pd->context) ? to_pd(pd)->placement.pipe_mask : 0;
}

int ionic_dv_pd_set_udma_mask(struct ibv_pd *pd, uint8_t pipes)
{
	if (!ionic_owns(pd->context))
		return EPERM;
	if (!pipes || pipes & ~ionic_all_pipes(to_context(pd->context)))
		return EINVAL;
	to_pd(pd)->placement.pipe_mask = pipes;
	return 0;
}

static int set_cmb(struct ibv_pd *pd, enum ionic_side side, bool use, bool express, bool or_fail)
{
	uint8_t requested = IONIC_USE_CMB | (express ? IONIC_USE_EXPRESS : 0) |
			    (or_fail ? IONIC_USE_CMB_OR_FAIL : 0);

	if (!ionic_owns(pd->context))
		return EPERM;
	if (use && express && or_fail && !ionic_express_strides(to_context(pd->context), side))
		return EINVAL;
	to_pd(pd)->placement.cmb[side] = use ? requested : 0;
	return 0;
}

int ionic_dv_pd_set_sqcmb(struct ibv_pd *pd, bool use, bool express, bool or_fail)
{
	return set_cmb(pd, IONIC_SEND, use, express, or_fail);
}

int ionic_dv_pd_set_rqcmb(struct ibv_pd *pd, bool use, bool express, bool or_fail)
{
	return set_cmb(pd, IONIC_RECV, use, express, or_fail);
}
