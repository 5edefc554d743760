/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * InfiniHost III firmware commands: opcodes, statuses, modifiers, and the
 * mailboxes that describe the adapter as a whole.
 */
#ifndef WEFT_HW_ARBEL_CMD_H
#define WEFT_HW_ARBEL_CMD_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define ARBEL_MAILBOX_SIZE		4096
#define ARBEL_ENABLE_LAM_SIZE		256	/* of its output */

/* A list, so that each user can make its own table of names from it. */
#define ARBEL_COMMANDS(X)			\
	X(ARBEL_CMD_QUERY_DEV_LIM,	0x003)	\
	X(ARBEL_CMD_QUERY_FW,		0x004)	\
	X(ARBEL_CMD_QUERY_ADAPTER,	0x006)	\
	X(ARBEL_CMD_INIT_HCA,		0x007)	\
	X(ARBEL_CMD_CLOSE_HCA,		0x008)	\
	X(ARBEL_CMD_INIT_IB,		0x009)	\
	X(ARBEL_CMD_CLOSE_IB,		0x00a)	\
	X(ARBEL_CMD_SET_IB,		0x00c)	\
	X(ARBEL_CMD_SW2HW_MPT,		0x00d)	\
	X(ARBEL_CMD_QUERY_MPT,		0x00e)	\
	X(ARBEL_CMD_HW2SW_MPT,		0x00f)	\
	X(ARBEL_CMD_WRITE_MTT,		0x011)	\
	X(ARBEL_CMD_MAP_EQ,		0x012)	\
	X(ARBEL_CMD_SW2HW_EQ,		0x013)	\
	X(ARBEL_CMD_HW2SW_EQ,		0x014)	\
	X(ARBEL_CMD_QUERY_EQ,		0x015)	\
	X(ARBEL_CMD_SW2HW_CQ,		0x016)	\
	X(ARBEL_CMD_HW2SW_CQ,		0x017)	\
	X(ARBEL_CMD_QUERY_CQ,		0x018)	\
	X(ARBEL_CMD_RST2INIT_QP,	0x019)	\
	X(ARBEL_CMD_INIT2RTR_QP,	0x01a)	\
	X(ARBEL_CMD_RTR2RTS_QP,		0x01b)	\
	X(ARBEL_CMD_RTS2RTS_QP,		0x01c)	\
	X(ARBEL_CMD_SQERR2RTS_QP,	0x01d)	\
	X(ARBEL_CMD_2ERR_QP,		0x01e)	\
	X(ARBEL_CMD_RTS2SQD_QP,		0x01f)	\
	X(ARBEL_CMD_SQD2RTS_QP,		0x020)	\
	X(ARBEL_CMD_2RST_QP,		0x021)	\
	X(ARBEL_CMD_QUERY_QP,		0x022)	\
	X(ARBEL_CMD_CONF_SPECIAL_QP,	0x023)	\
	X(ARBEL_CMD_MAD_IFC,		0x024)	\
	X(ARBEL_CMD_READ_MGM,		0x025)	\
	X(ARBEL_CMD_WRITE_MGM,		0x026)	\
	X(ARBEL_CMD_MGID_HASH,		0x027)	\
	X(ARBEL_CMD_RESIZE_CQ,		0x02c)	\
	X(ARBEL_CMD_INIT2INIT_QP,	0x02d)	\
	X(ARBEL_CMD_SYNC_TPT,		0x02f)	\
	X(ARBEL_CMD_NOP,		0x031)	\
	X(ARBEL_CMD_SW2HW_SRQ,		0x035)	\
	X(ARBEL_CMD_HW2SW_SRQ,		0x036)	\
	X(ARBEL_CMD_QUERY_SRQ,		0x037)	\
	X(ARBEL_CMD_SQD2SQD_QP,		0x038)	\
	X(ARBEL_CMD_ARM_SRQ,		0x040)	\
	X(ARBEL_CMD_RUN_FW,		0xff6)	\
	X(ARBEL_CMD_DISABLE_LAM,	0xff7)	\
	X(ARBEL_CMD_ENABLE_LAM,		0xff8)	\
	X(ARBEL_CMD_UNMAP_ICM,		0xff9)	\
	X(ARBEL_CMD_MAP_ICM,		0xffa)	\
	X(ARBEL_CMD_UNMAP_ICM_AUX,	0xffb)	\
	X(ARBEL_CMD_MAP_ICM_AUX,	0xffc)	\
	X(ARBEL_CMD_SET_ICM_SIZE,	0xffd)	\
	X(ARBEL_CMD_UNMAP_FA,		0xffe)	\
	X(ARBEL_CMD_MAP_FA,		0xfff)

