// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A device hands its own multicast packets to its attached QPs, so these cases
 * need no group in the subnet.  They use the highest multicast LID, which a
 * subnet manager hands out last: switches drop the packets.
 */
#include "message.h"
#include "runner.h"

#define MOST_GROUPS 400
#define MOST_MEMBERS 64
#define MULTICAST_QPN 0xffffff
#define UNROUTED_MLID 0xfffe
#define LENGTH 50

struct group {
	union ibv_gid gid;
	struct ibv_ah *ah;
};

static void require_multicast(const struct rig *rig)
{
	if (!rig->device.max_mcast_grp)
		skip("the device has no multicast");
	if (rig_is_roce(rig))
		skip("RoCE multicast needs a group on the IP network");
}

static struct group group_create(struct rig *rig)
{
	struct ibv_ah_attr attr = {
		.dlid = UNROUTED_MLID,
		.port_num = rig->port_num,
		.is_global = 1,
		.grh.sgid_index = rig->gid_index,
	};
	union ibv_gid *gid = &attr.grh.dgid;

	/* Transient, and of link-local scope. */
	random_fill(gid, sizeof(*gid));
	gid->raw[0] = 0xff;
	gid->raw[1] = 0x12;
	return (struct group){ *gid, ah_create(rig->pd, &attr) };
}

static struct endpoint *member_create(struct rig *rig)
{
	struct endpoint *ep = endpoint_create(rig, &(struct endpoint_config){ .buffer = 4096 });

	endpoint_start(ep);
	return ep;
}

static int attach(struct endpoint *ep, const struct group *group)
{
	return ibv_attach_mcast(ep->qp, &group->gid, UNROUTED_MLID);
}

static int detach(struct endpoint *ep, const struct group *group)
{
	return ibv_detach_mcast(ep->qp, &group->gid, UNROUTED_MLID);
}

/* A receive that stays posted for as long as @member gets nothing. */
static struct message *listener_create(struct endpoint *sender, struct endpoint *member)
{
	struct message *msg = messages_create((struct pair){ sender, member }, 1, LENGTH);

	messages_post_recv(msg, 1);
	return msg;
}

/* Returns once the packet has left; the data is in the first slot of the sender's buffer. */
static void send_to(struct endpoint *sender, const struct group *group)
{
	struct message msg;

	message_init_at(&msg, (struct pair){ sender, sender }, IBV_WR_SEND, 0, 0, LENGTH);
	msg.wr.wr.ud.ah = group->ah;
	msg.wr.wr.ud.remote_qpn = MULTICAST_QPN;
	messages_send(&msg, 1);
	message_expect_sent(&msg);
}

static void expect_heard(struct message *listener, const struct group *group)
{
	const struct ibv_grh *grh = (struct ibv_grh *)listener->pair.to->buffer->mem;

	message_expect_received(listener);
	check(listener->received.wc_flags & IBV_WC_GRH);
	check(!memcmp(&grh->dgid, &group->gid, sizeof(group->gid)));
	message_replay(listener);
	messages_verify(listener, 1);
	messages_post_recv(listener, 1);
}

static void attach_and_detach(struct rig *rig)
{
	struct endpoint *sender, *member;
	struct message *listener;
	struct group group;

	require_multicast(rig);
	group = group_create(rig);
	sender = member_create(rig);
	member = member_create(rig);
	listener = listener_create(sender, member);
	check(detach(member, &group));

	/* Attaching twice gives one copy, and takes one detach to undo. */
	check_ok(attach(member, &group));
	check_ok(attach(member, &group));
	check_err(try_release(member->qp), EBUSY);
	send_to(sender, &group);
	expect_heard(listener, &group);

	check_ok(detach(member, &group));
	send_to(sender, &group);
	cq_expect_empty(member->qp->recv_cq);
}

/*
 * A stray delivery from a detached group would take the receive that is meant
 * for the next attached one, whose GID and data are then found wrong.
 */
static void check_groups(struct message *listener, const struct group *groups, const bool *attached,
			 unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		doing("group %u, %s", i, attached[i] ? "attached" : "detached");
		send_to(listener->pair.from, &groups[i]);
		if (attached[i])
			expect_heard(listener, &groups[i]);
	}
	cq_expect_empty(listener->pair.to->qp->recv_cq);
}

/* 400 random groups give about 19 collisions in 4096 hash buckets. */
static void many_groups(struct rig *rig)
{
	const int stages = 4;
	unsigned int count = MIN(rig->device.max_mcast_grp / 2, MOST_GROUPS), order[MOST_GROUPS];
	struct group groups[MOST_GROUPS];
	struct message *listener;
	struct endpoint *member;
	bool attached[MOST_GROUPS] = {};

	require_multicast(rig);
	member = member_create(rig);
	listener = listener_create(member_create(rig), member);
	for (unsigned int i = 0; i < count; i++)
		groups[i] = group_create(rig);

	/* All join; a random half changes sides, twice; all leave. */
	for (int stage = 0; stage < stages; stage++) {
		random_shuffle(order, count);
		for (unsigned int n = 0; n < count; n++) {
			unsigned int i = order[n];
			bool wanted = stage == 0 || (stage < stages - 1 && n % 2);

			doing("stage %d, group %u", stage, i);
			if (wanted != attached[i])
				check_ok((wanted ? attach : detach)(member, &groups[i]));
			attached[i] = wanted;
		}
		check_groups(listener, groups, attached, count);
	}
}

static void many_members(struct rig *rig)
{
	unsigned int count = MIN(rig->device.max_mcast_qp_attach, MOST_MEMBERS),
		     order[MOST_MEMBERS];
	struct message *listeners[MOST_MEMBERS];
	struct endpoint *sender;
	struct group group;

	require_multicast(rig);
	group = group_create(rig);
	sender = member_create(rig);
	for (unsigned int i = 0; i < count; i++) {
		listeners[i] = listener_create(sender, member_create(rig));
		check_ok(attach(listeners[i]->pair.to, &group));
	}
	if ((int)count == rig->device.max_mcast_qp_attach)
		check(attach(sender, &group));

	random_shuffle(order, count);
	for (unsigned int gone = 0; gone < count; gone++) {
		doing("%u of %u members detached", gone, count);
		send_to(sender, &group);
		for (unsigned int n = gone; n < count; n++)
			expect_heard(listeners[order[n]], &group);
		check_ok(detach(listeners[order[gone]]->pair.to, &group));
	}

	send_to(sender, &group);
	sleep_ms(QUIET_MS);
	for (unsigned int i = 0; i < count; i++) {
		struct ibv_wc wc;

		check_eq(ibv_poll_cq(listeners[i]->pair.to->qp->recv_cq, 1, &wc), 0);
	}
}

static const struct test_case cases[] = {
	CASE_FOR(attach_and_detach, UD_SEND),
	CASE_FOR(many_groups, UD_SEND),
	CASE_FOR(many_members, UD_SEND),
	{},
};

const struct test_program program = {
	.purpose = "Multicast groups: who gets a packet as members come and go.",
	.cases = cases,
};
