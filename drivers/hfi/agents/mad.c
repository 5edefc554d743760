// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Management datagrams: which of them are ours to answer, the form of an answer,
 * and the local ways to read and change what the agents keep.
 */
#include "internal.h"

#define HFI_PORT_CAPABILITIES							\
	(IB_PORT_TRAP_SUP | IB_PORT_SL_MAP_SUP | IB_PORT_SYS_IMAGE_GUID_SUP |	\
	 IB_PORT_DR_NOTICE_SUP | IB_PORT_CAP_MASK_NOTICE_SUP |			\
	 IB_PORT_CLIENT_REG_SUP | IB_PORT_OTHER_LOCAL_CHANGES_SUP |		\
	 IB_PORT_AUTO_MIGR_SUP)

/* Both classes have their attribute here, the performance class a longer one. */
#define HFI_MAD_DATA		(offsetof(struct ib_smp, data) - IB_MGMT_MAD_HDR)

/* Returns NULL if there is none. */
struct hfi_port *hfi_port_by_number(struct hfi_dev *dev, u32 number)
{
	return number && number <= dev->num_ports ? &dev->ports[number - 1] : NULL;
}

void hfi_port_event(struct hfi_port *port, enum ib_event_type type)
{
	weft_device_event(&port->dev->ib->rdi.ibdev, port->num, type);
}

/* Returns 0 for a Get or a Set in the version that we speak, and otherwise the status. */
u16 hfi_mad_check(const struct ib_mad_hdr *header)
{
	if (header->base_version != IB_MGMT_BASE_VERSION ||
	    header->class_version != HFI_MAD_VERSION)
		return IB_MGMT_MAD_STATUS_BAD_VERSION;
	if (header->method != IB_MGMT_METHOD_GET && header->method != IB_MGMT_METHOD_SET)
		return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD;
	return 0;
}

