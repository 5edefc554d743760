/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The InfiniBand transports, in software.
 *
 * Whatever happens to a QP (a post, a packet, a timer) only changes its state.
 * hfi_qp_progress() then sends the packets and writes the completions that the
 * state calls for. Unless it says otherwise, a function that takes a QP needs
 * the locks of hfi_qp_lock().
 */
#ifndef HFI_TRANSPORT_H
#define HFI_TRANSPORT_H

#include <linux/bitfield.h>
#include <linux/uio.h>
#include <weft/hw/hfi_queue.h>

#include "verbs.h"

#define HFI_MAX_WR		16384
#define HFI_MAX_SGE		16
#define HFI_MAX_MESSAGE		SZ_2G
/* Reads and atomics in flight on a QP, in each direction */
#define HFI_MAX_FETCHES		16
/* Packets that a requester leaves unacknowledged, or asks for in one read */
#define HFI_WINDOW		128

/* Within one packet, each segment lies on at most two pages. */
static_assert(2 * HFI_MAX_SGE <= HFI_MAX_SEGMENTS && HFI_MAX_MTU <= PAGE_SIZE);

#define HFI_PSN_MASK		GENMASK(23, 0)
#define HFI_OPCODE_TRANSPORT	0xe0

#define HFI_AETH_KIND		GENMASK(31, 29)
#define HFI_AETH_CODE		GENMASK(28, 24)
#define HFI_AETH_MSN		GENMASK(23, 0)

enum hfi_aeth_kind {
	HFI_AETH_ACK = 0,
	HFI_AETH_NOT_READY = 1,
	HFI_AETH_NAK = 3,
};

enum hfi_nak_code {
	HFI_NAK_SEQUENCE,
	HFI_NAK_INVALID,
	HFI_NAK_ACCESS,
	HFI_NAK_OPERATION,
};

/* What an opcode says about its packet. */
enum hfi_trait {
	HFI_SEND = BIT(0),
	HFI_WRITE = BIT(1),
	HFI_READ = BIT(2),
	HFI_ATOMIC = BIT(3),
	HFI_RESPONSE = BIT(4),
	HFI_FIRST = BIT(5),
	HFI_LAST = BIT(6),
	HFI_PAYLOAD = BIT(7),
	/* The extended headers, in their order on the wire */
	HFI_DETH = BIT(8),
	HFI_RETH = BIT(9),
	HFI_ATOMIC_ETH = BIT(10),
	HFI_AETH = BIT(11),
	HFI_ATOMIC_ACK_ETH = BIT(12),
	HFI_IMMEDIATE = BIT(13),
	HFI_INVALIDATE = BIT(14),

	HFI_ONLY = HFI_FIRST | HFI_LAST,
	/* Requests that are answered with data, and not merely acknowledged */
	HFI_FETCH = HFI_READ | HFI_ATOMIC,
};

/* Memory as a request names it. @held keeps its pages while packets from them are queued. */
struct hfi_segment {
	u64 addr;
	u32 length;
	u32 key;
	struct rvt_mregion *held;
};

/* The fields of the RDMA and atomic extended headers. */
struct hfi_remote {
	struct hfi_segment memory;
	u64 swap_add;
	u64 compare;
};

/* The headers of a packet. Its opcode decides which of the extended ones it has. */
struct hfi_headers {
	/* LRH */
	u16 slid;
	u16 dlid;
	u8 sl;
	u8 vl;
	/* BTH; only the low 24 bits of a sequence number are sent */
	u8 opcode;
	bool solicited;
	bool migrated;
	bool ack_wanted;
	u16 pkey;
	u32 dest_qpn;
	u32 psn;
	/* DETH */
	u32 qkey;
	u32 source_qpn;
	u32 aeth;
	/* The immediate data, or the key to invalidate */
	__be32 immediate;
	struct hfi_remote remote;
	/* The answer to an atomic */
	u64 original;
	/* NULL if there is none */
	const struct ib_grh *grh;
	/* Of the payload, without padding */
	u32 length;
	/* Only parsing fills in these two. */
	u32 traits;
	const void *payload;
};

/* A place in a list of segments, and the rights with which to use them. */
struct hfi_span {
	struct ib_pd *pd;
	int access;
	struct hfi_segment *segment;
	u32 offset;
};

