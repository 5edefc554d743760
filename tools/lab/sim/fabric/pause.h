/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What makes Ethernet lossless for RoCE. A port that falls behind pauses every
 * sender, as priority flow control does once it has spread through a switch.
 * InfiniBand's credits come to the same.
 */
#ifndef WEFT_SIM_FABRIC_PAUSE_H
#define WEFT_SIM_FABRIC_PAUSE_H

#include "sched.h"

/* A port that makes no progress for this long loses frames instead, until it has caught up. */
#define PAUSE_LIMIT_NS (2 * NSEC_PER_SEC)

/* The backlog at which a port asks for a pause, which lasts until there is none. */
#define PAUSE_BACKLOG (256 * 1024)

/* Both start zeroed, and a sender with @resume set. */
struct pause_port {
	struct timer watchdog; /* runs while this port holds the senders */
	bool stuck;
	size_t backlog;
};

struct pause_sender {
	void (*resume)(struct pause_sender *sender);

	LIST_ENTRY(pause_sender) entry;
	bool waiting;
};

/* Call whenever the number of bytes that wait in a port has changed. */
void pause_report(struct pause_port *port, size_t backlog);

/* Whether the sender must wait. If so, its @resume will be called, and must only queue work. */
bool pause_holds(struct pause_sender *sender);
void pause_forget(struct pause_sender *sender);

#endif
