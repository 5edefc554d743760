/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * The interface of /dev/ipath and /dev/ipathN. Byte for byte this is version
 * 1.13 of what PSM speaks, with the additions that are marked as Weft's.
 */
#ifndef WEFT_UAPI_HFI_ABI_H
#define WEFT_UAPI_HFI_ABI_H

#include <linux/types.h>

#define HFI_ABI_MAJOR			1
#define HFI_ABI_MINOR			13
#define HFI_ABI_VERSION			(HFI_ABI_MAJOR << 16 | HFI_ABI_MINOR)

#define HFI_MAX_SHARERS			4

/* Which adapter /dev/ipath chooses. */
#define HFI_POLICY_SPREAD		0	/* the one with the most free contexts */
#define HFI_POLICY_PACK			1	/* the first with any */

/**
 * struct hfi_context_request - the argument of assigning and of starting a context
 * @version: %HFI_ABI_VERSION; only the major number must match
 * @unused: ignored
 * @layout_size: the room at @layout
 * @policy: HFI_POLICY_*
 * @sharers: how many processes will share the context; 0 for one that is not shared
 * @share_key: the same for all of them, who must also have the same user ID
 * @port: the port's number, or 0 for any
 * @layout: where %HFI_CMD_START puts a &struct hfi_context_layout
 */
struct hfi_context_request {
	__u32 version;
	__u32 unused;
	__u32 layout_size;
	__u32 policy;
	__u16 sharers;
	__u16 share_key;
	__u32 port;
	__aligned_u64 layout;
};

/* In flags. */
#define HFI_FLAG_PCIE			0x0002
#define HFI_FLAG_FORCE_ORDER		0x0004	/* send buffers need fences between stores */
#define HFI_FLAG_FIRST_SHARER		0x0010
#define HFI_FLAG_SEQUENCED		0x0080	/* headers are numbered; no tail is written */
#define HFI_FLAG_SPECIAL_TRIGGER	0x0100
#define HFI_FLAG_SDMA			0x0200
#define HFI_FLAG_CONTEXT_IN_QPN		0x1000	/* the QPN's bit 0 is the context's bit 4 */
#define HFI_FLAG_FLOWS			0x4000

/* The members named *_map are offsets for mmap(), and mean nothing on another file. */
struct hfi_context_layout {
	__u32 chip_revision;
	__u32 version;
	__u16 context;
	__u16 sharer;
	__u32 max_packet;		/* the MTU and HFI_PACKET_OVERHEAD */
	__u32 buffer_size;		/* of a send buffer, less its control word */
	__u32 tid_count;
	__u32 eager_count;
	__u32 header_dwords;		/* of an entry of the header queue */
	__u32 header_count;
	__u32 flags;
	__aligned_u64 headers_map;
	__aligned_u64 eager_map;
	__u32 eager_size;
	__u32 qpn;
	__aligned_u64 registers_map;	/* two pages */
	__u32 tid_size;
	__u32 buffer_stride;
	__u32 first_buffer;		/* its number in the availability page */
	__u32 buffer_count;
	__aligned_u64 buffers_map;
	__aligned_u64 availability_map;
	__aligned_u64 status_map;	/* within the page at events_map */
	__u32 chip_contexts;
	__u16 unit;
	__u16 port;
	__u32 eager_per_chunk;
	__u32 eager_chunk_size;
	__u32 eager_total_size;
	__u32 header_flags_dword;	/* where in an entry its flags are */
	__aligned_u64 unused;
	/* Plain memory in which sharers pass packets on, with a part for each. */
	__aligned_u64 shared_registers_map;
	__aligned_u64 shared_eager_map;
	__aligned_u64 shared_headers_map;
	__aligned_u64 events_map;	/* a struct hfi_notices */
};

#define HFI_PACKET_OVERHEAD		120

/* In events. Each stays until it is acknowledged. */
#define HFI_NOTICE_SEND_ERROR		0x01	/* acknowledging frees the buffers concerned */
#define HFI_NOTICE_LINK_DOWN		0x02
#define HFI_NOTICE_LID			0x04
#define HFI_NOTICE_LMC			0x08
#define HFI_NOTICE_SL_TO_VL		0x10

/* In both status words. */
#define HFI_STATUS_INITIALIZED		0x001
#define HFI_STATUS_PRESENT		0x020
#define HFI_STATUS_ACTIVE		0x040
#define HFI_STATUS_CONFIGURED		0x080
#define HFI_STATUS_FAILED		0x200

