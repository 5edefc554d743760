// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The counter from which frames and RDMA completions get their timestamps. */
#include "models/ionic/nic.h"

#define CLOCK_MASK GENMASK_ULL(47, 0)

/* A tick is 1.25 ns. */
#define CLOCK_MULT 5
#define CLOCK_SHIFT 2

/* The counter would take four days to wrap, so it starts just before that. */
#define FIRST_WRAP (60 * NSEC_PER_SEC)

void nic_clock_start(struct nic *nic)
{
	nic->clock_start = time_now();
}

u64 ionic_ticks(const struct ionic *ionic)
{
	s64 since_wrap = time_now() - to_nic(ionic, ionic)->clock_start - FIRST_WRAP;

	return since_wrap * (1 << CLOCK_SHIFT) / CLOCK_MULT & CLOCK_MASK;
}

void nic_clock_identify(const struct nic *nic, struct ionic_dev_identity *identity)
{
	if (!nic->ionic.profile->has_clock)
		return;
	identity->clock_mask = htole64(CLOCK_MASK);
	identity->clock_mult = htole32(CLOCK_MULT);
	identity->clock_shift = htole32(CLOCK_SHIFT);
}

u32 nic_clock_read(struct nic *nic, u32 offset)
{
	u64 ticks = ionic_ticks(&nic->ionic);

	if (offset == IONIC_REG_CLOCK_HIGH)
		return nic->clock_high;
	nic->clock_high = ticks >> 32;
	return ticks;
}

/* Only one-step timestamps would need the time, and the model offers none. */
enum ionic_status nic_set_clock(struct nic *nic, const struct nic_request *request)
{
	if (nic->ionic.profile->has_clock)
		return IONIC_STATUS_OK;
	nic_violation(nic, "unknown-command", "LIF_SETPHC, although there is no clock");
	return IONIC_STATUS_BAD_OPCODE;
}
