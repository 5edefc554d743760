// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ionic's registers, firmware and Ethernet queues, under a toy driver. */
#include "ionic_host.h"

#define LOG_SIZE 2
#define SIZE BIT(LOG_SIZE)
#define VECTOR 3
#define BUFFERS 0x100000
#define BUFFER_STRIDE 0x4000
#define ETH_P_TEST 0x88b5

/* Each queue has two pages for descriptors and events, one for completions and one for lists. */
#define RING(qtype) (0x10000 * ((qtype) + 1))
#define COMPLETIONS(qtype) (RING(qtype) + 0x2000)
#define LISTS(qtype) (RING(qtype) + 0x3000)
#define AT(address) ((void *)(machine.ram + (address)))

#define DO(cmd) EXPECT_EQ(host_command(cmd).status, IONIC_STATUS_OK)

static const u8 other_mac[ETH_ALEN] = { 0x02, 0, 0, 0, 0, 0x77 };
static u32 posted[IONIC_NUM_QTYPES], completed[IONIC_NUM_QTYPES];

static struct {
	struct bridge_port port;
	u8 frame[NIC_MAX_FRAME];
	u32 len;
} wire;

static void wire_output(struct bridge_port *port, const u8 *frame, u32 len)
{
	memcpy(wire.frame, frame, len);
	wire.len = len;
}

static void wait_idle(void)
{
	run_for(100 * NSEC_PER_MSEC);
}

static void set_vector(u32 reg, u32 value)
{
	host_write32(IONIC_REG_VECTORS + VECTOR * IONIC_VECTOR_STRIDE + reg, value);
}

static union ionic_cmd queue_init(enum ionic_qtype qtype)
{
	u16 sg = qtype >= IONIC_QTYPE_RX ? IONIC_QUEUE_SG : 0;

	return HOST_CMD(Q_INIT, queue_init, .qtype = qtype, .vector = htole16(VECTOR),
			.flags = htole16(IONIC_QUEUE_INTERRUPTS | IONIC_QUEUE_ENABLED | sg),
			.log_size = LOG_SIZE, .ring = htole64(RING(qtype)),
			.completions = htole64(COMPLETIONS(qtype)),
			.sg_lists = htole64(LISTS(qtype)));
}

static void set_features(u64 features)
{
	DO(HOST_CMD(LIF_SETATTR, lif_attr, .attribute = IONIC_LIF_FEATURES,
		    .features = htole64(features)));
}

static void set_mtu(u32 mtu)
{
	DO(HOST_CMD(LIF_SETATTR, lif_attr, .attribute = IONIC_LIF_MTU, .mtu = htole32(mtu)));
}

static void start(void)
{
	if (!wire.port.output) {
		wire.port.output = wire_output;
		bridge_join("rdma", &wire.port);
	}
	memset(posted, 0, sizeof(posted));
	memset(completed, 0, sizeof(completed));

	host_start("ionic-v1");
	host_enable_port();
	for (int qtype = 0; qtype < IONIC_NUM_QTYPES; qtype++)
		DO(queue_init(qtype));
	DO(HOST_CMD(RX_MODE_SET, rx_mode, .accept = htole16(IONIC_ACCEPT_UNICAST)));
}

static void ring(enum ionic_qtype qtype, u32 index)
{
	host_doorbell(IONIC_DB_KERNEL_PAGE, NIC_HW_QTYPE(qtype),
		      FIELD_PREP(IONIC_DB_QID, NIC_HW_QID) | index);
	wait_idle();
}

static void post(enum ionic_qtype qtype, const void *desc, size_t size)
{
	memcpy(AT(RING(qtype) + posted[qtype]++ % SIZE * size), desc, size);
	ring(qtype, posted[qtype] % SIZE);
}

/* The next completion, or NULL. */
static const void *poll_queue(enum ionic_qtype qtype)
{
	const struct ionic_result *entry = AT(COMPLETIONS(qtype));

	entry += completed[qtype] % SIZE;
	if (!(entry->color & IONIC_COMPLETION_COLOR) != !!(completed[qtype] & SIZE))
		return NULL;
	EXPECT_EQ(le16toh(entry->index), completed[qtype]++ % SIZE);
	return entry;
}

