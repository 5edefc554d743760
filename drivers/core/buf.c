// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Coherent memory for queues and device tables.
 */
#include <linux/dma-mapping.h>
#include <linux/log2.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <weft/buf.h>

#define WEFT_FRAGMENT_MAX_SHIFT		max(ilog2(SZ_256K), PAGE_SHIFT)

/* Rounding up to whole pieces wastes at most 1/2^n of a buffer. */
#define WEFT_FRAGMENT_WASTE_SHIFT	6

static int weft_buf_fill(struct weft_buf *buf, struct device *dev, size_t size, u32 shift)
{
	/* Smaller pieces work as well, so larger ones are not worth any reclaim. */
	gfp_t gfp = GFP_KERNEL | (shift > PAGE_SHIFT ? __GFP_NOWARN | __GFP_NORETRY : 0);
	size_t count = DIV_ROUND_UP(size, BIT(shift));

	buf->shift = shift;
	buf->fragments = kvzalloc_objs(*buf->fragments, count);
	if (!buf->fragments)
		return -ENOMEM;

	for (buf->count = 0; buf->count < count; buf->count++) {
		struct weft_fragment *fragment = &buf->fragments[buf->count];

		fragment->cpu = dma_alloc_coherent(dev, BIT(shift), &fragment->dma, gfp);
		if (!fragment->cpu) {
			weft_buf_free(buf, dev);
			return -ENOMEM;
		}
	}
	return 0;
}

/**
 * weft_buf_alloc() - allocate zeroed, coherent DMA memory in equal fragments
 * @buf: is filled in; address it with weft_buf_at() and weft_buf_dma()
 * @dev: the device that will access it
 * @size: in bytes; is rounded up to whole fragments, and to at least a page
 *
 * The fragments are the largest, up to 256 KiB, that can be had without heavy reclaim.
 *
 * Context: May sleep.
 * Return: 0, or -ENOMEM with nothing to free.
 */
int weft_buf_alloc(struct weft_buf *buf, struct device *dev, size_t size)
{
	int shift;

	size = PAGE_ALIGN(size ?: 1);
	shift = max_t(int, __ffs(size), ilog2(size) - WEFT_FRAGMENT_WASTE_SHIFT);
	shift = min(shift, WEFT_FRAGMENT_MAX_SHIFT);

	for (; shift >= PAGE_SHIFT; shift--)
		if (!weft_buf_fill(buf, dev, size, shift))
			return 0;
	return -ENOMEM;
}
EXPORT_SYMBOL_GPL(weft_buf_alloc);

/**
 * weft_buf_free() - free a buffer that the device can no longer reach
 * @buf: the buffer, which may be all zeroes or already freed
 * @dev: the device it was allocated for
 */
void weft_buf_free(struct weft_buf *buf, struct device *dev)
{
	u32 i;

	for (i = 0; i < buf->count; i++)
		dma_free_coherent(dev, BIT(buf->shift), buf->fragments[i].cpu,
				  buf->fragments[i].dma);
	kvfree(buf->fragments);
	*buf = (struct weft_buf){};
}
EXPORT_SYMBOL_GPL(weft_buf_free);
