// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <uapi/weft/cdma-layout.h>

#include "abi_raw.h"

#define PAIR_LENGTH 4096
#define LONGEST_TIMEOUT 3
#define NO_DOORBELL 0x100

int raw_ioctl(int fd, unsigned long request, void *argument)
{
	return ioctl(fd, request, argument) ? errno : 0;
}

int raw_call(int fd, uint32_t command, void *args, size_t length)
{
	struct cdma_abi_call call = { command, length, (uintptr_t)args };

	return raw_ioctl(fd, CDMA_ABI_SYNC, &call);
}

const char *raw_path(const struct rig *rig)
{
	char pattern[PATH_MAX], *path;
	glob_t found;

	require_driver(rig, DRIVER_NAME);
	snprintf(pattern, sizeof(pattern), "%s/device/cdma/cdma!dev.*",
		 rig->target->device->ibdev_path);
	check_eq(glob(pattern, 0, NULL, &found), 0);
	check(asprintf(&path, CDMA_ABI_DIRECTORY "/%s", strrchr(found.gl_pathv[0], '!') + 1) > 0);
	globfree(&found);
	return path;
}

static int close_fd(void *fd)
{
	return close(*(int *)fd);
}

static void own_fd(int *fd)
{
	if (*fd < 0)
		fail("no descriptor: %s", strerror(errno));
	defer(close_fd, fd, "descriptor");
}

int *raw_own(int fd)
{
	int *owned = malloc(sizeof(*owned));

	check(owned);
	*owned = fd;
	own_fd(owned);
	return owned;
}

static int unmap_page(void *page)
{
	return munmap(page, page_size());
}

uint8_t *raw_map(int fd, uint64_t page)
{
	void *start =
		mmap(NULL, page_size(), PROT_READ | PROT_WRITE, MAP_SHARED, fd, page * page_size());

	if (start == MAP_FAILED)
		fail("cannot map page %#" PRIx64 ": %s", page, strerror(errno));
	defer(unmap_page, start, "mapping");
	return start;
}

struct raw *raw_open(const struct rig *rig)
{
	struct raw *raw = zalloc(1, sizeof(*raw));
	struct cdma_abi_query_device query = {};

	raw->fd = open(raw_path(rig), O_RDWR | O_CLOEXEC);
	own_fd(&raw->fd);
	check_ok(CALL(raw->fd, QUERY_DEVICE, query));
	raw->device = query.out.device;

	raw->ummu = open(CDMA_UMMU_PATH, O_RDWR | O_CLOEXEC);
	own_fd(&raw->ummu);
	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_ALLOCATE_TID, &raw->tid));
	check_ok(CALL(raw->fd, CREATE_CONTEXT, raw->context));
	own_fd(&raw->context.out.async_fd);
	raw->arm_page = raw_map(raw->fd, CDMA_ABI_MAP(CDMA_ABI_MAP_JFC, 0));
	return raw;
}

static void describe_jfc(struct raw_queue *queue)
{
	uint32_t length = queue->cqe_count * queue->raw->context.out.cqe_size;

	queue->cqes = map_pages(length);
	queue->doorbell = map_pages(page_size());
	queue->jfc_ring.address = (uintptr_t)queue->cqes;
	queue->jfc_ring.length = length;
	queue->jfc_ring.doorbell = (uintptr_t)queue->doorbell;
	queue->jfc.in.depth = queue->cqe_count;
	queue->jfc.in.jfce_fd = queue->jfce.out.fd;
	queue->jfc.in.jfce_id = queue->jfce.out.id;
	queue->jfc.in.queue = queue->queue.out.handle;
	queue->jfc.ring.in_address = (uintptr_t)&queue->jfc_ring;
	queue->jfc.ring.in_length = sizeof(queue->jfc_ring);
}

