/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One end of an Omni-Path link: training, states, and the credits that make it lossless. */
#ifndef WEFT_SIM_FABRIC_OPA_PORT_H
#define WEFT_SIM_FABRIC_OPA_PORT_H

#include "fabric/opa_packet.h"
#include "sched.h"

/* A card takes seconds, and hfi1 counts on that: it starts the link before it registers. */
#define OPA_TRAINING_NS NSEC_PER_SEC

#define OPA_MAX_LANES 4

/* Both have the values of PortInfo. */
enum opa_phys_state {
	OPA_PHYS_POLLING = 2,
	OPA_PHYS_DISABLED,
	OPA_PHYS_TRAINING,
	OPA_PHYS_LINK_UP,
	OPA_PHYS_OFFLINE = 9,
};

enum opa_port_state {
	OPA_PORT_DOWN = 1,
	OPA_PORT_INIT,
	OPA_PORT_ARMED,
	OPA_PORT_ACTIVE,
};

/* What a port tells its neighbour while the link trains */
struct opa_offer {
	u64 guid;
	bool is_switch;
	u8 number;
	u8 widths; /* bit N is for N + 1 lanes */
	u32 phy;
	u32 fabric;
	u32 device;
};

struct opa_port;

/**
 * struct opa_port_ops - what an adapter or a switch does with its ports
 * @receive: takes the packet and returns true, or has it wait for opa_port_resume()
 * @may_send: the neighbour has room again
 * @phys_changed: the link, and not the port's owner, has changed the physical state
 * @lanes_changed: a link that stays up has lost lanes, or has them back
 * @idle_message: the neighbour has sent one
 */
struct opa_port_ops {
	bool (*receive)(struct opa_port *port, struct packet *packet,
			const struct opa_header *header);
	void (*may_send)(struct opa_port *port);
	void (*phys_changed)(struct opa_port *port, enum opa_phys_state old);
	void (*lanes_changed)(struct opa_port *port);
	void (*idle_message)(struct opa_port *port, u64 message);
};

struct opa_buffer {
	STAILQ_HEAD(, packet) packets;
	u32 bytes;
};

struct opa_port {
	const struct opa_port_ops *ops;
	const char *name; /* of its adapter or switch */
	struct opa_offer offer;
	struct opa_port *peer; /* or NULL */
	bool unplugged;
	u8 broken_lanes;
	bool held;

	enum opa_phys_state phys_state;
	enum opa_port_state state;
	bool accepted; /* the neighbour's offer */
	u8 trained_lanes;
	bool peer_went_down; /* and said so, where a pulled cable says nothing */
	u8 peer_reason;
	struct timer training;

	/* All data lanes share one buffer. Management has its own, and so is never held up. */
	struct opa_buffer buffers[2];
	struct work deliver;

	SLIST_ENTRY(opa_port) entry;
};

/* The caller has set @ops, @name and @offer. */
void opa_port_init(struct opa_port *port);
void opa_port_connect(struct opa_port *port, struct opa_port *peer);
struct opa_port *opa_port_find(const char *name, unsigned int number);

/* Takes the link down, telling the neighbour @reason, and then polls, or is offline or disabled. */
void opa_port_restart(struct opa_port *port, enum opa_phys_state state, u8 reason);

/* A link in training comes up when both ends have called this. */
void opa_port_accept(struct opa_port *port);

/* While either end is held, a link that is down stays so. */
void opa_port_hold(struct opa_port *port, bool held);

void opa_port_set_cable(struct opa_port *port, bool plugged);
void opa_port_break_lanes(struct opa_port *port, u8 count);
u8 opa_port_lanes(const struct opa_port *port);
void opa_port_send_idle(struct opa_port *port, u64 message);

/* Whether the port's state lets such a packet leave, and whether the neighbour could take it. */
bool opa_port_passes(const struct opa_port *port, bool management);
bool opa_port_has_credits(const struct opa_port *port, bool management);

/* Both take a packet that parses. Only the first has the faults of the wire, so each strikes once. */
void opa_port_send(struct opa_port *port, struct packet *packet);
void opa_port_forward(struct opa_port *port, struct packet *packet);

/* Offers the waiting packets to @receive again. */
void opa_port_resume(struct opa_port *port);

#endif
