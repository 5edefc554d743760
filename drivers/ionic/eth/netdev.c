// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The network device: its life, its link, and starting and stopping its queues.
 */
#include <linux/rtnetlink.h>

#include "net.h"

#define IONIC_COALESCE_US	24
#define IONIC_TX_TIMEOUT	(5 * HZ)

static irqreturn_t ionic_net_interrupt(int irq, void *data)
{
	struct ionic_net *net = data;

	napi_schedule_irqoff(&net->napi);
	return IRQ_HANDLED;
}

static int ionic_net_poll(struct napi_struct *napi, int budget)
{
	struct ionic_net *net = container_of(napi, struct ionic_net, napi);
	u32 sent = ionic_txq_poll(net->txq, budget);
	u32 received = 0, flags = 0;

	/* Without a budget this is netpoll, which may hold any lock and must not receive. */
	if (budget) {
		received = ionic_rxq_poll(net->rxq, budget);
		if (unlikely(READ_ONCE(net->ring_again))) {
			WRITE_ONCE(net->ring_again, false);
			ionic_txq_ring_again(net->txq);
			ionic_queue_ring(&net->rxq->queue);
		}
		/* Once NAPI is complete, the queues may be freed. */
		if (received < budget && napi_complete_done(napi, received))
			flags = IONIC_CREDITS_UNMASK;
	}

	if (sent || received || flags)
		ionic_vector_credit(&net->dev, IONIC_ETHERNET_VECTOR, sent + received,
				    flags | IONIC_CREDITS_RESTART);
	return received;
}

static void ionic_net_set_carrier(struct ionic_net *net)
{
	if (net->open && ionic_link_is_up(&net->dev))
		netif_carrier_on(net->dev.netdev);
	else if (netif_carrier_ok(net->dev.netdev))
		netif_carrier_off(net->dev.netdev);
}

/* Any context. */
void ionic_net_update_link(struct ionic_dev *dev)
{
	struct ionic_net *net = to_ionic_net(dev);
	unsigned long flags;

	spin_lock_irqsave(&net->link_lock, flags);
	ionic_net_set_carrier(net);
	spin_unlock_irqrestore(&net->link_lock, flags);
}

static void ionic_net_set_open(struct ionic_net *net, bool open)
{
	spin_lock_irq(&net->link_lock);
	net->open = open;
	ionic_net_set_carrier(net);
	spin_unlock_irq(&net->link_lock);
}

/* Once a second: does what no interrupt will come for. */
void ionic_net_tick(struct ionic_dev *dev)
{
	struct ionic_net *net = to_ionic_net(dev);

	if (!dev->lif_identity.eth.settings.queues[IONIC_QTYPE_NOTIFY])
		ionic_net_update_link(dev);

	if (ionic_misses_doorbells(dev) || READ_ONCE(net->rx_starved))
		WRITE_ONCE(net->ring_again, true);

	/*
	 * The poll also unmasks a vector whose interrupt was lost. NAPI that is disabled stays so.
	 * The softirq runs when they are enabled again.
	 */
	local_bh_disable();
	napi_schedule(&net->napi);
	local_bh_enable();
}

static int ionic_set_lif(struct ionic_dev *dev, enum ionic_lif_attribute attribute,
			 const void *value, size_t size, struct ionic_result *result)
{
	union ionic_cmd cmd = {
		.lif_attr = { .opcode = IONIC_CMD_LIF_SETATTR, .attribute = attribute },
	};

	memcpy(cmd.lif_attr.bytes, value, size);
	return ionic_adminq_cmd(dev, &cmd, result);
}

static u32 ionic_coalesce_units(const struct ionic_dev *dev)
{
	u64 units = (u64)IONIC_COALESCE_US * le32_to_cpu(dev->identity.coalesce_mult);
	u32 divisor = le32_to_cpu(dev->identity.coalesce_div);

	return divisor ? min_t(u64, units / divisor, IONIC_COALESCE_MAX) : 0;
}

static int ionic_net_hand_over(struct ionic_net *net)
{
	int err;

	err = ionic_queue_init(&net->txq->queue);
	if (err)
		return err;
	err = ionic_queue_init(&net->rxq->queue);
	if (err)
		return err;
	err = ionic_filters_restart(net);
	if (err)
		return err;

	ionic_queue_ring(&net->rxq->queue);
	err = ionic_queue_enable(&net->rxq->queue, true);
	if (err)
		return err;
	return ionic_queue_enable(&net->txq->queue, true);
}

