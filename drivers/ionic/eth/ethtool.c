// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What ethtool can see and change. The RDMA core takes the port's rate from here too.
 */
#include <linux/ethtool.h>

#include "net.h"

static void ionic_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	const struct ionic_net *net = netdev_priv(netdev);

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->version, WEFT_VERSION, sizeof(info->version));
	strscpy(info->fw_version, net->dev.fw_version, sizeof(info->fw_version));
	strscpy(info->bus_info, pci_name(net->dev.pdev), sizeof(info->bus_info));
}

static u8 ionic_connector(u8 medium)
{
	switch (medium) {
	case IONIC_MEDIUM_NONE:
		return PORT_NONE;
	case IONIC_MEDIUM_COPPER:
		return PORT_DA;
	case IONIC_MEDIUM_FIBER:
		return PORT_FIBRE;
	default:
		return PORT_OTHER;
	}
}

static int ionic_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *link)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const struct ionic_dev *dev = &net->dev;
	bool up = ionic_link_is_up(dev);

	link->base.speed = up ? le32_to_cpu(READ_ONCE(dev->lif_info->status.speed)) : SPEED_UNKNOWN;
	link->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	link->base.port = ionic_connector(READ_ONCE(dev->port_info->status.medium));
	link->base.autoneg =
		READ_ONCE(dev->port_info->settings.autoneg) ? AUTONEG_ENABLE : AUTONEG_DISABLE;
	return 0;
}

static void ionic_get_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
				struct kernel_ethtool_ringparam *more,
				struct netlink_ext_ack *extack)
{
	const struct ionic_net *net = netdev_priv(netdev);

	rings->tx_max_pending = IONIC_NET_MAX_RING;
	rings->rx_max_pending = IONIC_NET_MAX_RING;
	rings->tx_pending = net->tx_size;
	rings->rx_pending = net->rx_size;
}

static u32 ionic_net_ring_size(u32 wanted)
{
	return roundup_pow_of_two(max_t(u32, wanted, IONIC_NET_MIN_RING));
}

/* The core has refused whatever is above our maximums. */
static int ionic_set_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
			       struct kernel_ethtool_ringparam *more,
			       struct netlink_ext_ack *extack)
{
	return ionic_net_reconfigure(netdev_priv(netdev), netdev->mtu,
				     ionic_net_ring_size(rings->tx_pending),
				     ionic_net_ring_size(rings->rx_pending));
}

const struct ethtool_ops ionic_ethtool_ops = {
	.get_drvinfo = ionic_get_drvinfo,
	.get_link = ethtool_op_get_link,
	.get_link_ksettings = ionic_get_link_ksettings,
	.get_ringparam = ionic_get_ringparam,
	.set_ringparam = ionic_set_ringparam,
	.get_ts_info = ethtool_op_get_ts_info,
};
