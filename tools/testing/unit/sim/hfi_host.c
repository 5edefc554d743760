// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/ib_switch.h"
#include "hfi_host.h"

#define PSM_OPCODE 0xc0

struct far_end neighbour;

static void bar_write(u64 offset, const void *buf, size_t len)
{
	machine.pci->description->bars[HFI_BAR].write(machine.pci, offset, buf, len);
}

void put(u64 offset, u64 value)
{
	__le64 word = htole64(value);

	bar_write(offset, &word, sizeof(word));
}

u64 get(u64 offset)
{
	__le64 word = 0;

	machine.pci->description->bars[HFI_BAR].read(machine.pci, offset, &word, sizeof(word));
	return le64toh(word);
}

void update(u64 offset, u64 clear, u64 set)
{
	put(offset, (get(offset) & ~clear) | set);
}

u64 ram64(u64 address)
{
	__le64 word;

	memcpy(&word, machine.ram + address, sizeof(word));
	return le64toh(word);
}

u64 take(u64 status)
{
	u64 value = get(status);

	put(status + sizeof(u64), value);
	return value;
}

static void far_receive(struct ib_port *port, struct packet *packet)
{
	free(neighbour.last);
	neighbour.last = packet;
	neighbour.received++;
}

static void far_state_changed(struct ib_port *port, enum ib_port_state old)
{
}

void chip_start(void)
{
	static const struct ib_node_ops ops = { far_receive, far_state_changed, NULL, NULL };
	static const struct ib_port_limits limits = {
		.widths = IB_WIDTH_1X | IB_WIDTH_4X,
		.speeds = IB_SPEED_SDR | IB_SPEED_DDR | IB_SPEED_QDR,
	};

	machine_start("hfi-dual");
	if (neighbour.node.ports)
		return;
	neighbour.node = (struct ib_node){ .ops = &ops, .type = IB_NODE_ADAPTER, .num_ports = 1 };
	ib_node_init(&neighbour.node, &limits);
	ib_port_set_power(&neighbour.node.ports[1], true);
	ib_port_connect(&ib_fabric_find("test")->ports[1], &neighbour.node.ports[1]);
}

void calibrate(void)
{
	put(HFI_REG_AHB_CONTROL,
	    FIELD_PREP(HFI_AHB_TARGET, HFI_AHB_TARGET_PORT(0)) | HFI_AHB_ACQUIRE);
	for (int lane = 0; lane < HFI_SERDES_LANES; lane++)
		put(HFI_REG_AHB_TRANSACTION,
		    HFI_AHB_WRITE | FIELD_PREP(HFI_AHB_CHANNEL, HFI_SERDES_LANE(lane)) |
			    FIELD_PREP(HFI_AHB_REGISTER, HFI_SERDES_CAL_CONTROL) |
			    FIELD_PREP(HFI_AHB_DATA, HFI_SERDES_CAL_START));
}

void give_credits(void)
{
	put(PORT(HFI_PORT_REG_CREDITS(0)), HFI_CREDITS_TOTAL - HFI_CREDITS_VL15);
	put(PORT(HFI_PORT_REG_CREDITS(IB_VL_MANAGEMENT)), HFI_CREDITS_VL15);
	put(PORT(HFI_PORT_REG_LINK_TEST), HFI_LINK_TEST_NEW_CREDITS);
	put(PORT(HFI_PORT_REG_LINK_TEST), 0);
}

void enable_link(void)
{
	put(PORT(HFI_PORT_REG_PCS), 0);
	put(PORT(HFI_PORT_REG_LINK_A),
	    HFI_LINK_A_ENABLE | FIELD_PREP(HFI_LINK_A_MAX_DWORDS, HFI_PIO_LARGE_SIZE / 4 - 1));
	run_for(IDLE_NS);
}

void open_context(unsigned int context)
{
	u32 first = context ? HFI_KERNEL_EAGERS : 0;
	u32 count = context ? HFI_CONFIG_EAGERS(0) : HFI_KERNEL_EAGERS / HFI_MAX_PORTS;

	for (u32 i = 0; i < count; i++)
		put(HFI_REG_EAGER(first + i),
		    FIELD_PREP(HFI_BUFFER_SIZE, HFI_BUFFER_4K) | EAGER(i) >> HFI_BUFFER_SHIFT);
	put(HFI_REG_HEADER_SIZE, HFI_PSM_HEADER_DWORDS);
	put(HFI_REG_HEADER_ENTRY_SIZE, HFI_HEADER_ENTRY_DWORDS);
	put(HFI_REG_HEADER_COUNT, HEADERS);
	put(HFI_REG_HEADER_ADDR(context), HEADER_QUEUE(context));
	update(PORT(HFI_PORT_REG_RCV_CONTROL), 0, HFI_PRCV_ENABLE | HFI_PRCV_CONTEXT(context));
}

static void start_sending(void)
{
	for (int i = 0; i < HFI_PIO_BITMAP_REGS; i++) {
		put(HFI_REG_PIO_CHECK(i), UINT64_MAX);
		put(HFI_REG_PIO_ALLOW_VERBS(i), i ? UINT64_MAX : ~BIT_ULL(USER_BUFFER));
	}
	put(HFI_REG_PIO_NO_GRH(0), BIT_ULL(USER_BUFFER));
	put(PORT(HFI_PORT_REG_CHECK_CONTROL),
	    HFI_CHECK_SIZE | HFI_CHECK_RAW | HFI_CHECK_SLID | HFI_CHECK_QP | HFI_CHECK_PKEY);
	put(PORT(HFI_PORT_REG_SLID), OUR_LID);
	put(PORT(HFI_PORT_REG_SLID_MASK), UINT16_MAX);
	put(HFI_REG_AVAIL_ADDR, AVAIL);
	put(HFI_REG_SEND_CONTROL, HFI_SEND_AVAIL_UPDATE);

	put(PORT(HFI_PORT_REG_SDMA_BUFFERS(SDMA_BUFFER / 64)), BIT_ULL(SDMA_BUFFER % 64));
	put(PORT(HFI_PORT_REG_SDMA_BASE), RING);
	put(PORT(HFI_PORT_REG_SDMA_HEAD_ADDR), SDMA_HEAD);
	put(PORT(HFI_PORT_REG_SDMA_RING), RING_SIZE | HFI_SDMA_RING_CHECK);
	put(PORT(HFI_PORT_REG_SDMA_IDLE_RELOAD), 1);
	put(PORT(HFI_PORT_REG_SEND_CONTROL),
	    HFI_PSEND_ENABLE | HFI_PSEND_SDMA_ENABLE | HFI_PSEND_SDMA_INTERRUPTS);
}

