/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Just enough of a kernel for the provider to make its objects. The cases play the device. */
#ifndef WEFT_UNIT_ARBEL_FAKE_H
#define WEFT_UNIT_ARBEL_FAKE_H

#include "arbel/arbel.h"

#define FAKE_QP_TABLE 256
#define FAKE_GIDS 8
#define FAKE_DBREC_BYTES (256 * 1024)

extern struct fake {
	struct ibv_context *context;
	struct ibv_pd *pd;
	/* The regions, CQs and QPs that exist. */
	int objects;
	uint32_t next_qpn;
	/* What it adds to the sizes that a QP asks for. */
	struct ibv_qp_cap extra;
} fake;

extern const struct verbs_device_ops verbs_provider_weft_arbel;

void fake_open(void);
void fake_close(void);

#endif
