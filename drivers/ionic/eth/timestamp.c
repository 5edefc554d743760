// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Which frames get a hardware timestamp. It takes queues with longer completions: all of the
 * receive queues, and one more transmit queue.
 */
#include "net.h"

static bool ionic_stamps_sent_frames(const struct ionic_dev *dev)
{
	return le64_to_cpu(dev->lif_identity.eth.tx_stamps) & BIT(IONIC_TX_STAMPS_ON);
}

int ionic_get_ts_info(struct net_device *netdev, struct kernel_ethtool_ts_info *info)
{
	const struct ionic_net *net = netdev_priv(netdev);

	ethtool_op_get_ts_info(netdev, info);
	if (net->clock.ptp)
		info->phc_index = ptp_clock_index(net->clock.ptp);
	if (!ionic_stamps_frames(net))
		return 0;

	info->so_timestamping |= SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
	info->rx_filters = BIT(HWTSTAMP_FILTER_NONE) | BIT(HWTSTAMP_FILTER_ALL);
	info->tx_types = BIT(HWTSTAMP_TX_OFF);
	if (net->config.tx_stamps || (net->dev && ionic_stamps_sent_frames(net->dev))) {
		info->so_timestamping |= SOF_TIMESTAMPING_TX_HARDWARE;
		info->tx_types |= BIT(HWTSTAMP_TX_ON);
	}
	return 0;
}

int ionic_hwtstamp_get(struct net_device *netdev, struct kernel_hwtstamp_config *stamps)
{
	const struct ionic_net *net = netdev_priv(netdev);

	if (!ionic_stamps_frames(net))
		return -EOPNOTSUPP;
	stamps->tx_type = net->config.tx_stamps ? HWTSTAMP_TX_ON : HWTSTAMP_TX_OFF;
	stamps->rx_filter = net->config.rx_stamps ? HWTSTAMP_FILTER_ALL : HWTSTAMP_FILTER_NONE;
	return 0;
}

int ionic_hwtstamp_set(struct net_device *netdev, struct kernel_hwtstamp_config *stamps,
		       struct netlink_ext_ack *extack)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_dev *dev = ionic_net_live_dev(net);
	struct ionic_net_config config = net->config;
	int err;

	if (!ionic_stamps_frames(net))
		return -EOPNOTSUPP;
	if (!dev)
		return -ENETDOWN;
	if (stamps->tx_type != HWTSTAMP_TX_OFF &&
	    (stamps->tx_type != HWTSTAMP_TX_ON || !ionic_stamps_sent_frames(dev))) {
		NL_SET_ERR_MSG_MOD(extack, "sent frames cannot have that kind of timestamp");
		return -ERANGE;
	}

	config.tx_stamps = stamps->tx_type == HWTSTAMP_TX_ON;
	config.rx_stamps = stamps->rx_filter != HWTSTAMP_FILTER_NONE;
	if (config.tx_stamps == net->config.tx_stamps && config.rx_stamps == net->config.rx_stamps)
		return ionic_hwtstamp_get(netdev, stamps);

	if (config.tx_stamps) {
		err = ionic_lif_set_tx_stamps(dev, true);
		if (err)
			return err;
	}
	err = ionic_channels_reconfigure(net, &config);
	if (!net->config.tx_stamps && ionic_stamps_sent_frames(dev))
		ionic_lif_set_tx_stamps(dev, false);
	if (err)
		return err;
	return ionic_hwtstamp_get(netdev, stamps);
}
