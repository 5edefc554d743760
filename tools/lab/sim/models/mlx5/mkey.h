/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory keys: regions, windows, and lists of other keys. */
#ifndef WEFT_SIM_MLX5_MKEY_H
#define WEFT_SIM_MLX5_MKEY_H

#include "models/mlx5/hca.h"

struct mkey {
	struct object object;
	u8 context[MLX5_ST_SZ_BYTES(mkc)] __aligned(8);
	u8 mode;
	u32 octwords;
	void *translations; /* NULL until some are loaded, because the kernel hoards empty keys */
};

enum mkey_result {
	MKEY_OK,
	MKEY_DENIED,
	MKEY_ABSENT, /* allowed, but a page must be faulted in */
};

/* Who accesses memory. */
struct mkey_user {
	struct hca *hca;
	u32 pd;
	u32 qpn;
};

/* mkey.c */
command_fn mlx5_cmd_create_mkey, mlx5_cmd_query_mkey, mlx5_cmd_query_special_contexts;
void mlx5_mkey_release(struct object *object);
void *mlx5_mkey_translations(struct mkey *mkey);

static inline bool mkey_is_indirect(const struct mkey *mkey)
{
	return mkey->mode == MLX5_MKC_ACCESS_MODE_KLMS || mkey->mode == MLX5_MKC_ACCESS_MODE_KSM;
}

/* translate.c */
struct mkey *mlx5_mkey_find(const struct mkey_user *user, u32 key);

/* Looks at the key itself, and not at what is behind it. */
bool mlx5_mkey_allows(const struct mkey_user *user, u32 key, u64 address, u64 len,
		      enum tp_access access);

/* Moves bytes as @access implies. Without @buf it only tries every translation. */
enum mkey_result mlx5_mkey_access(const struct mkey_user *user, u32 key, u64 address, void *buf,
				  u64 len, enum tp_access access);

/* umr.c */
enum tp_status mlx5_umr_execute(struct tp_qp *tp, const struct tp_send *wr);
bool mlx5_umr_remote_invalidate(struct tp_qp *tp, u32 key);

#endif
