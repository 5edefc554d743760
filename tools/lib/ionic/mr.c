// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. Binding a window is a work request. */
#include "ionic.h"

struct ibv_mr *ionic_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				   int fd, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));

	if (!mr)
		return NULL;
	return weft_outcome(mr,
			    ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL));
}

struct ibv_mw *ionic_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_alloc_mw request;

	if (!mw)
		return NULL;
	return weft_outcome(mw, ibv_cmd_alloc_mw(pd, type, mw, &request, sizeof(request), &response,
						 sizeof(response)));
}

int ionic_dealloc_mw(struct ibv_mw *mw)
{
	return weft_release(mw, ibv_cmd_dealloc_mw(mw));
}
