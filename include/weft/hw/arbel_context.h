/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * InfiniHost III object contexts, as firmware commands take and return them.
 */
#ifndef WEFT_HW_ARBEL_CONTEXT_H
#define WEFT_HW_ARBEL_CONTEXT_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

/* A memory translation table (MTT) entry is a page's bus address and this bit. */
#define ARBEL_MTT_PRESENT		BIT_ULL(0)

#define ARBEL_MPT_STATUS		GENMASK(31, 28)
#define ARBEL_MPT_STATUS_SOFTWARE	0xf
#define ARBEL_MPT_MEMORY_SPACE		BIT(17)
#define ARBEL_MPT_BIND			BIT(15)
#define ARBEL_MPT_ATOMIC		BIT(14)
#define ARBEL_MPT_REMOTE_WRITE		BIT(13)
#define ARBEL_MPT_REMOTE_READ		BIT(12)
#define ARBEL_MPT_LOCAL_WRITE		BIT(11)
#define ARBEL_MPT_LOCAL_READ		BIT(10)
#define ARBEL_MPT_PHYSICAL		BIT(9)
#define ARBEL_MPT_REGION		BIT(8)

#define ARBEL_MPT_LOG_PAGES		GENMASK(4, 0)
#define ARBEL_MPT_MAX_LOG_PAGES		19

/* An MPT stores its key rotated right by this much, which puts the index lowest. */
#define ARBEL_KEY_ROTATION		8
#define ARBEL_KEY_FAST_SOURCE		BIT(3)
#define ARBEL_KEY_FAST_COPY		BIT(23)

/* A memory protection table entry. */
struct arbel_mpt {
	__be32 flags;
	__be32 page_size;
	__be32 key;
	__be32 pd;
	__be64 start;
	__be64 length;
	__be32 window_lkey;
	__be32 window_count;
	__u8 reserved0[4];
	__be32 mtt_hi;			/* the ICM address of the first MTT */
	__be32 mtt_lo;
	__be32 mtt_count;		/* fast registration only */
	__u8 reserved1[8];
};
static_assert(sizeof(struct arbel_mpt) == 64);

/* Shared by EQ and CQ contexts */
#define ARBEL_RING_STATUS		GENMASK(31, 28)
#define ARBEL_RING_TRANSLATE		BIT(18)
#define ARBEL_RING_IGNORE_OVERRUN	BIT(17)
#define ARBEL_RING_STATE		GENMASK(11, 8)

#define ARBEL_RING_LOG_SIZE		GENMASK(28, 24)
#define ARBEL_RING_UAR			GENMASK(23, 0)	/* CQs only */

enum arbel_ring_status {
	ARBEL_RING_OK			= 0x0,
	ARBEL_RING_OVERRUN		= 0x9,
	ARBEL_RING_WRITE_FAILED		= 0xa,
};

enum arbel_eq_state {
	ARBEL_EQ_ARMED			= 0x9,
	ARBEL_EQ_FIRED			= 0xa,
	ARBEL_EQ_ALWAYS_ARMED		= 0xb,
};

#define ARBEL_EQC_HARDWARE_OWNS		BIT(24)
#define ARBEL_EQC_INTR_MSIX		BIT(7)
#define ARBEL_EQC_INTR_NUMBER		GENMASK(5, 0)	/* a vector, or the INTA pin */
#define ARBEL_EQ_MAX_LOG_SIZE		17

struct arbel_eq_context {
	__be32 flags;
	__be32 start_hi;
	__be32 start_lo;
	__be32 size;
	__u8 reserved0[7];
	__u8 interrupt;
	__be32 pd;
	__be32 lkey;
	__u8 reserved1[8];
	__be32 consumer;
	__be32 producer;
	__u8 reserved2[16];
};
static_assert(sizeof(struct arbel_eq_context) == 64);

/* RESIZE_CQ takes this too, and reads only start, size and lkey. */
struct arbel_cq_context {
	__be32 flags;
	__be32 start_hi;
	__be32 start_lo;
	__be32 size_uar;
	__be32 error_eqn;		/* not used in mem-free mode */
	__be32 eqn;
	__be32 pd;
	__be32 lkey;
	__be32 last_notified;
	__be32 last_solicited;
	__be32 consumer;
	__be32 producer;
	__be32 cqn;
	__be32 ci_dbrec;
	__be32 arm_dbrec;
	__u8 reserved[4];
};
static_assert(sizeof(struct arbel_cq_context) == 64);

