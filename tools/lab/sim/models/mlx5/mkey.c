// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The commands for memory keys. */
#include "models/mlx5/mkey.h"

/* 64 MiB of translations, which reach 32 GiB in small pages. */
#define MAX_OCTWORDS BIT(22)

void *mlx5_mkey_translations(struct mkey *mkey)
{
	if (!mkey->translations)
		mkey->translations = xzalloc(max(mkey->octwords, 1) * OCTWORD);
	return mkey->translations;
}

static void load_from_command(struct mkey *mkey, struct command *cmd)
{
	u32 octwords = MLX5_GET(create_mkey_in, cmd->in, translations_octword_actual_size);
	size_t start = MLX5_BYTE_OFF(create_mkey_in, klm_pas_mtt);
	struct hca *hca = mkey->object.hca;
	__be64 *pages;

	if (!octwords || !require(hca, cmd, octwords <= mkey->octwords) ||
	    !require(hca, cmd, range_fits(start, (u64)octwords * OCTWORD, cmd->in_len)))
		return;

	pages = memcpy(mlx5_mkey_translations(mkey), (u8 *)cmd->in + start, octwords * OCTWORD);
	if (mkey->mode == MLX5_MKC_ACCESS_MODE_MTT && !MLX5_GET(create_mkey_in, cmd->in, pg_access))
		for (u32 i = 0; i < octwords * OCTWORD / sizeof(*pages); i++)
			pages[i] |= htobe64(MTT_PRESENT);
}

/* The key gets small pages, whatever the UMEM has. */
static void load_from_umem(struct mkey *mkey, struct command *cmd)
{
	const struct buffer_source source = {
		.in_umem = true,
		.umem_id = be32_at(cmd->in, CREATE_MKEY_UMEM_ID),
		.umem_offset = be64_at(cmd->in, CREATE_MKEY_UMEM_OFFSET),
	};
	const void *context = mkey->context;
	bool write = MLX5_GET(mkc, context, lw) || MLX5_GET(mkc, context, rw) ||
		     MLX5_GET(mkc, context, a);
	u64 skip = MLX5_GET64(mkc, context, start_addr) % PAGE_SIZE;
	u64 len = MLX5_GET64(mkc, context, len), count = DIV_ROUND_UP(skip + len, PAGE_SIZE);
	struct hca *hca = mkey->object.hca;
	struct buffer buffer = {};

	if (require(hca, cmd, mkey->mode == MLX5_MKC_ACCESS_MODE_MTT) &&
	    require(hca, cmd, len && len / PAGE_SIZE < MAX_OCTWORDS) &&
	    mlx5_buffer_init(&buffer, &mkey->object, cmd, &source, len, write) &&
	    require(hca, cmd, buffer.offset % PAGE_SIZE == skip)) {
		__be64 *pages;

		mkey->octwords = DIV_ROUND_UP(count, 2);
		pages = mlx5_mkey_translations(mkey);
		for (u64 i = 0; i < count; i++)
			pages[i] = htobe64(mlx5_buffer_address(&buffer, i * PAGE_SIZE - skip) |
					   MLX5_EN_RD | (write ? MLX5_EN_WR : 0));
		MLX5_SET(mkc, mkey->context, log_page_size, MLX5_ADAPTER_PAGE_SHIFT);
	}
	free(buffer.pages);
}

void mlx5_cmd_create_mkey(struct hca *hca, struct command *cmd)
{
	const void *context = MLX5_ADDR_OF(create_mkey_in, cmd->in, memory_key_mkey_entry);
	u32 octwords = MLX5_GET(mkc, context, translations_octword_size);
	struct mkey *mkey = mlx5_object_create(hca, cmd, sizeof(*mkey));

	if (!mkey || !mlx5_object_lookup(hca, cmd, OBJECT_PD, MLX5_GET(mkc, context, pd)))
		return;

	memcpy(mkey->context, context, sizeof(mkey->context));
	mkey->mode = MLX5_GET(mkc, context, access_mode_4_2) << 2 |
		     MLX5_GET(mkc, context, access_mode_1_0);
	if (!require(hca, cmd,
		     mkey->mode <= MLX5_MKC_ACCESS_MODE_KSM ||
			     mkey->mode == MLX5_MKC_ACCESS_MODE_MEMIC) ||
	    !require(hca, cmd, !MLX5_GET(mkc, context, bsf_en)) ||
	    !require(hca, cmd, octwords <= MAX_OCTWORDS) ||
	    !require(hca, cmd,
		     mkey->mode != MLX5_MKC_ACCESS_MODE_KLMS || octwords <= BIT(LOG_MAX_KLMS)))
		return;

	/* A UMR loads whole blocks. */
	mkey->octwords = ALIGN(octwords, MLX5_UMR_FLEX_ALIGNMENT / OCTWORD);
	if (MLX5_GET(create_mkey_in, cmd->in, mkey_umem_valid))
		load_from_umem(mkey, cmd);
	else if (require(hca, cmd, !cmd->uid || mkey_is_indirect(mkey)))
		load_from_command(mkey, cmd);
}

void mlx5_mkey_release(struct object *object)
{
	free(container_of(object, struct mkey, object)->translations);
}

/* The kernel reads a window's list to serve a page fault. Bus addresses stay secret. */
void mlx5_cmd_query_mkey(struct hca *hca, struct command *cmd)
{
	size_t start = MLX5_BYTE_OFF(query_mkey_out, bsf0_klm0_pas_mtt0_1);
	const struct mkey *mkey = cmd->object;

	memcpy(MLX5_ADDR_OF(query_mkey_out, cmd->out, memory_key_mkey_entry), mkey->context,
	       sizeof(mkey->context));
	if (mkey_is_indirect(mkey) && mkey->translations && cmd->out_len > start)
		memcpy((u8 *)cmd->out + start, mkey->translations,
		       min(cmd->out_len - start, mkey->octwords * OCTWORD));
}

void mlx5_cmd_query_special_contexts(struct hca *hca, struct command *cmd)
{
	MLX5_SET(query_special_contexts_out, cmd->out, null_mkey, NULL_MKEY);
}
