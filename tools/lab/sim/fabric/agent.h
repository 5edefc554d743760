/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The subnet and performance management agents of a port. */
#ifndef WEFT_SIM_FABRIC_AGENT_H
#define WEFT_SIM_FABRIC_AGENT_H

#include "fabric/ib_port.h"

/* How a request came. */
struct mad_origin {
	struct ib_port *port;
	u16 slid;
	bool trusted; /* exempt from the M_Key check */
};

enum mad_result {
	MAD_REPLY, /* the request has been turned into its response */
	MAD_CONSUMED,
	MAD_DROP,
};

/* A directed route is the caller's business: these leave its pointer and direction alone. */
enum mad_result agent_process(struct mad *mad, const struct mad_origin *origin);

/* Wraps a MAD in a packet, to QP0 if it is an SMP, and else to @qpn. */
struct packet *agent_packet(const struct mad *mad, const struct ib_route *route, u32 qpn, u16 pkey);

/* sma.c */
bool sma_admits(const struct mad *mad, const struct mad_origin *origin);
enum mad_status sma_attribute(struct mad *mad, const struct mad_origin *origin, bool set);
void sma_init(struct ib_port *port);
void sma_stop(struct ib_port *port);

/* pma.c */
enum mad_status pma_attribute(struct mad *mad, struct ib_node *node, bool set);

/* trap.c: each updates the port's records, and tells the subnet manager. */
void trap_link_state(struct ib_port *port);
void trap_set_capabilities(struct ib_port *port, u32 capabilities);
void trap_set_system_guid(struct ib_port *port, u64 guid);
void trap_bad_mkey(struct ib_port *port, const struct mad *mad, u16 slid);
void trap_bad_key(struct ib_port *port, enum smp_trap trap, const struct ib_parsed *packet);
void trap_repress(struct ib_port *port, const struct mad *mad);
void trap_repeat(struct timer *timer);

/* A switch is managed through its port 0, whichever port a packet came by. */
static inline struct ib_port *agent_port(struct ib_port *port)
{
	return port->node->type == IB_NODE_SWITCH ? &port->node->ports[0] : port;
}

#endif
