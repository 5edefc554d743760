// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The one port, which is whatever its net_device is.
 */
#include <rdma/ib_addr.h>
#include <rdma/ib_mad.h>

#include "verbs.h"

/* The GIDs live in the RDMA core alone, so the hardware sets no limit. */
#define IONIC_GIDS	256

int ionic_query_port(struct ib_device *ibdev, u32 port_num, struct ib_port_attr *attr)
{
	/* It outlives the RDMA half, even when the core has let go of it. */
	struct net_device *netdev = to_ionic_rdma(ibdev)->dev->netdev;
	bool running = netif_running(netdev);
	bool active = running && netif_carrier_ok(netdev);

	attr->state = active ? IB_PORT_ACTIVE : IB_PORT_DOWN;
	if (active)
		attr->phys_state = IB_PORT_PHYS_STATE_LINK_UP;
	else if (running)
		attr->phys_state = IB_PORT_PHYS_STATE_POLLING;
	else
		attr->phys_state = IB_PORT_PHYS_STATE_DISABLED;

	/* An MTU too small for any RoCE packet still needs a valid answer. */
	attr->max_mtu = iboe_get_mtu(netdev->max_mtu) ?: IB_MTU_256;
	attr->active_mtu = iboe_get_mtu(READ_ONCE(netdev->mtu)) ?: IB_MTU_256;
	attr->max_msg_sz = IONIC_MAX_MESSAGE;
	attr->port_cap_flags = IB_PORT_CM_SUP;
	attr->gid_tbl_len = IONIC_GIDS;
	attr->ip_gids = true;
	attr->pkey_tbl_len = 1;
	attr->max_vl_num = 1;
	return ib_get_eth_speed(ibdev, port_num, &attr->active_speed, &attr->active_width);
}

int ionic_port_immutable(struct ib_device *ibdev, u32 port_num,
			 struct ib_port_immutable *immutable)
{
	*immutable = (struct ib_port_immutable){
		.core_cap_flags = RDMA_CORE_PORT_IBA_ROCE_UDP_ENCAP,
		.gid_tbl_len = IONIC_GIDS,
		.pkey_tbl_len = 1,
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

enum rdma_link_layer ionic_link_layer(struct ib_device *ibdev, u32 port_num)
{
	return IB_LINK_LAYER_ETHERNET;
}
