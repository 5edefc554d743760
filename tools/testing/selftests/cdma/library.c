// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <dirent.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ummu_api.h>

#include "dma.h"
#include "runner.h"

#define check_refused(call, error)              \
	do {                                    \
		errno = 0;                      \
		check_eq((uintptr_t)(call), 0); \
		check_eq(errno, error);         \
	} while (0)

static int open_files(void)
{
	struct dirent **entries;
	int count = scandir("/proc/self/fd", &entries, NULL, NULL);

	check(count > 0);
	return count;
}

static void devices(struct rig *rig)
{
	struct dev_eid absent = { .dw0 = rig_eid(rig), .dw3 = 1 };
	int before = open_files(), matches = 0;
	struct dma_device *list;
	uint32_t count;

	require_driver(rig, "weft_cdma");
	list = check_ptr(dma_get_device_list(&count));
	for (uint32_t i = 0; i < count; i++) {
		const struct dma_device *device = &list[i];

		check(!strncmp(device->name, "dev.", 4));
		check(device->attr.dev_cap.max_jfs_depth && device->attr.dev_cap.ceq_cnt);
		check_eq(device->attr.dev_cap.max_atomic_size, 16);
		matches += device->attr.eu.eid.dw0 == rig_eid(rig);
	}
	check_eq(matches, 1);
	dma_free_device_list(list, count);

	check_refused(dma_get_device_by_eid(&absent), ENODEV);
	check_refused(dma_get_device_by_eid(NULL), EINVAL);
	check_refused(dma_get_device_list(NULL), EINVAL);
	check_eq(open_files(), before);
}

static void one_context_per_open_device(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct dma_context *second = context_open(rig);

	check(second->tid != loop.context->tid);
	check_refused(dma_create_context(loop.context->dma_dev), EEXIST);
	loop_exercise(&loop);

	loop.remote = area_create(second, LOOP_SIZE);
	loop_exercise(&loop);
}

static void deleting_a_context_frees_the_rest(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct queue_cfg config = { .queue_depth = 100, .rmt_eid.dw0 = rig_eid(rig) };
	struct dma_device *device = check_ptr(dma_get_device_by_eid(&config.rmt_eid));
	long pinned = pinned_kib();
	int files = open_files();

	for (int life = 0; life < 2; life++) {
		struct dma_context *context = check_ptr(dma_create_context(device));
		struct dma_seg stale;

		check_ptr(dma_alloc_queue(context, &config));
		loop.remote = area_create(context, LOOP_SIZE);
		loop_exercise(&loop);
		stale = *loop.remote.seg;
		dma_delete_context(context);

		check_eq(pinned_kib(), pinned);
		check_eq(open_files(), files);
		check_eq(dma_write(loop.queue, &stale, loop.local.seg), DMA_STATUS_OK);
		queue_expect(loop.queue, DMA_CR_REM_ACCESS_ABORT_ERR);
		loop_verify(&loop);
	}
}

static void bad_queues_and_segments(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct queue_cfg queue = { .rmt_eid.dw0 = rig_eid(rig) };
	struct dma_seg_cfg segment = { .addr = (uintptr_t)map_pages(2 * page_size()) };
	long pinned = pinned_kib();
	int files = open_files();

	check_refused(dma_alloc_queue(loop.context, &queue), EINVAL);
	queue.queue_depth = loop.context->dma_dev->attr.dev_cap.max_jfs_depth + 1;
	check_refused(dma_alloc_queue(loop.context, &queue), EINVAL);
	/* This one fails half way. */
	queue = (struct queue_cfg){ .queue_depth = 1, .rmt_eid.dw0 = 1 << 20 };
	check_refused(dma_alloc_queue(loop.context, &queue), EINVAL);
	check_refused(dma_alloc_queue(loop.context, NULL), EINVAL);

	check_refused(dma_register_seg(loop.context, &segment), EINVAL);
	check_refused(dma_import_seg(&segment), EINVAL);
	segment.len = UINT64_MAX;
	check_refused(dma_register_seg(loop.context, &segment), EINVAL);
	segment.len = 2 * page_size();
	check_ok(munmap((void *)(uintptr_t)segment.addr + page_size(), page_size()));
	check_refused(dma_register_seg(loop.context, &segment), EFAULT);
	check_eq(ummu_ungrant(loop.context->tid, (void *)(uintptr_t)segment.addr, segment.len),
		 -ENOENT);

	check_eq(pinned_kib(), pinned);
	check_eq(open_files(), files);
	loop_exercise(&loop);
}

