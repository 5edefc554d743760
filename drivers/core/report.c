// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an administrator can see of a driver: tracepoints, counters and details of objects.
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
 * @health: the device's
 * @name: the command's
 * @object: the number of what it was about, or 0
 * @err: what its caller gets
 *
 * Context: Any.
 */
void weft_report_command(struct weft_health *health, const char *name, u32 object, int err)
{
	weft_count(health, WEFT_COUNT_COMMANDS);
	if (err)
		weft_count(health, WEFT_COUNT_FAILED_COMMANDS);
	trace_weft_command(health->pdev, name, object, err);
}
EXPORT_SYMBOL_GPL(weft_report_command);

/**
 * weft_alloc_port_stats() - the verb for a driver with no counters but the common ones
 * @ibdev: the device
 * @port_num: any of its ports, which all show the same counts
 *
 * Return: room for the counters, or NULL.
 */
struct rdma_hw_stats *weft_alloc_port_stats(struct ib_device *ibdev, u32 port_num)
{
	/* They cost nothing to read, so the RDMA core need not keep old values. */
	return rdma_alloc_hw_stats_struct(weft_counter_descs, WEFT_COUNTERS, 0);
}
EXPORT_SYMBOL_GPL(weft_alloc_port_stats);

/**
 * weft_report_counters() - answer get_hw_stats for the common counters
 * @health: the device's
 * @stats: receives them as its first values
 *
 * Return: how many they are.
 */
int weft_report_counters(const struct weft_health *health, struct rdma_hw_stats *stats)
{
	int i;

	for (i = 0; i < WEFT_COUNTERS; i++)
		stats->value[i] = atomic64_read(&health->counts[i]);
	return WEFT_COUNTERS;
}
EXPORT_SYMBOL_GPL(weft_report_counters);

/**
 * weft_report_details() - answer one of the fill_res_*_entry verbs
 * @msg: the reply
 * @details: what the driver knows of the object
 * @count: how many they are
 *
 * Return: 0 or -EMSGSIZE.
 */
int weft_report_details(struct sk_buff *msg, const struct weft_detail *details, size_t count)
{
	struct nlattr *table = nla_nest_start(msg, RDMA_NLDEV_ATTR_DRIVER);

	if (!table)
		return -EMSGSIZE;
	for (; count; count--, details++) {
		if (rdma_nl_put_driver_u32(msg, details->name, details->value)) {
			nla_nest_cancel(msg, table);
			return -EMSGSIZE;
		}
	}
	nla_nest_end(msg, table);
	return 0;
}
EXPORT_SYMBOL_GPL(weft_report_details);
