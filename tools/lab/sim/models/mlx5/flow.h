/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Flow tables, as their commands build them and as frames pass through them. */
#ifndef WEFT_SIM_MLX5_FLOW_H
#define WEFT_SIM_MLX5_FLOW_H

#include "models/mlx5/eth.h"

/* The outer headers and the miscellaneous fields, which come first in a match */
#define MATCH_LEN MLX5_BYTE_OFF(fte_match_param, inner_headers)

/* The entries in a range of a table share a mask. */
struct flow_group {
	u32 id;
	u32 first;
	u32 last;
	u8 mask[MATCH_LEN];

	LIST_ENTRY(flow_group) entry;
};

struct flow_rule {
	u8 value[MATCH_LEN];
	u32 action;
	u32 tag;
	u32 counter; /* this and the next are 0 for none */
	u32 table;
	u32 num_tirs;
	u32 tirs[BIT(LOG_MAX_DESTINATIONS)];
};

struct flow_entry {
	u32 index;
	const struct flow_group *group;
	struct flow_rule rule;

	LIST_ENTRY(flow_entry) entry;
};

struct flow_table {
	struct object object;
	u8 type;
	u8 level;
	u32 size;
	u32 miss_table; /* or 0 */
	LIST_HEAD(, flow_group) groups;
	LIST_HEAD(, flow_entry) entries;
};

struct flow_counter {
	struct object object;
	struct traffic traffic;
};

/* steering.c */
bool mlx5_steering_can_match(const u8 mask[MATCH_LEN]);

#endif
