// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ConnectX model under a toy driver, for what Linux's never does on purpose: a driver's mistake
 * must be reported, and whatever a program or a peer does may cost no more than an error.
 */
#include "fabric/roce.h"
#include "mlx5_host.h"

#define HALF (DATA_LEN / 2)

/* An initiator and its target, with the segments that lead from one to the other. */
struct connection {
	u8 type;
	struct host_queue qp;
	struct host_queue srq;
	u32 targets[2];
};

struct umr {
	struct mlx5_wqe_umr_ctrl_seg control;
	u8 context[MLX5_ST_SZ_BYTES(mkc)] __aligned(8);
	__be64 pages[DATA_LEN / PAGE_SIZE];
};

static struct connection connect_type(u8 type)
{
	struct connection c = {
		type, cx_create_qp(type, 0), cx_create_srq(type == MLX5_QPC_ST_XRC), {}
	};

	if (type == MLX5_QPC_ST_DCI) {
		c.targets[0] = cx_create_dct(c.srq.number);
		c.targets[1] = cx_create_dct(c.srq.number);
	} else {
		struct host_queue target = cx_create_qp(type, c.srq.number);

		cx_connect(&target, c.qp.number);
		c.targets[0] = target.number;
	}
	cx_connect(&c.qp, c.targets[0]);
	return c;
}

static struct connection connect_any(void)
{
	static const u8 types[] = { MLX5_QPC_ST_RC, MLX5_QPC_ST_XRC, MLX5_QPC_ST_DCI };

	return connect_type(types[random_below(ARRAY_SIZE(types))]);
}

/* Builds a request between the two halves of the data, and returns its length. */
static size_t build(const struct connection *c, u8 *segments, u8 opcode, u32 lkey, u32 rkey,
		    u32 len)
{
	const struct mlx5_wqe_xrc_seg xrc = { .xrc_srqn = htobe32(c->srq.number) };
	const struct mlx5_wqe_raddr_seg remote = { htobe64(DATA_VA + HALF), htobe32(rkey), 0 };
	const struct mlx5_wqe_data_seg local = { htobe32(len), htobe32(lkey), htobe64(DATA_VA) };
	const struct mlx5_base_av av = {
		.key.dc_key = htobe64(DC_KEY),
		.dqp_dct = htobe32(c->targets[one_in(2)]),
		.rlid = htobe16(HOST_LID),
	};
	u8 *end = segments;

	if (c->type == MLX5_QPC_ST_XRC)
		end = mempcpy(end, &xrc, sizeof(xrc));
	if (c->type == MLX5_QPC_ST_DCI)
		end = mempcpy(end, &av, sizeof(av));
	if (opcode != MLX5_OPCODE_SEND)
		end = mempcpy(end, &remote, sizeof(remote));
	return (u8 *)mempcpy(end, &local, sizeof(local)) - segments;
}

static u8 post_any(struct connection *c, u32 lkey, u32 rkey, u32 len)
{
	static const u8 opcodes[] = { MLX5_OPCODE_SEND, MLX5_OPCODE_RDMA_WRITE,
				      MLX5_OPCODE_RDMA_READ };
	u8 opcode = opcodes[random_below(ARRAY_SIZE(opcodes))], segments[64];

	if (opcode == MLX5_OPCODE_SEND)
		cx_post_srq(&c->srq, rkey, DATA_VA + HALF, HALF);
	cx_post_send(&c->qp, opcode, 0, segments, build(c, segments, opcode, lkey, rkey, len));
	return opcode;
}

/* Waits for the next send completion, and returns its syndrome or 0. */
static u8 send_outcome(void)
{
	for (;;) {
		const struct mlx5_cqe64 *cqe = cx_poll();

		EXPECT(cqe);
		if (FIELD_GET(CQE_OPCODE, cqe->op_own) == MLX5_CQE_REQ)
			return 0;
		if (FIELD_GET(CQE_OPCODE, cqe->op_own) == MLX5_CQE_REQ_ERR)
			return ((const struct mlx5_err_cqe *)cqe)->syndrome;
	}
}