#define ARBEL_ENUMERATE(name, value)	name = (value),

enum arbel_opcode {
	ARBEL_COMMANDS(ARBEL_ENUMERATE)
};

enum arbel_status {
	ARBEL_STATUS_OK			= 0x00,
	ARBEL_STATUS_INTERNAL_ERROR	= 0x01,
	ARBEL_STATUS_BAD_OPCODE		= 0x02,
	ARBEL_STATUS_BAD_PARAMETER	= 0x03,
	ARBEL_STATUS_BAD_SYSTEM_STATE	= 0x04,
	ARBEL_STATUS_BAD_RESOURCE	= 0x05,
	ARBEL_STATUS_RESOURCE_BUSY	= 0x06,
	ARBEL_STATUS_MEMORY_ERROR	= 0x07,
	ARBEL_STATUS_OVER_LIMIT		= 0x08,
	ARBEL_STATUS_BAD_RESOURCE_STATE	= 0x09,
	ARBEL_STATUS_BAD_INDEX		= 0x0a,
	ARBEL_STATUS_BAD_IMAGE		= 0x0b,
	ARBEL_STATUS_BAD_QP_STATE	= 0x10,
	ARBEL_STATUS_BAD_SEGMENT	= 0x20,
	ARBEL_STATUS_REGION_BOUND	= 0x21,
	ARBEL_STATUS_NO_LOCAL_MEMORY	= 0x22,
	ARBEL_STATUS_BAD_PACKET		= 0x30,
	ARBEL_STATUS_CQ_TOO_SMALL	= 0x40,
};

/* Opcode modifiers */
#define ARBEL_OPMOD_HW2SW_MPT_NO_OUTPUT	1
#define ARBEL_OPMOD_2RST_OUTPUT		2
#define ARBEL_OPMOD_2RST_NO_OUTPUT	3
#define ARBEL_OPMOD_RESIZE_CQ		1
#define ARBEL_OPMOD_SPECIAL_SMI		0
#define ARBEL_OPMOD_SPECIAL_GSI		1
#define ARBEL_OPMOD_MAD_IGNORE_MKEY	BIT(0)
#define ARBEL_OPMOD_MAD_IGNORE_BKEY	BIT(1)
#define ARBEL_OPMOD_MAD_ORIGIN		BIT(2)

/* Input modifiers */
#define ARBEL_INMOD_NOP_NO_DELAY	0x1f
#define ARBEL_INMOD_MAP_EQ_UNMAP	BIT(31)
#define ARBEL_INMOD_SQD_EVENT		BIT(31)
#define ARBEL_INMOD_MAD_SLID		GENMASK(31, 16)
#define ARBEL_INMOD_MAD_PORT		GENMASK(7, 0)

/* MAP_FA, MAP_ICM_AUX and MAP_ICM take an array of these, each aligned to its size. */
#define ARBEL_MAP_LOG_PAGES		GENMASK_ULL(4, 0)

struct arbel_map_entry {
	__be64 icm;			/* MAP_ICM only */
	__be64 dma_size;
};
static_assert(sizeof(struct arbel_map_entry) == 16);

/* The addresses are as the device sees them: only their offset in BAR 0 is meaningful. */
struct arbel_query_fw {
	__be16 pages;
	__be16 major;
	__be16 subminor;
	__be16 minor;
	__u8 reserved0[7];
	__u8 log_max_commands;
	__be32 command_doorbells;
	__u8 reserved1[12];
	__be64 clear_int;
	__u8 reserved2[8];
	__be64 error_buffer;
	__be32 error_words;
	__u8 reserved3[4];
	__be64 eq_arm;
	__be64 eq_set_ci;
	__u8 reserved4[176];
};
static_assert(sizeof(struct arbel_query_fw) == 256);

#define ARBEL_CAP_RC			BIT(0)
#define ARBEL_CAP_UC			BIT(1)
#define ARBEL_CAP_UD			BIT(2)
#define ARBEL_CAP_SRQ			BIT(6)
#define ARBEL_CAP_IPOIB_CSUM		BIT(7)
#define ARBEL_CAP_PKEY_COUNTER		BIT(8)
#define ARBEL_CAP_QKEY_COUNTER		BIT(9)
#define ARBEL_CAP_MW			BIT(16)
#define ARBEL_CAP_APM			BIT(17)
#define ARBEL_CAP_ATOMIC		BIT(18)
#define ARBEL_CAP_AV_PORT_CHECK		BIT(20)
#define ARBEL_CAP_UD_MULTICAST		BIT(21)

