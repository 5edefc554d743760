// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The kernel's registers: which there are, how they start, and who hears of a write. */
#include "models/hfi/chip.h"
#include "record.h"

#define ARCHITECTURE 1
#define MAJOR_REVISION 6
#define NUM_SPEEDS 3

enum access {
	READ_ONLY = BIT(0),
	CLEARS = BIT(1), /* a 1 clears that bit */
	CLEARS_PREVIOUS = BIT(2), /* a 1 clears that bit in the register before */
	SPACED = BIT(3), /* cannot take two writes in a row */
};

/**
 * struct reg - a register, or an array of them
 * @offset: from the start of the BAR, or of a port's part of it
 * @more: how many follow the first
 * @access: see enum access
 * @initial: its value after a reset
 * @bits: those that exist; 0 for all
 * @written: optional; runs once the value is stored
 * @record: if writes go to the command record, their name there
 */
struct reg {
	u32 offset;
	u32 more;
	u32 access;
	u64 initial;
	u64 bits;
	void (*written)(const struct write *write);
	const char *record;
};

static void control_written(const struct write *write)
{
	struct chip *chip = write->chip;

	if (write->value & HFI_CONTROL_RESET) {
		chip_reset(chip);
		pci_config_reset(&chip->pci);
		pci_end_cut_off(&chip->pci);
	} else if (write->old & HFI_CONTROL_FREEZE) {
		pio_resume(chip);
		for (int i = 0; i < HFI_MAX_PORTS; i++)
			work_queue(&chip->ports[i].sdma.work);
	}
}

static void pins_written(const struct write *write)
{
	pins_update(write->chip);
}

static void rcv_control_written(const struct write *write)
{
	struct chip *chip = write->chip;
	unsigned int config = FIELD_GET(HFI_RCV_CONTEXT_CONFIG, write->value);

	if (HFI_CONFIG_CONTEXTS(config) > HFI_MAX_CONTEXTS) {
		violation(&chip->device, "context", "configuration %u", config);
		REG(chip, HFI_REG_RCV_CONTROL) = write->old;
		return;
	}
	REG(chip, HFI_REG_EAGER_COUNT) = HFI_CONFIG_EAGERS(config);
	work_queue(&chip->receive_interrupts);
}

static void port_send_control_written(const struct write *write)
{
	sdma_control_written(write);
	pio_resume(write->chip);
}

#define FIXED(at, value) { .offset = (at), .access = READ_ONLY, .initial = (value) }
#define ARRAY(at, count) .offset = (at), .more = (count) - 1
#define PAIR(large, small) ((u64)(large) << 32 | (small))
#define ADDRESS(bits, align) (GENMASK_ULL((bits) - 1, 0) & -(u64)(align))
#define NUM_EAGERS (HFI_KERNEL_EAGERS + 4 * HFI_CONFIG_EAGERS(0))
#define NUM_TIDS (HFI_MAX_CONTEXTS * HFI_TIDS)
#define NUM_TX_ENTRIES (NUM_SPEEDS * HFI_TX_TABLE_ENTRIES)
#define ALL_FEATURES GENMASK(5, 0)

