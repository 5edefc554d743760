// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which registers there are. One with no function here is only stored. */
#include "models/opa/chip.h"

#define REVISION_MAJOR 7
#define REVISION_B1 0x11

struct reg {
	u32 offset;
	u32 words; /* in a row; 0 is 1 */
	u32 banks; /* or 0 if there is only one */
	bool read_only;
	opa_read_fn *read;
	opa_write_fn *written;
};

static void clear_errors(const struct opa_write *write)
{
	u32 errors =
		write->offset == OPA_8051_ERR_CLEAR ? OPA_8051_ERR : write->offset - OPA_ERR_CLEAR;

	REG(write->chip, write->offset) = 0;
	REG(write->chip, errors) &= ~write->value;
}

static void clear_ones(const struct opa_write *write)
{
	REG(write->chip, write->offset) = write->old & ~write->value;
}

/* The SerDes have no firmware, so every request succeeds and reads zero. */
static u64 sbus_result_read(struct opa_chip *chip, unsigned int index)
{
	bool executing = REG(chip, OPA_SBUS_EXECUTE) & OPA_SBUS_EXECUTE_GO;

	return FIELD_PREP(OPA_SBUS_RESULT_CODE, OPA_SBUS_READ_COMPLETE) |
	       (executing ? OPA_SBUS_RESULT_DONE : 0);
}

static void rcv_control_written(const struct opa_write *write)
{
	REG(write->chip, OPA_RCV_STATUS) |= write->value & OPA_RCV_INIT_BUFFER;
	REG(write->chip, write->offset) &= ~OPA_RCV_INIT_BUFFER;
	opa_port_resume(&write->chip->port);
}

/* A driver pads a burst of entries with zeros, which must change nothing. */
static void rcv_array_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) = write->value & OPA_RCV_ARRAY_WRITE ?
						  write->value & ~OPA_RCV_ARRAY_WRITE :
						  write->old;
}

static void send_control_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) &= ~OPA_SEND_RESET_CREDITS;
	opa_egress_resume(write->chip);
}

#define ONE .banks = 0
#define PER_CONTEXT .banks = OPA_CONTEXTS
#define PER_ENGINE .banks = OPA_ENGINES

