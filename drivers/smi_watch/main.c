// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The watcher's settings, and keeping one watch on each port that there is. */
#include <linux/debugfs.h>
#include <linux/module.h>

#include "watch.h"

#define WATCH_MAX_INTERVAL	3600
#define WATCH_MAX_POLLS	8

/* A query and its response take one each, and the last to end may not have been returned yet. */
#define WATCH_BLOCKS		(2 * (WATCH_MAX_POLLS + WATCH_MAX_WINDOW) + 1)

struct watch_adapter {
	struct list_head node;
	u64 id;
	char name[IB_DEVICE_NAME_MAX];
	struct dentry *directory;
	u32 num_ports;
	struct watch_port ports[];
};

struct weft_smi *watch_smi;
struct workqueue_struct *watch_wq;
unsigned long long watch_mkey;
unsigned int watch_interval = 10;
unsigned int watch_window = 8;

static struct dentry *watch_root;

/* Held while adapters are added or dropped. Dropping waits for callbacks, so they never take it. */
static DEFINE_MUTEX(watch_sync_lock);
/* Either lock keeps the list still. */
static DEFINE_SPINLOCK(watch_list_lock);
static LIST_HEAD(watch_adapters);

/* An @id of 0 means every port. */
static void watch_poll_now(u64 id, u32 number)
{
	struct watch_adapter *adapter;
	struct watch_port *port;

	spin_lock(&watch_list_lock);
	list_for_each_entry(adapter, &watch_adapters, node)
		for (port = adapter->ports; port < adapter->ports + adapter->num_ports; port++)
			if (!id || (adapter->id == id && port->address.number == number))
				mod_delayed_work(watch_wq, &port->poll_work, 0);
	spin_unlock(&watch_list_lock);
}

/* Whoever corrects the key or shortens the interval should not sit out a long pause. */
static int watch_set_mkey(const char *text, const struct kernel_param *param)
{
	int err = param_set_ullong(text, param);

	if (!err)
		watch_poll_now(0, 0);
	return err;
}

static int watch_set_interval(const char *text, const struct kernel_param *param)
{
	int err = param_set_uint_minmax(text, param, 1, WATCH_MAX_INTERVAL);

	if (!err)
		watch_poll_now(0, 0);
	return err;
}

static int watch_set_window(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, WATCH_MAX_WINDOW);
}

static const struct kernel_param_ops watch_mkey_ops = {
	.set = watch_set_mkey,
	.get = param_get_ullong,
};

static const struct kernel_param_ops watch_interval_ops = {
	.set = watch_set_interval,
	.get = param_get_uint,
};

static const struct kernel_param_ops watch_window_ops = {
	.set = watch_set_window,
	.get = param_get_uint,
};

module_param_cb(mkey, &watch_mkey_ops, &watch_mkey, 0600);
MODULE_PARM_DESC(mkey, "The subnet's M_Key (default: 0, for none)");
module_param_cb(interval, &watch_interval_ops, &watch_interval, 0644);
MODULE_PARM_DESC(interval, "Seconds between polls of a port, 1 to 3600 (default: 10)");
module_param_cb(window, &watch_window_ops, &watch_window, 0644);
MODULE_PARM_DESC(window, "SMPs that a walk keeps in flight, 1 to 32 (default: 8)");

static void watch_add_port(struct watch_adapter *adapter, const struct weft_smi_port *address)
{
	struct watch_port *port = &adapter->ports[adapter->num_ports++];
	struct dentry *directory;
	char name[12];

	port->device = adapter->name;
	port->address = *address;
	INIT_DELAYED_WORK(&port->poll_work, watch_poll);
	init_completion(&port->polled);
	mutex_init(&port->lock);

	snprintf(name, sizeof(name), "%u", address->number);
	directory = debugfs_create_dir(name, adapter->directory);
	debugfs_create_file("status", 0444, directory, port, &watch_status_fops);
	debugfs_create_file("fabric", 0400, directory, port, &watch_fabric_fops);
}