static void expect_halves_equal(u32 len)
{
	EXPECT(!memcmp(machine.ram + cx.data, machine.ram + cx.data + HALF, len));
}

static void mlx5_reliable_services_survive_loss(void)
{
	struct connection c;

	cx_start("mlx5");
	c = connect_any();
	EXPECT(control_ok("loss 3"));
	for (int i = 0; i < 40; i++) {
		u32 len = 1 + random_below(HALF), count = 1 + random_below(3);

		random_fill(machine.ram + cx.data, DATA_LEN);
		for (u32 posted = 0; posted < count; posted++) {
			/* What follows a read must not overtake its data. */
			if (post_any(&c, cx.data_key, cx.data_key, len) == MLX5_OPCODE_RDMA_READ)
				count = posted + 1;
		}
		while (count--)
			EXPECT_EQ(send_outcome(), 0);
		expect_halves_equal(len);
	}
	EXPECT(control_ok("loss 0"));
	expect_violation(NULL);
}

static void post_pages(struct host_queue *qp, u32 key)
{
	struct umr umr = {
		.control.flags = MLX5_UMR_INLINE,
		.control.xlt_octowords = htobe16(sizeof(umr.pages) / OCTWORD),
	};

	for (size_t i = 0; i < ARRAY_SIZE(umr.pages); i++)
		umr.pages[i] = htobe64((cx.data + i * PAGE_SIZE) | MTT_PRESENT);
	cx_post_send(qp, MLX5_OPCODE_UMR, key, &umr, sizeof(umr));
}

static void resume(const struct mlx5_eqe *eqe, bool error)
{
	const struct mlx5_eqe_page_fault *fault = &eqe->data.page_fault;
	void *info = MLX5_ADDR_OF(page_fault_resume_in,
				  cx_begin(MLX5_CMD_OP_PAGE_FAULT_RESUME, 0, 0), page_fault_info);

	MLX5_SET(trans_page_fault_info, info, error, error);
	MLX5_SET(trans_page_fault_info, info, fault_token,
		 be32toh(eqe->sub_type == MLX5_PFAULT_SUBTYPE_WQE ? fault->wqe.token :
								    fault->rdma.pftype_token));
	cx_make();
}

/* The wait is many times the QP's timeout, and must use up none of its retries. */
static void mlx5_page_fault_holds_a_request(void)
{
	bool local = one_in(2), error = one_in(3);
	const struct mlx5_eqe *eqe;
	struct host_queue umr_qp;
	struct connection c;
	u32 key;

	cx_start("mlx5");
	c = connect_any();
	umr_qp = cx_create_qp(MLX5_QPC_ST_REG_UMR, 0);
	cx_connect(&umr_qp, 0);
	key = cx_create_region(false);
	random_fill(machine.ram + cx.data, DATA_LEN);

	post_any(&c, local ? key : cx.data_key, local ? cx.data_key : key, HALF);
	eqe = cx_event(MLX5_EVENT_TYPE_PAGE_FAULT);
	EXPECT(eqe);
	EXPECT(!cx_poll());
	EXPECT(!cx_event(MLX5_EVENT_TYPE_PAGE_FAULT));

	if (!error) {
		post_pages(&umr_qp, key);
		EXPECT_EQ(send_outcome(), 0);
	}
	resume(eqe, error);
	EXPECT_EQ(send_outcome() != 0, error);
	if (!error)
		expect_halves_equal(HALF);
	expect_violation(NULL);
}

static void mlx5_program_cannot_load_bus_addresses(void)
{
	struct connection c;

	cx_start("mlx5");
	c = connect_type(MLX5_QPC_ST_RC);
	post_pages(&c.qp, cx.data_key);
	EXPECT_EQ(send_outcome(), MLX5_CQE_SYNDROME_MW_BIND_ERR);
}

