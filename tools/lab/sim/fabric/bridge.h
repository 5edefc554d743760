/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Learning Ethernet bridges. */
#ifndef WEFT_SIM_FABRIC_BRIDGE_H
#define WEFT_SIM_FABRIC_BRIDGE_H

#include <sys/queue.h>

#include "util.h"

struct bridge_port {
	/* Takes a frame from the bridge. Must not call bridge_input() before it returns. */
	void (*output)(struct bridge_port *port, const u8 *frame, u32 len);
	struct bridge *bridge;
	struct meter *meter; /* or NULL */

	SLIST_ENTRY(bridge_port) entry;
};

/* Joins the bridge of this name, creating it if need be. "mgmt" is the lab's own network. */
void bridge_join(const char *name, struct bridge_port *port);
bool bridge_is_management(const struct bridge_port *port);
void bridge_input(struct bridge_port *port, const u8 *frame, u32 len);

#endif
