// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The SerDes behind the AHB window. It keeps what it is told, and only calibration acts. */
#include "models/hfi/chip.h"
#include "record.h"

#define CALIBRATION (HFI_SERDES_CAL_DONE | HFI_SERDES_CAL_FAILED)

/*
 * The true initial values are not public. These are arbitrary, and opposite in odd and even
 * channels, so that the record shows every bit that a driver sets or clears.
 */
void serdes_reset(struct port *port)
{
	u64 seed = 0;

	for (size_t reg = 0; reg < SERDES_REGISTERS; reg++) {
		u16 value = random_next(&seed);

		for (int channel = 0; channel < SERDES_CHANNELS; channel++)
			port->serdes[channel][reg] = channel % 2 ? ~value : value;
	}
	for (int channel = 0; channel < SERDES_CHANNELS; channel++) {
		port->serdes[channel][HFI_SERDES_CAL_CONTROL] &= ~HFI_SERDES_CAL_START;
		port->serdes[channel][HFI_SERDES_CAL_STATUS] &= ~CALIBRATION;
	}
}

bool serdes_calibrated(const struct port *port)
{
	for (int lane = 0; lane < HFI_SERDES_LANES; lane++)
		if (!(port->serdes[HFI_SERDES_LANE(lane)][HFI_SERDES_CAL_STATUS] & CALIBRATION))
			return false;
	return true;
}

static void record_write(const struct port *port, u64 transaction)
{
	static const struct record_field fields[] = {
		{ "channel", 0, sizeof(__le64), HFI_AHB_CHANNEL, true, NULL },
		{ "register", 0, sizeof(__le64), HFI_AHB_REGISTER, true, NULL },
		{ "value", 0, sizeof(__le64), HFI_AHB_DATA, true, NULL },
		{},
	};
	__le64 input = htole64(transaction & ~HFI_AHB_WRITE);
	struct record_command command = {
		.name = "SERDES",
		.op_modifier = port->index,
		.fields = fields,
		.input = &input,
		.input_len = sizeof(input),
	};

	record_command(&port->chip->device, &command);
}

void ahb_written(const struct write *write)
{
	struct chip *chip = write->chip;
	u64 control = REG(chip, HFI_REG_AHB_CONTROL), *result = &REG(chip, HFI_REG_AHB_TRANSACTION);
	unsigned int index = FIELD_GET(HFI_AHB_TARGET, control) - HFI_AHB_TARGET_PORT(0);
	unsigned int channel = FIELD_GET(HFI_AHB_CHANNEL, write->value);
	unsigned int reg = FIELD_GET(HFI_AHB_REGISTER, write->value);
	u16 *regs;

	*result = (write->value & ~HFI_AHB_DATA) | HFI_AHB_READY;
	if (!(control & HFI_AHB_ACQUIRE) || index >= HFI_MAX_PORTS || channel >= SERDES_CHANNELS) {
		violation(&chip->device, "ahb", "transaction %#" PRIx64 " under control %#" PRIx64,
			  write->value, control);
		*result |= HFI_AHB_ERROR;
		return;
	}

	regs = chip->ports[index].serdes[channel];
	if (write->value & HFI_AHB_WRITE) {
		record_write(&chip->ports[index], write->value);
		regs[reg] = FIELD_GET(HFI_AHB_DATA, write->value);
		if (reg == HFI_SERDES_CAL_CONTROL && regs[reg] & HFI_SERDES_CAL_START)
			regs[HFI_SERDES_CAL_STATUS] |= HFI_SERDES_CAL_DONE;
	}
	*result |= FIELD_PREP(HFI_AHB_DATA, regs[reg]);
}