static int watch_add(const struct weft_smi_adapter *info)
{
	struct watch_adapter *adapter;

	adapter = kzalloc(struct_size(adapter, ports, info->num_ports), GFP_KERNEL);
	if (!adapter)
		return -ENOMEM;
	adapter->id = info->id;
	strscpy(adapter->name, info->name, sizeof(adapter->name));
	adapter->directory = debugfs_create_dir(adapter->name, watch_root);
	for (u32 i = 0; i < info->num_ports; i++)
		watch_add_port(adapter, &info->ports[i]);

	spin_lock(&watch_list_lock);
	list_add_tail(&adapter->node, &watch_adapters);
	spin_unlock(&watch_list_lock);
	for (u32 i = 0; i < adapter->num_ports; i++)
		queue_delayed_work(watch_wq, &adapter->ports[i].poll_work, 0);
	return 0;
}

static void watch_drop(struct watch_adapter *adapter)
{
	spin_lock(&watch_list_lock);
	list_del(&adapter->node);
	spin_unlock(&watch_list_lock);

	/* The files go first, since a reader may be waiting for the first poll. */
	debugfs_remove_recursive(adapter->directory);
	for (u32 i = 0; i < adapter->num_ports; i++)
		cancel_delayed_work_sync(&adapter->ports[i].poll_work);
	kfree(adapter);
}

/* A renamed adapter counts as another, whose files are elsewhere. */
static bool watch_is_listed(const struct watch_adapter *adapter, const struct weft_smi_info *info)
{
	for (u32 i = 0; i < info->num_adapters; i++)
		if (info->adapters[i].id == adapter->id)
			return !strcmp(info->adapters[i].name, adapter->name);
	return false;
}

static bool watch_is_watched(u64 id)
{
	struct watch_adapter *adapter;

	list_for_each_entry(adapter, &watch_adapters, node)
		if (adapter->id == id)
			return true;
	return false;
}

static int watch_sync(void)
{
	struct watch_adapter *adapter, *next;
	const struct weft_smi_info *info;
	int err;

	lockdep_assert_held(&watch_sync_lock);
	err = weft_smi_update(watch_smi);
	if (err)
		return err;

	info = weft_smi_info(watch_smi);
	list_for_each_entry_safe(adapter, next, &watch_adapters, node)
		if (!watch_is_listed(adapter, info))
			watch_drop(adapter);
	for (u32 i = 0; !err && i < info->num_adapters; i++)
		if (!watch_is_watched(info->adapters[i].id))
			err = watch_add(&info->adapters[i]);
	weft_smi_info_put(info);
	return err;
}

static void watch_resync(struct work_struct *work)
{
	mutex_lock(&watch_sync_lock);
	if (watch_smi && watch_sync())
		pr_warn(KBUILD_MODNAME ": no memory to follow a change of adapters\n");
	mutex_unlock(&watch_sync_lock);
}

static DECLARE_WORK(watch_resync_work, watch_resync);

static void watch_event(struct weft_smi *smi, const struct weft_smi_event *event, void *context)
{
	if (event->type == WEFT_SMI_EVENT_ADAPTER)
		queue_work(watch_wq, &watch_resync_work);
	else if (event->type == WEFT_SMI_EVENT_PORT)
		watch_poll_now(event->adapter, event->port);
}

static void watch_stop(void)
{
	struct watch_adapter *adapter, *next;

	mutex_lock(&watch_sync_lock);
	list_for_each_entry_safe(adapter, next, &watch_adapters, node)
		watch_drop(adapter);
	if (watch_smi)
		weft_smi_close(watch_smi);
	watch_smi = NULL;
	mutex_unlock(&watch_sync_lock);

	destroy_workqueue(watch_wq);
	debugfs_remove_recursive(watch_root);
}

static int __init watch_init(void)
{
	static const struct weft_smi_config config = {
		.blocks = WATCH_BLOCKS,
		.receive = watch_receive,
		.event = watch_event,
	};
	struct weft_smi *smi;
	int err;

	watch_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, WATCH_MAX_POLLS);
	if (!watch_wq)
		return -ENOMEM;
	watch_root = debugfs_create_dir("weft_smi", NULL);

	mutex_lock(&watch_sync_lock);
	smi = weft_smi_open(&config);
	err = PTR_ERR_OR_ZERO(smi);
	if (!err) {
		watch_smi = smi;
		err = watch_sync();
	}
	mutex_unlock(&watch_sync_lock);

	if (err)
		watch_stop();
	return err;
}
module_init(watch_init);

static void __exit watch_exit(void)
{
	watch_stop();
}
module_exit(watch_exit);

MODULE_DESCRIPTION("Tells why an InfiniBand or Omni-Path port is not up, and maps its subnet");
MODULE_VERSION(WEFT_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
