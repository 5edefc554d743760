// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The chip's pins: the LEDs, the cable sockets, and the I2C bus that two of the pins make.
 */
#include <linux/delay.h>
#include <linux/i2c-algo-bit.h>
#include <linux/i2c.h>

#include "internal.h"

/* For 100 kHz. */
#define HFI_I2C_HALF_CYCLE_US	5
#define HFI_I2C_STRETCH_MS	100
/* Some cables ignore the first attempts. */
#define HFI_I2C_RETRIES		3
#define HFI_I2C_CLOCKS_PER_BYTE	9

/* The green LED blinks while packets arrive. The chip's clock ticks every 4 ns. */
#define HFI_LED_ON_US		66600
#define HFI_LED_OFF_US		187500
#define HFI_TICKS_PER_US	250

struct hfi_gpio {
	spinlock_t lock; /* @control, @out and their registers */
	u64 control;
	u16 out;
	struct i2c_adapter adapter;
	struct i2c_algo_bit_data algo;
};

u16 hfi_gpio_get(struct hfi_dev *dev)
{
	return FIELD_GET(HFI_EXT_PINS, hfi_read(dev, HFI_REG_EXT_STATUS));
}

static void hfi_gpio_control(struct hfi_dev *dev, u64 clear, u64 set)
{
	struct hfi_gpio *gpio = dev->gpio;

	spin_lock(&gpio->lock);
	gpio->control = (gpio->control & ~clear) | set;
	hfi_write(dev, HFI_REG_EXT_CONTROL, gpio->control);
	spin_unlock(&gpio->lock);
	/* Callers time their delays from the moment at which the pin changes. */
	hfi_flush(dev);
}

/* Makes outputs of @pins, those in @high high and the others low. */
void hfi_gpio_drive(struct hfi_dev *dev, u16 pins, u16 high)
{
	struct hfi_gpio *gpio = dev->gpio;

	spin_lock(&gpio->lock);
	gpio->out = (gpio->out & ~pins) | high;
	hfi_write(dev, HFI_REG_GPIO_OUT, gpio->out);
	spin_unlock(&gpio->lock);
	hfi_gpio_control(dev, 0, FIELD_PREP(HFI_EXT_OUTPUT_ENABLE, pins));
}

void hfi_gpio_set_leds(struct hfi_port *port, bool green, bool yellow)
{
	u64 green_bit = HFI_EXT_LED_GREEN(port->index);
	u64 yellow_bit = HFI_EXT_LED_YELLOW(port->index);

	hfi_gpio_control(port->dev, green_bit | yellow_bit,
			 (green ? green_bit : 0) | (yellow ? yellow_bit : 0));
}

void hfi_gpio_interrupt(struct hfi_dev *dev)
{
	u64 status = hfi_read(dev, HFI_REG_GPIO_STATUS);
	struct hfi_port *port;

	hfi_write(dev, HFI_REG_GPIO_CLEAR, status);
	for (port = dev->ports; port; port = hfi_next_port(port))
		if (status & HFI_GPIO_QSFP_PRESENT_N(port->index))
			hfi_link_cable_inserted(port);
}

/* The lines are open-drain: as an output a pin is low, and as an input it floats high. */
static void hfi_i2c_set(struct hfi_dev *dev, u16 pin, int high)
{
	u64 output = FIELD_PREP(HFI_EXT_OUTPUT_ENABLE, pin);

	hfi_gpio_control(dev, output, high ? 0 : output);
}

static void hfi_i2c_set_sda(void *dev, int high)
{
	hfi_i2c_set(dev, HFI_GPIO_SDA, high);
}

static void hfi_i2c_set_scl(void *dev, int high)
{
	hfi_i2c_set(dev, HFI_GPIO_SCL, high);
}

static int hfi_i2c_get_sda(void *dev)
{
	return !!(hfi_gpio_get(dev) & HFI_GPIO_SDA);
}

static int hfi_i2c_get_scl(void *dev)
{
	return !!(hfi_gpio_get(dev) & HFI_GPIO_SCL);
}

