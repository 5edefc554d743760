// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/if_ether.h>
#include <netinet/in.h>

#include "fabric/offload.h"

#define ETH_TYPE (2 * ETH_ALEN)

#define IP_VERSION GENMASK(7, 4)
#define IPV4_WORDS GENMASK(3, 0)
#define IPV4_IS_FRAGMENT GENMASK(13, 0)
#define TCP_WORDS GENMASK(7, 4)
#define TCP_FIN BIT(0)
#define TCP_PSH BIT(3)
#define TCP_CWR BIT(7)
#define GRE_HAS_CHECKSUM BIT(7)
#define GRE_HAS_KEY BIT(5)

/* Offsets within each header. */
enum {
	IPV4_LENGTH = 2,
	IPV4_ID = 4,
	IPV4_FRAGMENT = 6,
	IPV4_PROTOCOL = 9,
	IPV4_CHECKSUM = 10,
	IPV4_ADDRESSES = 12,
	IPV4_SIZE = 20,

	IPV6_LENGTH = 4,
	IPV6_NEXT = 6,
	IPV6_ADDRESSES = 8,
	IPV6_SIZE = 40,
	IPV6_EXTENSION_UNIT = 8,

	PORTS_SIZE = 4,

	TCP_SEQUENCE = 4,
	TCP_OFFSET = 12,
	TCP_FLAGS = 13,
	TCP_CHECKSUM = 16,
	TCP_SIZE = 20,

	UDP_LENGTH = 4,
	UDP_CHECKSUM = 6,
	UDP_SIZE = 8,

	GRE_CHECKSUM = 4,
	GRE_SIZE = 4, /* and as much again for each optional part */

	VXLAN_SIZE = 8,
};

static u16 get16(const u8 *bytes)
{
	return bytes[0] << 8 | bytes[1];
}

static void put16(u8 *bytes, u16 value)
{
	bytes[0] = value >> 8;
	bytes[1] = value;
}

static void add32(u8 *bytes, u32 amount)
{
	u32 value = ((u32)get16(bytes) << 16 | get16(bytes + 2)) + amount;

	put16(bytes, value >> 16);
	put16(bytes + 2, value);
}

static u16 fold(u64 sum)
{
	while (sum >> 16)
		sum = (sum >> 16) + (u16)sum;
	return sum;
}

u16 offload_sum(const void *data, size_t len)
{
	const u8 *bytes = data;
	u32 word, rest = 0;
	u64 sum = 0;

	/* The sum is the same in either byte order, but for the order of its own bytes. */
	for (; len >= sizeof(word); bytes += sizeof(word), len -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		sum += word;
	}
	memcpy(&rest, bytes, len);
	return be16toh(fold(sum + rest));
}

/* These two set the offset of the transport header, and the protocol that IP names. */

static bool parse_ipv4(const u8 *frame, u32 len, struct offload_layout *layout)
{
	const u8 *ip = frame + layout->ip;

	if (!range_fits(layout->ip, IPV4_SIZE, len) || FIELD_GET(IP_VERSION, ip[0]) != 4)
		return false;
	layout->transport = layout->ip + FIELD_GET(IPV4_WORDS, ip[0]) * sizeof(u32);
	layout->end = layout->ip + get16(ip + IPV4_LENGTH);
	if (!(get16(ip + IPV4_FRAGMENT) & IPV4_IS_FRAGMENT))
		layout->protocol = ip[IPV4_PROTOCOL];
	return layout->transport >= layout->ip + IPV4_SIZE;
}

/* A routing header would change the pseudo-header, so it hides what follows, as a fragment does. */
static bool parse_ipv6(const u8 *frame, u32 len, struct offload_layout *layout)
{
	const u8 *ip = frame + layout->ip;

	if (!range_fits(layout->ip, IPV6_SIZE, len) || FIELD_GET(IP_VERSION, ip[0]) != 6)
		return false;
	layout->ipv6 = true;
	layout->transport = layout->ip + IPV6_SIZE;
	layout->end = layout->transport + get16(ip + IPV6_LENGTH);
	layout->protocol = ip[IPV6_NEXT];

	while (layout->protocol == IPPROTO_HOPOPTS || layout->protocol == IPPROTO_DSTOPTS) {
		const u8 *extension = frame + layout->transport;

		if (!range_fits(layout->transport, IPV6_EXTENSION_UNIT, len))
			return false;
		layout->protocol = extension[0];
		layout->transport += (extension[1] + 1) * IPV6_EXTENSION_UNIT;
	}
	return true;
}