/* The first entry that matches counts, and those of the data path come first. */
static const struct reg registers[] = {
	{ OPA_SD_TAIL, PER_ENGINE, .written = opa_sdma_tail_written },
	{ OPA_SD_HEAD, PER_ENGINE, .read_only = true },
	{ OPA_INT_STATUS, .words = OPA_INT_WORDS, .read_only = true },
	{ OPA_INT_CLEAR, .words = OPA_INT_WORDS, .written = opa_irq_clear_written },
	{ OPA_INT_FORCE, .words = OPA_INT_WORDS, .written = opa_irq_force_written },
	{ OPA_RCV_ARRAY, .words = OPA_RCV_ARRAY_ENTRIES, .written = rcv_array_written },
	{ OPA_INT_MASK, .words = OPA_INT_WORDS, .written = opa_irq_mask_written },
	{ OPA_INT_MAP, .words = OPA_INT_WORDS * 8 },
	{ OPA_INT_BLOCKED, .words = OPA_INT_WORDS, .read_only = true },
	{ OPA_INT_COUNTERS, .words = 6 },

	{ OPA_REVISION, .words = 2, .read_only = true },
	{ OPA_CONTROL, .written = opa_control_written },
	{ OPA_STATUS, .read_only = true },
	{ OPA_SCRATCH, .words = 4 },
	{ OPA_CORE_ERR, .read_only = true },
	{ OPA_CORE_ERR + OPA_ERR_MASK, ONE },
	{ OPA_CORE_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_CORE_COUNTERS, .words = 3 },
	{ OPA_LINK_CONTROL, .written = opa_link_reset_written },
	{ OPA_PCIE_CONTROL, ONE },

	{ OPA_SBUS_REQUEST, .words = 2 },
	{ OPA_SBUS_RESULT, .read_only = true, .read = sbus_result_read },
	{ OPA_ASIC_SETTINGS, .words = 9 },
	{ OPA_QSFP_IN, .read_only = true },
	{ OPA_PINS, .words = 24 },
	{ OPA_EPROM_CONTROL, .words = 2 },
	{ OPA_EPROM_DATA, .read_only = true },
	{ OPA_RSA_COMMAND, .written = opa_rsa_command_written },
	{ OPA_RSA_OPERANDS, .words = 323 },
	{ OPA_FIRMWARE_CONTROL, .written = opa_firmware_control_written },
	{ OPA_MISC_ERR, .read_only = true },
	{ OPA_MISC_ERR + OPA_ERR_MASK, ONE },
	{ OPA_MISC_ERR + OPA_ERR_CLEAR, .written = clear_errors },

	{ OPA_PORT_RESET, ONE },
	{ OPA_PORT_CONFIG, .read = opa_port_config_read, .written = opa_port_config_written },
	{ OPA_PORT_LID, ONE },
	{ OPA_PORT_ERR, .read_only = true },
	{ OPA_PORT_ERR + OPA_ERR_MASK, ONE },
	{ OPA_PORT_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_PORT_SETTINGS, .words = 17 },
	{ OPA_PORT_COUNTERS, .words = 80 },
	{ OPA_LCB, .words = OPA_LCB_WORDS },

	{ OPA_8051_RAM_SETUP, ONE },
	{ OPA_8051_RAM_CONTROL, .written = opa_8051_ram_written },
	{ OPA_8051_RAM_WRITE_DATA, .written = opa_8051_ram_data_written },
	{ OPA_8051_RAM_STATUS, .words = 2, .read_only = true },
	{ OPA_8051_COMMAND, .written = opa_8051_command_written },
	{ OPA_8051_REPLY, .words = 6, .read_only = true },
	{ OPA_8051_STATE, .read_only = true, .read = opa_8051_state_read },
	{ OPA_8051_RESET, .written = opa_link_reset_written },
	{ OPA_8051_MODE, ONE },
	{ OPA_8051_MESSAGES, .read_only = true, .read = opa_8051_messages_read },
	{ OPA_8051_ERR, .read_only = true },
	{ OPA_8051_ERR_CLEAR, .written = clear_errors },
	{ OPA_8051_ERR_MASK, ONE },
	{ OPA_8051_ACCESS, .words = 3 },
	{ OPA_8051_PEER_PORT, .read_only = true },

	{ OPA_RCV_CONTROL, .written = rcv_control_written },
	{ OPA_RCV_STATUS, .words = 3, .read_only = true },
	{ OPA_RCV_KDETH_QP, .words = 3 },
	{ OPA_RCV_VL15, ONE },
	{ OPA_RCV_ERR_INFO, .written = clear_ones },
	{ OPA_RCV_ERR, .read_only = true },
	{ OPA_RCV_ERR + OPA_ERR_MASK, ONE },
	{ OPA_RCV_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_RCV_QP_MAP, .words = 32 },
	{ OPA_RCV_PKEYS, .words = OPA_PKEYS / 4 },
	{ OPA_RCV_COUNTERS, .words = 34 },
	{ OPA_RSM_CONFIG, .words = OPA_RSM_RULES },
	{ OPA_RSM_SELECT, .words = OPA_RSM_RULES },
	{ OPA_RSM_MATCH, .words = OPA_RSM_RULES },
	{ OPA_RSM_MAP, .words = 32 },
	{ OPA_RC_CONTROL, PER_CONTEXT, .written = opa_rc_control_written },
	{ OPA_RC_STATUS, PER_CONTEXT, .read_only = true },
	{ OPA_RC_EAGER, .words = 10, PER_CONTEXT },

	{ OPA_SEND_CONTROL, .written = send_control_written },
	{ OPA_SEND_CONTEXTS, .words = 4, .read_only = true },
	{ OPA_SEND_HIGH_LIMIT, ONE },
	{ OPA_PIO_INIT, .written = opa_pio_init_written },
	{ OPA_PIO_ERR, .read_only = true },
	{ OPA_PIO_ERR + OPA_ERR_MASK, ONE },
	{ OPA_PIO_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_SDMA_ERR, .read_only = true },
	{ OPA_SDMA_ERR + OPA_ERR_MASK, ONE },
	{ OPA_SDMA_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_EGRESS_ERR, .read_only = true },
	{ OPA_EGRESS_ERR + OPA_ERR_MASK, ONE },
	{ OPA_EGRESS_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_SEND_KDETH_QP, .words = 8 },
	{ OPA_SEND_ERR, .read_only = true },
	{ OPA_SEND_ERR + OPA_ERR_MASK, ONE },
	{ OPA_SEND_ERR + OPA_ERR_CLEAR, .written = clear_errors },
	{ OPA_SEND_ARBITRATION, .words = 52 },
	{ OPA_SEND_COUNTERS, .words = 62 },
	{ OPA_SEND_LINK_CREDITS, .words = 48 },
	{ OPA_EGRESS_PIO_STATUS, .words = OPA_CONTEXTS, .read_only = true,
	  .read = opa_pio_egress_read },
	{ OPA_EGRESS_SDMA_STATUS, .words = OPA_ENGINES, .read_only = true },
	{ OPA_EGRESS_FAILED_CHECKS, .written = clear_ones },
	{ OPA_EGRESS_ERR_SOURCE, .read_only = true },

	{ OPA_SC_CONTROL, PER_CONTEXT, .written = opa_sc_control_written },
	{ OPA_SC_STATUS, PER_CONTEXT, .read_only = true },
	{ OPA_SC_CREDIT_CONTROL, PER_CONTEXT },
	{ OPA_SC_CREDIT_STATUS, PER_CONTEXT, .read_only = true, .read = opa_credit_status_read },
	{ OPA_SC_CREDIT_ADDRESS, PER_CONTEXT },
	{ OPA_SC_CREDIT_FORCE, PER_CONTEXT, .written = opa_credit_force_written },
	{ OPA_SC_ERR, PER_CONTEXT, .read_only = true },
	{ OPA_SC_ERR + OPA_ERR_MASK, PER_CONTEXT },
	{ OPA_SC_ERR + OPA_ERR_CLEAR, PER_CONTEXT, .written = clear_errors },
	{ OPA_SC_CHECKS, .words = OPA_CHECKS_WORDS, PER_CONTEXT },

	{ OPA_SD_CONTROL, PER_ENGINE, .written = opa_sdma_control_written },
	{ OPA_SD_STATUS, PER_ENGINE, .read_only = true },
	{ OPA_SD_RING_ADDRESS, PER_ENGINE },
	{ OPA_SD_RING, PER_ENGINE, .written = opa_sdma_ring_written },
	{ OPA_SD_HEAD_ADDRESS, .words = 6, PER_ENGINE },
	{ OPA_SD_ERR, PER_ENGINE, .read_only = true },
	{ OPA_SD_ERR + OPA_ERR_MASK, PER_ENGINE },
	{ OPA_SD_ERR + OPA_ERR_CLEAR, PER_ENGINE, .written = clear_errors },
	{ OPA_SD_CHECKS, .words = OPA_CHECKS_WORDS, PER_ENGINE },
	{ OPA_SD_MEMORY, PER_ENGINE },
};

