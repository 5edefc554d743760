// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Snapshots of the adapters and their ports. */
#include <linux/kref.h>
#include <rdma/ib_cache.h>

#include "smi.h"

struct smi_snapshot {
	struct kref kref;
	struct weft_smi_info info;
	struct weft_smi_port *ports;
	struct weft_smi_adapter adapters[];
};

static struct kref *smi_info_kref(const struct weft_smi_info *info)
{
	return &container_of(info, struct smi_snapshot, info)->kref;
}

static void smi_snapshot_free(struct kref *kref)
{
	struct smi_snapshot *snapshot = container_of(kref, struct smi_snapshot, kref);

	kfree(snapshot->ports);
	kfree(snapshot);
}

static void smi_fill_port_info(const struct smi_port *port, struct weft_smi_port *info)
{
	struct ib_device *ibdev = port->adapter->ibdev;
	union ib_gid gid;

	info->adapter = port->adapter->id;
	info->number = port->number;
	info->opa = port->opa;
	info->pkey_index = smi_management_pkey_index(port);
	if (!rdma_query_gid(ibdev, port->number, 0, &gid))
		info->guid = be64_to_cpu(gid.global.interface_id);

	/* One dead adapter must not hide the others. */
	info->status = ib_query_port(ibdev, port->number, &info->attr);
	if (info->status)
		memset(&info->attr, 0, sizeof(info->attr));
}

static void smi_fill_adapter_info(const struct smi_adapter *adapter, struct weft_smi_adapter *info,
				  struct weft_smi_port *ports)
{
	info->id = adapter->id;
	strscpy(info->name, adapter->ibdev->name, sizeof(info->name));
	info->guid = be64_to_cpu(adapter->ibdev->node_guid);
	info->capabilities = adapter->ibdev->attrs.device_cap_flags;
	info->num_ports = adapter->num_ports;
	info->ports = ports;
	for (u32 i = 0; i < adapter->num_ports; i++)
		smi_fill_port_info(&adapter->ports[i], &ports[i]);
}

static const struct weft_smi_info *smi_take_snapshot(struct weft_smi *smi)
{
	u32 num_adapters = 0, num_ports = 0;
	struct smi_snapshot *snapshot;
	struct smi_adapter *adapter;
	struct weft_smi_port *ports;

	list_for_each_entry(adapter, &smi->adapters, node) {
		num_adapters++;
		num_ports += adapter->num_ports;
	}
	snapshot = kzalloc(struct_size(snapshot, adapters, num_adapters), GFP_KERNEL);
	ports = kzalloc_objs(*ports, num_ports);
	if (!snapshot || !ports) {
		kfree(ports);
		kfree(snapshot);
		return NULL;
	}

	kref_init(&snapshot->kref);
	snapshot->ports = ports;
	snapshot->info.adapters = snapshot->adapters;
	list_for_each_entry(adapter, &smi->adapters, node) {
		smi_fill_adapter_info(adapter, &snapshot->adapters[snapshot->info.num_adapters++],
				      ports);
		ports += adapter->num_ports;
	}
	return &snapshot->info;
}

/**
 * weft_smi_update() - take a new snapshot, as after an event
 * @smi: a client from weft_smi_open()
 *
 * Whoever holds an earlier one may go on reading it.
 *
 * Context: May sleep.
 * Return: 0, or -ENOMEM, which leaves the last snapshot in place.
 */
int weft_smi_update(struct weft_smi *smi)
{
	const struct weft_smi_info *info;
	int err = -ENOMEM;

	mutex_lock(&smi->update_lock);
	down_read(&smi->adapters_lock);
	info = smi_take_snapshot(smi);
	up_read(&smi->adapters_lock);
	if (info) {
		spin_lock_irq(&smi->lock);
		swap(smi->info, info);
		spin_unlock_irq(&smi->lock);
		err = 0;
	}
	mutex_unlock(&smi->update_lock);

	weft_smi_info_put(info);
	return err;
}
EXPORT_SYMBOL_GPL(weft_smi_update);

/**
 * weft_smi_info() - take a reference to the latest snapshot
 * @smi: a client from weft_smi_open()
 *
 * Context: Any.
 * Return: The snapshot, which lasts until weft_smi_info_put(), even if its
 * adapters or the client go first.
 */
const struct weft_smi_info *weft_smi_info(struct weft_smi *smi)
{
	const struct weft_smi_info *info;
	unsigned long flags;

	spin_lock_irqsave(&smi->lock, flags);
	info = smi->info;
	kref_get(smi_info_kref(info));
	spin_unlock_irqrestore(&smi->lock, flags);
	return info;
}
EXPORT_SYMBOL_GPL(weft_smi_info);

/**
 * weft_smi_info_put() - drop a reference to a snapshot
 * @info: from weft_smi_info(), or NULL
 *
 * Context: Any.
 */
void weft_smi_info_put(const struct weft_smi_info *info)
{
	if (info)
		kref_put(smi_info_kref(info), smi_snapshot_free);
}
EXPORT_SYMBOL_GPL(weft_smi_info_put);
