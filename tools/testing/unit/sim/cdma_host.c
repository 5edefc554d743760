// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/wire_faults.h"
#include "cdma_host.h"

#define COMMAND_DEPTH 32
#define RING_TID 0x12345
#define RINGS 0x7e3400000000

/* From a side's base. */
enum {
	COMMANDS = 0x0000,
	MAILBOX = 0x1000,
	EQS = 0x2000,
	JFS_RING = 0x8000,
	JFC_RING = 0x9000,
	SOFTWARE_DB = 0xb040,
	RINGS_END = 0xc000,
	DATA = 0x100000,
};

struct side near, far;

static void *memory(const struct side *side, u64 offset)
{
	return machine.ram + side->base + offset;
}

void side_write(struct side *side, int bar, u64 offset, u64 value, size_t len)
{
	struct pci_function *pci = &side->engine->pci;

	value = htole64(value);
	pci->description->bars[bar].write(pci, offset, &value, len);
}

static void write_register(struct side *side, u64 offset, u32 value)
{
	side_write(side, CDMA_BAR_REGS, offset, value, sizeof(value));
}

/* Returns CDMA_RESULT_FAILED if the command has not ended at once. */
enum cdma_result side_command(struct side *side, u16 opcode, bool read, void *data, size_t size)
{
	struct cdma_descriptor list[CDMA_CMD_MAX_DESCRIPTORS] = {}, *ring = memory(side, COMMANDS);
	u32 count = CDMA_CMD_DESCRIPTORS(size), tail = side->engine->commands.tail;
	u8 *payload = (u8 *)list + offsetof(struct cdma_descriptor, data);

	list->opcode = htole16(opcode);
	list->count = count;
	list->flags = CDMA_CMD_IN | CDMA_CMD_NO_INTERRUPT | (read ? CDMA_CMD_READ : 0) |
		      (count > 1 ? CDMA_CMD_NEXT : 0);
	memcpy(payload, data, size);
	for (u32 i = 0; i < count; i++)
		ring[(tail + i) % COMMAND_DEPTH] = list[i];
	write_register(side, CDMA_REG_CMD_TAIL, (tail + count) % COMMAND_DEPTH);
	run_for(0);

	for (u32 i = 0; i < count; i++)
		list[i] = ring[(tail + i) % COMMAND_DEPTH];
	memcpy(data, payload, size);
	return list->flags & CDMA_CMD_DONE ? le16toh(list->result) : CDMA_RESULT_FAILED;
}

enum cdma_result side_post_mailbox(struct side *side, u8 opcode, u32 number, u32 control)
{
	struct cdma_mailbox_post post = {
		.address = htole64(side->base + MAILBOX),
		.command = htole32(FIELD_PREP(CDMA_MAILBOX_NUMBER, number) | opcode),
		.control = htole32(control),
	};

	return side_command(side, CDMA_CMD_POST_MAILBOX, false, &post, sizeof(post));
}

bool side_mailbox(struct side *side, u8 opcode, u32 number, void *buffer, size_t size)
{
	struct cdma_mailbox_post post = {};

	if (buffer)
		memcpy(memory(side, MAILBOX), buffer, size);
	EXPECT_EQ(side_post_mailbox(side, opcode, number, 0), CDMA_RESULT_OK);
	EXPECT_EQ(side_command(side, CDMA_CMD_MAILBOX_STATUS, true, &post, sizeof(post)), 0);
	if (buffer)
		memcpy(buffer, memory(side, MAILBOX), size);
	return le32toh(post.state) == CDMA_MAILBOX_SUCCEEDED;
}

struct cdma_eq_context side_eq(const struct side *side, enum cdma_eq_type type)
{
	return (struct cdma_eq_context){
		.setup = htole32(CDMA_EQ_WIDE | FIELD_PREP(CDMA_EQ_ARM, CDMA_EQ_ARM_ALWAYS) |
				 CDMA_EQ_VALID),
		.ring = htole32(side->base + EQS + type * CDMA_PAGE_SIZE),
		.vector = htole32(type == CDMA_EQ_ASYNC ? CDMA_VECTOR_AEQ : CDMA_VECTOR_FIRST_CEQ),
		.state = htole32(CDMA_EQ_VALID),
	};
}