static bool parse_ip(const u8 *frame, u32 len, struct offload_layout *layout)
{
	u32 at = ETH_TYPE;
	u16 type;

	for (;; at += OFFLOAD_VLAN_LEN) {
		if (!range_fits(at, sizeof(type), len))
			return false;
		type = get16(frame + at);
		if (type != ETH_P_8021Q && type != ETH_P_8021AD)
			break;
	}

	*layout = (struct offload_layout){ .ip = at + sizeof(type) };
	if (type == ETH_P_IP)
		return parse_ipv4(frame, len, layout);
	return type == ETH_P_IPV6 && parse_ipv6(frame, len, layout);
}

static void parse_transport(const u8 *frame, struct offload_layout *layout)
{
	u32 room = layout->end - layout->transport, size = 0;

	if (layout->protocol == IPPROTO_UDP) {
		size = UDP_SIZE;
	} else if (layout->protocol == IPPROTO_TCP && room >= TCP_SIZE) {
		size = FIELD_GET(TCP_WORDS, frame[layout->transport + TCP_OFFSET]) * sizeof(u32);
		if (size < TCP_SIZE)
			size = 0;
	}

	if (!size || size > room)
		layout->protocol = 0;
	layout->payload = layout->transport + (layout->protocol ? size : 0);
}

bool offload_parse(const u8 *frame, u32 len, struct offload_layout *layout)
{
	if (!parse_ip(frame, len, layout) || layout->transport > layout->end || layout->end > len)
		return false;
	parse_transport(frame, layout);
	return true;
}

/* The source's, and then the destination's. */
static const u8 *addresses(const u8 *frame, const struct offload_layout *layout, size_t *size)
{
	*size = 2 * (layout->ipv6 ? sizeof(struct in6_addr) : sizeof(struct in_addr));
	return frame + layout->ip + (layout->ipv6 ? IPV6_ADDRESSES : IPV4_ADDRESSES);
}

static u16 ip_sum(const u8 *frame, const struct offload_layout *layout)
{
	return offload_sum(frame + layout->ip, layout->transport - layout->ip);
}

/* With the pseudo-header's length, but nothing else of it. */
static u16 segment_sum(const u8 *frame, const struct offload_layout *layout)
{
	u32 len = layout->end - layout->transport;

	return fold(len + offload_sum(frame + layout->transport, len));
}

static u16 transport_sum(const u8 *frame, const struct offload_layout *layout)
{
	size_t size;
	const u8 *pair = addresses(frame, layout, &size);

	return fold(offload_sum(pair, size) + layout->protocol + segment_sum(frame, layout));
}

static u32 transport_checksum_at(const struct offload_layout *layout)
{
	return layout->transport + (layout->protocol == IPPROTO_TCP ? TCP_CHECKSUM : UDP_CHECKSUM);
}

/* To UDP a zero means that there is no checksum. To the arithmetic, all ones is the same number. */
static void put_nonzero_checksum(u8 *field, u16 sum)
{
	put16(field, sum == UINT16_MAX ? UINT16_MAX : ~sum);
}

bool offload_finish_checksum(u8 *frame, u32 len, u32 start, u32 offset)
{
	if (!range_fits((u64)start + offset, sizeof(u16), len))
		return false;
	put_nonzero_checksum(frame + start + offset, offload_sum(frame + start, len - start));
	return true;
}

void offload_set_ip_checksum(u8 *frame, const struct offload_layout *layout)
{
	u8 *field = frame + layout->ip + IPV4_CHECKSUM;

	if (layout->ipv6)
		return;
	put16(field, 0);
	put16(field, ~ip_sum(frame, layout));
}

