/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The case that each family has for unbinding its driver from a device that is in use. */
#ifndef SELFTESTS_UNBIND_H
#define SELFTESTS_UNBIND_H

#include "message.h"

/* The @prepare of the program. */
void unbind_prepare(void);
void unbind_while_open(struct rig *rig, const char *driver);
/* For a provider without doorbells: @use tries the old queues once the driver is bound again. */
void unbind_and_use(struct rig *rig, const char *driver, void (*use)(struct message *msg));

/* The steps, for a family that has other ways of using its device. The first may skip. */
struct binding *find_binding(const struct rig *rig);
void unbind_promptly(struct binding *binding);
void bind_again(struct binding *binding);

#endif
