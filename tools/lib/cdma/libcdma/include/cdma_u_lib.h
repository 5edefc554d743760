/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The calls and structures of openEuler's libcdma, as Weft implements them. See libcdma(7). */
#ifndef WEFT_CDMA_U_LIB_H
#define WEFT_CDMA_U_LIB_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <cdma_abi.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The release of libcdma whose interface this is. */
#define CDMA_VERSION "1.0.2"
#define CDMA_MAX_DEV_NAME_LEN 300

/* The library ignores rsv_bitmap and rsvd, and clears them in what it gives out. */

/* Devices and contexts: dma_get_device_list(3) and dma_create_context(3) */

struct dma_device {
	char name[CDMA_MAX_DEV_NAME_LEN]; /* in /dev/cdma */
	int fd;
	struct cdma_device_attr attr;
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_context {
	struct dma_device *dma_dev;
	uint32_t tid; /* of all its segments */
	int async_fd; /* readable when dma_wait_ae() has an event */
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_device *dma_get_device_list(uint32_t *count);
struct dma_device *dma_get_device_by_eid(struct dev_eid *eid);
void dma_free_device_list(struct dma_device *devices, uint32_t count);
struct dma_context *dma_create_context(struct dma_device *device);
void dma_delete_context(struct dma_context *context);

/* Segments: dma_register_seg(3) */

struct dma_seg_cfg {
	uint64_t addr, len;
	uint32_t token_value;
	uint32_t tid; /* the peer's, to import a segment */
	bool token_value_valid; /* otherwise requests carry the token 0 */
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_seg {
	uint64_t handle;
	uint64_t sva, len;
	uint32_t tid, token_value;
	bool token_value_valid;
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_seg *dma_register_seg(struct dma_context *context, struct dma_seg_cfg *config);
void dma_unregister_seg(struct dma_context *context, struct dma_seg *segment);
struct dma_seg *dma_import_seg(struct dma_seg_cfg *config);
void dma_unimport_seg(struct dma_seg *segment);

/* Queues: dma_alloc_queue(3) */

struct queue_cfg {
	uint32_t queue_depth; /* room for at least this many requests */
	uint8_t priority;
	uint64_t user_ctx; /* comes back in each completion record */
	uint32_t dcna; /* the peer's network address */
	struct dev_eid rmt_eid;
	bool event_mode; /* permits dma_wait_queue() */
	uint32_t trans_mode;
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_queue {
	struct dma_context *ctx;
	struct queue_cfg cfg;
	uint32_t queue_id; /* as in asynchronous events */
	uint32_t rsv_bitmap, rsvd[4];
};

struct dma_queue *dma_alloc_queue(struct dma_context *context, struct queue_cfg *config);
void dma_free_queue(struct dma_queue *queue);

/* Requests: dma_write(3). Each moves the whole of @local, and sets errno if it is refused. */

typedef enum {
	DMA_STATUS_OK = 0,
	DMA_STATUS_INVAL = 1,
} dma_status;

dma_status dma_write(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local);
dma_status dma_read(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local);
dma_status dma_write_with_notify(struct dma_queue *queue, struct dma_seg *remote,
				 struct dma_seg *local, struct dma_seg *notify, uint64_t value);
/* If @local has 16 bytes, @compare and @swap are the addresses of the values. */
dma_status dma_cas(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local,
		   uint64_t compare, uint64_t swap);
dma_status dma_faa(struct dma_queue *queue, struct dma_seg *remote, struct dma_seg *local,
		   uint64_t addend);

/* Completions: dma_poll_queue(3) */

typedef enum {
	/* Receives, which CDMA does not have. */
	DMA_CR_OPC_SEND = 0,
	DMA_CR_OPC_SEND_WITH_IMM = 1,
	DMA_CR_OPC_SEND_WITH_INV = 2,
	DMA_CR_OPC_WRITE_WITH_IMM = 3,
} dma_cr_opcode_t;

typedef union dma_cr_flag {
	struct {
		uint8_t s_r : 1, jetty : 1, suspend_done : 1, flush_err_done : 1, reserved : 4;
	} bs;
	uint8_t value;
} dma_cr_flag_t;

struct dma_cr {
	enum dma_cr_status status;
	uint64_t user_ctx; /* the queue's, when the request was made */
	dma_cr_opcode_t opcode; /* never set */
	dma_cr_flag_t flag;
	uint32_t completion_len; /* the bytes moved */
	uint32_t local_id, remote_id, tpn;
	uint32_t rsv_bitmap, rsvd[4];
};

/* Both return the number of records, or a negative errno value. */
int dma_poll_queue(struct dma_queue *queue, uint32_t most, struct dma_cr *records);
int dma_wait_queue(struct dma_queue *queue, uint32_t most, int timeout_ms, struct dma_cr *records);

/* Asynchronous events: dma_wait_ae(3) */

typedef enum {
	DMA_AEQE_TYPE_JFC = 0,
	DMA_AEQE_TYPE_JFS = 1,
	DMA_AEQE_TYPE_INVALID = 2, /* the device has gone */
	DMA_AEQE_TYPE_UNKNOWN = 3,
} dma_aeqe_type;

struct dma_aeqe {
	struct dma_context *ctx;
	uint32_t queue_id, event_type;
	int duration; /* set by the caller: how long to wait, from 0 to 10000 ms */
	uint32_t rsv_bitmap, rsvd[4];
};

int dma_wait_ae(struct dma_context *context, struct dma_aeqe *event);

#ifdef __cplusplus
}
#endif

#endif
