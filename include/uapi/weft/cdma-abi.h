/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * What weft_cdma and its provider add to the uverbs commands. The device has no driver id,
 * so a provider matches its PCI id. Reserved members must be 0.
 */
#ifndef WEFT_UAPI_CDMA_ABI_H
#define WEFT_UAPI_CDMA_ABI_H

#include <linux/types.h>

#define CDMA_UVERBS_ABI			1

#define CDMA_UVERBS_DIRECT_SQE		(1 << 0)

struct cdma_context_response {
	__aligned_u64 arm_offset;	/* for mmap() of a page, which has CDMA_JFC_DOORBELL */
	__u32 features;
	__u32 cqe_size;
	__u32 max_cqes;			/* this and the next are powers of two */
	__u32 max_blocks;
	__u32 max_sges;
	__u32 max_read_sges;
};

/* A ring is zeroed memory of the program's, aligned to 4 KiB: a power of two of entries, >= 64. */
struct cdma_cq_request {
	__aligned_u64 ring;
	__aligned_u64 doorbell;		/* the software doorbell, zeroed and aligned to 64 bytes */
	__u32 entries;			/* at least the verb's cqe, which it becomes */
	__u32 reserved;
};

struct cdma_cq_response {
	__u32 jfc;
	__u32 reserved;
};

/*
 * Each of max_send_wr requests needs room for a write of max_send_sge SGEs, and for an
 * atomic. The QP is granted as many as fit, and no receives. Its number is its JFS's id.
 */
struct cdma_qp_request {
	__aligned_u64 ring;
	__aligned_u64 user_data;	/* comes back in each CQE */
	__u32 blocks;
	__u32 reserved;
};

struct cdma_qp_response {
	__aligned_u64 doorbell_offset;	/* for mmap() of a page, which starts with the JFS's */
};

#endif
