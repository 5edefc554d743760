// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Several connections share two CQs, and a random history of everything that touches a queue is
 * played on them. Each request must complete once, in order and with its data, or be abandoned.
 */
#include "message.h"
#include "provider_verbs.h"
#include "runner.h"

#define STEPS 1500
#define LINKS 3
#define DEPTH 8
#define SLOT 256
#define SEGMENTS 3
/* Twice what can be outstanding, since completions of abandoned requests may stay. */
#define CQ_SIZE (2 * LINKS * DEPTH)

struct link {
	struct pair pair;
	struct message msgs[DEPTH];
	/* How many messages have been posted, completed at each end, and checked. */
	unsigned int posted, sent, received, retired;
	/* Its QPs are in the error state. */
	bool failed;
};

static struct link links[LINKS];
static struct ibv_cq *send_cq, *recv_cq;

static struct message *message_at(struct link *link, unsigned int counter)
{
	return &link->msgs[counter % DEPTH];
}

static bool coin(void)
{
	return random_between(0, 1);
}

static void check_slot(struct region *region, unsigned int counter)
{
	size_t offset = counter % DEPTH * SLOT;

	check(!memcmp(region->mem + offset, region->expected + offset, SLOT));
}

static void retire(struct link *link)
{
	while (link->received != link->posted &&
	       !opcode_consumes_receive(message_at(link, link->received)->wr.opcode))
		link->received++;

	for (; link->retired < MIN(link->sent, link->received); link->retired++) {
		if (link->failed)
			continue;
		message_replay(message_at(link, link->retired));
		check_slot(link->pair.from->buffer, link->retired);
		check_slot(link->pair.to->buffer, link->retired);
	}
}

static void take_send(struct link *link, const struct ibv_wc *wc)
{
	struct message *msg;

	for (;;) {
		check(link->sent != link->posted);
		msg = message_at(link, link->sent++);
		if (msg->wr.wr_id == wc->wr_id)
			break;
		check(!(msg->wr.send_flags & IBV_SEND_SIGNALED));
	}
	if (link->failed && wc->status == IBV_WC_WR_FLUSH_ERR)
		return;
	check(msg->wr.send_flags & IBV_SEND_SIGNALED);
	message_check_sent(msg, wc);
}

static void take_recv(struct link *link, const struct ibv_wc *wc)
{
	struct message *msg;

	check(link->received != link->posted);
	msg = message_at(link, link->received++);
	check_eq(wc->wr_id, message_recv_id(msg));
	if (link->failed && wc->status == IBV_WC_WR_FLUSH_ERR)
		return;

	check_eq(wc->status, IBV_WC_SUCCESS);
	check_eq(wc->byte_len, msg->remote.count ? msg->remote.sge->length : 0);
	check_eq(!!(wc->wc_flags & IBV_WC_WITH_IMM), opcode_has_immediate(msg->wr.opcode));
	if (wc->wc_flags & IBV_WC_WITH_IMM)
		check_eq(wc->imm_data, msg->wr.imm_data);
}

/* Completions that name one of the @abandoned QPs are passed over. Returns how many there were. */
static int poll_some(struct ibv_cq *cq, const struct link *abandoned)
{
	struct ibv_wc wcs[CQ_SIZE];
	int most = random_between(1, coin() ? 3 : CQ_SIZE);
	int count = ibv_poll_cq(cq, most, wcs);

	check(count >= 0 && count <= most);
	for (const struct ibv_wc *wc = wcs; wc < wcs + count; wc++) {
		struct link *link = links;

		while ((cq == send_cq ? link->pair.from : link->pair.to)->qp->qp_num != wc->qp_num)
			check(++link < links + LINKS);
		if (link == abandoned)
			continue;
		if (cq == send_cq)
			take_send(link, wc);
		else
			take_recv(link, wc);
		retire(link);
	}
	return count;
}

static void drain(struct link *link)
{
	struct waiter waiter = {};

	while (link->retired != link->posted)
		if (!poll_some(send_cq, NULL) && !poll_some(recv_cq, NULL))
			check(keep_waiting(&waiter));
}

