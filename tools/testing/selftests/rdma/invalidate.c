// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The only keys that a program can invalidate are those of its windows of type 2. */
#include "runner.h"
#include "window.h"

#define WINDOWS 4

static void local(struct rig *rig)
{
	struct window *window = window_open(rig, IBV_MW_TYPE_2);

	window_exercise(window);
	window_invalidate(window);
	window_expect_denied(window, window->offset);
	release(window->region->mr);
}

static void send_invalidating(struct message *msg, struct pair pair, uint32_t key, uint32_t length)
{
	message_init_at(msg, pair, IBV_WR_SEND_WITH_INV, DEFAULT_BUFFER / 2, 0, length);
	msg->wr.invalidate_rkey = key;
}

static void by_the_peer(struct rig *rig)
{
	struct window *window = window_open(rig, IBV_MW_TYPE_2);
	struct message msg;

	window_exercise(window);
	send_invalidating(&msg, window->pair, window->mw->rkey, 100);
	transfer(&msg, 1);
	window_expect_denied(window, window->offset);
	release(window->region->mr);
}

/* The key travels in the last packet.  That the next bind works shows that it arrived. */
static void with_each_size_of_message(struct rig *rig)
{
	const uint32_t lengths[] = { 0, 1, rig_mtu(rig), rig_mtu(rig) + 1, 3 * rig_mtu(rig) + 2 };
	struct window *window = window_open(rig, IBV_MW_TYPE_2);

	for (size_t i = 0; i < ARRAY_SIZE(lengths); i++) {
		struct message msg;

		doing("%u bytes", lengths[i]);
		send_invalidating(&msg, window->pair, window->mw->rkey, lengths[i]);
		if (lengths[i] && lengths[i] <= window->pair.from->cap.max_inline_data)
			msg.wr.send_flags |= IBV_SEND_INLINE;
		transfer(&msg, 1);
		window_bind(window);
		window_exercise(window);
	}
}

/* A storage protocol's reply: the data through the window, then the send that closes it. */
static void after_the_data(struct rig *rig)
{
	struct window *window = window_open(rig, IBV_MW_TYPE_2);

	for (int round = 0; round < 2 * DEFAULT_DEPTH; round++) {
		struct message msgs[2];

		doing("round %d", round);
		window_message(&msgs[0], window, window->offset, window->length);
		msgs[0].wr.send_flags = 0;
		send_invalidating(&msgs[1], window->pair, window->mw->rkey, 16);
		/* Without the fence, the window could close under a read that is being answered. */
		if (rig->opcode == IBV_WR_RDMA_READ)
			msgs[1].wr.send_flags |= IBV_SEND_FENCE;
		transfer(msgs, 2);
		window_bind(window);
	}
}

static void spares_other_windows(struct rig *rig)
{
	struct window *windows[WINDOWS] = { window_open(rig, IBV_MW_TYPE_2) };
	struct message msg;

	for (int i = 1; i < WINDOWS; i++) {
		windows[i] =
			window_create(windows[0]->pair, windows[0]->region, rig->pd, IBV_MW_TYPE_2);
		window_bind(windows[i]);
	}
	window_invalidate(windows[1]);
	send_invalidating(&msg, windows[2]->pair, windows[2]->mw->rkey, 1);
	transfer(&msg, 1);

	window_exercise(windows[0]);
	window_exercise(windows[3]);
}

/* Local and wire requests in random order, of which only some are signalled. */
static void among_unsignalled_requests(struct rig *rig)
{
	struct window *window = window_unbound(rig, IBV_MW_TYPE_2);
	struct pair back = pair_reversed(window->pair);
	bool bound = false;

	for (int round = 0; round < 40; round++) {
		unsigned int count = random_between(1, DEFAULT_DEPTH / 2);
		struct message *msgs = messages_create(back, count, 50);

		doing("round %d", round);
		messages_post_recv(msgs, count);
		for (unsigned int i = 0; i < count; i++) {
			bool last = i + 1 == count;

			msgs[i].wr.send_flags = 0;
			messages_send(&msgs[i], 1);
			if (!last && random_between(0, 1))
				continue;
			window->send_flags = last ? IBV_SEND_SIGNALED : 0;
			check_ok(bound ? window_post_invalidate(window, window->mw->rkey) :
					 window_post_bind(window));
			bound = !bound;
		}
		window_expect_done(window, bound ? IBV_WC_BIND_MW : IBV_WC_LOCAL_INV);
		messages_finish(msgs, count);
	}
	cq_expect_empty(back.from->qp->send_cq);
}

