// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "message.h"
#include "runner.h"

#define SCATTERED_PAGES 37

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define PROBE_SIZE 3001
#define LIVE_REGIONS 70

/* Move data out of and into one range of @region, which the device first sees as local. */
static void probe(struct pair pair, struct region *region, size_t offset, uint32_t length)
{
	enum ibv_wr_opcode opcode = pair.from->rig->opcode;
	struct message msgs[2];

	doing("%u bytes at %#zx of a region known as %#" PRIx64, length, offset, region->base);
	message_init(&msgs[0], pair, opcode);
	segments_add(&msgs[0].local, region, offset, length);
	segments_add(&msgs[0].remote, pair.to->buffer, 0, length);
	message_init(&msgs[1], pair, opcode);
	segments_add(&msgs[1].local, pair.from->buffer, 0, length);
	segments_add(&msgs[1].remote, region, offset, length);

	transfer(&msgs[0], 1);
	transfer(&msgs[1], 1);
}

/*
 * Register all of @region but @head and @tail bytes, and use both of its ends
 * and every multiple of @stride within it.
 */
static void register_and_probe(struct pair pair, struct region *region, size_t head, size_t tail,
			       uint64_t iova, size_t stride)
{
	struct rig *rig = pair.from->rig;
	size_t end = region->size - tail;
	uint32_t length = MIN(PROBE_SIZE, end - head);

	region_register(region, rig->pd, head, end - head, iova, rig_full_access(rig));
	probe(pair, region, head, length);
	probe(pair, region, end - length, length);
	for (size_t edge = stride; edge + length / 2 < end; edge += stride)
		if (edge >= head + length / 2)
			probe(pair, region, edge - length / 2, length);
	release(region->mr);
}

static void probe_in_place(struct pair pair, struct region *region, size_t head, size_t tail,
			   size_t stride)
{
	register_and_probe(pair, region, head, tail, (uintptr_t)region->mem + head, stride);
}

static void unaligned_bounds(struct rig *rig)
{
	size_t page = page_size();
	struct region *region = region_wrap(map_pages(3 * page), 3 * page);
	struct pair pair = pair_open(rig, NULL);

	probe_in_place(pair, region, 1, 1, page);
	probe_in_place(pair, region, page - 1, page - 1, page);
	/* Two bytes on two pages, then one byte at the end of a page. */
	probe_in_place(pair, region, page - 1, 2 * page - 1, page);
	probe_in_place(pair, region, page - 1, 2 * page, page);
}

/* The kernel insists only that an iova has the same offset in its page as the memory. */
static void iova(struct rig *rig)
{
	static const uint64_t bases[] = { 0, 0xffff0000, 0x7654321000000000, 0xffffffff00000000 };
	size_t page = page_size(), size = 0x10000 + 2 * page;
	struct region *region = region_wrap(map_pages(size), size);
	struct pair pair = pair_open(rig, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		register_and_probe(pair, region, 0, 0, bases[i], 0x10000);
		register_and_probe(pair, region, 123, 45, bases[i] + 123, 0x10000);
	}
}

/* Pages that are neighbours in the region were allocated far apart. */
static void scattered_pages(struct rig *rig)
{
	size_t page = page_size();
	uint8_t *mem = map_pages(SCATTERED_PAGES * page);
	unsigned int order[SCATTERED_PAGES];

	random_shuffle(order, SCATTERED_PAGES);
	for (int i = 0; i < SCATTERED_PAGES; i++)
		mem[order[i] * page] = 1;
	probe_in_place(pair_open(rig, NULL), region_wrap(mem, SCATTERED_PAGES * page), 77, 5, page);
}

static size_t huge_page_size(void)
{
	FILE *file = fopen("/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", "r");
	size_t size;

	if (!file)
		skip("the kernel has no transparent huge pages");
	check_eq(fscanf(file, "%zu", &size), 1);
	fclose(file);
	if (size > 32 * 1024 * 1024)
		skip("huge pages of %zu MiB are too large to spend on a test", size >> 20);
	return size;
}