#define ARBEL_SRQC_STATE		GENMASK(31, 28)
#define ARBEL_SRQC_LOG_SIZE		GENMASK(27, 24)
#define ARBEL_SRQC_SRQN			GENMASK(23, 0)

#define ARBEL_SRQC_LOG_STRIDE		GENMASK(31, 29)	/* in 16-byte units */
#define ARBEL_SRQC_UAR			GENMASK(23, 0)

/* Above the PD. The manual reserves it, but no driver has been seen to leave it zero. */
#define ARBEL_SRQC_EQN			GENMASK(31, 24)

struct arbel_srq_context {
	__be32 size_srqn;
	__be32 lkey;
	__be32 dbrec;
	__be32 stride_uar;
	__be64 first_wqe;
	__be32 pd;
	__be16 limit;
	__be16 wqe_count;
	__u8 reserved0[2];
	__be16 wqe_counter;
	__u8 reserved1[12];
};
static_assert(sizeof(struct arbel_srq_context) == 48);

/* Shared by QP paths, address vectors and completions */
#define ARBEL_PATH_PORT			GENMASK(25, 24)
#define ARBEL_PATH_PKEY_INDEX		GENMASK(6, 0)

#define ARBEL_PATH_RNR_RETRY		GENMASK(7, 5)

#define ARBEL_PATH_GRH			BIT(7)
#define ARBEL_PATH_BITS			GENMASK(6, 0)

#define ARBEL_PATH_ACK_TIMEOUT		GENMASK(7, 3)
#define ARBEL_PATH_RATE			GENMASK(2, 0)

#define ARBEL_PATH_SL			GENMASK(31, 28)
#define ARBEL_PATH_TCLASS		GENMASK(27, 20)
#define ARBEL_PATH_FLOW_LABEL		GENMASK(19, 0)

/* Static rates are fractions of the port's rate. */
enum arbel_rate {
	ARBEL_RATE_FULL			= 0,
	ARBEL_RATE_QUARTER		= 1,
	ARBEL_RATE_EIGHTH		= 2,
	ARBEL_RATE_HALF			= 3,
};

struct arbel_path {
	__be32 port_pkey;
	__u8 rnr_retry;
	__u8 grh_path_bits;
	__be16 dlid;
	__u8 ack_timeout;
	__u8 gid_index;
	__u8 rate;
	__u8 hop_limit;
	__be32 sl_tclass_flow;
	__u8 dgid[16];
};
static_assert(sizeof(struct arbel_path) == 32);

enum arbel_qp_state {
	ARBEL_QP_RESET			= 0,
	ARBEL_QP_INIT			= 1,
	ARBEL_QP_RTR			= 2,
	ARBEL_QP_RTS			= 3,
	ARBEL_QP_SQE			= 4,
	ARBEL_QP_SQD			= 5,
	ARBEL_QP_ERROR			= 6,
	ARBEL_QP_DRAINING		= 7,
};

enum arbel_service {
	ARBEL_SERVICE_RC		= 0,
	ARBEL_SERVICE_UC		= 1,
	ARBEL_SERVICE_UD		= 3,
	ARBEL_SERVICE_MLX		= 7,	/* QP0 and QP1: software writes the headers */
};

enum arbel_migration {
	ARBEL_MIGRATION_ARMED		= 0,
	ARBEL_MIGRATION_REARM		= 1,
	ARBEL_MIGRATION_MIGRATED	= 3,
};

#define ARBEL_QPC_STATE			GENMASK(31, 28)
#define ARBEL_QPC_SERVICE		GENMASK(18, 16)
#define ARBEL_QPC_MIGRATION		GENMASK(12, 11)
#define ARBEL_QPC_WQE_EVENTS		BIT(8)

#define ARBEL_QPC_MTU			GENMASK(7, 5)
#define ARBEL_QPC_LOG_MAX_MESSAGE	GENMASK(4, 0)

#define ARBEL_QPC_LOG_WQES		GENMASK(6, 3)
#define ARBEL_QPC_LOG_STRIDE		GENMASK(2, 0)	/* in 16-byte units */

