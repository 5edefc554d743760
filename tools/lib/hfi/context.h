/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HFI_CONTEXT_H
#define HFI_CONTEXT_H

#include <errno.h>
#include <rdma/hfi/hfi1_user.h>
#include <stdbool.h>
#include <uapi/weft/hfi-abi.h>
#include <weft/hw/hfi_queue.h>
#include <weft/hw/opa.h>
#include <weft_hfi.h>

#define SERVICE_LEVELS 16
#define FIRST_MULTICAST_LID 0xc000

enum region {
	REGISTERS,
	BUFFERS,
	FIRST_BLOCKS, /* Omni-Path's second view of the buffers */
	AVAILABILITY, /* of TrueScale's buffers, or Omni-Path's credits */
	NOTICES,
	STATUS,
	HEADERS,
	PAYLOADS,
	REGIONS
};

/* A size of 0 is for a region that the chip does not have. */
struct region_request {
	uint64_t offset;
	size_t size;
	int access;
};

/* Lies where PSM has the fields of its own protocol. */
struct header {
	__be16 lane_level;
	__be16 dlid;
	__be16 dwords;
	__be16 slid;
	__u8 opcode;
	__u8 unused0;
	__be16 pkey;
	__be32 qpn;
	__be32 psn;
	union {
		struct hfi_psm_header truescale;
		struct opa_kdeth omni_path;
	} chip;
	__u8 source_context;
	__u8 has_checksum;
	__u8 unused1[18];
	__le64 tag;
};
static_assert(sizeof(struct header) == WEFT_HFI_HEADER_SIZE);

struct packet {
	struct header header;
	const char *payload;
	/* Without the checksum. */
	size_t length;
	uint32_t checksum;
};

/* What the subnet manager has made of a service level. On TrueScale, the channel is the lane. */
struct level {
	uint8_t lane;
	uint8_t channel;
	bool usable;
	size_t max_length;
};

/* What a chip says of a packet that it has received. */
struct entry {
	uint32_t sequence;
	bool is_eager; /* and has no error */
	size_t header_dword;
	size_t dwords;
	bool has_buffer;
	uint32_t buffer;
	/* Where the payload is among the eager buffers, and how long it can be. */
	size_t offset;
	size_t room;
};

/**
 * struct chip - what TrueScale and Omni-Path do differently
 * @device_prefix: of the RDMA device's name
 * @contexts: how many a packet can address
 * @longest_sleep_ms: 0, or how often to look for notices that do not end a poll()
 * @open: takes and maps a context; weft_hfi_close() cleans up after a failure
 * @close: NULL, or frees what @open has allocated
 * @handle_notices: acts on the driver's; fails with EIO if the adapter is gone
 * @link_is_active: without a system call
 * @address_header: fills in the words that the receiving chip reads
 * @reserve: takes room for a payload of that length, if there is any
 * @send: fills that room
 * @decode: the flags of an entry of the header queue
 * @release: gives that entry back; @head is the dword of the next
 */
struct chip {
	const char *device_prefix;
	unsigned int contexts;
	int longest_sleep_ms;
	int (*open)(struct weft_hfi *hfi, int unit, unsigned int port, unsigned int flags);
	void (*close)(struct weft_hfi *hfi);
	int (*handle_notices)(struct weft_hfi *hfi);
	bool (*link_is_active)(const struct weft_hfi *hfi);
	void (*address_header)(const struct weft_hfi *hfi, struct header *header, uint8_t context);
	bool (*reserve)(struct weft_hfi *hfi, size_t length);
	int (*send)(struct weft_hfi *hfi, const struct packet *packet, const struct level *level);
	struct entry (*decode)(const struct weft_hfi *hfi, uint64_t flags);
	void (*release)(struct weft_hfi *hfi, const struct entry *entry, uint32_t head);
};

extern const struct chip hfi_truescale, hfi_omni_path;

struct truescale_context {
	struct hfi_context_layout layout;
	/* For each send buffer, the generation that the chip shows once it has seen every use. */
	bool *generations;
	uint32_t next_buffer;
	void *reserved;
};

struct omni_path_context {
	struct hfi1_ctxt_info sizes;
	struct hfi1_base_info base;
	const volatile uint64_t *credits;
	const volatile unsigned long *events;
	/* The chip has frozen, and the context has not been restarted since. */
	bool frozen;
	/* All that were ever written, which the chip's credits count too. */
	uint32_t blocks_sent;
	uint32_t next_block;
	uint32_t eager_head;
};

struct weft_hfi {
	const struct chip *chip;
	struct weft_hfi_info info;
	enum weft_hfi_ordering needed_ordering;
	struct mapping {
		void *start;
		size_t size;
	} maps[REGIONS];

	/* From the subnet manager, and read again after each notice. */
	uint16_t pkey;
	struct level levels[SERVICE_LEVELS];
	/* That reading failed, and its notice will not come again. */
	bool stale;

	struct header_queue {
		uint32_t entries;
		uint32_t entry_dwords;
		uint32_t flags_dword;
		uint32_t head;
		uint32_t last_sequence;
	} queue;

	union {
		struct truescale_context truescale;
		struct omni_path_context omni_path;
	};
};

static inline int failure(int err)
{
	errno = err;
	return -1;
}

/* Sends what the write-combining buffers hold on its way, before any later store. */
static inline void flush_stores(void)
{
#if defined(__x86_64__)
	asm volatile("sfence" ::: "memory");
#else
	__sync_synchronize();
#endif
}

/* Returns the number in one of the port's files, or -1. */
__attribute__((format(printf, 2, 3))) long hfi_read_attribute(const struct weft_hfi *hfi,
							      const char *format, ...);
/* Reads the port's LID and P_Key. */
int hfi_read_address(struct weft_hfi *hfi);
int hfi_map_regions(struct weft_hfi *hfi, const struct region_request regions[REGIONS]);

/* The longest payload, with its checksum, that a TrueScale buffer of this ordering holds. */
size_t hfi_pio_limit(enum weft_hfi_ordering ordering);

#endif
