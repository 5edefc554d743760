/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Waiting, seeded random numbers and what the kernel says about this process. */
#ifndef SELFTESTS_UTIL_H
#define SELFTESTS_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* How long something that must happen may take.  Generous, for emulated machines. */
#define WAIT_TIMEOUT_MS 15000

/* How long to watch for something that must not happen. */
#define QUIET_MS 50

/* A user without privileges. */
#define NOBODY 65534

struct waiter {
	uint64_t deadline_ms;
	unsigned int rounds;
};

uint64_t now_ns(void);
uint64_t now_ms(void);
void sleep_ms(unsigned int ms);

/* Pause before another look.  @waiter starts zeroed; false means that the wait has timed out. */
bool keep_waiting(struct waiter *waiter);
bool wait_readable(int fd, int timeout_ms);

/* Waits until a process or thread is blocked in the kernel, as it is once its wait has begun. */
void await_asleep(pid_t tid);

/* Lets one process hold another back until it is ready. It is made before the fork. */
struct gate {
	int ends[2];
};

struct gate gate_create(void);
void gate_open(struct gate gate);
void gate_wait(struct gate gate);

void random_seed(uint64_t seed);
uint64_t random_u64(void);
uint32_t random_between(uint32_t low, uint32_t high);
void random_fill(void *buffer, size_t length);
void random_shuffle(unsigned int *order, unsigned int count);

size_t page_size(void);
void *map_pages(size_t length);

/* Writes @text to the file that the rest names, as in sysfs. Returns 0 or an error number. */
__attribute__((__format__(printf, 2, 3))) int write_file(const char *text, const char *format, ...);

/* The value of a "Name:  N kB" line in a file under /proc. */
long proc_kib(const char *path, const char *name);
long pinned_kib(void);
bool all_zero(const void *bytes, size_t length);

#endif
