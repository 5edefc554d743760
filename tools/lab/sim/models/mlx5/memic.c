// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, which the driver places in a window of the BAR. Keys and programs both reach it. */
#include "models/mlx5/hca.h"

#define BLOCK MLX5_MEMIC_BASE_SIZE

/* The bytes at this address in the BAR, or NULL if they are not all in the window. */
u8 *mlx5_memic_at(struct hca *hca, u64 address, u64 len)
{
	if (address < MEMIC_START || !range_fits(address - MEMIC_START, len, MEMIC_WINDOW))
		return NULL;
	return hca->memic.bytes + (address - MEMIC_START);
}

/* The marks of a range's blocks, if it is valid and all of them are @used. */
static bool *blocks_of(struct hca *hca, struct command *cmd, u64 address, u32 len, bool used)
{
	bool *blocks;

	if (!require(hca, cmd, len && len % BLOCK == 0 && address % BLOCK == 0) ||
	    !require(hca, cmd, mlx5_memic_at(hca, address, len)))
		return NULL;

	blocks = hca->memic.used + (address - MEMIC_START) / BLOCK;
	return require(hca, cmd, !memchr(blocks, !used, len / BLOCK)) ? blocks : NULL;
}

/* The driver offers pages that nobody else has, so their start will do. */
void mlx5_cmd_alloc_memic(struct hca *hca, struct command *cmd)
{
	u8 log_alignment = MLX5_GET(alloc_memic_in, cmd->in, log_memic_addr_alignment);
	u64 address = MLX5_GET64(alloc_memic_in, cmd->in, range_start_addr);
	u32 len = MLX5_GET(alloc_memic_in, cmd->in, memic_size);
	bool *blocks = blocks_of(hca, cmd, address, len, false);

	if (!blocks || !require(hca, cmd, log_alignment <= MEMIC_LOG_MAX_ALIGNMENT))
		return;
	if (len > MEMIC_CAPACITY - hca->memic.allocated) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_LIM_ERR, "too little device memory is left");
		return;
	}

	memset(blocks, true, len / BLOCK);
	memset(mlx5_memic_at(hca, address, len), 0, len);
	hca->memic.allocated += len;
	MLX5_SET64(alloc_memic_out, cmd->out, memic_start_addr, address);
}

void mlx5_cmd_dealloc_memic(struct hca *hca, struct command *cmd)
{
	u64 address = MLX5_GET64(dealloc_memic_in, cmd->in, memic_start_addr);
	u32 len = MLX5_GET(dealloc_memic_in, cmd->in, memic_size);
	bool *blocks = blocks_of(hca, cmd, address, len, true);

	if (!blocks)
		return;
	memset(blocks, false, len / BLOCK);
	hca->memic.allocated -= len;
}

void mlx5_memic_reset(struct hca *hca)
{
	memset(hca->memic.used, false, sizeof(hca->memic.used));
	hca->memic.allocated = 0;
}
