// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "abi_raw.h"

#define BATCH 16384

static struct raw_pair long_pair(struct rig *rig)
{
	struct raw *raw = raw_open(rig);

	return pair_of(queue_finish(queue_begin(raw, 2 * BATCH, BATCH)), raw, 4096);
}

static void jfc_index_wraps(struct rig *rig)
{
	struct raw_pair pair = long_pair(rig);
	struct raw_queue *queue = pair.queue;

	queue_arm(queue->raw, queue, true);
	while (queue->ci <= CDMA_JFC_INDEX - BATCH)
		queue_run_nops(queue, BATCH);
	queue_run_nops(queue, BATCH / 2);

	/* The ring fills across the wrap, where it must still not be overwritten. */
	for (int i = 0; i < 2 * BATCH; i++)
		queue_put(queue, raw_nop());
	queue_ring(queue);
	queue_await(queue, queue->ci + BATCH - 1);
	sleep_ms(QUIET_MS);
	while (queue->ci < queue->pi) {
		uint32_t index = queue->ci;

		check_eq(block_of(queue_take(queue)), index & CDMA_JFS_INDEX);
	}

	queue_arm(queue->raw, queue, false);
	check(!wait_readable(queue->jfce.out.fd, QUIET_MS));
	raw_pair_exercise(pair);
	queue_expect_events(queue, 1);
}

/* Each completion is one entry of the CEQ, and one event. */
static void eq_index_wraps(struct rig *rig)
{
	struct raw_pair pair = long_pair(rig);
	struct raw_queue *queue = pair.queue;

	while (queue->ci <= CDMA_EQ_INDEX + BATCH) {
		queue_run_nops(queue, BATCH);
		queue_expect_events(queue, BATCH);
	}
	raw_pair_exercise(pair);
	queue_expect_events(queue, 1);
	check(!wait_readable(queue->jfce.out.fd, QUIET_MS));
}

static const struct test_case cases[] = {
	CASE(jfc_index_wraps),
	CASE(eq_index_wraps),
	{},
};

const struct test_program program = {
	.purpose = "A native queue outlasts the 22 bits of a JFC's index and the 24 of an EQ's.",
	.cases = cases,
};
