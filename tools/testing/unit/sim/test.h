/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the simulator's cases have: checks, a seeded generator and a virtual clock. */
#ifndef WEFT_SIM_TESTS_TEST_H
#define WEFT_SIM_TESTS_TEST_H

#include "sched.h"
#include "unit.h"

__noreturn void test_fail(const char *file, int line, const char *condition, u64 left, u64 right);

#define EXPECT_OP(left, op, right)                                                              \
	do {                                                                                    \
		u64 left_ = (left), right_ = (right);                                           \
		if (!(left_ op right_))                                                         \
			test_fail(__FILE__, __LINE__, #left " " #op " " #right, left_, right_); \
	} while (0)
#define EXPECT_EQ(left, right) EXPECT_OP(left, ==, right)
#define EXPECT(condition) EXPECT_EQ(!!(condition), true)

/* The choices come from @script while that lasts, and otherwise from @seed. */
void random_start(u64 seed, const u8 *script, size_t len);
bool random_script_ended(void);

u64 random_u64(void);
u32 random_below(u64 limit);
void random_fill(void *buf, size_t len);

/* Changes a few bytes, or none. */
void random_corrupt(void *buf, size_t len);

/* The loop of a case that suits the fuzzer, which gets only as many steps as it has scripted. */
#define for_each_step(i, count) for (int i = 0; i < (count) && !random_script_ended(); i++)

static inline bool one_in(u32 n)
{
	return n && !random_below(n);
}

/* Runs all work, and every timer that falls due within @ns. */
void run_for(u64 ns);

#endif