void offload_set_transport_checksum(u8 *frame, const struct offload_layout *layout)
{
	u32 at = transport_checksum_at(layout);

	if (!layout->protocol)
		return;
	put16(frame + at, 0);
	if (layout->protocol == IPPROTO_UDP)
		put_nonzero_checksum(frame + at, transport_sum(frame, layout));
	else
		put16(frame + at, ~transport_sum(frame, layout));
}

enum offload_verdict offload_check_ip(const u8 *frame, const struct offload_layout *layout)
{
	if (layout->ipv6)
		return OFFLOAD_NO_CHECKSUM;
	return ip_sum(frame, layout) == UINT16_MAX ? OFFLOAD_GOOD : OFFLOAD_BAD;
}

enum offload_verdict offload_check_transport(const u8 *frame, const struct offload_layout *layout)
{
	if (!layout->protocol ||
	    (layout->protocol == IPPROTO_UDP && !get16(frame + transport_checksum_at(layout))))
		return OFFLOAD_NO_CHECKSUM;
	return transport_sum(frame, layout) == UINT16_MAX ? OFFLOAD_GOOD : OFFLOAD_BAD;
}

/* The innermost IP header has been parsed. */
static bool start_at_tcp(struct offload_tso *tso, const u8 *headers, u32 len)
{
	struct offload_layout *layout = &tso->layout;

	if (len > sizeof(tso->headers) || layout->transport > len)
		return false;
	layout->end = len;
	parse_transport(headers, layout);
	memcpy(tso->headers, headers, len);
	return layout->protocol == IPPROTO_TCP && layout->payload == len;
}

bool offload_tso_start(struct offload_tso *tso, const u8 *headers, u32 len, enum offload_seed seed)
{
	*tso = (struct offload_tso){ .seed = seed };
	return parse_ip(headers, len, &tso->layout) && start_at_tcp(tso, headers, len);
}

/* Returns the offset of the inner IP header, or 0. The tunnel's first byte is within the frame. */
static u32 inner_ip(const u8 *frame, const struct offload_layout *outer)
{
	u8 gre_flags = frame[outer->transport];

	switch (outer->protocol) {
	case IPPROTO_IPIP:
	case IPPROTO_IPV6:
		return outer->transport;
	case IPPROTO_GRE:
		return outer->transport +
		       GRE_SIZE * (1 + __builtin_popcount(gre_flags &
							  (GRE_HAS_CHECKSUM | GRE_HAS_KEY)));
	case IPPROTO_UDP:
		return outer->transport + UDP_SIZE + VXLAN_SIZE + ETH_HLEN;
	default:
		return 0;
	}
}

bool offload_tso_start_tunnel(struct offload_tso *tso, const u8 *headers, u32 len,
			      enum offload_seed seed)
{
	struct offload_layout *inner = &tso->layout;

	*tso = (struct offload_tso){ .seed = seed };
	if (!parse_ip(headers, len, &tso->outer) || tso->outer.transport >= len)
		return false;
	inner->ip = inner_ip(headers, &tso->outer);
	if (!inner->ip || inner->ip >= len)
		return false;
	if (FIELD_GET(IP_VERSION, headers[inner->ip]) == 6 ? !parse_ipv6(headers, len, inner) :
							     !parse_ipv4(headers, len, inner))
		return false;
	return start_at_tcp(tso, headers, len);
}

/* Makes an IP header that of the @nth segment, which ends where @layout says. */
static void number_segment(u8 *frame, const struct offload_layout *layout, u32 nth)
{
	u8 *ip = frame + layout->ip;

	if (layout->ipv6) {
		put16(ip + IPV6_LENGTH, layout->end - layout->ip - IPV6_SIZE);
	} else {
		put16(ip + IPV4_LENGTH, layout->end - layout->ip);
		put16(ip + IPV4_ID, get16(ip + IPV4_ID) + nth);
	}
}