/* Makes a reply whose attribute is all zeroes. A directed route stays, as it leads back. */
int hfi_mad_reply(const struct ib_mad *in, struct ib_mad *out, u16 status)
{
	u8 class = in->mad_hdr.mgmt_class;

	*out = *in;
	out->mad_hdr.method = IB_MGMT_METHOD_GET_RESP;
	out->mad_hdr.status = cpu_to_be16(status);
	if (class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE) {
		out->mad_hdr.status |= IB_SMP_DIRECTION;
		memset(out->data + HFI_MAD_DATA, 0, IB_SMP_DATA_SIZE);
	} else {
		memset(out->data + HFI_MAD_DATA, 0, sizeof(out->data) - HFI_MAD_DATA);
	}
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* The caller fills in the ports of @request, and whether the key is known. */
int hfi_mad_serve(const struct hfi_attribute *table, struct hfi_inquiry *request,
		  const struct ib_mad *in, struct ib_mad *out)
{
	const struct hfi_attribute *row = table;
	int result;

	request->set = in->mad_hdr.method == IB_MGMT_METHOD_SET;
	request->id = in->mad_hdr.attr_id;
	request->modifier = be32_to_cpu(in->mad_hdr.attr_mod);
	request->data = in->data + HFI_MAD_DATA;

	while (row->get && row->id != request->id)
		row++;
	if (!row->get || (request->set && !row->set))
		return hfi_mad_reply(in, out, IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB);
	if ((request->modifier & ~row->modifier) || (row->exists && !row->exists(request)))
		return hfi_mad_reply(in, out, HFI_BAD_FIELD);

	/* Refused or not, a Set is answered with how things now are. */
	result = hfi_mad_reply(in, out, request->set ? row->set(request) : 0);
	row->get(request, out->data + HFI_MAD_DATA);
	return result;
}

static bool hfi_mad_is_for_agents(const struct ib_mad_hdr *header)
{
	switch (header->method) {
	case IB_MGMT_METHOD_SEND:
	case IB_MGMT_METHOD_TRAP:
	case IB_MGMT_METHOD_REPORT:
		return false;
	case IB_MGMT_METHOD_TRAP_REPRESS:
		return header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED;
	}
	return !(header->method & IB_MGMT_METHOD_RESP) &&
	       (header->mgmt_class == IB_MGMT_CLASS_SUBN_LID_ROUTED ||
		header->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE ||
		header->mgmt_class == IB_MGMT_CLASS_PERF_MGMT);
}

static int hfi_process_mad(struct ib_device *ibdev, int flags, u32 port_num,
			   const struct ib_wc *wc, const struct ib_grh *grh,
			   const struct ib_mad *in, struct ib_mad *out, size_t *out_size,
			   u16 *out_pkey_index)
{
	struct hfi_dev *dev = hfi_agents_dev(ibdev);
	struct hfi_port *port = hfi_port_by_number(dev, port_num);
	int result;

	if (!port)
		return IB_MAD_RESULT_FAILURE;
	if (!hfi_mad_is_for_agents(&in->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;

	mutex_lock(&dev->ib->mad_lock);
	if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT)
		result = hfi_pma_process(port, in, out);
	else
		result = hfi_sma_process(port, flags, wc ? ib_lid_cpu16(wc->slid) : 0, in, out);
	mutex_unlock(&dev->ib->mad_lock);

	/*
	 * A local sender, whose MAD has no room for a GRH, gets the failure as an error. One from
	 * the wire has to be consumed to go no further.
	 */
	if (result == IB_MAD_RESULT_FAILURE && grh)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	return result;
}

static int hfi_modify_device(struct ib_device *ibdev, int mask, struct ib_device_modify *modify)
{
	struct hfi_dev *dev = hfi_agents_dev(ibdev);
	struct hfi_port *port;

	if (mask & ~(IB_DEVICE_MODIFY_NODE_DESC | IB_DEVICE_MODIFY_SYS_IMAGE_GUID))
		return -EOPNOTSUPP;

	mutex_lock(&dev->ib->mad_lock);
	if (mask & IB_DEVICE_MODIFY_NODE_DESC) {
		memcpy(ibdev->node_desc, modify->node_desc, sizeof(ibdev->node_desc));
		for (port = dev->ports; port; port = hfi_next_port(port))
			hfi_trap_local_change(port, IB_NOTICE_TRAP_NODE_DESC_CHG);
	}
	if (mask & IB_DEVICE_MODIFY_SYS_IMAGE_GUID) {
		__be64 guid = cpu_to_be64(modify->sys_image_guid);

		/* rdmavt answers queries from the first, and sysfs from the core's copy. */
		dev->ib->rdi.dparms.props.sys_image_guid = guid;
		ibdev->attrs.sys_image_guid = guid;
		for (port = dev->ports; port; port = hfi_next_port(port))
			hfi_trap_system_guid(port, guid);
	}
	mutex_unlock(&dev->ib->mad_lock);
	return 0;
}

/* The core has checked the numbers that rdmavt passes to the hooks below. */
static struct hfi_port *hfi_hook_port(struct rvt_dev_info *rdi, u32 port_num)
{
	return &hfi_agents_dev(&rdi->ibdev)->ports[port_num - 1];
}

/* rdmavt also calls this under spinlocks. */
static int hfi_query_port_state(struct rvt_dev_info *rdi, u32 port_num, struct ib_port_attr *attr)
{
	struct hfi_port *port = hfi_hook_port(rdi, port_num);

	attr->state = READ_ONCE(port->state);
	attr->phys_state = READ_ONCE(port->phys_state);
	attr->active_width = READ_ONCE(port->width);
	attr->active_speed = READ_ONCE(port->speed);
	attr->active_mtu = READ_ONCE(port->config.mtu);
	attr->lid = READ_ONCE(port->config.lid);
	attr->lmc = READ_ONCE(port->config.lmc);
	attr->max_mtu = ib_mtu_int_to_enum(HFI_MAX_MTU);
	attr->max_vl_num = hfi_vls_code(HFI_DATA_VLS);
	attr->gid_tbl_len = HFI_GUIDS;
	return 0;
}

static int hfi_get_guid(struct rvt_dev_info *rdi, struct rvt_ibport *rvp, int index, __be64 *guid)
{
	if (index < 0 || index >= HFI_GUIDS)
		return -EINVAL;
	*guid = READ_ONCE(to_hfi_ibport(rvp)->agent.guids[index]);
	return 0;
}

static int hfi_shut_down_port(struct rvt_dev_info *rdi, u32 port_num)
{
	return hfi_link_command(hfi_hook_port(rdi, port_num), HFI_LINK_DISABLE);
}

static void hfi_capabilities_changed(struct rvt_dev_info *rdi, u32 port_num)
{
	hfi_trap_local_change(hfi_hook_port(rdi, port_num), 0);
}

static const struct ib_device_ops hfi_mad_ops = {
	.device_group = &hfi_device_group,
	.port_groups = hfi_port_groups,
	.modify_device = hfi_modify_device,
	.process_mad = hfi_process_mad,
};

void hfi_mad_init(struct hfi_dev *dev)
{
	struct rvt_dev_info *rdi = &dev->ib->rdi;
	struct hfi_port *port;

	ib_set_device_ops(&rdi->ibdev, &hfi_mad_ops);
	rdi->driver_f.query_port_state = hfi_query_port_state;
	rdi->driver_f.get_guid_be = hfi_get_guid;
	rdi->driver_f.shut_down_port = hfi_shut_down_port;
	rdi->driver_f.cap_mask_chg = hfi_capabilities_changed;

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		port->ib->rvp.gid_prefix = HFI_DEFAULT_PREFIX;
		port->ib->rvp.port_cap_flags |= HFI_PORT_CAPABILITIES;
		port->ib->agent.guids[0] = port->guid;
		hfi_traps_init(port);
	}
}

void hfi_mad_stop(struct hfi_dev *dev)
{
	struct hfi_port *port;

	for (port = dev->ports; port; port = hfi_next_port(port))
		hfi_traps_close(port);
}
