// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The switch's subnet management agent: the node, its ports, and aggregates. */
#include <stdio.h>

#include <weft/hw/opa_regs.h>

#include "fabric/opa_switch.h"

#define DATA_VLS 8
#define ARBITRATION_ENTRIES 16
#define CONNECTOR_FIXED 2
#define SPEED_25G 2
#define ALL_WIDTHS 0xf
#define LINK_MODE_OPA 4
#define CRC_MODES 0x331 /* 14 and 16 bits are supported and enabled, and 14 is in use */
#define FORMATS_9B_16B 0xa
#define INTERLEAVE_MODE_1 0x1400
#define MTU_10K 7
#define MTU_2K 4
#define BUFFER_CREDITS 2176
#define VL15_CREDITS 272
#define CREDIT_64_BYTES 3
#define REPLAY_DEPTH 128
#define RESPONSE_TIME 8
#define ROUTING_LINEAR 1
#define MULTICAST_MASK_BITS 4
#define VL15 15

static enum mad_status reply_with(struct opa_request *request, const void *data, u32 len)
{
	if (request->modifier || len > request->room)
		return MAD_BAD_VALUE;
	memcpy(request->data, data, len);
	request->len = len;
	return MAD_OK;
}

static enum mad_status node_description(struct opa_request *request)
{
	char text[SMP_DATA_LEN] = {};

	snprintf(text, sizeof(text), "weft-sim %s", request->sw->ports[0].link.name);
	return request->set ? MAD_BAD_ATTRIBUTE : reply_with(request, text, sizeof(text));
}

static enum mad_status node_info(struct opa_request *request)
{
	const struct opa_offer *offer = &request->sw->ports[0].link.offer;
	struct opa_node_info info = {
		.base_version = OPA_MAD_VERSION,
		.class_version = OPA_MAD_VERSION,
		.type = OPA_NODE_SWITCH,
		.num_ports = OPA_SWITCH_PORTS,
		.system_guid = htobe64(offer->guid),
		.node_guid = htobe64(offer->guid),
		.port_guid = htobe64(offer->guid),
		.num_pkeys = htobe16(OPA_SWITCH_PKEYS),
		.device_id = htobe16(FIELD_GET(OPA_DEVICE_ID, offer->device)),
		.local_port = request->arrival_port,
	};

	memcpy(info.vendor, &info.node_guid, sizeof(info.vendor));
	return request->set ? MAD_BAD_ATTRIBUTE : reply_with(request, &info, sizeof(info));
}

static enum mad_status switch_info(struct opa_request *request)
{
	struct opa_switch_info *info = &request->sw->info, given;

	if (request->set) {
		if (request->room < sizeof(given))
			return MAD_BAD_VALUE;
		memcpy(&given, request->data, sizeof(given));
		if (be32toh(given.linear_top) >= OPA_LINEAR_LIDS)
			return MAD_BAD_VALUE;
		info->linear_top = given.linear_top;
		info->multicast_top = given.multicast_top;
		/* Writing 1 clears the notice of a change. */
		info->lifetime_changed &= ~given.lifetime_changed & SWITCH_INFO_PORT_CHANGED;
		info->lifetime_changed |= given.lifetime_changed & SWITCH_INFO_LIFETIME;
	}
	return reply_with(request, info, sizeof(*info));
}

/* The switch marks no packet, so the only setting is "off". */
static enum mad_status congestion_setting(struct opa_request *request)
{
	struct opa_congestion_setting setting = {};

	if (request->set && request->room >= sizeof(setting))
		memcpy(&setting, request->data, sizeof(setting));
	return setting.threshold ? MAD_BAD_VALUE : reply_with(request, &setting, sizeof(setting));
}

static __be16 width_of(const struct opa_switch_port *port, u8 lanes)
{
	if (port->link.phys_state != OPA_PHYS_LINK_UP)
		return 0;
	return htobe16(BIT((port->link.peer ? lanes : OPA_MAX_LANES) - 1));
}

static void get_port_state(struct opa_request *request, u32 number, void *data)
{
	struct opa_switch_port *port = &request->sw->ports[number];
	struct opa_port *link = &port->link;
	__be16 width = width_of(port, link->peer ? opa_port_lanes(link) : 0);
	struct opa_port_state_info info = { .tx_width = width, .rx_width = width };

	if (request->modifier & OPA_MODIFIER_CONFIG_STARTS && link->state == OPA_PORT_INIT)
		port->config_started = true;
	info.states =
		htobe32(FIELD_PREP(OPA_STATES_LED, port->led[0] >> 7) |
			FIELD_PREP(OPA_STATES_CONFIG_STARTED, port->config_started) |
			FIELD_PREP(OPA_STATES_NEIGHBOR_ARMED, port->neighbor_armed || !number) |
			FIELD_PREP(OPA_STATES_PHYS, link->phys_state) |
			FIELD_PREP(OPA_STATES_LOGICAL, link->state));
	memcpy(data, &info, sizeof(info));
}

