// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Multicast groups. The chip takes every multicast packet that the switch sends it.
 */
#include <linux/jhash.h>

#include "qp.h"

/* A group is its members: those of one bucket that have its GID and LID. */
struct hfi_mcast_member {
	struct hlist_node link;
	union ib_gid gid;
	u16 lid;
	struct hfi_qp *qp;
	struct rcu_head rcu;
};

static u32 hfi_mcast_hash(const union ib_gid *gid)
{
	return jhash(gid, sizeof(*gid), 0);
}

static bool hfi_mcast_matches(const struct hfi_mcast_member *member, const union ib_gid *gid,
			      u16 lid)
{
	return member->lid == lid && !memcmp(&member->gid, gid, sizeof(*gid));
}

/* Under RCU. The packet has a GRH. */
void hfi_mcast_deliver(struct hfi_port *port, const struct hfi_rx *rx)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(port->dev->ibdev);
	struct hfi_mcast_member *member;

	hash_for_each_possible_rcu(ib->mcast, member, link, hfi_mcast_hash(&rx->grh->dgid))
		if (hfi_mcast_matches(member, &rx->grh->dgid, ib_get_dlid(rx->hdr)))
			hfi_qp_deliver(member->qp, port, rx);
}

/* Returns the QP's membership of a group or NULL, and counts the group's other members. */
static struct hfi_mcast_member *hfi_mcast_find(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid,
					       int *others)
{
	struct hfi_mcast_member *member, *found = NULL;

	*others = 0;
	hash_for_each_possible(to_hfi_ibdev(ibqp->device)->mcast, member, link,
			       hfi_mcast_hash(gid)) {
		if (!hfi_mcast_matches(member, gid, lid))
			continue;
		if (member->qp == to_hfi_qp(ibqp))
			found = member;
		else
			++*others;
	}
	return found;
}

static int hfi_mcast_add(struct ib_qp *ibqp, const union ib_gid *gid, u16 lid, int others)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibqp->device);
	struct hfi_mcast_member *member;

	if (others ? others == ib->ibdev.attrs.max_mcast_qp_attach :
		     ib->mcast_groups == ib->ibdev.attrs.max_mcast_grp) {
		ibdev_dbg(&ib->ibdev, "too many multicast groups, or members of this one\n");
		return -ENOMEM;
	}
	member = kmalloc(sizeof(*member), GFP_KERNEL_ACCOUNT);
	if (!member)
		return -ENOMEM;
	*member = (struct hfi_mcast_member){ .gid = *gid, .lid = lid, .qp = to_hfi_qp(ibqp) };
	hash_add_rcu(ib->mcast, &member->link, hfi_mcast_hash(gid));
	ib->mcast_groups += !others;
	return 0;
}

static int hfi_attach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibqp->device);
	int others, err = 0;

	mutex_lock(&ib->mcast_lock);
	if (!hfi_mcast_find(ibqp, gid, lid, &others))
		err = hfi_mcast_add(ibqp, gid, lid, others);
	mutex_unlock(&ib->mcast_lock);
	return err;
}

static int hfi_detach_mcast(struct ib_qp *ibqp, union ib_gid *gid, u16 lid)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibqp->device);
	struct hfi_mcast_member *member;
	int others;

	mutex_lock(&ib->mcast_lock);
	member = hfi_mcast_find(ibqp, gid, lid, &others);
	if (member) {
		hash_del_rcu(&member->link);
		ib->mcast_groups -= !others;
	}
	mutex_unlock(&ib->mcast_lock);

	if (!member) {
		ibdev_dbg(&ib->ibdev, "QP %u is not in the group %pI6\n", ibqp->qp_num, gid);
		return -EINVAL;
	}
	kfree_rcu(member, rcu);
	return 0;
}

const struct ib_device_ops hfi_mcast_ops = {
	.attach_mcast = hfi_attach_mcast,
	.detach_mcast = hfi_detach_mcast,
};
