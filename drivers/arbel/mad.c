// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Management datagrams. Firmware's agents are passive: requests for them arrive
 * on the host's QP0 and QP1, and the host carries them in and the answers out.
 */
#include "verbs.h"

#define ARBEL_CLASS_VENDOR_1		0x09
#define ARBEL_CLASS_VENDOR_2		0x0a

#define ARBEL_CLIENT_REREGISTER		BIT(7)

/* Asks our own subnet management agent for the first @size bytes of an attribute. */
int arbel_sma_get(struct arbel_dev *dev, u32 port_num, __be16 attribute, u32 modifier,
		  void *data, size_t size)
{
	struct ib_smp smp = { .attr_id = attribute, .attr_mod = cpu_to_be32(modifier) };
	int err;

	ib_init_query_mad(&smp);
	err = arbel_cmd(dev, ARBEL_CMD(MAD_IFC, .in_modifier = port_num,
				       .op_modifier = ARBEL_OPMOD_MAD_IGNORE_MKEY |
						      ARBEL_OPMOD_MAD_IGNORE_BKEY,
				       ARBEL_IN(&smp), ARBEL_OUT(&smp)));
	if (err)
		return err;
	if (smp.status)
		return -EIO;
	memcpy(data, smp.data, size);
	return 0;
}

static int arbel_mad_submit(struct arbel_dev *dev, int flags, u32 port_num, const struct ib_wc *wc,
			    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out)
{
	struct arbel_mad_ifc mailbox = {};
	struct arbel_cmd cmd = {
		.op = ARBEL_CMD_MAD_IFC,
		.in_modifier = FIELD_PREP(ARBEL_INMOD_MAD_PORT, port_num),
		ARBEL_IN(&mailbox),
		ARBEL_OUT(out),
	};

	memcpy(mailbox.mad, in, sizeof(mailbox.mad));
	/* A failed key check raises a trap that names the sender, so it needs one. */
	if (!wc || (flags & IB_MAD_IGNORE_MKEY))
		cmd.op_modifier |= ARBEL_OPMOD_MAD_IGNORE_MKEY;
	if (!wc || (flags & IB_MAD_IGNORE_BKEY))
		cmd.op_modifier |= ARBEL_OPMOD_MAD_IGNORE_BKEY;

	if (wc) {
		cmd.op_modifier |= ARBEL_OPMOD_MAD_ORIGIN;
		cmd.in_modifier |= FIELD_PREP(ARBEL_INMOD_MAD_SLID, ib_lid_cpu16(wc->slid));
		mailbox.qpn = cpu_to_be32(wc->qp->qp_num);
		mailbox.source_qpn = cpu_to_be32(wc->src_qp);
		mailbox.sl = FIELD_PREP(ARBEL_MAD_SL, wc->sl);
		mailbox.grh_path_bits = wc->dlid_path_bits & ARBEL_PATH_BITS;
		mailbox.slid = ib_lid_be16(wc->slid);
		mailbox.pkey_index = cpu_to_be16(wc->pkey_index);
		if (grh && (wc->wc_flags & IB_WC_GRH)) {
			mailbox.grh_path_bits |= ARBEL_PATH_GRH;
			memcpy(mailbox.grh, grh, sizeof(mailbox.grh));
		}
	}
	return arbel_cmd(dev, &cmd);
}

static bool arbel_is_smp(const struct ib_mad_hdr *header)
{
	return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
	       header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;
}

/* What firmware does not handle goes on to the agents registered with the core. */
static bool arbel_firmware_handles(const struct ib_mad_hdr *header)
{
	bool request = header->method == IB_MGMT_METHOD_GET || header->method == IB_MGMT_METHOD_SET;

	if (arbel_is_smp(header))
		return (request || header->method == IB_MGMT_METHOD_TRAP_REPRESS) &&
		       header->attr_id != IB_SMP_ATTR_SM_INFO &&
		       (header->attr_id & IB_SMP_ATTR_VENDOR_MASK) != IB_SMP_ATTR_VENDOR_MASK;

	return request && (header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT ||
			   header->mgmt_class == ARBEL_CLASS_VENDOR_1 ||
			   header->mgmt_class == ARBEL_CLASS_VENDOR_2);
}

