// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The Arbel model under a toy driver, for what no real driver does on purpose:
 * each mistake must be reported, and nothing that a program can do may be.
 */
#include "models/arbel/hca.h"
#include "machine.h"

#define KIB 1024
#define MIB (1024 * KIB)

/* Bus addresses. The first MiB of ICM is mapped, and the second is not. */
enum {
	MAILBOX = 4 * KIB,
	AUX_AREA = 8 * KIB,
	EQ_BUFFER = 16 * KIB,
	CQ_BUFFER = 32 * KIB,
	QP_BUFFER = 64 * KIB,
	ICM = 1 * MIB,
	DATA = 4 * MIB,
	FIRMWARE_AREA = 8 * MIB,
};

/* ICM addresses */
enum {
	EQPC_TABLE = 512 * KIB,
	CQC_TABLE = 640 * KIB,
	MPT_TABLE = 656 * KIB,
	SRQC_TABLE = 660 * KIB,
	EQC_TABLE = 664 * KIB,
	MGM_TABLE = 668 * KIB,
	MTT_TABLE = 672 * KIB,
	DATA_MTTS = 676 * KIB,
	RDB_TABLE = 768 * KIB,
	UAR_CONTEXTS = 896 * KIB,
};

enum {
	EQN = 40,
	CQN = 200,
	QPN = 0xab0400,
	PEER_QPN,
	UAR = 1,
	LID = 5
};

/* Stored keys: one for all of memory, and one that a program could hold */
enum {
	ALL_MEMORY = 16,
	DATA_REGION = 17
};

#define LOG_RING 6
#define QUEUE_LEN 32
#define STRIDE 128
#define SQ_BUFFER (QP_BUFFER + QUEUE_LEN * STRIDE)
#define KEY(stored) htobe32((stored) << ARBEL_KEY_ROTATION)

static void *ram(u64 address)
{
	return machine.ram + address;
}

static void post(enum arbel_opcode opcode, u32 flags, u32 in_modifier, u64 in_param, u16 token)
{
	const struct arbel_hcr hcr = {
		.in_param_lo = htobe32(in_param),
		.in_modifier = htobe32(in_modifier),
		.out_param_lo = htobe32(MAILBOX),
		.token = be32_field(ARBEL_HCR_TOKEN, token),
		.control = htobe32(ARBEL_HCR_GO | flags | opcode),
	};

	for (size_t i = 0; i < sizeof(hcr) / sizeof(__be32); i++)
		mmio_write(ARBEL_BAR_REGS, ARBEL_REG_HCR + 4 * i, ((const __be32 *)&hcr)[i]);
}

static u32 hcr_control(void)
{
	return mmio_read(ARBEL_BAR_REGS, ARBEL_REG_HCR + offsetof(struct arbel_hcr, control));
}

static enum arbel_status command(enum arbel_opcode opcode, u32 in_modifier, u64 in_param)
{
	post(opcode, 0, in_modifier, in_param, 0);
	return FIELD_GET(ARBEL_HCR_STATUS, hcr_control());
}

static enum arbel_status mailbox_command(enum arbel_opcode opcode, u32 in_modifier, const void *in,
					 size_t len)
{
	memcpy(ram(MAILBOX), in, len);
	return command(opcode, in_modifier, MAILBOX);
}

static enum arbel_status map(enum arbel_opcode opcode, u64 icm, u64 bus, u8 log_pages)
{
	const struct arbel_map_entry entry = { htobe64(icm), htobe64(bus | log_pages) };

	return mailbox_command(opcode, 1, &entry, sizeof(entry));
}

static struct arbel_dbrec *record_of(enum arbel_dbrec_type type)
{
	return (struct arbel_dbrec *)ram(ICM + UAR_CONTEXTS + UAR * ARBEL_PAGE_SIZE) + type;
}

