/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_REPORT_H
#define WEFT_REPORT_H

#include <rdma/ib_verbs.h>
#include <weft/device.h>

/* A line of `rdma -dd resource`. */
struct weft_res_attr {
	const char *name;
	u32 value;
};

extern const struct rdma_stat_desc weft_counter_descs[WEFT_COUNTERS];

void weft_report_command(struct weft_device *wdev, const char *name, u32 object, int err);
struct rdma_hw_stats *weft_alloc_port_stats(struct ib_device *ibdev, u32 port_num);
int weft_get_hw_stats(const struct weft_device *wdev, struct rdma_hw_stats *stats);
int weft_fill_res_attrs(struct sk_buff *msg, const struct weft_res_attr *attrs, size_t count);

#endif
