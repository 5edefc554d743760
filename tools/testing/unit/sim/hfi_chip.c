// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The TrueScale model's registers, board, link and interrupts. */
#include "fabric/ib_switch.h"
#include "hfi_host.h"

static void line(u16 pin, bool high)
{
	u64 output = FIELD_PREP(HFI_EXT_OUTPUT_ENABLE, pin);

	update(HFI_REG_EXT_CONTROL, output, high ? 0 : output);
}

static u16 pins(void)
{
	return FIELD_GET(HFI_EXT_PINS, get(HFI_REG_EXT_STATUS));
}

static bool i2c_bit(bool out)
{
	bool in;

	line(HFI_GPIO_SDA, out);
	line(HFI_GPIO_SCL, true);
	in = pins() & HFI_GPIO_SDA;
	line(HFI_GPIO_SCL, false);
	return in;
}

static u8 i2c_byte(u8 out)
{
	u8 in = 0;

	for (int bit = 7; bit >= 0; bit--)
		in = in << 1 | i2c_bit(out & BIT(bit));
	return in;
}

static bool i2c_send(u8 byte)
{
	i2c_byte(byte);
	return !i2c_bit(true);
}

static bool i2c_start(u8 address, bool read)
{
	line(HFI_GPIO_SDA, true);
	line(HFI_GPIO_SCL, true);
	line(HFI_GPIO_SDA, false);
	line(HFI_GPIO_SCL, false);
	return i2c_send(address << 1 | read);
}

static bool i2c_read(u8 address, u8 offset, void *buf, size_t len)
{
	if (!i2c_start(address, false) || !i2c_send(offset) || !i2c_start(address, true))
		return false;
	for (size_t i = 0; i < len; i++) {
		((u8 *)buf)[i] = i2c_byte(UINT8_MAX);
		i2c_bit(i == len - 1);
	}
	return true;
}

static void hfi_eeprom_holds_the_guid(void)
{
	__be64 guid = htobe64(IB_ADAPTER_GUID(0));
	struct hfi_eeprom eeprom;
	u8 sum = 0;

	chip_start();
	EXPECT(i2c_read(HFI_I2C_EEPROM, 0, &eeprom, sizeof(eeprom)));
	EXPECT(!memcmp(eeprom.guid, &guid, sizeof(guid)));
	for (int i = 0; i < eeprom.length; i++)
		sum += ((u8 *)&eeprom)[i];
	EXPECT_EQ(sum, UINT8_MAX);
	EXPECT(!i2c_start(HFI_I2C_EEPROM + 1, false));
	expect_violation(NULL);
}

static void hfi_cable_answers_when_present_and_selected(void)
{
	const u16 present = HFI_GPIO_QSFP_PRESENT_N(0);
	char vendor[8];

	chip_start();
	EXPECT(!i2c_read(HFI_I2C_QSFP, 148, vendor, sizeof(vendor)));
	line(HFI_GPIO_QSFP_SELECT_N(0), false);
	EXPECT(i2c_read(HFI_I2C_QSFP, 148, vendor, sizeof(vendor)));
	EXPECT(!memcmp(vendor, "weft-sim", sizeof(vendor)));

	put(HFI_REG_GPIO_MASK, present);
	EXPECT(!(take(HFI_REG_GPIO_STATUS) & present));
	update(HFI_REG_EXT_CONTROL, 0, FIELD_PREP(HFI_EXT_INVERT, present));
	EXPECT(take(HFI_REG_GPIO_STATUS) & present);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_GPIO);

	EXPECT(control_ok("link test 1 down"));
	EXPECT(pins() & present);
	EXPECT(!i2c_read(HFI_I2C_QSFP, 148, vendor, sizeof(vendor)));
	EXPECT_EQ(get(HFI_REG_INT_STATUS), 0);
	EXPECT(control_ok("link test 1 up"));
	EXPECT_EQ(get(HFI_REG_INT_STATUS), HFI_INT_GPIO);
	expect_violation(NULL);
}

static void hfi_reports_another_board(void)
{
	chip_start();
	EXPECT_EQ(get(HFI_REG_REVISION), 0x202010602);
	EXPECT(control_ok("board test %u", HFI_BOARD_QMH7342) && control_ok("revision test 1"));
	EXPECT(!control_ok("board test 256"));
	put(HFI_REG_CONTROL, HFI_CONTROL_RESET);
	EXPECT_EQ(get(HFI_REG_REVISION), 0x602010601);
}

static void command(u64 field, unsigned int value)
{
	update(PORT(HFI_PORT_REG_LINK_A), 0, FIELD_PREP(field, value));
}

static void expect_link(u64 status, bool interrupt)
{
	EXPECT_EQ(get(PORT(HFI_PORT_REG_LINK_STATUS)), status);
	EXPECT_EQ(take(PORT(HFI_PORT_REG_ERR_STATUS)), interrupt ? HFI_PERR_LINK_CHANGED : 0);
}

static u64 up(enum hfi_link_state state)
{
	return HFI_TRAIN_UP | FIELD_PREP(HFI_LINK_STATE, state) | HFI_LINK_4X | HFI_LINK_QDR;
}