/* Zero leaves either state as it is. */
static bool set_states(struct opa_switch_port *port, __be32 states, u8 reason)
{
	enum opa_port_state state = be32_get(states, OPA_STATES_LOGICAL);
	enum opa_phys_state phys = be32_get(states, OPA_STATES_PHYS);

	if (!phys && state != OPA_PORT_DOWN)
		return !state || (state <= OPA_PORT_ACTIVE && opa_switch_advance(port, state));
	if (state > OPA_PORT_DOWN || !port->link.offer.number ||
	    (phys && phys != OPA_PHYS_POLLING && phys != OPA_PHYS_DISABLED))
		return false;
	opa_switch_restart(port, phys ? phys : OPA_PHYS_POLLING, reason);
	return true;
}

/* A request for several ports passes over those that have no link. */
static bool set_port_state(struct opa_request *request, u32 number, const void *data)
{
	struct opa_switch_port *port = &request->sw->ports[number];
	struct opa_port_state_info given;

	memcpy(&given, data, sizeof(given));
	return set_states(port, given.states, 0) || port->link.state == OPA_PORT_DOWN;
}

static void get_port_info(struct opa_request *request, u32 number, void *data)
{
	const struct opa_switch_port *port = &request->sw->ports[number];
	struct opa_port_info info = port->info;
	struct opa_port_state_info state;

	get_port_state(request, number, &state);
	info.states = state.states;
	info.width = width_of(port, port->link.trained_lanes);
	info.tx_width = state.tx_width;
	info.rx_width = state.rx_width;
	info.speed = info.width ? htobe16(SPEED_25G) : 0;
	info.local_port = request->arrival_port;
	if (port->link.peer && port->link.phys_state == OPA_PHYS_LINK_UP) {
		info.neighbor_guid = htobe64(port->link.peer->offer.guid);
		info.neighbor_port = port->link.peer->offer.number;
		info.neighbor_mode = OPA_INFO_MANAGEMENT_ALLOWED;
	}
	memcpy(data, &info, sizeof(info));
}

/* Zero leaves a choice as it is. */
static __be16 choose(struct opa_choice choice, struct opa_choice given)
{
	__be16 enabled = given.enabled & choice.supported;

	return enabled ? enabled : choice.enabled;
}

#define COPY(to, from, member) memcpy(&(to)->member, &(from)->member, sizeof((to)->member))

static void copy_settings(struct opa_port_info *info, const struct opa_port_info *given)
{
	/* On an outer port this is the neighbour's, which the manager compares in each sweep. */
	COPY(info, given, lid);
	info->protection_lmc = given->protection_lmc & OPA_INFO_LMC;
	COPY(info, given, flow_control);
	COPY(info, given, arbitration_limits);
	COPY(info, given, enforcement);
	COPY(info, given, short_pkeys);
	COPY(info, given, port_mode);
	COPY(info, given, preemption);
	COPY(info, given, error_actions);
	COPY(info, given, neighbor_mtus);
	COPY(info, given, queue_lifetimes);
	info->speeds.enabled = choose(info->speeds, given->speeds);
	info->widths.enabled = choose(info->widths, given->widths);
	info->downgrades.enabled = choose(info->downgrades, given->downgrades);
	info->buffer_units = (info->buffer_units & ~htobe32(OPA_INFO_VL15_RATE)) |
			     (given->buffer_units & htobe32(OPA_INFO_VL15_RATE));
	if (given->operational_vls)
		info->operational_vls = min(given->operational_vls, DATA_VLS);
}

static void copy_addresses(struct opa_port_info *info, const struct opa_port_info *given)
{
	COPY(info, given, sm_lid);
	COPY(info, given, sm_sl);
	COPY(info, given, trap_qp);
	COPY(info, given, sa_qp);
	COPY(info, given, subnet_prefix);
	info->subnet_timeout = given->subnet_timeout & ~OPA_INFO_REREGISTER;
}

static bool set_port_info(struct opa_request *request, u32 number, const void *data)
{
	struct opa_switch_port *port = &request->sw->ports[number];
	struct opa_port_info given;

	memcpy(&given, data, sizeof(given));
	if (!number) {
		if (max(be32toh(given.lid), be32toh(given.sm_lid)) >= OPA_LID_MULTICAST)
			return false;
		copy_addresses(&port->info, &given);
	}
	copy_settings(&port->info, &given);
	return set_states(port, given.states, given.down_reason);
}

static enum mad_status answer_attribute(struct opa_request *request)
{
	struct opa_span span;

	switch (request->attribute) {
	case SMP_NODE_DESCRIPTION:
		return node_description(request);
	case SMP_NODE_INFO:
		return node_info(request);
	case SMP_SWITCH_INFO:
		return switch_info(request);
	case OPA_SMP_SWITCH_CONGESTION:
		return congestion_setting(request);
	case SMP_PORT_INFO:
		span = opa_port_span(request, sizeof(struct opa_port_info));
		return opa_for_span(request, &span, set_port_info, get_port_info);
	case OPA_SMP_PORT_STATE_INFO:
		span = opa_port_span(request, sizeof(struct opa_port_state_info));
		return opa_for_span(request, &span, set_port_state, get_port_state);
	default:
		return opa_table_attribute(request);
	}
}

