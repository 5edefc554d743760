// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The switch's links, its forwarding by LID and by directed route, and its trap. */
#include <weft/hw/opa_regs.h>

#include "fabric/ib_switch.h"
#include "fabric/opa_switch.h"

#define DEVICE_ID 0x2718
#define CRC_SIZES 0x3
#define TRAP_DELAY_NS (10 * NSEC_PER_MSEC)
#define TRAP_REPEAT_NS NSEC_PER_SEC
#define TRAP_LINK_STATE 128
#define NOTICE_GENERIC_URGENT 0x81
#define PKEY_MANAGEMENT 0x7fff

/* The idle messages with which a port tells its neighbour of its logical state */
#define IDLE_ARMED 0x103
#define IDLE_ACTIVE 0x203

static struct opa_switch_port *to_port(struct opa_port *link)
{
	return container_of(link, struct opa_switch_port, link);
}

static u32 own_lid(const struct opa_switch *sw)
{
	return be32toh(sw->ports[0].info.lid);
}

/* The port that leads to a unicast LID, or NULL. */
static struct opa_switch_port *route_to(struct opa_switch *sw, u32 lid)
{
	u8 number = lid <= be32toh(sw->info.linear_top) ? sw->linear[lid] : OPA_NO_PORT;

	return number && number <= OPA_SWITCH_PORTS ? &sw->ports[number] : NULL;
}

/* An SMP in the hands of the agent, and how it came */
struct visit {
	struct opa_switch_port *port;
	struct opa_route route;
	u32 len;
	struct opa_smp smp;
};

static void send_smp(struct opa_switch_port *port, const struct opa_route *route,
		     const struct visit *visit)
{
	if (port && opa_port_has_credits(&port->link, true))
		opa_port_forward(&port->link, opa_smp_packet(route, &visit->smp, visit->len));
}

static void send_by_lid(struct opa_switch *sw, const struct visit *visit, u32 dlid)
{
	struct opa_route route = {
		.is_16b = max(dlid, own_lid(sw)) >= IB_LID_MULTICAST,
		.slid = own_lid(sw),
		.dlid = dlid,
		.pkey = visit->route.pkey,
	};

	send_smp(route_to(sw, dlid), &route, visit);
}

static void send_by_port(struct opa_switch *sw, const struct visit *visit, u8 number)
{
	struct opa_route route = visit->route;

	route.slid = OPA_LID_PERMISSIVE;
	route.dlid = OPA_LID_PERMISSIVE;
	if (number && number <= OPA_SWITCH_PORTS)
		send_smp(&sw->ports[number], &route, visit);
}

static bool answer(struct visit *visit)
{
	if (visit->smp.method & MAD_METHOD_RESPONSE || visit->smp.method == MAD_TRAP ||
	    visit->smp.method == MAD_TRAP_REPRESS)
		return false;
	visit->len = opa_agent_answer(visit->port, &visit->smp);
	return true;
}

static void pass_back(struct opa_switch *sw, struct visit *visit)
{
	struct opa_smp *smp = &visit->smp;

	if (!smp->hop_pointer)
		return;
	if (--smp->hop_pointer)
		send_by_port(sw, visit, smp->route.return_path[smp->hop_pointer]);
	else if (be32toh(smp->route.slid) != OPA_SMP_PERMISSIVE)
		send_by_lid(sw, visit, be32toh(smp->route.slid));
}

/* A route may begin with a part that goes by LID. One that also ends so is not modelled. */
static void follow_route(struct opa_switch *sw, struct visit *visit)
{
	struct opa_smp *smp = &visit->smp;
	u8 hop = smp->hop_pointer;

	if (smp->hop_count >= SMP_MAX_HOPS || hop > smp->hop_count ||
	    be32toh(smp->route.dlid) != OPA_SMP_PERMISSIVE)
		return;
	if (be16toh(smp->status) & MAD_RETURNING) {
		pass_back(sw, visit);
		return;
	}

	if (hop)
		smp->route.return_path[hop] = visit->port->link.offer.number;
	smp->hop_pointer++;
	if (hop < smp->hop_count) {
		send_by_port(sw, visit, smp->route.initial_path[hop + 1]);
	} else if (answer(visit)) {
		smp->status |= htobe16(MAD_RETURNING);
		pass_back(sw, visit);
	}
}

