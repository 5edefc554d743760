// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Channels: their interrupts and polling, and starting, stopping and replacing their queues.
 */
#include <weft/irq.h>

#include "net.h"

/* A channel's queues, before it has them. */
struct ionic_queue_pair {
	struct ionic_txq *txq;
	struct ionic_rxq *rxq;
	struct ionic_txq *stamp_txq;
};

static irqreturn_t ionic_channel_interrupt(int irq, void *data)
{
	struct ionic_channel *channel = data;

	napi_schedule_irqoff(&channel->napi);
	return IRQ_HANDLED;
}

static int ionic_channel_poll(struct napi_struct *napi, int budget)
{
	struct ionic_channel *channel = container_of(napi, struct ionic_channel, napi);
	struct ionic_dev *dev = channel->txq->queue.dev;
	u32 sent = ionic_txq_poll(channel->txq, budget);
	u32 received = 0, flags = 0;

	/* Without a budget this is netpoll, which may hold any lock and must not receive. */
	if (budget) {
		if (unlikely(channel->stamp_txq))
			sent += ionic_stamp_txq_poll(channel->stamp_txq, budget);
		received = ionic_rxq_poll(channel, budget);
		if (sent || received)
			WRITE_ONCE(channel->busy, true);
		if (unlikely(READ_ONCE(channel->ring_again))) {
			WRITE_ONCE(channel->ring_again, false);
			ionic_txq_ring_again(channel->txq);
			if (channel->stamp_txq)
				ionic_stamp_txq_ring_again(channel->stamp_txq);
			ionic_queue_ring(&channel->rxq->queue);
		}
		/* Once NAPI is complete, the queues may be freed, and another poll may begin. */
		if (received < budget) {
			if (sent || received)
				ionic_coalesce_sample(channel);
			if (napi_complete_done(napi, received))
				flags = IONIC_CREDITS_UNMASK;
		}
	}

	if (sent || received || flags)
		ionic_vector_credit(dev, ionic_channel_vector(channel), sent + received,
				    flags | IONIC_CREDITS_RESTART);
	return received;
}

/*
 * A poll unmasks a vector whose interrupt was lost, and refills a queue that found no memory and
 * so may see no frame. NAPI that is disabled stays so.
 */
void ionic_channels_tick(struct ionic_dev *dev)
{
	struct ionic_channel *channel = dev->net->channels;

	/* The softirq runs when they are enabled again. */
	local_bh_disable();
	for (; channel < dev->net->channels + dev->channels; channel++) {
		if (ionic_misses_doorbells(dev))
			WRITE_ONCE(channel->ring_again, true);
		if (!READ_ONCE(channel->busy) || ionic_misses_doorbells(dev))
			napi_schedule(&channel->napi);
		WRITE_ONCE(channel->busy, false);
	}
	local_bh_enable();
}

static void ionic_pairs_destroy(struct ionic_queue_pair *pairs, u32 count)
{
	while (count--) {
		/* XDP's frames go back to the receive queue's pool. */
		if (pairs[count].txq)
			ionic_txq_destroy(pairs[count].txq);
		if (pairs[count].rxq)
			ionic_rxq_destroy(pairs[count].rxq);
		if (pairs[count].stamp_txq)
			ionic_txq_destroy(pairs[count].stamp_txq);
	}
	kfree(pairs);
}

static struct ionic_queue_pair *ionic_pairs_create(struct ionic_dev *dev,
						   const struct ionic_net_config *config)
{
	struct ionic_queue_pair *pairs = kzalloc_objs(*pairs, config->channels);
	u32 i;

	if (!pairs)
		return NULL;
	for (i = 0; i < config->channels; i++) {
		pairs[i].txq = ionic_txq_create(dev, i, config->tx_size);
		pairs[i].rxq = ionic_rxq_create(dev, i, config);
		if (!pairs[i].txq || !pairs[i].rxq) {
			ionic_pairs_destroy(pairs, i + 1);
			return NULL;
		}
	}

	if (config->tx_stamps) {
		pairs[0].stamp_txq = ionic_stamp_txq_create(dev);
		if (!pairs[0].stamp_txq) {
			ionic_pairs_destroy(pairs, config->channels);
			return NULL;
		}
	}
	return pairs;
}