static const struct reg chip_regs[] = {
	{ .offset = HFI_REG_SCRATCH },
	{ .offset = HFI_REG_INT_CLEAR, .access = CLEARS_PREVIOUS, .written = irq_clear_written },
	{ .offset = HFI_REG_INT_STATUS, .access = READ_ONLY },
	{ .offset = HFI_REG_INT_MASK },
	{ ARRAY(HFI_REG_INT_REDIRECT(0), HFI_REDIRECT_REGS) },
	{ .offset = HFI_REG_INT_GRANTED, .access = CLEARS, .written = irq_granted_written },
	{ .offset = HFI_REG_VECTOR_CLEAR, .access = CLEARS, .written = vector_clear_written },
	{ .offset = HFI_REG_ERR_MASK },
	FIXED(HFI_REG_ERR_STATUS, HFI_ERR_RESET),
	{ .offset = HFI_REG_ERR_CLEAR, .access = CLEARS_PREVIOUS },
	{ .offset = HFI_REG_HWERR_MASK },
	FIXED(HFI_REG_HWERR_STATUS, 0),
	{ .offset = HFI_REG_HWERR_CLEAR, .access = CLEARS_PREVIOUS },
	{ .offset = HFI_REG_CONTROL, .written = control_written },
	{ .offset = HFI_REG_DIAG_CONTROL },

	FIXED(HFI_REG_REVISION, 0),
	FIXED(HFI_REG_PAGE_ALIGN, HFI_PIO_SMALL_STRIDE),
	FIXED(HFI_REG_CONTEXT_COUNT, HFI_MAX_CONTEXTS),
	FIXED(HFI_REG_COUNTER_BASE, HFI_REG_COUNTER(0)),
	FIXED(HFI_REG_USER_BASE, HFI_USER_BASE(0)),
	FIXED(HFI_REG_TID_BASE, HFI_REG_TID(0, 0)),
	FIXED(HFI_REG_TID_COUNT, HFI_TIDS),
	FIXED(HFI_REG_EAGER_BASE, HFI_REG_EAGER(0)),
	FIXED(HFI_REG_EAGER_COUNT, HFI_CONFIG_EAGERS(0)),
	FIXED(HFI_REG_PIO_BASE, PAIR(HFI_PIO_LARGE_BASE, HFI_PIO_SMALL_BASE)),
	FIXED(HFI_REG_PIO_SIZE, PAIR(HFI_PIO_LARGE_SIZE, HFI_PIO_SMALL_SIZE)),
	FIXED(HFI_REG_PIO_COUNT, PAIR(HFI_PIO_LARGE_COUNT, HFI_PIO_SMALL_COUNT)),
	FIXED(HFI_REG_ACTIVE_FEATURES, ALL_FEATURES),

	FIXED(HFI_REG_EXT_STATUS, HFI_EXT_SELF_TEST_DONE),
	{ .offset = HFI_REG_EXT_CONTROL, .written = pins_written },
	{ .offset = HFI_REG_GPIO_OUT, .written = pins_written },
	{ .offset = HFI_REG_GPIO_MASK },
	FIXED(HFI_REG_GPIO_STATUS, 0),
	{ .offset = HFI_REG_GPIO_CLEAR, .access = CLEARS_PREVIOUS },
	{ .offset = HFI_REG_AHB_CONTROL },
	{ .offset = HFI_REG_AHB_TRANSACTION, .initial = HFI_AHB_READY, .written = ahb_written },

	{ .offset = HFI_REG_RCV_CONTROL, .written = rcv_control_written },
	{ .offset = HFI_REG_HEADER_SIZE, .bits = UINT8_MAX },
	{ .offset = HFI_REG_HEADER_COUNT, .bits = UINT16_MAX },
	{ .offset = HFI_REG_HEADER_ENTRY_SIZE, .bits = UINT8_MAX },
	{ ARRAY(HFI_REG_HEADER_ADDR(0), HFI_MAX_CONTEXTS), .bits = ADDRESS(HFI_DMA_BITS, 4) },
	{ ARRAY(HFI_REG_HEADER_TAIL_ADDR(0), HFI_MAX_CONTEXTS), .bits = ADDRESS(HFI_DMA_BITS, 4) },
	{ ARRAY(HFI_REG_RCV_TIMEOUT(0), HFI_MAX_CONTEXTS), .bits = HFI_RCV_TIMEOUT },
	{ ARRAY(HFI_REG_EAGER(0), NUM_EAGERS), .bits = HFI_BUFFER_SIZE | HFI_BUFFER_ADDR },
	{ ARRAY(HFI_REG_TID(0, 0), NUM_TIDS), .bits = HFI_BUFFER_SIZE | HFI_BUFFER_ADDR },

	{ .offset = HFI_REG_SEND_CONTROL, .access = SPACED, .written = send_control_written },
	{ .offset = HFI_REG_AVAIL_ADDR, .bits = ADDRESS(HFI_DMA_BITS, HFI_AVAIL_SIZE) },
	{ ARRAY(HFI_REG_AVAIL(0), HFI_AVAIL_WORDS), .access = READ_ONLY },
	{ ARRAY(HFI_REG_PIO_ERROR(0), HFI_PIO_BITMAP_REGS), .access = CLEARS },
	{ ARRAY(HFI_REG_PIO_CHECK(0), HFI_PIO_BITMAP_REGS) },
	{ ARRAY(HFI_REG_PIO_NO_GRH(0), HFI_PIO_BITMAP_REGS) },
	{ ARRAY(HFI_REG_PIO_ALLOW_VERBS(0), HFI_PIO_BITMAP_REGS) },
	{ ARRAY(HFI_REG_COUNTER(0), HFI_CNT_FLOW_DROPS + 1), .access = READ_ONLY },
};

static void counter_written(const struct write *write)
{
	if (!(REG(write->chip, HFI_REG_DIAG_CONTROL) & HFI_DIAG_WRITE_COUNTERS))
		PORT_COUNTER(write->port, write->n) = write->old;
}

