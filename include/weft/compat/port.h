/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Port events of a RoCE device. New kernels derive them from its net_device;
 * for older ones a driver keeps a watch from registering to unregistering.
 */
#ifndef WEFT_COMPAT_PORT_H
#define WEFT_COMPAT_PORT_H

#include <linux/netdevice.h>
#include <rdma/ib_verbs.h>

#ifdef HAVE_PORT_STATE_EVENT
struct weft_port_watch {
};

static inline int weft_port_watch_start(struct weft_port_watch *watch, struct ib_device *ibdev,
					struct net_device *netdev)
{
	return 0;
}

static inline void weft_port_watch_stop(struct weft_port_watch *watch)
{
}
#else
struct weft_port_watch {
	struct notifier_block notifier;
	struct ib_device *ibdev;
	struct net_device *netdev;
	bool active;	/* as last announced; protected by the RTNL */
};

static inline int weft_port_watch_notify(struct notifier_block *notifier, unsigned long what,
					 void *info)
{
	struct weft_port_watch *watch = container_of(notifier, struct weft_port_watch, notifier);
	bool active = netif_running(watch->netdev) && netif_carrier_ok(watch->netdev);
	struct ib_event event = {
		.device = watch->ibdev,
		.event = active ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR,
		.element.port_num = 1,
	};

	if (netdev_notifier_info_to_dev(info) == watch->netdev && active != watch->active) {
		watch->active = active;
		ib_dispatch_event(&event);
	}
	return NOTIFY_DONE;
}

static inline int weft_port_watch_start(struct weft_port_watch *watch, struct ib_device *ibdev,
					struct net_device *netdev)
{
	watch->notifier.notifier_call = weft_port_watch_notify;
	watch->ibdev = ibdev;
	watch->netdev = netdev;
	return register_netdevice_notifier(&watch->notifier);
}

static inline void weft_port_watch_stop(struct weft_port_watch *watch)
{
	unregister_netdevice_notifier(&watch->notifier);
}
#endif

#endif
