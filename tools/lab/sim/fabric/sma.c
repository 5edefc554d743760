// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The subnet management agent: M_Key, and the attributes that every node has. */
#include "fabric/agent.h"

#define NODE_INFO_PORT GENMASK(31, 24)
#define MODIFIER_PORT GENMASK(7, 0)
#define MODIFIER_HIGH GENMASK(31, 16)
#define MODIFIER_LOW GENMASK(15, 0)
#define LED_ON BIT(7)

#define MKEY_HIDDEN 1 /* protection levels: a Get with the wrong key reads the key as 0... */
#define MKEY_REQUIRED 2 /* ...or gets no answer */

#define WIDTH_ALL_SUPPORTED 0xff
#define SPEED_ALL_SUPPORTED 0xf

#define ARBITRATION_LOW 1 /* block numbers */
#define ARBITRATION_HIGH 3

static u8 mkey_protection(const struct ib_port *port)
{
	return FIELD_GET(PORT_INFO_MKEY_PROTECTION, port->info.protection_lmc);
}

static bool mkey_matches(const struct mad *mad, const struct mad_origin *origin)
{
	const struct ib_port *port = agent_port(origin->port);

	return origin->trusted || !port->info.mkey || mad->mkey == port->info.mkey;
}

/* No manager has shown the key for a whole lease, so a new one may read it. */
static void mkey_lease_expired(struct timer *timer)
{
	struct ib_port *port = container_of(timer, struct ib_port, mkey_lease);

	port->info.protection_lmc &= ~PORT_INFO_MKEY_PROTECTION;
}

bool sma_admits(const struct mad *mad, const struct mad_origin *origin)
{
	struct ib_port *port = agent_port(origin->port);

	if (mkey_matches(mad, origin)) {
		if (!origin->trusted)
			timer_stop(&port->mkey_lease);
		return true;
	}
	if (mad->method == MAD_GET && mkey_protection(port) < MKEY_REQUIRED)
		return true;

	if (port->info.mkey_lease && !timer_running(&port->mkey_lease))
		timer_start(&port->mkey_lease, be16toh(port->info.mkey_lease) * NSEC_PER_SEC);
	trap_bad_mkey(port, mad, origin->slid);
	return false;
}

static void get_node_info(struct mad *mad, struct ib_port *port)
{
	const struct ib_node *node = port->node;
	const struct smp_node_info info = {
		.base_version = MAD_VERSION,
		.class_version = MAD_VERSION,
		.type = node->type,
		.num_ports = node->num_ports,
		.system_guid = htobe64(node->system_guid),
		.node_guid = htobe64(node->guid),
		.port_guid = port->guids[0],
		.num_pkeys = htobe16(port->limits.num_pkeys),
		.device_id = htobe16(node->device_id),
		.revision = htobe32(node->revision),
		.port_vendor = be32_field(NODE_INFO_PORT, port->number) | htobe32(node->vendor_id),
	};

	memset(mad->data, 0, SMP_DATA_LEN);
	memcpy(mad->data, &info, sizeof(info));
}

static enum ib_physical_state physical_state(const struct ib_port *port)
{
	if (port->state != IB_PORT_DOWN)
		return IB_PHYSICAL_LINK_UP;
	return port->powered && !port->disabled ? IB_PHYSICAL_POLLING : IB_PHYSICAL_DISABLED;
}

static void get_port_info(const struct ib_port *port, struct smp_port_info *info)
{
	const struct ib_port_limits *limits = &port->limits;

	*info = port->info;
	info->width_supported = limits->widths;
	info->speed_supported_state = FIELD_PREP(HIGH_NIBBLE, limits->speeds) | port->state;
	info->physical_state_default |= FIELD_PREP(HIGH_NIBBLE, physical_state(port));
	info->vls_supported_init = FIELD_PREP(HIGH_NIBBLE, limits->vls);
	info->arbitration_high_len = IB_ARBITRATION_LEN;
	info->arbitration_low_len = IB_ARBITRATION_LEN;
	info->init_reply_mtu_supported = limits->mtu;
	info->num_guids = limits->num_guids;
}

/* Stores a nibble whose value 0 means "no change". False if it is above @limit. */
static bool set_nibble(u8 *byte, u8 wanted, u8 mask, u8 limit)
{
	if (FIELD_GET(mask, wanted) > limit)
		return false;
	if (wanted & mask)
		*byte = (*byte & ~mask) | (wanted & mask);
	return true;
}

