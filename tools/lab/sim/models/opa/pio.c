// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Send contexts. Each is a ring of blocks, which several processors may fill at once and in any
 * order. Packets leave in the order of the ring, each when all its blocks are whole.
 */
#include "log.h"
#include "models/opa/chip.h"

#define WHOLE_BLOCK UINT16_MAX

static u32 ring_size(struct opa_chip *chip, unsigned int number)
{
	return FIELD_GET(OPA_SC_BLOCKS, BANK_REG(chip, OPA_SC_CONTROL, number));
}

static struct opa_block *block_at(struct opa_chip *chip, unsigned int number, u32 index)
{
	u32 first = FIELD_GET(OPA_SC_FIRST_BLOCK, BANK_REG(chip, OPA_SC_CONTROL, number));

	return &chip->blocks[first + index % ring_size(chip, number)];
}

static bool is_running(struct opa_chip *chip, unsigned int number)
{
	return BANK_REG(chip, OPA_SC_CONTROL, number) & OPA_SC_ENABLE &&
	       !(BANK_REG(chip, OPA_SC_STATUS, number) & OPA_SC_HALTED) && !opa_frozen(chip);
}

static void return_credits(struct opa_chip *chip, unsigned int number, u64 reason)
{
	struct opa_send_context *context = &chip->send_contexts[number];
	u64 address = BANK_REG(chip, OPA_SC_CREDIT_ADDRESS, number);

	context->returned = context->freed;
	opa_dma_store(chip, address + number % OPA_SC_CREDIT_WORDS * sizeof(u64),
		      reason | FIELD_PREP(OPA_CREDIT_COUNT, context->freed), "a credit word");
	if (BANK_REG(chip, OPA_SC_CREDIT_CONTROL, number) & OPA_SC_CREDIT_INTERRUPT)
		opa_irq_raise(chip, OPA_INT_CREDITS(number));
}

static void halt(struct opa_chip *chip, unsigned int number, u64 error)
{
	BANK_REG(chip, OPA_SC_STATUS, number) |= OPA_SC_HALTED;
	return_credits(chip, number, OPA_CREDIT_BY_ERROR | OPA_CREDIT_HALTED);
	opa_error(chip, BANK(OPA_SC_ERR, number), error, OPA_INT_PIO_ERR(number));
}

/* A context that may send only KDETH packets is a program's. */
static void misused(struct opa_chip *chip, unsigned int number, u64 error, const char *why)
{
	if (BANK_REG(chip, OPA_SC_CHECKS + OPA_CHECKS_ENABLED, number) & OPA_CHECK_ONLY_KDETH)
		log_line("%s: send context %u halted: %s", chip->device.name, number, why);
	else
		violation(&chip->device, "pio", "send context %u: %s", number, why);
	halt(chip, number, error);
}

static void free_blocks(struct opa_chip *chip, unsigned int number, u32 count, u64 pbc)
{
	u64 control = BANK_REG(chip, OPA_SC_CREDIT_CONTROL, number), reason = 0;
	struct opa_send_context *context = &chip->send_contexts[number];

	context->head = (context->head + count) % ring_size(chip, number);
	context->filled -= count;
	context->freed += count;

	if (pbc & OPA_PBC_RETURN_CREDITS)
		reason |= OPA_CREDIT_BY_PBC;
	if ((u16)(context->freed - context->returned) >= (control & OPA_SC_CREDIT_THRESHOLD))
		reason |= OPA_CREDIT_BY_THRESHOLD;
	if (context->force_pending && !context->filled) {
		context->force_pending = false;
		reason |= OPA_CREDIT_BY_FORCE;
	}
	if (reason)
		return_credits(chip, number, reason);
}

/* Empties @count blocks from the head into @buffer. False if a packet starts among them. */
static bool take_blocks(struct opa_chip *chip, unsigned int number, u32 count, u8 *buffer)
{
	for (u32 i = 0; i < count; i++) {
		struct opa_block *block =
			block_at(chip, number, chip->send_contexts[number].head + i);

		if (i && block->starts_packet)
			return false;
		memcpy(buffer + i * OPA_BLOCK_SIZE, block->data, OPA_BLOCK_SIZE);
		block->stored = 0;
	}
	return true;
}

/* Returns whether a packet has left. */
static bool send_first(struct opa_chip *chip, unsigned int number)
{
	struct opa_send_context *context = &chip->send_contexts[number];
	const struct opa_block *first = block_at(chip, number, context->head);
	u64 pbc = le64toh(*(const __le64 *)first->data), failed;
	u32 count = max(DIV_ROUND_UP(4 * FIELD_GET(OPA_PBC_DWORDS, pbc), OPA_BLOCK_SIZE), 1);
	u8 buffer[ALIGN(OPA_MAX_SEND, OPA_BLOCK_SIZE)] __aligned(8);

	if (!first->starts_packet) {
		misused(chip, number, OPA_SC_ERR_START, "a packet's first block is not marked");
		return false;
	}
	if (count > ring_size(chip, number)) {
		misused(chip, number, OPA_SC_ERR_OVERFLOW, "a packet is larger than the ring");
		return false;
	}
	if (count > context->filled || !opa_egress_ready(chip, pbc))
		return false;
	if (!take_blocks(chip, number, count, buffer)) {
		misused(chip, number, OPA_SC_ERR_START, "a packet starts within another");
		return false;
	}

	/* The manager may change a LID or a lane under any sender, so this is no violation. */
	failed = opa_egress(chip, BANK(OPA_SC_CHECKS, number), buffer);
	if (failed) {
		log_line("%s: send context %u halted: a packet failed the checks %#" PRIx64,
			 chip->device.name, number, failed);
		halt(chip, number, OPA_SC_ERR_DISALLOWED);
		return false;
	}
	free_blocks(chip, number, count, pbc);
	return true;
}