static void post_nop(void)
{
	post(IONIC_QTYPE_ADMIN, &HOST_CMD(NOP, header), IONIC_CMD_SIZE);
}

static u64 buffer(unsigned int number)
{
	return BUFFERS + number * BUFFER_STRIDE;
}

/* Fills the next slot's list with the buffers after the first, each of @piece bytes. */
static void fill_list(enum ionic_qtype qtype, unsigned int count, u16 piece)
{
	struct ionic_eth_sge *list = AT(LISTS(qtype));

	list += posted[qtype] % SIZE * IONIC_ETH_SG_STRIDE;
	memset(list, 0, IONIC_ETH_SG_STRIDE * sizeof(*list));
	for (unsigned int i = 0; i < count; i++) {
		list[i].address = htole64(buffer(1 + i));
		list[i].length = htole16(piece);
	}
}

static void post_receive(unsigned int pieces, u16 piece)
{
	struct ionic_eth_rx desc = { .scatter = pieces > 1,
				     .length = htole16(piece),
				     .address = htole64(buffer(0)) };

	fill_list(IONIC_QTYPE_RX, pieces - 1, piece);
	post(IONIC_QTYPE_RX, &desc, sizeof(desc));
}

static void post_send(unsigned int pieces, u16 piece, u64 control)
{
	struct ionic_eth_tx desc = {
		.control = htole64(FIELD_PREP(IONIC_ETH_TX_ADDRESS, buffer(0)) |
				   FIELD_PREP(IONIC_ETH_TX_SGES, pieces - 1) | control),
		.length = htole16(piece),
		.vlan_tci = htole16(0x2005),
	};

	wire.len = 0;
	fill_list(IONIC_QTYPE_TX, pieces - 1, piece);
	post(IONIC_QTYPE_TX, &desc, sizeof(desc));
}

/* Random bytes behind a header, with a tag unless @vlan is 0. */
static void make_frame(u8 *frame, u32 len, const u8 *to, const u8 *from, u16 vlan)
{
	__be16 types[] = { htobe16(ETH_P_8021Q), htobe16(vlan), htobe16(ETH_P_TEST) };

	random_fill(frame, len);
	memcpy(frame, to, ETH_ALEN);
	memcpy(frame + ETH_ALEN, from, ETH_ALEN);
	memcpy(frame + 2 * ETH_ALEN, vlan ? types : &types[2], vlan ? 6 : 2);
}

static const struct ionic_eth_rx_done *arrive(u8 *frame, u32 len, const u8 *to, u16 vlan)
{
	make_frame(frame, len, to, other_mac, vlan);
	bridge_input(&wire.port, frame, len);
	wait_idle();
	return poll_queue(IONIC_QTYPE_RX);
}

static void ionic_frames_cross_in_pieces(void)
{
	u8 frame[NIC_MAX_FRAME];

	start();
	set_mtu(NIC_MAX_MTU);
	for (unsigned int lap = 0; lap < 3 * SIZE; lap++) {
		unsigned int pieces = 1 + random_below(IONIC_ETH_SG_STRIDE + 1);
		u16 piece = ETH_ZLEN + random_below(NIC_MAX_FRAME / pieces - ETH_ZLEN + 1);
		u32 len = pieces * piece;
		const struct ionic_eth_rx_done *done;

		make_frame(frame, len, other_mac, host_mac, 0);
		for (unsigned int i = 0; i < pieces; i++)
			memcpy(AT(buffer(i)), frame + i * piece, piece);
		post_send(pieces, piece, 0);
		EXPECT(poll_queue(IONIC_QTYPE_TX));
		EXPECT_EQ(wire.len, len);
		EXPECT(!memcmp(wire.frame, frame, len));

		len = ETH_ZLEN + random_below(len - ETH_ZLEN + 1);
		post_receive(pieces, piece);
		done = arrive(frame, len, host_mac, 0);
		EXPECT(done && !done->status);
		EXPECT_EQ(le16toh(done->length), len);
		EXPECT_EQ(done->sges, (len - 1) / piece);
		for (u32 at = 0; at < len; at += piece)
			EXPECT(!memcmp(AT(buffer(at / piece)), frame + at, min(piece, len - at)));
	}
	expect_violation(NULL);
}

