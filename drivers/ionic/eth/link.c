// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The port's speed, FEC, pause and module. The RDMA core takes its port's rate from here too.
 */
#include "net.h"

#define IONIC_MODULE_I2C_ADDRESS	0x50

/* The nearest mode that every kernel has. Bit 0 is 10 Mb/s, and so is free to mean none. */
static const u8 ionic_link_modes[] = {
	[IONIC_MODULE_1G_T] = ETHTOOL_LINK_MODE_1000baseT_Full_BIT,
	[IONIC_MODULE_10G_T] = ETHTOOL_LINK_MODE_10000baseT_Full_BIT,
	[IONIC_MODULE_10G_CU] = ETHTOOL_LINK_MODE_10000baseCR_Full_BIT,
	[IONIC_MODULE_10G_AOC] = ETHTOOL_LINK_MODE_10000baseCR_Full_BIT,
	[IONIC_MODULE_10G_SR] = ETHTOOL_LINK_MODE_10000baseSR_Full_BIT,
	[IONIC_MODULE_10G_LR] = ETHTOOL_LINK_MODE_10000baseLR_Full_BIT,
	[IONIC_MODULE_10G_LRM] = ETHTOOL_LINK_MODE_10000baseLRM_Full_BIT,
	[IONIC_MODULE_10G_ER] = ETHTOOL_LINK_MODE_10000baseER_Full_BIT,
	[IONIC_MODULE_25G_CR_S] = ETHTOOL_LINK_MODE_25000baseCR_Full_BIT,
	[IONIC_MODULE_25G_CR_L] = ETHTOOL_LINK_MODE_25000baseCR_Full_BIT,
	[IONIC_MODULE_25G_CR_N] = ETHTOOL_LINK_MODE_25000baseCR_Full_BIT,
	[IONIC_MODULE_25G_ACC] = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	[IONIC_MODULE_25G_AOC] = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	[IONIC_MODULE_25G_SR] = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	[IONIC_MODULE_25G_LR] = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	[IONIC_MODULE_25G_ER] = ETHTOOL_LINK_MODE_25000baseSR_Full_BIT,
	[IONIC_MODULE_40G_CR4] = ETHTOOL_LINK_MODE_40000baseCR4_Full_BIT,
	[IONIC_MODULE_40G_AOC] = ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT,
	[IONIC_MODULE_40G_SR4] = ETHTOOL_LINK_MODE_40000baseSR4_Full_BIT,
	[IONIC_MODULE_40G_LR4] = ETHTOOL_LINK_MODE_40000baseLR4_Full_BIT,
	[IONIC_MODULE_40G_ER4] = ETHTOOL_LINK_MODE_40000baseLR4_Full_BIT,
	[IONIC_MODULE_50G_CR2] = ETHTOOL_LINK_MODE_50000baseCR2_Full_BIT,
	[IONIC_MODULE_50G_CR2_FC] = ETHTOOL_LINK_MODE_50000baseCR2_Full_BIT,
	[IONIC_MODULE_100G_CR4] = ETHTOOL_LINK_MODE_100000baseCR4_Full_BIT,
	[IONIC_MODULE_100G_ACC] = ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT,
	[IONIC_MODULE_100G_AOC] = ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT,
	[IONIC_MODULE_100G_SR4] = ETHTOOL_LINK_MODE_100000baseSR4_Full_BIT,
	[IONIC_MODULE_100G_CWDM4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_100G_PSM4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_100G_LR4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_100G_ER4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_100G_DR4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_100G_FR4] = ETHTOOL_LINK_MODE_100000baseLR4_ER4_Full_BIT,
	[IONIC_MODULE_200G_CR4] = ETHTOOL_LINK_MODE_200000baseCR4_Full_BIT,
	[IONIC_MODULE_200G_ACC] = ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT,
	[IONIC_MODULE_200G_AEC] = ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT,
	[IONIC_MODULE_200G_AOC] = ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT,
	[IONIC_MODULE_200G_SR4] = ETHTOOL_LINK_MODE_200000baseSR4_Full_BIT,
	[IONIC_MODULE_200G_DR4] = ETHTOOL_LINK_MODE_200000baseDR4_Full_BIT,
	[IONIC_MODULE_200G_FR4] = ETHTOOL_LINK_MODE_200000baseLR4_ER4_FR4_Full_BIT,
	[IONIC_MODULE_400G_CR4] = ETHTOOL_LINK_MODE_400000baseCR4_Full_BIT,
	[IONIC_MODULE_400G_AEC] = ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT,
	[IONIC_MODULE_400G_AOC] = ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT,
	[IONIC_MODULE_400G_LPO] = ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT,
	[IONIC_MODULE_400G_SR4] = ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT,
	[IONIC_MODULE_400G_VR4] = ETHTOOL_LINK_MODE_400000baseSR4_Full_BIT,
	[IONIC_MODULE_400G_DR4] = ETHTOOL_LINK_MODE_400000baseDR4_Full_BIT,
	[IONIC_MODULE_400G_FR4] = ETHTOOL_LINK_MODE_400000baseLR4_ER4_FR4_Full_BIT,
};

