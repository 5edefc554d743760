/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The runner of every test program in userspace: it runs a plan of cases and prints KTAP.
 * Each case has a process to itself, so one that crashes, leaks or hangs is the one that fails.
 * It needs only the C library.
 */
#ifndef SELFTESTS_KTAP_H
#define SELFTESTS_KTAP_H

#include <stdbool.h>
#include <sys/types.h>

#ifndef __printf
#define __printf(string, first) __attribute__((__format__(printf, string, first)))
#endif

#define EXIT_USAGE 2

/* The exit statuses of a kselftest, and of the process of a case. */
enum verdict {
	VERDICT_PASS = 0,
	VERDICT_FAIL = 1,
	VERDICT_SKIP = 4,
};

/**
 * struct ktap_plan - the cases that a program is to run
 * @pattern: a shell pattern that selects cases by name, or NULL for all of them
 * @timeout_s: for each case
 * @run: called in the process of a case, which has passed if this returns
 * @cases: filled by ktap_add()
 * @count: of @cases
 */
struct ktap_plan {
	const char *pattern;
	int timeout_s;
	void (*run)(const char *name, const void *data);
	struct ktap_case *cases;
	unsigned int count;
};

/*
 * Adds the case @name@suffix if the pattern matches that, or is exactly @name.
 * The plan's @run gets a copy of the @size bytes at @data.
 */
void ktap_add(struct ktap_plan *plan, const char *name, const char *suffix, const void *data,
	      size_t size);

/* These return the program's exit status.  An empty plan ends the program with EXIT_USAGE. */
int ktap_list(const struct ktap_plan *plan);
int ktap_run(const struct ktap_plan *plan);

/* A fork() that cannot fail, and whose child is killed when the calling thread ends. */
pid_t ktap_fork(void);

/* For the process of a case. */
__printf(1, 2) void note(const char *format, ...);
__printf(1, 2) _Noreturn void skip(const char *format, ...);

#endif
