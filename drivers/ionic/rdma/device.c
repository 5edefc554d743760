// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adapter as the RDMA core sees it.
 */
#include <net/addrconf.h>
#include <weft/card.h>

#include "verbs.h"

#define IONIC_DESCRIPTION	"AMD Pensando RoCE adapter"

static int ionic_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			      struct ib_udata *udata)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibdev);
	const struct ionic_limits *limits = &rdma->limits;
	struct pci_dev *pdev = rdma->dev->pdev;
	int err = ib_no_udata_io(udata);
	u32 qps = 0, pipe;

	if (err)
		return err;
	for (pipe = 0; pipe < limits->pipes; pipe++)
		qps += weft_table_capacity(&rdma->qps.pipes[pipe]);
	qps -= rdma->qps.avoided;

	*attr = (struct ib_device_attr){
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = pdev->vendor,
		.vendor_part_id = pdev->device,
		.hw_ver = rdma->dev->asic_revision,
		.device_cap_flags = IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID |
				    IB_DEVICE_RC_RNR_NAK_GEN | IB_DEVICE_MEM_MGT_EXTENSIONS |
				    IB_DEVICE_MEM_WINDOW | IB_DEVICE_MEM_WINDOW_TYPE_2B,
		.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
		.atomic_cap = IB_ATOMIC_HCA,
		.max_pkeys = 1,
		.max_pd = weft_table_capacity(&rdma->pds),
		.max_mr = weft_table_capacity(&rdma->keys),
		.max_mw = weft_table_capacity(&rdma->keys),
		.max_mr_size = ionic_max_mr_size(rdma),
		.max_fast_reg_page_list_len = ionic_max_fast_reg_pages(rdma),
		.page_size_cap = limits->page_sizes,
		/* The admin queue has one. */
		.max_cq = weft_table_capacity(&rdma->cqs.pipes[0]) - 1 -
			  rdma->cqs.avoided / limits->pipes,
		.max_cqe = IONIC_MAX_CQES,
		.max_qp = qps,
		.max_qp_wr = IONIC_MAX_REQUESTS,
		.max_send_sge = limits->sges,
		.max_recv_sge = limits->sges,
		.max_sge_rd = limits->sges,
		.max_qp_init_rd_atom = IONIC_MAX_READS,
		.max_qp_rd_atom = IONIC_MAX_READS,
		.max_res_rd_atom = IONIC_MAX_READS * qps,
		.max_ah = limits->ahs,
	};
	return 0;
}

static int ionic_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC)
		return -EOPNOTSUPP;
	if (mask)
		memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
	return 0;
}

static void ionic_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	strscpy(text, to_ionic_rdma(ibdev)->dev->fw_version, IB_FW_VERSION_NAME_MAX);
}

/* libibumad and ibstat read these two. */

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", IONIC_DESCRIPTION);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	struct ionic_rdma *rdma = rdma_device_to_drv_device(device, struct ionic_rdma, ibdev);

	return sysfs_emit(buf, "0x%x\n", rdma->dev->asic_revision);
}
static DEVICE_ATTR_RO(hw_rev);

static struct attribute *ionic_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	NULL
};

static const struct attribute_group ionic_attribute_group = {
	.attrs = ionic_attributes,
};

WEFT_ADAPT_CREATE_CQ(ionic_create_cq)
WEFT_ADAPT_REG_USER_MR(ionic_reg_user_mr)
WEFT_ADAPT_REG_USER_MR_DMABUF(ionic_reg_user_mr_dmabuf)

