// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RDMA device: what it offers, and its registration with rdmavt.
 */
#include <linux/module.h>
#include <linux/utsname.h>
#include <rdma/ib_mad.h>
#include <weft/card.h>
#include <weft/verbs.h>

#include "agents/internal.h"
#include "transport.h"

#define HFI_VENDOR_OUI		0x001175
#define HFI_MAX_QPS		16384
/* The bits of a key that index the table of regions; eight of the rest count reuses. */
#define HFI_KEY_INDEX_BITS	16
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
	.max_mr_size = U64_MAX,
	.page_size_cap = PAGE_SIZE,
	.max_fast_reg_page_list_len = SZ_64K,
	.max_pd = SZ_64K,
	.max_ah = SZ_64K,
	.max_cq = SZ_64K,
	.max_cqe = SZ_256K - 1,
	.max_qp = HFI_MAX_QPS,
	.max_qp_wr = HFI_MAX_WR,
	.max_send_sge = HFI_MAX_SGE,
	.max_recv_sge = HFI_MAX_SGE,
	.max_sge_rd = HFI_MAX_SGE,
	.max_srq = SZ_1K,
	.max_srq_wr = SZ_64K - 1,
	.max_srq_sge = HFI_MAX_SGE,
	.max_qp_rd_atom = HFI_MAX_FETCHES,
	.max_qp_init_rd_atom = HFI_MAX_FETCHES,
	.max_res_rd_atom = HFI_MAX_FETCHES * HFI_MAX_QPS,
	/* The CPU carries them out. */
	.atomic_cap = IB_ATOMIC_GLOB,
	.max_mcast_grp = HFI_MAX_GROUPS,
	.max_mcast_qp_attach = HFI_GROUP_MEMBERS,
	.max_total_mcast_qp_attach = HFI_MAX_GROUPS * HFI_GROUP_MEMBERS,
	.max_pkeys = HFI_PKEYS,
	.local_ca_ack_delay = HFI_ACK_DELAY,
};

static const struct rvt_driver_params hfi_parameters = {
	.lkey_table_size = HFI_KEY_INDEX_BITS,
	.qp_table_size = 2,	/* unused; see qp.c */
	.npkeys = HFI_PKEYS,
	.psn_mask = HFI_PSN_MASK,
	.psn_modify_mask = HFI_PSN_MASK,
	.core_cap_flags = RDMA_CORE_PORT_IBA_IB,
	.max_mad_size = IB_MGMT_MAD_SIZE,
	.max_rdma_atomic = HFI_MAX_FETCHES,
};

static struct pci_dev *hfi_get_pci_dev(struct rvt_dev_info *rdi)
{
	return to_pci_dev(rdi->ibdev.dev.parent);
}

static int hfi_vector_cpu(struct rvt_dev_info *rdi, int vector)
{
	return cpumask_local_spread(vector, rdi->dparms.node);
}

static int hfi_check_ah(struct ib_device *ibdev, struct rdma_ah_attr *attr)
{
	bool global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH;

	if (!global && hfi_lid_is_multicast(rdma_ah_get_dlid(attr)))
		return -EINVAL;
	return weft_check_ah_attr(ibdev, attr);
}

WEFT_ADAPT_REG_USER_MR(hfi_reg_user_mr)
WEFT_ADAPT_RESIZE_USER_CQ(hfi_resize_cq)

/*
 * rdmavt exports none of its verbs, and installs them only while it registers the device. This
 * is called after that and before any consumer sees the device, so here they can be built on.
 */
static int hfi_extend_verbs(struct ib_device *ibdev)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibdev);

	/* A move to another network namespace enables the device again. */
	if (ib->rvt_ops)
		return 0;
	ib->rvt_ops = kmemdup(&ibdev->ops, sizeof(ibdev->ops), GFP_KERNEL);
	if (!ib->rvt_ops)
		return -ENOMEM;
	ibdev->ops.reg_user_mr = WEFT_ADAPTED(hfi_reg_user_mr);
	ibdev->ops.alloc_mr = hfi_alloc_mr;
	ibdev->ops.create_qp = hfi_create_qp;
	ibdev->ops.modify_qp = hfi_modify_qp;
	ibdev->ops.query_qp = hfi_query_qp;
	ibdev->ops.destroy_qp = hfi_destroy_qp;
	ibdev->ops.modify_srq = hfi_modify_srq;
	ibdev->ops.resize_user_cq = WEFT_ADAPTED(hfi_resize_cq);
	/* A program posts receives through its mapping. A command would race with a resize. */
	ibdev->uverbs_cmd_mask &= ~(BIT_ULL(IB_USER_VERBS_CMD_POST_RECV) |
				    BIT_ULL(IB_USER_VERBS_CMD_POST_SRQ_RECV));
	return 0;
}

