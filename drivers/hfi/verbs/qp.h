/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Queue pairs, and the InfiniBand transports in software.
 *
 * Whatever happens to a QP (a post, a packet, a timer) only changes its state.
 * hfi_qp_progress() then sends the packets and writes the completions that the
 * state calls for. Unless it says otherwise, a function that takes a QP needs its lock.
 */
#ifndef HFI_VERBS_QP_H
#define HFI_VERBS_QP_H

#include <linux/bitfield.h>
#include <linux/hrtimer.h>
#include <rdma/ib_hdrs.h>
#include <rdma/ib_pack.h>

#include "device.h"

/* Packets that a requester leaves unacknowledged: at most half of a TrueScale's eager buffers */
#define HFI_FIRST_WINDOW	128
#define HFI_MAX_WINDOW		512
/* Packets that it asks for in one read, and between two requests for an ACK */
#define HFI_READ_PACKETS	128
#define HFI_ACK_INTERVAL	32
/* Steps that a QP takes with interrupts off, and packets that share a doorbell */
#define HFI_BURST		64

#define HFI_LRH_PKT_LEN		GENMASK(10, 0)
#define HFI_PSN_MASK		GENMASK(23, 0)
#define HFI_OPCODE_TRANSPORT	0xe0

/* An AETH's syndrome is 0 for an ACK, %IB_RNR_NAK or an IB_NAK_*. Two kinds have a code. */
#define HFI_AETH_SYNDROME	GENMASK(31, 24)
#define HFI_SYNDROME_CODE	GENMASK(4, 0)

/* What an opcode says about its packet, or about a work request's packets. */
enum hfi_opcode_mask {
	HFI_SEND = BIT(0),
	HFI_WRITE = BIT(1),
	HFI_READ = BIT(2),
	HFI_ATOMIC = BIT(3),
	HFI_RESPONSE = BIT(4),
	HFI_FIRST = BIT(5),
	HFI_LAST = BIT(6),
	HFI_PAYLOAD = BIT(7),
	HFI_AETH = BIT(8),
	HFI_IMMDT = BIT(9),
	HFI_IETH = BIT(10),

	HFI_ONLY = HFI_FIRST | HFI_LAST,
	HFI_RD_ATOMIC = HFI_READ | HFI_ATOMIC,
};

/* Where a packet goes. The SGID is known by its index alone. */
struct hfi_path {
	struct rdma_ah_attr ah;
	u16 pkey_index;
	u8 port_num;
	u8 timeout;
};

/**
 * struct hfi_rx - a packet that has arrived, whose lengths agree with its opcode
 * @hdr: its headers
 * @ohdr: those from the BTH on
 * @grh: or NULL
 * @transport: the top bits of its opcode
 * @mask: &enum hfi_opcode_mask; 0 for a request on RC that we do not know
 * @psn: from the BTH
 * @immediate: the immediate data or the key to invalidate, if @mask has one
 * @length: of @payload, without padding
 * @payload: see @length
 */
struct hfi_rx {
	struct ib_header *hdr;
	struct ib_other_headers *ohdr;
	const struct ib_grh *grh;
	u8 transport;
	u32 mask;
	u32 psn;
	__be32 immediate;
	u32 length;
	const void *payload;
};

/* Consecutive packets for one QP, which it answers together. */
struct hfi_rx_batch {
	struct hfi_qp *qp;
	u32 qpn;
	u32 packets;
};

/**
 * struct hfi_tx - a packet on its way out of a QP
 * @hdr: its headers
 * @ohdr: those from the BTH on. The sender fills in the BTH but for P_Key and pad count.
 * @extended: the length of the headers that follow the BTH
 * @path: where it goes
 * @length: of @payload
 * @loopback: it is the port's own copy of a multicast packet
 * @copy: the payload may be freed as soon as the packet is queued
 * @queued: set if the packet has neither left at once nor been lost, and still needs its payload
 * @payload: see @length
 */
struct hfi_tx {
	struct ib_header hdr __aligned(8);
	struct ib_other_headers *ohdr;
	u32 extended;
	const struct hfi_path *path;
	u32 length;
	bool loopback;
	bool copy;
	bool queued;
	struct hfi_payload payload;
};

/* The outcome of one attempt to send. When it is blocked, the QP's @wait says by what. */
enum hfi_step {
	HFI_IDLE,
	HFI_MOVED,
	HFI_BLOCKED,
};

/* A kind of work request. One with no @mask is local, and has no packets. */
struct hfi_wr_info {
	u32 mask;
	/* A bit for each &enum ib_qp_type that can do it */
	u32 qp_types;
	enum ib_wc_opcode wc_opcode;
	/* The opcodes of its packets, by their place in the message */
	u8 only, first, middle, last;
};