struct hfi_notices {
	__aligned_u64 events;
	__aligned_u64 status[2];
	__aligned_u64 zero;		/* where PSM looks for the text of a failure */
};

struct hfi_context_info {
	__u16 units;
	__u16 unit;
	__u16 port;
	__u16 context;
	__u16 sharer;
	__u16 user_contexts;
	__u16 sharers;
	__u16 cpu;			/* always HFI_NO_CPU: placement is the launcher's job */
};

#define HFI_NO_CPU			0xffff

#define HFI_TID_MAP_WORDS		8

/**
 * struct hfi_tid_request - the argument of pinning pages into expected TIDs, and of freeing them
 * @count: the number of pages to pin
 * @unused: ignored
 * @address: that of the first
 * @list: where pinning puts the TID of each page, as a __u16
 * @map: %HFI_TID_MAP_WORDS of __u64, which pinning writes and freeing reads
 */
struct hfi_tid_request {
	__u32 count;
	__u32 unused;
	__aligned_u64 address;
	__aligned_u64 list;
	__aligned_u64 map;
};

#define HFI_POLL_ANY			0
#define HFI_POLL_URGENT			1

enum hfi_command_type {
	HFI_CMD_INFO = 17,		/* address of a struct hfi_context_info */
	HFI_CMD_RECEIVE = 18,		/* enable */
	HFI_CMD_PIN_TIDS = 19,		/* tids */
	HFI_CMD_FREE_TIDS = 20,		/* tids */
	HFI_CMD_PKEY = 21,		/* pkey */
	HFI_CMD_ASSIGN = 23,		/* context */
	HFI_CMD_START = 24,		/* context */
	HFI_CMD_REFRESH = 27,
	HFI_CMD_POLL_TYPE = 28,		/* poll_type */
	HFI_CMD_ARMLAUNCH = 29,		/* enable */
	HFI_CMD_SDMA_QUEUED = 31,	/* address of a __u32: how many messages were taken */
	HFI_CMD_SDMA_DONE = 32,		/* likewise: the last one finished, counting from 0 */
	HFI_CMD_DISARM = 34,
	HFI_CMD_ACKNOWLEDGE = 35,	/* events */
	HFI_CMD_ASSIGN_LARGE = 128,	/* context; Weft's: assign one with large send buffers */
};

/* What write() takes. Bytes that the type does not use are ignored, as PSM leaves them unset. */
struct hfi_command {
	__u32 type;
	__u32 unused;
	union {
		struct hfi_context_request context;
		struct hfi_tid_request tids;
		__aligned_u64 address;
		__aligned_u64 events;
		__u32 enable;
		__u16 pkey;
		__u16 poll_type;
	};
};

/* In psm_flags. Only a message's last packet has them. */
#define HFI_PSM_ACK_REQUEST		0x04
#define HFI_PSM_EXPECTED_DONE		0x20

/* The header of a user's packet. The chip reads it as far as kdeth_flags. */
struct hfi_user_header {
	__be16 lane_level;
	__be16 dlid;
	__be16 dwords;
	__be16 slid;
	__u8 opcode;
	__u8 pad_count;			/* in bits 5:4 */
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
	__le32 kdeth;
	__le16 kdeth_checksum;
	__le16 kdeth_flags;
	__u8 psm_opcode;
	__u8 psm_flags;
	__u8 psm_private[18];
	__u32 psm_offset;		/* of an eager packet's payload in its message */
	__u32 psm_last;
};

/**
 * struct hfi_sdma_header - the start of each message that writev() takes
 * @dwords: the length of @header and the payload, plus one
 * @fragment_size: 0 if the message is one packet, or else the most payload for each
 * @control: the high half of the chip's control word, of which only the delay is used
 * @header: that of the first packet
 *
 * The payload follows. In a message with a @fragment_size it is one element of the vector, and
 * unless @header names the eager TID, another follows that holds an array of &struct hfi_sdma_tid.
 */
struct hfi_sdma_header {
	__le16 dwords;
	__le16 fragment_size;
	__le32 control;
	struct hfi_user_header header;
};

/* A piece of one of the receiver's pages, in bytes. */
struct hfi_sdma_tid {
	__u16 tid;
	__u16 offset;
	__u16 length;
};

#endif
