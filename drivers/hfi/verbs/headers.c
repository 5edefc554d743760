// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Packet headers, between the wire and struct hfi_headers.
 */
#include "transport.h"

/* The words of the LRH */
#define HFI_LRH0_VL		GENMASK(31, 28)
#define HFI_LRH0_VERSION	GENMASK(27, 24)
#define HFI_LRH0_SL		GENMASK(23, 20)
#define HFI_LRH0_NEXT		GENMASK(17, 16)
#define HFI_LRH0_DLID		GENMASK(15, 0)
#define HFI_LRH1_DWORDS		GENMASK(26, 16)
#define HFI_LRH1_SLID		GENMASK(15, 0)

#define HFI_GRH_VERSION		GENMASK(31, 28)
#define HFI_GRH_IPV6		6
#define HFI_GRH_NEXT_BTH	0x1b

/* Those of the BTH */
#define HFI_BTH0_OPCODE		GENMASK(31, 24)
#define HFI_BTH0_SOLICITED	BIT(23)
#define HFI_BTH0_MIGRATED	BIT(22)
#define HFI_BTH0_PAD		GENMASK(21, 20)
#define HFI_BTH0_VERSION	GENMASK(19, 16)
#define HFI_BTH0_PKEY		GENMASK(15, 0)
#define HFI_BTH2_ACK_WANTED	BIT(31)

#define HFI_SENDING		(HFI_SEND | HFI_PAYLOAD)
#define HFI_WRITING		(HFI_WRITE | HFI_PAYLOAD)
#define HFI_READING		(HFI_RESPONSE | HFI_READ | HFI_PAYLOAD)

/* By the low five bits of an opcode */
static const u16 hfi_operation_traits[32] = {
	[IB_OPCODE_SEND_FIRST] = HFI_SENDING | HFI_FIRST,
	[IB_OPCODE_SEND_MIDDLE] = HFI_SENDING,
	[IB_OPCODE_SEND_LAST] = HFI_SENDING | HFI_LAST,
	[IB_OPCODE_SEND_LAST_WITH_IMMEDIATE] = HFI_SENDING | HFI_LAST | HFI_IMMEDIATE,
	[IB_OPCODE_SEND_LAST_WITH_INVALIDATE] = HFI_SENDING | HFI_LAST | HFI_INVALIDATE,
	[IB_OPCODE_SEND_ONLY] = HFI_SENDING | HFI_ONLY,
	[IB_OPCODE_SEND_ONLY_WITH_IMMEDIATE] = HFI_SENDING | HFI_ONLY | HFI_IMMEDIATE,
	[IB_OPCODE_SEND_ONLY_WITH_INVALIDATE] = HFI_SENDING | HFI_ONLY | HFI_INVALIDATE,

	[IB_OPCODE_RDMA_WRITE_FIRST] = HFI_WRITING | HFI_FIRST | HFI_RETH,
	[IB_OPCODE_RDMA_WRITE_MIDDLE] = HFI_WRITING,
	[IB_OPCODE_RDMA_WRITE_LAST] = HFI_WRITING | HFI_LAST,
	[IB_OPCODE_RDMA_WRITE_LAST_WITH_IMMEDIATE] = HFI_WRITING | HFI_LAST | HFI_IMMEDIATE,
	[IB_OPCODE_RDMA_WRITE_ONLY] = HFI_WRITING | HFI_ONLY | HFI_RETH,
	[IB_OPCODE_RDMA_WRITE_ONLY_WITH_IMMEDIATE] =
		HFI_WRITING | HFI_ONLY | HFI_RETH | HFI_IMMEDIATE,

	[IB_OPCODE_RDMA_READ_REQUEST] = HFI_READ | HFI_ONLY | HFI_RETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_FIRST] = HFI_READING | HFI_FIRST | HFI_AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_MIDDLE] = HFI_READING,
	[IB_OPCODE_RDMA_READ_RESPONSE_LAST] = HFI_READING | HFI_LAST | HFI_AETH,
	[IB_OPCODE_RDMA_READ_RESPONSE_ONLY] = HFI_READING | HFI_ONLY | HFI_AETH,

	[IB_OPCODE_COMPARE_SWAP] = HFI_ATOMIC | HFI_ONLY | HFI_ATOMIC_ETH,
	[IB_OPCODE_FETCH_ADD] = HFI_ATOMIC | HFI_ONLY | HFI_ATOMIC_ETH,
	[IB_OPCODE_ATOMIC_ACKNOWLEDGE] =
		HFI_RESPONSE | HFI_ATOMIC | HFI_ONLY | HFI_AETH | HFI_ATOMIC_ACK_ETH,

	[IB_OPCODE_ACKNOWLEDGE] = HFI_RESPONSE | HFI_ONLY | HFI_AETH,
};

