// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Event queues, on a device that never interrupts.
 */
#include <linux/delay.h>
#include <weft/cmd.h>
#include <weft/eq.h>

#include "test.h"

#define CQS	3

struct fixture {
	struct pci_dev pdev;
	struct weft_device wdev;
	struct weft_eq eq;
	u32 events[8];	/* a CQ's number, or CQS for the command */
	u32 producer;
	struct weft_cmdq cmdq;
	struct ib_cq cqs[CQS];
	struct weft_notifier notifiers[CQS];
	unsigned int calls[CQS];
	unsigned int errors;
};

static bool fake_ready(struct weft_eq *eq)
{
	return eq->consumer != container_of(eq, struct fixture, eq)->producer;
}

static irqreturn_t fake_interrupt(int irq, void *data)
{
	struct fixture *f = container_of(data, struct fixture, eq);
	unsigned long flags;

	spin_lock_irqsave(&f->eq.lock, flags);
	while (fake_ready(&f->eq)) {
		u32 event = f->events[f->eq.consumer++];

		if (event == CQS)
			weft_cmd_complete(&f->cmdq, f->cmdq.slots[0].token, 0, 0);
		else
			weft_eq_completion(&f->eq, event);
	}
	spin_unlock_irqrestore(&f->eq.lock, flags);
	return IRQ_HANDLED;
}

static const struct weft_eq_ops fake_ops = { .interrupt = fake_interrupt, .ready = fake_ready };

static void count_call(struct ib_cq *cq, void *context)
{
	struct fixture *f = context;

	f->calls[cq - f->cqs]++;
}

static void count_error(struct ib_event *event, void *context)
{
	struct fixture *f = context;

	f->errors += event->event == IB_EVENT_CQ_ERR;
}

static int open_queue(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	int i;

	if (!f)
		return -ENOMEM;
	test->priv = f;
	f->pdev.dev.init_name = KBUILD_MODNAME;
	f->wdev.pdev = &f->pdev;
	weft_eq_init(&f->eq, &f->wdev, &fake_ops, 0);

	for (i = 0; i < CQS; i++) {
		f->cqs[i].comp_handler = count_call;
		f->cqs[i].event_handler = count_error;
		f->cqs[i].cq_context = f;
		weft_notifier_init(&f->notifiers[i], &f->cqs[i], NULL);
		KUNIT_EXPECT_EQ(test, weft_eq_attach(&f->eq, i, &f->notifiers[i]), 0);
	}
	return 0;
}

static void close_queue(struct kunit *test)
{
	struct fixture *f = test->priv;
	int i;

	for (i = 0; f && i < CQS; i++)
		weft_eq_detach(&f->eq, i);
}

static void check_after_grace(struct fixture *f)
{
	msleep(jiffies_to_msecs(WEFT_EQ_GRACE));
	weft_eq_check(&f->eq);
}

static s64 lost(struct fixture *f)
{
	return atomic64_read(&f->wdev.counts[WEFT_COUNT_LOST_INTERRUPTS]);
}

static void entry_must_be_seen_twice(struct kunit *test)
{
	struct fixture *f = test->priv;

	weft_eq_check(&f->eq);
	f->events[f->producer++] = 1;
	check_after_grace(f);
	KUNIT_EXPECT_EQ(test, f->calls[1], 0);
	check_after_grace(f);
	KUNIT_EXPECT_EQ(test, f->calls[1], 1);
	KUNIT_EXPECT_EQ(test, lost(f), 1);
}

static void busy_queue_has_lost_nothing(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->producer++;
	weft_eq_check(&f->eq);
	fake_interrupt(0, &f->eq);
	f->producer++;
	check_after_grace(f);
	KUNIT_EXPECT_EQ(test, lost(f), 0);
}

static void failed_device_is_left_alone(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->producer++;
	weft_eq_check(&f->eq);
	f->wdev.failed = true;
	check_after_grace(f);
	KUNIT_EXPECT_EQ(test, f->eq.consumer, 0);
}

