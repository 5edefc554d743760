/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * AMD Pensando adapters: PCI identity, registers and doorbells. Everything is
 * little-endian.
 */
#ifndef WEFT_HW_IONIC_REGS_H
#define WEFT_HW_IONIC_REGS_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define IONIC_PCI_VENDOR		0x1dd8
#define IONIC_PCI_DEVICE_PF		0x1002
#define IONIC_PCI_DEVICE_VF		0x1003

#define IONIC_DMA_BITS			52

#define IONIC_BAR_REGS			0
#define IONIC_BAR_REGS_MIN_SIZE		0x8000
#define IONIC_BAR_DOORBELLS		2
#define IONIC_BAR_CMB			4	/* controller memory, which may be absent */

/* What the device says of itself before any command. Read-only. */
#define IONIC_REG_SIGNATURE		0x00
#define IONIC_REG_INFO_VERSION		0x04	/* this and the next three are bytes */
#define IONIC_REG_ASIC_TYPE		0x05
#define IONIC_REG_ASIC_REVISION		0x06
#define IONIC_REG_FW_STATUS		0x07
#define IONIC_REG_HEARTBEAT		0x08	/* stays 0 if the firmware has none */
#define IONIC_REG_FW_VERSION		0x0c	/* this and the next need not be terminated */
#define IONIC_REG_SERIAL		0x2c
#define IONIC_REG_CLOCK_LOW		0x400	/* reading it latches the next */
#define IONIC_REG_CLOCK_HIGH		0x404

#define IONIC_SIGNATURE			0x44455649
#define IONIC_INFO_TEXT_SIZE		32

enum ionic_asic {
	IONIC_ASIC_UNNAMED		= 0,
	IONIC_ASIC_CAPRI		= 1,
	IONIC_ASIC_ELBA			= 2,
	IONIC_ASIC_GIGLIO		= 3,
	IONIC_ASIC_SALINA		= 4,
};

#define IONIC_FW_GENERATION		GENMASK(7, 4)	/* differs after a restart */
#define IONIC_FW_RUNNING		BIT(0)
#define IONIC_FW_UNREACHABLE		0xff		/* the whole byte, if the read fails */

/* Device commands, one at a time: fill in the command, clear DONE, set GO and poll DONE. */
#define IONIC_REG_CMD_GO		0x800
#define IONIC_REG_CMD_DONE		0x804
#define IONIC_REG_CMD			0x808	/* union ionic_cmd */
#define IONIC_REG_CMD_RESULT		0x848	/* struct ionic_result */
#define IONIC_REG_CMD_DATA		0x888

#define IONIC_CMD_GO			BIT(0)
#define IONIC_CMD_DONE			BIT(0)
#define IONIC_CMD_DATA_SIZE		1912

/* Each MSI-X vector has a block of 32-bit registers in front of it. */
#define IONIC_REG_VECTORS		0x2000
#define IONIC_VECTOR_STRIDE		32
#define IONIC_MAX_VECTORS		2048

#define IONIC_VECTOR_COALESCE		0x00	/* the least time between interrupts */
#define IONIC_VECTOR_MASK		0x04	/* 0 or 1 */
#define IONIC_VECTOR_CREDITS		0x08
#define IONIC_VECTOR_AUTOMASK		0x0c	/* 1: each interrupt sets the mask */
#define IONIC_VECTOR_TIMER		0x10	/* what is left of the coalescing time */

#define IONIC_COALESCE_MAX		63	/* in the units of struct ionic_dev_identity */

/* The device adds a credit for each entry that it writes, and a write subtracts its count. */
#define IONIC_CREDITS_RESTART		BIT(17)	/* the coalescing time */
#define IONIC_CREDITS_UNMASK		BIT(16)
#define IONIC_CREDITS_COUNT		GENMASK(15, 0)	/* signed */
#define IONIC_CREDITS_MAX		0x7fff

/*
 * A doorbell page is one of the host's pages. It has a 64-bit doorbell for each
 * hardware queue type, which must be stored at once.
 */
#define IONIC_DB_STRIDE			8
#define IONIC_DB_KERNEL_PAGE		0

#define IONIC_DB_QTYPE			GENMASK_ULL(55, 48)	/* express doorbells only */
#define IONIC_DB_QID			GENMASK_ULL(47, 24)
#define IONIC_DB_RING			GENMASK_ULL(18, 16)
#define IONIC_DB_INDEX			GENMASK_ULL(15, 0)

enum ionic_db_ring {
	IONIC_DB_RING_INDEX		= 0,	/* a producer's position, or a CQ's consumer's */
	IONIC_DB_RING_ARM		= 1,	/* these two count the times, modulo its length */
	IONIC_DB_RING_ARM_SOLICITED	= 2,
};

#endif
