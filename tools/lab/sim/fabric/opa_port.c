// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/opa_port.h"
#include "fabric/wire_faults.h"

#define BUFFER_SIZE (136 * 1024)
#define DELIVERY_BUDGET 32
#define LAST_MANAGEMENT_QP 1

static SLIST_HEAD(, opa_port) ports;

static void empty_buffers(struct opa_port *port)
{
	for (size_t i = 0; i < ARRAY_SIZE(port->buffers); i++) {
		struct opa_buffer *buffer = &port->buffers[i];

		while (!STAILQ_EMPTY(&buffer->packets)) {
			struct packet *packet = STAILQ_FIRST(&buffer->packets);

			STAILQ_REMOVE_HEAD(&buffer->packets, entry);
			free(packet);
		}
		buffer->bytes = 0;
	}
}

static void set_phys_state(struct opa_port *port, enum opa_phys_state state)
{
	port->phys_state = state;
	port->state = state == OPA_PHYS_LINK_UP ? OPA_PORT_INIT : OPA_PORT_DOWN;
	port->accepted = false;
	if (state == OPA_PHYS_POLLING)
		timer_start(&port->training, OPA_TRAINING_NS);
}

static bool is_linked(const struct opa_port *port)
{
	return port->phys_state == OPA_PHYS_TRAINING || port->phys_state == OPA_PHYS_LINK_UP;
}

/* Both ends have changed before either hears of it, since an owner may act at once. */
static void set_both(struct opa_port *port, enum opa_phys_state state)
{
	enum opa_phys_state old = port->phys_state;

	set_phys_state(port, state);
	set_phys_state(port->peer, state);
	port->ops->phys_changed(port, old);
	port->peer->ops->phys_changed(port->peer, old);
}

static void start_training(struct timer *timer)
{
	struct opa_port *port = container_of(timer, struct opa_port, training), *peer = port->peer;
	u8 widths = peer ? port->offer.widths & peer->offer.widths : 0;

	if (!widths || port->unplugged || port->held || peer->held ||
	    port->phys_state != OPA_PHYS_POLLING || peer->phys_state != OPA_PHYS_POLLING)
		return;
	port->trained_lanes = 32 - __builtin_clz(widths);
	peer->trained_lanes = port->trained_lanes;
	set_both(port, OPA_PHYS_TRAINING);
}

void opa_port_accept(struct opa_port *port)
{
	if (port->phys_state != OPA_PHYS_TRAINING)
		return;
	port->accepted = true;
	if (!port->peer->accepted)
		return;
	empty_buffers(port);
	empty_buffers(port->peer);
	set_both(port, OPA_PHYS_LINK_UP);
}

void opa_port_restart(struct opa_port *port, enum opa_phys_state state, u8 reason)
{
	enum opa_phys_state old = port->phys_state;
	struct opa_port *peer = port->peer;
	bool was_linked = is_linked(port);

	set_phys_state(port, state);
	empty_buffers(port);
	if (!was_linked)
		return;
	set_phys_state(peer, OPA_PHYS_OFFLINE);
	peer->peer_went_down = true;
	peer->peer_reason = reason;
	peer->ops->phys_changed(peer, old);
}

void opa_port_hold(struct opa_port *port, bool held)
{
	port->held = held;
	timer_start(&port->training, OPA_TRAINING_NS);
}

void opa_port_set_cable(struct opa_port *port, bool plugged)
{
	if (!port->peer)
		return;
	port->unplugged = !plugged;
	port->peer->unplugged = !plugged;
	if (plugged) {
		timer_start(&port->training, OPA_TRAINING_NS);
	} else if (is_linked(port)) {
		port->peer_went_down = false;
		port->peer->peer_went_down = false;
		set_both(port, OPA_PHYS_OFFLINE);
	}
}

u8 opa_port_lanes(const struct opa_port *port)
{
	if (!is_linked(port))
		return 0;
	return min(port->trained_lanes,
		   OPA_MAX_LANES - max(port->broken_lanes, port->peer->broken_lanes));
}

void opa_port_break_lanes(struct opa_port *port, u8 count)
{
	port->broken_lanes = count;
	if (port->phys_state != OPA_PHYS_LINK_UP)
		return;
	port->ops->lanes_changed(port);
	port->peer->ops->lanes_changed(port->peer);
}