/* The first segment that fails is marked, and those after it are left alone. */
static enum mad_status answer_aggregate(struct opa_request *request)
{
	if (!request->modifier || request->modifier > UINT8_MAX)
		return MAD_BAD_VALUE;

	for (u32 left = request->modifier; left; left--) {
		struct opa_segment *segment = (struct opa_segment *)(request->data + request->len);
		struct opa_request part = *request;
		enum mad_status status;

		if (!range_fits(request->len, sizeof(*segment), request->room))
			return MAD_BAD_VALUE;
		part.attribute = be16toh(segment->attribute);
		part.modifier = be32toh(segment->modifier);
		part.data = (u8 *)(segment + 1);
		part.room = FIELD_GET(OPA_SEGMENT_WORDS, be16toh(segment->result)) * sizeof(u64);
		if (!range_fits(request->len, sizeof(*segment) + part.room, request->room))
			return MAD_BAD_VALUE;
		request->len += sizeof(*segment) + part.room;

		status = answer_attribute(&part);
		if (status) {
			segment->result |= htobe16(OPA_SEGMENT_ERROR);
			return status;
		}
	}
	return MAD_OK;
}

u32 opa_agent_answer(struct opa_switch_port *arrival, struct opa_smp *smp)
{
	u32 header_len = opa_smp_header_len(smp);
	struct opa_request request = {
		.sw = arrival->sw,
		.arrival_port = arrival->link.offer.number,
		.set = smp->method == MAD_SET,
		.attribute = be16toh(smp->attribute),
		.modifier = be32toh(smp->modifier),
		.data = (u8 *)smp + header_len,
		.room = sizeof(*smp) - header_len,
	};
	enum mad_status status;

	if (smp->class_version != OPA_MAD_VERSION)
		status = MAD_BAD_VERSION;
	else if (smp->method != MAD_GET && smp->method != MAD_SET)
		status = MAD_BAD_METHOD;
	else if (request.attribute == OPA_SMP_AGGREGATE)
		status = answer_aggregate(&request);
	else
		status = answer_attribute(&request);

	smp->method = MAD_GET_RESPONSE;
	smp->status = htobe16(status);
	return header_len + ALIGN(request.len, sizeof(u64));
}

void opa_agent_init(struct opa_switch *sw)
{
	const struct opa_port_info info = {
		.num_vls = DATA_VLS,
		.operational_vls = DATA_VLS,
		.arbitration_capacities = { ARBITRATION_ENTRIES, ARBITRATION_ENTRIES },
		.connector = CONNECTOR_FIXED,
		.multicast_mask = MULTICAST_MASK_BITS,
		.speeds = { htobe16(SPEED_25G), htobe16(SPEED_25G) },
		.widths = { htobe16(ALL_WIDTHS), htobe16(ALL_WIDTHS) },
		.downgrades = { htobe16(ALL_WIDTHS), htobe16(ALL_WIDTHS) },
		.link_mode = htobe16(FIELD_PREP(OPA_INFO_MODES_SUPPORTED, LINK_MODE_OPA) |
				     FIELD_PREP(OPA_INFO_MODES_ENABLED, LINK_MODE_OPA) |
				     FIELD_PREP(OPA_INFO_MODE_ACTIVE, LINK_MODE_OPA)),
		.crc_mode = htobe16(CRC_MODES),
		.formats = { htobe16(FORMATS_9B_16B), htobe16(FORMATS_9B_16B) },
		.interleave = htobe16(INTERLEAVE_MODE_1),
		.buffer_units = htobe32(FIELD_PREP(OPA_INFO_VL15_CREDITS, VL15_CREDITS) |
					FIELD_PREP(OPA_INFO_CREDIT_SIZE, CREDIT_64_BYTES)),
		.neighbor_mtus[VL15 / 2] = MTU_2K,
		.buffer_space = htobe16(BUFFER_CREDITS),
		.replay_depths = { REPLAY_DEPTH },
		.mtu = MTU_10K,
		.response_time = RESPONSE_TIME,
	};

	for (int number = 0; number <= OPA_SWITCH_PORTS; number++)
		sw->ports[number].info = info;
	sw->ports[0].info.capabilities = htobe32(PORT_CAP_TRAPS);
	sw->info = (struct opa_switch_info){
		.linear_capacity = htobe32(OPA_LINEAR_LIDS),
		.multicast_capacity = htobe32(OPA_MULTICAST_LIDS),
		.num_pkeys = htobe16(OPA_SWITCH_PKEYS),
		.routing_supported = ROUTING_LINEAR,
		.routing_enabled = ROUTING_LINEAR,
		.multicast_mask = MULTICAST_MASK_BITS,
	};
}
