/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * InfiniHost III queue entries: work requests, completions and events.
 */
#ifndef WEFT_HW_ARBEL_QUEUE_H
#define WEFT_HW_ARBEL_QUEUE_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* A work queue entry (WQE) is a header and further segments, sized in these units. */
#define ARBEL_WQE_UNIT_SHIFT		4
#define ARBEL_WQE_UNIT			16U
#define ARBEL_WQE_MIN_STRIDE		64

enum arbel_wqe_opcode {
	ARBEL_WQE_NOP			= 0x00,
	ARBEL_WQE_WRITE			= 0x08,
	ARBEL_WQE_WRITE_IMM		= 0x09,
	ARBEL_WQE_SEND			= 0x0a,
	ARBEL_WQE_SEND_IMM		= 0x0b,
	ARBEL_WQE_READ			= 0x10,
	ARBEL_WQE_CMP_SWAP		= 0x11,
	ARBEL_WQE_FETCH_ADD		= 0x12,
};

/* The first two words of a header describe the WQE that follows it. */
#define ARBEL_NEXT_ADDRESS		GENMASK(31, 6)
#define ARBEL_NEXT_OPCODE		GENMASK(4, 0)
#define ARBEL_NEXT_SRQ_VALID		BIT(0)

#define ARBEL_NEXT_RUNG			BIT(7)	/* a doorbell covers it */
#define ARBEL_NEXT_FENCE		BIT(6)
#define ARBEL_NEXT_SIZE			GENMASK(5, 0)

#define ARBEL_WQE_SIGNALED		BIT(3)
#define ARBEL_WQE_EVENT			BIT(2)
#define ARBEL_WQE_SOLICITED		BIT(1)	/* not on MLX */
#define ARBEL_WQE_ALWAYS_SET		BIT(0)	/* in sends, but not on MLX */

#define ARBEL_MLX_VL15			BIT(17)
#define ARBEL_MLX_KEEP_SLID		BIT(16)
#define ARBEL_MLX_RATE			GENMASK(14, 12)
#define ARBEL_MLX_SL			GENMASK(11, 8)

struct arbel_wqe_header {
	__be32 next;
	__be32 next_size;
	__be32 flags;
	union {
		__be32 immediate;
		struct {
			__be16 dlid;
			__be16 vcrc;
		} mlx;
	};
};
static_assert(sizeof(struct arbel_wqe_header) == 16);

#define ARBEL_AV_PD			GENMASK(23, 0)	/* beside ARBEL_PATH_PORT */
#define ARBEL_AV_MAX_MESSAGE		GENMASK(5, 4)	/* 256 << n, beside ARBEL_PATH_RATE */
#define ARBEL_AV_NO_GRH_MARK		2		/* the last byte of dgid */

struct arbel_av {
	__be32 port_pd;
	__u8 reserved0;
	__u8 grh_path_bits;
	__be16 dlid;
	__u8 reserved1;
	__u8 gid_index;			/* counts on through the ports' tables */
	__u8 message_rate;
	__u8 hop_limit;
	__be32 sl_tclass_flow;
	__u8 dgid[16];
};
static_assert(sizeof(struct arbel_av) == 32);

struct arbel_ud_segment {
	struct arbel_av av;
	__be32 remote_qpn;
	__be32 qkey;
	__u8 reserved[8];
};
static_assert(sizeof(struct arbel_ud_segment) == 48);

struct arbel_remote_segment {
	__be64 address;
	__be32 rkey;
	__be32 reserved;
};
static_assert(sizeof(struct arbel_remote_segment) == 16);

struct arbel_atomic_segment {
	__be64 swap_add;
	__be64 compare;
};
static_assert(sizeof(struct arbel_atomic_segment) == 16);

/* With the inline bit, the data follows the length word, padded to a whole unit. */
#define ARBEL_DATA_INLINE		BIT(31)
#define ARBEL_DATA_LENGTH		GENMASK(30, 0)	/* in a pointer, 0 means 2 GiB */
#define ARBEL_LKEY_END			0x100		/* ends a scatter list early */

struct arbel_data_segment {
	__be32 length;
	__be32 lkey;
	__be64 address;
};
static_assert(sizeof(struct arbel_data_segment) == 16);

struct arbel_inline_segment {
	__be32 length;
	__u8 data[];
};
static_assert(sizeof(struct arbel_inline_segment) == 4);

/* The device writes the last byte of a CQE or EQE last; software sets this bit again. */
#define ARBEL_OWNER_HARDWARE		BIT(7)

