// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an administrator can see of a driver: tracepoints, counters and resource attributes.
 */
#include <linux/export.h>
#include <net/netlink.h>
#include <rdma/restrack.h>
#include <weft/report.h>

#define CREATE_TRACE_POINTS
#include <weft/trace.h>

EXPORT_TRACEPOINT_SYMBOL_GPL(weft_event);

const struct rdma_stat_desc weft_counter_descs[WEFT_COUNTERS] = {
	[WEFT_COUNT_COMMANDS] = { .name = "commands" },
	[WEFT_COUNT_FAILED_COMMANDS] = { .name = "failed_commands" },
	[WEFT_COUNT_LOST_INTERRUPTS] = { .name = "lost_interrupts" },
	[WEFT_COUNT_BAD_ENTRIES] = { .name = "bad_entries" },
};
EXPORT_SYMBOL_GPL(weft_counter_descs);

/**
 * weft_report_command() - count and trace a firmware command that has ended
 * @wdev: holds the device's counters
 * @name: the command's name, for the weft_command tracepoint
 * @object: the number of the QP, CQ or other object that it was for, or 0
 * @err: what its caller gets; anything but 0 counts as a failure
 *
 * Context: Any.
 */
void weft_report_command(struct weft_device *wdev, const char *name, u32 object, int err)
{
	weft_count(wdev, WEFT_COUNT_COMMANDS);
	if (err)
		weft_count(wdev, WEFT_COUNT_FAILED_COMMANDS);
	trace_weft_command(wdev->pdev, name, object, err);
}
EXPORT_SYMBOL_GPL(weft_report_command);

/**
 * weft_alloc_port_stats() - alloc_hw_port_stats for a driver with only the common counters
 * @ibdev: unused
 * @port_num: unused, as every port shows the device's counts
 *
 * Return: room for the counters, which the RDMA core frees; or NULL.
 */
struct rdma_hw_stats *weft_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	/* They cost nothing to read, so the RDMA core need not keep old values. */
	return rdma_alloc_hw_stats_struct(weft_counter_descs, WEFT_COUNTERS, 0);
}
EXPORT_SYMBOL_GPL(weft_alloc_port_stats);

/**
 * weft_get_hw_stats() - fill in the common counters, for get_hw_stats
 * @wdev: holds the device's counters
 * @stats: its first descriptors must be those of weft_counter_descs
 *
 * Return: how many values were filled in, which is where a driver's own begin.
 */
int weft_get_hw_stats(const struct weft_device *wdev, struct rdma_hw_stats *stats)
{
	int i;

	for (i = 0; i < WEFT_COUNTERS; i++)
		stats->value[i] = atomic64_read(&wdev->counts[i]);
	return WEFT_COUNTERS;
}
EXPORT_SYMBOL_GPL(weft_get_hw_stats);

/**
 * weft_fill_res_attrs() - add a driver's attributes of an object, for fill_res_*_entry
 * @msg: the netlink reply; is left unchanged on failure
 * @attrs: names and values, in the order in which ``rdma -dd resource`` shows them
 * @count: the length of @attrs
 *
 * Return: 0 or -EMSGSIZE.
 */
int weft_fill_res_attrs(struct sk_buff *msg, const struct weft_res_attr *attrs, size_t count)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;
	for (; count; count--, attrs++) {
		if (rdma_nl_put_driver_u32(msg, attrs->name, attrs->value)) {
			nla_nest_cancel(msg, table);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(msg, table);
	return 0;
}
EXPORT_SYMBOL_GPL(weft_fill_res_attrs);
