// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What is common to the management classes. */
#include "fabric/agent.h"

enum mad_result agent_process(struct mad *mad, const struct mad_origin *origin)
{
	bool smp = mad_is_smp(mad), set = mad->method == MAD_SET;
	enum mad_status status;

	if ((!smp && mad->class != MAD_CLASS_PERFORMANCE) || mad->method & MAD_METHOD_RESPONSE ||
	    mad->method == MAD_TRAP)
		return MAD_DROP;
	if (smp && !sma_admits(mad, origin))
		return MAD_DROP;
	if (mad->method == MAD_TRAP_REPRESS) {
		trap_repress(agent_port(origin->port), mad);
		return MAD_CONSUMED;
	}

	if (mad->base_version != MAD_VERSION || mad->class_version != MAD_VERSION)
		status = MAD_BAD_VERSION;
	else if (mad->method != MAD_GET && !set)
		status = MAD_BAD_METHOD;
	else if (smp)
		status = sma_attribute(mad, origin, set);
	else
		status = pma_attribute(mad, origin->port->node, set);

	mad->method = MAD_GET_RESPONSE;
	mad->status = htobe16(status);
	return MAD_REPLY;
}

struct packet *agent_packet(const struct mad *mad, const struct ib_route *route, u32 qpn, u16 pkey)
{
	struct tp_header header = { .service = TP_UD, .operation = TP_SEND_ONLY, .len = MAD_LEN };
	struct ib_route lane = *route;
	struct packet *packet;

	if (mad_is_smp(mad)) {
		lane.vl = IB_VL_MANAGEMENT;
	} else {
		header.dest_qpn = qpn;
		header.source_qpn = 1;
		header.qkey = MAD_GSI_QKEY;
	}

	packet = tp_build(&header);
	memcpy(header.payload, mad, MAD_LEN);
	ib_encapsulate(packet, &lane, pkey);
	return packet;
}
