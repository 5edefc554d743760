// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeps the LIF's receive filters equal to what the stack wants. What does not
 * fit is let in by a wider mode, until there is room again.
 */
#include "net.h"

/* A key is a MAC address as a number, or this bit and a VLAN. */
#define IONIC_KEY_VLAN		BIT_ULL(48)

struct ionic_filter {
	struct list_head entry;
	u64 key;
	__le32 id;
};

/* The mode that stands in for a filter. */
static u16 ionic_wider_mode(u64 key)
{
	u8 mac[ETH_ALEN];

	u64_to_ether_addr(key, mac);
	if (!(key & IONIC_KEY_VLAN) && is_multicast_ether_addr(mac))
		return IONIC_ACCEPT_ALL_MULTICAST;
	return IONIC_ACCEPT_EVERYTHING | IONIC_ACCEPT_ALL_MULTICAST;
}

static bool ionic_is_wanted(const struct ionic_filters *filters, u64 key)
{
	u32 i;

	if (key & IONIC_KEY_VLAN)
		return test_bit(key & VLAN_VID_MASK, filters->vlans);
	for (i = 0; i < filters->mac_count; i++)
		if (filters->macs[i] == key)
			return true;
	return false;
}

static void ionic_want_mac(struct ionic_net *net, const u8 *mac, u16 *accept)
{
	/* Multicast addresses come out of the same allowance. */
	u32 room = min_t(u32, le32_to_cpu(net->dev->lif_identity.eth.unicast_filters),
			 IONIC_MAX_MAC_FILTERS);
	struct ionic_filters *filters = &net->filters;
	u64 key = ether_addr_to_u64(mac);

	if (ionic_is_wanted(filters, key))
		return;
	if (filters->mac_count < room)
		filters->macs[filters->mac_count++] = key;
	else
		*accept |= ionic_wider_mode(key);
}

/* Copies the stack's addresses, and returns the mode that goes with them. */
static u16 ionic_read_addresses(struct ionic_net *net)
{
	struct net_device *netdev = net->netdev;
	u16 accept = IONIC_ACCEPT_UNICAST | IONIC_ACCEPT_BROADCAST;
	struct netdev_hw_addr *address;

	netif_addr_lock_bh(netdev);
	if (netdev->flags & IFF_MULTICAST)
		accept |= IONIC_ACCEPT_MULTICAST;
	if (netdev->flags & IFF_ALLMULTI)
		accept |= IONIC_ACCEPT_ALL_MULTICAST;
	if (netdev->flags & IFF_PROMISC)
		accept |= IONIC_ACCEPT_EVERYTHING;

	/* Unicast addresses go first, because no mode stands in for their filters in RoCE. */
	net->filters.mac_count = 0;
	ionic_want_mac(net, netdev->dev_addr, &accept);
	netdev_for_each_uc_addr(address, netdev)
		ionic_want_mac(net, address->addr, &accept);
	netdev_for_each_mc_addr(address, netdev)
		ionic_want_mac(net, address->addr, &accept);
	netif_addr_unlock_bh(netdev);
	return accept;
}

static int ionic_install(struct ionic_net *net, u64 key)
{
	union ionic_cmd cmd = { .filter_add = { .opcode = IONIC_CMD_RX_FILTER_ADD } };
	struct ionic_filter *filter;
	struct ionic_result result;
	int err;

	list_for_each_entry(filter, &net->filters.installed, entry)
		if (filter->key == key)
			return 0;

	if (key & IONIC_KEY_VLAN) {
		cmd.filter_add.kind = cpu_to_le16(IONIC_FILTER_VLAN);
		cmd.filter_add.vlan = cpu_to_le16(key & VLAN_VID_MASK);
	} else {
		cmd.filter_add.kind = cpu_to_le16(IONIC_FILTER_MAC);
		u64_to_ether_addr(key, cmd.filter_add.mac);
	}

	filter = kzalloc_obj(*filter);
	if (!filter)
		return -ENOMEM;
	err = ionic_adminq_cmd(net->dev, &cmd, &result);
	if (err && err != -EEXIST) {
		kfree(filter);
		return err;
	}
	filter->key = key;
	filter->id = result.filter;
	list_add_tail(&filter->entry, &net->filters.installed);
	return 0;
}

