/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniBand's link and network layers: the LRH, the GRH and both CRCs. */
#ifndef WEFT_SIM_FABRIC_IB_PACKET_H
#define WEFT_SIM_FABRIC_IB_PACKET_H

#include "transport/wire.h"

#define IB_LID_MULTICAST 0xc000
#define IB_LID_PERMISSIVE 0xffff
#define IB_VL_MANAGEMENT 15
#define IB_GID_LEN 16
#define IB_VCRC_LEN 2

#define IB_LRH_VL GENMASK(7, 4)
#define IB_LRH_VERSION GENMASK(3, 0)
#define IB_LRH_SL GENMASK(7, 4)
#define IB_LRH_NEXT GENMASK(1, 0)
#define IB_LRH_NEXT_BTH 2
#define IB_LRH_NEXT_GRH 3
#define IB_LRH_DWORDS GENMASK(10, 0)

struct ib_lrh {
	u8 vl_version;
	u8 sl_next;
	__be16 dlid;
	__be16 dwords;
	__be16 slid;
};
static_assert(sizeof(struct ib_lrh) == 8);

#define IB_GRH_VERSION GENMASK(31, 28)
#define IB_GRH_TCLASS_FLOW GENMASK(27, 0)
#define IB_GRH_NEXT_BTH 0x1b

struct ib_grh {
	__be32 version_tclass_flow;
	__be16 payload_len;
	u8 next;
	u8 hop_limit;
	u8 sgid[IB_GID_LEN];
	u8 dgid[IB_GID_LEN];
};
static_assert(sizeof(struct ib_grh) == TP_GRH_LEN);

struct ib_route {
	u16 dlid;
	u16 slid;
	u8 sl;
	u8 vl;
	bool global; /* the rest is for the GRH */
	u8 hop_limit;
	u32 tclass_flow;
	u8 sgid[IB_GID_LEN];
	u8 dgid[IB_GID_LEN];
};

/* A packet taken apart. The pointers are into it. */
struct ib_parsed {
	struct ib_lrh *lrh;
	struct ib_grh *grh; /* or NULL */
	struct tp_header header;
};

static inline bool ib_lid_is_multicast(u16 lid)
{
	return lid >= IB_LID_MULTICAST && lid != IB_LID_PERMISSIVE;
}

/* Whether a packet, from LRH to ICRC, has all its headers and the length that they say. */
bool ib_is_complete(const struct packet *packet);

static inline struct ib_lrh *ib_lrh(const struct packet *packet)
{
	return (struct ib_lrh *)packet->data;
}

static inline bool ib_is_smp(const struct packet *packet)
{
	return FIELD_GET(IB_LRH_VL, ib_lrh(packet)->vl_version) == IB_VL_MANAGEMENT;
}

/* Checks the lengths and the ICRC, and reads every header. */
bool ib_parse(struct packet *packet, struct ib_parsed *parsed);

/* Writes the ICRC of a complete packet. */
void ib_seal(struct packet *packet);

/* Whether a sealed packet is for QP0 or QP1. */
bool ib_is_management(const struct packet *packet);

/* The bytes of a sealed packet that an adapter's meter counts. */
u32 ib_metered_len(const struct packet *packet);

/* Makes a whole packet of one that starts with the BTH. */
void ib_encapsulate(struct packet *packet, const struct ib_route *route, u16 pkey);

/* The VCRC, in the order that the wire carries it. */
__le16 ib_vcrc(const u8 *data, u32 len);

#endif
