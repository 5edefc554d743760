// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * ethtool's operations, and the few of them that belong to no other file.
 */
#include "net.h"

static void ionic_get_drvinfo(struct net_device *netdev, struct ethtool_drvinfo *info)
{
	const struct ionic_net *net = netdev_priv(netdev);

	strscpy(info->driver, KBUILD_MODNAME, sizeof(info->driver));
	strscpy(info->version, WEFT_VERSION, sizeof(info->version));
	strscpy(info->fw_version, net->fw_version, sizeof(info->fw_version));
	strscpy(info->bus_info, dev_name(netdev->dev.parent), sizeof(info->bus_info));
}

static void ionic_get_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
				struct kernel_ethtool_ringparam *more,
				struct netlink_ext_ack *extack)
{
	const struct ionic_net *net = netdev_priv(netdev);

	rings->tx_max_pending = IONIC_MAX_RING;
	rings->rx_max_pending = IONIC_MAX_RING;
	rings->tx_pending = net->config.tx_size;
	rings->rx_pending = net->config.rx_size;
}

/* The kernel has refused whatever is above our maximums, here and for the channels. */
static int ionic_set_ringparam(struct net_device *netdev, struct ethtool_ringparam *rings,
			       struct kernel_ethtool_ringparam *more,
			       struct netlink_ext_ack *extack)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_net_config config = net->config;

	config.tx_size = roundup_pow_of_two(max_t(u32, rings->tx_pending, IONIC_MIN_TX_RING));
	config.rx_size = roundup_pow_of_two(max_t(u32, rings->rx_pending, IONIC_MIN_RX_RING));
	return ionic_channels_reconfigure(net, &config);
}

static void ionic_get_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	const struct ionic_net *net = netdev_priv(netdev);

	channels->max_combined = net->max_channels;
	channels->combined_count = net->config.channels;
}

static int ionic_set_channels(struct net_device *netdev, struct ethtool_channels *channels)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_net_config config = net->config;

	config.channels = channels->combined_count;
	return ionic_channels_reconfigure(net, &config);
}

static u32 ionic_get_rx_ring_count(struct net_device *netdev)
{
	const struct ionic_net *net = netdev_priv(netdev);

	return net->config.channels;
}

WEFT_ADAPT_RX_RING_COUNT(ionic_get_rx_ring_count)
WEFT_ADAPT_RXFH(ionic_get_rxfh, ionic_set_rxfh)

const struct ethtool_ops ionic_ethtool_ops = {
	.supported_coalesce_params = ETHTOOL_COALESCE_RX_USECS | ETHTOOL_COALESCE_USE_ADAPTIVE_RX,
	.get_drvinfo = ionic_get_drvinfo,
	.get_ts_info = ionic_get_ts_info,

	.get_ringparam = ionic_get_ringparam,
	.set_ringparam = ionic_set_ringparam,
	.get_channels = ionic_get_channels,
	.set_channels = ionic_set_channels,
	.get_coalesce = ionic_get_coalesce,
	.set_coalesce = ionic_set_coalesce,

	WEFT_RX_RING_COUNT_OP(ionic_get_rx_ring_count),
	.get_rxfh_key_size = ionic_get_rxfh_key_size,
	.get_rxfh_indir_size = ionic_get_rxfh_indir_size,
	WEFT_RXFH_OPS(ionic_get_rxfh, ionic_set_rxfh),

	.get_sset_count = ionic_get_sset_count,
	.get_strings = ionic_get_strings,
	.get_ethtool_stats = ionic_get_ethtool_stats,

	.get_link = ethtool_op_get_link,
	.get_link_ksettings = ionic_get_link_ksettings,
	.set_link_ksettings = ionic_set_link_ksettings,
	.get_fecparam = ionic_get_fecparam,
	.set_fecparam = ionic_set_fecparam,
	.get_pauseparam = ionic_get_pauseparam,
	.set_pauseparam = ionic_set_pauseparam,
	.get_module_eeprom_by_page = ionic_get_module_eeprom,
};
