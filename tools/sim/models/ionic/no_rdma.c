// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The RDMA half of a LIF that offers only Ethernet. */
#include "models/ionic/adapter.h"

void ionic_rdma_create(struct ionic *ionic)
{
}

void ionic_rdma_reset(struct ionic *ionic)
{
}

void ionic_rdma_identify(const struct ionic *ionic, struct ionic_rdma_identity *identity)
{
}

void ionic_rdma_cmb_layout(const struct ionic *ionic, struct ionic_cmb_layout *layout)
{
}

enum ionic_status ionic_rdma_command(struct ionic *ionic, const union ionic_cmd *cmd)
{
	return IONIC_STATUS_UNSUPPORTED;
}

void ionic_rdma_doorbell(struct ionic *ionic, u32 page, u32 qtype, u64 value)
{
}

void ionic_rdma_cmb_read(struct ionic *ionic, u64 offset, void *buf, size_t len)
{
}

void ionic_rdma_cmb_write(struct ionic *ionic, u64 offset, const void *buf, size_t len)
{
}

bool ionic_rdma_receive(struct ionic *ionic, struct packet *frame)
{
	return false;
}
