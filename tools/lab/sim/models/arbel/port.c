// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Port commands. The firmware's agents are passive: the host hands them each MAD. */
#include <stdio.h>

#include "fabric/agent.h"
#include "fabric/ib_switch.h"
#include "models/arbel/hca.h"

#define MELLANOX_OUI 0x0002c9

/* The capabilities that software, and not the hardware, provides. */
#define HOST_CAPABILITIES                                                   \
	(PORT_CAP_SM | PORT_CAP_SM_DISABLED | PORT_CAP_CM | PORT_CAP_SNMP | \
	 PORT_CAP_DEVICE_MANAGEMENT | PORT_CAP_VENDOR_CLASS | PORT_CAP_BOOT_MANAGEMENT)

const struct ib_port_limits port_limits = {
	.widths = IB_WIDTH_1X | IB_WIDTH_4X,
	.speeds = IB_SPEED_SDR | IB_SPEED_DDR,
	.mtu = IB_MTU_2048,
	.vls = IB_VLS_8,
	.num_guids = 32,
	.num_pkeys = 64,
	.capabilities = PORT_CAP_TRAPS | PORT_CAP_MIGRATION | PORT_CAP_SL_MAPPING | PORT_CAP_LED |
			PORT_CAP_SYSTEM_GUID | PORT_CAP_CHANGE_NOTICE | PORT_CAP_REREGISTER,
};

static struct ib_port *lookup_port(struct hca *hca, const struct command *cmd, u32 number)
{
	if (!number || number > hca->node.num_ports)
		return refuse(hca, NULL, "no-such-port", "%s on port %u", cmd->name, number);
	return &hca->node.ports[number];
}

static bool from_one_to(u32 value, u32 limit)
{
	return value && value <= limit;
}

enum arbel_status cmd_init_ib(struct hca *hca, struct command *cmd)
{
	struct ib_port *port = lookup_port(hca, cmd, cmd->in_modifier);
	const struct arbel_init_ib *init = &cmd->in.init_ib;
	struct ib_port_limits limits = port_limits;
	u32 flags = be32toh(init->flags);

	if (!port)
		return ARBEL_STATUS_BAD_PARAMETER;

	limits.widths = FIELD_GET(ARBEL_INIT_IB_WIDTH, flags);
	limits.mtu = FIELD_GET(ARBEL_INIT_IB_MTU, flags);
	limits.vls = FIELD_GET(ARBEL_INIT_IB_VLS, flags);
	limits.num_guids = be16toh(init->gids);
	limits.num_pkeys = be16toh(init->pkeys);
	if (!from_one_to(limits.widths, port_limits.widths) ||
	    !from_one_to(limits.mtu, port_limits.mtu) ||
	    !from_one_to(limits.vls, port_limits.vls) ||
	    !from_one_to(be16toh(init->gids), port_limits.num_guids) ||
	    !from_one_to(limits.num_pkeys, port_limits.num_pkeys))
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "INIT_IB with flags %#x, %u GIDs and %u P_Keys", flags,
			      be16toh(init->gids), limits.num_pkeys);

	if (flags & ARBEL_INIT_IB_SET_PORT_GUID)
		port->guids[0] = init->port_guid;
	if (flags & ARBEL_INIT_IB_SET_NODE_GUID)
		hca->node.guid = be64toh(init->node_guid);
	if (flags & ARBEL_INIT_IB_SET_SYSTEM_GUID)
		hca->node.system_guid = be64toh(init->system_guid);

	ib_port_set_limits(port, &limits);
	ib_port_set_power(port, true);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_close_ib(struct hca *hca, struct command *cmd)
{
	struct ib_port *port = lookup_port(hca, cmd, cmd->in_modifier);

	if (!port)
		return ARBEL_STATUS_BAD_PARAMETER;
	ib_port_set_power(port, false);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_set_ib(struct hca *hca, struct command *cmd)
{
	struct ib_port *port = lookup_port(hca, cmd, cmd->in_modifier);
	const struct arbel_set_ib *set = &cmd->in.set_ib;

	if (!port)
		return ARBEL_STATUS_BAD_PARAMETER;

	if (be32toh(set->flags) & ARBEL_SET_IB_RESET_QKEY_COUNTER)
		port->info.qkey_violations = 0;
	if (be32toh(set->flags) & ARBEL_SET_IB_SYSTEM_GUID)
		trap_set_system_guid(port, be64toh(set->system_guid));
	trap_set_capabilities(port, port_limits.capabilities |
					    (be32toh(set->capability_mask) & HOST_CAPABILITIES));
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_mad_ifc(struct hca *hca, struct command *cmd)
{
	struct mad_origin origin = {
		.port = lookup_port(hca, cmd, FIELD_GET(ARBEL_INMOD_MAD_PORT, cmd->in_modifier)),
		.slid = FIELD_GET(ARBEL_INMOD_MAD_SLID, cmd->in_modifier),
		.trusted = cmd->op_modifier & ARBEL_OPMOD_MAD_IGNORE_MKEY,
	};

	if (!origin.port)
		return ARBEL_STATUS_BAD_PARAMETER;

	cmd->out.mad = cmd->in.mad;
	cmd->out_len = sizeof(cmd->out.mad);
	if (agent_process(&cmd->out.mad, &origin) == MAD_DROP)
		return ARBEL_STATUS_BAD_PACKET;
	return ARBEL_STATUS_OK;
}

static void port_state_changed(struct ib_port *port, enum ib_port_state old)
{
	struct hca *hca = container_of(port->node, struct hca, node);
	struct arbel_eqe eqe = { .type = ARBEL_EVENT_PORT_CHANGE };

	if (port->state != IB_PORT_ACTIVE && port->state != IB_PORT_DOWN)
		return;
	eqe.subtype = port->state == IB_PORT_ACTIVE ? ARBEL_EQE_PORT_ACTIVE : ARBEL_EQE_PORT_DOWN;
	eqe.port.number = be32_field(ARBEL_EQE_PORT, port->number);
	event_raise(hca, &eqe);
}

/* The host forwards the firmware's traps, which it knows by their source LID of 0. */
static void port_send_trap(struct ib_port *port, const struct mad *trap)
{
	struct ib_route route = { .dlid = ib_port_lid(port, 0) };

	ib_port_inject(port, agent_packet(trap, &route, 0, IB_PKEY_DEFAULT));
}

static const struct ib_node_ops node_ops = {
	.receive = link_receive,
	.state_changed = port_state_changed,
	.send_trap = port_send_trap,
};

void ports_reset(struct hca *hca)
{
	struct ib_node *node = &hca->node;

	node->guid = IB_ADAPTER_GUID(hca->device.index);
	node->system_guid = node->guid;
	for (int number = 1; number <= node->num_ports; number++)
		ib_port_reset(&node->ports[number], &port_limits);
}

void ports_init(struct hca *hca)
{
	struct ib_node *node = &hca->node;

	node->ops = &node_ops;
	node->type = IB_NODE_ADAPTER;
	node->vendor_id = MELLANOX_OUI;
	node->device_id = hca->profile->device_id;
	node->revision = hca->pci.description->revision;
	node->num_ports = hca->profile->num_ports;
	snprintf(node->description, sizeof(node->description), "%s", hca->profile->description);
	ib_node_init(node, &port_limits);
	ports_reset(hca);
	ib_fabric_add(node);
}
