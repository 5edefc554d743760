// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "check.h"
#include "util.h"

#define SPIN_ROUNDS 32
#define LONGEST_PAUSE_US 2000

static uint64_t random_state;

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

uint64_t now_ms(void)
{
	return now_ns() / 1000000;
}

void sleep_ms(unsigned int ms)
{
	poll(NULL, 0, ms);
}

bool keep_waiting(struct waiter *waiter)
{
	if (++waiter->rounds < SPIN_ROUNDS)
		return true;

	if (!waiter->deadline_ms)
		waiter->deadline_ms = now_ms() + WAIT_TIMEOUT_MS;
	else if (now_ms() > waiter->deadline_ms)
		return false;

	/* A software device needs the CPU that further spinning would take. */
	usleep(MIN((waiter->rounds - SPIN_ROUNDS + 1) * 50, LONGEST_PAUSE_US));
	return true;
}

bool wait_readable(int fd, int timeout_ms)
{
	struct pollfd watch = { .fd = fd, .events = POLLIN };
	int ready = poll(&watch, 1, timeout_ms);

	check(ready >= 0);
	return ready;
}

static char task_state(pid_t tid)
{
	char path[32], line[256];
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/stat", tid);
	file = check_ptr(fopen(path, "re"));
	check_ptr(fgets(line, sizeof(line), file));
	fclose(file);
	/* The state follows the name, which is in parentheses and may hold any character. */
	return check_ptr(strrchr(line, ')'))[2];
}

void await_asleep(pid_t tid)
{
	struct waiter waiter = {};

	while (task_state(tid) != 'S')
		if (!keep_waiting(&waiter))
			fail("task %d has not begun to wait", tid);
}

struct gate gate_create(void)
{
	struct gate gate;

	check_ok(pipe2(gate.ends, O_CLOEXEC));
	return gate;
}

void gate_open(struct gate gate)
{
	check_eq(write(gate.ends[1], "", 1), 1);
}

void gate_wait(struct gate gate)
{
	char byte;

	check_eq(read(gate.ends[0], &byte, 1), 1);
}

void random_seed(uint64_t seed)
{
	random_state = seed;
}

/* SplitMix64: unlike random(), the same sequence on every machine. */
uint64_t random_u64(void)
{
	uint64_t value = random_state += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}

/* Both bounds are included. */
uint32_t random_between(uint32_t low, uint32_t high)
{
	return low + random_u64() % (high - low + 1ULL);
}

void random_fill(void *buffer, size_t length)
{
	uint8_t *next = buffer;

	for (; length >= sizeof(uint64_t); length -= sizeof(uint64_t)) {
		uint64_t word = htole64(random_u64());

		memcpy(next, &word, sizeof(word));
		next += sizeof(word);
	}
	while (length--)
		*next++ = random_u64();
}

/* Fill @order with 0 to @count - 1 in random order. */
void random_shuffle(unsigned int *order, unsigned int count)
{
	for (unsigned int i = 0; i < count; i++) {
		unsigned int place = random_between(0, i);

		order[i] = place == i ? i : order[place];
		order[place] = i;
	}
}

size_t page_size(void)
{
	return sysconf(_SC_PAGESIZE);
}

void *map_pages(size_t length)
{
	void *mem = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(mem != MAP_FAILED);
	return mem;
}

int write_file(const char *text, const char *format, ...)
{
	char path[PATH_MAX];
	va_list args;
	int fd, err;

	va_start(args, format);
	vsnprintf(path, sizeof(path), format, args);
	va_end(args);

	fd = open(path, O_WRONLY);
	if (fd < 0)
		return errno;
	err = write(fd, text, strlen(text)) < 0 ? errno : 0;
	close(fd);
	return err;
}

long proc_kib(const char *path, const char *name)
{
	FILE *file = check_ptr(fopen(path, "r"));
	size_t length = strlen(name);
	char line[256];

	while (fgets(line, sizeof(line), file)) {
		if (!strncmp(line, name, length) && line[length] == ':') {
			fclose(file);
			return strtol(line + length + 1, NULL, 10);
		}
	}
	fail("%s has no %s", path, name);
}

long pinned_kib(void)
{
	return proc_kib("/proc/self/status", "VmPin");
}

bool all_zero(const void *bytes, size_t length)
{
	const uint8_t *first = bytes;

	return !*first && !memcmp(first, first + 1, length - 1);
}
