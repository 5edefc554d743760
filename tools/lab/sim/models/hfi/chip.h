/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The state of one IBA7322 and its board, and the calls between its parts. */
#ifndef WEFT_SIM_HFI_CHIP_H
#define WEFT_SIM_HFI_CHIP_H

#include <inttypes.h>

#include "fabric/ib_port.h"
#include "models/hfi/layout.h"
#include "pci/pci.h"

#define PIO_MAX_DWORDS (HFI_PIO_LARGE_SIZE / 4)
#define SERDES_CHANNELS (HFI_SERDES_COMMON + 1)
#define SERDES_REGISTERS (FIELD_MAX(HFI_AHB_REGISTER) + 1)
#define I2C_MEMORY_SIZE 256

enum pio_state {
	PIO_IDLE,
	PIO_FILLING,
	PIO_WAITING, /* complete, but its port may not send */
	PIO_FAILED, /* until it is disarmed */
};

struct pio_buffer {
	enum pio_state state;
	unsigned int stored; /* dwords */
	unsigned int end; /* just past the highest of them */
	bool present[PIO_MAX_DWORDS];
	__le32 data[PIO_MAX_DWORDS];

	TAILQ_ENTRY(pio_buffer) entry;
};

struct sdma {
	struct work work;
	struct timer idle_countdown;
	struct work idle;
	bool halted; /* by an error, until the next cleanup */
	bool stalled; /* by a fault, likewise */
	u8 generation;

	/* The packet being gathered */
	bool gathering;
	bool large;
	unsigned int dwords;
	__le32 data[PIO_MAX_DWORDS];
};

struct port {
	struct chip *chip;
	unsigned int index;
	struct ib_port *link; /* NULL if the board leaves this port unconnected */

	enum hfi_train_command wanted;
	bool has_credits;
	u16 serdes[SERDES_CHANNELS][SERDES_REGISTERS];
	u64 sample_start, sample_end;
	struct sdma sdma;
};

struct context {
	struct port *port; /* NULL while disabled */
	u64 queue;
	u32 entry_dwords;
	u32 queue_dwords;
	u32 first_eager;
	u32 num_eagers;

	u32 head, tail;
	u32 eager_head, eager_tail;
	u8 sequence;
	bool armed;
	u32 flows[HFI_FLOWS];
};

enum i2c_phase {
	I2C_IDLE,
	I2C_ADDRESS,
	I2C_OFFSET,
	I2C_WRITE,
	I2C_READ,
};

/* Only one device takes part in a transfer, so all share this. */
struct i2c {
	enum i2c_phase phase;
	unsigned int clocks; /* rising edges since the byte began */
	u8 byte;
	bool pulls_data;
	const u8 *memory;
	u8 offset;
};

/* Where nobody knows what the chip does, each of these chooses the harsher way. */
struct unknowns {
	bool ieth_is_payload;
	bool no_large_buffers;
	bool data_blocks_link;
};

/* Everything below the send buffers, by offset. */
#define NUM_REGS (HFI_PIO_SMALL_BASE / sizeof(u64))

struct chip {
	struct device device;
	struct pci_function pci;
	struct ib_node node;

	/* The board, which no reset changes */
	u8 board;
	u8 minor_revision;
	struct unknowns unknowns;
	u8 eeprom[I2C_MEMORY_SIZE];
	u8 qsfp[I2C_MEMORY_SIZE];

	u64 regs[NUM_REGS];
	u64 last_written; /* the register of the latest access, if that was a write */
	u64 signalled; /* interrupts whose message has been sent */
	u16 pins;
	u16 pin_events; /* the pins as the interrupt logic saw them last */
	struct i2c i2c;
	unsigned int errors_logged;

	struct pio_buffer buffers[HFI_PIO_BUFFERS];

	TAILQ_HEAD(, pio_buffer) waiting;
	struct work launch;

	struct context contexts[HFI_MAX_CONTEXTS];
	struct work receive_interrupts;
	struct timer interrupt_delay;

	struct port ports[HFI_MAX_PORTS];
};

#define REG(chip, offset) ((chip)->regs[(offset) / sizeof(u64)])
#define PORT_REG(port, offset) REG((port)->chip, HFI_PORT_BASE((port)->index) + (offset))
#define COUNTER(chip, n) REG(chip, HFI_REG_COUNTER(n))
#define PORT_COUNTER(port, n) PORT_REG(port, HFI_PORT_REG_COUNTER(n))

static inline bool chip_frozen(const struct chip *chip)
{
	return REG(chip, HFI_REG_CONTROL) & HFI_CONTROL_FREEZE;
}

/* Tests one of the bitmaps of send buffers. */
static inline bool buffer_bit(const u64 *bitmap, unsigned int buffer)
{
	return bitmap[buffer / 64] & BIT_ULL(buffer % 64);
}

