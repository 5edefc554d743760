// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>

#include "fabric/agent.h"
#include "fabric/ib_switch.h"

#define NO_PORT 0xff
#define LINEAR_LIDS IB_LID_MULTICAST
#define MULTICAST_LIDS 1024

/* The multicast table is set for 32 LIDs and 16 ports at a time. */
#define MASK_PORTS 16
#define MASK_POSITION GENMASK(31, 28)
#define MASK_BLOCK GENMASK(8, 0)
#define MASKS_PER_BLOCK (SMP_DATA_LEN / sizeof(__be16))

struct ib_switch {
	struct ib_node node;
	struct smp_switch_info info;
	u8 linear[LINEAR_LIDS];
	__be16 multicast[FIELD_MAX(MASK_POSITION) + 1][MULTICAST_LIDS];
};

static struct ib_switch *to_switch(struct ib_node *node)
{
	return container_of(node, struct ib_switch, node);
}

static void switch_info(struct ib_switch *sw, struct mad *mad, bool set)
{
	const struct smp_switch_info *given = (const struct smp_switch_info *)mad->data;
	struct smp_switch_info *info = &sw->info;

	if (set) {
		/* Writing 1 clears the notice of a change. */
		u8 changed = info->lifetime_changed & ~given->lifetime_changed;

		info->linear_top = htobe16(min(be16toh(given->linear_top), LINEAR_LIDS - 1));
		info->lifetime_changed = (given->lifetime_changed & SWITCH_INFO_LIFETIME) |
					 (changed & SWITCH_INFO_PORT_CHANGED);
	}
	memcpy(mad->data, info, sizeof(*info));
}

static enum mad_status switch_attribute(struct ib_node *node, struct mad *mad, bool set)
{
	struct ib_switch *sw = to_switch(node);
	u32 modifier = be32toh(mad->modifier);
	u32 position = FIELD_GET(MASK_POSITION, modifier);
	u32 first = FIELD_GET(MASK_BLOCK, modifier) * MASKS_PER_BLOCK;
	void *block;

	switch (be16toh(mad->attribute)) {
	case SMP_SWITCH_INFO:
		switch_info(sw, mad, set);
		return MAD_OK;
	case SMP_LINEAR_FORWARDING:
		if (modifier >= LINEAR_LIDS / SMP_DATA_LEN)
			return MAD_BAD_VALUE;
		block = &sw->linear[modifier * SMP_DATA_LEN];
		break;
	case SMP_MULTICAST_FORWARDING:
		if (first >= MULTICAST_LIDS || position * MASK_PORTS > node->num_ports)
			return MAD_BAD_VALUE;
		block = &sw->multicast[position][first];
		break;
	default:
		return MAD_BAD_ATTRIBUTE;
	}

	if (set)
		memcpy(block, mad->data, SMP_DATA_LEN);
	else
		memcpy(mad->data, block, SMP_DATA_LEN);
	return MAD_OK;
}

/* Sends a MAD by LID. Port 0 hands it back to switch_receive() for routing. */
static void send_by_lid(struct ib_node *node, const struct mad *mad, u16 dlid)
{
	struct ib_route route = { .dlid = dlid, .slid = ib_port_lid(&node->ports[0], 0) };

	ib_port_send(&node->ports[0], agent_packet(mad, &route, 0, IB_PKEY_DEFAULT));
}

static void send_by_port(struct ib_node *node, const struct mad *mad, u8 number)
{
	struct ib_route route = { .dlid = IB_LID_PERMISSIVE, .slid = IB_LID_PERMISSIVE };

	if (number && number <= node->num_ports)
		ib_port_send(&node->ports[number], agent_packet(mad, &route, 0, IB_PKEY_DEFAULT));
}

/* A route may begin and end with a part that goes by LID; the permissive LID means none. */
static void directed_return(struct ib_node *node, struct mad *mad)
{
	if (!mad->hop_pointer || mad->hop_pointer > mad->hop_count + 1)
		return;

	if (--mad->hop_pointer)
		send_by_port(node, mad, mad->return_path[mad->hop_pointer]);
	else if (be16toh(mad->directed_slid) != IB_LID_PERMISSIVE)
		send_by_lid(node, mad, be16toh(mad->directed_slid));
}

static void directed_receive(struct mad *mad, const struct mad_origin *origin)
{
	bool ends_by_lid = be16toh(mad->directed_dlid) != IB_LID_PERMISSIVE;
	struct ib_node *node = origin->port->node;
	u8 hop = mad->hop_pointer;

	if (mad->hop_count >= SMP_MAX_HOPS || hop > mad->hop_count + 1)
		return;
	if (be16toh(mad->status) & MAD_RETURNING) {
		directed_return(node, mad);
		return;
	}

	if (hop <= mad->hop_count) {
		if (hop)
			mad->return_path[hop] = origin->port->number;
		mad->hop_pointer++;
		if (hop < mad->hop_count) {
			send_by_port(node, mad, mad->initial_path[hop + 1]);
			return;
		}
		if (ends_by_lid) {
			send_by_lid(node, mad, be16toh(mad->directed_dlid));
			return;
		}
	}

	if (agent_process(mad, origin) != MAD_REPLY)
		return;
	mad->status |= htobe16(MAD_RETURNING);
	if (ends_by_lid)
		send_by_lid(node, mad, origin->slid);
	else
		directed_return(node, mad);
}

