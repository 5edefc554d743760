// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "abi_raw.h"

#define PIECE 16

/* Gathers the pieces backwards, so that each block's SGEs show in the result. */
static void write_longest_request(struct raw_pair pair)
{
	uint32_t count = pair.queue->raw->device.caps.max_sges;
	struct cdma_sqe sqe = raw_request(pair, CDMA_OP_WRITE, PIECE);

	sqe.header.path = htole32(FIELD_PREP(CDMA_SQE_SGE_COUNT, count) | pair.queue->ctp.out.tpn);
	for (uint32_t i = 0; i < count; i++) {
		sqe.sges[i] = sqe.sges[0];
		sqe.sges[i].address = htole64(pair.local->grant.address + (count - 1 - i) * PIECE);
	}
	random_fill(pair.local->bytes, count * PIECE);
	check_eq(queue_run(pair.queue, sqe), CDMA_SUCCESS);
	for (uint32_t i = 0; i < count; i++)
		check(!memcmp(pair.remote->bytes + i * PIECE,
			      pair.local->bytes + (count - 1 - i) * PIECE, PIECE));
}

static void advance_to(struct raw_queue *queue, uint32_t pi)
{
	while (queue->pi < pi)
		queue_run_nops(queue,
			       MIN(pi - queue->pi, MIN(queue->block_count, queue->cqe_count)));
}

static void request_straddles_the_end(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);

	for (uint32_t before = 1; before < CDMA_MAX_BLOCKS; before++) {
		doing("%u blocks before the end", before);
		advance_to(pair.queue, before * pair.queue->block_count - before);
		write_longest_request(pair);
	}
}

static void jfs_index_wraps(struct rig *rig)
{
	struct raw_queue *queue = queue_finish(queue_begin(raw_open(rig), 4096, 4096));
	struct raw_pair pair = pair_of(queue, queue->raw, 4096);

	queue_arm(queue->raw, queue, true);
	advance_to(queue, CDMA_JFS_INDEX - 1);
	write_longest_request(pair);
	advance_to(queue, queue->pi + queue->block_count);
	raw_pair_exercise(pair);
}

static void direct_sqe(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_queue *queue = pair.queue;

	if (!queue->raw->context.out.direct_sqe)
		skip("the device takes no direct SQEs");
	while (queue->pi <= queue->block_count) {
		uint64_t *block = (void *)queue->blocks + queue->pi % queue->block_count * 64;

		random_fill(pair.local->bytes, PIECE);
		queue_put(queue, raw_request(pair, CDMA_OP_WRITE, PIECE));
		*block |= htole64(FIELD_PREP(CDMA_SQE_DIRECT_PI, queue->pi));
		__atomic_thread_fence(__ATOMIC_SEQ_CST);
		for (size_t i = 0; i < CDMA_BLOCK_SIZE / sizeof(*block); i++)
			((volatile uint64_t *)(queue->page + CDMA_JFS_DIRECT))[i] = block[i];
		check_eq(status_of(queue_take(queue)), CDMA_SUCCESS);
		check(!memcmp(pair.remote->bytes, pair.local->bytes, PIECE));
	}
}

enum misuse {
	TOO_FAR_AHEAD,
	BACKWARDS,
	WRONG_OWNER,
	CUT_SHORT
};

static const struct test_argument misuses[] = {
	{ "too_far_ahead", TOO_FAR_AHEAD },
	{ "backwards", BACKWARDS },
	{ "wrong_owner", WRONG_OWNER },
	{ "cut_short", CUT_SHORT },
	{},
};

static void misused_ring_is_an_event(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_queue *queue = pair.queue;
	struct cdma_sqe sqe = raw_request(pair, CDMA_OP_FAA, 8);
	uint64_t before;

	raw_pair_exercise(pair);
	before = *(uint64_t *)pair.remote->bytes;
	sqe.atomic.operands[0] = 1;
	queue_put(queue, sqe);
	if (rig->argument == TOO_FAR_AHEAD)
		queue->pi = 2 + queue->block_count;
	else if (rig->argument == BACKWARDS)
		queue->pi = 0;
	else if (rig->argument == WRONG_OWNER)
		*(uint32_t *)(queue->blocks + CDMA_BLOCK_SIZE) ^= htole32(CDMA_SQE_OWNER);
	else
		queue->pi--;
	queue_ring(queue);

	raw_expect_event(queue->raw, CDMA_ABI_EVENT_JFS_ERROR, queue->queue.out.id);
	check(le32toh(queue_take(queue).flags) & CDMA_CQE_FLUSH_DONE);
	check_eq(*(uint64_t *)pair.remote->bytes, before);
	check_ok(queue_drop(queue, jfs, DELETE_JFS));
	pair.queue = queue_open(queue->raw);
	raw_pair_exercise(pair);
}

