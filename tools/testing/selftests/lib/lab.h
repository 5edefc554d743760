/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Faults from weft-fault. Anywhere but in a guest of the lab, these skip the case. */
#ifndef SELFTESTS_LAB_H
#define SELFTESTS_LAB_H

#include "rig.h"

/* What the model says of itself. The last three count the faults that have taken effect. */
struct census {
	uint64_t objects;
	uint64_t mapped;
	uint64_t refused;
	uint64_t wild;
	uint64_t muted;
};

/* Does what "weft-fault FAULT NAME ARGUMENTS" does, with the name of the rig's adapter. */
void lab_inject(const struct rig *rig, const char *fault, const char *arguments);

/* Gives all links a fault, until the case ends or it is given with 0. */
void lab_link_fault(const char *fault, unsigned int percent);

struct census lab_census(const struct rig *rig);

/* Waits for the device to have as many objects, and as much memory, as it had @before. */
void lab_await_baseline(const struct rig *rig, struct census before);

#endif
