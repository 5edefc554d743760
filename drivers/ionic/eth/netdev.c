// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The network interface: its life, its carrier, and attaching each new device to it.
 */
#include <linux/rtnetlink.h>

#include "net.h"

#define IONIC_COALESCE_US	24
#define IONIC_TX_TIMEOUT	(5 * HZ)

static void ionic_net_set_carrier(struct ionic_dev *dev)
{
	if (dev->net->open && ionic_link_is_up(dev))
		netif_carrier_on(dev->netdev);
	else if (netif_carrier_ok(dev->netdev))
		netif_carrier_off(dev->netdev);
}

/* Any context. */
void ionic_net_update_link(struct ionic_dev *dev)
{
	unsigned long flags;

	spin_lock_irqsave(&dev->net->link_lock, flags);
	ionic_net_set_carrier(dev);
	spin_unlock_irqrestore(&dev->net->link_lock, flags);
}

static void ionic_net_set_open(struct ionic_net *net, bool open)
{
	spin_lock_irq(&net->link_lock);
	net->open = open;
	ionic_net_set_carrier(net->dev);
	spin_unlock_irq(&net->link_lock);
}

/* Once a second while @dev is attached: does what no interrupt may come for. */
void ionic_net_tick(struct ionic_dev *dev)
{
	ionic_net_update_link(dev);
	ionic_counters_update(dev);
	ionic_clock_update(&dev->net->clock);
	ionic_channels_tick(dev);
}

/* Without a device the interface is up all the same, and has no carrier. */
static int ionic_net_open(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);
	int err;

	netif_tx_stop_all_queues(netdev);
	if (!ionic_net_live_dev(net))
		return 0;

	err = ionic_channels_start(net);
	if (err)
		return err;
	netif_tx_wake_all_queues(netdev);
	ionic_net_set_open(net, true);
	return 0;
}

static int ionic_net_close(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);

	if (net->running_channels) {
		ionic_net_set_open(net, false);
		ionic_channels_stop(net);
	}
	return 0;
}

static int ionic_net_change_mtu(struct net_device *netdev, int mtu)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_net_config config = net->config;

	if (!ionic_xdp_takes_mtu(net->xdp_prog, mtu)) {
		netdev_err(netdev, "the XDP program takes no frames in pieces, which MTU %d needs\n",
			   mtu);
		return -EINVAL;
	}
	config.mtu = mtu;
	return ionic_channels_reconfigure(net, &config);
}

static void ionic_net_restart_work(struct work_struct *work)
{
	struct ionic_net *net = container_of(work, struct ionic_net, restart_work);

	/* If this fails for lack of memory, the watchdog barks again. */
	rtnl_lock();
	if (net->running_channels)
		ionic_channels_reconfigure(net, &net->config);
	rtnl_unlock();
}

static void ionic_net_tx_timeout(struct net_device *netdev, unsigned int queue)
{
	struct ionic_net *net = netdev_priv(netdev);

	schedule_work(&net->restart_work);
}

WEFT_ADAPT_HWTSTAMP(ionic_hwtstamp_get, ionic_hwtstamp_set)

static const struct net_device_ops ionic_netdev_ops = {
	.ndo_open = ionic_net_open,
	.ndo_stop = ionic_net_close,
	.ndo_start_xmit = ionic_transmit,
	.ndo_features_check = ionic_features_check,
	.ndo_tx_timeout = ionic_net_tx_timeout,
	.ndo_change_mtu = ionic_net_change_mtu,
	.ndo_fix_features = ionic_fix_features,
	.ndo_set_features = ionic_set_features,
	.ndo_set_mac_address = ionic_set_mac,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_set_rx_mode = ionic_set_rx_mode,
	.ndo_vlan_rx_add_vid = ionic_add_vlan,
	.ndo_vlan_rx_kill_vid = ionic_remove_vlan,
	.ndo_get_stats64 = ionic_get_stats64,
	.ndo_get_vf_config = ionic_get_vf_config,
	.ndo_get_vf_stats = ionic_get_vf_stats,
	.ndo_set_vf_mac = ionic_set_vf_mac,
	.ndo_set_vf_vlan = ionic_set_vf_vlan,
	.ndo_set_vf_rate = ionic_set_vf_rate,
	.ndo_set_vf_spoofchk = ionic_set_vf_spoofchk,
	.ndo_set_vf_trust = ionic_set_vf_trust,
	.ndo_set_vf_link_state = ionic_set_vf_link_state,
	.ndo_bpf = ionic_bpf,
	.ndo_xdp_xmit = ionic_xdp_xmit,
	WEFT_HWTSTAMP_OPS(ionic_hwtstamp_get, ionic_hwtstamp_set),
};