static void ionic_drops_what_does_not_fit(void)
{
	const struct ionic_lif_info *info = AT(HOST_LIF_INFO);
	u8 frame[NIC_MAX_FRAME];

	start();
	EXPECT(!arrive(frame, 100, host_mac, 0));
	EXPECT_EQ(le64toh(info->counters.rx_without_buffer), 1);
	post_receive(1, 99);
	EXPECT(arrive(frame, 100, host_mac, 0)->status);
	post_receive(1, 2000);
	EXPECT(!arrive(frame, 1519, host_mac, 0));
	EXPECT(!arrive(frame, 1518, host_mac, 0)->status);

	make_frame(AT(buffer(0)), 1519, other_mac, host_mac, 0);
	post_send(1, 1519, 0);
	EXPECT_EQ(wire.len, 0);
	post_send(1, 20, 0);
	EXPECT_EQ(wire.len, ETH_ZLEN);
	EXPECT(all_zero(wire.frame + 20, ETH_ZLEN - 20));
	expect_violation(NULL);
}

static void ionic_filters_and_moves_tags(void)
{
	const struct ionic_eth_rx_done *done;
	u8 frame[100], mac[ETH_ALEN] = { 2 };

	start();
	post_receive(1, 2000);
	set_features(IONIC_FEATURE_VLAN_FILTER | IONIC_FEATURE_VLAN_STRIP |
		     IONIC_FEATURE_VLAN_INSERT);
	EXPECT(!arrive(frame, sizeof(frame), mac, 0));
	EXPECT(!arrive(frame, sizeof(frame), host_mac, 0x2005));
	DO(HOST_CMD(RX_FILTER_ADD, filter_add, .vlan = htole16(5)));
	done = arrive(frame, sizeof(frame), host_mac, 0x2005);
	EXPECT(done && done->flags & IONIC_ETH_RX_VLAN_STRIPPED);
	EXPECT_EQ(le16toh(done->vlan_tci), 0x2005);

	/* Sending it on restores the frame. */
	post_send(1, le16toh(done->length), IONIC_ETH_TX_INSERT_VLAN);
	EXPECT_EQ(wire.len, sizeof(frame));
	EXPECT(!memcmp(wire.frame, frame, sizeof(frame)));

	EXPECT_EQ(host_add_filter(host_mac).status, IONIC_STATUS_EXISTS);
	for (mac[5] = 1; mac[5] < NIC_MAC_FILTERS; mac[5]++)
		EXPECT_EQ(host_add_filter(mac).status, IONIC_STATUS_OK);
	EXPECT_EQ(host_add_filter(mac).status, IONIC_STATUS_NO_SPACE);
	expect_violation(NULL);
}

static void ionic_vectors_latch_and_coalesce(void)
{
	struct ionic *ionic;

	start();
	ionic = container_of(machine.pci, struct ionic, pci);
	memset(machine.interrupts, 0, sizeof(machine.interrupts));
	set_vector(IONIC_VECTOR_AUTOMASK, 1);
	post_nop();
	EXPECT_EQ(machine.interrupts[VECTOR], 0);
	set_vector(IONIC_VECTOR_MASK, 0);
	EXPECT_EQ(machine.interrupts[VECTOR], 1);

	/* An entry that the driver has found by itself is not announced, and none is twice. */
	post_nop();
	set_vector(IONIC_VECTOR_CREDITS, 2 | IONIC_CREDITS_UNMASK);
	EXPECT_EQ(machine.interrupts[VECTOR], 1);
	post_nop();
	set_vector(IONIC_VECTOR_CREDITS, IONIC_CREDITS_UNMASK);
	EXPECT_EQ(machine.interrupts[VECTOR], 2);

	set_vector(IONIC_VECTOR_COALESCE, 10);
	set_vector(IONIC_VECTOR_CREDITS, 1 | IONIC_CREDITS_RESTART);
	set_vector(IONIC_VECTOR_MASK, 0);
	ionic_interrupt(ionic, VECTOR);
	run_for(10 * NIC_COALESCE_USEC * NSEC_PER_USEC - 1);
	EXPECT_EQ(machine.interrupts[VECTOR], 2);
	run_for(1);
	EXPECT_EQ(machine.interrupts[VECTOR], 3);
}

