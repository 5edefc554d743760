// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The adapter as the RDMA core sees it.
 */
#include <rdma/mthca-abi.h>
#include <weft/card.h>

#include "verbs.h"

static u64 arbel_device_caps(u32 caps)
{
	return IB_DEVICE_CHANGE_PHY_PORT | IB_DEVICE_CURR_QP_STATE_MOD |
	       IB_DEVICE_PORT_ACTIVE_EVENT | IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
	       (caps & ARBEL_CAP_PKEY_COUNTER ? IB_DEVICE_BAD_PKEY_CNTR : 0) |
	       (caps & ARBEL_CAP_QKEY_COUNTER ? IB_DEVICE_BAD_QKEY_CNTR : 0) |
	       (caps & ARBEL_CAP_APM ? IB_DEVICE_AUTO_PATH_MIG : 0) |
	       (caps & ARBEL_CAP_AV_PORT_CHECK ? IB_DEVICE_UD_AV_PORT_ENFORCE : 0);
}

static int arbel_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			      struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	const struct arbel_limits *limits = &dev->limits;
	const struct ib_node_info *node = &dev->node;
	int err = ib_no_udata_io(udata);

	if (err)
		return err;

	*attr = (struct ib_device_attr){
		.fw_ver = dev->fw.version,
		.sys_image_guid = node->sys_guid,
		.vendor_id = node->vendor_id[0] << 16 | node->vendor_id[1] << 8 |
			     node->vendor_id[2],
		.vendor_part_id = be16_to_cpu(node->device_id),
		.hw_ver = be32_to_cpu(node->revision),
		.device_cap_flags = arbel_device_caps(limits->caps),
		.atomic_cap = limits->caps & ARBEL_CAP_ATOMIC ? IB_ATOMIC_HCA : IB_ATOMIC_NONE,
		.local_ca_ack_delay = limits->ack_delay,
		.max_pkeys = limits->pkeys,
		/* The driver keeps one for itself. */
		.max_pd = weft_table_capacity(&dev->pds) - 1,
		.max_mr = weft_table_capacity(&dev->mpts) - dev->eq_count - 1,
		.max_mr_size = limits->mr_size,
		.page_size_cap = limits->page_sizes,
		.max_cq = weft_table_capacity(&dev->cqs),
		.max_cqe = limits->cqes,
		.max_qp = weft_table_capacity(&dev->qps),
		.max_qp_wr = limits->wqes,
		.max_send_sge = limits->sges,
		.max_recv_sge = limits->sges,
		.max_sge_rd = limits->sges,
		.max_qp_init_rd_atom = limits->requester_reads,
		.max_qp_rd_atom = limits->responder_reads,
		.max_res_rd_atom = limits->responder_reads * weft_table_capacity(&dev->qps),
		/* An address handle is only host memory. */
		.max_ah = INT_MAX,
	};
	if (limits->caps & ARBEL_CAP_SRQ) {
		attr->max_srq = weft_table_capacity(&dev->srqs);
		attr->max_srq_wr = limits->srq_wqes;
		attr->max_srq_sge = limits->sges;
	}
	if (limits->caps & ARBEL_CAP_UD_MULTICAST) {
		/* This many fit even if all hash to one bucket. */
		attr->max_mcast_grp = weft_table_capacity(&dev->mgms);
		attr->max_mcast_qp_attach = limits->group_members;
		attr->max_total_mcast_qp_attach = attr->max_mcast_grp * limits->group_members;
	}
	return 0;
}

static int arbel_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);

	if (mask & ~IB_DEVICE_MODIFY_NODE_DESC) {
		ibdev_dbg(ibdev, "unsupported device attributes in mask %#x\n", mask);
		return -EOPNOTSUPP;
	}
	if (mask) {
		mutex_lock(&dev->mad_lock);
		memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
		mutex_unlock(&dev->mad_lock);
	}
	return 0;
}

static void arbel_format_version(u64 version, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "%u.%u.%u", (u16)(version >> 32),
		 (u16)(version >> 16), (u16)version);
}

static void arbel_get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	arbel_format_version(to_arbel_dev(ibdev)->fw.version, text);
}

/* libibumad and ibstat read these three. */

