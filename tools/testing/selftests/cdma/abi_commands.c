// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>

#include "abi_raw.h"

#define GARBAGE 0xa5

static void unknown_requests(struct rig *rig)
{
	struct raw_queue *queue = queue_open(raw_open(rig));
	const int fds[] = { queue->raw->fd, queue->raw->ummu, queue->raw->context.out.async_fd,
			    queue->jfce.out.fd };
	const unsigned long known[] = { CDMA_ABI_SYNC, CDMA_UMMU_GRANT, CDMA_ABI_GET_EVENT,
					CDMA_ABI_WAIT_JFC };
	void *buffer = map_pages(page_size());

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		for (size_t j = 0; j < ARRAY_SIZE(known); j++)
			check_err(raw_ioctl(fds[i], known[j], i == j ? NULL : buffer),
				  i == j ? EFAULT : ENOTTY);
	check_err(raw_call(fds[0], 14, buffer, 64), ENOTTY);
	check_err(raw_call(fds[0], UINT32_MAX, buffer, 64), ENOTTY);
}

/* With no buffer, a length that is accepted shows as EFAULT. */
static void argument_lengths(struct rig *rig)
{
	static const uint32_t sizes[] = {
		1696, 48, 0, 96, 64, 152, 64, 72, 56, 88, 64, 112, 72, 48
	};
	int fd = raw_open(rig)->fd;

	for (uint32_t command = 0; command < ARRAY_SIZE(sizes); command++) {
		int longer = command <= CDMA_ABI_DELETE_CTP ? EFAULT : EINVAL;

		doing("command %u", command);
		check_err(raw_call(fd, command, NULL, 8193), EINVAL);
		if (command == CDMA_ABI_DELETE_CONTEXT)
			continue;
		check_err(raw_call(fd, command, NULL, sizes[command] - 1), EINVAL);
		check_err(raw_call(fd, command, NULL, sizes[command]), EFAULT);
		check_err(raw_call(fd, command, NULL, sizes[command] + 1), longer);
		check_err(raw_call(fd, command, NULL, 8192), longer);
	}
	check_ok(raw_call(fd, CDMA_ABI_DELETE_CONTEXT, (void *)-1L, 100));
}

static void only_the_output_is_written(struct rig *rig)
{
	uint8_t *buffer = memset(map_pages(CDMA_ABI_MAX_LENGTH), GARBAGE, CDMA_ABI_MAX_LENGTH);
	const struct cdma_abi_query_device *query = (void *)buffer;
	const size_t first = offsetof(struct cdma_abi_query_device, out);
	size_t unused;

	check_ok(raw_call(raw_open(rig)->fd, CDMA_ABI_QUERY_DEVICE, buffer, CDMA_ABI_MAX_LENGTH));
	unused = (uint8_t *)&query->out.device.endpoints[query->out.device.endpoint_count] - buffer;
	for (size_t i = 0; i < CDMA_ABI_MAX_LENGTH; i++) {
		doing("byte %zu", i);
		if (i < first || i >= sizeof(*query))
			check_eq(buffer[i], GARBAGE);
		else if (i >= offsetof(typeof(*query), out.spare) ||
			 (i >= unused && i < offsetof(typeof(*query), out.device.caps)))
			check_eq(buffer[i], 0);
	}
}

static void one_context_a_file(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	struct cdma_abi_create_context again = {};
	struct raw_segment *segment = segment_open(raw, 1);
	struct raw_queue *queue = queue_begin(raw, 64, 64);

	check_err(CALL(raw->fd, CREATE_CONTEXT, again), EEXIST);
	check_ok(segment_unregister(segment));
	check_err(raw_call(raw->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0), EBUSY);
	check_ok(segment_register(segment));
	check_ok(queue_delete(queue));
	check_err(raw_call(raw->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0), EBUSY);
	check_ok(segment_unregister(segment));
	check_ok(raw_call(raw->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0));

	check_err(raw_call(raw->fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0), ENOENT);
	check_err(segment_register(segment), EINVAL);
	check_err(CALL(raw->fd, CREATE_QUEUE, queue->queue), EINVAL);
	check_err(CALL(raw->fd, CREATE_JFCE, queue->jfce), EINVAL);

	check_ok(CALL(raw->fd, CREATE_CONTEXT, again));
	raw_own(again.out.async_fd);
	raw_pair_exercise(pair_of(queue_open(raw), raw, 100));
}

