// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "domain.h"

struct weft_td {
	struct ibv_td verbs;
	atomic_uint users;
};

static struct weft_td *to_weft_td(struct ibv_td *td)
{
	return container_of(td, struct weft_td, verbs);
}

struct ibv_td *weft_alloc_td(struct ibv_context *context, struct ibv_td_init_attr *attr)
{
	struct weft_td *td;

	if (attr->comp_mask)
		return weft_refuse(EINVAL);
	td = calloc(1, sizeof(*td));
	if (!td)
		return NULL;
	td->verbs.context = context;
	return &td->verbs;
}

int weft_dealloc_td(struct ibv_td *ibtd)
{
	struct weft_td *td = to_weft_td(ibtd);

	return weft_release(td, td->users ? EBUSY : 0);
}

static_assert(offsetof(struct weft_pd, verbs) == 0);

/* For a driver that adds to the response, which is @size bytes in all. */
struct ibv_pd *weft_alloc_pd_with(struct ibv_context *context,
				  struct ib_uverbs_alloc_pd_resp *response, size_t size)
{
	struct weft_pd *pd = calloc(1, sizeof(*pd));
	struct ibv_alloc_pd request;

	if (!pd)
		return NULL;
	return weft_outcome(pd, ibv_cmd_alloc_pd(context, &pd->verbs, &request, sizeof(request),
						 response, size));
}

struct ibv_pd *weft_alloc_pd(struct ibv_context *context)
{
	struct ib_uverbs_alloc_pd_resp response;

	return weft_alloc_pd_with(context, &response, sizeof(response));
}

struct ibv_pd *weft_alloc_parent_domain(struct ibv_context *context,
					struct ibv_parent_domain_init_attr *attr)
{
	bool allocates = attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS;
	struct weft_pd *pd;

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
	pd->number = to_weft_pd(attr->pd)->number;

	/* A caller's structure may end before the members that it does not announce. */
	pd->parent.pd = attr->pd;
	pd->parent.td = attr->td;
	if (allocates) {
		pd->parent.alloc = attr->alloc;
		pd->parent.free = attr->free;
	}
	if (attr->comp_mask & IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT)
		pd->parent.pd_context = attr->pd_context;

	to_weft_pd(attr->pd)->users++;
	if (attr->td)
		to_weft_td(attr->td)->users++;
	return &pd->verbs;
}

int weft_dealloc_pd(struct ibv_pd *ibpd)
{
	struct weft_pd *pd = to_weft_pd(ibpd);

	if (pd->users)
		return EBUSY;
	if (!pd->parent.pd)
		return weft_release(pd, ibv_cmd_dealloc_pd(ibpd));

	to_weft_pd(pd->parent.pd)->users--;
	if (pd->parent.td)
		to_weft_td(pd->parent.td)->users--;
	free(pd);
	return 0;
}

static int map_pages(struct weft_buf *buf)
{
	void *memory =
		mmap(NULL, buf->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (memory == MAP_FAILED)
		return errno;
	/* For programs that asked with ibv_fork_init() to keep such memory from a child. */
	if (ibv_dontfork_range(memory, buf->size)) {
		munmap(memory, buf->size);
		return ENOMEM;
	}
	buf->memory = memory;
	return 0;
}

/*
 * Gets at least a page, from the allocator of @pd if there is one. @resource tells that what the
 * memory is for. @buf starts zeroed, and needs weft_buf_free() even if this fails.
 */
int weft_buf_alloc(struct weft_buf *buf, struct weft_pd *pd, uint64_t resource, size_t size)
{
	void *memory = IBV_ALLOCATOR_USE_DEFAULT;
	size_t page = getpagesize();

	buf->size = roundup(MAX(size, 1), page);
	buf->pd = pd;
	if (pd)
		pd->users++;

	if (pd && pd->parent.alloc)
		memory = pd->parent.alloc(&pd->verbs, pd->parent.pd_context, buf->size, page,
					  resource);
	if (memory == IBV_ALLOCATOR_USE_DEFAULT)
		return map_pages(buf);
	if (!memory)
		return ENOMEM;

	buf->memory = memory;
	buf->resource = resource;
	if ((uintptr_t)memory % page)
		return EINVAL;
	memset(memory, 0, buf->size);
	return 0;
}

void weft_buf_free(struct weft_buf *buf)
{
	struct weft_pd *pd = buf->pd;

	if (buf->resource) {
		pd->parent.free(&pd->verbs, pd->parent.pd_context, buf->memory, buf->resource);
	} else if (buf->memory) {
		ibv_dofork_range(buf->memory, buf->size);
		munmap(buf->memory, buf->size);
	}
	if (pd)
		pd->users--;
}
