// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The LIF's attributes: its offloads, its address and its MTU.
 */
#include "net.h"

static const struct {
	netdev_features_t ours;
	u64 theirs;
} ionic_features[] = {
	{ NETIF_F_HW_VLAN_CTAG_TX, IONIC_FEATURE_VLAN_INSERT },
	{ NETIF_F_HW_VLAN_CTAG_RX, IONIC_FEATURE_VLAN_STRIP },
	{ NETIF_F_HW_VLAN_CTAG_FILTER, IONIC_FEATURE_VLAN_FILTER },
	{ NETIF_F_RXHASH, IONIC_FEATURE_RX_HASH },
	{ NETIF_F_RXCSUM, IONIC_FEATURE_RX_CSUM },
	{ NETIF_F_SG, IONIC_FEATURE_TX_SG },
	{ NETIF_F_HW_CSUM, IONIC_FEATURE_TX_CSUM },
	{ NETIF_F_TSO, IONIC_FEATURE_TSO_IPV4 },
	{ NETIF_F_TSO6, IONIC_FEATURE_TSO_IPV6 },
	{ NETIF_F_TSO_ECN, IONIC_FEATURE_TSO_ECN },
	{ NETIF_F_GSO_GRE, IONIC_FEATURE_TSO_GRE },
	{ NETIF_F_GSO_GRE_CSUM, IONIC_FEATURE_TSO_GRE_CSUM },
	{ NETIF_F_GSO_IPXIP4, IONIC_FEATURE_TSO_IN_IPV4 },
	{ NETIF_F_GSO_IPXIP6, IONIC_FEATURE_TSO_IN_IPV6 },
	{ NETIF_F_GSO_UDP_TUNNEL, IONIC_FEATURE_TSO_UDP },
	{ NETIF_F_GSO_UDP_TUNNEL_CSUM, IONIC_FEATURE_TSO_UDP_CSUM },
};

static int ionic_lif_command(struct ionic_dev *dev, enum ionic_lif_attribute attribute,
			     const void *value, size_t size, struct ionic_result *result)
{
	union ionic_cmd cmd = {
		.lif_attr = { .opcode = IONIC_CMD_LIF_SETATTR, .attribute = attribute },
	};

	memcpy(cmd.lif_attr.bytes, value, size);
	return ionic_adminq_cmd(dev, &cmd, result);
}

int ionic_lif_set(struct ionic_dev *dev, enum ionic_lif_attribute attribute, const void *value,
		  size_t size)
{
	return ionic_lif_command(dev, attribute, value, size, NULL);
}

int ionic_lif_set_mtu(struct ionic_dev *dev, u32 mtu)
{
	__le32 value = cpu_to_le32(mtu);

	return ionic_lif_set(dev, IONIC_LIF_MTU, &value, sizeof(value));
}

int ionic_lif_set_tx_stamps(struct ionic_dev *dev, bool on)
{
	__le16 value = cpu_to_le16(on ? IONIC_TX_STAMPS_ON : IONIC_TX_STAMPS_OFF);

	return ionic_lif_set(dev, IONIC_LIF_TX_STAMPS, &value, sizeof(value));
}

/* Those of the kernel's features that need one of these of the device's. */
static netdev_features_t ionic_features_of(u64 theirs)
{
	netdev_features_t ours = 0;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(ionic_features); i++)
		if (theirs & ionic_features[i].theirs)
			ours |= ionic_features[i].ours;
	return ours;
}

/*
 * Only stripping changes a frame unasked. Every other feature stays on in the device, so that
 * none is taken from a frame that is already queued, and flows keep their channels.
 */
static int ionic_lif_ask_features(struct ionic_dev *dev, bool strip, u64 *granted)
{
	u64 wanted = ionic_clock_features(dev);
	struct ionic_result result;
	__le64 value;
	size_t i;
	int err;

	for (i = 0; i < ARRAY_SIZE(ionic_features); i++)
		wanted |= ionic_features[i].theirs;
	if (!strip)
		wanted &= ~IONIC_FEATURE_VLAN_STRIP;

	value = cpu_to_le64(wanted);
	err = ionic_lif_command(dev, IONIC_LIF_FEATURES, &value, sizeof(value), &result);
	if (!err && granted)
		*granted = le64_to_cpu(result.features) & wanted;
	return err;
}