static long huge_kib(void)
{
	return proc_kib("/proc/self/smaps_rollup", "AnonHugePages");
}

/* @layout has an 'H' for each huge page and an 's' for as much memory in small pages. */
static struct region *map_layout(const char *layout, size_t huge)
{
	size_t size = strlen(layout) * huge;
	uint8_t *mem = (uint8_t *)roundup((uintptr_t)map_pages(size + huge), huge);

	for (size_t i = 0; layout[i]; i++) {
		uint8_t *chunk = mem + i * huge;
		long before = huge_kib();

		check_ok(madvise(chunk, huge, layout[i] == 'H' ? MADV_HUGEPAGE : MADV_NOHUGEPAGE));
		if (layout[i] != 'H')
			continue;

		*chunk = 1;
		/* For when the fault found no huge page; what counts is the outcome. */
		madvise(chunk, huge, MADV_COLLAPSE);
		if (huge_kib() < before + (long)(huge / 1024))
			skip("the kernel has no transparent huge page to spare");
	}
	return region_wrap(mem, size);
}

static void huge_pages(struct rig *rig)
{
	size_t huge = huge_page_size(), page = page_size();
	struct region *region = map_layout("HH", huge);
	struct pair pair = pair_open(rig, NULL);

	probe_in_place(pair, region, 0, 0, huge);
	probe_in_place(pair, region, 5 * page + 123, 3 * page + 45, huge);
	/* The whole region lies inside the second huge page. */
	probe_in_place(pair, region, huge + 17 * page + 1, huge / 2 + 1, huge);
}

/* An iova that is out of step with the memory limits the page size that a device may use. */
static void huge_pages_with_iova(struct rig *rig)
{
	size_t huge = huge_page_size(), page = page_size();
	struct region *region = map_layout("HH", huge);
	struct pair pair = pair_open(rig, NULL);
	size_t head = 16 * page + 123;

	register_and_probe(pair, region, head, 45, 123, huge);
	register_and_probe(pair, region, head, 45, 7 * huge + head, huge);
	register_and_probe(pair, region, head, 45, 7 * huge + head + page, huge);
	register_and_probe(pair, region, head, 45, 7 * huge + head + huge / 2, huge);
}

static void mixed_pages(struct rig *rig)
{
	static const char *const layouts[] = { "Hs", "sH", "HsH" };
	size_t huge = huge_page_size(), page = page_size();
	struct pair pair = pair_open(rig, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		struct region *region = map_layout(layouts[i], huge);

		/* Nearly all is in huge pages, but for one small page at the end. */
		if (layouts[i][0] == 's')
			probe_in_place(pair, region, huge - 2001, 45, huge);
		else
			probe_in_place(pair, region, 123, huge - page + 45, huge);
		register_and_probe(pair, region, page + 1, 1, 1, huge);
	}
}

/* Enough small pages for their translations to fill several pages themselves. */
static void many_pages(struct rig *rig)
{
	size_t size = 8 * 1024 * 1024 + 3 * page_size();
	void *mem = map_pages(size);

	/* This fails only where there are no huge pages to avoid. */
	madvise(mem, size, MADV_NOHUGEPAGE);
	probe_in_place(pair_open(rig, NULL), region_wrap(mem, size), 9, 9, 2 * 1024 * 1024);
}

static void overlapping(struct rig *rig)
{
	size_t size = 4 * page_size();
	struct region *region = region_create(rig->pd, size, rig_full_access(rig));
	struct pair pair = pair_open(rig, NULL);
	struct ibv_mr *first = region->mr;

	region_register(region, rig->pd, 100, size - 200, 100, rig_full_access(rig));
	check(region->mr->lkey != first->lkey && region->mr->rkey != first->rkey);
	release(first);
	probe(pair, region, 100, PROBE_SIZE);
}

