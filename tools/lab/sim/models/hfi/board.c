// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What is wired to the GPIO pins: the QSFP cages, and the I2C bus with its memories. */
#include <stdio.h>

#include "models/hfi/chip.h"

#define I2C_LINES (HFI_GPIO_SCL | HFI_GPIO_SDA)
#define I2C_DATA_CLOCKS 8

#define EEPROM_VERSION 2

/* SFF-8436 */
#define QSFP_IDENTIFIER 0x0d
#define QSFP_STATUS 2
#define QSFP_FLAT_MEMORY BIT(2)
#define QSFP_PAGE 128
#define QSFP_LENGTH 146
#define QSFP_TECHNOLOGY 147
#define QSFP_PASSIVE_COPPER 0xa0
#define QSFP_VENDOR 148
#define QSFP_PART 168
#define QSFP_ATTENUATION 186
#define QSFP_CHECKSUM 191
#define QSFP_SERIAL 196
#define QSFP_EXTENDED_CHECKSUM 223
#define QSFP_TEXT_LEN 16

static u8 sum(const u8 *bytes, size_t len)
{
	u8 total = 0;

	while (len--)
		total += *bytes++;
	return total;
}

static void eeprom_init(struct chip *chip)
{
	struct hfi_eeprom *eeprom = (struct hfi_eeprom *)chip->eeprom;
	__be64 guid = htobe64(chip->node.guid);

	eeprom->version = EEPROM_VERSION;
	eeprom->length = offsetof(struct hfi_eeprom, reserved);
	memcpy(eeprom->guid, &guid, sizeof(guid));
	eeprom->guid_count = 1;
	snprintf(eeprom->serial, sizeof(eeprom->serial), "SIM%06u", (u16)chip->device.index);
	snprintf(eeprom->comment, sizeof(eeprom->comment), "Tested successfully");
	eeprom->checksum = ~sum(chip->eeprom, eeprom->length);
}

static void qsfp_text(u8 *field, const char *text)
{
	memset(field, ' ', QSFP_TEXT_LEN);
	memcpy(field, text, strlen(text));
}

/* Three metres of copper, which lose 5 dB at 2.5 GHz and 8 dB at 5 GHz. */
static void qsfp_init(u8 *qsfp)
{
	qsfp[0] = QSFP_IDENTIFIER;
	qsfp[QSFP_STATUS] = QSFP_FLAT_MEMORY;
	qsfp[QSFP_PAGE] = QSFP_IDENTIFIER;
	qsfp[QSFP_LENGTH] = 3;
	qsfp[QSFP_TECHNOLOGY] = QSFP_PASSIVE_COPPER;
	qsfp[QSFP_ATTENUATION] = 5;
	qsfp[QSFP_ATTENUATION + 1] = 8;
	qsfp_text(qsfp + QSFP_VENDOR, "weft-sim");
	qsfp_text(qsfp + QSFP_PART, "COPPER-3M");
	qsfp_text(qsfp + QSFP_SERIAL, "0");
	qsfp[QSFP_CHECKSUM] = sum(qsfp + QSFP_PAGE, QSFP_CHECKSUM - QSFP_PAGE);
	qsfp[QSFP_EXTENDED_CHECKSUM] =
		sum(qsfp + QSFP_CHECKSUM + 1, QSFP_EXTENDED_CHECKSUM - QSFP_CHECKSUM - 1);
}

void board_init(struct chip *chip)
{
	eeprom_init(chip);
	qsfp_init(chip->qsfp);
}

static bool has_module(const struct chip *chip, unsigned int port)
{
	return chip->ports[port].link && !chip->ports[port].link->unplugged;
}

/* The memory that answers to an address, or NULL. */
static const u8 *addressed(struct chip *chip, u8 address)
{
	unsigned int modules = 0;

	if (address == HFI_I2C_EEPROM)
		return chip->eeprom;
	if (address != HFI_I2C_QSFP)
		return NULL;

	for (int port = 0; port < HFI_MAX_PORTS; port++)
		modules += has_module(chip, port) && chip->pins & HFI_GPIO_QSFP_RESET_N(port) &&
			   !(chip->pins & HFI_GPIO_QSFP_SELECT_N(port));
	if (modules > 1)
		violation(&chip->device, "i2c", "both QSFP modules are selected");
	return modules ? chip->qsfp : NULL;
}