struct cdma_jfc_context side_jfc(bool verbs)
{
	return (struct cdma_jfc_context){
		.setup = htole32(JFC_RING | CDMA_JFC_SOFTWARE_DB | CDMA_JFC_VALID),
		.address_high = htole32(RINGS >> 32),
		.ring = htole32(RING_TID),
		.doorbell = htole64((RINGS + SOFTWARE_DB) >> CDMA_JFC_DB_ADDRESS_SHIFT),
		.arm_page = htole32(TOY_ARM_PAGE),
		.flags = htole32(verbs),
	};
}

struct cdma_jfs_context side_jfs(bool verbs)
{
	return (struct cdma_jfs_context){
		.setup = htole32(FIELD_PREP(CDMA_JFS_TID_LOW, RING_TID) |
				 FIELD_PREP(CDMA_JFS_STATE, CDMA_JFS_READY) |
				 FIELD_PREP(CDMA_JFS_SHIFT, CDMA_MIN_RING_SHIFT) |
				 FIELD_PREP(CDMA_JFS_TYPE, CDMA_JFS_ROI)),
		.ring = htole32(JFS_RING | RING_TID >> CDMA_JFS_TID_LOW_BITS),
		.address_high = htole32(RINGS >> 32),
		.jfc = htole32(TOY_JFC),
		.user_data = { htole32(0x89abcdef), htole32(0xfedcba98) },
		.tpn = htole32(near.tpn),
		.remote_eid = htole32(far.engine->eid),
		.peer = htole32(verbs ? TOY_JFS : 0),
		.domain = htole32(TOY_DOMAIN),
		.flags = htole32(verbs ? CDMA_JFS_RIGHTS | CDMA_JFS_VERBS : 0),
	};
}

struct cdma_ctp_command side_ctp(void)
{
	return (struct cdma_ctp_command){
		.short_source = htole32(1),
		.source_eid[0] = htole32(near.engine->eid),
		.short_destination = htole32(1),
		.destination_eid[0] = htole32(far.engine->eid),
		.kind = htole32(FIELD_PREP(CDMA_CTP_TRANSPORT, CDMA_CTP_TRANSPORT_CTP) |
				CDMA_CTP_ROUTE_CNA),
	};
}

u8 *side_byte(const struct side *side, u64 offset)
{
	return memory(side, DATA + (offset ^ CDMA_PAGE_SIZE));
}

void side_load(const struct side *side, u8 *copy)
{
	for (u64 offset = 0; offset < TOY_DATA_SIZE; offset += CDMA_PAGE_SIZE)
		memcpy(copy + offset, side_byte(side, offset), CDMA_PAGE_SIZE);
}

static void list_pages(const struct side *side, __le64 *pages, u64 first, u64 count)
{
	for (u64 i = 0; i < count; i++)
		pages[i] = htole64(side_byte(side, (first + i) * CDMA_PAGE_SIZE) - machine.ram);
}

struct cdma_region_context side_region(const struct side *side, u64 offset, u64 length, u32 rights)
{
	u64 first = offset / CDMA_PAGE_SIZE;
	struct cdma_region_context region = {
		.address = htole64(TOY_DATA + offset),
		.length = htole64(length),
		.tid = htole32(TOY_TID),
		.token = htole32(TOY_TOKEN),
		.domain = htole32(TOY_DOMAIN),
		.rights = htole32(rights),
		.page_count = htole64(DIV_ROUND_UP(offset + length, CDMA_PAGE_SIZE) - first),
		.page_shift = htole32(CDMA_PAGE_SHIFT),
	};

	list_pages(side, region.pages, first, CDMA_REGION_FIRST_PAGES);
	return region;
}

#define RUN(side, opcode, number, input) \
	EXPECT(side_mailbox(side, opcode, number, &(input), sizeof(input)))

