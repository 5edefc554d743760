// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command ring, and the commands that describe the device. */
#include "models/cdma/engine.h"
#include "record.h"

#define FIRMWARE_MAJOR 1
#define TRANSPORT_MODES GENMASK(2, 0)
#define DEFAULT_UPI 0x7fff

static enum cdma_result firmware_version(struct engine *engine, void *data)
{
	*(__le32 *)data = htole32(FIELD_PREP(CDMA_FIRMWARE_MAJOR, FIRMWARE_MAJOR));
	return CDMA_RESULT_OK;
}

static enum cdma_result resources(struct engine *engine, void *data)
{
	*(struct cdma_resources *)data = (struct cdma_resources){
		.sges = htole16(CDMA_MAX_WRITE_SGES),
		.features = htole32(CDMA_FEATURE_DIRECT_SQE),
		.transport_modes = htole16(TRANSPORT_MODES),
		.functions = htole16(1),
		.eids = htole16(1),
	};
	return CDMA_RESULT_OK;
}

static enum cdma_result limits(struct engine *engine, void *data)
{
	*(struct cdma_limits *)data = (struct cdma_limits){
		.jfss = htole32(device_queues(&engine->device, ENGINE_JFSS)),
		.jfcs = htole32(device_queues(&engine->device, ENGINE_JFCS)),
		.regions = htole32(device_regions(&engine->device, ENGINE_REGIONS)),
		.arm_pages = htole32(device_queues(&engine->device, ENGINE_ARM_PAGES)),
		.page_sizes = htole32(ENGINE_PAGE_SIZES),
		.ceqs = ENGINE_CEQS,
		.jfs_shift = CDMA_MAX_JFS_SHIFT,
		.jfc_shift = ENGINE_JFC_SHIFT,
		.cqe_size = sizeof(struct cdma_cqe),
	};
	return CDMA_RESULT_OK;
}

static enum cdma_result eids(struct engine *engine, void *data)
{
	*(struct cdma_eid_table *)data = (struct cdma_eid_table){
		.count = 1,
		.entries[0] = { .eid[0] = htole32(engine->eid), .upi = htole32(DEFAULT_UPI) },
	};
	return CDMA_RESULT_OK;
}

#define COMMAND(name, type, flags, run) { CDMA_CMD_##name, #name, sizeof(type), flags, run }

static const struct command {
	u16 opcode;
	const char *name;
	size_t size;
	u8 flags;
	enum cdma_result (*run)(struct engine *engine, void *data);
} commands[] = {
	COMMAND(FIRMWARE_VERSION, __le32, CDMA_CMD_READ, firmware_version),
	COMMAND(RESOURCES, struct cdma_resources, CDMA_CMD_READ, resources),
	COMMAND(LIMITS, struct cdma_limits, CDMA_CMD_READ, limits),
	COMMAND(EIDS, struct cdma_eid_table, CDMA_CMD_READ, eids),
	COMMAND(CREATE_CTP, struct cdma_ctp_command, CDMA_CMD_READ, cdma_create_ctp),
	COMMAND(DESTROY_CTP, struct cdma_ctp_command, 0, cdma_destroy_ctp),
	COMMAND(POST_MAILBOX, struct cdma_mailbox_post, 0, cdma_mailbox_post),
	COMMAND(MAILBOX_STATUS, struct cdma_mailbox_post, CDMA_CMD_READ, cdma_mailbox_status),
};

/* These only carry a mailbox command, which is what is recorded and delayed. */
static bool serves_mailbox(const struct cdma_descriptor *first)
{
	u16 opcode = le16toh(first->opcode);

	return opcode == CDMA_CMD_POST_MAILBOX || opcode == CDMA_CMD_MAILBOX_STATUS;
}

static enum cdma_result dispatch(struct engine *engine, const struct command *command,
				 struct cdma_descriptor *first)
{
	u8 count = CDMA_CMD_DESCRIPTORS(command->size);
	u8 flags = CDMA_CMD_IN | CDMA_CMD_NO_INTERRUPT | command->flags |
		   (count > 1 ? CDMA_CMD_NEXT : 0);
	struct record_command record = { .name = command->name };

	if (first->count != count || first->flags != flags || first->reserved)
		return refuse(engine, CDMA_RESULT_INVALID, "descriptor",
			      "%s in %u descriptors with flags %#x, not %u with %#x", command->name,
			      first->count, first->flags, count, flags);