static const struct reg port_regs[] = {
	{ .offset = HFI_PORT_REG_SDMA_TAIL, .bits = HFI_SDMA_INDEX, .written = sdma_tail_written },
	{ .offset = HFI_PORT_REG_SDMA_HEAD, .access = READ_ONLY },
	{ .offset = HFI_PORT_REG_SDMA_HEAD_ADDR, .bits = ADDRESS(48, 1) },
	{ .offset = HFI_PORT_REG_SDMA_BASE, .bits = ADDRESS(48, 1) },
	{ .offset = HFI_PORT_REG_SDMA_RING, .written = sdma_ring_written },
	{ .offset = HFI_PORT_REG_SDMA_IDLE_RELOAD, .bits = UINT16_MAX },
	{ .offset = HFI_PORT_REG_SDMA_PROGRESS, .bits = UINT16_MAX },
	{ .offset = HFI_PORT_REG_SDMA_PRIORITY },
	{ .offset = HFI_PORT_REG_SDMA_STATUS, .access = READ_ONLY },
	{ ARRAY(HFI_PORT_REG_SDMA_BUFFERS(0), HFI_PIO_BITMAP_REGS) },
	{ .offset = HFI_PORT_REG_SEND_CONTROL,
	  .access = SPACED,
	  .written = port_send_control_written },
	{ .offset = HFI_PORT_REG_CHECK_SYMPTOM },
	{ .offset = HFI_PORT_REG_CHECK_CONTROL },
	{ .offset = HFI_PORT_REG_SLID_MASK, .bits = UINT16_MAX },
	{ .offset = HFI_PORT_REG_SLID, .bits = UINT16_MAX },
	{ .offset = HFI_PORT_REG_VL_HIGH_LIMIT, .bits = UINT8_MAX },
	{ ARRAY(HFI_PORT_REG_VL_LOW(0), HFI_VL_TABLE_ENTRIES),
	  .bits = HFI_VL_ENTRY_VL | HFI_VL_ENTRY_WEIGHT },
	{ ARRAY(HFI_PORT_REG_VL_HIGH(0), HFI_VL_TABLE_ENTRIES),
	  .bits = HFI_VL_ENTRY_VL | HFI_VL_ENTRY_WEIGHT },

	{ .offset = HFI_PORT_REG_ERR_MASK },
	FIXED(HFI_PORT_REG_ERR_STATUS, 0),
	{ .offset = HFI_PORT_REG_ERR_CLEAR, .access = CLEARS_PREVIOUS },
	FIXED(HFI_PORT_REG_COUNTER_BASE, 0),
	{ ARRAY(HFI_PORT_REG_COUNTER(0), HFI_PCNT_SAMPLE_TX_WAIT + 1), .written = counter_written },
	FIXED(HFI_PORT_REG_SAMPLE_STATUS, 0),
	{ .offset = HFI_PORT_REG_SAMPLE_START, .written = sample_start_written },
	{ .offset = HFI_PORT_REG_SAMPLE_INTERVAL },

	{ .offset = HFI_PORT_REG_RCV_CONTROL, .written = port_rcv_control_written },
	{ .offset = HFI_PORT_REG_PSM_QP, .bits = TP_MULTICAST_QPN },
	{ ARRAY(HFI_PORT_REG_QP_MAP(0), DIV_ROUND_UP(HFI_QP_MAP_ENTRIES, HFI_QP_MAPS_PER_REG)) },
	{ .offset = HFI_PORT_REG_MULTICAST_CONTEXT, .bits = BIT(HFI_QP_MAP_BITS) - 1 },
	{ .offset = HFI_PORT_REG_PKEYS },
	{ .offset = HFI_PORT_REG_LED_BLINK },

	FIXED(HFI_PORT_REG_LINK_STATUS, HFI_TRAIN_POLL_ACTIVE),
	{ .offset = HFI_PORT_REG_LINK_STATUS_B, .access = CLEARS },
	{ .offset = HFI_PORT_REG_LINK_A,
	  .access = SPACED,
	  .written = link_a_written,
	  .record = "LINK_A" },
	{ .offset = HFI_PORT_REG_LINK_B,
	  .access = SPACED,
	  .initial = 0x305ff,
	  .written = link_b_written,
	  .record = "LINK_B" },
	{ .offset = HFI_PORT_REG_LINK_C, .initial = 0x301, .record = "LINK_C" },
	{ .offset = HFI_PORT_REG_HEARTBEAT_GUID, .record = "HEARTBEAT_GUID" },
	{ .offset = HFI_PORT_REG_LINK_TEST, .written = link_test_written, .record = "LINK_TEST" },
	{ .offset = HFI_PORT_REG_LINK_MODE, .record = "LINK_MODE" },
	{ .offset = HFI_PORT_REG_PCS,
	  .initial = HFI_PCS_RESET,
	  .written = pcs_written,
	  .record = "PCS" },
	{ .offset = HFI_PORT_REG_SERDES, .initial = 0xffa00f, .record = "SERDES_CONTROL" },
	{ .offset = HFI_PORT_REG_TX_OVERRIDE, .record = "TX_OVERRIDE" },
	{ ARRAY(HFI_PORT_REG_CREDITS(0), IB_VL_MANAGEMENT + 1), .bits = HFI_CREDITS,
	  .record = "CREDITS" },
	{ ARRAY(HFI_PORT_REG_ADAPT_OFF(0), 2 * NUM_SPEEDS), .record = "ADAPT_OFF" },
	{ ARRAY(HFI_PORT_REG_TX_TABLE(0, 0), NUM_TX_ENTRIES), .access = SPACED,
	  .record = "TX_TABLE" },
};