static void mlx5_xrc_stays_in_its_domain(void)
{
	struct connection c;

	cx_start("mlx5");
	c = connect_type(MLX5_QPC_ST_XRC);
	cx_begin(MLX5_CMD_OP_ALLOC_XRCD, 0, 0);
	cx.xrcd = cx_make();
	c.srq = cx_create_srq(true);
	post_any(&c, cx.data_key, cx.data_key, 1);
	EXPECT_EQ(send_outcome(), MLX5_CQE_SYNDROME_REMOTE_INVAL_REQ_ERR);
}

static void mlx5_dc_needs_the_key(void)
{
	struct connection c;
	u8 segments[64];
	size_t len;

	cx_start("mlx5");
	c = connect_type(MLX5_QPC_ST_DCI);
	machine.ram[cx.data] = 1;
	len = build(&c, segments, MLX5_OPCODE_RDMA_WRITE, cx.data_key, cx.data_key, 1);
	segments[0] ^= 1;
	cx_post_send(&c.qp, MLX5_OPCODE_RDMA_WRITE, 0, segments, len);
	EXPECT_EQ(send_outcome(), MLX5_CQE_SYNDROME_TRANSPORT_RETRY_EXC_ERR);
	EXPECT_EQ(machine.ram[cx.data + HALF], 0);
}

static u16 create_context(void)
{
	cx_begin(MLX5_CMD_OP_CREATE_UCTX, 0, 0);
	return cx_make();
}

static u32 create_umem(u16 uid, u64 rights)
{
	void *context =
		MLX5_ADDR_OF(create_umem_in, cx_begin(MLX5_CMD_OP_CREATE_UMEM, uid, 0), umem);

	MLX5_SET(umem, context, log_page_size, __builtin_ctz(DATA_LEN / PAGE_SIZE));
	MLX5_SET64(umem, context, num_of_mtt, 1);
	*(__be64 *)MLX5_ADDR_OF(umem, context, mtt) = htobe64(cx.data | rights);
	return cx_make();
}

/* The CQ takes one page. */
static void prepare_cq_in_umem(u16 uid, u32 umem, u32 offset)
{
	void *context =
		MLX5_ADDR_OF(create_cq_in, cx_begin(MLX5_CMD_OP_CREATE_CQ, uid, 0), cq_context);

	MLX5_SET(create_cq_in, cx.in, cq_umem_valid, 1);
	*(__be32 *)(cx.in + CREATE_CQ_UMEM_ID) = htobe32(umem);
	*(__be64 *)(cx.in + CREATE_CQ_UMEM_OFFSET) = htobe64(offset);
	MLX5_SET(cqc, context, dbr_umem_valid, 1);
	*(__be32 *)(context + CQC_DBR_UMEM_ID) = htobe32(umem);
	MLX5_SET(cqc, context, log_cq_size, LOG_QUEUE_LEN);
	MLX5_SET(cqc, context, uar_page, cx.uar);
	MLX5_SET(cqc, context, c_eqn_or_apu_element, cx.eq.number);
}

static void mlx5_contexts_are_kept_apart(void)
{
	u16 own, other;
	u32 umem;

	cx_start("mlx5");
	own = create_context();
	other = create_context();
	umem = create_umem(own, MTT_PRESENT);

	prepare_cq_in_umem(other, umem, 0);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_RES_ERR);
	prepare_cq_in_umem(own, umem, DATA_LEN - PAGE_SIZE + sizeof(struct mlx5_cqe64));
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_PARAM_ERR);
	prepare_cq_in_umem(own, create_umem(own, MLX5_EN_RD), 0);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_PARAM_ERR);
	prepare_cq_in_umem(own, umem, DATA_LEN - PAGE_SIZE);
	cx_make();

	cx_begin(MLX5_CMD_OP_DESTROY_UMEM, own, umem);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_RES_STATE_ERR);
	cx_begin(MLX5_CMD_OP_DEALLOC_PD, own, cx.pd);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_RES_ERR);
	cx_begin(MLX5_CMD_OP_TEARDOWN_HCA, own, 0);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_OP_ERR);
	expect_violation(NULL);
}

