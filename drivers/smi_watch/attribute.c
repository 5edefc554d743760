// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Reading the attributes, none of which is trusted, and formatting them. */
#include <linux/bitfield.h>
#include <linux/string_helpers.h>

#include "watch.h"

#define WATCH_HIGH_NIBBLE	GENMASK(7, 4)
#define WATCH_LOW_NIBBLE	GENMASK(3, 0)

#define WATCH_IB_WIDTHS		GENMASK(4, 0)
#define WATCH_BASIC_SPEEDS	GENMASK(2, 0)
#define WATCH_EXTENDED_SPEEDS	GENMASK(6, 3)

/* The kernel's PortInfo ends before the extended speeds. A port that has none leaves them 0. */
#define WATCH_EXTENDED_SPEEDS_BYTE	62

struct watch_sm_info {
	__be64 guid;
	__be64 key;
	__be32 activity;
	u8 priority_state;
} __packed;

/* By the number of the bit in a struct watch_rate. */
static const u8 watch_widths[] = { 1, 4, 8, 12, 2, 3 };
static const char *const watch_speeds[] = {
	"SDR", "DDR", "QDR", "FDR", "EDR", "HDR", "NDR", "12.5G", "25G",
};

static bool watch_decode_node(const struct ib_node_info *info, struct watch_node *node)
{
	*node = (struct watch_node){
		.guid = be64_to_cpu(info->node_guid),
		.type = info->node_type,
		.num_ports = info->num_ports,
		.port_num = info->local_port_num,
	};
	return info->base_version == IB_MGMT_BASE_VERSION;
}

static void watch_decode_link(const void *data, struct watch_link *link)
{
	u8 extended = ((const u8 *)data)[WATCH_EXTENDED_SPEEDS_BYTE];
	const struct ib_port_info *info = data;
	u8 basic = FIELD_GET(WATCH_HIGH_NIBBLE, info->linkspeedactive_enabled) & WATCH_BASIC_SPEEDS;

	*link = (struct watch_link){
		.state = FIELD_GET(WATCH_LOW_NIBBLE, info->linkspeed_portstate),
		.physical_state = FIELD_GET(WATCH_HIGH_NIBBLE, info->portphysstate_linkdown),
		.lid = be16_to_cpu(info->lid),
		.sm_lid = be16_to_cpu(info->sm_lid),
		.active.width = info->link_width_active & WATCH_IB_WIDTHS,
		.widths = info->link_width_supported & WATCH_IB_WIDTHS,
	};
	link->active.speed =
		FIELD_PREP(WATCH_EXTENDED_SPEEDS, FIELD_GET(WATCH_HIGH_NIBBLE, extended)) ?: basic;
	link->speeds = FIELD_PREP(WATCH_EXTENDED_SPEEDS, FIELD_GET(WATCH_LOW_NIBBLE, extended)) |
		       (FIELD_GET(WATCH_HIGH_NIBBLE, info->linkspeed_portstate) &
			WATCH_BASIC_SPEEDS);
}

static void watch_decode_sm(const struct watch_sm_info *info, struct watch_sm *sm)
{
	*sm = (struct watch_sm){
		.guid = be64_to_cpu(info->guid),
		.priority = FIELD_GET(WATCH_HIGH_NIBBLE, info->priority_state),
		.state = FIELD_GET(WATCH_LOW_NIBBLE, info->priority_state),
	};
}

static bool watch_ib_decode(const struct weft_smi_block *block, union watch_response *resp)
{
	const void *data = weft_smi_data(block);
	__be16 attribute = block->smp->attr_id;

	if (attribute == IB_SMP_ATTR_NODE_INFO)
		return watch_decode_node(data, &resp->node);
	if (attribute == IB_SMP_ATTR_PORT_INFO)
		watch_decode_link(data, &resp->link);
	else if (attribute == IB_SMP_ATTR_SM_INFO)
		watch_decode_sm(data, &resp->sm);
	else
		memcpy(resp->description, data, sizeof(resp->description));
	return true;
}

/* Returns false for a response with impossible values. */
bool watch_decode(const struct weft_smi_block *block, union watch_response *resp)
{
	bool opa = block->smp->base_version == OPA_MGMT_BASE_VERSION;
	const struct watch_node *node = &resp->node;
	__be16 attribute = block->smp->attr_id;

	if (!(opa ? watch_opa_decode(block, resp) : watch_ib_decode(block, resp)))
		return false;
	if (attribute == IB_SMP_ATTR_NODE_INFO)
		return node->guid && node->type >= RDMA_NODE_IB_CA &&
		       node->type <= RDMA_NODE_IB_ROUTER && node->port_num &&
		       node->port_num <= node->num_ports;
	if (attribute == IB_SMP_ATTR_PORT_INFO)
		return resp->link.state <= IB_PORT_ACTIVE_DEFER;
	return attribute != IB_SMP_ATTR_SM_INFO || resp->sm.state <= WATCH_SM_MASTER;
}

/* 0 for a width that we do not know. */
unsigned int watch_lanes(struct watch_rate rate)
{
	for (int bit = 0; bit < ARRAY_SIZE(watch_widths); bit++)
		if (rate.width == BIT(bit))
			return watch_widths[bit];
	return 0;
}

const char *watch_speed_name(struct watch_rate rate)
{
	for (int bit = 0; bit < ARRAY_SIZE(watch_speeds); bit++)
		if (rate.speed == BIT(bit))
			return watch_speeds[bit];
	return "?";
}

struct watch_rate watch_best_rate(const struct watch_link *one, const struct watch_link *other)
{
	u16 speeds = one->speeds & other->speeds;
	struct watch_rate best = { .speed = speeds ? BIT(__fls(speeds)) : 0 };

	/* The bits are not in the order of their widths. */
	for (int bit = 0; bit < ARRAY_SIZE(watch_widths); bit++)
		if (one->widths & other->widths & BIT(bit) && watch_widths[bit] > watch_lanes(best))
			best.width = BIT(bit);
	return best;
}

bool watch_rate_below(struct watch_rate rate, struct watch_rate best)
{
	return watch_lanes(rate) < watch_lanes(best) || rate.speed < best.speed;
}

/* Any host can name itself. What is left is safe on one line, between double quotes. */
const char *watch_escape(const char *description, char text[WATCH_ESCAPED_SIZE])
{
	int length = string_escape_mem(description, strnlen(description, IB_SMP_DATA_SIZE), text,
				       WATCH_ESCAPED_SIZE - 1,
				       ESCAPE_HEX | ESCAPE_NAP | ESCAPE_APPEND, "\"\\");

	text[length] = '\0';
	return text;
}
