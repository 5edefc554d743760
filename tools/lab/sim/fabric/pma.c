// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The performance management agent, with the counters that every port must have. */
#include "fabric/agent.h"

#define PMA_DATA_LEN (MAD_LEN - offsetof(struct mad, data))

static void put_data(struct mad *mad, const void *data, size_t len)
{
	u8 *start = (u8 *)mad + offsetof(struct mad, data);

	memset(start, 0, PMA_DATA_LEN);
	memcpy(start, data, len);
}

static enum mad_status class_port_info(struct mad *mad, const struct ib_node *node)
{
	const struct pma_class_port_info info = {
		.base_version = MAD_VERSION,
		.class_version = MAD_VERSION,
		.response_time = htobe32(node->ports[1].info.response_time),
	};

	put_data(mad, &info, sizeof(info));
	return MAD_OK;
}

/* Counters stop at their maximum rather than wrap. */
static enum mad_status port_counters(struct mad *mad, struct ib_node *node, bool set)
{
	struct pma_port_counters reply = *(struct pma_port_counters *)mad->data;
	u64 *count;

	if (reply.port > node->num_ports || (!reply.port && node->type != IB_NODE_SWITCH))
		return MAD_BAD_VALUE;

	count = node->ports[reply.port].counters;
	for (int i = 0; set && i < IB_NUM_COUNTERS; i++)
		if (be16toh(reply.select) & BIT(i))
			count[i] = 0;

	reply = (struct pma_port_counters){
		.port = reply.port,
		.select = reply.select,
		.link_downs = min(count[IB_LINK_DOWNS], UINT8_MAX),
		.receive_errors = htobe16(min(count[IB_RECEIVE_ERRORS], UINT16_MAX)),
		.relay_errors = htobe16(min(count[IB_RELAY_ERRORS], UINT16_MAX)),
		.transmit_discards = htobe16(min(count[IB_TRANSMIT_DISCARDS], UINT16_MAX)),
		.vl15_drops = htobe16(min(count[IB_VL15_DROPS], UINT16_MAX)),
		.transmit_dwords = htobe32(min(count[IB_TRANSMIT_DWORDS], UINT32_MAX)),
		.receive_dwords = htobe32(min(count[IB_RECEIVE_DWORDS], UINT32_MAX)),
		.transmit_packets = htobe32(min(count[IB_TRANSMIT_PACKETS], UINT32_MAX)),
		.receive_packets = htobe32(min(count[IB_RECEIVE_PACKETS], UINT32_MAX)),
	};
	put_data(mad, &reply, sizeof(reply));
	return MAD_OK;
}

enum mad_status pma_attribute(struct mad *mad, struct ib_node *node, bool set)
{
	if (be16toh(mad->attribute) == PMA_PORT_COUNTERS)
		return port_counters(mad, node, set);
	if (be16toh(mad->attribute) == MAD_CLASS_PORT_INFO && !set)
		return class_port_info(mad, node);
	return MAD_BAD_ATTRIBUTE;
}
