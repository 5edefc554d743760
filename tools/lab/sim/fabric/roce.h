/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* RoCEv2: transport packets inside Ethernet, 802.1Q, IPv4 or IPv6, and UDP. */
#ifndef WEFT_SIM_FABRIC_ROCE_H
#define WEFT_SIM_FABRIC_ROCE_H

#include "transport/wire.h"

#define ROCE_UDP_PORT 4791
#define ROCE_PKEY 0xffff
#define ROCE_MAX_HEADERS 66 /* with a VLAN tag and IPv6 */

/* An Ethernet header leaves these unaligned. */
struct roce_ipv4 {
	u8 version_len;
	u8 tos;
	__be16 len;
	__be16 id;
	__be16 fragment;
	u8 ttl;
	u8 protocol;
	__be16 checksum;
	u8 source[4];
	u8 dest[4];
} __packed;

struct roce_ipv6 {
	__be32 version_class_flow;
	__be16 payload_len;
	u8 next;
	u8 hop_limit;
	u8 source[16];
	u8 dest[16];
} __packed;

struct roce_udp {
	__be16 source;
	__be16 dest;
	__be16 len;
	__be16 checksum;
} __packed;

/* Where the headers of a frame are. */
struct roce_layout {
	bool vlan;
	bool ipv6;
	u8 ip; /* this and the next are offsets */
	u8 bth;
};

/* The headers that every packet to one peer starts with, up to the end of UDP's. */
struct roce_path {
	struct roce_layout layout;
	u8 headers[ROCE_MAX_HEADERS];
};

/* A frame taken apart. The pointers are into it. */
struct roce_parsed {
	struct roce_layout layout;
	const u8 *frame;
	const u8 *source_mac;
	u16 vlan_tag; /* or 0 */
	struct tp_header header;
};

enum roce_verdict {
	ROCE_GOOD,
	ROCE_OTHER_TRAFFIC,
	ROCE_MALFORMED,
	ROCE_BAD_ICRC,
};

/* False unless these are exactly RoCEv2's headers. Their lengths and sums may be anything. */
bool roce_path_init(struct roce_path *path, const u8 *headers, u32 len);

/* Makes a whole frame of a packet that starts with the BTH. */
void roce_encapsulate(struct packet *packet, const struct roce_path *path);

/* Checks the lengths, IPv4's checksum and the ICRC, and reads every header. */
enum roce_verdict roce_parse(struct packet *frame, struct roce_parsed *parsed);

/* Whether a frame has the IP addresses of @path, the other way round. */
bool roce_is_reply(const struct roce_parsed *parsed, const struct roce_path *path);

/* What a UD receive gets for a GRH: the IP header, at the end of the room if it is IPv4's. */
void roce_grh(const struct roce_parsed *parsed, u8 grh[TP_GRH_LEN]);

/* Whether the frame is for RoCEv2's UDP port. */
bool roce_is_rocev2(const u8 *frame, u32 len);

/* Whether a frame is RoCEv2 for QP1. */
bool roce_is_management(const u8 *frame, u32 len);

/* The bytes of any frame that an adapter's meter counts. */
u32 roce_metered_len(const u8 *frame, u32 len);

/* The largest of InfiniBand's MTUs whose packets all fit in this Ethernet MTU, or the smallest. */
u32 roce_mtu(u32 ethernet_mtu);

#endif