static void describe_jfs(struct raw_queue *queue)
{
	queue->blocks = map_pages(queue->block_count * CDMA_BLOCK_SIZE);
	queue->jfs_ring.address = (uintptr_t)queue->blocks;
	queue->jfs_ring.length = queue->block_count * CDMA_BLOCK_SIZE;
	/* No address at all, as nothing may take it for one. */
	queue->jfs_ring.user_data = random_u64() | 1ULL << 63;
	queue->jfs.in.depth = queue->block_count / CDMA_MAX_BLOCKS;
	queue->jfs.in.max_sges = queue->raw->device.caps.max_sges;
	queue->jfs.in.timeout = LONGEST_TIMEOUT;
	queue->jfs.in.queue = queue->queue.out.handle;
	queue->jfs.ring.in_address = (uintptr_t)&queue->jfs_ring;
	queue->jfs.ring.in_length = sizeof(queue->jfs_ring);
}

struct raw_queue *queue_begin(struct raw *raw, uint32_t blocks, uint32_t cqes)
{
	struct raw_queue *queue = zalloc(1, sizeof(*queue));

	queue->raw = raw;
	queue->block_count = blocks;
	queue->cqe_count = cqes;
	check_ok(CALL(raw->fd, CREATE_QUEUE, queue->queue));
	check_ok(CALL(raw->fd, CREATE_JFCE, queue->jfce));
	own_fd(&queue->jfce.out.fd);

	describe_jfc(queue);
	describe_jfs(queue);
	queue->ctp.in.source_eid = raw->device.eid[0];
	queue->ctp.in.destination_eid = raw->device.eid[0];
	queue->ctp.in.queue = queue->queue.out.handle;
	return queue;
}

int queue_add_jfc(struct raw_queue *queue)
{
	int err = CALL(queue->raw->fd, CREATE_JFC, queue->jfc);

	queue->jfs.in.jfc = queue->jfc.out.id;
	return err;
}

int queue_add_ctp(struct raw_queue *queue)
{
	int err = CALL(queue->raw->fd, CREATE_CTP, queue->ctp);

	queue->jfs.in.tpn = queue->ctp.out.tpn;
	queue->jfs.in.remote_eid = queue->ctp.in.destination_eid;
	return err;
}

int queue_add_jfs(struct raw_queue *queue)
{
	int err = CALL(queue->raw->fd, CREATE_JFS, queue->jfs);

	if (!err)
		queue->page =
			raw_map(queue->raw->fd, CDMA_ABI_MAP(CDMA_ABI_MAP_JFS, queue->jfs.out.id));
	return err;
}

struct raw_queue *queue_finish(struct raw_queue *queue)
{
	check_ok(queue_add_jfc(queue));
	check_ok(queue_add_ctp(queue));
	check_ok(queue_add_jfs(queue));
	return queue;
}

struct raw_queue *queue_open(struct raw *raw)
{
	return queue_finish(queue_begin(raw, CDMA_MIN_RING_ENTRIES, CDMA_MIN_RING_ENTRIES));
}

struct raw_queue *queue_to_nobody(struct raw *raw)
{
	struct raw_queue *queue = queue_begin(raw, CDMA_MIN_RING_ENTRIES, CDMA_MIN_RING_ENTRIES);

	queue->ctp.in.destination_eid = ABSENT_EID;
	return queue_finish(queue);
}

int raw_delete(int fd, uint32_t command, uint64_t handle, uint32_t queue)
{
	struct cdma_abi_delete_jfc args = { .in = { .handle = handle, .queue = queue } };

	return raw_call(fd, command, &args,
			command == CDMA_ABI_DELETE_JFC ? sizeof(args) :
							 sizeof(struct cdma_abi_delete));
}

int queue_delete(const struct raw_queue *queue)
{
	struct cdma_abi_delete_queue args = { .in.handle = queue->queue.out.handle };

	return CALL(queue->raw->fd, DELETE_QUEUE, args);
}

struct raw_segment *segment_describe(struct raw *raw, void *bytes, size_t length)
{
	struct raw_segment *segment = zalloc(1, sizeof(*segment));

	segment->raw = raw;
	segment->bytes = bytes;
	segment->grant = (struct cdma_ummu_grant){
		.address = (uintptr_t)bytes,
		.length = length,
		.tid = raw->tid,
		.token = random_u64() | 1,
		.rights = READ_WRITE,
	};
	return segment;
}

int segment_register(struct raw_segment *segment)
{
	struct cdma_abi_register_segment args = {
		.in = { .address = segment->grant.address, .length = segment->grant.length },
	};
	int err = CALL(segment->raw->fd, REGISTER_SEGMENT, args);

	segment->handle = args.out.handle;
	return err;
}

