// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Matching a device, opening it, and its address handles. */
#include "hfi.h"
#include "verbs/match.h"

#define HFI_UVERBS_ABI 2
#define HFI_PCI_VENDOR 0x1077
#define HFI_PCI_DEVICE 0x7322

static struct ibv_ah *hfi_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
	struct ibv_ah *ah = calloc(1, sizeof(*ah));
	struct ib_uverbs_create_ah_resp response;

	if (!ah)
		return NULL;
	return weft_outcome(ah, ibv_cmd_create_ah(pd, ah, attr, &response, sizeof(response)));
}

static int hfi_destroy_ah(struct ibv_ah *ah)
{
	return weft_release(ah, ibv_cmd_destroy_ah(ah));
}

struct hfi_context {
	struct verbs_context verbs;
};

static void hfi_free_context(struct ibv_context *ibctx)
{
	struct hfi_context *context = container_of(ibctx, struct hfi_context, verbs.context);

	verbs_uninit_context(&context->verbs);
	free(context);
}

static const struct verbs_context_ops hfi_context_ops = {
	.alloc_parent_domain = weft_alloc_parent_domain,
	.alloc_pd = weft_alloc_pd,
	.alloc_td = weft_alloc_td,
	.attach_mcast = ibv_cmd_attach_mcast,
	.create_ah = hfi_create_ah,
	.create_cq = hfi_create_cq,
	.create_cq_ex = hfi_create_cq_ex,
	.create_qp = weft_create_qp,
	.create_qp_ex = hfi_create_qp_ex,
	.create_srq = hfi_create_srq,
	.dealloc_pd = weft_dealloc_pd,
	.dealloc_td = weft_dealloc_td,
	.dereg_mr = weft_dereg_mr,
	.destroy_ah = hfi_destroy_ah,
	.destroy_cq = hfi_destroy_cq,
	.destroy_qp = hfi_destroy_qp,
	.destroy_srq = hfi_destroy_srq,
	.detach_mcast = ibv_cmd_detach_mcast,
	.free_context = hfi_free_context,
	.modify_qp = weft_modify_qp,
	.modify_srq = hfi_modify_srq,
	.poll_cq = hfi_poll_cq,
	.post_recv = hfi_post_recv,
	.post_send = hfi_post_send,
	.post_srq_recv = hfi_post_srq_recv,
	.query_device_ex = weft_query_device,
	.query_port = weft_query_port,
	.query_qp = weft_query_qp,
	.query_srq = weft_query_srq,
	.reg_mr = weft_reg_mr,
	.req_notify_cq = ibv_cmd_req_notify_cq,
	.rereg_mr = weft_rereg_mr,
	.resize_cq = hfi_resize_cq,
};

static struct verbs_context *hfi_alloc_context(struct ibv_device *device, int fd, void *private)
{
	struct hfi_context *context =
		verbs_init_and_alloc_context(device, fd, context, verbs, RDMA_DRIVER_QIB);
	struct ib_uverbs_get_context_resp response;
	struct ibv_get_context request;
	int error;

	if (!context)
		return NULL;
	error = ibv_cmd_get_context(&context->verbs, &request, sizeof(request), NULL, &response,
				    sizeof(response));
	if (error) {
		hfi_free_context(&context->verbs.context);
		return weft_refuse(error);
	}
	verbs_set_ops(&context->verbs, &hfi_context_ops);
	return &context->verbs;
}

/* libibverbs learns the driver's ID through netlink, which a container may be denied. */
static const struct verbs_match_ent hfi_matches[] = {
	VERBS_DRIVER_ID(RDMA_DRIVER_QIB),
	VERBS_PCI_MATCH(HFI_PCI_VENDOR, HFI_PCI_DEVICE, NULL),
	{},
};

static bool hfi_match_device(struct verbs_sysfs_dev *sysfs)
{
	return weft_match_device(sysfs, "weft_hfi", "ipathverbs");
}

static const struct verbs_device_ops hfi_device_ops = {
	.name = "weft_hfi",
	.match_table = hfi_matches,
	.match_device = hfi_match_device,
	.match_min_abi_version = HFI_UVERBS_ABI,
	.match_max_abi_version = HFI_UVERBS_ABI,
	.alloc_context = hfi_alloc_context,
	.alloc_device = weft_alloc_device,
	.uninit_device = weft_free_device,
};
PROVIDER_DRIVER(weft_hfi, hfi_device_ops);