/* Tries every command that deletes on one number, but for @except. */
static void expect_no_handle(int fd, uint64_t handle, uint32_t queue, int except)
{
	static const int commands[] = { CDMA_ABI_DELETE_CTP, CDMA_ABI_DELETE_JFS,
					CDMA_ABI_DELETE_JFC, CDMA_ABI_DELETE_QUEUE };
	struct cdma_abi_unregister_segment segment = { .in.handle = handle };

	doing("handle %#" PRIx64, handle);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i] != except)
			check_err(raw_delete(fd, commands[i], handle, queue), EINVAL);
	if (except != CDMA_ABI_UNREGISTER_SEGMENT)
		check_err(CALL(fd, UNREGISTER_SEGMENT, segment), EINVAL);
}

static void handles_have_a_type_and_an_owner(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	const struct raw_queue *queue = pair.queue;
	const struct {
		uint64_t handle;
		int command;
	} objects[] = {
		{ queue->queue.out.handle, CDMA_ABI_DELETE_QUEUE },
		{ queue->jfc.out.handle, CDMA_ABI_DELETE_JFC },
		{ queue->ctp.out.handle, CDMA_ABI_DELETE_CTP },
		{ queue->jfs.out.handle, CDMA_ABI_DELETE_JFS },
		{ pair.local->handle, CDMA_ABI_UNREGISTER_SEGMENT },
	};
	int own = queue->raw->fd, stranger = raw_open(rig)->fd;

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
		uint64_t handle = objects[i].handle;

		expect_no_handle(own, handle, objects[0].handle, objects[i].command);
		expect_no_handle(own, handle + (1ULL << 32), objects[0].handle, -1);
		expect_no_handle(stranger, handle, objects[0].handle, -1);
	}
	expect_no_handle(own, UINT64_MAX, objects[0].handle, -1);
	raw_pair_exercise(pair);

	check_ok(segment_unregister(pair.local));
	expect_no_handle(own, pair.local->handle, objects[0].handle, -1);
}