static enum arbel_status create_mpt(u32 stored, u64 start, u64 len, u8 log_pages, u32 mtts)
{
	const struct arbel_mpt mpt = {
		.flags = htobe32(ARBEL_MPT_REGION | ARBEL_MPT_LOCAL_WRITE | ARBEL_MPT_REMOTE_WRITE |
				 ARBEL_MPT_REMOTE_READ | ARBEL_MPT_ATOMIC |
				 (mtts ? 0 : ARBEL_MPT_PHYSICAL)),
		.page_size = htobe32(log_pages),
		.key = htobe32(stored),
		.start = htobe64(start),
		.length = htobe64(len),
		.mtt_lo = htobe32(mtts),
	};

	return mailbox_command(ARBEL_CMD_SW2HW_MPT, stored, &mpt, sizeof(mpt));
}

static u64 rdb_base;

static void start_firmware(void)
{
	const struct arbel_init_hca setup = {
		.qpc_table = htobe64(11),
		.eqpc_base = htobe64(EQPC_TABLE),
		.rdb_base = htobe64(rdb_base),
		.cqc_table = htobe64(CQC_TABLE | 8),
		.srqc_table = htobe64(SRQC_TABLE | 7),
		.eqc_table = htobe64(EQC_TABLE | LOG_MAX_EQS),
		.mgm_base = htobe64(MGM_TABLE),
		.log_mgm_size = htobe16(6),
		.mgm_buckets = htobe16(8),
		.log_mgms = 4,
		.mpt_base = htobe64(MPT_TABLE),
		.log_mpts = 6,
		.mtt_base = htobe64(MTT_TABLE),
		.log_uars = 2,
		.uarc_base = htobe64(UAR_CONTEXTS),
	};

	EXPECT(!map(ARBEL_CMD_MAP_FA, 0, FIRMWARE_AREA, 11));
	EXPECT(!command(ARBEL_CMD_RUN_FW, 0, 0));
	EXPECT(!command(ARBEL_CMD_SET_ICM_SIZE, 0, 2 * MIB));
	EXPECT(!map(ARBEL_CMD_MAP_ICM_AUX, 0, AUX_AREA, 1));
	EXPECT(!map(ARBEL_CMD_MAP_ICM, 0, ICM, 8));
	EXPECT(!mailbox_command(ARBEL_CMD_INIT_HCA, 0, &setup, sizeof(setup)));
	EXPECT(!create_mpt(ALL_MEMORY, 0, UINT64_MAX, 0, 0));
}

static void open_hca(void)
{
	machine_start("arbel");
	start_firmware();
}

static void create_eq(u8 interrupt)
{
	const struct arbel_eq_context eq = {
		.flags = be32_field(ARBEL_RING_STATE, ARBEL_EQ_ARMED),
		.start_lo = htobe32(EQ_BUFFER),
		.size = be32_field(ARBEL_RING_LOG_SIZE, LOG_RING),
		.interrupt = interrupt,
	};

	memset(ram(EQ_BUFFER), ARBEL_OWNER_HARDWARE, sizeof(struct arbel_eqe) << LOG_RING);
	EXPECT(!mailbox_command(ARBEL_CMD_SW2HW_EQ, EQN, &eq, sizeof(eq)));
	EXPECT(!command(ARBEL_CMD_MAP_EQ, EQN, UINT32_MAX));
}

static void create_cq(void)
{
	const struct arbel_cq_context cq = {
		.start_lo = htobe32(CQ_BUFFER),
		.size_uar = be32_field(ARBEL_RING_LOG_SIZE, LOG_RING) | htobe32(UAR),
		.eqn = htobe32(EQN),
		.ci_dbrec = htobe32(ARBEL_DBREC_CQ_CI),
		.arm_dbrec = htobe32(ARBEL_DBREC_CQ_ARM),
	};

	memset(ram(CQ_BUFFER), ARBEL_OWNER_HARDWARE, sizeof(struct arbel_cqe) << LOG_RING);
	EXPECT(!mailbox_command(ARBEL_CMD_SW2HW_CQ, CQN, &cq, sizeof(cq)));
}

