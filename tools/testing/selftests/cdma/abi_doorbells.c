// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "abi_raw.h"

static int try_map(int fd, uint64_t page, size_t pages, int flags)
{
	void *start = mmap(NULL, pages * page_size(), PROT_READ | PROT_WRITE, flags, fd,
			   page * page_size());

	return start == MAP_FAILED ? errno : munmap(start, pages * page_size());
}

static uint64_t page_of(const struct raw_queue *queue)
{
	return CDMA_ABI_MAP(CDMA_ABI_MAP_JFS, queue->jfs.out.id);
}

static void only_valid_offsets_map(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	const uint64_t offsets[] = { CDMA_ABI_MAP(CDMA_ABI_MAP_JFC, 0), page_of(pair.queue) };
	int fd = pair.queue->raw->fd, bare = *raw_own(open(raw_path(rig), O_RDWR));

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		check_ok(try_map(fd, offsets[i], 1, MAP_SHARED));
		check_err(try_map(fd, offsets[i], 2, MAP_SHARED), EINVAL);
		check_err(try_map(fd, offsets[i], 1, MAP_PRIVATE), EINVAL);
		check_err(try_map(fd, offsets[i] + 2, 1, MAP_SHARED), EINVAL);
		check_err(try_map(fd, offsets[i] + CDMA_ABI_MAP(0, 1), 1, MAP_SHARED), EINVAL);
		check_err(try_map(fd, offsets[i] + (1ULL << 32), 1, MAP_SHARED), EINVAL);
		check_err(try_map(bare, offsets[i], 1, MAP_SHARED), EINVAL);
	}
	check_err(try_map(pair.remote->raw->fd, page_of(pair.queue), 1, MAP_SHARED), EINVAL);
	check(mremap(pair.queue->page, page_size(), 2 * page_size(), MREMAP_MAYMOVE) == MAP_FAILED);
	raw_pair_exercise(pair);
}

static void not_inherited(struct rig *rig)
{
	struct raw_queue *queue = queue_open(raw_open(rig));
	unsigned char resident;
	int status;

	check_ok(mincore(queue->page, page_size(), &resident));
	check_err(madvise(queue->page, page_size(), MADV_DOFORK), EINVAL);
	if (!rig_close_and_fork(rig)) {
		check_err(mincore(queue->page, page_size(), &resident), ENOMEM);
		check_err(mincore(queue->raw->arm_page, page_size(), &resident), ENOMEM);
		exit(VERDICT_PASS);
	}
	check(wait(&status) > 0);
	check_eq(status, 0);
	queue_run_nops(queue, 1);
}

static void pages_go_with_their_objects(struct rig *rig)
{
	struct raw_queue *queue = queue_open(raw_open(rig)), *other = queue_open(raw_open(rig));
	struct raw *raw = queue->raw;
	uint8_t *untouched = raw_map(raw->fd, page_of(queue));
	uint8_t *moved = mremap(raw_map(raw->fd, page_of(queue)), page_size(), page_size(),
				MREMAP_MAYMOVE | MREMAP_FIXED, map_pages(page_size()));

	check(moved != MAP_FAILED);
	check(reaches_device(queue->page) && reaches_device(moved));
	check_ok(queue_drop(queue, jfs, DELETE_JFS));
	check(!reaches_device(queue->page) && !reaches_device(moved) && !reaches_device(untouched));
	check_err(try_map(raw->fd, page_of(queue), 1, MAP_SHARED), EINVAL);
	check_ok(munmap(moved, page_size()));

	check_ok(queue_drop(queue, ctp, DELETE_CTP));
	check_ok(queue_drop(queue, jfc, DELETE_JFC));
	check_ok(queue_delete(queue));
	check(reaches_device(raw->arm_page) && reaches_device(other->raw->arm_page));
	check_ok(raw_call(raw->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0));
	check(!reaches_device(raw->arm_page));
	check(reaches_device(other->raw->arm_page) && reaches_device(other->page));
	queue_run_nops(other, 1);
}

static void dummy_page_is_not_shared(struct rig *rig)
{
	struct raw *first = raw_open(rig), *second = raw_open(rig);

	check_ok(raw_call(first->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0));
	check_ok(raw_call(second->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0));
	memset(first->arm_page, 0xff, page_size());
	for (size_t i = 0; i < page_size(); i++)
		check_eq(second->arm_page[i], 0);
}

/* A read of the page waits for the writes before it. */
static void arm_page_serves_its_own_jfcs(struct rig *rig)
{
	struct raw_queue *queue = queue_open(raw_open(rig));
	struct raw *stranger = raw_open(rig);

	queue_arm(stranger, queue, true);
	check(reaches_device(stranger->arm_page));
	queue_run_nops(queue, 1);
	queue_expect_events(queue, 1);

	queue_arm(queue->raw, queue, true);
	check(reaches_device(queue->raw->arm_page));
	queue_run_nops(queue, 1);
	queue_arm(stranger, queue, false);
	queue_run_nops(queue, 1);
	check(!wait_readable(queue->jfce.out.fd, QUIET_MS));
}

/* Among the offsets are those that the silicon has for its event queues, and for other JFSs. */
static void noise_disturbs_nobody_else(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_queue *noisy = queue_open(raw_open(rig));

	for (size_t offset = 0; offset < page_size(); offset += sizeof(uint64_t)) {
		*(volatile uint64_t *)(noisy->raw->arm_page + offset) = random_u64();
		*(volatile uint64_t *)(noisy->page + offset) = random_u64();
	}
	check(reaches_device(noisy->page));
	raw_pair_exercise(pair);
	queue_expect_events(pair.queue, 1);
	check(!wait_readable(pair.queue->raw->context.out.async_fd, QUIET_MS));
	queue_run_nops(queue_open(noisy->raw), 1);
}

static const struct test_case cases[] = {
	CASE(only_valid_offsets_map),
	CASE(not_inherited),
	CASE(pages_go_with_their_objects),
	CASE(dummy_page_is_not_shared),
	CASE(arm_page_serves_its_own_jfcs),
	CASE(noise_disturbs_nobody_else),
	{},
};

const struct test_program program = {
	.purpose = "A native context rings only its own doorbells, and only while it has them.",
	.cases = cases,
};