/**
 * struct hfi_swqe - an entry of the send queue
 * @wr_id: the consumer's
 * @info: what it does
 * @flags: &enum ib_send_flags
 * @status: unless success, it goes no further, and stops the queue when those before it are done
 * @length: of the message
 * @psn: of its first packet, once it has started
 * @packets: how many sequence numbers it takes
 * @in_flight: its packets that are queued
 * @immediate: the immediate data, or the key to invalidate
 * @num_sge: the length of @sges
 * @remote: for reads, writes and atomics
 * @ud: for a datagram
 * @reg: for a fast registration
 * @sges: the local memory, or in their place the inline data
 */
struct hfi_swqe {
	u64 wr_id;
	const struct hfi_wr_info *info;
	u32 flags;
	enum ib_wc_status status;
	u32 length;
	u32 psn;
	u32 packets;
	u32 in_flight;
	__be32 immediate;
	u32 num_sge;
	union {
		struct {
			u64 addr;
			u32 rkey;
			u64 swap_add;
			u64 compare;
		} remote;
		struct {
			struct hfi_path path;
			u32 qpn;
			u32 qkey;
		} ud;
		struct {
			u64 iova;
			u64 length;
			u32 key;
			int access;
		} reg;
	};
	struct hfi_sge sges[];
};

/**
 * struct hfi_sq - the send queue, and the requester's state; all zeroes after a reset
 * @completed: WQEs that are free again; this and the next four count up, in order
 * @finished: WQEs that were acknowledged, or have failed
 * @cursor: the WQE that @psn belongs to; a retry moves both back
 * @started: WQEs that have their sequence numbers
 * @posted: WQEs that were posted
 * @unacked: the oldest packet not acknowledged; this and the next two count on past 24 bits
 * @psn: the next packet to send
 * @next_psn: the first packet never sent
 * @ssn: the messages started
 * @lsn: how far the responder's credits let that go, unless @unlimited_credit
 * @unlimited_credit: the responder does not count its receives
 * @rd_atomics: reads and atomics from @unacked up to @psn
 * @window: how far @psn may be ahead of @unacked
 * @threshold: up to here @window grows by a packet for each that is acknowledged
 * @acked: the packets acknowledged since @threshold last changed
 * @deadline: when @unacked counts as lost, in jiffies; the timer may be set for earlier
 * @retries: left for @unacked
 * @rnr_retries: likewise
 * @rnr_wait: the RNR timer runs
 * @recovering: a loss at @unacked has been acted on
 * @notify_drained: the QP is in SQD, and its consumer wants an event when nothing is under way
 */
struct hfi_sq {
	u32 completed;
	u32 finished;
	u32 cursor;
	u32 started;
	u32 posted;
	u32 unacked;
	u32 psn;
	u32 next_psn;
	u32 ssn;
	u32 lsn;
	bool unlimited_credit;
	u32 rd_atomics;
	u32 window;
	u32 threshold;
	u32 acked;
	unsigned long deadline;
	u8 retries;
	u8 rnr_retries;
	bool rnr_wait;
	bool recovering;
	bool notify_drained;
};

/* What became of a request packet. Unless it was accepted, it has had no lasting effect. */
enum hfi_resp_status {
	HFI_RESP_OK,
	HFI_RESP_RNR,
	HFI_RESP_INVALID_REQUEST,
	HFI_RESP_ACCESS_ERROR,
	HFI_RESP_LENGTH_ERROR,
	HFI_RESP_PROTECTION_ERROR,
	HFI_RESP_MALFORMED_WQE,
};

/**
 * struct hfi_resource - a read or an atomic that was accepted, kept in case it is repeated
 * @mask: %HFI_READ or %HFI_ATOMIC
 * @first_psn: its sequence number
 * @packets: how many it takes
 * @msn: the messages complete when it has been answered
 * @psn: where the response now begins, which a repeated read may move
 * @source: what that response reads
 * @original: what an atomic found
 * @sent: the packets of that response that have gone
 * @ack_first: the requests before it are to have an ACK of their own
 * @answered: it has been sent in full before
 */
struct hfi_resource {
	u32 mask;
	u32 first_psn;
	u32 packets;
	u32 msn;
	u32 psn;
	struct hfi_sge source;
	u64 original;
	u32 sent;
	bool ack_first;
	bool answered;
};

