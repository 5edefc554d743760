// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The InfiniBand port. Its agents are passive: the driver hands them each MAD. */
#include "fabric/agent.h"
#include "fabric/ib_switch.h"
#include "models/mlx5/qp.h"

#define NUM_GUIDS 8
#define MAD_IFC_IGNORE_MKEY BIT(0)
#define PORT_INFO_REREGISTER BIT(7)
#define GRH_TCLASS GENMASK(27, 20)
#define GRH_FLOW_LABEL GENMASK(19, 0)

/* The capabilities that software, and not the hardware, provides. */
#define HOST_CAPABILITIES                                                   \
	(PORT_CAP_SM | PORT_CAP_SM_DISABLED | PORT_CAP_CM | PORT_CAP_SNMP | \
	 PORT_CAP_DEVICE_MANAGEMENT | PORT_CAP_VENDOR_CLASS | PORT_CAP_BOOT_MANAGEMENT)

struct ib_side {
	struct ib_node node;
	struct hca *hca;
};

/* The lab's switches are no faster than QDR. */
static const struct ib_port_limits port_limits = {
	.widths = IB_WIDTH_1X | IB_WIDTH_4X,
	.speeds = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR,
	.mtu = IB_MTU_4096,
	.vls = IB_VLS_8,
	.num_guids = NUM_GUIDS,
	.num_pkeys = NUM_PKEYS,
	.capabilities = PORT_CAP_TRAPS | PORT_CAP_MIGRATION | PORT_CAP_SL_MAPPING |
			PORT_CAP_SYSTEM_GUID | PORT_CAP_CHANGE_NOTICE | PORT_CAP_REREGISTER,
};

static struct ib_port *port_of(struct hca *hca)
{
	return &hca->node->ports[1];
}

static struct hca *port_to_hca(struct ib_port *port)
{
	return container_of(port->node, struct ib_side, node)->hca;
}

static void ib_send(struct qp *qp, struct packet *packet, const struct address *to)
{
	struct ib_port *port = port_of(qp->object.hca);
	bool smp = qp->type == MLX5_QPC_ST_QP0;
	struct ib_route route = {
		.dlid = to->lid,
		.slid = smp && to->lid == IB_LID_PERMISSIVE ? to->lid :
							      ib_port_lid(port, to->path_bits),
		.sl = to->sl,
		.vl = smp ? IB_VL_MANAGEMENT : ib_port_vl(port, to->sl),
		.global = to->global,
	};

	/* Mapping a service level to the management lane is how a subnet manager blocks it. */
	if (!smp && route.vl == IB_VL_MANAGEMENT) {
		port->counters[IB_TRANSMIT_DISCARDS]++;
		free(packet);
		return;
	}

	if (route.global) {
		route.hop_limit = to->hop_limit;
		route.tclass_flow = FIELD_PREP(GRH_TCLASS, to->tclass) | to->flow_label;
		ib_port_gid(port, to->gid_index, route.sgid);
		memcpy(route.dgid, to->gid, IB_GID_LEN);
	}
	ib_encapsulate(packet, &route, smp ? IB_PKEY_DEFAULT : ib_port_pkey(port, qp->pkey_index));
	ib_port_send(port, packet);
}

static struct origin origin_of(const struct ib_port *port, const struct ib_parsed *packet)
{
	u16 dlid = be16toh(packet->lrh->dlid), slid = be16toh(packet->lrh->slid);
	struct origin origin = {
		.from.lid = slid,
		.from.sl = FIELD_GET(IB_LRH_SL, packet->lrh->sl_next),
		.from.path_bits = ib_port_has_lid(port, dlid) ? dlid & ib_port_path_mask(port) : 0,
		.from.global = packet->grh,
		.local = ib_port_has_lid(port, slid),
		.ib = packet,
	};

	if (packet->grh) {
		origin.from.tclass = be32_get(packet->grh->version_tclass_flow, GRH_TCLASS);
		origin.from.flow_label = be32_get(packet->grh->version_tclass_flow, GRH_FLOW_LABEL);
		memcpy(origin.from.gid, packet->grh->sgid, IB_GID_LEN);
	}
	return origin;
}