/* A filter that the device will not give up only lets in frames that the stack then drops. */
static void ionic_uninstall(struct ionic_net *net, struct ionic_filter *filter)
{
	union ionic_cmd cmd = {
		.filter_del = { .opcode = IONIC_CMD_RX_FILTER_DEL, .filter = filter->id },
	};

	ionic_adminq_cmd(net->dev, &cmd, NULL);
	list_del(&filter->entry);
	kfree(filter);
}

static int ionic_set_mode(struct ionic_net *net, u16 accept)
{
	union ionic_cmd cmd = {
		.rx_mode = { .opcode = IONIC_CMD_RX_MODE_SET, .accept = cpu_to_le16(accept) },
	};
	int err;

	err = ionic_adminq_cmd(net->dev, &cmd, NULL);
	if (!err)
		net->filters.accept = accept;
	return err;
}

static int ionic_filters_update(struct ionic_net *net)
{
	struct ionic_filters *filters = &net->filters;
	struct ionic_filter *filter, *next;
	unsigned int i;
	u16 accept;

	accept = ionic_read_addresses(net);
	list_for_each_entry_safe(filter, next, &filters->installed, entry)
		if (!ionic_is_wanted(filters, filter->key))
			ionic_uninstall(net, filter);

	for (i = 0; i < filters->mac_count; i++)
		if (ionic_install(net, filters->macs[i]))
			accept |= ionic_wider_mode(filters->macs[i]);

	/* The device tells how many VLANs it takes only by refusing one. */
	for_each_set_bit(i, filters->vlans, VLAN_N_VID) {
		if (ionic_install(net, IONIC_KEY_VLAN | i)) {
			accept |= ionic_wider_mode(IONIC_KEY_VLAN);
			break;
		}
	}

	if (netif_running(net->netdev) && accept != filters->accept)
		return ionic_set_mode(net, accept);
	return 0;
}

int ionic_filters_sync(struct ionic_net *net)
{
	int err = 0;

	mutex_lock(&net->lock);
	if (ionic_net_live_dev(net))
		err = ionic_filters_update(net);
	mutex_unlock(&net->lock);
	return err;
}

/* Nothing says that the mode outlives the receive queue that it was set for. */
int ionic_filters_restart(struct ionic_net *net)
{
	mutex_lock(&net->lock);
	net->filters.accept = 0;
	mutex_unlock(&net->lock);
	return ionic_filters_sync(net);
}

static void ionic_filters_work(struct work_struct *work)
{
	ionic_filters_sync(container_of(work, struct ionic_net, filters.work));
}

void ionic_set_rx_mode(struct net_device *netdev)
{
	struct ionic_net *net = netdev_priv(netdev);

	schedule_work(&net->filters.work);
}

static int ionic_want_vlan(struct net_device *netdev, u16 vid, bool wanted)
{
	struct ionic_net *net = netdev_priv(netdev);

	mutex_lock(&net->lock);
	__assign_bit(vid, net->filters.vlans, wanted);
	mutex_unlock(&net->lock);
	return ionic_filters_sync(net);
}

int ionic_add_vlan(struct net_device *netdev, __be16 proto, u16 vid)
{
	int err = ionic_want_vlan(netdev, vid, true);

	if (err)
		ionic_want_vlan(netdev, vid, false);
	return err;
}

/* The stack forgets the VLAN whatever we answer. */
int ionic_remove_vlan(struct net_device *netdev, __be16 proto, u16 vid)
{
	ionic_want_vlan(netdev, vid, false);
	return 0;
}

void ionic_filters_init(struct ionic_net *net)
{
	INIT_LIST_HEAD(&net->filters.installed);
	INIT_WORK(&net->filters.work, ionic_filters_work);
}

/* The device drops its filters with the LIF. */
void ionic_filters_forget(struct ionic_net *net)
{
	struct ionic_filter *filter, *next;

	lockdep_assert_held(&net->lock);
	list_for_each_entry_safe(filter, next, &net->filters.installed, entry)
		kfree(filter);
	INIT_LIST_HEAD(&net->filters.installed);
	net->filters.accept = 0;
}