static const struct ib_device_ops ionic_ops = {
	.owner = THIS_MODULE,
	/* Providers find us by this number alone, which older kernels pass on without a name. */
	.driver_id = (enum rdma_driver_id)IONIC_UVERBS_DRIVER_ID,
	.uverbs_abi_ver = IONIC_UVERBS_ABI,

	.device_group = &ionic_attribute_group,
	.get_dev_fw_str = ionic_get_dev_fw_str,
	.query_device = ionic_query_device,
	.modify_device = ionic_modify_device,

	.get_port_immutable = ionic_port_immutable,
	.get_link_layer = ionic_link_layer,
	.query_port = ionic_query_port,
	.query_pkey = weft_query_default_pkey,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, ionic_context, ibcontext),
	.alloc_ucontext = ionic_alloc_ucontext,
	.mmap = ionic_mmap,
	.mmap_free = ionic_cmb_free,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.dealloc_ucontext = ionic_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, ionic_pd, ibpd),
	.alloc_pd = ionic_alloc_pd,
	.dealloc_pd = ionic_dealloc_pd,

	.get_dma_mr = ionic_get_dma_mr,
	.reg_user_mr = WEFT_ADAPTED(ionic_reg_user_mr),
	.reg_user_mr_dmabuf = WEFT_ADAPTED(ionic_reg_user_mr_dmabuf),
	.alloc_mr = ionic_alloc_mr,
	.map_mr_sg = ionic_map_mr_sg,
	.dereg_mr = ionic_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_mw, ionic_mw, ibmw),
	.alloc_mw = ionic_alloc_mw,
	.dealloc_mw = ionic_dealloc_mw,

	INIT_RDMA_OBJ_SIZE(ib_ah, ionic_ah, ibah),
	.create_ah = ionic_create_ah,
	.create_user_ah = ionic_create_ah,
	.query_ah = ionic_query_ah,
	.destroy_ah = ionic_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_cq, ionic_cq, ibcq),
	.create_cq = WEFT_ADAPTED(ionic_create_cq),
	.poll_cq = ionic_poll_cq,
	.req_notify_cq = ionic_req_notify_cq,
	.destroy_cq = ionic_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_qp, ionic_qp, ibqp),
	.create_qp = ionic_create_qp,
	.modify_qp = ionic_modify_qp,
	.query_qp = ionic_query_qp,
	.post_send = ionic_post_send,
	.post_recv = ionic_post_recv,
	.destroy_qp = ionic_destroy_qp,
};

static void ionic_describe(struct ionic_rdma *rdma)
{
	struct ib_device *ibdev = &rdma->ibdev;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->local_dma_lkey = IONIC_DMA_KEY;
	ibdev->dev.parent = ionic_device(rdma);
	strscpy(ibdev->node_desc, IONIC_DESCRIPTION, sizeof(ibdev->node_desc));
	addrconf_addr_eui48((u8 *)&ibdev->node_guid, rdma->dev->netdev->dev_addr);
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	ib_set_device_ops(ibdev, &ionic_ops);
	ib_set_device_ops(ibdev, &ionic_report_ops);
}

int ionic_register(struct ionic_rdma *rdma)
{
	struct net_device *netdev = rdma->dev->netdev;
	struct ib_device *ibdev = &rdma->ibdev;
	int err;

	ionic_describe(rdma);
	err = ionic_cmb_init(rdma);
	if (err)
		return err;
	err = ionic_stats_init(rdma);
	if (err)
		goto err_destroy_cmb;
	err = ib_device_set_netdev(ibdev, netdev, IONIC_PORT);
	if (err)
		goto err_destroy_stats;
	err = weft_card_register_ibdev(rdma->dev->pdev, ibdev, "ionic_%d", &rdma->dev->pdev->dev);
	if (err)
		goto err_drain;
	err = weft_port_watch_start(&rdma->port_watch, ibdev, netdev);
	if (err)
		goto err_unregister;

	dev_info(ionic_device(rdma), "%s: descriptor version %u, %u pipes, %d completion vectors\n",
		 dev_name(&ibdev->dev), rdma->limits.version, rdma->limits.pipes,
		 ibdev->num_comp_vectors);
	return 0;

err_unregister:
	ib_unregister_device(ibdev);
err_drain:
	ionic_admin_drain(rdma);
err_destroy_stats:
	ionic_stats_destroy(rdma);
err_destroy_cmb:
	ionic_cmb_destroy(rdma);
	return err;
}

void ionic_unregister(struct ionic_rdma *rdma)
{
	weft_port_watch_stop(&rdma->port_watch);
	ib_unregister_device(&rdma->ibdev);
	ionic_admin_drain(rdma);
	ionic_stats_destroy(rdma);
	ionic_cmb_destroy(rdma);
}