/**
 * struct hfi_responder - the state of the receiving side; all zeroes after a reset
 * @psn: the packet that it expects
 * @msn: the messages that are complete
 * @established: a packet has come in the RTR state
 * @message: %HFI_SEND or %HFI_WRITE while one is arriving, and otherwise 0
 * @offset: the bytes of it that have arrived
 * @target: the memory of a write
 * @has_wqe: the QP has taken a receive, and not completed it
 * @wr_id: that receive's
 * @capacity: the sum of the lengths of its @sges
 * @sges: see @capacity
 * @resources: on RC, a ring of the latest reads and atomics
 * @oldest: the one of them to be used next
 * @pending: a bit for each of them that is to be sent
 * @nak: the syndrome of a NAK that is to follow them, or 0
 * @ack_due: an ACK is to follow them
 * @nak_sent: the expected packet has had a NAK, so those after it get none
 * @failure: why the QP is to enter the error state once @nak has gone
 */
struct hfi_responder {
	u32 psn;
	u32 msn;
	bool established;
	u32 message;
	u32 offset;
	struct hfi_sge target;
	bool has_wqe;
	u64 wr_id;
	u32 capacity;
	struct hfi_sge sges[HFI_MAX_SGE];
	struct hfi_resource resources[HFI_MAX_RD_ATOMIC];
	u32 oldest;
	u16 pending;
	u8 nak;
	bool ack_due;
	bool nak_sent;
	enum hfi_resp_status failure;
};

/* What modify_qp sets; all zeroes after a reset. */
struct hfi_qp_attr {
	struct hfi_path path;
	struct hfi_path alt_path;
	enum ib_mig_state mig_state;
	u32 mtu;
	u32 dest_qpn;
	u32 qkey;
	int access;
	u8 retry_cnt;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
};

/**
 * struct hfi_qp - a queue pair, which outlives its &struct ib_qp by a grace period
 * @rq: has no ring if the QP has an SRQ. It is first, which saves posting a register.
 * @rcu: for freeing it
 * @lock: protects all that changes, and is taken with interrupts off
 * @state: if it is RESET, whoever has found the QP under RCU must not touch @ibqp
 * @ibqp: the RDMA core's part
 * @ibport: the port of its path
 * @transport: %IB_OPCODE_RC, %IB_OPCODE_UC or %IB_OPCODE_UD
 * @user: it is a program's
 * @signal_all: every request has a completion
 * @cap: what it was granted
 * @wqes: the send queue's @wqe_mask + 1 entries of @wqe_size bytes
 * @wqe_size: see @wqes
 * @wqe_mask: see @wqes
 * @attr: see there
 * @sq: see there
 * @resp: see there
 * @in_flight: packets that are queued, for the chip or for loopback
 * @tx_idle: is woken when that reaches zero in the RESET state
 * @unkicked: the chip has not been told of some of them
 * @migration_refused: said once for each alternate path, or a stranger could pile up events
 * @wait: what the last packet that found no room was short of
 * @waiter: its place in a scheduler, protected by the device's schedule_lock
 * @ack_timer: see &hfi_sq.deadline
 * @rnr_timer: see &hfi_sq.rnr_wait
 * @modify_lock: held through modify_qp, in the middle of which a reset sleeps
 * @flush_work: flushes receives that a program posts in the error state
 * @flush_delay: how long it waits, in jiffies
 * @events: a bit for each &enum ib_event_type that has yet to be delivered
 * @event_work: delivers them
 */
struct hfi_qp {
	struct hfi_rq rq;
	struct rcu_head rcu;
	spinlock_t lock; /* see above */
	enum ib_qp_state state;
	struct ib_qp *ibqp;
	struct hfi_ibport *ibport;
	u8 transport;
	bool user;
	bool signal_all;
	struct ib_qp_cap cap;
	void *wqes;
	u32 wqe_size;
	u32 wqe_mask;
	struct hfi_qp_attr attr;
	struct hfi_sq sq;
	struct hfi_responder resp;
	u32 in_flight;
	wait_queue_head_t tx_idle;
	bool unkicked;
	bool migration_refused;
	enum hfi_wait wait;
	struct list_head waiter;
	struct timer_list ack_timer;
	struct hrtimer rnr_timer;
	struct mutex modify_lock; /* see above */
	struct delayed_work flush_work;
	int flush_delay;
	unsigned long events;
	struct work_struct event_work;
};

struct hfi_ibqp {
	struct ib_qp ibqp;
	struct hfi_qp *qp;
};

static inline struct hfi_qp *to_hfi_qp(struct ib_qp *ibqp)
{
	return container_of(ibqp, struct hfi_ibqp, ibqp)->qp;
}

