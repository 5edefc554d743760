// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Loading the 8051, and reading its memory. Any code with any signature will do, since none is
 * run, but the steps must come in their order.
 */
#include "models/opa/chip.h"

bool opa_8051_runs(struct opa_chip *chip)
{
	return chip->code_verified && !REG(chip, OPA_8051_RESET) &&
	       !(REG(chip, OPA_LINK_CONTROL) & OPA_LINK_CONTROL_RESET);
}

static u64 ram_word(const struct opa_chip *chip, u32 index)
{
	return index < ARRAY_SIZE(chip->settings) ? chip->settings[index] : 0;
}

void opa_8051_ram_written(const struct opa_write *write)
{
	u32 index = FIELD_GET(OPA_8051_RAM_ADDRESS, write->value) / sizeof(u64) * 2;
	struct opa_chip *chip = write->chip;

	REG(chip, OPA_8051_RAM_STATUS) = write->value & OPA_8051_RAM_READ ? OPA_8051_RAM_DONE : 0;
	if (opa_rose(write, OPA_8051_RAM_READ))
		REG(chip, OPA_8051_RAM_DATA) =
			ram_word(chip, index + 1) << 32 | ram_word(chip, index);
}

void opa_8051_ram_data_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;

	if (!(REG(chip, OPA_8051_RAM_CONTROL) & OPA_8051_RAM_WRITE) ||
	    !(REG(chip, OPA_8051_RAM_SETUP) & OPA_8051_RAM_IS_CODE) || opa_8051_runs(chip) ||
	    REG(chip, OPA_FIRMWARE_CONTROL) & OPA_FIRMWARE_LOADED) {
		violation(&chip->device, "firmware", "the 8051's code is not open for writing");
		return;
	}
	chip->has_code = true;
	chip->code_verified = false;
	REG(chip, OPA_8051_RAM_STATUS) = OPA_8051_RAM_DONE;
}

void opa_firmware_control_written(const struct opa_write *write)
{
	REG(write->chip, write->offset) =
		(write->value & OPA_FIRMWARE_LOADED) | (write->old & OPA_RSA_STATUS);
}

void opa_rsa_command_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;
	u64 *control = &REG(chip, OPA_FIRMWARE_CONTROL);

	*control &= ~OPA_RSA_STATUS;
	if (write->value != OPA_RSA_START)
		return;
	chip->code_verified = chip->has_code && *control & OPA_FIRMWARE_LOADED;
	*control |= FIELD_PREP(OPA_RSA_STATUS, chip->code_verified ? OPA_RSA_DONE : OPA_RSA_FAILED);
}