static void manage(struct opa_switch_port *port, const struct opa_header *header)
{
	struct visit visit = {
		.port = port,
		.route = { header->prefix & OPA_IS_16B, header->slid, header->dlid, header->pkey },
		.len = header->payload_len / 4 * 4,
	};
	struct opa_switch *sw = port->sw;

	if (header->sc != OPA_SC_MANAGEMENT || header->dest_qpn || visit.len > OPA_MAD_LEN)
		return;
	memcpy(&visit.smp, header->payload, visit.len);
	if (visit.smp.base_version != OPA_MAD_VERSION || visit.len < opa_smp_header_len(&visit.smp))
		return;

	if (visit.smp.class == MAD_CLASS_DIRECTED)
		follow_route(sw, &visit);
	else if (visit.smp.class != MAD_CLASS_SUBNET)
		return;
	else if (answer(&visit))
		send_by_lid(sw, &visit, header->slid);
	else if (visit.smp.method == MAD_TRAP_REPRESS &&
		 be64toh(visit.smp.transaction) == sw->trap_transaction)
		timer_stop(&sw->trap);
}

static void send_trap(struct timer *timer)
{
	struct opa_switch *sw = container_of(timer, struct opa_switch, trap);
	struct opa_notice notice = {
		.generic_type = NOTICE_GENERIC_URGENT,
		.producer[2] = OPA_NODE_SWITCH,
		.trap = htobe16(TRAP_LINK_STATE),
		.issuer_lid = sw->ports[0].info.lid,
		.lid = sw->ports[0].info.lid,
	};
	struct visit visit = {
		.route.pkey = PKEY_MANAGEMENT,
		.len = offsetof(struct opa_smp, route) + sizeof(notice),
		.smp = {
			.base_version = OPA_MAD_VERSION,
			.class = MAD_CLASS_SUBNET,
			.class_version = OPA_MAD_VERSION,
			.method = MAD_TRAP,
			.transaction = htobe64(sw->trap_transaction),
			.attribute = htobe16(SMP_NOTICE),
		},
	};

	memcpy(&visit.smp.route, &notice, sizeof(notice));
	send_by_lid(sw, &visit, be32toh(sw->ports[0].info.sm_lid));
	timer_start(timer, TRAP_REPEAT_NS);
}

static void link_came_or_went(struct opa_switch_port *port)
{
	struct opa_switch *sw = port->sw;

	port->neighbor_armed = false;
	port->config_started = false;
	sw->info.lifetime_changed |= SWITCH_INFO_PORT_CHANGED;
	sw->trap_transaction++;
	if (sw->ports[0].info.sm_lid)
		timer_start(&sw->trap, TRAP_DELAY_NS);
}

static bool admits(const struct opa_switch_port *port, u8 direction,
		   const struct opa_header *header)
{
	if (!(port->info.enforcement & direction) || header->sc == OPA_SC_MANAGEMENT)
		return true;
	for (int i = 0; i < OPA_SWITCH_PKEYS; i++)
		if (opa_same_partition(be16toh(port->pkeys[i]), header->pkey))
			return true;
	return false;
}

/* A member that has no room loses the packet, so that it cannot hold up the others. */
static void replicate(struct opa_switch_port *in, const struct packet *packet,
		      const struct opa_header *header)
{
	u32 index = header->dlid - OPA_LID_MULTICAST;
	u64 members = index < OPA_MULTICAST_LIDS ? be64toh(in->sw->multicast[index]) : 0;

	for (int number = 1; number <= OPA_SWITCH_PORTS; number++) {
		struct opa_switch_port *out = &in->sw->ports[number];

		if (members & BIT_ULL(number) && out != in && header->sc != OPA_SC_MANAGEMENT &&
		    admits(out, OPA_INFO_ENFORCE_OUT, header) &&
		    opa_port_has_credits(&out->link, false))
			opa_port_forward(&out->link, packet_clone(packet));
	}
}

static bool receive(struct opa_port *link, struct packet *packet, const struct opa_header *header)
{
	struct opa_switch_port *in = to_port(link), *out = route_to(in->sw, header->dlid);

	if (header->dlid == OPA_LID_PERMISSIVE || header->dlid == own_lid(in->sw)) {
		if (opa_is_intact(packet))
			manage(in, header);
	} else if (admits(in, OPA_INFO_ENFORCE_IN, header)) {
		if (out && admits(out, OPA_INFO_ENFORCE_OUT, header)) {
			if (!opa_port_has_credits(&out->link, header->sc == OPA_SC_MANAGEMENT))
				return false;
			opa_port_forward(&out->link, packet);
			return true;
		}
		if (opa_lid_is_multicast(header->dlid))
			replicate(in, packet, header);
	}
	free(packet);
	return true;
}

