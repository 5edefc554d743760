// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The registry, which attaches every client to every device. */
#include <linux/module.h>

#include "smi.h"

struct smi_device {
	struct list_head node;
	struct ib_device *ibdev;
	u64 id;
};

struct workqueue_struct *smi_wq;

/* Protects both lists and the last ID. No callback of a client runs under it. */
static DEFINE_MUTEX(smi_registry_lock);
static LIST_HEAD(smi_devices);
static LIST_HEAD(smi_clients);
static u64 smi_last_id;

static struct ib_client smi_ib_client;

static bool smi_has_qp0(struct ib_device *ibdev)
{
	u32 number;

	rdma_for_each_port(ibdev, number)
		if (rdma_cap_ib_smi(ibdev, number))
			return true;
	return false;
}

static int smi_add_device(struct ib_device *ibdev)
{
	struct smi_device *device;
	struct weft_smi *smi;
	int err;

	if (!smi_has_qp0(ibdev))
		return -EOPNOTSUPP;
	device = kzalloc_obj(*device);
	if (!device)
		return -ENOMEM;
	device->ibdev = ibdev;
	ib_set_client_data(ibdev, &smi_ib_client, device);

	mutex_lock(&smi_registry_lock);
	device->id = ++smi_last_id;
	list_add_tail(&device->node, &smi_devices);
	list_for_each_entry(smi, &smi_clients, node) {
		err = smi_attach(smi, ibdev, device->id, true);
		if (err)
			ibdev_warn(ibdev, "cannot attach a client of weft_smi: %pe\n",
				   ERR_PTR(err));
	}
	mutex_unlock(&smi_registry_lock);
	return 0;
}

static void smi_remove_device(struct ib_device *ibdev, void *data)
{
	struct smi_device *device = data;
	struct weft_smi *smi;

	mutex_lock(&smi_registry_lock);
	list_del(&device->node);
	list_for_each_entry(smi, &smi_clients, node)
		smi_detach(smi, device->id);
	mutex_unlock(&smi_registry_lock);
	kfree(device);
}

static void smi_rename_device(struct ib_device *ibdev, void *data)
{
	struct smi_device *device = data;
	struct weft_smi *smi;

	mutex_lock(&smi_registry_lock);
	list_for_each_entry(smi, &smi_clients, node)
		smi_queue_rename_event(smi, device->id);
	mutex_unlock(&smi_registry_lock);
}

static struct ib_client smi_ib_client = {
	.name = KBUILD_MODNAME,
	.add = smi_add_device,
	.remove = smi_remove_device,
	.rename = smi_rename_device,
};

static struct weft_smi *smi_alloc(const struct weft_smi_config *config)
{
	struct weft_smi *smi = kzalloc_obj(*smi);

	if (!smi)
		return NULL;
	smi->config = *config;
	INIT_WORK(&smi->dispatch, smi_dispatch);
	mutex_init(&smi->update_lock);
	mutex_init(&smi->role_lock);
	init_rwsem(&smi->adapters_lock);
	spin_lock_init(&smi->lock);
	INIT_LIST_HEAD(&smi->adapters);
	INIT_LIST_HEAD(&smi->free);
	INIT_LIST_HEAD(&smi->received);
	INIT_LIST_HEAD(&smi->finished);
	INIT_LIST_HEAD(&smi->changed);

	/* An early callback must find a snapshot, if only an empty one. */
	if (smi_pool_init(smi) || weft_smi_update(smi)) {
		kvfree(smi->slots);
		kfree(smi);
		return NULL;
	}
	return smi;
}

/**
 * weft_smi_open() - become a client
 * @config: is copied
 *
 * The client gets only the replies to its own requests, so it disturbs no subnet
 * manager. Its first snapshot has the present adapters, for which there are no
 * %WEFT_SMI_ADAPTER_ADDED events. A callback may run before this returns.
 *
 * Context: May sleep.
 * Return: The client, or an ERR_PTR(): -EINVAL for a pool of a wrong size,
 * -ENOMEM, or what the RDMA core refused a port with.
 */
struct weft_smi *weft_smi_open(const struct weft_smi_config *config)
{
	struct smi_device *device;
	struct weft_smi *smi;
	int err = 0;

	if (!config->blocks || config->blocks > WEFT_SMI_MAX_BLOCKS)
		return ERR_PTR(-EINVAL);
	smi = smi_alloc(config);
	if (!smi)
		return ERR_PTR(-ENOMEM);

	mutex_lock(&smi_registry_lock);
	list_add_tail(&smi->node, &smi_clients);
	list_for_each_entry(device, &smi_devices, node) {
		err = smi_attach(smi, device->ibdev, device->id, false);
		if (err)
			break;
	}
	if (!err)
		err = weft_smi_update(smi);
	mutex_unlock(&smi_registry_lock);

	if (err) {
		weft_smi_close(smi);
		return ERR_PTR(err);
	}
	return smi;
}
EXPORT_SYMBOL_GPL(weft_smi_open);

/**
 * weft_smi_close() - stop being a client
 * @smi: which only its callbacks may still be using
 *
 * Gives up the SM's role and cancels what is in flight. Each posted list still
 * completes. After the return no callback runs, and no block exists.
 *
 * Context: May sleep. Not from one of the client's callbacks.
 * Return: How many blocks the client still owned, which is also logged.
 */
unsigned int weft_smi_close(struct weft_smi *smi)
{
	struct smi_device *device;
	unsigned int owned;

	if (WARN(current_work() == &smi->dispatch, "weft_smi: a callback closed its own client\n"))
		return 0;

	spin_lock_irq(&smi->lock);
	smi->closing = true;
	spin_unlock_irq(&smi->lock);

	mutex_lock(&smi_registry_lock);
	list_del(&smi->node);
	list_for_each_entry(device, &smi_devices, node)
		smi_detach(smi, device->id);
	mutex_unlock(&smi_registry_lock);

	/* The work drains every queue, but a callback's last post may have queued it once more. */
	flush_work(&smi->dispatch);
	cancel_work_sync(&smi->dispatch);

	owned = smi->in_state[SMI_OWNED];
	if (owned)
		pr_warn("weft_smi: %pS closed a client that still owned %u blocks\n",
			(void *)_RET_IP_, owned);
	weft_smi_info_put(smi->info);
	kvfree(smi->slots);
	kfree(smi);
	return owned;
}
EXPORT_SYMBOL_GPL(weft_smi_close);

static int __init smi_init(void)
{
	int err;

	smi_wq = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND, 0);
	if (!smi_wq)
		return -ENOMEM;
	err = ib_register_client(&smi_ib_client);
	if (err)
		destroy_workqueue(smi_wq);
	return err;
}
module_init(smi_init);

static void __exit smi_exit(void)
{
	ib_unregister_client(&smi_ib_client);
	destroy_workqueue(smi_wq);
}
module_exit(smi_exit);

MODULE_DESCRIPTION("Subnet management interface for InfiniBand and Omni-Path ports");
MODULE_VERSION(WEFT_VERSION);
MODULE_LICENSE("Dual BSD/GPL");
