// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Multicast groups, which exist for as long as they have members. */
#include "models/mlx5/qp.h"

struct mcast_group {
	u8 gid[IB_GID_LEN];
	unsigned int count;
	struct qp *members[MAX_GROUP_MEMBERS];

	LIST_ENTRY(mcast_group) entry;
};

static struct mcast_group *find_group(struct hca *hca, const u8 *gid)
{
	struct mcast_group *group;

	LIST_FOREACH(group, &hca->groups, entry)
		if (!memcmp(group->gid, gid, IB_GID_LEN))
			break;
	return group;
}

static struct qp **find_member(struct mcast_group *group, const struct qp *qp)
{
	for (unsigned int i = 0; group && i < group->count; i++)
		if (group->members[i] == qp)
			return &group->members[i];
	return NULL;
}

void mlx5_cmd_attach_to_mcg(struct hca *hca, struct command *cmd)
{
	const u8 *gid = MLX5_ADDR_OF(attach_to_mcg_in, cmd->in, multicast_gid);
	struct mcast_group *group = find_group(hca, gid);
	struct qp *qp = cmd->object;

	if (!require(hca, cmd, qp->type == MLX5_QPC_ST_UD) || find_member(group, qp))
		return;
	if (group ? group->count == MAX_GROUP_MEMBERS : hca->num_groups == BIT(LOG_MAX_GROUPS)) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_LIM_ERR, "the table is full");
		return;
	}

	if (!group) {
		group = xzalloc(sizeof(*group));
		memcpy(group->gid, gid, IB_GID_LEN);
		LIST_INSERT_HEAD(&hca->groups, group, entry);
		hca->num_groups++;
	}
	group->members[group->count++] = qp;
}

static bool leave(struct mcast_group *group, struct qp *qp)
{
	struct qp **member = find_member(group, qp);

	if (!member)
		return false;
	*member = group->members[--group->count];
	if (!group->count) {
		LIST_REMOVE(group, entry);
		qp->object.hca->num_groups--;
		free(group);
	}
	return true;
}

void mlx5_cmd_detach_from_mcg(struct hca *hca, struct command *cmd)
{
	const u8 *gid = MLX5_ADDR_OF(detach_from_mcg_in, cmd->in, multicast_gid);

	if (!leave(find_group(hca, gid), cmd->object))
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_ERR, "the QP is not a member");
}

void mlx5_mcast_leave_all(struct qp *qp)
{
	for (struct mcast_group *group = LIST_FIRST(&qp->object.hca->groups), *next; group;
	     group = next) {
		next = LIST_NEXT(group, entry);
		leave(group, qp);
	}
}

void mlx5_mcast_receive(struct hca *hca, const u8 *gid, const struct tp_arrival *arrival)
{
	const struct mcast_group *group = find_group(hca, gid);
	const struct origin *origin = arrival->link;

	for (unsigned int i = 0; group && i < group->count; i++) {
		struct qp *qp = group->members[i];
		bool own = origin->local && arrival->header.source_qpn == qp->object.number;

		if (!own || !MLX5_GET(qpc, qp->context, block_lb_mc))
			mlx5_qp_receive(qp, arrival);
	}
}
