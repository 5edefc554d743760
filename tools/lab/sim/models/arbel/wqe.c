// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Between work queues and the transport engine: descriptors in, completions out.
 * Programs write descriptors, doorbells and records, so no fault here is a violation.
 */
#include "models/arbel/hca.h"

#define MAX_WQE_UNITS (MAX_WQE_SIZE / ARBEL_WQE_UNIT)
#define LONGEST_SEGMENT BIT(31)

/* Beside a receive WQE's address, in its cookie */
#define RECV_SIGNALED BIT_ULL(32)

static_assert(MAX_WQE_UNITS <= TP_MAX_SGES && MAX_WQE_SIZE <= TP_MAX_INLINE);

struct send_cookie {
	u32 address;
	u32 flags;
	u8 opcode;
	struct arbel_av av;
};
static_assert(sizeof(struct send_cookie) <= sizeof(((struct tp_send *)0)->cookie));

/* The part of a WQE that has not been parsed yet. */
struct cursor {
	const u8 *at;
	u32 left;
};

static const u8 syndromes[] = {
	[TP_LOCAL_LENGTH_ERROR] = ARBEL_SYNDROME_LOCAL_LENGTH,
	[TP_LOCAL_OPERATION_ERROR] = ARBEL_SYNDROME_LOCAL_QP_OP,
	[TP_LOCAL_PROTECTION_ERROR] = ARBEL_SYNDROME_LOCAL_PROTECTION,
	[TP_FLUSHED] = ARBEL_SYNDROME_FLUSHED,
	[TP_BAD_RESPONSE] = ARBEL_SYNDROME_BAD_RESPONSE,
	[TP_REMOTE_INVALID_REQUEST] = ARBEL_SYNDROME_REMOTE_INVALID,
	[TP_REMOTE_ACCESS_ERROR] = ARBEL_SYNDROME_REMOTE_ACCESS,
	[TP_REMOTE_OPERATION_ERROR] = ARBEL_SYNDROME_REMOTE_OP,
	[TP_RETRY_EXCEEDED] = ARBEL_SYNDROME_RETRY,
	[TP_RNR_RETRY_EXCEEDED] = ARBEL_SYNDROME_RNR_RETRY,
};

static const void *take(struct cursor *cursor, u32 len)
{
	const void *segment = cursor->at;

	if (len > cursor->left)
		return NULL;
	cursor->at += len;
	cursor->left -= len;
	return segment;
}

static u32 wqe_address(const struct work_queue *queue, u16 counter)
{
	return queue->base + (counter & (queue->size - 1)) * queue->stride;
}

static bool links_to(const struct arbel_wqe_header *header, u32 address)
{
	return (be32toh(header->next) & ARBEL_NEXT_ADDRESS) == address;
}

static bool read_wqe(struct qp *qp, u32 address, void *wqe, u32 len)
{
	u64 high = (u64)be32toh(qp->context.wqe_base_hi) << 32;

	if (mr_copy(qp->hca, qp->pd, be32toh(qp->context.wqe_lkey), high | address, wqe, len,
		    TP_LOCAL_READ))
		return true;
	qp_fatal(qp, "a WQE is outside its region");
	return false;
}

static struct tp_sge pointer_sge(const struct arbel_data_segment *segment)
{
	return (struct tp_sge){
		.address = be64toh(segment->address),
		.len = be32_get(segment->length, ARBEL_DATA_LENGTH) ?: LONGEST_SEGMENT,
		.key = be32toh(segment->lkey),
	};
}

static bool parse_gather(struct cursor *cursor, struct tp_send *wr)
{
	u32 inlined = 0;

	while (cursor->left) {
		const struct arbel_inline_segment *segment = (const void *)cursor->at;
		u32 len = be32_get(segment->length, ARBEL_DATA_LENGTH);
		struct tp_sge *sge = &wr->sges[wr->num_sges++];

		if (!(be32toh(segment->length) & ARBEL_DATA_INLINE)) {
			*sge = pointer_sge(take(cursor, sizeof(struct arbel_data_segment)));
			continue;
		}

		*sge = (struct tp_sge){ .address = inlined, .len = len, .is_inline = true };
		if (!take(cursor, ALIGN(sizeof(*segment) + len, ARBEL_WQE_UNIT)))
			return false;
		memcpy(wr->inline_data + inlined, segment->data, len);
		inlined += len;
	}
	return true;
}

