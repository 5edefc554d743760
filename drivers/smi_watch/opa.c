// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Omni-Path's attributes, which have InfiniBand's names and other layouts, and its P_Key. */
#include <linux/bitfield.h>
#include <rdma/opa_port_info.h>

#include "watch.h"

#define WATCH_OPA_NUM_PORTS	GENMASK(31, 24)
#define WATCH_OPA_SM_PRIORITY	GENMASK(15, 12)
#define WATCH_OPA_SM_STATE	GENMASK(3, 0)

struct watch_opa_sm_info {
	__be64 guid;
	__be64 key;
	__be32 activity;
	__be32 elapsed;
	__be16 priorities_state;
} __packed;

static u8 watch_opa_widths(u16 widths)
{
	return (widths & OPA_LINK_WIDTH_1X ? IB_WIDTH_1X : 0) |
	       (widths & OPA_LINK_WIDTH_2X ? IB_WIDTH_2X : 0) |
	       (widths & OPA_LINK_WIDTH_3X ? WATCH_WIDTH_3X : 0) |
	       (widths & OPA_LINK_WIDTH_4X ? IB_WIDTH_4X : 0);
}

static u16 watch_opa_speeds(__be16 speeds)
{
	return FIELD_PREP(WATCH_OPA_SPEEDS, be16_to_cpu(speeds) & FIELD_MAX(WATCH_OPA_SPEEDS));
}

static void watch_opa_decode_link(const struct opa_port_info *info, struct watch_link *link)
{
	u8 states = info->port_states.portphysstate_portstate;
	/* A link stays up when it loses lanes, and may lose them in one direction. */
	u16 width = min(be16_to_cpu(info->link_width_downgrade.tx_active),
			be16_to_cpu(info->link_width_downgrade.rx_active));

	*link = (struct watch_link){
		.state = FIELD_GET(OPA_PI_MASK_PORT_STATE, states),
		.physical_state = FIELD_GET(OPA_PI_MASK_PORT_PHYSICAL_STATE, states),
		.lid = be32_to_cpu(info->lid),
		.sm_lid = be32_to_cpu(info->sm_lid),
		.active.width = watch_opa_widths(width),
		.active.speed = watch_opa_speeds(info->link_speed.active),
		.widths = watch_opa_widths(be16_to_cpu(info->link_width.supported)),
		.speeds = watch_opa_speeds(info->link_speed.supported),
	};
}

static void watch_opa_decode_node(const struct opa_node_info *info, struct watch_node *node)
{
	*node = (struct watch_node){
		.guid = be64_to_cpu(info->node_guid),
		.type = info->node_type,
		.num_ports = info->num_ports,
		.port_num = info->local_port_num,
	};
}

static void watch_opa_decode_sm(const struct watch_opa_sm_info *info, struct watch_sm *sm)
{
	*sm = (struct watch_sm){
		.guid = be64_to_cpu(info->guid),
		.priority = be16_get_bits(info->priorities_state, WATCH_OPA_SM_PRIORITY),
		.state = be16_get_bits(info->priorities_state, WATCH_OPA_SM_STATE),
	};
}

/* Returns false if the response ends before its attribute does. */
bool watch_opa_decode(const struct weft_smi_block *block, union watch_response *resp)
{
	size_t length = block->received - opa_get_smp_header_size(block->opa_smp);
	const void *data = weft_smi_data(block);
	__be16 attribute = block->smp->attr_id;

	if (attribute == OPA_ATTRIB_ID_NODE_INFO) {
		watch_opa_decode_node(data, &resp->node);
		return length >= sizeof(struct opa_node_info);
	}
	if (attribute == OPA_ATTRIB_ID_PORT_INFO) {
		watch_opa_decode_link(data, &resp->link);
		return length >= sizeof(struct opa_port_info);
	}
	if (attribute == OPA_ATTRIB_ID_SM_INFO) {
		watch_opa_decode_sm(data, &resp->sm);
		return length >= sizeof(struct watch_opa_sm_info);
	}
	memcpy(resp->description, data, sizeof(resp->description));
	return length >= sizeof(resp->description);
}

/* A request for PortInfo also says how many ports it is about. */
u32 watch_opa_modifier(const struct watch_query *query)
{
	if (query->attribute == OPA_ATTRIB_ID_PORT_INFO)
		return FIELD_PREP(WATCH_OPA_NUM_PORTS, 1) | query->modifier;
	return query->modifier;
}

/*
 * A port has the full management key only while its link is up, and agents ignore a request with
 * any other. Returns whether the key has moved.
 */
bool watch_opa_update_pkey(struct watch_port *port)
{
	struct weft_smi_port *address = &port->address;
	u16 old = address->pkey_index;
	const struct weft_smi_info *info;

	if (!address->opa || weft_smi_update(watch_smi))
		return false;

	info = weft_smi_info(watch_smi);
	for (u32 i = 0; i < info->num_adapters; i++) {
		const struct weft_smi_adapter *adapter = &info->adapters[i];

		for (u32 j = 0; adapter->id == address->adapter && j < adapter->num_ports; j++)
			if (adapter->ports[j].number == address->number)
				WRITE_ONCE(address->pkey_index, adapter->ports[j].pkey_index);
	}
	weft_smi_info_put(info);
	return address->pkey_index != old;
}
