/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The mthca uverbs ABI with no provider. */
#ifndef SELFTESTS_ARBEL_RAW_H
#define SELFTESTS_ARBEL_RAW_H

#include <rdma/mthca-abi.h>

#include "uverbs.h"

#define DOORBELL_PAGE_SIZE 4096
#define RECORD_SIZE 8
#define RECORDS_PER_PAGE (DOORBELL_PAGE_SIZE / RECORD_SIZE)

/* Every queue made here needs this much, so that one byte less is too little. */
#define QUEUE_BYTES 8192

enum kind {
	KIND_CQ,
	KIND_QP,
	KIND_SRQ,
	KINDS,
};

struct raw_pd {
	uint32_t handle;
	uint32_t number;
};

struct raw_mr {
	uint32_t handle;
	uint32_t lkey;
};

/* A doorbell record: its index in the context's table, and the page that holds it. */
struct record {
	uint32_t index;
	uintptr_t page;
};

struct raw_context {
	int fd;
	int async_fd;
	struct mthca_alloc_ucontext_resp info;
	uint32_t records;
	/* Memory for the whole table of records. */
	uint8_t *table;
	uint32_t next_record;
	struct raw_pd pd;
	/* The CQ that QPs use; its records are on the last page of the table. */
	uint32_t cq_handle;
};

/* A queue to be created.  queue_describe() makes a valid one. */
struct queue {
	struct raw_context *context;
	enum kind kind;
	struct raw_pd pd;
	struct raw_mr buffer;
	/* An SRQ has only the first. */
	struct record record[2];
	struct flaws flaws;
	uint32_t handle;
};

extern const char *const kind_names[KINDS];

struct raw_context *raw_open(const struct rig *rig);
struct raw_pd raw_pd_create(struct raw_context *context);
struct raw_mr raw_mr_create(struct raw_context *context, struct raw_pd pd, size_t length,
			    uint64_t iova, unsigned int access);
int raw_mr_set_access(struct raw_context *context, struct raw_mr mr, unsigned int access);
int raw_mr_destroy(struct raw_context *context, struct raw_mr mr);
struct record raw_record(const struct raw_context *context, uint32_t index);

int queue_records(const struct queue *queue);
struct queue queue_describe(struct raw_context *context, enum kind kind);
int queue_create(struct queue *queue);
int queue_resize(struct queue *cq, struct raw_mr buffer, size_t bytes);
void queue_destroy(struct queue *queue);

#endif