static void arbel_port_info_set(struct arbel_dev *dev, u32 port_num, const struct ib_smp *request,
				const struct ib_smp *reply)
{
	const struct ib_port_info *requested = (const void *)request->data;
	const struct ib_port_info *now = (const void *)reply->data;
	struct arbel_port *port;

	/* The modifier may name the other port. Zero is the one that the packet came in on. */
	port_num = (u8)be32_to_cpu(request->attr_mod) ?: port_num;
	if (!rdma_is_port_valid(&dev->ibdev, port_num))
		return;
	port = &dev->ports[port_num - 1];
	arbel_port_cache_rate(dev, port_num, now);

	if (requested->clientrereg_resv_subnetto & ARBEL_CLIENT_REREGISTER)
		arbel_port_event(dev, port_num, IB_EVENT_CLIENT_REREGISTER);
	if (port->lid != now->lid)
		arbel_port_event(dev, port_num, IB_EVENT_LID_CHANGE);
	if (port->prefix != now->gid_prefix)
		arbel_port_event(dev, port_num, IB_EVENT_GID_CHANGE);
	port->lid = now->lid;
	port->prefix = now->gid_prefix;
}

/* Firmware raises no event for what the subnet manager changes, so we watch it happen. */
static void arbel_snoop_smp(struct arbel_dev *dev, u32 port_num, const struct ib_smp *request,
			    struct ib_smp *reply)
{
	bool set = request->method == IB_MGMT_METHOD_SET;

	mutex_lock(&dev->mad_lock);
	if (set && request->attr_id == IB_SMP_ATTR_PORT_INFO)
		arbel_port_info_set(dev, port_num, request, reply);
	else if (set && request->attr_id == IB_SMP_ATTR_PKEY_TABLE)
		arbel_port_event(dev, port_num, IB_EVENT_PKEY_CHANGE);
	else if (set && request->attr_id == IB_SMP_ATTR_GUID_INFO)
		arbel_port_event(dev, port_num, IB_EVENT_GID_CHANGE);
	else if (request->attr_id == IB_SMP_ATTR_NODE_DESC)
		/* Firmware's own cannot be changed. */
		memcpy(reply->data, dev->ibdev.node_desc, IB_DEVICE_NODE_DESC_MAX);
	mutex_unlock(&dev->mad_lock);
}

static void arbel_trap_free(struct ib_mad_send_buf *trap)
{
	struct ib_ah *ah = trap->ah;

	ib_free_send_mad(trap);
	rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
}

static void arbel_trap_sent(struct ib_mad_agent *agent, struct ib_mad_send_wc *wc)
{
	arbel_trap_free(wc->send_buf);
}

/* Firmware repeats a trap until it is repressed, so one that fails to go is just dropped. */
static void arbel_trap_send(struct ib_mad_agent *agent, const struct ib_port_info *info,
			    const struct ib_mad *mad)
{
	struct rdma_ah_attr address = { .type = RDMA_AH_ATTR_TYPE_IB };
	struct ib_mad_send_buf *trap;
	struct ib_ah *ah;

	rdma_ah_set_port_num(&address, agent->port_num);
	rdma_ah_set_dlid(&address, be16_to_cpu(info->sm_lid));
	rdma_ah_set_sl(&address, info->neighbormtu_mastersmsl & 0xf);
	ah = rdma_create_ah(agent->qp->pd, &address, RDMA_CREATE_AH_SLEEPABLE);
	if (IS_ERR(ah))
		return;

	trap = ib_create_send_mad(agent, agent->qp->qp_num, 0, 0, IB_MGMT_MAD_HDR,
				  IB_MGMT_MAD_DATA, GFP_KERNEL, IB_MGMT_BASE_VERSION);
	if (IS_ERR(trap)) {
		rdma_destroy_ah(ah, RDMA_DESTROY_AH_SLEEPABLE);
		return;
	}
	trap->ah = ah;
	memcpy(trap->mad, mad, sizeof(*mad));
	if (ib_post_send_mad(trap, NULL))
		arbel_trap_free(trap);
}