static const struct ib_device_ops hfi_ops = {
	.owner = THIS_MODULE,
	/* The stock provider puts this in its commands. */
	.driver_id = RDMA_DRIVER_QIB,

	.enable_driver = hfi_extend_verbs,
	.disassociate_ucontext = weft_disassociate_ucontext,
	.mmap = hfi_mmap,
	.post_send = hfi_post_send,
	.post_recv = hfi_post_recv,

	INIT_RDMA_OBJ_SIZE(ib_cq, hfi_cq, rvt.ibcq),
	INIT_RDMA_OBJ_SIZE(ib_qp, hfi_qp, rvt.ibqp),
};

static void hfi_describe(struct hfi_ibdev *ib)
{
	struct rvt_driver_params *parameters = &ib->rdi.dparms;
	struct ib_device *ibdev = &ib->rdi.ibdev;
	struct hfi_dev *dev = ib->dev;

	*parameters = hfi_parameters;
	parameters->nports = dev->num_ports;
	parameters->node = dev_to_node(&dev->pdev->dev);
	parameters->props = hfi_limits;
	parameters->props.sys_image_guid = dev->ports[0].guid;
	parameters->props.vendor_part_id = dev->pdev->device;
	parameters->props.hw_ver = (u8)dev->revision;

	ibdev->dev.parent = &dev->pdev->dev;
	ibdev->node_guid = dev->ports[0].guid;
	ibdev->phys_port_cnt = dev->num_ports;
	ibdev->num_comp_vectors = num_online_cpus();
	snprintf(ibdev->node_desc, sizeof(ibdev->node_desc), "%.40s TrueScale %.10s",
		 init_utsname()->nodename, dev->board);
	ib_set_device_ops(ibdev, &hfi_ops);
	ib_set_device_ops(ibdev, &hfi_report_ops);

	ib->rdi.driver_f.get_pci_dev = hfi_get_pci_dev;
	ib->rdi.driver_f.comp_vect_cpu_lookup = hfi_vector_cpu;
	ib->rdi.driver_f.check_ah = hfi_check_ah;
	hfi_qp_hooks_init(&ib->rdi.driver_f);
}

static int hfi_ibport_init(struct hfi_ibdev *ib, struct hfi_port *port)
{
	struct hfi_ibport *ibport = &ib->ports[port->index];

	port->ib = ibport;
	ibport->port = port;
	spin_lock_init(&ibport->rvp.lock);
	rwlock_init(&ibport->visit_lock);
	return rvt_init_port(&ib->rdi, &ibport->rvp, port->index, port->config.pkeys) ?:
	       hfi_scheduler_init(ibport);
}

static void hfi_ibdev_free(struct hfi_ibdev *ib)
{
	struct hfi_port *port;

	if (ib->wq)
		destroy_workqueue(ib->wq);
	for (port = ib->dev->ports; port; port = hfi_next_port(port)) {
		kvfree(ib->ports[port->index].scheduler.loop);
		port->ib = NULL;
	}
	kfree(ib->rvt_ops);
	xa_destroy(&ib->qpns);
	ib->dev->ib = NULL;
	rvt_dealloc_device(&ib->rdi);
}

/* Keeps a move to another network namespace and hfi_unregister() from each other's agents. */
static DEFINE_MUTEX(hfi_trap_agents_lock);

static void hfi_trap_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	ib_free_send_mad(wc->send_buf);
}

static void hfi_trap_agent_restart(struct hfi_port *port)
{
	struct ib_device *ibdev = &port->dev->ib->rdi.ibdev;
	struct hfi_traps *traps = &port->ib->agent.traps;
	struct ib_mad_agent *agent;

	agent = ib_register_mad_agent(ibdev, port->num, IB_QPT_SMI, NULL, 0, hfi_trap_sent, NULL,
				      NULL, 0);
	if (IS_ERR(agent)) {
		ibdev_warn(ibdev, "port %u cannot send traps (%pe)\n", port->num, agent);
		return;
	}
	spin_lock_irq(&traps->lock);
	port->ib->rvp.send_agent = agent;
	traps->closed = false;
	spin_unlock_irq(&traps->lock);
	hfi_traps_reconsider(port);
}

static void hfi_trap_agents_stop(struct hfi_dev *dev)
{
	struct hfi_port *port;

	mutex_lock(&hfi_trap_agents_lock);
	hfi_mad_stop(dev);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		struct rvt_ibport *rvp = &port->ib->rvp;

		if (rvp->send_agent)
			ib_unregister_mad_agent(rvp->send_agent);
		if (rvp->sm_ah)
			rdma_destroy_ah(&rvp->sm_ah->ibah, RDMA_DESTROY_AH_SLEEPABLE);
		rvp->send_agent = NULL;
		rvp->sm_ah = NULL;
	}
	mutex_unlock(&hfi_trap_agents_lock);
}

