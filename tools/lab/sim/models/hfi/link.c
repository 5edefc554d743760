// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The link controller, which runs a port of the fabric, and its traffic counters. */
#include "fabric/ib_switch.h"
#include "models/hfi/chip.h"

#define LINK_COMMANDS (HFI_LINK_A_STATE_COMMAND | HFI_LINK_A_TRAIN_COMMAND)
#define SAMPLE_TICK_NS 4

enum sample_status {
	SAMPLE_DONE,
	SAMPLE_STARTED,
	SAMPLE_RUNNING,
};

static const struct ib_port_limits limits = {
	.widths = IB_WIDTH_1X | IB_WIDTH_4X,
	.speeds = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR,
};

static struct port *to_port(struct ib_port *link)
{
	return &container_of(link->node, struct chip, node)->ports[link->number - 1];
}

static enum hfi_train_command default_training(const struct port *port)
{
	return PORT_REG(port, HFI_PORT_REG_LINK_A) & HFI_LINK_A_DEFAULT_SLEEP ? HFI_GO_SLEEP :
										HFI_GO_POLL;
}

static u64 current_status(const struct port *port)
{
	static const u8 waiting[] = {
		[HFI_GO_DISABLED] = HFI_TRAIN_DISABLED,
		[HFI_GO_POLL] = HFI_TRAIN_POLL_ACTIVE,
		[HFI_GO_SLEEP] = HFI_TRAIN_SLEEP_QUIET,
	};
	const struct ib_port *link = port->link;
	u8 speed;

	if (!link || link->state == IB_PORT_DOWN)
		return waiting[port->wanted];

	speed = FIELD_GET(HIGH_NIBBLE, link->info.speed_active_enabled);
	return HFI_TRAIN_UP | FIELD_PREP(HFI_LINK_STATE, link->state - IB_PORT_DOWN) |
	       (link->info.width_active == IB_WIDTH_4X ? HFI_LINK_4X : 0) |
	       (speed == IB_SPEED_DDR ? HFI_LINK_DDR : 0) |
	       (speed == IB_SPEED_QDR ? HFI_LINK_QDR : 0);
}

static void report_status(struct port *port)
{
	u64 *status = &PORT_REG(port, HFI_PORT_REG_LINK_STATUS);
	u64 changed = *status ^ current_status(port);

	*status ^= changed;
	if (PORT_REG(port, HFI_PORT_REG_LINK_A) & HFI_LINK_A_QUIET)
		changed &= HFI_LINK_STATE;
	if (changed) {
		PORT_COUNTER(port, HFI_PCNT_LINK_CHANGES)++;
		port_error(port, HFI_PERR_LINK_CHANGED);
	}
}

static void state_changed(struct ib_port *link, enum ib_port_state old)
{
	struct port *port = to_port(link);

	if (link->state == IB_PORT_DOWN) {
		PORT_COUNTER(port, HFI_PCNT_LINK_DOWNED)++;
		if (port->wanted != HFI_GO_DISABLED)
			port->wanted = default_training(port);
	} else if (old == IB_PORT_DOWN && !(serdes_calibrated(port) && port->has_credits)) {
		violation(&port->chip->device, "link-unprepared", "port %u trains without %s",
			  link->number, port->has_credits ? "calibration" : "receive credits");
	}
	report_status(port);
	work_queue(&port->chip->launch);
}

static void receive(struct ib_port *link, struct packet *packet)
{
	receive_packet(to_port(link), packet);
}

/* A sleeping port wakes when it hears its peer, which is taken to be polling. */
static void update_power(struct port *port)
{
	bool running = PORT_REG(port, HFI_PORT_REG_LINK_A) & HFI_LINK_A_ENABLE &&
		       !(PORT_REG(port, HFI_PORT_REG_PCS) & HFI_PCS_RESET);

	if (!running)
		port->wanted = default_training(port);
	if (port->link)
		ib_port_set_power(port->link, running && port->wanted != HFI_GO_DISABLED);
	report_status(port);
}

void link_a_written(const struct write *write)
{
	unsigned int train = FIELD_GET(HFI_LINK_A_TRAIN_COMMAND, write->value);
	unsigned int state = FIELD_GET(HFI_LINK_A_STATE_COMMAND, write->value);
	struct port *port = write->port;
	struct ib_port *link = port->link;

	PORT_REG(port, HFI_PORT_REG_LINK_A) &= ~LINK_COMMANDS;
	if (train > HFI_GO_SLEEP || write->value & HFI_LINK_A_LOOPBACK) {
		violation(&port->chip->device, "register", "link control %#" PRIx64, write->value);
		return;
	}

	if (link && (train || state == HFI_GO_DOWN))
		ib_port_retrain(link);
	else if (link && state == HFI_GO_ARMED && link->state == IB_PORT_INIT)
		ib_port_set_state(link, IB_PORT_ARMED);
	else if (link && state == HFI_GO_ACTIVE && link->state == IB_PORT_ARMED)
		ib_port_set_state(link, IB_PORT_ACTIVE);

	if (train)
		port->wanted = train;
	update_power(port);
}