/* Returns 0 for an opcode that does not exist on the transports that we have. */
static u32 hfi_opcode_traits(u8 opcode)
{
	u32 traits = hfi_operation_traits[opcode & ~HFI_OPCODE_TRANSPORT];

	if (opcode == IB_OPCODE_UD_SEND_ONLY || opcode == IB_OPCODE_UD_SEND_ONLY_WITH_IMMEDIATE)
		return traits | HFI_DETH;
	if ((opcode & HFI_OPCODE_TRANSPORT) == IB_OPCODE_UC)
		return traits & (HFI_FETCH | HFI_RESPONSE | HFI_INVALIDATE) ? 0 : traits;
	return (opcode & HFI_OPCODE_TRANSPORT) == IB_OPCODE_RC ? traits : 0;
}

static u32 hfi_get32(const __be32 **word)
{
	return be32_to_cpu(*(*word)++);
}

static u64 hfi_get64(const __be32 **word)
{
	u64 high = hfi_get32(word);

	return high << 32 | hfi_get32(word);
}

static void hfi_parse_extensions(struct hfi_headers *h, const __be32 **word)
{
	if (h->traits & HFI_DETH) {
		h->qkey = hfi_get32(word);
		h->source_qpn = hfi_get32(word) & IB_QPN_MASK;
	}
	if (h->traits & (HFI_RETH | HFI_ATOMIC_ETH)) {
		h->remote.memory.addr = hfi_get64(word);
		h->remote.memory.key = hfi_get32(word);
	}
	if (h->traits & HFI_RETH)
		h->remote.memory.length = hfi_get32(word);
	if (h->traits & HFI_ATOMIC_ETH) {
		h->remote.memory.length = sizeof(u64);
		h->remote.swap_add = hfi_get64(word);
		h->remote.compare = hfi_get64(word);
	}
	if (h->traits & HFI_AETH)
		h->aeth = hfi_get32(word);
	if (h->traits & HFI_ATOMIC_ACK_ETH)
		h->original = hfi_get64(word);
	if (h->traits & (HFI_IMMEDIATE | HFI_INVALIDATE))
		h->immediate = *(*word)++;
}

/* The length may be short: ib_qib leaves the immediate data of a datagram out of it. */
static bool hfi_grh_is_sound(const struct ib_grh *grh, u32 packet_length)
{
	return FIELD_GET(HFI_GRH_VERSION, be32_to_cpu(grh->version_tclass_flow)) == HFI_GRH_IPV6 &&
	       grh->next_hdr == HFI_GRH_NEXT_BTH &&
	       be16_to_cpu(grh->paylen) + IB_LRH_BYTES + IB_GRH_BYTES <= packet_length;
}

/*
 * The chip puts what it takes for headers in one place and the rest in another. Nothing public says
 * that it knows the header of a send with invalidate, so that may begin the payload instead.
 */
static bool hfi_find_payload(struct hfi_headers *h, const struct hfi_received *packet,
			     u32 header_len)
{
	const __be32 *payload = packet->payload;
	u32 room = payload ? HFI_EAGER_SIZE : 0;

	if (h->traits & HFI_INVALIDATE && payload &&
	    packet->header_len + sizeof(*payload) == header_len) {
		h->immediate = *payload++;
		room -= sizeof(*payload);
	} else if (packet->header_len != header_len) {
		return false;
	}
	h->payload = payload;
	return h->length <= (h->traits & HFI_PAYLOAD ? room : 0);
}

/* A short packet is parsed past its end, and refused only then. */
static_assert(IB_LRH_BYTES + IB_GRH_BYTES + IB_BTH_BYTES + IB_EXT_ATOMICETH_BYTES <=
	      HFI_MAX_HEADER);

/* Returns false for a packet that no QP could accept, whatever its state. */
bool hfi_headers_parse(struct hfi_headers *h, const struct hfi_received *packet)
{
	const __be32 *start = packet->header, *word = start;
	u32 lrh0 = hfi_get32(&word), lrh1 = hfi_get32(&word);
	u32 bth0, bth2, header_len, overhead;

	*h = (struct hfi_headers){
		.vl = FIELD_GET(HFI_LRH0_VL, lrh0),
		.sl = FIELD_GET(HFI_LRH0_SL, lrh0),
		.dlid = FIELD_GET(HFI_LRH0_DLID, lrh0),
		.slid = FIELD_GET(HFI_LRH1_SLID, lrh1),
	};
	if (packet->errors || lrh0 & HFI_LRH0_VERSION ||
	    FIELD_GET(HFI_LRH1_DWORDS, lrh1) * sizeof(*word) != packet->len)
		return false;

	if (FIELD_GET(HFI_LRH0_NEXT, lrh0) == IB_LNH_IBA_GLOBAL) {
		h->grh = (const struct ib_grh *)word;
		word += IB_GRH_BYTES / sizeof(*word);
		if (!hfi_grh_is_sound(h->grh, packet->len))
			return false;
	} else if (FIELD_GET(HFI_LRH0_NEXT, lrh0) != IB_LNH_IBA_LOCAL) {
		return false;
	}

	bth0 = hfi_get32(&word);
	h->opcode = FIELD_GET(HFI_BTH0_OPCODE, bth0);
	h->solicited = bth0 & HFI_BTH0_SOLICITED;
	h->migrated = bth0 & HFI_BTH0_MIGRATED;
	h->pkey = FIELD_GET(HFI_BTH0_PKEY, bth0);
	h->dest_qpn = hfi_get32(&word) & IB_QPN_MASK;
	bth2 = hfi_get32(&word);
	h->ack_wanted = bth2 & HFI_BTH2_ACK_WANTED;
	h->psn = bth2 & HFI_PSN_MASK;
	h->traits = hfi_opcode_traits(h->opcode);
	hfi_parse_extensions(h, &word);

	header_len = (word - start) * sizeof(*word);
	overhead = header_len + FIELD_GET(HFI_BTH0_PAD, bth0) + IB_ICRC_BYTES;
	if (!h->traits || bth0 & HFI_BTH0_VERSION || packet->len < overhead)
		return false;
	h->length = packet->len - overhead;
	return hfi_find_payload(h, packet, header_len);
}