static bool device_lives(struct weft_cmdq *cmdq)
{
	return true;
}

static void command_finds_its_own_answer(struct kunit *test)
{
	struct device *dev = test_device(test);
	struct fixture *f = test->priv;
	struct weft_cmd_slot *slot;

	KUNIT_ASSERT_EQ(test, weft_cmdq_init(&f->cmdq, dev, 1, device_lives), 0);
	f->cmdq.eq = &f->eq;
	slot = weft_cmd_get(&f->cmdq);
	f->events[f->producer++] = CQS;
	KUNIT_EXPECT_EQ(test, weft_cmd_wait(&f->cmdq, slot, MSEC_PER_SEC), 0);
	KUNIT_EXPECT_EQ(test, lost(f), 1);
	weft_cmdq_destroy(&f->cmdq, dev);
}

static void last_event_misses_the_next_cq(struct kunit *test)
{
	struct fixture *f = test->priv;

	f->events[f->producer++] = 1;
	f->events[f->producer++] = 2;
	weft_eq_detach(&f->eq, 1);
	KUNIT_ASSERT_EQ(test, weft_eq_attach(&f->eq, 1, &f->notifiers[1]), 0);
	fake_interrupt(0, &f->eq);
	KUNIT_EXPECT_EQ(test, f->calls[1], 0);
	KUNIT_EXPECT_EQ(test, f->calls[2], 1);
}

static void overrun(struct fixture *f)
{
	spin_lock_irq(&f->eq.lock);
	weft_eq_overrun(&f->eq);
	spin_unlock_irq(&f->eq.lock);
}

/* The core only asks whether a CQ has a user object. */
static void give_to_a_process(struct fixture *f, int cq)
{
	f->cqs[cq].uobject = (void *)f;
}

static void overrun_wakes_what_may_be_armed(struct kunit *test)
{
	struct fixture *f = test->priv;

	give_to_a_process(f, 2);
	weft_notifier_publish(&f->notifiers[0]);
	weft_notifier_arm(&f->notifiers[1]);
	overrun(f);
	KUNIT_EXPECT_EQ(test, f->calls[2], 0);

	weft_notifier_publish(&f->notifiers[2]);
	overrun(f);
	KUNIT_EXPECT_EQ(test, f->calls[0], 0);
	KUNIT_EXPECT_EQ(test, f->calls[1], 1);
	KUNIT_EXPECT_EQ(test, f->calls[2], 1);
}

static void cq_of_two_parts_fails_once(struct kunit *test)
{
	struct fixture *f = test->priv;
	struct weft_object part = { .notifier = &f->notifiers[0] };

	give_to_a_process(f, 0);
	refcount_set(&part.refs, 3);
	weft_object_event(&part, IB_EVENT_CQ_ERR);
	weft_object_event(&part, IB_EVENT_CQ_ERR);
	weft_object_event(NULL, IB_EVENT_CQ_ERR);
	KUNIT_EXPECT_EQ(test, f->errors, 1);
	KUNIT_EXPECT_EQ(test, refcount_read(&part.refs), 1);
}

static struct kunit_case eq_cases[] = {
	KUNIT_CASE(entry_must_be_seen_twice),
	KUNIT_CASE(busy_queue_has_lost_nothing),
	KUNIT_CASE(failed_device_is_left_alone),
	KUNIT_CASE(command_finds_its_own_answer),
	KUNIT_CASE(last_event_misses_the_next_cq),
	KUNIT_CASE(overrun_wakes_what_may_be_armed),
	KUNIT_CASE(cq_of_two_parts_fails_once),
	{}
};

static struct kunit_suite eq_suite = {
	.name = "weft_eq",
	.init = open_queue,
	.exit = close_queue,
	.test_cases = eq_cases,
};

kunit_test_suite(eq_suite);