static void create_qp(u32 qpn, u32 remote_qpn)
{
	u8 geometry = FIELD_PREP(ARBEL_QPC_LOG_WQES, __builtin_ctz(QUEUE_LEN)) |
		      __builtin_ctz(STRIDE / ARBEL_WQE_UNIT);
	__be32 rights =
		htobe32(ARBEL_QPC_READ | ARBEL_QPC_WRITE | ARBEL_QPC_ATOMIC | ARBEL_QPC_SIGNAL_ALL);
	const struct arbel_qp_mailbox qp = {
		.context = {
			.flags = be32_field(ARBEL_QPC_MIGRATION, ARBEL_MIGRATION_MIGRATED),
			.mtu_max_message = FIELD_PREP(ARBEL_QPC_MTU, IB_MTU_2048) | 31,
			.rq_geometry = geometry,
			.sq_geometry = geometry,
			.uar = htobe32(UAR),
			.remote_qpn = htobe32(remote_qpn),
			.path = { be32_field(ARBEL_PATH_PORT, 1), .dlid = htobe16(LID) },
			.wqe_lkey = KEY(ALL_MEMORY),
			.requester = rights,
			.responder = rights,
			.send_cqn = htobe32(CQN),
			.recv_cqn = htobe32(CQN),
			.sq_base = htobe32(SQ_BUFFER),
			.rq_base = htobe32(QP_BUFFER),
			.sq_dbrec = htobe32(ARBEL_DBREC_SQ),
			.rq_dbrec = htobe32(ARBEL_DBREC_RQ),
			.rdb = htobe32(RDB_TABLE),
		},
	};

	EXPECT(!mailbox_command(ARBEL_CMD_RST2INIT_QP, qpn, &qp, sizeof(qp)));
	EXPECT(!mailbox_command(ARBEL_CMD_INIT2RTR_QP, qpn, &qp, sizeof(qp)));
	EXPECT(!mailbox_command(ARBEL_CMD_RTR2RTS_QP, qpn, &qp, sizeof(qp)));
}

/* Two RC QPs in loopback. One only sends and the other only receives, so they share buffers. */
static void connect_qps(void)
{
	create_qp(QPN, PEER_QPN);
	create_qp(PEER_QPN, QPN);
}

static void bring_up(void)
{
	static const u32 owners[] = { 0, CQN, CQN, QPN, PEER_QPN };
	struct mad mad = { MAD_VERSION, MAD_CLASS_SUBNET, MAD_VERSION, MAD_SET,
			   .attribute = htobe16(SMP_PORT_INFO) };

	open_hca();
	((struct smp_port_info *)mad.data)->lid = htobe16(LID);
	EXPECT(!mailbox_command(ARBEL_CMD_MAD_IFC, 1, &mad, sizeof(mad)));
	for (enum arbel_dbrec_type type = ARBEL_DBREC_CQ_CI; type <= ARBEL_DBREC_RQ; type++)
		record_of(type)->queue = be32_field(ARBEL_DBREC_TYPE, type) |
					 be32_field(ARBEL_DBREC_NUMBER, owners[type]);
	create_eq(ARBEL_EQC_INTR_MSIX | (MAX_VECTORS - 1));
	create_cq();
	connect_qps();
	expect_violation(NULL);
}

static u16 sends_posted(void)
{
	return be32toh(record_of(ARBEL_DBREC_SQ)->counter);
}

static void *next_send_wqe(void)
{
	return ram(SQ_BUFFER + sends_posted() % QUEUE_LEN * STRIDE);
}

static void ring(u32 uar, u8 opcode, u8 units)
{
	u16 first = sends_posted();
	u64 doorbell = uar * ARBEL_PAGE_SIZE + ARBEL_UAR_SEND;

	record_of(ARBEL_DBREC_SQ)->counter = htobe32(first + 1);
	mmio_write(ARBEL_BAR_UAR, doorbell,
		   be32_field(ARBEL_SEND_DB_COUNT, 1) | be32_field(ARBEL_SEND_DB_FIRST, first) |
			   be32_field(ARBEL_SEND_DB_OPCODE, opcode));
	mmio_write(ARBEL_BAR_UAR, doorbell + 4,
		   be32_field(ARBEL_SEND_DB_QPN, QPN) | htobe32(units));
	run_for(0);
}