/* What only the ports that have addresses keep: an adapter's, and port 0 of a switch. */
static bool set_endport(struct ib_port *port, const struct smp_port_info *given)
{
	struct smp_port_info *info = &port->info;

	if (be16toh(given->lid) >= IB_LID_MULTICAST || be16toh(given->sm_lid) >= IB_LID_MULTICAST)
		return false;

	info->mkey = given->mkey;
	info->mkey_lease = given->mkey_lease;
	info->gid_prefix = given->gid_prefix;
	info->lid = given->lid;
	info->sm_lid = given->sm_lid;
	info->protection_lmc = given->protection_lmc & (PORT_INFO_MKEY_PROTECTION | PORT_INFO_LMC);
	info->neighbour_mtu_sm_sl = (info->neighbour_mtu_sm_sl & HIGH_NIBBLE) |
				    (given->neighbour_mtu_sm_sl & LOW_NIBBLE);
	info->reregister_timeout = given->reregister_timeout & PORT_INFO_SUBNET_TIMEOUT;

	/* A manager writes back what it read, so only a zero can mean anything. */
	if (!given->mkey_violations)
		info->mkey_violations = 0;
	if (!given->pkey_violations)
		info->pkey_violations = 0;
	if (!given->qkey_violations)
		info->qkey_violations = 0;
	return true;
}

static bool set_link(struct ib_port *port, const struct smp_port_info *given)
{
	const struct ib_port_limits *limits = &port->limits;
	u8 widths = given->width_enabled, speeds = given->speed_active_enabled & LOW_NIBBLE;
	struct smp_port_info *info = &port->info;

	if (widths == WIDTH_ALL_SUPPORTED)
		widths = limits->widths;
	if (speeds == SPEED_ALL_SUPPORTED)
		speeds = limits->speeds;
	if (widths & ~limits->widths || speeds & ~limits->speeds)
		return false;

	info->vl_high_limit = given->vl_high_limit;
	info->stall_lifetime = given->stall_lifetime;
	info->error_thresholds = given->error_thresholds;
	return set_nibble(&info->width_enabled, widths, LOW_NIBBLE, limits->widths) &&
	       set_nibble(&info->speed_active_enabled, speeds, LOW_NIBBLE, limits->speeds) &&
	       set_nibble(&info->physical_state_default, given->physical_state_default, LOW_NIBBLE,
			  IB_PHYSICAL_POLLING) &&
	       set_nibble(&info->neighbour_mtu_sm_sl, given->neighbour_mtu_sm_sl, HIGH_NIBBLE,
			  limits->mtu) &&
	       set_nibble(&info->vls_enforcement, given->vls_enforcement, HIGH_NIBBLE, limits->vls);
}

static bool set_states(struct ib_port *port, const struct smp_port_info *given)
{
	u8 physical = FIELD_GET(HIGH_NIBBLE, given->physical_state_default);
	u8 state = FIELD_GET(LOW_NIBBLE, given->speed_supported_state);

	if (physical > IB_PHYSICAL_DISABLED || (physical && state > IB_PORT_DOWN))
		return false;
	if (physical)
		port->disabled = physical == IB_PHYSICAL_DISABLED;

	if (physical || state == IB_PORT_DOWN)
		ib_port_retrain(port);
	else if ((state == IB_PORT_ARMED || state == IB_PORT_ACTIVE) && state == port->state + 1)
		ib_port_set_state(port, state);
	else if (state)
		return false;
	return true;
}

/* The port that a modifier names. To an adapter, 0 is the one that the request came by. */
static struct ib_port *find_port(struct ib_port *arrival, u32 number)
{
	struct ib_node *node = arrival->node;

	if (number > node->num_ports)
		return NULL;
	return number || node->type == IB_NODE_SWITCH ? &node->ports[number] : arrival;
}

static enum mad_status port_info(struct mad *mad, const struct mad_origin *origin, bool set)
{
	struct ib_port *port = find_port(origin->port, be32_get(mad->modifier, MODIFIER_LOW));
	struct smp_port_info *info = (struct smp_port_info *)mad->data;
	bool valid = true;

