/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A spinlock that a queue does without when the program promises to use it from one thread. */
#ifndef WEFT_VERBS_LOCK_H
#define WEFT_VERBS_LOCK_H

#include <pthread.h>
#include <stdbool.h>

struct weft_lock {
	pthread_spinlock_t spin;
	bool needed;
};

static inline void weft_lock_init(struct weft_lock *lock, bool needed)
{
	pthread_spin_init(&lock->spin, PTHREAD_PROCESS_PRIVATE);
	lock->needed = needed;
}

static inline void weft_lock(struct weft_lock *lock)
{
	if (lock->needed)
		pthread_spin_lock(&lock->spin);
}

static inline void weft_unlock(struct weft_lock *lock)
{
	if (lock->needed)
		pthread_spin_unlock(&lock->spin);
}

/* Fails also for a lock that is not in use, as taking that would keep nobody out. */
static inline bool weft_try_exclude(struct weft_lock *lock)
{
	return lock->needed && !pthread_spin_trylock(&lock->spin);
}

#endif
