/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Faults of the wire, which repeat from run to run. */
#ifndef WEFT_SIM_FABRIC_WIRE_FAULTS_H
#define WEFT_SIM_FABRIC_WIRE_FAULTS_H

#include "packet.h"

enum wire_fault {
	WIRE_LOSS,
	WIRE_DUPLICATION,
	WIRE_REORDERING,
	WIRE_CORRUPTION, /* which the ICRC shows */
	WIRE_GARBLING, /* of InfiniBand headers, under an ICRC that is right */
	NUM_WIRE_FAULTS,
};

/* Sets a fault's probability, from 0 to 1, and starts its sequence afresh. */
void fault_set(enum wire_fault fault, double probability);

/* Whether the next packet has that fault. */
bool fault_strikes(enum wire_fault fault);

/* Changes a few of @len bytes. */
void fault_garble(u8 *bytes, size_t len);

/* Whether fault_carry() could do anything but hand a packet on. */
bool fault_on_wire(void);

/* Gives @packet, which ends in its ICRC, to @arrive: never, once or twice, now or later. */
void fault_carry(struct packet *packet, void (*arrive)(void *place, struct packet *packet),
		 void *place);

#endif
