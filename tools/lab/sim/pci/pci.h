/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A PCI Express function, served to QEMU's vfio-user-pci by libvfio-user. */
#ifndef WEFT_SIM_PCI_PCI_H
#define WEFT_SIM_PCI_PCI_H

#include <linux/pci_regs.h>

#include "device.h"
#include "loop.h"
#include "pci/mappings.h"
#include "sched.h"

#define PCI_MAX_VECTORS 256
#define DMA_PAGE_SIZE 4096
#define DMA_CACHE_PAGES 1024

struct pci_function;
struct vfio_user_header;
struct vfu_ctx;

/*
 * A 64-bit memory BAR. Every access is trapped: one region that the guest could
 * map would make QEMU wait for each write to the others too.
 */
struct pci_bar {
	u64 size;
	bool prefetchable;
	void (*read)(struct pci_function *pci, u64 offset, void *buf, size_t len);
	void (*write)(struct pci_function *pci, u64 offset, const void *buf, size_t len);
	/* The part that drivers map for write-combining */
	u64 combining_start;
	u64 combining_end;
};

/**
 * struct pci_description - what kind of function it is
 * @vendor: the vendor ID
 * @device: the device ID
 * @revision: the revision ID
 * @class: base class, subclass and interface
 * @bars: by number; each takes the next number too
 * @vectors: of MSI-X, whose table and pending bits are in BAR 0 and kept by QEMU
 * @msix_table: its offset
 * @msix_pending: their offset
 * @has_flr: whether a driver can ask for a function-level reset
 * @reset: the platform has reset the function, or the guest is gone
 * @holds_addresses: whether it keeps any DMA address that a driver has given it
 * @vf: what its virtual functions are, or NULL; they follow it, from function 1 on
 * @total_vfs: how many of them there can be
 * @vfs_changed: pci_num_vfs() has a new answer
 * @is_vf: it is such a function
 */
struct pci_description {
	u16 vendor;
	u16 device;
	u8 revision;
	u32 class;
	struct pci_bar bars[PCI_STD_NUM_BARS];
	u16 vectors;
	u32 msix_table;
	u32 msix_pending;
	bool has_flr;
	void (*reset)(struct pci_function *pci);
	bool (*holds_addresses)(struct pci_function *pci);
	const struct pci_description *vf;
	u16 total_vfs;
	void (*vfs_changed)(struct pci_function *pci);
	bool is_vf;
};

struct dma_page {
	u64 address;
	u8 *host; /* NULL if the slot is empty */
	bool writable;
};

struct pci_function {
	const struct pci_description *description;
	struct device *device;
	struct vfu_ctx *vfu;
	struct watch watch;
	struct combiner *combiner; /* or NULL if stores keep their order */
	bool attached;
	bool absent; /* from its slot */
	bool cut_off; /* it has lost bus mastering, and has not been reset since */
	bool unmapped_while_cut_off;

	u8 config[PCI_CFG_SPACE_SIZE + PCI_EXT_CAP_SRIOV_SIZEOF];
	u8 config_writable[PCI_CFG_SPACE_SIZE + PCI_EXT_CAP_SRIOV_SIZEOF];

	bool intx_asserted;
	unsigned int interrupts_to_lose;
	unsigned int interrupts_lost;
	bool any_pending;
	bool pending[PCI_MAX_VECTORS]; /* raised before QEMU gave the vector a descriptor */

	SLIST_HEAD(, memory_file) memory_files;
	struct mappings mappings;
	struct dma_page dma_cache[DMA_CACHE_PAGES];
};

/* Listens on the device's socket. */
void pci_create(struct pci_function *pci, struct device *device,
		const struct pci_description *description);

/* combine.c: @path is where QEMU counts fences. Any access that is not held must drain first. */
void pci_combiner_create(struct pci_function *pci, const char *path);
bool pci_combiner_hold(struct pci_function *pci, const struct pci_bar *bar, u64 offset,
		       const void *buf, size_t len);
void pci_combiner_drain(struct pci_function *pci);

/* config.c */
void pci_config_reset(struct pci_function *pci);
void pci_config_read(struct pci_function *pci, u64 offset, u8 *buf, size_t len);
void pci_config_write(struct pci_function *pci, u64 offset, const u8 *buf, size_t len);
void pci_function_reset(struct pci_function *pci);
void pci_set_present(struct pci_function *pci, bool present);
u16 pci_command(const struct pci_function *pci);
bool pci_msix_enabled(const struct pci_function *pci);
unsigned int pci_num_vfs(const struct pci_function *pci);
u64 pci_bar_address(const struct pci_function *pci, int bar);

/* master.c */
bool pci_is_master(const struct pci_function *pci);
void pci_master_changed(struct pci_function *pci);
void pci_note_unmap(struct pci_function *pci);

/* Whether DMA is possible. If not, reports the access to @what. */
bool pci_check_master(struct pci_function *pci, u64 address, const char *what);

/* A model calls this when its driver resets it: any DMA from then on is that driver's doing. */
void pci_end_cut_off(struct pci_function *pci);

/* irq.c */
void pci_irq_init(struct pci_function *pci);
void pci_irq_reset(struct pci_function *pci);
void pci_irq_retry(struct pci_function *pci);
void pci_msix_raise(struct pci_function *pci, unsigned int vector);
void pci_msix_raise_all(struct pci_function *pci);
void pci_intx_set(struct pci_function *pci, bool asserted);

/* dma.c: serves the next message on the socket and returns true, if it is about mappings. */
bool pci_dma_serve(struct pci_function *pci, const struct vfio_user_header *next);
void pci_dma_disconnect(struct pci_function *pci);

/*
 * dma.c, copy.c: an access outside the guest's mappings, or against their direction, is a
 * violation, and fails. @what names it in the report. A write stores its last
 * byte last, because that is the one that software polls.
 */
bool pci_dma_read(struct pci_function *pci, u64 address, void *buf, size_t len, const char *what);
bool pci_dma_write(struct pci_function *pci, u64 address, const void *buf, size_t len,
		   const char *what);

/* The guest's memory up to the end of the page, valid until the next event; or NULL. */
void *pci_dma_map(struct pci_function *pci, u64 address, bool write, const char *what);

#endif
