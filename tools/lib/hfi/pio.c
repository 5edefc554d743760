// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Filling a TrueScale send buffer. There is no doorbell: the chip sends the packet when its last
 * dword arrives or, with the special trigger, when a magic word does. The orderings differ only in
 * where they stop write-combining from letting that store overtake the others.
 */
#include <endian.h>
#include <linux/bitfield.h>
#include <string.h>
#include <weft/hw/hfi_queue.h>
#include <weft/hw/hfi_regs.h>

#include "context.h"

/* Besides the header, PSM leaves room for the control word twice and for the ICRC. So do we. */
#define RESERVE (2 * HFI_PBC_SIZE + 4)

static const struct ordering {
	/* Fence the first and the last dword off from the rest. */
	bool forced;
	/* The dword for the magic word, or 0. */
	unsigned int trigger;
	size_t buffer_size;
} orderings[] = {
	[WEFT_HFI_IN_ORDER] = { false, 0, HFI_PIO_SMALL_SIZE },
	[WEFT_HFI_FORCED_ORDER] = { true, 0, HFI_PIO_SMALL_SIZE },
	[WEFT_HFI_TRIGGER_2K] = { false, HFI_TRIGGER_SMALL, HFI_PIO_SMALL_SIZE },
	[WEFT_HFI_TRIGGER_4K] = { false, HFI_TRIGGER_LARGE, HFI_PIO_LARGE_SIZE },
};

struct writer {
	volatile uint32_t *buffer;
	/* In dwords. */
	size_t at;
	/* The dwords that a fence must come before; SIZE_MAX if there are no more. */
	size_t fence;
	size_t next_fence;
};

/* Not memcpy(), which may store a dword twice, in bytes, or from the end backwards. */
static void copy_dwords(volatile uint32_t *to, const char *from, size_t dwords)
{
	while (dwords) {
		size_t step = dwords > 1 && (uintptr_t)to % 8 == 0 ? 2 : 1;
		uint64_t pair;
		uint32_t one;

		if (step == 2) {
			memcpy(&pair, from, sizeof(pair));
			*(volatile uint64_t *)to = pair;
		} else {
			memcpy(&one, from, sizeof(one));
			*to = one;
		}
		to += step;
		from += 4 * step;
		dwords -= step;
	}
}

static void append(struct writer *writer, const void *data, size_t length)
{
	for (size_t done = 0, dwords = length / 4; done < dwords;) {
		size_t run = dwords - done;

		if (writer->at == writer->fence) {
			flush_stores();
			writer->fence = writer->next_fence;
			writer->next_fence = SIZE_MAX;
		}
		if (run > writer->fence - writer->at)
			run = writer->fence - writer->at;
		copy_dwords(writer->buffer + writer->at, (const char *)data + 4 * done, run);
		writer->at += run;
		done += run;
	}
}

size_t hfi_pio_limit(enum weft_hfi_ordering ordering)
{
	return orderings[ordering].buffer_size - WEFT_HFI_HEADER_SIZE - RESERVE;
}

int weft_hfi_write_pio(volatile void *buffer, const struct weft_hfi_pio *pio, const void *header,
		       const void *payload, size_t length)
{
	size_t extra = pio->flags & WEFT_HFI_CHECKSUM ? WEFT_HFI_CHECKSUM_SIZE : 0;
	const uint32_t checksums[] = { pio->checksum, pio->checksum };
	struct writer writer = { buffer, 0, SIZE_MAX, SIZE_MAX };
	const struct ordering *ordering;
	uint64_t control;
	size_t dwords;

	if ((unsigned int)pio->ordering > WEFT_HFI_TRIGGER_4K || pio->flags & ~WEFT_HFI_CHECKSUM ||
	    pio->port < 1 || pio->port > 2 || pio->lane > FIELD_MAX(HFI_PBC_VL) || length % 4)
		return failure(EINVAL);
	if (length > hfi_pio_limit(pio->ordering) - extra)
		return failure(EMSGSIZE);

	/* The count has the ICRC, which the chip adds. So it is also the index of our last dword. */
	dwords = (WEFT_HFI_HEADER_SIZE + length + extra) / 4 + 1;
	control = htole64(FIELD_PREP(HFI_PBC_DWORDS, dwords) | FIELD_PREP(HFI_PBC_VL, pio->lane) |
			  FIELD_PREP(HFI_PBC_PORT, pio->port - 1) |
			  FIELD_PREP(HFI_PBC_DELAY, pio->delay));

	ordering = &orderings[pio->ordering];
	if (ordering->forced) {
		writer.fence = 1;
		writer.next_fence = dwords;
	}
	append(&writer, &control, sizeof(control));
	append(&writer, header, WEFT_HFI_HEADER_SIZE);
	append(&writer, payload, length);
	append(&writer, checksums, extra);
	flush_stores();

	if (ordering->trigger) {
		writer.buffer[ordering->trigger] = htole32(HFI_TRIGGER_MAGIC);
		flush_stores();
	}
	return 0;
}