/* Nothing but the address, the length and the TID is filled in. */
static void segments_without_tokens(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct dma_seg_cfg config = { .len = LOOP_SIZE };

	loop.remote.region = region_wrap(map_pages(LOOP_SIZE), LOOP_SIZE);
	config.addr = (uintptr_t)loop.remote.region->mem;
	config.tid = check_ptr(dma_register_seg(loop.context, &config))->tid;
	loop.remote.seg = check_ptr(dma_import_seg(&config));
	loop_exercise(&loop);
	dma_unimport_seg(loop.remote.seg);
}

static void expect_write(struct loop *loop, struct dma_seg *to, enum dma_cr_status status)
{
	struct region *from = loop->local.region, *target = loop->remote.region;

	region_scramble(from, 0, to->len);
	check_eq(dma_write(loop->queue, to, part(loop->local.seg, 0, to->len)), DMA_STATUS_OK);
	queue_expect(loop->queue, status);
	if (status == DMA_CR_SUCCESS)
		memcpy(target->expected + (to->sva - (uintptr_t)target->mem), from->mem, to->len);
	loop_verify(loop);
}

/* Each has its own token and its own life, though they share pages and a TID. */
static void overlapping_segments(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct dma_seg *low = area_over(loop.context, loop.remote.region, 100, 5000).seg;
	struct dma_seg *twin = area_over(loop.context, loop.remote.region, 100, 5000).seg;
	struct dma_seg *high = area_over(loop.context, loop.remote.region, 3000, 5000).seg;
	struct dma_seg *stale = part(low, 0, 5000);

	expect_write(&loop, low, DMA_CR_SUCCESS);
	expect_write(&loop, high, DMA_CR_SUCCESS);
	expect_write(&loop, part(low, 1, 5000), DMA_CR_REM_ACCESS_ABORT_ERR);
	dma_unregister_seg(loop.context, low);
	expect_write(&loop, stale, DMA_CR_REM_ACCESS_ABORT_ERR);
	expect_write(&loop, twin, DMA_CR_SUCCESS);
	expect_write(&loop, high, DMA_CR_SUCCESS);
}

static void local_memory_must_be_the_contexts(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, false);
	struct dma_seg *foreign = area_create(context_open(rig), LOOP_SIZE).seg;

	check_eq(dma_write(loop.queue, loop.remote.seg, foreign), DMA_STATUS_OK);
	queue_expect(loop.queue, DMA_CR_LOC_ACCESS_ERR);
	check_eq(dma_read(loop.queue, loop.remote.seg, part(loop.local.seg, -1, 2)), DMA_STATUS_OK);
	queue_expect(loop.queue, DMA_CR_LOC_ACCESS_ERR);
	loop_verify(&loop);
	loop_exercise(&loop);
}

static void parent_and_child(struct rig *rig)
{
	struct loop loop = loop_open(rig, 1, true);
	pid_t child = rig_close_and_fork(rig);

	if (!child) {
		check_eq(ummu_free_tid(loop.context->tid), -ENOENT);
		loop = loop_open(rig, 1, true);
		loop_exercise(&loop);
		_exit(EXIT_SUCCESS);
	}
	loop_exercise(&loop);
	await_child(child);
	loop_exercise(&loop);
}

static void ummu_calls(struct rig *rig)
{
	struct ummu_token_info tokens[] = { { .input = 1 }, { .input = 1 }, { .input = 2 } };
	struct ummu_tid_attr space = { .mode = MAPT_MODE_ENTRY };
	struct ummu_seg_attr attr = {};
	char memory[8];
	uint32_t tid;

	require_driver(rig, "weft_cdma");
	check_eq(ummu_allocate_tid(&space, &tid), -EOPNOTSUPP);
	space.mode = MAPT_MODE_TABLE;
	check_eq(ummu_allocate_tid(&space, &tid), 0);

	for (attr.token = tokens; attr.token < tokens + ARRAY_SIZE(tokens); attr.token++)
		check_eq(ummu_grant(tid, memory, sizeof(memory), MAPT_PERM_R, &attr),
			 attr.token->input == 1 ? 0 : -EINVAL);
	check(tokens[0].tokenVal != tokens[1].tokenVal);
	check_eq(ummu_ungrant(tid, memory, sizeof(memory) - 1), -ENOENT);
	check_eq(ummu_ungrant(tid, memory, sizeof(memory)), 0);
	check_eq(ummu_free_tid(tid), 0);
	check_eq(ummu_grant(tid, memory, sizeof(memory), MAPT_PERM_RW, NULL), -ENOENT);
}

static const struct test_case cases[] = {
	CASE(devices),
	CASE(one_context_per_open_device),
	CASE(deleting_a_context_frees_the_rest),
	CASE(bad_queues_and_segments),
	CASE(segments_without_tokens),
	CASE(overlapping_segments),
	CASE(local_memory_must_be_the_contexts),
	CASE(parent_and_child),
	CASE(ummu_calls),
	{},
};

const struct test_program program = {
	.purpose = "libcdma's devices, contexts and segments, and libummu.",
	.cases = cases,
};
