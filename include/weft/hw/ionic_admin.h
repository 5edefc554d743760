/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Pensando RDMA admin commands, which make and change the verbs objects.
 *
 * The driver chooses every number. Bodies are little-endian unless marked.
 */
#ifndef WEFT_HW_IONIC_ADMIN_H
#define WEFT_HW_IONIC_ADMIN_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/compiler_attributes.h>
#include <linux/types.h>

/* The identity's admin_opcodes is the first of these that a device lacks. */
enum ionic_admin_opcode {
	IONIC_ADMIN_NOP			= 0,
	IONIC_ADMIN_CREATE_CQ		= 1,
	IONIC_ADMIN_CREATE_QP		= 2,
	IONIC_ADMIN_CREATE_MR		= 3,
	IONIC_ADMIN_STAT_NAMES		= 4,
	IONIC_ADMIN_STAT_VALUES		= 5,
	IONIC_ADMIN_DESTROY_MR		= 6,
	IONIC_ADMIN_DESTROY_CQ		= 8,
	IONIC_ADMIN_MODIFY_QP		= 9,
	IONIC_ADMIN_QUERY_QP		= 10,
	IONIC_ADMIN_DESTROY_QP		= 11,
	IONIC_ADMIN_CREATE_AH		= 13,
	IONIC_ADMIN_QUERY_AH		= 14,
	IONIC_ADMIN_DESTROY_AH		= 16,
	IONIC_ADMIN_QP_STAT_NAMES	= 17,
	IONIC_ADMIN_QP_STAT_VALUES	= 18,
	IONIC_ADMIN_OPCODES
};

enum ionic_admin_status {
	IONIC_ADMIN_OK			= 0,
	IONIC_ADMIN_BAD_COMMAND		= 1,
	IONIC_ADMIN_BAD_INDEX		= 2,
	IONIC_ADMIN_BAD_STATE		= 3,
	IONIC_ADMIN_BAD_TYPE		= 4,
	IONIC_ADMIN_BAD_ATTRIBUTE	= 5,
	IONIC_ADMIN_TOO_BIG		= 6,
};

/* A command is this and its body, in as many slots as they need. It may wrap around the ring. */
#define IONIC_ADMIN_SLOT_SHIFT		6

struct ionic_admin_header {
	__u8 opcode;
	__u8 reserved;
	__le16 length;			/* of the body */
};
static_assert(sizeof(struct ionic_admin_header) == 4);

/*
 * Where memory is. With one page, @address is that of the first byte, however
 * long the memory; for a queue in controller memory it is an offset there. With
 * more, it is an array of page addresses, which the device copies during the command.
 */
#define IONIC_NO_TABLE			0xffffffffU	/* firmware finds room by itself */

struct ionic_admin_pages {
	__le32 table;
	__le32 count;
	__le64 address;
} __packed;
static_assert(sizeof(struct ionic_admin_pages) == 16);

struct ionic_admin_shape {
	__u8 depth_shift;
	__u8 stride_shift;
	__u8 reserved;
	__u8 page_shift;		/* may be 0 with one page */
};
static_assert(sizeof(struct ionic_admin_shape) == 4);

/* The body of each DESTROY command. A region or window goes by its whole first key. */
struct ionic_admin_destroy {
	__le32 number;
};

struct ionic_admin_create_cq {
	__le32 eq;
	struct ionic_admin_shape shape;
	__le32 flags;
	__le32 cqn;
	struct ionic_admin_pages pages;
	__le16 doorbell_page;
} __packed;
static_assert(sizeof(struct ionic_admin_create_cq) == 34);

/* No pages make a window, or a region that awaits fast registration. */
struct ionic_admin_create_mr {
	__le64 iova;
	__le64 length;
	__le32 pd;
	__le32 key;
	struct ionic_admin_pages pages;
	__le16 flags;			/* IONIC_MR_* */
	__u8 table_type;
	__u8 directory_shift;
	__u8 page_shift;
} __packed;
static_assert(sizeof(struct ionic_admin_create_mr) == 45);

/* An address is a template of the headers up to UDP's, whose lengths and sums the device fills. */
enum ionic_template_kind {
	IONIC_TEMPLATE_IPV4		= 0,
	IONIC_TEMPLATE_VLAN_IPV4	= 1,
	IONIC_TEMPLATE_IPV6		= 2,
	IONIC_TEMPLATE_VLAN_IPV6	= 3,
};

struct ionic_admin_create_ah {
	__le64 template;
	__le32 length;
	__le32 pd;
	__le32 ah;
	__le16 doorbell_page;
	__u8 template_kind;
	__u8 encryption;
} __packed;
static_assert(sizeof(struct ionic_admin_create_ah) == 24);

enum ionic_qp_type {
	IONIC_QP_RC			= 0,
	IONIC_QP_UC			= 1,
	IONIC_QP_UD			= 3,
};

/* The same numbers as the verbs'. */
enum ionic_qp_state {
	IONIC_QP_RESET			= 0,
	IONIC_QP_INIT			= 1,
	IONIC_QP_RTR			= 2,
	IONIC_QP_RTS			= 3,
	IONIC_QP_SQD			= 4,
	IONIC_QP_SQE			= 5,
	IONIC_QP_ERROR			= 6,
};

