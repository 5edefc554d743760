// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The file "status": what the last poll of a port found. Reading it sends nothing. */
#include <linux/module.h>

#include "watch.h"

const char *watch_verdict_text(enum watch_verdict verdict)
{
	static const char *const texts[] = {
		[WATCH_HEALTHY] = "healthy",
		[WATCH_PORT_SILENT] = "the port itself does not answer; does it have an M_Key?",
		[WATCH_DISABLED] = "the port is disabled",
		[WATCH_NO_LINK] = "no link; the cable is out or bad, or its far end is off",
		[WATCH_AWAITING_SM] = "cabled, and waiting for a subnet manager",
		[WATCH_NO_SM] = "cabled, but no subnet manager has brought the port up",
		[WATCH_NEIGHBOUR_SILENT] = "the neighbour does not answer; does it have an M_Key?",
		[WATCH_SM_GONE] = "the subnet manager no longer answers",
		[WATCH_ARMED] = "the subnet manager has not yet made the port active",
		[WATCH_DEGRADED] = "the link is slower than both ends support",
	};

	return texts[verdict];
}

static void watch_show_missing(struct seq_file *file, const char *name, int status)
{
	if (status == -ENODATA)
		seq_printf(file, "%s: not asked\n", name);
	else
		seq_printf(file, "%s: no answer (%pe)\n", name, ERR_PTR(status));
}

static void watch_show_port(struct seq_file *file, const struct watch_status *found)
{
	static const char *const states[] = {
		[IB_PORT_NOP] = "unknown",
		[IB_PORT_DOWN] = "down",
		[IB_PORT_INIT] = "initializing",
		[IB_PORT_ARMED] = "armed",
		[IB_PORT_ACTIVE] = "active",
		[IB_PORT_ACTIVE_DEFER] = "active",
	};

	if (found->local_status)
		watch_show_missing(file, "port", found->local_status);
	else
		seq_printf(file, "port: %s, LID %u\n", states[found->local.state],
			   found->local.lid);
}

static void watch_show_neighbour(struct seq_file *file, const struct watch_status *found)
{
	char text[WATCH_ESCAPED_SIZE];

	if (found->neighbour_status) {
		watch_show_missing(file, "neighbour", found->neighbour_status);
		return;
	}
	seq_printf(file, "neighbour: 0x%016llx port %u \"%s\"\n", found->neighbour.guid,
		   found->neighbour.port_num, watch_escape(found->description, text));
	seq_printf(file, "rate: %ux %s, and both ends support %ux %s\n", watch_lanes(found->rate),
		   watch_speed_name(found->rate), watch_lanes(found->best_rate),
		   watch_speed_name(found->best_rate));
}

static void watch_show_sm(struct seq_file *file, const struct watch_status *found)
{
	static const char *const states[] = {
		[WATCH_SM_INACTIVE] = "inactive",
		[WATCH_SM_DISCOVERING] = "discovering",
		[WATCH_SM_STANDBY] = "standby",
		[WATCH_SM_MASTER] = "master",
	};

	if (found->sm_status)
		watch_show_missing(file, "sm", found->sm_status);
	else
		seq_printf(file, "sm: 0x%016llx %s, LID %u, priority %u\n", found->sm.guid,
			   states[found->sm.state], found->local.sm_lid, found->sm.priority);
}

static int watch_status_show(struct seq_file *file, void *unused)
{
	struct watch_port *port = file->private;
	struct watch_status found;

	/* So that it can be read straight after loading the module. */
	if (wait_for_completion_killable(&port->polled))
		return -EINTR;
	mutex_lock(&port->lock);
	found = port->status;
	mutex_unlock(&port->lock);
	/* The adapter went before the first poll ended. */
	if (!found.pause)
		return -ENODEV;

	seq_printf(file, "verdict: %s\n", watch_verdict_text(found.verdict));
	watch_show_port(file, &found);
	watch_show_neighbour(file, &found);
	watch_show_sm(file, &found);
	seq_printf(file, "pause: %u s\n", found.pause);
	return 0;
}

static int watch_status_open(struct inode *inode, struct file *file)
{
	return single_open(file, watch_status_show, inode->i_private);
}

const struct file_operations watch_status_fops = {
	.owner = THIS_MODULE,
	.open = watch_status_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = single_release,
};
