/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* An Omni-Path switch, which forwards nothing by LID until a fabric manager has routed it. */
#ifndef WEFT_SIM_FABRIC_OPA_SWITCH_H
#define WEFT_SIM_FABRIC_OPA_SWITCH_H

#include "fabric/opa_port.h"
#include "fabric/opa_smp.h"

#define OPA_SWITCH_PORTS 48
#define OPA_SWITCH_PKEYS 32
#define OPA_LINEAR_LIDS 0x20000
#define OPA_MULTICAST_LIDS 8192
#define OPA_NO_PORT 0xff

struct opa_switch_port {
	struct opa_switch *sw;
	struct opa_port link; /* port 0 has only its states */
	struct opa_port_info info; /* what the manager has set */
	bool neighbor_armed;
	bool config_started;
	__be16 pkeys[OPA_SWITCH_PKEYS];

	/* These are only stored. */
	u8 led[8];
	u8 sc_to_sc[OPA_SWITCH_PORTS + 1][OPA_SCS];
	u8 sc_to_vlt[OPA_SCS];
	u8 sc_to_vlnt[OPA_SCS];
	u8 arbitration[4][256];
	u8 buffer_control[4 + 4 * OPA_VLS];
};

struct opa_switch {
	struct opa_switch_port ports[OPA_SWITCH_PORTS + 1];
	struct opa_switch_info info;
	u8 linear[OPA_LINEAR_LIDS];
	__be64 multicast[OPA_MULTICAST_LIDS];
	u8 sl_to_sc[OPA_SCS];
	u8 sc_to_sl[OPA_SCS];

	struct timer trap; /* runs until the manager represses it */
	u64 trap_transaction;
};

struct opa_switch *opa_switch_create(void);

/* Cables an adapter to the first free port. False if there is none. */
bool opa_switch_attach(struct opa_switch *sw, struct opa_port *adapter);

/* For the agent: takes a link down, and moves a port to Armed or Active if it may go there. */
void opa_switch_restart(struct opa_switch_port *port, enum opa_phys_state state, u8 reason);
bool opa_switch_advance(struct opa_switch_port *port, enum opa_port_state state);

/* One attribute of an SMP. Its handler leaves the answer in @data, and its length in @len. */
struct opa_request {
	struct opa_switch *sw;
	u8 arrival_port;
	bool set;
	u16 attribute;
	u32 modifier;
	u8 *data;
	u32 room;
	u32 len;
};

/* opa_agent.c: turns a Get or a Set into its response, and returns the length of that. */
void opa_agent_init(struct opa_switch *sw);
u32 opa_agent_answer(struct opa_switch_port *arrival, struct opa_smp *smp);

/* opa_tables.c */
enum mad_status opa_table_attribute(struct opa_request *request);

/* Which of some ports or blocks a request names, and how much data each has */
struct opa_span {
	u32 first;
	u32 count;
	u32 end; /* of all that there are */
	bool all;
	u32 size;
};

/* The ports that most modifiers name */
struct opa_span opa_port_span(const struct opa_request *request, u32 size);

/* Checks @span, and for each of its items calls @set if the request is a Set, and then @get. */
typedef bool opa_set_fn(struct opa_request *request, u32 index, const void *data);
typedef void opa_get_fn(struct opa_request *request, u32 index, void *data);
enum mad_status opa_for_span(struct opa_request *request, const struct opa_span *span,
			     opa_set_fn *set, opa_get_fn *get);

#endif
