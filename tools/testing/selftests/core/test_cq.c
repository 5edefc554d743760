// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Flushing stopped work queues, and purging a completion ring.
 */
#include <linux/delay.h>
#include <linux/prandom.h>
#include <weft/cq.h>
#include <weft/purge.h>

#include "test.h"

#define QUEUES	3
#define SIZE	8

struct fixture {
	struct weft_device wdev;
	struct ib_cq ibcq;
	struct ib_qp qps[QUEUES];
	struct weft_cq cq;
	struct weft_wq wqs[QUEUES];
	unsigned int calls;
	bool calling;
};

static void count_call(struct ib_cq *ibcq, void *context)
{
	container_of(ibcq, struct fixture, ibcq)->calls++;
}

static struct fixture *fixture_create(struct kunit *test)
{
	struct fixture *f = kunit_kzalloc(test, sizeof(*f), GFP_KERNEL);
	int i;

	KUNIT_ASSERT_NOT_NULL(test, f);
	weft_device_init(&f->wdev, NULL, NULL);
	f->ibcq.comp_handler = count_call;
	weft_cq_init(&f->cq, &f->wdev, &f->ibcq);
	for (i = 0; i < QUEUES; i++)
		KUNIT_ASSERT_EQ(test, weft_wq_create(&f->wqs[i], &f->qps[i], &f->cq, i, SIZE), 0);
	return f;
}

static void fixture_destroy(struct fixture *f)
{
	int i;

	for (i = 0; i < QUEUES; i++)
		weft_wq_destroy(&f->wqs[i]);
	weft_notifier_stop(&f->cq.notifier);
}

/* Each wr_id is the request's place in its queue. */
static void post(struct weft_wq *wq)
{
	weft_wr_fifo_push(&wq->requests, wq->requests.head, wq->requests.head);
	weft_wq_posted(wq);
}

static int poll_cq(struct fixture *f, struct ib_wc *wc, int count)
{
	int done;

	spin_lock_irq(&f->cq.lock);
	done = weft_cq_flush(&f->cq, wc, count, weft_wq_flush);
	spin_unlock_irq(&f->cq.lock);
	return done;
}

static void restart(struct weft_wq *wq)
{
	spin_lock_irq(&wq->cq->lock);
	spin_lock(&wq->lock);
	weft_wq_restart_locked(wq);
	spin_unlock(&wq->lock);
	spin_unlock_irq(&wq->cq->lock);
}

static void only_stopped_queues_are_flushed_and_in_order(struct kunit *test)
{
	u32 posted[QUEUES] = {}, flushed[QUEUES] = {}, total = 0;
	struct fixture *f = fixture_create(test);
	bool stopped[QUEUES] = {};
	struct rnd_state random;
	struct ib_wc wc[SIZE];
	int step, done, i;

	prandom_seed_state(&random, 1);
	for (step = 0; step < 3000; step++) {
		u32 choice = prandom_u32_state(&random), due = 0;
		u32 queue = (choice >> 8) % QUEUES, room = (choice >> 16) % SIZE;

		if (choice % 16 == 0) {
			stopped[queue] = true;
			weft_wq_stop(&f->wqs[queue]);
		} else if (choice % 16 == 1) {
			stopped[queue] = false;
			restart(&f->wqs[queue]);
		} else if (choice % 16 < 13 && posted[queue] - flushed[queue] < SIZE) {
			posted[queue]++;
			post(&f->wqs[queue]);
		} else {
			for (i = 0; i < QUEUES; i++)
				due += stopped[i] ? posted[i] - flushed[i] : 0;
			KUNIT_EXPECT_EQ(test, weft_cq_needs_flush(&f->cq), due > 0);
			done = poll_cq(f, wc, room);
			KUNIT_EXPECT_EQ(test, done, min(due, room));
			for (i = 0; i < done; i++) {
				queue = wc[i].qp - f->qps;
				KUNIT_EXPECT_TRUE(test, stopped[queue]);
				KUNIT_EXPECT_EQ(test, wc[i].status, IB_WC_WR_FLUSH_ERR);
				KUNIT_EXPECT_EQ(test, wc[i].wr_id, flushed[queue]++);
			}
			total += done;
		}
	}
	KUNIT_EXPECT_GT(test, total, 500);
	fixture_destroy(f);
}

static void reposting_starves_no_queue(struct kunit *test)
{
	struct fixture *f = fixture_create(test);
	struct ib_wc wc;
	int i;

	for (i = 0; i < QUEUES; i++) {
		weft_wq_stop(&f->wqs[i]);
		post(&f->wqs[i]);
		post(&f->wqs[i]);
	}
	for (i = 0; i < 3 * QUEUES; i++) {
		KUNIT_EXPECT_EQ(test, poll_cq(f, &wc, 1), 1);
		KUNIT_EXPECT_PTR_EQ(test, wc.qp, &f->qps[i % QUEUES]);
		post(&f->wqs[i % QUEUES]);
	}
	fixture_destroy(f);
}

static unsigned int calls(struct fixture *f)
{
	weft_notifier_stop(&f->cq.notifier);
	return f->calls;
}

