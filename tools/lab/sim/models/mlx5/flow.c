// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The flow tables that steer what the network driver receives. A frame starts at the table of the
 * lowest level, and can only go on to higher ones. Only its outer headers are matched.
 */
#include "models/mlx5/eth.h"

#define MATCH_LEN MLX5_ST_SZ_BYTES(fte_match_set_lyr_2_4)
#define MATCH(match, field, value) MLX5_SET(fte_match_set_lyr_2_4, match, field, value)

/* The entries in a range of a table share a mask. */
struct flow_group {
	u32 id;
	u32 first;
	u32 last;
	u8 mask[MATCH_LEN];

	LIST_ENTRY(flow_group) entry;
};

struct flow_entry {
	u32 index;
	const struct flow_group *group;
	u8 value[MATCH_LEN];
	bool forwards;
	u8 destination_type;
	u32 destination;

	LIST_ENTRY(flow_entry) entry;
};

struct flow_table {
	struct object object;
	u8 level;
	u32 size;
	u32 miss_table; /* or 0 to drop */
	LIST_HEAD(, flow_group) groups;
	LIST_HEAD(, flow_entry) entries;

	LIST_ENTRY(flow_table) entry;
};

/* Every command for a table, a group or an entry names the table in one place. */
static struct flow_table *named_table(struct hca *hca, struct command *cmd)
{
	return mlx5_object_lookup(hca, cmd, OBJECT_FLOW_TABLE,
				  MLX5_GET(destroy_flow_table_in, cmd->in, table_id));
}

static void set_miss(struct flow_table *table, const void *context)
{
	bool forwards = MLX5_GET(flow_table_context, context, table_miss_action) ==
			MLX5_FLOW_TABLE_MISS_ACTION_FWD;

	table->miss_table = forwards ? MLX5_GET(flow_table_context, context, table_miss_id) : 0;
}

void mlx5_cmd_create_flow_table(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_flow_table_in, cmd->in, flow_table_context);
	u8 type = MLX5_GET(create_flow_table_in, cmd->in, table_type);
	u8 log_size = MLX5_GET(flow_table_context, context, log_size);
	struct flow_table *table;

	if (!require(hca, cmd, type == MLX5_FLOW_TABLE_TYPE_NIC_RCV) ||
	    !require(hca, cmd, log_size <= LOG_MAX_FLOW_TABLE_SIZE))
		return;
	table = mlx5_object_create(hca, cmd, sizeof(*table));
	if (!table)
		return;

	table->level = MLX5_GET(flow_table_context, context, level);
	table->size = BIT(log_size);
	set_miss(table, context);
	LIST_INSERT_HEAD(&hca->eth->flow_tables, table, entry);
}

void mlx5_cmd_modify_flow_table(struct hca *hca, struct command *cmd)
{
	struct flow_table *table = named_table(hca, cmd);

	if (table)
		set_miss(table, MLX5_ADDR_OF(modify_flow_table_in, cmd->in, flow_table_context));
}

void mlx5_cmd_destroy_flow_table(struct hca *hca, struct command *cmd)
{
	struct flow_table *table = named_table(hca, cmd);

	if (table && require(hca, cmd, LIST_EMPTY(&table->groups)))
		mlx5_object_destroy(&table->object);
}

void mlx5_flow_table_release(struct object *object)
{
	struct flow_table *table = container_of(object, struct flow_table, object);
	struct flow_group *group;
	struct flow_entry *flow;

	while ((flow = LIST_FIRST(&table->entries))) {
		LIST_REMOVE(flow, entry);
		free(flow);
	}
	while ((group = LIST_FIRST(&table->groups))) {
		LIST_REMOVE(group, entry);
		free(group);
	}
	LIST_REMOVE(table, entry);
}

void mlx5_cmd_create_flow_group(struct hca *hca, struct command *cmd)
{
	u8 criteria = MLX5_GET(create_flow_group_in, cmd->in, match_criteria_enable);
	u32 first = MLX5_GET(create_flow_group_in, cmd->in, start_flow_index);
	u32 last = MLX5_GET(create_flow_group_in, cmd->in, end_flow_index);
	struct flow_table *table = named_table(hca, cmd);
	struct flow_group *group;

	if (!table || !require(hca, cmd, first <= last && last < table->size) ||
	    !require(hca, cmd, !(criteria & ~MLX5_MATCH_OUTER_HEADERS)))
		return;
	LIST_FOREACH(group, &table->groups, entry)
		if (!require(hca, cmd, last < group->first || first > group->last))
			return;

	group = xzalloc(sizeof(*group));
	*group = (struct flow_group){ .id = first, .first = first, .last = last };
	if (criteria)
		memcpy(group->mask, MLX5_ADDR_OF(create_flow_group_in, cmd->in, match_criteria),
		       MATCH_LEN);
	LIST_INSERT_HEAD(&table->groups, group, entry);
	MLX5_SET(create_flow_group_out, cmd->out, group_id, group->id);
}

static struct flow_group *lookup_group(struct flow_table *table, struct command *cmd, u32 id)
{
	struct flow_group *group;

	LIST_FOREACH(group, &table->groups, entry)
		if (group->id == id)
			return group;
	mlx5_reject(table->object.hca, cmd, MLX5_CMD_STAT_BAD_RES_ERR, "there is no group %u", id);
	return NULL;
}

