// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The chip's pins: the LEDs and the cable sockets.
 */
#include "internal.h"

/* The green LED blinks while packets arrive. The chip's clock ticks every 4 ns. */
#define HFI_LED_ON_US		66600
#define HFI_LED_OFF_US		187500
#define HFI_TICKS_PER_US	250

struct hfi_gpio {
	spinlock_t lock; /* @control, @out and their registers */
	u64 control;
	u16 out;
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

/* For open-drain lines: as an output a pin is low, and as an input it floats high. */
void hfi_gpio_pull(struct hfi_dev *dev, u16 pin, bool high)
{
	u64 output = FIELD_PREP(HFI_EXT_OUTPUT_ENABLE, pin);

	hfi_gpio_control(dev, output, high ? 0 : output);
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
	return 0;
}

void hfi_gpio_stop(struct hfi_dev *dev)
{
	hfi_write(dev, HFI_REG_GPIO_MASK, 0);
}
