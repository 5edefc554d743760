/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Intel Omni-Path 100: what the adapter reads from and writes to its send
 * contexts and host memory. All is little-endian but InfiniBand's own headers.
 */
#ifndef WEFT_HW_OPA_H
#define WEFT_HW_OPA_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* PIO memory, credits and eager buffers are all counted in blocks. */
#define OPA_BLOCK_SIZE			64

/* The per-buffer control word (PBC) comes before every packet sent. */
#define OPA_PBC_SIZE			8
#define OPA_PBC_DELAY			GENMASK_ULL(47, 32)
#define OPA_PBC_SC4			BIT_ULL(30)	/* the LRH holds the SC's other bits */
#define OPA_PBC_TEST_BAD_END		BIT_ULL(29)
#define OPA_PBC_16B			BIT_ULL(28)
#define OPA_PBC_HCRC			GENMASK_ULL(27, 26)
#define OPA_PBC_HCRC_LOCAL		0
#define OPA_PBC_HCRC_GLOBAL		1
#define OPA_PBC_HCRC_NONE		2
#define OPA_PBC_RETURN_CREDITS		BIT_ULL(25)
#define OPA_PBC_16B_ICRC		BIT_ULL(24)
#define OPA_PBC_TEST_BAD_ICRC		BIT_ULL(23)
#define OPA_PBC_VL			GENMASK_ULL(15, 12)
#define OPA_PBC_DWORDS			GENMASK_ULL(11, 0)	/* with the PBC, less a 9B ICRC */

/* A send context's credit word counts the blocks freed since it was initialized. */
#define OPA_CREDIT_BY_FORCE		BIT_ULL(15)
#define OPA_CREDIT_BY_ERROR		BIT_ULL(14)
#define OPA_CREDIT_BY_THRESHOLD		BIT_ULL(13)
#define OPA_CREDIT_BY_PBC		BIT_ULL(12)
#define OPA_CREDIT_HALTED		BIT_ULL(11)
#define OPA_CREDIT_COUNT		GENMASK_ULL(10, 0)

#define OPA_SDMA_FIRST			BIT_ULL(63)
#define OPA_SDMA_LAST			BIT_ULL(62)
#define OPA_SDMA_BYTES			GENMASK_ULL(61, 48)
#define OPA_SDMA_ADDRESS		GENMASK_ULL(47, 0)

#define OPA_SDMA_HEADER_MODE		GENMASK_ULL(15, 13)
#define OPA_SDMA_GENERATION		GENMASK_ULL(3, 2)
#define OPA_SDMA_INTERRUPT		BIT_ULL(1)
#define OPA_SDMA_WRITE_HEAD		BIT_ULL(0)

struct opa_sdma_descriptor {
	__le64 buffer;
	__le64 control;
};
static_assert(sizeof(struct opa_sdma_descriptor) == 16);

/* The receive header flags (RHF) end each entry of a header queue. */
#define OPA_RHF_SIZE			8
#define OPA_RHF_ERRORS			GENMASK_ULL(63, 53)
#define OPA_RHF_ICRC_ERROR		BIT_ULL(63)
#define OPA_RHF_LENGTH_ERROR		BIT_ULL(60)
#define OPA_RHF_TID_ERROR		BIT_ULL(59)
#define OPA_RHF_GENERATION_ERROR	BIT_ULL(58)	/* these two in an expected packet */
#define OPA_RHF_SEQUENCE_ERROR		BIT_ULL(57)
#define OPA_RHF_HEADER_OFFSET		GENMASK_ULL(52, 44)	/* in dwords */
#define OPA_RHF_EAGER_OFFSET		GENMASK_ULL(43, 32)	/* in blocks */
#define OPA_RHF_SEQUENCE		GENMASK_ULL(31, 28)
#define OPA_RHF_LAST_SEQUENCE		13
#define OPA_RHF_SC4			BIT_ULL(27)
#define OPA_RHF_EAGER_INDEX		GENMASK_ULL(26, 16)
#define OPA_RHF_USES_EAGER		BIT_ULL(15)
#define OPA_RHF_TYPE			GENMASK_ULL(14, 12)
#define OPA_RHF_DWORDS			GENMASK_ULL(11, 0)	/* with the ICRC */

enum opa_receive_type {
	OPA_RECEIVE_EXPECTED,
	OPA_RECEIVE_EAGER,
	OPA_RECEIVE_IB,
	OPA_RECEIVE_ERROR,
	OPA_RECEIVE_16B,
	OPA_RECEIVE_INVALID,
};

/* A packet for a user context has this QP prefix, and a KDETH after its BTH. */
#define OPA_QPN_PREFIX			GENMASK(23, 16)
#define OPA_QPN_FLOW			GENMASK(15, 11)
#define OPA_QPN_CONTEXT			GENMASK(7, 0)

#define OPA_KDETH_VERSION		GENMASK(31, 30)
#define OPA_KDETH_VERSION_1		1
#define OPA_KDETH_SUPPRESS_HEADER	BIT(29)
#define OPA_KDETH_URGENT		BIT(28)
#define OPA_KDETH_TID_SECOND		BIT(27)	/* with neither of the pair, it is eager */
#define OPA_KDETH_TID_FIRST		BIT(26)
#define OPA_KDETH_TID_PAIR		GENMASK(25, 16)
#define OPA_KDETH_OFFSET_IN_BLOCKS	BIT(15)	/* or else in dwords */
#define OPA_KDETH_OFFSET		GENMASK(14, 0)

struct opa_kdeth {
	__le32 control;
	__le16 job_key;
	__le16 hcrc;
};
static_assert(sizeof(struct opa_kdeth) == 8);

/* The words of a receive context's own page of registers. Positions in a queue count dwords. */
#define OPA_USER_HEADER_TAIL		0
#define OPA_USER_HEADER_HEAD		1
#define OPA_USER_EAGER_TAIL		2
#define OPA_USER_EAGER_HEAD		3
#define OPA_USER_EAGER_OFFSET		4
#define OPA_USER_FLOWS			256

#define OPA_HEADER_HEAD			GENMASK_ULL(18, 0)
#define OPA_EAGER_HEAD			GENMASK_ULL(10, 0)

/* An expected packet's PSN must be its flow's generation and sequence. */
#define OPA_FLOWS			32
#define OPA_FLOW_GENERATION_MISSED	BIT_ULL(38)	/* writing 1 clears these two */
#define OPA_FLOW_SEQUENCE_MISSED	BIT_ULL(37)
#define OPA_FLOW_KEEP_STALE_PAYLOAD	BIT_ULL(36)
#define OPA_FLOW_KEEP_STALE_HEADER	BIT_ULL(35)
#define OPA_FLOW_KEEP_AFTER_MISS	BIT_ULL(34)
#define OPA_FLOW_SUPPRESS_HEADERS	BIT_ULL(33)
#define OPA_FLOW_VALID			BIT_ULL(32)
#define OPA_FLOW_GENERATION		GENMASK_ULL(30, 11)
#define OPA_FLOW_SEQUENCE		GENMASK_ULL(10, 0)

#endif
