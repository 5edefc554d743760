// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The 8051, through which the driver trains the link and hears of it, and the logical state. */
#include "models/opa/chip.h"

/* The firmware whose interface this is */
#define VERSION_MAJOR 1
#define VERSION_MINOR 27

static void tell_host(struct opa_chip *chip, u64 message)
{
	REG(chip, OPA_8051_MESSAGES) |= message;
	REG(chip, OPA_8051_ERR) |= OPA_8051_ERR_MESSAGE;
	if (REG(chip, OPA_8051_ERR_MASK) & OPA_8051_ERR_MESSAGE)
		opa_irq_raise(chip, OPA_INT_8051);
}

/* The driver clears the error first, so only its reading shows that it has seen a message. */
u64 opa_8051_messages_read(struct opa_chip *chip, unsigned int index)
{
	u64 messages = REG(chip, OPA_8051_MESSAGES);

	REG(chip, OPA_8051_MESSAGES) = 0;
	return messages;
}

static void set_field(struct opa_chip *chip, enum opa_setting setting, u32 mask, u32 value)
{
	chip->settings[setting] = (chip->settings[setting] & ~mask) | FIELD_PREP(mask, value);
}

static void note_lanes(struct opa_chip *chip, u8 lanes)
{
	set_field(chip, OPA_SETTING_TX, OPA_TX_LANES, BIT(lanes) - 1);
	set_field(chip, OPA_SETTING_RX, OPA_RX_LANES, BIT(lanes) - 1);
}

static void note_peer(struct opa_chip *chip)
{
	const struct opa_offer *offer = &chip->port.peer->offer;
	u8 lanes = chip->port.trained_lanes;

	REG(chip, OPA_8051_PEER_GUID) = offer->guid;
	REG(chip, OPA_8051_PEER_IS_SWITCH) = offer->is_switch;
	REG(chip, OPA_8051_PEER_PORT) = offer->number;
	chip->settings[OPA_SETTING_PEER_INFO] = offer->is_switch ? OPA_PEER_ALLOWS_MANAGEMENT : 0;
	chip->settings[OPA_SETTING_PEER_PHY] = offer->phy;
	chip->settings[OPA_SETTING_PEER_FABRIC] = offer->fabric;
	chip->settings[OPA_SETTING_PEER_WIDTHS] = offer->widths | OPA_WIDTHS_PEER_25G;
	chip->settings[OPA_SETTING_PEER_DEVICE] = offer->device;
	chip->settings[OPA_SETTING_QUALITY] = FIELD_PREP(OPA_QUALITY, OPA_QUALITY_EXCELLENT);
	set_field(chip, OPA_SETTING_WIDTHS, OPA_WIDTHS_TX, lanes);
	set_field(chip, OPA_SETTING_WIDTHS, OPA_WIDTHS_RX, lanes);
	note_lanes(chip, lanes);
}

static void lanes_changed(struct opa_port *port)
{
	note_lanes(opa_port_to_chip(port), opa_port_lanes(port));
	tell_host(opa_port_to_chip(port), OPA_8051_LANES_LOST);
}

static void phys_changed(struct opa_port *port, enum opa_phys_state old)
{
	struct opa_chip *chip = opa_port_to_chip(port);

	if (port->phys_state == OPA_PHYS_TRAINING) {
		note_peer(chip);
		tell_host(chip, OPA_8051_VERIFY);
	} else if (port->phys_state == OPA_PHYS_LINK_UP) {
		tell_host(chip, OPA_8051_LINK_UP);
		if (opa_port_lanes(port) < port->trained_lanes)
			lanes_changed(port);
	} else if (old == OPA_PHYS_TRAINING) {
		tell_host(chip, OPA_8051_TRAINING_FAILED);
	} else {
		chip->settings[OPA_SETTING_DOWN_REASON] =
			port->peer_went_down ? OPA_DOWN_BY_PEER : OPA_DOWN_SIGNAL_LOST;
		set_field(chip, OPA_SETTING_QUALITY, OPA_QUALITY_PEER_REASON, port->peer_reason);
		tell_host(chip, OPA_8051_GOING_DOWN);
		opa_egress_resume(chip);
	}
}

static void idle_message(struct opa_port *port, u64 message)
{
	opa_port_to_chip(port)->idle_message = message;
	tell_host(opa_port_to_chip(port), OPA_8051_IDLE_MESSAGE);
}

static void may_send(struct opa_port *port)
{
	opa_egress_resume(opa_port_to_chip(port));
}

const struct opa_port_ops opa_adapter_ops = {
	.receive = opa_receive,
	.may_send = may_send,
	.phys_changed = phys_changed,
	.lanes_changed = lanes_changed,
	.idle_message = idle_message,
};

static void restart(struct opa_chip *chip, enum opa_phys_state state, u8 reason)
{
	if (chip->port.phys_state == OPA_PHYS_LINK_UP)
		chip->settings[OPA_SETTING_DOWN_REASON] = OPA_DOWN_BY_HOST;
	/* What the driver has not yet read is about a link that is gone. */
	REG(chip, OPA_8051_MESSAGES) = 0;
	opa_port_restart(&chip->port, state, reason);
	opa_egress_resume(chip);
}

