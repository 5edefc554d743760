/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The case that each family has for unbinding its driver from a device that is in use. */
#ifndef SELFTESTS_UNBIND_H
#define SELFTESTS_UNBIND_H

#include "rig.h"

/* The @prepare of the program. */
void unbind_prepare(void);
void unbind_while_open(struct rig *rig, const char *driver);

#endif