static inline u64 pbc_of(const __le32 *data)
{
	return (u64)le32toh(data[1]) << 32 | le32toh(data[0]);
}

/* The dwords that software supplies: the PBC's two, but not the ICRC. */
static inline unsigned int pbc_supplied(const __le32 *data)
{
	return FIELD_GET(HFI_PBC_DWORDS, pbc_of(data)) + 1;
}

/* The default partition needs no register, and membership is not compared. */
static inline bool port_has_pkey(const struct port *port, u16 pkey)
{
	u16 partition = pkey & ~IB_PKEY_FULL_MEMBER;

	for (int i = 0; partition && i < HFI_PKEYS; i++)
		if ((u16)(PORT_REG(port, HFI_PORT_REG_PKEYS) >> 16 * i & ~IB_PKEY_FULL_MEMBER) ==
		    partition)
			return true;
	return (pkey | IB_PKEY_FULL_MEMBER) == IB_PKEY_DEFAULT;
}

static inline bool port_is_psm_qp(const struct port *port, u32 qpn)
{
	return qpn > 1 && qpn / 2 == PORT_REG(port, HFI_PORT_REG_PSM_QP) / 2;
}

/* A write to a register. @port is NULL for one of the whole chip; @n is its place in an array. */
struct write {
	struct chip *chip;
	struct port *port;
	unsigned int n;
	u64 old;
	u64 value;
};

static inline bool rose(const struct write *write, u64 bit)
{
	return ~write->old & write->value & bit;
}

/* device.c */
void chip_reset(struct chip *chip);
/* Stores an aligned word in the host's memory at once, after all earlier DMA. */
void chip_dma_store(struct chip *chip, u64 address, u64 value, const char *what);

/* registers.c */
void registers_reset(struct chip *chip);
u64 register_read(struct chip *chip, u64 offset);
void register_write(struct chip *chip, u64 offset, u64 value);

/* irq.c */
void irq_update(struct chip *chip);
void irq_raise(struct chip *chip, u64 sources);
void chip_error(struct chip *chip, u64 errors);
void port_error(struct port *port, u64 errors);
void irq_clear_written(const struct write *write);
void irq_granted_written(const struct write *write);
void vector_clear_written(const struct write *write);

/* board.c */
void board_init(struct chip *chip);
void pins_update(struct chip *chip);

/* serdes.c */
void serdes_reset(struct port *port);
bool serdes_calibrated(const struct port *port);
void ahb_written(const struct write *write);

/* link.c */
void link_init(struct chip *chip, unsigned int num_ports);
void link_reset(struct port *port);
void link_a_written(const struct write *write);
void link_b_written(const struct write *write);
void link_test_written(const struct write *write);
void pcs_written(const struct write *write);
void sample_start_written(const struct write *write);
u64 sample_status(const struct port *port);
void link_count(struct port *port, const struct packet *packet, bool sent);

/* send.c */
enum send_origin {
	SEND_PIO,
	SEND_SDMA,
};

bool send_possible(const struct port *port);
/* Whether the packet that starts with this PBC keeps its place, and so holds up all others. */
bool send_is_blocked(const struct port *port, u64 pbc);
/* Checks and sends what starts with a PBC. Raises the error and returns false if it cannot. */
bool send_packet(struct port *port, enum send_origin origin, unsigned int buffer,
		 const __le32 *data);
/* Reports a mistake in a send buffer: as a violation if the kernel owns it, else in the log. */
void send_mistake(struct chip *chip, unsigned int buffer, const char *kind, const char *why);

/* pio.c */
void pio_init(struct chip *chip);
void pio_reset(struct chip *chip);
void pio_write(struct chip *chip, u64 offset, const void *buf, size_t len);
void pio_resume(struct chip *chip);
void send_control_written(const struct write *write);

/* sdma.c */
void sdma_init(struct port *port);
void sdma_reset(struct port *port);
u64 sdma_status(const struct port *port);
void sdma_ring_written(const struct write *write);
void sdma_tail_written(const struct write *write);
void sdma_control_written(const struct write *write);

/* context.c */
void contexts_init(struct chip *chip);
void contexts_reset(struct chip *chip);
void port_rcv_control_written(const struct write *write);
u64 context_read(struct chip *chip, u64 offset);
void context_write(struct chip *chip, u64 offset, u64 value, size_t len);

static inline bool headers_full(const struct context *context)
{
	return (context->tail + context->entry_dwords) % context->queue_dwords == context->head;
}

static inline bool eagers_full(const struct context *context)
{
	return (context->eager_tail + 1) % context->num_eagers == context->eager_head;
}

/* Adds an entry to a header queue that has room. @flags lacks only its offset and sequence. */
void context_post(struct chip *chip, struct context *context, const void *header, u32 len,
		  u64 flags);

/* receive.c */
void receive_packet(struct port *port, struct packet *packet);

#endif
