// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The control commands for cables, and for the packets on them. */
#include "control/command.h"
#include "device.h"
#include "fabric/ib_switch.h"
#include "fabric/opa_port.h"
#include "fabric/wire_faults.h"

#define DEFAULT_REPLY_DELAY_MS 100

/* Returns NULL, or why there is no such port. */
static const char *find_ib_port(const char *name, const char *number, struct ib_port **port)
{
	struct ib_node *node = ib_fabric_find(name);
	unsigned int index;

	if (!node)
		return device_find(name) ? "not an InfiniBand device" : "no such device";
	if (!parse_uint(number, node->num_ports, &index) || !index)
		return "no such port";
	*port = &node->ports[index];
	return NULL;
}

static struct opa_port *find_opa_port(const char *name, const char *number)
{
	unsigned int index;

	return parse_uint(number, UINT8_MAX, &index) && index ? opa_port_find(name, index) : NULL;
}

static const char *link_switch(const char *name, const char *number, bool up)
{
	struct opa_port *opa_port = find_opa_port(name, number);
	struct ib_port *port;
	const char *error;

	if (opa_port) {
		opa_port_set_cable(opa_port, up);
		return NULL;
	}
	error = find_ib_port(name, number, &port);
	if (!error)
		ib_port_set_cable(port, up);
	return error;
}

static const char *control_link(char *args)
{
	const char *name = next_word(&args);
	struct device *device = device_find(name);
	const char *number = next_word(&args);
	const char *state = next_word(&args);
	bool up = !strcmp(state, "up");
	unsigned int port;

	if ((!up && strcmp(state, "down")) || *next_word(&args))
		return "usage: link NAME PORT up|down";
	if (!device)
		return link_switch(name, number, up);
	if (!parse_uint(number, UINT8_MAX, &port) || !device->model->set_link(device, port, up))
		return "no such port";
	return NULL;
}

static const char *degrade_opa(struct opa_port *port, const char *word, char *rest)
{
	static const char *const widths[OPA_MAX_LANES] = { "none", "3x", "2x", "1x" };

	for (int broken = 0; broken < OPA_MAX_LANES; broken++) {
		if (!strcasecmp(word, widths[broken]) && !*next_word(&rest)) {
			opa_port_break_lanes(port, broken);
			return NULL;
		}
	}
	return "usage on Omni-Path: degrade NAME PORT 3x|2x|1x|none";
}

static const char *control_degrade(char *args)
{
	static const char usage[] = "usage: degrade NAME PORT 1x|sdr|1x sdr|none";
	const char *name = next_word(&args);
	const char *number = next_word(&args);
	const char *word = next_word(&args), *error;
	struct opa_port *opa_port = find_opa_port(name, number);
	u8 lost_widths = 0, lost_speeds = 0;
	struct ib_port *port;

	if (opa_port)
		return degrade_opa(opa_port, word, args);
	do {
		if (!strcasecmp(word, "1x"))
			lost_widths = (u8)~IB_WIDTH_1X;
		else if (!strcasecmp(word, "sdr"))
			lost_speeds = (u8)~IB_SPEED_SDR;
		else if (strcasecmp(word, "none"))
			return usage;
		word = next_word(&args);
	} while (*word);

	error = find_ib_port(name, number, &port);
	if (!error)
		ib_port_degrade(port, lost_widths, lost_speeds);
	return error;
}

static const char *control_move(char *args)
{
	const char *words[4], *error;
	struct ib_port *port, *to;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = next_word(&args);
	if (!*words[3] || *next_word(&args))
		return "usage: move NAME PORT SWITCH PORT";

	error = find_ib_port(words[0], words[1], &port);
	if (error)
		return error;
	error = find_ib_port(words[2], words[3], &to);
	if (error)
		return error;
	if (to->peer || to == port)
		return "that port is taken";
	if (port->peer && port->peer->node->type != IB_NODE_SWITCH)
		return "an adapter keeps its cable; name the adapter's end";
	ib_port_move_cable(port, to);
	return NULL;
}

static bool set_reply_fault(struct reply_faults *faults, const char *setting)
{
	static const char *const keys[NUM_REPLY_FAULTS] = {
		[REPLY_LOST] = "lost=",
		[REPLY_LATE] = "late=",
		[REPLY_DUPLICATED] = "duplicated=",
		[REPLY_MALFORMED] = "malformed=",
	};
	const char *value = strchr(setting, '=');

	if (!value++)
		return false;
	for (int i = 0; i < NUM_REPLY_FAULTS; i++)
		if (!strncasecmp(setting, keys[i], value - setting))
			return parse_uint(value, 100, &faults->percent[i]);
	return !strncasecmp(setting, "delay=", value - setting) &&
	       parse_uint(value, FAULT_LIMIT, &faults->delay_ms);
}

static const char *control_replies(char *args)
{
	static const char usage[] =
		"usage: replies NAME PORT [lost|late|duplicated|malformed=PERCENT]... [delay=MS]";
	struct reply_faults faults = { .delay_ms = DEFAULT_REPLY_DELAY_MS };
	const char *name = next_word(&args);
	const char *number = next_word(&args);
	struct ib_port *port;
	const char *error;

	for (const char *word = next_word(&args); *word; word = next_word(&args))
		if (!set_reply_fault(&faults, word))
			return usage;

	error = *number ? find_ib_port(name, number, &port) : usage;
	if (!error)
		port->reply_faults = faults;
	return error;
}

static const char *set_wire_fault(char *args, enum wire_fault fault)
{
	char *end;
	double percent = strtod(args, &end);

	if (end == args || *next_word(&end) || !(percent >= 0 && percent <= 100))
		return "it takes a PERCENT, from 0 to 100";
	wire_fault_set(fault, percent / 100);
	return NULL;
}

static const char *control_loss(char *args)
{
	return set_wire_fault(args, WIRE_LOSS);
}

static const char *control_duplicate(char *args)
{
	return set_wire_fault(args, WIRE_DUPLICATION);
}

static const char *control_reorder(char *args)
{
	return set_wire_fault(args, WIRE_REORDERING);
}

static const char *control_corrupt(char *args)
{
	return set_wire_fault(args, WIRE_CORRUPTION);
}

static const char *control_garble(char *args)
{
	return set_wire_fault(args, WIRE_GARBLING);
}

const struct control_command fabric_commands[] = {
	{ "link", "NAME PORT up|down: plug or pull a cable", .run = control_link },
	{ "degrade", "NAME PORT 1x|sdr|none: narrow, slow or repair an InfiniBand link",
	  .run = control_degrade },
	{ "move", "NAME PORT SWITCH PORT: replug the cable's far end there", .run = control_move },
	{ "replies",
	  "NAME PORT [lost|late|duplicated|malformed=PERCENT]... [delay=MS]: disturb replies to SMPs",
	  .run = control_replies },
	{ "loss", "PERCENT: lose packets, except management ones", .run = control_loss },
	{ "duplicate", "PERCENT: deliver those packets twice", .run = control_duplicate },
	{ "reorder", "PERCENT: let others overtake them", .run = control_reorder },
	{ "corrupt", "PERCENT: flip a bit in them, which their CRC shows", .run = control_corrupt },
	{ "garble", "PERCENT: corrupt their InfiniBand headers under a good CRC",
	  .run = control_garble },
	{},
};
