/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * QLogic TrueScale IBA7322: what it reads from and writes to send buffers, host
 * memory and the board's EEPROM. All is little-endian but InfiniBand's own headers.
 */
#ifndef WEFT_HW_HFI_QUEUE_H
#define WEFT_HW_HFI_QUEUE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/*
 * The per-buffer control word (PBC) comes before every packet sent. A buffer
 * leaves once the PBC and all the dwords that it announces have been stored.
 */
#define HFI_PBC_SIZE			8
#define HFI_PBC_VL15			BIT_ULL(63)
#define HFI_PBC_VL			GENMASK_ULL(61, 59)
#define HFI_PBC_PORT			BIT_ULL(58)
#define HFI_PBC_DELAY			GENMASK_ULL(47, 32)	/* before the next packet */
#define HFI_PBC_DWORDS			GENMASK_ULL(10, 0)	/* as in the LRH, with the ICRC */

/* With HFI_SEND_SPECIAL_TRIGGER it waits for this in the last dword of its stride. */
#define HFI_TRIGGER_MAGIC		0xaebecede
#define HFI_TRIGGER_SMALL		1023
#define HFI_TRIGGER_LARGE		2047

/*
 * The availability words have two bits for each send buffer. The generation
 * flips with each use, so that a stale "not busy" can be told from a new one.
 */
#define HFI_AVAIL_WORDS			6
#define HFI_AVAIL_SIZE			64
#define HFI_AVAIL_PER_WORD		32
#define HFI_AVAIL_GENERATION(buffer)	BIT_ULL(2 * ((buffer) % HFI_AVAIL_PER_WORD))
#define HFI_AVAIL_BUSY(buffer)		(HFI_AVAIL_GENERATION(buffer) << 1)

/* A packet's descriptors gather its PBC, headers and payload, in whole aligned dwords. */
#define HFI_SDMA_ADDR_LOW		GENMASK_ULL(63, 32)
#define HFI_SDMA_GENERATION		GENMASK_ULL(31, 30)	/* counts the ring's wraps */
#define HFI_SDMA_DWORDS			GENMASK_ULL(26, 16)
#define HFI_SDMA_INTERRUPT		BIT_ULL(15)
#define HFI_SDMA_LARGE			BIT_ULL(14)	/* on each, if it needs a large buffer */
#define HFI_SDMA_WRITE_HEAD		BIT_ULL(13)
#define HFI_SDMA_FIRST			BIT_ULL(12)
#define HFI_SDMA_LAST			BIT_ULL(11)
#define HFI_SDMA_OFFSET			GENMASK_ULL(10, 0)	/* in dwords, from the PBC */

struct hfi_sdma_desc {
	__le64 control;
	__le64 addr_high;
};
static_assert(sizeof(struct hfi_sdma_desc) == 16);

/* The receive header flags (RHF) end each entry of a header queue, and are stored last. */
#define HFI_RHF_SIZE			8
#define HFI_RHF_ERRORS			GENMASK_ULL(63, 53)
#define HFI_RHF_ERR_TID			BIT_ULL(57)	/* no buffer took the payload */
#define HFI_RHF_OFFSET			GENMASK_ULL(46, 36)	/* of the LRH, in dwords */
#define HFI_RHF_SEQUENCE		GENMASK_ULL(35, 32)	/* 1 to HFI_RHF_LAST_SEQUENCE */
#define HFI_RHF_EAGER_USED		BIT_ULL(31)
#define HFI_RHF_EAGER_INDEX		GENMASK_ULL(27, 16)
#define HFI_RHF_TYPE			GENMASK_ULL(13, 11)
#define HFI_RHF_DWORDS			GENMASK_ULL(10, 0)	/* as in the LRH */
#define HFI_RHF_LAST_SEQUENCE		13

enum hfi_rhf_type {
	HFI_RHF_EXPECTED		= 0,
	HFI_RHF_EAGER			= 1,
	HFI_RHF_VERBS			= 2,
	HFI_RHF_ERROR			= 3,
};

/* The shape of header queues that PSM expects, in dwords. */
#define HFI_HEADER_ENTRY_DWORDS		32
#define HFI_PSM_HEADER_DWORDS		9	/* after the BTH */

/* An eager or TID entry. Size 0 is invalid, 1 is 2 KiB and 2 is 4 KiB. The rest are unproven. */
#define HFI_BUFFER_SIZE			GENMASK_ULL(39, 37)
#define HFI_BUFFER_4K			2
#define HFI_BUFFER_ADDR			GENMASK_ULL(36, 0)
#define HFI_BUFFER_SHIFT		11

/* A flow register. The PSN of an expected packet has the same two low fields. */
#define HFI_FLOW_BAD_GENERATION		BIT(28)	/* write 1 to clear */
#define HFI_FLOW_BAD_SEQUENCE		BIT(27)	/* likewise */
#define HFI_FLOW_SUPPRESS		BIT(20)
#define HFI_FLOW_VALID			BIT(19)
#define HFI_FLOW_GENERATION		GENMASK(18, 11)
#define HFI_FLOW_SEQUENCE		GENMASK(10, 0)
#define HFI_PSN_FLOW			GENMASK(23, 19)

/* PSM packets go to this QP, whose bit 0 stands for bit 4 of the context. */
#define HFI_PSM_QP			0x656b78

#define HFI_PSM_VERSION			GENMASK(31, 28)
#define HFI_PSM_THIS_VERSION		2
#define HFI_PSM_CONTEXT			GENMASK(27, 24)
#define HFI_PSM_TID			GENMASK(23, 13)
#define HFI_PSM_TID_EAGER		0x7ff
#define HFI_PSM_OFFSET			GENMASK(12, 0)	/* into the TID's buffer, in dwords */

#define HFI_PSM_SUPPRESS		BIT(1)	/* no header entry, if the flow agrees */
#define HFI_PSM_URGENT			BIT(0)

/* Follows the BTH. */
struct hfi_psm_header {
	__le32 target;
	__le16 checksum;
	__le16 flags;
};
static_assert(sizeof(struct hfi_psm_header) == 8);

/* @dwords is the LRH's packet length; the 2 is its "next header" for a BTH. */
static inline __u16 hfi_psm_checksum(__u16 dwords, __u32 target, __u16 flags)
{
	return 2 + dwords - (target >> 16) - (target & 0xffff) - flags;
}

/* Seven-bit addresses on the I2C bus. A QSFP module answers only while it is selected. */
#define HFI_I2C_QSFP			0x50
#define HFI_I2C_EEPROM			0x51

struct hfi_eeprom {
	__u8 version;
	__u8 checksum;		/* complement of the sum of the other bytes in use */
	__u8 length;		/* bytes in use */
	__u8 guid[8];
	__u8 guid_count;
	char serial[12];
	char made[8];
	char tested[8];
	__u8 logs[6];
	char comment[32];
	char serial_prefix[4];	/* since version 2 */
	__u8 reserved[46];
};
static_assert(sizeof(struct hfi_eeprom) == 128);

#endif
