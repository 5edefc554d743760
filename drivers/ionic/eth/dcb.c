// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Priority flow control. The port can be told to pause by priority, but which priorities are
 * lossless is part of the firmware's traffic classes, and Linux's driver never changes those. So
 * we only read them.
 */
#include <net/dcbnl.h>

#include "net.h"

/* Returns a bit for each, or a negative errno. */
static int ionic_lossless_priorities(struct ionic_net *net)
{
	const union ionic_cmd cmd = { .identify = { .opcode = IONIC_CMD_QOS_IDENTIFY } };
	const u8 lossless = IONIC_QOS_ENABLED | IONIC_QOS_LOSSLESS;
	struct ionic_dev *dev = ionic_net_live_dev(net);
	struct ionic_qos_identity *identity;
	int i, err, priorities = 0;

	if (!dev)
		return -ENETDOWN;
	identity = kzalloc_obj(*identity);
	if (!identity)
		return -ENOMEM;

	err = ionic_mmio_exchange(dev, &cmd, NULL, 0, identity, sizeof(*identity));
	for (i = 0; i < IONIC_QOS_CLASSES; i++) {
		const struct ionic_qos_class *class = &identity->classes[i];

		if ((class->flags & lossless) == lossless &&
		    class->pause_priority < IEEE_8021QAZ_MAX_TCS)
			priorities |= BIT(class->pause_priority);
	}
	kfree(identity);
	return err ? err : priorities;
}

static int ionic_getpfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct ionic_net *net = netdev_priv(netdev);
	int priorities = ionic_lossless_priorities(net);

	if (priorities < 0)
		return priorities;
	pfc->pfc_cap = hweight8(priorities);
	pfc->pfc_en = ionic_pauses_by_priority(net->dev) ? priorities : 0;
	return 0;
}

static int ionic_setpfc(struct net_device *netdev, struct ieee_pfc *pfc)
{
	struct ionic_net *net = netdev_priv(netdev);
	int priorities = ionic_lossless_priorities(net);
	u32 pause = FIELD_PREP(IONIC_PAUSE_KIND, IONIC_PAUSE_LINK);

	if (priorities < 0)
		return priorities;
	if (pfc->mbc || pfc->delay)
		return -EOPNOTSUPP;
	if (pfc->pfc_en && pfc->pfc_en != priorities) {
		netdev_err(netdev, "the firmware's lossless priorities are %#04x, all or none\n",
			   priorities);
		return -EINVAL;
	}

	if (pfc->pfc_en)
		pause = FIELD_PREP(IONIC_PAUSE_KIND, IONIC_PAUSE_PRIORITY) | IONIC_PAUSE_RX |
			IONIC_PAUSE_TX;
	else if (!ionic_pauses_by_priority(net->dev))
		return 0;
	return ionic_port_set(net, IONIC_PORT_SET_PAUSE, pause);
}

static const struct dcbnl_rtnl_ops ionic_dcbnl_ops = {
	.ieee_getpfc = ionic_getpfc,
	.ieee_setpfc = ionic_setpfc,
};

void ionic_dcb_init(struct net_device *netdev)
{
	netdev->dcbnl_ops = &ionic_dcbnl_ops;
}
