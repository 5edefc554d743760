// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/ib_packet.h"
#include "fabric/meter.h"

/* x^16 + x^12 + x^3 + x + 1, with the low bit first */
#define VCRC_POLYNOMIAL 0xd008

static bool has_grh(const struct packet *packet)
{
	return FIELD_GET(IB_LRH_NEXT, ib_lrh(packet)->sl_next) == IB_LRH_NEXT_GRH;
}

static u32 bth_offset(const struct packet *packet)
{
	return sizeof(struct ib_lrh) + (has_grh(packet) ? sizeof(struct ib_grh) : 0);
}

bool ib_is_complete(const struct packet *packet)
{
	const struct ib_lrh *lrh = ib_lrh(packet);

	return packet->len >= sizeof(*lrh) && !(lrh->vl_version & IB_LRH_VERSION) &&
	       FIELD_GET(IB_LRH_NEXT, lrh->sl_next) >= IB_LRH_NEXT_BTH &&
	       packet->len == 4 * FIELD_GET(IB_LRH_DWORDS, be16toh(lrh->dwords)) &&
	       packet->len >= bth_offset(packet) + TP_BTH_LEN + TP_ICRC_LEN;
}

/* The fields that switches and routers may change count as all ones. */
static __le32 icrc(const struct packet *packet)
{
	struct {
		struct ib_lrh lrh;
		struct ib_grh grh;
		u8 room[TP_BTH_LEN];
	} masked;
	u32 headers = bth_offset(packet) + TP_BTH_LEN;

	memcpy(&masked, packet->data, headers);
	masked.lrh.vl_version |= IB_LRH_VL;
	if (has_grh(packet)) {
		memset(&masked.lrh, 0xff, sizeof(masked.lrh));
		masked.grh.version_tclass_flow |= htobe32(IB_GRH_TCLASS_FLOW);
		masked.grh.hop_limit = 0xff;
	}
	return tp_icrc(&masked, headers, packet->data + headers,
		       packet->len - headers - TP_ICRC_LEN);
}

__le16 ib_vcrc(const u8 *data, u32 len)
{
	static u16 table[256];
	u16 crc = 0xffff;

	for (u32 i = table[1] ? ARRAY_SIZE(table) : 0; i < ARRAY_SIZE(table); i++) {
		table[i] = i;
		for (int bit = 0; bit < 8; bit++)
			table[i] = (table[i] >> 1) ^ (table[i] & 1 ? VCRC_POLYNOMIAL : 0);
	}

	while (len--)
		crc = (crc >> 8) ^ table[(u8)(crc ^ *data++)];
	return htole16(~crc);
}

void ib_seal(struct packet *packet)
{
	__le32 crc = icrc(packet);

	memcpy(packet->data + packet->len - TP_ICRC_LEN, &crc, TP_ICRC_LEN);
}

bool ib_is_management(const struct packet *packet)
{
	return tp_dest_qpn(packet->data + bth_offset(packet)) <= 1;
}

u32 ib_metered_len(const struct packet *packet)
{
	u32 bth = bth_offset(packet);

	if (packet->len < bth + TP_ICRC_LEN)
		return 0;
	return meter_payload(packet->data + bth, packet->len - bth - TP_ICRC_LEN);
}

bool ib_parse(struct packet *packet, struct ib_parsed *parsed)
{
	struct ib_lrh *lrh = ib_lrh(packet);
	u32 bth, end;
	__le32 crc;

	if (!ib_is_complete(packet))
		return false;

	bth = bth_offset(packet);
	end = packet->len - TP_ICRC_LEN;
	crc = icrc(packet);
	if (memcmp(&crc, packet->data + end, TP_ICRC_LEN))
		return false;

	parsed->lrh = lrh;
	parsed->grh = has_grh(packet) ? (struct ib_grh *)(lrh + 1) : NULL;
	if (parsed->grh && parsed->grh->next != IB_GRH_NEXT_BTH)
		return false;
	return tp_parse(packet->data + bth, end - bth, &parsed->header);
}

static void push_grh(struct packet *packet, const struct ib_route *route)
{
	u16 payload_len = packet->len;
	struct ib_grh *grh = packet_push(packet, sizeof(*grh));

	grh->version_tclass_flow =
		be32_field(IB_GRH_VERSION, 6) | be32_field(IB_GRH_TCLASS_FLOW, route->tclass_flow);
	grh->payload_len = htobe16(payload_len);
	grh->next = IB_GRH_NEXT_BTH;
	grh->hop_limit = route->hop_limit;
	memcpy(grh->sgid, route->sgid, IB_GID_LEN);
	memcpy(grh->dgid, route->dgid, IB_GID_LEN);
}

void ib_encapsulate(struct packet *packet, const struct ib_route *route, u16 pkey)
{
	struct ib_lrh *lrh;

	tp_set_pkey(packet, pkey);
	packet->len += TP_ICRC_LEN;
	if (route->global)
		push_grh(packet, route);

	lrh = packet_push(packet, sizeof(*lrh));
	*lrh = (struct ib_lrh){
		.vl_version = FIELD_PREP(IB_LRH_VL, route->vl),
		.sl_next = FIELD_PREP(IB_LRH_SL, route->sl) |
			   (route->global ? IB_LRH_NEXT_GRH : IB_LRH_NEXT_BTH),
		.dlid = htobe16(route->dlid),
		.dwords = htobe16(packet->len / 4),
		.slid = htobe16(route->slid),
	};
	ib_seal(packet);
}
