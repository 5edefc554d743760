// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Management datagrams: which of them are ours to answer, and the form of an answer.
 */
#include <weft/event.h>

#include "internal.h"

/* Both classes have their attribute here, the performance class a longer one. */
#define HFI_MAD_DATA		(offsetof(struct ib_smp, data) - IB_MGMT_MAD_HDR)

/* Returns NULL if there is none. */
struct hfi_port *hfi_port_by_number(struct hfi_dev *dev, u32 number)
{
	return number && number <= dev->num_ports ? &dev->ports[number - 1] : NULL;
}

void hfi_dispatch_event(struct hfi_port *port, enum ib_event_type type)
{
	weft_device_event(port->dev->ibdev, port->num, type);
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
int hfi_mad_serve(const struct hfi_attribute *table, struct hfi_mad_request *request,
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

int hfi_process_mad(struct ib_device *ibdev, int flags, u32 port_num, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *out_size, u16 *out_pkey_index)
{
	struct hfi_dev *dev = to_hfi_dev(ibdev);
	struct hfi_port *port = hfi_port_by_number(dev, port_num);
	int result;

	if (!port)
		return IB_MAD_RESULT_FAILURE;
	if (!hfi_mad_is_for_agents(&in->mad_hdr))
		return IB_MAD_RESULT_SUCCESS;

	mutex_lock(&dev->agents->lock);
	if (in->mad_hdr.mgmt_class == IB_MGMT_CLASS_PERF_MGMT)
		result = hfi_pma_process(port, in, out);
	else
		result = hfi_sma_process(port, flags, wc ? ib_lid_cpu16(wc->slid) : 0, in, out);
	mutex_unlock(&dev->agents->lock);

	/*
	 * A local sender, whose MAD has no room for a GRH, gets the failure as an error. One from
	 * the wire has to be consumed to go no further.
	 */
	if (result == IB_MAD_RESULT_FAILURE && grh)
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	return result;
}
