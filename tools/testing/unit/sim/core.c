// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Timers, sparse arrays and DMA mappings. */
#include "pci/mappings.h"
#include "sparse.h"
#include "test.h"

struct alarm {
	struct timer timer;
	u64 due; /* 0 when it must not ring */
};

static void alarm_rings(struct timer *timer)
{
	struct alarm *alarm = container_of(timer, struct alarm, timer);

	EXPECT_EQ(time_now(), alarm->due);
	alarm->due = 0;
}

static void timers_ring_on_time(void)
{
	struct alarm alarms[200] = {};

	for (int step = 0; step < 2000; step++) {
		struct alarm *alarm = &alarms[random_below(ARRAY_SIZE(alarms))];
		u64 delay = 1 + random_below(1000);

		alarm->timer.expire = alarm_rings;
		alarm->due = one_in(4) ? 0 : time_now() + delay;
		if (alarm->due)
			timer_start(&alarm->timer, delay);
		else
			timer_stop(&alarm->timer);
		run_for(random_below(4));
	}

	run_for(1000);
	for (size_t i = 0; i < ARRAY_SIZE(alarms); i++)
		EXPECT_EQ(alarms[i].due, 0);
}

static void sparse_walk_finds_what_was_stored(void)
{
	u64 index = 0, stored = 0, found = 0;
	struct sparse array;
	const u64 *element;

	sparse_init(&array, sizeof(u64), BIT(24));
	for (u64 at = random_below(3); at < BIT(24);
	     at += 1 + random_below(one_in(2) ? 3 : BIT(21))) {
		*(u64 *)sparse_at(&array, at) = ~at;
		stored++;
	}

	for (; (element = sparse_next(&array, &index)); index++, found++)
		EXPECT_EQ(*element, ~index);
	EXPECT_EQ(found, stored);
	EXPECT_EQ(sparse_count(&array), stored);
	EXPECT(!sparse_peek(&array, BIT(24)));

	sparse_clear(&array);
	index = 0;
	EXPECT(!sparse_next(&array, &index));
	free(array.leaves);
}

static void mappings_agree_with_a_table(void)
{
	static u8 memory[512];
	struct mappings mappings = {};
	u8 *table[256] = {};
	bool writable;

	for (int step = 0; step < 500; step++) {
		u32 first = random_below(ARRAY_SIZE(table));
		u32 size = 1 + random_below(min(ARRAY_SIZE(table) - first, one_in(4) ? 100 : 4));
		u8 *host = one_in(3) ? NULL : memory + random_below(ARRAY_SIZE(table));
		u32 mapped = 0;

		if (host)
			mappings_add(&mappings, first, size, host, true);
		else
			mappings_remove(&mappings, first, first + size - 1);
		for (u32 i = 0; i < size; i++)
			table[first + i] = host ? host + i : NULL;

		for (u32 i = 0; i < ARRAY_SIZE(table); i++) {
			EXPECT(mappings_find(&mappings, i, 1, &writable) == table[i]);
			mapped += !!table[i];
		}
		EXPECT_EQ(mappings_size(&mappings), mapped);
		EXPECT(!mappings_find(&mappings, first, size + 1, &writable));
	}
	mappings_remove(&mappings, 0, UINT64_MAX);
	EXPECT(!mappings.root);
}

static const struct unit_test tests[] = {
	TEST(timers_ring_on_time, 10),
	TEST(sparse_walk_finds_what_was_stored, 5),
	TEST(mappings_agree_with_a_table, 3),
	{},
};
TEST_SUITE(tests);