static void finish_tunnel(struct packet *frame, struct offload_layout outer, u32 nth)
{
	u8 *header = frame->data + outer.transport;
	u32 len = frame->len - outer.transport;

	outer.end = frame->len;
	number_segment(frame->data, &outer, nth);
	offload_set_ip_checksum(frame->data, &outer);

	if (outer.protocol == IPPROTO_UDP) {
		put16(header + UDP_LENGTH, len);
		if (get16(header + UDP_CHECKSUM))
			offload_set_transport_checksum(frame->data, &outer);
	} else if (outer.protocol == IPPROTO_GRE && header[0] & GRE_HAS_CHECKSUM) {
		put16(header + GRE_CHECKSUM, 0);
		put16(header + GRE_CHECKSUM, ~offload_sum(header, len));
	}
}

struct packet *offload_tso_segment(struct offload_tso *tso, const u8 *payload, u32 len, bool last)
{
	struct packet *frame = packet_alloc(tso->layout.payload + len);
	struct offload_layout layout = tso->layout;
	u8 *tcp = frame->data + layout.transport;
	u8 *ip = frame->data + layout.ip;

	memcpy(frame->data, tso->headers, layout.payload);
	memcpy(frame->data + layout.payload, payload, len);
	layout.end = frame->len;

	number_segment(frame->data, &layout, tso->segments);
	add32(tcp + TCP_SEQUENCE, tso->bytes);
	if (tso->segments)
		tcp[TCP_FLAGS] &= ~TCP_CWR;
	if (!last)
		tcp[TCP_FLAGS] &= ~(TCP_FIN | TCP_PSH);

	if (tso->seed == OFFLOAD_SEEDED) {
		if (!layout.ipv6)
			put16(ip + IPV4_CHECKSUM, ~ip_sum(frame->data, &layout));
		put16(tcp + TCP_CHECKSUM, ~segment_sum(frame->data, &layout));
	} else {
		offload_set_ip_checksum(frame->data, &layout);
		offload_set_transport_checksum(frame->data, &layout);
	}
	if (tso->outer.protocol)
		finish_tunnel(frame, tso->outer, tso->segments);

	tso->bytes += len;
	tso->segments++;
	return frame;
}

u32 offload_toeplitz(const u8 key[OFFLOAD_RSS_KEY_SIZE], const u8 *input, size_t len)
{
	u64 window = (u32)get16(key) << 16 | get16(key + 2);
	u32 hash = 0;

	assert(len + sizeof(hash) <= OFFLOAD_RSS_KEY_SIZE);
	/* Each bit that is set adds the 32 bits of the key that start at its own position. */
	for (size_t i = 0; i < len; i++) {
		window = window << 8 | key[i + sizeof(hash)];
		for (int bit = 0; bit < 8; bit++)
			if (input[i] & BIT(bit))
				hash ^= window >> (bit + 1);
	}
	return hash;
}

u32 offload_rss_hash(const u8 key[OFFLOAD_RSS_KEY_SIZE], const u8 *frame,
		     const struct offload_layout *layout, bool ports)
{
	u8 input[2 * sizeof(struct in6_addr) + PORTS_SIZE];
	size_t size;
	const u8 *pair = addresses(frame, layout, &size);

	memcpy(input, pair, size);
	if (ports && layout->protocol) {
		memcpy(input + size, frame + layout->transport, PORTS_SIZE);
		size += PORTS_SIZE;
	}
	return offload_toeplitz(key, input, size);
}

bool offload_has_vlan(const struct packet *frame)
{
	return frame->len >= ETH_HLEN + OFFLOAD_VLAN_LEN &&
	       get16(frame->data + ETH_TYPE) == ETH_P_8021Q;
}

void offload_insert_vlan(struct packet *frame, u16 tci)
{
	u8 *start = packet_push(frame, OFFLOAD_VLAN_LEN);

	memmove(start, start + OFFLOAD_VLAN_LEN, ETH_TYPE);
	put16(start + ETH_TYPE, ETH_P_8021Q);
	put16(start + ETH_HLEN, tci);
}

u16 offload_strip_vlan(struct packet *frame)
{
	u16 tci = get16(frame->data + ETH_HLEN);

	frame->data = memmove(frame->data + OFFLOAD_VLAN_LEN, frame->data, ETH_TYPE);
	frame->len -= OFFLOAD_VLAN_LEN;
	return tci;
}
