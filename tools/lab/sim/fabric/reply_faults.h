/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Faults of the replies to subnet management packets, as they arrive at one port. */
#ifndef WEFT_SIM_FABRIC_REPLY_FAULTS_H
#define WEFT_SIM_FABRIC_REPLY_FAULTS_H

#include "packet.h"

struct ib_port;

enum reply_fault {
	REPLY_LOST,
	REPLY_LATE,
	REPLY_DUPLICATED,
	REPLY_MALFORMED,
	NUM_REPLY_FAULTS,
};

/* All zero is a healthy port. */
struct reply_faults {
	unsigned int percent[NUM_REPLY_FAULTS];
	unsigned int delay_ms; /* of the late ones */
	u64 random;
};

/* Takes an SMP off the wire, and has it arrive as the port's faults say. */
void replies_arrive(struct ib_port *port, struct packet *packet);

#endif