/**
 * struct hfi_outbound - a packet on its way out of a QP
 * @headers: but for the fields that come from @path and the QP's state
 * @path: where it goes
 * @pkey_index: its partition
 * @loop: it is the port's own copy of a multicast packet
 * @volatile_payload: the payload may be freed as soon as the packet is queued
 * @queued: set if the packet has neither left at once nor been lost, and still needs its payload
 * @done: called later if so, with the QP and @cookie; ends with hfi_qp_landed()
 * @cookie: see @done
 * @pieces: the payload
 * @piece_count: their number
 */
struct hfi_outbound {
	struct hfi_headers headers;
	const struct rdma_ah_attr *path;
	u16 pkey_index;
	bool loop;
	bool volatile_payload;
	bool queued;
	hfi_sdma_done_t *done;
	void *cookie;
	struct kvec *pieces;
	u32 piece_count;
};

/* The outcome of one attempt to send. When it is blocked, the QP's @wait says by what. */
enum hfi_step {
	HFI_IDLE,
	HFI_MOVED,
	HFI_BLOCKED,
};

/* A kind of work request. One with no @traits is local, and has no packets. */
struct hfi_operation {
	u32 traits;
	/* A bit for each &enum ib_qp_type that can do it */
	u32 qp_types;
	enum ib_wc_opcode completion;
	/* The opcodes of its packets, by their place in the message */
	u8 only, first, middle, last;
};

/**
 * struct hfi_request - an entry of the send queue
 * @wr_id: the consumer's
 * @op: what it does
 * @flags: &enum ib_send_flags
 * @status: unless success, it goes no further, and stops the queue when those before it are done
 * @length: of the message
 * @psn: of its first packet, once it has started
 * @packets: how many sequence numbers it takes
 * @in_flight: its packets that are queued
 * @immediate: the immediate data, or the key to invalidate
 * @remote: for reads, writes and atomics
 * @datagram: for UD
 * @region: for a fast registration
 * @segment_count: the number of @segments
 * @segments: the local memory
 */
struct hfi_request {
	u64 wr_id;
	const struct hfi_operation *op;
	u32 flags;
	enum ib_wc_status status;
	u32 length;
	u32 psn;
	u32 packets;
	u32 in_flight;
	__be32 immediate;
	union {
		struct hfi_remote remote;
		struct {
			struct rdma_ah_attr path;
			u32 qpn;
			u32 qkey;
			u16 pkey_index;
		} datagram;
		struct {
			u64 iova;
			u32 key;
			int access;
		} region;
	};
	u32 segment_count;
	struct hfi_segment segments[];
};

/**
 * struct hfi_sq - the send queue, and the requester's state
 * @ring: @mask + 1 requests of @stride bytes
 * @stride: see @ring
 * @mask: see @ring
 * @depth: how many of them may be in use
 * @max_sge: the most segments that one may have
 * @completed: requests whose entries are free again; this and the next four count up, in order
 * @finished: requests that were acknowledged, or have failed
 * @cursor: the request that @psn belongs to; a retry moves both back
 * @started: requests that have their sequence numbers
 * @posted: requests that were posted
 * @unacked: the oldest packet not acknowledged; this and the next two count on past 24 bits
 * @psn: the next packet to send
 * @fresh: the first packet never sent
 * @ssn: the messages started
 * @fetches: reads and atomics from @unacked up to @psn
 * @window: how far @psn may be ahead of @unacked
 * @deadline: when @unacked counts as lost, in jiffies; the timer may be set for earlier
 * @recovering: a loss at @unacked has been acted on
 * @tell_drained: the QP is in SQD, and its consumer wants an event when nothing is under way
 */
struct hfi_sq {
	void *ring;
	u32 stride;
	u32 mask;
	u32 depth;
	u32 max_sge;
	u32 completed;
	u32 finished;
	u32 cursor;
	u32 started;
	u32 posted;
	u32 unacked;
	u32 psn;
	u32 fresh;
	u32 ssn;
	u32 fetches;
	u32 window;
	unsigned long deadline;
	bool recovering;
	bool tell_drained;
};