static const struct arbel_cqe *cqe_at(u32 index)
{
	return (struct arbel_cqe *)ram(CQ_BUFFER) + index;
}

/* Writes from bus address @from to @to in DATA_REGION. Returns the syndrome, or 0. */
static u8 rdma_write(u64 from, u64 to, u32 len)
{
	const struct arbel_cqe *cqe = cqe_at(sends_posted());
	struct {
		struct arbel_wqe_header header;
		struct arbel_remote_segment remote;
		struct arbel_data_segment data;
	} wqe = { {},
		  { htobe64(to), KEY(DATA_REGION), 0 },
		  { htobe32(len), KEY(ALL_MEMORY), htobe64(from) } };

	memcpy(next_send_wqe(), &wqe, sizeof(wqe));
	ring(UAR, ARBEL_WQE_WRITE, sizeof(wqe) / ARBEL_WQE_UNIT);
	EXPECT(!cqe->owner);
	return cqe->error.syndrome;
}

static void set_mtt(int index, u64 value)
{
	((__be64 *)ram(ICM + DATA_MTTS))[index] = htobe64(value);
}

static void arbel_reports_bad_commands(void)
{
	static const struct {
		const char *kind;
		enum arbel_opcode opcode;
		u32 in_modifier;
		u32 in_param;
	} mistakes[] = {
		{ "command-order", ARBEL_CMD_UNMAP_FA, 0, 0 },
		{ "command-order", ARBEL_CMD_INIT_HCA, 0, MAILBOX },
		{ "unknown-command", 0x2, 0, 0 },
		{ "dma-unmapped", ARBEL_CMD_SW2HW_MPT, 20, RAM_SIZE },
		{ "parameter", ARBEL_CMD_MAP_ICM, 257, MAILBOX },
		{ "parameter", ARBEL_CMD_READ_MGM, 16, 0 },
		{ "no-such-port", ARBEL_CMD_CLOSE_IB, 3, 0 },
		{ "no-such-object", ARBEL_CMD_HW2SW_CQ, CQN + 256, 0 },
		{ "object-in-use", ARBEL_CMD_HW2SW_CQ, CQN, 0 },
		{ "object-in-use", ARBEL_CMD_HW2SW_EQ, EQN, 0 },
		{ "icm-in-use", ARBEL_CMD_UNMAP_ICM, 1, 256 * KIB },
		{ "icm-in-use", ARBEL_CMD_UNMAP_ICM, 1, RDB_TABLE },
		{ "icm-in-use", ARBEL_CMD_UNMAP_ICM, 1, UAR_CONTEXTS + ARBEL_PAGE_SIZE },
		{ "icm-unmapped", ARBEL_CMD_UNMAP_ICM, 1, MIB },
		{ "qp-left-at-close", ARBEL_CMD_CLOSE_HCA, 0, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		bring_up();
		command(mistakes[i].opcode, mistakes[i].in_modifier, mistakes[i].in_param);
		expect_violation(mistakes[i].kind);
	}
}

static void arbel_reports_bad_memory(void)
{
	const struct arbel_qp_mailbox qp = {
		.context.path.port_pkey = be32_field(ARBEL_PATH_PORT, 1),
	};

	open_hca();
	machine.ram[DATA + 100] = 1;
	map(ARBEL_CMD_MAP_ICM, MIB, DATA, 0);
	expect_violation("icm-not-zeroed");

	open_hca();
	map(ARBEL_CMD_MAP_ICM, 2 * MIB, DATA, 0);
	expect_violation("icm-beyond-size");

	open_hca();
	EXPECT(create_mpt(DATA_REGION, 0, 2 * ARBEL_PAGE_SIZE, 0, MIB - sizeof(__be64)));
	expect_violation("icm-unmapped");

	/* Firmware's read buffer lies beyond what is mapped. */
	rdb_base = MIB;
	open_hca();
	rdb_base = 0;
	EXPECT(mailbox_command(ARBEL_CMD_RST2INIT_QP, QPN, &qp, sizeof(qp)));
	expect_violation("icm-unmapped");

	open_hca();
	EXPECT(create_mpt(ALL_MEMORY, 0, 1, 0, 0));
	expect_violation("object-exists");

	open_hca();
	EXPECT(create_mpt(ALL_MEMORY - 1, 0, 1, 0, 0));
	expect_violation("reserved-object");

	bring_up();
	EXPECT(!create_mpt(DATA_REGION, 0, 1, 0, DATA_MTTS));
	set_mtt(0, DATA);
	EXPECT_EQ(rdma_write(0, 0, 1), ARBEL_SYNDROME_REMOTE_ACCESS);
	expect_violation("bad-mtt");
}

static void arbel_reports_bad_registers_and_teardown(void)
{
	open_hca();
	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET + 4, 0);
	expect_violation("register");

	bring_up();
	mmio_write(ARBEL_BAR_REGS, REG_EQ_SET_CI + EQN * ARBEL_EQ_CI_STRIDE, htobe32(1));
	expect_violation("eq-consumer");

	open_hca();
	create_eq(INTA_PIN);
	command(ARBEL_CMD_CLOSE_HCA, 0, 0);
	expect_violation("eq-left-at-close");

	open_hca();
	create_eq(INTA_PIN);
	create_cq();
	command(ARBEL_CMD_CLOSE_HCA, 0, 0);
	expect_violation("cq-left-at-close");

	open_hca();
	EXPECT(!command(ARBEL_CMD_HW2SW_MPT, ALL_MEMORY, 0));
	EXPECT(!command(ARBEL_CMD_CLOSE_HCA, 0, 0));
	expect_violation(NULL);
	command(ARBEL_CMD_UNMAP_ICM_AUX, 0, 0);
	expect_violation("icm-left-mapped");
}

