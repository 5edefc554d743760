// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What `rdma statistic` and `rdma -dd resource` show.
 */
#include "verbs.h"

static int cdma_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			     int index)
{
	return weft_get_hw_stats(&to_cdma_dev(ibdev)->wdev, stats);
}

static int cdma_fill_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	const struct cdma_qp *qp = to_cdma_qp(ibqp);
	const struct weft_res_attr attrs[] = {
		{ "doorbell_page", qp->jfs.object.number },
		{ "sq_size", qp->cap.max_send_wr },
		{ "blocks", qp->jfs.blocks },
		{ "tpn", READ_ONCE(qp->ctp.tpn) },
	};

	return weft_fill_res_attrs(msg, attrs, ARRAY_SIZE(attrs));
}

static int cdma_fill_cq_entry(struct sk_buff *msg, struct ib_cq *ibcq)
{
	const struct weft_res_attr number = { "number", to_cdma_cq(ibcq)->jfc.object.number };

	return weft_fill_res_attrs(msg, &number, 1);
}

const struct ib_device_ops cdma_report_ops = {
	.alloc_hw_port_stats = weft_alloc_port_stats,
	.get_hw_stats = cdma_get_hw_stats,
	.fill_res_qp_entry = cdma_fill_qp_entry,
	.fill_res_cq_entry = cdma_fill_cq_entry,
};
