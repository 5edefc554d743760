/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Deferred work and timers.
 *
 * Nothing here reads a clock or sleeps: the event loop supplies real time, and
 * the tests supply their own.
 */
#ifndef WEFT_SIM_SCHED_H
#define WEFT_SIM_SCHED_H

#include <sys/queue.h>

#include "util.h"

#define NSEC_PER_USEC 1000ULL
#define NSEC_PER_MSEC 1000000ULL
#define NSEC_PER_SEC 1000000000ULL
#define TIME_NEVER UINT64_MAX

/* A zeroed structure with @run set is ready for use; so is a timer with @expire. */
struct work {
	void (*run)(struct work *work);

	TAILQ_ENTRY(work) entry;
	bool queued;
};

struct timer {
	void (*expire)(struct timer *timer);
	u64 deadline;
	size_t slot; /* in the heap, which starts at 1; 0 when stopped */
};

/* Work runs in the order queued. A long job does a bounded part and queues itself again. */
void work_queue(struct work *work);
void work_cancel(struct work *work);

/* Runs at most @budget items, and returns whether more are waiting. */
bool work_run(unsigned int budget);

/* Starts the timer, or moves it if it is running. */
void timer_start(struct timer *timer, u64 delay_ns);
void timer_stop(struct timer *timer);

static inline bool timer_running(const struct timer *timer)
{
	return timer->slot;
}

u64 time_now(void);
u64 time_next_deadline(void);

/* Sets the time, and expires the timers that are due by then. */
void time_advance(u64 now);

#endif
