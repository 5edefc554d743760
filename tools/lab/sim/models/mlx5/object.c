// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What all objects have: a number, an owner, and others that they keep alive. */
#include "models/mlx5/eth.h"

/**
 * struct object_class - one kind of object
 * @name: for the log
 * @table: the kind whose numbers it shares, or its own
 * @first: the lower numbers have a meaning of their own
 * @log_max: of the table
 * @release: NULL, or frees what one holds. It may have been built only in part.
 */
static const struct object_class {
	const char *name;
	enum object_kind table;
	u32 first;
	u8 log_max;
	void (*release)(struct object *object);
} classes[NUM_OBJECT_KINDS] = {
	[OBJECT_QP] = { "QP", OBJECT_QP, 2, 18, mlx5_qp_release },
	[OBJECT_DCT] = { "DCT", OBJECT_QP, 2, 18, mlx5_dct_release },
	[OBJECT_SQ] = { "SQ", OBJECT_QP, 2, 18, mlx5_sq_release },
	[OBJECT_FLOW_TABLE] = { "flow table", OBJECT_FLOW_TABLE, 1, 12, mlx5_flow_table_release },
	[OBJECT_FLOW_COUNTER] = { "flow counter", OBJECT_FLOW_COUNTER, 1, 12, NULL },
	[OBJECT_TIR] = { "TIR", OBJECT_TIR, 1, 12, NULL },
	[OBJECT_RQT] = { "RQT", OBJECT_RQT, 1, 12, NULL },
	[OBJECT_RQ] = { "RQ", OBJECT_RQ, 1, 12, mlx5_rq_release },
	[OBJECT_TIS] = { "TIS", OBJECT_TIS, 1, 12, NULL },
	[OBJECT_RMP] = { "RMP", OBJECT_RMP, 1, 18, mlx5_srq_release },
	[OBJECT_XRC_SRQ] = { "XRC SRQ", OBJECT_RMP, 1, 18, mlx5_srq_release },
	[OBJECT_CQ] = { "CQ", OBJECT_CQ, 1, 18, mlx5_cq_release },
	[OBJECT_EQ] = { "EQ", OBJECT_EQ, 1, 6, mlx5_eq_release },
	[OBJECT_MKEY] = { "key", OBJECT_MKEY, 16, 20, mlx5_mkey_release },
	[OBJECT_UMEM] = { "UMEM", OBJECT_UMEM, 1, 18, mlx5_umem_release },
	[OBJECT_PD] = { "PD", OBJECT_PD, 1, 18, NULL },
	[OBJECT_XRCD] = { "XRC domain", OBJECT_XRCD, 1, 18, NULL },
	[OBJECT_TRANSPORT_DOMAIN] = { "transport domain", OBJECT_TRANSPORT_DOMAIN, 1, 16, NULL },
	[OBJECT_Q_COUNTER] = { "counter set", OBJECT_Q_COUNTER, 1, 8, NULL },
	[OBJECT_UAR] = { "UAR", OBJECT_UAR, 8, LOG_UAR_SPACE - MLX5_ADAPTER_PAGE_SHIFT, NULL },
	[OBJECT_UCTX] = { "context", OBJECT_UCTX, 1, 15, NULL },
};

static struct object_table *table_of(struct hca *hca, enum object_kind kind)
{
	return &hca->tables[classes[kind].table];
}

u8 mlx5_objects_log_max(const struct hca *hca, enum object_kind kind)
{
	return __builtin_ctz(hca->tables[classes[kind].table].size);
}

void mlx5_objects_init(struct hca *hca)
{
	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++)
		sparse_init(&hca->tables[kind].objects, sizeof(struct object *),
			    BIT(classes[kind].log_max));
}

void mlx5_objects_resize(struct hca *hca)
{
	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++) {
		u32 size = BIT(classes[kind].log_max);

		hca->tables[kind].last = 0;
		hca->tables[kind].size = kind == OBJECT_MKEY ? device_regions(&hca->device, size) :
							       device_queues(&hca->device, size);
	}
}

void *mlx5_object_find(struct hca *hca, enum object_kind kind, u32 number)
{
	struct object **slot = sparse_peek(&table_of(hca, kind)->objects, number);

	return slot && *slot && (*slot)->kind == kind ? *slot : NULL;
}

/* The kernel may name any object, and a context only its own and the shared ones. */
void *mlx5_object_lookup(struct hca *hca, struct command *cmd, enum object_kind kind, u32 number)
{
	struct object *object = mlx5_object_find(hca, kind, number);

	if (object &&
	    (!cmd->uid || object->uid == cmd->uid || object->uid == MLX5_SHARED_RESOURCE_UID))
		return object;
	mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_ERR, "context %u has no %s %#x", cmd->uid,
		    classes[kind].name, number);
	return NULL;
}

/* Numbers go round, so that a stale one is more likely to name nothing than a stranger. */
void *mlx5_object_create(struct hca *hca, struct command *cmd, size_t size)
{
	struct object_table *table = table_of(hca, cmd->kind);
	u32 first = classes[cmd->kind].first;
	struct object **slot, *object;

	if (first + table->count >= table->size) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_LIM_ERR, "every number is taken");
		return NULL;
	}
	do {
		table->last = max((table->last + 1) % table->size, first);
		slot = sparse_at(&table->objects, table->last);
	} while (*slot);

	object = xzalloc(size);
	*object = (struct object){
		.hca = hca, .kind = cmd->kind, .number = table->last, .uid = cmd->uid
	};
	*slot = object;
	table->count++;
	cmd->object = object;

	/* Every command that makes an object returns its number in this place. */
	MLX5_SET(create_qp_out, cmd->out, qpn, object->number);
	return object;
}

/* Returns an object, which cannot be destroyed from now until @user is. */
void *mlx5_object_use(struct object *user, struct command *cmd, enum object_kind kind, u32 number)
{
	struct object *object = mlx5_object_lookup(user->hca, cmd, kind, number);

	if (object) {
		assert(user->num_used < ARRAY_SIZE(user->used));
		user->used[user->num_used++] = object;
		object->users++;
	}
	return object;
}

void mlx5_object_destroy(struct object *object)
{
	struct object_table *table = table_of(object->hca, object->kind);

	if (classes[object->kind].release)
		classes[object->kind].release(object);
	while (object->num_used)
		object->used[--object->num_used]->users--;
	*(struct object **)sparse_at(&table->objects, object->number) = NULL;
	table->count--;
	free(object);
}

void mlx5_objects_destroy(struct hca *hca)
{
	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++) {
		struct object_table *table = &hca->tables[kind];
		struct object **slot;

		for (u64 number = 0;
		     table->count && (slot = sparse_next(&table->objects, &number));)
			mlx5_object_destroy(*slot);
	}
}

void mlx5_cmd_alloc(struct hca *hca, struct command *cmd)
{
	mlx5_object_create(hca, cmd, sizeof(struct object));
}

void mlx5_cmd_destroy(struct hca *hca, struct command *cmd)
{
	struct object *object = cmd->object;

	if (cmd->uid && cmd->uid != object->uid)
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_ERR, "%#x is shared", object->number);
	else if (object->users)
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_STATE_ERR, "%#x is in use",
			    object->number);
	else
		mlx5_object_destroy(object);
}
