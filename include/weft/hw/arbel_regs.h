/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Mellanox InfiniHost III (Arbel and Sinai) in mem-free mode: PCI identity,
 * registers, doorbells and doorbell records. Everything is big-endian.
 */
#ifndef WEFT_HW_ARBEL_REGS_H
#define WEFT_HW_ARBEL_REGS_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define ARBEL_PCI_VENDOR_MELLANOX	0x15b3
#define ARBEL_PCI_VENDOR_TOPSPIN	0x1867
#define ARBEL_PCI_DEVICE_ARBEL		0x6282
#define ARBEL_PCI_DEVICE_SINAI		0x6274
#define ARBEL_PCI_DEVICE_SINAI_OLD	0x5e8c

#define ARBEL_BAR_REGS			0
#define ARBEL_BAR_REGS_SIZE		0x100000
#define ARBEL_BAR_UAR			2

#define ARBEL_MAX_PORTS			2

/* The unit of context memory (ICM), and the smallest page that an MPT takes. */
#define ARBEL_PAGE_SHIFT		12
#define ARBEL_PAGE_SIZE			4096U

/* Queue and protection domain numbers, wherever they fill the low end of a word. */
#define ARBEL_NUMBER			GENMASK(23, 0)

#define ARBEL_REG_RESET			0xf0010
#define ARBEL_RESET_VALUE		1

/* The host command register. It takes only 32-bit accesses. */
#define ARBEL_REG_HCR			0x80680

#define ARBEL_HCR_TOKEN			GENMASK(31, 16)

#define ARBEL_HCR_STATUS		GENMASK(31, 24)
#define ARBEL_HCR_GO			BIT(23)
#define ARBEL_HCR_EVENT			BIT(22)
#define ARBEL_HCR_OP_MODIFIER		GENMASK(15, 12)
#define ARBEL_HCR_OPCODE		GENMASK(11, 0)

struct arbel_hcr {
	__be32 in_param_hi;
	__be32 in_param_lo;
	__be32 in_modifier;
	__be32 out_param_hi;
	__be32 out_param_lo;
	__be32 token;
	__be32 control;
};
static_assert(sizeof(struct arbel_hcr) == 28);

/*
 * QUERY_FW says where the remaining registers are. The interrupt-clear and
 * EQ-arm registers are 64-bit masks, high word first; the consumer indexes are
 * an array by EQ number.
 */
#define ARBEL_MASK_REG_SIZE		8
#define ARBEL_MASK_REG_HI		0
#define ARBEL_MASK_REG_LO		4
#define ARBEL_EQ_CI_STRIDE		8

/* The first word of the error buffer. A healthy device keeps every word zero. */
#define ARBEL_FATAL_TYPE		GENMASK(31, 24)

enum arbel_fatal_type {
	ARBEL_FATAL_INTERNAL		= 0,
	ARBEL_FATAL_UPLINK		= 3,
	ARBEL_FATAL_DDR			= 4,
	ARBEL_FATAL_PARITY		= 5,
};

/*
 * Doorbells in a user access region (UAR) page: two words each, stored at once
 * or first word first.
 */
#define ARBEL_UAR_SEND			0x10
#define ARBEL_SEND_DB_COUNT		GENMASK(31, 24)	/* word 0 */
#define ARBEL_SEND_DB_FIRST		GENMASK(23, 8)	/* WQEs posted before these */
#define ARBEL_SEND_DB_FENCE		BIT(5)
#define ARBEL_SEND_DB_OPCODE		GENMASK(4, 0)
#define ARBEL_SEND_DB_QPN		GENMASK(31, 8)	/* word 1 */
#define ARBEL_SEND_DB_SIZE		GENMASK(5, 0)
#define ARBEL_SEND_DB_MAX_COUNT		255

#define ARBEL_UAR_CQ_ARM		0x20
#define ARBEL_CQ_DB_SEQUENCE		GENMASK(29, 28)	/* word 0 */
#define ARBEL_CQ_DB_COMMAND		GENMASK(26, 24)
#define ARBEL_CQ_DB_CQN			GENMASK(23, 0)	/* word 1 is the consumer counter */

enum arbel_cq_arm {
	ARBEL_CQ_ARM_SOLICITED		= 1,
	ARBEL_CQ_ARM_NEXT		= 2,
};

/*
 * Doorbell records are host memory that the device reads through a UAR's part
 * of ICM. CQ arm and send records fill it from the bottom, the others from the
 * top.
 */
#define ARBEL_DBREC_WQE_COUNTER		GENMASK(15, 0)	/* CQ counters use all 32 bits */

#define ARBEL_DBREC_NUMBER		GENMASK(31, 8)
#define ARBEL_DBREC_TYPE		GENMASK(7, 5)
#define ARBEL_DBREC_ARM_SEQUENCE	GENMASK(4, 3)
#define ARBEL_DBREC_ARM_COMMAND		GENMASK(2, 0)

enum arbel_dbrec_type {
	ARBEL_DBREC_CQ_CI		= 1,
	ARBEL_DBREC_CQ_ARM		= 2,
	ARBEL_DBREC_SQ			= 3,
	ARBEL_DBREC_RQ			= 4,
	ARBEL_DBREC_SRQ			= 5,
};

struct arbel_dbrec {
	__be32 counter;
	__be32 queue;
};
static_assert(sizeof(struct arbel_dbrec) == 8);

#define ARBEL_DBRECS_PER_PAGE		512

#endif
