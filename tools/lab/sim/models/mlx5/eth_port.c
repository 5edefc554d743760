// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The Ethernet port: its link, registers and counters, and the way to and from the bridge. */
#include "fabric/roce.h"
#include "models/mlx5/eth.h"

#define DEFAULT_MTU 1522
#define MAX_MTU 10000
#define PORT_UP 1
#define PORT_DOWN 2
#define PROTOCOL_100GBASE_CR4 BIT(20)

static bool link_is_up(const struct eth_port *port)
{
	return port->now.enabled && !port->unplugged;
}

static void set_link(struct eth_port *port, bool enabled, bool unplugged)
{
	bool was_up = link_is_up(port);

	port->now.enabled = enabled;
	port->unplugged = unplugged;
	if (link_is_up(port) != was_up)
		mlx5_event_for_port(port->hca, was_up ? MLX5_PORT_CHANGE_SUBTYPE_DOWN :
							MLX5_PORT_CHANGE_SUBTYPE_ACTIVE);
}

static enum traffic_class classify(const struct eth_port *port, const struct packet *frame)
{
	bool group = frame->data[0] & ETH_GROUP_ADDRESS;

	if (frame->len + ETH_FCS_LEN > port->now.mtu)
		return TRAFFIC_ERRORS;
	if (roce_is_rocev2(frame->data, frame->len))
		return group ? TRAFFIC_ROCE_MULTICAST : TRAFFIC_ROCE_UNICAST;
	if (!memcmp(frame->data, "\xff\xff\xff\xff\xff\xff", ETH_ALEN))
		return TRAFFIC_BROADCAST;
	return group ? TRAFFIC_MULTICAST : TRAFFIC_UNICAST;
}

/* Counts a frame, and says whether the port lets it pass. */
static bool passes(struct eth_port *port, const struct packet *frame, bool sending)
{
	enum traffic_class kind;

	if (!link_is_up(port) || frame->len < ETH_HLEN)
		return false;
	kind = classify(port, frame);
	port->now.traffic[kind][sending].packets++;
	port->now.traffic[kind][sending].bytes += frame->len;
	return kind != TRAFFIC_ERRORS;
}

/* Both take and free the frame. */
void mlx5_eth_transmit(struct eth_port *port, struct packet *frame)
{
	if (passes(port, frame, true))
		bridge_input(&port->bridge, frame->data, frame->len);
	free(frame);
}

void mlx5_eth_loop_back(struct eth_port *port, struct packet *frame)
{
	STAILQ_INSERT_TAIL(&port->arrivals, frame, entry);
	work_queue(&port->delivery);
}

static struct packet *padded_copy(const u8 *data, u32 len)
{
	struct packet *frame = packet_alloc(max(len, ETH_ZLEN));

	memcpy(frame->data, data, len);
	memset(frame->data + len, 0, frame->len - len);
	return frame;
}

/* Returns the frame, or else frees it and returns one of Ethernet's minimum length. */
struct packet *mlx5_eth_pad(struct packet *frame)
{
	struct packet *padded;

	if (frame->len >= ETH_ZLEN)
		return frame;
	padded = padded_copy(frame->data, frame->len);
	free(frame);
	return padded;
}

/* Virtual NICs send runts, which a real one would have padded. */
static void arrive(struct bridge_port *bridge, const u8 *data, u32 len)
{
	mlx5_eth_loop_back(container_of(bridge, struct eth_port, bridge), padded_copy(data, len));
}

static void deliver(struct work *work)
{
	struct eth_port *port = container_of(work, struct eth_port, delivery);
	struct packet *frame;

	while ((frame = STAILQ_FIRST(&port->arrivals))) {
		STAILQ_REMOVE_HEAD(&port->arrivals, entry);
		if (passes(port, frame, false) && !mlx5_roce_receive(port, frame))
			mlx5_steer_received(port, frame);
		free(frame);
	}
}

void mlx5_eth_describe_vport(const struct eth_port *port, void *context)
{
	memcpy(MLX5_ADDR_OF(nic_vport_context, context, permanent_address.mac_addr_47_32),
	       port->mac, ETH_ALEN);
	MLX5_SET(nic_vport_context, context, mtu, port->now.mtu);
	MLX5_SET(nic_vport_context, context, roce_en, port->now.roce_enabled);
}

/* The lists of addresses are for an e-switch. Without one, only the flow tables filter. */
void mlx5_cmd_modify_nic_vport_context(struct hca *hca, struct command *cmd)
{
	if (MLX5_GET(modify_nic_vport_context_in, cmd->in, field_select.roce_en))
		hca->eth->now.roce_enabled =
			MLX5_GET(modify_nic_vport_context_in, cmd->in, nic_vport_context.roce_en);
}

void mlx5_cmd_query_vport_state(struct hca *hca, struct command *cmd)
{
	MLX5_SET(query_vport_state_out, cmd->out, admin_state, MLX5_VPORT_ADMIN_STATE_AUTO);
	MLX5_SET(query_vport_state_out, cmd->out, state, link_is_up(hca->eth));
}

