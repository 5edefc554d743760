// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Command slots.
 */
#include <linux/delay.h>
#include <weft/cmd.h>

#include "test.h"

#define DEPTH	3

struct fixture {
	struct weft_cmdq cmdq;
	struct device *dev;
	unsigned int checks_left;
	unsigned int check_ms;
};

static bool device_lives(struct weft_cmdq *cmdq)
{
	struct fixture *fixture = container_of(cmdq, struct fixture, cmdq);

	msleep(fixture->check_ms);
	return fixture->checks_left--;
}

static void close_queue(void *data)
{
	struct fixture *fixture = data;

	weft_cmdq_destroy(&fixture->cmdq, fixture->dev);
}

static struct weft_cmdq *open_queue(struct kunit *test)
{
	struct fixture *fixture = kunit_kzalloc(test, sizeof(*fixture), GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, fixture);
	fixture->dev = test_device(test);
	fixture->checks_left = UINT_MAX;
	KUNIT_ASSERT_EQ(test, weft_cmdq_init(&fixture->cmdq, fixture->dev, DEPTH, device_lives), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_queue, fixture), 0);
	return &fixture->cmdq;
}

static void answers_find_their_slots_in_any_order(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct weft_cmd_slot *slots[DEPTH];
	int i;

	for (i = 0; i < DEPTH; i++) {
		slots[i] = weft_cmd_get(cmdq);
		*(int *)slots[i]->in.cpu = i;
		*(int *)slots[i]->out.cpu = ~i;
	}
	KUNIT_EXPECT_TRUE(test, down_trylock(&cmdq->free_slots));

	for (i = DEPTH - 1; i >= 0; i--)
		KUNIT_EXPECT_TRUE(test, weft_cmd_complete(cmdq, slots[i]->token, i, 100 + i));
	for (i = 0; i < DEPTH; i++) {
		KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slots[i], 1), 0);
		KUNIT_EXPECT_EQ(test, slots[i]->status, i);
		KUNIT_EXPECT_EQ(test, slots[i]->result, 100 + i);
		KUNIT_EXPECT_EQ(test, *(int *)slots[i]->in.cpu, i);
		KUNIT_EXPECT_EQ(test, *(int *)slots[i]->out.cpu, ~i);
	}
}

static void only_one_token_is_awaited_and_only_once(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);
	u32 token, taken = 0;

	for (token = 0; token <= U16_MAX; token++)
		taken += weft_cmd_complete(cmdq, token, 0, token);
	KUNIT_EXPECT_EQ(test, taken, 1);
	KUNIT_EXPECT_FALSE(test, weft_cmd_complete(cmdq, slot->token, 0, 0));
	KUNIT_EXPECT_EQ(test, slot->result, slot->token);
}

static void late_answer_is_not_the_next_commands(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);
	u16 stale = slot->token;

	KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slot, 1), -ETIMEDOUT);
	weft_cmd_put(cmdq, slot);
	KUNIT_EXPECT_FALSE(test, weft_cmd_complete(cmdq, stale, 0, 0));

	KUNIT_ASSERT_PTR_EQ(test, weft_cmd_get(cmdq), slot);
	KUNIT_EXPECT_FALSE(test, weft_cmd_complete(cmdq, stale, 0, 0));
	KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slot, 1), -ETIMEDOUT);
}

static void abort_fails_present_and_future_commands(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);
	int i;

	weft_cmdq_abort(cmdq);
	KUNIT_EXPECT_FALSE(test, weft_cmd_complete(cmdq, slot->token, 0, 0));
	KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slot, 60 * MSEC_PER_SEC), -EIO);
	/* More often than there are slots, so that a refusal that kept one would hang. */
	for (i = 0; i < 2 * DEPTH; i++)
		KUNIT_EXPECT_NULL(test, weft_cmd_get(cmdq));
}

static void wait_ends_when_the_device_dies(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);

	container_of(cmdq, struct fixture, cmdq)->checks_left = 2;
	KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slot, 60 * MSEC_PER_SEC), -EIO);
	KUNIT_EXPECT_NULL(test, weft_cmd_get(cmdq));
}

/* The second check ends after the deadline. Ten would be made if only the waits were counted. */
static void slow_checks_do_not_stretch_the_timeout(struct kunit *test)
{
	struct weft_cmdq *cmdq = open_queue(test);
	struct fixture *fixture = container_of(cmdq, struct fixture, cmdq);
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);

	fixture->check_ms = 5 * WEFT_CMD_CHECK_MS;
	KUNIT_EXPECT_EQ(test, weft_cmd_wait(cmdq, slot, 10 * WEFT_CMD_CHECK_MS), -ETIMEDOUT);
	KUNIT_EXPECT_LE(test, UINT_MAX - fixture->checks_left, 3);
}

static struct kunit_case cmd_cases[] = {
	KUNIT_CASE(answers_find_their_slots_in_any_order),
	KUNIT_CASE(only_one_token_is_awaited_and_only_once),
	KUNIT_CASE(late_answer_is_not_the_next_commands),
	KUNIT_CASE(abort_fails_present_and_future_commands),
	KUNIT_CASE(wait_ends_when_the_device_dies),
	KUNIT_CASE(slow_checks_do_not_stretch_the_timeout),
	{}
};

static struct kunit_suite cmd_suite = { .name = "weft_cmd", .test_cases = cmd_cases };
kunit_test_suite(cmd_suite);
