/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The RC, XRC, DC, UC and UD transport engine.
 *
 * It knows no family's descriptors and no link layer. A model embeds a struct
 * tp_qp, feeds it work requests and packets, and is called back through struct
 * tp_ops for everything that depends on the hardware.
 */
#ifndef WEFT_SIM_TRANSPORT_TRANSPORT_H
#define WEFT_SIM_TRANSPORT_TRANSPORT_H

#include "sched.h"
#include "transport/wire.h"

#define TP_MAX_SGES 64
#define TP_MAX_INLINE 1024
#define TP_MAX_READS 128
#define TP_RNR_FOREVER 7

enum tp_state {
	TP_RESET,
	TP_INIT,
	TP_RTR,
	TP_RTS,
	TP_DRAINING,
	TP_SQD,
	TP_SQE,
	TP_ERROR,
};

enum tp_migration {
	TP_MIGRATED,
	TP_REARM,
	TP_ARMED,
};

/* Local reading needs no right. */
enum tp_access {
	TP_LOCAL_READ = 0,
	TP_LOCAL_WRITE = BIT(0),
	TP_REMOTE_READ = BIT(1),
	TP_REMOTE_WRITE = BIT(2),
	TP_REMOTE_ATOMIC = BIT(3),
	TP_RECEIVE = BIT(4), /* a local write into a receive request's buffer */
	TP_ATOMIC_FETCH = BIT(5), /* the read with which a remote atomic begins */
};

static inline bool tp_access_writes(enum tp_access access)
{
	return access & (TP_LOCAL_WRITE | TP_REMOTE_WRITE | TP_REMOTE_ATOMIC | TP_RECEIVE);
}

enum tp_status {
	TP_SUCCESS,
	TP_LOCAL_LENGTH_ERROR,
	TP_LOCAL_OPERATION_ERROR,
	TP_LOCAL_PROTECTION_ERROR,
	TP_FLUSHED,
	TP_BAD_RESPONSE,
	TP_REMOTE_INVALID_REQUEST,
	TP_REMOTE_ACCESS_ERROR,
	TP_REMOTE_OPERATION_ERROR,
	TP_RETRY_EXCEEDED,
	TP_RNR_RETRY_EXCEEDED,
	TP_LOCAL_ACCESS_ERROR, /* a send asked to invalidate a key that it may not */
	TP_KEY_ERROR, /* a local request could not register, bind or invalidate */
};

enum tp_event {
	TP_EVENT_ESTABLISHED, /* the first packet arrived in RTR */
	TP_EVENT_DRAINED,
	TP_EVENT_MIGRATED, /* the model must now use the alternate path */
	TP_EVENT_INVALID_REQUEST,
	TP_EVENT_ACCESS_ERROR,
	TP_EVENT_QKEY_MISMATCH,
	TP_EVENT_FATAL, /* from tp_abort() */
	TP_EVENT_FLUSHED, /* the QP entered the error state, and has completed all it held */
};

/* What the engine sees and the model cannot. */
enum tp_counter {
	TP_COUNT_RETRANSMITS,
	TP_COUNT_TIMEOUTS,
	TP_COUNT_RNR_NAKS_RECEIVED,
	TP_COUNT_SEQUENCE_NAKS_RECEIVED,
	TP_COUNT_DUPLICATES,
	TP_COUNT_OUT_OF_SEQUENCE,
	TP_COUNT_NO_RECEIVE, /* a message found no receive request */
	TP_NUM_COUNTERS
};

enum tp_opcode {
	TP_WR_SEND,
	TP_WR_WRITE,
	TP_WR_READ,
	TP_WR_COMPARE_SWAP,
	TP_WR_FETCH_ADD,
	TP_WR_NOP,
	TP_WR_RAW, /* the data is a whole packet, with headers written by software */
	TP_WR_LOCAL, /* sends nothing: @execute_local runs it, once and in its turn */
};

struct tp_sge {
	u64 address; /* if @is_inline, an offset in the request's inline data */
	u32 len;
	u32 key;
	bool is_inline;
};

