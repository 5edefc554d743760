// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Protection domains, and the thread and parent domains that the kernel knows nothing of. */
#include "ionic.h"

static struct ionic_td *to_td(struct ibv_td *td)
{
	return container_of(td, struct ionic_td, verbs);
}

struct ibv_td *ionic_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct ionic_td *td;

	if (attr->comp_mask)
		return weft_refuse(EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->verbs.context = context;
	return &td->verbs;
}

int ionic_dealloc_td(struct ibv_td *td)
{
	if (to_td(td)->users)
		return EBUSY;
	free(to_td(td));
	return 0;
}

struct ibv_pd *ionic_alloc_pd(struct ibv_context *context)
{
	struct ionic_pd *pd = calloc(1, sizeof(*pd));
	struct ib_uverbs_alloc_pd_resp response;
	struct ibv_alloc_pd request;
	int error;

	if (!pd)
		return NULL;
	error = ibv_cmd_alloc_pd(context, &pd->verbs, &request, sizeof(request), &response,
				 sizeof(response));
	if (error) {
		free(pd);
		return weft_refuse(error);
	}

	pd->placement.pipe_mask = ionic_all_pipes(to_context(context));
	return &pd->verbs;
}

struct ibv_pd *ionic_alloc_parent_domain(struct ibv_context *context,
					 struct ibv_parent_domain_init_attr *attr)
{
	bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	struct ionic_pd *pd;

	if (!check_comp_mask(attr->comp_mask, IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
						      IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT))
		return weft_refuse(EINVAL);
	if (!attr->pd || attr->pd->context != context || (attr->td && attr->td->context != context))
		return weft_refuse(EINVAL);
	if (allocates && (!attr->alloc || !attr->free))
		return weft_refuse(EINVAL);

	pd = calloc(1, sizeof(*pd));
	if (!pd)
		return NULL;
	ibv_initialize_parent_domain(&pd->verbs, attr->pd);
	pd->placement = to_pd(attr->pd)->placement;

	/* A caller's structure may end before the members that it does not announce. */
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (allocates) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;

	to_pd(attr->pd)->users++;
	if (attr->td)
		to_td(attr->td)->users++;
	return &pd->verbs;
}

int ionic_dealloc_pd(struct ibv_pd *ibpd)
{
	struct ionic_pd *pd = to_pd(ibpd);

	if (pd->users)
		return EBUSY;

	if (pd->parent.pd) {
		to_pd(pd->parent.pd)->users--;
		if (pd->parent.td)
			to_td(pd->parent.td)->users--;
	} else {
		int error = ibv_cmd_dealloc_pd(ibpd);

		if (error)
			return error;
	}
	free(pd);
	return 0;
}
