// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a key and an address to the bus. Nothing is cached, so a UMR takes effect at once. */
#include "models/mlx5/mkey.h"

struct walk {
	const struct mkey_user *user;
	bool write;
	u8 *buf; /* moves on with each piece; NULL if nothing is copied */
	unsigned int depth;
};

/* Part of an indirect key: a range of another. */
struct piece {
	u32 key;
	u64 address;
	u64 len;
};

/* The key, if it is valid and within @user's reach. */
struct mkey *mlx5_mkey_find(const struct mkey_user *user, u32 key)
{
	struct mkey *mkey = mlx5_object_find(user->hca, OBJECT_MKEY, FIELD_GET(MKEY_INDEX, key));
	u32 qpn;

	if (!mkey || MLX5_GET(mkc, mkey->context, free) ||
	    MLX5_GET(mkc, mkey->context, mkey_7_0) != FIELD_GET(MKEY_VARIANT, key) ||
	    MLX5_GET(mkc, mkey->context, pd) != user->pd)
		return NULL;
	qpn = MLX5_GET(mkc, mkey->context, qpn);
	return qpn == MKEY_ANY_QP || qpn == user->qpn ? mkey : NULL;
}

static bool has_right(const void *context, enum tp_access access)
{
	switch (access) {
	case TP_LOCAL_READ:
		return MLX5_GET(mkc, context, lr);
	case TP_LOCAL_WRITE:
	case TP_RECEIVE:
		return MLX5_GET(mkc, context, lw);
	case TP_REMOTE_READ:
		return MLX5_GET(mkc, context, rr);
	case TP_REMOTE_WRITE:
		return MLX5_GET(mkc, context, rw);
	default:
		return MLX5_GET(mkc, context, a);
	}
}

static struct mkey *find_allowed(const struct mkey_user *user, u32 key, u64 address, u64 len,
				 enum tp_access access)
{
	struct mkey *mkey = mlx5_mkey_find(user, key);
	u64 start, size;

	if (!mkey || !has_right(mkey->context, access))
		return NULL;

	/* A key for device memory counts from zero, and its start says where that memory is. */
	start = mkey->mode == MLX5_MKC_ACCESS_MODE_MEMIC ?
			0 :
			MLX5_GET64(mkc, mkey->context, start_addr);
	size = MLX5_GET(mkc, mkey->context, length64) ? UINT64_MAX - start :
							MLX5_GET64(mkc, mkey->context, len);
	return address >= start && range_fits(address - start, len, size) ? mkey : NULL;
}

bool mlx5_mkey_allows(const struct mkey_user *user, u32 key, u64 address, u64 len,
		      enum tp_access access)
{
	return find_allowed(user, key, address, len, access);
}

static enum mkey_result walk_bus(struct walk *walk, u64 address, u64 len)
{
	struct pci_function *pci = &walk->user->hca->pci;
	u8 *buf = walk->buf;

	if (!buf)
		return MKEY_OK;
	walk->buf += len;
	if (walk->write)
		return pci_dma_write(pci, address, buf, len, "a region") ? MKEY_OK : MKEY_DENIED;
	return pci_dma_read(pci, address, buf, len, "a region") ? MKEY_OK : MKEY_DENIED;
}

static enum mkey_result walk_device_memory(struct walk *walk, u64 address, u64 len)
{
	u8 *memory = mlx5_memic_at(walk->user->hca, address, len);

	if (!memory)
		return MKEY_DENIED;
	if (walk->buf) {
		memcpy(walk->write ? memory : walk->buf, walk->write ? walk->buf : memory, len);
		walk->buf += len;
	}
	return MKEY_OK;
}

static enum mkey_result walk_pages(struct walk *walk, const struct mkey *mkey, u64 address, u64 len)
{
	u8 shift = MLX5_GET(mkc, mkey->context, log_page_size);
	u64 first = MLX5_GET64(mkc, mkey->context, start_addr) >> shift, mask = BIT_ULL(shift) - 1;
	const __be64 *pages = mkey->translations;

	if (shift < MLX5_ADAPTER_PAGE_SHIFT)
		return MKEY_DENIED;

	for (u64 part; len; address += part, len -= part) {
		u64 index = (address >> shift) - first, page;
		enum mkey_result result;

		if (index >= mkey->octwords * OCTWORD / sizeof(*pages))
			return MKEY_DENIED;
		page = pages ? be64toh(pages[index]) : 0;
		if (!(page & (walk->write ? MLX5_EN_WR : MLX5_EN_RD)))
			return MKEY_ABSENT;

		part = min(len - 1, mask - (address & mask)) + 1;
		result = walk_bus(walk, (page & ~(u64)MTT_PRESENT) + (address & mask), part);
		if (result != MKEY_OK)
			return result;
	}
	return MKEY_OK;
}