static void mlx5_early_command_is_reported(void)
{
	cx_enable("mlx5");
	cx_begin(MLX5_CMD_OP_ALLOC_PD, 0, 0);
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_BAD_SYS_STATE_ERR);
	expect_violation("command-order");
}

static void mlx5_pages_left_are_reported(void)
{
	cx_enable("mlx5");
	cx_begin(MLX5_CMD_OP_DISABLE_HCA, 0, 0);
	cx_run();
	expect_violation("pages-left");
}

static void mlx5_mastering_needs_a_reset(void)
{
	cx_start("mlx5");
	expect_reset_needed();
}

/* Each starts as a command that works, or as one with the numbers of existing objects. */
static void prepare_noisy_command(u16 uid, u32 umem)
{
	static const u16 groups[] = { 0x100, 0x200, 0x300, 0x400, 0x500, 0x700, 0x710, 0x750,
				      0x760, 0x770, 0x800, 0x900, 0x910, 0x930, 0xa00 };

	if (one_in(4)) {
		prepare_cq_in_umem(uid, umem, 0);
	} else if (one_in(3)) {
		cx.allocated = RAM_SIZE / 2;
		cx_prepare_qp(random_below(MLX5_QP_ST_MAX), random_below(3));
	} else {
		cx_begin(groups[random_below(ARRAY_SIZE(groups))] + random_below(16),
			 one_in(2) ? uid : 0, random_below(20));
	}
	for (u32 i = random_below(12); i; i--)
		cx.in[sizeof(__be32) + random_below(one_in(2) ? 96 : 400)] =
			one_in(2) ? random_below(4) : random_u64();
}

/* The kernel's commands are among them, which may well be violations. */
static void noisy_commands(const char *model)
{
	u16 uid;
	u32 umem;

	cx_start(model);
	connect_any();
	uid = create_context();
	umem = create_umem(uid, MTT_PRESENT);
	for_each_step(i, 300) {
		u64 before = machine.pci->device->model->count_objects(machine.pci->device);

		prepare_noisy_command(uid, umem);
		if (cx_run() != MLX5_CMD_STAT_OK)
			EXPECT_EQ(machine.pci->device->model->count_objects(machine.pci->device),
				  before);
		if (cx.hca->phase != PHASE_OPEN)
			break;
		run_for(0);
	}
}

static void mlx5_commands_take_noise(void)
{
	noisy_commands("mlx5");
}

static void mlx5_roce_commands_take_noise(void)
{
	noisy_commands("mlx5-roce");
}

/* A program has no physical key. */
static void start_as_program(const char *model)
{
	cx_start(model);
	cx_begin(MLX5_CMD_OP_DESTROY_MKEY, 0, FIELD_GET(MKEY_INDEX, cx.dma_key));
	cx_make();
}

static u32 create_indirect_key(void)
{
	void *context = MLX5_ADDR_OF(create_mkey_in, cx_begin(MLX5_CMD_OP_CREATE_MKEY, 0, 0),
				     memory_key_mkey_entry);

	MLX5_SET(mkc, context, access_mode_1_0, MLX5_MKC_ACCESS_MODE_KLMS);
	MLX5_SET(mkc, context, pd, cx.pd);
	MLX5_SET(mkc, context, qpn, MKEY_ANY_QP);
	MLX5_SET(mkc, context, umr_en, 1);
	MLX5_SET(mkc, context, lr, 1);
	MLX5_SET(mkc, context, lw, 1);
	MLX5_SET64(mkc, context, start_addr, DATA_VA);
	MLX5_SET64(mkc, context, len, DATA_LEN);
	MLX5_SET(mkc, context, translations_octword_size, 8);
	return FIELD_PREP(MKEY_INDEX, cx_make());
}