/* Most limits fill only part of their byte; each member names its mask. */
#define ARBEL_LIM_HI4			GENMASK(7, 4)
#define ARBEL_LIM_LO3			GENMASK(2, 0)
#define ARBEL_LIM_LO4			GENMASK(3, 0)
#define ARBEL_LIM_LO5			GENMASK(4, 0)
#define ARBEL_LIM_LO6			GENMASK(5, 0)

struct arbel_dev_lim {
	__u8 reserved0[16];
	__u8 log_max_srq_wqes;		/* 0x10 */
	__u8 log_max_qp_wqes;
	__u8 log_reserved_qps;		/* LO4 */
	__u8 log_max_qps;		/* LO5 */
	__u8 log_reserved_srqs;		/* HI4 */
	__u8 log_max_srqs;		/* LO5 */
	__u8 log_reserved_ees;		/* LO4 */
	__u8 log_max_ees;		/* LO5 */
	__u8 reserved1;
	__u8 log_max_cqes;
	__u8 log_reserved_cqs;		/* LO4 */
	__u8 log_max_cqs;		/* LO5 */
	__u8 reserved2;
	__u8 log_max_mpts;		/* LO6 */
	__u8 reserved_eqs;		/* LO4 */
	__u8 log_max_eqs;		/* LO3 */
	__u8 log_reserved_mtts;		/* 0x20, HI4 */
	__u8 log_max_mr_size;
	__u8 log_reserved_mpts;		/* LO4 */
	__u8 log_max_mtts;		/* LO6 */
	__u8 reserved3[5];
	__u8 log_max_requester_reads;	/* LO6 */
	__u8 reserved4;
	__u8 log_max_responder_reads;	/* LO6 */
	__u8 reserved5[3];
	__u8 log_max_total_reads;	/* LO6 */
	__u8 reserved6[3];		/* 0x30 */
	__u8 resize_srq;
	__u8 reserved7;
	__u8 ack_delay;			/* LO5 */
	__u8 mtu_width;			/* HI4, LO4 */
	__u8 vls_ports;			/* HI4, LO4 */
	__u8 reserved8[3];
	__u8 log_max_gids;		/* LO4 */
	__be16 static_rates;		/* bit n: enum arbel_rate n works */
	__u8 reserved9;
	__u8 log_max_pkeys;		/* LO4 */
	__u8 reserved10[4];		/* 0x40 */
	__be32 caps;
	__u8 reserved_uars;		/* HI4 */
	__u8 log_uar_mib;		/* LO6 */
	__u8 reserved11;
	__u8 log_min_page_size;
	__u8 reserved12[5];
	__u8 max_send_sges;		/* 0x51 */
	__be16 max_send_wqe_size;
	__u8 reserved13;
	__u8 max_recv_sges;
	__be16 max_recv_wqe_size;
	__u8 reserved14[9];
	__u8 log_max_group_qps;		/* 0x61 */
	__u8 reserved_groups;		/* LO4 */
	__u8 log_max_groups;
	__u8 reserved_pds;		/* HI4 */
	__u8 log_max_pds;		/* LO6 */
	__u8 reserved15[26];
	__be16 eec_size;		/* 0x80 */
	__be16 qpc_size;
	__be16 eeec_size;
	__be16 eqpc_size;
	__be16 eqc_size;
	__be16 cqc_size;
	__be16 srqc_size;
	__be16 uar_scratch_size;
	__be16 mtt_size;		/* 0x90 */
	__be16 mpt_size;
	__u8 reserved16[2];
	__u8 log_max_pbl;
	__u8 bmme_flags;
	__be32 reserved_lkey;
	__u8 reserved17[3];
	__u8 local_memory_required;
	__be64 max_icm_size;		/* 0xa0 */
	__u8 reserved18[88];
};
static_assert(sizeof(struct arbel_dev_lim) == 256);

/* Topspin boards sign their vendor data at both ends and keep a plain string in it. */
#define ARBEL_VSD_TOPSPIN		0x05ad

struct arbel_query_adapter {
	__u8 reserved0[16];
	__u8 inta_pin;
	__u8 reserved1[15];
	__be16 vsd_signature;		/* 0x20 */
	__u8 vsd0[30];
	char topspin_board_id[64];
	__u8 vsd1[112];
	union {
		__u8 board_id[16];	/* 0xf0, each four bytes reversed */
		struct {
			__u8 vsd2[14];
			__be16 vsd_end_signature;
		};
	};
};
static_assert(sizeof(struct arbel_query_adapter) == 256);