static void ionic_announces_the_link(void)
{
	const struct ionic_notice *notices = AT(RING(IONIC_QTYPE_NOTIFY) + IONIC_SIM_PAGE_SIZE);
	const struct ionic_lif_info *info = AT(HOST_LIF_INFO);

	start();
	for (unsigned int i = 0; i < 2 * SIZE; i++) {
		u16 link = i % 2 ? IONIC_LINK_UP : IONIC_LINK_DOWN;

		EXPECT(control_ok("link test 1 %s", i % 2 ? "up" : "down"));
		EXPECT_EQ(le64toh(notices[i % SIZE].id), i + 1);
		EXPECT_EQ(le16toh(notices[i % SIZE].link), link);
		EXPECT_EQ(le16toh(info->status.link), link);
		make_frame(AT(buffer(0)), 100, other_mac, host_mac, 0);
		post_send(1, 100, 0);
		EXPECT_EQ(wire.len, i % 2 ? 100 : 0);
	}
}

static u8 firmware_status(void)
{
	return host_read32(IONIC_REG_INFO_VERSION) >> 24;
}

static void ionic_firmware_misbehaves_on_request(void)
{
	u8 frame[100], status;
	u32 heartbeat;

	start();
	EXPECT(control_ok("miss test 1"));
	post_nop();
	EXPECT(!poll_queue(IONIC_QTYPE_ADMIN));
	ring(IONIC_QTYPE_ADMIN, 1);
	EXPECT(poll_queue(IONIC_QTYPE_ADMIN));

	EXPECT(control_ok("delay test 150"));
	post_nop();
	EXPECT(!poll_queue(IONIC_QTYPE_ADMIN));
	wait_idle();
	EXPECT(poll_queue(IONIC_QTYPE_ADMIN));

	post_receive(1, 2000);
	machine_set_master(false);
	EXPECT(!arrive(frame, sizeof(frame), host_mac, 0));
	machine_set_master(true);

	EXPECT(control_ok("delay test 0"));
	EXPECT(control_ok("hiccup test 150"));
	post_nop();
	EXPECT(!poll_queue(IONIC_QTYPE_ADMIN));
	wait_idle();
	EXPECT(poll_queue(IONIC_QTYPE_ADMIN));

	EXPECT(control_ok("hang test"));
	heartbeat = host_read32(IONIC_REG_HEARTBEAT);
	post_nop();
	run_for(2 * NSEC_PER_SEC);
	EXPECT(!poll_queue(IONIC_QTYPE_ADMIN));
	EXPECT_EQ(host_read32(IONIC_REG_HEARTBEAT), heartbeat);
	DO(HOST_CMD(RESET, header));
	EXPECT_OP(host_read32(IONIC_REG_HEARTBEAT), >, heartbeat);

	status = firmware_status();
	EXPECT(control_ok("fatal test"));
	EXPECT_EQ(firmware_status(), 0);
	run_for(NSEC_PER_SEC);
	EXPECT(firmware_status() & IONIC_FW_RUNNING && firmware_status() != status);
	EXPECT_EQ(host_command(HOST_CMD(RESET, header)).status, IONIC_STATUS_RETRY);
	DO(HOST_CMD(RESET, header));
	expect_violation(NULL);
}

/* Starts afresh, does @mistake, and expects the violation @kind. */
#define PROVOKE(kind, mistake)          \
	do {                            \
		start();                \
		expect_violation(NULL); \
		mistake;                \
		expect_violation(kind); \
	} while (0)

static void refused(union ionic_cmd cmd)
{
	EXPECT(host_command(cmd).status);
}

static void refused_after(union ionic_cmd first, union ionic_cmd cmd)
{
	DO(first);
	expect_violation(NULL);
	refused(cmd);
}

