/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The case that each family has for unbinding its driver from a device that is in use. */
#ifndef SELFTESTS_UNBIND_H
#define SELFTESTS_UNBIND_H

#include "message.h"

#define PROMPT_UNBIND_MS 5000
/* The subnet manager may not look at the port again until its next sweep. */
#define REACTIVATION_MS 60000

/* The @prepare of the program. */
void unbind_prepare(void);
void unbind_while_open(struct rig *rig, const char *driver);
/* For a provider without doorbells: @use tries the old queues once the driver is bound again. */
void unbind_and_use(struct rig *rig, const char *driver, void (*use)(struct message *msg));

struct binding {
	const char *driver;
	char *address;
	/* If it is not when the case ends, the driver is bound again. */
	bool bound;
};

/* The steps, for a family that has other ways of using its device. The first may skip. */
struct binding *find_binding(const struct rig *rig);
/* Returns the milliseconds that it took. */
uint64_t unbind_timed(struct binding *binding);
void unbind_promptly(struct binding *binding);
void bind_again(struct binding *binding);
/* Writes the device's address to the driver's "bind" or "unbind". Returns 0 or an error number. */
int tell_driver(const struct binding *binding, const char *file);
/* Waits until the device that @old had is back with its ports active, and opens it. */
struct rig *rig_reopen(const struct rig *old);

#endif
