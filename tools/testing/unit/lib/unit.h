/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The cases of a unit test program. Each file registers its own, and main.c runs them all. */
#ifndef WEFT_UNIT_H
#define WEFT_UNIT_H

#include <stddef.h>
#include <stdint.h>

struct unit_test {
	const char *name;
	void (*run)(void);
	unsigned int rounds; /* each with the next seed */
};

/* test_programs.py finds the cases by looking for these two macros in the source. */
#define TEST(function, rounds) { #function, function, rounds }
/* A case of the simulator that feeds a parser with noise, and that libFuzzer drives as well. */
#define FUZZ_TEST(function, rounds) TEST(function, rounds)

struct unit_suite {
	/* Ended by an empty entry. */
	const struct unit_test *tests;
	struct unit_suite *next;
};

/* In the order in which their files were linked. */
extern struct unit_suite *unit_suites;

void unit_register(struct unit_suite *suite);

#define TEST_SUITE(table)                                                 \
	static struct unit_suite this_suite;                              \
	__attribute__((__constructor__)) static void register_suite(void) \
	{                                                                 \
		unit_register(&this_suite);                               \
	}                                                                 \
	static struct unit_suite this_suite = { table, NULL }

/* Each program defines this. It runs in the process of a case, before each round. */
void unit_setup(uint64_t seed);

#endif