static bool find_in_fixed_list(const struct mkey *mkey, u64 offset, struct piece *piece)
{
	u8 shift = MLX5_GET(mkc, mkey->context, log_page_size);
	const struct mlx5_ksm *list = mkey->translations;
	u64 index = offset >> shift, skip = offset - (index << shift);

	if (shift < MLX5_ADAPTER_PAGE_SHIFT || index >= mkey->octwords)
		return false;
	*piece = (struct piece){ be32toh(list[index].key), be64toh(list[index].va) + skip,
				 BIT_ULL(shift) - skip };
	return true;
}

static bool find_in_list(const struct mkey *mkey, u64 offset, struct piece *piece)
{
	const struct mlx5_klm *list = mkey->translations;

	for (const struct mlx5_klm *entry = list; entry < list + mkey->octwords; entry++) {
		u32 len = be32toh(entry->bcount);

		if (offset < len) {
			*piece = (struct piece){ be32toh(entry->key), be64toh(entry->va) + offset,
						 len - offset };
			return true;
		}
		offset -= len;
	}
	return false;
}

/* A list that is gone through several times, each entry moving on by its stride. */
static bool find_in_repeated_block(const struct mkey *mkey, u64 offset, struct piece *piece)
{
	const struct mlx5_stride_block_ctrl_seg *block = mkey->translations;
	const struct mlx5_stride_block_entry *entry = (const void *)(block + 1);
	u32 cycle_len = be32toh(block->bcount_per_cycle), count = be16toh(block->num_entries);
	u64 cycle;

	if (!cycle_len || count >= mkey->octwords ||
	    offset / cycle_len >= be32toh(block->repeat_count))
		return false;

	cycle = offset / cycle_len;
	for (offset %= cycle_len; count--; entry++) {
		u16 len = be16toh(entry->bcount);

		if (offset < len) {
			*piece = (struct piece){
				be32toh(entry->key),
				be64toh(entry->va) + cycle * be16toh(entry->stride) + offset,
				len - offset,
			};
			return true;
		}
		offset -= len;
	}
	return false;
}

static bool find_piece(const struct mkey *mkey, u64 offset, struct piece *piece)
{
	const struct mlx5_stride_block_ctrl_seg *block = mkey->translations;

	if (!mkey->translations || !mkey->octwords)
		return false;
	if (mkey->mode == MLX5_MKC_ACCESS_MODE_KSM)
		return find_in_fixed_list(mkey, offset, piece);
	if (be32toh(block->op) == MLX5_STRIDE_BLOCK_OP)
		return find_in_repeated_block(mkey, offset, piece);
	return find_in_list(mkey, offset, piece);
}

static enum mkey_result walk_key(struct walk *walk, u32 key, u64 address, u64 len,
				 enum tp_access access);

/* The remote rights are the outer key's. The inner ones need only allow the adapter to do it. */
static enum mkey_result walk_indirect(struct walk *walk, const struct mkey *mkey, u64 address,
				      u64 len)
{
	u64 offset = address - MLX5_GET64(mkc, mkey->context, start_addr);
	enum mkey_result result = MKEY_OK;
	struct piece piece;

	if (walk->depth == MAX_INDIRECTION)
		return MKEY_DENIED;

	for (; len && result == MKEY_OK; offset += piece.len, len -= piece.len) {
		if (!find_piece(mkey, offset, &piece))
			return MKEY_DENIED;
		/* This is how an implicit region marks what it has not mapped yet. */
		if (piece.key == NULL_MKEY)
			return MKEY_ABSENT;

		piece.len = min(piece.len, len);
		walk->depth++;
		result = walk_key(walk, piece.key, piece.address, piece.len,
				  walk->write ? TP_LOCAL_WRITE : TP_LOCAL_READ);
		walk->depth--;
	}
	return result;
}

static enum mkey_result walk_key(struct walk *walk, u32 key, u64 address, u64 len,
				 enum tp_access access)
{
	const struct mkey *mkey = find_allowed(walk->user, key, address, len, access);

	if (!mkey)
		return MKEY_DENIED;
	if (mkey->mode == MLX5_MKC_ACCESS_MODE_PA)
		return walk_bus(walk, address, len);
	if (mkey->mode == MLX5_MKC_ACCESS_MODE_MEMIC)
		return walk_device_memory(
			walk, MLX5_GET64(mkc, mkey->context, start_addr) + address, len);
	if (mkey->mode == MLX5_MKC_ACCESS_MODE_MTT)
		return walk_pages(walk, mkey, address, len);
	return walk_indirect(walk, mkey, address, len);
}

enum mkey_result mlx5_mkey_access(const struct mkey_user *user, u32 key, u64 address, void *buf,
				  u64 len, enum tp_access access)
{
	struct walk walk = { .user = user, .write = tp_access_writes(access), .buf = buf };

	return walk_key(&walk, key, address, len, access);
}