struct tp_send {
	/* The model fills these, which start zeroed. */
	enum tp_opcode opcode;
	enum tp_status status; /* to fail in its turn, if the descriptor is bad */
	bool fence; /* waits for earlier reads and atomics; a local request for everything */
	bool solicited;
	bool has_immediate;
	bool invalidates; /* a send that has the peer invalidate @rkey */
	u32 immediate;
	u64 remote_address;
	u32 rkey;
	u64 swap_add;
	u64 compare;
	u32 remote_qpn; /* for UD and DC */
	u32 qkey;
	u32 xrc_srqn;
	u64 dc_key;
	bool reconnects; /* DC: has another target than the last, so it waits for everything */
	bool inline_response; /* a response of one packet goes to @inline_data, and not to memory */
	u32 num_sges;
	u64 cookie[8]; /* whatever the model needs to address and to complete it */

	/* The engine's */
	STAILQ_ENTRY(tp_send) entry;
	bool started;
	u64 len;
	u64 first_psn;
	u64 end_psn;

	/* The model fills as much of these as it needs. */
	struct tp_sge sges[TP_MAX_SGES];
	u8 inline_data[TP_MAX_INLINE];
};

struct tp_recv {
	u64 cookie;
	enum tp_status status; /* to fail when a send arrives, if the descriptor is bad */
	bool inlined; /* the engine's: the data is still in the packet, for the completion */
	u32 num_sges;
	struct tp_sge sges[TP_MAX_SGES];
};

/* A packet that the model has matched to a QP. */
struct tp_arrival {
	struct tp_header header;
	const void *grh; /* NULL if it has none */
	const void *link; /* the model's, handed back with the completion */
};

struct tp_qp;

/**
 * struct tp_ops - what the engine asks of a model
 * @fetch_send: takes the next posted send request; false if there is none
 * @fetch_recv: takes the next posted receive request; false if there is none
 * @complete_send: called for every request in order, signaled or not
 * @complete_recv: @last is the packet that ended the message, or NULL in an error
 * @check: whether the key allows this access to the whole range
 * @copy: moves bytes to or from memory, as @access implies, if the key allows it
 * @transmit: sends and frees a packet that starts with the BTH; @wr is NULL in a response
 * @event: see enum tp_event
 * @execute_local: runs a TP_WR_LOCAL request; needed only by a model that makes them
 * @invalidate: does what a peer's send asks, or refuses; without it such sends are invalid
 * @congested: optional; while it is true the QP sends only acknowledgements, until tp_wake()
 * @count: optional
 * @has_srq: whether an XRC request may use the SRQ that resp.xrc_srqn names
 * @page_fault: optional; whether the last @check or @copy failed only for an absent page. The
 *	model then calls tp_page_fault_done() in time. @wr is NULL in the responder.
 *
 * None may call into the engine, except for tp_abort().
 */
struct tp_ops {
	bool (*fetch_send)(struct tp_qp *qp, struct tp_send *wr);
	bool (*fetch_recv)(struct tp_qp *qp, struct tp_recv *wr);
	void (*complete_send)(struct tp_qp *qp, const struct tp_send *wr);
	void (*complete_recv)(struct tp_qp *qp, const struct tp_recv *wr, enum tp_status status,
			      u32 len, const struct tp_arrival *last);
	bool (*check)(struct tp_qp *qp, u32 key, u64 address, u64 len, enum tp_access access);
	bool (*copy)(struct tp_qp *qp, u32 key, u64 address, void *buf, u32 len,
		     enum tp_access access);
	void (*transmit)(struct tp_qp *qp, struct packet *packet, const struct tp_send *wr);
	void (*event)(struct tp_qp *qp, enum tp_event event);
	enum tp_status (*execute_local)(struct tp_qp *qp, const struct tp_send *wr);
	bool (*invalidate)(struct tp_qp *qp, u32 key);
	bool (*congested)(struct tp_qp *qp);
	void (*count)(struct tp_qp *qp, enum tp_counter counter);
	bool (*has_srq)(struct tp_qp *qp);
	bool (*page_fault)(struct tp_qp *qp, const struct tp_send *wr);
};

