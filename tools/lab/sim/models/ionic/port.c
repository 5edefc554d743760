// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port: its link, its settings, and the cable that is plugged into it. */
#include "models/ionic/nic.h"

#define SLOWER_SPEED 40000
#define LOSSLESS_PRIORITY 3

/* As SFF-8636 lays it out. The checksums are left at 0. */
#define QSFP28 0x11
#define QSFP_STATUS 2
#define QSFP_HAS_NO_PAGES BIT(2)
#define QSFP_UPPER_PAGE 128
#define QSFP_VENDOR 148
#define QSFP_PART 168
#define QSFP_TEXT_SIZE 16

u8 nic_link_code(const struct nic *nic)
{
	return nic->link_up ? IONIC_LINK_UP : IONIC_LINK_DOWN;
}

__le32 nic_link_speed(const struct nic *nic)
{
	return nic->link_up ? nic->port_settings.speed : 0;
}

void nic_port_default(struct nic *nic)
{
	nic->port_settings = (struct ionic_port_settings){
		.speed = htole32(NIC_SPEED),
		.mtu = htole32(NIC_MAX_FRAME),
		.state = IONIC_PORT_DISABLED,
		.fec = IONIC_FEC_REED_SOLOMON,
	};
	memset(nic->port_counters, 0, sizeof(nic->port_counters));
}

static void describe_cable(u8 eeprom[IONIC_MODULE_EEPROM_SIZE])
{
	eeprom[0] = QSFP28;
	eeprom[QSFP_STATUS] = QSFP_HAS_NO_PAGES;
	eeprom[QSFP_UPPER_PAGE] = QSFP28;
	memcpy(eeprom + QSFP_VENDOR, "Weft            ", QSFP_TEXT_SIZE);
	memcpy(eeprom + QSFP_PART, "SIMULATED-CR4   ", QSFP_TEXT_SIZE);
}

bool nic_port_publish(struct nic *nic)
{
	struct ionic_port_info info = {
		.settings = nic->port_settings,
		.status.speed = nic_link_speed(nic),
		.status.link = nic_link_code(nic),
		.status.times_down = htole16(nic->times_down),
		.status.fec = nic->port_settings.fec,
		.status.module_state = IONIC_MODULE_IDENTIFIED,
		.status.medium = IONIC_MEDIUM_COPPER,
		.status.module_kind = htole16(IONIC_MODULE_100G_CR4),
	};

	describe_cable(info.status.module_eeprom);
	memcpy(info.counters, nic->port_counters, sizeof(info.counters));
	return pci_dma_write(&nic->ionic.pci, nic->port_info_address, &info,
			     offsetof(struct ionic_port_info, more), "the port's information");
}

/* Tells the host of a change. The far end agrees to any settings at once. */
static void announce(struct nic *nic, bool link_changed)
{
	if (!pci_is_master(&nic->ionic.pci))
		return;
	if (nic->port_exists)
		nic_port_publish(nic);
	if (nic->lif.exists && link_changed) {
		nic_lif_publish(nic);
		nic_notify(nic, IONIC_NOTICE_LINK);
	}
}

void nic_link_update(struct nic *nic)
{
	bool up = nic->cable && nic->port_settings.state == IONIC_PORT_ENABLED;

	if (nic->pf)
		up = nic_vf_has_link(nic);
	if (nic->link_up == up)
		return;
	nic->link_up = up;
	nic->times_down += !up;
	announce(nic, true);
	nic_for_each_vf(vf, nic)
		nic_link_update(vf);
}

static bool has_speed(u32 speed)
{
	return speed == NIC_SPEED || speed == SLOWER_SPEED;
}

static bool check_port(struct nic *nic, const struct nic_request *request)
{
	u8 port = request->cmd->header.port;

	if (port)
		nic_violation(nic, "no-such-port", "port %u", port);
	return !port;
}

enum ionic_status nic_port_identify(struct nic *nic, const struct nic_request *request)
{
	struct ionic_port_identity *identity = request->data;

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;

