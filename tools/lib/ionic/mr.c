// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory regions and windows. Binding a window is a work request. */
#include "ionic.h"

/* Returns @object, or frees it if the command that was to fill it in has failed. */
static void *outcome(void *object, int error)
{
	if (!error)
		return object;
	free(object);
	return ionic_refuse(error);
}

static int release(void *object, int error)
{
	if (!error)
		free(object);
	return error;
}

static_assert(offsetof(struct verbs_mr, ibv_mr) == 0);

struct ibv_mr *ionic_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			    int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp response;
	struct ibv_reg_mr request;

	if (!mr)
		return NULL;
	return outcome(mr, ibv_cmd_reg_mr(pd, address, length, iova, access, mr, &request,
					  sizeof(request), &response, sizeof(response)));
}

struct ibv_mr *ionic_reg_dmabuf_mr(struct ibv_pd *pd, uint64_t offset, size_t length, uint64_t iova,
				   int fd, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));

	if (!mr)
		return NULL;
	return outcome(mr, ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, NULL));
}

int ionic_dereg_mr(struct verbs_mr *mr)
{
	return release(mr, ibv_cmd_dereg_mr(mr));
}

struct ibv_mw *ionic_alloc_mw(struct ibv_pd *pd, enum ibv_mw_type type)
{
	struct ibv_mw *mw = calloc(1, sizeof(*mw));
	struct ib_uverbs_alloc_mw_resp response;
	struct ibv_alloc_mw request;

	if (!mw)
		return NULL;
	return outcome(mw, ibv_cmd_alloc_mw(pd, type, mw, &request, sizeof(request), &response,
					    sizeof(response)));
}

int ionic_dealloc_mw(struct ibv_mw *mw)
{
	return release(mw, ibv_cmd_dealloc_mw(mw));
}