/* New firmware may lack what the interface was registered with. */
netdev_features_t ionic_fix_features(struct net_device *netdev, netdev_features_t features)
{
	const struct ionic_net *net = netdev_priv(netdev);

	return features & ~ionic_features_of(~net->granted);
}

int ionic_set_features(struct net_device *netdev, netdev_features_t features)
{
	struct ionic_dev *dev = ionic_net_live_dev(netdev_priv(netdev));

	if (!dev || !((features ^ netdev->features) & NETIF_F_HW_VLAN_CTAG_RX))
		return 0;
	return ionic_lif_ask_features(dev, features & NETIF_F_HW_VLAN_CTAG_RX, NULL);
}

/* A PF needs only the filter, and would forget its factory address. */
static int ionic_lif_set_mac(struct ionic_dev *dev, const void *mac)
{
	return dev->pdev->is_virtfn ? ionic_lif_set(dev, IONIC_LIF_MAC, mac, ETH_ALEN) : 0;
}

int ionic_set_mac(struct net_device *netdev, void *data)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_dev *dev = ionic_net_live_dev(net);
	const struct sockaddr *address = data;
	int err;

	err = eth_prepare_mac_addr_change(netdev, data);
	if (err)
		return err;
	if (dev) {
		err = ionic_lif_set_mac(dev, address->sa_data);
		if (err)
			return err;
	}

	eth_commit_mac_addr_change(netdev, data);
	ionic_filters_sync(net);
	return 0;
}

static int ionic_lif_read_mac(struct ionic_dev *dev)
{
	union ionic_cmd cmd = {
		.lif_attr = { .opcode = IONIC_CMD_LIF_GETATTR, .attribute = IONIC_LIF_MAC },
	};
	struct ionic_result result;
	int err;

	err = ionic_adminq_cmd(dev, &cmd, &result);
	if (err)
		return err;
	if (is_valid_ether_addr(result.mac)) {
		eth_hw_addr_set(dev->netdev, result.mac);
		return 0;
	}

	/* A VF to which the host has given no address. */
	eth_hw_addr_random(dev->netdev);
	return ionic_lif_set(dev, IONIC_LIF_MAC, dev->netdev->dev_addr, ETH_ALEN);
}

static int ionic_lif_describe(struct ionic_dev *dev)
{
	netdev_features_t features = ionic_features_of(dev->net->granted);
	struct net_device *netdev = dev->netdev;

	netdev->features |= features | NETIF_F_HIGHDMA;
	netdev->hw_features |= features & ~NETIF_F_HW_VLAN_CTAG_FILTER;
	netdev->vlan_features |= netdev->features & ~NETIF_F_VLAN_FEATURES;
	netdev->hw_enc_features |= netdev->vlan_features;
	return ionic_lif_read_mac(dev);
}

static int ionic_lif_restore(struct ionic_dev *dev)
{
	struct net_device *netdev = dev->netdev;
	struct ionic_net *net = dev->net;
	int err;

	if (!(netdev->features & NETIF_F_HW_VLAN_CTAG_RX)) {
		err = ionic_lif_ask_features(dev, false, NULL);
		if (err)
			return err;
	}
	netdev_update_features(netdev);

	if (!ionic_stamps_frames(net) ||
	    (net->config.tx_stamps && ionic_lif_set_tx_stamps(dev, true))) {
		if (net->config.tx_stamps || net->config.rx_stamps)
			netdev_warn(netdev, "the firmware no longer gives frames timestamps\n");
		net->config.tx_stamps = false;
		net->config.rx_stamps = false;
	}

	/* The host may have fixed a VF's address, and must not thereby take its network away. */
	ionic_lif_set_mac(dev, netdev->dev_addr);
	return ionic_lif_set_mtu(dev, netdev->mtu);
}

/* The interface takes its attributes from the first device, and gives them to each later one. */
int ionic_lif_start(struct ionic_dev *dev)
{
	int err;

	err = ionic_lif_ask_features(dev, true, &dev->net->granted);
	if (err)
		return err;
	if (dev->netdev->reg_state == NETREG_UNINITIALIZED)
		return ionic_lif_describe(dev);
	return ionic_lif_restore(dev);
}
