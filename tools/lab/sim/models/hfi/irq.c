// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Errors and interrupts. Each status register is summed up by a bit in the next. */
#include "models/hfi/chip.h"

static void summarise(struct chip *chip)
{
	u64 *status = &REG(chip, HFI_REG_INT_STATUS);

	if (REG(chip, HFI_REG_HWERR_STATUS) & REG(chip, HFI_REG_HWERR_MASK))
		REG(chip, HFI_REG_ERR_STATUS) |= HFI_ERR_HARDWARE;
	if (REG(chip, HFI_REG_ERR_STATUS) & REG(chip, HFI_REG_ERR_MASK))
		*status |= HFI_INT_ERROR;
	if (REG(chip, HFI_REG_GPIO_STATUS) & REG(chip, HFI_REG_GPIO_MASK))
		*status |= HFI_INT_GPIO;
	for (struct port *port = chip->ports; port < chip->ports + HFI_MAX_PORTS; port++)
		if (PORT_REG(port, HFI_PORT_REG_ERR_STATUS) & PORT_REG(port, HFI_PORT_REG_ERR_MASK))
			*status |= HFI_INT_PORT_ERROR(port->index);
}

static unsigned int vector_of(const struct chip *chip, unsigned int source)
{
	u64 redirects = REG(chip, HFI_REG_INT_REDIRECT(source / HFI_REDIRECTS_PER_REG));

	return (redirects >> source % HFI_REDIRECTS_PER_REG * HFI_REDIRECT_BITS) % HFI_MAX_VECTORS;
}

static u64 vectors_of(const struct chip *chip, u64 sources)
{
	u64 vectors = 0;

	for (; sources; sources &= sources - 1)
		vectors |= BIT(vector_of(chip, __builtin_ctzll(sources)));
	return vectors;
}

/* A vector that has fired is granted, and stays silent until the driver has cleared that. */
void irq_update(struct chip *chip)
{
	u64 pending, vectors;

	summarise(chip);
	pending = REG(chip, HFI_REG_INT_STATUS) & REG(chip, HFI_REG_INT_MASK);
	vectors = vectors_of(chip, pending & ~chip->signalled) & ~REG(chip, HFI_REG_INT_GRANTED);
	chip->signalled = pending;

	COUNTER(chip, HFI_CNT_INTERRUPTS) += __builtin_popcountll(vectors);
	pci_intx_set(&chip->pci, pending && !pci_msix_enabled(&chip->pci));
	if (!pci_msix_enabled(&chip->pci))
		return;
	REG(chip, HFI_REG_INT_GRANTED) |= vectors;
	for (; vectors; vectors &= vectors - 1)
		pci_msix_raise(&chip->pci, __builtin_ctzll(vectors));
}

void irq_raise(struct chip *chip, u64 sources)
{
	REG(chip, HFI_REG_INT_STATUS) |= sources;
	irq_update(chip);
}

void chip_error(struct chip *chip, u64 errors)
{
	REG(chip, HFI_REG_ERR_STATUS) |= errors;
	irq_update(chip);
}

void port_error(struct port *port, u64 errors)
{
	PORT_REG(port, HFI_PORT_REG_ERR_STATUS) |= errors;
	irq_update(port->chip);
}

/* These vectors fire again for whatever of theirs is still pending. */
static void rearm(struct chip *chip, u64 vectors)
{
	REG(chip, HFI_REG_INT_GRANTED) &= ~vectors;
	for (u64 sources = chip->signalled; sources; sources &= sources - 1)
		if (vectors & BIT(vector_of(chip, __builtin_ctzll(sources))))
			chip->signalled &= ~(sources & -sources);
}

void irq_clear_written(const struct write *write)
{
	rearm(write->chip, vectors_of(write->chip, write->value));
}

void irq_granted_written(const struct write *write)
{
	rearm(write->chip, write->value);
}

void vector_clear_written(const struct write *write)
{
	REG(write->chip, HFI_REG_INT_GRANTED) &= ~write->value;
}
