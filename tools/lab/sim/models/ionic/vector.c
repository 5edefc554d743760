// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The mask, credits and coalescing in front of each MSI-X vector.
 *
 * An interrupt announces new entries, not outstanding credits: the in-tree RDMA
 * driver unmasks without returning any, and would never leave its handler.
 */
#include "models/ionic/nic.h"

static void restart_coalescing(struct nic_vector *vector)
{
	if (vector->coalesce)
		timer_start(&vector->coalescing,
			    vector->coalesce * NIC_COALESCE_USEC * NSEC_PER_USEC);
	else
		timer_stop(&vector->coalescing);
}

static void fire_if_due(struct nic_vector *vector)
{
	struct nic *nic = vector->nic;

	if (!vector->latched || vector->masked || timer_running(&vector->coalescing))
		return;
	vector->latched = false;
	vector->masked = vector->automask;
	restart_coalescing(vector);
	pci_msix_raise(&nic->ionic.pci, vector - nic->vectors);
}

static void coalescing_over(struct timer *timer)
{
	fire_if_due(container_of(timer, struct nic_vector, coalescing));
}

/* Returns how many entries have come since a handler last finished, with this one. */
u32 ionic_interrupt(struct ionic *ionic, unsigned int number)
{
	struct nic_vector *vector = &to_nic(ionic, ionic)->vectors[number];

	if (vector->credits < IONIC_CREDITS_MAX)
		vector->credits++;
	vector->latched = true;
	fire_if_due(vector);
	return ++vector->unserved;
}

static void return_credits(struct nic_vector *vector, u32 value)
{
	s32 left = vector->credits - (s16)FIELD_GET(IONIC_CREDITS_COUNT, value);

	/* The driver has found every entry without being told. */
	if (!left)
		vector->latched = false;
	vector->credits = left < 0 ? 0 : min(left, IONIC_CREDITS_MAX);
	if (value & IONIC_CREDITS_RESTART)
		restart_coalescing(vector);
	if (value & IONIC_CREDITS_UNMASK) {
		vector->masked = false;
		vector->unserved = 0;
	}
}

u32 nic_vector_read(struct nic *nic, u32 offset)
{
	const struct nic_vector *vector = &nic->vectors[offset / IONIC_VECTOR_STRIDE];

	switch (offset % IONIC_VECTOR_STRIDE) {
	case IONIC_VECTOR_COALESCE:
		return vector->coalesce;
	case IONIC_VECTOR_MASK:
		return vector->masked;
	case IONIC_VECTOR_CREDITS:
		return vector->credits;
	case IONIC_VECTOR_AUTOMASK:
		return vector->automask;
	default:
		return 0;
	}
}

void nic_vector_write(struct nic *nic, u32 offset, u32 value)
{
	struct nic_vector *vector = &nic->vectors[offset / IONIC_VECTOR_STRIDE];

	switch (offset % IONIC_VECTOR_STRIDE) {
	case IONIC_VECTOR_COALESCE:
		vector->coalesce = value & IONIC_COALESCE_MAX;
		break;
	case IONIC_VECTOR_MASK:
		vector->masked = value & 1;
		break;
	case IONIC_VECTOR_CREDITS:
		return_credits(vector, value);
		break;
	case IONIC_VECTOR_AUTOMASK:
		vector->automask = value & 1;
		break;
	default:
		nic_violation(nic, "register", "write to %#x in a vector's block",
			      offset % IONIC_VECTOR_STRIDE);
	}
	fire_if_due(vector);
}

void nic_vectors_reset(struct nic *nic)
{
	for (int i = 0; i < IONIC_SIM_VECTORS; i++) {
		timer_stop(&nic->vectors[i].coalescing);
		nic->vectors[i] = (struct nic_vector){
			.nic = nic,
			.coalescing.expire = coalescing_over,
			.masked = true,
		};
	}
}