static void arbel_translates_every_page_size(void)
{
	for (u8 log_pages = 0; log_pages <= ARBEL_MPT_MAX_LOG_PAGES; log_pages++) {
		u64 size = (u64)ARBEL_PAGE_SIZE << log_pages, offset = DATA + 100;
		u64 start = 7 * size + offset % size;

		bring_up();
		set_mtt(0, (offset - offset % size) | ARBEL_MTT_PRESENT);
		EXPECT(!create_mpt(DATA_REGION, start, 3000, log_pages, DATA_MTTS));
		random_fill(ram(3 * MIB), 3000);
		EXPECT_EQ(rdma_write(3 * MIB, start, 3000), 0);
		EXPECT(!memcmp(ram(offset), ram(3 * MIB), 3000));
		EXPECT_EQ(rdma_write(3 * MIB, start + 1, 3000), ARBEL_SYNDROME_REMOTE_ACCESS);
		expect_violation(NULL);
	}
}

static void arbel_keeps_stale_keys_until_sync(void)
{
	struct arbel_mpt *mpt = (struct arbel_mpt *)ram(ICM + MPT_TABLE) + DATA_REGION;

	bring_up();
	EXPECT(!create_mpt(DATA_REGION, DATA, 8, 0, 0));
	be32_set(&mpt->flags, ARBEL_MPT_STATUS, ARBEL_MPT_STATUS_SOFTWARE);
	EXPECT_EQ(rdma_write(0, DATA, 8), 0);
	EXPECT(!command(ARBEL_CMD_SYNC_TPT, 0, 0));
	EXPECT_EQ(rdma_write(0, DATA, 8), ARBEL_SYNDROME_REMOTE_ACCESS);
}

static void post_nops(unsigned int count)
{
	for (unsigned int token = 0; token < count; token++)
		post(ARBEL_CMD_NOP, ARBEL_HCR_EVENT, ARBEL_INMOD_NOP_NO_DELAY, 0, token);
	run_for(0);
}

