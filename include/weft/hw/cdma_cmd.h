/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * CDMA's command ring and mailbox. Everything is little-endian. What is marked
 * "binding" is the PCI binding's own; the rest is the silicon's.
 */
#ifndef WEFT_HW_CDMA_CMD_H
#define WEFT_HW_CDMA_CMD_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define CDMA_CMD_TIMEOUT_MS		10000
#define CDMA_CMD_MAX_DESCRIPTORS	32

#define CDMA_CMD_IN			BIT(0)
#define CDMA_CMD_DONE			BIT(1)
#define CDMA_CMD_NEXT			BIT(2)	/* more descriptors follow */
#define CDMA_CMD_READ			BIT(3)
#define CDMA_CMD_NO_INTERRUPT		BIT(4)

/* A command's data starts in its first descriptor, and fills the whole of those that follow. */
struct cdma_descriptor {
	__le16 opcode;
	__u8 flags;
	__u8 count;			/* of descriptors, this one included */
	__le16 result;
	__le16 reserved;
	__u8 data[24];
};
static_assert(sizeof(struct cdma_descriptor) == 32);

#define CDMA_CMD_DESCRIPTORS(size)	\
	((offsetof(struct cdma_descriptor, data) + (size) + sizeof(struct cdma_descriptor) - 1) / \
	 sizeof(struct cdma_descriptor))

/* The numbers are those of Linux's errno on x86 and Arm. */
enum cdma_result {
	CDMA_RESULT_OK			= 0,
	CDMA_RESULT_NO_OBJECT		= 2,
	CDMA_RESULT_FAILED		= 5,
	CDMA_RESULT_NO_ROOM		= 12,
	CDMA_RESULT_BUSY		= 16,
	CDMA_RESULT_EXISTS		= 17,
	CDMA_RESULT_INVALID		= 22,
	CDMA_RESULT_UNSUPPORTED		= 95,
};

enum cdma_cmd_opcode {
	CDMA_CMD_FIRMWARE_VERSION	= 0x0001,	/* gives a __le32 */
	CDMA_CMD_RESOURCES		= 0x0004,	/* gives struct cdma_resources */
	CDMA_CMD_POST_MAILBOX		= 0x7000,	/* takes struct cdma_mailbox_post */
	CDMA_CMD_MAILBOX_STATUS		= 0x7001,	/* gives struct cdma_mailbox_post */
	/* Binding */
	CDMA_CMD_LIMITS			= 0xf000,	/* gives struct cdma_limits */
	CDMA_CMD_EIDS			= 0xf001,	/* gives struct cdma_eid_table */
	CDMA_CMD_CREATE_CTP		= 0xf002,	/* both take struct cdma_ctp_command */
	CDMA_CMD_DESTROY_CTP		= 0xf003,
};

#define CDMA_FIRMWARE_MAJOR		GENMASK(31, 24)
#define CDMA_FIRMWARE_MINOR		GENMASK(23, 16)
#define CDMA_FIRMWARE_PATCH		GENMASK(15, 0)

#define CDMA_RESOURCES_SGES		GENMASK(4, 0)
#define CDMA_RESOURCES_MODES		GENMASK(4, 0)
#define CDMA_FEATURE_DIRECT_SQE		BIT(11)

struct cdma_resources {
	__u8 reserved0[6];
	__le16 sges;
	__u8 reserved1[4];
	__le32 features;
	__le16 transport_modes;
	__le16 functions;
	__u8 function;
	__u8 reserved2[13];
	__le16 eids;			/* the table's capacity */
	__u8 reserved3[84];
};
static_assert(sizeof(struct cdma_resources) == 120);
static_assert(offsetof(struct cdma_resources, eids) == 34);

/* Binding. Objects of each kind are numbered from 0 to one less than their count. */
struct cdma_limits {
	__le32 jfss;
	__le32 jfcs;
	__le32 regions;
	__le32 arm_pages;
	__le32 page_sizes;		/* bit n: a region may have pages of 1 << n bytes */
	__u8 ceqs;
	__u8 jfs_shift;			/* log2 of the most blocks in a ring */
	__u8 jfc_shift;			/* log2 of the most entries */
	__u8 cqe_size;			/* the stride that the device prefers: 64 or 128 */
};
static_assert(sizeof(struct cdma_limits) == 24);

#define CDMA_MAX_EIDS			32
#define CDMA_UPI			GENMASK(14, 0)

struct cdma_eid_entry {
	__le32 index;
	__le32 eid[4];			/* only the first word counts */
	__le32 upi;
};

struct cdma_eid_table {
	__u8 count;
	__u8 reserved[3];
	struct cdma_eid_entry entries[CDMA_MAX_EIDS];
};
static_assert(sizeof(struct cdma_eid_table) == 772);

#define CDMA_CTP_TRANSPORT		GENMASK(7, 4)
#define CDMA_CTP_ROUTE			GENMASK(3, 0)
#define CDMA_CTP_TRANSPORT_CTP		3
#define CDMA_CTP_ROUTE_CNA		2

/* The reply to a creation is a __le32 in the place of @short_source, which holds the TPN. */
struct cdma_ctp_command {
	__le32 short_source;		/* 1: the EID has 20 bits */
	__le32 source_eid[4];
	__le32 source_cna;
	__le32 short_destination;
	__le32 destination_eid[4];
	__le32 destination_cna;
	__le32 kind;
	__le32 tpn;			/* to destroy */
};
static_assert(sizeof(struct cdma_ctp_command) == 56);

#define CDMA_MAILBOX_SIZE		4096

/* In command. */
#define CDMA_MAILBOX_NUMBER		GENMASK(31, 8)
#define CDMA_MAILBOX_OPCODE		GENMASK(7, 0)

/* In control. */
#define CDMA_MAILBOX_FUNCTION		GENMASK(24, 17)
#define CDMA_MAILBOX_BY_EVENT		BIT(16)
#define CDMA_MAILBOX_SEQUENCE		GENMASK(15, 0)

/* In state, which only CDMA_CMD_MAILBOX_STATUS fills. */
#define CDMA_MAILBOX_RUNNING		BIT(1)
#define CDMA_MAILBOX_SUCCEEDED		BIT(0)

struct cdma_mailbox_post {
	__le64 address;
	__le32 command;
	__le32 control;
	__le32 state;
	__le32 reserved;
};
static_assert(sizeof(struct cdma_mailbox_post) == 24);

enum cdma_mailbox_opcode {
	CDMA_CREATE_JFS			= 0x04,
	CDMA_MODIFY_JFS			= 0x05,
	CDMA_QUERY_JFS			= 0x06,
	CDMA_DESTROY_JFS		= 0x07,
	CDMA_CREATE_JFC			= 0x24,
	CDMA_QUERY_JFC			= 0x26,
	CDMA_DESTROY_JFC		= 0x27,
	CDMA_CREATE_AEQ			= 0x34,
	CDMA_DESTROY_AEQ		= 0x37,
	CDMA_CREATE_CEQ			= 0x44,
	CDMA_DESTROY_CEQ		= 0x47,
	/* Binding */
	CDMA_UPDATE_JFS			= 0xf1,
	CDMA_CREATE_REGION		= 0xf4,
	CDMA_EXTEND_REGION		= 0xf5,
	CDMA_DESTROY_REGION		= 0xf7,
};

#endif