	if (!port)
		return MAD_BAD_VALUE;

	/* Port 0 of a switch has no link, and is always active. */
	if (set && port == agent_port(port))
		valid = set_endport(port, info);
	if (set && valid && port->number)
		valid = set_link(port, info) && set_states(port, info);

	get_port_info(port, info);
	info->local_port = origin->port->number;
	if (!set && !mkey_matches(mad, origin) && mkey_protection(port) == MKEY_HIDDEN)
		info->mkey = 0;
	return valid ? MAD_OK : MAD_BAD_VALUE;
}

/* Gets or sets a block of a table of @len bytes, whose first @fixed bytes are read-only. */
static enum mad_status table_block(struct mad *mad, bool set, void *table, size_t len, u64 block,
				   size_t fixed)
{
	u64 offset = block * SMP_DATA_LEN;
	size_t part, skip = block ? 0 : fixed;

	if (offset >= len)
		return MAD_BAD_VALUE;

	part = min(len - offset, SMP_DATA_LEN);
	if (set)
		memcpy((u8 *)table + offset + skip, mad->data + skip, part - skip);
	memset(mad->data, 0, SMP_DATA_LEN);
	memcpy(mad->data, (u8 *)table + offset, part);
	return MAD_OK;
}

/* A switch keeps one mapping for each output port, whatever the input port. */
static enum mad_status lane_table(struct mad *mad, struct ib_port *port, bool set)
{
	u32 block = be32_get(mad->modifier, MODIFIER_HIGH);

	if (port->node->type == IB_NODE_SWITCH)
		port = find_port(port, be32_get(mad->modifier, MODIFIER_PORT));
	if (!port)
		return MAD_BAD_VALUE;

	if (be16toh(mad->attribute) == SMP_SL_TO_VL)
		return table_block(mad, set, port->sl_to_vl, sizeof(port->sl_to_vl), 0, 0);
	if (block != ARBITRATION_LOW && block != ARBITRATION_HIGH)
		return MAD_BAD_VALUE;
	return table_block(mad, set, port->arbitration[block == ARBITRATION_HIGH],
			   sizeof(port->arbitration[0]), 0, 0);
}

enum mad_status sma_attribute(struct mad *mad, const struct mad_origin *origin, bool set)
{
	struct ib_port *port = agent_port(origin->port);
	struct ib_node *node = port->node;

	switch (be16toh(mad->attribute)) {
	case SMP_NODE_DESCRIPTION:
		memcpy(mad->data, node->description, SMP_DATA_LEN);
		return set ? MAD_BAD_ATTRIBUTE : MAD_OK;
	case SMP_NODE_INFO:
		get_node_info(mad, origin->port);
		return set ? MAD_BAD_ATTRIBUTE : MAD_OK;
	case SMP_PORT_INFO:
		return port_info(mad, origin, set);
	case SMP_GUID_INFO:
		return table_block(mad, set, port->guids, port->limits.num_guids * sizeof(__be64),
				   be32toh(mad->modifier), sizeof(__be64));
	case SMP_PKEY_TABLE:
		/* A switch enforces no partitions, so only its port 0 has a table. */
		if (node->type == IB_NODE_SWITCH && be32_get(mad->modifier, MODIFIER_HIGH))
			return MAD_BAD_VALUE;
		return table_block(mad, set, port->pkeys, port->limits.num_pkeys * sizeof(__be16),
				   be32_get(mad->modifier, MODIFIER_LOW), 0);
	case SMP_SL_TO_VL:
	case SMP_VL_ARBITRATION:
		return lane_table(mad, port, set);
	case SMP_LED_INFO:
		if (set)
			node->led = mad->data[0] & LED_ON;
		memset(mad->data, 0, SMP_DATA_LEN);
		mad->data[0] = node->led ? LED_ON : 0;
		return MAD_OK;
	default:
		return node->ops->attribute ? node->ops->attribute(node, mad, set) :
					      MAD_BAD_ATTRIBUTE;
	}
}

void sma_init(struct ib_port *port)
{
	port->mkey_lease.expire = mkey_lease_expired;
	port->trap_timer.expire = trap_repeat;
}

void sma_stop(struct ib_port *port)
{
	timer_stop(&port->mkey_lease);
	timer_stop(&port->trap_timer);
}
