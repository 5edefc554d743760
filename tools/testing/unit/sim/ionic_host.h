/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The part of a toy driver for the ionic model that reaches its registers and starts its LIF. */
#ifndef WEFT_SIM_TESTS_IONIC_HOST_H
#define WEFT_SIM_TESTS_IONIC_HOST_H

#include "models/ionic/nic.h"
#include "machine.h"

/* Where the LIF's information is. Nothing else of these functions is in memory. */
#define HOST_LIF_INFO 0x1000
#define HOST_PORT_INFO 0x2000

extern const u8 host_mac[ETH_ALEN];

/* A command whose union member is @member, and whose opcode is IONIC_CMD_@name. */
#define HOST_CMD(name, member, ...) \
	((union ionic_cmd){ .member = { .opcode = IONIC_CMD_##name, __VA_ARGS__ } })

void host_write(int bar, u64 offset, const void *data, size_t len);
void host_write32(u64 offset, u32 value);
u32 host_read32(u64 offset);
void host_doorbell(u32 page, u32 qtype, u64 value);

/* Runs a command through the registers, and gives whatever it starts time to end. */
struct ionic_result host_command(union ionic_cmd cmd);
struct ionic_result host_add_filter(const u8 *mac);

/* Plugs the model in, and starts a LIF with a filter for its own address. */
void host_start(const char *model);
void host_enable_port(void);

#endif
