/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The types that libcdma's calls share with its kernel interface. That interface itself is
 * Weft's include/uapi/weft/cdma.h.
 */
#ifndef WEFT_CDMA_ABI_H
#define WEFT_CDMA_ABI_H

#include <linux/types.h>

#define CDMA_MAX_EU_NUM 64

/* The comments give the device's status and substatus. Some codes are never reported. */
enum dma_cr_status {
	DMA_CR_SUCCESS = 0, /* 0.0 */
	DMA_CR_UNSUPPORTED_OPCODE_ERR = 1, /* 1.0 */
	DMA_CR_LOC_LEN_ERR = 2, /* 2.1 */
	DMA_CR_LOC_OPERATION_ERR = 3, /* any pair that is not listed here */
	DMA_CR_LOC_ACCESS_ERR = 4, /* 2.2 */
	DMA_CR_REM_RESP_LEN_ERR = 5, /* 2.3 */
	DMA_CR_REM_UNSUPPORTED_REQ_ERR = 6, /* 3.1 */
	DMA_CR_REM_OPERATION_ERR = 7,
	DMA_CR_REM_ACCESS_ABORT_ERR = 8, /* 3.2 */
	DMA_CR_ACK_TIMEOUT_ERR = 9, /* 5.0 */
	DMA_CR_RNR_RETRY_CNT_EXC_ERR = 10, /* 4.0 */
	DMA_CR_WR_FLUSH_ERR = 11, /* 6.0 */
	DMA_CR_WR_SUSPEND_DONE = 12,
	DMA_CR_WR_FLUSH_ERR_DONE = 13,
	DMA_CR_WR_UNHANDLED = 14,
	DMA_CR_LOC_DATA_POISON = 15, /* 2.4 */
	DMA_CR_REM_DATA_POISON = 16, /* 3.4 */
};

/* An endpoint id. Only the low 20 bits of the first word are used. */
struct dev_eid {
	__u32 dw0, dw1, dw2, dw3;
};

/* An EID of the device: its place in the table, and its partition. */
struct eu_info {
	__u32 eid_idx;
	struct dev_eid eid;
	__u32 upi;
};

struct cdma_device_cap {
	__u32 max_jfc, max_jfs;
	/* A queue's depth may exceed neither. */
	__u32 max_jfc_depth, max_jfs_depth;
	__u32 max_jfs_inline_len, max_jfs_sge, max_jfs_rsge;
	/* The longest local segment of a request. */
	__aligned_u64 max_msg_size;
	__u32 max_atomic_size;
	/* A bit for each transport mode. */
	__u16 trans_mode;
	__u32 ceq_cnt, max_eid_cnt;
	__aligned_u64 page_size_cap;
};

struct cdma_device_attr {
	/* How many of @eus are valid. */
	__u8 eu_num;
	struct dev_eid eid;
	/* The one that queues send from. */
	struct eu_info eu;
	struct eu_info eus[CDMA_MAX_EU_NUM];
	struct cdma_device_cap dev_cap;
};

#endif