/* Even if this fails, which fails the device, it is ionic_net_stop_queues() that undoes it. */
static int ionic_net_start_queues(struct ionic_net *net, struct ionic_txq *txq,
				  struct ionic_rxq *rxq)
{
	struct ionic_dev *dev = &net->dev;
	int err;

	net->txq = txq;
	net->rxq = rxq;
	ionic_vector_reset(dev, IONIC_ETHERNET_VECTOR);
	ionic_vector_coalesce(dev, IONIC_ETHERNET_VECTOR, ionic_coalesce_units(dev));
	err = ionic_net_hand_over(net);
	if (err)
		weft_device_fail(&dev->wdev, "it would not start its Ethernet queues");

	napi_enable(&net->napi);
	ionic_vector_mask(dev, IONIC_ETHERNET_VECTOR, false);
	return err;
}

static void ionic_net_stop_queues(struct ionic_net *net)
{
	const u8 quiesced = IONIC_LIF_QUIESCED;
	struct ionic_dev *dev = &net->dev;

	/* NAPI goes first, or it would wake the transmit queue again. */
	napi_disable(&net->napi);
	netif_tx_disable(dev->netdev);
	ionic_vector_mask(dev, IONIC_ETHERNET_VECTOR, true);

	if (ionic_queue_enable(&net->txq->queue, false) ||
	    ionic_queue_enable(&net->rxq->queue, false))
		weft_device_fail(&dev->wdev, "it would not stop its Ethernet queues");
	/* This waits out frames in flight. As for the vendor's driver, a refusal is no error. */
	ionic_set_lif(dev, IONIC_LIF_STATE, &quiesced, sizeof(quiesced), NULL);

	ionic_txq_destroy(net->txq);
	ionic_rxq_destroy(net->rxq);
	net->txq = NULL;
	net->rxq = NULL;
	netdev_reset_queue(dev->netdev);
}

static int ionic_net_create_queues(struct ionic_dev *dev, u32 mtu, u32 tx_size, u32 rx_size,
				   struct ionic_txq **txq, struct ionic_rxq **rxq)
{
	*txq = ionic_txq_create(dev, tx_size);
	if (!*txq)
		return -ENOMEM;
	*rxq = ionic_rxq_create(dev, rx_size, mtu);
	if (!*rxq) {
		ionic_txq_destroy(*txq);
		return -ENOMEM;
	}
	return 0;
}

static int ionic_net_open(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);
	struct ionic_txq *txq;
	struct ionic_rxq *rxq;
	int err;

	err = ionic_net_create_queues(&net->dev, netdev->mtu, net->tx_size, net->rx_size, &txq,
				      &rxq);
	if (err)
		return err;
	err = ionic_net_start_queues(net, txq, rxq);
	if (err) {
		ionic_net_stop_queues(net);
		return err;
	}

	netif_start_queue(netdev);
	ionic_net_set_open(net, true);
	return 0;
}

static int ionic_net_close(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);

	ionic_net_set_open(net, false);
	ionic_net_stop_queues(net);
	return 0;
}

/*
 * Whatever can run out or be refused comes before the old queues stop, so that
 * an error changes nothing. The carrier stays, and with it the RDMA port.
 */
int ionic_net_reconfigure(struct ionic_net *net, u32 mtu, u32 tx_size, u32 rx_size)
{
	struct net_device *netdev = net->dev.netdev;
	__le32 wire_mtu = cpu_to_le32(mtu);
	struct ionic_txq *txq = NULL;
	struct ionic_rxq *rxq = NULL;
	int err;

	if (netif_running(netdev)) {
		err = ionic_net_create_queues(&net->dev, mtu, tx_size, rx_size, &txq, &rxq);
		if (err)
			return err;
	}
	if (mtu != netdev->mtu) {
		err = ionic_set_lif(&net->dev, IONIC_LIF_MTU, &wire_mtu, sizeof(wire_mtu), NULL);
		if (err)
			goto err_destroy;
	}

	WRITE_ONCE(netdev->mtu, mtu);
	net->tx_size = tx_size;
	net->rx_size = rx_size;
	if (!txq)
		return 0;

	/* Otherwise the watchdog would take slow commands for a stalled queue. */
	netif_device_detach(netdev);
	ionic_net_stop_queues(net);
	err = ionic_net_start_queues(net, txq, rxq);
	netif_device_attach(netdev);
	/* The stack does not tell a detached device of new addresses. */
	ionic_set_rx_mode(netdev);
	return err;

err_destroy:
	if (txq) {
		ionic_txq_destroy(txq);
		ionic_rxq_destroy(rxq);
	}
	return err;
}

