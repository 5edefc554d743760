/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * CDMA's send rings (JFS) and completion rings (JFC), for both the provider and libcdma.
 *
 * A JFS's posters exclude each other and so do a JFC's pollers, but neither takes the other's
 * lock: they meet at the JFS's indexes. Nothing in a CQE is trusted. Its user data is never read,
 * and it counts only if it names an attached JFS and the end of an outstanding request.
 */
#ifndef WEFT_CDMA_QUEUES_H
#define WEFT_CDMA_QUEUES_H

#include <endian.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <linux/bitfield.h>
#include <weft/hw/cdma_queue.h>
#include <weft/hw/cdma_regs.h>

#pragma GCC visibility push(hidden)

/* What the device is to repeat in CQEs. The kernel refuses 0, and nobody looks at it. */
#define CDMA_USER_DATA 1

/* What is remembered of a request, beside its last block. */
struct cdma_record {
	uint64_t wr_id;
	/* The JFS's @producer and @posted once it had this request. */
	uint32_t end;
	uint16_t sequence;
	uint8_t kind;
};

struct cdma_jfs {
	pthread_spinlock_t lock;
	uint8_t *ring;
	struct cdma_record *records;
	uint32_t blocks;
	uint32_t max_requests;
	uint32_t id;
	void *page;

	/* The poster's, in blocks and in requests. */
	_Atomic uint32_t producer;
	uint16_t posted;

	/* The poller's. */
	_Atomic uint32_t consumer;
	_Atomic uint16_t retired;
	/* The flush-done CQE has been seen. */
	atomic_bool flushed;
	struct cdma_jfs *next_in_bucket;
};

struct cdma_jfc {
	pthread_spinlock_t lock;
	uint8_t *ring;
	uint32_t entries;
	uint32_t stride;
	uint32_t consumer;
	/* The software doorbell. */
	__le32 *doorbell;
	uint32_t id;
	void *arm_page;
	atomic_uint arm_sequence;

	/* The attached JFSs, by the low bits of their ids. */
	struct cdma_jfs **buckets;
	uint32_t bucket_count;
	uint32_t jfs_count;
};

struct cdma_completion {
	const struct cdma_cqe *cqe;
	uint64_t wr_id;
	uint32_t jfs;
	/* An enum cdma_status, or a pair that is not in it. */
	uint16_t status;
	uint8_t kind;
};

/* Memory at the peer. */
struct cdma_target {
	uint64_t address;
	uint32_t tid;
	uint32_t token;
};

/* Orders all earlier loads and stores before all later ones, as the device sees them. */
static inline void cdma_device_barrier(void)
{
#if defined(__x86_64__) || defined(__i386__)
	/* Only a store followed by a load can be reordered, and nothing here depends on that. */
	atomic_signal_fence(memory_order_seq_cst);
#elif defined(__aarch64__)
	/* The compiler's fence reaches the other processors but no device. */
	__asm__ volatile("dmb osh" ::: "memory");
#else
	atomic_thread_fence(memory_order_seq_cst);
#endif
}

/* buf.c */
uint32_t cdma_ring_entries(uint32_t wanted);
void *cdma_ring_allocate(size_t size);
void *cdma_page_map(int fd, uint64_t offset);
void cdma_page_unmap(void *page);

/*
 * jfs.c, jfc.c. Each object starts zeroed, and needs destroying even if its creation fails. The
 * caller gives it its id and its page when the kernel has. Errors are positive errno values.
 */
int cdma_jfs_create(struct cdma_jfs *jfs, uint32_t blocks, uint32_t max_requests);
void cdma_jfs_destroy(struct cdma_jfs *jfs);
void cdma_jfs_reset(struct cdma_jfs *jfs);
int cdma_jfs_push(struct cdma_jfs *jfs, struct cdma_sqe *sqe, uint64_t wr_id, uint8_t kind);
const struct cdma_record *cdma_jfs_request_at(const struct cdma_jfs *jfs, uint16_t block);

int cdma_jfc_create(struct cdma_jfc *jfc, uint32_t entries, uint32_t stride);
void cdma_jfc_destroy(struct cdma_jfc *jfc);
int cdma_jfc_attach(struct cdma_jfc *jfc, struct cdma_jfs *jfs);
void cdma_jfc_detach(struct cdma_jfc *jfc, struct cdma_jfs *jfs);
void cdma_jfc_restart(struct cdma_jfc *jfc, struct cdma_jfs *jfs);
void cdma_jfc_arm(struct cdma_jfc *jfc, bool solicited_only);
int cdma_jfc_poll(struct cdma_jfc *jfc, int most, void *results,
		  void (*report)(void *results, int index, const struct cdma_completion *done));

/* For each completion event that the program has taken. */
static inline void cdma_jfc_acknowledge(struct cdma_jfc *jfc)
{
	atomic_fetch_add_explicit(&jfc->arm_sequence, 1, memory_order_relaxed);
}

/* This and cdma_jfs_push() and cdma_jfs_ring() need the JFS's lock. */
static inline bool cdma_jfs_is_full(const struct cdma_jfs *jfs)
{
	uint16_t retired = atomic_load_explicit(&jfs->retired, memory_order_acquire);

	return (uint16_t)(jfs->posted - retired) >= jfs->max_requests;
}

/*
 * Rings the doorbell for what was pushed. The page is not write-combining, so a direct SQE would cross
 * the bus as eight writes, where this is one.
 */
static inline void cdma_jfs_ring(struct cdma_jfs *jfs)
{
	uint32_t producer = atomic_load_explicit(&jfs->producer, memory_order_relaxed);

	/* The device must find the requests, and their data, when it hears of them. */
	cdma_device_barrier();
	*(volatile __le32 *)(jfs->page + CDMA_JFS_DOORBELL) = htole32(producer);
}

/* @flags are those of the control word, but for the owner bit. */
static inline void cdma_sqe_start(struct cdma_sqe *sqe, enum cdma_opcode opcode, uint32_t flags,
				  struct cdma_target target)
{
	sqe->header = (struct cdma_sqe_header){
		.control = htole32(flags),
		.operation = htole32(FIELD_PREP(CDMA_SQE_OPCODE, opcode)),
		.remote_tid = htole32(target.tid & CDMA_TID),
		.token = htole32(target.token),
		.remote_address = htole64(target.address),
	};
}

/* @list is the one that the opcode uses, and has room. An empty SGE is left out. */
static inline void cdma_sqe_add(struct cdma_sqe *sqe, struct cdma_sge *list, uint64_t address,
				uint32_t length, uint32_t tid)
{
	uint32_t path = le32toh(sqe->header.path);

	if (!length)
		return;
	list[FIELD_GET(CDMA_SQE_SGE_COUNT, path)] =
		(struct cdma_sge){ htole32(length), htole32(tid), htole64(address) };
	sqe->header.path = htole32(path + FIELD_PREP(CDMA_SQE_SGE_COUNT, 1));
}

/* For an atomic of 4 or 8 bytes. A fetch-and-add has its addend for @swap. */
static inline void cdma_sqe_set_operands(struct cdma_sqe *sqe, uint32_t width, uint64_t swap,
					 uint64_t compare)
{
	const __le64 operands[] = { htole64(swap), htole64(compare) };

	memcpy(sqe->atomic.operands, &operands[0], width);
	memcpy(sqe->atomic.operands + width, &operands[1], width);
}

#pragma GCC visibility pop

#endif