static bool set_phys_state(struct opa_chip *chip, u64 data)
{
	enum opa_phys_state state = FIELD_GET(OPA_8051_STATE_PORT, data);
	struct opa_offer *offer = &chip->port.offer;

	switch (state) {
	case OPA_PHYS_POLLING:
		if (chip->port.phys_state != OPA_PHYS_OFFLINE &&
		    chip->port.phys_state != OPA_PHYS_DISABLED)
			return refuse(chip, false, "link", "only a port that is offline can poll");
		offer->phy = chip->settings[OPA_SETTING_PHY];
		offer->fabric = chip->settings[OPA_SETTING_FABRIC];
		offer->widths = chip->settings[OPA_SETTING_WIDTHS] & OPA_WIDTHS_ENABLED;
		offer->device = chip->settings[OPA_SETTING_DEVICE];
		fallthrough;
	case OPA_PHYS_DISABLED:
	case OPA_PHYS_OFFLINE:
		restart(chip, state, FIELD_GET(OPA_PHYS_REASON, data));
		return true;
	case OPA_PHYS_LINK_UP:
		opa_port_accept(&chip->port);
		return true;
	default:
		return refuse(chip, false, "link", "the 8051 cannot go to state %#" PRIx64, data);
	}
}

static bool store_setting(struct opa_chip *chip, u64 data)
{
	u32 field = FIELD_GET(OPA_SETTING_FIELD, data), lane = FIELD_GET(OPA_SETTING_LANE, data);

	if (lane == OPA_LANES && field < OPA_GENERAL_SETTINGS)
		chip->settings[field] = data;
	else if (lane < OPA_LANES && field < OPA_LANE_SETTINGS)
		chip->settings[OPA_GENERAL_SETTINGS + lane * OPA_LANE_SETTINGS + field] = data;
	else
		return refuse(chip, false, "link", "lane %u has no setting %u", lane, field);
	return true;
}

static bool access_lcb(struct opa_chip *chip, bool write, u64 data, u64 *result)
{
	u32 index = FIELD_GET(OPA_LCB_INDEX, data);

	if (index >= OPA_LCB_WORDS)
		return refuse(chip, false, "link", "the link control block has no word %u", index);
	if (write)
		REG(chip, OPA_LCB + 8 * index) = FIELD_GET(OPA_LCB_VALUE, data);
	*result = REG(chip, OPA_LCB + 8 * index);
	return true;
}

static bool run_command(struct opa_chip *chip, u8 command, u64 data, u64 *result)
{
	switch (command) {
	case OPA_8051_STORE_SETTING:
		return store_setting(chip, data);
	case OPA_8051_SET_PHYS_STATE:
		return set_phys_state(chip, data);
	case OPA_8051_SEND_IDLE:
		opa_port_send_idle(&chip->port, data);
		return true;
	case OPA_8051_READ_IDLE:
		*result = chip->idle_message;
		return true;
	case OPA_8051_HAND_OVER_LCB:
		return true;
	case OPA_8051_READ_LCB:
	case OPA_8051_WRITE_LCB:
		return access_lcb(chip, command == OPA_8051_WRITE_LCB, data, result);
	default:
		return refuse(chip, false, "link", "the 8051 has no command %u", command);
	}
}

void opa_8051_command_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;
	u64 result = 0;
	bool ok;

	if (!(write->value & OPA_8051_VALID))
		REG(chip, OPA_8051_REPLY) = 0;
	if (!opa_rose(write, OPA_8051_VALID))
		return;
	if (!opa_8051_runs(chip)) {
		violation(&chip->device, "link", "a command for an 8051 that is not running");
		return;
	}

	chip->device.effort.commands++;
	ok = run_command(chip, FIELD_GET(OPA_8051_CODE, write->value),
			 FIELD_GET(OPA_8051_DATA, write->value), &result);
	REG(chip, OPA_8051_REPLY) =
		FIELD_PREP(OPA_8051_DATA, result) |
		FIELD_PREP(OPA_8051_CODE, ok ? OPA_8051_SUCCESS : OPA_8051_INVALID) |
		OPA_8051_VALID;
}

u64 opa_8051_state_read(struct opa_chip *chip, unsigned int index)
{
	u8 firmware = opa_8051_runs(chip) ? OPA_8051_FIRMWARE_READY : 0;
	enum opa_phys_state state = chip->port.phys_state;

	return FIELD_PREP(OPA_8051_STATE_FIRMWARE, firmware) |
	       FIELD_PREP(OPA_8051_STATE_PORT, state) |
	       (state == OPA_PHYS_TRAINING ? OPA_8051_STATE_VERIFYING : 0);
}

u64 opa_port_config_read(struct opa_chip *chip, unsigned int index)
{
	return (REG(chip, OPA_PORT_CONFIG) & ~OPA_PORT_CONFIG_STATE) |
	       FIELD_PREP(OPA_PORT_CONFIG_STATE, chip->port.state);
}

/* The link may have gone down since the driver looked, so any other state is only ignored. */
void opa_port_config_written(const struct opa_write *write)
{
	enum opa_port_state state = FIELD_GET(OPA_PORT_CONFIG_STATE, write->value);
	struct opa_port *port = &write->chip->port;

	if (state == port->state + 1 && (state == OPA_PORT_ARMED || state == OPA_PORT_ACTIVE))
		port->state = state;
}

void opa_link_reset_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;

	if (REG(chip, OPA_8051_RESET) & OPA_8051_RESET_CODE) {
		chip->has_code = false;
		chip->code_verified = false;
	}
	if (opa_8051_runs(chip))
		chip->settings[OPA_SETTING_VERSION] = FIELD_PREP(OPA_VERSION_MAJOR, VERSION_MAJOR) |
						      FIELD_PREP(OPA_VERSION_MINOR, VERSION_MINOR);
	else if (chip->port.phys_state != OPA_PHYS_DISABLED)
		restart(chip, OPA_PHYS_OFFLINE, 0);
}

void opa_link_reset(struct opa_chip *chip)
{
	opa_port_restart(&chip->port, OPA_PHYS_OFFLINE, 0);
	memset(chip->settings, 0, sizeof(chip->settings));
	chip->idle_message = 0;
	chip->has_code = false;
	chip->code_verified = false;
}