static int ionic_net_change_mtu(struct net_device *netdev, int mtu)
{
	struct ionic_net *net = netdev_priv(netdev);

	return ionic_net_reconfigure(net, mtu, net->tx_size, net->rx_size);
}

static void ionic_net_restart_work(struct work_struct *work)
{
	struct ionic_net *net = container_of(work, struct ionic_net, restart_work);

	/* If this fails for lack of memory, the watchdog barks again. */
	rtnl_lock();
	ionic_net_reconfigure(net, net->dev.netdev->mtu, net->tx_size, net->rx_size);
	rtnl_unlock();
}

static void ionic_net_tx_timeout(struct net_device *netdev, unsigned int queue)
{
	struct ionic_net *net = netdev_priv(netdev);

	schedule_work(&net->restart_work);
}

static int ionic_net_set_mac(struct net_device *netdev, void *data)
{
	struct ionic_net *net = netdev_priv(netdev);
	const struct sockaddr *address = data;
	int err;

	err = eth_prepare_mac_addr_change(netdev, data);
	if (err)
		return err;

	/* A PF needs only the filter, and would forget its factory address. */
	if (net->dev.pdev->is_virtfn) {
		err = ionic_set_lif(&net->dev, IONIC_LIF_MAC, address->sa_data, ETH_ALEN, NULL);
		if (err)
			return err;
	}

	eth_commit_mac_addr_change(netdev, data);
	ionic_filters_sync(net);
	return 0;
}

static u64 ionic_counter(const __le64 *counter)
{
	return le64_to_cpu(READ_ONCE(*counter));
}

/* The device keeps the counters, so they cost the data path nothing, and lag a little. */
static void ionic_net_get_stats(struct net_device *netdev, struct rtnl_link_stats64 *stats)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const struct ionic_lif_counters *counters = &net->dev.lif_info->counters;
	int cast;

	for (cast = 0; cast < IONIC_NUM_CASTS; cast++) {
		stats->rx_packets += ionic_counter(&counters->rx.cast[cast].frames);
		stats->rx_bytes += ionic_counter(&counters->rx.cast[cast].bytes);
		stats->rx_dropped += ionic_counter(&counters->rx_dropped.cast[cast].frames);
		stats->tx_packets += ionic_counter(&counters->tx.cast[cast].frames);
		stats->tx_bytes += ionic_counter(&counters->tx.cast[cast].bytes);
		stats->tx_dropped += ionic_counter(&counters->tx_dropped.cast[cast].frames);
	}
	stats->multicast = ionic_counter(&counters->rx.cast[IONIC_MULTICAST].frames);
	stats->rx_missed_errors = ionic_counter(&counters->rx_without_buffer);
	stats->rx_errors = ionic_counter(&counters->rx_dropped.dma_errors);
	stats->tx_errors = ionic_counter(&counters->tx_dropped.dma_errors);
}

static const struct net_device_ops ionic_netdev_ops = {
	.ndo_open = ionic_net_open,
	.ndo_stop = ionic_net_close,
	.ndo_start_xmit = ionic_transmit,
	.ndo_tx_timeout = ionic_net_tx_timeout,
	.ndo_change_mtu = ionic_net_change_mtu,
	.ndo_set_mac_address = ionic_net_set_mac,
	.ndo_validate_addr = eth_validate_addr,
	.ndo_set_rx_mode = ionic_set_rx_mode,
	.ndo_vlan_rx_add_vid = ionic_add_vlan,
	.ndo_vlan_rx_kill_vid = ionic_remove_vlan,
	.ndo_get_stats64 = ionic_net_get_stats,
};

