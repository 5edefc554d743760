// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Verbs, and parts of verbs, that do not depend on the hardware.
 */
#include <linux/export.h>
#include <rdma/ib_mad.h>
#include <weft/verbs.h>

#define WEFT_MAX_RETRIES	7
#define WEFT_MAX_TIMER		31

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
 * weft_qp_invalid_attr() - range-check modify_qp's attributes, for one port and one P_Key
 * @attr: the consumer's attributes, which may be straight from userspace
 * @mask: the IB_QP_* bits of those that are set; the others are not read
 * @max_reads: how many reads and atomics a QP may have outstanding, in either role
 *
 * States and address vectors are left to the caller.
 *
 * Return: the name of the first attribute that is out of range, for ibdev_dbg(); or NULL.
 */
const char *weft_qp_invalid_attr(const struct ib_qp_attr *attr, int mask, u8 max_reads)
{
	if (IF_SET(IB_QP_PORT, attr->port_num != 1))
		return "port_num";
	if (IF_SET(IB_QP_PKEY_INDEX, attr->pkey_index))
		return "pkey_index";
	if (IF_SET(IB_QP_PATH_MTU, ib_mtu_enum_to_int(attr->path_mtu) < 0))
		return "path_mtu";
	if (IF_SET(IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic) > max_reads)
		return "max_rd_atomic";
	if (IF_SET(IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic) > max_reads)
		return "max_dest_rd_atomic";
	if (IF_SET(IB_QP_RETRY_CNT, attr->retry_cnt) > WEFT_MAX_RETRIES)
		return "retry_cnt";
	if (IF_SET(IB_QP_RNR_RETRY, attr->rnr_retry) > WEFT_MAX_RETRIES)
		return "rnr_retry";
	if (IF_SET(IB_QP_TIMEOUT, attr->timeout) > WEFT_MAX_TIMER)
		return "timeout";
	if (IF_SET(IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer) > WEFT_MAX_TIMER)
		return "min_rnr_timer";
	return NULL;
}
EXPORT_SYMBOL_GPL(weft_qp_invalid_attr);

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
