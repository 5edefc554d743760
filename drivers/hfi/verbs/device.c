// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RDMA device: what it offers, its registration and events, contexts and protection domains.
 */
#include <linux/module.h>
#include <linux/utsname.h>
#include <linux/vmalloc.h>
#include <weft/card.h>

#include "qp.h"

#define HFI_UVERBS_ABI_VERSION	2
#define HFI_VENDOR_OUI		0x001175
#define HFI_MAX_GROUPS		16384
#define HFI_GROUP_MEMBERS	64
/* About 4 ms, in which an interrupt is answered even on a busy host. */
#define HFI_ACK_DELAY		10

static const struct ib_device_attr hfi_limits = {
	.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
			    IB_DEVICE_AUTO_PATH_MIG | IB_DEVICE_CURR_QP_STATE_MOD |
			    IB_DEVICE_SHUTDOWN_PORT | IB_DEVICE_PORT_ACTIVE_EVENT |
			    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
			    IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_MGT_EXTENSIONS,
	.kernel_cap_flags = IBK_LOCAL_DMA_LKEY,
	.vendor_id = HFI_VENDOR_OUI,
	.max_mr = HFI_MAX_MRS,
	.max_mr_size = U64_MAX,
	.page_size_cap = PAGE_SIZE,
	.max_fast_reg_page_list_len = SZ_64K,
	.max_pd = SZ_64K,
	.max_ah = SZ_64K,
	.max_cq = SZ_64K,
	.max_cqe = SZ_1M,
	.max_qp = HFI_MAX_QPS,
	.max_qp_wr = SZ_16K,
	.max_send_sge = HFI_MAX_SGE,
	.max_recv_sge = HFI_MAX_SGE,
	.max_sge_rd = HFI_MAX_SGE,
	.max_srq = SZ_1K,
	.max_srq_wr = SZ_64K - 1,
	.max_srq_sge = HFI_MAX_SGE,
	.max_qp_rd_atom = HFI_MAX_RD_ATOMIC,
	.max_qp_init_rd_atom = HFI_MAX_RD_ATOMIC,
	.max_res_rd_atom = HFI_MAX_RD_ATOMIC * HFI_MAX_QPS,
	/* The CPU carries them out. */
	.atomic_cap = IB_ATOMIC_GLOB,
	.max_mcast_grp = HFI_MAX_GROUPS,
	.max_mcast_qp_attach = HFI_GROUP_MEMBERS,
	.max_total_mcast_qp_attach = HFI_MAX_GROUPS * HFI_GROUP_MEMBERS,
	.max_pkeys = HFI_PKEYS,
	.local_ca_ack_delay = HFI_ACK_DELAY,
};

static int hfi_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			    struct ib_udata *udata)
{
	const struct hfi_dev *dev = to_hfi_dev(ibdev);

	*attr = hfi_limits;
	attr->sys_image_guid = READ_ONCE(dev->sys_image_guid);
	attr->vendor_part_id = dev->pdev->device;
	attr->hw_ver = (u8)dev->revision;
	return ib_no_udata_io(udata);
}

int hfi_count_object(struct ib_device *ibdev, enum hfi_object kind)
{
	const int max[HFI_OBJECTS] = {
		[HFI_PD] = hfi_limits.max_pd,
		[HFI_AH] = hfi_limits.max_ah,
		[HFI_CQ] = hfi_limits.max_cq,
		[HFI_SRQ] = hfi_limits.max_srq,
		[HFI_QP] = hfi_limits.max_qp,
	};

	if (atomic_add_unless(&to_hfi_ibdev(ibdev)->used[kind], 1, max[kind]))
		return 0;
	ibdev_dbg(ibdev, "all %d objects of this kind are in use\n", max[kind]);
	return -ENOMEM;
}

void hfi_uncount_object(struct ib_device *ibdev, enum hfi_object kind)
{
	atomic_dec(&to_hfi_ibdev(ibdev)->used[kind]);
}

static int hfi_alloc_ucontext(struct ib_ucontext *context, struct ib_udata *udata)
{
	if (weft_device_failed(&to_hfi_dev(context->device)->wdev)) {
		ibdev_dbg(context->device, "no new context: the device has failed\n");
		return -EIO;
	}
	return 0;
}

static void hfi_dealloc_ucontext(struct ib_ucontext *context)
{
}

static int hfi_alloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	to_hfi_pd(ibpd)->user = udata;
	return hfi_count_object(ibpd->device, HFI_PD);
}

static int hfi_dealloc_pd(struct ib_pd *ibpd, struct ib_udata *udata)
{
	hfi_uncount_object(ibpd->device, HFI_PD);
	return 0;
}

