/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * uverbs commands by write(), with no provider in between, so that a case can
 * pass a driver what its provider never would.
 */
#ifndef SELFTESTS_UVERBS_H
#define SELFTESTS_UVERBS_H

#include <rdma/ib_user_verbs.h>

#include "rig.h"

/* What a reply holds wherever the kernel has not written it. */
#define UNWRITTEN 0xa5

/* The core's part of a request or reply, and the driver's part that follows it. */
struct parts {
	void *core;
	size_t core_size;
	void *driver;
	size_t driver_size;
};

#define CORE(part) .core = &(part), .core_size = sizeof(part)
#define DRIVER(part) .driver = &(part), .driver_size = sizeof(part)

/* Ways to get a command itself wrong. */
struct flaws {
	size_t input_missing;
	bool core_reply_unwritable;
	bool driver_reply_unwritable;
};

#define MAX_MAPPINGS 32

/* Something that the provider has mapped from the device. */
struct device_mapping {
	uintptr_t start;
	size_t length;
	off_t offset;
	int protection;
};

int uverbs_open(const struct rig *rig);
int flawed_command(int fd, uint32_t opcode, struct parts request, struct parts reply,
		   const struct flaws *flaws);
int plain_command(int fd, uint32_t opcode, struct parts request, struct parts reply);
int uverbs_destroy(int fd, uint32_t opcode, uint32_t handle);
int try_mmap(int fd, size_t pages, int flags, off_t page);

/* Fills @found, which has room for MAX_MAPPINGS. Skips the case if there are none. */
unsigned int find_mappings(struct device_mapping *found);

#endif