#define IONIC_QP_REMOTE_WRITE		BIT(0)
#define IONIC_QP_REMOTE_READ		BIT(1)
#define IONIC_QP_REMOTE_ATOMIC		BIT(2)
#define IONIC_QP_RIGHTS			GENMASK(2, 0)
#define IONIC_QP_SQ_SPEC		BIT(8)
#define IONIC_QP_RQ_SPEC		BIT(9)
#define IONIC_QP_REMOTE_DMA_KEY		BIT(10)	/* peers may use IONIC_DMA_KEY */
#define IONIC_QP_DRAINING		BIT(11)	/* only in answers */
#define IONIC_QP_NOTIFY_DRAINED		BIT(12)
#define IONIC_QP_SQ_CMB			BIT(13)
#define IONIC_QP_RQ_CMB			BIT(14)
#define IONIC_QP_PRIVILEGED		BIT(15)	/* its requests may use IONIC_DMA_KEY */

struct ionic_admin_queue {
	__le32 cqn;
	struct ionic_admin_shape shape;
	struct ionic_admin_pages pages;
} __packed;
static_assert(sizeof(struct ionic_admin_queue) == 24);

struct ionic_admin_create_qp {
	__le32 pd;
	__be32 flags;
	struct ionic_admin_queue sq;
	struct ionic_admin_queue rq;
	__le32 qpn;
	__le16 doorbell_page;
	__u8 type;
	__u8 reserved;
} __packed;
static_assert(sizeof(struct ionic_admin_create_qp) == 64);

#define IONIC_RETRIES_RNR		GENMASK(7, 4)
#define IONIC_RETRIES_TIMEOUT		GENMASK(3, 0)

#define IONIC_MODIFY_TEMPLATE_LENGTH	GENMASK(31, 24)
#define IONIC_MODIFY_AH			GENMASK(23, 0)

#define IONIC_MODIFY_FROM_STATE		GENMASK(7, 4)
#define IONIC_MODIFY_TO_STATE		GENMASK(3, 0)

/* Reads and atomics wait in rings too, so a shift of n allows 2^n - 1 of them. */
struct ionic_admin_modify_qp {
	__be32 mask;			/* Linux's enum ib_qp_attr_mask */
	__u8 congestion_profile;
	__u8 template_kind;
	__be16 flags;
	__le32 rq_psn;
	__le32 sq_psn;
	__le32 qkey_or_peer;		/* UD has the first, RC the second */
	__le32 rate_kbps;
	__u8 mtu_shift;
	__u8 retries;
	__u8 rnr_timer;
	__u8 timeout;
	__u8 responder_shift;
	__u8 initiator_shift;
	__le16 pkey_index;
	__le32 ah;			/* an RC QP keeps its template under an AH number */
	__u8 priority;
	__u8 dscp;
	__u8 reserved;
	__u8 states;
	__le32 initiator_table;
	__le32 responder_table;
	__le64 template;
	__le32 qpn;
} __packed;
static_assert(sizeof(struct ionic_admin_modify_qp) == 60);

struct ionic_admin_query_qp {
	__le64 template;		/* 0 if it is not wanted */
	__le64 sq_answer;
	__le64 rq_answer;
	__le32 ah;
	__le32 qpn;
	__le16 doorbell_page;
} __packed;
static_assert(sizeof(struct ionic_admin_query_qp) == 34);

/* Each answer has the other direction's PSN. A flag may be in either. */
struct ionic_sq_answer {
	__u8 rnr_timer;
	__u8 timeout;
	__be16 flags;
	__be16 reserved;
	__be16 pkey_index;
	__be32 qkey_or_peer;
	__be32 rate_kbps;
	__be32 rq_psn;
};
static_assert(sizeof(struct ionic_sq_answer) == 20);

#define IONIC_ANSWER_STATE		GENMASK(7, 4)
#define IONIC_ANSWER_MTU_SHIFT		GENMASK(3, 0)

struct ionic_rq_answer {
	__u8 state_mtu;
	__u8 retries;
	__u8 initiator_shift;
	__u8 responder_shift;
	__be32 sq_psn;
	__be16 flags;
	__be16 reserved;
};
static_assert(sizeof(struct ionic_rq_answer) == 12);

/* The body of the four STAT commands. */
struct ionic_admin_stats {
	__le64 answer;
	__le32 length;
	__le32 qpn;
	__u8 reserved;
} __packed;
static_assert(sizeof(struct ionic_admin_stats) == 17);

enum ionic_stat_format {
	IONIC_STAT_END			= 0,
	IONIC_STAT_U8			= 1,
	IONIC_STAT_LE16			= 2,
	IONIC_STAT_LE32			= 3,
	IONIC_STAT_LE64			= 4,
	IONIC_STAT_BE16			= 5,
	IONIC_STAT_BE32			= 6,
	IONIC_STAT_BE64			= 7,
};

#define IONIC_STAT_FORMAT		GENMASK(31, 28)
#define IONIC_STAT_OFFSET		GENMASK(27, 0)	/* among the values */

/* The answer to STAT_NAMES is an array of these. */
struct ionic_stat_name {
	__be32 place;
	char text[28];
};
static_assert(sizeof(struct ionic_stat_name) == 32);

#endif
