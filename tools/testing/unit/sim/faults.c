// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The faults that every model shares: those of the wire, of the slot and of commands. */
#include <stdio.h>
#include <unistd.h>

#include <weft/hw/arbel_cmd.h>
#include <weft/hw/arbel_regs.h>

#include "control/control.h"
#include "fabric/wire_faults.h"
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

static void each_wire_fault_has_only_its_own_effect(void)
{
	for (int fault = WIRE_LOSS; fault <= WIRE_CORRUPTION; fault++) {
		unsigned int harm[WIRE_CORRUPTION + 1] = {};
		struct tally tally = {};

		wire_fault_set(fault, 0.1);
		for (u32 number = 0; number < PACKETS; number++) {
			struct packet *packet = packet_alloc(sizeof(struct numbered));

			*(struct numbered *)packet->data = (struct numbered){ number, 0 };
			wire_deliver(packet, count, &tally);
		}
		run_for(NSEC_PER_MSEC);
		wire_fault_set(fault, 0);

		for (u32 number = 0; number < PACKETS; number++) {
			harm[WIRE_LOSS] += !tally.copies[number];
			harm[WIRE_DUPLICATION] += tally.copies[number] > 1;
		}
		harm[WIRE_REORDERING] = tally.overtaken;
		harm[WIRE_CORRUPTION] = tally.corrupt;
		for (int kind = WIRE_LOSS; kind <= WIRE_CORRUPTION; kind++)
			EXPECT(kind == fault ? about_a_tenth(harm[kind]) : !harm[kind]);
	}
	EXPECT(!control_ok("reorder 101") && !control_ok("duplicate") &&
	       !control_ok("corrupt 1 2"));
}

static u32 vendor(void)
{
	__le16 id;

	pci_config_read(machine.pci, PCI_VENDOR_ID, (u8 *)&id, sizeof(id));
	return le16toh(id);
}

static void removed_card_reads_as_all_ones(void)
{
	machine_start("arbel");
	EXPECT(control_ok("remove test"));
	EXPECT_EQ(vendor(), UINT16_MAX);
	machine_set_master(true);
	EXPECT(control_ok("insert test"));
	EXPECT_EQ(vendor(), ARBEL_PCI_VENDOR_MELLANOX);
	EXPECT_EQ(pci_command(machine.pci), 0);
	EXPECT(!control_ok("remove other") && !control_ok("remove") &&
	       !control_ok("remove test 1"));
}

static u32 query_firmware(void)
{
	mmio_write(ARBEL_BAR_REGS, HCR_CONTROL, htobe32(ARBEL_HCR_GO | ARBEL_CMD_QUERY_FW));
	return mmio_read(ARBEL_BAR_REGS, HCR_CONTROL) & (ARBEL_HCR_GO | ARBEL_HCR_STATUS);
}

static void commands_fail_are_delayed_and_hang(void)
{
	machine_start("arbel");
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

/* Runs a line, and returns its answer or its error, which last until the next call. */
static const char *answer(const char *command)
{
	static char text[8192];
	const char *error;
	char line[256];
	int ends[2];
	ssize_t len;

	snprintf(line, sizeof(line), "%s", command);
	EXPECT(!pipe(ends));
	error = control_run(ends[1], line);
	close(ends[1]);
	len = read(ends[0], text, sizeof(text) - 1);
	close(ends[0]);
	EXPECT(len >= 0);
	text[len] = '\0';
	return error ? error : text;
}

#define EXPECT_ANSWER(command, text) EXPECT(!strcmp(answer(command), text))

/* Each device has its model's name. */
static void create_every_model(void)
{
	struct device settings = {};

	SLIST_FOREACH(settings.model, &models, entry) {
		settings.name = settings.model->name;
		settings.model->create(&settings);
		settings.index++;
	}
}

static void each_model_lists_its_faults(void)
{
	const char *arbel =
		"dead-vectors delay explicit-acks few-eqs flood hang refuse room small-pages\n";
	const char *hfi = "blocking board delay ieth-payload revision small-buffers stall\n";

	create_every_model();
	EXPECT_ANSWER("faults arbel", arbel);
	EXPECT_ANSWER("faults sinai", arbel);
	EXPECT_ANSWER("faults cdma", "delay hang refuse room stall status\n");
	EXPECT_ANSWER("faults hfi", hfi);
	EXPECT_ANSWER("faults hfi-dual", hfi);
	EXPECT_ANSWER("faults ionic",
		      "announce delay flood hang hiccup refuse restart room stall vectors wedge\n");
	EXPECT_ANSWER(
		"faults ionic-v1",
		"miss announce delay flood hang hiccup refuse restart room stall vectors wedge\n");
	EXPECT_ANSWER("faults other", "no such device");
}

static void wrong_fault_commands_say_why(void)
{
	create_every_model();
	EXPECT_ANSWER("miss ionic 1", "the model ionic has no fault 'miss'");
	EXPECT_ANSWER("refuse hfi 1", "the model hfi has no fault 'refuse'");
	EXPECT_ANSWER("hang other", "no such device");
	EXPECT_ANSWER("status", "usage: status NAME STATUS SUBSTATUS");
	EXPECT_ANSWER("hang arbel 1", "usage: hang NAME");
	EXPECT_ANSWER("delay arbel", "usage: delay NAME MS, with MS from 0 to 1000000");
	EXPECT_ANSWER("vectors ionic 33", "usage: vectors NAME COUNT, with COUNT from 0 to 32");
	EXPECT_ANSWER("status cdma 0 0", "the status and substatus cannot both be 0");
	EXPECT_ANSWER("explode arbel", "unknown command; try help");
	EXPECT(!control_ok("room cdma 128") && !control_ok("room cdma 300"));
	EXPECT(!device_find("arbel")->hung && !device_find("cdma")->queue_limit);
}

static void help_lists_each_command_once(void)
{
	static const char *const names[] = {
		"link",	   "degrade", "move",	"replies",  "loss",	   "duplicate", "reorder",
		"corrupt", "garble",  "fatal",	"remove",   "insert",	   "mute",	"spurious",
		"wild",	   "refuse",  "room",	"delay",    "hang",	   "restart",	"miss",
		"stall",   "vectors", "status", "board",    "revision",	   "census",	"effort",
		"faults",  "clock",   "mark",	"tolerate", "small-pages",
	};
	const char *help = answer("help");

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		size_t len = strlen(names[i]);
		unsigned int count = 0;

		for (const char *line = help; *line; line = strchr(line, '\n') + 1)
			count += !strncmp(line, names[i], len) && line[len] == ' ';
		EXPECT_EQ(count, 1);
	}
}

static const struct unit_test tests[] = {
	TEST(each_wire_fault_has_only_its_own_effect, 1),
	TEST(removed_card_reads_as_all_ones, 1),
	TEST(commands_fail_are_delayed_and_hang, 1),
	TEST(each_model_lists_its_faults, 1),
	TEST(wrong_fault_commands_say_why, 1),
	TEST(help_lists_each_command_once, 1),
	{},
};
TEST_SUITE(tests);
