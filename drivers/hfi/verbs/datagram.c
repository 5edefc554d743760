// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving on UD and on the two management QPs. Anybody can send to these, so
 * nothing that a packet holds is an error for them.
 */
#include <rdma/ib_mad.h>

#include "transport.h"

/* Returns the index of the P_Key under which the QP takes the packet, or -1. */
static int hfi_datagram_partition(struct hfi_qp *qp, struct hfi_ibport *ibport, u16 pkey)
{
	int own = qp->rvt.s_pkey_index;

	if (qp->rvt.ibqp.qp_type == IB_QPT_SMI)
		return 0;
	if (qp->rvt.ibqp.qp_type == IB_QPT_UD)
		return hfi_pkey_admits(ibport, own, pkey) ? own : -1;

	for (int index = 0; index < HFI_PKEYS; index++)
		if (hfi_pkey_admits(ibport, index, pkey))
			return index;
	return -1;
}

/* A receive begins with room for a GRH, whether the packet has one or not. */
static enum hfi_verdict hfi_datagram_place(struct hfi_qp *qp, const struct hfi_headers *h)
{
	enum hfi_verdict verdict = hfi_rq_take(qp);

	if (verdict)
		return verdict;
	if (IB_GRH_BYTES + h->length > qp->message.capacity)
		return HFI_RECEIVE_TOO_SHORT;
	if (!hfi_span_write(hfi_rq_span(qp, 0), h->grh, h->grh ? IB_GRH_BYTES : 0) ||
	    !hfi_span_write(hfi_rq_span(qp, IB_GRH_BYTES), h->payload, h->length))
		return HFI_RECEIVE_FAULTY;
	return HFI_ACCEPTED;
}

void hfi_datagram_receive(struct hfi_qp *qp, struct hfi_ibport *ibport,
			  const struct hfi_headers *h)
{
	int pkey_index = hfi_datagram_partition(qp, ibport, h->pkey);
	enum ib_qp_type type = qp->rvt.ibqp.qp_type;
	bool to_own_lid = hfi_lid_is_own(ibport->port, h->dlid);
	struct ib_wc wc = {
		.byte_len = IB_GRH_BYTES + h->length,
		.src_qp = h->source_qpn,
		.wc_flags = h->grh ? IB_WC_GRH : 0,
		.pkey_index = pkey_index,
		.dlid_path_bits = to_own_lid ? hfi_path_bits(ibport->port, h->dlid) : 0,
	};
	enum hfi_verdict verdict = HFI_MALFORMED;

	if (hfi_qp_ibport(qp) != ibport)
		return;
	if (pkey_index < 0 || (type != IB_QPT_SMI && h->qkey != qp->rvt.qkey)) {
		hfi_report_key(ibport, h, pkey_index >= 0);
		return;
	}

	if (type == IB_QPT_UD || h->length == IB_MGMT_MAD_SIZE)
		verdict = hfi_datagram_place(qp, h);
	if (verdict == HFI_ACCEPTED)
		hfi_rq_complete(qp, h, &wc);
	else if (verdict == HFI_RECEIVE_FAULTY)
		hfi_qp_fail(qp, IB_WC_LOC_PROT_ERR);
	else if (type == IB_QPT_SMI)
		ibport->rvp.n_vl15_dropped++;
}