/**
 * struct hfi_message - the send or write that is arriving
 * @kind: %HFI_SEND or %HFI_WRITE, or 0 between messages
 * @offset: the bytes that have arrived
 * @target: the memory of a write
 * @capacity: the sum of the lengths of @segments
 * @segments: those of the receive that the QP has taken
 */
struct hfi_message {
	u32 kind;
	u32 offset;
	struct hfi_segment target;
	u32 capacity;
	struct hfi_segment segments[HFI_MAX_SGE];
};

/* What became of a request packet. Unless it was accepted, it has had no lasting effect. */
enum hfi_verdict {
	HFI_ACCEPTED,
	HFI_NO_RECEIVE,
	HFI_MALFORMED,
	HFI_DENIED,
	HFI_RECEIVE_TOO_SHORT,
	HFI_RECEIVE_FAULTY,
};

/**
 * struct hfi_answer - a read or an atomic that was accepted, kept in case it is repeated
 * @traits: %HFI_READ or %HFI_ATOMIC
 * @first: its sequence number
 * @packets: how many it takes
 * @msn: the messages complete when it has been answered
 * @psn: where the answer now begins, which a repeated read may move
 * @source: what that answer reads
 * @original: what an atomic found
 * @sent: the packets of that answer that have gone
 * @answered: it has been sent in full before
 */
struct hfi_answer {
	u32 traits;
	u32 first;
	u32 packets;
	u32 msn;
	u32 psn;
	struct hfi_segment source;
	u64 original;
	u32 sent;
	bool answered;
};

/**
 * struct hfi_responder - what an RC QP owes the requester, in the order in which it pays
 * @answers: a ring of the latest reads and atomics
 * @oldest: the entry to be used next
 * @owed: a bit for each of @answers that is to be sent
 * @refusal: the AETH, less its MSN, of a NAK that is to be sent; or 0
 * @ack_due: an ACK is to be sent
 * @refused: the expected packet has had a NAK, so those after it get none
 * @failure: why the QP is to enter the error state once @refusal has gone
 */
struct hfi_responder {
	struct hfi_answer answers[HFI_MAX_FETCHES];
	u32 oldest;
	u16 owed;
	u32 refusal;
	bool ack_due;
	bool refused;
	enum hfi_verdict failure;
};

/**
 * struct hfi_cq - a completion queue
 * @rvt: rdmavt's part
 * @event_handler: the consumer's, once ours has taken its place in @rvt
 * @failed: it has had its %IB_EVENT_CQ_ERR
 */
struct hfi_cq {
	struct rvt_cq rvt;
	void (*event_handler)(struct ib_event *event, void *context);
	atomic_t failed;
};

/**
 * struct hfi_qp - a queue pair
 * @rvt: its attributes, locks, timers and receive queue, and the responder's PSN and MSN
 * @sq: the send queue
 * @message: what is arriving
 * @responder: for RC
 * @in_flight: packets that are queued, for the chip or for the port's loop
 * @unkicked: the chip has not been told of some of them
 * @migration_refused: said once for each alternate path, or a stranger could pile up events
 * @wait: what the last packet that found no room was short of
 * @waiter: its place in a scheduler, protected by the device's schedule_lock
 * @modify_lock: held through modify_qp, in the middle of which rdmavt may drop the other locks
 * @sweep: flushes receives that are posted in the error state
 * @sweep_delay: how long it waits, in jiffies
 */
struct hfi_qp {
	struct rvt_qp rvt;
	struct hfi_sq sq;
	struct hfi_message message;
	struct hfi_responder responder;
	u32 in_flight;
	bool unkicked;
	bool migration_refused;
	enum hfi_wait wait;
	struct list_head waiter;
	struct mutex modify_lock; /* see above */
	struct delayed_work sweep;
	int sweep_delay;
};

static inline struct hfi_qp *to_hfi_qp(struct rvt_qp *rvt)
{
	return container_of(rvt, struct hfi_qp, rvt);
}

static inline struct hfi_ibdev *hfi_qp_ibdev(const struct hfi_qp *qp)
{
	return to_hfi_ibdev(qp->rvt.ibqp.device);
}

static inline struct hfi_ibport *hfi_qp_ibport(const struct hfi_qp *qp)
{
	return &hfi_qp_ibdev(qp)->ports[qp->rvt.port_num - 1];
}

