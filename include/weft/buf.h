/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_BUF_H
#define WEFT_BUF_H

#include <linux/device.h>
#include <linux/types.h>

struct weft_fragment {
	void *cpu;
	dma_addr_t dma;
};

/**
 * struct weft_buf - zeroed, coherent DMA memory that need not be contiguous
 * @fragments: the pieces in order, all of one size and each aligned to it
 * @count: the number of pieces
 * @shift: log2 of a piece's size, at least PAGE_SHIFT
 */
struct weft_buf {
	struct weft_fragment *fragments;
	u32 count;
	u32 shift;
};

int weft_buf_alloc(struct weft_buf *buf, struct device *dev, size_t size);
void weft_buf_free(struct weft_buf *buf, struct device *dev);

/* An aligned, power-of-two entry of at most a page never straddles two pieces. */
static inline void *weft_buf_at(const struct weft_buf *buf, size_t offset)
{
	return buf->fragments[offset >> buf->shift].cpu + (offset & (BIT(buf->shift) - 1));
}

static inline dma_addr_t weft_buf_dma(const struct weft_buf *buf, size_t offset)
{
	return buf->fragments[offset >> buf->shift].dma + (offset & (BIT(buf->shift) - 1));
}

#endif
