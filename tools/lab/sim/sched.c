// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "log.h"
#include "sched.h"

static TAILQ_HEAD(, work) pending = TAILQ_HEAD_INITIALIZER(pending);

/* Running timers, as a binary heap with the earliest in slot 1. */
static struct timer **heap;
static size_t heap_len, heap_capacity;
static u64 current_time;

void work_queue(struct work *work)
{
	if (work->queued)
		return;
	work->queued = true;
	TAILQ_INSERT_TAIL(&pending, work, entry);
}

void work_cancel(struct work *work)
{
	if (!work->queued)
		return;
	work->queued = false;
	TAILQ_REMOVE(&pending, work, entry);
}

bool work_run(unsigned int budget)
{
	while (budget-- && !TAILQ_EMPTY(&pending)) {
		struct work *work = TAILQ_FIRST(&pending);

		work_cancel(work);
		work->run(work);
	}
	return !TAILQ_EMPTY(&pending);
}

static void heap_store(size_t slot, struct timer *timer)
{
	heap[slot] = timer;
	timer->slot = slot;
}

/* Puts @timer in order, starting from the vacant @slot. */
static void heap_sift(size_t slot, struct timer *timer)
{
	for (; slot > 1 && heap[slot / 2]->deadline > timer->deadline; slot /= 2)
		heap_store(slot, heap[slot / 2]);

	while (2 * slot <= heap_len) {
		size_t child = 2 * slot;

		if (child < heap_len && heap[child + 1]->deadline < heap[child]->deadline)
			child++;
		if (heap[child]->deadline >= timer->deadline)
			break;
		heap_store(slot, heap[child]);
		slot = child;
	}
	heap_store(slot, timer);
}

void timer_start(struct timer *timer, u64 delay_ns)
{
	/* With no delay at all, a timer that restarts itself would hold time_advance() forever. */
	timer->deadline = current_time + max(delay_ns, 1);
	if (timer_running(timer)) {
		heap_sift(timer->slot, timer);
		return;
	}

	if (heap_len + 1 >= heap_capacity) {
		heap_capacity = max(2 * heap_capacity, 64);
		heap = reallocarray(heap, heap_capacity, sizeof(*heap));
		if (!heap)
			die("out of memory");
	}
	heap_sift(++heap_len, timer);
}

void timer_stop(struct timer *timer)
{
	struct timer *last;

	if (!timer_running(timer))
		return;
	last = heap[heap_len--];
	if (last != timer)
		heap_sift(timer->slot, last);
	timer->slot = 0;
}

u64 time_now(void)
{
	return current_time;
}

u64 time_next_deadline(void)
{
	return heap_len ? heap[1]->deadline : TIME_NEVER;
}

void time_advance(u64 now)
{
	current_time = now;
	while (time_next_deadline() <= now) {
		struct timer *timer = heap[1];

		timer_stop(timer);
		timer->expire(timer);
	}
}
