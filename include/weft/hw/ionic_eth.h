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
#define IONIC_ETH_TX_OFFLOAD		GENMASK_ULL(7, 4)	/* 0 sends the frame as it is */
#define IONIC_ETH_TX_INSERT_VLAN	BIT_ULL(0)

struct ionic_eth_tx {
	__le64 control;
	__le16 length;
	__le16 vlan_tci;
	__le16 offload[2];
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

#define IONIC_ETH_RX_VLAN_STRIPPED	BIT(6)

/* There is one for each descriptor, in order. */
struct ionic_eth_rx_done {
	__u8 status;
	__u8 sges;	/* how many elements of the list were used */
	__le16 index;
	__le32 hash;
	__le16 checksum;
	__le16 vlan_tci;
	__le16 length;	/* without the FCS */
	__u8 flags;
	__u8 color;
};
static_assert(sizeof(struct ionic_eth_rx_done) == 16);

#endif