static struct ionic_channel *ionic_running_end(const struct ionic_net *net)
{
	return net->channels + net->running_channels;
}

static int ionic_stamp_txq_start(struct ionic_txq *txq)
{
	int err = ionic_queue_init(&txq->queue);

	if (err)
		return err;
	return ionic_queue_enable(&txq->queue, true);
}

static int ionic_channels_tell_device(struct ionic_net *net)
{
	struct ionic_channel *channel;
	int err;

	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		err = ionic_queue_init(&channel->txq->queue);
		if (err)
			return err;
		err = ionic_queue_init(&channel->rxq->queue);
		if (err)
			return err;
	}

	err = ionic_rss_apply(net);
	if (err)
		return err;
	err = ionic_filters_restart(net);
	if (err)
		return err;

	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		ionic_queue_ring(&channel->rxq->queue);
		err = ionic_queue_enable(&channel->rxq->queue, true);
		if (err)
			return err;
		err = ionic_queue_enable(&channel->txq->queue, true);
		if (err)
			return err;
	}
	return net->channels[0].stamp_txq ? ionic_stamp_txq_start(net->channels[0].stamp_txq) : 0;
}

/*
 * Takes @pairs, which were made for the present settings. Even if this fails, which fails the
 * device, it is ionic_channels_stop() that undoes it.
 */
static int ionic_channels_run(struct ionic_net *net, struct ionic_queue_pair *pairs)
{
	struct ionic_dev *dev = net->dev;
	struct ionic_channel *channel;
	int err;

	net->running_channels = net->config.channels;
	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		channel->txq = pairs[channel->index].txq;
		channel->rxq = pairs[channel->index].rxq;
		channel->stamp_txq = pairs[channel->index].stamp_txq;
		ionic_vector_reset(dev, ionic_channel_vector(channel));
		ionic_coalesce_apply(channel);
	}
	kfree(pairs);

	err = ionic_channels_tell_device(net);
	if (err)
		weft_device_fail(&dev->wdev, "it would not start its Ethernet queues");

	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		napi_enable(&channel->napi);
		ionic_vector_mask(dev, ionic_channel_vector(channel), false);
	}
	return err;
}

int ionic_channels_start(struct ionic_net *net)
{
	struct ionic_queue_pair *pairs = ionic_pairs_create(net->dev, &net->config);
	int err;

	if (!pairs)
		return -ENOMEM;
	err = ionic_channels_run(net, pairs);
	if (err)
		ionic_channels_stop(net);
	return err;
}

void ionic_channels_stop(struct ionic_net *net)
{
	const u8 quiesced = IONIC_LIF_QUIESCED;
	struct ionic_dev *dev = net->dev;
	struct ionic_channel *channel;

	/* NAPI goes first, or it would wake the transmit queues again. */
	for (channel = net->channels; channel < ionic_running_end(net); channel++)
		napi_disable(&channel->napi);
	netif_tx_disable(net->netdev);
	/* A poll returns its credits after it has let go of NAPI. */
	synchronize_net();

	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		/* Cancelling it would leave the algorithm waiting for it. */
		flush_work(&channel->dim.work);
		ionic_vector_mask(dev, ionic_channel_vector(channel), true);
		if (ionic_queue_enable(&channel->txq->queue, false) ||
		    ionic_queue_enable(&channel->rxq->queue, false) ||
		    (channel->stamp_txq && ionic_queue_enable(&channel->stamp_txq->queue, false)))
			weft_device_fail(&dev->wdev, "it would not stop its Ethernet queues");
	}
	/* This waits out frames in flight. As for the vendor's driver, a refusal is no error. */
	ionic_lif_set(dev, IONIC_LIF_STATE, &quiesced, sizeof(quiesced));

	for (channel = net->channels; channel < ionic_running_end(net); channel++) {
		ionic_txq_destroy(channel->txq);
		ionic_rxq_destroy(channel->rxq);
		if (channel->stamp_txq)
			ionic_txq_destroy(channel->stamp_txq);
		/* NAPI keeps an skb for the next frame, and leaves the last timestamp in it. */
		napi_free_frags(&channel->napi);
		channel->stamp_txq = NULL;
		channel->txq = NULL;
		channel->rxq = NULL;
		netdev_tx_reset_queue(netdev_get_tx_queue(net->netdev, channel->index));
	}
	net->running_channels = 0;
}