void mlx5_cmd_destroy_flow_group(struct hca *hca, struct command *cmd)
{
	struct flow_table *table = named_table(hca, cmd);
	struct flow_group *group;
	struct flow_entry *flow;

	group = table ? lookup_group(table, cmd,
				     MLX5_GET(destroy_flow_group_in, cmd->in, group_id)) :
			NULL;
	if (!group)
		return;
	LIST_FOREACH(flow, &table->entries, entry)
		if (!require(hca, cmd, flow->group != group))
			return;
	LIST_REMOVE(group, entry);
	free(group);
}

static struct flow_entry *find_entry(struct flow_table *table, u32 index)
{
	struct flow_entry *flow;

	LIST_FOREACH(flow, &table->entries, entry)
		if (flow->index == index)
			break;
	return flow;
}

void mlx5_cmd_set_fte(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(set_fte_in, cmd->in, flow_context);
	const void *destination = MLX5_ADDR_OF(flow_context, context, destination);
	u32 index = MLX5_GET(set_fte_in, cmd->in, flow_index);
	u32 action = MLX5_GET(flow_context, context, action);
	struct flow_table *table = named_table(hca, cmd);
	const struct flow_group *group;
	struct flow_entry *flow;

	group = table ? lookup_group(table, cmd, MLX5_GET(flow_context, context, group_id)) : NULL;
	if (!group || !require(hca, cmd, index >= group->first && index <= group->last) ||
	    !require(hca, cmd,
		     !(action &
		       ~(MLX5_FLOW_CONTEXT_ACTION_FWD_DEST | MLX5_FLOW_CONTEXT_ACTION_DROP))) ||
	    !require(hca, cmd, MLX5_GET(flow_context, context, destination_list_size) <= 1))
		return;

	flow = find_entry(table, index);
	if (!flow) {
		flow = xzalloc(sizeof(*flow));
		LIST_INSERT_HEAD(&table->entries, flow, entry);
	}
	flow->index = index;
	flow->group = group;
	memcpy(flow->value, MLX5_ADDR_OF(flow_context, context, match_value), MATCH_LEN);
	flow->forwards = action == MLX5_FLOW_CONTEXT_ACTION_FWD_DEST;
	flow->destination_type = MLX5_GET(dest_format_struct, destination, destination_type);
	flow->destination = MLX5_GET(dest_format_struct, destination, destination_id);
}

void mlx5_cmd_delete_fte(struct hca *hca, struct command *cmd)
{
	struct flow_table *table = named_table(hca, cmd);
	struct flow_entry *flow;

	if (!table)
		return;
	flow = find_entry(table, MLX5_GET(delete_fte_in, cmd->in, flow_index));
	if (!require(hca, cmd, flow))
		return;
	LIST_REMOVE(flow, entry);
	free(flow);
}

static u16 word_at(const struct packet *frame, u32 offset)
{
	return frame->data[offset] << 8 | frame->data[offset + 1];
}

/* The fields that Linux's tables look at: addresses, the VLAN and the protocols. */
static void read_headers(const struct packet *frame, void *match)
{
	u16 type = word_at(frame, ETH_HLEN - sizeof(type));
	struct offload_layout layout;

	memcpy(MLX5_ADDR_OF(fte_match_set_lyr_2_4, match, dmac_47_16), frame->data, ETH_ALEN);
	memcpy(MLX5_ADDR_OF(fte_match_set_lyr_2_4, match, smac_47_16), frame->data + ETH_ALEN,
	       ETH_ALEN);
	if (type == ETH_P_8021Q || type == ETH_P_8021AD) {
		MATCH(match, cvlan_tag, type == ETH_P_8021Q);
		MATCH(match, svlan_tag, type == ETH_P_8021AD);
		MATCH(match, first_vid, word_at(frame, ETH_HLEN));
		type = word_at(frame, ETH_HLEN + sizeof(type));
	}
	MATCH(match, ethertype, type);
	if (offload_parse(frame->data, frame->len, &layout)) {
		MATCH(match, ip_version, layout.ipv6 ? 6 : 4);
		MATCH(match, ip_protocol, layout.protocol);
	}
}

static bool matches(const struct flow_entry *flow, const u8 *headers)
{
	for (size_t i = 0; i < MATCH_LEN; i++)
		if ((headers[i] ^ flow->value[i]) & flow->group->mask[i])
			return false;
	return true;
}

static const struct flow_entry *first_match(const struct flow_table *table, const u8 *headers)
{
	const struct flow_entry *flow, *best = NULL;

	LIST_FOREACH(flow, &table->entries, entry)
		if ((!best || flow->index < best->index) && matches(flow, headers))
			best = flow;
	return best;
}

void mlx5_flow_receive(struct eth_port *port, struct packet *frame)
{
	u8 headers[MLX5_ST_SZ_BYTES(fte_match_set_lyr_2_4)] __aligned(8) = {};
	const struct flow_table *table = NULL, *next;

	LIST_FOREACH(next, &port->flow_tables, entry)
		if (!table || next->level < table->level)
			table = next;
	read_headers(frame, headers);

	while (table) {
		const struct flow_entry *flow = first_match(table, headers);

		if (flow && !flow->forwards)
			return;
		if (flow && flow->destination_type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR) {
			mlx5_tir_receive(port->hca, flow->destination, frame);
			return;
		}
		next = mlx5_object_find(port->hca, OBJECT_FLOW_TABLE,
					flow ? flow->destination : table->miss_table);
		table = next && next->level > table->level ? next : NULL;
	}
}