/* Returns whether the byte is acknowledged. */
static bool byte_received(struct chip *chip, struct i2c *i2c)
{
	switch (i2c->phase) {
	case I2C_ADDRESS:
		i2c->memory = addressed(chip, i2c->byte >> 1);
		i2c->phase = !i2c->memory ? I2C_IDLE : i2c->byte & 1 ? I2C_READ : I2C_OFFSET;
		return i2c->memory;
	case I2C_OFFSET:
		i2c->offset = i2c->byte;
		i2c->phase = I2C_WRITE;
		return true;
	case I2C_WRITE:
		if (i2c->memory == chip->eeprom)
			violation(&chip->device, "i2c", "write to the board's EEPROM");
		return true;
	default:
		return false;
	}
}

static void clock_rose(struct i2c *i2c, bool data)
{
	if (i2c->clocks++ < I2C_DATA_CLOCKS)
		i2c->byte = i2c->byte << 1 | data;
	else if (i2c->phase == I2C_READ && data)
		i2c->phase = I2C_IDLE;
}

/* A device changes the data line only while the clock is low. */
static void clock_fell(struct chip *chip, struct i2c *i2c)
{
	if (i2c->clocks == I2C_DATA_CLOCKS) {
		i2c->pulls_data = byte_received(chip, i2c);
		return;
	}

	if (i2c->clocks > I2C_DATA_CLOCKS) {
		i2c->clocks = 0;
		if (i2c->phase == I2C_READ)
			i2c->byte = i2c->memory[i2c->offset++];
	}
	i2c->pulls_data = i2c->phase == I2C_READ && !(i2c->byte & BIT(7));
}

static void i2c_step(struct chip *chip, u16 before, u16 now)
{
	struct i2c *i2c = &chip->i2c;
	u16 changed = before ^ now;

	if (changed & HFI_GPIO_SCL) {
		if (now & HFI_GPIO_SCL)
			clock_rose(i2c, now & HFI_GPIO_SDA);
		else
			clock_fell(chip, i2c);
	} else if (changed & HFI_GPIO_SDA && now & HFI_GPIO_SCL) {
		i2c->phase = now & HFI_GPIO_SDA ? I2C_IDLE : I2C_ADDRESS;
		i2c->clocks = 0;
	}
}

/* Every line has a pull-up, and whoever pulls it low wins. */
static u16 levels(const struct chip *chip)
{
	u16 driven = FIELD_GET(HFI_EXT_OUTPUT_ENABLE, REG(chip, HFI_REG_EXT_CONTROL));
	u16 low = driven & ~REG(chip, HFI_REG_GPIO_OUT);

	for (int port = 0; port < HFI_MAX_PORTS; port++)
		if (has_module(chip, port))
			low |= HFI_GPIO_QSFP_PRESENT_N(port);
	return ~(low | (chip->i2c.pulls_data ? HFI_GPIO_SDA : 0));
}

void pins_update(struct chip *chip)
{
	u64 control = REG(chip, HFI_REG_EXT_CONTROL);
	u16 before = chip->pins, events;

	if (FIELD_GET(HFI_EXT_OUTPUT_ENABLE, control) & REG(chip, HFI_REG_GPIO_OUT) & I2C_LINES)
		violation(&chip->device, "i2c", "an open-drain line is driven high");

	chip->pins = levels(chip);
	i2c_step(chip, before, chip->pins);
	chip->pins = levels(chip);
	REG(chip, HFI_REG_EXT_STATUS) =
		FIELD_PREP(HFI_EXT_PINS, chip->pins) | HFI_EXT_SELF_TEST_DONE;

	/* Inverting a low pin is an edge too, which is how a driver first hears of a cable. */
	events = chip->pins ^ FIELD_GET(HFI_EXT_INVERT, control);
	REG(chip, HFI_REG_GPIO_STATUS) |= events & ~chip->pin_events;
	chip->pin_events = events;
	irq_update(chip);
}
