// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdlib.h>

#include "message.h"
#include "runner.h"

#define PAST_16_BITS (65536 + 600)

/* Shares no factor with a ring size, so that every wrap falls inside a list sooner or later. */
#define ODD_BATCH 101

static void past_16_bits(struct rig *rig)
{
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = ODD_BATCH });

	pair_stream(pair, PAST_16_BITS, ODD_BATCH);
}

static void srq_past_16_bits(struct rig *rig)
{
	struct endpoint_config config = { .depth = ODD_BATCH, .srq = srq_create(rig, ODD_BATCH) };

	pair_stream(pair_open(rig, &config), PAST_16_BITS, ODD_BATCH);
}

static void smallest_queues(struct rig *rig)
{
	for (unsigned int depth = 1; depth <= 3; depth++)
		pair_stream(pair_open(rig, &(struct endpoint_config){ .depth = depth }), 40, depth);
}

/* A doorbell that counts requests in eight bits must be rung again inside such lists. */
static void long_lists(struct rig *rig)
{
	static const unsigned int lengths[] = { 254, 255, 256, 257, 510, 511, 512, 600 };
	uint32_t depth = MIN(rig->device.max_qp_wr, 600);
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .depth = depth });

	if (depth < lengths[0])
		skip("the device's queues hold only %u requests", depth);
	for (size_t i = 0; i < ARRAY_SIZE(lengths) && lengths[i] <= depth; i++) {
		struct message *msgs = messages_create(pair, lengths[i], 19);

		doing("a list of %u", lengths[i]);
		transfer(msgs, lengths[i]);
		free(msgs);
	}
}

/* One completion must free the slots of all the unsignalled requests before it. */
static void unsignalled(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	for (unsigned int round = 0; round < 3 * DEFAULT_DEPTH; round++) {
		unsigned int count = round % 2 ? DEFAULT_DEPTH : round / 2 % DEFAULT_DEPTH + 1;
		struct message *msgs = messages_create(pair, count, 19);

		doing("round %u, of %u requests", round, count);
		for (unsigned int i = 0; i + 1 < count; i++)
			msgs[i].wr.send_flags = 0;
		transfer(msgs, count);
		free(msgs);
	}
	cq_expect_empty(pair.from->qp->send_cq);
}

/* The sequence numbers wrap between messages, and then at each packet of one. */
static void packet_sequence_numbers(struct rig *rig)
{
	for (uint32_t before = 0; before < 4; before++) {
		struct pair pair = pair_create(rig, NULL);

		doing("%u packets before the wrap", before + 1);
		pair.from->attr.sq_psn = PSN_MASK - before;
		pair_connect(pair);
		transfer(messages_create(pair, 4, pair_clamp(pair, 3 * rig_mtu(rig))), 4);
	}
}

static const struct test_case cases[] = {
	CASE_FOR(past_16_bits, RC_SEND | RC_WRITE),
	CASE_FOR(srq_past_16_bits, RC_SEND),
	CASE_FOR(smallest_queues, SENDS | RC_WRITE),
	CASE_FOR(long_lists, SENDS | RC_WRITE | RC_READ),
	CASE_FOR(unsignalled, SENDS | RC_WRITE | RC_READ),
	CASE_FOR(packet_sequence_numbers, RC_SEND | RC_WRITE | RC_READ | RC_FETCH_ADD | UC_SEND),
	{},
};

const struct test_program program = {
	.purpose = "Ring indexes and counters as they wrap around.",
	.cases = cases,
};
