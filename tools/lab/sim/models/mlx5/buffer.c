// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory of queues. The kernel lists its pages, and a program names a UMEM that has them. */
#include "models/mlx5/hca.h"

#define PAGE_OFFSET_UNITS 64
#define MAX_PAGE_SHIFT 43

struct umem {
	struct object object;
	struct buffer buffer;
	u64 size;
	bool writable;
};

static bool read_pages(struct buffer *buffer, struct hca *hca, struct command *cmd,
		       const void *list, u64 count)
{
	u64 start = (const u8 *)list - (const u8 *)cmd->in;

	if (count > cmd->in_len || !range_fits(start, count * sizeof(__be64), cmd->in_len)) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_INP_LEN_ERR,
			    "it lists fewer than %" PRIu64 " pages", count);
		return false;
	}

	buffer->pages = xmalloc(count * sizeof(*buffer->pages));
	for (u64 i = 0; i < count; i++)
		buffer->pages[i] = be64_at(list, i * sizeof(__be64)) & -MLX5_ADAPTER_PAGE_SIZE;
	return true;
}

void mlx5_cmd_create_umem(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_umem_in, cmd->in, umem);
	const void *list = MLX5_ADDR_OF(umem, context, mtt);
	u64 count = MLX5_GET64(umem, context, num_of_mtt);
	struct umem *umem = mlx5_object_create(hca, cmd, sizeof(*umem));
	struct buffer *buffer;

	if (!umem)
		return;

	buffer = &umem->buffer;
	buffer->page_shift = MLX5_ADAPTER_PAGE_SHIFT + MLX5_GET(umem, context, log_page_size);
	buffer->offset = MLX5_GET(umem, context, page_offset);
	if (!require(hca, cmd, count && count <= UINT64_MAX >> buffer->page_shift) ||
	    !require(hca, cmd, buffer->offset < BIT_ULL(buffer->page_shift)) ||
	    !read_pages(buffer, hca, cmd, list, count))
		return;
	umem->size = (count << buffer->page_shift) - buffer->offset;
	umem->writable = MLX5_GET(mtt, list, wr_en);
}

void mlx5_umem_release(struct object *object)
{
	free(container_of(object, struct umem, object)->buffer.pages);
}

static struct umem *use_umem(struct object *owner, struct command *cmd, u32 id, u64 offset,
			     u64 size)
{
	struct umem *umem = mlx5_object_use(owner, cmd, OBJECT_UMEM, id);

	if (!umem || !require(owner->hca, cmd, range_fits(offset, size, umem->size)))
		return NULL;
	return umem;
}

static u64 pages_spanned(const struct buffer *buffer, u64 size)
{
	return ((buffer->offset + size - 1) >> buffer->page_shift) + 1;
}

bool mlx5_buffer_init(struct buffer *buffer, struct object *owner, struct command *cmd,
		      const struct buffer_source *source, u64 size, bool write)
{
	const struct umem *umem;
	u64 start;

	if (!size)
		return true;
	if (!source->in_umem) {
		buffer->page_shift = MLX5_ADAPTER_PAGE_SHIFT + source->log_page_size;
		if (!require(owner->hca, cmd, buffer->page_shift <= MAX_PAGE_SHIFT))
			return false;
		buffer->offset =
			BIT_ULL(buffer->page_shift) / PAGE_OFFSET_UNITS * source->page_offset;
		return read_pages(buffer, owner->hca, cmd, source->pages,
				  pages_spanned(buffer, size));
	}

	umem = use_umem(owner, cmd, source->umem_id, source->umem_offset, size);
	if (!umem || !require(owner->hca, cmd, umem->writable || !write))
		return false;

	start = umem->buffer.offset + source->umem_offset;
	buffer->page_shift = umem->buffer.page_shift;
	buffer->offset = start & (BIT_ULL(buffer->page_shift) - 1);
	size = pages_spanned(buffer, size) * sizeof(*buffer->pages);
	buffer->pages =
		memcpy(xmalloc(size), umem->buffer.pages + (start >> buffer->page_shift), size);
	return true;
}

/* Returns the bus address of a doorbell record, unless it has rejected the command. */
u64 mlx5_dbrec_address(struct object *owner, struct command *cmd, bool in_umem, u32 umem_id,
		       u64 address)
{
	if (in_umem) {
		const struct umem *umem = use_umem(owner, cmd, umem_id, address, sizeof(u64));

		if (!umem)
			return 0;
		address = mlx5_buffer_address(&umem->buffer, address);
	}
	return require(owner->hca, cmd, address % sizeof(u64) == 0) ? address : 0;
}

u64 mlx5_buffer_address(const struct buffer *buffer, u64 offset)
{
	offset += buffer->offset;
	return buffer->pages[offset >> buffer->page_shift] +
	       (offset & (BIT_ULL(buffer->page_shift) - 1));
}

bool mlx5_buffer_read(struct hca *hca, const struct buffer *buffer, u64 offset, void *buf, u32 len)
{
	for (u32 done = 0, part; done < len; done += part) {
		u64 address = mlx5_buffer_address(buffer, offset + done);

		part = min(len - done, DMA_PAGE_SIZE - address % DMA_PAGE_SIZE);
		if (!pci_dma_read(&hca->pci, address, (u8 *)buf + done, part, "a WQE"))
			return false;
	}
	return true;
}

/* Software may be storing the word at this moment, so it is read in one piece. */
bool mlx5_dbrec_read(struct hca *hca, u64 dbrec, unsigned int index, u32 *counter)
{
	const __be32 *words = pci_dma_map(&hca->pci, dbrec, false, "a doorbell record");

	if (words)
		*counter = be32toh(__atomic_load_n(&words[index], __ATOMIC_ACQUIRE));
	return words;
}

/* These two are for the kinds of queue that a struct mlx5_ifc_wq_bits describes. */
struct buffer_source mlx5_wq_source(const void *wq)
{
	return (struct buffer_source){
		.in_umem = MLX5_GET(wq, wq, wq_umem_valid),
		.umem_id = MLX5_GET(wq, wq, wq_umem_id),
		.umem_offset = MLX5_GET64(wq, wq, wq_umem_offset),
		.log_page_size = MLX5_GET(wq, wq, log_wq_pg_sz),
		.page_offset = MLX5_GET(wq, wq, page_offset),
		.pages = MLX5_ADDR_OF(wq, wq, pas),
	};
}

u64 mlx5_wq_dbrec(struct object *owner, struct command *cmd, const void *wq)
{
	return mlx5_dbrec_address(owner, cmd, MLX5_GET(wq, wq, dbr_umem_valid),
				  MLX5_GET(wq, wq, dbr_umem_id), MLX5_GET64(wq, wq, dbr_addr));
}
