// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, the BAR's layout, reset and faults. */
#include "log.h"
#include "models/hfi/chip.h"
#include "models/shared_faults.h"

#define PCI_CLASS_INFINIBAND 0x0c0600
#define MINOR_REVISION 2

struct profile {
	enum hfi_board board;
	unsigned int num_ports;
};

static struct chip *pci_to_chip(struct pci_function *pci)
{
	return container_of(pci, struct chip, pci);
}

static struct chip *to_chip(struct device *device)
{
	return container_of(device, struct chip, device);
}

void chip_dma_store(struct chip *chip, u64 address, u64 value, const char *what)
{
	u64 *host = pci_dma_map(&chip->pci, address & ~(sizeof(value) - 1), true, what);

	if (host)
		__atomic_store_n(host, htole64(value), __ATOMIC_RELEASE);
}

void chip_reset(struct chip *chip)
{
	/* What follows raises errors and flips pins, which must reach neither host nor driver. */
	registers_reset(chip);
	pio_reset(chip);
	contexts_reset(chip);
	for (int i = 0; i < HFI_MAX_PORTS; i++) {
		link_reset(&chip->ports[i]);
		serdes_reset(&chip->ports[i]);
		sdma_reset(&chip->ports[i]);
	}
	chip->i2c = (struct i2c){};
	pins_update(chip);

	registers_reset(chip);
	REG(chip, HFI_REG_EXT_STATUS) |= FIELD_PREP(HFI_EXT_PINS, chip->pins);
	chip->signalled = 0;
	chip->errors_logged = 0;
	pci_irq_reset(&chip->pci);
}

static void platform_reset(struct pci_function *pci)
{
	chip_reset(pci_to_chip(pci));
}

static u64 hfi_count_objects(struct device *device)
{
	u64 count = 0;

	for (int number = 0; number < HFI_MAX_CONTEXTS; number++)
		count += !!to_chip(device)->contexts[number].port;
	return count;
}

static bool holds_addresses(struct pci_function *pci)
{
	struct chip *chip = pci_to_chip(pci);

	for (int i = 0; i < HFI_MAX_PORTS; i++)
		if (PORT_REG(&chip->ports[i], HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_SDMA_ENABLE)
			return true;
	return REG(chip, HFI_REG_SEND_CONTROL) & HFI_SEND_AVAIL_UPDATE ||
	       hfi_count_objects(&chip->device);
}

static bool is_word(u64 offset, size_t len)
{
	return (len == sizeof(u32) || len == sizeof(u64)) && offset % len == 0;
}

/* Programs can reach everything from the send buffers up, so no access there is a violation. */
static void bar_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	struct chip *chip = pci_to_chip(pci);
	u64 within = offset % sizeof(u64);
	__le64 value = 0;

	chip->last_written = 0;
	if (!is_word(offset, len)) {
		if (offset < HFI_PIO_SMALL_BASE)
			violation(&chip->device, "register", "%zu-byte read of %#" PRIx64, len,
				  offset);
		return;
	}

	if (offset >= HFI_USER_BASE(0))
		value = htole64(context_read(chip, offset - within));
	else if (offset < HFI_PIO_SMALL_BASE)
		value = htole64(register_read(chip, offset - within));
	memcpy(buf, (u8 *)&value + within, len);
}

static void bar_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct chip *chip = pci_to_chip(pci);
	__le64 value = 0;

	memcpy(&value, buf, min(len, sizeof(value)));
	if (offset >= HFI_USER_BASE(0)) {
		if (is_word(offset, len))
			context_write(chip, offset, le64toh(value), len);
	} else if (offset >= HFI_PIO_SMALL_BASE) {
		pio_write(chip, offset, buf, len);
	} else if (len == sizeof(value) && offset % len == 0) {
		register_write(chip, offset, le64toh(value));
	} else {
		violation(&chip->device, "register", "%zu-byte write to %#" PRIx64, len, offset);
	}
	chip->last_written = offset;
}

static const struct pci_description description = {
	.vendor = HFI_PCI_VENDOR,
	.device = HFI_PCI_DEVICE,
	.revision = MINOR_REVISION,
	.class = PCI_CLASS_INFINIBAND,
	.bars[HFI_BAR] = { HFI_BAR_SIZE, false, bar_read, bar_write, HFI_PIO_SMALL_BASE,
			   HFI_PIO_VL15_BASE },
	.vectors = HFI_MAX_VECTORS,
	.msix_table = HFI_MSIX_TABLE,
	.msix_pending = HFI_MSIX_PBA,
	.reset = platform_reset,
	.holds_addresses = holds_addresses,
};

