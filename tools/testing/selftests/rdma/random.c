// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "message.h"
#include "runner.h"

#define ROUNDS 40
#define BATCH 12
#define MOST_SEGMENTS 4

/* Each message of a batch has a slot of its own in both buffers. */
#define SLOT (24 * 1024)
#define LONGEST (SLOT - 1024)

static bool opcode_allowed(const struct rig *rig, enum ibv_wr_opcode opcode)
{
	if (opcode_is_atomic(opcode))
		return rig->type == IBV_QPT_RC && rig->device.atomic_cap != IBV_ATOMIC_NONE;
	if (opcode == IBV_WR_RDMA_READ)
		return rig->type == IBV_QPT_RC;
	if (rig->type == IBV_QPT_UD)
		return opcode_is_send(opcode);

	/* The one-sided variant is for devices without a receive path. */
	return opcode_is_send(rig->opcode) || !opcode_consumes_receive(opcode);
}

static enum ibv_wr_opcode choose_opcode(const struct rig *rig)
{
	static const enum ibv_wr_opcode opcodes[] = {
		IBV_WR_SEND,
		IBV_WR_SEND_WITH_IMM,
		IBV_WR_RDMA_WRITE_WITH_IMM,
		IBV_WR_RDMA_WRITE,
		IBV_WR_RDMA_READ,
		IBV_WR_ATOMIC_CMP_AND_SWP,
		IBV_WR_ATOMIC_FETCH_AND_ADD,
	};
	enum ibv_wr_opcode opcode;

	do {
		opcode = opcodes[random_between(0, ARRAY_SIZE(opcodes) - 1)];
	} while (!opcode_allowed(rig, opcode));
	return opcode;
}

/* Spread evenly over the orders of magnitude, as short messages have the most special cases. */
static uint32_t choose_length(struct pair pair)
{
	uint32_t magnitude = 1U << random_between(0, 15);

	return random_between(0, pair_clamp(pair, MIN(magnitude, LONGEST)));
}

static void scatter(struct segments *list, struct region *region, size_t offset, uint32_t length,
		    uint32_t most)
{
	for (uint32_t left = random_between(1, MIN(most, MOST_SEGMENTS)); left; left--) {
		uint32_t piece = left == 1 ? length : random_between(0, length);

		offset += random_between(0, 100);
		segments_add(list, region, offset, piece);
		offset += piece;
		length -= piece;
	}
}

static void choose_message(struct message *msg, struct pair pair, size_t slot)
{
	const struct rig *rig = pair.from->rig;
	enum ibv_wr_opcode opcode = choose_opcode(rig);
	bool read = opcode == IBV_WR_RDMA_READ;
	uint32_t length = choose_length(pair);

	if (opcode_is_atomic(opcode)) {
		message_init_at(msg, pair, opcode, slot + ATOMIC_SIZE * random_between(0, 100),
				slot + ATOMIC_SIZE * random_between(0, 100), ATOMIC_SIZE);
		return;
	}

	message_init(msg, pair, opcode);
	scatter(&msg->local, pair.from->buffer, slot, length,
		MIN(pair.from->cap.max_send_sge, read ? (uint32_t)rig->device.max_sge_rd : ~0U));
	scatter(&msg->remote, pair.to->buffer, slot, pair_headroom(pair) + length,
		opcode_is_send(opcode) ? MAX(pair.to->cap.max_recv_sge, 1) : 1);

	if (!read && length && length <= pair.from->cap.max_inline_data && random_between(0, 1))
		msg->wr.send_flags |= IBV_SEND_INLINE;
	if (rig->type == IBV_QPT_RC && !random_between(0, 7))
		msg->wr.send_flags |= IBV_SEND_FENCE;
}

static void run_batch(struct pair pair, struct message *msgs)
{
	unsigned int count = random_between(1, BATCH);

	for (unsigned int i = 0; i < count; i++) {
		choose_message(&msgs[i], pair, i * SLOT);
		if (i + 1 < count && random_between(0, 1))
			msgs[i].wr.send_flags &= ~IBV_SEND_SIGNALED;
	}

	messages_post_recv(msgs, count);
	for (unsigned int sent = 0, step; sent < count; sent += step) {
		step = random_between(1, count - sent);
		messages_send(&msgs[sent], step);
	}
	messages_finish(msgs, count);
}

static void mixed_traffic(struct rig *rig)
{
	struct endpoint_config config = {
		.depth = BATCH,
		.send_sge = MIN(rig->device.max_sge, MOST_SEGMENTS),
		.recv_sge = MIN(rig->device.max_sge, MOST_SEGMENTS),
		.buffer = BATCH * SLOT,
	};
	struct pair pair = pair_open(rig, &config);
	struct message *msgs = zalloc(BATCH, sizeof(*msgs));

	for (int round = 0; round < ROUNDS; round++) {
		doing("round %d", round);
		run_batch(random_between(0, 1) ? pair : pair_reversed(pair), msgs);
	}
}

static const struct test_case cases[] = {
	CASE_FOR(mixed_traffic, SENDS | RC_WRITE),
	{},
};

const struct test_program program = {
	.purpose = "Random mixes of operations, sizes, segments and flags; --seed picks them.",
	.cases = cases,
};