static void arm_eq(void)
{
	mmio_write(ARBEL_BAR_REGS, REG_EQ_ARM + ARBEL_MASK_REG_HI, htobe32(BIT(EQN - 32)));
}

static void arbel_completes_commands_by_event(void)
{
	const struct arbel_eqe *eqes = ram(EQ_BUFFER);

	bring_up();
	post_nops(MAX_COMMANDS);
	for (unsigned int i = 0; i < MAX_COMMANDS; i++)
		EXPECT_EQ(be16toh(eqes[i].command.token), i);
	EXPECT_EQ(machine.interrupts[MAX_VECTORS - 1], 1);
	arm_eq();
	EXPECT_EQ(machine.interrupts[MAX_VECTORS - 1], 2);
	mmio_write(ARBEL_BAR_REGS, REG_EQ_SET_CI + EQN * ARBEL_EQ_CI_STRIDE, htobe32(MAX_COMMANDS));
	arm_eq();
	EXPECT_EQ(machine.interrupts[MAX_VECTORS - 1], 2);
	expect_violation(NULL);

	post_nops(MAX_COMMANDS + 1);
	expect_violation("command-event");

	open_hca();
	create_eq(INTA_PIN);
	post_nops(1);
	EXPECT(machine.intx);
	mmio_write(ARBEL_BAR_REGS, REG_CLEAR_INT + ARBEL_MASK_REG_LO, htobe32(BIT(INTA_PIN)));
	EXPECT(!machine.intx);
	for (int i = 0; i < 1 << LOG_RING; i++)
		post_nops(1);
	expect_violation("eq-overrun");
}

static void arbel_stays_dead_until_reset(void)
{
	bring_up();
	EXPECT_EQ(mmio_read(ARBEL_BAR_REGS, REG_ERROR_BUFFER), 0);
	EXPECT(control_ok("fatal test"));
	EXPECT(mmio_read(ARBEL_BAR_REGS, REG_ERROR_BUFFER));
	command(ARBEL_CMD_QUERY_FW, 0, 0);
	EXPECT(hcr_control() & ARBEL_HCR_GO);

	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET, htobe32(ARBEL_RESET_VALUE));
	EXPECT_EQ(mmio_read(ARBEL_BAR_REGS, REG_ERROR_BUFFER), 0);
	EXPECT(!command(ARBEL_CMD_QUERY_FW, 0, 0) && !(hcr_control() & ARBEL_HCR_GO));
	expect_violation(NULL);
}

static void arbel_cut_off_excuses_failed_dma(void)
{
	bring_up();
	machine_set_master(false);
	ring(UAR, ARBEL_WQE_NOP, 1);
	post_nops(2);
	expect_violation(NULL);
	EXPECT_EQ(times_logged("cut off: test: dma-without-bus-master: "), 1);
	EXPECT_EQ(times_logged("cut off: test: eq-access: "), 1);

	/* What follows a reset is a new start, which needs bus mastering. */
	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET, htobe32(ARBEL_RESET_VALUE));
	EXPECT(map(ARBEL_CMD_MAP_FA, 0, FIRMWARE_AREA, 11));
	expect_violation("dma-without-bus-master");
}

static void bring_up_and_cut_off(void)
{
	bring_up();
	machine_set_master(false);
}

static void arbel_cut_off_excuses_nothing_else(void)
{
	bring_up_and_cut_off();
	mmio_write(ARBEL_BAR_REGS, 0, 0);
	expect_violation("register");

	bring_up_and_cut_off();
	EXPECT(command(ARBEL_CMD_UNMAP_FA, 0, 0));
	expect_violation("command-order");

	for (u32 modifier = 0; modifier < 2; modifier++) {
		bring_up_and_cut_off();
		post(ARBEL_CMD_CLOSE_HCA, FIELD_PREP(ARBEL_HCR_OP_MODIFIER, modifier), 0, 0, 0);
		expect_violation("qp-left-at-close");
	}
}

