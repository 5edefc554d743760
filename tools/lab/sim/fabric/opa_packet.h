/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Omni-Path's two kinds of packet. 9B has InfiniBand's headers, and 16B a link header with LIDs of
 * 24 bits. The wire's flits are not modelled, so a prefix of our own holds what only they carry.
 */
#ifndef WEFT_SIM_FABRIC_OPA_PACKET_H
#define WEFT_SIM_FABRIC_OPA_PACKET_H

#include "fabric/ib_packet.h"

#define OPA_FLIT_SIZE 8
#define OPA_SCS 32
#define OPA_SC_MANAGEMENT 15
#define OPA_PKEY_FULL BIT(15)

/* The LIDs of 9B packets are widened to these. */
#define OPA_LID_MULTICAST 0xf00000
#define OPA_LID_PERMISSIVE 0xffffff

#define OPA_PREFIX_LEN 8

enum opa_prefix {
	OPA_IS_16B = BIT(0),
	OPA_HAS_SC4 = BIT(1),
	OPA_HAS_HCRC = BIT(2), /* the sender protected a KDETH */
};

/* A packet taken apart. The pointers are into it. */
struct opa_header {
	u8 prefix;
	u8 *start;
	u32 len; /* from @start, with the trailer */
	u8 sc;
	u32 slid;
	u32 dlid;
	u16 pkey;
	bool global;
	u8 *bth; /* NULL in a 16B packet that has none */
	u32 dest_qpn;
	u8 *payload; /* after the headers that InfiniBand defines */
	u32 payload_len; /* with any padding */
};

struct opa_route {
	bool is_16b;
	u32 slid;
	u32 dlid;
	u16 pkey;
};

static inline bool opa_lid_is_multicast(u32 lid)
{
	return lid >= OPA_LID_MULTICAST && lid != OPA_LID_PERMISSIVE;
}

static inline bool opa_same_partition(u16 a, u16 b)
{
	return a & ~OPA_PKEY_FULL && !((a ^ b) & ~OPA_PKEY_FULL);
}

/* Copies @len bytes. A 9B packet gets room for its ICRC, which a 16B packet must have brought. */
struct packet *opa_packet_create(u8 prefix, const void *bytes, u32 len);

/* Returns a sealed packet for QP0. */
struct packet *opa_smp_packet(const struct opa_route *route, const void *smp, u32 len);

/* False if the headers are cut short, are of no known kind, or give another length. */
bool opa_parse(struct packet *packet, struct opa_header *header);

/* What it adds to an adapter's meter. */
u32 opa_metered_len(const struct opa_header *header);

/* These take a packet that parses. */
void opa_seal(struct packet *packet);
bool opa_is_intact(const struct packet *packet);

#endif