static void side_start(struct side *side)
{
	struct cdma_region_context region = {
		.address = htole64(RINGS + JFS_RING),
		.length = htole64(RINGS_END - JFS_RING),
		.tid = htole32(RING_TID),
		.rights = htole32(CDMA_REGION_RING),
		.page_count = htole64(1),
		.page_shift = htole32(16),
		.pages[0] = htole64(side->base),
	};
	struct cdma_eq_context aeq = side_eq(side, CDMA_EQ_ASYNC);
	struct cdma_eq_context ceq = side_eq(side, CDMA_EQ_COMPLETION);
	__le64 pages[CDMA_REGION_MORE_PAGES];
	u8 command = PCI_COMMAND_MASTER;

	*side = (struct side){ .engine = side->engine, .base = side->base };
	side->engine->unplugged = false;
	pci_config_write(&side->engine->pci, PCI_COMMAND, &command, sizeof(command));
	write_register(side, CDMA_REG_RESET, CDMA_RESET_GO);
	write_register(side, CDMA_REG_CMD_BASE_LOW, side->base + COMMANDS);
	write_register(side, CDMA_REG_CMD_DEPTH, COMMAND_DEPTH / CDMA_CMD_DEPTH_UNIT);

	RUN(side, CDMA_CREATE_AEQ, 0, aeq);
	RUN(side, CDMA_CREATE_CEQ, 0, ceq);
	RUN(side, CDMA_CREATE_REGION, TOY_RING_REGION, region);
	region = side_region(side, 0, TOY_DATA_SIZE, TOY_ALL_RIGHTS);
	RUN(side, CDMA_CREATE_REGION, TOY_DATA_REGION, region);
	list_pages(side, pages, CDMA_REGION_FIRST_PAGES, ARRAY_SIZE(pages));
	RUN(side, CDMA_EXTEND_REGION, TOY_DATA_REGION, pages);
}

void sides_start(void)
{
	struct device settings = { .model = model_find("cdma"), .name = "far", .index = 1 };
	struct cdma_ctp_command ctp;

	if (!far.engine) {
		settings.model->create(&settings);
		far.engine = container_of(machine.pci, struct engine, pci);
		far.base = RAM_SIZE / 2;
		machine.pci = NULL;
	}
	machine_start("cdma");
	near.engine = container_of(machine.pci, struct engine, pci);
	wire_fault_set(WIRE_LOSS, 0);
	side_start(&near);
	side_start(&far);

	ctp = side_ctp();
	EXPECT_EQ(side_command(&near, CDMA_CMD_CREATE_CTP, true, &ctp, sizeof(ctp)), 0);
	near.tpn = le32toh(ctp.short_source);
}

void side_create_queues(struct cdma_jfc_context jfc, struct cdma_jfs_context jfs)
{
	near.cqe_size = sizeof(struct cdma_cqe) << field_of(jfc.setup, CDMA_JFC_WIDE_CQE);
	RUN(&near, CDMA_CREATE_JFC, TOY_JFC, jfc);
	RUN(&near, CDMA_CREATE_JFS, TOY_JFS, jfs);
}

void side_create_responder(struct cdma_jfs_context jfs)
{
	struct cdma_jfc_context jfc = side_jfc(true);
	struct cdma_ctp_command ctp = side_ctp();

	ctp.source_eid[0] = htole32(far.engine->eid);
	ctp.destination_eid[0] = htole32(near.engine->eid);
	EXPECT_EQ(side_command(&far, CDMA_CMD_CREATE_CTP, true, &ctp, sizeof(ctp)), 0);
	jfs.tpn = ctp.short_source;
	jfs.remote_eid = htole32(near.engine->eid);
	RUN(&far, CDMA_CREATE_JFC, TOY_JFC, jfc);
	RUN(&far, CDMA_CREATE_JFS, TOY_JFS, jfs);
}

void sides_start_queues(bool verbs)
{
	sides_start();
	if (verbs)
		side_create_responder(side_jfs(true));
	side_create_queues(side_jfc(verbs), side_jfs(verbs));
}

void side_flush(void)
{
	struct cdma_jfs_modify modify = {};

	memset(modify.keep, 0xff, sizeof(modify.keep));
	set_field(modify.keep, CDMA_JFS_STATE, 0);
	set_field(modify.values, CDMA_JFS_STATE, CDMA_JFS_ERROR);
	RUN(&near, CDMA_MODIFY_JFS, TOY_JFS, modify);
}

struct cdma_jfs_context side_query_jfs(void)
{
	struct cdma_jfs_context context = {};

