// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Matching a device, opening it, and its protection domains. */
#include <sys/mman.h>
#include <unistd.h>

#include "arbel.h"
#include "verbs/match.h"

static struct ibv_pd *arbel_alloc_pd(struct ibv_context *context)
{
	struct {
		struct ib_uverbs_alloc_pd_resp core;
		struct mthca_alloc_pd_resp driver;
	} response = {};
	struct ibv_pd *pd = weft_alloc_pd_with(context, &response.core, sizeof(response));

	if (pd)
		to_weft_pd(pd)->number = response.driver.pdn;
	return pd;
}

static void arbel_free_context(struct ibv_context *ibctx)
{
	struct arbel_context *context = to_context(ibctx);

	/* Closing the device destroys it in the kernel, with any CQ that the program has left. */
	free(context->cq_pd);
	if (context->uar)
		munmap(context->uar, getpagesize());
	arbel_dbrecs_destroy(&context->dbrecs);
	free(context->qps);
	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops arbel_context_ops = {
	.alloc_parent_domain = weft_alloc_parent_domain,
	.alloc_pd = arbel_alloc_pd,
	.alloc_td = weft_alloc_td,
	.attach_mcast = ibv_cmd_attach_mcast,
	.cq_event = arbel_cq_event,
	.create_ah = arbel_create_ah,
	.create_cq = arbel_create_cq,
	.create_cq_ex = arbel_create_cq_ex,
	.create_qp = weft_create_qp,
	.create_qp_ex = arbel_create_qp_ex,
	.create_srq = arbel_create_srq,
	.dealloc_pd = weft_dealloc_pd,
	.dealloc_td = weft_dealloc_td,
	.dereg_mr = weft_dereg_mr,
	.destroy_ah = arbel_destroy_ah,
	.destroy_cq = arbel_destroy_cq,
	.destroy_qp = arbel_destroy_qp,
	.destroy_srq = arbel_destroy_srq,
	.detach_mcast = ibv_cmd_detach_mcast,
	.free_context = arbel_free_context,
	.modify_qp = arbel_modify_qp,
	.modify_srq = arbel_modify_srq,
	.poll_cq = arbel_poll_cq,
	.post_recv = arbel_post_recv,
	.post_send = arbel_post_send,
	.post_srq_recv = arbel_post_srq_recv,
	.query_device_ex = weft_query_device,
	.query_port = weft_query_port,
	.query_qp = weft_query_qp,
	.query_srq = weft_query_srq,
	.reg_mr = arbel_reg_mr,
	.req_notify_cq = arbel_req_notify_cq,
	.rereg_mr = weft_rereg_mr,
	.resize_cq = arbel_resize_cq,
};

static int create_tables(struct arbel_context *context,
			 const struct mthca_alloc_ucontext_resp *sizes)
{
	if (!sizes->qp_tab_size || !powerof2(sizes->qp_tab_size))
		return EPROTO;

	/* Only the pages that come to hold a QP take memory. */
	context->qps = calloc(sizes->qp_tab_size, sizeof(*context->qps));
	if (!context->qps)
		return ENOMEM;
	context->qp_mask = sizes->qp_tab_size - 1;
	return arbel_dbrecs_create(&context->dbrecs, sizes->uarc_size);
}

static int start(struct arbel_context *context, int fd)
{
	WEFT_MESSAGE(ib_uverbs_get_context_resp, mthca_alloc_ucontext_resp) response = {};
	struct ibv_device_attr_ex attr;
	struct ibv_get_context request;
	void *uar;
	int error;

	error = ibv_cmd_get_context(&context->verbs, &request, sizeof(request), NULL,
				    &response.core, sizeof(response));
	if (error)
		return error;
	error = create_tables(context, &response.driver);
	if (error)
		return error;

	/* Queues are allocated before the kernel can object to their size. */
	error = weft_query_device(&context->verbs.context, NULL, &attr, sizeof(attr));
	if (error)
		return error;
	context->limits = attr.orig_attr;

	uar = mmap(NULL, getpagesize(), PROT_WRITE, MAP_SHARED, fd, 0);
	if (uar == MAP_FAILED)
		return errno;
	context->uar = uar;

	context->cq_pd = arbel_alloc_pd(&context->verbs.context);
	return context->cq_pd ? 0 : errno;
}

static struct verbs_context *arbel_alloc_context(struct ibv_device *device, int fd, void *private)
{
	struct arbel_context *context =
		verbs_init_and_alloc_context(device, fd, context, verbs, RDMA_DRIVER_MTHCA);
	int error;

	if (!context)
		return NULL;
	error = start(context, fd);
	if (error) {
		arbel_free_context(&context->verbs.context);
		return weft_refuse(error);
	}
	pthread_mutex_init(&context->qp_lock, NULL);
	verbs_set_ops(&context->verbs, &arbel_context_ops);
	return &context->verbs;
}

/* Not by the driver's ID: ib_mthca also drives Tavor, whose queues are different. */
static const struct verbs_match_ent arbel_matches[] = {
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_ARBEL, NULL),
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_SINAI, NULL),
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_MELLANOX, ARBEL_PCI_DEVICE_SINAI_OLD, NULL),
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_ARBEL, NULL),
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_SINAI, NULL),
	VERBS_PCI_MATCH(ARBEL_PCI_VENDOR_TOPSPIN, ARBEL_PCI_DEVICE_SINAI_OLD, NULL),
	{},
};

static bool arbel_match_device(struct verbs_sysfs_dev *sysfs)
{
	return weft_match_device(sysfs, "weft_arbel", "mthca");
}

static const struct verbs_device_ops arbel_device_ops = {
	.name = "weft_arbel",
	.match_table = arbel_matches,
	.match_device = arbel_match_device,
	.match_min_abi_version = MTHCA_UVERBS_ABI_VERSION,
	.match_max_abi_version = MTHCA_UVERBS_ABI_VERSION,
	.alloc_context = arbel_alloc_context,
	.alloc_device = weft_alloc_device,
	.uninit_device = weft_free_device,
};
PROVIDER_DRIVER(weft_arbel, arbel_device_ops);
