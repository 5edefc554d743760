// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Matching a device, and opening it. */
#include "provider.h"

static void cdma_free_context(struct ibv_context *ibctx)
{
	struct cdma_context *context = to_context(ibctx);

	cdma_page_unmap(context->arm_page);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops cdma_context_ops = {
	.alloc_pd = weft_alloc_pd,
	.cq_event = cdma_cq_event,
	.create_cq = cdma_create_cq,
	.create_qp = cdma_create_qp,
	.dealloc_pd = weft_dealloc_pd,
	.dereg_mr = weft_dereg_mr,
	.destroy_cq = cdma_destroy_cq,
	.destroy_qp = cdma_destroy_qp,
	.free_context = cdma_free_context,
	.modify_qp = cdma_modify_qp,
	.poll_cq = cdma_poll_cq,
	.post_recv = cdma_post_recv,
	.post_send = cdma_post_send,
	.query_device_ex = weft_query_device,
	.query_port = weft_query_port,
	.query_qp = cdma_query_qp,
	.reg_mr = weft_reg_mr,
	.req_notify_cq = cdma_req_notify_cq,
};

static int start(struct cdma_context *context, int fd)
{
	WEFT_MESSAGE(ib_uverbs_get_context_resp, cdma_context_response) response = {};
	struct ibv_get_context request;
	int error = ibv_cmd_get_context(&context->verbs, &request, sizeof(request), NULL,
					&response.core, sizeof(response));

	if (error)
		return error;
	/* Requests are put together in a struct cdma_sqe, which has room for no more. */
	if (response.driver.max_sges > CDMA_MAX_WRITE_SGES)
		return EPROTO;
	context->device = response.driver;
	context->arm_page = cdma_page_map(fd, context->device.arm_offset);
	return context->arm_page ? 0 : errno;
}

static struct verbs_context *cdma_alloc_context(struct ibv_device *device, int fd, void *private)
{
	struct cdma_context *context =
		verbs_init_and_alloc_context(device, fd, context, verbs, RDMA_DRIVER_UNKNOWN);
	int error;

	if (!context)
		return NULL;
	error = start(context, fd);
	if (error) {
		cdma_free_context(&context->verbs.context);
		return weft_refuse(error);
	}
	pthread_mutex_init(&context->qp_lock, NULL);
	verbs_set_ops(&context->verbs, &cdma_context_ops);
	return &context->verbs;
}

static const struct verbs_match_ent cdma_matches[] = {
	VERBS_PCI_MATCH(CDMA_PCI_VENDOR, CDMA_PCI_DEVICE, NULL),
	{},
};

static const struct verbs_device_ops cdma_device_ops = {
	.name = "weft_cdma",
	.match_table = cdma_matches,
	.match_min_abi_version = CDMA_UVERBS_ABI,
	.match_max_abi_version = CDMA_UVERBS_ABI,
	.alloc_context = cdma_alloc_context,
	.alloc_device = weft_alloc_device,
	.uninit_device = weft_free_device,
};
PROVIDER_DRIVER(weft_cdma, cdma_device_ops);