void opa_port_send_idle(struct opa_port *port, u64 message)
{
	if (port->phys_state == OPA_PHYS_LINK_UP)
		port->peer->ops->idle_message(port->peer, message);
}

bool opa_port_passes(const struct opa_port *port, bool management)
{
	return port->state >= (management ? OPA_PORT_INIT : OPA_PORT_ACTIVE);
}

bool opa_port_has_credits(const struct opa_port *port, bool management)
{
	return !opa_port_passes(port, management) ||
	       port->peer->buffers[management].bytes < BUFFER_SIZE;
}

static void arrive(void *place, struct packet *packet)
{
	struct opa_port *port = place;
	struct opa_header header;
	struct opa_buffer *buffer;
	bool valid = opa_parse(packet, &header);
	bool management = header.sc == OPA_SC_MANAGEMENT;

	if (!valid || port->state < (management ? OPA_PORT_INIT : OPA_PORT_ARMED)) {
		free(packet);
		return;
	}
	buffer = &port->buffers[management];
	STAILQ_INSERT_TAIL(&buffer->packets, packet, entry);
	buffer->bytes += packet->len;
	opa_port_resume(port);
}

static void disturb(struct opa_port *port, struct packet *packet, const struct opa_header *header)
{
	if (header->bth && wire_fault_occurs(WIRE_GARBLING)) {
		wire_garble(header->bth, header->payload - header->bth);
		opa_seal(packet);
	}
	wire_deliver(packet, arrive, port->peer);
}

static void transmit(struct opa_port *port, struct packet *packet, bool with_faults)
{
	struct opa_header header;

	if (!opa_parse(packet, &header) || !opa_port_passes(port, header.sc == OPA_SC_MANAGEMENT))
		free(packet);
	else if (with_faults && header.dest_qpn > LAST_MANAGEMENT_QP)
		disturb(port, packet, &header);
	else
		arrive(port->peer, packet);
}

void opa_port_send(struct opa_port *port, struct packet *packet)
{
	transmit(port, packet, true);
}

void opa_port_forward(struct opa_port *port, struct packet *packet)
{
	transmit(port, packet, false);
}

/* The packet is off the queue meanwhile, because an SMP may take this very link down. */
static bool deliver_first(struct opa_port *port, struct opa_buffer *buffer)
{
	struct packet *packet = STAILQ_FIRST(&buffer->packets);
	struct opa_header header;

	if (!packet)
		return false;
	STAILQ_REMOVE_HEAD(&buffer->packets, entry);
	buffer->bytes -= packet->len;
	opa_parse(packet, &header);
	if (port->ops->receive(port, packet, &header))
		return true;
	STAILQ_INSERT_HEAD(&buffer->packets, packet, entry);
	buffer->bytes += packet->len;
	return false;
}

static void deliver(struct work *work)
{
	struct opa_port *port = container_of(work, struct opa_port, deliver);

	for (size_t i = 0; i < ARRAY_SIZE(port->buffers); i++) {
		struct opa_buffer *buffer = &port->buffers[i];
		bool was_full = buffer->bytes >= BUFFER_SIZE;
		int budget = DELIVERY_BUDGET;

		while (budget && deliver_first(port, buffer))
			budget--;
		if (!budget)
			work_queue(work);
		if (was_full && buffer->bytes < BUFFER_SIZE)
			port->peer->ops->may_send(port->peer);
	}
}

void opa_port_resume(struct opa_port *port)
{
	if (port->buffers[0].bytes || port->buffers[1].bytes)
		work_queue(&port->deliver);
}

void opa_port_init(struct opa_port *port)
{
	port->training.expire = start_training;
	port->deliver.run = deliver;
	for (size_t i = 0; i < ARRAY_SIZE(port->buffers); i++)
		STAILQ_INIT(&port->buffers[i].packets);
	set_phys_state(port, OPA_PHYS_OFFLINE);
	SLIST_INSERT_HEAD(&ports, port, entry);
}

void opa_port_connect(struct opa_port *port, struct opa_port *peer)
{
	port->peer = peer;
	peer->peer = port;
	opa_port_set_cable(port, true);
}

struct opa_port *opa_port_find(const char *name, unsigned int number)
{
	struct opa_port *port;

	SLIST_FOREACH(port, &ports, entry)
		if (!strcmp(port->name, name) && port->offer.number == number)
			return port;
	return NULL;
}
