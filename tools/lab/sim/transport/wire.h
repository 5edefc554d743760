/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* InfiniBand transport headers, from the BTH to the padding: the same on every link layer. */
#ifndef WEFT_SIM_TRANSPORT_WIRE_H
#define WEFT_SIM_TRANSPORT_WIRE_H

#include "packet.h"

#define TP_BTH_LEN 12
#define TP_BTH_VARIANT_BYTE 4 /* the network may change it, so the ICRC leaves it out */
#define TP_ICRC_LEN 4
#define TP_GRH_LEN 40
#define TP_MAX_MTU 4096
#define TP_PSN_MASK GENMASK(23, 0)
#define TP_MULTICAST_QPN 0xffffff

/* A BTH opcode is a service and an operation. */
#define TP_OPCODE_SERVICE GENMASK(7, 5)
#define TP_OPCODE_OPERATION GENMASK(4, 0)

enum tp_service {
	TP_RC = 0,
	TP_UC = 1,
	TP_UD = 3,
	TP_XRC = 5,
	TP_DC = 6, /* these opcodes are left to manufacturers, and the header is our invention */
};

static inline bool tp_is_reliable(enum tp_service service)
{
	return service == TP_RC || service == TP_XRC || service == TP_DC;
}

enum tp_operation {
	TP_SEND_FIRST,
	TP_SEND_MIDDLE,
	TP_SEND_LAST,
	TP_SEND_LAST_IMM,
	TP_SEND_ONLY,
	TP_SEND_ONLY_IMM,
	TP_WRITE_FIRST,
	TP_WRITE_MIDDLE,
	TP_WRITE_LAST,
	TP_WRITE_LAST_IMM,
	TP_WRITE_ONLY,
	TP_WRITE_ONLY_IMM,
	TP_READ_REQUEST,
	TP_READ_FIRST,
	TP_READ_MIDDLE,
	TP_READ_LAST,
	TP_READ_ONLY,
	TP_ACKNOWLEDGE,
	TP_ATOMIC_ACKNOWLEDGE,
	TP_COMPARE_SWAP,
	TP_FETCH_ADD,
	TP_SEND_LAST_INV = 0x16,
	TP_SEND_ONLY_INV,
};

/* What an operation is, and which headers it has. One we do not know has none of these. */
enum tp_trait {
	TP_IS_SEND = BIT(0),
	TP_IS_WRITE = BIT(1),
	TP_IS_READ = BIT(2),
	TP_IS_ATOMIC = BIT(3),
	TP_IS_RESPONSE = BIT(4),
	TP_IS_FIRST = BIT(5),
	TP_IS_LAST = BIT(6),
	TP_HAS_DETH = BIT(7),
	TP_HAS_RETH = BIT(8),
	TP_HAS_ATOMIC = BIT(9),
	TP_HAS_AETH = BIT(10),
	TP_HAS_ORIGINAL = BIT(11),
	TP_HAS_IMM = BIT(12),
	TP_HAS_IETH = BIT(13),
	TP_HAS_XRCETH = BIT(14),
	TP_HAS_DCETH = BIT(15),
};

#define TP_SYNDROME_KIND GENMASK(6, 5)
#define TP_SYNDROME_VALUE GENMASK(4, 0)
#define TP_NO_CREDITS 0x1f

enum tp_ack_kind {
	TP_ACK = 0,
	TP_RNR_NAK = 1,
	TP_NAK = 3,
};

enum tp_nak {
	TP_NAK_SEQUENCE,
	TP_NAK_INVALID_REQUEST,
	TP_NAK_ACCESS,
	TP_NAK_OPERATION,
};

/* Every header's fields, in host order. Only those that the operation has are used. */
struct tp_header {
	enum tp_service service;
	enum tp_operation operation;
	u32 traits; /* set by tp_parse() */
	bool solicited;
	bool migrated;
	bool ack_request;
	u16 pkey;
	u32 dest_qpn;
	u32 psn;

	u32 qkey;
	u32 source_qpn;

	u32 xrc_srqn;

	u64 dc_key;
	u32 dc_connection; /* a later connection has a higher number */
	u32 dc_first_psn;

	u64 address;
	u32 rkey;
	u32 dma_len;
	u64 swap_add;
	u64 compare;

	u8 syndrome;
	u32 msn;
	u64 original;

	u32 immediate;
	u32 invalidate_key;

	u8 *payload;
	u32 len; /* of the payload, without padding */
};

/* The length of the BTH and the headers that this opcode adds to it. */
u32 tp_headers_len(u8 opcode);

/* Reads @len bytes that start with a BTH and stop before the ICRC. False if malformed. */
bool tp_parse(u8 *bth, u32 len, struct tp_header *header);

/* Returns a packet with these headers, and points @header->payload at the bytes to fill. */
struct packet *tp_build(struct tp_header *header);

/* Writes the P_Key of a packet that starts with the BTH. */
void tp_set_pkey(struct packet *packet, u16 pkey);

/* The destination QP that a BTH names. */
u32 tp_dest_qpn(const u8 *bth);

/*
 * The ICRC of a packet. @masked is a copy of its start, up to the end of the BTH, in which the
 * link layer has set its variant fields to ones. @rest runs from there to the ICRC.
 */
__le32 tp_icrc(void *masked, u32 masked_len, const u8 *rest, u32 rest_len);

#endif
