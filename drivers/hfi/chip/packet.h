/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Lays a packet out as the chip takes it, by either way of sending. For a short packet, calls to
 * these would cost as much as their work.
 */
#ifndef HFI_CHIP_PACKET_H
#define HFI_CHIP_PACKET_H

#include <rdma/ib_pack.h>

#include "internal.h"

/* What a send buffer holds beyond the largest payload. */
#define HFI_HEADER_ROOM		(HFI_PIO_LARGE_SIZE - HFI_MAX_MTU - HFI_PBC_SIZE)
/* 4x QDR, in units of 2.5 Gb/s. */
#define HFI_FULL_RATE		16

/* What the packet takes in a send buffer. */
static inline u32 hfi_packet_size(const struct hfi_packet *packet)
{
	return HFI_PBC_SIZE + packet->header_len + ALIGN(packet->payload_len, 4);
}

static inline u32 hfi_max_packet_dwords(enum ib_mtu mtu)
{
	return (hfi_mtu_bytes(mtu) + HFI_HEADER_ROOM + IB_ICRC_BYTES) / 4;
}

/* For a slower destination, the link stays idle for as long as the packet took. */
static inline u32 hfi_packet_delay(const struct hfi_port *port, const struct hfi_packet *packet,
				   u32 dwords)
{
	int ours, theirs;

	if (likely(packet->rate == IB_RATE_PORT_CURRENT) || packet->delay)
		return packet->delay;
	ours = READ_ONCE(port->speed) * ib_width_enum_to_int(READ_ONCE(port->width));
	theirs = ib_rate_to_mult(packet->rate);
	if (theirs <= 0 || theirs >= ours)
		return 0;
	return DIV_ROUND_UP(dwords, 2) * (HFI_FULL_RATE / ours);
}

/* Makes the packet's control word. What is refused here would cost other packets their place. */
static __always_inline int hfi_packet_pbc(const struct hfi_port *port,
					  const struct hfi_packet *packet, u64 *pbc)
{
	u32 dwords = (hfi_packet_size(packet) - HFI_PBC_SIZE + IB_ICRC_BYTES) / 4;
	bool management = packet->vl == HFI_MANAGEMENT_VL;

	if (unlikely(packet->header_len > HFI_MAX_HEADER || !IS_ALIGNED(packet->header_len, 4) ||
		     packet->payload_len > HFI_MAX_MTU ||
		     dwords > hfi_max_packet_dwords(READ_ONCE(port->config.mtu)) ||
		     (!management && packet->vl >= READ_ONCE(port->config.vls))))
		return -EINVAL;
	if (unlikely(READ_ONCE(port->state) < (management ? IB_PORT_INIT : IB_PORT_ACTIVE)))
		return -ENETDOWN;

	*pbc = FIELD_PREP(HFI_PBC_DWORDS, dwords) | FIELD_PREP(HFI_PBC_PORT, port->index) |
	       FIELD_PREP(HFI_PBC_DELAY, hfi_packet_delay(port, packet, dwords)) |
	       (management ? HFI_PBC_VL15 : FIELD_PREP(HFI_PBC_VL, packet->vl));
	return 0;
}

static inline void hfi_packet_copy_header(void *to, const struct hfi_packet *packet, u64 pbc)
{
	*(__le64 *)to = cpu_to_le64(pbc);
	memcpy(to + HFI_PBC_SIZE, packet->header, packet->header_len);
}

static __always_inline void hfi_packet_copy_payload(void *to, const struct hfi_packet *packet)
{
	u32 i;

	for (i = 0; i < packet->segment_count; i++) {
		memcpy(to, packet->segments[i].iov_base, packet->segments[i].iov_len);
		to += packet->segments[i].iov_len;
	}
	memset(to, 0, -packet->payload_len % 4);
}

#endif
