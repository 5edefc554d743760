// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Between QPs and ports: addressing on the way out, and finding the QP on the way in. */
#include "fabric/agent.h"
#include "models/arbel/hca.h"

/* The port that a path or an address vector names, or NULL. */
struct ib_port *path_port(struct hca *hca, __be32 port_word)
{
	u32 number = be32_get(port_word, ARBEL_PATH_PORT);

	return number && number <= hca->node.num_ports ? &hca->node.ports[number] : NULL;
}

static u16 path_pkey(const struct ib_port *port, const struct arbel_path *path)
{
	return ib_port_pkey(port, be32_get(path->port_pkey, ARBEL_PATH_PKEY_INDEX));
}

static void discard(struct ib_port *port, struct packet *packet)
{
	if (port)
		port->counters[IB_TRANSMIT_DISCARDS]++;
	free(packet);
}

static void send_on_path(struct hca *hca, struct packet *packet, const struct arbel_path *path)
{
	struct ib_port *port = path_port(hca, path->port_pkey);
	struct ib_route route = {
		.dlid = be16toh(path->dlid),
		.sl = be32_get(path->sl_tclass_flow, ARBEL_PATH_SL),
		.global = path->grh_path_bits & ARBEL_PATH_GRH,
	};

	/* Mapping a service level to the management lane is how a subnet manager blocks it. */
	if (!port || ib_port_vl(port, route.sl) == IB_VL_MANAGEMENT) {
		discard(port, packet);
		return;
	}

	route.vl = ib_port_vl(port, route.sl);
	route.slid = ib_port_lid(port, path->grh_path_bits);
	if (route.global) {
		route.hop_limit = path->hop_limit;
		route.tclass_flow = be32_get(path->sl_tclass_flow, IB_GRH_TCLASS_FLOW);
		ib_port_gid(port, path->gid_index, route.sgid);
		memcpy(route.dgid, path->dgid, IB_GID_LEN);
	}
	ib_encapsulate(packet, &route, path_pkey(port, path));
	ib_port_send(port, packet);
}

void link_send_connected(struct qp *qp, struct packet *packet)
{
	send_on_path(qp->hca, packet, &qp->context.path);
}

/* The port and the partition are the QP's; an address vector has no say in them. */
void link_send_datagram(struct qp *qp, struct packet *packet, const struct arbel_av *av)
{
	struct arbel_path path = {
		.port_pkey = qp->context.path.port_pkey,
		.grh_path_bits = av->grh_path_bits,
		.dlid = av->dlid,
		.gid_index = av->gid_index,
		.hop_limit = av->hop_limit,
		.sl_tclass_flow = av->sl_tclass_flow,
	};

	memcpy(path.dgid, av->dgid, IB_GID_LEN);
	send_on_path(qp->hca, packet, &path);
}

/* Software has written every header, and left four bytes for the ICRC. */
void link_send_raw(struct qp *qp, struct packet *packet, u32 flags)
{
	struct ib_port *port = path_port(qp->hca, qp->context.path.port_pkey);
	struct ib_lrh *lrh = ib_lrh(packet);
	u8 vl;

	if (!port || !ib_is_complete(packet)) {
		violation(&qp->hca->device, "mlx-packet",
			  "QP %#x sends %u bytes, which its headers do not describe",
			  qp->object.number, packet->len);
		discard(port, packet);
		return;
	}

	vl = flags & ARBEL_MLX_VL15 ? IB_VL_MANAGEMENT :
				      ib_port_vl(port, FIELD_GET(IB_LRH_SL, lrh->sl_next));
	lrh->vl_version = FIELD_PREP(IB_LRH_VL, vl);
	if (!(flags & ARBEL_MLX_KEEP_SLID))
		lrh->slid = htobe16(ib_port_lid(port, be16toh(lrh->slid)));
	ib_seal(packet);
	ib_port_send(port, packet);
}

static void deliver(struct qp *qp, const struct ib_parsed *packet)
{
	struct tp_arrival arrival = { packet->header, packet->grh, packet->lrh };

	qp->hca->receiving = packet;
	tp_receive(&qp->tp, &arrival);
}