static struct arbel_dev *arbel_sysfs_dev(struct device *device)
{
	return rdma_device_to_drv_device(device, struct arbel_dev, ibdev);
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", arbel_sysfs_dev(device)->board->name);
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t hw_rev_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%x\n", be32_to_cpu(arbel_sysfs_dev(device)->node.revision));
}
static DEVICE_ATTR_RO(hw_rev);

static ssize_t board_id_show(struct device *device, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", arbel_sysfs_dev(device)->fw.board_id);
}
static DEVICE_ATTR_RO(board_id);

static struct attribute *arbel_attributes[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_hw_rev.attr,
	&dev_attr_board_id.attr,
	NULL
};

static const struct attribute_group arbel_attribute_group = {
	.attrs = arbel_attributes,
};

WEFT_ADAPT_CREATE_CQ(arbel_create_cq)
WEFT_ADAPT_REG_USER_MR(arbel_reg_user_mr)
WEFT_ADAPT_RESIZE_USER_CQ(arbel_resize_user_cq)

static const struct ib_device_ops arbel_ops = {
	.owner = THIS_MODULE,
	/* The stock provider finds us by PCI identity, and speaks this ABI. */
	.driver_id = RDMA_DRIVER_MTHCA,
	.uverbs_abi_ver = MTHCA_UVERBS_ABI_VERSION,
	.uverbs_no_driver_id_binding = 1,

	.device_group = &arbel_attribute_group,
	.get_dev_fw_str = arbel_get_dev_fw_str,
	.query_device = arbel_query_device,
	.modify_device = arbel_modify_device,

	.get_port_immutable = arbel_port_immutable,
	.query_port = arbel_query_port,
	.modify_port = arbel_modify_port,
	.query_gid = arbel_query_gid,
	.query_pkey = arbel_query_pkey,
	.process_mad = arbel_process_mad,

	INIT_RDMA_OBJ_SIZE(ib_ucontext, arbel_context, ibcontext),
	.alloc_ucontext = arbel_alloc_ucontext,
	.mmap = arbel_mmap,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.dealloc_ucontext = arbel_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, arbel_pd, ibpd),
	.alloc_pd = arbel_alloc_pd,
	.dealloc_pd = arbel_dealloc_pd,

	.get_dma_mr = arbel_get_dma_mr,
	.reg_user_mr = WEFT_ADAPTED(arbel_reg_user_mr),
	.rereg_user_mr = arbel_rereg_user_mr,
	.dereg_mr = arbel_dereg_mr,

	INIT_RDMA_OBJ_SIZE(ib_ah, arbel_ah, ibah),
	.create_ah = arbel_create_ah,
	.query_ah = arbel_query_ah,
	.destroy_ah = arbel_destroy_ah,

	INIT_RDMA_OBJ_SIZE(ib_cq, arbel_cq, ibcq),
	.create_cq = WEFT_ADAPTED(arbel_create_cq),
	.resize_user_cq = WEFT_ADAPTED(arbel_resize_user_cq),
	.poll_cq = arbel_poll_cq,
	.req_notify_cq = arbel_req_notify_cq,
	.destroy_cq = arbel_destroy_cq,

	INIT_RDMA_OBJ_SIZE(ib_qp, arbel_qp, ibqp),
	.create_qp = arbel_create_qp,
	.modify_qp = arbel_modify_qp,
	.query_qp = arbel_query_qp,
	.post_send = arbel_post_send,
	.post_recv = arbel_post_recv,
	.destroy_qp = arbel_destroy_qp,
};

static const struct ib_device_ops arbel_srq_ops = {
	INIT_RDMA_OBJ_SIZE(ib_srq, arbel_srq, ibsrq),
	.create_srq = arbel_create_srq,
	.modify_srq = arbel_modify_srq,
	.query_srq = arbel_query_srq,
	.post_srq_recv = arbel_post_srq_recv,
	.destroy_srq = arbel_destroy_srq,
};

static const struct ib_device_ops arbel_multicast_ops = {
	.attach_mcast = arbel_attach_mcast,
	.detach_mcast = arbel_detach_mcast,
};

static struct arbel_cmd arbel_special_qp_cmd(enum ib_qp_type type, u32 qpn)
{
	return (struct arbel_cmd){
		.op = ARBEL_CMD_CONF_SPECIAL_QP,
		.op_modifier = type == IB_QPT_SMI ? ARBEL_OPMOD_SPECIAL_SMI :
						    ARBEL_OPMOD_SPECIAL_GSI,
		.in_modifier = qpn,
	};
}

