// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ports. Firmware's subnet management agent holds their attributes.
 */
#include "verbs.h"

#define ARBEL_MAX_MESSAGE	BIT(31)

#define ARBEL_PKEYS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be16))
#define ARBEL_GUIDS_PER_BLOCK	(IB_SMP_DATA_SIZE / sizeof(__be64))

int arbel_port_open(struct arbel_dev *dev, u32 port_num)
{
	const struct arbel_limits *limits = &dev->limits;
	struct arbel_port *port = &dev->ports[port_num - 1];
	const struct arbel_init_ib in = {
		.flags = cpu_to_be32(FIELD_PREP(ARBEL_INIT_IB_MTU, limits->mtu) |
				     FIELD_PREP(ARBEL_INIT_IB_WIDTH, limits->width) |
				     FIELD_PREP(ARBEL_INIT_IB_VLS, limits->vls)),
		.gids = cpu_to_be16(limits->gids),
		.pkeys = cpu_to_be16(limits->pkeys),
	};
	int err = arbel_cmd(dev, ARBEL_CMD(INIT_IB, .in_modifier = port_num, ARBEL_IN(&in)));

	WRITE_ONCE(port->open, !err);
	return err;
}

void arbel_port_close(struct arbel_dev *dev, u32 port_num)
{
	struct arbel_port *port = &dev->ports[port_num - 1];

	if (!port->open)
		return;
	arbel_cmd_release(dev, ARBEL_CMD(CLOSE_IB, .in_modifier = port_num));

	/* The core may be unregistering the device, after which it cannot take events. */
	WRITE_ONCE(port->open, false);
	weft_eq_synchronize(&dev->eqs[ARBEL_EQ_ASYNC].core);
}

/* @port_num may be straight from the device. Any context. */
void arbel_port_event(struct arbel_dev *dev, u32 port_num, enum ib_event_type type)
{
	if (port_num && port_num <= dev->limits.ports && READ_ONCE(dev->ports[port_num - 1].open))
		weft_device_event(&dev->ibdev, port_num, type);
}

/* Address handles are made in atomic context, where firmware cannot be asked for this. */
void arbel_port_cache_rate(struct arbel_dev *dev, u32 port_num, const struct ib_port_info *info)
{
	int lanes = ib_width_enum_to_int(info->link_width_active);

	if (lanes > 0)
		WRITE_ONCE(dev->ports[port_num - 1].rate,
			   lanes * (info->linkspeedactive_enabled >> 4));
}

int arbel_port_info(struct arbel_dev *dev, u32 port_num, struct ib_port_info *info)
{
	return arbel_sma_get(dev, port_num, IB_SMP_ATTR_PORT_INFO, port_num, info, sizeof(*info));
}

int arbel_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	struct ib_port_info info;
	int err;

	err = arbel_port_info(dev, port_num, &info);
	if (err)
		return err;
	arbel_port_cache_rate(dev, port_num, &info);

	/* Each member of ib_port_info is named for its fields, high bits first. */
	attr->state = info.linkspeed_portstate & 0xf;
	attr->phys_state = info.portphysstate_linkdown >> 4;
	attr->active_width = info.link_width_active;
	attr->active_speed = info.linkspeedactive_enabled >> 4;
	attr->active_mtu = info.neighbormtu_mastersmsl >> 4;
	attr->max_mtu = info.inittypereply_mtucap & 0xf;
	attr->max_vl_num = info.vlcap_inittype >> 4;
	attr->init_type_reply = info.inittypereply_mtucap >> 4;
	attr->port_cap_flags = be32_to_cpu(info.cap_mask);

	attr->lid = be16_to_cpu(info.lid);
	attr->lmc = info.mkeyprot_resv_lmc & 0x7;
	attr->sm_lid = be16_to_cpu(info.sm_lid);
	attr->sm_sl = info.neighbormtu_mastersmsl & 0xf;
	attr->subnet_timeout = info.clientrereg_resv_subnetto & 0x1f;
	attr->bad_pkey_cntr = be16_to_cpu(info.pkey_violations);
	attr->qkey_viol_cntr = be16_to_cpu(info.qkey_violations);

	attr->gid_tbl_len = dev->limits.gids;
	attr->pkey_tbl_len = dev->limits.pkeys;
	attr->max_msg_sz = ARBEL_MAX_MESSAGE;
	return 0;
}

int arbel_modify_port(struct ib_device *ibdev, u32 port_num, int mask,
		      struct ib_port_modify *modify)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	struct arbel_set_ib in = {};
	struct ib_port_info info;
	int err;

	if (mask & ~IB_PORT_RESET_QKEY_CNTR) {
		ibdev_dbg(ibdev, "unsupported port attributes in mask %#x\n", mask);
		return -EOPNOTSUPP;
	}
	if (mask)
		in.flags = cpu_to_be32(ARBEL_SET_IB_RESET_QKEY_COUNTER);

	mutex_lock(&dev->mad_lock);
	err = arbel_port_info(dev, port_num, &info);
	if (!err) {
		in.capability_mask = (info.cap_mask | cpu_to_be32(modify->set_port_cap_mask)) &
				     ~cpu_to_be32(modify->clr_port_cap_mask);
		err = arbel_cmd(dev, ARBEL_CMD(SET_IB, .in_modifier = port_num, ARBEL_IN(&in)));
	}
	mutex_unlock(&dev->mad_lock);
	return err;
}

int arbel_port_immutable(struct ib_device *ibdev, u32 port_num,
			 struct ib_port_immutable *immutable)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);

	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	immutable->gid_tbl_len = dev->limits.gids;
	immutable->pkey_tbl_len = dev->limits.pkeys;
	return 0;
}

int arbel_query_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	__be16 block[ARBEL_PKEYS_PER_BLOCK];
	int err;

	if (index >= dev->limits.pkeys) {
		ibdev_dbg(ibdev, "P_Key index %u is beyond the table\n", index);
		return -EINVAL;
	}
	err = arbel_sma_get(dev, port_num, IB_SMP_ATTR_PKEY_TABLE, index / ARBEL_PKEYS_PER_BLOCK,
			    block, sizeof(block));
	if (!err)
		*pkey = be16_to_cpu(block[index % ARBEL_PKEYS_PER_BLOCK]);
	return err;
}

int arbel_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	__be64 block[ARBEL_GUIDS_PER_BLOCK];
	struct ib_port_info info;
	int err;

	if ((u32)index >= dev->limits.gids) {
		ibdev_dbg(ibdev, "GID index %d is beyond the table\n", index);
		return -EINVAL;
	}
	err = arbel_port_info(dev, port_num, &info);
	if (err)
		return err;
	err = arbel_sma_get(dev, port_num, IB_SMP_ATTR_GUID_INFO, index / ARBEL_GUIDS_PER_BLOCK,
			    block, sizeof(block));
	if (err)
		return err;

	gid->global.subnet_prefix = info.gid_prefix;
	gid->global.interface_id = block[index % ARBEL_GUIDS_PER_BLOCK];
	return 0;
}
