// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "device.h"
#include "fabric/agent.h"
#include "fabric/capture.h"
#include "fabric/wire_faults.h"

#define TRAINING_NS (5 * NSEC_PER_MSEC)
#define DEFAULT_GID_PREFIX 0xfe80000000000000

/* A BTH and the longest extended header. */
#define GARBLED_LEN 40

/* 4 us << 18 is about a second, which an emulated host may need to pass a MAD on. */
#define RESPONSE_TIME 18

void ib_port_set_state(struct ib_port *port, enum ib_port_state state)
{
	enum ib_port_state old = port->state;

	port->state = state;
	if (state != old)
		port->node->ops->state_changed(port, old);
}

static bool wants_link(const struct ib_port *port)
{
	return port && port->powered && !port->disabled && !port->unplugged;
}

static u8 highest_bit(u8 bits)
{
	return bits ? BIT(31 - __builtin_clz(bits)) : 0;
}

static void link_up(struct ib_port *port, u8 width, u8 speed)
{
	struct smp_port_info *info = &port->info;

	info->width_active = width;
	info->speed_active_enabled =
		FIELD_PREP(HIGH_NIBBLE, speed) | (info->speed_active_enabled & LOW_NIBBLE);
	ib_port_set_state(port, IB_PORT_INIT);
}

static u8 usable_widths(const struct ib_port *port)
{
	return port->info.width_enabled & ~port->lost_widths;
}

static u8 usable_speeds(const struct ib_port *port)
{
	return port->info.speed_active_enabled & LOW_NIBBLE & ~port->lost_speeds;
}

static void training_done(struct timer *timer)
{
	struct ib_port *port = container_of(timer, struct ib_port, training), *peer = port->peer;
	u8 width, speed;

	if (!wants_link(port) || !wants_link(peer) || port->state != IB_PORT_DOWN)
		return;

	width = highest_bit(usable_widths(port) & usable_widths(peer));
	speed = highest_bit(usable_speeds(port) & usable_speeds(peer));
	if (!width || !speed)
		return;
	link_up(port, width, speed);
	link_up(peer, width, speed);
}

void ib_port_retrain(struct ib_port *port)
{
	if (!port->peer)
		return;

	if (port->state != IB_PORT_DOWN) {
		port->counters[IB_LINK_DOWNS]++;
		port->peer->counters[IB_LINK_DOWNS]++;
		ib_port_set_state(port, IB_PORT_DOWN);
		ib_port_set_state(port->peer, IB_PORT_DOWN);
	}
	timer_start(&port->training, TRAINING_NS);
}

void ib_port_set_power(struct ib_port *port, bool on)
{
	if (port->powered == on)
		return;
	port->powered = on;
	ib_port_retrain(port);
}

void ib_port_set_cable(struct ib_port *port, bool plugged)
{
	if (port->unplugged != plugged)
		return;
	port->unplugged = !plugged;
	ib_port_retrain(port);
}

void ib_port_connect(struct ib_port *a, struct ib_port *b)
{
	a->peer = b;
	b->peer = a;
	ib_port_retrain(a);
}

void ib_port_degrade(struct ib_port *port, u8 lost_widths, u8 lost_speeds)
{
	port->lost_widths = lost_widths;
	port->lost_speeds = lost_speeds;
	ib_port_retrain(port);
}

void ib_port_move_cable(struct ib_port *port, struct ib_port *to)
{
	ib_port_retrain(port);
	if (port->peer)
		port->peer->peer = NULL;
	ib_port_connect(port, to);
}

static void deliver(struct work *work)
{
	struct ib_port *port = container_of(work, struct ib_port, delivery);
	struct packet *packet;

	while ((packet = STAILQ_FIRST(&port->arrivals))) {
		STAILQ_REMOVE_HEAD(&port->arrivals, entry);
		if (port->node->device)
			port->node->device->meter.received += ib_metered_len(packet);
		port->node->ops->receive(port, packet);
	}
}

void ib_port_inject(struct ib_port *port, struct packet *packet)
{
	STAILQ_INSERT_TAIL(&port->arrivals, packet, entry);
	work_queue(&port->delivery);
}

void ib_port_forward(struct ib_port *port, struct packet *packet)
{
	bool smp = ib_is_smp(packet);
	struct ib_port *peer = port->peer;

	/* A port passes subnet management as soon as its link is up, and data only when told. */
	if (!peer || port->state < (smp ? IB_PORT_INIT : IB_PORT_ACTIVE)) {
		port->counters[IB_TRANSMIT_DISCARDS]++;
		free(packet);
		return;
	}

	port->counters[IB_TRANSMIT_PACKETS]++;
	port->counters[IB_TRANSMIT_DWORDS] += packet->len / 4;
	if (!smp && peer->state < IB_PORT_ARMED) {
		free(packet);
		return;
	}

	peer->counters[IB_RECEIVE_PACKETS]++;
	peer->counters[IB_RECEIVE_DWORDS] += packet->len / 4;
	if (smp)
		replies_arrive(peer, packet);
	else
		ib_port_inject(peer, packet);
}