static inline struct hfi_ibdev *hfi_qp_ibdev(const struct hfi_qp *qp)
{
	return to_hfi_ibdev(qp->ibqp->device);
}

static inline bool hfi_qp_can_receive(const struct hfi_qp *qp)
{
	return qp->state >= IB_QPS_RTR && qp->state != IB_QPS_ERR;
}

static inline bool hfi_qp_can_send(const struct hfi_qp *qp)
{
	return qp->state == IB_QPS_RTS || qp->state == IB_QPS_SQD;
}

static inline bool hfi_qp_flushes_sends(const struct hfi_qp *qp)
{
	return qp->state == IB_QPS_SQE || qp->state == IB_QPS_ERR;
}

/* The packets that @length bytes take on a connection. */
static inline u32 hfi_qp_packets(const struct hfi_qp *qp, u32 length)
{
	return length ? (length - 1) / qp->attr.mtu + 1 : 1;
}

static inline struct hfi_swqe *hfi_swqe(const struct hfi_qp *qp, u32 index)
{
	return qp->wqes + (size_t)(index & qp->wqe_mask) * qp->wqe_size;
}

/* Whether hfi_sq_complete() has anything to do. */
static inline bool hfi_sq_needs_completing(const struct hfi_qp *qp)
{
	const struct hfi_sq *sq = &qp->sq;

	if (sq->completed != sq->finished || sq->notify_drained)
		return true;
	return sq->finished != sq->posted &&
	       (hfi_swqe(qp, sq->finished)->status || hfi_qp_flushes_sends(qp));
}

/* For counters that wrap at 32 bits. */
static inline bool hfi_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* How far @psn is after @base, in the 24 bits that the wire has. */
static inline s32 hfi_psn_offset(u32 psn, u32 base)
{
	return sign_extend32(psn - base, 23);
}

/* The series 2, 3, 4, 6, 8, 12 and so on, in which an AETH gives credits and RNR delays. */
static inline u32 hfi_aeth_decode(u32 code)
{
	return code < 2 ? code : (2 + code % 2) << (code / 2 - 1);
}

/* A chip gives packets for these two to a user context, and takes what follows the BTH on trust. */
static inline bool hfi_qpn_is_psm(u32 qpn)
{
	return (qpn & IB_QPN_MASK & ~1) == HFI_PSM_QP;
}

static inline u8 hfi_path_bits(const struct hfi_port *port, u32 lid)
{
	return lid & (BIT(READ_ONCE(port->config.lmc)) - 1);
}

static inline bool hfi_lid_is_own(const struct hfi_port *port, u32 lid)
{
	return lid && !((lid ^ READ_ONCE(port->config.lid)) >> READ_ONCE(port->config.lmc));
}

static inline u16 hfi_path_dlid(const struct hfi_path *path)
{
	return path->ah.ib.dlid;
}

static inline u32 hfi_port_mtu(const struct hfi_port *port)
{
	return hfi_mtu_bytes(READ_ONCE(port->config.mtu));
}

static inline u32 hfi_rwqe_size(u32 max_sge)
{
	return sizeof(struct rvt_rwqe) + max_sge * sizeof(struct rvt_wqe_sge);
}

/* No packet could have been received into that receive. */
static inline bool hfi_is_consumer_fault(enum hfi_resp_status status)
{
	return status == HFI_RESP_PROTECTION_ERROR || status == HFI_RESP_MALFORMED_WQE;
}

static inline struct hfi_sge hfi_rx_reth(const struct hfi_rx *rx)
{
	struct ib_reth *reth = &rx->ohdr->u.rc.reth;

	return (struct hfi_sge){ get_ib_reth_vaddr(reth), be32_to_cpu(reth->length),
				 be32_to_cpu(reth->rkey) };
}

/* Begins a packet with no flags, no extended headers and no payload. */
static inline void hfi_tx_init(struct hfi_tx *tx, const struct hfi_path *path, u8 opcode,
			       u32 dest_qpn, u32 psn)
{
	struct ib_other_headers *ohdr = rdma_ah_get_ah_flags(&path->ah) & IB_AH_GRH ?
					&tx->hdr.u.l.oth : &tx->hdr.u.oth;

	ohdr->bth[0] = cpu_to_be32((u32)opcode << IB_BTH_OPCODE_SHIFT);
	ohdr->bth[1] = cpu_to_be32(dest_qpn & IB_QPN_MASK);
	ohdr->bth[2] = cpu_to_be32(psn & HFI_PSN_MASK);
	tx->ohdr = ohdr;
	tx->path = path;
	tx->extended = 0;
	tx->length = 0;
	tx->loopback = false;
	tx->copy = false;
	tx->queued = false;
	tx->payload.count = 0;
}