#define ARBEL_QPC_SCHED_QUEUE		GENMASK(3, 0)

/* The requester word alone */
#define ARBEL_QPC_ACK_FREQUENCY		GENMASK(31, 28)
#define ARBEL_QPC_FLIGHT_LIMIT		GENMASK(27, 24)
#define ARBEL_QPC_RETRY_COUNT		GENMASK(18, 16)
/* The requester and the responder word */
#define ARBEL_QPC_LOG_READS		GENMASK(23, 21)
#define ARBEL_QPC_READ			BIT(15)
#define ARBEL_QPC_WRITE			BIT(14)
#define ARBEL_QPC_ATOMIC		BIT(13)
#define ARBEL_QPC_NO_CREDITS		BIT(4)
#define ARBEL_QPC_SIGNAL_ALL		BIT(3)

#define ARBEL_QPC_MIN_RNR_TIMER		GENMASK(28, 24)
#define ARBEL_QPC_PSN			GENMASK(23, 0)

#define ARBEL_QPC_USE_SRQ		BIT(24)

struct arbel_qp_context {
	__be32 flags;
	__u8 reserved0[4];
	__u8 mtu_max_message;
	__u8 rq_geometry;
	__u8 sq_geometry;
	__u8 sched_queue;
	__be32 uar;
	__be32 qpn;
	__be32 remote_qpn;
	__u8 reserved1[8];
	struct arbel_path path;
	struct arbel_path alt_path;
	__be32 rdd;
	__be32 pd;
	__be32 wqe_base_hi;
	__be32 wqe_lkey;
	__be32 requester;
	__u8 reserved2[4];
	__be32 send_psn;
	__be32 send_cqn;
	__be32 sq_base;
	__be32 sq_dbrec;
	__be32 acked_psn;
	__be32 ssn;
	__be32 responder;
	__be32 rnr_recv_psn;
	__be32 rdb;			/* the low half of an ICM address */
	__be32 recv_cqn;
	__be32 rq_base;
	__be32 rq_dbrec;
	__be32 qkey;
	__be32 srqn;
	__be32 msn;
	__be16 rq_counter;
	__be16 sq_counter;
	__u8 reserved3[72];
};
static_assert(sizeof(struct arbel_qp_context) == 256);

/* Which optional fields a transition carries. Required ones need no bit. */
#define ARBEL_QP_OPT_ALT_PATH		BIT(0)
#define ARBEL_QP_OPT_READ		BIT(1)
#define ARBEL_QP_OPT_ATOMIC		BIT(2)
#define ARBEL_QP_OPT_WRITE		BIT(3)
#define ARBEL_QP_OPT_PKEY_INDEX		BIT(4)
#define ARBEL_QP_OPT_QKEY		BIT(5)
#define ARBEL_QP_OPT_MIN_RNR_TIMER	BIT(6)
#define ARBEL_QP_OPT_PATH		BIT(7)
#define ARBEL_QP_OPT_REQUESTER_READS	BIT(8)
#define ARBEL_QP_OPT_RESPONDER_READS	BIT(9)
#define ARBEL_QP_OPT_MIGRATION		BIT(10)
#define ARBEL_QP_OPT_PORT		BIT(11)
#define ARBEL_QP_OPT_RETRY_COUNT	BIT(12)
#define ARBEL_QP_OPT_ALT_RNR_RETRY	BIT(13)
#define ARBEL_QP_OPT_ACK_TIMEOUT	BIT(14)
#define ARBEL_QP_OPT_RNR_RETRY		BIT(15)
#define ARBEL_QP_OPT_SCHED_QUEUE	BIT(16)

struct arbel_qp_mailbox {
	__be32 optional;
	__u8 reserved0[4];
	struct arbel_qp_context context;
	__u8 reserved1[248];
};
static_assert(sizeof(struct arbel_qp_mailbox) == 512);

#define ARBEL_MGM_NEXT			GENMASK(31, 6)	/* 0 ends the chain */
#define ARBEL_MGM_MEMBER_VALID		BIT(31)

/* A multicast group. INIT_HCA sets the entry's size, and so the number of members. */
struct arbel_mgm {
	__be32 next;
	__u8 reserved[12];
	__u8 gid[16];
	__be32 members[];
};
static_assert(sizeof(struct arbel_mgm) == 32);

#endif
