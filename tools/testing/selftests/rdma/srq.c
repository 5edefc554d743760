// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"
#include "runner.h"

#define SHARERS 5
#define SRQ_SENDS (RC_SEND | UD_SEND)

static struct pair pair_on_srq(struct rig *rig, struct ibv_srq *srq)
{
	return pair_join(endpoint_create(rig, NULL),
			 endpoint_create(rig_far(rig), &(struct endpoint_config){ .srq = srq }));
}

static struct ibv_srq_attr query(struct ibv_srq *srq)
{
	struct ibv_srq_attr attr;

	check_ok(ibv_query_srq(srq, &attr));
	return attr;
}

static void send_one_by_one(struct message *msgs, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		messages_send(&msgs[i], 1);
		messages_finish(&msgs[i], 1);
	}
}

static void holds_what_was_granted(struct rig *rig)
{
	static const uint32_t depths[] = { 1, 7, 8, 100 };

	for (size_t i = 0; i < ARRAY_SIZE(depths); i++) {
		struct ibv_srq_attr attr = { .max_wr = depths[i], .max_sge = 1 };
		struct ibv_srq *srq = check_ptr(try_srq_create(rig, &attr));
		struct message *msgs = messages_create(pair_on_srq(rig, srq), attr.max_wr + 1, 20);
		struct ibv_recv_wr *bad = NULL, extra = message_recv_wr(&msgs[attr.max_wr]);

		doing("asked for %u, granted %u", depths[i], attr.max_wr);
		check(attr.max_wr >= depths[i]);
		check_eq(query(srq).max_wr, attr.max_wr);
		check_eq(query(srq).max_sge, attr.max_sge);

		for (int lap = 0; lap < 2; lap++) {
			messages_post_recv(msgs, attr.max_wr);
			check(ibv_post_srq_recv(srq, &extra, &bad));
			check(bad == &extra);
			send_one_by_one(msgs, attr.max_wr);
		}
	}
}

/*
 * Each QP has its own CQ, and they are polled in random order, so that the
 * entries of the SRQ come free in another order than they were taken.
 */
static void completions_out_of_order(struct rig *rig)
{
	struct ibv_srq *srq = srq_create(rig, SHARERS + 2);
	struct message msgs[SHARERS];
	struct pair pairs[SHARERS];
	unsigned int order[SHARERS];

	for (int qp = 0; qp < SHARERS; qp++)
		pairs[qp] = pair_on_srq(rig, srq);

	for (int round = 0; round < 20; round++) {
		doing("round %d", round);
		for (int qp = 0; qp < SHARERS; qp++) {
			message_init_at(&msgs[qp], pairs[qp], rig->opcode, 0, 0,
					pair_clamp(pairs[qp], random_between(1, 5000)));
			messages_post_recv(&msgs[qp], 1);
		}
		for (int qp = 0; qp < SHARERS; qp++) {
			messages_send(&msgs[qp], 1);
			message_expect_sent(&msgs[qp]);
		}

		random_shuffle(order, SHARERS);
		for (int i = 0; i < SHARERS; i++) {
			message_expect_received(&msgs[order[i]]);
			message_replay(&msgs[order[i]]);
		}
		messages_verify(msgs, SHARERS);
	}
}

static void empty_means_not_ready(struct rig *rig)
{
	struct pair pair = pair_on_srq(rig, srq_create(rig, 4));
	struct message *msg = messages_create(pair, 1, 100);

	messages_send(msg, 1);
	cq_expect_empty(pair.from->qp->send_cq);
	messages_post_recv(msg, 1);
	messages_finish(msg, 1);
}

static void limit_event(struct rig *rig)
{
	const int posted = 10;
	const int limit = 4;
	struct ibv_srq *srq = srq_create(rig, DEFAULT_DEPTH);
	struct message *msgs = messages_create(pair_on_srq(rig, srq), posted, 20);

	for (int round = 0; round < 2; round++) {
		struct ibv_srq_attr attr = { .srq_limit = limit };

		doing("round %d", round);
		messages_post_recv(msgs, posted);
		check_ok(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT));
		check_eq(query(srq).srq_limit, limit);

		send_one_by_one(msgs, posted - limit);
		check(!rig_wait_event(rig, IBV_EVENT_SRQ_LIMIT_REACHED, srq, QUIET_MS));
		send_one_by_one(&msgs[posted - limit], 1);
		rig_expect_event(rig, IBV_EVENT_SRQ_LIMIT_REACHED, srq);

		/* The event disarms the limit. */
		check_eq(query(srq).srq_limit, 0);
		send_one_by_one(&msgs[posted - limit + 1], limit - 1);
		check(!rig_wait_event(rig, IBV_EVENT_SRQ_LIMIT_REACHED, srq, QUIET_MS));
	}
}

static void limit_above_depth(struct rig *rig)
{
	struct ibv_srq *srq = srq_create(rig, DEFAULT_DEPTH);
	struct ibv_srq_attr attr = { .srq_limit = query(srq).max_wr + 1 };

	check_err(ibv_modify_srq(srq, &attr, IBV_SRQ_LIMIT), EINVAL);
	check_eq(query(srq).srq_limit, 0);
}

/* A QP in error reports that it is done with the SRQ, whose requests stay for the others. */
static void last_wqe_event(struct rig *rig)
{
	struct ibv_srq *srq = srq_create(rig, DEFAULT_DEPTH);
	struct pair failing = pair_on_srq(rig, srq), healthy = pair_on_srq(rig, srq);
	struct message *msgs = messages_create(healthy, 3, 100);

	pair_exercise(failing);
	messages_post_recv(msgs, 3);
	endpoint_move(failing.to, IBV_QPS_ERR);
	rig_expect_event(rig, IBV_EVENT_QP_LAST_WQE_REACHED, failing.to->qp);
	cq_expect_empty(failing.to->qp->recv_cq);

	release(failing.to->qp);
	send_one_by_one(msgs, 3);
}

static void qp_takes_no_receives_of_its_own(struct rig *rig)
{
	struct pair pair = pair_on_srq(rig, srq_create(rig, 4));
	struct ibv_recv_wr *bad = NULL, wr = message_recv_wr(messages_create(pair, 1, 100));

	check(ibv_post_recv(pair.to->qp, &wr, &bad));
	check(bad == &wr);
	pair_exercise(pair);
}

static const struct test_case cases[] = {
	CASE_FOR(holds_what_was_granted, SRQ_SENDS),
	CASE_FOR(completions_out_of_order, RC_SEND | RC_WRITE_IMM),
	CASE_FOR(empty_means_not_ready, RC_SEND),
	CASE_FOR(limit_event, SRQ_SENDS),
	CASE(limit_above_depth),
	CASE_FOR(last_wqe_event, SRQ_SENDS),
	CASE_FOR(qp_takes_no_receives_of_its_own, RC_SEND),
	{},
};

const struct test_program program = {
	.purpose = "Shared receive queues and their events.",
	.cases = cases,
};
