/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A machine without QEMU: memory and interrupt counters behind a model's PCI function. */
#ifndef WEFT_SIM_TESTS_MACHINE_H
#define WEFT_SIM_TESTS_MACHINE_H

#include "packet.h"
#include "pci/pci.h"
#include "test.h"

#define RAM_SIZE (16 * 1024 * 1024)

/* Bus addresses are offsets in @ram. */
extern struct machine {
	u8 ram[RAM_SIZE] __aligned(DMA_PAGE_SIZE);
	struct pci_function *pci;
	unsigned int interrupts[PCI_MAX_VECTORS];
	bool intx;
} machine;

/*
 * Plugs the model of this name in as the device "test", or resets the one that is there.
 * Clears memory and the log, and turns bus mastering on.
 */
void machine_start(const char *model);
void machine_set_master(bool on);

/* Whether a line for the control socket succeeds. */
__printf(1, 2) bool control_ok(const char *format, ...);

/* How often the log has @text. */
unsigned int times_logged(const char *text);

void mmio_write(int bar, u64 offset, __be32 value);
u32 mmio_read(int bar, u64 offset);

/* From its BTH on, a packet that comes close to being the next for a QP and a region. */
struct packet *noisy_packet(u32 qpn, u64 address, u32 rkey);

/* Expects that the model has reported this kind of violation first, or with NULL none. */
void expect_violation(const char *kind);

/* Frees the memory of a running device that is cut off, and expects mastering to be a violation. */
void expect_reset_needed(void);

#endif