/*
 * Any completion can find its CQ full and fail the QP, for which rdmavt needs
 * both its locks, so they are always taken together. RCU keeps the regions that
 * are looked up meanwhile.
 */
static inline unsigned long hfi_qp_lock(struct hfi_qp *qp)
	__acquires(RCU) __acquires(&qp->rvt.r_lock) __acquires(&qp->rvt.s_lock)
{
	unsigned long flags;

	rcu_read_lock();
	spin_lock_irqsave(&qp->rvt.r_lock, flags);
	spin_lock(&qp->rvt.s_lock);
	return flags;
}

static inline void hfi_qp_unlock(struct hfi_qp *qp, unsigned long flags)
	__releases(RCU) __releases(&qp->rvt.r_lock) __releases(&qp->rvt.s_lock)
{
	spin_unlock(&qp->rvt.s_lock);
	spin_unlock_irqrestore(&qp->rvt.r_lock, flags);
	rcu_read_unlock();
}

/* Whether the QP's state allows any of @what, which are flags such as RVT_POST_SEND_OK. */
static inline bool hfi_qp_may(const struct hfi_qp *qp, int what)
{
	return ib_rvt_state_ops[qp->rvt.state] & what;
}

static inline bool hfi_qp_is_reliable(const struct hfi_qp *qp)
{
	return qp->rvt.allowed_ops == IB_OPCODE_RC;
}

static inline bool hfi_qp_is_datagram(const struct hfi_qp *qp)
{
	return qp->rvt.allowed_ops == IB_OPCODE_UD;
}

/* The packets that @length bytes take on a connection. */
static inline u32 hfi_qp_packets(struct hfi_qp *qp, u32 length)
{
	return rvt_div_round_up_mtu(&qp->rvt, length) ?: 1;
}

static inline struct hfi_request *hfi_sq_entry(const struct hfi_sq *sq, u32 index)
{
	return sq->ring + (size_t)(index & sq->mask) * sq->stride;
}

/* Whether hfi_sq_settle() has anything to do. */
static inline bool hfi_sq_unsettled(const struct hfi_qp *qp)
{
	const struct hfi_sq *sq = &qp->sq;

	if (sq->completed != sq->finished || sq->tell_drained)
		return true;
	return sq->finished != sq->posted &&
	       (hfi_sq_entry(sq, sq->finished)->status || hfi_qp_may(qp, RVT_FLUSH_SEND));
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

static inline bool hfi_lid_is_multicast(u32 lid)
{
	return lid >= be16_to_cpu(IB_MULTICAST_LID_BASE) && lid < be16_to_cpu(IB_LID_PERMISSIVE);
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
	return lid && lid - hfi_path_bits(port, lid) == READ_ONCE(port->config.lid);
}

static inline void hfi_count(struct hfi_traffic *traffic, u32 dlid)
{
	atomic64_inc(hfi_lid_is_multicast(dlid) ? &traffic->multicast : &traffic->unicast);
}

/* cq.c */
void hfi_cq_filter_errors(struct ib_cq *ibcq);

/* headers.c */
bool hfi_headers_parse(struct hfi_headers *h, const struct hfi_received *packet);
u32 hfi_headers_build(const struct hfi_headers *h, __be32 *words);

/* mr.c */
bool hfi_span_check(struct hfi_span span);
bool hfi_span_write(struct hfi_span span, const void *data, u32 length);
bool hfi_span_gather(struct hfi_span span, struct hfi_outbound *out);
u64 *hfi_span_word(struct hfi_span span);
void hfi_segments_release(struct hfi_segment *segments, u32 count);
bool hfi_region_register(struct ib_pd *pd, u32 key, u64 iova, int access);
bool hfi_region_invalidate(struct ib_pd *pd, u32 key);
struct ib_mr *hfi_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access,
			      struct ib_dmah *dmah, struct ib_udata *udata);
struct ib_mr *hfi_alloc_mr(struct ib_pd *pd, enum ib_mr_type type, u32 pages);