static void hfi_put32(__be32 **word, u32 value)
{
	*(*word)++ = cpu_to_be32(value);
}

static void hfi_put64(__be32 **word, u64 value)
{
	hfi_put32(word, upper_32_bits(value));
	hfi_put32(word, lower_32_bits(value));
}

static void hfi_build_extensions(const struct hfi_headers *h, __be32 **word)
{
	u32 traits = hfi_opcode_traits(h->opcode);

	if (traits & HFI_DETH) {
		hfi_put32(word, h->qkey);
		hfi_put32(word, h->source_qpn);
	}
	if (traits & (HFI_RETH | HFI_ATOMIC_ETH)) {
		hfi_put64(word, h->remote.memory.addr);
		hfi_put32(word, h->remote.memory.key);
	}
	if (traits & HFI_RETH)
		hfi_put32(word, h->remote.memory.length);
	if (traits & HFI_ATOMIC_ETH) {
		hfi_put64(word, h->remote.swap_add);
		hfi_put64(word, h->remote.compare);
	}
	if (traits & HFI_AETH)
		hfi_put32(word, h->aeth);
	if (traits & HFI_ATOMIC_ACK_ETH)
		hfi_put64(word, h->original);
	if (traits & (HFI_IMMEDIATE | HFI_INVALIDATE))
		*(*word)++ = h->immediate;
}

/*
 * Writes at most %HFI_MAX_HEADER bytes, and returns how many. The version, length and next
 * header of a GRH are filled in here.
 */
u32 hfi_headers_build(const struct hfi_headers *h, __be32 *words)
{
	struct ib_grh *grh = (void *)words + IB_LRH_BYTES;
	__be32 *word = h->grh ? (__be32 *)(grh + 1) : (__be32 *)grh;
	u32 pad = -h->length & 3, header_length, packet_length;

	hfi_put32(&word, FIELD_PREP(HFI_BTH0_OPCODE, h->opcode) |
			 FIELD_PREP(HFI_BTH0_SOLICITED, h->solicited) |
			 FIELD_PREP(HFI_BTH0_MIGRATED, h->migrated) |
			 FIELD_PREP(HFI_BTH0_PAD, pad) | FIELD_PREP(HFI_BTH0_PKEY, h->pkey));
	hfi_put32(&word, h->dest_qpn & IB_QPN_MASK);
	hfi_put32(&word, FIELD_PREP(HFI_BTH2_ACK_WANTED, h->ack_wanted) | (h->psn & HFI_PSN_MASK));
	hfi_build_extensions(h, &word);
	header_length = (word - words) * sizeof(*word);
	packet_length = header_length + h->length + pad + IB_ICRC_BYTES;

	if (h->grh) {
		*grh = *h->grh;
		grh->version_tclass_flow |= cpu_to_be32(FIELD_PREP(HFI_GRH_VERSION, HFI_GRH_IPV6));
		grh->paylen = cpu_to_be16(packet_length - IB_LRH_BYTES - IB_GRH_BYTES);
		grh->next_hdr = HFI_GRH_NEXT_BTH;
	}
	hfi_put32(&words, FIELD_PREP(HFI_LRH0_VL, h->vl) | FIELD_PREP(HFI_LRH0_SL, h->sl) |
			  FIELD_PREP(HFI_LRH0_NEXT, h->grh ? IB_LNH_IBA_GLOBAL : IB_LNH_IBA_LOCAL) |
			  FIELD_PREP(HFI_LRH0_DLID, h->dlid));
	hfi_put32(&words, FIELD_PREP(HFI_LRH1_DWORDS, packet_length / sizeof(*word)) |
			  FIELD_PREP(HFI_LRH1_SLID, h->slid));
	return header_length;
}
