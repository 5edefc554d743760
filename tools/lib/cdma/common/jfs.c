// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The send ring. */
#include <stdlib.h>
#include <sys/mman.h>

#include "queues.h"

int cdma_jfs_create(struct cdma_jfs *jfs, uint32_t blocks, uint32_t max_requests)
{
	pthread_spin_init(&jfs->lock, PTHREAD_PROCESS_PRIVATE);
	/* Beyond this, the 16 bits of a CQE could not tell one outstanding block from another. */
	if (blocks > BIT(CDMA_MAX_JFS_SHIFT))
		return EINVAL;

	jfs->blocks = blocks;
	jfs->max_requests = max_requests;
	jfs->records = calloc(blocks, sizeof(*jfs->records));
	jfs->ring = cdma_ring_allocate(blocks * CDMA_BLOCK_SIZE);
	return jfs->records && jfs->ring ? 0 : ENOMEM;
}

void cdma_jfs_destroy(struct cdma_jfs *jfs)
{
	cdma_page_unmap(jfs->page);
	if (jfs->ring)
		munmap(jfs->ring, jfs->blocks * CDMA_BLOCK_SIZE);
	free(jfs->records);
}

/* Forgets all requests. The caller keeps pollers out. */
void cdma_jfs_reset(struct cdma_jfs *jfs)
{
	pthread_spin_lock(&jfs->lock);
	memset(jfs->records, 0, jfs->blocks * sizeof(*jfs->records));
	jfs->producer = 0;
	jfs->consumer = 0;
	jfs->posted = 0;
	jfs->retired = 0;
	jfs->flushed = false;
	pthread_spin_unlock(&jfs->lock);
}

/* Puts @sqe in the ring. @wr_id and @kind are the caller's, and come back with its completion. */
int cdma_jfs_push(struct cdma_jfs *jfs, struct cdma_sqe *sqe, uint64_t wr_id, uint8_t kind)
{
	uint32_t size = cdma_sqe_blocks(FIELD_GET(CDMA_SQE_OPCODE, le32toh(sqe->header.operation)),
					FIELD_GET(CDMA_SQE_SGE_COUNT, le32toh(sqe->header.path)));
	uint32_t start = atomic_load_explicit(&jfs->producer, memory_order_relaxed);
	/* Pairs with the poller's store, before which it has read the records that it frees. */
	uint32_t consumer = atomic_load_explicit(&jfs->consumer, memory_order_acquire);
	uint32_t end = start + size, mask = jfs->blocks - 1;

	if (end - consumer > jfs->blocks || cdma_jfs_is_full(jfs))
		return ENOMEM;

	if (!(start & jfs->blocks))
		sqe->header.control |= htole32(CDMA_SQE_OWNER);
	for (uint32_t i = 0; i < size; i++)
		memcpy(jfs->ring + ((start + i) & mask) * CDMA_BLOCK_SIZE,
		       (uint8_t *)sqe + i * CDMA_BLOCK_SIZE, CDMA_BLOCK_SIZE);

	jfs->records[(end - 1) & mask] = (struct cdma_record){ wr_id, end, ++jfs->posted, kind };
	/* A poller that sees this index may read the record. */
	atomic_store_explicit(&jfs->producer, end, memory_order_release);
	return 0;
}

/* Returns the outstanding request whose last block is @block, or NULL. Needs the JFC's lock. */
const struct cdma_record *cdma_jfs_request_at(const struct cdma_jfs *jfs, uint16_t block)
{
	uint32_t consumer = atomic_load_explicit(&jfs->consumer, memory_order_relaxed);
	uint32_t producer = atomic_load_explicit(&jfs->producer, memory_order_acquire);
	const struct cdma_record *record = &jfs->records[block & (jfs->blocks - 1)];
	uint16_t before = block - consumer;

	/* Beside a block in the middle of a request lies the record of an earlier lap. */
	return before < producer - consumer && record->end == consumer + before + 1 ? record : NULL;
}
