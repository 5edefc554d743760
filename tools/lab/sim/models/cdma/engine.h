/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the parts of the CDMA model share. */
#ifndef WEFT_SIM_MODELS_CDMA_ENGINE_H
#define WEFT_SIM_MODELS_CDMA_ENGINE_H

#include <inttypes.h>

#include "pci/pci.h"
#include "sparse.h"

#include <weft/hw/cdma_context.h>
#include <weft/hw/cdma_queue.h>
#include <weft/hw/cdma_regs.h>

/* With the page that belongs to none, their BAR is a power of two. */
#define ENGINE_JFSS 4095
#define ENGINE_JFCS 4096
#define ENGINE_CTPS 8192
#define ENGINE_REGIONS 65536
#define ENGINE_ARM_PAGES 4096
#define ENGINE_CEQS 4
#define ENGINE_JFC_SHIFT 16
#define ENGINE_PAGE_SIZES GENMASK(30, CDMA_PAGE_SHIFT)

/* How often to look again at what gives no signal: a full JFC, a silent peer, bus mastering. */
#define ENGINE_RETRY_NS NSEC_PER_MSEC

struct eq_event {
	struct cdma_eqe entry;
	/* The queue that it is about, or NULL. */
	const void *subject;

	TAILQ_ENTRY(eq_event) link;
};

struct event_queue {
	bool exists;
	u64 address;
	u32 entries;
	u32 vector;
	u64 produced;
	u64 consumed;
	unsigned int users;

	TAILQ_HEAD(, eq_event) waiting;
};

struct mapped_region {
	u64 address;
	u64 length;
	u32 tid;
	u32 token;
	u32 domain;
	u32 rights;
	u32 page_shift;
	u64 page_count;
	u64 pages_loaded;
	u64 *pages;
	unsigned int users;

	/* The regions of one TID, the newest first. */
	LIST_ENTRY(mapped_region) link;
};

struct jfc {
	u32 number;
	struct cdma_jfc_context context;
	enum cdma_jfc_state state;
	enum cdma_arm arm;
	u32 arm_sn;
	bool verbs;
	u32 entries;
	u32 stride;
	u64 address;
	u64 doorbell;
	struct mapped_region *ring_region;
	struct mapped_region *doorbell_region;
	struct event_queue *ceq;
	unsigned int users;

	u64 produced;
	u64 consumed;
	/* What @produced was at the last event, and after the last solicited CQE. */
	u64 notified;
	u64 solicited;
};

struct ctp {
	struct cdma_ctp_command command;
	unsigned int users;
};

/* The request at a JFS's consumer index. */
struct job {
	struct cdma_sqe sqe;
	/* 0 while none has been fetched. */
	u32 blocks;
	u32 moved;
	/* When to give up on a silent target, or 0 if it answered last time. */
	u64 deadline;
	/* It has its @status, and may be waiting for room in the JFC. */
	bool ended;
	u16 status;
};

struct jfs {
	struct engine *engine;
	u32 number;
	struct cdma_jfs_context context;
	enum cdma_jfs_state state;
	bool verbs;
	u32 blocks;
	u64 address;
	struct mapped_region *ring_region;
	struct jfc *jfc;
	struct ctp *ctp;

	u16 producer;
	u16 consumer;
	/* In the error state: the blocks that precede the flush-done CQE. */
	u32 left_to_flush;
	bool flush_done;
	bool error_reported;
	/* The ring made no sense, so doorbells no longer count. */
	bool broken;
	bool stalled;

	u8 window[CDMA_BLOCK_SIZE];
	/* A bit for each byte of @window that has been written. */
	u64 window_filled;

	struct job job;
	struct work work;
	struct timer retry;
};

struct command_ring {
	u64 address;
	u32 depth;
	u32 head;
	u32 tail;
	/* The command at the head has taken the time that a fault asks for. */
	bool delayed;
	struct work work;
	struct timer timer;
};

struct mailbox {
	struct cdma_mailbox_post post;
	bool running;
	bool succeeded;
	struct work work;
	struct timer timer;
};

struct engine {
	struct device device;
	struct pci_function pci;
	u32 eid;
	u32 status;

	bool unplugged;
	/* If not 0, the status with which the next request ends. */
	u16 forced_status;

	struct command_ring commands;
	struct mailbox mailbox;
	struct event_queue aeq;
	struct event_queue ceqs[ENGINE_CEQS];
	struct jfc *jfcs[ENGINE_JFCS];
	struct jfs *jfss[ENGINE_JFSS];
	/* By TPN, of which 0 is none. */
	struct ctp *ctps[ENGINE_CTPS + 1];
	u32 last_tpn;
	struct mapped_region *regions[ENGINE_REGIONS];
	struct sparse regions_by_tid;

	SLIST_ENTRY(engine) link;
};

union mailbox_buffer {
	struct cdma_eq_context eq;
	struct cdma_jfc_context jfc;
	struct cdma_jfs_context jfs;
	struct cdma_jfs_modify modify;
	struct cdma_jfs_update update;
	struct cdma_region_context region;
	__le64 pages[CDMA_REGION_MORE_PAGES];
};