static const u32 ionic_fec_modes[] = {
	[IONIC_FEC_OFF] = ETHTOOL_FEC_OFF,
	[IONIC_FEC_FIRE_CODE] = ETHTOOL_FEC_BASER,
	[IONIC_FEC_REED_SOLOMON] = ETHTOOL_FEC_RS,
};

static int ionic_port_command(struct ionic_dev *dev, enum ionic_port_attribute attribute, u32 value)
{
	const union ionic_cmd cmd = {
		.port_attr = {
			.opcode = IONIC_CMD_PORT_SETATTR,
			.attribute = attribute,
			.value = cpu_to_le32(value),
		},
	};

	return ionic_mmio_cmd(dev, &cmd, NULL);
}

u32 ionic_port_get(const struct ionic_dev *dev, enum ionic_port_attribute attribute)
{
	const struct ionic_port_settings *settings = &dev->port_info->settings;

	switch (attribute) {
	case IONIC_PORT_SET_SPEED:
		return le32_to_cpu(READ_ONCE(settings->speed));
	case IONIC_PORT_SET_AUTONEG:
		return !!READ_ONCE(settings->autoneg);
	case IONIC_PORT_SET_FEC:
		return READ_ONCE(settings->fec);
	default:
		return READ_ONCE(settings->pause);
	}
}

/* Any of these commands may take the link down, so none is sent for nothing. */
int ionic_port_set(struct ionic_net *net, enum ionic_port_attribute attribute, u32 value)
{
	struct ionic_dev *dev = ionic_net_live_dev(net);
	int err;

	/* Only the firmware knows what the port can do. */
	if (!dev)
		return -ENETDOWN;
	if (ionic_port_get(dev, attribute) == value)
		return 0;

	err = ionic_port_command(dev, attribute, value);
	if (err)
		return err;
	net->port_settings[attribute] = value;
	__set_bit(attribute, &net->port_chosen);
	return 0;
}

/* A setting that new firmware refuses is logged, and the port works without it. */
void ionic_link_restore(struct ionic_dev *dev)
{
	static const enum ionic_port_attribute order[] = {
		IONIC_PORT_SET_AUTONEG, IONIC_PORT_SET_SPEED, IONIC_PORT_SET_FEC,
		IONIC_PORT_SET_PAUSE,
	};
	struct ionic_net *net = dev->net;
	size_t i;

	for (i = 0; i < ARRAY_SIZE(order); i++)
		if (test_bit(order[i], &net->port_chosen))
			ionic_port_set(net, order[i], net->port_settings[order[i]]);
}

static u8 ionic_connector(u8 medium)
{
	switch (medium) {
	case IONIC_MEDIUM_NONE:
		return PORT_NONE;
	case IONIC_MEDIUM_COPPER:
		return PORT_DA;
	case IONIC_MEDIUM_FIBER:
		return PORT_FIBRE;
	default:
		return PORT_OTHER;
	}
}

static void ionic_describe_modes(const struct ionic_dev *dev, struct ethtool_link_ksettings *link)
{
	u16 module = le16_to_cpu(READ_ONCE(dev->port_info->status.module_kind));
	u32 fec = ionic_port_get(dev, IONIC_PORT_SET_FEC);
	unsigned long *advertising = link->link_modes.advertising;
	unsigned long *supported = link->link_modes.supported;

	if (module < ARRAY_SIZE(ionic_link_modes) && ionic_link_modes[module]) {
		__set_bit(ionic_link_modes[module], supported);
		__set_bit(ionic_link_modes[module], advertising);
	}

	__set_bit(ETHTOOL_LINK_MODE_FIBRE_BIT, supported);
	__set_bit(ETHTOOL_LINK_MODE_Autoneg_BIT, supported);
	__set_bit(ETHTOOL_LINK_MODE_Pause_BIT, supported);
	__set_bit(ETHTOOL_LINK_MODE_FEC_NONE_BIT, supported);
	__set_bit(ETHTOOL_LINK_MODE_FEC_BASER_BIT, supported);
	__set_bit(ETHTOOL_LINK_MODE_FEC_RS_BIT, supported);

	__assign_bit(ETHTOOL_LINK_MODE_Autoneg_BIT, advertising, link->base.autoneg);
	__assign_bit(ETHTOOL_LINK_MODE_FEC_NONE_BIT, advertising, fec == IONIC_FEC_OFF);
	__assign_bit(ETHTOOL_LINK_MODE_FEC_BASER_BIT, advertising, fec == IONIC_FEC_FIRE_CODE);
	__assign_bit(ETHTOOL_LINK_MODE_FEC_RS_BIT, advertising, fec == IONIC_FEC_REED_SOLOMON);
}

