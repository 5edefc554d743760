// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The interface's counters. Those that the kernel's ionic has too go by the same names.
 */
#include "net.h"

static const char *const ionic_tx_names[IONIC_TX_COUNTERS] = {
	[IONIC_TX_PACKETS] = "tx_packets",
	[IONIC_TX_BYTES] = "tx_bytes",
	[IONIC_TX_TSO] = "tx_tso",
	[IONIC_TX_CSUM] = "tx_csum",
	[IONIC_TX_LINEARIZED] = "tx_linearized",
	[IONIC_TX_XDP_FRAMES] = "xdp_frames",
};

static const char *const ionic_rx_names[IONIC_RX_COUNTERS] = {
	[IONIC_RX_PACKETS] = "rx_packets",
	[IONIC_RX_BYTES] = "rx_bytes",
	[IONIC_RX_CSUM_COMPLETE] = "rx_csum_complete",
	[IONIC_RX_XDP_DROP] = "xdp_drop",
	[IONIC_RX_XDP_ABORTED] = "xdp_aborted",
	[IONIC_RX_XDP_PASS] = "xdp_pass",
	[IONIC_RX_XDP_TX] = "xdp_tx",
	[IONIC_RX_XDP_REDIRECT] = "xdp_redirect",
};

static const struct {
	const char *name;
	enum ionic_port_counter place;
} ionic_port_counters[] = {
	{ "frames_rx_ok", IONIC_PORT_RX_FRAMES },
	{ "octets_rx_ok", IONIC_PORT_RX_BYTES },
	{ "frames_rx_bad_fcs", IONIC_PORT_RX_BAD_FCS },
	{ "frames_rx_dropped", IONIC_PORT_RX_DROPPED },
	{ "frames_rx_pause", IONIC_PORT_RX_PAUSE },
	{ "frames_rx_pripause", IONIC_PORT_RX_PRIORITY_PAUSE },
	{ "frames_tx_ok", IONIC_PORT_TX_FRAMES },
	{ "octets_tx_ok", IONIC_PORT_TX_BYTES },
	{ "frames_tx_pause", IONIC_PORT_TX_PAUSE },
	{ "frames_tx_pripause", IONIC_PORT_TX_PRIORITY_PAUSE },
};

/* Packets and bytes, each way */
#define IONIC_CHANNEL_STATS	4

static u64 ionic_read(const __le64 *counter)
{
	return le64_to_cpu(READ_ONCE(*counter));
}

u64 ionic_read_frames(const struct ionic_traffic *traffic)
{
	u64 frames = 0;
	int cast;

	for (cast = 0; cast < IONIC_NUM_CASTS; cast++)
		frames += ionic_read(&traffic->cast[cast].frames);
	return frames;
}

/* Readers hold no lock that would keep the device, so they get a copy. */
void ionic_counters_update(struct ionic_dev *dev)
{
	const struct ionic_lif_counters *lif = &dev->lif_info->counters;
	const u64 now[IONIC_LIF_COUNTERS] = {
		[IONIC_LIF_RX_MULTICAST] = ionic_read(&lif->rx.cast[IONIC_MULTICAST].frames),
		[IONIC_LIF_RX_DROPPED] = ionic_read_frames(&lif->rx_dropped),
		[IONIC_LIF_RX_MISSED] = ionic_read(&lif->rx_without_buffer),
		[IONIC_LIF_RX_ERRORS] = ionic_read(&lif->rx_dropped.dma_errors),
		[IONIC_LIF_TX_DROPPED] = ionic_read_frames(&lif->tx_dropped),
		[IONIC_LIF_TX_ERRORS] = ionic_read(&lif->tx_dropped.dma_errors),
	};
	struct ionic_net *net = dev->net;
	int i;

	for (i = 0; i < IONIC_LIF_COUNTERS; i++)
		WRITE_ONCE(net->lif_counts[i], net->earlier_lif_counts[i] + now[i]);
}

/* The next device counts from zero. */
void ionic_counters_detach(struct ionic_dev *dev)
{
	struct ionic_net *net = dev->net;

	ionic_counters_update(dev);
	memcpy(net->earlier_lif_counts, net->lif_counts, sizeof(net->lif_counts));
}

