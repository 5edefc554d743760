// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Receiving on UD and on the two management QPs. Anybody can send to these, so
 * nothing that a packet holds is an error for them.
 */
#include <rdma/ib_mad.h>

#include "qp.h"

/* Returns the index of the P_Key under which the QP takes the packet, or -1. */
static int hfi_ud_pkey_index(const struct hfi_qp *qp, const struct hfi_port *port, u16 pkey)
{
	int own = qp->attr.path.pkey_index;

	if (qp->ibqp->qp_type == IB_QPT_SMI)
		return 0;
	if (qp->ibqp->qp_type == IB_QPT_UD)
		return hfi_pkey_matches(port, own, pkey) ? own : -1;

	for (int index = 0; index < HFI_PKEYS; index++)
		if (hfi_pkey_matches(port, index, pkey))
			return index;
	return -1;
}

/* A receive begins with room for a GRH, whether the packet has one or not. */
static enum hfi_resp_status hfi_ud_place(struct hfi_qp *qp, const struct hfi_rx *rx)
{
	enum hfi_resp_status status = hfi_rq_take(qp);

	if (status)
		return status;
	if (IB_GRH_BYTES + rx->length > qp->resp.capacity)
		return HFI_RESP_LENGTH_ERROR;
	if ((rx->grh && !hfi_rq_write(qp, 0, rx->grh, IB_GRH_BYTES)) ||
	    !hfi_rq_write(qp, IB_GRH_BYTES, rx->payload, rx->length))
		return HFI_RESP_PROTECTION_ERROR;
	return HFI_RESP_OK;
}

static void hfi_ud_complete(struct hfi_qp *qp, const struct hfi_rx *rx, int pkey_index)
{
	const struct hfi_port *port = qp->ibport->port;
	u16 dlid = ib_get_dlid(rx->hdr);
	struct ib_wc wc = {
		.byte_len = IB_GRH_BYTES + rx->length,
		.src_qp = ib_get_sqpn(rx->ohdr),
		.wc_flags = rx->grh ? IB_WC_GRH : 0,
		.pkey_index = pkey_index,
		.dlid_path_bits = hfi_lid_is_own(port, dlid) ? hfi_path_bits(port, dlid) : 0,
	};

	hfi_rq_complete(qp, rx, &wc);
}

void hfi_ud_receive(struct hfi_qp *qp, struct hfi_port *port, const struct hfi_rx *rx)
{
	int pkey_index = hfi_ud_pkey_index(qp, port, ib_bth_get_pkey(rx->ohdr));
	enum hfi_resp_status status = HFI_RESP_INVALID_REQUEST;
	enum ib_qp_type type = qp->ibqp->qp_type;

	if (qp->ibport->port != port)
		return;
	if (pkey_index < 0 || (type != IB_QPT_SMI && ib_get_qkey(rx->ohdr) != qp->attr.qkey)) {
		hfi_report_bad_key(port, rx, pkey_index >= 0);
		return;
	}

	if (type == IB_QPT_UD || rx->length == IB_MGMT_MAD_SIZE)
		status = hfi_ud_place(qp, rx);
	if (!status)
		hfi_ud_complete(qp, rx, pkey_index);
	else if (hfi_is_consumer_fault(status))
		hfi_qp_error(qp, hfi_recv_status(status));
	else if (type == IB_QPT_SMI)
		hfi_count(port, HFI_VL15_DROPS);
}
