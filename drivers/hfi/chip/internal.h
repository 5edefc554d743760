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
#ifndef HFI_CHIP_H
#define HFI_CHIP_H

#include <linux/bitfield.h>
#include <linux/io.h>

#include "chip.h"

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
void hfi_ctxts_interrupt(struct hfi_dev *dev, u64 status);
bool hfi_ctxts_send_error(struct hfi_dev *dev, u32 index, const struct hfi_port *only);

/* eeprom.c */
int hfi_eeprom_read(struct hfi_dev *dev);

/* errors.c */
int hfi_errors_init(struct hfi_dev *dev);
void hfi_errors_ignore_pcs(struct hfi_dev *dev, bool ignore);
void hfi_errors_interrupt(struct hfi_dev *dev);
void hfi_port_errors_interrupt(struct hfi_port *port);

/* gpio.c */
int hfi_gpio_start(struct hfi_dev *dev);
void hfi_gpio_stop(struct hfi_dev *dev);
u16 hfi_gpio_get(struct hfi_dev *dev);
void hfi_gpio_drive(struct hfi_dev *dev, u16 pins, u16 high);
void hfi_gpio_interrupt(struct hfi_dev *dev);
void hfi_gpio_set_leds(struct hfi_port *port, bool green, bool yellow);
int hfi_i2c_read(struct hfi_dev *dev, u8 address, u8 offset, void *data, u16 len);
int hfi_i2c_write(struct hfi_dev *dev, u8 address, u8 offset, u8 value);

/* irq.c */
int hfi_irqs_start(struct hfi_dev *dev);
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

/* packet.c */
u32 hfi_max_packet_dwords(enum ib_mtu mtu);
int hfi_packet_pbc(const struct hfi_port *port, const struct hfi_packet *packet, u64 *pbc);
void hfi_packet_copy_header(void *to, const struct hfi_packet *packet, u64 pbc);
void hfi_packet_copy_payload(void *to, const struct hfi_packet *packet);

/* What the packet takes in a send buffer. */
static inline u32 hfi_packet_size(const struct hfi_packet *packet)
{
	return HFI_PBC_SIZE + packet->header_len + ALIGN(packet->payload_len, 4);
}

/* pio.c */
int hfi_pio_init(struct hfi_dev *dev);
void hfi_pio_port_control(struct hfi_port *port, u64 clear, u64 set);
void hfi_pio_drain(struct hfi_port *port);
bool hfi_pio_starved(struct hfi_dev *dev);
void hfi_pio_interrupt(struct hfi_dev *dev);
bool hfi_pio_recover(struct hfi_dev *dev);
void hfi_pio_cancel(struct hfi_port *port);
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
void hfi_receive_interrupt(struct hfi_port *port);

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