static void may_send(struct opa_port *link)
{
	for (int number = 1; number <= OPA_SWITCH_PORTS; number++)
		opa_port_resume(&to_port(link)->sw->ports[number].link);
}

void opa_switch_restart(struct opa_switch_port *port, enum opa_phys_state state, u8 reason)
{
	if (port->link.phys_state == OPA_PHYS_LINK_UP)
		link_came_or_went(port);
	port->link.offer.widths = be16toh(port->info.widths.enabled);
	opa_port_restart(&port->link, state, reason);
	may_send(&port->link);
}

static void phys_changed(struct opa_port *link, enum opa_phys_state old)
{
	if (old == OPA_PHYS_LINK_UP || link->phys_state == OPA_PHYS_LINK_UP)
		link_came_or_went(to_port(link));
	if (link->phys_state == OPA_PHYS_TRAINING)
		opa_port_accept(link);
	else if (link->phys_state == OPA_PHYS_OFFLINE)
		opa_switch_restart(to_port(link), OPA_PHYS_POLLING, 0);
}

/* PortInfo shows the lanes when it is asked. */
static void lanes_changed(struct opa_port *link)
{
}

bool opa_switch_advance(struct opa_switch_port *port, enum opa_port_state state)
{
	struct opa_port *link = &port->link;

	if (state == link->state)
		return true;
	if (state != link->state + 1 || link->state == OPA_PORT_DOWN ||
	    (state == OPA_PORT_ACTIVE && link->peer && !port->neighbor_armed))
		return false;
	link->state = state;
	if (link->peer)
		opa_port_send_idle(link, state == OPA_PORT_ARMED ? IDLE_ARMED : IDLE_ACTIVE);
	return true;
}

static void idle_message(struct opa_port *link, u64 message)
{
	struct opa_switch_port *port = to_port(link);

	if (message == IDLE_ARMED || message == IDLE_ACTIVE)
		port->neighbor_armed = true;
	if (message == IDLE_ACTIVE && be16toh(port->info.port_mode) & OPA_INFO_ACTIVATE_ITSELF)
		opa_switch_advance(port, OPA_PORT_ACTIVE);
}

static const struct opa_port_ops switch_ops = {
	.receive = receive,
	.may_send = may_send,
	.phys_changed = phys_changed,
	.lanes_changed = lanes_changed,
	.idle_message = idle_message,
};

struct opa_switch *opa_switch_create(void)
{
	struct opa_switch *sw = xzalloc(sizeof(*sw));

	sw->trap.expire = send_trap;
	memset(sw->linear, OPA_NO_PORT, sizeof(sw->linear));
	opa_agent_init(sw);
	for (int number = 0; number <= OPA_SWITCH_PORTS; number++) {
		struct opa_switch_port *port = &sw->ports[number];
		u32 units = be32toh(port->info.buffer_units);

		port->sw = sw;
		port->pkeys[0] = htobe16(PKEY_MANAGEMENT);
		port->link.ops = &switch_ops;
		port->link.name = "opa-switch";
		port->link.offer = (struct opa_offer){
			.guid = IB_SWITCH_GUID(IB_MAX_SWITCHES),
			.is_switch = true,
			.number = number,
			.fabric = FIELD_PREP(OPA_FABRIC_CRC_SIZES, CRC_SIZES) |
				  FIELD_PREP(OPA_FABRIC_VL15_CREDITS,
					     FIELD_GET(OPA_INFO_VL15_CREDITS, units)) |
				  FIELD_GET(OPA_INFO_CREDIT_SIZE, units),
			.device = FIELD_PREP(OPA_DEVICE_ID, DEVICE_ID),
		};
		opa_port_init(&port->link);
	}

	for (int number = 1; number <= OPA_SWITCH_PORTS; number++)
		opa_switch_restart(&sw->ports[number], OPA_PHYS_POLLING, 0);
	sw->ports[0].link.phys_state = OPA_PHYS_LINK_UP;
	sw->ports[0].link.state = OPA_PORT_INIT;
	return sw;
}

bool opa_switch_attach(struct opa_switch *sw, struct opa_port *adapter)
{
	for (int number = 1; number <= OPA_SWITCH_PORTS; number++) {
		if (!sw->ports[number].link.peer) {
			opa_port_connect(&sw->ports[number].link, adapter);
			return true;
		}
	}
	return false;
}