static int ionic_net_choose_features(struct ionic_dev *dev)
{
	__le64 wanted = cpu_to_le64(IONIC_FEATURE_VLAN_FILTER | IONIC_FEATURE_TX_SG);
	struct net_device *netdev = dev->netdev;
	struct ionic_result result;
	int err;

	err = ionic_set_lif(dev, IONIC_LIF_FEATURES, &wanted, sizeof(wanted), &result);
	if (err)
		return err;

	if (le64_to_cpu(result.features) & IONIC_FEATURE_TX_SG)
		netdev->hw_features |= NETIF_F_SG;
	netdev->features |= netdev->hw_features | NETIF_F_HIGHDMA;
	netdev->vlan_features = netdev->features;
	if (le64_to_cpu(result.features) & IONIC_FEATURE_VLAN_FILTER)
		netdev->features |= NETIF_F_HW_VLAN_CTAG_FILTER;
	return 0;
}

static int ionic_net_read_mac(struct ionic_dev *dev)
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
	return ionic_set_lif(dev, IONIC_LIF_MAC, dev->netdev->dev_addr, ETH_ALEN, NULL);
}

int ionic_net_register(struct ionic_dev *dev)
{
	struct net_device *netdev = dev->netdev;
	struct ionic_net *net = to_ionic_net(dev);
	u32 max_frame = ionic_rx_max_frame(dev);
	int err;

	if (max_frame < VLAN_ETH_FRAME_LEN)
		return dev_err_probe(&dev->pdev->dev, -EINVAL,
				     "the LIF takes frames of only %u bytes\n", max_frame);
	netdev->max_mtu = max_frame - VLAN_ETH_HLEN;

	err = ionic_net_choose_features(dev);
	if (err)
		return err;
	err = ionic_net_read_mac(dev);
	if (err)
		return err;

	ionic_vector_reset(dev, IONIC_ETHERNET_VECTOR);
	err = pci_request_irq(dev->pdev, IONIC_ETHERNET_VECTOR, ionic_net_interrupt, NULL, net,
			      KBUILD_MODNAME "-net@%s", pci_name(dev->pdev));
	if (err)
		return err;

	err = register_netdev(netdev);
	if (err)
		goto err_free_irq;
	/* No earlier: registration is what sets up the lock of the address lists. */
	ionic_filters_sync(net);
	/* The firmware wants the name only to show it. */
	ionic_set_lif(dev, IONIC_LIF_NAME, netdev->name, strnlen(netdev->name, IFNAMSIZ - 1), NULL);
	return 0;

err_free_irq:
	ionic_filters_destroy(net);
	weft_irq_free(dev->pdev, IONIC_ETHERNET_VECTOR, net);
	return err;
}

void ionic_net_unregister(struct ionic_dev *dev)
{
	struct ionic_net *net = to_ionic_net(dev);

	unregister_netdev(dev->netdev);
	cancel_work_sync(&net->restart_work);
	ionic_filters_destroy(net);
	weft_irq_free(dev->pdev, IONIC_ETHERNET_VECTOR, net);
}

/* The result is managed, and outlasts whatever else the probe makes so. */
struct ionic_dev *ionic_net_alloc(struct pci_dev *pdev)
{
	struct net_device *netdev = devm_alloc_etherdev(&pdev->dev, sizeof(struct ionic_net));
	struct ionic_net *net;

	if (!netdev)
		return NULL;
	SET_NETDEV_DEV(netdev, &pdev->dev);
	netdev->netdev_ops = &ionic_netdev_ops;
	netdev->ethtool_ops = &ionic_ethtool_ops;
	netdev->watchdog_timeo = IONIC_TX_TIMEOUT;
	netdev->priv_flags |= IFF_UNICAST_FLT | IFF_LIVE_ADDR_CHANGE;
	netif_carrier_off(netdev);

	net = netdev_priv(netdev);
	net->dev.pdev = pdev;
	net->dev.netdev = netdev;
	net->tx_size = IONIC_NET_DEFAULT_RING;
	net->rx_size = IONIC_NET_DEFAULT_RING;
	spin_lock_init(&net->link_lock);
	INIT_WORK(&net->restart_work, ionic_net_restart_work);
	ionic_filters_init(net);
	netif_napi_add(netdev, &net->napi, ionic_net_poll);
	return &net->dev;
}
