// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The verbs that read and change what the agents keep.
 */
#include "internal.h"

#define HFI_PORT_CAPABILITIES							\
	(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |	\
	 IB_PORT_DR_NOTICE_SUP | IB_PORT_CAP_MASK_NOTICE_SUP |			\
	 IB_PORT_CLIENT_REG_SUP | IB_PORT_OTHER_LOCAL_CHANGES_SUP |		\
	 IB_PORT_AUTO_MIGR_SUP)

/* The RDMA core has checked the number. */
static struct hfi_port *to_hfi_port(struct ib_device *ibdev, u32 port_num)
{
	return &to_hfi_dev(ibdev)->ports[port_num - 1];
}

static int hfi_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct hfi_dev *dev = to_hfi_dev(ibdev);
	struct hfi_port *port;

	if (mask & ~(IB_DEVICE_MODIFY_NODE_DESC | IB_DEVICE_MODIFY_SYS_IMAGE_GUID)) {
		ibdev_dbg(ibdev, "unsupported device attributes in mask %#x\n", mask);
		return -EOPNOTSUPP;
	}

	mutex_lock(&dev->agents->lock);
	if (mask & IB_DEVICE_MODIFY_NODE_DESC) {
		memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
		for (port = dev->ports; port; port = hfi_next_port(port))
			hfi_trap_local_change(port, IB_NOTICE_TRAP_NODE_DESC_CHG);
	}
	if (mask & IB_DEVICE_MODIFY_SYS_IMAGE_GUID) {
		__be64 guid = cpu_to_be64(modify->sys_image_guid);

		WRITE_ONCE(dev->sys_image_guid, guid);
		/* sysfs shows the RDMA core's copy. */
		ibdev->attrs.sys_image_guid = guid;
		for (port = dev->ports; port; port = hfi_next_port(port))
			hfi_trap_system_guid(port, guid);
	}
	mutex_unlock(&dev->agents->lock);
	return 0;
}

static int hfi_get_port_immutable(struct ib_device *ibdev, u32 port_num,
				  struct ib_port_immutable *immutable)
{
	immutable->pkey_tbl_len = HFI_PKEYS;
	immutable->gid_tbl_len = HFI_GUIDS;
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	return 0;
}

static int hfi_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct hfi_port *port = to_hfi_port(ibdev, port_num);
	const struct hfi_agent *agent = hfi_agent(port);

	attr->state = READ_ONCE(port->state);
	attr->phys_state = READ_ONCE(port->phys_state);
	attr->active_width = READ_ONCE(port->width);
	attr->active_speed = READ_ONCE(port->speed);
	attr->active_mtu = READ_ONCE(port->config.mtu);
	attr->lid = READ_ONCE(port->config.lid);
	attr->lmc = READ_ONCE(port->config.lmc);

	attr->sm_lid = READ_ONCE(agent->sm_lid);
	attr->sm_sl = READ_ONCE(agent->sm_sl);
	attr->subnet_timeout = READ_ONCE(agent->subnet_timeout);
	attr->port_cap_flags = READ_ONCE(agent->cap_mask);
	attr->bad_pkey_cntr = READ_ONCE(agent->pkey_violations);
	attr->qkey_viol_cntr = READ_ONCE(agent->qkey_violations);

	attr->max_mtu = ib_mtu_int_to_enum(HFI_MAX_MTU);
	attr->max_msg_sz = HFI_MAX_MESSAGE;
	attr->max_vl_num = hfi_vls_code(HFI_DATA_VLS);
	attr->gid_tbl_len = HFI_GUIDS;
	attr->pkey_tbl_len = HFI_PKEYS;
	return 0;
}

static int hfi_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
			   struct ib_port_modify *modify)
{
	struct hfi_port *port = to_hfi_port(ibdev, port_num);
	struct hfi_agent *agent = hfi_agent(port);

	if (mask & ~(IB_PORT_SHUTDOWN | IB_PORT_RESET_QKEY_CNTR)) {
		ibdev_dbg(ibdev, "unsupported port attributes in mask %#x\n", mask);
		return -EOPNOTSUPP;
	}

	spin_lock_irq(&agent->traps.lock);
	WRITE_ONCE(agent->cap_mask,
		   (agent->cap_mask | modify->set_port_cap_mask) & ~modify->clr_port_cap_mask);
	if (mask & IB_PORT_RESET_QKEY_CNTR)
		WRITE_ONCE(agent->qkey_violations, 0);
	spin_unlock_irq(&agent->traps.lock);

	if (modify->set_port_cap_mask || modify->clr_port_cap_mask)
		hfi_trap_local_change(port, 0);
	return mask & IB_PORT_SHUTDOWN ? hfi_link_command(port, HFI_LINK_DISABLE) : 0;
}

static int hfi_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	const struct hfi_port *port = to_hfi_port(ibdev, port_num);

	if ((u32)index >= HFI_GUIDS)
		return -EINVAL;
	gid->global.subnet_prefix = READ_ONCE(port->gid_prefix);
	gid->global.interface_id = READ_ONCE(port->guids[index]);
	return 0;
}

static int hfi_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	if (index >= HFI_PKEYS)
		return -EINVAL;
	*pkey = READ_ONCE(to_hfi_port(ibdev, port_num)->config.pkeys[index]);
	return 0;
}

static const struct ib_device_ops hfi_agent_ops = {
	.device_group = &hfi_device_group,
	.port_groups = hfi_port_groups,
	.modify_device = hfi_modify_device,
	.get_port_immutable = hfi_get_port_immutable,
	.query_port = hfi_query_port,
	.modify_port = hfi_modify_port,
	.query_gid = hfi_query_gid,
	.query_pkey = hfi_query_pkey,
	.process_mad = hfi_process_mad,
};

int hfi_agents_init(struct hfi_dev *dev)
{
	struct hfi_port *port;

	dev->agents = devm_kzalloc(&dev->pdev->dev, sizeof(*dev->agents), GFP_KERNEL);
	if (!dev->agents)
		return -ENOMEM;
	mutex_init(&dev->agents->lock);
	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_agent(port)->cap_mask = HFI_PORT_CAPABILITIES;
		hfi_traps_init(port);
	}
	ib_set_device_ops(dev->ibdev, &hfi_agent_ops);
	return 0;
}