static void hfi_link_follows_its_commands(void)
{
	chip_start();
	calibrate();
	give_credits();
	enable_link();
	expect_link(up(HFI_STATE_INIT), true);
	command(HFI_LINK_A_STATE_COMMAND, HFI_GO_ACTIVE);
	expect_link(up(HFI_STATE_INIT), false);
	command(HFI_LINK_A_STATE_COMMAND, HFI_GO_ARMED);
	expect_link(up(HFI_STATE_ARMED), true);
	command(HFI_LINK_A_STATE_COMMAND, HFI_GO_ACTIVE);
	expect_link(up(HFI_STATE_ACTIVE), true);

	command(HFI_LINK_A_TRAIN_COMMAND, HFI_GO_DISABLED);
	run_for(IDLE_NS);
	expect_link(HFI_TRAIN_DISABLED, true);
	EXPECT_EQ(neighbour.node.ports[1].state, IB_PORT_DOWN);

	update(PORT(HFI_PORT_REG_LINK_B), HFI_LINK_B_WIDTH | HFI_LINK_B_SPEEDS,
	       FIELD_PREP(HFI_LINK_B_SPEEDS, IB_SPEED_DDR));
	update(PORT(HFI_PORT_REG_LINK_A), 0, HFI_LINK_A_QUIET);
	command(HFI_LINK_A_TRAIN_COMMAND, HFI_GO_SLEEP);
	expect_link(HFI_TRAIN_SLEEP_QUIET, false);
	run_for(IDLE_NS);
	expect_link(HFI_TRAIN_UP | FIELD_PREP(HFI_LINK_STATE, HFI_STATE_INIT) | HFI_LINK_DDR, true);
	expect_violation(NULL);
}

static void hfi_pcs_reset_revives_a_disabled_link(void)
{
	driver_start();
	command(HFI_LINK_A_TRAIN_COMMAND, HFI_GO_DISABLED);
	put(PORT(HFI_PORT_REG_PCS), HFI_PCS_RESET);
	run_for(IDLE_NS);
	EXPECT_EQ(neighbour.node.ports[1].state, IB_PORT_DOWN);
	put(PORT(HFI_PORT_REG_PCS), 0);
	run_for(IDLE_NS);
	expect_link(up(HFI_STATE_INIT), true);
}

static void enable_msix(void)
{
	u8 at = machine.pci->config[PCI_CAPABILITY_LIST], flags = PCI_MSIX_FLAGS_ENABLE >> 8;

	while (machine.pci->config[at] != PCI_CAP_ID_MSIX)
		at = machine.pci->config[at + PCI_CAP_LIST_NEXT];
	pci_config_write(machine.pci, at + PCI_MSIX_FLAGS + 1, &flags, 1);
}

static void hfi_interrupts_go_where_they_are_sent(void)
{
	const unsigned int source = __builtin_ctzll(HFI_INT_PIO_AVAIL), vector = 19;

	driver_start();
	put(HFI_REG_INT_MASK, HFI_INT_PIO_AVAIL);
	update(HFI_REG_SEND_CONTROL, 0, HFI_SEND_AVAIL_INTERRUPT);
	EXPECT(machine.intx);
	take(HFI_REG_INT_STATUS);
	EXPECT(!machine.intx);

	enable_msix();
	put(HFI_REG_INT_REDIRECT(source / HFI_REDIRECTS_PER_REG),
	    (u64)vector << source % HFI_REDIRECTS_PER_REG * HFI_REDIRECT_BITS);
	for (int i = 0; i < 2; i++)
		EXPECT(pio_send(KERNEL_BUFFER, verbs_packet(OUR_LID, TP_SEND_ONLY, 0), 0));
	EXPECT_EQ(machine.interrupts[vector], 1);
	put(HFI_REG_INT_CLEAR, 0);
	EXPECT_EQ(machine.interrupts[vector], 1);
	EXPECT_EQ(get(HFI_REG_INT_GRANTED), BIT(vector));
	put(HFI_REG_INT_GRANTED, BIT(vector));
	EXPECT_EQ(machine.interrupts[vector], 2);
	put(HFI_REG_VECTOR_CLEAR, BIT(vector));
	EXPECT_EQ(get(HFI_REG_INT_GRANTED), 0);
	EXPECT_EQ(machine.interrupts[vector], 2);
	EXPECT(!machine.intx && !machine.interrupts[0]);
}

static void hfi_freeze_holds_packets_until_the_thaw(void)
{
	driver_start();
	put(HFI_REG_HWERR_MASK, UINT64_MAX);
	EXPECT(control_ok("fatal test"));
	EXPECT(get(HFI_REG_CONTROL) & HFI_CONTROL_FREEZE);
	EXPECT_EQ(take(HFI_REG_HWERR_STATUS), HFI_HWERR_MEMORY);
	EXPECT_EQ(take(HFI_REG_ERR_STATUS), HFI_ERR_HARDWARE);
	EXPECT_EQ(take(HFI_REG_INT_STATUS), HFI_INT_ERROR);

	EXPECT(!pio_send(KERNEL_BUFFER, verbs_packet(OUR_LID, TP_SEND_ONLY, 8), 0));
	put(HFI_REG_CONTROL, 0);
	run_for(IDLE_NS);
	EXPECT_EQ(neighbour.received, 1);

	put(HFI_REG_CONTROL, HFI_CONTROL_RESET);
	EXPECT_EQ(get(HFI_REG_ERR_STATUS), HFI_ERR_RESET);
	EXPECT_EQ(neighbour.node.ports[1].state, IB_PORT_DOWN);
	expect_violation(NULL);
}

