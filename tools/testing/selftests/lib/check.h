/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Checks and clean-up for the case that is running.  Every case has a
 * process to itself, so a failed check or a skip simply ends that process.
 */
#ifndef SELFTESTS_CHECK_H
#define SELFTESTS_CHECK_H

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>

#include "ktap.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

__printf(3, 4) _Noreturn void fail_at(const char *file, int line, const char *format, ...);

/* Name the step of a loop; it is printed only if a check then fails. */
__printf(1, 2) void doing(const char *format, ...);

void check_eq_at(const char *file, int line, const char *text, uint64_t got, uint64_t want);
void check_err_at(const char *file, int line, const char *text, int got, int want);
void *check_ptr_at(const char *file, int line, const char *text, void *object);

#define fail(...) fail_at(__FILE__, __LINE__, __VA_ARGS__)
#define check(condition) ((condition) ? (void)0 : fail("not true: %s", #condition))
#define check_eq(got, want) check_eq_at(__FILE__, __LINE__, #got, got, want)

/* For calls that return 0, and otherwise an error number or -1 with errno set. */
#define check_ok(call) check_err_at(__FILE__, __LINE__, #call, call, 0)
#define check_err(call, want) check_err_at(__FILE__, __LINE__, #call, call, want)

/* For calls that return an object, or NULL with errno set. */
#define check_ptr(call) ((typeof(call))check_ptr_at(__FILE__, __LINE__, #call, call))

/*
 * Objects are destroyed in reverse order when a case ends, and that must
 * succeed: every case is also a test of the destroy verbs.
 */
void defer(int (*destroy)(void *object), void *object, const char *kind);
int try_release(void *object);
void release(void *object);
void release_all(void);

/* A plain fork. The child dies with its parent, and leaves the parent's objects for it to destroy. */
pid_t fork_child(void);
/* Waits for @child, which must exit with 0. */
void await_child(pid_t child);

/* Zeroed memory that lasts as long as the case. */
void *zalloc(size_t count, size_t size);

#endif
