// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet manager's role. IsSM is a bare bit with no owner, but the core gives
 * each method to one agent, so winning the methods is what makes the role ours.
 */
#include "smi.h"

static void smi_unregister_sm_agents(struct smi_port *port)
{
	for (int class = 0; class < SMI_CLASSES; class++) {
		if (port->sm_agents[class])
			ib_unregister_mad_agent(port->sm_agents[class]);
		port->sm_agents[class] = NULL;
	}
}

static int smi_register_sm_agent(struct smi_port *port, int class)
{
	struct ib_mad_reg_req request = {
		.mgmt_class = class == SMI_DIRECTED ? IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE :
						      IB_MGMT_CLASS_SUBN_LID_ROUTED,
		.mgmt_class_version = port->opa ? OPA_SM_CLASS_VERSION : SMI_IB_CLASS_VERSION,
	};
	struct ib_mad_agent *agent;

	__set_bit(IB_MGMT_METHOD_GET, request.method_mask);
	__set_bit(IB_MGMT_METHOD_SET, request.method_mask);
	if (class == SMI_ROUTED)
		__set_bit(IB_MGMT_METHOD_TRAP, request.method_mask);

	agent = ib_register_mad_agent(port->adapter->ibdev, port->number, IB_QPT_SMI, &request, 0,
				      NULL, smi_request_handler, port, 0);
	/* The request is a valid one, so this is how the core says that a method is taken. */
	if (IS_ERR(agent))
		return PTR_ERR(agent) == -EINVAL ? -EBUSY : PTR_ERR(agent);
	port->sm_agents[class] = agent;
	return 0;
}

static int smi_claim(struct smi_port *port)
{
	struct ib_port_modify modify = { .set_port_cap_mask = IB_PORT_SM };
	struct ib_device *ibdev = port->adapter->ibdev;
	struct ib_port_attr attr;
	int err;

	if (port->sm_agents[SMI_ROUTED])
		return -EALREADY;
	err = ib_query_port(ibdev, port->number, &attr);
	if (err)
		return err;
	if (attr.port_cap_flags & IB_PORT_SM)
		return -EBUSY;

	err = smi_register_sm_agent(port, SMI_ROUTED);
	if (err)
		return err;
	err = smi_register_sm_agent(port, SMI_DIRECTED);
	if (err)
		goto err_unregister;
	err = ib_modify_port(ibdev, port->number, 0, &modify);
	if (err)
		goto err_unregister;
	return 0;

err_unregister:
	smi_unregister_sm_agents(port);
	return err;
}

void smi_drop_sm_role(struct smi_port *port)
{
	struct ib_port_modify modify = { .clr_port_cap_mask = IB_PORT_SM };

	if (!port->sm_agents[SMI_ROUTED])
		return;
	/* Only a dead adapter refuses, and it advertises nothing. */
	ib_modify_port(port->adapter->ibdev, port->number, 0, &modify);
	smi_unregister_sm_agents(port);
}

static int smi_release(struct smi_port *port)
{
	if (!port->sm_agents[SMI_ROUTED])
		return -EPERM;
	smi_drop_sm_role(port);
	return 0;
}

static int smi_change_role(struct weft_smi *smi, u64 adapter, u32 number,
			   int (*change)(struct smi_port *port))
{
	struct smi_port *port;
	int err;

	mutex_lock(&smi->role_lock);
	down_read(&smi->adapters_lock);
	port = smi_find_port(smi, adapter, number);
	err = port ? change(port) : -ENODEV;
	up_read(&smi->adapters_lock);
	mutex_unlock(&smi->role_lock);
	return err;
}

/**
 * weft_smi_claim_sm() - be the subnet manager on a port
 * @smi: a client from weft_smi_open()
 * @adapter: a &weft_smi_adapter.id
 * @port: a &weft_smi_port.number of that adapter
 *
 * The port advertises IsSM. The client receives its traps, and each Get and Set
 * that the port's own agent leaves to a manager, such as SMInfo. It answers them
 * with weft_smi_prepare_reply(). OpenSM cannot start on the port meanwhile.
 *
 * Context: May sleep.
 * Return: 0, -EBUSY if a program or another client has the role, -EALREADY if
 * this one has, -ENODEV, or the driver's error.
 */
int weft_smi_claim_sm(struct weft_smi *smi, u64 adapter, u32 port)
{
	return smi_change_role(smi, adapter, port, smi_claim);
}
EXPORT_SYMBOL_GPL(weft_smi_claim_sm);

/**
 * weft_smi_release_sm() - stop being the subnet manager on a port
 * @smi: a client from weft_smi_open()
 * @adapter: a &weft_smi_adapter.id
 * @port: a &weft_smi_port.number of that adapter
 *
 * Requests that have already arrived are still delivered, and can be answered.
 *
 * Context: May sleep.
 * Return: 0, -EPERM if the client does not have the role, or -ENODEV.
 */
int weft_smi_release_sm(struct weft_smi *smi, u64 adapter, u32 port)
{
	return smi_change_role(smi, adapter, port, smi_release);
}
EXPORT_SYMBOL_GPL(weft_smi_release_sm);
