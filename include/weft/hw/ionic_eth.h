/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Pensando Ethernet queues. A descriptor names a frame's first buffer, and the
 * list at the same index of a second ring names the others.
 */
#ifndef WEFT_HW_IONIC_ETH_H
#define WEFT_HW_IONIC_ETH_H

#include <linux/bits.h>
#include <linux/build_bug.h>
#include <linux/types.h>

#define IONIC_ETH_DESC_SIZE		16

/* Lists have 8 elements, except that transmit queues from version 1 on have 16. */
#define IONIC_ETH_SG_STRIDE		8
#define IONIC_ETH_SG_STRIDE_WIDE	16

struct ionic_eth_sge {
	__le64 address;
	__le16 length;
	__u8 reserved[6];
};
static_assert(sizeof(struct ionic_eth_sge) == 16);

#define IONIC_ETH_TX_ADDRESS		GENMASK_ULL(63, 12)
#define IONIC_ETH_TX_SGES		GENMASK_ULL(11, 8)
#define IONIC_ETH_TX_OFFLOAD		GENMASK_ULL(7, 4)
#define IONIC_ETH_TX_TSO_LAST		BIT_ULL(3)
#define IONIC_ETH_TX_TSO_FIRST		BIT_ULL(2)
#define IONIC_ETH_TX_TUNNEL		BIT_ULL(1)	/* the device sees to the outer headers */
#define IONIC_ETH_TX_INSERT_VLAN	BIT_ULL(0)

/*
 * For a checksum, the field holds the sum of the pseudo-header. For TSO, that
 * sum has a length of 0, and IPv4's checksum is 0. Each segment then has a
 * descriptor, and only the first one's buffers start with the headers.
 */
enum ionic_eth_offload {
	IONIC_ETH_OFFLOAD_NONE		= 0,
	IONIC_ETH_OFFLOAD_CSUM		= 1,
	IONIC_ETH_OFFLOAD_TSO		= 3,
};

/* Offsets and lengths do not count a VLAN tag that the device inserts. */
struct ionic_eth_tx {
	__le64 control;
	__le16 length;
	__le16 vlan_tci;
	union {
		struct {
			__le16 csum_start;
			__le16 csum_offset;
		};
		struct {
			__le16 header_length;
			__le16 mss;
		};
	};
};
static_assert(sizeof(struct ionic_eth_tx) == IONIC_ETH_DESC_SIZE);

/* It completes every descriptor up to and including @index. */
struct ionic_eth_tx_done {
	__u8 status;
	__u8 reserved0;
	__le16 index;
	__u8 reserved1[11];
	__u8 color;
};
static_assert(sizeof(struct ionic_eth_tx_done) == 16);

/* With @scatter set, the list goes on until an element of length 0, or its end. */
struct ionic_eth_rx {
	__u8 scatter;
	__u8 reserved[5];
	__le16 length;
	__le64 address;
};
static_assert(sizeof(struct ionic_eth_rx) == IONIC_ETH_DESC_SIZE);

#define IONIC_ETH_RX_SUMMED		BIT(7)
#define IONIC_ETH_RX_VLAN_STRIPPED	BIT(6)
#define IONIC_ETH_RX_IP_BAD		BIT(5)
#define IONIC_ETH_RX_IP_GOOD		BIT(4)
#define IONIC_ETH_RX_UDP_BAD		BIT(3)
#define IONIC_ETH_RX_UDP_GOOD		BIT(2)
#define IONIC_ETH_RX_TCP_BAD		BIT(1)
#define IONIC_ETH_RX_TCP_GOOD		BIT(0)

/* The kind of packet shares the last byte with the color. It is 0 for all but IP. */
#define IONIC_ETH_RX_UDP_IPV6		BIT(5)
#define IONIC_ETH_RX_TCP_IPV6		BIT(4)
#define IONIC_ETH_RX_IPV6		BIT(3)
#define IONIC_ETH_RX_UDP_IPV4		BIT(2)
#define IONIC_ETH_RX_TCP_IPV4		BIT(1)
#define IONIC_ETH_RX_IPV4		BIT(0)

/* There is one for each descriptor, in order. */
struct ionic_eth_rx_done {
	__u8 status;
	__u8 sges;	/* how many elements of the list were used */
	__le16 index;
	__le32 hash;
	__be16 sum;	/* ones' complement, of all that follows the Ethernet header */
	__le16 vlan_tci;
	__le16 length;	/* without the FCS */
	__u8 flags;
	__u8 kind_color;
};
static_assert(sizeof(struct ionic_eth_rx_done) == 16);

#define IONIC_ETH_NO_STAMP		(~0ULL)

/* What a queue with IONIC_QUEUE_STAMPED completes with. */
struct ionic_eth_stamped {
	__u8 reserved[8];
	__le64 ticks;
	__u8 completion[16];
};
static_assert(sizeof(struct ionic_eth_stamped) == 32);

#endif