/* QP0 has no keys, and its lane no flow control. */
static void receive_smp(struct hca *hca, struct tp_arrival *arrival)
{
	struct qp *qp = hca->special_qps[0];
	u16 fetched;

	if (!qp || arrival->header.len != MAD_LEN)
		return;
	fetched = qp->rq.fetched;
	arrival->header.qkey = qp->tp.attr.qkey;
	tp_receive(&qp->tp, arrival);
	if (qp->rq.fetched == fetched)
		port_of(hca)->counters[IB_VL15_DROPS]++;
}

static void dispatch(struct ib_port *port, const struct ib_parsed *packet, bool smp)
{
	struct origin origin = origin_of(port, packet);
	struct tp_arrival arrival = { packet->header, packet->grh, &origin };
	u16 dlid = be16toh(packet->lrh->dlid);
	struct hca *hca = port_to_hca(port);

	if (smp != (packet->header.dest_qpn == 0))
		return;

	if (ib_lid_is_multicast(dlid)) {
		if (packet->grh && packet->header.dest_qpn == TP_MULTICAST_QPN)
			mlx5_mcast_receive(hca, packet->grh->dgid, &arrival);
	} else if (!ib_port_has_lid(port, dlid) && !(smp && dlid == IB_LID_PERMISSIVE)) {
		port->counters[IB_RECEIVE_ERRORS]++;
	} else if (smp) {
		receive_smp(hca, &arrival);
	} else if (!packet->grh || ib_port_has_gid(port, packet->grh->dgid)) {
		mlx5_hca_receive(hca, &arrival);
	}
}

static void port_receive(struct ib_port *port, struct packet *packet)
{
	struct ib_parsed parsed;

	if (ib_parse(packet, &parsed))
		dispatch(port, &parsed, ib_is_smp(packet));
	else
		port->counters[IB_RECEIVE_ERRORS]++;
	free(packet);
}

static void port_state_changed(struct ib_port *port, enum ib_port_state old)
{
	static const u8 subtypes[] = {
		[IB_PORT_DOWN] = MLX5_PORT_CHANGE_SUBTYPE_DOWN,
		[IB_PORT_INIT] = MLX5_PORT_CHANGE_SUBTYPE_INITIALIZED,
		[IB_PORT_ACTIVE] = MLX5_PORT_CHANGE_SUBTYPE_ACTIVE,
	};

	if (subtypes[port->state])
		mlx5_event_for_port(port_to_hca(port), subtypes[port->state]);
}

static void port_send_trap(struct ib_port *port, const struct mad *trap)
{
	struct ib_route route = { .dlid = be16toh(port->info.sm_lid),
				  .slid = ib_port_lid(port, 0) };

	ib_port_send(port, agent_packet(trap, &route, 0, IB_PKEY_DEFAULT));
}

static bool asks_to_reregister(const struct mad *mad)
{
	const struct smp_port_info *info = (const void *)mad->data;

	return mad_is_smp(mad) && mad->method == MAD_SET &&
	       be16toh(mad->attribute) == SMP_PORT_INFO &&
	       info->reregister_timeout & PORT_INFO_REREGISTER;
}

/* The driver does not look at what the manager sets, so the firmware has to tell it. */
static void announce_changes(struct hca *hca, const struct ib_port *old, const struct ib_port *port)
{
	if (old->info.lid != port->info.lid || ib_port_path_mask(old) != ib_port_path_mask(port))
		mlx5_event_for_port(hca, MLX5_PORT_CHANGE_SUBTYPE_LID);
	if (memcmp(old->pkeys, port->pkeys, sizeof(port->pkeys)))
		mlx5_event_for_port(hca, MLX5_PORT_CHANGE_SUBTYPE_PKEY);
	if (memcmp(old->guids, port->guids, sizeof(port->guids)) ||
	    old->info.gid_prefix != port->info.gid_prefix)
		mlx5_event_for_port(hca, MLX5_PORT_CHANGE_SUBTYPE_GUID);
}

