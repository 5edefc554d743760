// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The switch's tables, which an SMP reads or writes several blocks or ports at a time. */
#include "fabric/opa_switch.h"

#define BLOCK_SIZE 64
#define LINEAR_ALL BIT(18)
#define LINEAR_BLOCK GENMASK(17, 0)
#define MULTICAST_POSITION GENMASK(23, 22)
#define MULTICAST_ALL BIT(20)
#define MULTICAST_BLOCK GENMASK(19, 0)
#define PKEY_PORT GENMASK(23, 16)
#define PKEY_BLOCK GENMASK(10, 0)
#define ARBITRATION_SECTION GENMASK(23, 16)
#define SC_ALL_INGRESS BIT(17)
#define SC_ALL_EGRESS BIT(16)
#define SC_INGRESS GENMASK(15, 8)

#define NUM_PORTS (OPA_SWITCH_PORTS + 1)

struct opa_span opa_port_span(const struct opa_request *request, u32 size)
{
	return (struct opa_span){
		.first = FIELD_GET(OPA_MODIFIER_PORT, request->modifier),
		.count = FIELD_GET(OPA_MODIFIER_COUNT, request->modifier),
		.end = NUM_PORTS,
		.all = request->modifier & OPA_MODIFIER_ALL_PORTS,
		.size = size,
	};
}

/* With "all", the items that the request holds are repeated up to the end. */
enum mad_status opa_for_span(struct opa_request *request, const struct opa_span *span,
			     opa_set_fn *set, opa_get_fn *get)
{
	u32 stride = ALIGN(span->size, sizeof(u64));
	bool valid = true;

	if (!span->count || !range_fits(span->first, span->count, span->end) ||
	    span->count * stride > request->room || (span->all && !request->set))
		return MAD_BAD_VALUE;

	if (request->set)
		for (u32 i = 0; i < (span->all ? span->end - span->first : span->count); i++)
			valid &= set(request, span->first + i,
				     request->data + i % span->count * stride);
	for (u32 i = 0; i < span->count; i++)
		get(request, span->first + i, request->data + i * stride);
	request->len = span->count * stride;
	return valid ? MAD_OK : MAD_BAD_VALUE;
}

/* A table whose items are @stride bytes apart */
struct table {
	struct opa_request request;
	u8 *start;
	size_t stride;
	u32 size;
};

static bool set_item(struct opa_request *request, u32 index, const void *data)
{
	struct table *table = container_of(request, struct table, request);

	memcpy(table->start + index * table->stride, data, table->size);
	return true;
}

static void get_item(struct opa_request *request, u32 index, void *data)
{
	struct table *table = container_of(request, struct table, request);

	memcpy(data, table->start + index * table->stride, table->size);
}

static enum mad_status access_table(struct opa_request *request, const struct opa_span *span,
				    void *start, size_t stride)
{
	struct table table = { *request, start, stride, span->size };
	enum mad_status status = opa_for_span(&table.request, span, set_item, get_item);

	request->len = table.request.len;
	return status;
}

/* @start is port 0's. */
static enum mad_status port_table(struct opa_request *request, void *start, u32 size)
{
	struct opa_span span = opa_port_span(request, size);

	return access_table(request, &span, start, sizeof(struct opa_switch_port));
}

static enum mad_status block_table(struct opa_request *request, void *start, size_t size, u32 first,
				   bool all)
{
	struct opa_span span = {
		first,
		FIELD_GET(OPA_MODIFIER_COUNT, request->modifier),
		size / BLOCK_SIZE,
		all,
		BLOCK_SIZE,
	};

	return access_table(request, &span, start, BLOCK_SIZE);
}

static enum mad_status node_table(struct opa_request *request, u8 *table)
{
	struct opa_span span = {
		.first = request->modifier, .count = 1, .end = 1, .size = OPA_SCS
	};

	return access_table(request, &span, table, 0);
}

/* There is one for each pair of ports. The count is of egress ports, unless all those are meant. */
static enum mad_status sc_to_sc(struct opa_request *request)
{
	struct opa_span egress = opa_port_span(request, OPA_SCS);
	u32 first = FIELD_GET(SC_INGRESS, request->modifier), count = 1, end;
	struct opa_request part = *request;

	egress.all = request->modifier & SC_ALL_EGRESS;
	if (egress.all) {
		count = egress.count;
		egress.count = 1;
	}
	end = request->modifier & SC_ALL_INGRESS ? NUM_PORTS : first + count;
	if (!first || !egress.first || !count || !range_fits(first, count, NUM_PORTS) ||
	    count * OPA_SCS > request->room)
		return MAD_BAD_VALUE;

	for (u32 ingress = first; ingress < end; ingress++) {
		enum mad_status status;

		part.data = request->data + (ingress - first) % count * OPA_SCS;
		status =
			access_table(&part, &egress, request->sw->ports[ingress].sc_to_sc, OPA_SCS);
		if (status)
			return status;
	}
	request->len = count * part.len;
	return MAD_OK;
}

enum mad_status opa_table_attribute(struct opa_request *request)
{
	struct opa_switch *sw = request->sw;
	struct opa_switch_port *port = sw->ports;
	u32 modifier = request->modifier, index;

	switch (request->attribute) {
	case SMP_LINEAR_FORWARDING:
		return block_table(request, sw->linear, sizeof(sw->linear),
				   FIELD_GET(LINEAR_BLOCK, modifier), modifier & LINEAR_ALL);
	case SMP_MULTICAST_FORWARDING:
		if (modifier & MULTICAST_POSITION)
			return MAD_BAD_VALUE;
		return block_table(request, sw->multicast, sizeof(sw->multicast),
				   FIELD_GET(MULTICAST_BLOCK, modifier), modifier & MULTICAST_ALL);
	case SMP_PKEY_TABLE:
		index = FIELD_GET(PKEY_PORT, modifier);
		if (index >= NUM_PORTS)
			return MAD_BAD_VALUE;
		return block_table(request, port[index].pkeys, sizeof(port->pkeys),
				   FIELD_GET(PKEY_BLOCK, modifier), false);
	case SMP_VL_ARBITRATION:
		index = FIELD_GET(ARBITRATION_SECTION, modifier);
		if (index >= ARRAY_SIZE(port->arbitration))
			return MAD_BAD_VALUE;
		return port_table(request, port->arbitration[index], sizeof(port->arbitration[0]));
	case SMP_LED_INFO:
		return port_table(request, port->led, sizeof(port->led));
	case OPA_SMP_SC_TO_VLT:
		return port_table(request, port->sc_to_vlt, sizeof(port->sc_to_vlt));
	case OPA_SMP_SC_TO_VLNT:
		return port_table(request, port->sc_to_vlnt, sizeof(port->sc_to_vlnt));
	case OPA_SMP_BUFFER_CONTROL:
		return port_table(request, port->buffer_control, sizeof(port->buffer_control));
	case OPA_SMP_SL_TO_SC:
		return node_table(request, sw->sl_to_sc);
	case OPA_SMP_SC_TO_SL:
		return node_table(request, sw->sc_to_sl);
	case OPA_SMP_SC_TO_SC:
		return sc_to_sc(request);
	default:
		return MAD_BAD_ATTRIBUTE;
	}
}
