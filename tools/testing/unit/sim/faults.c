// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The faults that every model shares: those of the wire, of the slot and of commands. */
#include <weft/hw/arbel_cmd.h>
#include <weft/hw/arbel_regs.h>

#include "fabric/wire_faults.h"
#include "models/arbel/arbel.h"
#include "machine.h"

#define PACKETS 2000
#define HCR_CONTROL (ARBEL_REG_HCR + offsetof(struct arbel_hcr, control))

struct numbered {
	u32 number;
	u64 tail;
} __packed;

struct tally {
	unsigned int copies[PACKETS];
	unsigned int overtaken;
	unsigned int corrupt;
	u32 highest;
};

static void count(void *place, struct packet *packet)
{
	const struct numbered *content = (const void *)packet->data;
	struct tally *tally = place;

	tally->copies[content->number]++;
	tally->overtaken += content->number < tally->highest;
	tally->highest = max(tally->highest, content->number);
	tally->corrupt += __builtin_popcountll(content->tail);
	free(packet);
}

static bool about_a_tenth(unsigned int count)
{
	return count > PACKETS / 13 && count < PACKETS / 8;
}

static void each_wire_fault_does_its_own_harm(void)
{
	for (int fault = WIRE_LOSS; fault <= WIRE_CORRUPTION; fault++) {
		unsigned int harm[WIRE_CORRUPTION + 1] = {};
		struct tally tally = {};

		fault_set(fault, 0.1);
		for (u32 number = 0; number < PACKETS; number++) {
			struct packet *packet = packet_alloc(sizeof(struct numbered));

			*(struct numbered *)packet->data = (struct numbered){ number, 0 };
			fault_carry(packet, count, &tally);
		}
		run_for(NSEC_PER_MSEC);
		fault_set(fault, 0);

		for (u32 number = 0; number < PACKETS; number++) {
			harm[WIRE_LOSS] += !tally.copies[number];
			harm[WIRE_DUPLICATION] += tally.copies[number] > 1;
		}
		harm[WIRE_REORDERING] = tally.overtaken;
		harm[WIRE_CORRUPTION] = tally.corrupt;
		for (int kind = WIRE_LOSS; kind <= WIRE_CORRUPTION; kind++)
			EXPECT(kind == fault ? about_a_tenth(harm[kind]) : !harm[kind]);
	}
	EXPECT(!control_ok("reorder 101") && !control_ok("duplicate") && !control_ok("corrupt 1 2"));
}

static u32 vendor(void)
{
	__le16 id;

	pci_config_read(machine.pci, PCI_VENDOR_ID, (u8 *)&id, sizeof(id));
	return le16toh(id);
}

static void removed_card_reads_as_all_ones(void)
{
	machine_start(&arbel_model);
	EXPECT(control_ok("remove test"));
	EXPECT_EQ(vendor(), UINT16_MAX);
	machine_set_master(true);
	EXPECT(control_ok("insert test"));
	EXPECT_EQ(vendor(), ARBEL_PCI_VENDOR_MELLANOX);
	EXPECT_EQ(pci_command(machine.pci), 0);
	EXPECT(!control_ok("remove other") && !control_ok("remove") && !control_ok("remove test 1"));
}

static u32 query_firmware(void)
{
	mmio_write(ARBEL_BAR_REGS, HCR_CONTROL, htobe32(ARBEL_HCR_GO | ARBEL_CMD_QUERY_FW));
	return mmio_read(ARBEL_BAR_REGS, HCR_CONTROL) & (ARBEL_HCR_GO | ARBEL_HCR_STATUS);
}

static void commands_fail_dawdle_and_hang(void)
{
	machine_start(&arbel_model);
	EXPECT(control_ok("refuse test 2"));
	EXPECT_EQ(query_firmware(), 0);
	EXPECT_EQ(query_firmware(), FIELD_PREP(ARBEL_HCR_STATUS, ARBEL_STATUS_INTERNAL_ERROR));
	EXPECT_EQ(query_firmware(), 0);

	EXPECT(control_ok("delay test 5"));
	EXPECT_EQ(query_firmware(), ARBEL_HCR_GO);
	run_for(5 * NSEC_PER_MSEC);
	EXPECT(!(mmio_read(ARBEL_BAR_REGS, HCR_CONTROL) & ARBEL_HCR_GO));

	EXPECT(control_ok("hang test"));
	query_firmware();
	run_for(NSEC_PER_SEC);
	EXPECT(mmio_read(ARBEL_BAR_REGS, HCR_CONTROL) & ARBEL_HCR_GO);
	mmio_write(ARBEL_BAR_REGS, ARBEL_REG_RESET, htobe32(ARBEL_RESET_VALUE));
	EXPECT_EQ(query_firmware(), 0);
	expect_violation(NULL);
}

const struct test fault_tests[] = {
	TEST(each_wire_fault_does_its_own_harm, 1),
	TEST(removed_card_reads_as_all_ones, 1),
	TEST(commands_fail_dawdle_and_hang, 1),
	{},
};