static bool parse_datagram(struct qp *qp, struct cursor *cursor, struct tp_send *wr)
{
	const struct arbel_ud_segment *segment = take(cursor, sizeof(*segment));
	struct send_cookie *cookie = (struct send_cookie *)wr->cookie;
	bool same_port;

	if (!segment)
		return false;

	cookie->av = segment->av;
	wr->remote_qpn = be32_get(segment->remote_qpn, ARBEL_NUMBER);
	wr->qkey = be32toh(segment->qkey);

	same_port = !be32_get(segment->av.port_pd ^ qp->context.path.port_pkey, ARBEL_PATH_PORT);
	return be32_get(segment->av.port_pd, ARBEL_AV_PD) == qp->pd &&
	       (same_port || !(be32toh(qp->hca->setup.flags) & ARBEL_INIT_HCA_AV_PORT_CHECK));
}

/* @enable is the bit of the context that lets the requester do this. */
static bool parse_remote(struct qp *qp, struct cursor *cursor, struct tp_send *wr, u32 enable)
{
	const struct arbel_remote_segment *remote = take(cursor, sizeof(*remote));
	const struct arbel_atomic_segment *atomic;

	if (!remote || !(be32toh(qp->context.requester) & enable))
		return false;
	wr->remote_address = be64toh(remote->address);
	wr->rkey = be32toh(remote->rkey);
	if (enable != ARBEL_QPC_ATOMIC)
		return true;

	atomic = take(cursor, sizeof(*atomic));
	if (!atomic)
		return false;
	wr->swap_add = be64toh(atomic->swap_add);
	wr->compare = be64toh(atomic->compare);
	return true;
}

/* Parses the segments between the header and the data. */
static bool parse_operation(struct qp *qp, u8 opcode, struct cursor *cursor, struct tp_send *wr)
{
	switch (opcode) {
	case ARBEL_WQE_NOP:
		wr->opcode = TP_WR_NOP;
		cursor->left = 0;
		return true;
	case ARBEL_WQE_SEND:
	case ARBEL_WQE_SEND_IMM:
		wr->opcode = qp->service == ARBEL_SERVICE_MLX ? TP_WR_RAW : TP_WR_SEND;
		wr->has_immediate = opcode == ARBEL_WQE_SEND_IMM;
		return qp->service != ARBEL_SERVICE_UD || parse_datagram(qp, cursor, wr);
	case ARBEL_WQE_WRITE:
	case ARBEL_WQE_WRITE_IMM:
		wr->opcode = TP_WR_WRITE;
		wr->has_immediate = opcode == ARBEL_WQE_WRITE_IMM;
		return parse_remote(qp, cursor, wr, ARBEL_QPC_WRITE);
	case ARBEL_WQE_READ:
		wr->opcode = TP_WR_READ;
		return parse_remote(qp, cursor, wr, ARBEL_QPC_READ);
	case ARBEL_WQE_CMP_SWAP:
	case ARBEL_WQE_FETCH_ADD:
		wr->opcode = opcode == ARBEL_WQE_FETCH_ADD ? TP_WR_FETCH_ADD : TP_WR_COMPARE_SWAP;
		return parse_remote(qp, cursor, wr, ARBEL_QPC_ATOMIC);
	default:
		return false;
	}
}

static bool parse_send(struct qp *qp, struct wqe_link link, const struct arbel_wqe_header *header,
		       struct tp_send *wr)
{
	struct cursor cursor = { (const u8 *)(header + 1), (link.units - 1) * ARBEL_WQE_UNIT };
	struct send_cookie *cookie = (struct send_cookie *)wr->cookie;

	cookie->opcode = link.opcode;
	cookie->flags = be32toh(header->flags);
	wr->fence = link.fence;
	wr->solicited = cookie->flags & ARBEL_WQE_SOLICITED;
	wr->immediate = be32toh(header->immediate);

	qp->chained = (struct wqe_link){
		.valid = links_to(header, wqe_address(&qp->sq, qp->sq.fetched)),
		.fence = be32toh(header->next_size) & ARBEL_NEXT_FENCE,
		.opcode = be32_get(header->next, ARBEL_NEXT_OPCODE),
		.units = be32_get(header->next_size, ARBEL_NEXT_SIZE),
	};
	return parse_operation(qp, link.opcode, &cursor, wr) && parse_gather(&cursor, wr);
}

/* Links are never cleared, so only the doorbells say how many WQEs there are. */
static bool fetch_send(struct tp_qp *tp, struct tp_send *wr)
{
	struct send_cookie *cookie = (struct send_cookie *)wr->cookie;
	struct arbel_wqe_header wqe[MAX_WQE_UNITS] __aligned(8);
	struct qp *qp = to_qp(tp);
	struct work_queue *sq = &qp->sq;
	struct wqe_link *doorbell = &qp->doorbells[sq->fetched & (sq->size - 1)];
	struct wqe_link link = doorbell->valid ? *doorbell : qp->chained;
	bool flushing = tp->state == TP_ERROR || tp->state == TP_SQE;
	u32 len = link.units * ARBEL_WQE_UNIT;
	bool readable = !flushing && link.valid && len && len <= min(sq->stride, sizeof(wqe));

	cookie->address = wqe_address(sq, sq->fetched);
	if (sq->fetched == qp->rung || (readable && !read_wqe(qp, cookie->address, wqe, len)))
		return false;

	sq->fetched++;
	doorbell->valid = false;
	if (!readable || !parse_send(qp, link, wqe, wr))
		wr->status = TP_LOCAL_OPERATION_ERROR;
	return true;
}