/* The dispatcher has checked that @number is within the table. */
typedef enum cdma_result mailbox_handler(struct engine *engine, u32 number,
					 union mailbox_buffer *buffer);

static inline u32 field_of(__le32 word, unsigned long mask)
{
	return FIELD_GET(mask, le32toh(word));
}

static inline void set_field(__le32 *word, unsigned long mask, u32 value)
{
	*word = htole32((le32toh(*word) & ~mask) | FIELD_PREP(mask, value));
}

static inline u64 ring_address(__le32 low, __le32 high)
{
	return (u64)le32toh(high) << 32 | (le32toh(low) & CDMA_RING_ADDRESS_LOW);
}

/* Whether it may touch memory. */
static inline bool engine_running(const struct engine *engine)
{
	return engine->status == CDMA_STATUS_READY && pci_is_master(&engine->pci);
}

#define bad_parameter(engine, ...) refuse(engine, CDMA_RESULT_INVALID, "parameter", __VA_ARGS__)
#define no_such_object(engine, kind, number) \
	refuse(engine, CDMA_RESULT_NO_OBJECT, "no-such-object", kind " %u", number)
#define object_exists(engine, kind, number) \
	refuse(engine, CDMA_RESULT_EXISTS, "object-exists", kind " %u", number)
#define object_in_use(engine, kind, number) \
	refuse(engine, CDMA_RESULT_BUSY, "object-in-use", kind " %u", number)

/* device.c */
struct engine *cdma_reach(const struct engine *from, u32 eid);
bool cdma_write_entry(struct engine *engine, u64 address, const void *entry, const char *what);

/* cmd.c */
void cdma_commands_init(struct engine *engine);
void cdma_commands_reset(struct engine *engine);
void cdma_commands_write(struct engine *engine, u64 offset, u32 value);

/* mailbox.c */
void cdma_mailbox_init(struct engine *engine);
void cdma_mailbox_reset(struct engine *engine);
enum cdma_result cdma_mailbox_post(struct engine *engine, void *data);
enum cdma_result cdma_mailbox_status(struct engine *engine, void *data);
bool cdma_only_bits(struct engine *engine, const void *input, const void *allowed, size_t size,
		    const char *what);

/* ctp.c */
enum cdma_result cdma_create_ctp(struct engine *engine, void *data);
enum cdma_result cdma_destroy_ctp(struct engine *engine, void *data);
struct ctp *cdma_find_ctp(struct engine *engine, u32 tpn);
void cdma_ctps_reset(struct engine *engine);

/* eq.c */
mailbox_handler cdma_create_aeq, cdma_destroy_aeq, cdma_create_ceq, cdma_destroy_ceq;
void cdma_eqs_reset(struct engine *engine);
void cdma_eq_doorbell(struct engine *engine, u64 value);
void cdma_eq_post(struct engine *engine, struct event_queue *eq, const struct cdma_eqe *entry,
		  const void *subject);
void cdma_eq_forget(struct event_queue *eq, const void *subject);
void cdma_queue_error(struct engine *engine, enum cdma_queue_error kind, u32 number,
		      const void *subject);

/* region.c */

/* Who asks for memory. @token counts for remote rights, and @domain for local ones or @verbs. */
struct access_request {
	u32 right;
	u32 tid;
	u32 token;
	u32 domain;
	u64 address;
	u64 length;
	bool verbs;
};

mailbox_handler cdma_create_region, cdma_extend_region, cdma_destroy_region;
void cdma_regions_init(struct engine *engine);
void cdma_regions_reset(struct engine *engine);
struct mapped_region *cdma_find_region(struct engine *engine, const struct access_request *access);
struct mapped_region *cdma_find_ring(struct engine *engine, u32 tid, u64 address, u64 length);
u64 cdma_translate(const struct mapped_region *region, u64 address);
bool cdma_region_copy(struct engine *engine, const struct mapped_region *region, u64 address,
		      void *buf, size_t len, bool write, const char *what);

/* jfc.c */
enum jfc_outcome {
	JFC_WRITTEN,
	JFC_FULL,
	JFC_LOST,
};

mailbox_handler cdma_create_jfc, cdma_query_jfc, cdma_destroy_jfc;
void cdma_jfcs_reset(struct engine *engine);
void cdma_jfc_doorbell(struct engine *engine, u32 page, u64 value);
enum jfc_outcome cdma_jfc_add(struct engine *engine, struct jfc *jfc, struct cdma_cqe *cqe,
			      bool solicited);

/* jfs.c */
mailbox_handler cdma_create_jfs, cdma_modify_jfs, cdma_update_jfs, cdma_query_jfs, cdma_destroy_jfs;
void cdma_jfss_reset(struct engine *engine);

/* sender.c */
void cdma_sender_start(struct jfs *jfs);
void cdma_sender_stop(struct jfs *jfs);
void cdma_sender_write(struct jfs *jfs, u32 offset, const void *buf, size_t len);
void cdma_sender_flush(struct jfs *jfs);
void cdma_sender_refused(struct jfs *target, enum cdma_queue_error kind);

/* request.c: does a bounded part of the job, and returns false if the target was silent. */
bool cdma_request_step(struct jfs *jfs);

#endif