static void only_an_armed_consumer_is_woken(struct kunit *test)
{
	struct fixture *f = fixture_create(test);
	struct ib_wc wc;

	weft_wq_stop(&f->wqs[0]);
	post(&f->wqs[0]);
	KUNIT_EXPECT_EQ(test, calls(f), 0);

	weft_notifier_arm(&f->cq.notifier);
	KUNIT_EXPECT_TRUE(test, weft_cq_armed(&f->cq, false));
	KUNIT_EXPECT_EQ(test, calls(f), 1);
	KUNIT_EXPECT_EQ(test, poll_cq(f, &wc, 1), 1);

	weft_notifier_arm(&f->cq.notifier);
	KUNIT_EXPECT_FALSE(test, weft_cq_armed(&f->cq, false));
	post(&f->wqs[1]);
	KUNIT_EXPECT_EQ(test, calls(f), 1);
	post(&f->wqs[0]);
	KUNIT_EXPECT_EQ(test, calls(f), 2);
	fixture_destroy(f);
}

static void slow_call(struct ib_cq *ibcq, void *context)
{
	WRITE_ONCE(container_of(ibcq, struct fixture, ibcq)->calling, true);
	mdelay(200);
	count_call(ibcq, context);
}

static void schedule_call(void *notifier)
{
	weft_notifier_schedule(notifier);
}

/* The second run finds the notifier disarmed, and so ends while the first is in the handler. */
static void stop_waits_for_a_call_on_another_cpu(struct kunit *test)
{
	struct fixture *f = fixture_create(test);
	struct weft_notifier *notifier = &f->cq.notifier;
	unsigned int other;

	if (num_online_cpus() < 2)
		kunit_skip(test, "needs two CPUs");
	f->ibcq.comp_handler = slow_call;
	weft_notifier_arm(notifier);
	other = cpumask_any_but(cpu_online_mask, get_cpu());
	smp_call_function_single(other, schedule_call, notifier, false);
	while (!READ_ONCE(f->calling))
		cpu_relax();
	weft_notifier_schedule(notifier);
	put_cpu();

	KUNIT_EXPECT_EQ(test, calls(f), 1);
	fixture_destroy(f);
}

static void queues_of_a_dead_device_stay_stopped(struct kunit *test)
{
	struct fixture *f = fixture_create(test);
	struct ib_wc wc[2];

	f->wdev.failed = true;
	restart(&f->wqs[0]);
	weft_wq_destroy(&f->wqs[1]);
	f->wqs[1] = (struct weft_wq){};
	KUNIT_ASSERT_EQ(test, weft_wq_create(&f->wqs[1], &f->qps[1], &f->cq, 1, SIZE), 0);
	post(&f->wqs[0]);
	post(&f->wqs[1]);
	KUNIT_EXPECT_EQ(test, poll_cq(f, wc, 2), 2);
	fixture_destroy(f);
}

#define COLOR	BIT(4)

struct entry {
	u8 queue;
	u8 color_serial;
};

struct ring {
	struct entry entries[SIZE];
	u8 leaving;
};

static u8 color_at(u32 index)
{
	return index & SIZE ? 0 : COLOR;
}

static void *ring_written(void *ring, u32 index)
{
	struct entry *entry = &((struct ring *)ring)->entries[index % SIZE];

	return (entry->color_serial & COLOR) == color_at(index) ? entry : NULL;
}

static bool ring_drop(void *ring, const void *entry)
{
	return ((const struct entry *)entry)->queue == ((struct ring *)ring)->leaving;
}

static const struct weft_purge_ops purge_ops = {
	.written = ring_written,
	.drop = ring_drop,
	.size = sizeof(struct entry),
	.owner_byte = offsetof(struct entry, color_serial),
	.owner_mask = COLOR,
};

/* From empty to full, at each place in the ring, and across the wrap of the counter. */
static void purge_keeps_the_other_entries_in_order(struct kunit *test)
{
	struct rnd_state random;
	u32 round, i;

	prandom_seed_state(&random, 1);
	for (round = 0; round < 2000; round++) {
		u32 first = prandom_u32_state(&random) % (4 * SIZE) - 2 * SIZE;
		u32 count = round % (SIZE + 1), at, kept = 0;
		struct ring ring = { .leaving = round % QUEUES };
		struct entry wanted[SIZE];

		for (i = 0; i < SIZE; i++) {
			struct entry entry = { prandom_u32_state(&random) % QUEUES, i };

			if (i < count && entry.queue != ring.leaving)
				wanted[kept++] = entry;
			entry.color_serial |= color_at(first + i - (i < count ? 0 : SIZE));
			ring.entries[(first + i) % SIZE] = entry;
		}

		at = weft_purge_cq(&purge_ops, &ring, first, SIZE);
		KUNIT_ASSERT_EQ(test, at, first + count - kept);
		for (i = 0; i < kept; i++) {
			const struct entry *entry = ring_written(&ring, at + i);

			KUNIT_ASSERT_NOT_NULL(test, entry);
			KUNIT_EXPECT_EQ(test, entry->queue, wanted[i].queue);
			KUNIT_EXPECT_EQ(test, entry->color_serial & ~COLOR, wanted[i].color_serial);
		}
		KUNIT_EXPECT_NULL(test, ring_written(&ring, at + kept));
	}
}

static struct kunit_case cq_cases[] = {
	KUNIT_CASE(only_stopped_queues_are_flushed_and_in_order),
	KUNIT_CASE(reposting_starves_no_queue),
	KUNIT_CASE(only_an_armed_consumer_is_woken),
	KUNIT_CASE(stop_waits_for_a_call_on_another_cpu),
	KUNIT_CASE(queues_of_a_dead_device_stay_stopped),
	KUNIT_CASE(purge_keeps_the_other_entries_in_order),
	{}
};

static struct kunit_suite cq_suite = { .name = "weft_cq", .test_cases = cq_cases };
kunit_test_suite(cq_suite);
