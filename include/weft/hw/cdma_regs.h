/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * CDMA on PCI: identity, registers and doorbells. Everything is little-endian.
 * Documentation/families/cdma-binding.rst says how they behave.
 */
#ifndef WEFT_HW_CDMA_REGS_H
#define WEFT_HW_CDMA_REGS_H

#include <linux/bits.h>

/* From the range that is set aside for experiments, so the signature must be checked too. */
#define CDMA_PCI_VENDOR			0x1af4
#define CDMA_PCI_DEVICE			0x10fc
#define CDMA_PCI_CLASS			0x088000	/* other system peripheral */

#define CDMA_DMA_BITS			64
#define CDMA_PAGE_SHIFT			12
#define CDMA_PAGE_SIZE			4096U

#define CDMA_BAR_REGS			0
#define CDMA_BAR_REGS_SIZE		0x20000
#define CDMA_BAR_JFS			2
#define CDMA_BAR_ARM			4

#define CDMA_REG_SIGNATURE		0x00
#define CDMA_REG_VERSION		0x04
#define CDMA_REG_STATUS			0x08
#define CDMA_REG_RESET			0x0c
#define CDMA_REG_EQ_DOORBELL		0x1000	/* 64 bits, stored at once */
#define CDMA_REG_MSIX_TABLE		0x2000
#define CDMA_REG_MSIX_PENDING		0x3000

#define CDMA_SIGNATURE			0x414d4443	/* "CDMA" */
#define CDMA_BINDING_VERSION		2

#define CDMA_STATUS_READY		BIT(0)
#define CDMA_STATUS_FAILED		BIT(1)

#define CDMA_RESET_GO			BIT(0)
#define CDMA_RESET_TIMEOUT_MS		5000

#define CDMA_REG_CMD_BASE_LOW		0x18400
#define CDMA_REG_CMD_BASE_HIGH		0x18404
#define CDMA_REG_CMD_DEPTH		0x18408	/* in units of CDMA_CMD_DEPTH_UNIT */
#define CDMA_REG_CMD_TAIL		0x18410	/* the driver's */
#define CDMA_REG_CMD_HEAD		0x18414	/* the device's */

#define CDMA_CMD_DEPTH_UNIT		8
#define CDMA_CMD_MAX_DEPTH		1024

#define CDMA_VECTOR_STATUS		0
#define CDMA_VECTOR_AEQ			1
#define CDMA_VECTOR_FIRST_CEQ		2

#define CDMA_EQ_DB_CI			GENMASK_ULL(55, 32)
#define CDMA_EQ_DB_TYPE			GENMASK_ULL(17, 16)
#define CDMA_EQ_DB_NUMBER		GENMASK_ULL(7, 0)

enum cdma_eq_type {
	CDMA_EQ_ASYNC			= 0,
	CDMA_EQ_COMPLETION		= 2,
};

/* Each JFS has a page of CDMA_BAR_JFS. */
#define CDMA_JFS_PAGE(id)		(((id) + 1ULL) << CDMA_PAGE_SHIFT)
#define CDMA_JFS_DIRECT			0x00	/* a window for one block */
#define CDMA_JFS_DOORBELL		0x80	/* 32 bits: the producer index, in blocks */

/* A page of CDMA_BAR_ARM serves the JFCs whose contexts name it. */
#define CDMA_ARM_PAGE(number)		((0ULL + (number)) << CDMA_PAGE_SHIFT)
#define CDMA_JFC_DOORBELL		0x40	/* 64 bits, stored at once */

#define CDMA_JFC_DB_NUMBER		GENMASK_ULL(51, 32)
#define CDMA_JFC_DB_ARM			BIT_ULL(27)
#define CDMA_JFC_DB_ARM_SN		GENMASK_ULL(26, 25)
#define CDMA_JFC_DB_SOLICITED		BIT_ULL(24)
#define CDMA_JFC_DB_CI			GENMASK_ULL(23, 0)	/* of which 22 bits count */

#endif
