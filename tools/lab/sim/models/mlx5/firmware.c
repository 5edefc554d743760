// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Starting and stopping the firmware, and the pages that it borrows. */
#include "models/mlx5/eth.h"

/* The model needs no memory. It asks for a little so that the driver's page code runs. */
#define BOOT_PAGES 2
#define SUPPORTED_ISSI 1
#define BOARD_ID "WEFT_SIM_CX5"

void mlx5_cmd_nop(struct hca *hca, struct command *cmd)
{
}

void mlx5_cmd_enable_hca(struct hca *hca, struct command *cmd)
{
	if (!require(hca, cmd, !MLX5_GET(enable_hca_in, cmd->in, function_id)))
		return;
	mlx5_objects_resize(hca);
	hca->phase = PHASE_ENABLED;
}

/* A driver whose TEARDOWN_HCA or MANAGE_PAGES has failed goes on to this, and frees the pages. */
void mlx5_cmd_disable_hca(struct hca *hca, struct command *cmd)
{
	if (hca->num_pages && !hca->device.refusals)
		violation(&hca->device, "pages-left", "DISABLE_HCA while firmware has %u pages",
			  hca->num_pages);
	mlx5_hca_reset(hca);
}

void mlx5_cmd_query_issi(struct hca *hca, struct command *cmd)
{
	MLX5_SET(query_issi_out, cmd->out, current_issi, hca->issi);
	MLX5_SET(query_issi_out, cmd->out, supported_issi_dw0, BIT(SUPPORTED_ISSI));
}

void mlx5_cmd_set_issi(struct hca *hca, struct command *cmd)
{
	if (require(hca, cmd, MLX5_GET(set_issi_in, cmd->in, current_issi) == SUPPORTED_ISSI))
		hca->issi = SUPPORTED_ISSI;
}

void mlx5_cmd_query_pages(struct hca *hca, struct command *cmd)
{
	u32 wanted = cmd->op_mod == MLX5_QUERY_PAGES_IN_OP_MOD_BOOT_PAGES ? BOOT_PAGES :
									    MAX_FIRMWARE_PAGES;

	MLX5_SET(query_pages_out, cmd->out, num_pages, wanted - min(wanted, hca->num_pages));
}

static void take_pages(struct hca *hca, struct command *cmd, u32 count)
{
	const void *list = MLX5_ADDR_OF(manage_pages_in, cmd->in, pas);

	if (!require(hca, cmd, count <= MAX_FIRMWARE_PAGES - hca->num_pages))
		return;

	for (u32 i = 0; i < count; i++) {
		u64 page = be64_at(list, i * sizeof(page));

		if (!require(hca, cmd, page % MLX5_ADAPTER_PAGE_SIZE == 0) ||
		    !require(hca, cmd, pci_dma_map(&hca->pci, page, true, "a firmware page")))
			return;
		hca->pages[hca->num_pages + i] = page;
	}
	hca->num_pages += count;
}

/* Running firmware keeps all that it has. */
static void return_pages(struct hca *hca, struct command *cmd, u32 count)
{
	__be64 *list = MLX5_ADDR_OF(manage_pages_out, cmd->out, pas);

	count = hca->phase == PHASE_OPEN && !hca->device.refusals ? 0 : min(count, hca->num_pages);
	MLX5_SET(manage_pages_out, cmd->out, output_num_entries, count);
	while (count--)
		*list++ = htobe64(hca->pages[--hca->num_pages]);
}

void mlx5_cmd_manage_pages(struct hca *hca, struct command *cmd)
{
	u32 count = MLX5_GET(manage_pages_in, cmd->in, input_num_entries);

	if (cmd->op_mod == MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS)
		take_pages(hca, cmd, count);
	else if (cmd->op_mod == MLX5_MANAGE_PAGES_IN_OP_MOD_HCA_RETURN_PAGES)
		return_pages(hca, cmd, count);
	else if (cmd->op_mod != MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_FAIL)
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_OP_ERR, "modifier %u", cmd->op_mod);
}

void mlx5_cmd_init_hca(struct hca *hca, struct command *cmd)
{
	if (!require(hca, cmd, hca->num_pages == MAX_FIRMWARE_PAGES) ||
	    !require(hca, cmd, hca->issi == SUPPORTED_ISSI))
		return;
	hca->phase = PHASE_OPEN;
	hca->link->start(hca);
}

void mlx5_cmd_teardown_hca(struct hca *hca, struct command *cmd)
{
	mlx5_objects_destroy(hca);
	mlx5_memic_reset(hca);
	hca->link->reset(hca);
	hca->phase = PHASE_ENABLED;
}

void mlx5_cmd_query_adapter(struct hca *hca, struct command *cmd)
{
	void *adapter = MLX5_ADDR_OF(query_adapter_out, cmd->out, query_adapter_struct);

	MLX5_SET(query_adapter_param_block, adapter, ieee_vendor_id, MELLANOX_OUI);
	strcpy(MLX5_ADDR_OF(query_adapter_param_block, adapter, vsd_contd_psid), BOARD_ID);
}

void mlx5_cmd_query_nic_vport_context(struct hca *hca, struct command *cmd)
{
	void *context = MLX5_ADDR_OF(query_nic_vport_context_out, cmd->out, nic_vport_context);

	if (!require(hca, cmd, !MLX5_GET(query_nic_vport_context_in, cmd->in, vport_number)))
		return;
	MLX5_SET64(nic_vport_context, context, system_image_guid, hca->guid);
	MLX5_SET64(nic_vport_context, context, node_guid, hca->guid);
	MLX5_SET64(nic_vport_context, context, port_guid, hca->guid + 1);
	if (hca->eth)
		mlx5_eth_describe_vport(hca->eth, context);
}

void mlx5_cmd_query_hca_vport_pkey(struct hca *hca, struct command *cmd)
{
	u16 index = MLX5_GET(query_hca_vport_pkey_in, cmd->in, pkey_index);

	if (require(hca, cmd, index < NUM_PKEYS))
		MLX5_SET(query_hca_vport_pkey_out, cmd->out, pkey[0].pkey,
			 hca->link->pkey(hca, index));
}

void mlx5_cmd_access_reg(struct hca *hca, struct command *cmd)
{
	size_t start = MLX5_BYTE_OFF(access_register_in, register_data);
	u16 id = MLX5_GET(access_register_in, cmd->in, register_id);
	u8 *data = MLX5_ADDR_OF(access_register_out, cmd->out, register_data);
	bool write = cmd->op_mod == MLX5_ACCESS_REGISTER_IN_OP_MOD_WRITE;

	/* A register is answered in place. */
	if (!require(hca, cmd, cmd->in_len > start && cmd->out_len > start))
		return;
	memcpy(data, (u8 *)cmd->in + start, min(cmd->in_len, cmd->out_len) - start);

	if (id == MLX5_REG_HOST_ENDIANNESS) {
		if (write && data[0])
			mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_PARAM_ERR,
				    "the host is big-endian");
	} else if (!hca->link->access_register(hca, cmd, id, data, write)) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_PARAM_ERR, "register %#x is not modelled",
			    id);
	}
}
