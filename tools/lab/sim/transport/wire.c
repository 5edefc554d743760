// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <libdeflate.h>

#include "transport/wire.h"

#define BTH_OPCODE GENMASK(31, 24)
#define BTH_SOLICITED BIT(23)
#define BTH_MIGRATED BIT(22)
#define BTH_PAD GENMASK(21, 20)
#define BTH_VERSION GENMASK(19, 16)
#define BTH_PKEY GENMASK(15, 0)
#define BTH_ACK_REQUEST BIT(31)
#define BTH_PKEY_OFFSET 2
#define BTH_QPN_OFFSET 4
#define LOW_24 GENMASK(23, 0)
#define AETH_SYNDROME GENMASK(31, 24)

#define TP_IS_ONLY (TP_IS_FIRST | TP_IS_LAST)

static const u32 operation_traits[FIELD_MAX(TP_OPCODE_OPERATION) + 1] = {
	[TP_SEND_FIRST] = TP_IS_SEND | TP_IS_FIRST,
	[TP_SEND_MIDDLE] = TP_IS_SEND,
	[TP_SEND_LAST] = TP_IS_SEND | TP_IS_LAST,
	[TP_SEND_LAST_IMM] = TP_IS_SEND | TP_IS_LAST | TP_HAS_IMM,
	[TP_SEND_ONLY] = TP_IS_SEND | TP_IS_ONLY,
	[TP_SEND_ONLY_IMM] = TP_IS_SEND | TP_IS_ONLY | TP_HAS_IMM,
	[TP_WRITE_FIRST] = TP_IS_WRITE | TP_IS_FIRST | TP_HAS_RETH,
	[TP_WRITE_MIDDLE] = TP_IS_WRITE,
	[TP_WRITE_LAST] = TP_IS_WRITE | TP_IS_LAST,
	[TP_WRITE_LAST_IMM] = TP_IS_WRITE | TP_IS_LAST | TP_HAS_IMM,
	[TP_WRITE_ONLY] = TP_IS_WRITE | TP_IS_ONLY | TP_HAS_RETH,
	[TP_WRITE_ONLY_IMM] = TP_IS_WRITE | TP_IS_ONLY | TP_HAS_RETH | TP_HAS_IMM,
	[TP_READ_REQUEST] = TP_IS_READ | TP_IS_ONLY | TP_HAS_RETH,
	[TP_READ_FIRST] = TP_IS_RESPONSE | TP_IS_READ | TP_IS_FIRST | TP_HAS_AETH,
	[TP_READ_MIDDLE] = TP_IS_RESPONSE | TP_IS_READ,
	[TP_READ_LAST] = TP_IS_RESPONSE | TP_IS_READ | TP_IS_LAST | TP_HAS_AETH,
	[TP_READ_ONLY] = TP_IS_RESPONSE | TP_IS_READ | TP_IS_ONLY | TP_HAS_AETH,
	[TP_ACKNOWLEDGE] = TP_IS_RESPONSE | TP_HAS_AETH,
	[TP_ATOMIC_ACKNOWLEDGE] = TP_IS_RESPONSE | TP_IS_ATOMIC | TP_HAS_AETH | TP_HAS_ORIGINAL,
	[TP_COMPARE_SWAP] = TP_IS_ATOMIC | TP_IS_ONLY | TP_HAS_ATOMIC,
	[TP_FETCH_ADD] = TP_IS_ATOMIC | TP_IS_ONLY | TP_HAS_ATOMIC,
	[TP_SEND_LAST_INV] = TP_IS_SEND | TP_IS_LAST | TP_HAS_IETH,
	[TP_SEND_ONLY_INV] = TP_IS_SEND | TP_IS_ONLY | TP_HAS_IETH,
};