static void arbel_needs_a_reset_once_its_memory_is_freed(void)
{
	bring_up();
	pci_note_unmap(machine.pci);
	machine_set_master(false);
	machine_set_master(true);
	expect_violation(NULL);

	machine_set_master(false);
	pci_note_unmap(machine.pci);
	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET, htobe32(ARBEL_RESET_VALUE));
	machine_set_master(true);
	expect_violation(NULL);

	bring_up();
	expect_reset_needed();
}

/* A driver's whole life, from turning bus mastering on, in which it leaves one MPT behind. */
static void leak_an_mpt(void)
{
	machine_set_master(false);
	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET, htobe32(ARBEL_RESET_VALUE));
	memset(ram(ICM), 0, MIB);
	machine_set_master(true);
	start_firmware();
	EXPECT(!command(ARBEL_CMD_CLOSE_HCA, 0, 0));
}

static void known_bugs_are_logged_once_per_driver(void)
{
	machine_start("arbel");
	EXPECT(!control_ok("tolerate test register"));
	EXPECT(control_ok("tolerate test ipxe") && control_ok("tolerate test in-tree"));
	for (int drivers = 1; drivers <= 2; drivers++) {
		leak_an_mpt();
		EXPECT(!command(ARBEL_CMD_UNMAP_ICM, 2, MIB));
		EXPECT_EQ(times_logged("known bug: test: mpt-left-at-close: "), drivers);
		EXPECT_EQ(times_logged("known bug: test: icm-unmapped-at-exit: "), drivers);
	}
	expect_violation(NULL);
	mmio_write(ARBEL_BAR_REGS, 0, 0);
	expect_violation("register");
}

static void tolerating_none_spares_the_previous_driver(void)
{
	machine_start("arbel");
	EXPECT(control_ok("tolerate test mpt-left-at-close"));
	leak_an_mpt();
	machine_set_master(false);
	machine_set_master(true);
	EXPECT(control_ok("tolerate test none"));
	expect_violation(NULL);

	leak_an_mpt();
	expect_violation("mpt-left-at-close");
}

static void tolerating_none_reports_the_present_driver(void)
{
	machine_start("arbel");
	EXPECT(control_ok("tolerate test ipxe"));
	leak_an_mpt();
	expect_violation(NULL);

	EXPECT(control_ok("tolerate test none") && control_ok("tolerate test none"));
	expect_violation("mpt-left-at-close");
	EXPECT_EQ(times_logged("violation: test: mpt-left-at-close: CLOSE_HCA while MPT 0x10"), 1);
}

static void arbel_ignores_another_uar(void)
{
	bring_up();
	ring(UAR + 1, ARBEL_WQE_NOP, 1);
	EXPECT(cqe_at(0)->owner);
	record_of(ARBEL_DBREC_SQ)->counter = 0;
	ring(UAR, ARBEL_WQE_NOP, 1);
	EXPECT(!cqe_at(0)->owner && cqe_at(0)->opcode == ARBEL_WQE_NOP);
	expect_violation(NULL);
}

/* Words that mean something in a descriptor, so that some of these get far. */
static void scribble(__be32 *words, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const __be32 choices[] = {
			0,
			0,
			htobe32(8),
			htobe32(random_below(5000)),
			KEY(DATA_REGION),
			KEY(DATA_REGION),
			htobe32(ARBEL_DATA_INLINE | random_below(STRIDE)),
			random_u64() | htobe32(1),
		};

		words[i] = choices[random_below(ARRAY_SIZE(choices))];
	}
}

