/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef HFI_CONTEXT_H
#define HFI_CONTEXT_H

#include <errno.h>
#include <stdbool.h>
#include <uapi/weft/hfi-abi.h>
#include <weft_hfi.h>

#define SERVICE_LEVELS 16

enum region {
	REGISTERS,
	BUFFERS,
	AVAILABILITY,
	NOTICES,
	HEADERS,
	EAGER,
	REGIONS
};

struct weft_hfi {
	struct weft_hfi_info info;
	struct hfi_context_layout layout;
	struct mapping {
		void *start;
		size_t size;
	} maps[REGIONS];

	/* From the subnet manager, and read again after each notice. */
	uint16_t pkey;
	uint8_t lanes[SERVICE_LEVELS];
	/* That reading failed, and its notice will not come again. */
	bool stale;

	/* For each send buffer, the generation that the chip shows once it has seen every use. */
	bool *generations;
	uint32_t next_buffer;

	uint32_t head;
	uint32_t sequence;
};

static inline int failure(int err)
{
	errno = err;
	return -1;
}

/* Acts on the driver's notices. Returns -1 with errno set to EIO if the adapter is gone. */
int hfi_handle_notices(struct weft_hfi *hfi);

bool hfi_link_is_active(const struct weft_hfi *hfi);
/* The two bits that the chip last wrote about one of the context's send buffers. */
void hfi_buffer_state(const struct weft_hfi *hfi, uint32_t buffer, bool *generation, bool *busy);

/* The longest payload, with its checksum, that a buffer of this ordering holds. */
size_t hfi_pio_limit(enum weft_hfi_ordering ordering);

#endif
