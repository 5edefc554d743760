// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "opa_host.h"

#define ALL_WIDTHS 0xf
#define ENTRY_CODE_128 4

struct opa_stub opa_far;

static bool stub_receive(struct opa_port *port, struct packet *packet,
			 const struct opa_header *header)
{
	struct opa_stub *stub = container_of(port, struct opa_stub, port);

	if (stub->stalled)
		return false;
	free(stub->last);
	stub->last = packet;
	stub->header = *header;
	stub->received++;
	return true;
}

static void stub_phys_changed(struct opa_port *port, enum opa_phys_state old)
{
	if (port->phys_state == OPA_PHYS_OFFLINE)
		opa_port_restart(port, OPA_PHYS_POLLING, 0);
	opa_port_accept(port);
}

static void stub_ignore(struct opa_port *port)
{
}

static void stub_idle_message(struct opa_port *port, u64 message)
{
}

static const struct opa_port_ops stub_ops = {
	.receive = stub_receive,
	.may_send = stub_ignore,
	.phys_changed = stub_phys_changed,
	.lanes_changed = stub_ignore,
	.idle_message = stub_idle_message,
};

void opa_stub_init(struct opa_stub *stub, const char *name)
{
	if (!stub->port.ops) {
		stub->port.ops = &stub_ops;
		stub->port.name = name;
		stub->port.offer =
			(struct opa_offer){ .guid = 1, .number = 1, .widths = ALL_WIDTHS };
		opa_port_init(&stub->port);
	}
	stub->stalled = false;
	stub->received = 0;
	opa_port_restart(&stub->port, OPA_PHYS_POLLING, 0);
}

void opa_write(u32 offset, u64 value)
{
	value = htole64(value);
	machine.pci->description->bars[0].write(machine.pci, offset, &value, sizeof(value));
}

u64 opa_read(u32 offset)
{
	__le64 value = 0;

	machine.pci->description->bars[0].read(machine.pci, offset, &value, sizeof(value));
	return le64toh(value);
}

u8 opa_command(enum opa_8051_command command, u64 data)
{
	opa_write(OPA_8051_COMMAND, 0);
	opa_write(OPA_8051_COMMAND, FIELD_PREP(OPA_8051_CODE, command) |
					    FIELD_PREP(OPA_8051_DATA, data) | OPA_8051_VALID);
	return FIELD_GET(OPA_8051_CODE, opa_read(OPA_8051_REPLY));
}

void opa_load_firmware(void)
{
	opa_write(OPA_8051_RESET, 1);
	opa_write(OPA_8051_RAM_SETUP, OPA_8051_RAM_IS_CODE);
	opa_write(OPA_8051_RAM_CONTROL, OPA_8051_RAM_WRITE);
	opa_write(OPA_8051_RAM_WRITE_DATA, 0);
	opa_write(OPA_FIRMWARE_CONTROL, OPA_FIRMWARE_LOADED);
	opa_write(OPA_RSA_COMMAND, OPA_RSA_START);
	opa_write(OPA_8051_RESET, 0);
}

static void start_link(void)
{
	opa_stub_init(&opa_far, "far");
	opa_port_connect(&opa_far.port, opa_port_find("test", 1));
	opa_load_firmware();
	opa_command(OPA_8051_STORE_SETTING, FIELD_PREP(OPA_SETTING_FIELD, OPA_SETTING_WIDTHS) |
						    FIELD_PREP(OPA_SETTING_LANE, OPA_LANES) |
						    ALL_WIDTHS);
	opa_command(OPA_8051_SET_PHYS_STATE, FIELD_PREP(OPA_8051_STATE_PORT, OPA_PHYS_POLLING));
	run_for(OPA_TRAINING_NS + SETTLE_NS);
	EXPECT_EQ(opa_read(OPA_8051_MESSAGES), OPA_8051_VERIFY);
	opa_command(OPA_8051_SET_PHYS_STATE, FIELD_PREP(OPA_8051_STATE_PORT, OPA_PHYS_LINK_UP));
	EXPECT_EQ(opa_read(OPA_8051_MESSAGES), OPA_8051_LINK_UP);
	opa_write(OPA_PORT_CONFIG, FIELD_PREP(OPA_PORT_CONFIG_STATE, OPA_PORT_ARMED));
	opa_write(OPA_PORT_CONFIG, FIELD_PREP(OPA_PORT_CONFIG_STATE, OPA_PORT_ACTIVE));
	opa_far.port.state = OPA_PORT_ACTIVE;
	opa_write(OPA_PORT_LID, OPA_MATCH_MASK | OWN_LID);
}

