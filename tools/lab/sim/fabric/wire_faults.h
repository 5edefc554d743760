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
void wire_fault_set(enum wire_fault fault, double probability);

/* Whether the next packet has that fault. */
bool wire_fault_occurs(enum wire_fault fault);

/* Changes a few of @len bytes. */
void wire_garble(u8 *bytes, size_t len);

/* Whether wire_deliver() could do anything but hand a packet on. */
bool wire_has_faults(void);

/* Gives @packet, which ends in its ICRC, to @arrive: never, once or twice, now or later. */
void wire_deliver(struct packet *packet, void (*arrive)(void *place, struct packet *packet),
		  void *place);

#endif