void mlx5_cmd_mad_ifc(struct hca *hca, struct command *cmd)
{
	struct mad *mad = MLX5_ADDR_OF(mad_ifc_out, cmd->out, response_mad_packet);
	const struct mad *request = MLX5_ADDR_OF(mad_ifc_in, cmd->in, mad);
	const struct mad_origin origin = {
		.port = port_of(hca),
		.slid = MLX5_GET(mad_ifc_in, cmd->in, remote_lid),
		.trusted = cmd->op_mod & MAD_IFC_IGNORE_MKEY,
	};
	const struct ib_port old = *origin.port;

	if (!require(hca, cmd, MLX5_GET(mad_ifc_in, cmd->in, port) == 1))
		return;

	*mad = *request;
	if (agent_process(mad, &origin) == MAD_DROP) {
		cmd->status = MLX5_CMD_STAT_BAD_PKT_ERR;
		return;
	}
	announce_changes(hca, &old, origin.port);
	if (!mad->status && asks_to_reregister(request))
		mlx5_event_for_port(hca, MLX5_PORT_CHANGE_SUBTYPE_CLIENT_REREG);
}

void mlx5_cmd_query_hca_vport_context(struct hca *hca, struct command *cmd)
{
	void *context = MLX5_ADDR_OF(query_hca_vport_context_out, cmd->out, hca_vport_context);
	const struct ib_port *port = port_of(hca);

	if (!require(hca, cmd, !MLX5_GET(query_hca_vport_context_in, cmd->in, vport_number)))
		return;
	MLX5_SET(hca_vport_context, context, has_smi, 1);
	MLX5_SET(hca_vport_context, context, port_state, port->state);
	MLX5_SET(hca_vport_context, context, vport_state, port->state);
	MLX5_SET64(hca_vport_context, context, system_image_guid, hca->node->system_guid);
	MLX5_SET64(hca_vport_context, context, node_guid, hca->node->guid);
	MLX5_SET64(hca_vport_context, context, port_guid, be64toh(port->guids[0]));
	MLX5_SET(hca_vport_context, context, cap_mask1, be32toh(port->info.capabilities));
	MLX5_SET(hca_vport_context, context, lid, be16toh(port->info.lid));
	MLX5_SET(hca_vport_context, context, lmc, port->info.protection_lmc & PORT_INFO_LMC);
	MLX5_SET(hca_vport_context, context, sm_lid, be16toh(port->info.sm_lid));
}

static bool ib_access_register(struct hca *hca, struct command *cmd, u16 id, void *data, bool write)
{
	struct ib_port *port = port_of(hca);

	switch (id) {
	case MLX5_REG_NODE_DESC:
		if (write)
			memcpy(hca->node->description, data, SMP_DATA_LEN);
		memcpy(data, hca->node->description, SMP_DATA_LEN);
		return true;
	case MLX5_REG_PCAP:
		if (write)
			trap_set_capabilities(
				port, port_limits.capabilities |
					      (MLX5_GET(pcap_reg, data, port_capability_mask[0]) &
					       HOST_CAPABILITIES));
		MLX5_SET(pcap_reg, data, port_capability_mask[0], be32toh(port->info.capabilities));
		return true;
	default:
		return false;
	}
}

static u16 ib_pkey(struct hca *hca, u16 index)
{
	return ib_port_pkey(port_of(hca), index);
}

static void ib_set_cable(struct hca *hca, bool plugged)
{
	ib_port_set_cable(port_of(hca), plugged);
}

static void ib_start(struct hca *hca)
{
	ib_port_set_power(port_of(hca), true);
}

static void ib_reset(struct hca *hca)
{
	strncpy(hca->node->description, NODE_DESCRIPTION, SMP_DATA_LEN);
	ib_port_reset(port_of(hca), &port_limits);
}

static void ib_create(struct hca *hca)
{
	static const struct ib_node_ops node_ops = {
		.receive = port_receive,
		.state_changed = port_state_changed,
		.send_trap = port_send_trap,
	};
	struct ib_side *side = xzalloc(sizeof(*side));

	side->hca = hca;
	side->node = (struct ib_node){
		.ops = &node_ops,
		.type = IB_NODE_ADAPTER,
		.guid = hca->guid,
		.system_guid = hca->guid,
		.vendor_id = MELLANOX_OUI,
		.device_id = PCI_DEVICE_CONNECTX5,
		.num_ports = 1,
	};
	hca->node = &side->node;
	ib_node_init(hca->node, &port_limits);
	ib_reset(hca);
	ib_fabric_add(hca->node);
}

const struct link_ops mlx5_ib_link_ops = {
	.create = ib_create,
	.reset = ib_reset,
	.start = ib_start,
	.set_cable = ib_set_cable,
	.send = ib_send,
	.pkey = ib_pkey,
	.access_register = ib_access_register,
};
