// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/if_ether.h>
#include <netinet/in.h>

#include "fabric/meter.h"
#include "fabric/offload.h"
#include "fabric/roce.h"

#define VLAN_LEN 4
#define VLAN_TAG_OFFSET ETH_HLEN
#define IP_VERSION GENMASK(7, 4)
#define IPV4_NO_OPTIONS 0x45
#define IPV4_FRAGMENT GENMASK(13, 0)
#define IPV6_CLASS_FLOW GENMASK(27, 0)

/* InfiniBand's LRH, which the ICRC still counts as all ones */
#define ABSENT_LRH_LEN 8

/* The most that IP, UDP, transport headers and ICRC can add to a payload */
#define MAX_OVERHEAD 96
#define MIN_MTU 256

static_assert(ETH_HLEN + VLAN_LEN + sizeof(struct roce_ipv6) + sizeof(struct roce_udp) ==
	      ROCE_MAX_HEADERS);

static u16 word_at(const u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static struct roce_udp *udp_of(const u8 *frame, const struct roce_layout *layout)
{
	return (struct roce_udp *)(frame + layout->bth) - 1;
}

static bool carries_udp(const u8 *ip, bool is_ipv6)
{
	const struct roce_ipv4 *ipv4 = (const void *)ip;
	const struct roce_ipv6 *ipv6 = (const void *)ip;

	if (is_ipv6)
		return FIELD_GET(IP_VERSION, ip[0]) == 6 && ipv6->next == IPPROTO_UDP;
	return ipv4->version_len == IPV4_NO_OPTIONS && ipv4->protocol == IPPROTO_UDP &&
	       !(be16toh(ipv4->fragment) & IPV4_FRAGMENT);
}

/* False if the frame is not for RoCEv2's port, or ends before UDP's header does. */
static bool find_layout(const u8 *frame, u32 len, struct roce_layout *layout)
{
	u16 type;

	if (len < ETH_HLEN + VLAN_LEN)
		return false;

	layout->vlan = word_at(frame + ETH_HLEN - sizeof(type)) == ETH_P_8021Q;
	layout->ip = ETH_HLEN + (layout->vlan ? VLAN_LEN : 0);
	type = word_at(frame + layout->ip - sizeof(type));
	layout->ipv6 = type == ETH_P_IPV6;
	layout->bth = layout->ip +
		      (layout->ipv6 ? sizeof(struct roce_ipv6) : sizeof(struct roce_ipv4)) +
		      sizeof(struct roce_udp);

	return (layout->ipv6 || type == ETH_P_IP) && len >= layout->bth &&
	       carries_udp(frame + layout->ip, layout->ipv6) &&
	       be16toh(udp_of(frame, layout)->dest) == ROCE_UDP_PORT;
}

/* Zero for a header whose checksum is right. */
static u16 ipv4_checksum(const struct roce_ipv4 *ipv4)
{
	return ~offload_sum(ipv4, sizeof(*ipv4));
}

/* @end is the ICRC's own offset. The fields that routers may change count as all ones. */
static __le32 icrc(const u8 *frame, const struct roce_layout *layout, u32 end)
{
	u8 masked[ABSENT_LRH_LEN + sizeof(struct roce_ipv6) + sizeof(struct roce_udp) + TP_BTH_LEN];
	u32 rest = layout->bth + TP_BTH_LEN;
	u8 *ip = masked + ABSENT_LRH_LEN;
	struct roce_udp *udp = (struct roce_udp *)(ip + layout->bth - layout->ip) - 1;

	memset(masked, 0xff, ABSENT_LRH_LEN);
	memcpy(ip, frame + layout->ip, rest - layout->ip);
	if (layout->ipv6) {
		struct roce_ipv6 *ipv6 = (struct roce_ipv6 *)ip;

		ipv6->version_class_flow |= htobe32(IPV6_CLASS_FLOW);
		ipv6->hop_limit = 0xff;
	} else {
		struct roce_ipv4 *ipv4 = (struct roce_ipv4 *)ip;

		ipv4->tos = 0xff;
		ipv4->ttl = 0xff;
		ipv4->checksum = 0xffff;
	}
	udp->checksum = 0xffff;
	return tp_icrc(masked, ABSENT_LRH_LEN + rest - layout->ip, frame + rest, end - rest);
}

bool roce_path_init(struct roce_path *path, const u8 *headers, u32 len)
{
	if (!find_layout(headers, len, &path->layout) || len != path->layout.bth)
		return false;
	memcpy(path->headers, headers, len);
	return true;
}

void roce_encapsulate(struct packet *packet, const struct roce_path *path)
{
	const struct roce_layout *layout = &path->layout;
	u16 udp_len = sizeof(struct roce_udp) + packet->len + TP_ICRC_LEN;
	__le32 crc;
	u8 *frame;

	tp_set_pkey(packet, ROCE_PKEY);
	frame = memcpy(packet_push(packet, layout->bth), path->headers, layout->bth);

	/* The ICRC does the work of UDP's checksum, which RoCEv2 leaves out even over IPv6. */
	udp_of(frame, layout)->len = htobe16(udp_len);
	udp_of(frame, layout)->checksum = 0;
	if (layout->ipv6) {
		((struct roce_ipv6 *)(frame + layout->ip))->payload_len = htobe16(udp_len);
	} else {
		struct roce_ipv4 *ipv4 = (struct roce_ipv4 *)(frame + layout->ip);

		ipv4->len = htobe16(sizeof(*ipv4) + udp_len);
		ipv4->checksum = 0;
		ipv4->checksum = htobe16(ipv4_checksum(ipv4));
	}

	crc = icrc(frame, layout, packet->len);
	memcpy(frame + packet->len, &crc, TP_ICRC_LEN);
	packet->len += TP_ICRC_LEN;
}

static bool ip_is_valid(const u8 *ip, bool is_ipv6, u32 udp_len)
{
	const struct roce_ipv4 *ipv4 = (const void *)ip;
	const struct roce_ipv6 *ipv6 = (const void *)ip;

	if (is_ipv6)
		return be16toh(ipv6->payload_len) == udp_len;
	return be16toh(ipv4->len) == sizeof(*ipv4) + udp_len && !ipv4_checksum(ipv4);
}

enum roce_verdict roce_parse(struct packet *frame, struct roce_parsed *parsed)
{
	struct roce_layout *layout = &parsed->layout;
	u8 *data = frame->data;
	u32 udp_len, end;
	__le32 crc;

	if (!find_layout(data, frame->len, layout))
		return ROCE_OTHER_TRAFFIC;

	/* Ethernet pads a short frame, so only UDP knows where the packet ends. */
	udp_len = be16toh(udp_of(data, layout)->len);
	end = layout->bth - sizeof(struct roce_udp) + udp_len - TP_ICRC_LEN;
	if (end < layout->bth + (u32)TP_BTH_LEN || !range_fits(end, TP_ICRC_LEN, frame->len) ||
	    !ip_is_valid(data + layout->ip, layout->ipv6, udp_len))
		return ROCE_MALFORMED;

	crc = icrc(data, layout, end);
	if (memcmp(&crc, data + end, TP_ICRC_LEN))
		return ROCE_BAD_ICRC;

	parsed->frame = data;
	parsed->source_mac = data + ETH_ALEN;
	parsed->vlan_tag = layout->vlan ? word_at(data + VLAN_TAG_OFFSET) : 0;
	if (!tp_parse(data + layout->bth, end - layout->bth, &parsed->header))
		return ROCE_MALFORMED;
	return ROCE_GOOD;
}

bool roce_is_reply(const struct roce_parsed *parsed, const struct roce_path *path)
{
	size_t size = path->layout.ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr);

	/* In both versions the source and the destination are the last fields. */
	const u8 *theirs = (const u8 *)udp_of(parsed->frame, &parsed->layout);
	const u8 *ours = (const u8 *)udp_of(path->headers, &path->layout);

	return parsed->layout.ipv6 == path->layout.ipv6 &&
	       !memcmp(theirs - 2 * size, ours - size, size) &&
	       !memcmp(theirs - size, ours - 2 * size, size);
}