void send_doorbell(struct hca *hca, u32 uar, u32 batch, u32 queue)
{
	struct qp *qp = object_find(hca, OBJECT_QP, FIELD_GET(ARBEL_SEND_DB_QPN, queue));
	u16 first = FIELD_GET(ARBEL_SEND_DB_FIRST, batch);
	u16 end = first + FIELD_GET(ARBEL_SEND_DB_COUNT, batch);
	u32 recorded;

	if (!qp || be32_get(qp->context.uar, ARBEL_NUMBER) != uar)
		return;

	if (first != qp->rung || end == first || (u16)(end - qp->sq.fetched) > qp->sq.size) {
		qp_fatal(qp, "a doorbell is out of step with the send queue");
		return;
	}

	/* The chip falls back on the record when it has no room for a doorbell. */
	if (!dbrec_read(hca, &qp->sq.dbrec, &recorded) || (s16)(recorded - end) < 0) {
		qp_fatal(qp, "a doorbell is ahead of its record");
		return;
	}

	qp->doorbells[first & (qp->sq.size - 1)] = (struct wqe_link){
		.valid = true,
		.fence = batch & ARBEL_SEND_DB_FENCE,
		.opcode = FIELD_GET(ARBEL_SEND_DB_OPCODE, batch),
		.units = FIELD_GET(ARBEL_SEND_DB_SIZE, queue),
	};
	qp->rung = end;
	tp_kick(&qp->tp);
}

/* The list ends at its marker or with the WQE; the size in the header is not used. */
void recv_parse(const void *wqe, u32 len, u32 address, struct tp_recv *wr)
{
	const struct arbel_wqe_header *header = wqe;
	struct cursor cursor = { (const u8 *)(header + 1), len - sizeof(*header) };
	const struct arbel_data_segment *segment;

	wr->cookie = address | (be32toh(header->flags) & ARBEL_WQE_SIGNALED ? RECV_SIGNALED : 0);
	wr->num_sges = 0;
	while ((segment = take(&cursor, sizeof(*segment))) &&
	       be32toh(segment->lkey) != ARBEL_LKEY_END)
		wr->sges[wr->num_sges++] = pointer_sge(segment);
}

static bool fetch_own_recv(struct qp *qp, struct tp_recv *wr)
{
	struct arbel_wqe_header wqe[MAX_WQE_UNITS] __aligned(8);
	struct work_queue *rq = &qp->rq;
	u32 address = wqe_address(rq, rq->fetched), len = min(rq->stride, sizeof(wqe));
	u32 posted;

	if (!dbrec_read(qp->hca, &rq->dbrec, &posted) || (u16)(posted - rq->fetched) > rq->size) {
		qp_fatal(qp, "bad receive doorbell record");
		return false;
	}
	if ((u16)posted == rq->fetched)
		return false;

	wr->cookie = address;
	if (qp->tp.state != TP_ERROR) {
		if (!read_wqe(qp, address, wqe, len))
			return false;
		if (!links_to(wqe, wqe_address(rq, rq->fetched + 1))) {
			qp_fatal(qp, "a receive WQE is not linked to the next");
			return false;
		}
		recv_parse(wqe, len, address, wr);
	}
	rq->fetched++;
	return true;
}

static bool fetch_recv(struct tp_qp *tp, struct tp_recv *wr)
{
	struct qp *qp = to_qp(tp);

	if (!qp->srq)
		return fetch_own_recv(qp, wr);
	return tp->state != TP_ERROR && srq_fetch(qp->hca, qp->srq, wr);
}

/* An error wakes a consumer that asked only for solicited completions. */
static void complete(struct qp *qp, struct cq *cq, struct arbel_cqe *cqe, bool solicited)
{
	cqe->qpn = htobe32(qp->object.number);
	if (!cq_push(qp->hca, cq, cqe, solicited || cqe->opcode >= ARBEL_CQE_RECV_ERROR))
		qp_fatal(qp, "its CQ has failed");
}