/* qp.c */
void hfi_qp_hooks_init(struct rvt_driver_provided *hooks);
int hfi_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata);
int hfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata);
int hfi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init);
int hfi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata);
void hfi_qp_fail(struct hfi_qp *qp, enum ib_wc_status receive_status);
void hfi_qp_complete(struct hfi_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited);

/* path.c */
bool hfi_pkey_admits(struct hfi_ibport *ibport, u32 index, u16 pkey);
bool hfi_gid_is_own(struct hfi_ibport *ibport, const union ib_gid *gid);
bool hfi_path_admits(struct hfi_qp *qp, struct hfi_ibport *ibport, const struct hfi_headers *h);
void hfi_path_migrate(struct hfi_qp *qp);

/* trap.c */
void hfi_report_key(struct hfi_ibport *ibport, const struct hfi_headers *h, bool qkey);

/* post.c */
int hfi_post_send(struct ib_qp *ibqp, const struct ib_send_wr *wr, const struct ib_send_wr **bad);

/* sq.c */
enum hfi_step hfi_sq_step(struct hfi_qp *qp);
void hfi_sq_finish(struct hfi_sq *sq);
void hfi_sq_settle(struct hfi_qp *qp);
void hfi_sq_fail(struct hfi_qp *qp, enum ib_wc_status status);

/* requester.c */
bool hfi_requester_may_start(struct hfi_qp *qp, const struct hfi_request *request);
bool hfi_requester_may_send(struct hfi_qp *qp, const struct hfi_request *request);
void hfi_requester_await(struct hfi_qp *qp);
void hfi_requester_receive(struct hfi_qp *qp, const struct hfi_headers *h);
void hfi_requester_timeout(struct rvt_qp *rvt, u32 psn, int wait);

/* rq.c */
enum hfi_verdict hfi_rq_take(struct hfi_qp *qp);
struct hfi_span hfi_rq_span(struct hfi_qp *qp, u32 offset);
void hfi_rq_complete(struct hfi_qp *qp, const struct hfi_headers *h, struct ib_wc *wc);
u32 hfi_rq_empty(struct hfi_qp *qp, bool complete);
int hfi_post_recv(struct ib_qp *ibqp, const struct ib_recv_wr *wr, const struct ib_recv_wr **bad);

/* message.c */
enum hfi_verdict hfi_message_receive(struct hfi_qp *qp, const struct hfi_headers *h);
void hfi_unreliable_receive(struct hfi_qp *qp, const struct hfi_headers *h);

/* responder.c */
void hfi_responder_receive(struct hfi_qp *qp, const struct hfi_headers *h);
enum hfi_step hfi_responder_step(struct hfi_qp *qp);
void hfi_responder_close(struct hfi_qp *qp);

/* datagram.c */
void hfi_datagram_receive(struct hfi_qp *qp, struct hfi_ibport *ibport,
			  const struct hfi_headers *h);

/* inbound.c */
u16 hfi_deliver(struct hfi_ibport *ibport, const struct hfi_received *packet, struct hfi_run *run);
void hfi_run_end(struct hfi_ibport *ibport, struct hfi_run *run);

/* outbound.c */
enum hfi_step hfi_transmit(struct hfi_qp *qp, struct hfi_outbound *out);
void hfi_transmit_kick(struct hfi_qp *qp);
void hfi_qp_landed(struct hfi_qp *qp);

/* schedule.c */
int hfi_scheduler_init(struct hfi_ibport *ibport);
int hfi_loop_queue(struct hfi_ibport *ibport, const struct hfi_packet *packet,
		   hfi_sdma_done_t *done, void *owner, void *cookie);
bool hfi_port_claim(struct hfi_ibport *ibport);
void hfi_port_serve(struct hfi_ibport *ibport);
enum hfi_wait hfi_qp_progress(struct hfi_qp *qp);
bool hfi_qp_schedule(struct rvt_qp *rvt);
void hfi_qp_unschedule(struct hfi_qp *qp);

/* rings.c */
int hfi_mmap(struct ib_ucontext *context, struct vm_area_struct *vma);
int hfi_offer_receives(struct rvt_qp *qp, struct ib_udata *udata);
int hfi_resize_cq(struct ib_cq *ibcq, unsigned int entries, struct ib_udata *udata);
int hfi_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		   struct ib_udata *udata);

#endif
