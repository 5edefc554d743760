/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ConnectX's layouts: Linux's own headers, and the few facts that they leave out. */
#ifndef WEFT_SIM_MLX5_LAYOUT_H
#define WEFT_SIM_MLX5_LAYOUT_H

#include "fabric/ib_packet.h"

/* What those headers expect of the kernel */
#define PAGE_SIZE 4096
#define BUILD_BUG_ON(condition) _Static_assert(!(condition), #condition)
#define DECLARE_FLEX_ARRAY(type, name) \
	struct {                       \
		type name[0];          \
	}
#define struct_group(name, members...) members
#define be32_to_cpu be32toh
#define be64_to_cpu be64toh
#define cpu_to_be32 htobe32
#define cpu_to_be64 htobe64

#include <linux/mlx5/mlx5_ifc.h>
#include <linux/mlx5/device.h>
#include <linux/mlx5/driver.h>
#include <linux/mlx5/doorbell.h>
#include <linux/mlx5/cq.h>
#include <linux/mlx5/qp.h>

#define MLX5_COPY(type, to, from, field) MLX5_SET(type, to, field, MLX5_GET(type, from, field))

#define NUMBER_MASK GENMASK(23, 0)
#define OCTWORD 16

/* In a UAR page. A send doorbell is at the start of each half of a BlueFlame register. */
#define UAR_EQ_ARM 0x40
#define UAR_EQ_UPDATE 0x48
#define LOG_BF_REGISTER_SIZE 9
#define EQ_DOORBELL_EQN GENMASK(31, 24)

#define WQE_FENCE_MODE GENMASK(7, 5)
#define WQE_CQ_UPDATE BIT(3)
#define MAX_RECV_WQE_SIZE 512
#define MAX_WQE_UNITS (MLX5_SEND_WQE_MAX_SIZE / OCTWORD)
#define UMR_CHECK_QPN BIT(3)

#define AV_SL GENMASK(3, 0)
#define AV_PRIORITY GENMASK(3, 1)
#define AV_PATH_BITS GENMASK(6, 0)
#define AV_GRH BIT(30)
#define AV_GID_INDEX GENMASK(27, 20)
#define AV_FLOW_LABEL GENMASK(19, 0)

#define CQE_OPCODE GENMASK(7, 4)
#define CQE_FORMAT GENMASK(3, 2)
#define CQE_WQE_OPCODE GENMASK(31, 24)
#define CQE_GRH_IN_BUFFER BIT(28)
#define CQE_SL GENMASK(27, 24)
#define CQE_VLAN BIT(0)

#define MKEY_INDEX GENMASK(31, 8)
#define MKEY_VARIANT GENMASK(7, 0)
#define MKEY_ANY_QP 0xffffff
#define MTT_PRESENT (MLX5_EN_RD | MLX5_EN_WR)

#define MLX5_MAX_MEMIC_PAGES 256
#define MLX5_MEMIC_BASE_ALIGN 6
#define MLX5_MEMIC_BASE_SIZE BIT(MLX5_MEMIC_BASE_ALIGN)

/* Where DEVX programs name a UMEM, in bytes. The kernel has no use for these fields. */
#define QPC_DBR_UMEM_ID 0xe4
#define CQC_DBR_UMEM_ID 0x04
#define CREATE_CQ_UMEM_OFFSET 0x50
#define CREATE_CQ_UMEM_ID 0x58
#define CREATE_MKEY_UMEM_ID 0x64
#define CREATE_MKEY_UMEM_OFFSET 0x68

/* Nor does it change the UDP source port of a running QP. */
#define CAP_RTS2RTS_UDP_SPORT BIT(8) /* in reserved_at_150 */
#define RTS2RTS_MORE_FIELDS 0x108
#define MORE_FIELDS_UDP_SPORT BIT(2)

static inline u32 be32_at(const void *base, size_t offset)
{
	return be32toh(*(const __be32 *)((const u8 *)base + offset));
}

static inline u64 be64_at(const void *base, size_t offset)
{
	return (u64)be32_at(base, offset) << 32 | be32_at(base, offset + sizeof(__be32));
}

#endif
