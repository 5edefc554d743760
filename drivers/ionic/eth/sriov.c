// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Virtual functions, as their PF creates and confines them. The firmware forgets their settings
 * when it restarts, so the interface keeps them.
 */
#include <linux/dma-mapping.h>
#include <linux/rtnetlink.h>

#include "net.h"

static_assert((int)IONIC_VF_LINK_FOLLOWS_PORT == IFLA_VF_LINK_STATE_AUTO);
static_assert((int)IONIC_VF_LINK_UP == IFLA_VF_LINK_STATE_ENABLE);
static_assert((int)IONIC_VF_LINK_DOWN == IFLA_VF_LINK_STATE_DISABLE);

static int ionic_vf_command(struct ionic_dev *dev, u16 vf, enum ionic_vf_attribute attribute,
			    u64 value)
{
	const union ionic_cmd cmd = {
		.vf_attr = {
			.opcode = IONIC_CMD_VF_SETATTR,
			.attribute = attribute,
			.vf = cpu_to_le16(vf),
			.value = cpu_to_le64(value),
		},
	};

	return ionic_mmio_cmd(dev, &cmd, NULL);
}

/* Older firmware refuses this, and then has no counters to show. */
static void ionic_vfs_report(struct ionic_dev *dev, bool on)
{
	u32 vf;

	for (vf = 0; dev->vf_counters && vf < dev->net->num_vfs; vf++) {
		dma_addr_t dma = dev->vf_counters_dma + vf * sizeof(*dev->vf_counters);

		if (on)
			memset(&dev->vf_counters[vf], 0, sizeof(*dev->vf_counters));
		ionic_vf_command(dev, vf, IONIC_VF_COUNTERS, on ? dma : 0);
	}
}

/* A VF that cannot be confined as it was must not get at the network. */
static void ionic_vf_restore(struct ionic_dev *dev, u32 vf)
{
	u64 *settings = dev->net->vfs[vf].settings;
	int attribute, err = 0;

	for (attribute = 0; attribute < IONIC_VF_COUNTERS && !err; attribute++)
		if (settings[attribute])
			err = ionic_vf_command(dev, vf, attribute, settings[attribute]);
	if (!err || weft_device_failed(&dev->wdev))
		return;

	netdev_err(dev->netdev, "VF %u has lost its settings, so its link is disabled\n", vf);
	settings[IONIC_VF_LINK] = IONIC_VF_LINK_DOWN;
	ionic_vf_command(dev, vf, IONIC_VF_LINK, IONIC_VF_LINK_DOWN);
}

void ionic_sriov_attach(struct ionic_dev *dev)
{
	const union ionic_cmd start = { .header = { .opcode = IONIC_CMD_VF_CTRL } };
	size_t size = pci_sriov_get_totalvfs(dev->pdev) * sizeof(*dev->vf_counters);
	u32 vf;

	/* Being managed, they outlast the device's access to memory. VFs work without them. */
	if (size)
		dev->vf_counters = dmam_alloc_coherent(&dev->pdev->dev, size, &dev->vf_counters_dma,
						       GFP_KERNEL | __GFP_NOWARN);
	if (!dev->net->num_vfs)
		return;

	ionic_vfs_report(dev, true);
	for (vf = 0; vf < dev->net->num_vfs; vf++)
		ionic_vf_restore(dev, vf);
	if (le64_to_cpu(dev->identity.capabilities) & IONIC_DEV_HAS_VF_CTRL)
		ionic_mmio_cmd(dev, &start, NULL);
}

void ionic_sriov_detach(struct ionic_dev *dev)
{
	ionic_vfs_report(dev, false);
}

/* As the firmware does, we forget the settings of VFs that are disabled. */
static void ionic_set_num_vfs(struct ionic_net *net, u32 count)
{
	rtnl_lock();
	if (net->dev)
		ionic_vfs_report(net->dev, false);
	memset(net->vfs, 0, net->num_vfs * sizeof(*net->vfs));
	net->num_vfs = count;
	if (net->dev)
		ionic_vfs_report(net->dev, true);
	rtnl_unlock();
}

/* The VFs' own drivers come and go in here, and take the RTNL. */
int ionic_sriov_configure(struct pci_dev *pdev, int count)
{
	struct ionic_net *net = ionic_net_of(pdev);
	bool live;
	int err;

	if (!count) {
		if (pci_vfs_assigned(pdev))
			return -EBUSY;
		pci_disable_sriov(pdev);
		ionic_set_num_vfs(net, 0);
		return 0;
	}

	rtnl_lock();
	live = ionic_net_live_dev(net);
	rtnl_unlock();
	if (!live)
		return -ENETDOWN;
	err = pci_enable_sriov(pdev, count);
	if (err)
		return err;
	ionic_set_num_vfs(net, count);
	return count;
}

