// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <inttypes.h>

#include "fabric/meter.h"
#include "log.h"
#include "transport/wire.h"

#define IPOIB_QKEY 0x0b1b

static STAILQ_HEAD(, meter) meters = STAILQ_HEAD_INITIALIZER(meters);

void meter_register(struct meter *meter, const char *name)
{
	meter->name = name;
	STAILQ_INSERT_TAIL(&meters, meter, entry);
}

void meters_report(void)
{
	const struct meter *meter;

	STAILQ_FOREACH(meter, &meters, entry)
		log_line("traffic: %s: sent=%" PRIu64 " received=%" PRIu64, meter->name,
			 meter->sent, meter->received);
}

/* PSM's packets have headers of their own, which count as data. */
u32 meter_payload(const u8 *bth, u32 len)
{
	struct tp_header header;

	if (len < TP_BTH_LEN || tp_dest_qpn(bth) <= 1)
		return 0;
	if (!tp_parse((u8 *)bth, len, &header))
		return len - TP_BTH_LEN;
	return header.service == TP_UD && header.qkey == IPOIB_QKEY ? 0 : header.len;
}
