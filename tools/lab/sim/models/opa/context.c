// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Receive contexts: the header queue, and the page of registers that a program may map. */
#include "models/opa/chip.h"

#define FLOW_MISSES (OPA_FLOW_GENERATION_MISSED | OPA_FLOW_SEQUENCE_MISSED)

static bool has_room(const struct opa_rcv_context *context, u32 entries)
{
	u32 used = (context->tail + context->queue_size - context->head) % context->queue_size;

	return used + entries * context->entry_size < context->queue_size;
}

/* The header ends where the RHF begins. The RHF is stored last, since software polls it. */
static void write_entry(struct opa_chip *chip, const struct opa_arrival *arrival)
{
	struct opa_rcv_context *context = &chip->rcv_contexts[arrival->context];
	u64 entry = BANK_REG(chip, OPA_RC_QUEUE_ADDRESS, arrival->context) + context->tail;
	u32 offset = context->entry_size - OPA_RHF_SIZE - arrival->header_len;

	pci_dma_write(&chip->pci, entry + offset, arrival->header->start, arrival->header_len,
		      "a header queue");
	opa_dma_store(chip, entry + context->entry_size - OPA_RHF_SIZE,
		      arrival->flags | FIELD_PREP(OPA_RHF_TYPE, arrival->type) |
			      FIELD_PREP(OPA_RHF_DWORDS, arrival->header->len / 4) |
			      FIELD_PREP(OPA_RHF_HEADER_OFFSET, offset / 4) |
			      FIELD_PREP(OPA_RHF_SEQUENCE, context->sequence + 1),
		      "a header queue");
	context->sequence = (context->sequence + 1) % OPA_RHF_LAST_SEQUENCE;
	context->tail = (context->tail + context->entry_size) % context->queue_size;
}

static void announce(struct opa_chip *chip, const struct opa_arrival *arrival)
{
	unsigned int number = arrival->context;
	u64 control = BANK_REG(chip, OPA_RC_CONTROL, number);

	if (has_room(&chip->rcv_contexts[number], 2) && device_next_wild_entry(&chip->device)) {
		struct opa_arrival wild = *arrival;

		wild.type = OPA_RECEIVE_INVALID;
		wild.flags = 0;
		write_entry(chip, &wild);
	}
	write_entry(chip, arrival);

	if (control & OPA_RC_WRITE_TAIL)
		opa_dma_store(chip, BANK_REG(chip, OPA_RC_TAIL_ADDRESS, number),
			      chip->rcv_contexts[number].tail / 4, "a header queue's tail");
	if (control & OPA_RC_INTERRUPT)
		opa_irq_raise(chip, OPA_INT_RCV_AVAIL(number));
	if (arrival->kdeth && le32toh(arrival->kdeth->control) & OPA_KDETH_URGENT)
		opa_irq_raise(chip, OPA_INT_RCV_URGENT(number));
}

bool opa_deliver(struct opa_chip *chip, struct opa_arrival *arrival)
{
	unsigned int number = arrival->context;
	u64 control = number < OPA_CONTEXTS ? BANK_REG(chip, OPA_RC_CONTROL, number) : 0;

	if (!(control & OPA_RC_ENABLE) ||
	    arrival->header_len + OPA_RHF_SIZE > chip->rcv_contexts[number].entry_size)
		return true;
	if (!has_room(&chip->rcv_contexts[number], 1)) {
		if (control & OPA_RC_WAIT_FOR_HEADERS)
			return false;
		BANK_REG(chip, OPA_RC_OVERFLOWS, number)++;
		return true;
	}

	if (arrival->type == OPA_RECEIVE_EXPECTED) {
		if (!opa_expected_store(chip, arrival))
			return true;
	} else if (arrival->payload_len) {
		if (control & OPA_RC_WAIT_FOR_EAGER && !opa_eager_has_room(chip, arrival))
			return false;
		opa_eager_store(chip, arrival);
	}
	announce(chip, arrival);
	return true;
}

static u32 entry_size(u64 code)
{
	static const u8 dwords[] = { [1] = 2, [2] = 16, [4] = 32 };

	return code < ARRAY_SIZE(dwords) ? 4 * dwords[code] : 0;
}

void opa_rc_control_written(const struct opa_write *write)
{
	struct opa_chip *chip = write->chip;
	unsigned int number = write->index;
	u32 size = entry_size(BANK_REG(chip, OPA_RC_ENTRY_SIZE, number));
	u32 entries = 32 * (BANK_REG(chip, OPA_RC_QUEUE_LENGTH, number) & OPA_RC_QUEUE_LENGTH_32S);

	opa_port_resume(&chip->port);
	/* A packet may have come between the driver's last look and its asking for interrupts. */
	if (opa_rose(write, OPA_RC_INTERRUPT) && write->old & OPA_RC_ENABLE &&
	    chip->rcv_contexts[number].head != chip->rcv_contexts[number].tail)
		opa_irq_raise(chip, OPA_INT_RCV_AVAIL(number));
	if (!opa_rose(write, OPA_RC_ENABLE))
		return;
	if (!size || !entries) {
		violation(&chip->device, "context", "receive context %u has no header queue",
			  number);
		REG(chip, write->offset) &= ~OPA_RC_ENABLE;
		return;
	}
	chip->rcv_contexts[number] =
		(struct opa_rcv_context){ .entry_size = size, .queue_size = size * entries };
}

u64 opa_user_read(struct opa_chip *chip, u32 offset)
{
	const struct opa_rcv_context *context = &chip->rcv_contexts[offset / OPA_USER_PAGE_SIZE];
	u32 word = offset % OPA_USER_PAGE_SIZE / sizeof(u64);

	switch (word) {
	case OPA_USER_HEADER_TAIL:
		return context->tail / 4;
	case OPA_USER_HEADER_HEAD:
		return context->head / 4;
	case OPA_USER_EAGER_TAIL:
		return context->eager_tail;
	case OPA_USER_EAGER_HEAD:
		return context->eager_head;
	case OPA_USER_EAGER_OFFSET:
		return context->eager_used / OPA_BLOCK_SIZE;
	case OPA_USER_FLOWS ... OPA_USER_FLOWS + OPA_FLOWS - 1:
		return context->flows[word - OPA_USER_FLOWS];
	default:
		return 0;
	}
}

void opa_user_write(struct opa_chip *chip, u32 offset, u64 value)
{
	struct opa_rcv_context *context = &chip->rcv_contexts[offset / OPA_USER_PAGE_SIZE];
	u32 word = offset % OPA_USER_PAGE_SIZE / sizeof(u64);
	u64 *flow;

	switch (word) {
	case OPA_USER_HEADER_HEAD:
		if (context->queue_size)
			context->head = 4 * (value & OPA_HEADER_HEAD) % context->queue_size;
		break;
	case OPA_USER_EAGER_HEAD:
		context->eager_head = value & OPA_EAGER_HEAD;
		break;
	case OPA_USER_FLOWS ... OPA_USER_FLOWS + OPA_FLOWS - 1:
		flow = &context->flows[word - OPA_USER_FLOWS];
		*flow = (value & ~FLOW_MISSES) | (*flow & ~value & FLOW_MISSES);
		break;
	}
	opa_port_resume(&chip->port);
}
