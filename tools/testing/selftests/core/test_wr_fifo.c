// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Request rings.
 */
#include <linux/prandom.h>
#include <weft/wr_fifo.h>

#include "test.h"

#define SIZE	8

/* Requests are named by a count that does not wrap, while the ring's counters do. */
static void ring_agrees_with_two_counters(struct kunit *test)
{
	u64 oldest = U32_MAX - 100, next = oldest, wr_id;
	struct rnd_state random;
	struct weft_ring ring;
	int step;

	prandom_seed_state(&random, 1);
	KUNIT_ASSERT_EQ(test, weft_ring_init(&ring, SIZE), 0);
	ring.head = oldest;
	ring.tail = oldest;

	for (step = 0; step < 2000; step++) {
		u32 choice = prandom_u32_state(&random);
		u64 named = oldest + (choice >> 8) % SIZE;

		if (choice % 4 && next - oldest < SIZE) {
			weft_ring_push(&ring, ring.head, next++);
		} else if (named < next) {
			KUNIT_EXPECT_TRUE(test, weft_ring_retire(&ring, named % SIZE, &wr_id));
			KUNIT_EXPECT_EQ(test, wr_id, named);
			oldest = named + 1;
		} else {
			KUNIT_EXPECT_FALSE(test, weft_ring_retire(&ring, named % SIZE, &wr_id));
		}
		KUNIT_EXPECT_EQ(test, weft_ring_outstanding(&ring), next - oldest);
		KUNIT_EXPECT_EQ(test, weft_ring_oldest(&ring), (u32)oldest);
		KUNIT_EXPECT_EQ(test, weft_ring_empty(&ring), next == oldest);
	}
	KUNIT_EXPECT_GT(test, oldest, (u64)U32_MAX);
	weft_ring_destroy(&ring);
}

static void flush_completes_each_request_once(struct kunit *test)
{
	struct ib_qp *qp = kunit_kzalloc(test, sizeof(*qp), GFP_KERNEL);
	struct weft_ring ring;
	struct ib_wc wcs[SIZE];
	int i;

	KUNIT_ASSERT_EQ(test, weft_ring_init(&ring, SIZE), 0);
	for (i = 0; i < SIZE; i++)
		weft_ring_push(&ring, ring.head, i);

	KUNIT_EXPECT_EQ(test, weft_ring_flush(&ring, qp, wcs, 0), 0);
	KUNIT_EXPECT_EQ(test, weft_ring_flush(&ring, qp, wcs, 3), 3);
	KUNIT_EXPECT_EQ(test, weft_ring_flush(&ring, qp, wcs + 3, SIZE), SIZE - 3);
	KUNIT_EXPECT_EQ(test, weft_ring_flush(&ring, qp, wcs, SIZE), 0);
	for (i = 0; i < SIZE; i++) {
		KUNIT_EXPECT_EQ(test, wcs[i].wr_id, i);
		KUNIT_EXPECT_EQ(test, wcs[i].status, IB_WC_WR_FLUSH_ERR);
		KUNIT_EXPECT_PTR_EQ(test, wcs[i].qp, qp);
	}
	weft_ring_destroy(&ring);
}

static void ring_of_no_size_takes_and_gives_nothing(struct kunit *test)
{
	struct weft_ring ring;
	u64 wr_id;

	KUNIT_ASSERT_EQ(test, weft_ring_init(&ring, 0), 0);
	KUNIT_EXPECT_EQ(test, ring.head - weft_ring_oldest(&ring), ring.size);
	KUNIT_EXPECT_FALSE(test, weft_ring_retire(&ring, 0, &wr_id));
	weft_ring_destroy(&ring);
}

static struct kunit_case ring_cases[] = {
	KUNIT_CASE(ring_agrees_with_two_counters),
	KUNIT_CASE(flush_completes_each_request_once),
	KUNIT_CASE(ring_of_no_size_takes_and_gives_nothing),
	{}
};

static struct kunit_suite ring_suite = { .name = "weft_ring", .test_cases = ring_cases };
kunit_test_suite(ring_suite);