static int arbel_special_qps_claim(struct arbel_dev *dev, enum ib_qp_type type)
{
	struct arbel_cmd cmd = arbel_special_qp_cmd(type, arbel_special_qpn(dev, type));

	return arbel_cmd(dev, &cmd);
}

static void arbel_special_qps_release(struct arbel_dev *dev, enum ib_qp_type type)
{
	struct arbel_cmd cmd = arbel_special_qp_cmd(type, 0);

	arbel_cmd_release(dev, &cmd);
}

static int arbel_init_ibdev(struct arbel_dev *dev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int err;

	err = arbel_sma_get(dev, 1, IB_SMP_ATTR_NODE_DESC, 0, ibdev->node_desc,
			    sizeof(ibdev->node_desc));
	if (err)
		return err;
	err = arbel_sma_get(dev, 1, IB_SMP_ATTR_NODE_INFO, 0, &dev->node, sizeof(dev->node));
	if (err)
		return err;

	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = dev->node.node_guid;
	ibdev->phys_port_cnt = dev->limits.ports;
	ibdev->num_comp_vectors = dev->eq_count - ARBEL_EQ_FIRST_COMPLETION;
	ibdev->dev.parent = &dev->pdev->dev;

	ib_set_device_ops(ibdev, &arbel_ops);
	ib_set_device_ops(ibdev, &arbel_report_ops);
	if (dev->limits.caps & ARBEL_CAP_SRQ)
		ib_set_device_ops(ibdev, &arbel_srq_ops);
	if (dev->limits.caps & ARBEL_CAP_UD_MULTICAST)
		ib_set_device_ops(ibdev, &arbel_multicast_ops);
	return 0;
}

static void arbel_print_info(struct arbel_dev *dev)
{
	char version[IB_FW_VERSION_NAME_MAX];

	arbel_format_version(dev->fw.version, version);
	dev_info(&dev->pdev->dev, "%s: %s, firmware %s, %d completion vectors\n",
		 dev_name(&dev->ibdev.dev), dev->board->name, version, dev->ibdev.num_comp_vectors);

	if (dev->fw.version < dev->board->last_firmware) {
		arbel_format_version(dev->board->last_firmware, version);
		dev_warn(&dev->pdev->dev, "this firmware has known faults; update it to %s\n",
			 version);
	}
}

static int arbel_trap_client_add(struct ib_device *ibdev)
{
	int err;

	if (ibdev->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	err = arbel_trap_agents_start(to_arbel_dev(ibdev));
	if (err)
		ibdev_warn(ibdev, "cannot forward traps (%pe)\n", ERR_PTR(err));
	return err;
}

static void arbel_trap_client_remove(struct ib_device *ibdev, void *data)
{
	arbel_trap_agents_stop(to_arbel_dev(ibdev));
}

/*
 * A move to another network namespace frees the MAD layer's QPs and makes new ones. Only clients
 * hear of that, and an agent must not outlive its QP.
 */
struct ib_client arbel_trap_client = {
	.name = KBUILD_MODNAME,
	.add = arbel_trap_client_add,
	.remove = arbel_trap_client_remove,
};

int arbel_register(struct arbel_dev *dev)
{
	int err;

	mutex_init(&dev->mad_lock);
	mutex_init(&dev->group_lock);
	xa_init(&dev->groups);

	err = arbel_special_qps_claim(dev, IB_QPT_SMI);
	if (err)
		return err;
	err = arbel_special_qps_claim(dev, IB_QPT_GSI);
	if (err)
		goto err_release_smi;
	err = arbel_init_ibdev(dev);
	if (err)
		goto err_release_gsi;
	err = weft_card_register_ibdev(dev->pdev, &dev->ibdev, "arbel%d", &dev->pdev->dev);
	if (err)
		goto err_release_gsi;

	arbel_print_info(dev);
	return 0;

err_release_gsi:
	arbel_special_qps_release(dev, IB_QPT_GSI);
err_release_smi:
	arbel_special_qps_release(dev, IB_QPT_SMI);
	return err;
}

void arbel_unregister(struct arbel_dev *dev)
{
	ib_unregister_device(&dev->ibdev);
	WARN_ON(!xa_empty(&dev->groups));
	arbel_special_qps_release(dev, IB_QPT_GSI);
	arbel_special_qps_release(dev, IB_QPT_SMI);
}