static const struct ib_device_ops hfi_ops = {
	.owner = THIS_MODULE,
	/* The stock provider puts this in its commands. */
	.driver_id = RDMA_DRIVER_QIB,
	.uverbs_abi_ver = HFI_UVERBS_ABI_VERSION,
	.query_device = hfi_query_device,

	.size_ib_ucontext = sizeof(struct ib_ucontext),
	.alloc_ucontext = hfi_alloc_ucontext,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.dealloc_ucontext = hfi_dealloc_ucontext,

	INIT_RDMA_OBJ_SIZE(ib_pd, hfi_pd, ibpd),
	.alloc_pd = hfi_alloc_pd,
	.dealloc_pd = hfi_dealloc_pd,
};

static void hfi_describe(struct ib_device *ibdev, struct hfi_dev *dev)
{
	static const struct ib_device_ops *const ops[] = {
		&hfi_ops, &hfi_ah_ops, &hfi_cq_ops, &hfi_mcast_ops, &hfi_mr_ops, &hfi_qp_ops,
		&hfi_report_ops, &hfi_ring_ops, &hfi_srq_ops,
	};

	dev_set_drvdata(&ibdev->dev, dev);
	ibdev->dev.parent = &dev->pdev->dev;
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->node_guid = dev->ports[0].guid;
	ibdev->phys_port_cnt = dev->num_ports;
	ibdev->num_comp_vectors = num_online_cpus();
	snprintf(ibdev->node_desc, sizeof(ibdev->node_desc), "%.40s TrueScale %.10s",
		 init_utsname()->nodename, dev->board);
	/* A program polls, and posts receives, through its mappings. */
	ibdev->uverbs_cmd_mask |= BIT_ULL(IB_USER_VERBS_CMD_POST_SEND) |
				  BIT_ULL(IB_USER_VERBS_CMD_REQ_NOTIFY_CQ);
	for (int i = 0; i < ARRAY_SIZE(ops); i++)
		ib_set_device_ops(ibdev, ops[i]);
}

void hfi_verbs_free(struct hfi_dev *dev)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(dev->ibdev);

	if (ib->wq)
		destroy_workqueue(ib->wq);
	for (int i = 0; i < dev->num_ports; i++)
		vfree(ib->ports[i].scheduler.loopback);
	WARN_ON(!xa_empty(&ib->qps) || !xa_empty(&ib->mrs) || ib->mcast_groups);
	ib_dealloc_device(dev->ibdev);
	dev->ibdev = NULL;
}

int hfi_verbs_alloc(struct hfi_dev *dev)
{
	struct hfi_ibdev *ib = ib_alloc_device(hfi_ibdev, ibdev);

	if (!ib)
		return -ENOMEM;
	dev->ibdev = &ib->ibdev;
	spin_lock_init(&ib->schedule_lock);
	mutex_init(&ib->mcast_lock);
	xa_init_flags(&ib->qps, XA_FLAGS_ALLOC);
	xa_init_flags(&ib->mrs, XA_FLAGS_ALLOC);
	hfi_describe(&ib->ibdev, dev);

	/* Storage protocols free memory by sending. */
	ib->wq = alloc_workqueue("hfi_send%d", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0,
				 dev->unit);
	if (!ib->wq)
		goto err_free;
	for (int i = 0; i < dev->num_ports; i++) {
		ib->ports[i].port = &dev->ports[i];
		if (hfi_scheduler_init(&ib->ports[i]))
			goto err_free;
	}
	return 0;

err_free:
	hfi_verbs_free(dev);
	return -ENOMEM;
}

int hfi_verbs_register(struct hfi_dev *dev)
{
	char name[IB_DEVICE_NAME_MAX];

	/* PSM finds its units by this name. */
	snprintf(name, sizeof(name), "qib%d", dev->unit);
	return weft_card_register_ibdev(dev->pdev, dev->ibdev, name, NULL);
}

void hfi_verbs_unregister(struct hfi_dev *dev)
{
	WRITE_ONCE(to_hfi_ibdev(dev->ibdev)->unregistering, true);
	ib_unregister_device(dev->ibdev);
}

/* The management QPs are left alone: the MAD layer would post their receives again for ever. */
static void hfi_report_fatal(struct ib_device *ibdev)
{
	struct hfi_qp *qp;
	unsigned long qpn;

	weft_device_event(ibdev, 0, IB_EVENT_DEVICE_FATAL);
	rcu_read_lock();
	xa_for_each(&to_hfi_ibdev(ibdev)->qps, qpn, qp) {
		spin_lock_irq(&qp->lock);
		hfi_qp_error(qp, IB_WC_WR_FLUSH_ERR);
		spin_unlock_irq(&qp->lock);
	}
	rcu_read_unlock();
}

void hfi_verbs_port_event(struct hfi_port *port, enum hfi_port_event event)
{
	bool active = READ_ONCE(port->state) == IB_PORT_ACTIVE;
	struct hfi_ibport *ibport = to_hfi_ibport(port);

	if (event == HFI_EVENT_LINK && active != ibport->active) {
		ibport->active = active;
		weft_device_event(port->dev->ibdev, port->num,
				  active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	}
	/* Every port has this event, and the last has it when all are down. */
	if (event == HFI_EVENT_FATAL && !hfi_next_port(port))
		hfi_report_fatal(port->dev->ibdev);
}