static void reply_by_lid(struct ib_node *node, const struct mad *mad, const struct ib_parsed *to)
{
	struct ib_route route = {
		.dlid = be16toh(to->lrh->slid),
		.slid = ib_port_lid(&node->ports[0], 0),
		.sl = FIELD_GET(IB_LRH_SL, to->lrh->sl_next),
	};

	if (to->grh) {
		route.global = true;
		memcpy(route.sgid, to->grh->dgid, IB_GID_LEN);
		memcpy(route.dgid, to->grh->sgid, IB_GID_LEN);
	}
	ib_port_send(&node->ports[0],
		     agent_packet(mad, &route, to->header.source_qpn, to->header.pkey));
}

static void manage(struct ib_port *port, struct packet *packet)
{
	struct mad_origin origin = { .port = port };
	struct ib_parsed parsed;
	const struct tp_header *header = &parsed.header;
	bool smp = ib_is_smp(packet);
	struct mad mad;

	if (!ib_parse(packet, &parsed)) {
		port->counters[IB_RECEIVE_ERRORS]++;
		return;
	}
	if (!(header->traits & TP_HAS_DETH) || header->len != MAD_LEN ||
	    header->dest_qpn != (smp ? 0 : 1) || (!smp && header->qkey != MAD_GSI_QKEY))
		return;

	memcpy(&mad, header->payload, MAD_LEN);
	origin.slid = be16toh(parsed.lrh->slid);
	if (mad_is_smp(&mad) != smp)
		return;
	if (mad.class == MAD_CLASS_DIRECTED)
		directed_receive(&mad, &origin);
	else if (agent_process(&mad, &origin) == MAD_REPLY)
		reply_by_lid(port->node, &mad, &parsed);
}

static void replicate(struct ib_switch *sw, struct ib_port *in, struct packet *packet, u16 index)
{
	for (int out = 1; index < MULTICAST_LIDS && out <= sw->node.num_ports; out++)
		if (out != in->number &&
		    be16toh(sw->multicast[out / MASK_PORTS][index]) & BIT(out % MASK_PORTS))
			ib_port_forward(&sw->node.ports[out], packet_clone(packet));
}

static void switch_receive(struct ib_port *port, struct packet *packet)
{
	struct ib_node *node = port->node;
	struct ib_switch *sw = to_switch(node);
	u16 dlid = be16toh(ib_lrh(packet)->dlid);
	u8 out = dlid <= be16toh(sw->info.linear_top) ? sw->linear[dlid] : NO_PORT;
	bool local = dlid == IB_LID_PERMISSIVE || ib_port_has_lid(&node->ports[0], dlid);

	if (!local && out && out <= node->num_ports && out != port->number) {
		ib_port_forward(&node->ports[out], packet);
		return;
	}

	if (local)
		manage(port, packet);
	else if (ib_lid_is_multicast(dlid))
		replicate(sw, port, packet, dlid - IB_LID_MULTICAST);
	else
		port->counters[IB_RELAY_ERRORS]++;
	free(packet);
}

static void switch_state_changed(struct ib_port *port, enum ib_port_state old)
{
	if (old != IB_PORT_DOWN && port->state != IB_PORT_DOWN)
		return;
	to_switch(port->node)->info.lifetime_changed |= SWITCH_INFO_PORT_CHANGED;
	trap_link_state(agent_port(port));
}

static void switch_send_trap(struct ib_port *port, const struct mad *trap)
{
	send_by_lid(port->node, trap, be16toh(port->info.sm_lid));
}

static const struct ib_node_ops switch_ops = {
	.receive = switch_receive,
	.state_changed = switch_state_changed,
	.send_trap = switch_send_trap,
	.attribute = switch_attribute,
};

struct ib_node *ib_switch_create(unsigned int index, u8 num_ports)
{
	static const struct ib_port_limits limits = {
		.widths = IB_WIDTH_1X | IB_WIDTH_4X,
		.speeds = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR,
		.mtu = IB_MTU_4096,
		.vls = IB_VLS_8,
		.num_guids = 1,
		.num_pkeys = 32,
		.capabilities =
			PORT_CAP_TRAPS | PORT_CAP_SL_MAPPING | PORT_CAP_LED | PORT_CAP_SYSTEM_GUID,
	};
	struct ib_switch *sw = xzalloc(sizeof(*sw));
	struct ib_node *node = &sw->node;

	sw->info.linear_capacity = htobe16(LINEAR_LIDS);
	sw->info.multicast_capacity = htobe16(MULTICAST_LIDS);
	memset(sw->linear, NO_PORT, sizeof(sw->linear));

	node->ops = &switch_ops;
	node->type = IB_NODE_SWITCH;
	node->guid = IB_SWITCH_GUID(index);
	node->system_guid = node->guid;
	node->num_ports = num_ports;
	snprintf(node->description, sizeof(node->description), "weft-sim switch%u", index);
	ib_node_init(node, &limits);

	node->ports[0].state = IB_PORT_ACTIVE;
	for (int number = 1; number <= num_ports; number++)
		ib_port_set_power(&node->ports[number], true);
	return node;
}
