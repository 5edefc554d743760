/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the engine's own files share. */
#ifndef WEFT_SIM_TRANSPORT_INTERNAL_H
#define WEFT_SIM_TRANSPORT_INTERNAL_H

#include "transport/transport.h"

/* Packets that a QP sends before others have their turn. */
#define TP_BURST 32

/* The 64-bit PSN nearest to @reference whose low bits are @psn. */
static inline u64 psn_extend(u32 psn, u64 reference)
{
	return reference + ((s32)((psn - (u32)reference) << 8) >> 8);
}

/* Far enough from zero that a PSN before the first one still compares as less. */
static inline u64 psn_initial(u32 psn)
{
	return BIT_ULL(32) | (psn & TP_PSN_MASK);
}

static inline u64 packets_for(const struct tp_qp *qp, u64 len)
{
	return len ? DIV_ROUND_UP(len, qp->attr.mtu) : 1;
}

static inline struct tp_header header_for(const struct tp_qp *qp, enum tp_operation operation,
					  u64 psn)
{
	return (struct tp_header){
		.service = qp->service,
		.operation = operation,
		.migrated = qp->attr.migration == TP_MIGRATED,
		.dest_qpn = qp->attr.remote_qpn,
		.psn = psn & TP_PSN_MASK,
	};
}

static inline bool congested(struct tp_qp *qp)
{
	return qp->ops->congested && qp->ops->congested(qp);
}

static inline bool page_fault(struct tp_qp *qp, const struct tp_send *wr)
{
	return qp->ops->page_fault && qp->ops->page_fault(qp, wr);
}

static inline void tally(struct tp_qp *qp, enum tp_counter counter)
{
	if (qp->ops->count)
		qp->ops->count(qp, counter);
}

/* qp.c */
u64 tp_sges_len(const struct tp_sge *sges, u32 count);
bool tp_sges_copy(struct tp_qp *qp, const struct tp_sge *sges, const u8 *inline_data, u64 offset,
		  u8 *buf, u32 len, enum tp_access access);
void tp_migrate(struct tp_qp *qp);

/* requester.c */
void tp_requester_init(struct tp_qp *qp);
void tp_requester_stop(struct tp_qp *qp);
void tp_requester_flush(struct tp_qp *qp);
void tp_requester_receive(struct tp_qp *qp, const struct tp_header *header);

/* responder.c */
void tp_responder_flush(struct tp_qp *qp);
void tp_responder_receive(struct tp_qp *qp, const struct tp_arrival *arrival);

/* reply.c */
void tp_reply_init(struct tp_qp *qp);
void tp_reply_stop(struct tp_qp *qp);
bool tp_reply_has_room(const struct tp_qp *qp);
void tp_reply_read(struct tp_qp *qp, const struct tp_header *request, u64 psn);
void tp_reply_atomic(struct tp_qp *qp, u64 original, u64 psn);
void tp_reply_again(struct tp_qp *qp, const struct tp_header *request, u64 psn);
void tp_reply_ack(struct tp_qp *qp, enum tp_ack_kind kind, u8 value, u64 psn);
void tp_reply_fatal(struct tp_qp *qp, enum tp_nak nak, u64 psn, bool reported);

#endif
