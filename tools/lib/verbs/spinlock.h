/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A spinlock that a queue does without when the program promises to use it from one thread. It
 * makes no call, so that a short verb need not save its arguments around one.
 */
#ifndef WEFT_VERBS_SPINLOCK_H
#define WEFT_VERBS_SPINLOCK_H

#include <stdatomic.h>
#include <stdbool.h>

#include <util/compiler.h>

struct weft_spinlock {
	atomic_uint held;
	bool needed;
};

static inline void weft_spin_init(struct weft_spinlock *lock, bool needed)
{
	atomic_init(&lock->held, 0);
	lock->needed = needed;
}

static inline void weft_cpu_relax(void)
{
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	asm volatile("yield");
#endif
}

static inline void weft_spin_lock(struct weft_spinlock *lock)
{
	if (unlikely(!lock->needed))
		return;
	while (unlikely(atomic_exchange_explicit(&lock->held, 1, memory_order_acquire)))
		while (atomic_load_explicit(&lock->held, memory_order_relaxed))
			weft_cpu_relax();
}

/* The store costs less than finding out whether it is needed. */
static inline void weft_spin_unlock(struct weft_spinlock *lock)
{
	atomic_store_explicit(&lock->held, 0, memory_order_release);
}

#endif
