// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receive-side scaling: the key that flows are hashed with, and the channel for each hash.
 */
#include <linux/dma-mapping.h>

#include "net.h"

static u32 ionic_rss_device_entries(const struct ionic_dev *dev)
{
	return le16_to_cpu(dev->lif_identity.eth.rss_entries);
}

static void ionic_rss_spread_evenly(struct ionic_net *net)
{
	u32 i;

	for (i = 0; i < net->rss.entries; i++)
		net->rss.table[i] = ethtool_rxfh_indir_default(i, net->config.channels);
}

/* The number of channels has changed. A table that somebody chose stays, if it still can. */
void ionic_rss_spread(struct ionic_net *net)
{
	bool fits = true;
	u32 i;

	for (i = 0; i < net->rss.entries; i++)
		fits &= net->rss.table[i] < net->config.channels;
	if (!fits || !netif_is_rxfh_configured(net->netdev))
		ionic_rss_spread_evenly(net);
}

int ionic_rss_attach(struct ionic_dev *dev)
{
	u32 size = ionic_rss_device_entries(dev);
	u32 entries = min(size, IONIC_MAX_RSS_ENTRIES);
	struct ionic_net *net = dev->net;

	if (entries == net->rss.entries) {
		ionic_rss_spread(net);
	} else {
		net->rss.entries = entries;
		ionic_rss_spread_evenly(net);
	}
	if (!size)
		return 0;
	dev->rss_table =
		dmam_alloc_coherent(&dev->pdev->dev, size, &dev->rss_table_dma, GFP_KERNEL);
	return dev->rss_table ? 0 : -ENOMEM;
}

static int ionic_rss_send(struct ionic_dev *dev, const struct ionic_rss *rss)
{
	struct ionic_rss_settings settings = {
		.types = cpu_to_le16(IONIC_RSS_ALL),
		.table = cpu_to_le64(dev->rss_table_dma),
	};
	u32 i;

	if (!dev->rss_table || !(dev->net->granted & IONIC_FEATURE_RX_HASH))
		return 0;
	memcpy(settings.key, rss->key, sizeof(settings.key));
	for (i = 0; i < ionic_rss_device_entries(dev); i++)
		dev->rss_table[i] = rss->table[i % rss->entries];
	return ionic_lif_set(dev, IONIC_LIF_RSS, &settings, sizeof(settings));
}

/* The device has been given each queue that the table names. */
int ionic_rss_apply(struct ionic_net *net)
{
	return ionic_rss_send(net->dev, &net->rss);
}

u32 ionic_get_rxfh_key_size(struct net_device *netdev)
{
	return IONIC_RSS_KEY_SIZE;
}

u32 ionic_get_rxfh_indir_size(struct net_device *netdev)
{
	const struct ionic_net *net = netdev_priv(netdev);

	return net->rss.entries;
}

int ionic_get_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh)
{
	const struct ionic_net *net = netdev_priv(netdev);
	u32 i;

	rxfh->hfunc = ETH_RSS_HASH_TOP;
	if (rxfh->key)
		memcpy(rxfh->key, net->rss.key, sizeof(net->rss.key));
	for (i = 0; rxfh->indir && i < net->rss.entries; i++)
		rxfh->indir[i] = net->rss.table[i];
	return 0;
}

/* The kernel has checked each entry against the number of channels. */
int ionic_set_rxfh(struct net_device *netdev, struct ethtool_rxfh_param *rxfh,
		   struct netlink_ext_ack *extack)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_dev *dev = ionic_net_live_dev(net);
	struct ionic_rss rss = net->rss;
	u32 i;
	int err;

	if (rxfh->hfunc != ETH_RSS_HASH_NO_CHANGE && rxfh->hfunc != ETH_RSS_HASH_TOP) {
		NL_SET_ERR_MSG_MOD(extack, "the device has only the Toeplitz hash");
		return -EOPNOTSUPP;
	}
	if (rxfh->key)
		memcpy(rss.key, rxfh->key, sizeof(rss.key));
	for (i = 0; rxfh->indir && i < rss.entries; i++)
		rss.table[i] = rxfh->indir[i];

	if (dev && net->running_channels) {
		err = ionic_rss_send(dev, &rss);
		if (err) {
			/* The device may read the table that it has at any time. */
			ionic_rss_apply(net);
			return err;
		}
	}
	net->rss = rss;
	return 0;
}