/* Expects @step to refuse @queue while its @member has that value, and to pin nothing. */
#define refused_with(queue, member, value, step, err) \
	refused_at(queue, &(queue)->member, sizeof((queue)->member), value, step, err, #member)

static void refused_at(struct raw_queue *queue, void *member, size_t size, uint64_t value,
		       int (*step)(struct raw_queue *queue), int err, const char *name)
{
	struct raw_queue before = *queue;
	long pinned = pinned_kib();

	doing("%s = %#" PRIx64, name, value);
	if (size == sizeof(uint8_t))
		*(uint8_t *)member = value;
	else if (size == sizeof(uint32_t))
		*(uint32_t *)member = value;
	else
		*(uint64_t *)member = value;
	check_err(step(queue), err);
	check_eq(pinned_kib(), pinned);
	*queue = before;
}

static void members_are_only_the_queues_own(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	struct raw_queue *others[] = { queue_open(raw_open(rig)), queue_open(raw) };
	struct raw_queue *queue = queue_begin(raw, 64, 64);
	uint32_t eid = raw->device.eid[0];

	refused_with(queue, jfc.in.jfce_id, queue->jfce.out.id + 1, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.jfce_fd, raw->context.out.async_fd, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.jfce_fd, raw->fd, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.jfce_fd, -1, queue_add_jfc, EINVAL);
	queue->jfc.in.jfce_id = others[0]->jfce.out.id;
	refused_with(queue, jfc.in.jfce_fd, others[0]->jfce.out.fd, queue_add_jfc, EINVAL);
	queue->jfc.in.jfce_id = queue->jfce.out.id;
	refused_with(queue, ctp.in.source_eid, ABSENT_EID, queue_add_ctp, EINVAL);
	refused_with(queue, ctp.in.destination_eid, eid | 1 << 20, queue_add_ctp, EINVAL);

	check_err(queue_add_jfs(queue), EINVAL);
	check_ok(queue_add_jfc(queue));
	check_err(queue_add_jfs(queue), EINVAL);
	check_ok(queue_add_ctp(queue));
	for (size_t i = 0; i < ARRAY_SIZE(others); i++) {
		refused_with(queue, jfs.in.jfc, others[i]->jfc.out.id, queue_add_jfs, EINVAL);
		refused_with(queue, jfs.in.tpn, others[i]->ctp.out.tpn, queue_add_jfs, EINVAL);
	}
	refused_with(queue, jfs.in.eid_index, raw->device.endpoint_count, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.eid_index, UINT32_MAX, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.remote_eid, ABSENT_EID, queue_add_jfs, EINVAL);

	check_ok(queue_add_jfs(queue));
	raw_pair_exercise(pair_of(queue, raw, 100));
	check(!queue_peek(others[0], 0) && !queue_peek(others[1], 0));
}

static void jfc_geometry(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	struct raw_queue *queue = queue_begin(raw, 64, 256);
	uint64_t ring = queue->jfc_ring.address, doorbell = queue->jfc_ring.doorbell;
	uint32_t stride = raw->context.out.cqe_size;
	uint8_t *fixed = map_pages(256 * stride);

	check_ok(mprotect(fixed, 256 * stride, PROT_READ));
	queue->jfc.in.depth = 1;
	refused_with(queue, jfc_ring.length, 0, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.length, 32 * stride, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.length, 192 * stride, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.length, 64 * stride + 1, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.length, 2 * raw->device.caps.max_jfc_depth * stride,
		     queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.address, 0, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.address, ring + 2048, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.address, -4096ULL, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.address, (uintptr_t)fixed, queue_add_jfc, EFAULT);
	refused_with(queue, jfc_ring.doorbell, 0, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.doorbell, doorbell + 32, queue_add_jfc, EINVAL);
	refused_with(queue, jfc_ring.doorbell, (uintptr_t)fixed, queue_add_jfc, EFAULT);
	refused_with(queue, jfc_ring.mode, 1, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.depth, 0, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.depth, 257, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.in.ceq, raw->device.caps.ceqs, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.ring.in_length, sizeof(queue->jfc_ring) - 1, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.ring.in_length, sizeof(queue->jfc_ring) + 1, queue_add_jfc, EINVAL);
	refused_with(queue, jfc.ring.in_address, 0, queue_add_jfc, EFAULT);
	raw_pair_exercise(pair_of(queue_finish(queue), raw, 100));
}

static void jfs_geometry(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	const struct cdma_abi_caps *caps = &raw->device.caps;
	struct raw_queue *queue = queue_begin(raw, 256, 64);
	uint64_t ring = queue->jfs_ring.address;

	check_ok(queue_add_jfc(queue));
	check_ok(queue_add_ctp(queue));
	queue->jfs.in.depth = 1;
	refused_with(queue, jfs_ring.length, 0, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.length, 32 * CDMA_BLOCK_SIZE, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.length, 192 * CDMA_BLOCK_SIZE, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.length, 64 * CDMA_BLOCK_SIZE + 1, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.length, 2 * caps->max_jfs_depth * sizeof(struct cdma_sqe),
		     queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.address, 0, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.address, ring + 2048, queue_add_jfs, EINVAL);
	refused_with(queue, jfs_ring.user_data, 0, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.depth, 0, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.depth, 257, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.flags, 4, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.max_sges, caps->max_sges + 1, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.max_remote_sges, caps->max_remote_sges + 1, queue_add_jfs,
		     EINVAL);
	refused_with(queue, jfs.in.rnr_retries, 8, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.timeout, 4, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.in.remote_tid, 1 << 20, queue_add_jfs, EINVAL);
	refused_with(queue, jfs.ring.in_length, sizeof(queue->jfs_ring) + 1, queue_add_jfs, EINVAL);

	/* A ring is pinned even if its owner asks that it be not. */
	queue->jfs_ring.unpinned = 1;
	queue->jfs.in.priority = UINT8_MAX;
	check_ok(queue_add_jfs(queue));
	check(pinned_kib() > (queue->jfs_ring.length + queue->jfc_ring.length) / 1024);
	raw_pair_exercise(pair_of(queue, raw, 100));
}

static void largest_rings(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	const struct cdma_abi_caps *caps = &raw->device.caps;
	uint32_t blocks = caps->max_jfs_depth * CDMA_MAX_BLOCKS;
	struct raw_queue *queue = queue_finish(queue_begin(raw, blocks, caps->max_jfc_depth));

	queue_arm(raw, queue, true);
	while (queue->ci <= MAX(blocks, caps->max_jfc_depth))
		queue_run_nops(queue, MIN(blocks, caps->max_jfc_depth));
	raw_pair_exercise(pair_of(queue, raw, 100));
}

static void members_go_in_order(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_queue *queue = pair.queue, *other = queue_open(queue->raw);
	uint64_t elsewhere = other->queue.out.handle;
	int fd = queue->raw->fd;

	check_err(queue_add_jfc(queue), EEXIST);
	check_err(queue_add_ctp(queue), EEXIST);
	check_err(queue_add_jfs(queue), EEXIST);
	check_err(queue_drop(queue, jfc, DELETE_JFC), EBUSY);
	check_err(queue_drop(queue, ctp, DELETE_CTP), EBUSY);
	check_err(queue_delete(queue), EBUSY);
	check_err(raw_delete(fd, CDMA_ABI_DELETE_JFS, queue->jfs.out.handle, elsewhere), EINVAL);
	raw_pair_exercise(pair);

	check_ok(queue_drop(queue, jfs, DELETE_JFS));
	check_err(raw_delete(fd, CDMA_ABI_DELETE_JFC, queue->jfc.out.handle, elsewhere), EINVAL);
	check_err(raw_delete(fd, CDMA_ABI_DELETE_CTP, queue->ctp.out.handle, elsewhere), EINVAL);
	check_ok(queue_drop(queue, jfc, DELETE_JFC));
	check_err(queue_delete(queue), EBUSY);
	check_ok(queue_drop(queue, ctp, DELETE_CTP));

	/* The empty queue can be filled again. */
	memset(queue->cqes, 0, queue->jfc_ring.length);
	queue->pi = 0;
	queue->ci = 0;
	queue_finish(queue);
	raw_pair_exercise(pair);
	queue_run_nops(other, 1);
}

static int lowest_free_fd(void)
{
	int fd = dup(STDOUT_FILENO);

	check_ok(close(fd));
	return fd;
}

static void unwritable_answer_makes_nothing(struct rig *rig)
{
	int fd = *raw_own(open(raw_path(rig), O_RDWR));
	struct cdma_abi_register_segment *fixed = map_pages(page_size());
	struct cdma_abi_create_context context = {};
	int next = lowest_free_fd();

	fixed->in.address = (uintptr_t)map_pages(page_size());
	fixed->in.length = 1;
	check_ok(mprotect(fixed, page_size(), PROT_READ));
	check_err(raw_call(fd, CDMA_ABI_CREATE_CONTEXT, fixed, sizeof(context)), EFAULT);
	check_eq(lowest_free_fd(), next);

	check_ok(CALL(fd, CREATE_CONTEXT, context));
	check_ok(close(context.out.async_fd));
	check_err(raw_call(fd, CDMA_ABI_CREATE_JFCE, fixed, sizeof(struct cdma_abi_create_jfce)),
		  EFAULT);
	check_err(raw_call(fd, CDMA_ABI_CREATE_QUEUE, fixed, sizeof(struct cdma_abi_create_queue)),
		  EFAULT);
	check_err(CALL(fd, REGISTER_SEGMENT, *fixed), EFAULT);
	check_eq(lowest_free_fd(), next);
	check_eq(pinned_kib(), 0);
	check_ok(raw_call(fd, CDMA_ABI_DELETE_CONTEXT, NULL, 0));
}

static uint32_t queues_until_refused(struct raw *raw)
{
	struct cdma_abi_create_queue queue = {};
	uint32_t count = 0;

	while (!CALL(raw->fd, CREATE_QUEUE, queue))
		check(++count <= raw->device.caps.max_jfs);
	check_eq(errno, ENOMEM);
	return count;
}

static void closing_frees_everything(struct rig *rig)
{
	struct raw *first = raw_open(rig), *second = raw_open(rig);
	struct raw_pair pair = pair_of(queue_open(first), first, 100);
	uint32_t count;

	if (!disruption_allowed)
		skip("takes all the device's queues; needs --disruptive");
	count = queues_until_refused(first);
	check_eq(queues_until_refused(second), 0);
	raw_pair_exercise(pair);

	release(pair.queue->page);
	release(first->arm_page);
	release(&first->fd);
	check_eq(pinned_kib(), 0);
	check_eq(queues_until_refused(second), count + 1);
}

static const struct test_case cases[] = {
	CASE(unknown_requests),
	CASE(argument_lengths),
	CASE(only_the_output_is_written),
	CASE(one_context_a_file),
	CASE(handles_have_a_type_and_an_owner),
	CASE(members_are_only_the_queues_own),
	CASE(jfc_geometry),
	CASE(jfs_geometry),
	CASE(largest_rings),
	CASE(members_go_in_order),
	CASE(unwritable_answer_makes_nothing),
	CASE(closing_frees_everything),
	{},
};

const struct test_program program = {
	.purpose = "The native commands refuse what is malformed, or not the caller's.",
	.cases = cases,
};
