// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A program of its own, as it takes minutes behind an emulated IOMMU. */
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "message.h"
#include "raw.h"
#include "runner.h"

#define GIB (1ULL << 30)
/* An odd number, so that an address which has lost a bit names another page of the file. */
#define FILLER_PAGES 511
#define RANGE_PAGES 4

static uint8_t *map_filler(size_t size)
{
	size_t chunk = FILLER_PAGES * page_size();
	int fd = memfd_create("filler", MFD_CLOEXEC);
	uint8_t *mem = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	check(fd >= 0 && mem != MAP_FAILED);
	check_ok(ftruncate(fd, chunk));
	for (size_t done = 0; done < size; done += chunk)
		check(mmap(mem + done, MIN(chunk, size - done), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_FIXED | MAP_POPULATE, fd, 0) != MAP_FAILED);
	close(fd);
	return mem;
}

/* Pages at @at that appear nowhere else in the region. */
static struct region *range_create(uint8_t *at)
{
	size_t size = RANGE_PAGES * page_size();
	struct region *range;

	check(mmap(at, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		   0) != MAP_FAILED);
	range = region_wrap(at, size);
	range->base = (uintptr_t)at;
	return range;
}

static void use_range(struct pair pair, struct region *range, enum ibv_wr_opcode opcode)
{
	struct message msg;

	message_init(&msg, pair, opcode);
	segments_add(&msg.local, pair.from->buffer, 0, range->size);
	segments_add(&msg.remote, range, 0, range->size);
	transfer(&msg, 1);

	message_init(&msg, pair, opcode);
	segments_add(&msg.local, range, 0, range->size);
	segments_add(&msg.remote, pair.to->buffer, 0, range->size);
	transfer(&msg, 1);
}

/* One small file is mapped over and over, so this needs little memory but for its page tables. */
static void region_of_4_gib_in_small_pages(struct rig *rig)
{
	const size_t size = 4 * GIB, range_size = RANGE_PAGES * page_size();
	const size_t places[] = { 0, 2 * GIB - range_size / 2, size - range_size };
	struct region *ranges[ARRAY_SIZE(places)];
	struct rlimit lockable;
	struct ibv_mr *mr;
	struct pair pair;
	uint8_t *mem;

	require_driver(rig, DRIVER_NAME);
	if (rig->device.max_mr_size < size || SIZE_MAX < 4 * GIB)
		skip("regions end at %" PRIu64 " MiB here", rig->device.max_mr_size >> 20);
	check_ok(getrlimit(RLIMIT_MEMLOCK, &lockable));
	if (geteuid() && lockable.rlim_cur <= size)
		skip("pins 4 GiB by the kernel's count; raise ulimit -l");

	pair = pair_open(rig, &(struct endpoint_config){ .buffer = range_size });
	mem = map_filler(size);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		ranges[i] = range_create(mem + places[i]);
	mr = mr_create(rig->pd, mem, size, rig_full_access(rig));

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		doing("at %#zx", places[i]);
		ranges[i]->mr = mr;
		use_range(pair, ranges[i], IBV_WR_RDMA_WRITE);
		use_range(pair, ranges[i], IBV_WR_RDMA_READ);
	}
	check(all_zero(mem + range_size, FILLER_PAGES * page_size()));
}

static const struct test_case cases[] = {
	CASE(region_of_4_gib_in_small_pages),
	{},
};

const struct test_program program = {
	.purpose = "weft_ionic registers 4 GiB of small pages.",
	.cases = cases,
};
