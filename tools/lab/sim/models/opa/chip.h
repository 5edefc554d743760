/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The Omni-Path 100 adapter. It only moves packets: the transports and agents are the driver's. */
#ifndef WEFT_SIM_MODELS_OPA_CHIP_H
#define WEFT_SIM_MODELS_OPA_CHIP_H

#include <inttypes.h>

#include <weft/hw/opa.h>
#include <weft/hw/opa_regs.h>

#include "fabric/opa_port.h"
#include "pci/pci.h"
#include "sparse.h"

#define OPA_VL_MANAGEMENT 15
#define OPA_MAX_SEND (FIELD_MAX(OPA_PBC_DWORDS) * 4)

struct opa_block {
	u8 data[OPA_BLOCK_SIZE] __aligned(8);
	u16 stored; /* a bit for each dword */
	bool starts_packet;
};

struct opa_send_context {
	u16 head; /* the block that leaves next */
	u16 filled; /* the whole blocks from there on */
	u16 freed;
	u16 returned;
	bool initialized;
	bool force_pending;
};

struct opa_engine {
	struct opa_chip *chip;
	struct work work;
	u8 generation;
	u32 since_progress;
	u32 len; /* of the packet that is being gathered */
	bool complete;
	u8 packet[OPA_MAX_SEND] __aligned(8);
};

/* Its header queue is as it was when the context was enabled, so that no index can leave it. */
struct opa_rcv_context {
	u32 entry_size;
	u32 queue_size;
	u32 head; /* these two in bytes */
	u32 tail;
	u8 sequence;
	u32 eager_head;
	u32 eager_tail;
	u32 eager_used; /* of the buffer at the tail */
	u64 flows[OPA_FLOWS];
};

struct opa_chip {
	struct device device;
	struct pci_function pci;
	struct opa_port port;
	struct sparse registers;

	u32 settings[OPA_GENERAL_SETTINGS + OPA_LANES * OPA_LANE_SETTINGS];
	u64 idle_message;
	bool has_code;
	bool code_verified;

	struct work send;
	struct opa_send_context send_contexts[OPA_CONTEXTS];
	struct opa_block blocks[OPA_PIO_MEMORY / OPA_BLOCK_SIZE];
	struct opa_engine engines[OPA_ENGINES];
	struct opa_rcv_context rcv_contexts[OPA_CONTEXTS];
};

#define REG(chip, offset) (*(u64 *)sparse_at(&(chip)->registers, (offset) / sizeof(u64)))
#define BANK(offset, index) ((offset) + (index) * OPA_BANK_STRIDE)
#define BANK_REG(chip, offset, index) REG(chip, BANK(offset, index))

/* An entry of a table whose registers hold eight to a word */
static inline u8 opa_table_byte(struct opa_chip *chip, u32 table, u8 index)
{
	return REG(chip, table + index) >> index % 8 * 8;
}

static inline bool opa_frozen(struct opa_chip *chip)
{
	return REG(chip, OPA_STATUS) & OPA_STATUS_FROZEN;
}

static inline bool opa_matches(u64 match, u16 value)
{
	return !((value ^ match) & FIELD_GET(OPA_MATCH_MASK, match));
}

static inline struct opa_chip *opa_port_to_chip(struct opa_port *port)
{
	return container_of(port, struct opa_chip, port);
}

/* A store to a register, which already holds @value. @index is its place in an array or bank. */
struct opa_write {
	struct opa_chip *chip;
	u32 offset;
	unsigned int index;
	u64 old;
	u64 value;
};

static inline bool opa_rose(const struct opa_write *write, u64 bit)
{
	return write->value & ~write->old & bit;
}

typedef u64 opa_read_fn(struct opa_chip *chip, unsigned int index);
typedef void opa_write_fn(const struct opa_write *write);

/* device.c */
void opa_dma_store(struct opa_chip *chip, u64 address, u64 value, const char *what);
opa_write_fn opa_control_written;

/* registers.c */
void opa_registers_reset(struct opa_chip *chip);
u64 opa_register_read(struct opa_chip *chip, u32 offset);
void opa_register_write(struct opa_chip *chip, u32 offset, u64 value);

/* irq.c: opa_error() sets bits in an error register that is followed by its mask. */
void opa_irq_raise(struct opa_chip *chip, unsigned int source);
void opa_error(struct opa_chip *chip, u32 offset, u64 errors, unsigned int source);
opa_write_fn opa_irq_mask_written, opa_irq_clear_written, opa_irq_force_written;

/* link.c */
extern const struct opa_port_ops opa_adapter_ops;
void opa_link_reset(struct opa_chip *chip);
opa_read_fn opa_port_config_read, opa_8051_state_read, opa_8051_messages_read;
opa_write_fn opa_port_config_written, opa_link_reset_written, opa_8051_command_written;

/* firmware.c */
bool opa_8051_runs(struct opa_chip *chip);
opa_write_fn opa_8051_ram_written, opa_8051_ram_data_written, opa_firmware_control_written,
	opa_rsa_command_written;

/* egress.c: opa_egress() sends a packet that begins with its PBC, or returns the failed checks. */
bool opa_egress_ready(struct opa_chip *chip, u64 pbc);
u64 opa_egress(struct opa_chip *chip, u32 checks, const u8 *buffer);
void opa_egress_resume(struct opa_chip *chip);

/* pio.c */
void opa_pio_reset(struct opa_chip *chip);
void opa_pio_write(struct opa_chip *chip, u32 offset, const void *buf, size_t len);
opa_read_fn opa_credit_status_read, opa_pio_egress_read;
opa_write_fn opa_pio_init_written, opa_sc_control_written, opa_credit_force_written;

/* sdma.c */
void opa_sdma_reset(struct opa_chip *chip);
void opa_sdma_rewind(struct opa_chip *chip, unsigned int number);
opa_write_fn opa_sdma_control_written, opa_sdma_ring_written, opa_sdma_tail_written;

/* A packet on its way to a receive context */
struct opa_arrival {
	const struct opa_header *header;
	enum opa_receive_type type;
	const struct opa_kdeth *kdeth; /* or NULL */
	unsigned int context;
	u32 header_len; /* what goes to the header queue; the payload follows it */
	u32 payload_len;
	u64 flags; /* of its RHF */
};

/* receive.c */
bool opa_receive(struct opa_port *port, struct packet *packet, const struct opa_header *header);

/* context.c: opa_deliver() returns false if the packet must wait for room. */
bool opa_deliver(struct opa_chip *chip, struct opa_arrival *arrival);
u64 opa_user_read(struct opa_chip *chip, u32 offset);
void opa_user_write(struct opa_chip *chip, u32 offset, u64 value);
opa_write_fn opa_rc_control_written;

/* buffers.c: these store the payload and note the outcome in the arrival's flags. */
bool opa_eager_has_room(struct opa_chip *chip, const struct opa_arrival *arrival);
void opa_eager_store(struct opa_chip *chip, struct opa_arrival *arrival);
/* Returns whether the header is to be delivered too. */
bool opa_expected_store(struct opa_chip *chip, struct opa_arrival *arrival);

#endif