static u32 traits_of(const struct tp_header *header)
{
	enum tp_operation operation = header->operation;
	u32 traits = operation_traits[operation];

	if (header->service == TP_UD &&
	    (operation == TP_SEND_ONLY || operation == TP_SEND_ONLY_IMM))
		return traits | TP_HAS_DETH;
	if (header->service == TP_UC)
		return operation < TP_READ_REQUEST ? traits : 0;
	if (!traits || !tp_is_reliable(header->service))
		return 0;
	if (header->service == TP_RC || traits & TP_IS_RESPONSE)
		return traits;
	return traits | (header->service == TP_XRC ? TP_HAS_XRCETH : TP_HAS_DCETH);
}

static u32 headers_len(u32 traits)
{
	return TP_BTH_LEN + (traits & TP_HAS_DETH ? 8 : 0) + (traits & TP_HAS_RETH ? 16 : 0) +
	       (traits & TP_HAS_XRCETH ? 4 : 0) + (traits & TP_HAS_DCETH ? 20 : 0) +
	       (traits & TP_HAS_ATOMIC ? 28 : 0) + (traits & TP_HAS_AETH ? 4 : 0) +
	       (traits & TP_HAS_ORIGINAL ? 8 : 0) + (traits & (TP_HAS_IMM | TP_HAS_IETH) ? 4 : 0);
}

u32 tp_headers_len(u8 opcode)
{
	struct tp_header header = {
		.service = FIELD_GET(TP_OPCODE_SERVICE, opcode),
		.operation = FIELD_GET(TP_OPCODE_OPERATION, opcode),
	};

	return headers_len(traits_of(&header));
}

static u32 take32(u8 **cursor)
{
	__be32 word;

	memcpy(&word, *cursor, sizeof(word));
	*cursor += sizeof(word);
	return be32toh(word);
}

static u64 take64(u8 **cursor)
{
	u64 high = take32(cursor);

	return high << 32 | take32(cursor);
}

static void put32(u8 **cursor, u32 value)
{
	__be32 word = htobe32(value);

	memcpy(*cursor, &word, sizeof(word));
	*cursor += sizeof(word);
}

static void put64(u8 **cursor, u64 value)
{
	put32(cursor, value >> 32);
	put32(cursor, value);
}

static void parse_extensions(u8 *cursor, struct tp_header *header)
{
	u32 traits = header->traits;

	if (traits & TP_HAS_DETH) {
		header->qkey = take32(&cursor);
		header->source_qpn = take32(&cursor) & LOW_24;
	}
	if (traits & TP_HAS_XRCETH)
		header->xrc_srqn = take32(&cursor) & LOW_24;
	if (traits & TP_HAS_DCETH) {
		header->dc_key = take64(&cursor);
		header->source_qpn = take32(&cursor) & LOW_24;
		header->dc_connection = take32(&cursor);
		header->dc_first_psn = take32(&cursor) & TP_PSN_MASK;
	}
	if (traits & (TP_HAS_RETH | TP_HAS_ATOMIC)) {
		header->address = take64(&cursor);
		header->rkey = take32(&cursor);
	}
	if (traits & TP_HAS_RETH)
		header->dma_len = take32(&cursor);
	if (traits & TP_HAS_ATOMIC) {
		header->swap_add = take64(&cursor);
		header->compare = take64(&cursor);
	}
	if (traits & TP_HAS_AETH) {
		u32 aeth = take32(&cursor);

		header->syndrome = FIELD_GET(AETH_SYNDROME, aeth);
		header->msn = aeth & LOW_24;
	}
	if (traits & TP_HAS_ORIGINAL)
		header->original = take64(&cursor);
	if (traits & TP_HAS_IMM)
		header->immediate = take32(&cursor);
	if (traits & TP_HAS_IETH)
		header->invalidate_key = take32(&cursor);
	header->payload = cursor;
}

