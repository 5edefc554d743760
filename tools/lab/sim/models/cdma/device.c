// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, registers, doorbell pages, reset and faults. */
#include "fabric/wire_faults.h"
#include "log.h"
#include "models/cdma/engine.h"
#include "models/shared_faults.h"

#define ENTRY_SIZE 64

static SLIST_HEAD(, engine) engines;

static struct engine *pci_to_engine(struct pci_function *pci)
{
	return container_of(pci, struct engine, pci);
}

/* Returns the engine that has @eid, if it answers this time. */
struct engine *cdma_reach(const struct engine *from, u32 eid)
{
	struct engine *to;

	SLIST_FOREACH(to, &engines, link)
		if (to->eid == eid)
			break;
	if (!to || from->unplugged || to->unplugged || !engine_running(to))
		return NULL;
	return wire_fault_occurs(WIRE_LOSS) || wire_fault_occurs(WIRE_CORRUPTION) ? NULL : to;
}

/* Writes a CQE or an EQE. Its first word has the owner bit, and so goes last and in one piece. */
bool cdma_write_entry(struct engine *engine, u64 address, const void *entry, const char *what)
{
	u32 *to = pci_dma_map(&engine->pci, address, true, what);
	const u32 *from = entry;

	if (!to)
		return false;
	memcpy(to + 1, from + 1, ENTRY_SIZE - sizeof(*to));
	__atomic_store_n(to, *from, __ATOMIC_RELEASE);
	return true;
}

static void destroy_everything(struct engine *engine)
{
	cdma_commands_reset(engine);
	cdma_mailbox_reset(engine);
	cdma_jfss_reset(engine);
	cdma_jfcs_reset(engine);
	cdma_ctps_reset(engine);
	cdma_regions_reset(engine);
	cdma_eqs_reset(engine);
}

static void engine_reset(struct pci_function *pci)
{
	struct engine *engine = pci_to_engine(pci);

	destroy_everything(engine);
	pci_irq_reset(pci);
	engine->device.hung = false;
	engine->device.command_delay_ns = 0;
	engine->forced_status = 0;
	engine->status = CDMA_STATUS_READY;
}

static u64 engine_count_objects(struct device *device)
{
	const struct engine *engine = container_of(device, struct engine, device);
	u64 count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(engine->jfcs); i++)
		count += !!engine->jfcs[i];
	for (size_t i = 0; i < ARRAY_SIZE(engine->jfss); i++)
		count += !!engine->jfss[i];
	for (size_t i = 0; i < ARRAY_SIZE(engine->ctps); i++)
		count += !!engine->ctps[i];
	for (size_t i = 0; i < ARRAY_SIZE(engine->regions); i++)
		count += !!engine->regions[i];
	return count;
}

static bool holds_addresses(struct pci_function *pci)
{
	struct engine *engine = pci_to_engine(pci);

	return engine->commands.depth || engine->aeq.exists ||
	       engine_count_objects(&engine->device);
}

static bool register_value(const struct engine *engine, u64 offset, u32 *value)
{
	const struct {
		u32 offset;
		u32 value;
	} registers[] = {
		{ CDMA_REG_SIGNATURE, CDMA_SIGNATURE },
		{ CDMA_REG_VERSION, CDMA_BINDING_VERSION },
		{ CDMA_REG_STATUS, engine->status },
		{ CDMA_REG_CMD_BASE_LOW, engine->commands.address },
		{ CDMA_REG_CMD_BASE_HIGH, engine->commands.address >> 32 },
		{ CDMA_REG_CMD_DEPTH, engine->commands.depth / CDMA_CMD_DEPTH_UNIT },
		{ CDMA_REG_CMD_TAIL, engine->commands.tail },
		{ CDMA_REG_CMD_HEAD, engine->commands.head },
	};

	for (size_t i = 0; i < ARRAY_SIZE(registers); i++) {
		if (registers[i].offset == offset) {
			*value = htole32(registers[i].value);
			return true;
		}
	}
	return false;
}

/* QEMU keeps these itself, but may read them while it sets the function up. */
static bool is_msix(u64 offset)
{
	return offset >= CDMA_REG_MSIX_TABLE && offset < CDMA_REG_MSIX_PENDING + CDMA_PAGE_SIZE;
}

static void registers_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	struct engine *engine = pci_to_engine(pci);
	u32 value;

	if (len == sizeof(value) && register_value(engine, offset, &value))
		memcpy(buf, &value, len);
	else if (!is_msix(offset))
		violation(&engine->device, "register", "%zu-byte read of %#" PRIx64, len, offset);
}

static u64 little_endian(const void *buf, size_t len)
{
	u64 value = 0;

	memcpy(&value, buf, min(len, sizeof(value)));
	return le64toh(value);
}

static bool is_writable(u64 offset)
{
	return offset == CDMA_REG_EQ_DOORBELL || offset == CDMA_REG_CMD_BASE_LOW ||
	       offset == CDMA_REG_CMD_BASE_HIGH || offset == CDMA_REG_CMD_DEPTH ||
	       offset == CDMA_REG_CMD_TAIL;
}

