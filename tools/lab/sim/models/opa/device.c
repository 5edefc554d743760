// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, the BAR's layout, reset, freezing and cabling. */
#include "fabric/ib_switch.h"
#include "fabric/opa_switch.h"
#include "log.h"
#include "models/opa/chip.h"

#define PCI_CLASS_FABRIC 0x020800
#define PCI_REVISION 0x11

static struct opa_chip *pci_to_chip(struct pci_function *pci)
{
	return container_of(pci, struct opa_chip, pci);
}

static struct opa_chip *to_chip(struct device *device)
{
	return container_of(device, struct opa_chip, device);
}

void opa_dma_store(struct opa_chip *chip, u64 address, u64 value, const char *what)
{
	u64 *host = pci_dma_map(&chip->pci, address & ~(sizeof(value) - 1), true, what);

	if (host)
		__atomic_store_n(host, htole64(value), __ATOMIC_RELEASE);
}

/*
 * The driver freezes the chip when a link goes, and counts on being done before the next is up. A
 * real link takes seconds to train, so ours waits for the driver, however slow its guest is.
 */
static void freeze(struct opa_chip *chip)
{
	REG(chip, OPA_STATUS) |= OPA_STATUS_FROZEN;
	opa_port_hold(&chip->port, true);
	opa_port_resume(&chip->port);
}

/* Nothing that was being sent outlasts a freeze: the driver starts each sender afresh. */
static void unfreeze(struct opa_chip *chip)
{
	REG(chip, OPA_STATUS) &= ~OPA_STATUS_FROZEN;
	opa_port_hold(&chip->port, false);
	for (int number = 0; number < OPA_CONTEXTS; number++)
		BANK_REG(chip, OPA_SC_STATUS, number) |= OPA_SC_HALTED;
	for (int number = 0; number < OPA_ENGINES; number++)
		opa_sdma_rewind(chip, number);
}

void opa_control_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) = 0;
	if (write->value & OPA_CONTROL_FREEZE)
		freeze(write->chip);
	else if (write->value & OPA_CONTROL_UNFREEZE && opa_frozen(write->chip))
		unfreeze(write->chip);
}

static void chip_reset(struct pci_function *pci)
{
	struct opa_chip *chip = pci_to_chip(pci);

	opa_registers_reset(chip);
	opa_link_reset(chip);
	opa_port_hold(&chip->port, false);
	opa_pio_reset(chip);
	opa_sdma_reset(chip);
	memset(chip->rcv_contexts, 0, sizeof(chip->rcv_contexts));
}

static u64 opa_count_objects(struct device *device)
{
	struct opa_chip *chip = to_chip(device);
	u64 count = 0;

	for (int number = 0; number < OPA_CONTEXTS; number++) {
		count += BANK_REG(chip, OPA_RC_CONTROL, number) & OPA_RC_ENABLE;
		count += BANK_REG(chip, OPA_SC_CONTROL, number) & OPA_SC_ENABLE;
	}
	for (int number = 0; number < OPA_ENGINES; number++)
		count += BANK_REG(chip, OPA_SD_CONTROL, number) & OPA_SD_ENABLE;
	return count;
}

static bool holds_addresses(struct pci_function *pci)
{
	return opa_count_objects(pci->device);
}

static bool is_user_page(u64 offset)
{
	return offset - OPA_USER_PAGES < OPA_CONTEXTS * OPA_USER_PAGE_SIZE;
}

/* Programs map the user pages and the PIO windows, so no access there is a violation. */
static bool is_whole_word(struct opa_chip *chip, u64 offset, size_t len)
{
	if (len == sizeof(u64) && offset % len == 0)
		return true;
	if (!is_user_page(offset))
		violation(&chip->device, "register", "%zu-byte access to %#" PRIx64, len, offset);
	return false;
}

static void bar_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	struct opa_chip *chip = pci_to_chip(pci);
	__le64 value;

	if (offset >= OPA_PIO_WINDOWS || !is_whole_word(chip, offset, len))
		return;
	if (is_user_page(offset))
		value = htole64(opa_user_read(chip, offset - OPA_USER_PAGES));
	else
		value = htole64(opa_register_read(chip, offset));
	memcpy(buf, &value, sizeof(value));
}

static void bar_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct opa_chip *chip = pci_to_chip(pci);
	__le64 value;

	if (offset >= OPA_PIO_WINDOWS) {
		opa_pio_write(chip, offset - OPA_PIO_WINDOWS, buf, len);
		return;
	}
	if (!is_whole_word(chip, offset, len))
		return;
	memcpy(&value, buf, sizeof(value));
	if (is_user_page(offset))
		opa_user_write(chip, offset - OPA_USER_PAGES, le64toh(value));
	else
		opa_register_write(chip, offset, le64toh(value));
}

static const struct pci_description description = {
	.vendor = OPA_PCI_VENDOR,
	.device = OPA_PCI_DEVICE,
	.revision = PCI_REVISION,
	.class = PCI_CLASS_FABRIC,
	.bars[0] = { OPA_BAR_SIZE, false, bar_read, bar_write, OPA_PIO_WINDOWS, OPA_BAR_SIZE },
	.vectors = OPA_VECTORS,
	.msix_table = OPA_MSIX_TABLE,
	.msix_pending = OPA_MSIX_PBA,
	.has_flr = true,
	.reset = chip_reset,
	.holds_addresses = holds_addresses,
};

static struct opa_port *create_adapter(const struct device *settings)
{
	struct opa_chip *chip = xzalloc(sizeof(*chip));

	device_init(&chip->device, settings);
	pci_create(&chip->pci, &chip->device, &description);
	sparse_init(&chip->registers, sizeof(u64), OPA_PIO_WINDOWS / sizeof(u64));

	chip->port.ops = &opa_adapter_ops;
	chip->port.name = settings->name;
	chip->port.offer.guid = IB_ADAPTER_GUID(settings->index);
	chip->port.offer.number = 1;
	opa_port_init(&chip->port);
	chip_reset(&chip->pci);
	return &chip->port;
}

static void create_on_switch(const struct device *settings)
{
	static struct opa_switch *sw;

	if (!sw)
		sw = opa_switch_create();
	if (!opa_switch_attach(sw, create_adapter(settings)))
		die_usage("the Omni-Path switch has only %d ports", OPA_SWITCH_PORTS);
}

/* The first is cabled to the second, the third to the fourth, and so on. */
static void create_back_to_back(const struct device *settings)
{
	static struct opa_port *previous;
	struct opa_port *port = create_adapter(settings);

	if (previous && !previous->peer)
		opa_port_connect(port, previous);
	previous = port;
}

static bool opa_set_link(struct device *device, unsigned int port, bool up)
{
	if (port != 1)
		return false;
	opa_port_set_cable(&to_chip(device)->port, up);
	return true;
}

static void opa_fail(struct device *device)
{
	log_line("%s: frozen by a memory error", device->name);
	freeze(to_chip(device));
	opa_error(to_chip(device), OPA_RCV_ERR, OPA_RCV_ERR_MEMORY, OPA_INT_RCV_ERR);
}

static struct model opa_model = {
	.name = "opa",
	.create = create_on_switch,
	.set_link = opa_set_link,
	.fail = opa_fail,
	.count_objects = opa_count_objects,
};

REGISTER_MODEL(opa_model)

static struct model opa_direct_model = {
	.name = "opa-direct",
	.create = create_back_to_back,
	.set_link = opa_set_link,
	.fail = opa_fail,
	.count_objects = opa_count_objects,
};

REGISTER_MODEL(opa_direct_model)
