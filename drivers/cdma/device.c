// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The device as the RDMA core sees it.
 */
#include <weft/card.h>

#include "verbs.h"

#define CDMA_DESCRIPTION	"CDMA engine"

static int cdma_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	struct cdma_dev *dev = to_cdma_dev(ibdev);
	const struct cdma_caps *caps = &dev->caps;
	u32 regions = weft_table_capacity(&dev->regions);
	u32 qps = weft_table_capacity(&dev->jfs_pages);
	u32 cqs = weft_table_capacity(&dev->jfcs);
	int err = ib_no_udata_io(udata);

	if (err)
		return err;
	*attr = (struct ib_device_attr){
		.fw_ver = caps->firmware,
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = dev->pdev->vendor,
		.vendor_part_id = dev->pdev->device,
		.hw_ver = dev->pdev->revision,
		.device_cap_flags = IB_DEVICE_SYS_IMAGE_GUID,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_pkeys = 1,
		.max_pd = weft_table_capacity(&dev->domains),
		/* A QP takes a region for its ring, and a CQ another for its doorbell. */
		.max_mr = regions - min(qps + 2 * cqs, regions / 2),
		.max_mr_size = U64_MAX,
		.page_size_cap = caps->page_sizes,
		.max_cq = cqs,
		.max_cqe = caps->max_cqes,
		.max_qp = qps,
		.max_qp_wr = caps->max_blocks / CDMA_MAX_BLOCKS,
		.max_send_sge = caps->sges,
		/* uverbs reports the lesser of this and the last, as the limit of both. */
		.max_recv_sge = caps->sges,
		.max_sge_rd = min_t(u32, caps->sges, CDMA_MAX_READ_SGES),
		.max_qp_init_rd_atom = CDMA_MAX_READS,
		.max_qp_rd_atom = CDMA_MAX_READS,
		.max_res_rd_atom = CDMA_MAX_READS * qps,
	};
	return 0;
}

static void cdma_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	u32 version = to_cdma_dev(ibdev)->caps.firmware;

	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u",
		 u32_get_bits(version, CDMA_FIRMWARE_MAJOR),
		 u32_get_bits(version, CDMA_FIRMWARE_MINOR),
		 u32_get_bits(version, CDMA_FIRMWARE_PATCH));
}

WEFT_ADAPT_CREATE_CQ(cdma_create_cq)
WEFT_ADAPT_REG_USER_MR(cdma_reg_user_mr)

static const struct ib_device_ops cdma_ops = {
	.owner = THIS_MODULE,
	/* The numbers are Linux's to give out, so the provider finds us by our PCI id. */
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.uverbs_abi_ver = CDMA_UVERBS_ABI,

	.get_dev_fw_str = cdma_get_dev_fw_str,
	.query_device = cdma_query_device,

	.get_port_immutable = cdma_port_immutable,
	.query_port = cdma_query_port,
	.query_gid = cdma_query_gid,
	.query_pkey = weft_query_default_pkey,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, cdma_context, ibcontext),
	.alloc_ucontext = cdma_alloc_ucontext,
	.mmap = cdma_mmap,
	.mmap_free = cdma_mmap_free,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.dealloc_ucontext = cdma_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, cdma_pd, ibpd),
	.alloc_pd = cdma_alloc_pd,
	.dealloc_pd = cdma_dealloc_pd,

	.reg_user_mr = WEFT_ADAPTED(cdma_reg_user_mr),
	.dereg_mr = cdma_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_cq, cdma_cq, ibcq),
	.create_cq = WEFT_ADAPTED(cdma_create_cq),
	.destroy_cq = cdma_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_qp, cdma_qp, ibqp),
	.create_qp = cdma_create_qp,
	.modify_qp = cdma_modify_qp,
	.query_qp = cdma_query_qp,
	.destroy_qp = cdma_destroy_qp,
};

int cdma_register(struct cdma_dev *dev)
{
	struct ib_device *ibdev = &dev->ibdev;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = cdma_guid(dev);
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = dev->caps.ceqs;
	ibdev->dev.parent = &dev->pdev->dev;
	strscpy(ibdev->node_desc, CDMA_DESCRIPTION, sizeof(ibdev->node_desc));
	ib_set_device_ops(ibdev, &cdma_ops);
	ib_set_device_ops(ibdev, &cdma_report_ops);
	return weft_card_register_ibdev(dev->pdev, ibdev, "cdma_%d", &dev->pdev->dev);
}