static void registers_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct engine *engine = pci_to_engine(pci);
	u64 value = little_endian(buf, len);

	if (len != (offset == CDMA_REG_EQ_DOORBELL ? sizeof(u64) : sizeof(u32))) {
		violation(&engine->device, "register", "%zu-byte write to %#" PRIx64, len, offset);
	} else if (offset == CDMA_REG_RESET && value == CDMA_RESET_GO) {
		engine_reset(pci);
		pci_end_cut_off(pci);
	} else if (engine->status != CDMA_STATUS_READY && is_writable(offset)) {
		/* The driver may not know yet that the queues are gone. */
	} else if (offset == CDMA_REG_EQ_DOORBELL) {
		cdma_eq_doorbell(engine, value);
	} else {
		cdma_commands_write(engine, offset, value);
	}
}

/* Programs write the pages of these two BARs, so nothing here is a violation. */
static void jfs_pages_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct engine *engine = pci_to_engine(pci);
	u64 number = offset / CDMA_PAGE_SIZE - 1;

	if (number < ENGINE_JFSS && engine->jfss[number])
		cdma_sender_write(engine->jfss[number], offset % CDMA_PAGE_SIZE, buf, len);
}

static void arm_pages_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	if (offset % CDMA_PAGE_SIZE == CDMA_JFC_DOORBELL && len == sizeof(u64))
		cdma_jfc_doorbell(pci_to_engine(pci), offset / CDMA_PAGE_SIZE,
				  little_endian(buf, len));
}

static const struct pci_description description = {
	.vendor = CDMA_PCI_VENDOR,
	.device = CDMA_PCI_DEVICE,
	.revision = CDMA_BINDING_VERSION,
	.class = CDMA_PCI_CLASS,
	.bars[CDMA_BAR_REGS] = { CDMA_BAR_REGS_SIZE, false, registers_read, registers_write },
	.bars[CDMA_BAR_JFS] = { CDMA_JFS_PAGE(ENGINE_JFSS), false, NULL, jfs_pages_write },
	.bars[CDMA_BAR_ARM] = { CDMA_ARM_PAGE(ENGINE_ARM_PAGES), false, NULL, arm_pages_write },
	.vectors = CDMA_VECTOR_FIRST_CEQ + ENGINE_CEQS,
	.msix_table = CDMA_REG_MSIX_TABLE,
	.msix_pending = CDMA_REG_MSIX_PENDING,
	.reset = engine_reset,
	.holds_addresses = holds_addresses,
};

static void engine_create(const struct device *settings)
{
	struct engine *engine = xzalloc(sizeof(*engine));

	device_init(&engine->device, settings);
	engine->eid = settings->index + 1;
	engine->status = CDMA_STATUS_READY;
	cdma_commands_init(engine);
	cdma_mailbox_init(engine);
	cdma_regions_init(engine);
	SLIST_INSERT_HEAD(&engines, engine, link);
	pci_create(&engine->pci, &engine->device, &description);
}

static bool engine_set_link(struct device *device, unsigned int port, bool up)
{
	if (port != 1)
		return false;
	container_of(device, struct engine, device)->unplugged = !up;
	return true;
}

static void engine_fail(struct device *device)
{
	struct engine *engine = container_of(device, struct engine, device);

	log_line("%s: firmware dead until reset", device->name);
	destroy_everything(engine);
	engine->status = CDMA_STATUS_FAILED;
	pci_msix_raise(&engine->pci, CDMA_VECTOR_STATUS);
}

static void inject_stall(struct device *device, const unsigned int *numbers)
{
	struct engine *engine = container_of(device, struct engine, device);

	for (u32 number = 0; number < ENGINE_JFSS; number++)
		if (engine->jfss[number])
			engine->jfss[number]->stalled = true;
}

static const char *check_status(const unsigned int *numbers)
{
	return numbers[0] || numbers[1] ? NULL : "the status and substatus cannot both be 0";
}

static const struct fault_command status_command = {
	.name = "status",
	.numbers = { { "STATUS", UINT8_MAX }, { "SUBSTATUS", UINT8_MAX } },
	.help = "fail the next CDMA request with that status",
	.check = check_status,
};

static void inject_status(struct device *device, const unsigned int *numbers)
{
	container_of(device, struct engine, device)->forced_status = numbers[0] << 8 | numbers[1];
}

static const struct fault faults[] = {
	{ &delay_command, inject_delay },
	{ &hang_command, inject_hang },
	{ &refuse_command, inject_refuse },
	{ &room_command, inject_room },
	{ &stall_command, inject_stall },
	{ &status_command, inject_status },
	{},
};

static struct model cdma_model = {
	.name = "cdma",
	.faults = faults,
	.create = engine_create,
	.set_link = engine_set_link,
	.fail = engine_fail,
	.count_objects = engine_count_objects,
};

REGISTER_MODEL(cdma_model)
