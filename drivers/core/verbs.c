// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Verbs, and parts of verbs, that do not depend on the hardware.
 */
#include <linux/export.h>
#include <rdma/ib_mad.h>
#include <weft/verbs.h>

static bool weft_qp_is_special(const struct ib_qp *qp)
{
	return qp->qp_type == IB_QPT_SMI || qp->qp_type == IB_QPT_GSI;
}

/**
 * weft_disassociate_ucontext() - the verb for a driver that maps with rdma_user_mmap_io()
 * @context: a process's, as the device goes away
 *
 * Having the verb at all tells the RDMA core that it need not wait for
 * processes. It revokes those mappings by itself.
 */
void weft_disassociate_ucontext(struct ib_ucontext *context)
{
}
EXPORT_SYMBOL_GPL(weft_disassociate_ucontext);

/**
 * weft_query_default_pkey() - query_pkey for a port that has only the default P_Key
 * @ibdev: is named in the debug message
 * @port_num: unused, as every port has the same table
 * @index: must be 0
 * @pkey: receives the full member's default key
 *
 * Return: 0, or -EINVAL.
 */
int weft_query_default_pkey(struct ib_device *ibdev, u32 port_num, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	if (index) {
		ibdev_dbg(ibdev, "P_Key index %u is beyond the table\n", index);
		return -EINVAL;
	}
	return 0;
}
EXPORT_SYMBOL_GPL(weft_query_default_pkey);

/**
 * weft_qp_flush_mad_work() - wait for the MAD layer's work, as the first step of destroy_qp
 * @qp: any QP; only QP0 and QP1 have anything to wait for
 *
 * As the MAD layer closes a port it stops taking datagrams, but the one that it
 * is handling ends with a post to @qp. That can be long after, since an agent
 * may be waiting for firmware.
 *
 * Context: May sleep.
 */
void weft_qp_flush_mad_work(struct ib_qp *qp)
{
	if (weft_qp_is_special(qp) && qp->recv_cq->poll_ctx == IB_POLL_UNBOUND_WORKQUEUE)
		flush_work(&qp->recv_cq->work);
}
EXPORT_SYMBOL_GPL(weft_qp_flush_mad_work);

/**
 * weft_qp_get_init_attr() - fill in the creation attributes, for query_qp
 * @qp: supplies the CQs, the SRQ, the type and the event handler
 * @cap: the capacities that it was granted, which may exceed those requested
 * @signal_all: it was created with IB_SIGNAL_ALL_WR
 * @init: is overwritten whole
 */
void weft_qp_get_init_attr(struct ib_qp *qp, const struct ib_qp_cap *cap, bool signal_all,
			   struct ib_qp_init_attr *init)
{
	*init = (struct ib_qp_init_attr){
		.event_handler = qp->event_handler,
		.qp_context = qp->qp_context,
		.send_cq = qp->send_cq,
		.recv_cq = qp->recv_cq,
		.srq = qp->srq,
		.cap = *cap,
		.sq_sig_type = signal_all ? IB_SIGNAL_ALL_WR : IB_SIGNAL_REQ_WR,
		.qp_type = qp->qp_type,
		.port_num = weft_qp_is_special(qp) ? qp->port : 0,
	};
}
EXPORT_SYMBOL_GPL(weft_qp_get_init_attr);
