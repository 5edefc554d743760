// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The least time between a channel's interrupts, which is either set or adapts to the traffic.
 */
#include "net.h"

/* Rounds up, so that a short time does not become none. */
static u64 ionic_coalesce_units(const struct ionic_dev *dev, u32 usecs)
{
	u64 units = (u64)usecs * le32_to_cpu(dev->identity.coalesce_mult);
	u32 divisor = le32_to_cpu(dev->identity.coalesce_div);

	return divisor ? DIV_ROUND_UP_ULL(units, divisor) : 0;
}

/* The channel has queues, and so a device. */
void ionic_coalesce_apply(struct ionic_channel *channel)
{
	struct ionic_net *net = channel->net;
	u64 units;

	mutex_lock(&net->coalesce_lock);
	units = ionic_coalesce_units(net->dev, net->adaptive ? READ_ONCE(channel->dim_usecs) :
							       net->coalesce_usecs);
	ionic_vector_coalesce(net->dev, ionic_channel_vector(channel),
			      min_t(u64, units, IONIC_COALESCE_MAX));
	mutex_unlock(&net->coalesce_lock);
}

static void ionic_dim_work(struct work_struct *work)
{
	struct ionic_channel *channel = container_of(work, struct ionic_channel, dim.work);
	struct dim *dim = &channel->dim;

	WRITE_ONCE(channel->dim_usecs, net_dim_get_rx_moderation(dim->mode, dim->profile_ix).usec);
	ionic_coalesce_apply(channel);
	dim->state = DIM_START_MEASURE;
}

/* From NAPI, once for each interrupt. */
void ionic_coalesce_sample(struct ionic_channel *channel)
{
	const u64 *rx = channel->rx_counts, *tx = channel->tx_counts;
	struct dim_sample sample = {};

	if (!READ_ONCE(channel->net->adaptive))
		return;
	dim_update_sample(channel->dim_events++,
			  rx[IONIC_RX_PACKETS] + READ_ONCE(tx[IONIC_TX_PACKETS]),
			  rx[IONIC_RX_BYTES] + READ_ONCE(tx[IONIC_TX_BYTES]), &sample);
	net_dim(&channel->dim, &sample);
}

void ionic_coalesce_init(struct ionic_channel *channel)
{
	INIT_WORK(&channel->dim.work, ionic_dim_work);
	channel->dim.mode = DIM_CQ_PERIOD_MODE_START_FROM_CQE;
	channel->dim_usecs = channel->net->coalesce_usecs;
}

/* Both queues of a channel share its vector, so there is one setting. */
int ionic_get_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
		       struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack)
{
	const struct ionic_net *net = netdev_priv(netdev);

	coalesce->rx_coalesce_usecs = net->coalesce_usecs;
	coalesce->use_adaptive_rx_coalesce = net->adaptive;
	return 0;
}

int ionic_set_coalesce(struct net_device *netdev, struct ethtool_coalesce *coalesce,
		       struct kernel_ethtool_coalesce *more, struct netlink_ext_ack *extack)
{
	struct ionic_net *net = netdev_priv(netdev);
	u32 i;

	if (!net->dev)
		return -ENETDOWN;
	if (ionic_coalesce_units(net->dev, coalesce->rx_coalesce_usecs) > IONIC_COALESCE_MAX) {
		NL_SET_ERR_MSG_MOD(extack, "the device cannot hold an interrupt back so long");
		return -ERANGE;
	}

	mutex_lock(&net->coalesce_lock);
	net->coalesce_usecs = coalesce->rx_coalesce_usecs;
	WRITE_ONCE(net->adaptive, coalesce->use_adaptive_rx_coalesce);
	mutex_unlock(&net->coalesce_lock);

	for (i = 0; i < net->running_channels; i++)
		ionic_coalesce_apply(&net->channels[i]);
	return 0;
}