	RUN(&near, CDMA_QUERY_JFS, TOY_JFS, context);
	return context;
}

struct cdma_sqe side_request(enum cdma_opcode opcode, u64 offset)
{
	return (struct cdma_sqe){
		.header.control = htole32(CDMA_SQE_SIGNALED | CDMA_SQE_TOKEN_VALID),
		.header.operation = htole32(FIELD_PREP(CDMA_SQE_OPCODE, opcode)),
		.header.path = htole32(near.tpn),
		.header.remote_tid = htole32(TOY_TID),
		.header.remote_eid[0] = htole32(far.engine->eid),
		.header.token = htole32(TOY_TOKEN),
		.header.remote_address = htole64(TOY_DATA + offset),
	};
}

void side_add_sge(struct cdma_sqe *sqe, u64 offset, u32 length)
{
	bool notifies = field_of(sqe->header.operation, CDMA_SQE_OPCODE) == CDMA_OP_WRITE_NOTIFY;
	u32 count = field_of(sqe->header.path, CDMA_SQE_SGE_COUNT);
	struct cdma_sge *sges = notifies ? sqe->notify.sges : sqe->sges;

	sges[count] =
		(struct cdma_sge){ htole32(length), htole32(TOY_TID), htole64(TOY_DATA + offset) };
	set_field(&sqe->header.path, CDMA_SQE_SGE_COUNT, count + 1);
}

/* An owner bit that is set in @sqe comes out wrong. */
void side_queue(struct cdma_sqe sqe)
{
	u32 blocks = cdma_sqe_blocks(field_of(sqe.header.operation, CDMA_SQE_OPCODE),
				     field_of(sqe.header.path, CDMA_SQE_SGE_COUNT));

	sqe.header.control ^= htole32(near.producer & TOY_RING ? 0 : CDMA_SQE_OWNER);
	for (u32 i = 0; i < min(blocks, CDMA_MAX_BLOCKS); i++)
		memcpy(memory(&near, JFS_RING + near.producer++ % TOY_RING * CDMA_BLOCK_SIZE),
		       (u8 *)&sqe + i * CDMA_BLOCK_SIZE, CDMA_BLOCK_SIZE);
}

void side_ring(void)
{
	side_write(&near, CDMA_BAR_JFS, CDMA_JFS_PAGE(TOY_JFS) + CDMA_JFS_DOORBELL, near.producer,
		   sizeof(u32));
}

void side_post(struct cdma_sqe sqe)
{
	side_queue(sqe);
	side_ring();
	run_for(0);
}

const struct cdma_cqe *side_peek_cqe(void)
{
	struct cdma_cqe *cqe = memory(&near, JFC_RING + near.cqes_read % TOY_RING * near.cqe_size);

	return field_of(cqe->flags, CDMA_CQE_OWNER) == !(near.cqes_read & TOY_RING) ? cqe : NULL;
}

void side_set_software_doorbell(u32 index)
{
	*(__le32 *)memory(&near, SOFTWARE_DB) = htole32(index & CDMA_JFC_INDEX);
}

const struct cdma_cqe *side_take_cqe(void)
{
	const struct cdma_cqe *cqe = side_peek_cqe();

	if (cqe)
		side_set_software_doorbell(++near.cqes_read);
	return cqe;
}

u32 side_next_status(void)
{
	const struct cdma_cqe *cqe = side_take_cqe();

	EXPECT(cqe);
	return field_of(cqe->flags, CDMA_CQE_STATUS);
}

const struct cdma_eqe *side_take_event(enum cdma_eq_type type)
{
	static struct cdma_eqe event;
	const struct cdma_eqe *ring = memory(&near, EQS + type * CDMA_PAGE_SIZE);
	u32 *count = &near.events_read[type];

	event = ring[*count % TOY_RING];
	if (field_of(event.flags, CDMA_EQE_OWNER) != !(*count & TOY_RING))
		return NULL;
	++*count;
	side_write(&near, CDMA_BAR_REGS, CDMA_REG_EQ_DOORBELL,
		   FIELD_PREP(CDMA_EQ_DB_CI, *count) | FIELD_PREP(CDMA_EQ_DB_TYPE, type),
		   sizeof(u64));
	return &event;
}
