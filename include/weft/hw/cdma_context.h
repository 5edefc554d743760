/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What CDMA's mailbox carries: contexts and translations. Everything is little-endian.
 * What is marked "binding" is the PCI binding's own; the rest is the silicon's. A mask's
 * group is headed by the member that it belongs to.
 */
#ifndef WEFT_HW_CDMA_CONTEXT_H
#define WEFT_HW_CDMA_CONTEXT_H

#include <weft/hw/cdma_cmd.h>

/* A ring is aligned to 4 KiB, and the low word of its address shares a member with other fields. */
#define CDMA_RING_ADDRESS_LOW		GENMASK(31, 12)

enum cdma_arm {
	CDMA_ARM_NONE			= 0,
	CDMA_ARM_ALWAYS			= 1,
	CDMA_ARM_NEXT			= 2,
	CDMA_ARM_NEXT_SOLICITED		= 3,
};

enum cdma_jfc_state {
	CDMA_JFC_INVALID		= 0,
	CDMA_JFC_VALID			= 1,
	CDMA_JFC_ERROR			= 2,
};

/* setup, with CDMA_RING_ADDRESS_LOW */
#define CDMA_JFC_INLINE			BIT(11)
#define CDMA_JFC_TYPE			BIT(10)
#define CDMA_JFC_SOFTWARE_DB		BIT(9)
#define CDMA_JFC_WIDE_CQE		BIT(8)
#define CDMA_JFC_SHIFT			GENMASK(7, 4)	/* less CDMA_MIN_RING_SHIFT */
#define CDMA_JFC_ARM			GENMASK(3, 2)
#define CDMA_JFC_STATE			GENMASK(1, 0)
/* ring */
#define CDMA_JFC_CEQ			GENMASK(31, 24)
#define CDMA_JFC_COUNT_BY_GAP		BIT(20)
#define CDMA_JFC_TID			GENMASK(19, 0)
/* producer */
#define CDMA_JFC_COALESCE_COUNT		GENMASK(31, 22)
#define CDMA_JFC_PI			GENMASK(21, 0)
/* consumer */
#define CDMA_JFC_COALESCE_PERIOD	GENMASK(24, 22)
#define CDMA_JFC_CI			GENMASK(21, 0)
/* arming */
#define CDMA_JFC_ARM_SN			GENMASK(27, 26)
/* written */
#define CDMA_JFC_WRITTEN		GENMASK(21, 0)
/* flags */
#define CDMA_JFC_VERBS			BIT(0)

#define CDMA_JFC_DB_ADDRESS_SHIFT	6

struct cdma_jfc_context {
	__le32 setup;
	__le32 address_high;
	__le32 ring;
	__le32 token;
	__le32 producer;
	__le32 consumer;
	__le64 doorbell;		/* its address >> CDMA_JFC_DB_ADDRESS_SHIFT */
	__le32 reserved0[8];
	__le32 arming;
	__le32 reserved1;
	__le32 written;
	__le32 reserved2[11];
	__le32 arm_page;		/* binding */
	__le32 flags;			/* binding */
};
static_assert(sizeof(struct cdma_jfc_context) == 128);
static_assert(offsetof(struct cdma_jfc_context, arming) == 4 * 16);

enum cdma_jfs_state {
	CDMA_JFS_RESET			= 0,
	CDMA_JFS_READY			= 1,
	CDMA_JFS_ERROR			= 2,
	CDMA_JFS_SUSPENDED		= 3,
};

enum cdma_jfs_type {
	CDMA_JFS_ROL			= 2,
	CDMA_JFS_ROI			= 3,
};

/* 128 ms, 1 s, 8 s and 64 s. */
#define CDMA_TIMEOUT_MS(code)		((code) ? 125U << 3 * (code) : 128U)
#define CDMA_JFS_INITIAL_CREDIT		512

/* setup */
#define CDMA_JFS_TID_LOW		GENMASK(31, 20)	/* the ring's */
#define CDMA_JFS_JETTY_MODE		BIT(19)
#define CDMA_JFS_STATE			GENMASK(18, 16)
#define CDMA_JFS_SL			GENMASK(15, 12)
#define CDMA_JFS_SHIFT			GENMASK(11, 8)	/* log2 of the blocks */
#define CDMA_JFS_TYPE			GENMASK(7, 5)
#define CDMA_JFS_RNR_RETRIES		GENMASK(4, 2)
#define CDMA_JFS_TIMEOUT		GENMASK(1, 0)
/* ring, with CDMA_RING_ADDRESS_LOW */
#define CDMA_JFS_UNORDERED		BIT(10)
#define CDMA_JFS_SUSPEND_ON_ERROR	BIT(8)
#define CDMA_JFS_TID_HIGH		GENMASK(7, 0)
#define CDMA_JFS_TID_LOW_BITS		12
/* jfc */
#define CDMA_JFS_JFC			GENMASK(19, 0)
/* source */
#define CDMA_JFS_EID_INDEX		GENMASK(9, 0)
/* payload */
#define CDMA_JFS_PAYLOAD_TID		GENMASK(21, 2)
/* send_sequence and receive_sequence */
#define CDMA_JFS_SEQUENCE		GENMASK(15, 0)
/* consumer */
#define CDMA_JFS_CI			GENMASK(31, 16)
/* producer */
#define CDMA_JFS_PI			GENMASK(15, 0)
/* flush */
#define CDMA_JFS_FLUSH_DONE		BIT(26)
#define CDMA_JFS_FLUSH_SEQUENCE_VALID	BIT(24)
/* credit */
#define CDMA_JFS_CREDIT			GENMASK(9, 0)
/* peer */
#define CDMA_JFS_PEER			GENMASK(23, 0)
/* flags */
#define CDMA_JFS_RIGHTS			GENMASK(3, 1)	/* CDMA_REGION_REMOTE_* */
#define CDMA_JFS_VERBS			BIT(0)

