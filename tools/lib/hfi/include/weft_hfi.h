/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Datagrams between TrueScale or Omni-Path contexts, by programmed I/O. See libweft-hfi(3). */
#ifndef WEFT_HFI_H
#define WEFT_HFI_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WEFT_HFI_ANY_UNIT (-1)
#define WEFT_HFI_ANY_PORT 0
#define WEFT_HFI_FOREVER (-1)

#define WEFT_HFI_HEADER_SIZE 56
#define WEFT_HFI_CHECKSUM_SIZE 8

/* For weft_hfi_open(). */
#define WEFT_HFI_LARGE_BUFFERS 0x1
#define WEFT_HFI_OMNI_PATH 0x4
/* For weft_hfi_send() and weft_hfi_write_pio(), and in a received envelope. */
#define WEFT_HFI_CHECKSUM 0x2

enum weft_hfi_ordering {
	WEFT_HFI_IN_ORDER,
	WEFT_HFI_FORCED_ORDER,
	WEFT_HFI_TRIGGER_2K,
	WEFT_HFI_TRIGGER_4K,
	/* Omni-Path has this one alone, and TrueScale has the others. */
	WEFT_HFI_BLOCKS,
};

struct weft_hfi;

struct weft_hfi_address {
	uint16_t lid;
	uint8_t context;
	uint8_t service_level;
};

/* @peer is the destination of a packet to send, and the source of one that was received. */
struct weft_hfi_envelope {
	struct weft_hfi_address peer;
	uint32_t flags;
	uint64_t tag;
};

struct weft_hfi_info {
	struct weft_hfi_address address;
	unsigned int unit;
	unsigned int port;
	/* Readable when a packet waits. */
	int fd;
	enum weft_hfi_ordering ordering;
	/* The longest payload; a checksum takes WEFT_HFI_CHECKSUM_SIZE bytes of it. */
	size_t max_length;
	/* How often the chip has refused packets to send, and how many unusable ones came. */
	uint64_t send_errors;
	uint64_t receive_errors;
};

struct weft_hfi *weft_hfi_open(int unit, unsigned int port, unsigned int flags);
void weft_hfi_close(struct weft_hfi *hfi);
void weft_hfi_query(struct weft_hfi *hfi, struct weft_hfi_info *info);
int weft_hfi_set_ordering(struct weft_hfi *hfi, enum weft_hfi_ordering ordering);

int weft_hfi_send(struct weft_hfi *hfi, const struct weft_hfi_envelope *envelope,
		  const void *payload, size_t length, int timeout_ms);
ssize_t weft_hfi_receive(struct weft_hfi *hfi, struct weft_hfi_envelope *envelope, void *buffer,
			 size_t size, int timeout_ms);

/* For programs that map their own TrueScale context and make their own headers. */
struct weft_hfi_pio {
	enum weft_hfi_ordering ordering;
	uint32_t flags;
	uint32_t checksum;
	/* The pause after the packet, for a slower receiver, as the chip's control word has it. */
	uint16_t delay;
	uint8_t port;
	uint8_t lane;
};

int weft_hfi_write_pio(volatile void *buffer, const struct weft_hfi_pio *pio, const void *header,
		       const void *payload, size_t length);

#ifdef __cplusplus
}
#endif

#endif