void pcs_written(const struct write *write)
{
	update_power(write->port);
}

/* A link that is up keeps its width and speed until it next trains. */
void link_b_written(const struct write *write)
{
	static const u8 widths[] = { IB_WIDTH_1X, IB_WIDTH_4X, 0, IB_WIDTH_1X | IB_WIDTH_4X };
	u8 speeds = FIELD_GET(HFI_LINK_B_SPEEDS, write->value);
	struct ib_port *link = write->port->link;

	if (!link)
		return;
	if (!(write->value & HFI_LINK_B_ENHANCED))
		speeds &= -speeds & ~IB_SPEED_QDR;
	link->info.width_enabled = widths[FIELD_GET(HFI_LINK_B_WIDTH, write->value)];
	link->info.speed_active_enabled = (link->info.speed_active_enabled & HIGH_NIBBLE) | speeds;
	if (link->state == IB_PORT_DOWN)
		ib_port_retrain(link);
}

void link_test_written(const struct write *write)
{
	struct port *port = write->port;
	u64 total = 0;

	if (!rose(write, HFI_LINK_TEST_NEW_CREDITS))
		return;

	for (int i = 0; i < HFI_MAX_PORTS; i++)
		for (int vl = 0; vl <= IB_VL_MANAGEMENT; vl++)
			total += PORT_REG(&port->chip->ports[i], HFI_PORT_REG_CREDITS(vl));
	if (total > HFI_CREDITS_TOTAL)
		violation(&port->chip->device, "credits", "%" PRIu64 " blocks in all", total);
	port->has_credits = PORT_REG(port, HFI_PORT_REG_CREDITS(0)) &&
			    PORT_REG(port, HFI_PORT_REG_CREDITS(IB_VL_MANAGEMENT));
}

void sample_start_written(const struct write *write)
{
	struct port *port = write->port;
	u32 interval = PORT_REG(port, HFI_PORT_REG_SAMPLE_INTERVAL);

	port->sample_start = time_now() + (u64)(u32)write->value * SAMPLE_TICK_NS;
	port->sample_end = port->sample_start + (u64)interval * SAMPLE_TICK_NS;
	for (int i = HFI_PCNT_SAMPLE_RX_DWORDS; i <= HFI_PCNT_SAMPLE_TX_WAIT; i++)
		PORT_COUNTER(port, i) = 0;
}

u64 sample_status(const struct port *port)
{
	if (time_now() >= port->sample_end)
		return SAMPLE_DONE;
	return time_now() < port->sample_start ? SAMPLE_STARTED : SAMPLE_RUNNING;
}

void link_count(struct port *port, const struct packet *packet, bool sent)
{
	u32 dwords = packet->len / 4;

	PORT_COUNTER(port, sent ? HFI_PCNT_TX_PACKETS : HFI_PCNT_RX_PACKETS)++;
	PORT_COUNTER(port, sent ? HFI_PCNT_TX_DWORDS : HFI_PCNT_RX_DWORDS) += dwords;
	if (sample_status(port) != SAMPLE_RUNNING)
		return;
	PORT_COUNTER(port, sent ? HFI_PCNT_SAMPLE_TX_PACKETS : HFI_PCNT_SAMPLE_RX_PACKETS)++;
	PORT_COUNTER(port, sent ? HFI_PCNT_SAMPLE_TX_DWORDS : HFI_PCNT_SAMPLE_RX_DWORDS) += dwords;
}

void link_reset(struct port *port)
{
	port->wanted = HFI_GO_POLL;
	port->has_credits = false;
	port->sample_end = 0;
	if (port->link)
		ib_port_reset(port->link, &limits);
}

void link_init(struct chip *chip, unsigned int num_ports)
{
	static const struct ib_node_ops ops = { .receive = receive,
						.state_changed = state_changed };
	struct ib_node *node = &chip->node;

	node->ops = &ops;
	node->type = IB_NODE_ADAPTER;
	node->guid = IB_ADAPTER_GUID(chip->device.index);
	node->num_ports = num_ports;
	node->no_loopback = true;
	ib_node_init(node, &limits);
	for (unsigned int i = 0; i < num_ports; i++)
		chip->ports[i].link = &node->ports[i + 1];
	ib_fabric_add(node);
}
