/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * CDMA ring entries: requests, completions and events. All are little-endian, and
 * all are the silicon's own formats but for the values that are marked "binding".
 */
#ifndef WEFT_HW_CDMA_QUEUE_H
#define WEFT_HW_CDMA_QUEUE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/compiler_attributes.h>
#include <linux/types.h>

/* Every ring has a power of two of entries, and at least this many. */
#define CDMA_MIN_RING_SHIFT		6
#define CDMA_MIN_RING_ENTRIES		64U

/* What the device keeps of each free-running index. */
#define CDMA_JFS_INDEX			GENMASK(15, 0)
#define CDMA_JFC_INDEX			GENMASK(21, 0)
#define CDMA_EQ_INDEX			GENMASK(23, 0)

/* So that an index tells a full ring from an empty one. */
#define CDMA_MAX_JFS_SHIFT		15
#define CDMA_MAX_JFC_SHIFT		21
#define CDMA_MAX_EQ_SHIFT		23

#define CDMA_TID			GENMASK(19, 0)
#define CDMA_EID			GENMASK(19, 0)
#define CDMA_TPN			GENMASK(23, 0)

/* A verbs key is a TID below a tag. The whole key is its region's token. */
#define CDMA_KEY_TAG			GENMASK(31, 20)

#define CDMA_BLOCK_SHIFT		6
#define CDMA_BLOCK_SIZE			64U
#define CDMA_MAX_BLOCKS			4	/* of one request */
#define CDMA_ATOMIC_BLOCKS		2

#define CDMA_MAX_WRITE_SGES		13
#define CDMA_MAX_NOTIFY_SGES		11
#define CDMA_MAX_READ_SGES		6
#define CDMA_MAX_ATOMIC_SIZE		16
#define CDMA_MAX_MESSAGE		0x80000000U

enum cdma_opcode {
	CDMA_OP_WRITE			= 0x03,
	CDMA_OP_WRITE_NOTIFY		= 0x05,
	CDMA_OP_READ			= 0x06,
	CDMA_OP_CAS			= 0x07,
	CDMA_OP_FAA			= 0x0b,
	CDMA_OP_NOP			= 0x11,
};

/* Always local memory. */
struct cdma_sge {
	__le32 length;
	__le32 tid;			/* or a verbs key */
	__le64 address;
};
static_assert(sizeof(struct cdma_sge) == 16);

/* In control. */
#define CDMA_SQE_OWNER			BIT(31)		/* set on even laps, the first being 0 */
#define CDMA_SQE_JETTY_TYPE		GENMASK(30, 29)
#define CDMA_SQE_TOKEN_VALID		BIT(28)
#define CDMA_SQE_INLINE			BIT(22)
#define CDMA_SQE_SIGNALED		BIT(21)
#define CDMA_SQE_SOLICITED		BIT(20)
#define CDMA_SQE_FENCE			BIT(19)
#define CDMA_SQE_COMPLETION_ORDER	BIT(18)
#define CDMA_SQE_PLACEMENT_ORDER	GENMASK(17, 16)
#define CDMA_SQE_DIRECT_PI		GENMASK(15, 0)	/* the producer index after this post */

/* In operation. */
#define CDMA_SQE_INLINE_LENGTH		GENMASK(31, 22)
#define CDMA_SQE_OPCODE			GENMASK(15, 8)
#define CDMA_SQE_TARGET_HINT		GENMASK(7, 0)

/* In path. */
#define CDMA_SQE_SGE_COUNT		GENMASK(31, 24)
#define CDMA_SQE_TPN			GENMASK(23, 0)

struct cdma_sqe_header {
	__le32 control;
	__le32 operation;
	__le32 path;
	__le32 remote_tid;
	__le32 remote_eid[4];		/* only the first word counts */
	__le32 token;
	__le32 reserved;
	__le64 remote_address;
};
static_assert(sizeof(struct cdma_sqe_header) == 48);

struct cdma_sqe_notify {
	__le32 tid;
	__le32 token;
	__le64 address;
	__le64 value;
	__le64 reserved;
	struct cdma_sge sges[CDMA_MAX_NOTIFY_SGES];
};

struct cdma_sqe_atomic {
	struct cdma_sge result;		/* its length is the operation's width */
	__u8 operands[2 * CDMA_MAX_ATOMIC_SIZE];	/* swap then compare, packed; or addend */
};

/* The longest request. In the ring it takes only the blocks that it uses, and may wrap. */
struct cdma_sqe {
	struct cdma_sqe_header header;
	union {
		struct cdma_sge sges[CDMA_MAX_WRITE_SGES];
		struct cdma_sqe_notify notify;
		struct cdma_sqe_atomic atomic;
	};
};
static_assert(sizeof(struct cdma_sqe) == CDMA_MAX_BLOCKS * CDMA_BLOCK_SIZE);
static_assert(offsetof(struct cdma_sqe, notify.value) == 64);
static_assert(offsetof(struct cdma_sqe, notify.sges) == 80);
static_assert(offsetof(struct cdma_sqe, atomic.operands) == 64);