static void unknown_register(void)
{
	get(HFI_REG_ACTIVE_FEATURES + sizeof(u64));
}

static void read_only_register(void)
{
	put(HFI_REG_INT_STATUS, 0);
}

static void half_a_register(void)
{
	mmio_write(HFI_BAR, HFI_REG_SCRATCH, 0);
}

static void unspaced_control(void)
{
	put(HFI_REG_SEND_CONTROL, 0);
	put(HFI_REG_SEND_CONTROL, 0);
}

static void unspaced_table(void)
{
	put(PORT(HFI_PORT_REG_TX_TABLE(2, 0)), 0);
	put(PORT(HFI_PORT_REG_TX_TABLE(0, 1)), 0);
}

static void clock_driven_high(void)
{
	put(HFI_REG_GPIO_OUT, HFI_GPIO_SCL);
	line(HFI_GPIO_SCL, false);
}

static void two_cables_selected(void)
{
	line(HFI_GPIO_QSFP_SELECT_N(0) | HFI_GPIO_QSFP_SELECT_N(1), false);
	i2c_start(HFI_I2C_QSFP, true);
}

static void eeprom_written(void)
{
	EXPECT(i2c_start(HFI_I2C_EEPROM, false) && i2c_send(0) && i2c_send(0));
}

static void ahb_not_acquired(void)
{
	put(HFI_REG_AHB_TRANSACTION, 0);
}

static void no_calibration(void)
{
	give_credits();
	enable_link();
}

static void no_credits(void)
{
	calibrate();
	enable_link();
}

static void too_many_credits(void)
{
	put(HFI_PORT_BASE(1) + HFI_PORT_REG_CREDITS(0), 1);
	give_credits();
}

static void context_without_queue(void)
{
	put(PORT(HFI_PORT_REG_RCV_CONTROL), HFI_PRCV_CONTEXT(0));
}

static void context_on_both_ports(void)
{
	open_context(USER);
	put(HFI_PORT_BASE(1) + HFI_PORT_REG_RCV_CONTROL, HFI_PRCV_CONTEXT(USER));
}

static void context_beyond_the_configuration(void)
{
	open_context(HFI_CONFIG_CONTEXTS(0));
}

static void no_such_buffer_disarmed(void)
{
	disarm(HFI_PIO_BUFFERS);
}

static void hfi_reports_a_drivers_mistakes(void)
{
	static const struct {
		void (*commit)(void);
		const char *kind;
	} mistakes[] = {
		{ unknown_register, "register" },
		{ read_only_register, "register" },
		{ half_a_register, "register" },
		{ unspaced_control, "back-to-back" },
		{ unspaced_table, "back-to-back" },
		{ clock_driven_high, "i2c" },
		{ two_cables_selected, "i2c" },
		{ eeprom_written, "i2c" },
		{ ahb_not_acquired, "ahb" },
		{ no_calibration, "link-unprepared" },
		{ no_credits, "link-unprepared" },
		{ too_many_credits, "credits" },
		{ context_without_queue, "context" },
		{ context_on_both_ports, "context" },
		{ context_beyond_the_configuration, "context" },
		{ no_such_buffer_disarmed, "pio-buffer" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(mistakes); i++) {
		chip_start();
		mistakes[i].commit();
		expect_violation(mistakes[i].kind);
	}
}

static void hfi_cut_off_excuses_only_failed_dma(void)
{
	driver_start();
	machine_set_master(false);
	pio_send(KERNEL_BUFFER, verbs_packet(OUR_LID, TP_SEND_ONLY, 8), 0);
	expect_violation(NULL);
	EXPECT_EQ(times_logged("cut off: test: dma-without-bus-master: "), 1);
	read_only_register();
	expect_violation("register");

	driver_start();
	expect_reset_needed();
}

static const struct unit_test tests[] = {
	TEST(hfi_eeprom_holds_the_guid, 1),
	TEST(hfi_cable_answers_when_present_and_selected, 1),
	TEST(hfi_reports_another_board, 1),
	TEST(hfi_link_follows_its_commands, 1),
	TEST(hfi_pcs_reset_revives_a_disabled_link, 1),
	TEST(hfi_interrupts_go_where_they_are_sent, 1),
	TEST(hfi_freeze_holds_packets_until_the_thaw, 1),
	TEST(hfi_reports_a_drivers_mistakes, 1),
	TEST(hfi_cut_off_excuses_only_failed_dma, 1),
	{},
};
TEST_SUITE(tests);
