// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <libdeflate.h>

#include "fabric/meter.h"
#include "fabric/opa_packet.h"

/* One bit more than InfiniBand has, for MTUs of up to 10 KiB */
#define LRH_DWORDS GENMASK(11, 0)
#define SC4 BIT(4)
#define BTH_PKEY_OFFSET 2
#define QPN GENMASK(23, 0)

#define LID_LOW GENMASK(19, 0)
#define LID_HIGH GENMASK(23, 20)
#define SOURCE_FLITS GENMASK(30, 20)
#define DEST_L2 GENMASK(30, 29)
#define DEST_L2_16B 2
#define DEST_SC GENMASK(24, 20)
#define KEYS_PKEY GENMASK(31, 16)
#define KEYS_DLID_HIGH GENMASK(15, 12)
#define KEYS_SLID_HIGH GENMASK(11, 8)
#define KEYS_L4 GENMASK(7, 0)

struct header_16b {
	__le32 source;
	__le32 dest;
	__le32 keys;
	__le32 entropy;
};
static_assert(sizeof(struct header_16b) == 16);

enum l4 {
	L4_MANAGEMENT = 8,
	L4_LOCAL,
	L4_GLOBAL,
};

/* It takes the place of the BTH and the DETH. */
struct management_header {
	__be32 dest_qpn;
	__be32 source_qpn;
};

/* The ICRC, and a byte that the link uses */
#define TRAILER_16B_LEN (TP_ICRC_LEN + 1)

static u32 trailer_len(u8 prefix)
{
	return prefix & OPA_IS_16B ? TRAILER_16B_LEN : TP_ICRC_LEN;
}

static struct packet *allocate(u8 prefix, u32 len)
{
	struct packet *packet = packet_alloc(OPA_PREFIX_LEN + len);

	memset(packet->data, 0, OPA_PREFIX_LEN);
	packet->data[0] = prefix;
	return packet;
}

struct packet *opa_packet_create(u8 prefix, const void *bytes, u32 len)
{
	struct packet *packet = allocate(prefix, len + (prefix & OPA_IS_16B ? 0 : TP_ICRC_LEN));

	memcpy(packet->data + OPA_PREFIX_LEN, bytes, len);
	return packet;
}

static struct packet *smp_packet_16b(const struct opa_route *route, const void *smp, u32 len)
{
	const u32 headers = sizeof(struct header_16b) + sizeof(struct management_header);
	u32 size = headers + ALIGN(len, OPA_FLIT_SIZE) + OPA_FLIT_SIZE;
	struct packet *packet = allocate(OPA_IS_16B, size);
	u8 *start = memset(packet->data + OPA_PREFIX_LEN, 0, size);

	*(struct header_16b *)start = (struct header_16b){
		.source = htole32(FIELD_PREP(SOURCE_FLITS, size / OPA_FLIT_SIZE) |
				  FIELD_PREP(LID_LOW, route->slid)),
		.dest = htole32(FIELD_PREP(DEST_L2, DEST_L2_16B) |
				FIELD_PREP(DEST_SC, OPA_SC_MANAGEMENT) |
				FIELD_PREP(LID_LOW, route->dlid)),
		.keys = htole32(FIELD_PREP(KEYS_PKEY, route->pkey) |
				FIELD_PREP(KEYS_DLID_HIGH, FIELD_GET(LID_HIGH, route->dlid)) |
				FIELD_PREP(KEYS_SLID_HIGH, FIELD_GET(LID_HIGH, route->slid)) |
				FIELD_PREP(KEYS_L4, L4_MANAGEMENT)),
	};
	memcpy(start + headers, smp, len);
	return packet;
}

static struct packet *smp_packet_9b(const struct opa_route *route, const void *smp, u32 len)
{
	struct tp_header header = {
		.service = TP_UD, .operation = TP_SEND_ONLY, .pkey = route->pkey, .len = len
	};
	struct packet *packet = tp_build(&header);
	struct ib_lrh *lrh = packet_push(packet, sizeof(*lrh));

	memcpy(header.payload, smp, len);
	packet->len += TP_ICRC_LEN;
	*lrh = (struct ib_lrh){
		.vl_version = FIELD_PREP(IB_LRH_VL, OPA_SC_MANAGEMENT),
		.sl_next = IB_LRH_NEXT_BTH,
		.dlid = htobe16(route->dlid),
		.dwords = htobe16(packet->len / 4),
		.slid = htobe16(route->slid),
	};
	memset(packet_push(packet, OPA_PREFIX_LEN), 0, OPA_PREFIX_LEN);
	return packet;
}

struct packet *opa_smp_packet(const struct opa_route *route, const void *smp, u32 len)
{
	struct packet *packet =
		route->is_16b ? smp_packet_16b(route, smp, len) : smp_packet_9b(route, smp, len);

