// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Where payloads go: to a context's ring of eager buffers, or to the TIDs that a packet names. */
#include "models/opa/chip.h"

#define BTH_PSN_OFFSET 8

struct buffer {
	u64 address;
	u32 size; /* 0 if there is none */
};

static u32 count_entries(u64 share)
{
	return FIELD_GET(OPA_RC_GROUPS, share) * OPA_RC_GROUP_SIZE;
}

/* @share is the register that gives a context its eager or expected entries of the RcvArray. */
static struct buffer buffer_at(struct opa_chip *chip, u64 share, u32 index)
{
	u32 entry = FIELD_GET(OPA_RC_FIRST_GROUP, share) * OPA_RC_GROUP_SIZE + index;
	u64 value, code;

	if (index >= count_entries(share) || entry >= OPA_RCV_ARRAY_ENTRIES)
		return (struct buffer){};
	value = REG(chip, OPA_RCV_ARRAY + 8 * entry);
	code = FIELD_GET(OPA_RCV_ARRAY_SIZE_CODE, value);
	return (struct buffer){
		.address = FIELD_GET(OPA_RCV_ARRAY_PAGE, value) * DMA_PAGE_SIZE,
		.size = code ? DMA_PAGE_SIZE << (code - 1) : 0,
	};
}

static const u8 *payload_of(const struct opa_arrival *arrival)
{
	return arrival->header->start + arrival->header_len;
}

static bool needs_next_buffer(struct opa_chip *chip, const struct opa_arrival *arrival)
{
	const struct opa_rcv_context *context = &chip->rcv_contexts[arrival->context];
	u64 share = BANK_REG(chip, OPA_RC_EAGER, arrival->context);
	u64 control = BANK_REG(chip, OPA_RC_CONTROL, arrival->context);
	u32 room = buffer_at(chip, share, context->eager_tail).size;

	return context->eager_used &&
	       (control & OPA_RC_ONE_PACKET_PER_BUFFER ||
		!range_fits(context->eager_used, arrival->payload_len, room));
}

static u32 next_buffer(struct opa_chip *chip, unsigned int number)
{
	u32 next = chip->rcv_contexts[number].eager_tail + 1;

	return next < count_entries(BANK_REG(chip, OPA_RC_EAGER, number)) ? next : 0;
}

bool opa_eager_has_room(struct opa_chip *chip, const struct opa_arrival *arrival)
{
	return !needs_next_buffer(chip, arrival) ||
	       next_buffer(chip, arrival->context) !=
		       chip->rcv_contexts[arrival->context].eager_head;
}

void opa_eager_store(struct opa_chip *chip, struct opa_arrival *arrival)
{
	struct opa_rcv_context *context = &chip->rcv_contexts[arrival->context];
	struct buffer buffer;

	if (!opa_eager_has_room(chip, arrival)) {
		arrival->flags |= OPA_RHF_TID_ERROR;
		return;
	}
	if (needs_next_buffer(chip, arrival)) {
		context->eager_tail = next_buffer(chip, arrival->context);
		context->eager_used = 0;
	}
	buffer = buffer_at(chip, BANK_REG(chip, OPA_RC_EAGER, arrival->context),
			   context->eager_tail);
	if (arrival->payload_len > buffer.size) {
		arrival->flags |= buffer.size ? OPA_RHF_LENGTH_ERROR : OPA_RHF_TID_ERROR;
		return;
	}

	pci_dma_write(&chip->pci, buffer.address + context->eager_used, payload_of(arrival),
		      arrival->payload_len, "an eager buffer");
	arrival->flags |= OPA_RHF_USES_EAGER |
			  FIELD_PREP(OPA_RHF_EAGER_INDEX, context->eager_tail) |
			  FIELD_PREP(OPA_RHF_EAGER_OFFSET, context->eager_used / OPA_BLOCK_SIZE);
	context->eager_used += ALIGN(arrival->payload_len, OPA_BLOCK_SIZE);
}

/* A packet may name both buffers of a pair, which then count as one. */
static void store_in_tids(struct opa_chip *chip, struct opa_arrival *arrival)
{
	u64 share = BANK_REG(chip, OPA_RC_EXPECTED, arrival->context);
	u32 control = le32toh(arrival->kdeth->control);
	u32 first = 2 * FIELD_GET(OPA_KDETH_TID_PAIR, control);
	u32 offset = FIELD_GET(OPA_KDETH_OFFSET, control) *
		     (control & OPA_KDETH_OFFSET_IN_BLOCKS ? OPA_BLOCK_SIZE : 4);
	struct buffer buffers[2] = {};

	if (control & OPA_KDETH_TID_FIRST)
		buffers[0] = buffer_at(chip, share, first);
	if (control & OPA_KDETH_TID_SECOND)
		buffers[1] = buffer_at(chip, share, first + 1);
	if (!range_fits(offset, arrival->payload_len, buffers[0].size + buffers[1].size)) {
		arrival->flags |= OPA_RHF_TID_ERROR;
		return;
	}

	for (u32 i = 0, done = 0; done < arrival->payload_len; i++) {
		u32 skipped = min(offset, buffers[i].size);
		u32 len = min(arrival->payload_len - done, buffers[i].size - skipped);

		if (len)
			pci_dma_write(&chip->pci, buffers[i].address + skipped,
				      payload_of(arrival) + done, len, "an expected buffer");
		offset -= skipped;
		done += len;
	}
}

/* The flow that orders this packet, or NULL. */
static u64 *find_flow(struct opa_chip *chip, const struct opa_arrival *arrival)
{
	u32 index = FIELD_GET(OPA_QPN_FLOW, arrival->header->dest_qpn);
	u64 *flow = &chip->rcv_contexts[arrival->context].flows[index];

	if (!(BANK_REG(chip, OPA_RC_CONTROL, arrival->context) & OPA_RC_FLOWS))
		return NULL;
	return *flow & OPA_FLOW_VALID ? flow : NULL;
}

bool opa_expected_store(struct opa_chip *chip, struct opa_arrival *arrival)
{
	u32 psn = be32toh(*(const __be32 *)(arrival->header->bth + BTH_PSN_OFFSET));
	u64 *flow = find_flow(chip, arrival);
	bool missed = flow && *flow & OPA_FLOW_SEQUENCE_MISSED;

	if (arrival->flags & OPA_RHF_ERRORS)
		return true;
	if (missed && !(*flow & OPA_FLOW_KEEP_AFTER_MISS))
		return false;
	if (flow && (psn ^ *flow) & OPA_FLOW_GENERATION) {
		*flow |= OPA_FLOW_GENERATION_MISSED;
		arrival->flags |= OPA_RHF_GENERATION_ERROR;
		if (*flow & OPA_FLOW_KEEP_STALE_PAYLOAD)
			store_in_tids(chip, arrival);
		return *flow & OPA_FLOW_KEEP_STALE_HEADER;
	}
	if (flow && (psn ^ *flow) & OPA_FLOW_SEQUENCE) {
		*flow |= OPA_FLOW_SEQUENCE_MISSED;
		arrival->flags |= OPA_RHF_SEQUENCE_ERROR;
		return true;
	}

	store_in_tids(chip, arrival);
	if (!flow || arrival->flags & OPA_RHF_ERRORS)
		return true;
	*flow = (*flow & ~OPA_FLOW_SEQUENCE) | ((psn + 1) & OPA_FLOW_SEQUENCE);
	return !(*flow & OPA_FLOW_SUPPRESS_HEADERS &&
		 le32toh(arrival->kdeth->control) & OPA_KDETH_SUPPRESS_HEADER);
}