/* Sinai looks keys up faster if told that bit 23 of each stored key copies bit 3. */
#define ARBEL_INIT_HCA_FAST_KEYS	BIT(0)

#define ARBEL_INIT_HCA_AV_PORT_CHECK	BIT(0)
#define ARBEL_INIT_HCA_BIG_ENDIAN	BIT(1)

/* Tables are aligned to their size, which leaves room for log2 of their length. */
#define ARBEL_TABLE_LOG_ENTRIES		GENMASK_ULL(4, 0)

struct arbel_init_hca {
	__u8 reserved0[12];
	__be32 key_flags;
	__u8 reserved1[4];
	__be32 flags;
	__u8 reserved2[24];
	__be64 qpc_table;		/* 0x30, with LOG_ENTRIES */
	__u8 reserved3[8];
	__be64 eec_table;		/* 0x40, with LOG_ENTRIES */
	__be64 srqc_table;		/* with LOG_ENTRIES */
	__be64 cqc_table;		/* 0x50, with LOG_ENTRIES */
	__u8 reserved4[8];
	__be64 eqpc_base;		/* 0x60 */
	__u8 reserved5[8];
	__be64 eeec_base;		/* 0x70 */
	__u8 reserved6[8];
	__be64 eqc_table;		/* 0x80, with LOG_ENTRIES */
	__u8 reserved7[8];
	__be64 rdb_base;		/* 0x90 */
	__u8 reserved8[40];
	__be64 mgm_base;		/* 0xc0 */
	__u8 reserved9[10];
	__be16 log_mgm_size;		/* 0xd2 */
	__u8 reserved10[2];
	__be16 mgm_buckets;
	__u8 reserved11[3];
	__u8 log_mgms;
	__u8 reserved12[20];
	__be64 mpt_base;		/* 0xf0 */
	__u8 reserved13[3];
	__u8 log_mpts;
	__u8 reserved14[4];
	__be64 mtt_base;		/* 0x100 */
	__u8 reserved15[33];
	__u8 log_uarc_pages;		/* 0x129 */
	__u8 log_uars;
	__u8 log_uar_pages;
	__u8 reserved16[4];
	__be64 uar_scratch_base;	/* 0x130 */
	__be64 uarc_base;
	__u8 reserved17[192];
};
static_assert(sizeof(struct arbel_init_hca) == 512);

/* One remote read or atomic that a responder keeps for replay. */
#define ARBEL_RDB_SIZE			32

#define ARBEL_INIT_IB_SET_SYSTEM_GUID	BIT(18)
#define ARBEL_INIT_IB_SET_NODE_GUID	BIT(17)
#define ARBEL_INIT_IB_SET_PORT_GUID	BIT(16)
#define ARBEL_INIT_IB_MTU		GENMASK(15, 12)
#define ARBEL_INIT_IB_WIDTH		GENMASK(11, 8)
#define ARBEL_INIT_IB_VLS		GENMASK(7, 4)

struct arbel_init_ib {
	__be32 flags;
	__u8 reserved0[2];
	__be16 gids;
	__u8 reserved1[2];
	__be16 pkeys;
	__u8 reserved2[4];
	__be64 port_guid;
	__be64 node_guid;
	__be64 system_guid;
	__u8 reserved3[16];
};
static_assert(sizeof(struct arbel_init_ib) == 56);

#define ARBEL_SET_IB_SYSTEM_GUID	BIT(18)
#define ARBEL_SET_IB_RESET_QKEY_COUNTER	BIT(0)

struct arbel_set_ib {
	__be32 flags;
	__be32 capability_mask;
	__be64 system_guid;
	__u8 reserved[48];
};
static_assert(sizeof(struct arbel_set_ib) == 64);

#define ARBEL_MAD_SL			GENMASK(7, 4)

/* All after the MAD is read only with ARBEL_OPMOD_MAD_ORIGIN. The reply is a bare MAD. */
struct arbel_mad_ifc {
	__u8 mad[256];
	__be32 qpn;
	__u8 reserved0[4];
	__be32 source_qpn;
	__u8 sl;
	__u8 grh_path_bits;		/* ARBEL_PATH_GRH, ARBEL_PATH_BITS */
	__be16 slid;
	__u8 reserved1[2];
	__be16 pkey_index;
	__u8 reserved2[44];
	__u8 grh[40];
	__u8 reserved3[152];
};
static_assert(sizeof(struct arbel_mad_ifc) == 512);

#endif