static void arbel_trap_forward(struct arbel_dev *dev, u32 port_num, const struct ib_mad *mad)
{
	struct ib_mad_agent *agent;
	struct ib_port_info info;

	if (arbel_port_info(dev, port_num, &info) || !info.sm_lid)
		return;

	mutex_lock(&dev->mad_lock);
	agent = dev->ports[port_num - 1].trap_agents[!arbel_is_smp(&mad->mad_hdr)];
	if (agent)
		arbel_trap_send(agent, &info, mad);
	mutex_unlock(&dev->mad_lock);
}

int arbel_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		      const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		      size_t *out_size, u16 *out_pkey_index)
{
	const struct ib_mad_hdr *header = &in->mad_hdr;
	struct arbel_dev *dev = to_arbel_dev(ibdev);
	int err;

	/* Firmware's own traps reach us as if from LID 0, and never by a directed route. */
	if (header->method == IB_MGMT_METHOD_TRAP && wc && !wc->slid &&
	    header->mgmt_class != IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		arbel_trap_forward(dev, port_num, in);
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	}
	if (!arbel_firmware_handles(header))
		return IB_MAD_RESULT_SUCCESS;

	err = arbel_mad_submit(dev, flags, port_num, wc, grh, in, out);
	if (err)
		return err == -EBADMSG ? IB_MAD_RESULT_SUCCESS : IB_MAD_RESULT_FAILURE;
	if (header->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;

	if (arbel_is_smp(header) && !(out->mad_hdr.status & ~IB_SMP_DIRECTION))
		arbel_snoop_smp(dev, port_num, (const struct ib_smp *)in, (struct ib_smp *)out);
	if (header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE)
		out->mad_hdr.status |= IB_SMP_DIRECTION;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* Returns the agent that was there. */
static struct ib_mad_agent *arbel_trap_agent_swap(struct arbel_dev *dev, u32 port_num, int qpn,
						  struct ib_mad_agent *agent)
{
	mutex_lock(&dev->mad_lock);
	swap(dev->ports[port_num - 1].trap_agents[qpn], agent);
	mutex_unlock(&dev->mad_lock);
	return agent;
}

int arbel_trap_agents_start(struct arbel_dev *dev)
{
	struct ib_mad_agent *agent;
	u32 port_num;
	int qpn;

	rdma_for_each_port(&dev->ibdev, port_num)
		for (qpn = 0; qpn <= 1; qpn++) {
			agent = ib_register_mad_agent(&dev->ibdev, port_num,
						      qpn ? IB_QPT_GSI : IB_QPT_SMI, NULL, 0,
						      arbel_trap_sent, NULL, NULL, 0);
			if (IS_ERR(agent)) {
				arbel_trap_agents_stop(dev);
				return PTR_ERR(agent);
			}
			arbel_trap_agent_swap(dev, port_num, qpn, agent);
		}
	return 0;
}

void arbel_trap_agents_stop(struct arbel_dev *dev)
{
	struct ib_mad_agent *agent;
	u32 port_num;
	int qpn;

	rdma_for_each_port(&dev->ibdev, port_num)
		for (qpn = 0; qpn <= 1; qpn++) {
			/* Unregistering waits for arbel_process_mad(), so not under the lock. */
			agent = arbel_trap_agent_swap(dev, port_num, qpn, NULL);
			if (agent)
				ib_unregister_mad_agent(agent);
		}
}