/* The slot starts with an index that would free entries, as one that is used again may. */
static void full_jfc_is_not_overwritten(struct rig *rig)
{
	struct raw_queue *queue = queue_begin(raw_open(rig), 256, 64);

	*queue->doorbell = htole32(10);
	queue_finish(queue);
	while (queue->pi < queue->block_count)
		queue_put(queue, raw_nop());
	queue_ring(queue);
	queue_await(queue, queue->cqe_count - 1);
	sleep_ms(QUIET_MS);
	for (uint32_t i = 0; i < queue->block_count; i++)
		check_eq(block_of(queue_take(queue)), i);
	check(!wait_readable(queue->raw->context.out.async_fd, 0));
}

static void suspends_on_error(struct rig *rig)
{
	struct raw_queue *queue = queue_begin(raw_open(rig), 64, 64);
	struct raw_pair pair;
	struct cdma_sqe sqe;

	queue->jfs.in.flags = CDMA_ABI_JFS_SUSPEND_ON_ERROR;
	pair = pair_of(queue_finish(queue), queue->raw, PIECE);
	sqe = raw_request(pair, CDMA_OP_WRITE, PIECE);
	sqe.header.token = 0;
	queue_put(queue, sqe);
	queue_put(queue, raw_request(pair, CDMA_OP_WRITE, PIECE));
	queue_ring(queue);

	check_eq(status_of(queue_take(queue)), CDMA_REMOTE_ACCESS);
	raw_expect_event(queue->raw, CDMA_ABI_EVENT_JFS_ERROR, queue->queue.out.id);
	check_ok(queue_drop(queue, jfs, DELETE_JFS));
	check_eq(status_of(queue_take(queue)), CDMA_FLUSHED);
	check(memcmp(pair.remote->bytes, pair.local->bytes, PIECE));
}

static void timeout_is_the_one_asked_for(struct rig *rig)
{
	struct raw_queue *queue = queue_begin(raw_open(rig), 64, 64);
	struct raw_pair pair;

	queue->ctp.in.destination_eid = ABSENT_EID;
	queue->jfs.in.timeout = 0;
	pair = pair_of(queue_finish(queue), queue->raw, PIECE);
	check_eq(queue_run(queue, raw_request(pair, CDMA_OP_WRITE, PIECE)), CDMA_ACK_TIMEOUT);
}

static void deletion_lets_requests_finish(struct rig *rig)
{
	struct raw_pair pair = pair_of(queue_open(raw_open(rig)), raw_open(rig), 1 << 20);

	queue_put(pair.queue, raw_request(pair, CDMA_OP_WRITE, 1 << 20));
	queue_ring(pair.queue);
	check_ok(queue_drop(pair.queue, jfs, DELETE_JFS));
	check(!memcmp(pair.remote->bytes, pair.local->bytes, 1 << 20));
	check_eq(status_of(queue_take(pair.queue)), CDMA_SUCCESS);
}

/* It waits for as long as the JFS's timeout, in which time the first requests may time out. */
static void deletion_flushes_what_cannot_finish(struct rig *rig)
{
	struct raw_queue *queue = queue_begin(raw_open(rig), 64, 64);
	struct raw_pair pair;
	bool flushing = false;
	uint64_t start;

	queue->ctp.in.destination_eid = ABSENT_EID;
	queue->jfs.in.timeout = 1;
	pair = pair_of(queue_finish(queue), queue->raw, PIECE);
	while (queue->pi < 16)
		queue_put(queue, raw_request(pair, CDMA_OP_WRITE, PIECE));
	queue_ring(queue);
	start = now_ms();
	check_ok(queue_drop(queue, jfs, DELETE_JFS));
	check(now_ms() - start >= 1000);

	for (uint32_t i = 0; i <= queue->pi; i++) {
		struct cdma_cqe cqe;

		check(queue_peek(queue, i));
		cqe = queue_take(queue);
		flushing |= status_of(cqe) == CDMA_FLUSHED || i == queue->pi - 1;
		check_eq(status_of(cqe), flushing ? CDMA_FLUSHED : CDMA_ACK_TIMEOUT);
		check_eq(!!(le32toh(cqe.flags) & CDMA_CQE_FLUSH_DONE), i == queue->pi);
	}
}

static const struct test_case cases[] = {
	CASE(request_straddles_the_end),
	CASE(jfs_index_wraps),
	CASE(direct_sqe),
	CASE_WITH(misused_ring_is_an_event, misuses, 0),
	CASE(full_jfc_is_not_overwritten),
	CASE(suspends_on_error),
	CASE(timeout_is_the_one_asked_for),
	CASE(deletion_lets_requests_finish),
	CASE(deletion_flushes_what_cannot_finish),
	{},
};

const struct test_program program = {
	.purpose = "Native rings wrap, fill, fail and drain as their contexts say.",
	.cases = cases,
};
