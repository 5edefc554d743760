// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The I2C bus that two of the chip's pins make, to the board's EEPROM and the cables. Kernels for
 * the cloud have no i2c-algo-bit. Callers exclude each other.
 */
#include <linux/delay.h>
#include <linux/iopoll.h>

#include "internal.h"

/* For 100 kHz. */
#define HFI_I2C_HALF_CYCLE_US	5
#define HFI_I2C_STRETCH_US	(100 * USEC_PER_MSEC)
/* Some cables ignore the first attempts. */
#define HFI_I2C_ATTEMPTS	4
#define HFI_I2C_CLOCKS_PER_BYTE	9

static void hfi_i2c_set(struct hfi_dev *dev, u16 pin, bool high)
{
	hfi_gpio_pull(dev, pin, high);
	udelay(HFI_I2C_HALF_CYCLE_US);
}

/* Returns the level of the data line, or -ETIMEDOUT if a device never lets the clock rise. */
static int hfi_i2c_raise_clock(struct hfi_dev *dev)
{
	u16 pins;

	hfi_i2c_set(dev, HFI_GPIO_SCL, true);
	if (read_poll_timeout(hfi_gpio_get, pins, pins & HFI_GPIO_SCL, HFI_I2C_HALF_CYCLE_US,
			      HFI_I2C_STRETCH_US, false, dev))
		return -ETIMEDOUT;
	return !!(pins & HFI_GPIO_SDA);
}

/* Sends a byte and its acknowledge bit, and returns those nine as they were on the line. */
static int hfi_i2c_exchange(struct hfi_dev *dev, u8 byte, bool acknowledge)
{
	int bits = byte << 1 | (acknowledge ? 0 : 1), seen = 0;

	for (int bit = HFI_I2C_CLOCKS_PER_BYTE - 1; bit >= 0; bit--) {
		int level;

		hfi_i2c_set(dev, HFI_GPIO_SDA, bits & BIT(bit));
		level = hfi_i2c_raise_clock(dev);
		hfi_gpio_pull(dev, HFI_GPIO_SCL, false);
		if (level < 0)
			return level;
		seen = seen << 1 | level;
	}
	cond_resched();
	return seen;
}

static bool hfi_i2c_send(struct hfi_dev *dev, u8 byte)
{
	int seen = hfi_i2c_exchange(dev, byte, false);

	return seen >= 0 && !(seen & 1);
}

/* A device that was left in the middle of a byte holds the data line until it has finished. */
static bool hfi_i2c_start(struct hfi_dev *dev, u8 address, bool read)
{
	hfi_i2c_set(dev, HFI_GPIO_SDA, true);
	for (int clocks = 0; hfi_i2c_raise_clock(dev) != 1; clocks++) {
		if (clocks == HFI_I2C_CLOCKS_PER_BYTE)
			return false;
		hfi_i2c_set(dev, HFI_GPIO_SCL, false);
	}
	hfi_i2c_set(dev, HFI_GPIO_SDA, false);
	hfi_i2c_set(dev, HFI_GPIO_SCL, false);
	return hfi_i2c_send(dev, address << 1 | read);
}

static int hfi_i2c_stop(struct hfi_dev *dev, bool succeeded)
{
	hfi_i2c_set(dev, HFI_GPIO_SDA, false);
	hfi_i2c_raise_clock(dev);
	hfi_i2c_set(dev, HFI_GPIO_SDA, true);
	return succeeded ? 0 : -EIO;
}

static bool hfi_i2c_seek(struct hfi_dev *dev, u8 address, u8 offset)
{
	for (int attempt = 1; !hfi_i2c_start(dev, address, false); attempt++) {
		if (attempt == HFI_I2C_ATTEMPTS)
			return false;
		hfi_i2c_stop(dev, false);
	}
	return hfi_i2c_send(dev, offset);
}

int hfi_i2c_read(struct hfi_dev *dev, u8 address, u8 offset, void *data, u16 len)
{
	bool good = hfi_i2c_seek(dev, address, offset) && hfi_i2c_start(dev, address, true);

	for (u8 *byte = data; good && len--; byte++) {
		int seen = hfi_i2c_exchange(dev, U8_MAX, len);

		good = seen >= 0;
		*byte = seen >> 1;
	}
	return hfi_i2c_stop(dev, good);
}

int hfi_i2c_write(struct hfi_dev *dev, u8 address, u8 offset, u8 value)
{
	return hfi_i2c_stop(dev, hfi_i2c_seek(dev, address, offset) && hfi_i2c_send(dev, value));
}