int segment_unregister(const struct raw_segment *segment)
{
	struct cdma_abi_unregister_segment args = { .in.handle = segment->handle };

	return CALL(segment->raw->fd, UNREGISTER_SEGMENT, args);
}

struct raw_segment *segment_finish(struct raw_segment *segment)
{
	check_ok(raw_ioctl(segment->raw->ummu, CDMA_UMMU_GRANT, &segment->grant));
	check_ok(segment_register(segment));
	return segment;
}

struct raw_segment *segment_open(struct raw *raw, size_t length)
{
	void *bytes = map_pages(length);

	random_fill(bytes, length);
	return segment_finish(segment_describe(raw, bytes, length));
}

struct raw_pair pair_of(struct raw_queue *queue, struct raw *target, size_t length)
{
	return (struct raw_pair){ queue, segment_open(queue->raw, length),
				  segment_open(target, length) };
}

struct raw_pair raw_pair_open(const struct rig *rig)
{
	return pair_of(queue_open(raw_open(rig)), raw_open(rig), PAIR_LENGTH);
}

void raw_pair_exercise(struct raw_pair pair)
{
	size_t length = MIN(pair.local->grant.length, pair.remote->grant.length);

	random_fill(pair.local->bytes, length);
	check_eq(queue_run(pair.queue, raw_request(pair, CDMA_OP_WRITE, length)), CDMA_SUCCESS);
	check(!memcmp(pair.remote->bytes, pair.local->bytes, length));
}

struct cdma_sqe raw_request(struct raw_pair pair, enum cdma_opcode opcode, uint32_t length)
{
	struct cdma_sqe sqe = {
		.header = {
			.control = htole32(CDMA_SQE_SIGNALED | CDMA_SQE_TOKEN_VALID),
			.operation = htole32(FIELD_PREP(CDMA_SQE_OPCODE, opcode)),
			.path = htole32(FIELD_PREP(CDMA_SQE_SGE_COUNT, 1) | pair.queue->ctp.out.tpn),
			.remote_tid = htole32(pair.remote->grant.tid),
			.remote_eid = { htole32(pair.queue->ctp.in.destination_eid) },
			.token = htole32(pair.remote->grant.token),
			.remote_address = htole64(pair.remote->grant.address),
		},
	};

	*(opcode == CDMA_OP_WRITE_NOTIFY ? sqe.notify.sges : sqe.sges) = (struct cdma_sge){
		.length = htole32(length),
		.tid = htole32(pair.local->grant.tid),
		.address = htole64(pair.local->grant.address),
	};
	return sqe;
}

struct cdma_sqe raw_nop(void)
{
	return (struct cdma_sqe){
		.header.control = htole32(CDMA_SQE_SIGNALED),
		.header.operation = htole32(FIELD_PREP(CDMA_SQE_OPCODE, CDMA_OP_NOP)),
	};
}

static void put_blocks(struct raw_queue *queue, const struct cdma_sqe *sqe, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++) {
		uint32_t slot = (queue->pi + i) & (queue->block_count - 1);
		void *block = queue->blocks + slot * CDMA_BLOCK_SIZE;

		memcpy(block, (const uint8_t *)sqe + i * CDMA_BLOCK_SIZE, CDMA_BLOCK_SIZE);
		if (!i && !(queue->pi & queue->block_count))
			*(uint32_t *)block |= htole32(CDMA_SQE_OWNER);
	}
	queue->pi += count;
}

void queue_put(struct raw_queue *queue, struct cdma_sqe sqe)
{
	put_blocks(queue, &sqe,
		   cdma_sqe_blocks(FIELD_GET(CDMA_SQE_OPCODE, le32toh(sqe.header.operation)),
				   FIELD_GET(CDMA_SQE_SGE_COUNT, le32toh(sqe.header.path))));
}

void queue_ring(const struct raw_queue *queue)
{
	atomic_thread_fence(memory_order_seq_cst);
	*(volatile uint32_t *)(queue->page + CDMA_JFS_DOORBELL) = htole32(queue->pi);
}

