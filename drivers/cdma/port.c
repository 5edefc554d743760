// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The one port, which presents an EID as InfiniBand addresses. It has no link to
 * train and no manager, so it is active for as long as the device lives.
 */
#include "verbs.h"

/* The EID is the rest of a locally administered EUI-64. */
#define CDMA_GUID_PREFIX	0x0200000000000000ULL
#define CDMA_LINK_LOCAL_PREFIX	0xfe80000000000000ULL
#define CDMA_EID_IN_LID		GENMASK(15, 0)

__be64 cdma_guid(const struct cdma_dev *dev)
{
	return cpu_to_be64(CDMA_GUID_PREFIX | cdma_port_eid(dev));
}

/* A GID holds a whole EID. A LID reaches those whose upper bits are the same as ours. */
u32 cdma_destination(const struct cdma_dev *dev, const struct rdma_ah_attr *path)
{
	if (rdma_ah_get_ah_flags(path) & IB_AH_GRH)
		return be64_to_cpu(rdma_ah_read_grh(path)->dgid.global.interface_id) & CDMA_EID;
	return (cdma_port_eid(dev) & ~CDMA_EID_IN_LID) | rdma_ah_get_dlid(path);
}

int cdma_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	struct cdma_dev *dev = to_cdma_dev(ibdev);
	bool dead = cdma_failed(dev);

	attr->state = dead ? IB_PORT_DOWN : IB_PORT_ACTIVE;
	attr->phys_state = dead ? IB_PORT_PHYS_STATE_DISABLED : IB_PORT_PHYS_STATE_LINK_UP;
	attr->lid = cdma_port_eid(dev) & CDMA_EID_IN_LID;
	attr->max_mtu = IB_MTU_4096;
	attr->active_mtu = IB_MTU_4096;
	attr->max_msg_sz = CDMA_MAX_MESSAGE;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	/* The binding has no rate, and readers of these two need one: this is the least. */
	attr->active_width = IB_WIDTH_1X;
	attr->active_speed = IB_SPEED_SDR;
	return 0;
}

int cdma_port_immutable(struct ib_device *ibdev, u32 port_num, struct ib_port_immutable *immutable)
{
	/* InfiniBand's addresses, but no management datagrams and no connection manager. */
	*immutable = (struct ib_port_immutable){
		.core_cap_flags = RDMA_CORE_CAP_PROT_IB,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
	};
	return 0;
}

int cdma_query_gid(struct ib_device *ibdev, u32 port_num, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = cpu_to_be64(CDMA_LINK_LOCAL_PREFIX);
	gid->global.interface_id = ibdev->node_guid;
	if (index) {
		ibdev_dbg(ibdev, "GID index %d is beyond the table\n", index);
		return -EINVAL;
	}
	return 0;
}