bool tp_parse(u8 *bth, u32 len, struct tp_header *header)
{
	u32 flags, qpn, psn, overhead;

	if (len < TP_BTH_LEN || len % 4)
		return false;

	flags = take32(&bth);
	qpn = take32(&bth);
	psn = take32(&bth);
	*header = (struct tp_header){
		.service = FIELD_GET(TP_OPCODE_SERVICE, FIELD_GET(BTH_OPCODE, flags)),
		.operation = FIELD_GET(TP_OPCODE_OPERATION, FIELD_GET(BTH_OPCODE, flags)),
		.solicited = flags & BTH_SOLICITED,
		.migrated = flags & BTH_MIGRATED,
		.pkey = FIELD_GET(BTH_PKEY, flags),
		.dest_qpn = qpn & LOW_24,
		.ack_request = psn & BTH_ACK_REQUEST,
		.psn = psn & TP_PSN_MASK,
	};
	header->traits = traits_of(header);

	overhead = headers_len(header->traits) + FIELD_GET(BTH_PAD, flags);
	if (flags & BTH_VERSION || len < overhead)
		return false;
	header->len = len - overhead;
	parse_extensions(bth, header);
	return true;
}

static u8 *build_extensions(u8 *cursor, u32 traits, const struct tp_header *header)
{
	if (traits & TP_HAS_DETH) {
		put32(&cursor, header->qkey);
		put32(&cursor, header->source_qpn & LOW_24);
	}
	if (traits & TP_HAS_XRCETH)
		put32(&cursor, header->xrc_srqn & LOW_24);
	if (traits & TP_HAS_DCETH) {
		put64(&cursor, header->dc_key);
		put32(&cursor, header->source_qpn & LOW_24);
		put32(&cursor, header->dc_connection);
		put32(&cursor, header->dc_first_psn & TP_PSN_MASK);
	}
	if (traits & (TP_HAS_RETH | TP_HAS_ATOMIC)) {
		put64(&cursor, header->address);
		put32(&cursor, header->rkey);
	}
	if (traits & TP_HAS_RETH)
		put32(&cursor, header->dma_len);
	if (traits & TP_HAS_ATOMIC) {
		put64(&cursor, header->swap_add);
		put64(&cursor, header->compare);
	}
	if (traits & TP_HAS_AETH)
		put32(&cursor,
		      FIELD_PREP(AETH_SYNDROME, header->syndrome) | (header->msn & LOW_24));
	if (traits & TP_HAS_ORIGINAL)
		put64(&cursor, header->original);
	if (traits & TP_HAS_IMM)
		put32(&cursor, header->immediate);
	if (traits & TP_HAS_IETH)
		put32(&cursor, header->invalidate_key);
	return cursor;
}

struct packet *tp_build(struct tp_header *header)
{
	u8 opcode = FIELD_PREP(TP_OPCODE_SERVICE, header->service) | header->operation;
	u32 traits = traits_of(header), pad = -header->len % 4;
	struct packet *packet = packet_alloc(headers_len(traits) + header->len + pad);
	u8 *cursor = packet->data;

	put32(&cursor, FIELD_PREP(BTH_OPCODE, opcode) |
			       FIELD_PREP(BTH_SOLICITED, header->solicited) |
			       FIELD_PREP(BTH_MIGRATED, header->migrated) |
			       FIELD_PREP(BTH_PAD, pad) | header->pkey);
	put32(&cursor, header->dest_qpn & LOW_24);
	put32(&cursor,
	      FIELD_PREP(BTH_ACK_REQUEST, header->ack_request) | (header->psn & TP_PSN_MASK));

	header->payload = build_extensions(cursor, traits, header);
	memset(header->payload + header->len, 0, pad);
	return packet;
}

void tp_set_pkey(struct packet *packet, u16 pkey)
{
	__be16 wire_pkey = htobe16(pkey);

	memcpy(packet->data + BTH_PKEY_OFFSET, &wire_pkey, sizeof(wire_pkey));
}

u32 tp_dest_qpn(const u8 *bth)
{
	__be32 qpn;

	memcpy(&qpn, bth + BTH_QPN_OFFSET, sizeof(qpn));
	return be32_get(qpn, LOW_24);
}

__le32 tp_icrc(void *masked, u32 masked_len, const u8 *rest, u32 rest_len)
{
	((u8 *)masked)[masked_len - TP_BTH_LEN + TP_BTH_VARIANT_BYTE] = 0xff;
	return htole32(libdeflate_crc32(libdeflate_crc32(0, masked, masked_len), rest, rest_len));
}
