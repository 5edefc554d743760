// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The performance management agent. Nothing below it is ever cleared: each field
 * shows how far its counter has come since the field's own zero point.
 */
#include <rdma/ib_pma.h>

#include "internal.h"

/**
 * struct hfi_pma_field - a counter in an attribute
 * @id: the attribute
 * @offset: the field's first bit, counting from the high bit of the attribute's first byte
 * @bits: its width: whole bytes, or half of one
 * @select: its bit in CounterSelect, or 16 more than its bit in CounterSelect2
 * @counter: what it shows
 */
struct hfi_pma_field {
	__be16 id;
	u16 offset;
	u8 bits;
	u8 select;
	u8 counter;
};

static const struct hfi_pma_field hfi_pma_fields[] = {
	{ IB_PMA_PORT_COUNTERS, 32, 16, 0, HFI_SYMBOL_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 48, 8, 1, HFI_LINK_RECOVERIES },
	{ IB_PMA_PORT_COUNTERS, 56, 8, 2, HFI_LINK_DOWNS },
	{ IB_PMA_PORT_COUNTERS, 64, 16, 3, HFI_RCV_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 80, 16, 4, HFI_RCV_REMOTE_PHYS_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 112, 16, 6, HFI_XMIT_DISCARDS },
	{ IB_PMA_PORT_COUNTERS, 128, 8, 7, HFI_XMIT_CONSTRAINT_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 136, 8, 8, HFI_RCV_CONSTRAINT_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 152, 4, 9, HFI_LINK_INTEGRITY_ERRORS },
	{ IB_PMA_PORT_COUNTERS, 156, 4, 10, HFI_BUFFER_OVERRUNS },
	{ IB_PMA_PORT_COUNTERS, 176, 16, 11, HFI_VL15_DROPS },
	{ IB_PMA_PORT_COUNTERS, 192, 32, 12, HFI_XMIT_WORDS },
	{ IB_PMA_PORT_COUNTERS, 224, 32, 13, HFI_RCV_WORDS },
	{ IB_PMA_PORT_COUNTERS, 256, 32, 14, HFI_XMIT_PACKETS },
	{ IB_PMA_PORT_COUNTERS, 288, 32, 15, HFI_RCV_PACKETS },
	{ IB_PMA_PORT_COUNTERS, 320, 32, 16, HFI_XMIT_WAIT },

	{ IB_PMA_PORT_COUNTERS_EXT, 64, 64, 0, HFI_XMIT_WORDS },
	{ IB_PMA_PORT_COUNTERS_EXT, 128, 64, 1, HFI_RCV_WORDS },
	{ IB_PMA_PORT_COUNTERS_EXT, 192, 64, 2, HFI_XMIT_PACKETS },
	{ IB_PMA_PORT_COUNTERS_EXT, 256, 64, 3, HFI_RCV_PACKETS },
	{ IB_PMA_PORT_COUNTERS_EXT, 320, 64, 4, HFI_UNICAST_XMIT },
	{ IB_PMA_PORT_COUNTERS_EXT, 384, 64, 5, HFI_UNICAST_RCV },
	{ IB_PMA_PORT_COUNTERS_EXT, 448, 64, 6, HFI_MULTICAST_XMIT },
	{ IB_PMA_PORT_COUNTERS_EXT, 512, 64, 7, HFI_MULTICAST_RCV },
};

static_assert(ARRAY_SIZE(hfi_pma_fields) == HFI_PMA_COUNTERS);

/* A count that is too large for its field stays at all ones. */
static void hfi_pma_put(u8 *data, const struct hfi_pma_field *field, u64 count)
{
	unsigned int end = field->offset + field->bits;
	u8 *byte = &data[(end - 1) / BITS_PER_BYTE];

	count = min(count, GENMASK_ULL(field->bits - 1, 0)) << (-end % BITS_PER_BYTE);
	for (; count; count >>= BITS_PER_BYTE)
		*byte-- |= count;
}

static bool hfi_counters_exist(const struct hfi_mad_request *request)
{
	return request->port;
}

static void hfi_counters_get(const struct hfi_mad_request *request, void *data)
{
	const struct ib_pma_portcounters *asked = request->data;
	const u64 *zero = hfi_agent(request->port)->zero;
	struct ib_pma_portcounters *reply = data;
	u64 values[HFI_COUNTERS];
	int i;

	reply->port_select = asked->port_select;
	reply->counter_select = asked->counter_select;

	hfi_counters_read(request->port, values);
	for (i = 0; i < ARRAY_SIZE(hfi_pma_fields); i++)
		if (hfi_pma_fields[i].id == request->id)
			hfi_pma_put(data, &hfi_pma_fields[i],
				    values[hfi_pma_fields[i].counter] - zero[i]);
}

static u16 hfi_counters_clear(const struct hfi_mad_request *request)
{
	const struct ib_pma_portcounters *asked = request->data;
	/* The kernel's structure is older than CounterSelect2. */
	u32 selected = be16_to_cpu(asked->counter_select) | asked->reserved1 << 16;
	u64 *zero = hfi_agent(request->port)->zero;
	u64 values[HFI_COUNTERS];
	int i;

	hfi_counters_read(request->port, values);
	for (i = 0; i < ARRAY_SIZE(hfi_pma_fields); i++)
		if (hfi_pma_fields[i].id == request->id && selected & BIT(hfi_pma_fields[i].select))
			zero[i] = values[hfi_pma_fields[i].counter];
	return 0;
}

static void hfi_class_info_get(const struct hfi_mad_request *request, void *data)
{
	struct ib_class_port_info *info = data;

	info->base_version = IB_MGMT_BASE_VERSION;
	info->class_version = HFI_MAD_VERSION;
	info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH | IB_PMA_CLASS_CAP_XMIT_WAIT;
	ib_set_cpi_resp_time(info, HFI_RESPONSE_TIME);
}

static const struct hfi_attribute hfi_pma_attributes[] = {
	{
		.id = IB_PMA_CLASS_PORT_INFO,
		.get = hfi_class_info_get,
	}, {
		.id = IB_PMA_PORT_COUNTERS,
		.exists = hfi_counters_exist,
		.get = hfi_counters_get,
		.set = hfi_counters_clear,
	}, {
		.id = IB_PMA_PORT_COUNTERS_EXT,
		.exists = hfi_counters_exist,
		.get = hfi_counters_get,
		.set = hfi_counters_clear,
	},
	{}
};

int hfi_pma_process(struct hfi_port *port, const struct ib_mad *in, struct ib_mad *out)
{
	/* Both attributes that have a PortSelect begin alike. */
	const struct ib_pma_portcounters *asked = (void *)((struct ib_pma_mad *)in)->data;
	struct hfi_mad_request request = {
		.arrival = port,
		.port = hfi_port_by_number(port->dev, asked->port_select),
	};
	u16 status = hfi_mad_check(&in->mad_hdr);

	if (status)
		return hfi_mad_reply(in, out, status);
	return hfi_mad_serve(hfi_pma_attributes, &request, in, out);
}