static void hfi_create(const struct device *settings)
{
	const struct profile *profile = settings->model->profile;
	struct chip *chip = xzalloc(sizeof(*chip));

	device_init(&chip->device, settings);
	chip->board = profile->board;
	chip->minor_revision = MINOR_REVISION;
	pci_create(&chip->pci, &chip->device, &description);

	for (int i = 0; i < HFI_MAX_PORTS; i++) {
		chip->ports[i].chip = chip;
		chip->ports[i].index = i;
		sdma_init(&chip->ports[i]);
	}
	pio_init(chip);
	contexts_init(chip);
	link_init(chip, profile->num_ports);
	board_init(chip);
	chip_reset(chip);
}

/* The module leaves its cage with the cable. */
static bool hfi_set_link(struct device *device, unsigned int port, bool up)
{
	struct chip *chip = to_chip(device);

	if (!port || port > chip->node.num_ports)
		return false;
	ib_port_set_cable(&chip->node.ports[port], up);
	pins_update(chip);
	return true;
}

static void hfi_fail(struct device *device)
{
	struct chip *chip = to_chip(device);

	log_line("%s: frozen by a memory error", device->name);
	REG(chip, HFI_REG_CONTROL) |= HFI_CONTROL_FREEZE;
	REG(chip, HFI_REG_HWERR_STATUS) |= HFI_HWERR_MEMORY;
	irq_update(chip);
}

static void delay_interrupts(struct device *device, const unsigned int *numbers)
{
	timer_start(&to_chip(device)->interrupt_delay, numbers[0] * NSEC_PER_MSEC);
}

static void inject_stall(struct device *device, const unsigned int *numbers)
{
	for (int i = 0; i < HFI_MAX_PORTS; i++)
		to_chip(device)->ports[i].sdma.stalled = true;
}

static const struct fault_command board_command = {
	.name = "board",
	.numbers = { { "NUMBER", UINT8_MAX } },
	.help = "have the chip report another board",
};

static void inject_board(struct device *device, const unsigned int *numbers)
{
	to_chip(device)->board = numbers[0];
}

static const struct fault_command revision_command = {
	.name = "revision",
	.numbers = { { "NUMBER", UINT8_MAX } },
	.help = "have the chip report another revision",
};

static void inject_revision(struct device *device, const unsigned int *numbers)
{
	to_chip(device)->minor_revision = numbers[0];
}

static const struct fault_command blocking_command = {
	.name = "blocking",
	.numbers = { { "ON", 1 } },
	.help = "let a data packet hold up all others until the link is active",
};

static void inject_blocking(struct device *device, const unsigned int *numbers)
{
	to_chip(device)->unknowns.data_blocks_link = numbers[0];
	pio_resume(to_chip(device));
}

static const struct fault_command ieth_payload_command = {
	.name = "ieth-payload",
	.numbers = { { "ON", 1 } },
	.help = "count the key of a send with invalidate as payload",
};

static void inject_ieth_payload(struct device *device, const unsigned int *numbers)
{
	to_chip(device)->unknowns.ieth_is_payload = numbers[0];
}

static const struct fault_command small_buffers_command = {
	.name = "small-buffers",
	.numbers = { { "ON", 1 } },
	.help = "take a receive buffer of more than 4 KiB for invalid",
};

static void inject_small_buffers(struct device *device, const unsigned int *numbers)
{
	to_chip(device)->unknowns.no_large_buffers = numbers[0];
}

static const struct fault faults[] = {
	{ &blocking_command, inject_blocking }, { &board_command, inject_board },
	{ &delay_command, delay_interrupts },	{ &ieth_payload_command, inject_ieth_payload },
	{ &revision_command, inject_revision }, { &small_buffers_command, inject_small_buffers },
	{ &stall_command, inject_stall },	{},
};

/* tools/testing/known-issues.toml has the evidence for each. */
static const struct known_bug known_bugs[] = {
	{ .kind = "pio-no-length", .driver = "in-tree" },
	{},
};

static const struct profile qle7340 = { HFI_BOARD_QLE7340, 1 };
static const struct profile qle7342 = { HFI_BOARD_QLE7342, 2 };

static struct model hfi_model = {
	.name = "hfi",
	.profile = &qle7340,
	.known_bugs = known_bugs,
	.faults = faults,
	.create = hfi_create,
	.set_link = hfi_set_link,
	.fail = hfi_fail,
	.count_objects = hfi_count_objects,
};

REGISTER_MODEL(hfi_model)

static struct model hfi_dual_model = {
	.name = "hfi-dual",
	.profile = &qle7342,
	.known_bugs = known_bugs,
	.faults = faults,
	.create = hfi_create,
	.set_link = hfi_set_link,
	.fail = hfi_fail,
	.count_objects = hfi_count_objects,
};

REGISTER_MODEL(hfi_dual_model)