static void start_sending(unsigned int number)
{
	u32 checks = BANK(OPA_SC_CHECKS, number);

	if (number == USER)
		opa_write(checks + OPA_CHECKS_ENABLED, UINT32_MAX & ~OPA_CHECK_NO_KDETH);
	opa_write(checks + OPA_CHECKS_FORBIDDEN_VLS, BIT(OPA_VL_MANAGEMENT));
	opa_write(checks + OPA_CHECKS_JOB_KEY, OPA_MATCH_MASK | JOB_KEY);
	opa_write(checks + OPA_CHECKS_PKEY, PKEY);
	opa_write(checks + OPA_CHECKS_SLID, OPA_MATCH_MASK | OWN_LID);
	opa_write(checks + OPA_CHECKS_OPCODE, 0xc0c0);
	opa_write(BANK(OPA_SC_CREDIT_ADDRESS, number), CREDITS_ADDRESS);
	opa_write(BANK(OPA_SC_CREDIT_CONTROL, number), CREDIT_THRESHOLD);
	opa_write(OPA_PIO_INIT, FIELD_PREP(OPA_PIO_INIT_CONTEXT, number) | OPA_PIO_INIT_ONE);
	opa_write(BANK(OPA_SC_CONTROL, number),
		  FIELD_PREP(OPA_SC_BLOCKS, RING_BLOCKS) |
			  FIELD_PREP(OPA_SC_FIRST_BLOCK, number * RING_BLOCKS) | OPA_SC_ENABLE);
}

static void put_buffer(u32 entry, u64 address)
{
	opa_write(OPA_RCV_ARRAY + 8 * entry, OPA_RCV_ARRAY_WRITE |
						     FIELD_PREP(OPA_RCV_ARRAY_SIZE_CODE, 1) |
						     address / DMA_PAGE_SIZE);
}

/* A context has one group of eager entries, and then one of expected ones. */
static void start_receiving(unsigned int number, u64 control)
{
	for (int i = 0; i < OPA_RC_GROUP_SIZE; i++) {
		put_buffer(2 * number * OPA_RC_GROUP_SIZE + i, EAGER_ADDRESS(number, i));
		if (i < 2)
			put_buffer((2 * number + 1) * OPA_RC_GROUP_SIZE + i, TID_ADDRESS(i));
	}
	opa_write(BANK(OPA_RC_EAGER, number), FIELD_PREP(OPA_RC_GROUPS, 1) | 2 * number);
	opa_write(BANK(OPA_RC_EXPECTED, number), FIELD_PREP(OPA_RC_GROUPS, 1) | (2 * number + 1));
	opa_write(BANK(OPA_RC_JOB_KEY, number), OPA_RC_CHECK_JOB_KEY | JOB_KEY);
	opa_write(BANK(OPA_RC_QUEUE_ADDRESS, number), QUEUE_ADDRESS(number));
	opa_write(BANK(OPA_RC_QUEUE_LENGTH, number), ENTRIES / 32);
	opa_write(BANK(OPA_RC_ENTRY_SIZE, number), ENTRY_CODE_128);
	opa_write(BANK(OPA_RC_KDETH_SIZE, number), 9);
	opa_write(BANK(OPA_RC_CONTROL, number), control | OPA_RC_ENABLE);
}

void opa_start(void)
{
	machine_start("opa-direct");
	start_link();

	opa_write(OPA_SEND_CONTROL, OPA_SEND_ENABLE);
	opa_write(OPA_SEND_KDETH_QP, KDETH_PREFIX);
	opa_write(OPA_SEND_MAX_DWORDS, 600);
	start_sending(KERNEL);
	start_sending(USER);
	opa_write(OPA_SD_RING_ADDRESS, DESCRIPTORS_ADDRESS);
	opa_write(OPA_SD_RING, OPA_SD_CHECK_GENERATION | DESCRIPTORS);
	opa_write(OPA_SD_CONTROL, OPA_SD_ENABLE);

	opa_write(OPA_RCV_CONTROL, OPA_RCV_ENABLE | OPA_RCV_CHECK_PKEY | OPA_RCV_ACCEPT_16B);
	opa_write(OPA_RCV_KDETH_QP, KDETH_PREFIX);
	opa_write(OPA_RCV_PKEYS, PKEY);
	opa_write(OPA_RCV_16B, FIELD_PREP(OPA_RCV_16B_HEADER_DWORDS, 4));
	start_receiving(KERNEL, OPA_RC_WAIT_FOR_HEADERS | OPA_RC_WAIT_FOR_EAGER);
	start_receiving(USER, OPA_RC_FLOWS);
	expect_violation(NULL);
}

u32 opa_build(u8 *bytes, u16 slid, u16 dlid, u32 qpn, u32 payload_len)
{
	bool is_kdeth = (qpn & OPA_QPN_PREFIX) == KDETH_PREFIX;
	u32 header_len = is_kdeth ? KDETH_HEADER_LEN : sizeof(struct ib_lrh) + TP_BTH_LEN;
	const struct {
		struct ib_lrh lrh;
		__be32 bth[3];
		struct opa_kdeth kdeth;
	} headers = {
		{ 0, IB_LRH_NEXT_BTH, htobe16(dlid), htobe16((header_len + payload_len) / 4 + 1),
		  htobe16(slid) },
		{ htobe32((u32)(is_kdeth ? KDETH_OPCODE : TP_SEND_ONLY) << 24 | PKEY),
		  htobe32(qpn) },
		{ htole32(FIELD_PREP(OPA_KDETH_VERSION, OPA_KDETH_VERSION_1)), htole16(JOB_KEY),
		  0 },
	};

	random_fill(bytes, header_len + payload_len);
	memcpy(bytes, &headers, min(sizeof(headers), header_len));
	return header_len + payload_len;
}