/* The model may change these at any time, except @mtu once the QP has reached RTR. */
struct tp_attr {
	u32 qpn;
	u32 remote_qpn;
	u32 qkey;
	u32 mtu; /* in bytes */
	u64 max_message;
	u32 access; /* the remote operations allowed */
	u32 max_reads; /* reads and atomics in flight, at most TP_MAX_READS */
	u32 max_remote_reads;
	u8 ack_timeout; /* this and the next in InfiniBand's encodings */
	u8 min_rnr_timer;
	u8 retries;
	u8 rnr_retries;
	enum tp_migration migration;
	bool explicit_acks; /* a response with data acknowledges no send or write */
	u32 max_inline_recv; /* a message of up to so many bytes may go into its completion */
};

/* PSNs are kept in 64 bits, so that they never wrap; the wire carries the low 24. */
struct tp_requester {
	STAILQ_HEAD(, tp_send) queue; /* fetched and not yet completed */
	struct tp_send *current; /* the one to send from; NULL to fetch another */
	u64 unacked_psn;
	u64 send_psn; /* goes back in a retry */
	u64 fresh_psn; /* the first never sent */
	u32 reads;
	u8 retries_used;
	u8 rnr_retries_used;
	bool recovering; /* has gone back, and nothing has been acknowledged since */
	bool faulted; /* waits for a page */
	u32 dc_connection;
	u64 dc_first_psn;
	struct work work;
	struct timer ack_timer;
	struct timer rnr_timer;
};

struct tp_reply;

struct tp_responder {
	u64 expected_psn;
	u32 msn;
	bool established;
	bool nak_sent; /* packets beyond the expected one are dropped in silence */
	u32 xrc_srqn; /* of the request that is being executed or answered */

	/* The message in progress */
	u32 message; /* TP_IS_SEND, TP_IS_WRITE or 0 */
	u64 received;
	struct tp_sge target; /* of a write */
	bool has_recv;
	struct tp_recv recv;

	/* Reads and atomics, kept for replay: a ring of TP_MAX_READS */
	struct tp_reply *replies;
	u64 replies_made;
	u64 replies_sent;
	struct work work;

	/* An acknowledgement that waits behind them */
	bool ack_waiting;
	u8 ack_syndrome;
	u64 ack_psn;
	bool failing; /* it is a fatal NAK */
	bool failure_reported;
};

struct tp_qp {
	const struct tp_ops *ops;
	enum tp_service service;
	enum tp_state state;
	struct tp_attr attr;
	struct tp_requester req;
	struct tp_responder resp;
	struct work abort;
};

/* Starts a QP in the INIT state. */
void tp_init(struct tp_qp *qp, enum tp_service service, const struct tp_ops *ops);

/* Takes it back to RESET, dropping its requests without completions. It may then be freed. */
void tp_reset(struct tp_qp *qp);

void tp_ready_to_receive(struct tp_qp *qp, u32 psn);
void tp_ready_to_send(struct tp_qp *qp, u32 psn);

/* From RTS: finishes the requests that have started, then stops in SQD. */
void tp_drain(struct tp_qp *qp);

/* From SQD or SQE back to RTS. */
void tp_resume(struct tp_qp *qp);

/* Enters the error state, and flushes both queues. */
void tp_fail(struct tp_qp *qp);

/* The same a little later, for an error that no completion can report. @why is for the log. */
void tp_abort(struct tp_qp *qp, const char *device, const char *why);

/* Looks for newly posted requests: sends them, or in an error state flushes them. */
void tp_kick(struct tp_qp *qp);

/* The link has room again. */
void tp_wake(struct tp_qp *qp);

/* The access that ended in a page fault is worth trying again. */
void tp_page_fault_done(struct tp_qp *qp);

void tp_receive(struct tp_qp *qp, const struct tp_arrival *arrival);

#endif
