// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Between QPs and the port: addressing on the way out, and finding the QP on the way in. */
#include "models/ionic/rdma.h"

#define PKEY_MEMBERSHIP BIT(15)

/* The address handle that a datagram may use under this number, or NULL. */
const struct rdma_ah *rdma_datagram_ah(const struct rdma_qp *qp, u32 number)
{
	const struct rdma_ah *ah = rdma_find(qp->object.rdma, RDMA_AH, number);

	return ah && !ah->object.permanent && ah->pd == qp->pd ? ah : NULL;
}

void rdma_transmit(struct tp_qp *tp, struct packet *packet, const struct tp_send *wr)
{
	struct rdma_qp *qp = to_rdma_qp(tp);
	const struct rdma_ah *ah = qp->ah;

	/* A program may have destroyed the handle since its request was read. */
	if (tp->service == TP_UD)
		ah = rdma_datagram_ah(qp, ((const struct rdma_cookie *)wr->cookie)->ah);
	if (!ah) {
		free(packet);
		return;
	}

	roce_encapsulate(packet, &ah->path);
	rdma_count(qp, RDMA_TX_PACKETS, 1);
	rdma_count(qp, RDMA_TX_BYTES, packet->len);
	ionic_transmit(qp->object.rdma->ionic, packet);
}

static bool accepts(const struct rdma_qp *qp, const struct roce_parsed *frame)
{
	return qp->tp.state >= TP_RTR && qp->tp.state != TP_ERROR &&
	       frame->header.service == qp->service &&
	       (frame->header.pkey | PKEY_MEMBERSHIP) == ROCE_PKEY &&
	       (qp->service == TP_UD || roce_is_reply(frame, &qp->ah->path));
}

static void deliver(struct ionic_rdma *rdma, const struct roce_parsed *frame, u32 len)
{
	struct rdma_qp *qp = rdma_find(rdma, RDMA_QP, frame->header.dest_qpn);
	struct tp_arrival arrival = { .header = frame->header, .link = frame };
	u8 grh[TP_GRH_LEN];

	if (!qp || !accepts(qp, frame)) {
		rdma->counters[RDMA_STRAYS]++;
		return;
	}

	if (qp->service == TP_UD) {
		qp->tp.attr.mtu = roce_mtu(ionic_mtu(rdma->ionic));
		roce_grh(frame, grh);
		arrival.grh = grh;
	}
	rdma_count(qp, RDMA_RX_PACKETS, 1);
	rdma_count(qp, RDMA_RX_BYTES, len);
	tp_receive(&qp->tp, &arrival);
}

bool ionic_rdma_receive(struct ionic *ionic, struct packet *frame)
{
	struct ionic_rdma *rdma = ionic->rdma;
	struct roce_parsed parsed;

	switch (rdma->has_adminq ? roce_parse(frame, &parsed) : ROCE_OTHER_TRAFFIC) {
	case ROCE_OTHER_TRAFFIC:
		return false;
	case ROCE_MALFORMED:
		rdma->counters[RDMA_MALFORMED]++;
		break;
	case ROCE_BAD_ICRC:
		rdma->counters[RDMA_BAD_ICRCS]++;
		break;
	case ROCE_GOOD:
		deliver(rdma, &parsed, frame->len);
		break;
	}
	return true;
}