static int hfi_trap_client_add(struct ib_device *ibdev)
{
	struct hfi_port *port;
	struct hfi_ibdev *ib;

	if (ibdev->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	ib = to_hfi_ibdev(ibdev);

	/* The first agents are rdmavt's, which it makes once the device is registered. */
	mutex_lock(&hfi_trap_agents_lock);
	for (port = ib->dev->ports; port; port = hfi_next_port(port))
		if (port->ib->agent.traps.closed && !READ_ONCE(ib->leaving))
			hfi_trap_agent_restart(port);
	mutex_unlock(&hfi_trap_agents_lock);
	return 0;
}

static void hfi_trap_client_remove(struct ib_device *ibdev, void *data)
{
	hfi_trap_agents_stop(to_hfi_ibdev(ibdev)->dev);
}

/*
 * A move to another network namespace frees the MAD layer's QPs and makes new ones. Only clients
 * hear of that, and an agent must not outlive its QP.
 */
struct ib_client hfi_trap_client = {
	.name = KBUILD_MODNAME,
	.add = hfi_trap_client_add,
	.remove = hfi_trap_client_remove,
};

int hfi_register(struct hfi_dev *dev)
{
	struct hfi_ibdev *ib = ib_alloc_device(hfi_ibdev, rdi.ibdev);
	char default_name[IB_DEVICE_NAME_MAX];
	struct rvt_dev_info *rdi;
	struct hfi_port *port;
	const char *name;
	int err;

	if (!ib)
		return -ENOMEM;
	rdi = &ib->rdi;
	/* rvt_dealloc_device() frees this. */
	rdi->ports = kcalloc(dev->num_ports, sizeof(*rdi->ports), GFP_KERNEL);
	ib->dev = dev;
	dev->ib = ib;
	spin_lock_init(&ib->schedule_lock);
	mutex_init(&ib->mad_lock);
	mutex_init(&ib->resize_lock);
	xa_init_flags(&ib->qpns, XA_FLAGS_ALLOC);
	hfi_describe(ib);

	/* Storage protocols free memory by sending. */
	ib->wq = alloc_workqueue("hfi_send%d", WQ_UNBOUND | WQ_HIGHPRI | WQ_MEM_RECLAIM, 0,
				 dev->unit);
	/* PSM finds its units by this name. */
	snprintf(default_name, sizeof(default_name), "qib%d", dev->unit);
	name = weft_card_restore_ibdev(dev->pdev, &rdi->ibdev, default_name);
	err = ib->wq && rdi->ports ? dev_set_name(&rdi->ibdev.dev, "%s", name) : -ENOMEM;
	for (port = dev->ports; port; port = hfi_next_port(port))
		err = err ?: hfi_ibport_init(ib, port);
	if (err)
		goto err_free;

	hfi_mad_init(dev);
	err = rvt_register_device(rdi);
	if (err)
		goto err_stop_agents;

	err = weft_check_mad_ports(&rdi->ibdev);
	if (err)
		hfi_unregister(dev);
	return err;

err_stop_agents:
	hfi_mad_stop(dev);
err_free:
	hfi_ibdev_free(ib);
	return err;
}

void hfi_unregister(struct hfi_dev *dev)
{
	WRITE_ONCE(dev->ib->leaving, true);
	hfi_trap_agents_stop(dev);
	rvt_unregister_device(&dev->ib->rdi);
	hfi_ibdev_free(dev->ib);
}

void hfi_verbs_link_changed(struct hfi_port *port, enum ib_port_state old)
{
	bool active = READ_ONCE(port->state) == IB_PORT_ACTIVE;

	if (active ? old != IB_PORT_ACTIVE : old == IB_PORT_ACTIVE)
		weft_device_event(&port->dev->ib->rdi.ibdev, port->num,
				  active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
}

/* The management QPs are left alone: the MAD layer would post their receives again for ever. */
void hfi_verbs_fatal(struct hfi_dev *dev)
{
	struct hfi_ibdev *ib = dev->ib;
	struct rvt_qp *rvt;
	unsigned long qpn;

	weft_device_event(&ib->rdi.ibdev, 0, IB_EVENT_DEVICE_FATAL);
	read_lock(&ib->ports[0].visit_lock);
	xa_for_each(&ib->qpns, qpn, rvt) {
		unsigned long flags = hfi_qp_lock(to_hfi_qp(rvt));

		hfi_qp_fail(to_hfi_qp(rvt), IB_WC_WR_FLUSH_ERR);
		hfi_qp_unlock(to_hfi_qp(rvt), flags);
	}
	read_unlock(&ib->ports[0].visit_lock);
}
