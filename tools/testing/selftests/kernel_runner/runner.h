/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Runs a test module's cases while it is being loaded, and writes KTAP to the kernel log.
 * Distributions' kernels lack KUnit, and these tests must also run on a server with a card.
 *
 * Cases run one at a time, each in a thread of its own that a failed check or a skip ends. So
 * only that thread may make a check, and never with a lock held.
 */
#ifndef KERNEL_RUNNER_H
#define KERNEL_RUNNER_H

#include <linux/printk.h>
#include <linux/types.h>

/* The scripts that load a module find its output by this prefix. */
#define kt_log(format, ...)	pr_info(KBUILD_MODNAME ": " format "\n", ##__VA_ARGS__)

/**
 * struct kt_case - one line of the report
 * @name: what the module parameter "only" selects it by
 * @variant: follows @name after a dot, unless it is NULL
 * @by_name: it runs only if "only" gives @name in full, as it is disruptive or needs a script
 * @run: the case, which passes by returning
 * @data: for @run
 */
struct kt_case {
	const char *name;
	const char *variant;
	bool by_name;
	void (*run)(void *data);
	void *data;
};

int kt_main(void (*run_cases)(void));
void kt_run_case(const struct kt_case *test_case);

__printf(4, 5) void kt_check_at(bool ok, const char *file, int line, const char *format, ...);
void kt_check_eq_at(const char *file, int line, const char *text, s64 got, s64 want);
void *kt_check_ptr_at(const char *file, int line, const char *text, void *ptr);

#define kt_check_msg(ok, ...)	kt_check_at(ok, __FILE__, __LINE__, __VA_ARGS__)
#define kt_check(ok)		kt_check_msg(ok, "not true: %s", #ok)
#define kt_check_eq(got, want)	kt_check_eq_at(__FILE__, __LINE__, #got, got, want)
#define kt_check_ok(call)	kt_check_eq_at(__FILE__, __LINE__, #call, call, 0)
#define kt_check_ptr(call)	kt_check_ptr_at(__FILE__, __LINE__, #call, call)

void kt_require(bool ok, const char *reason);
__printf(1, 2) void kt_step(const char *format, ...);
bool kt_failed(void);

void *kt_alloc(size_t size);
void kt_defer(int (*destroy)(void *object), void *object);
void kt_release(void *object);

#endif