/* Keys from many table entries, as a device may treat some bits of a key specially. */
static void many_regions(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct region *regions[LIVE_REGIONS];

	for (int i = 0; i < LIVE_REGIONS; i++)
		regions[i] = region_create(rig->pd, PROBE_SIZE, rig_full_access(rig));
	for (int i = 0; i < LIVE_REGIONS; i++)
		probe(pair, regions[i], 0, PROBE_SIZE);
	for (int i = 0; i < LIVE_REGIONS; i++)
		region_verify(regions[i]);
}

/* A device that caches translations must forget them when a region goes. */
static void same_address_new_pages(struct rig *rig)
{
	size_t size = 2 * page_size();
	struct pair pair = pair_open(rig, NULL);

	for (int i = 0; i < 8; i++)
		register_and_probe(pair, region_wrap(map_pages(size), size), 0, 0, 0x100000,
				   size / 2);
}

static void read_only_memory(struct rig *rig)
{
	size_t page = page_size();
	struct region *region = region_wrap(map_pages(page), page);
	struct pair pair = pair_open(rig, NULL);
	struct message msg;

	check_ok(mprotect(region->mem, page, PROT_READ));
	check(!try_mr_create(rig->pd, region->mem, page, 0, IBV_ACCESS_LOCAL_WRITE));
	check_eq(errno, EFAULT);
	region_register(region, rig->pd, 0, page, 0, 0);

	/* Sending needs no right, but the test does, to put fresh data there. */
	check_ok(mprotect(region->mem, page, PROT_READ | PROT_WRITE));
	message_init(&msg, pair, rig->opcode);
	segments_add(&msg.local, region, 0, page);
	segments_add(&msg.remote, pair.to->buffer, 0, page);
	transfer(&msg, 1);
}

static void bad_registrations(struct rig *rig)
{
	size_t page = page_size();
	uint8_t *mem = map_pages(3 * page);
	long pinned = pinned_kib();

	check(!try_mr_create(rig->pd, mem, page, 0, IBV_ACCESS_REMOTE_WRITE));
	check(!try_mr_create(rig->pd, mem, page, 1, IBV_ACCESS_LOCAL_WRITE));
	check(!try_mr_create(rig->pd, mem, SIZE_MAX, 0, IBV_ACCESS_LOCAL_WRITE));

	check_ok(munmap(mem + page, page));
	check(!try_mr_create(rig->pd, mem, 3 * page, 0, IBV_ACCESS_LOCAL_WRITE));
	check_eq(errno, EFAULT);
	check_eq(pinned_kib(), pinned);
}

static void pins_are_counted(struct rig *rig)
{
	size_t page = page_size();
	uint8_t *mem = map_pages(3 * page);
	long pinned = pinned_kib();
	struct ibv_mr *mr = mr_create(rig->pd, mem + page - 1, page + 2, IBV_ACCESS_LOCAL_WRITE);

	check_eq(pinned_kib() - pinned, 3 * page / 1024);
	release(mr);
	check_eq(pinned_kib(), pinned);
}

static const struct test_case cases[] = {
	CASE_FOR(unaligned_bounds, RC_SEND | RC_WRITE | RC_READ),
	CASE_FOR(iova, RC_SEND | RC_WRITE | RC_READ),
	CASE_FOR(scattered_pages, RC_WRITE | RC_READ),
	CASE(huge_pages),
	CASE(huge_pages_with_iova),
	CASE(mixed_pages),
	CASE(many_pages),
	CASE(many_regions),
	CASE(overlapping),
	CASE(same_address_new_pages),
	CASE(read_only_memory),
	CASE(bad_registrations),
	CASE(pins_are_counted),
	{},
};

const struct test_program program = {
	.purpose = "Memory regions of awkward shapes, page sizes and addresses.",
	.cases = cases,
};