/* An earlier driver may have left some enabled. */
int ionic_sriov_init(struct ionic_net *net, struct pci_dev *pdev)
{
	net->num_vfs = pci_num_vf(pdev);
	net->vfs = kvzalloc_objs(*net->vfs, pci_sriov_get_totalvfs(pdev));
	return net->vfs ? 0 : -ENOMEM;
}

static int ionic_vf_set(struct net_device *netdev, u32 vf, enum ionic_vf_attribute attribute,
			u64 value)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_dev *dev = ionic_net_live_dev(net);
	int err;

	if (vf >= net->num_vfs)
		return -EINVAL;
	if (!dev)
		return -ENETDOWN;
	err = ionic_vf_command(dev, vf, attribute, value);
	if (!err)
		net->vfs[vf].settings[attribute] = value;
	return err;
}

int ionic_set_vf_mac(struct net_device *netdev, int vf, u8 *mac)
{
	__le64 value = 0;

	if (is_multicast_ether_addr(mac))
		return -EINVAL;
	memcpy(&value, mac, ETH_ALEN);
	return ionic_vf_set(netdev, vf, IONIC_VF_MAC, le64_to_cpu(value));
}

int ionic_set_vf_vlan(struct net_device *netdev, int vf, u16 vlan, u8 priority, __be16 proto)
{
	if (proto != htons(ETH_P_8021Q))
		return -EPROTONOSUPPORT;
	if (vlan >= VLAN_N_VID || priority)
		return -EINVAL;
	return ionic_vf_set(netdev, vf, IONIC_VF_VLAN, vlan);
}

int ionic_set_vf_rate(struct net_device *netdev, int vf, int least, int most)
{
	if (least || most < 0)
		return -EINVAL;
	return ionic_vf_set(netdev, vf, IONIC_VF_RATE, most);
}

int ionic_set_vf_spoofchk(struct net_device *netdev, int vf, bool on)
{
	return ionic_vf_set(netdev, vf, IONIC_VF_SPOOF_CHECK, on);
}

int ionic_set_vf_trust(struct net_device *netdev, int vf, bool on)
{
	return ionic_vf_set(netdev, vf, IONIC_VF_TRUST, on);
}

int ionic_set_vf_link_state(struct net_device *netdev, int vf, int state)
{
	if (state < 0 || state > IFLA_VF_LINK_STATE_DISABLE)
		return -EINVAL;
	return ionic_vf_set(netdev, vf, IONIC_VF_LINK, state);
}

int ionic_get_vf_config(struct net_device *netdev, int vf, struct ifla_vf_info *info)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const u64 *settings;
	__le64 mac;

	if ((u32)vf >= net->num_vfs)
		return -EINVAL;
	settings = net->vfs[vf].settings;
	mac = cpu_to_le64(settings[IONIC_VF_MAC]);

	info->vf = vf;
	memcpy(info->mac, &mac, ETH_ALEN);
	info->vlan = settings[IONIC_VF_VLAN];
	info->max_tx_rate = settings[IONIC_VF_RATE];
	info->spoofchk = settings[IONIC_VF_SPOOF_CHECK];
	info->trusted = settings[IONIC_VF_TRUST];
	info->linkstate = settings[IONIC_VF_LINK];
	return 0;
}

static u64 ionic_read_bytes(const struct ionic_traffic *traffic)
{
	u64 bytes = 0;
	int cast;

	for (cast = 0; cast < IONIC_NUM_CASTS; cast++)
		bytes += le64_to_cpu(READ_ONCE(traffic->cast[cast].bytes));
	return bytes;
}

int ionic_get_vf_stats(struct net_device *netdev, int vf, struct ifla_vf_stats *stats)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const struct ionic_lif_counters *counters;

	if ((u32)vf >= net->num_vfs)
		return -EINVAL;
	if (!net->dev || !net->dev->vf_counters)
		return -ENETDOWN;
	counters = &net->dev->vf_counters[vf];

	stats->rx_packets = ionic_read_frames(&counters->rx);
	stats->tx_packets = ionic_read_frames(&counters->tx);
	stats->rx_bytes = ionic_read_bytes(&counters->rx);
	stats->tx_bytes = ionic_read_bytes(&counters->tx);
	stats->broadcast = le64_to_cpu(READ_ONCE(counters->rx.cast[IONIC_BROADCAST].frames));
	stats->multicast = le64_to_cpu(READ_ONCE(counters->rx.cast[IONIC_MULTICAST].frames));
	stats->rx_dropped = ionic_read_frames(&counters->rx_dropped);
	stats->tx_dropped = ionic_read_frames(&counters->tx_dropped);
	return 0;
}
