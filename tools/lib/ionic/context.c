// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Matching a device, and opening it. */
#include <unistd.h>

#include "ionic.h"

#define NEWEST_VERSION 2

static void ionic_free_context(struct ibv_context *ibctx)
{
	struct ionic_context *context = to_context(ibctx);

	for (size_t i = 0; i < IONIC_ROUTE_PAGES; i++)
		free(context->route_pages[i]);
	if (context->doorbell_page)
		munmap(context->doorbell_page, getpagesize());
	if (context->clock)
		munmap((void *)context->clock, getpagesize());
	pthread_mutex_destroy(&context->qp_lock);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static int ionic_query_device(struct ibv_context *context,
			      const struct ibv_query_device_ex_input *input,
			      struct ibv_device_attr_ex *attr, size_t size)
{
	int error = weft_query_device(context, input, attr, size);

	if (error)
		return error;
	attr->orig_attr.max_cqe = IONIC_MAX_CQ_ENTRIES;
	ionic_clock_describe(to_context(context), attr, size);
	return 0;
}

static const struct verbs_context_ops ionic_context_ops = {
	.alloc_mw = ionic_alloc_mw,
	.alloc_parent_domain = ionic_alloc_parent_domain,
	.alloc_pd = ionic_alloc_pd,
	.alloc_td = ionic_alloc_td,
	.bind_mw = ionic_bind_mw,
	.create_ah = ionic_create_ah,
	.create_cq = ionic_create_cq,
	.create_cq_ex = ionic_create_cq_ex,
	.create_qp = ionic_create_qp,
	.create_qp_ex = ionic_create_qp_ex,
	.dealloc_mw = ionic_dealloc_mw,
	.dealloc_pd = ionic_dealloc_pd,
	.dealloc_td = ionic_dealloc_td,
	.dereg_mr = weft_dereg_mr,
	.destroy_ah = ionic_destroy_ah,
	.destroy_cq = ionic_destroy_cq,
	.destroy_qp = ionic_destroy_qp,
	.free_context = ionic_free_context,
	.modify_qp = ionic_modify_qp,
	.modify_qp_rate_limit = ionic_modify_qp_rate_limit,
	.poll_cq = ionic_poll_cq,
	.post_recv = ionic_post_recv,
	.post_send = ionic_post_send,
	.query_device_ex = ionic_query_device,
	.query_port = weft_query_port,
	.query_qp = ionic_query_qp,
	.reg_dmabuf_mr = ionic_reg_dmabuf_mr,
	.reg_mr = weft_reg_mr,
	.req_notify_cq = ionic_req_notify_cq,
};

/* Returns what is wrong with the device, or NULL. */
static const char *check_device(const struct ionic_context_response *device)
{
	size_t page = getpagesize();
	size_t room = (page - device->doorbell_offset % page) / IONIC_DB_STRIDE;

	if (!device->version || device->version > NEWEST_VERSION)
		return "its descriptors are of an unknown version";
	if (device->version == 1 && device->qp_opcodes < IONIC_V1_OPCODES)
		return "it lacks some work requests";
	if (!device->pipes || device->pipes > IONIC_MAX_PIPES)
		return "it has neither one pipe nor two";
	if (device->max_stride_shift < IONIC_WQE_MIN_STRIDE_SHIFT)
		return "its slots are too small for a work request";
	if (device->doorbell_offset % IONIC_DB_STRIDE || device->sq_qtype >= room ||
	    device->rq_qtype >= room || device->cq_qtype >= room)
		return "its doorbells are not within their page";
	return NULL;
}

static int start(struct ionic_context *context)
{
	WEFT_MESSAGE(ibv_get_context, ionic_context_request) request = {};
	WEFT_MESSAGE(ib_uverbs_get_context_resp, ionic_context_response) response = {};
	const char *reason;
	uint64_t page;
	int error;

	error = ibv_cmd_get_context(&context->verbs, &request.core, sizeof(request), NULL,
				    &response.core, sizeof(response));
	if (error)
		return error;

	context->device = response.driver;
	reason = check_device(&context->device);
	if (reason) {
		verbs_err(&context->verbs, "cannot use the device: %s\n", reason);
		return EPROTO;
	}

	page = context->device.doorbell_offset - context->device.doorbell_offset % getpagesize();
	context->doorbell_page = ionic_map_shared(context, getpagesize(), page);
	return context->doorbell_page ? ionic_clock_map(context) : errno;
}

static struct verbs_context *ionic_alloc_context(struct ibv_device *device, int fd, void *private)
{
	struct ionic_context *context;
	int error;

	context = verbs_init_and_alloc_context(device, fd, context, verbs, IONIC_UVERBS_DRIVER_ID);
	if (!context)
		return NULL;

	pthread_mutex_init(&context->qp_lock, NULL);
	error = start(context);
	if (error) {
		ionic_free_context(&context->verbs.context);
		return weft_refuse(error);
	}
	verbs_set_ops(&context->verbs, &ionic_context_ops);
	return &context->verbs;
}

static const struct verbs_match_ent ionic_matches[] = {
	VERBS_DRIVER_ID(IONIC_UVERBS_DRIVER_ID),
	{},
};

static const struct verbs_device_ops ionic_device_ops = {
	.name = "weft_ionic",
	.match_table = ionic_matches,
	.match_min_abi_version = IONIC_UVERBS_ABI,
	.match_max_abi_version = IONIC_UVERBS_ABI,
	.alloc_context = ionic_alloc_context,
	.alloc_device = weft_alloc_device,
	.uninit_device = weft_free_device,
};
PROVIDER_DRIVER(weft_ionic, ionic_device_ops);

/* Safe with any provider's context. */
bool ionic_owns(struct ibv_context *context)
{
	return verbs_get_device(context->device)->ops == &ionic_device_ops;
}
