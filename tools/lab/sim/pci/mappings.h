/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The bus addresses that a function may use, and the guest memory behind them. */
#ifndef WEFT_SIM_PCI_MAPPINGS_H
#define WEFT_SIM_PCI_MAPPINGS_H

#include "util.h"

/* A zeroed one is empty. */
struct mappings {
	void *root;
};

/* Replaces whatever the range held. It must not be empty, nor wrap. */
void mappings_add(struct mappings *mappings, u64 address, u64 size, u8 *host, bool writable);

/* The range need not match what was added: it may cover many mappings, or parts of them. */
void mappings_remove(struct mappings *mappings, u64 first, u64 last);

/* Returns the memory behind a range that lies within one mapping, or NULL. */
u8 *mappings_find(const struct mappings *mappings, u64 address, u64 size, bool *writable);

/* How many bytes are mapped in all. */
u64 mappings_size(const struct mappings *mappings);

#endif
