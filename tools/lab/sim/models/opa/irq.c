// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Interrupts. A source sends its vector when it becomes both set and unmasked. */
#include "models/opa/chip.h"

static void signal_sources(struct opa_chip *chip, unsigned int word, u64 sources)
{
	for (; sources; sources &= sources - 1) {
		unsigned int bit = __builtin_ctzll(sources);

		pci_msix_raise(&chip->pci, opa_table_byte(chip, OPA_INT_MAP + 64 * word, bit));
	}
}

static void set_sources(struct opa_chip *chip, unsigned int word, u64 sources)
{
	u64 *status = &REG(chip, OPA_INT_STATUS + 8 * word);
	u64 fresh = sources & ~*status;

	*status |= sources;
	signal_sources(chip, word, fresh & REG(chip, OPA_INT_MASK + 8 * word));
}

void opa_irq_raise(struct opa_chip *chip, unsigned int source)
{
	set_sources(chip, source / 64, BIT_ULL(source % 64));
}

void opa_error(struct opa_chip *chip, u32 offset, u64 errors, unsigned int source)
{
	u64 fresh = errors & ~REG(chip, offset);

	REG(chip, offset) |= errors;
	if (fresh & REG(chip, offset + OPA_ERR_MASK))
		opa_irq_raise(chip, source);
}

void opa_irq_mask_written(const struct opa_write *write)
{
	u64 status = REG(write->chip, OPA_INT_STATUS + 8 * write->index);

	signal_sources(write->chip, write->index, status & write->value & ~write->old);
}

void opa_irq_clear_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) = 0;
	REG(write->chip, OPA_INT_STATUS + 8 * write->index) &= ~write->value;
}

void opa_irq_force_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) = 0;
	set_sources(write->chip, write->index, write->value);
}
