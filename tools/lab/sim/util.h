/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel idioms that the simulator is written in. */
#ifndef WEFT_SIM_UTIL_H
#define WEFT_SIM_UTIL_H

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <linux/bitfield.h>
#include <linux/build_bug.h>
#include <linux/types.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;

#ifndef __packed
#define __packed __attribute__((__packed__))
#endif
#define __printf(string, first) __attribute__((__format__(printf, string, first)))
#define __aligned(bytes) __attribute__((__aligned__(bytes)))
#define __constructor __attribute__((__constructor__))
#define __noreturn __attribute__((__noreturn__))
#define fallthrough __attribute__((__fallthrough__))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define DIV_ROUND_UP(n, d) (((n) + (d) - 1) / (d))
#define ALIGN(n, to) (DIV_ROUND_UP(n, to) * (to))
#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

/* A field of a big-endian word. */
#define be32_get(word, mask) ((u32)FIELD_GET(mask, be32toh(word)))
#define be32_field(mask, value) htobe32(FIELD_PREP(mask, value))
#define be32_set(word, mask, value) (*(word) = (*(word) & ~htobe32(mask)) | be32_field(mask, value))

static inline u64 min(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 max(u64 a, u64 b)
{
	return a > b ? a : b;
}

/* Whether [offset, offset + len) lies within @size bytes. Cannot overflow. */
static inline bool range_fits(u64 offset, u64 len, u64 size)
{
	return offset <= size && len <= size - offset;
}

static inline bool all_zero(const void *buf, size_t len)
{
	const u8 *bytes = buf;

	return !len || (!bytes[0] && !memcmp(bytes, bytes + 1, len - 1));
}

/* SplitMix64: any seed is good, and a run can be repeated from it. */
static inline u64 random_next(u64 *state)
{
	u64 z = *state += 0x9e3779b97f4a7c15;

	z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
	z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
	return z ^ (z >> 31);
}

/* These never return NULL: a simulator out of memory has nothing true left to say. */
void *xmalloc(size_t size);
void *xzalloc(size_t size);

/* Reads a decimal number of at most @limit that is the whole of @text. */
bool parse_uint(const char *text, unsigned int limit, unsigned int *value);

#endif
