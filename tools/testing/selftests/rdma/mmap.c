// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>

#include "message.h"
#include "runner.h"
#include "uverbs.h"

static void expect_refused(const struct rig *rig, size_t length, int protection, int flags,
			   off_t offset)
{
	if (mmap(NULL, length, protection, flags, rig->context->cmd_fd, offset) != MAP_FAILED)
		fail("mapped %zu bytes at offset %#jx with protection %#x and flags %#x", length,
		     (uintmax_t)offset, protection, flags);
}

/* Some drivers keep a command in the low bits of the page number, so those are all set too. */
static void offsets_never_handed_out(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	for (int bits = 16; bits <= 40; bits += 4) {
		off_t offset = ((1ULL << bits) - 1) * page_size();

		expect_refused(rig, page_size(), PROT_READ, MAP_SHARED, offset);
		expect_refused(rig, page_size(), PROT_WRITE, MAP_SHARED, offset);
	}
	pair_exercise(pair);
}

static void longer_than_the_mmap_entry(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct device_mapping found[MAX_MAPPINGS];
	unsigned int count = find_mappings(found);

	for (struct device_mapping *map = found; map < found + count; map++) {
		expect_refused(rig, map->length + page_size(), map->protection, MAP_SHARED,
			       map->offset);
		expect_refused(rig, 1 << 30, map->protection, MAP_SHARED, map->offset);
	}
	pair_exercise(pair);
}

static void grown_afterwards(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct device_mapping found[MAX_MAPPINGS];
	unsigned int count = find_mappings(found);

	for (struct device_mapping *map = found; map < found + count; map++)
		check(mremap((void *)map->start, map->length, map->length + page_size(),
			     MREMAP_MAYMOVE) == MAP_FAILED);
	pair_exercise(pair);
}

/* A write to a private mapping would go to a copy of the page, not to the device. */
static void private_and_writable(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct device_mapping found[MAX_MAPPINGS];
	unsigned int count = find_mappings(found);

	for (struct device_mapping *map = found; map < found + count; map++)
		expect_refused(rig, map->length, PROT_READ | PROT_WRITE, MAP_PRIVATE, map->offset);
	pair_exercise(pair);
}

static const struct test_case cases[] = {
	CASE(offsets_never_handed_out),
	CASE(longer_than_the_mmap_entry),
	CASE(grown_afterwards),
	CASE(private_and_writable),
	{},
};

const struct test_program program = {
	.purpose = "The device file maps only the driver's mmap entries.",
	.cases = cases,
};