static void arbel_blames_no_driver_for_bad_descriptors(void)
{
	static const u8 opcodes[] = { ARBEL_WQE_NOP,  ARBEL_WQE_WRITE_IMM, ARBEL_WQE_SEND,
				      ARBEL_WQE_READ, ARBEL_WQE_FETCH_ADD, 0x1f };

	bring_up();
	set_mtt(0, DATA | ARBEL_MTT_PRESENT);
	EXPECT(!create_mpt(DATA_REGION, 0, MIB, 8, DATA_MTTS));

	for_each_step(i, 5000) {
		struct arbel_wqe_header *recv = ram(QP_BUFFER);
		const struct arbel_cqe *cqe = cqe_at(0);

		for (u32 qpn = QPN; qpn <= PEER_QPN; qpn++)
			post(ARBEL_CMD_2RST_QP,
			     FIELD_PREP(ARBEL_HCR_OP_MODIFIER, ARBEL_OPMOD_2RST_NO_OUTPUT), qpn, 0,
			     0);
		EXPECT(!command(ARBEL_CMD_HW2SW_CQ, CQN, 0));
		EXPECT(!command(ARBEL_CMD_HW2SW_EQ, EQN, 0));
		record_of(ARBEL_DBREC_SQ)->counter = 0;
		record_of(ARBEL_DBREC_RQ)->counter = htobe32(1);
		create_eq(INTA_PIN);
		create_cq();
		connect_qps();

		scribble((__be32 *)recv, STRIDE / sizeof(__be32));
		recv->next = htobe32(QP_BUFFER + STRIDE);
		scribble(next_send_wqe(), STRIDE / sizeof(__be32));
		ring(UAR, opcodes[random_below(ARRAY_SIZE(opcodes))],
		     random_below(one_in(8) ? 64 : 5));

		while (!cqe->owner && be32toh(cqe->wqe) != SQ_BUFFER)
			cqe++;
		EXPECT(!cqe->owner);
	}
	expect_violation(NULL);
}

static void arbel_takes_any_packet(void)
{
	struct hca *hca;

	bring_up();
	hca = container_of(machine.pci, struct hca, pci);
	EXPECT(!create_mpt(DATA_REGION, DATA, ARBEL_PAGE_SIZE, 0, 0));
	/* A packet could guess the key to all memory. */
	EXPECT(!command(ARBEL_CMD_HW2SW_MPT, ALL_MEMORY, 0));

	for_each_step(i, 20) {
		struct ib_route route = { .slid = LID, .dlid = LID, .global = one_in(4) };
		struct packet *packet = noisy_packet(PEER_QPN, DATA, be32toh(KEY(DATA_REGION)));

		ib_port_gid(&hca->node.ports[1], 0, route.dgid);
		ib_encapsulate(packet, &route, IB_PKEY_DEFAULT);
		random_corrupt(packet->data, packet->len);
		if (ib_is_complete(packet))
			ib_seal(packet);
		ib_port_inject(&hca->node.ports[1], packet);
		run_for(0);
	}
	EXPECT(!memchr(ram(DATA + ARBEL_PAGE_SIZE), UINT8_MAX, ARBEL_PAGE_SIZE));
	expect_violation(NULL);
}

static const struct unit_test tests[] = {
	TEST(arbel_reports_bad_commands, 1),
	TEST(arbel_reports_bad_memory, 1),
	TEST(arbel_reports_bad_registers_and_teardown, 1),
	TEST(arbel_translates_every_page_size, 1),
	TEST(arbel_keeps_stale_keys_until_sync, 1),
	TEST(arbel_completes_commands_by_event, 1),
	TEST(arbel_stays_dead_until_reset, 1),
	TEST(arbel_cut_off_excuses_failed_dma, 1),
	TEST(arbel_cut_off_excuses_nothing_else, 1),
	TEST(arbel_needs_a_reset_once_its_memory_is_freed, 1),
	TEST(known_bugs_are_logged_once_per_driver, 1),
	TEST(tolerating_none_spares_the_previous_driver, 1),
	TEST(tolerating_none_reports_the_present_driver, 1),
	TEST(arbel_ignores_another_uar, 1),
	FUZZ_TEST(arbel_blames_no_driver_for_bad_descriptors, 1),
	FUZZ_TEST(arbel_takes_any_packet, 100),
	{},
};
TEST_SUITE(tests);
