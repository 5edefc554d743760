/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What any Ethernet adapter does to frames for its host: checksums, TCP
 * segmentation, the hash of receive-side scaling, and VLAN tags.
 *
 * Frames start with the Ethernet header and have no FCS. None is trusted.
 * Numbers are in the host's byte order.
 */
#ifndef WEFT_SIM_FABRIC_OFFLOAD_H
#define WEFT_SIM_FABRIC_OFFLOAD_H

#include "packet.h"

#define OFFLOAD_VLAN_LEN 4
#define OFFLOAD_RSS_KEY_SIZE 40
#define OFFLOAD_MAX_HEADERS 256

/**
 * struct offload_layout - where the headers of an IP packet are in its frame
 * @ipv6: it is not IPv4
 * @protocol: IPPROTO_TCP or IPPROTO_UDP if such a header is there in full, and otherwise 0, as it
 *	is for every fragment
 * @ip: the offset of the IP header, behind any VLAN tags
 * @transport: of what follows it, with its options or extension headers
 * @payload: of what follows the TCP or UDP header
 * @end: of Ethernet's padding, or the frame's length
 */
struct offload_layout {
	bool ipv6;
	u8 protocol;
	u32 ip;
	u32 transport;
	u32 payload;
	u32 end;
};

/* False unless the frame holds a whole IP packet. The other calls take what this has accepted. */
bool offload_parse(const u8 *frame, u32 len, struct offload_layout *layout);

/* The ones' complement sum of big-endian words, not inverted. A last odd byte is padded. */
u16 offload_sum(const void *data, size_t len);

/*
 * Sums the frame from @start on, and stores the checksum @offset bytes further, where the host has
 * left the sum of the pseudo-header. False if that is not within the frame.
 */
bool offload_finish_checksum(u8 *frame, u32 len, u32 start, u32 offset);

/* These ignore what the field holds, and do nothing to a packet that has no such checksum. */
void offload_set_ip_checksum(u8 *frame, const struct offload_layout *layout);
void offload_set_transport_checksum(u8 *frame, const struct offload_layout *layout);

enum offload_verdict {
	OFFLOAD_NO_CHECKSUM,
	OFFLOAD_GOOD,
	OFFLOAD_BAD,
};

enum offload_verdict offload_check_ip(const u8 *frame, const struct offload_layout *layout);
enum offload_verdict offload_check_transport(const u8 *frame, const struct offload_layout *layout);

/* What an adapter makes of the checksum fields in the headers that it is to repeat. */
enum offload_seed {
	OFFLOAD_UNSEEDED, /* it ignores them */
	OFFLOAD_SEEDED, /* it adds to them: IPv4's is 0, and TCP's sums a pseudo-header of length 0 */
};

/* One large TCP send, while it is being cut into segments. */
struct offload_tso {
	u8 headers[OFFLOAD_MAX_HEADERS];
	struct offload_layout layout;
	struct offload_layout outer; /* its protocol is the tunnel's, or 0 if there is none */
	enum offload_seed seed;
	u32 bytes; /* this and the next have been sent */
	u32 segments;
};

/* False unless these are exactly the headers of a TCP segment. IP's length may be anything. */
bool offload_tso_start(struct offload_tso *tso, const u8 *headers, u32 len, enum offload_seed seed);

/* The same inside IP, GRE or VXLAN. The outer lengths and checksums are never taken as seeds. */
bool offload_tso_start_tunnel(struct offload_tso *tso, const u8 *headers, u32 len,
			      enum offload_seed seed);

/* Returns the next segment's frame, which the caller frees. @len must leave it below 64 KiB. */
struct packet *offload_tso_segment(struct offload_tso *tso, const u8 *payload, u32 len, bool last);

/* The Toeplitz hash of at most OFFLOAD_RSS_KEY_SIZE - 4 bytes. */
u32 offload_toeplitz(const u8 key[OFFLOAD_RSS_KEY_SIZE], const u8 *input, size_t len);

/* That hash of the addresses, and with @ports of TCP's or UDP's ports if the packet has any. */
u32 offload_rss_hash(const u8 key[OFFLOAD_RSS_KEY_SIZE], const u8 *frame,
		     const struct offload_layout *layout, bool ports);

/* The frame has at least an Ethernet header. Only one that has an 802.1Q tag can be stripped. */
bool offload_has_vlan(const struct packet *frame);
void offload_insert_vlan(struct packet *frame, u16 tci);
u16 offload_strip_vlan(struct packet *frame);

#endif