/* Channels that are no longer used keep their counts. */
static u64 ionic_tx_total(const struct ionic_net *net, enum ionic_tx_counter counter)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < net->netdev->num_tx_queues; i++)
		total += READ_ONCE(net->channels[i].tx_counts[counter]);
	return total;
}

static u64 ionic_rx_total(const struct ionic_net *net, enum ionic_rx_counter counter)
{
	u64 total = 0;
	u32 i;

	for (i = 0; i < net->netdev->num_tx_queues; i++)
		total += READ_ONCE(net->channels[i].rx_counts[counter]);
	return total;
}

void ionic_get_stats64(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	const struct ionic_net *net = netdev_priv(netdev);

	stats->tx_packets = ionic_tx_total(net, IONIC_TX_PACKETS);
	stats->tx_bytes = ionic_tx_total(net, IONIC_TX_BYTES);
	stats->rx_packets = ionic_rx_total(net, IONIC_RX_PACKETS);
	stats->rx_bytes = ionic_rx_total(net, IONIC_RX_BYTES);
	stats->multicast = READ_ONCE(net->lif_counts[IONIC_LIF_RX_MULTICAST]);
	stats->rx_dropped = READ_ONCE(net->lif_counts[IONIC_LIF_RX_DROPPED]);
	stats->rx_missed_errors = READ_ONCE(net->lif_counts[IONIC_LIF_RX_MISSED]);
	stats->rx_errors = READ_ONCE(net->lif_counts[IONIC_LIF_RX_ERRORS]);
	stats->tx_dropped = READ_ONCE(net->lif_counts[IONIC_LIF_TX_DROPPED]);
	stats->tx_errors = READ_ONCE(net->lif_counts[IONIC_LIF_TX_ERRORS]);
}

int ionic_get_sset_count(struct net_device *netdev, int set)
{
	const struct ionic_net *net = netdev_priv(netdev);

	if (set != ETH_SS_STATS)
		return -EOPNOTSUPP;
	return IONIC_TX_COUNTERS + IONIC_RX_COUNTERS + ARRAY_SIZE(ionic_port_counters) +
	       IONIC_CHANNEL_STATS * net->max_channels;
}

static void ionic_put_name(u8 **data, const char *name)
{
	strscpy(*data, name, ETH_GSTRING_LEN);
	*data += ETH_GSTRING_LEN;
}

void ionic_get_strings(struct net_device *netdev, u32 set, u8 *data)
{
	const struct ionic_net *net = netdev_priv(netdev);
	u32 i;

	if (set != ETH_SS_STATS)
		return;
	for (i = 0; i < IONIC_TX_COUNTERS; i++)
		ionic_put_name(&data, ionic_tx_names[i]);
	for (i = 0; i < IONIC_RX_COUNTERS; i++)
		ionic_put_name(&data, ionic_rx_names[i]);
	for (i = 0; i < ARRAY_SIZE(ionic_port_counters); i++)
		ionic_put_name(&data, ionic_port_counters[i].name);
	for (i = 0; i < net->max_channels; i++) {
		ethtool_sprintf(&data, "tx_%u_pkts", i);
		ethtool_sprintf(&data, "tx_%u_bytes", i);
		ethtool_sprintf(&data, "rx_%u_pkts", i);
		ethtool_sprintf(&data, "rx_%u_bytes", i);
	}
}

void ionic_get_ethtool_stats(struct net_device *netdev, struct ethtool_stats *stats, u64 *data)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const __le64 *port = net->dev ? net->dev->port_info->counters : NULL;
	u32 i;

	for (i = 0; i < IONIC_TX_COUNTERS; i++)
		*data++ = ionic_tx_total(net, i);
	for (i = 0; i < IONIC_RX_COUNTERS; i++)
		*data++ = ionic_rx_total(net, i);
	for (i = 0; i < ARRAY_SIZE(ionic_port_counters); i++)
		*data++ = port ? ionic_read(&port[ionic_port_counters[i].place]) : 0;
	for (i = 0; i < net->max_channels; i++) {
		const struct ionic_channel *channel = &net->channels[i];

		*data++ = READ_ONCE(channel->tx_counts[IONIC_TX_PACKETS]);
		*data++ = READ_ONCE(channel->tx_counts[IONIC_TX_BYTES]);
		*data++ = READ_ONCE(channel->rx_counts[IONIC_RX_PACKETS]);
		*data++ = READ_ONCE(channel->rx_counts[IONIC_RX_BYTES]);
	}
}