	memset(identity, 0, IONIC_CMD_DATA_SIZE);
	identity->format = IONIC_PORT_IDENTITY_FORMAT;
	identity->type = IONIC_PORT_ETHERNET;
	identity->lanes = 4;
	identity->min_frame = htole32(NIC_MIN_FRAME);
	identity->max_frame = htole32(NIC_MAX_FRAME);
	identity->speeds[0] = htole32(NIC_SPEED);
	identity->speeds[1] = htole32(SLOWER_SPEED);
	identity->settings = nic->port_settings;
	request->result->format = identity->format;
	return IONIC_STATUS_OK;
}

enum ionic_status nic_port_init(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_port_settings *settings = request->data;

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	if (!has_speed(le32toh(settings->speed))) {
		nic_violation(nic, "parameter", "PORT_INIT at %u Mb/s", le32toh(settings->speed));
		return IONIC_STATUS_INVALID;
	}

	nic->port_info_address = le64toh(request->cmd->init_part.info);
	nic->port_exists = nic_port_publish(nic);
	return nic->port_exists ? IONIC_STATUS_OK : IONIC_STATUS_BAD_ADDRESS;
}

void nic_port_forget(struct nic *nic)
{
	nic->port_exists = false;
	nic->port_settings.state = IONIC_PORT_DISABLED;
	nic_link_update(nic);
}

enum ionic_status nic_port_reset(struct nic *nic, const struct nic_request *request)
{
	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	nic_port_forget(nic);
	return IONIC_STATUS_OK;
}

/* An administrator chooses these values, so a wrong one is no violation. */
static bool set_attribute(struct ionic_port_settings *settings, u8 attribute, u32 value)
{
	switch (attribute) {
	case IONIC_PORT_SET_SPEED:
		settings->speed = htole32(value);
		return has_speed(value);
	case IONIC_PORT_SET_AUTONEG:
		settings->autoneg = value;
		return value <= 1;
	case IONIC_PORT_SET_FEC:
		settings->fec = value;
		return value <= IONIC_FEC_REED_SOLOMON;
	case IONIC_PORT_SET_PAUSE:
		settings->pause = value;
		return (value & ~(IONIC_PAUSE_RX | IONIC_PAUSE_TX)) <= IONIC_PAUSE_PRIORITY;
	default:
		return false;
	}
}

enum ionic_status nic_port_setattr(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_port_attr *cmd = &request->cmd->port_attr;
	struct ionic_port_settings settings = nic->port_settings;
	u32 value = le32toh(cmd->value);

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	if (nic->pf)
		return IONIC_STATUS_DENIED;

	if (cmd->attribute == IONIC_PORT_SET_STATE) {
		if (value != IONIC_PORT_ENABLED && value != IONIC_PORT_DISABLED) {
			nic_violation(nic, "parameter", "port state %u", value);
			return IONIC_STATUS_INVALID;
		}
		nic->port_settings.state = value;
		nic_link_update(nic);
	} else if (set_attribute(&settings, cmd->attribute, value)) {
		nic->port_settings = settings;
		announce(nic, cmd->attribute == IONIC_PORT_SET_SPEED);
	} else {
		return IONIC_STATUS_INVALID;
	}
	return IONIC_STATUS_OK;
}

/* As an administrator might have left the card: one lossless class, and another that is off. */
enum ionic_status nic_qos_identify(struct nic *nic, const struct nic_request *request)
{
	struct ionic_qos_identity *identity = request->data;

	*identity = (struct ionic_qos_identity){
		.format = 1,
		.classes = {
			{ .flags = IONIC_QOS_ENABLED },
			{ .flags = IONIC_QOS_ENABLED | IONIC_QOS_LOSSLESS,
			  .pause_priority = LOSSLESS_PRIORITY },
			{ .flags = IONIC_QOS_LOSSLESS, .pause_priority = LOSSLESS_PRIORITY + 1 },
		},
	};
	request->result->format = identity->format;
	return IONIC_STATUS_OK;
}