/* How many blocks a request takes. It is valid only if that is at most CDMA_MAX_BLOCKS. */
static inline __u32 cdma_sqe_blocks(__u32 opcode, __u32 sges)
{
	__u32 start = offsetof(struct cdma_sqe, sges);

	switch (opcode) {
	case CDMA_OP_CAS:
	case CDMA_OP_FAA:
		return CDMA_ATOMIC_BLOCKS;
	case CDMA_OP_WRITE_NOTIFY:
		start = offsetof(struct cdma_sqe, notify.sges);
		break;
	case CDMA_OP_WRITE:
	case CDMA_OP_READ:
		break;
	default:
		return 1;
	}
	return (start + sges * sizeof(struct cdma_sge) + CDMA_BLOCK_SIZE - 1) / CDMA_BLOCK_SIZE;
}

/* In flags, which the device writes last. */
#define CDMA_CQE_STATUS			GENMASK(31, 16)	/* enum cdma_status */
#define CDMA_CQE_FLUSH_DONE		BIT(7)
#define CDMA_CQE_OPCODE			GENMASK(6, 4)	/* of receives, which CDMA lacks */
#define CDMA_CQE_INLINE			BIT(3)
#define CDMA_CQE_OWNER			BIT(2)		/* set on even laps, the first being 0 */
#define CDMA_CQE_JETTY			BIT(1)
#define CDMA_CQE_RECEIVE		BIT(0)

/* In source. */
#define CDMA_CQE_JFS_LOW		GENMASK(31, 16)
#define CDMA_CQE_BLOCK			GENMASK(15, 0)	/* the request's last */

/* In remote. */
#define CDMA_CQE_REMOTE_INDEX		GENMASK(23, 4)
#define CDMA_CQE_JFS_HIGH		GENMASK(3, 0)

/* The status is the high byte, and the substatus the low one. */
enum cdma_status {
	CDMA_SUCCESS			= 0x000,
	CDMA_UNSUPPORTED_OPCODE		= 0x100,
	CDMA_LOCAL_LENGTH		= 0x201,
	CDMA_LOCAL_ACCESS		= 0x202,
	CDMA_RESPONSE_LENGTH		= 0x203,
	CDMA_LOCAL_POISON		= 0x204,
	CDMA_REMOTE_UNSUPPORTED		= 0x301,
	CDMA_REMOTE_ACCESS		= 0x302,
	CDMA_REMOTE_POISON		= 0x304,
	CDMA_RNR_EXCEEDED		= 0x400,
	CDMA_ACK_TIMEOUT		= 0x500,
	CDMA_FLUSHED			= 0x600,
};

struct cdma_cqe {
	__le32 flags;
	__le32 source;
	__le32 remote;
	__le32 tpn;
	__le32 length;
	__le32 user_data[2];		/* the JFS context's, low word first */
	__le32 remote_eid[4];
	__le32 immediate[2];
	__le32 inline_data[3];
};
static_assert(sizeof(struct cdma_cqe) == 64);

#define CDMA_WIDE_CQE_SIZE		128	/* the other stride; its second half is undefined */

/* A JFC's software doorbell is a __le32 at this alignment, which holds its consumer index. */
#define CDMA_SOFTWARE_DB_ALIGN		64

/* In flags, which the device writes last. */
#define CDMA_EQE_OWNER			BIT(31)		/* set on even laps, the first being 0 */
#define CDMA_CEQE_JFC			GENMASK(19, 0)
#define CDMA_AEQE_SUBTYPE		GENMASK(15, 8)
#define CDMA_AEQE_TYPE			GENMASK(7, 0)

#define CDMA_AEQE_NUMBER		GENMASK(19, 0)

enum cdma_aeqe_type {
	CDMA_AEQE_QUEUE_ERROR		= 0x01,
	CDMA_AEQE_MAILBOX		= 0x13,
};

enum cdma_queue_error {
	CDMA_QUEUE_ERROR_JFS		= 1,
	CDMA_QUEUE_ERROR_JFC		= 3,
	/* Binding: a JFS has refused its peer's request. */
	CDMA_QUEUE_ERROR_REQUEST	= 0xf0,
	CDMA_QUEUE_ERROR_ACCESS		= 0xf1,
};

struct cdma_eqe {
	__le32 flags;
	union {
		__le32 number;		/* of the queue in error */
		struct {
			__le32 result[2];
			__le16 sequence;
			__u8 status;	/* 0 or an enum cdma_result */
			__u8 reserved;
		} mailbox;
		__u8 bytes[60];
	};
};
static_assert(sizeof(struct cdma_eqe) == 64);
static_assert(offsetof(struct cdma_eqe, mailbox.sequence) == 12);

#endif