static void complete_send(struct tp_qp *tp, const struct tp_send *wr)
{
	const struct send_cookie *cookie = (const struct send_cookie *)wr->cookie;
	struct arbel_cqe cqe = { .wqe = htobe32(cookie->address) };
	struct qp *qp = to_qp(tp);

	if (wr->status != TP_SUCCESS) {
		cqe.opcode = ARBEL_CQE_SEND_ERROR;
		cqe.error.syndrome = syndromes[wr->status];
	} else if (cookie->flags & ARBEL_WQE_SIGNALED ||
		   be32toh(qp->context.requester) & ARBEL_QPC_SIGNAL_ALL) {
		cqe.opcode = cookie->opcode;
		cqe.direction = ARBEL_CQE_SEND;
		cqe.length = htobe32(wr->len);
	} else {
		return;
	}
	complete(qp, qp->sq.cq, &cqe, false);
}

static void describe_source(struct qp *qp, const struct tp_arrival *arrival, struct arbel_cqe *cqe)
{
	const struct ib_port *port = path_port(qp->hca, qp->context.path.port_pkey);
	const struct tp_header *header = &arrival->header;
	const struct ib_lrh *lrh = arrival->link;
	bool datagram = header->service == TP_UD;

	cqe->source_qpn = htobe32(datagram ? header->source_qpn : qp->tp.attr.remote_qpn);
	cqe->sl = FIELD_PREP(ARBEL_CQE_SL, FIELD_GET(IB_LRH_SL, lrh->sl_next));
	cqe->slid = lrh->slid;
	if (port && ib_port_has_lid(port, be16toh(lrh->dlid)))
		cqe->grh_path_bits = be16toh(lrh->dlid) & ib_port_path_mask(port);
	if (datagram && arrival->grh)
		cqe->grh_path_bits |= ARBEL_PATH_GRH;

	cqe->immediate = htobe32(header->immediate);
	if (qp->service == ARBEL_SERVICE_MLX && header->dest_qpn == 1)
		cqe->immediate =
			be32_field(ARBEL_CQE_PKEY_INDEX, ib_port_find_pkey(port, header->pkey));
}

static void complete_recv(struct tp_qp *tp, const struct tp_recv *wr, enum tp_status status,
			  u32 len, const struct tp_arrival *last)
{
	struct arbel_cqe cqe = { .wqe = htobe32(wr->cookie) };
	struct qp *qp = to_qp(tp);

	if (status != TP_SUCCESS) {
		cqe.opcode = ARBEL_CQE_RECV_ERROR;
		cqe.error.syndrome = syndromes[status];
	} else if (wr->cookie & RECV_SIGNALED ||
		   be32toh(qp->context.responder) & ARBEL_QPC_SIGNAL_ALL) {
		cqe.opcode = FIELD_PREP(TP_OPCODE_SERVICE, tp->service) | last->header.operation;
		cqe.length = htobe32(len);
		describe_source(qp, last, &cqe);
	} else {
		return;
	}
	complete(qp, qp->rq.cq, &cqe, last && last->header.solicited);
}

/* An SRQ's buffers belong to its protection domain, which need not be the QP's. */
static u32 pd_for(const struct qp *qp, enum tp_access access)
{
	return access == TP_RECEIVE && qp->srq ? srq_pd(qp->srq) : qp->pd;
}

static bool check_access(struct tp_qp *tp, u32 key, u64 address, u64 len, enum tp_access access)
{
	struct qp *qp = to_qp(tp);

	return mr_check(qp->hca, pd_for(qp, access), key, address, len, access);
}

static bool copy(struct tp_qp *tp, u32 key, u64 address, void *buf, u32 len, enum tp_access access)
{
	struct qp *qp = to_qp(tp);

	return mr_copy(qp->hca, pd_for(qp, access), key, address, buf, len, access);
}

static void transmit(struct tp_qp *tp, struct packet *packet, const struct tp_send *wr)
{
	struct qp *qp = to_qp(tp);
	const struct send_cookie *cookie;

	if (tp->service != TP_UD) {
		link_send_connected(qp, packet);
		return;
	}

	cookie = (const struct send_cookie *)wr->cookie;
	if (qp->service == ARBEL_SERVICE_MLX)
		link_send_raw(qp, packet, cookie->flags);
	else
		link_send_datagram(qp, packet, &cookie->av);
}

static bool congested(struct tp_qp *tp)
{
	return pause_holds(&container_of(tp, struct qp, tp)->pause);
}

const struct tp_ops qp_transport_ops = {
	.fetch_send = fetch_send,
	.fetch_recv = fetch_recv,
	.complete_send = complete_send,
	.complete_recv = complete_recv,
	.check = check_access,
	.copy = copy,
	.transmit = transmit,
	.event = qp_event,
	.congested = congested,
};