static void compose(struct link *link, unsigned int counter, bool last)
{
	static const enum ibv_wr_opcode opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ,
						      IBV_WR_SEND, IBV_WR_SEND_WITH_IMM,
						      IBV_WR_RDMA_WRITE_WITH_IMM };
	const struct endpoint *from = link->pair.from;
	enum ibv_wr_opcode opcode =
		opcodes[random_between(0, opcode_is_send(from->rig->opcode) ? 4 : 1)];
	struct message *msg = message_at(link, counter);
	uint32_t offset = counter % DEPTH * SLOT, length = 0;
	int pieces = opcode == IBV_WR_RDMA_READ ? 1 : random_between(1, SEGMENTS);

	message_init(msg, link->pair, opcode);
	for (int i = 0; i < pieces; i++) {
		uint32_t piece = random_between(1, 40);

		segments_add(&msg->local, from->buffer, offset + i * SLOT / SEGMENTS, piece);
		length += piece;
	}
	segments_add(&msg->remote, link->pair.to->buffer, offset, length);

	if (opcode != IBV_WR_RDMA_READ && length <= from->cap.max_inline_data && coin())
		msg->wr.send_flags |= IBV_SEND_INLINE;
	if (!last && coin())
		msg->wr.send_flags &= ~IBV_SEND_SIGNALED;
}

static void post(struct link *link)
{
	unsigned int room = DEPTH - (link->posted - link->retired);
	/* A list does not go round the end of the array. */
	unsigned int count = random_between(0, MIN(room, DEPTH - link->posted % DEPTH));
	struct message *msgs = message_at(link, link->posted);

	if (!count)
		return;
	for (unsigned int i = 0; i < count; i++)
		compose(link, link->posted + i, i + 1 == count);
	messages_post(msgs, count);
	link->posted += count;
	retire(link);
}

/* It names a slot that the next real request will use, so a trace of it would show. */
static void abort_batch(struct link *link)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(link->pair.from->qp);

	if (link->posted - link->retired == DEPTH)
		return;
	compose(link, link->posted, true);
	ibv_wr_start(qp);
	for (int i = random_between(0, DEPTH + 1); i; i--)
		batch_add(qp, messages_link(message_at(link, link->posted), 1));
	ibv_wr_abort(qp);
}

static void restart(struct link *link)
{
	endpoint_move(link->pair.from, IBV_QPS_RESET);
	endpoint_move(link->pair.to, IBV_QPS_RESET);
	/* A provider may remove their completions or leave them, but must keep all others. */
	while (poll_some(send_cq, link) || poll_some(recv_cq, link))
		continue;

	region_accept(link->pair.from->buffer, 0, DEPTH * SLOT);
	region_accept(link->pair.to->buffer, 0, DEPTH * SLOT);
	link->posted = link->sent = link->received = link->retired = 0;
	link->failed = false;
	/* Packets of the last life may still be on their way. */
	link->pair.to->attr.sq_psn = random_u64() & PSN_MASK;
	pair_restart(link->pair);
}

static void flush(struct link *link)
{
	link->failed = true;
	endpoint_move(link->pair.from, IBV_QPS_ERR);
	endpoint_move(link->pair.to, IBV_QPS_ERR);
	drain(link);
	restart(link);
}

static void resize(struct ibv_cq *cq)
{
	int err = ibv_resize_cq(cq, random_between(CQ_SIZE, 4 * CQ_SIZE));

	check(!err || unsupported(err));
}

static void step(void)
{
	struct link *link = &links[random_between(0, LINKS - 1)];
	uint32_t choice = random_between(0, 99);

	if (choice < 40)
		post(link);
	else if (choice < 85)
		poll_some(coin() ? send_cq : recv_cq, NULL);
	else if (choice < 90)
		drain(link);
	else if (choice < 93 && extended_verbs)
		abort_batch(link);
	else if (choice < 96)
		resize(coin() ? send_cq : recv_cq);
	else if (choice < 98)
		restart(link);
	else
		flush(link);
}

static void random_history(struct rig *rig)
{
	struct endpoint_config config = {
		.depth = DEPTH,
		.send_sge = SEGMENTS,
		.inline_data = 64,
		.buffer = DEPTH * SLOT,
		.send_cq = send_cq = cq_create(rig, CQ_SIZE),
		.recv_cq = recv_cq = cq_create(rig, CQ_SIZE),
	};

	for (int i = 0; i < LINKS; i++)
		links[i].pair = pair_open(rig, &config);
	for (int i = 0; i < STEPS; i++) {
		doing("step %d", i);
		step();
	}
	for (int i = 0; i < LINKS; i++) {
		drain(&links[i]);
		pair_verify(links[i].pair);
	}
	cq_expect_empty(send_cq);
	cq_expect_empty(recv_cq);
}

static const struct test_case cases[] = {
	/* The one-sided variant is for devices without a receive path. */
	CASE_FOR(random_history, RC_SEND | RC_WRITE),
	{},
};

const struct test_program program = {
	.purpose =
		"Random histories of posts, polls, resizes, resets and flushes; --seed picks them.",
	.cases = cases,
};
