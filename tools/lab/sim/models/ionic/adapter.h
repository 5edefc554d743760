/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A Pensando adapter with one port and one LIF, and how its two halves meet. */
#ifndef WEFT_SIM_MODELS_IONIC_ADAPTER_H
#define WEFT_SIM_MODELS_IONIC_ADAPTER_H

#include "fabric/bridge.h"
#include "packet.h"
#include "pci/pci.h"

#include <weft/hw/ionic_cmd.h>
#include <weft/hw/ionic_regs.h>

#define IONIC_SIM_VECTORS 32
#define IONIC_SIM_DOORBELL_PAGES 512
#define IONIC_SIM_PAGE_SIZE 4096

/* Hardware queue types from this one up belong to the RDMA half. */
#define IONIC_SIM_FIRST_RDMA_QTYPE 5

/**
 * struct ionic_profile - what the models of this family differ in
 * @asic: enum ionic_asic
 * @firmware: its version
 * @rdma_version: of the descriptors
 * @rdma_minor_version: from 2.1 on, the identity has the page sizes
 * @udma_shift: the bit of a queue's id that picks a pipe, or 0 for one pipe
 * @cmb_bar_size: of BAR 4, or 0 for no controller memory, DISCOVER_CMB or express doorbell
 * @tx_version: the newest transmit queue
 * @has_clock: its firmware offers timestamps
 * @vf: what its virtual functions are, or NULL
 */
struct ionic_profile {
	u8 asic;
	const char *firmware;
	u8 rdma_version;
	u8 rdma_minor_version;
	u8 udma_shift;
	u64 cmb_bar_size;
	u8 tx_version;
	bool has_clock;
	const struct ionic_profile *vf;
};

struct ionic {
	struct device device;
	struct pci_function pci;
	struct bridge_port port;
	const struct ionic_profile *profile;
	unsigned int vectors; /* as IDENTIFY last told the driver */
	struct ionic_rdma *rdma;
};

/* What the RDMA half does for the rest of the adapter. */

/* Sets @ionic->rdma. */
void ionic_rdma_create(struct ionic *ionic);

/* Forgets every object without a complaint or a memory access: the LIF or the firmware is gone. */
void ionic_rdma_reset(struct ionic *ionic);
u64 ionic_rdma_count_objects(const struct ionic *ionic);
void ionic_rdma_flood(struct ionic *ionic, unsigned int count);
void ionic_rdma_wedge(struct ionic *ionic);

/* Runs the commands that came while the firmware did not. */
void ionic_rdma_resume(struct ionic *ionic);

/* These fill in a zeroed structure. */
void ionic_rdma_identify(const struct ionic *ionic, struct ionic_rdma_identity *identity);
void ionic_rdma_cmb_layout(const struct ionic *ionic, struct ionic_cmb_layout *layout);

/* Runs one of the IONIC_CMD_RDMA_* for an initialized LIF. The caller records it. */
enum ionic_status ionic_rdma_command(struct ionic *ionic, const union ionic_cmd *cmd);

/* A doorbell of one of its types, as anyone who has the LIF's page @page may have written it. */
void ionic_rdma_doorbell(struct ionic *ionic, u32 page, u32 qtype, u64 value);

void ionic_rdma_cmb_read(struct ionic *ionic, u64 offset, void *buf, size_t len);
void ionic_rdma_cmb_write(struct ionic *ionic, u64 offset, const void *buf, size_t len);

/*
 * Sees each frame for one of the LIF's unicast addresses, with its VLAN tag if
 * it has one, and returns true to keep it from the Ethernet queues. It may
 * change the packet then. The caller frees it.
 */
bool ionic_rdma_receive(struct ionic *ionic, struct packet *frame);

/* What the rest of the adapter does for the RDMA half. */

/* Call once for each entry written to a queue of @vector, which is below @ionic->vectors. */
u32 ionic_interrupt(struct ionic *ionic, unsigned int vector);

/*
 * Sends a whole frame, without its FCS, and frees it. One for the LIF's own
 * address turns round inside the adapter. No receiver runs before this returns.
 */
void ionic_transmit(struct ionic *ionic, struct packet *frame);

u64 ionic_ticks(const struct ionic *ionic);
bool ionic_firmware_runs(const struct ionic *ionic);
u32 ionic_mtu(const struct ionic *ionic);

#endif