/* The specification calls this a memory management error, for which verbs has no one status. */
static void expect_local_refusal(struct window *window, uint32_t key)
{
	struct ibv_wc wc;

	check_ok(window_post_invalidate(window, key));
	wc = cq_wait(window->pair.to->qp->send_cq);
	check_eq(wc.wr_id, window->wr_id);
	check(wc.status != IBV_WC_SUCCESS && wc.status != IBV_WC_WR_FLUSH_ERR);
	endpoint_await_state(window->pair.to, IBV_QPS_ERR);
}

/* The responder may acknowledge the send before it looks at the key, so only its side counts. */
static void expect_remote_refusal(struct window *window, uint32_t key)
{
	struct message msg;
	struct ibv_wc wc;

	send_invalidating(&msg, window->pair, key, 0);
	messages_post(&msg, 1);
	wc = cq_wait(window->pair.to->qp->recv_cq);
	check_eq(wc.wr_id, message_recv_id(&msg));
	check(wc.status != IBV_WC_SUCCESS);
	endpoint_await_state(window->pair.to, IBV_QPS_ERR);
}

enum side {
	LOCALLY,
	REMOTELY,
};

/* The attempt is made on a pair of its own, as it breaks that pair. */
static void expect_refusal(struct rig *rig, const struct window *window, uint32_t key)
{
	struct window attempt = *window;

	attempt.pair = pair_open(rig, NULL);
	if (rig->argument == LOCALLY)
		expect_local_refusal(&attempt, key);
	else
		expect_remote_refusal(&attempt, key);
}

static void not_with_the_wrong_tag(struct rig *rig)
{
	struct window *window = window_open(rig, IBV_MW_TYPE_2);

	if (rig->argument == LOCALLY)
		expect_local_refusal(window, ibv_inc_rkey(window->mw->rkey));
	else
		expect_remote_refusal(window, ibv_inc_rkey(window->mw->rkey));
}

static void not_a_window_of_type_1(struct rig *rig)
{
	struct window *window;

	require_windows(rig, IBV_MW_TYPE_2);
	window = window_open(rig, IBV_MW_TYPE_1);
	expect_refusal(rig, window, window->mw->rkey);
	window_exercise(window);
}

static void not_an_ordinary_region(struct rig *rig)
{
	struct window *window = window_unbound(rig, IBV_MW_TYPE_2);

	expect_refusal(rig, window, window->pair.to->buffer->mr->rkey);
	pair_exercise(window->pair);
}

static void not_from_another_pd(struct rig *rig)
{
	struct window *window = window_open(rig, IBV_MW_TYPE_2);

	rig->pd = pd_create(rig);
	expect_refusal(rig, window, window->mw->rkey);
	window_exercise(window);
}

static const struct test_argument sides[] = {
	{ "local", LOCALLY },
	{ "remote", REMOTELY },
	{},
};

static const struct test_case cases[] = {
	CASE_FOR(local, RC_WRITE | RC_READ | RC_FETCH_ADD),
	CASE_FOR(by_the_peer, RC_WRITE | RC_READ),
	CASE(with_each_size_of_message),
	CASE_FOR(after_the_data, RC_WRITE | RC_READ),
	CASE(spares_other_windows),
	CASE_FOR(among_unsignalled_requests, RC_SEND | RC_WRITE | RC_READ),
	CASE_WITH(not_with_the_wrong_tag, sides, 0),
	CASE_WITH(not_a_window_of_type_1, sides, 0),
	CASE_WITH(not_an_ordinary_region, sides, 0),
	CASE_WITH(not_from_another_pd, sides, 0),
	{},
};

const struct test_program program = {
	.purpose = "Invalidating a key, by a local request or by the peer's send.",
	.cases = cases,
};
