/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A toy driver and program for two CDMA engines, which have a half of the machine's memory each. */
#ifndef WEFT_SIM_TESTS_CDMA_HOST_H
#define WEFT_SIM_TESTS_CDMA_HOST_H

#include "models/cdma/engine.h"
#include "machine.h"

#define TOY_RING CDMA_MIN_RING_ENTRIES
#define TOY_JFS 7
#define TOY_JFC 9
#define TOY_ARM_PAGE 3
#define TOY_TID 0xabcde
#define TOY_TOKEN 0x51c3e7
#define TOY_DOMAIN 5
#define TOY_ALL_RIGHTS (CDMA_REGION_KEYED - 1)

/* More pages than one mailbox holds, and no two neighbours are neighbours on the bus. */
#define TOY_DATA_SIZE (520 * CDMA_PAGE_SIZE)
#define TOY_DATA 0x7f1200000000

enum {
	TOY_RING_REGION,
	TOY_DATA_REGION,
	TOY_SPARE_REGION,
};

struct side {
	struct engine *engine;
	u64 base;
	u32 tpn;
	u32 cqe_size;
	u16 producer;
	u32 cqes_read;
	/* By enum cdma_eq_type. */
	u32 events_read[CDMA_EQ_COMPLETION + 1];
};

/* The first sends to the second, and only its violations can be expected. */
extern struct side near, far;

void side_write(struct side *side, int bar, u64 offset, u64 value, size_t len);
enum cdma_result side_command(struct side *side, u16 opcode, bool read, void *data, size_t size);
enum cdma_result side_post_mailbox(struct side *side, u8 opcode, u32 number, u32 control);
/* @buffer may be NULL. */
bool side_mailbox(struct side *side, u8 opcode, u32 number, void *buffer, size_t size);

struct cdma_eq_context side_eq(const struct side *side, enum cdma_eq_type type);
struct cdma_jfc_context side_jfc(bool verbs);
struct cdma_jfs_context side_jfs(bool verbs);
struct cdma_ctp_command side_ctp(void);
struct cdma_region_context side_region(const struct side *side, u64 offset, u64 length, u32 rights);

/* Resets both engines, and gives them EQs and data. The near one gets a CTP to the far one. */
void sides_start(void);
void side_create_queues(struct cdma_jfc_context jfc, struct cdma_jfs_context jfs);
/* Gives the far side @jfs, on a path back to the near one. */
void side_create_responder(struct cdma_jfs_context jfs);
void sides_start_queues(bool verbs);
void side_flush(void);
struct cdma_jfs_context side_query_jfs(void);

u8 *side_byte(const struct side *side, u64 offset);
void side_load(const struct side *side, u8 *copy);

/* A signalled request for the far side's data at @offset, as yet without SGEs. */
struct cdma_sqe side_request(enum cdma_opcode opcode, u64 offset);
void side_add_sge(struct cdma_sqe *sqe, u64 offset, u32 length);
void side_queue(struct cdma_sqe sqe);
void side_ring(void);
void side_post(struct cdma_sqe sqe);

/* These return NULL if there is no entry. Taking a CQE sets the software doorbell. */
const struct cdma_cqe *side_peek_cqe(void);
const struct cdma_cqe *side_take_cqe(void);
const struct cdma_eqe *side_take_event(enum cdma_eq_type type);
u32 side_next_status(void);
void side_set_software_doorbell(u32 index);

#endif
