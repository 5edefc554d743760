// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A client's agents on one device, and that device's events. */
#include "smi.h"

struct smi_adapter *smi_find_adapter(struct weft_smi *smi, u64 id)
{
	struct smi_adapter *adapter;

	lockdep_assert_held(&smi->adapters_lock);
	list_for_each_entry(adapter, &smi->adapters, node)
		if (adapter->id == id)
			return adapter;
	return NULL;
}

static struct smi_port *smi_adapter_port(struct smi_adapter *adapter, u32 number)
{
	for (u32 i = 0; i < adapter->num_ports; i++)
		if (adapter->ports[i].number == number)
			return &adapter->ports[i];
	return NULL;
}

struct smi_port *smi_find_port(struct weft_smi *smi, u64 id, u32 number)
{
	struct smi_adapter *adapter = smi_find_adapter(smi, id);

	return adapter ? smi_adapter_port(adapter, number) : NULL;
}

/* The core tells its clients of a changed GID only on RoCE ports. */
static u32 smi_port_change(enum ib_event_type event)
{
	switch (event) {
	case IB_EVENT_PORT_ACTIVE:
		return WEFT_SMI_PORT_ACTIVE;
	case IB_EVENT_PORT_ERR:
		return WEFT_SMI_PORT_DOWN;
	case IB_EVENT_LID_CHANGE:
		return WEFT_SMI_PORT_LID;
	case IB_EVENT_PKEY_CHANGE:
		return WEFT_SMI_PORT_PKEY;
	case IB_EVENT_SM_CHANGE:
	case IB_EVENT_CLIENT_REREGISTER:
		return WEFT_SMI_PORT_SM;
	default:
		return 0;
	}
}

static void smi_device_event(struct ib_event_handler *handler, struct ib_event *event)
{
	struct smi_adapter *adapter = container_of(handler, struct smi_adapter, event_handler);
	u32 change = smi_port_change(event->event);
	struct smi_port *port = change ? smi_adapter_port(adapter, event->element.port_num) : NULL;

	if (port)
		smi_queue_event(adapter, port, change);
	else if (event->event == IB_EVENT_DEVICE_FATAL)
		smi_queue_event(adapter, NULL, WEFT_SMI_ADAPTER_FAILED);
}

static int smi_port_open(struct smi_port *port, struct smi_adapter *adapter, u32 number)
{
	struct rdma_ah_attr address = { .type = rdma_ah_find_type(adapter->ibdev, number) };

	port->adapter = adapter;
	port->number = number;
	port->opa = rdma_cap_opa_mad(adapter->ibdev, number);
	port->agent = ib_register_mad_agent(adapter->ibdev, number, IB_QPT_SMI, NULL, 0,
					    smi_send_handler, smi_reply_handler, port, 0);
	if (IS_ERR(port->agent))
		return PTR_ERR(port->agent);

	rdma_ah_set_port_num(&address, number);
	rdma_ah_set_dlid(&address, WEFT_SMI_LID_PERMISSIVE);
	port->permissive = rdma_create_ah(port->agent->qp->pd, &address, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(port->permissive)) {
		ib_unregister_mad_agent(port->agent);
		return PTR_ERR(port->permissive);
	}
	return 0;
}

/* Nothing else can find the ports by now. Unregistering ends every send. */
static void smi_ports_close(struct smi_adapter *adapter)
{
	for (u32 i = 0; i < adapter->num_ports; i++) {
		struct smi_port *port = &adapter->ports[i];

		smi_drop_sm_role(port);
		ib_unregister_mad_agent(port->agent);
		rdma_destroy_ah(port->permissive, RDMA_DESTROY_AH_SLEEPABLE);
		smi_reserve(port, 0);
	}
}

int smi_attach(struct weft_smi *smi, struct ib_device *ibdev, u64 id, bool notify)
{
	struct smi_adapter *adapter;
	u32 number;
	int err;

	adapter = kzalloc(struct_size(adapter, ports, ibdev->phys_port_cnt), GFP_KERNEL);
	if (!adapter)
		return -ENOMEM;
	adapter->smi = smi;
	adapter->ibdev = ibdev;
	adapter->id = id;
	INIT_LIST_HEAD(&adapter->changed_node);

	rdma_for_each_port(ibdev, number) {
		if (!rdma_cap_ib_smi(ibdev, number))
			continue;
		err = smi_port_open(&adapter->ports[adapter->num_ports], adapter, number);
		if (err)
			goto err_close_ports;
		adapter->num_ports++;
	}

	/* A client that hears of the adapter waits here until it can both use and follow it. */
	down_write(&smi->adapters_lock);
	list_add_tail(&adapter->node, &smi->adapters);
	if (notify)
		smi_queue_event(adapter, NULL, WEFT_SMI_ADAPTER_ADDED);
	INIT_IB_EVENT_HANDLER(&adapter->event_handler, ibdev, smi_device_event);
	ib_register_event_handler(&adapter->event_handler);
	up_write(&smi->adapters_lock);
	return 0;

err_close_ports:
	smi_ports_close(adapter);
	kfree(adapter);
	return err;
}

/* Waits for no callback, so a slow client cannot hold a device's removal up. */
void smi_detach(struct weft_smi *smi, u64 id)
{
	struct smi_adapter *adapter;

	down_write(&smi->adapters_lock);
	adapter = smi_find_adapter(smi, id);
	if (adapter)
		list_del(&adapter->node);
	up_write(&smi->adapters_lock);
	if (!adapter)
		return;

	ib_unregister_event_handler(&adapter->event_handler);
	smi_ports_close(adapter);
	/* The dispatcher frees it. */
	smi_queue_event(adapter, NULL, WEFT_SMI_ADAPTER_REMOVED);
}

void smi_queue_rename_event(struct weft_smi *smi, u64 id)
{
	struct smi_adapter *adapter;

	down_read(&smi->adapters_lock);
	adapter = smi_find_adapter(smi, id);
	if (adapter)
		smi_queue_event(adapter, NULL, WEFT_SMI_ADAPTER_RENAMED);
	up_read(&smi->adapters_lock);
}

/**
 * weft_smi_uevent() - send a "change" uevent from an adapter's RDMA device
 * @smi: a client from weft_smi_open()
 * @adapter: a &weft_smi_adapter.id
 * @envp: its variables, ended by NULL
 *
 * Context: May sleep.
 * Return: 0, -ENODEV if the adapter is gone, or the error of kobject_uevent_env().
 */
int weft_smi_uevent(struct weft_smi *smi, u64 adapter, char *envp[])
{
	struct smi_adapter *found;
	int err = -ENODEV;

	down_read(&smi->adapters_lock);
	found = smi_find_adapter(smi, adapter);
	if (found)
		err = kobject_uevent_env(&found->ibdev->dev.kobj, KOBJ_CHANGE, envp);
	up_read(&smi->adapters_lock);
	return err;
}
EXPORT_SYMBOL_GPL(weft_smi_uevent);