#define BAD_QUEUE(member, value)                                                                 \
	do {                                                                                     \
		union ionic_cmd cmd = queue_init(IONIC_QTYPE_TX);                                \
		cmd.queue_init.member = value;                                                   \
		refused_after(HOST_CMD(Q_CONTROL, queue_control, .qtype = IONIC_QTYPE_TX), cmd); \
	} while (0)

static void use_withheld_vector(void)
{
	EXPECT(control_ok("vectors test %u", VECTOR));
	DO(HOST_CMD(IDENTIFY, identify, .format = 1));
	EXPECT(control_ok("vectors test %u", IONIC_SIM_VECTORS));
	BAD_QUEUE(vector, htole16(VECTOR));
}

static void ionic_reports_bad_commands(void)
{
	const union ionic_cmd reset = HOST_CMD(RESET, header);
	const union ionic_cmd lif_reset = HOST_CMD(LIF_RESET, header);

	PROVOKE("unknown-command", refused((union ionic_cmd){ .header.opcode = 99 }));
	PROVOKE("unknown-command", refused(HOST_CMD(DISCOVER_CMB, header)));
	PROVOKE("command-path", post(IONIC_QTYPE_ADMIN, &reset, sizeof(reset)));
	PROVOKE("command-order", refused_after(reset, HOST_CMD(LIF_INIT, init_part)));
	PROVOKE("command-order", refused_after(reset, HOST_CMD(PORT_SETATTR, port_attr)));
	PROVOKE("command-order", refused_after(lif_reset, queue_init(IONIC_QTYPE_ADMIN)));
	PROVOKE("no-such-port", refused(HOST_CMD(PORT_RESET, header, .port = 1)));
	PROVOKE("no-such-object", refused(HOST_CMD(RX_MODE_SET, rx_mode, .lif = htole16(1))));
	PROVOKE("no-such-object", refused(HOST_CMD(RX_FILTER_DEL, filter_del, .filter = ~0)));
	PROVOKE("no-such-object", BAD_QUEUE(index, htole32(NIC_QUEUE_PAIRS)));
	PROVOKE("object-exists", refused(HOST_CMD(LIF_INIT, init_part)));
	PROVOKE("object-in-use", refused(queue_init(IONIC_QTYPE_RX)));
	PROVOKE("parameter", refused(HOST_CMD(LIF_SETATTR, lif_attr, .attribute = IONIC_LIF_MTU,
					      .mtu = htole32(NIC_MAX_MTU + 1))));
	PROVOKE("parameter", refused(HOST_CMD(RX_FILTER_ADD, filter_add, .vlan = htole16(4096))));
	PROVOKE("parameter",
		refused(HOST_CMD(LIF_SETATTR, lif_attr, .attribute = IONIC_LIF_RSS,
				 .rss = { .types = htole16(BIT(6)), .table = htole64(BUFFERS) })));
	PROVOKE("parameter", refused(HOST_CMD(FW_DOWNLOAD, fw_download)));
	PROVOKE("command-order",
		refused(HOST_CMD(FW_CONTROL, fw_control, .operation = IONIC_FW_ACTIVATE)));
	PROVOKE("parameter", BAD_QUEUE(version, 1));
	PROVOKE("parameter", BAD_QUEUE(log_size, IONIC_QUEUE_MAX_LOG_SIZE + 1));
	PROVOKE("parameter", use_withheld_vector());
	PROVOKE("parameter", BAD_QUEUE(ring, htole64(64)));
	PROVOKE("dma-unmapped",
		refused_after(lif_reset, HOST_CMD(LIF_INIT, init_part, .info = htole64(RAM_SIZE))));
}

static void overrun(void)
{
	for (unsigned int i = 0; i < SIZE; i++)
		post_receive(1, 2000);
}

static void post_segment(u64 flags)
{
	set_features(NIC_FEATURES);
	post_send(1, 100, FIELD_PREP(IONIC_ETH_TX_OFFLOAD, IONIC_ETH_OFFLOAD_TSO) | flags);
}