/* How many channels deserve a vector. There is always one. */
u32 ionic_net_wanted_channels(const struct ionic_dev *dev)
{
	const struct ionic_eth_identity *identity = &dev->lif_identity.eth;
	u32 count = min(le32_to_cpu(identity->settings.queues[IONIC_QTYPE_TX]),
			le32_to_cpu(identity->settings.queues[IONIC_QTYPE_RX]));

	/* The last transmit queue is for the frames that want a timestamp. */
	if (ionic_clock_features(dev) & IONIC_FEATURE_FRAME_STAMPS)
		count--;
	count = min3(count, num_online_cpus(), dev->netdev->num_tx_queues);
	return max(count, 1U);
}

/* New firmware, or a host with fewer processors online, may have less than the last device. */
static int ionic_net_fit_device(struct ionic_net *net)
{
	struct net_device *netdev = net->netdev;
	struct ionic_dev *dev = net->dev;
	u32 max_frame = ionic_rx_max_frame(dev);
	int err;

	if (max_frame < VLAN_ETH_FRAME_LEN)
		return dev_err_probe(&dev->pdev->dev, -EINVAL,
				     "the LIF takes frames of only %u bytes\n", max_frame);
	netdev->max_mtu = max_frame - VLAN_ETH_HLEN;
	if (netdev->mtu > netdev->max_mtu) {
		netdev_warn(netdev, "the firmware now takes an MTU of only %u\n", netdev->max_mtu);
		err = dev_set_mtu(netdev, netdev->max_mtu);
		if (err)
			return err;
	}

	/* Whoever used every channel goes on doing so. */
	if (net->config.channels == net->max_channels || net->config.channels > dev->channels)
		net->config.channels = dev->channels;
	net->max_channels = dev->channels;
	strscpy(net->fw_version, dev->fw_version, sizeof(net->fw_version));
	return netif_set_real_num_queues(netdev, net->config.channels, net->config.channels);
}

static int ionic_net_restore(struct ionic_net *net)
{
	struct net_device *netdev = net->netdev;
	struct ionic_dev *dev = net->dev;
	int err;

	err = ionic_net_fit_device(net);
	if (err)
		return err;
	err = ionic_rss_attach(dev);
	if (err)
		return err;
	err = ionic_lif_start(dev);
	if (err)
		return err;
	err = ionic_clock_attach(dev);
	if (err)
		return err;
	ionic_link_restore(dev);

	if (netdev->reg_state == NETREG_UNINITIALIZED) {
		err = register_netdevice(netdev);
		if (err)
			return err;
	}
	/* No earlier: registration is what sets up the lock of the address lists. */
	ionic_filters_sync(net);
	/* The firmware wants the name only to show it. */
	ionic_lif_set(dev, IONIC_LIF_NAME, netdev->name, strnlen(netdev->name, IFNAMSIZ - 1));
	return netif_running(netdev) ? ionic_net_open(netdev) : 0;
}

static void ionic_net_set_dev(struct ionic_net *net, struct ionic_dev *dev)
{
	ASSERT_RTNL();
	ionic_clock_detach(&net->clock);
	mutex_lock(&net->lock);
	ionic_filters_forget(net);
	net->dev = dev;
	net->attachments += !!dev;
	mutex_unlock(&net->lock);
}

