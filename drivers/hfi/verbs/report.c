// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What `rdma statistic` and `rdma -dd resource` show.
 */
#include <weft/report.h>

#include "qp.h"

static const struct rdma_stat_desc hfi_stats[] = {
	{ .name = "bad_entries" },
	{ .name = "rc_retries" },
};

static struct rdma_hw_stats *hfi_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	return rdma_alloc_hw_stats_struct(hfi_stats, ARRAY_SIZE(hfi_stats), 0);
}

static int hfi_get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port_num,
			    int index)
{
	stats->value[0] = atomic64_read(&to_hfi_dev(ibdev)->wdev.counts[WEFT_COUNT_BAD_ENTRIES]);
	stats->value[1] = atomic64_read(&to_hfi_ibdev(ibdev)->ports[port_num - 1].retries);
	return ARRAY_SIZE(hfi_stats);
}

static int hfi_fill_qp_entry(struct sk_buff *msg, struct ib_qp *ibqp)
{
	const struct hfi_qp *qp = to_hfi_qp(ibqp);
	const struct weft_res_attr details[] = {
		{ "sq_size", qp->cap.max_send_wr },
		{ "sq_posted", READ_ONCE(qp->sq.posted) },
		{ "sq_completed", READ_ONCE(qp->sq.completed) },
		{ "oldest_psn", READ_ONCE(qp->sq.unacked) & HFI_PSN_MASK },
		{ "window", READ_ONCE(qp->sq.window) },
	};

	return weft_fill_res_attrs(msg, details, ARRAY_SIZE(details));
}

const struct ib_device_ops hfi_report_ops = {
	.alloc_hw_port_stats = hfi_alloc_port_stats,
	.get_hw_stats = hfi_get_hw_stats,
	.fill_res_qp_entry = hfi_fill_qp_entry,
};