static void ionic_reports_bad_accesses(void)
{
	const u64 zero = 0;

	PROVOKE("register", host_write32(IONIC_REG_SIGNATURE, 0));
	PROVOKE("register", host_write32(IONIC_REG_CMD_RESULT, 0));
	PROVOKE("register", host_write32(IONIC_REG_CMD_GO, IONIC_CMD_GO));
	PROVOKE("register", set_vector(IONIC_VECTOR_TIMER, 0));
	PROVOKE("register", host_write(IONIC_BAR_REGS, IONIC_REG_VECTORS, &zero, sizeof(zero)));
	PROVOKE("doorbell", host_write(IONIC_BAR_DOORBELLS, 0, &zero, sizeof(zero)));
	PROVOKE("doorbell", host_doorbell(IONIC_DB_KERNEL_PAGE, NIC_HW_QTYPE(IONIC_QTYPE_TX), 1));
	PROVOKE("doorbell", ring(IONIC_QTYPE_TX, SIZE));
	PROVOKE("doorbell", overrun());
	PROVOKE("descriptor", post_send(1, 100, FIELD_PREP(IONIC_ETH_TX_OFFLOAD, 1)));
	PROVOKE("descriptor", post_send(1, 100, FIELD_PREP(IONIC_ETH_TX_SGES, 9)));
	PROVOKE("descriptor", post_send(1, 100, IONIC_ETH_TX_INSERT_VLAN));
	PROVOKE("descriptor", post_segment(IONIC_ETH_TX_TSO_LAST));
	/* Its MSS is 0. */
	PROVOKE("descriptor", post_segment(IONIC_ETH_TX_TSO_FIRST));

	/* A program can do neither harm nor wrong with its own page. */
	start();
	host_doorbell(1, NIC_HW_QTYPE(IONIC_QTYPE_ADMIN), FIELD_PREP(IONIC_DB_QID, NIC_HW_QID) | 1);
	wait_idle();
	EXPECT(!poll_queue(IONIC_QTYPE_ADMIN));
	expect_violation(NULL);
}

/* Any of these may be a violation, but none may be more. */
static void ionic_takes_any_ethernet_descriptor(void)
{
	u8 frame[NIC_MAX_FRAME];

	start();
	set_features(NIC_FEATURES);
	for_each_step(i, 20) {
		enum ionic_qtype qtype = one_in(2) ? IONIC_QTYPE_TX : IONIC_QTYPE_RX;
		u16 piece = htole16(random_below(BUFFER_STRIDE));
		struct ionic_eth_rx rx = { .scatter = 1,
					   .length = piece,
					   .address = htole64(buffer(0)) };
		struct ionic_eth_tx tx = {
			.control = htole64(FIELD_PREP(IONIC_ETH_TX_ADDRESS, buffer(0))),
			.length = piece,
		};
		void *desc = qtype == IONIC_QTYPE_TX ? (void *)&tx : &rx;

		static_assert(sizeof(tx) == sizeof(rx));
		fill_list(qtype, random_below(IONIC_ETH_SG_STRIDE), random_below(BUFFER_STRIDE));
		random_corrupt(AT(LISTS(qtype)),
			       SIZE * IONIC_ETH_SG_STRIDE * sizeof(struct ionic_eth_sge));
		random_corrupt(desc, sizeof(tx));
		post(qtype, desc, sizeof(tx));
		make_frame(frame, sizeof(frame), host_mac, other_mac, random_below(2));
		bridge_input(&wire.port, frame, random_below(sizeof(frame)));
		wait_idle();
	}
	DO(HOST_CMD(NOP, header));
}

static const struct unit_test tests[] = {
	TEST(ionic_frames_cross_in_pieces, 10),
	TEST(ionic_drops_what_does_not_fit, 1),
	TEST(ionic_filters_and_moves_tags, 1),
	TEST(ionic_vectors_latch_and_coalesce, 1),
	TEST(ionic_announces_the_link, 1),
	TEST(ionic_firmware_misbehaves_on_request, 1),
	TEST(ionic_reports_bad_commands, 1),
	TEST(ionic_reports_bad_accesses, 1),
	FUZZ_TEST(ionic_takes_any_ethernet_descriptor, 20),
	{},
};
TEST_SUITE(tests);