void queue_arm(const struct raw *through, const struct raw_queue *queue, bool solicited)
{
	*(volatile uint64_t *)(through->arm_page + CDMA_JFC_DOORBELL) =
		htole64(FIELD_PREP(CDMA_JFC_DB_NUMBER, queue->jfc.out.id) | CDMA_JFC_DB_ARM |
			(solicited ? CDMA_JFC_DB_SOLICITED : 0) | (queue->ci & CDMA_JFC_INDEX));
}

const struct cdma_cqe *queue_peek(const struct raw_queue *queue, uint32_t index)
{
	size_t offset = (index & (queue->cqe_count - 1)) * queue->raw->context.out.cqe_size;
	const struct cdma_cqe *cqe = (void *)(queue->cqes + offset);
	bool owner = le32toh(__atomic_load_n(&cqe->flags, __ATOMIC_ACQUIRE)) & CDMA_CQE_OWNER;

	return owner == !(index & queue->cqe_count) ? cqe : NULL;
}

const struct cdma_cqe *queue_await(const struct raw_queue *queue, uint32_t index)
{
	struct waiter waiter = {};

	while (!queue_peek(queue, index))
		if (!keep_waiting(&waiter))
			fail("completion %u did not come", index);
	return queue_peek(queue, index);
}

struct cdma_cqe queue_take(struct raw_queue *queue)
{
	struct cdma_cqe cqe = *queue_await(queue, queue->ci++);

	__atomic_store_n(queue->doorbell, htole32(queue->ci & CDMA_JFC_INDEX), __ATOMIC_RELEASE);
	check_eq((uint64_t)le32toh(cqe.user_data[1]) << 32 | le32toh(cqe.user_data[0]),
		 queue->jfs_ring.user_data);
	check_eq(FIELD_GET(CDMA_CQE_JFS_HIGH, le32toh(cqe.remote)) << 16 |
			 FIELD_GET(CDMA_CQE_JFS_LOW, le32toh(cqe.source)),
		 queue->jfs.out.id);
	return cqe;
}

enum cdma_status queue_run(struct raw_queue *queue, struct cdma_sqe sqe)
{
	struct cdma_cqe cqe;

	queue_put(queue, sqe);
	queue_ring(queue);
	cqe = queue_take(queue);
	check_eq(block_of(cqe), (queue->pi - 1) & CDMA_JFS_INDEX);
	return status_of(cqe);
}

void queue_run_nops(struct raw_queue *queue, uint32_t count)
{
	const struct cdma_sqe nop = raw_nop();
	struct cdma_cqe last;

	for (uint32_t i = 0; i < count; i++)
		put_blocks(queue, &nop, 1);
	queue_ring(queue);
	queue->ci += count - 1;
	last = queue_take(queue);
	check_eq(status_of(last), CDMA_SUCCESS);
	check_eq(block_of(last), (queue->pi - 1) & CDMA_JFS_INDEX);
}

void queue_expect_events(const struct raw_queue *queue, uint32_t count)
{
	while (count) {
		struct cdma_abi_wait wait = { .in = { count, WAIT_TIMEOUT_MS } };

		check_ok(raw_ioctl(queue->jfce.out.fd, CDMA_ABI_WAIT_JFC, &wait));
		if (!wait.out.count)
			fail("%u events did not come", count);
		check(wait.out.count <= MIN(count, CDMA_ABI_MAX_WAIT_EVENTS));
		for (uint32_t i = 0; i < wait.out.count; i++)
			check_eq(wait.out.queue_ids[i], queue->queue.out.id);
		count -= wait.out.count;
	}
}

void raw_expect_event(const struct raw *raw, uint32_t type, uint64_t queue_id)
{
	struct cdma_abi_event event;

	check(wait_readable(raw->context.out.async_fd, WAIT_TIMEOUT_MS));
	check_ok(raw_ioctl(raw->context.out.async_fd, CDMA_ABI_GET_EVENT, &event));
	check_eq(event.type, type);
	check_eq(event.queue_id, queue_id);
}

bool reaches_device(uint8_t *page)
{
	volatile uint32_t *word = (void *)(page + NO_DOORBELL);

	*word = UINT32_MAX;
	return !*word;
}