void roce_grh(const struct roce_parsed *parsed, u8 grh[TP_GRH_LEN])
{
	size_t len = parsed->layout.ipv6 ? sizeof(struct roce_ipv6) : sizeof(struct roce_ipv4);

	memset(grh, 0, TP_GRH_LEN - len);
	memcpy(grh + TP_GRH_LEN - len, parsed->frame + parsed->layout.ip, len);
}

bool roce_is_rocev2(const u8 *frame, u32 len)
{
	struct roce_layout layout;

	return find_layout(frame, len, &layout);
}

bool roce_is_management(const u8 *frame, u32 len)
{
	struct roce_layout layout;

	return find_layout(frame, len, &layout) && range_fits(layout.bth, TP_BTH_LEN, len) &&
	       tp_dest_qpn(frame + layout.bth) == 1;
}

u32 roce_metered_len(const u8 *frame, u32 len)
{
	struct roce_layout layout;

	if (!find_layout(frame, len, &layout) || !range_fits(layout.bth, TP_ICRC_LEN, len))
		return 0;
	return meter_payload(frame + layout.bth, len - layout.bth - TP_ICRC_LEN);
}

u32 roce_mtu(u32 ethernet_mtu)
{
	u32 mtu = TP_MAX_MTU;

	while (mtu > MIN_MTU && mtu + MAX_OVERHEAD > ethernet_mtu)
		mtu /= 2;
	return mtu;
}
