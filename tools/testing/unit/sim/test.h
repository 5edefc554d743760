/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A test runner that prints KTAP, and gives each case a seeded generator and a virtual clock. */
#ifndef WEFT_SIM_TESTS_TEST_H
#define WEFT_SIM_TESTS_TEST_H

#include "sched.h"

struct test {
	const char *name;
	void (*run)(void);
	unsigned int rounds; /* each with the next seed */
};

#define TEST(function, rounds) { #function, function, rounds }

extern const struct test transport_tests[], fabric_tests[], core_tests[], arbel_tests[];
extern const struct test fault_tests[];
extern const struct test roce_tests[], ionic_net_tests[], ionic_rdma_tests[],
	ionic_violation_tests[];
extern const struct test cdma_request_tests[], cdma_queue_tests[], cdma_command_tests[];
extern const struct test hfi_chip_tests[], hfi_send_tests[], hfi_receive_tests[];

/* All of those, and then NULL. */
extern const struct test *const suites[];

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
void random_spoil(void *buf, size_t len);

/* The loop of a case that suits the fuzzer, which gets only as many steps as it has scripted. */
#define for_each_step(i, count) for (int i = 0; i < (count) && !random_script_ended(); i++)

static inline bool one_in(u32 n)
{
	return n && !random_below(n);
}

/* Runs all work, and every timer that falls due within @ns. */
void run_for(u64 ns);

#endif
