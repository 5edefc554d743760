/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the files of the chip layer ask of each other.
 *
 * The memory that an *_init() function takes is managed by the driver core, and so outlives the
 * chip's right to reach it.
 *
 * Locks nest in this order: a port's link, its send ring, the send buffers, the receive contexts.
 * The others are innermost.
 */
#ifndef HFI_CHIP_INTERNAL_H
#define HFI_CHIP_INTERNAL_H

#include <linux/bitfield.h>
#include <linux/io.h>
#include <linux/irq_poll.h>

#include "chip.h"

/**
 * struct hfi_receive - a context that receives verbs packets
 * @ctxt: its queues
 * @poll: empties them. While it is enabled, it alone touches what follows, up to @resize.
 * @entries: the header queue
 * @head: its next entry
 * @sequence: the number that this will have
 * @eager: the latest eager buffer that has been read
 * @eager_head: the latest that the chip has been given back
 * @moved: a copy of the last entry's headers
 * @eager_works: the chip has filled a buffer of the present size
 * @larger_failed: it has refused larger buffers than %HFI_EAGER_SIZE
 * @resize: changes the size of the eager buffers
 * @interrupted: an interrupt has been cleared since the poll last asked for one
 * @lock: keeps that from a start or a stop
 * @running: between those two
 */
struct hfi_receive {
	struct hfi_ctxt ctxt;
	struct irq_poll poll;
	void *entries;
	u32 head;
	u8 sequence;
	u32 eager;
	u32 eager_head;
	u8 moved[HFI_MAX_HEADER] __aligned(8);
	bool eager_works;
	bool larger_failed;
	struct work_struct resize;
	bool interrupted;
	struct mutex lock; /* see above */
	bool running;
};

static inline u64 hfi_read(const struct hfi_dev *dev, u32 reg)
{
	return readq(dev->regs + reg);
}

static inline void hfi_write(const struct hfi_dev *dev, u32 reg, u64 value)
{
	writeq(value, dev->regs + reg);
}

/* For the registers that cannot take two writes in a row. */
static inline void hfi_write_spaced(const struct hfi_dev *dev, u32 reg, u64 value)
{
	hfi_write(dev, reg, value);
	hfi_write(dev, HFI_REG_SCRATCH, 0);
}

/* Returns once the chip has seen our writes, and we have seen its own. */
static inline void hfi_flush(const struct hfi_dev *dev)
{
	hfi_read(dev, HFI_REG_SCRATCH);
}

static inline u64 hfi_port_read(const struct hfi_port *port, u32 reg)
{
	return hfi_read(port->dev, HFI_PORT_BASE(port->index) + reg);
}

static inline void hfi_port_write(const struct hfi_port *port, u32 reg, u64 value)
{
	hfi_write(port->dev, HFI_PORT_BASE(port->index) + reg, value);
}

static inline void hfi_port_write_spaced(const struct hfi_port *port, u32 reg, u64 value)
{
	hfi_write_spaced(port->dev, HFI_PORT_BASE(port->index) + reg, value);
}

/* For registers of which we keep no copy. */
static inline void hfi_port_update(const struct hfi_port *port, u32 reg, u64 clear, u64 set)
{
	hfi_port_write(port, reg, (hfi_port_read(port, reg) & ~clear) | set);
}

static inline void __iomem *hfi_ctxt_reg(const struct hfi_ctxt *ctxt, u32 reg)
{
	return ctxt->port->dev->high_regs + HFI_USER_BASE(ctxt->index) - HFI_PIO_VL15_BASE + reg;
}

/* The ports' first contexts are 0 and 1, even on a board with one port. The others alternate. */
static inline u32 hfi_kernel_ctxt(const struct hfi_port *port, u32 n)
{
	return (n ? HFI_MAX_PORTS + (n - 1) * port->dev->num_ports : 0) + port->index;
}

#define hfi_port_warn(port, format, ...) ({						\
	const struct hfi_port *_port = (port);						\
											\
	dev_warn_ratelimited(&_port->dev->pdev->dev, "port %u: " format, _port->num,	\
			     ##__VA_ARGS__);						\
})

/* cable.c */
void hfi_cable_reset(struct hfi_port *port);
bool hfi_cable_tune(struct hfi_port *port);

/* counters.c */
int hfi_counters_init(struct hfi_port *port);
void hfi_counters_link_changed(struct hfi_port *port, bool up);