	opa_seal(packet);
	return packet;
}

static bool find_payload(struct opa_header *header, u32 offset)
{
	u32 end = header->len - trailer_len(header->prefix);

	if (offset > end)
		return false;
	header->payload = header->start + offset;
	header->payload_len = end - offset;
	return true;
}

static bool parse_transport(struct opa_header *header, u32 offset)
{
	if (header->global)
		offset += TP_GRH_LEN;
	if (!find_payload(header, offset + TP_BTH_LEN))
		return false;
	header->bth = header->start + offset;
	header->dest_qpn = tp_dest_qpn(header->bth);
	return find_payload(header, offset + tp_headers_len(header->bth[0]));
}

static u32 widen_lid(u16 lid)
{
	if (lid == IB_LID_PERMISSIVE)
		return OPA_LID_PERMISSIVE;
	return lid < IB_LID_MULTICAST ? lid : lid - IB_LID_MULTICAST + OPA_LID_MULTICAST;
}

static bool parse_9b(struct opa_header *header)
{
	const struct ib_lrh *lrh = (const struct ib_lrh *)header->start;
	u8 next = FIELD_GET(IB_LRH_NEXT, lrh->sl_next);

	header->sc = FIELD_GET(IB_LRH_VL, lrh->vl_version);
	if (header->prefix & OPA_HAS_SC4)
		header->sc |= SC4;
	header->slid = widen_lid(be16toh(lrh->slid));
	header->dlid = widen_lid(be16toh(lrh->dlid));
	header->global = next == IB_LRH_NEXT_GRH;
	if (FIELD_GET(LRH_DWORDS, be16toh(lrh->dwords)) * 4 != header->len ||
	    next < IB_LRH_NEXT_BTH || !parse_transport(header, sizeof(*lrh)))
		return false;
	header->pkey = be16toh(*(__be16 *)(header->bth + BTH_PKEY_OFFSET));
	return true;
}

static bool parse_16b(struct opa_header *header)
{
	const struct header_16b *link = (const struct header_16b *)header->start;
	const struct management_header *management = (const struct management_header *)(link + 1);
	u32 source = le32toh(link->source), dest = le32toh(link->dest), keys = le32toh(link->keys);
	enum l4 l4 = FIELD_GET(KEYS_L4, keys);

	header->sc = FIELD_GET(DEST_SC, dest);
	header->slid = (source & LID_LOW) | FIELD_PREP(LID_HIGH, FIELD_GET(KEYS_SLID_HIGH, keys));
	header->dlid = (dest & LID_LOW) | FIELD_PREP(LID_HIGH, FIELD_GET(KEYS_DLID_HIGH, keys));
	header->pkey = FIELD_GET(KEYS_PKEY, keys);
	header->global = l4 == L4_GLOBAL;
	if (FIELD_GET(SOURCE_FLITS, source) * OPA_FLIT_SIZE != header->len ||
	    FIELD_GET(DEST_L2, dest) != DEST_L2_16B)
		return false;

	if (l4 == L4_LOCAL || l4 == L4_GLOBAL)
		return parse_transport(header, sizeof(*link));
	if (l4 != L4_MANAGEMENT || !find_payload(header, sizeof(*link) + sizeof(*management)))
		return false;
	header->dest_qpn = be32toh(management->dest_qpn) & QPN;
	return true;
}

bool opa_parse(struct packet *packet, struct opa_header *header)
{
	*header = (struct opa_header){
		.prefix = packet->data[0],
		.start = packet->data + OPA_PREFIX_LEN,
		.len = packet->len - OPA_PREFIX_LEN,
	};
	if (header->len < sizeof(struct header_16b))
		return false;
	return header->prefix & OPA_IS_16B ? parse_16b(header) : parse_9b(header);
}

u32 opa_metered_len(const struct opa_header *header)
{
	const u8 *end = header->payload + header->payload_len;

	return header->bth ? meter_payload(header->bth, (end - header->bth) / 4 * 4) : 0;
}

/* No switch of ours changes a packet without sealing it again, so no field is left out. */
static __le32 icrc(const struct packet *packet, u32 *offset)
{
	*offset = packet->len - trailer_len(packet->data[0]);
	return htole32(libdeflate_crc32(0, packet->data, *offset));
}

void opa_seal(struct packet *packet)
{
	u32 offset;
	__le32 crc = icrc(packet, &offset);

	memcpy(packet->data + offset, &crc, sizeof(crc));
}

bool opa_is_intact(const struct packet *packet)
{
	u32 offset;
	__le32 crc = icrc(packet, &offset);

	return !memcmp(packet->data + offset, &crc, sizeof(crc));
}