int ionic_get_link_ksettings(struct net_device *netdev, struct ethtool_link_ksettings *link)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const struct ionic_dev *dev = net->dev;
	bool up = dev && ionic_link_is_up(dev);

	link->base.speed = up ? le32_to_cpu(READ_ONCE(dev->lif_info->status.speed)) : SPEED_UNKNOWN;
	link->base.duplex = up ? DUPLEX_FULL : DUPLEX_UNKNOWN;
	link->base.port = PORT_OTHER;
	if (!dev)
		return 0;

	link->base.port = ionic_connector(READ_ONCE(dev->port_info->status.medium));
	link->base.autoneg = ionic_port_get(dev, IONIC_PORT_SET_AUTONEG);
	ionic_describe_modes(dev, link);
	return 0;
}

int ionic_set_link_ksettings(struct net_device *netdev, const struct ethtool_link_ksettings *link)
{
	struct ionic_net *net = netdev_priv(netdev);
	int err;

	if (link->base.duplex == DUPLEX_HALF)
		return -EINVAL;
	err = ionic_port_set(net, IONIC_PORT_SET_AUTONEG, link->base.autoneg == AUTONEG_ENABLE);
	/* A speed that was left out is the one that we reported. */
	if (err || link->base.speed == SPEED_UNKNOWN)
		return err;
	return ionic_port_set(net, IONIC_PORT_SET_SPEED, link->base.speed);
}

static u32 ionic_fec_mode(u32 fec)
{
	return fec < ARRAY_SIZE(ionic_fec_modes) ? ionic_fec_modes[fec] : ETHTOOL_FEC_NONE;
}

int ionic_get_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	const struct ionic_net *net = netdev_priv(netdev);

	if (!net->dev)
		return -ENETDOWN;
	fec->active_fec = ionic_fec_mode(ionic_port_get(net->dev, IONIC_PORT_SET_FEC));
	fec->fec = ionic_port_get(net->dev, IONIC_PORT_SET_AUTONEG) ? ETHTOOL_FEC_AUTO :
								      fec->active_fec;
	return 0;
}

int ionic_set_fecparam(struct net_device *netdev, struct ethtool_fecparam *fec)
{
	struct ionic_net *net = netdev_priv(netdev);
	u32 mode;

	if (net->dev && ionic_port_get(net->dev, IONIC_PORT_SET_AUTONEG)) {
		if (fec->fec == ETHTOOL_FEC_AUTO)
			return 0;
		netdev_err(netdev, "FEC is negotiated, so turn autoneg off to choose it\n");
		return -EINVAL;
	}

	for (mode = 0; mode < ARRAY_SIZE(ionic_fec_modes); mode++)
		if (fec->fec == ionic_fec_modes[mode])
			return ionic_port_set(net, IONIC_PORT_SET_FEC, mode);
	return -EINVAL;
}

void ionic_get_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	const struct ionic_net *net = netdev_priv(netdev);
	u32 value = net->dev ? ionic_port_get(net->dev, IONIC_PORT_SET_PAUSE) : 0;

	if (FIELD_GET(IONIC_PAUSE_KIND, value) == IONIC_PAUSE_NONE)
		return;
	pause->rx_pause = !!(value & IONIC_PAUSE_RX);
	pause->tx_pause = !!(value & IONIC_PAUSE_TX);
}

bool ionic_pauses_by_priority(const struct ionic_dev *dev)
{
	u32 value = ionic_port_get(dev, IONIC_PORT_SET_PAUSE);

	return FIELD_GET(IONIC_PAUSE_KIND, value) == IONIC_PAUSE_PRIORITY;
}

int ionic_set_pauseparam(struct net_device *netdev, struct ethtool_pauseparam *pause)
{
	u32 value = FIELD_PREP(IONIC_PAUSE_RX, !!pause->rx_pause) |
		    FIELD_PREP(IONIC_PAUSE_TX, !!pause->tx_pause);
	struct ionic_net *net = netdev_priv(netdev);
	enum ionic_pause_kind kind = IONIC_PAUSE_LINK;

	if (pause->autoneg)
		return -EOPNOTSUPP;
	/* Choosing the directions must not take a lossless fabric's flow control away. */
	if (net->dev && ionic_pauses_by_priority(net->dev))
		kind = IONIC_PAUSE_PRIORITY;
	value |= FIELD_PREP(IONIC_PAUSE_KIND, kind);
	return ionic_port_set(net, IONIC_PORT_SET_PAUSE, value);
}

int ionic_get_module_eeprom(struct net_device *netdev, const struct ethtool_module_eeprom *page,
			    struct netlink_ext_ack *extack)
{
	const struct ionic_net *net = netdev_priv(netdev);
	const struct ionic_port_link *status;

	if (!net->dev)
		return -ENETDOWN;
	status = &net->dev->port_info->status;
	if (READ_ONCE(status->module_state) != IONIC_MODULE_IDENTIFIED) {
		NL_SET_ERR_MSG_MOD(extack, "there is no module that the firmware has read");
		return -EIO;
	}
	if (page->i2c_address != IONIC_MODULE_I2C_ADDRESS || page->bank || page->page ||
	    page->offset + page->length > sizeof(status->module_eeprom)) {
		NL_SET_ERR_MSG_MOD(extack, "only page 0 of the module can be read");
		return -EINVAL;
	}

	memcpy(page->data, status->module_eeprom + page->offset, page->length);
	return page->length;
}