/* The list may name the key itself, or be a repeated block. */
static void post_noisy_list(struct connection *c, u32 key)
{
	const u32 keys[] = { cx.data_key, cx.data_key, key, MLX5_STRIDE_BLOCK_OP };
	struct umr umr = { .control = { .flags = MLX5_UMR_INLINE, .xlt_octowords = htobe16(8) } };
	struct mlx5_klm *list = (void *)umr.pages;

	for (int i = 0; i < 8; i++)
		list[i] = (struct mlx5_klm){ htobe32(random_below(HALF)),
					     htobe32(keys[random_below(4)]),
					     htobe64(DATA_VA + random_below(8)) };
	random_corrupt(&umr, sizeof(umr));
	cx_post_send(&c->qp, MLX5_OPCODE_UMR, key, &umr, sizeof(umr));
}

static void mlx5_requests_take_noise(void)
{
	struct connection c;
	u32 key;

	start_as_program("mlx5");
	c = connect_any();
	key = create_indirect_key();
	for_each_step(i, 100) {
		u8 opcode = one_in(2) ? random_below(MLX5_OPCODE_UMR + 1) : MLX5_OPCODE_RDMA_WRITE;
		u8 segments[MLX5_SEND_WQE_MAX_SIZE - OCTWORD] = {};
		size_t len = build(&c, segments, opcode, one_in(2) ? key : cx.data_key, cx.data_key,
				   1 + random_below(HALF));

		if (one_in(2))
			post_noisy_list(&c, key);
		cx_post_srq(&c.srq, key, DATA_VA, HALF);
		random_corrupt(segments, len);
		cx_post_send(&c.qp, opcode, key, segments,
			     one_in(8) ? random_below(sizeof(segments)) : len);
		run_for(NSEC_PER_MSEC);

		cx_connect(&c.qp, c.targets[0]);
		c.qp.counter = 0;
		if (c.type != MLX5_QPC_ST_DCI)
			cx_connect(&(struct host_queue){ .number = c.targets[0] }, c.qp.number);
	}
	expect_violation(NULL);
}

/* Makes a packet of another service out of RC's, by putting that service's header after the BTH. */
static struct packet *noisy_request(const struct connection *c)
{
	struct packet *packet = noisy_packet(c->targets[0], DATA_VA, cx.data_key);
	const __be32 xrc[] = { htobe32(c->srq.number) };
	const __be32 dc[] = { 0, htobe32(DC_KEY), htobe32(random_below(3)),
			      htobe32(random_below(8)), 0 };
	bool is_xrc = c->type == MLX5_QPC_ST_XRC;
	size_t len = is_xrc ? sizeof(xrc) : sizeof(dc);

	if (c->type == MLX5_QPC_ST_RC)
		return packet;
	packet_push(packet, len);
	memmove(packet->data, packet->data + len, TP_BTH_LEN);
	memcpy(packet->data + TP_BTH_LEN, is_xrc ? xrc : dc, len);
	packet->data[0] |= FIELD_PREP(TP_OPCODE_SERVICE, is_xrc ? TP_XRC : TP_DC);
	return packet;
}

static void mlx5_packets_take_noise(void)
{
	const struct ib_route route = { .dlid = HOST_LID, .slid = HOST_LID };
	struct connection c;

	start_as_program("mlx5");
	c = connect_any();
	for_each_step(i, 200) {
		struct packet *packet = noisy_request(&c);

		cx_post_srq(&c.srq, cx.data_key, DATA_VA, random_below(HALF));
		ib_encapsulate(packet, &route, IB_PKEY_DEFAULT);
		ib_port_inject(&cx.hca->node->ports[1], packet);
		run_for(0);
		if (c.type != MLX5_QPC_ST_DCI && one_in(4))
			cx_connect(&(struct host_queue){ .number = c.targets[0] }, c.qp.number);
	}
	expect_violation(NULL);
}

static struct host_queue create_sq(void)
{
	void *context = MLX5_ADDR_OF(create_sq_in, cx_begin(MLX5_CMD_OP_CREATE_SQ, 0, 0), ctx);
	struct host_queue sq = { .buffer = cx_alloc(PAGE_SIZE) };

