/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How much data each adapter has moved by RDMA, which shows a program that fell back to TCP. */
#ifndef WEFT_SIM_FABRIC_METER_H
#define WEFT_SIM_FABRIC_METER_H

#include <sys/queue.h>

#include "util.h"

struct meter {
	const char *name;
	u64 sent;
	u64 received;

	STAILQ_ENTRY(meter) entry;
};

/* Includes it in the report. */
void meter_register(struct meter *meter, const char *name);
void meters_report(void);

/* What counts of the @len bytes from a BTH to the ICRC: no header, management or IPoIB. */
u32 meter_payload(const u8 *bth, u32 len);

#endif
