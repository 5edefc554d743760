/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A user of the native node that can get any step wrong. Calls return 0 or an error number. */
#ifndef SELFTESTS_CDMA_ABI_RAW_H
#define SELFTESTS_CDMA_ABI_RAW_H

#include <endian.h>
#include <linux/bitfield.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>
#include <uapi/weft/cdma-ummu.h>
#include <uapi/weft/cdma.h>
#include <weft/hw/cdma_queue.h>
#include <weft/hw/cdma_regs.h>

#include "runner.h"

#define DRIVER_NAME "weft_cdma"
#define READ_WRITE (CDMA_UMMU_READ | CDMA_UMMU_WRITE)

/* Nobody has it, so that a request to it stays outstanding for a minute. */
#define ABSENT_EID 0xfffff

/* A file with a context, and a TID of its own. */
struct raw {
	int fd;
	int ummu;
	uint32_t tid;
	struct cdma_abi_device device;
	struct cdma_abi_create_context context;
	uint8_t *arm_page;
};

/* Each command's arguments, which a case may alter before the step, and then its answer. */
struct raw_queue {
	struct raw *raw;
	struct cdma_abi_create_queue queue;
	struct cdma_abi_create_jfce jfce;
	struct cdma_abi_create_jfc jfc;
	struct cdma_abi_jfc_ring jfc_ring;
	struct cdma_abi_create_ctp ctp;
	struct cdma_abi_create_jfs jfs;
	struct cdma_abi_jfs_ring jfs_ring;

	uint8_t *blocks;
	uint8_t *cqes;
	uint32_t *doorbell;
	uint8_t *page;
	uint32_t block_count;
	uint32_t cqe_count;
	uint32_t pi;
	uint32_t ci;
};

struct raw_segment {
	struct raw *raw;
	uint8_t *bytes;
	struct cdma_ummu_grant grant;
	uint64_t handle;
};

/* The two ends of a transfer on one device, each with a context and random data. */
struct raw_pair {
	struct raw_queue *queue;
	struct raw_segment *local;
	struct raw_segment *remote;
};

int raw_ioctl(int fd, unsigned long request, void *argument);
int raw_call(int fd, uint32_t command, void *args, size_t length);
#define CALL(fd, command, args) raw_call(fd, CDMA_ABI_##command, &(args), sizeof(args))

/* Whatever these make is closed or unmapped at the end of the case, or by release(). */
const char *raw_path(const struct rig *rig);
int *raw_own(int fd);
struct raw *raw_open(const struct rig *rig);
uint8_t *raw_map(int fd, uint64_t page);

/* Makes the queue and its JFCE, and describes the rest. */
struct raw_queue *queue_begin(struct raw *raw, uint32_t blocks, uint32_t cqes);
int queue_add_jfc(struct raw_queue *queue);
int queue_add_ctp(struct raw_queue *queue);
int queue_add_jfs(struct raw_queue *queue);
/* All three, and the mapping. */
struct raw_queue *queue_finish(struct raw_queue *queue);
struct raw_queue *queue_open(struct raw *raw);
struct raw_queue *queue_to_nobody(struct raw *raw);

int raw_delete(int fd, uint32_t command, uint64_t handle, uint32_t queue);
#define queue_drop(q, member, command) \
	raw_delete((q)->raw->fd, CDMA_ABI_##command, (q)->member.out.handle, (q)->queue.out.handle)
int queue_delete(const struct raw_queue *queue);

struct raw_segment *segment_describe(struct raw *raw, void *bytes, size_t length);
int segment_register(struct raw_segment *segment);
int segment_unregister(const struct raw_segment *segment);
/* Grants and registers what was described. */
struct raw_segment *segment_finish(struct raw_segment *segment);
struct raw_segment *segment_open(struct raw *raw, size_t length);

struct raw_pair pair_of(struct raw_queue *queue, struct raw *target, size_t length);
struct raw_pair raw_pair_open(const struct rig *rig);
/* Writes fresh data from one end to the other, and compares. */
void raw_pair_exercise(struct raw_pair pair);

/* A signalled request for the first @length bytes of both. */
struct cdma_sqe raw_request(struct raw_pair pair, enum cdma_opcode opcode, uint32_t length);
struct cdma_sqe raw_nop(void);
void queue_put(struct raw_queue *queue, struct cdma_sqe sqe);
void queue_ring(const struct raw_queue *queue);
void queue_arm(const struct raw *through, const struct raw_queue *queue, bool solicited);
/* NULL unless the device has written that entry. */
const struct cdma_cqe *queue_peek(const struct raw_queue *queue, uint32_t index);
const struct cdma_cqe *queue_await(const struct raw_queue *queue, uint32_t index);
/* Takes the next completion, and checks that it is this queue's. */
struct cdma_cqe queue_take(struct raw_queue *queue);
enum cdma_status queue_run(struct raw_queue *queue, struct cdma_sqe sqe);
/* Runs @count NOPs, which must fit both rings. */
void queue_run_nops(struct raw_queue *queue, uint32_t count);

/* Reads @count completion events, all of which must be this queue's. */
void queue_expect_events(const struct raw_queue *queue, uint32_t count);
void raw_expect_event(const struct raw *raw, uint32_t type, uint64_t queue_id);

static inline enum cdma_status status_of(struct cdma_cqe cqe)
{
	return FIELD_GET(CDMA_CQE_STATUS, le32toh(cqe.flags));
}

static inline uint32_t block_of(struct cdma_cqe cqe)
{
	return FIELD_GET(CDMA_CQE_BLOCK, le32toh(cqe.source));
}

/* Whether a doorbell mapping reaches the device, which reads as zero whatever is written. */
bool reaches_device(uint8_t *page);

#endif