static int ionic_set_queue_count(struct ionic_net *net, u32 count)
{
	return netif_set_real_num_queues(net->netdev, count, count);
}

static void ionic_set_config(struct ionic_net *net, const struct ionic_net_config *config)
{
	bool respread = config->channels != net->config.channels;

	net->config = *config;
	WRITE_ONCE(net->netdev->mtu, config->mtu);
	if (respread)
		ionic_rss_spread(net);
}

/* Takes @pairs. The stack is told of more queues before they start, and of fewer after the stop. */
static int ionic_channels_replace(struct ionic_net *net, const struct ionic_net_config *config,
				  struct ionic_queue_pair *pairs)
{
	struct ionic_net_config old = net->config;
	bool was_well = ionic_net_live_dev(net);
	int err;

	err = ionic_set_queue_count(net, max(config->channels, net->running_channels));
	if (err) {
		ionic_pairs_destroy(pairs, config->channels);
		return err;
	}
	ionic_channels_stop(net);
	/* Only more queues need memory. */
	ionic_set_queue_count(net, config->channels);
	ionic_set_config(net, config);

	err = ionic_channels_run(net, pairs);
	if (!err || !was_well)
		return 0;
	/* The next device must not be given what this one may have died of. */
	ionic_set_config(net, &old);
	return err;
}

/*
 * Whatever can run out or be refused comes before the old queues stop, so that such an error
 * changes nothing. The carrier stays, and with it the RDMA port.
 */
int ionic_channels_reconfigure(struct ionic_net *net, const struct ionic_net_config *config)
{
	struct ionic_dev *dev = ionic_net_live_dev(net);
	struct net_device *netdev = net->netdev;
	struct ionic_queue_pair *pairs = NULL;
	int err;

	if (net->running_channels) {
		pairs = ionic_pairs_create(net->dev, config);
		if (!pairs)
			return -ENOMEM;
	}
	if (dev && config->mtu != net->config.mtu) {
		err = ionic_lif_set_mtu(dev, config->mtu);
		if (err)
			goto err_destroy;
	}

	if (!pairs) {
		err = ionic_set_queue_count(net, config->channels);
		if (!err)
			ionic_set_config(net, config);
		return err;
	}

	/* Otherwise the watchdog would take slow commands for a stalled queue. */
	netif_device_detach(netdev);
	err = ionic_channels_replace(net, config, pairs);
	netif_device_attach(netdev);
	/* The stack does not tell a detached device of new addresses. */
	ionic_set_rx_mode(netdev);
	return err;

err_destroy:
	if (pairs)
		ionic_pairs_destroy(pairs, config->channels);
	return err;
}

static void ionic_free_first_irqs(struct ionic_dev *dev, u32 count)
{
	while (count--) {
		struct ionic_channel *channel = &dev->net->channels[count];

		weft_irq_free(dev->pdev, ionic_channel_vector(channel), channel);
	}
}

int ionic_channels_request_irqs(struct ionic_dev *dev)
{
	u32 i;
	int err;

	for (i = 0; i < dev->channels; i++) {
		struct ionic_channel *channel = &dev->net->channels[i];

		ionic_vector_reset(dev, ionic_channel_vector(channel));
		err = weft_irq_request_queue(dev->pdev, ionic_channel_vector(channel), "net", i,
					     ionic_channel_interrupt, channel);
		if (err) {
			ionic_free_first_irqs(dev, i);
			return err;
		}
	}
	return 0;
}

void ionic_channels_free_irqs(struct ionic_dev *dev)
{
	ionic_free_first_irqs(dev, dev->channels);
}

int ionic_channels_init(struct ionic_net *net)
{
	struct net_device *netdev = net->netdev;
	u32 i;

	net->channels = kvzalloc_objs(*net->channels, netdev->num_tx_queues);
	if (!net->channels)
		return -ENOMEM;

	for (i = 0; i < netdev->num_tx_queues; i++) {
		struct ionic_channel *channel = &net->channels[i];

		channel->net = net;
		channel->index = i;
		ionic_coalesce_init(channel);
		netif_napi_add(netdev, &channel->napi, ionic_channel_poll);
	}
	return 0;
}
