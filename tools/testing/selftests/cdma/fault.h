/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Faults that only the lab can give a device. Elsewhere the case is skipped. */
#ifndef SELFTESTS_CDMA_FAULT_H
#define SELFTESTS_CDMA_FAULT_H

#include "rig.h"

/* The device's next request fails with this status, whose low byte is the substatus. */
void fault_status(const struct rig *rig, uint16_t status);
/* The queues that exist carry out no more requests. */
void fault_stall(const struct rig *rig);
void fault_fatal(const struct rig *rig);

#endif
