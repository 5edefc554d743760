// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The file "fabric". Opening it walks the subnet, and reading it prints that one walk. */
#include <linux/module.h>

#include "watch.h"

static void watch_show_lids(struct seq_file *file, const struct walk_node *node)
{
	const char *before = " lid=";

	for (unsigned int number = 0; number <= node->info.num_ports; number++) {
		if (!node->ports[number].lid)
			continue;
		seq_printf(file, "%s%u", before, node->ports[number].lid);
		before = ",";
	}
}

static void watch_show_link(struct seq_file *file, const struct walk_port *port)
{
	if (port->peer)
		seq_printf(file, " %u=0x%016llx:%u,%ux%s", port->number,
			   port->peer->node->info.guid, port->peer->number,
			   watch_lanes(port->rate), watch_speed_name(port->rate));
	else if (port->unknown)
		seq_printf(file, " %u=?", port->number);
}

static void watch_show_node(struct seq_file *file, const struct walk_node *node)
{
	static const char *const types[] = {
		[RDMA_NODE_IB_CA] = "adapter",
		[RDMA_NODE_IB_SWITCH] = "switch",
		[RDMA_NODE_IB_ROUTER] = "router",
	};
	char text[WATCH_ESCAPED_SIZE];

	seq_printf(file, "0x%016llx %s ports=%u", node->info.guid, types[node->info.type],
		   node->info.num_ports);
	watch_show_lids(file, node);
	seq_printf(file, " \"%s\"", watch_escape(node->description, text));
	for (unsigned int number = 1; number <= node->info.num_ports; number++)
		watch_show_link(file, &node->ports[number]);
	seq_putc(file, '\n');
}

static int watch_fabric_show(struct seq_file *file, void *unused)
{
	const struct walk_map *map = file->private;

	for (struct rb_node *entry = rb_first(&map->nodes); entry; entry = rb_next(entry)) {
		watch_show_node(file, rb_entry(entry, struct walk_node, by_guid));
		cond_resched();
	}
	if (map->failed)
		seq_printf(file, "# incomplete: %u of the questions got no usable answer\n",
			   map->failed);
	return 0;
}

static int watch_fabric_open(struct inode *inode, struct file *file)
{
	struct walk_map *map = kzalloc_obj(*map);
	int err;

	if (!map)
		return -ENOMEM;
	err = watch_walk(inode->i_private, map);
	if (!err)
		err = single_open(file, watch_fabric_show, map);
	if (err) {
		watch_map_free(map);
		kfree(map);
	}
	return err;
}

static int watch_fabric_release(struct inode *inode, struct file *file)
{
	struct walk_map *map = ((struct seq_file *)file->private_data)->private;

	watch_map_free(map);
	kfree(map);
	return single_release(inode, file);
}

const struct file_operations watch_fabric_fops = {
	.owner = THIS_MODULE,
	.open = watch_fabric_open,
	.read = seq_read,
	.llseek = seq_lseek,
	.release = watch_fabric_release,
};