static bool holds(const struct reg *reg, u64 offset)
{
	return (offset - reg->offset) / sizeof(u64) <= reg->more;
}

/* Finds the register at @offset, and fills in where it is. */
static const struct reg *find(struct chip *chip, u64 offset, struct write *where)
{
	*where = (struct write){ .chip = chip };
	for (size_t i = 0; i < ARRAY_SIZE(chip_regs); i++) {
		where->n = (offset - chip_regs[i].offset) / sizeof(u64);
		if (holds(&chip_regs[i], offset))
			return &chip_regs[i];
	}

	for (int port = 0; port < HFI_MAX_PORTS; port++) {
		u64 local = offset - HFI_PORT_BASE(port);

		where->port = &chip->ports[port];
		for (size_t i = 0; i < ARRAY_SIZE(port_regs); i++) {
			where->n = (local - port_regs[i].offset) / sizeof(u64);
			if (holds(&port_regs[i], local))
				return &port_regs[i];
		}
	}

	violation(&chip->device, "register", "there is none at %#" PRIx64, offset);
	chip_error(chip, HFI_ERR_BAD_ADDRESS);
	return NULL;
}

void registers_reset(struct chip *chip)
{
	memset(chip->regs, 0, sizeof(chip->regs));
	for (size_t i = 0; i < ARRAY_SIZE(chip_regs); i++)
		REG(chip, chip_regs[i].offset) = chip_regs[i].initial;

	for (struct port *port = chip->ports; port < chip->ports + HFI_MAX_PORTS; port++) {
		for (size_t i = 0; i < ARRAY_SIZE(port_regs); i++)
			PORT_REG(port, port_regs[i].offset) = port_regs[i].initial;
		PORT_REG(port, HFI_PORT_REG_COUNTER_BASE) =
			HFI_PORT_BASE(port->index) + HFI_PORT_REG_COUNTER(0);
	}
}

u64 register_read(struct chip *chip, u64 offset)
{
	struct write where;
	const struct reg *reg = find(chip, offset, &where);

	if (!reg)
		return 0;
	if (offset == HFI_REG_REVISION)
		return FIELD_PREP(HFI_REVISION_BOARD, chip->board) |
		       FIELD_PREP(HFI_REVISION_SOFTWARE, HFI_SOFTWARE_VERSION) |
		       FIELD_PREP(HFI_REVISION_ARCH, ARCHITECTURE) |
		       FIELD_PREP(HFI_REVISION_MAJOR, MAJOR_REVISION) | chip->minor_revision;
	if (where.port && reg->offset == HFI_PORT_REG_SDMA_STATUS)
		return sdma_status(where.port);
	if (where.port && reg->offset == HFI_PORT_REG_SAMPLE_STATUS)
		return sample_status(where.port);
	return REG(chip, offset);
}

static void record_write(const struct reg *reg, const struct write *write)
{
	static const struct record_field fields[] = {
		{ .name = "value", .size = sizeof(__le64), .little_endian = true },
		{},
	};
	__le64 value = htole64(write->value);
	struct record_command command = {
		.name = reg->record,
		.op_modifier = write->port->index,
		.in_modifier = write->n,
		.fields = fields,
		.input = &value,
		.input_len = sizeof(value),
	};

	record_command(&write->chip->device, &command);
}

void register_write(struct chip *chip, u64 offset, u64 value)
{
	struct write write;
	const struct reg *reg = find(chip, offset, &write);

	if (!reg)
		return;
	if (reg->access & READ_ONLY) {
		violation(&chip->device, "register", "%#" PRIx64 " is read-only", offset);
		return;
	}
	if (reg->access & SPACED &&
	    (chip->last_written - offset + write.n * sizeof(u64)) / sizeof(u64) <= reg->more)
		violation(&chip->device, "back-to-back", "second write in a row, to %#" PRIx64,
			  offset);

	write.old = REG(chip, offset);
	write.value = reg->bits ? value & reg->bits : value;
	if (reg->access & CLEARS_PREVIOUS)
		REG(chip, offset - sizeof(u64)) &= ~value;
	else
		REG(chip, offset) = reg->access & CLEARS ? write.old & ~value : write.value;

	if (reg->record)
		record_write(reg, &write);
	if (reg->written)
		reg->written(&write);
	irq_update(chip);
}