/* The first device also registers the interface, whose address and features come from it. */
int ionic_net_attach(struct ionic_dev *dev)
{
	struct ionic_net *net = dev->net;
	int err;

	err = ionic_channels_request_irqs(dev);
	if (err)
		return err;

	rtnl_lock();
	ionic_net_set_dev(net, dev);
	err = ionic_net_restore(net);
	if (err)
		ionic_net_set_dev(net, NULL);
	else
		ionic_sriov_attach(dev);
	rtnl_unlock();
	if (err) {
		ionic_channels_free_irqs(dev);
		return err;
	}

	if (!net->devlink)
		err = ionic_devlink_register(net);
	if (err)
		ionic_net_detach(dev);
	return err;
}

/* The interface keeps its settings and stays up, but for its carrier. */
void ionic_net_detach(struct ionic_dev *dev)
{
	rtnl_lock();
	ionic_net_close(dev->netdev);
	ionic_sriov_detach(dev);
	ionic_counters_detach(dev);
	ionic_net_set_dev(dev->net, NULL);
	rtnl_unlock();
	ionic_channels_free_irqs(dev);
}

static void ionic_net_release(struct device *parent, void *resource)
{
	struct ionic_net *net = *(struct ionic_net **)resource;
	struct ionic_channel *channels = net->channels;

	if (net->devlink)
		ionic_devlink_unregister(net);
	if (net->netdev->reg_state == NETREG_REGISTERED)
		unregister_netdev(net->netdev);
	ionic_clock_destroy(&net->clock);
	cancel_work_sync(&net->restart_work);
	cancel_work_sync(&net->filters.work);
	kvfree(net->vfs);
	/* This deletes the channels' NAPI. */
	free_netdev(net->netdev);
	kvfree(channels);
}

static void ionic_net_init(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);

	netdev->netdev_ops = &ionic_netdev_ops;
	netdev->ethtool_ops = &ionic_ethtool_ops;
	netdev->watchdog_timeo = IONIC_TX_TIMEOUT;
	netdev->priv_flags |= IFF_UNICAST_FLT | IFF_LIVE_ADDR_CHANGE;
	netif_set_tso_max_segs(netdev, IONIC_TX_MAX_SEGMENTS);
	xdp_set_features_flag(netdev, NETDEV_XDP_ACT_BASIC | NETDEV_XDP_ACT_REDIRECT |
				      NETDEV_XDP_ACT_RX_SG | NETDEV_XDP_ACT_NDO_XMIT |
				      NETDEV_XDP_ACT_NDO_XMIT_SG);
	netif_carrier_off(netdev);

	net->netdev = netdev;
	net->config.mtu = netdev->mtu;
	net->config.tx_size = IONIC_DEFAULT_RING;
	net->config.rx_size = IONIC_DEFAULT_RING;
	net->coalesce_usecs = IONIC_COALESCE_US;
	net->adaptive = true;
	netdev_rss_key_fill(net->rss.key, sizeof(net->rss.key));
	mutex_init(&net->lock);
	mutex_init(&net->coalesce_lock);
	spin_lock_init(&net->link_lock);
	INIT_WORK(&net->restart_work, ionic_net_restart_work);
	ionic_filters_init(net);
	ionic_clock_init(&net->clock);
}

/* Makes the function's interface. It is managed, and so goes after the last device has. */
int ionic_net_create(struct pci_dev *pdev)
{
	u32 channels = min(num_possible_cpus(), IONIC_MAX_CHANNELS);
	struct net_device *netdev;
	struct ionic_net **held;
	int err;

	held = devres_alloc(ionic_net_release, sizeof(*held), GFP_KERNEL);
	if (!held)
		return -ENOMEM;
	netdev = alloc_etherdev_mq(sizeof(**held), channels);
	if (!netdev) {
		devres_free(held);
		return -ENOMEM;
	}

	SET_NETDEV_DEV(netdev, &pdev->dev);
	ionic_net_init(netdev);
	if (IS_ENABLED(CONFIG_DCB) && !pdev->is_virtfn)
		ionic_dcb_init(netdev);
	*held = netdev_priv(netdev);
	devres_add(&pdev->dev, held);
	err = ionic_sriov_init(*held, pdev);
	if (err)
		return err;
	return ionic_channels_init(*held);
}

struct ionic_net *ionic_net_of(struct pci_dev *pdev)
{
	return *(struct ionic_net **)devres_find(&pdev->dev, ionic_net_release, NULL, NULL);
}