static void send_all(struct opa_chip *chip, unsigned int number)
{
	while (chip->send_contexts[number].filled && is_running(chip, number) &&
	       send_first(chip, number))
		;
}

static void resume(struct work *work)
{
	for (int number = 0; number < OPA_CONTEXTS; number++)
		send_all(container_of(work, struct opa_chip, send), number);
}

static void block_filled(struct opa_chip *chip, unsigned int number)
{
	struct opa_send_context *context = &chip->send_contexts[number];

	while (context->filled < ring_size(chip, number) &&
	       block_at(chip, number, context->head + context->filled)->stored == WHOLE_BLOCK)
		context->filled++;
	send_all(chip, number);
}

void opa_pio_write(struct opa_chip *chip, u32 offset, const void *buf, size_t len)
{
	unsigned int number = offset % OPA_PIO_START_OF_PACKET / OPA_PIO_WINDOW_SIZE;
	u32 index = offset % OPA_PIO_WINDOW_SIZE / OPA_BLOCK_SIZE, within = offset % OPA_BLOCK_SIZE;
	bool starts_packet = offset >= OPA_PIO_START_OF_PACKET;
	struct opa_block *block;
	u16 dwords;

	if (number >= OPA_CONTEXTS) {
		violation(&chip->device, "pio", "there is no send context %u", number);
		return;
	}
	if (!is_running(chip, number))
		return;
	if (index >= ring_size(chip, number)) {
		misused(chip, number, OPA_SC_ERR_OUT_OF_BOUNDS, "a store beyond the ring");
		return;
	}
	if (!len || len % 8 || within % 8 || within + len > OPA_BLOCK_SIZE) {
		misused(chip, number, OPA_SC_ERR_BOUNDARY, "a store of part of a word");
		return;
	}

	block = block_at(chip, number, index);
	dwords = (BIT(len / 4) - 1) << within / 4;
	if (block->stored & dwords) {
		misused(chip, number, OPA_SC_ERR_OVERFLOW, "a store to a block that is not free");
		return;
	}
	if (block->stored && block->starts_packet != starts_packet) {
		misused(chip, number, OPA_SC_ERR_START, "only part of a block is marked as first");
		return;
	}

	memcpy(block->data + within, buf, len);
	block->starts_packet = starts_packet;
	block->stored |= dwords;
	if (block->stored == WHOLE_BLOCK)
		block_filled(chip, number);
}

void opa_pio_init_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;

	REG(chip, write->offset) = 0;
	for (unsigned int number = 0; number < OPA_CONTEXTS; number++) {
		if (!(write->value & OPA_PIO_INIT_ALL) &&
		    !(write->value & OPA_PIO_INIT_ONE &&
		      FIELD_GET(OPA_PIO_INIT_CONTEXT, write->value) == number))
			continue;
		chip->send_contexts[number] = (struct opa_send_context){ .initialized = true };
		BANK_REG(chip, OPA_SC_STATUS, number) = 0;
	}
}

static bool can_start(struct opa_chip *chip, unsigned int number, u64 control)
{
	u32 size = ring_size(chip, number);

	if (!size || size * OPA_BLOCK_SIZE > OPA_PIO_WINDOW_SIZE ||
	    !range_fits(FIELD_GET(OPA_SC_FIRST_BLOCK, control), size, ARRAY_SIZE(chip->blocks)))
		return refuse(chip, false, "pio", "send context %u does not fit", number);
	if (!chip->send_contexts[number].initialized)
		return refuse(chip, false, "pio", "send context %u is not initialized", number);
	return true;
}

void opa_sc_control_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;
	unsigned int number = write->index;

	if (!(write->value & OPA_SC_ENABLE) || write->value == write->old)
		return;
	if (!can_start(chip, number, write->value)) {
		REG(chip, write->offset) &= ~OPA_SC_ENABLE;
		return;
	}
	chip->send_contexts[number].initialized = false;
	for (u32 index = 0; index < ring_size(chip, number); index++)
		block_at(chip, number, index)->stored = 0;
}

/* If packets are waiting for the link, the credits are returned again when those have left. */
void opa_credit_force_written(const struct opa_write *write)
{
	struct opa_send_context *context = &write->chip->send_contexts[write->index];

	if (!opa_rose(write, BIT_ULL(0)) || !is_running(write->chip, write->index))
		return;
	context->force_pending = context->filled;
	return_credits(write->chip, write->index, OPA_CREDIT_BY_FORCE);
}

u64 opa_credit_status_read(struct opa_chip *chip, unsigned int number)
{
	return FIELD_PREP(OPA_SC_CREDITS_FREED, chip->send_contexts[number].freed) |
	       FIELD_PREP(OPA_SC_CREDITS_RETURNED, chip->send_contexts[number].returned);
}

/* A packet that a program never finished does not count, or closing its context would hang. */
u64 opa_pio_egress_read(struct opa_chip *chip, unsigned int number)
{
	const struct opa_send_context *context = &chip->send_contexts[number];
	const struct opa_block *first;

	if (BANK_REG(chip, OPA_SC_STATUS, number) & OPA_SC_HALTED)
		return OPA_EGRESS_HALTED;
	if (!context->filled || !is_running(chip, number))
		return 0;
	first = block_at(chip, number, context->head);
	return opa_egress_ready(chip, le64toh(*(const __le64 *)first->data)) ? 0 : context->filled;
}

void opa_pio_reset(struct opa_chip *chip)
{
	chip->send.run = resume;
	memset(chip->send_contexts, 0, sizeof(chip->send_contexts));
}