	if (!serves_mailbox(first) && device_refuses_command(&engine->device))
		record.status = CDMA_RESULT_FAILED;
	else
		record.status =
			command->run(engine, (u8 *)first + offsetof(struct cdma_descriptor, data));
	if (!serves_mailbox(first))
		record_command(&engine->device, &record);
	return record.status;
}

static enum cdma_result execute(struct engine *engine, struct cdma_descriptor *first)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (commands[i].opcode == le16toh(first->opcode))
			return dispatch(engine, &commands[i], first);
	return refuse(engine, CDMA_RESULT_UNSUPPORTED, "unknown-command", "opcode %#x",
		      le16toh(first->opcode));
}

static u64 slot_address(const struct command_ring *ring, u32 from_head)
{
	return ring->address +
	       (ring->head + from_head) % ring->depth * sizeof(struct cdma_descriptor);
}

static bool fetch(struct engine *engine, struct cdma_descriptor *list, u32 first, u32 end)
{
	for (u32 i = first; i < end; i++)
		if (!pci_dma_read(&engine->pci, slot_address(&engine->commands, i), &list[i],
				  sizeof(*list), "a command"))
			return false;
	return true;
}

/* Returns whether the head has moved. */
static bool run_one(struct engine *engine)
{
	struct command_ring *ring = &engine->commands;
	u32 count = (ring->tail + ring->depth - ring->head) % ring->depth, written = 1;
	struct cdma_descriptor list[CDMA_CMD_MAX_DESCRIPTORS] __aligned(sizeof(u64));
	enum cdma_result result;

	if (!fetch(engine, list, 0, 1))
		return false;
	if (engine->device.command_delay_ns && !ring->delayed && !serves_mailbox(list)) {
		ring->delayed = true;
		timer_start(&ring->timer, engine->device.command_delay_ns);
		return false;
	}

	if (!list->count || list->count > min(count, CDMA_CMD_MAX_DESCRIPTORS)) {
		result = refuse(engine, CDMA_RESULT_INVALID, "descriptor",
				"a count of %u, with %u before the tail", list->count, count);
	} else {
		written = count = list->count;
		if (!fetch(engine, list, 1, count))
			return false;
		result = execute(engine, list);
	}

	list->result = htole16(result);
	list->flags |= CDMA_CMD_DONE;
	while (written--)
		pci_dma_write(&engine->pci, slot_address(ring, written), &list[written],
			      sizeof(*list), "a command's reply");
	ring->head = (ring->head + count) % ring->depth;
	ring->delayed = false;
	return true;
}

static void run(struct work *work)
{
	struct engine *engine = container_of(work, struct engine, commands.work);
	struct command_ring *ring = &engine->commands;

	if (engine->device.hung || timer_running(&ring->timer) || ring->head == ring->tail)
		return;
	if (!engine_running(engine))
		timer_start(&ring->timer, ENGINE_RETRY_NS);
	else if (run_one(engine))
		work_queue(work);
}

static void resume(struct timer *timer)
{
	work_queue(&container_of(timer, struct command_ring, timer)->work);
}

static void set_depth(struct engine *engine, u32 units)
{
	struct command_ring *ring = &engine->commands;

	if (units > CDMA_CMD_MAX_DEPTH / CDMA_CMD_DEPTH_UNIT || ring->address % CDMA_PAGE_SIZE) {
		violation(&engine->device, "register", "a command ring of %u units at %#" PRIx64,
			  units, ring->address);
		return;
	}
	ring->depth = units * CDMA_CMD_DEPTH_UNIT;
	ring->head = 0;
	ring->tail = 0;
}

void cdma_commands_write(struct engine *engine, u64 offset, u32 value)
{
	struct command_ring *ring = &engine->commands;

	if (offset == CDMA_REG_CMD_BASE_LOW) {
		ring->address = (ring->address & ~(u64)UINT32_MAX) | value;
	} else if (offset == CDMA_REG_CMD_BASE_HIGH) {
		ring->address = (u64)value << 32 | (u32)ring->address;
	} else if (offset == CDMA_REG_CMD_DEPTH) {
		set_depth(engine, value);
	} else if (offset == CDMA_REG_CMD_TAIL && value < ring->depth) {
		ring->tail = value;
		work_queue(&ring->work);
	} else {
		violation(&engine->device, "register", "write of %#x to %#" PRIx64, value, offset);
	}
}

void cdma_commands_init(struct engine *engine)
{
	engine->commands = (struct command_ring){ .work.run = run, .timer.expire = resume };
}

void cdma_commands_reset(struct engine *engine)
{
	work_cancel(&engine->commands.work);
	timer_stop(&engine->commands.timer);
	cdma_commands_init(engine);
}