	sq.dbrec = cx_alloc(sizeof(u64));
	MLX5_SET(sqc, context, cqn, cx.cq.number);
	MLX5_SET(sqc, context, wq.pd, cx.pd);
	MLX5_SET(sqc, context, wq.uar_page, cx.uar);
	MLX5_SET(sqc, context, wq.log_wq_sz, LOG_QUEUE_LEN);
	MLX5_SET64(sqc, context, wq.dbr_addr, sq.dbrec);
	*(__be64 *)MLX5_ADDR_OF(sqc, context, wq.pas) = htobe64(sq.buffer);
	sq.number = cx_make();
	cx_begin(MLX5_CMD_OP_MODIFY_SQ, 0, sq.number);
	MLX5_SET(modify_sq_in, cx.in, ctx.state, MLX5_SQC_STATE_RDY);
	cx_make();
	return sq;
}

/* One UDP datagram's headers serve as a large send, and as a frame from the wire. */
static void mlx5_frames_take_noise(void)
{
	cx_start("mlx5-roce");
	cx.hca->eth->now.roce_enabled = true;
	cx_begin(MLX5_CMD_OP_CREATE_FLOW_TABLE, 0, 0);
	cx.hca->eth->now.root_tables[MLX5_FLOW_TABLE_TYPE_NIC_RX] = cx_make();
	for_each_step(i, 100) {
		struct host_queue sq = create_sq();
		u16 mss = random_below(256);
		struct {
			struct mlx5_wqe_eth_seg eth;
			u8 rest[48];
			struct mlx5_wqe_data_seg data;
		} wqe = {
			.eth = { .mss = htobe16(mss),
				 .inline_hdr.sz = htobe16(42),
				 .cs_flags = random_u64() },
			.data = { htobe32(mss * random_below(4)), htobe32(cx.data_key),
				  htobe64(DATA_VA) },
		};
		u8 headers[42] = { [12] = 0x08,
				   [14] = 0x45,
				   [17] = 28 + mss,
				   [23] = 17,
				   [36] = ROCE_UDP_PORT >> 8,
				   [37] = ROCE_UDP_PORT & 0xff,
				   [39] = 8 + mss };
		struct bridge_port *bridge = &cx.hca->eth->bridge;

		random_corrupt(headers, sizeof(headers));
		memcpy((u8 *)&wqe + offsetof(struct mlx5_wqe_eth_seg, inline_hdr.start), headers,
		       sizeof(headers));
		random_corrupt(&wqe, sizeof(wqe));
		cx_post_send(&sq, one_in(2) ? MLX5_OPCODE_LSO : MLX5_OPCODE_SEND, 0, &wqe,
			     sizeof(wqe));
		EXPECT(cx_poll());

		memcpy(machine.ram + cx.data, headers, sizeof(headers));
		bridge->output(bridge, machine.ram + cx.data, ETH_HLEN + random_below(300));
		run_for(0);
	}
}

static const struct unit_test tests[] = {
	TEST(mlx5_reliable_services_survive_loss, 9),
	TEST(mlx5_page_fault_holds_a_request, 60),
	TEST(mlx5_program_cannot_load_bus_addresses, 1),
	TEST(mlx5_xrc_stays_in_its_domain, 6),
	TEST(mlx5_dc_needs_the_key, 1),
	TEST(mlx5_contexts_are_kept_apart, 1),
	TEST(mlx5_early_command_is_reported, 1),
	TEST(mlx5_pages_left_are_reported, 1),
	TEST(mlx5_mastering_needs_a_reset, 1),
	FUZZ_TEST(mlx5_commands_take_noise, 20),
	FUZZ_TEST(mlx5_roce_commands_take_noise, 20),
	FUZZ_TEST(mlx5_requests_take_noise, 20),
	FUZZ_TEST(mlx5_packets_take_noise, 20),
	FUZZ_TEST(mlx5_frames_take_noise, 10),
	{},
};

TEST_SUITE(tests);