/* Otherwise a send reports its WQE opcode, and a receive the BTH opcode that ended it. */
#define ARBEL_CQE_RECV_ERROR		0xfe
#define ARBEL_CQE_SEND_ERROR		0xff
#define ARBEL_CQE_BTH_OPERATION		GENMASK(4, 0)

#define ARBEL_CQE_SEND			BIT(7)	/* not valid in errors */
#define ARBEL_CQE_SL			GENMASK(7, 4)
#define ARBEL_CQE_PKEY_INDEX		GENMASK(31, 16)	/* in immediate, on QP1 */

enum arbel_syndrome {
	ARBEL_SYNDROME_LOCAL_LENGTH	= 0x01,
	ARBEL_SYNDROME_LOCAL_QP_OP	= 0x02,
	ARBEL_SYNDROME_LOCAL_PROTECTION	= 0x04,
	ARBEL_SYNDROME_FLUSHED		= 0x05,
	ARBEL_SYNDROME_BIND		= 0x06,
	ARBEL_SYNDROME_BAD_RESPONSE	= 0x10,
	ARBEL_SYNDROME_LOCAL_ACCESS	= 0x11,
	ARBEL_SYNDROME_REMOTE_INVALID	= 0x12,
	ARBEL_SYNDROME_REMOTE_ACCESS	= 0x13,
	ARBEL_SYNDROME_REMOTE_OP	= 0x14,
	ARBEL_SYNDROME_RETRY		= 0x15,
	ARBEL_SYNDROME_RNR_RETRY	= 0x16,
	ARBEL_SYNDROME_REMOTE_ABORT	= 0x22,
};

struct arbel_cqe {
	__be32 qpn;
	__u8 reserved0[4];
	__be32 source_qpn;
	__u8 sl;
	__u8 grh_path_bits;
	__be16 slid;
	union {
		__be32 immediate;
		struct {
			__u8 syndrome;
			__u8 vendor_code;
		} error;
	};
	__be32 length;
	__be32 wqe;			/* the low half of its address */
	__u8 opcode;
	__u8 direction;
	__u8 reserved1;
	__u8 owner;
};
static_assert(sizeof(struct arbel_cqe) == 32);

/* Also the bit numbers of MAP_EQ's mask. */
enum arbel_event {
	ARBEL_EVENT_COMPLETION		= 0x00,
	ARBEL_EVENT_PATH_MIGRATED	= 0x01,
	ARBEL_EVENT_ESTABLISHED		= 0x02,
	ARBEL_EVENT_SQ_DRAINED		= 0x03,
	ARBEL_EVENT_CQ_ERROR		= 0x04,
	ARBEL_EVENT_QP_FATAL		= 0x05,
	ARBEL_EVENT_EE_FATAL		= 0x06,
	ARBEL_EVENT_MIGRATION_FAILED	= 0x07,
	ARBEL_EVENT_DEVICE_FATAL	= 0x08,
	ARBEL_EVENT_PORT_CHANGE		= 0x09,
	ARBEL_EVENT_COMMAND		= 0x0a,
	ARBEL_EVENT_ECC			= 0x0e,
	ARBEL_EVENT_EQ_OVERRUN		= 0x0f,
	ARBEL_EVENT_QP_INVALID_REQUEST	= 0x10,
	ARBEL_EVENT_QP_ACCESS		= 0x11,
	ARBEL_EVENT_SRQ_FATAL		= 0x12,
	ARBEL_EVENT_LAST_WQE		= 0x13,
	ARBEL_EVENT_SRQ_LIMIT		= 0x14,
};

#define ARBEL_EQE_PORT_DOWN		1	/* subtypes */
#define ARBEL_EQE_PORT_ACTIVE		4
#define ARBEL_EQE_PORT			GENMASK(29, 28)

#define ARBEL_EQE_CQ_OVERRUN		1	/* syndromes */
#define ARBEL_EQE_CQ_ACCESS		2

struct arbel_eqe {
	__u8 reserved0;
	__u8 type;
	__u8 reserved1;
	__u8 subtype;
	union {
		struct {
			__be32 number;
			__u8 reserved[7];
			__u8 syndrome;	/* CQ errors only */
		} queue;
		struct {
			__u8 reserved0[2];
			__be16 token;
			__u8 reserved1[7];
			__u8 status;
			__be32 out_param_hi;
			__be32 out_param_lo;
		} command;
		struct {
			__u8 reserved[8];
			__be32 number;
		} port;
		__u8 data[24];
	};
	__u8 reserved2[3];
	__u8 owner;
};
static_assert(sizeof(struct arbel_eqe) == 32);

#endif
