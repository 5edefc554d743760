// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands for flow tables and their counters. Programs reach the tables through the kernel. */
#include "models/mlx5/flow.h"

#define CRITERIA (MLX5_MATCH_OUTER_HEADERS | MLX5_MATCH_MISC_PARAMETERS)
#define ACTIONS                                                           \
	(MLX5_FLOW_CONTEXT_ACTION_ALLOW | MLX5_FLOW_CONTEXT_ACTION_DROP | \
	 MLX5_FLOW_CONTEXT_ACTION_FWD_DEST | MLX5_FLOW_CONTEXT_ACTION_COUNT)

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

	if (!require(hca, cmd, type < NUM_FLOW_TABLE_TYPES) ||
	    !require(hca, cmd, log_size <= LOG_MAX_FLOW_TABLE_SIZE))
		return;
	table = mlx5_object_create(hca, cmd, sizeof(*table));
	if (!table)
		return;

	table->type = type;
	table->level = MLX5_GET(flow_table_context, context, level);
	table->size = BIT(log_size);
	set_miss(table, context);
}

void mlx5_cmd_set_flow_table_root(struct hca *hca, struct command *cmd)
{
	u8 type = MLX5_GET(set_flow_table_root_in, cmd->in, table_type);
	bool disconnects = cmd->op_mod;
	struct flow_table *table;

	if (!require(hca, cmd, type < NUM_FLOW_TABLE_TYPES))
		return;
	if (disconnects) {
		hca->eth->now.root_tables[type] = 0;
		return;
	}
	table = named_table(hca, cmd);
	if (table && require(hca, cmd, table->type == type))
		hca->eth->now.root_tables[type] = table->object.number;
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
}

void mlx5_cmd_create_flow_group(struct hca *hca, struct command *cmd)
{
	const void *given = MLX5_ADDR_OF(create_flow_group_in, cmd->in, match_criteria);
	u8 criteria = MLX5_GET(create_flow_group_in, cmd->in, match_criteria_enable);
	u32 first = MLX5_GET(create_flow_group_in, cmd->in, start_flow_index);
	u32 last = MLX5_GET(create_flow_group_in, cmd->in, end_flow_index);
	struct flow_table *table = named_table(hca, cmd);
	size_t misc = MLX5_BYTE_OFF(fte_match_param, misc_parameters);
	u8 mask[MATCH_LEN] __aligned(8) = {};
	struct flow_group *group;

	if (criteria & MLX5_MATCH_OUTER_HEADERS)
		memcpy(mask, given, misc);
	if (criteria & MLX5_MATCH_MISC_PARAMETERS)
		memcpy(mask + misc, given + misc, MATCH_LEN - misc);
	if (!table || !require(hca, cmd, first <= last && last < table->size) ||
	    !require(hca, cmd, !(criteria & ~CRITERIA) && mlx5_steering_can_match(mask)))
		return;
	LIST_FOREACH(group, &table->groups, entry)
		if (!require(hca, cmd, last < group->first || first > group->last))
			return;

	group = xzalloc(sizeof(*group));
	*group = (struct flow_group){ .id = first, .first = first, .last = last };
	memcpy(group->mask, mask, sizeof(mask));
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

static void add_destination(const struct flow_table *table, struct command *cmd, const void *given,
			    struct flow_rule *rule)
{
	u8 type = MLX5_GET(dest_format_struct, given, destination_type);
	u32 number = MLX5_GET(dest_format_struct, given, destination_id);
	struct hca *hca = table->object.hca;

	if (type == MLX5_IFC_FLOW_DESTINATION_TYPE_TIR) {
		if (require(hca, cmd, table->type == MLX5_FLOW_TABLE_TYPE_NIC_RX) &&
		    mlx5_object_lookup(hca, cmd, OBJECT_TIR, number))
			rule->tirs[rule->num_tirs++] = number;
	} else if (require(hca, cmd,
			   type == MLX5_IFC_FLOW_DESTINATION_TYPE_FLOW_TABLE && !rule->table) &&
		   mlx5_object_lookup(hca, cmd, OBJECT_FLOW_TABLE, number)) {
		rule->table = number;
	}
}

/* The list has the destinations, and then the counters. */
static bool parse_rule(const struct flow_table *table, struct command *cmd, const void *context,
		       struct flow_rule *rule)
{
	u32 destinations = MLX5_GET(flow_context, context, destination_list_size);
	u32 counters = MLX5_GET(flow_context, context, flow_counter_list_size);
	const void *next = MLX5_ADDR_OF(flow_context, context, destination);
	struct hca *hca = table->object.hca;

	rule->action = MLX5_GET(flow_context, context, action);
	rule->tag = MLX5_GET(flow_context, context, flow_tag);
	memcpy(rule->value, MLX5_ADDR_OF(flow_context, context, match_value), MATCH_LEN);
	if (!require(hca, cmd, !(rule->action & ~ACTIONS)) ||
	    !require(hca, cmd, destinations <= ARRAY_SIZE(rule->tirs) && counters <= 1))
		return false;

	for (; destinations--; next += MLX5_ST_SZ_BYTES(dest_format_struct))
		if (rule->action & MLX5_FLOW_CONTEXT_ACTION_FWD_DEST)
			add_destination(table, cmd, next, rule);
	if (counters && rule->action & MLX5_FLOW_CONTEXT_ACTION_COUNT) {
		rule->counter = MLX5_GET(flow_counter_list, next, flow_counter_id);
		mlx5_object_lookup(hca, cmd, OBJECT_FLOW_COUNTER, rule->counter);
	}
	return !cmd->status;
}

void mlx5_cmd_set_fte(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(set_fte_in, cmd->in, flow_context);
	u32 index = MLX5_GET(set_fte_in, cmd->in, flow_index);
	struct flow_table *table = named_table(hca, cmd);
	const struct flow_group *group;
	struct flow_rule rule = {};
	struct flow_entry *flow;

	group = table ? lookup_group(table, cmd, MLX5_GET(flow_context, context, group_id)) : NULL;
	if (!group || !require(hca, cmd, index >= group->first && index <= group->last) ||
	    !parse_rule(table, cmd, context, &rule))
		return;

	flow = find_entry(table, index);
	if (!flow) {
		flow = xzalloc(sizeof(*flow));
		LIST_INSERT_HEAD(&table->entries, flow, entry);
	}
	flow->index = index;
	flow->group = group;
	flow->rule = rule;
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

void mlx5_cmd_alloc_flow_counter(struct hca *hca, struct command *cmd)
{
	if (require(hca, cmd, !MLX5_GET(alloc_flow_counter_in, cmd->in, flow_counter_bulk)))
		mlx5_object_create(hca, cmd, sizeof(struct flow_counter));
}

void mlx5_cmd_query_flow_counter(struct hca *hca, struct command *cmd)
{
	void *out = MLX5_ADDR_OF(query_flow_counter_out, cmd->out, flow_statistics);
	u32 number = MLX5_GET(query_flow_counter_in, cmd->in, flow_counter_id);
	struct flow_counter *counter = mlx5_object_lookup(hca, cmd, OBJECT_FLOW_COUNTER, number);

	if (!counter ||
	    !require(hca, cmd, !MLX5_GET(query_flow_counter_in, cmd->in, num_of_counters)))
		return;
	MLX5_SET64(traffic_counter, out, packets, counter->traffic.packets);
	MLX5_SET64(traffic_counter, out, octets, counter->traffic.bytes);
	if (MLX5_GET(query_flow_counter_in, cmd->in, clear))
		counter->traffic = (struct traffic){};
}
