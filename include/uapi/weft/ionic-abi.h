/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * What weft_ionic and a provider add to the uverbs commands. Byte for byte this
 * is version 1 of Linux's ionic ABI, which kernels before 6.18 have no header for.
 */
#ifndef WEFT_UAPI_IONIC_ABI_H
#define WEFT_UAPI_IONIC_ABI_H

#include <linux/types.h>

#define IONIC_UVERBS_ABI		1
#define IONIC_UVERBS_DRIVER_ID		21	/* RDMA_DRIVER_IONIC */

#define IONIC_MAX_PIPES			2

struct ionic_context_request {
	__u32 reserved[2];
};

/* In express_queues. */
#define IONIC_EXPRESS_SQ		(1 << 0)
#define IONIC_EXPRESS_RQ		(1 << 1)

struct ionic_context_response {
	__u32 reserved0;
	__u32 page_shift;
	__aligned_u64 doorbell_offset;	/* for mmap(), plus the doorbells' place in that page */
	__u16 version;			/* of the descriptors */
	__u8 qp_opcodes;
	__u8 admin_opcodes;
	__u8 sq_qtype;
	__u8 rq_qtype;
	__u8 cq_qtype;
	__u8 admin_qtype;
	__u8 max_stride_shift;
	__u8 max_spec_sges;
	__u8 pipes;
	__u8 express_strides;		/* bit n: slots of 64 << n bytes have an express window */
	__u8 express_queues;
	__u8 reserved1[3];
	__aligned_u64 clock_offset;	/* 0 for no clock; older providers end before this */
};

/*
 * The read-only page at clock_offset, which Linux calls ib_uverbs_clock_info. A count of ticks
 * stands for @nanoseconds + ((((count - @ticks) & @mask) * @mult + @fraction) >> @shift).
 */
struct ionic_clock_page {
	__u32 sequence;			/* odd while the rest changes */
	__u32 reserved;
	__aligned_u64 nanoseconds;
	__aligned_u64 ticks;
	__aligned_u64 fraction;
	__u32 mult;
	__u32 shift;
	__aligned_u64 mask;
	__aligned_u64 period;		/* the nanoseconds between updates */
};

/* A ring in the program's memory, aligned to a page. */
struct ionic_user_ring {
	__aligned_u64 address;
	__u32 size;			/* at least 1 << (depth_shift + stride_shift) */
	__u16 mask;			/* (1 << depth_shift) - 1 */
	__u8 depth_shift;
	__u8 stride_shift;
};

/* A verbs CQ is one device CQ on each pipe in the mask. */
struct ionic_cq_request {
	struct ionic_user_ring rings[IONIC_MAX_PIPES];
	__u8 pipe_mask;
	__u8 reserved[7];
};

struct ionic_cq_response {
	__u32 cqns[IONIC_MAX_PIPES];
	__u8 pipe_mask;
	__u8 reserved[7];
};

/* A wish for controller memory, and in a response what was granted. */
#define IONIC_USE_CMB			(1 << 0)
#define IONIC_USE_CMB_OR_FAIL		(1 << 1)
#define IONIC_USE_EXPRESS		(1 << 2)
#define IONIC_USE_COMBINING		(1 << 3)
#define IONIC_USE_UNCACHED		(1 << 4)

struct ionic_qp_request {
	struct ionic_user_ring sq;
	struct ionic_user_ring rq;
	__u8 sq_spec_sges;		/* 0 if long lists come without a table of lengths */
	__u8 rq_spec_sges;
	__u8 sq_cmb;
	__u8 rq_cmb;
	__u8 pipe_mask;			/* 0 for any that both CQs are on */
	__u8 ignored[3];		/* providers exist that do not clear it */
};

struct ionic_qp_response {
	__u32 qpn;
	__u8 sq_cmb;
	__u8 rq_cmb;
	__u8 pipe;
	__u8 reserved;
	__aligned_u64 sq_cmb_offset;	/* for mmap() of the ring's size */
	__aligned_u64 rq_cmb_offset;
};

struct ionic_ah_response {
	__u32 ah;
	__u32 reserved;
};

#endif