/* No receiver checks the VCRC, so only a capture pays for it. */
static void leave(void *place, struct packet *packet)
{
	u16 dlid = be16toh(ib_lrh(packet)->dlid);
	struct ib_port *port = place;

	if (!port->number || (ib_port_has_lid(port, dlid) && !port->node->no_loopback)) {
		ib_port_inject(port, packet);
		return;
	}

	/* The switch sends nothing back where it came from, and local members must hear it too. */
	if (ib_lid_is_multicast(dlid) && !port->node->no_loopback)
		ib_port_inject(port, packet_clone(packet));
	ib_port_forward(port, packet);
}

/* The LRH stays, so that the packet still gets to where it was going. */
static void garble(struct packet *packet)
{
	u32 len = packet->len - sizeof(struct ib_lrh) - TP_ICRC_LEN;

	wire_garble(packet->data + sizeof(struct ib_lrh), min(len, GARBLED_LEN));
	ib_seal(packet);
}

void ib_port_send(struct ib_port *port, struct packet *packet)
{
	bool spared = ib_is_management(packet);

	if (!spared && wire_fault_occurs(WIRE_GARBLING))
		garble(packet);
	capture_packet(CAPTURE_INFINIBAND, packet->data, packet->len);
	if (port->node->device)
		port->node->device->meter.sent += ib_metered_len(packet);
	if (spared)
		leave(port, packet);
	else
		wire_deliver(packet, leave, port);
}

u16 ib_port_pkey(const struct ib_port *port, unsigned int index)
{
	return index < port->limits.num_pkeys ? be16toh(port->pkeys[index]) : 0;
}

int ib_port_find_pkey(const struct ib_port *port, u16 pkey)
{
	int found = -1;

	for (int i = 0; i < port->limits.num_pkeys; i++) {
		u16 own = ib_port_pkey(port, i);

		if (!ib_pkeys_match(own, pkey))
			continue;
		if (own & IB_PKEY_FULL_MEMBER)
			return i;
		if (found < 0)
			found = i;
	}
	return found;
}

void ib_port_gid(const struct ib_port *port, unsigned int index, u8 gid[IB_GID_LEN])
{
	memcpy(gid, &port->info.gid_prefix, sizeof(__be64));
	memcpy(gid + sizeof(__be64), &port->guids[index % IB_MAX_GUIDS], sizeof(__be64));
}

bool ib_port_has_gid(const struct ib_port *port, const u8 gid[IB_GID_LEN])
{
	__be64 halves[2];

	memcpy(halves, gid, IB_GID_LEN);
	if (halves[0] != port->info.gid_prefix && halves[0] != htobe64(DEFAULT_GID_PREFIX))
		return false;
	for (int i = 0; i < port->limits.num_guids; i++)
		if (halves[1] && halves[1] == port->guids[i])
			return true;
	return false;
}

u8 ib_port_vl(const struct ib_port *port, u8 sl)
{
	u8 pair = port->sl_to_vl[sl % IB_NUM_SLS / 2];

	return sl % 2 ? FIELD_GET(LOW_NIBBLE, pair) : FIELD_GET(HIGH_NIBBLE, pair);
}

void ib_port_set_limits(struct ib_port *port, const struct ib_port_limits *limits)
{
	struct smp_port_info *info = &port->info;

	port->limits = *limits;
	info->width_enabled = limits->widths;
	info->width_active = highest_bit(limits->widths);
	info->speed_active_enabled = FIELD_PREP(HIGH_NIBBLE, IB_SPEED_SDR) | limits->speeds;
	info->neighbour_mtu_sm_sl = FIELD_PREP(HIGH_NIBBLE, limits->mtu);
	info->vls_enforcement = FIELD_PREP(HIGH_NIBBLE, limits->vls);
}

void ib_port_reset(struct ib_port *port, const struct ib_port_limits *limits)
{
	const struct ib_node *node = port->node;

	ib_port_set_power(port, false);
	sma_stop(port);

	port->disabled = false;
	port->info = (struct smp_port_info){
		.gid_prefix = htobe64(DEFAULT_GID_PREFIX),
		.capabilities = htobe32(limits->capabilities),
		.physical_state_default = IB_PHYSICAL_POLLING,
		.response_time = RESPONSE_TIME,
	};
	ib_port_set_limits(port, limits);

	memset(port->counters, 0, sizeof(port->counters));
	memset(port->sl_to_vl, 0, sizeof(port->sl_to_vl));
	memset(port->arbitration, 0, sizeof(port->arbitration));
	memset(port->pkeys, 0, sizeof(port->pkeys));
	port->pkeys[0] = htobe16(IB_PKEY_DEFAULT);
	memset(port->guids, 0, sizeof(port->guids));
	port->guids[0] = htobe64(node->guid + (node->type == IB_NODE_SWITCH ? 0 : port->number));
}

void ib_node_init(struct ib_node *node, const struct ib_port_limits *limits)
{
	node->ports = xzalloc((node->num_ports + 1) * sizeof(*node->ports));
	for (int number = 0; number <= node->num_ports; number++) {
		struct ib_port *port = &node->ports[number];

		port->node = node;
		port->number = number;
		port->state = IB_PORT_DOWN;
		port->training.expire = training_done;
		port->delivery.run = deliver;
		STAILQ_INIT(&port->arrivals);
		sma_init(port);
		ib_port_reset(port, limits);
	}
}