void mlx5_cmd_query_vport_counter(struct hca *hca, struct command *cmd)
{
	__be64 *out = MLX5_ADDR_OF(query_vport_counter_out, cmd->out, received_errors);

	for (int kind = 0; kind < NUM_TRAFFIC_CLASSES; kind++) {
		for (int sending = 0; sending < 2; sending++) {
			*out++ = htobe64(hca->eth->now.traffic[kind][sending].packets);
			*out++ = htobe64(hca->eth->now.traffic[kind][sending].bytes);
		}
	}
}

#define SET_802_3(counters, name, value)                                                   \
	(*(__be64 *)MLX5_ADDR_OF(eth_802_3_cntrs_grp_data_layout, counters, name##_high) = \
		 htobe64(value))

/* The other groups count what cannot happen here, or sort frames in ways that the model does not. */
static void read_port_counters(const struct eth_port *port, void *data)
{
	void *counters = MLX5_ADDR_OF(ppcnt_reg, data, counter_set);
	struct traffic total[2] = {};

	if (MLX5_GET(ppcnt_reg, data, grp) != MLX5_IEEE_802_3_COUNTERS_GROUP)
		return;
	for (int kind = TRAFFIC_ERRORS + 1; kind < NUM_TRAFFIC_CLASSES; kind++) {
		for (int sending = 0; sending < 2; sending++) {
			total[sending].packets += port->now.traffic[kind][sending].packets;
			total[sending].bytes += port->now.traffic[kind][sending].bytes;
		}
	}
	SET_802_3(counters, a_frames_received_ok, total[false].packets);
	SET_802_3(counters, a_octets_received_ok, total[false].bytes);
	SET_802_3(counters, a_frames_transmitted_ok, total[true].packets);
	SET_802_3(counters, a_octets_transmitted_ok, total[true].bytes);
	SET_802_3(counters, a_frame_too_long_errors,
		  port->now.traffic[TRAFFIC_ERRORS][false].packets);
}

static bool eth_access_register(struct hca *hca, struct command *cmd, u16 id, void *data,
				bool write)
{
	struct eth_port *port = hca->eth;

	switch (id) {
	case MLX5_REG_PAOS:
		if (write && MLX5_GET(paos_reg, data, ase))
			set_link(port, MLX5_GET(paos_reg, data, admin_status) == PORT_UP,
				 port->unplugged);
		MLX5_SET(paos_reg, data, admin_status, port->now.enabled ? PORT_UP : PORT_DOWN);
		MLX5_SET(paos_reg, data, oper_status, link_is_up(port) ? PORT_UP : PORT_DOWN);
		return true;
	case MLX5_REG_PMTU:
		if (write && require(hca, cmd, MLX5_GET(pmtu_reg, data, admin_mtu) <= MAX_MTU))
			port->now.mtu = MLX5_GET(pmtu_reg, data, admin_mtu);
		MLX5_SET(pmtu_reg, data, max_mtu, MAX_MTU);
		MLX5_SET(pmtu_reg, data, admin_mtu, port->now.mtu);
		MLX5_SET(pmtu_reg, data, oper_mtu, port->now.mtu);
		return true;
	case MLX5_REG_PTYS:
		MLX5_SET(ptys_reg, data, eth_proto_capability, PROTOCOL_100GBASE_CR4);
		MLX5_SET(ptys_reg, data, eth_proto_admin, PROTOCOL_100GBASE_CR4);
		MLX5_SET(ptys_reg, data, eth_proto_oper,
			 link_is_up(port) ? PROTOCOL_100GBASE_CR4 : 0);
		return !write;
	case MLX5_REG_PPCNT:
		read_port_counters(port, data);
		return !write;
	case MLX5_REG_PFCC:
		/* Zeros say that the port neither sends nor heeds pause frames. */
		return !write;
	case MLX5_REG_NODE_DESC:
		if (!write)
			strcpy(data, NODE_DESCRIPTION);
		return true;
	default:
		return false;
	}
}

static u16 eth_pkey(struct hca *hca, u16 index)
{
	return index ? 0 : ROCE_PKEY;
}

static void eth_set_cable(struct hca *hca, bool plugged)
{
	set_link(hca->eth, hca->eth->now.enabled, !plugged);
}

static void eth_start(struct hca *hca)
{
	set_link(hca->eth, true, hca->eth->unplugged);
}

static void eth_reset(struct hca *hca)
{
	hca->eth->now = (struct eth_settings){ .mtu = DEFAULT_MTU };
}

static void eth_create(struct hca *hca)
{
	const u8 mac[ETH_ALEN] = {
		0x02, 0x15, 0xb3, 0, (hca->device.index + 1) >> 8, hca->device.index + 1
	};
	struct eth_port *port = xzalloc(sizeof(*port));

	hca->eth = port;
	port->hca = hca;
	memcpy(port->mac, mac, sizeof(mac));
	STAILQ_INIT(&port->arrivals);
	port->delivery.run = deliver;
	port->bridge.output = arrive;
	port->bridge.meter = &hca->device.meter;
	bridge_join("rdma", &port->bridge);
	eth_reset(hca);
}

const struct link_ops mlx5_eth_link_ops = {
	.create = eth_create,
	.reset = eth_reset,
	.start = eth_start,
	.set_cable = eth_set_cable,
	.send = mlx5_roce_send,
	.pkey = eth_pkey,
	.access_register = eth_access_register,
};
