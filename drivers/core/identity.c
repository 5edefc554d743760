// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Carries an RDMA device's name, network namespace and node description over to the card's next.
 */
#include <linux/export.h>
#include <linux/rtnetlink.h>
#include <net/net_namespace.h>
#include <rdma/ib_mad.h>

#include "card.h"

/* A namespace that has been deleted would have sent its devices to the initial one. */
static struct net *weft_saved_net_hold(struct weft_saved_net *saved)
{
	struct net *net;

	down_read(&net_rwsem);
	for_each_net(net) {
		if (net->net_cookie == saved->cookie) {
			saved->held = maybe_get_net(net);
			break;
		}
	}
	up_read(&net_rwsem);
	return saved->held ? saved->held : &init_net;
}

static void weft_saved_net_put(struct weft_saved_net *saved)
{
	if (saved->held)
		put_net(saved->held);
	saved->held = NULL;
}

static void weft_save_ibdev(struct weft_identity *identity, struct ib_device *ibdev)
{
	/* A rename frees what dev_name() returns, but only overwrites this copy. */
	strscpy(identity->ibdev_name, ibdev->name, sizeof(identity->ibdev_name));
	/* ib_register_device() would take it for a format. */
	if (strchr(identity->ibdev_name, '%'))
		identity->ibdev_name[0] = '\0';

	memcpy(identity->node_desc, ibdev->node_desc, sizeof(identity->node_desc));
	identity->has_node_desc = true;

	rcu_read_lock();
	identity->ibdev_net.cookie = read_pnet(&ibdev->coredev.rdma_net)->net_cookie;
	rcu_read_unlock();
}

/* Just before the device is unregistered. */
void weft_identity_save(struct weft_identity *identity)
{
	if (identity->ibdev)
		weft_save_ibdev(identity, identity->ibdev);
	identity->ibdev = NULL;
}

/* Makes @ibdev look like the card's last one, and returns the name to register it under. */
static const char *weft_restore_ibdev(struct pci_dev *pdev, struct ib_device *ibdev,
				      const char *name)
{
	struct weft_card *card = pci_get_drvdata(pdev);
	struct weft_identity *identity = &card->identity;

	identity->ibdev = ibdev;
	if (identity->has_node_desc)
		memcpy(ibdev->node_desc, identity->node_desc, sizeof(ibdev->node_desc));
	/* The RDMA core exports no way to move a device, but registers it where this says. */
	write_pnet(&ibdev->coredev.rdma_net, weft_saved_net_hold(&identity->ibdev_net));
	return identity->ibdev_name[0] ? identity->ibdev_name : name;
}

static void weft_mad_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
}

/*
 * The RDMA core registers a device even if its management QPs could not be made. Such a device
 * never joins a subnet or takes a connection, so its start must fail, and is then tried again.
 */
static int weft_check_mad_ports(struct ib_device *ibdev)
{
	struct ib_mad_agent *agent;
	u32 port;

	/* An agent can be had only on a port that the MAD layer has opened. */
	rdma_for_each_port(ibdev, port) {
		if (!rdma_cap_ib_mad(ibdev, port))
			continue;
		agent = ib_register_mad_agent(ibdev, port, IB_QPT_GSI, NULL, 0, weft_mad_sent, NULL,
					      NULL, 0);
		if (IS_ERR(agent))
			return PTR_ERR(agent);
		ib_unregister_mad_agent(agent);
	}
	return 0;
}

/**
 * weft_card_register_ibdev() - register an RDMA device that looks like the card's last one
 * @pdev: the function, from &weft_card_ops.start
 * @ibdev: has its default node description
 * @name: its default name, or a pattern for one
 * @dma_device: as for ib_register_device(), so NULL if the CPU moves the consumers' data
 *
 * A device that has not got its management QPs is unregistered again.
 *
 * Return: 0, or a negative errno, with which the start must fail.
 */
int weft_card_register_ibdev(struct pci_dev *pdev, struct ib_device *ibdev, const char *name,
			     struct device *dma_device)
{
	int err;

	err = ib_register_device(ibdev, weft_restore_ibdev(pdev, ibdev, name), dma_device);
	if (err)
		return err;
	err = weft_check_mad_ports(ibdev);
	if (err)
		ib_unregister_device(ibdev);
	return err;
}
EXPORT_SYMBOL_GPL(weft_card_register_ibdev);

/* After each start, whose result is @err. */
void weft_identity_end_restore(struct weft_card *card, int err)
{
	struct weft_identity *identity = &card->identity;

	weft_saved_net_put(&identity->ibdev_net);
	if (!err)
		return;

	identity->ibdev = NULL;
	/* That is how ib_register_device() refuses a name that is in use. */
	if (err == -ENFILE && identity->ibdev_name[0]) {
		dev_warn(&card->pdev->dev, "another RDMA device has taken the name %s\n",
			 identity->ibdev_name);
		identity->ibdev_name[0] = '\0';
	}
}

/**
 * weft_card_unit() - number a card, for the names of its device nodes
 * @pdev: the function, from &weft_card_ops.start
 * @units: the family's numbers
 *
 * Return: a number that is the card's until it is unbound, or a negative errno.
 */
int weft_card_unit(struct pci_dev *pdev, struct ida *units)
{
	struct weft_card *card = pci_get_drvdata(pdev);
	struct weft_identity *identity = &card->identity;

	if (!identity->units) {
		identity->unit = ida_alloc(units, GFP_KERNEL);
		if (identity->unit >= 0)
			identity->units = units;
	}
	return identity->unit;
}
EXPORT_SYMBOL_GPL(weft_card_unit);

void weft_identity_destroy(struct weft_identity *identity)
{
	if (identity->units)
		ida_free(identity->units, identity->unit);
}