/* ctxts.c */
int hfi_ctxts_init(struct hfi_dev *dev);
int hfi_ctxt_create(struct hfi_ctxt *ctxt, struct hfi_port *port, u32 index);
void hfi_ctxt_free_memory(void *ctxt);
int hfi_ctxt_resize_eager(struct hfi_ctxt *ctxt, u32 size);
void hfi_ctxts_interrupt(struct hfi_dev *dev, u64 status);
bool hfi_ctxts_send_error(struct hfi_dev *dev, u32 index, const struct hfi_port *only);

/* eeprom.c */
int hfi_eeprom_read(struct hfi_dev *dev);

/* errors.c */
int hfi_errors_init(struct hfi_dev *dev);
void hfi_errors_stop(struct hfi_dev *dev);
void hfi_errors_ignore_pcs(struct hfi_dev *dev, bool ignore);
void hfi_errors_interrupt(struct hfi_dev *dev);
void hfi_port_errors_interrupt(struct hfi_port *port);

/* gpio.c */
int hfi_gpio_start(struct hfi_dev *dev);
void hfi_gpio_stop(struct hfi_dev *dev);
u16 hfi_gpio_get(struct hfi_dev *dev);
void hfi_gpio_drive(struct hfi_dev *dev, u16 pins, u16 high);
void hfi_gpio_pull(struct hfi_dev *dev, u16 pin, bool high);
void hfi_gpio_interrupt(struct hfi_dev *dev);
void hfi_gpio_set_leds(struct hfi_port *port, bool green, bool yellow);

/* i2c.c */
int hfi_i2c_read(struct hfi_dev *dev, u8 address, u8 offset, void *data, u16 len);
int hfi_i2c_write(struct hfi_dev *dev, u8 address, u8 offset, u8 value);

/* irq.c */
int hfi_irqs_start(struct hfi_dev *dev);
void hfi_irqs_resend(struct hfi_dev *dev);
void hfi_irqs_stop(struct hfi_dev *dev);

/* link.c */
int hfi_link_init(struct hfi_port *port);
void hfi_link_start(struct hfi_port *port);
void hfi_link_stop(struct hfi_port *port);
void hfi_link_exit(struct hfi_port *port);
void hfi_link_interrupt(struct hfi_port *port);
void hfi_link_cable_inserted(struct hfi_port *port);
void hfi_link_check(struct hfi_port *port);
void hfi_link_tick(struct hfi_port *port);

/* pio.c */
int hfi_pio_init(struct hfi_dev *dev);
void hfi_pio_port_control(struct hfi_port *port, u64 clear, u64 set);
void hfi_pio_drain(struct hfi_port *port);
bool hfi_pio_starved(struct hfi_dev *dev);
void hfi_pio_interrupt(struct hfi_dev *dev);
bool hfi_pio_recover(struct hfi_dev *dev);
void hfi_pio_cancel(struct hfi_port *port);
void hfi_pio_tick(struct hfi_port *port);
int hfi_pio_attach(struct hfi_ctxt *ctxt, bool large);
void hfi_pio_detach(struct hfi_ctxt *ctxt);

/* port.c */
void hfi_port_init(struct hfi_port *port);
u64 hfi_port_link_a(const struct hfi_port_config *config);
u64 hfi_port_link_b(const struct hfi_port_config *config, u64 others);
void hfi_port_set_credits(struct hfi_port *port);
void hfi_port_set_tables(struct hfi_port *port, const struct hfi_port_config *old);

/* receive.c */
int hfi_receive_init(struct hfi_port *port);
void hfi_receive_start(struct hfi_port *port);
void hfi_receive_stop(struct hfi_port *port);
void hfi_receive_interrupt(struct hfi_receive *receive);

/* sdma.c */
int hfi_sdma_init(struct hfi_port *port);
int hfi_sdma_reset(struct hfi_port *port);
void hfi_sdma_start(struct hfi_port *port);
void hfi_sdma_stop(struct hfi_port *port);
void hfi_sdma_follow_link(struct hfi_port *port, bool active);
void hfi_sdma_interrupt(struct hfi_port *port);
void hfi_sdma_halted(struct hfi_port *port);
void hfi_sdma_cleaned(struct hfi_port *port);
void hfi_sdma_restart(struct hfi_port *port);
void hfi_sdma_tick(struct hfi_port *port);
void hfi_sdma_pio_room(struct hfi_port *port);

/* serdes.c */
int hfi_serdes_init(struct hfi_port *port);
int hfi_serdes_equalise(struct hfi_port *port, u8 strength);
void hfi_serdes_detect_loss(struct hfi_port *port, bool on);
void hfi_serdes_adapt(struct hfi_port *port, bool on);

#endif
