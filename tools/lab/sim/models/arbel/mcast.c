// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The multicast table, in ICM: the device picks a group's bucket, and software keeps the chains. */
#include "models/arbel/hca.h"

size_t mgm_size(const struct hca *hca)
{
	return BIT(be16toh(hca->setup.log_mgm_size));
}

static u32 num_mgms(const struct hca *hca)
{
	return BIT(hca->setup.log_mgms);
}

static u64 mgm_address(const struct hca *hca, u32 index)
{
	return be64toh(hca->setup.mgm_base) + index * mgm_size(hca);
}

/* Groups that differ only in byte order collide, so that a test can fill a chain at will. */
static u32 bucket_of(const struct hca *hca, const u8 *gid)
{
	u32 sum = 0;

	for (int i = 0; i < IB_GID_LEN; i++)
		sum += gid[i];
	return sum % be16toh(hca->setup.mgm_buckets);
}

unsigned int mcast_members(struct hca *hca, const u8 *gid, u32 qpns[MAX_MGM_MEMBERS])
{
	__be32 entry[MAX_MGM_SIZE / sizeof(__be32)];
	const struct arbel_mgm *mgm = (const struct arbel_mgm *)entry;
	size_t slots = (mgm_size(hca) - sizeof(*mgm)) / sizeof(__be32);
	u32 index = bucket_of(hca, gid);
	unsigned int count = 0;

	for (u32 steps = 0;; steps++) {
		if (index >= num_mgms(hca) || steps == num_mgms(hca))
			return refuse(hca, 0, "multicast-chain",
				      "the chain of bucket %u loops or leaves the table",
				      bucket_of(hca, gid));
		if (!icm_read(hca, mgm_address(hca, index), entry, mgm_size(hca), "multicast"))
			return 0;
		if (!memcmp(mgm->gid, gid, IB_GID_LEN))
			break;
		index = be32_get(mgm->next, ARBEL_MGM_NEXT);
		if (!index)
			return 0;
	}

	while (count < slots && be32toh(mgm->members[count]) & ARBEL_MGM_MEMBER_VALID) {
		qpns[count] = be32_get(mgm->members[count], ARBEL_NUMBER);
		count++;
	}
	return count;
}

static bool mgm_exists(struct hca *hca, const struct command *cmd)
{
	if (cmd->in_modifier >= num_mgms(hca))
		return refuse(hca, false, "parameter", "%s of entry %u", cmd->name,
			      cmd->in_modifier);
	return true;
}

enum arbel_status cmd_read_mgm(struct hca *hca, struct command *cmd)
{
	cmd->out_len = mgm_size(hca);
	if (!mgm_exists(hca, cmd) || !icm_read(hca, mgm_address(hca, cmd->in_modifier), &cmd->out,
					       cmd->out_len, "multicast"))
		return ARBEL_STATUS_BAD_INDEX;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_write_mgm(struct hca *hca, struct command *cmd)
{
	if (!mgm_exists(hca, cmd) ||
	    !icm_write(hca, mgm_address(hca, cmd->in_modifier), &cmd->in, cmd->in_len, "multicast"))
		return ARBEL_STATUS_BAD_INDEX;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_mgid_hash(struct hca *hca, struct command *cmd)
{
	cmd->result = bucket_of(hca, cmd->in.bytes);
	return ARBEL_STATUS_OK;
}