static const struct reg *find(struct opa_chip *chip, u32 offset, unsigned int *index)
{
	for (const struct reg *reg = registers; reg < registers + ARRAY_SIZE(registers); reg++) {
		u32 distance = offset - reg->offset;
		u32 bank = reg->banks ? distance / OPA_BANK_STRIDE : 0;
		u32 word = (distance - bank * OPA_BANK_STRIDE) / sizeof(u64);

		if (bank < max(reg->banks, 1) && word < max(reg->words, 1)) {
			*index = reg->banks ? bank : word;
			return reg;
		}
	}
	return refuse(chip, NULL, "register", "there is none at %#x", offset);
}

u64 opa_register_read(struct opa_chip *chip, u32 offset)
{
	unsigned int index;
	const struct reg *reg = find(chip, offset, &index);

	return reg && reg->read ? reg->read(chip, index) : REG(chip, offset);
}

void opa_register_write(struct opa_chip *chip, u32 offset, u64 value)
{
	struct opa_write write = { chip, offset, .old = REG(chip, offset), .value = value };
	const struct reg *reg = find(chip, offset, &write.index);

	if (!reg)
		return;
	if (reg->read_only) {
		violation(&chip->device, "register", "%#x is read-only", offset);
		return;
	}
	REG(chip, offset) = value;
	if (reg->written)
		reg->written(&write);
}

void opa_registers_reset(struct opa_chip *chip)
{
	sparse_clear(&chip->registers);
	REG(chip, OPA_REVISION) = FIELD_PREP(OPA_REVISION_MAJOR, REVISION_MAJOR) |
				  FIELD_PREP(OPA_REVISION_MINOR, REVISION_B1);
	REG(chip, OPA_REVISION2) = FIELD_PREP(OPA_IMPLEMENTATION, OPA_RTL_SIMULATION);
	REG(chip, OPA_QSFP_IN) = OPA_QSFP_EMPTY;
	REG(chip, OPA_EPROM_DATA) = UINT32_MAX;
	REG(chip, OPA_8051_GUID) = chip->port.offer.guid;
	REG(chip, OPA_RCV_CONTEXTS) = OPA_CONTEXTS;
	REG(chip, OPA_RCV_ARRAY_SIZE) = OPA_RCV_ARRAY_ENTRIES;
	REG(chip, OPA_SEND_CONTEXTS) = OPA_CONTEXTS;
	REG(chip, OPA_SEND_ENGINES) = OPA_ENGINES;
	REG(chip, OPA_SEND_PIO_MEMORY) = OPA_PIO_MEMORY;
	REG(chip, OPA_SEND_SDMA_MEMORY) = OPA_SDMA_MEMORY;
}