/* A device that was left in the middle of a byte holds the data line until it has finished. */
static int hfi_i2c_unstick(struct i2c_adapter *adapter)
{
	struct hfi_dev *dev = i2c_get_adapdata(adapter);
	int i;

	for (i = 0; i < HFI_I2C_CLOCKS_PER_BYTE && !hfi_i2c_get_sda(dev); i++) {
		hfi_i2c_set_scl(dev, 0);
		udelay(HFI_I2C_HALF_CYCLE_US);
		hfi_i2c_set_scl(dev, 1);
		udelay(HFI_I2C_HALF_CYCLE_US);
	}
	return hfi_i2c_get_sda(dev) ? 0 : -EBUSY;
}

int hfi_i2c_read(struct hfi_dev *dev, u8 address, u8 offset, void *data, u16 len)
{
	struct i2c_msg messages[] = {
		{ .addr = address, .len = 1, .buf = &offset },
		{ .addr = address, .flags = I2C_M_RD, .len = len, .buf = data },
	};
	int done = i2c_transfer(&dev->gpio->adapter, messages, ARRAY_SIZE(messages));

	return done == ARRAY_SIZE(messages) ? 0 : -EIO;
}

int hfi_i2c_write(struct hfi_dev *dev, u8 address, u8 offset, u8 value)
{
	union i2c_smbus_data data = { .byte = value };

	return i2c_smbus_xfer(&dev->gpio->adapter, address, 0, I2C_SMBUS_WRITE, offset,
			      I2C_SMBUS_BYTE_DATA, &data);
}

int hfi_gpio_start(struct hfi_dev *dev)
{
	struct hfi_gpio *gpio = devm_kzalloc(&dev->pdev->dev, sizeof(*gpio), GFP_KERNEL);
	struct hfi_port *port;
	u16 presence = 0;

	if (!gpio)
		return -ENOMEM;
	dev->gpio = gpio;
	spin_lock_init(&gpio->lock);

	for (port = dev->ports; port; port = hfi_next_port(port)) {
		hfi_cable_reset(port);
		presence |= HFI_GPIO_QSFP_PRESENT_N(port->index);
		hfi_port_write(port, HFI_PORT_REG_LED_BLINK,
			       FIELD_PREP(HFI_LED_ON_TICKS, HFI_LED_ON_US * HFI_TICKS_PER_US) |
			       FIELD_PREP(HFI_LED_OFF_TICKS, HFI_LED_OFF_US * HFI_TICKS_PER_US));
	}
	hfi_gpio_control(dev, 0, FIELD_PREP(HFI_EXT_INVERT, presence));
	hfi_write(dev, HFI_REG_GPIO_MASK, presence);
	/* The cables that are there already are looked at anyway. */
	hfi_write(dev, HFI_REG_GPIO_CLEAR, U64_MAX);

	gpio->algo = (struct i2c_algo_bit_data){
		.data = dev,
		.setsda = hfi_i2c_set_sda,
		.setscl = hfi_i2c_set_scl,
		.getsda = hfi_i2c_get_sda,
		.getscl = hfi_i2c_get_scl,
		.pre_xfer = hfi_i2c_unstick,
		.udelay = HFI_I2C_HALF_CYCLE_US,
		.timeout = msecs_to_jiffies(HFI_I2C_STRETCH_MS),
	};
	gpio->adapter.owner = THIS_MODULE;
	gpio->adapter.algo_data = &gpio->algo;
	gpio->adapter.retries = HFI_I2C_RETRIES;
	gpio->adapter.dev.parent = &dev->pdev->dev;
	strscpy(gpio->adapter.name, KBUILD_MODNAME, sizeof(gpio->adapter.name));
	i2c_set_adapdata(&gpio->adapter, dev);
	return i2c_bit_add_bus(&gpio->adapter);
}

void hfi_gpio_stop(struct hfi_dev *dev)
{
	i2c_del_adapter(&dev->gpio->adapter);
	hfi_write(dev, HFI_REG_GPIO_MASK, 0);
}
