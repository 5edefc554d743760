// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>
#include <stdio.h>

#include "test.h"

/* More bytes than these are payload, which would only use the script up. */
#define LONGEST_SCRIPTED_FILL 64

static struct {
	u64 seed;
	u64 state;
	const u8 *script;
	size_t left;
} source;

void random_start(u64 seed, const u8 *script, size_t len)
{
	source = (typeof(source)){ seed, seed, script, len };
}

void unit_setup(uint64_t seed)
{
	random_start(seed, NULL, 0);
}

bool random_script_ended(void)
{
	return source.script && !source.left;
}

static u64 random_bytes(size_t count)
{
	u64 value = 0;

	if (!source.left)
		return random_next(&source.state);
	for (; count && source.left; count--, source.left--)
		value = value << 8 | *source.script++;
	return value;
}

u64 random_u64(void)
{
	return random_bytes(sizeof(u64));
}

u32 random_below(u64 limit)
{
	return random_bytes(limit <= BIT(8) ? 1 : limit <= BIT(16) ? 2 : 4) % limit;
}

void random_fill(void *buf, size_t len)
{
	for (size_t done = 0; done < len; done += sizeof(u64)) {
		u64 word = len > LONGEST_SCRIPTED_FILL ? random_next(&source.state) : random_u64();

		memcpy((u8 *)buf + done, &word, min(len - done, sizeof(word)));
	}
}

void random_corrupt(void *buf, size_t len)
{
	while (one_in(2))
		((u8 *)buf)[random_below(len)] = random_below(BIT(8));
}

void run_for(u64 ns)
{
	u64 end = time_now() + ns;

	for (bool busy; (busy = work_run(1)) || time_now() < end;) {
		/* Work takes a moment, so that packets arrive while a long job is half done. */
		u64 until = busy ? min(time_now() + random_next(&source.state) % 4, end) : end;

		time_advance(min(time_next_deadline(), until));
	}
}

void test_fail(const char *file, int line, const char *condition, u64 left, u64 right)
{
	printf("# %s:%d: with seed %" PRIu64 ", expected %s, got %" PRIu64 " and %" PRIu64 "\n",
	       file, line, source.seed, condition, left, right);
	fflush(stdout);
	abort();
}