static inline void hfi_transmit_kick(struct hfi_qp *qp)
{
	if (qp->unkicked)
		hfi_sdma_kick(qp->ibport->port);
	qp->unkicked = false;
}

/* qp.c and qp_state.c */
extern const struct ib_device_ops hfi_qp_ops;
void hfi_qp_error(struct hfi_qp *qp, enum ib_wc_status recv_status);
void hfi_qp_complete(struct hfi_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited);
void hfi_qp_flush_work(struct work_struct *work);
void hfi_qp_reset(struct hfi_qp *qp);
int hfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);

/* event.c */
void hfi_qp_event(struct hfi_qp *qp, enum ib_event_type type);
void hfi_qp_event_work(struct work_struct *work);

/* path.c */
bool hfi_pkey_matches(const struct hfi_port *port, u32 index, u16 pkey);
bool hfi_gid_is_own(const struct hfi_port *port, const union ib_gid *gid);
void hfi_report_bad_key(struct hfi_port *port, const struct hfi_rx *rx, bool is_qkey);
bool hfi_path_accepts(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx);
void hfi_path_migrate(struct hfi_qp *qp);

/* post.c */
int hfi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);

/* sq.c */
enum hfi_step hfi_sq_step(struct hfi_qp *qp);
void hfi_sq_finish(struct hfi_qp *qp);
void hfi_sq_complete(struct hfi_qp *qp);
void hfi_sq_fail(struct hfi_qp *qp, enum ib_wc_status status);

/* requester.c */
void hfi_requester_init(struct hfi_qp *qp);
void hfi_requester_restart_timer(struct hfi_qp *qp);
void hfi_requester_receive(struct hfi_qp *qp, const struct hfi_rx *rx);

/* rq.c */
int hfi_rq_create(struct hfi_rq *rq, u32 max_wr, u32 max_sge, struct ib_udata *udata);
void hfi_rq_set_open(struct hfi_rq *rq, bool open);
enum hfi_resp_status hfi_rq_take(struct hfi_qp *qp);
bool hfi_rq_write(struct hfi_qp *qp, u32 offset, const void *data, u32 length);
void hfi_rq_complete(struct hfi_qp *qp, const struct hfi_rx *rx, struct ib_wc *wc);
u32 hfi_rq_flush(struct hfi_qp *qp, enum ib_wc_status taken_status);
int hfi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);
int hfi_post_srq_recv(struct ib_srq *ibsrq, const struct ib_recv_wr *wr,
		      const struct ib_recv_wr **bad);

/* message.c */
enum hfi_resp_status hfi_message_receive(struct hfi_qp *qp, const struct hfi_rx *rx);
enum ib_wc_status hfi_recv_status(enum hfi_resp_status status);
void hfi_uc_receive(struct hfi_qp *qp, const struct hfi_rx *rx);

/* responder.c */
void hfi_responder_receive(struct hfi_qp *qp, const struct hfi_rx *rx);
enum hfi_step hfi_responder_step(struct hfi_qp *qp);
void hfi_responder_close(struct hfi_qp *qp);

/* datagram.c */
void hfi_ud_receive(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx);

/* mcast.c */
extern const struct ib_device_ops hfi_mcast_ops;
void hfi_mcast_deliver(struct hfi_port *port, const struct hfi_rx *rx);

/* rx.c; these take the QP's lock */
void hfi_qp_deliver(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx);
bool hfi_deliver(struct hfi_port *port, const struct hfi_received *packet,
		 struct hfi_rx_batch *batch);
void hfi_rx_batch_end(struct hfi_port *port, struct hfi_rx_batch *batch);

/* tx.c */
enum hfi_step hfi_transmit(struct hfi_qp *qp, struct hfi_tx *tx, hfi_sdma_done_t *done,
			   void *cookie);
void hfi_transmit_done(struct hfi_qp *qp);

/* schedule.c */
int hfi_scheduler_init(struct hfi_ibport *ibport);
int hfi_loopback_queue(struct hfi_qp *qp, const struct hfi_packet *packet, hfi_sdma_done_t *done,
		       void *cookie);
bool hfi_port_claim(struct hfi_ibport *ibport);
void hfi_port_serve(struct hfi_ibport *ibport);
enum hfi_wait hfi_qp_progress(struct hfi_qp *qp);
void hfi_qp_schedule(struct hfi_qp *qp);
void hfi_qp_unschedule(struct hfi_qp *qp);

#endif