void driver_start(void)
{
	chip_start();
	calibrate();
	give_credits();
	enable_link();
	update(PORT(HFI_PORT_REG_LINK_A), 0, FIELD_PREP(HFI_LINK_A_STATE_COMMAND, HFI_GO_ARMED));
	update(PORT(HFI_PORT_REG_LINK_A), 0, FIELD_PREP(HFI_LINK_A_STATE_COMMAND, HFI_GO_ACTIVE));
	ib_port_set_state(&neighbour.node.ports[1], IB_PORT_ACTIVE);
	update(PORT(HFI_PORT_REG_LINK_B), 0,
	       FIELD_PREP(HFI_LINK_B_LID, OUR_LID) | HFI_LINK_B_LID_MASK);

	put(PORT(HFI_PORT_REG_PSM_QP), HFI_PSM_QP);
	put(HFI_REG_RCV_CONTROL, HFI_RCV_FLOWS | HFI_RCV_INTERRUPT(0));
	open_context(0);
	open_context(USER);
	start_sending();

	take(HFI_REG_ERR_STATUS);
	take(PORT(HFI_PORT_REG_ERR_STATUS));
	put(HFI_REG_ERR_MASK, UINT64_MAX);
	run_for(IDLE_NS);
}

static struct packet *routed(struct packet *packet, u16 slid)
{
	struct ib_route route = { .slid = slid, .dlid = slid == OUR_LID ? FAR_LID : OUR_LID };

	ib_encapsulate(packet, &route, IB_PKEY_DEFAULT);
	return packet;
}

struct packet *verbs_packet(u16 slid, enum tp_operation operation, u32 len)
{
	struct tp_header header = { .operation = operation, .dest_qpn = 7, .len = len };
	struct packet *packet = tp_build(&header);

	random_fill(header.payload, len);
	return routed(packet, slid);
}

struct packet *psm_packet(u16 slid, u32 tid, u32 offset, u16 flags, u32 psn, u32 len)
{
	const size_t psm_len = 4 * HFI_PSM_HEADER_DWORDS;
	struct tp_header header = { .dest_qpn = HFI_PSM_QP, .psn = psn, .len = psm_len + len };
	struct packet *packet = tp_build(&header);
	u32 target = FIELD_PREP(HFI_PSM_VERSION, HFI_PSM_THIS_VERSION) |
		     FIELD_PREP(HFI_PSM_CONTEXT, USER) | FIELD_PREP(HFI_PSM_TID, tid) | offset / 4;
	u16 dwords = (PSM_HEADER_LEN + len + TP_ICRC_LEN) / 4;
	struct hfi_psm_header psm = {
		.target = htole32(target),
		.checksum = htole16(hfi_psm_checksum(dwords, target, flags)),
		.flags = htole16(flags),
	};

	packet->data[0] = PSM_OPCODE;
	random_fill(header.payload, header.len);
	memcpy(header.payload, &psm, sizeof(psm));
	return routed(packet, slid);
}

u32 lay_out(const struct packet *packet, u64 pbc_flags, u32 *dwords)
{
	__le64 pbc = htole64(packet->len / 4 | pbc_flags);

	memcpy(dwords, &pbc, sizeof(pbc));
	memcpy((u8 *)dwords + sizeof(pbc), packet->data, packet->len - TP_ICRC_LEN);
	return packet->len / 4 + 1;
}

void pio_store(unsigned int buffer, u32 dword, u32 value)
{
	u64 base =
		buffer < HFI_PIO_SMALL_COUNT ?
			HFI_PIO_SMALL_BASE + buffer * HFI_PIO_SMALL_STRIDE :
			HFI_PIO_LARGE_BASE + (buffer - HFI_PIO_SMALL_COUNT) * HFI_PIO_LARGE_STRIDE;

	bar_write(base + 4 * dword, &value, sizeof(value));
}

void expect_arrival(struct packet *packet)
{
	ib_seal(packet);
	EXPECT_EQ(neighbour.last->len, packet->len);
	EXPECT(!memcmp(neighbour.last->data, packet->data, packet->len));
}

bool pio_send(unsigned int buffer, struct packet *packet, u64 pbc_flags)
{
	u32 dwords[HFI_PIO_LARGE_SIZE / 4], count = lay_out(packet, pbc_flags, dwords);
	unsigned int before = neighbour.received;

	for (u32 i = 0; i < count; i++)
		pio_store(buffer, i, dwords[i]);
	run_for(IDLE_NS);
	if (neighbour.received != before)
		expect_arrival(packet);
	free(packet);
	return neighbour.received != before;
}

void disarm(unsigned int buffer)
{
	update(HFI_REG_SEND_CONTROL, HFI_SEND_DISARM_BUFFER,
	       HFI_SEND_DISARM | FIELD_PREP(HFI_SEND_DISARM_BUFFER, buffer));
}