struct cdma_jfs_context {
	__le32 setup;
	__le32 ring;
	__le32 address_high;
	__le32 reserved0;
	__le32 jfc;
	__le32 reserved1;
	__le32 source;
	__le32 user_data[2];		/* low word first */
	__le32 payload;
	__le32 tpn;
	__le32 remote_eid;
	__le32 remote_tid;
	__le32 reserved2[3];
	__le32 send_sequence;
	__le32 reserved3;
	__le32 consumer;
	__le32 reserved4;
	__le32 producer;
	__le32 reserved5[3];
	__le32 receive_sequence;
	__le32 reserved6;
	__le32 flush;
	__le32 reserved7[4];
	__le32 credit;
	__le32 reserved8[29];
	__le32 peer;			/* binding */
	__le32 domain;			/* binding */
	__le32 flags;			/* binding */
};
static_assert(sizeof(struct cdma_jfs_context) == 256);
static_assert(offsetof(struct cdma_jfs_context, send_sequence) == 4 * 16);
static_assert(offsetof(struct cdma_jfs_context, credit) == 4 * 31);

/* The first half of a context. A bit that is clear in @keep is taken from @values. */
struct cdma_jfs_modify {
	__le32 values[32];
	__le32 keep[32];
};
static_assert(sizeof(struct cdma_jfs_modify) == 256);

/* Binding. New values for the fields that the verbs set after a JFS has begun to be a target. */
struct cdma_jfs_update {
	__le32 setup;			/* CDMA_JFS_RNR_RETRIES and CDMA_JFS_TIMEOUT */
	__le32 flags;			/* CDMA_JFS_RIGHTS */
};
static_assert(sizeof(struct cdma_jfs_update) == 8);

/* setup */
#define CDMA_EQ_PI			GENMASK(31, 8)
#define CDMA_EQ_WIDE			BIT(4)		/* entries of 64 bytes */
#define CDMA_EQ_ARM			GENMASK(3, 2)
#define CDMA_EQ_STATE			GENMASK(1, 0)	/* in state too */
/* size */
#define CDMA_EQ_CI			GENMASK(31, 8)
#define CDMA_EQ_COALESCE_PERIOD		GENMASK(7, 5)
#define CDMA_EQ_SHIFT			GENMASK(4, 0)	/* less CDMA_MIN_RING_SHIFT */
/* ring, with CDMA_RING_ADDRESS_LOW */
#define CDMA_EQ_COALESCE_COUNT		GENMASK(9, 0)
/* vector */
#define CDMA_EQ_VECTOR			GENMASK(15, 0)

#define CDMA_EQ_VALID			1
#define CDMA_EQ_ARM_ALWAYS		2

struct cdma_eq_context {
	__le32 setup;
	__le32 size;
	__le32 ring;
	__le32 address_high;
	__le32 tid;			/* 0: the address is a bus address */
	__le32 reserved0;
	__le32 vector;
	__le32 reserved1[4];
	__le32 state;
	__le32 reserved2[4];
};
static_assert(sizeof(struct cdma_eq_context) == 64);

/* The rest is the binding's, in the place of the UMMU. */

/* A region's rights. */
#define CDMA_REGION_REMOTE_WRITE	BIT(0)
#define CDMA_REGION_REMOTE_READ		BIT(1)
#define CDMA_REGION_REMOTE_ATOMIC	BIT(2)
#define CDMA_REGION_LOCAL_WRITE		BIT(3)
#define CDMA_REGION_LOCAL_READ		BIT(4)
#define CDMA_REGION_KEYED		BIT(5)	/* a verbs region, whose key is its token */
#define CDMA_REGION_RING		BIT(6)	/* for contexts only; excludes all the others */

#define CDMA_REGION_FIRST_PAGES		506
#define CDMA_REGION_MORE_PAGES		512	/* CDMA_EXTEND_REGION's mailbox has nothing else */

struct cdma_region_context {
	__le64 address;
	__le64 length;
	__le32 tid;
	__le32 token;
	__le32 domain;
	__le32 rights;
	__le64 page_count;		/* of the whole region */
	__le32 page_shift;
	__le32 reserved;
	__le64 pages[CDMA_REGION_FIRST_PAGES];	/* bus addresses; the first page holds @address */
};
static_assert(sizeof(struct cdma_region_context) == CDMA_MAILBOX_SIZE);

#endif