/* QP0 has no keys, and QP1 is in every partition that its port is in. */
static void receive_special(struct hca *hca, struct ib_port *port, struct ib_parsed *packet)
{
	struct tp_header *header = &packet->header;
	u32 first = hca->special_qps[header->dest_qpn];
	struct qp *qp = first ? object_find(hca, OBJECT_QP, first + port->number - 1) : NULL;
	u16 fetched;

	if (!qp || path_port(hca, qp->context.path.port_pkey) != port || header->len != MAD_LEN)
		return;

	if (header->dest_qpn) {
		if (ib_port_find_pkey(port, header->pkey) < 0)
			trap_bad_key(port, TRAP_BAD_PKEY, packet);
		else
			deliver(qp, packet);
		return;
	}

	header->qkey = qp->tp.attr.qkey;
	fetched = qp->rq.fetched;
	deliver(qp, packet);
	if (qp->rq.fetched == fetched)
		port->counters[IB_VL15_DROPS]++;
}

static bool arrived_on_path(struct qp *qp, const struct arbel_path *path,
			    const struct ib_port *port, const struct ib_parsed *packet)
{
	return path_port(qp->hca, path->port_pkey) == port &&
	       (qp->tp.service == TP_UD || packet->lrh->slid == path->dlid);
}

static void receive_ordinary(struct hca *hca, struct ib_port *port, const struct ib_parsed *packet,
			     u32 qpn)
{
	struct qp *qp = object_find(hca, OBJECT_QP, qpn);
	const struct arbel_path *path;
	bool migrating;

	if (!qp || qp->service == ARBEL_SERVICE_MLX || qp->tp.service != packet->header.service)
		return;

	migrating = qp->tp.service != TP_UD && qp->tp.attr.migration == TP_ARMED &&
		    packet->header.migrated;
	path = migrating ? &qp->context.alt_path : &qp->context.path;
	if (!arrived_on_path(qp, path, port, packet)) {
		if (migrating)
			event_for_queue(hca, ARBEL_EVENT_MIGRATION_FAILED, qpn);
	} else if (!ib_pkeys_match(path_pkey(port, path), packet->header.pkey)) {
		trap_bad_key(port, TRAP_BAD_PKEY, packet);
	} else {
		deliver(qp, packet);
	}
}

static void receive_multicast(struct hca *hca, struct ib_port *port, const struct ib_parsed *packet)
{
	u32 qpns[MAX_MGM_MEMBERS];
	unsigned int count;

	if (!packet->grh || packet->header.service != TP_UD)
		return;
	count = mcast_members(hca, packet->grh->dgid, qpns);
	for (unsigned int i = 0; i < count; i++)
		receive_ordinary(hca, port, packet, qpns[i]);
}

static void dispatch(struct hca *hca, struct ib_port *port, struct ib_parsed *packet, bool smp)
{
	u16 dlid = be16toh(packet->lrh->dlid);
	u32 qpn = packet->header.dest_qpn;

	if (smp != (qpn == 0))
		return;
	if (ib_lid_is_multicast(dlid)) {
		if (qpn == TP_MULTICAST_QPN)
			receive_multicast(hca, port, packet);
		return;
	}

	if (!ib_port_has_lid(port, dlid) && !(smp && dlid == IB_LID_PERMISSIVE))
		port->counters[IB_RECEIVE_ERRORS]++;
	else if (packet->grh && !ib_port_has_gid(port, packet->grh->dgid))
		return;
	else if (qpn < ARRAY_SIZE(hca->special_qps))
		receive_special(hca, port, packet);
	else
		receive_ordinary(hca, port, packet, qpn);
}

void link_receive(struct ib_port *port, struct packet *packet)
{
	struct hca *hca = container_of(port->node, struct hca, node);
	struct ib_parsed parsed;

	if (!ib_parse(packet, &parsed))
		port->counters[IB_RECEIVE_ERRORS]++;
	else if (hca->phase == PHASE_OPEN)
		dispatch(hca, port, &parsed, ib_is_smp(packet));
	free(packet);
}
