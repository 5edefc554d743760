// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/if_ether.h>

#include "fabric/bridge.h"
#include "fabric/capture.h"
#include "fabric/meter.h"
#include "fabric/wire_faults.h"
#include "fabric/roce.h"

#define ETH_GROUP_BIT BIT(0)

struct station {
	u8 address[ETH_ALEN];
	struct bridge_port *port;
};

struct bridge {
	const char *name;
	bool management; /* never captured, and never faulty */

	SLIST_HEAD(, bridge_port) ports;
	SLIST_ENTRY(bridge) entry;
	struct station stations[256]; /* a collision forgets a station, which costs a flood */
};

static SLIST_HEAD(, bridge) bridges;

static struct bridge *bridge_get(const char *name)
{
	struct bridge *bridge;

	SLIST_FOREACH(bridge, &bridges, entry)
		if (!strcmp(bridge->name, name))
			return bridge;

	bridge = xzalloc(sizeof(*bridge));
	bridge->name = name;
	bridge->management = !strcmp(name, "mgmt");
	SLIST_INSERT_HEAD(&bridges, bridge, entry);
	return bridge;
}

void bridge_join(const char *name, struct bridge_port *port)
{
	port->bridge = bridge_get(name);
	SLIST_INSERT_HEAD(&port->bridge->ports, port, entry);
}

bool bridge_is_management(const struct bridge_port *port)
{
	return port->bridge->management;
}

static struct station *station_slot(struct bridge *bridge, const u8 *address)
{
	u8 hash = 0;

	for (int i = 0; i < ETH_ALEN; i++)
		hash = 31 * hash + address[i];
	return &bridge->stations[hash];
}

static void forward(struct bridge_port *port, const u8 *frame, u32 len)
{
	const struct ethhdr *eth = (const void *)frame;
	struct bridge *bridge = port->bridge;
	struct station *station;
	struct bridge_port *out;

	station = station_slot(bridge, eth->h_source);
	memcpy(station->address, eth->h_source, ETH_ALEN);
	station->port = port;

	station = station_slot(bridge, eth->h_dest);
	if (station->port && !memcmp(station->address, eth->h_dest, ETH_ALEN)) {
		if (station->port == port)
			return;
		if (station->port->meter)
			station->port->meter->received += roce_metered_len(frame, len);
		station->port->output(station->port, frame, len);
		return;
	}
	SLIST_FOREACH(out, &bridge->ports, entry)
		if (out != port)
			out->output(out, frame, len);
}

static void forward_packet(void *port, struct packet *packet)
{
	forward(port, packet->data, packet->len);
	free(packet);
}

/* A corrupt frame fails its FCS, so one that has no ICRC to show it is simply lost. */
static void forward_with_faults(struct bridge_port *port, const u8 *frame, u32 len)
{
	struct packet *packet;

	if (!roce_is_rocev2(frame, len)) {
		if (!wire_fault_occurs(WIRE_LOSS) && !wire_fault_occurs(WIRE_CORRUPTION))
			forward(port, frame, len);
		return;
	}
	packet = packet_alloc(len);
	memcpy(packet->data, frame, len);
	wire_deliver(packet, forward_packet, port);
}

void bridge_input(struct bridge_port *port, const u8 *frame, u32 len)
{
	const struct ethhdr *eth = (const void *)frame;
	bool management = port->bridge->management;

	if (len < sizeof(*eth) || eth->h_source[0] & ETH_GROUP_BIT)
		return;
	if (port->meter)
		port->meter->sent += roce_metered_len(frame, len);
	if (!management)
		capture_packet(CAPTURE_ETHERNET, frame, len);
	if (management || !wire_has_faults() || roce_is_management(frame, len))
		forward(port, frame, len);
	else
		forward_with_faults(port, frame, len);
}
