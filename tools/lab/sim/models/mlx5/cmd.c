// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command queue: mailboxes in and out, who may ask for what, and when. */
#include <stdarg.h>
#include <stdio.h>

#include "log.h"
#include "models/mlx5/eth.h"
#include "record.h"

#define MAX_COMMAND_LEN (128 << 20)
#define MAX_REJECTIONS_LOGGED 100

/* No fixed layout is longer. */
#define MIN_BUFFER_LEN 8192
static_assert(MLX5_ST_SZ_BYTES(query_hca_cap_out) <= MIN_BUFFER_LEN);

#define OWNED_BY_FIRMWARE BIT(0)
#define DELIVERY_STATUS GENMASK(7, 1)

enum delivery_status {
	DELIVERED = 0,
	BAD_TOKEN = 2,
	BAD_BLOCK_NUMBER = 3,
	FIRMWARE_ERROR = 6,
	BAD_INPUT_LENGTH = 7,
	BAD_OUTPUT_LENGTH = 8,
	BAD_TYPE = 0x10,
};

/* Beside the phases that allow a command */
#define KERNEL_ONLY BIT(4)
#define NAMES_OBJECT BIT(5)
#define INFINIBAND_ONLY BIT(6)
#define ETHERNET_ONLY BIT(7)

#define STARTED (PHASE_ENABLED | PHASE_OPEN)

#define KERNEL_ETHERNET (ETHERNET_ONLY | KERNEL_ONLY)

struct handler {
	u16 opcode;
	const char *name;
	u8 flags;
	command_fn *run;
	enum object_kind kind;
};

#define PLAIN(command, flags, fn) { MLX5_CMD_OP_##command, #command, flags, fn, 0 }
#define MAKES(command, kind, flags, fn) \
	{ MLX5_CMD_OP_##command, #command, PHASE_OPEN | (flags), fn, OBJECT_##kind }
#define TAKES(command, kind, flags, fn) \
	{ MLX5_CMD_OP_##command, #command, PHASE_OPEN | NAMES_OBJECT | (flags), fn, OBJECT_##kind }

static const struct handler handlers[] = {
	PLAIN(ENABLE_HCA, PHASE_DISABLED | KERNEL_ONLY, mlx5_cmd_enable_hca),
	PLAIN(DISABLE_HCA, STARTED | KERNEL_ONLY, mlx5_cmd_disable_hca),
	PLAIN(QUERY_ISSI, STARTED, mlx5_cmd_query_issi),
	PLAIN(SET_ISSI, PHASE_ENABLED | KERNEL_ONLY, mlx5_cmd_set_issi),
	PLAIN(QUERY_PAGES, STARTED | KERNEL_ONLY, mlx5_cmd_query_pages),
	PLAIN(MANAGE_PAGES, STARTED | KERNEL_ONLY, mlx5_cmd_manage_pages),
	PLAIN(QUERY_HCA_CAP, STARTED, mlx5_cmd_query_hca_cap),
	PLAIN(SET_HCA_CAP, PHASE_ENABLED | KERNEL_ONLY, mlx5_cmd_set_hca_cap),
	PLAIN(INIT_HCA, PHASE_ENABLED | KERNEL_ONLY, mlx5_cmd_init_hca),
	PLAIN(TEARDOWN_HCA, PHASE_OPEN | KERNEL_ONLY, mlx5_cmd_teardown_hca),
	PLAIN(QUERY_ADAPTER, STARTED, mlx5_cmd_query_adapter),
	PLAIN(ACCESS_REG, STARTED | KERNEL_ONLY, mlx5_cmd_access_reg),
	PLAIN(QUERY_NIC_VPORT_CONTEXT, STARTED, mlx5_cmd_query_nic_vport_context),
	PLAIN(MAD_IFC, PHASE_OPEN | KERNEL_ONLY | INFINIBAND_ONLY, mlx5_cmd_mad_ifc),
	PLAIN(QUERY_HCA_VPORT_CONTEXT, STARTED | INFINIBAND_ONLY, mlx5_cmd_query_hca_vport_context),
	PLAIN(QUERY_HCA_VPORT_PKEY, STARTED, mlx5_cmd_query_hca_vport_pkey),
	PLAIN(NOP, STARTED, mlx5_cmd_nop),
	/* An answer of zeros says that the port is in no bond. */
	PLAIN(QUERY_LAG, PHASE_OPEN, mlx5_cmd_nop),

	MAKES(CREATE_UCTX, UCTX, KERNEL_ONLY, mlx5_cmd_alloc),
	TAKES(DESTROY_UCTX, UCTX, KERNEL_ONLY, mlx5_cmd_destroy),
	MAKES(CREATE_UMEM, UMEM, 0, mlx5_cmd_create_umem),
	TAKES(DESTROY_UMEM, UMEM, 0, mlx5_cmd_destroy),
	MAKES(ALLOC_UAR, UAR, 0, mlx5_cmd_alloc),
	TAKES(DEALLOC_UAR, UAR, 0, mlx5_cmd_destroy),
	MAKES(ALLOC_PD, PD, 0, mlx5_cmd_alloc),
	TAKES(DEALLOC_PD, PD, 0, mlx5_cmd_destroy),
	MAKES(ALLOC_XRCD, XRCD, 0, mlx5_cmd_alloc),
	TAKES(DEALLOC_XRCD, XRCD, 0, mlx5_cmd_destroy),

	MAKES(CREATE_EQ, EQ, KERNEL_ONLY, mlx5_cmd_create_eq),
	TAKES(DESTROY_EQ, EQ, KERNEL_ONLY, mlx5_cmd_destroy),

	MAKES(CREATE_CQ, CQ, 0, mlx5_cmd_create_cq),
	TAKES(QUERY_CQ, CQ, 0, mlx5_cmd_query_cq),
	TAKES(MODIFY_CQ, CQ, 0, mlx5_cmd_modify_cq),
	TAKES(DESTROY_CQ, CQ, 0, mlx5_cmd_destroy),

	MAKES(CREATE_MKEY, MKEY, 0, mlx5_cmd_create_mkey),
	TAKES(QUERY_MKEY, MKEY, 0, mlx5_cmd_query_mkey),
	TAKES(DESTROY_MKEY, MKEY, 0, mlx5_cmd_destroy),
	PLAIN(ALLOC_MEMIC, PHASE_OPEN | KERNEL_ONLY, mlx5_cmd_alloc_memic),
	PLAIN(DEALLOC_MEMIC, PHASE_OPEN | KERNEL_ONLY, mlx5_cmd_dealloc_memic),
	PLAIN(QUERY_SPECIAL_CONTEXTS, PHASE_OPEN, mlx5_cmd_query_special_contexts),
	PLAIN(PAGE_FAULT_RESUME, PHASE_OPEN | KERNEL_ONLY, mlx5_cmd_page_fault_resume),

	MAKES(CREATE_RMP, RMP, 0, mlx5_cmd_create_rmp),
	TAKES(QUERY_RMP, RMP, 0, mlx5_cmd_query_rmp),
	TAKES(MODIFY_RMP, RMP, 0, mlx5_cmd_modify_rmp),
	TAKES(DESTROY_RMP, RMP, 0, mlx5_cmd_destroy),
	MAKES(CREATE_XRC_SRQ, XRC_SRQ, 0, mlx5_cmd_create_xrc_srq),
	TAKES(QUERY_XRC_SRQ, XRC_SRQ, 0, mlx5_cmd_query_xrc_srq),
	TAKES(ARM_XRC_SRQ, XRC_SRQ, 0, mlx5_cmd_arm_xrc_srq),
	TAKES(DESTROY_XRC_SRQ, XRC_SRQ, 0, mlx5_cmd_destroy),

	MAKES(CREATE_QP, QP, 0, mlx5_cmd_create_qp),
	TAKES(RST2INIT_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(INIT2INIT_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(INIT2RTR_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(RTR2RTS_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(RTS2RTS_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(SQERR2RTS_QP, QP, 0, mlx5_cmd_modify_qp),
	TAKES(2ERR_QP, QP, 0, mlx5_cmd_2err_qp),
	TAKES(2RST_QP, QP, 0, mlx5_cmd_2rst_qp),
	TAKES(QUERY_QP, QP, 0, mlx5_cmd_query_qp),
	TAKES(DESTROY_QP, QP, 0, mlx5_cmd_destroy),
	TAKES(ATTACH_TO_MCG, QP, 0, mlx5_cmd_attach_to_mcg),
	TAKES(DETACH_FROM_MCG, QP, 0, mlx5_cmd_detach_from_mcg),

	MAKES(CREATE_DCT, DCT, 0, mlx5_cmd_create_dct),
	TAKES(QUERY_DCT, DCT, 0, mlx5_cmd_query_dct),
	TAKES(DRAIN_DCT, DCT, 0, mlx5_cmd_drain_dct),
	TAKES(DESTROY_DCT, DCT, 0, mlx5_cmd_destroy),

	PLAIN(MODIFY_NIC_VPORT_CONTEXT, PHASE_OPEN | KERNEL_ETHERNET,
	      mlx5_cmd_modify_nic_vport_context),
	PLAIN(QUERY_VPORT_STATE, PHASE_OPEN | ETHERNET_ONLY, mlx5_cmd_query_vport_state),
	PLAIN(QUERY_VPORT_COUNTER, PHASE_OPEN | ETHERNET_ONLY, mlx5_cmd_query_vport_counter),
	PLAIN(SET_ROCE_ADDRESS, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_set_roce_address),
	MAKES(ALLOC_TRANSPORT_DOMAIN, TRANSPORT_DOMAIN, ETHERNET_ONLY, mlx5_cmd_alloc),
	TAKES(DEALLOC_TRANSPORT_DOMAIN, TRANSPORT_DOMAIN, ETHERNET_ONLY, mlx5_cmd_destroy),
	MAKES(ALLOC_Q_COUNTER, Q_COUNTER, KERNEL_ETHERNET, mlx5_cmd_alloc_q_counter),
	PLAIN(QUERY_Q_COUNTER, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_query_q_counter),
	TAKES(DEALLOC_Q_COUNTER, Q_COUNTER, KERNEL_ETHERNET, mlx5_cmd_destroy),

	MAKES(CREATE_TIS, TIS, ETHERNET_ONLY, mlx5_cmd_create_tis),
	/* It can only change the priority, which has no effect here. */
	TAKES(MODIFY_TIS, TIS, ETHERNET_ONLY, mlx5_cmd_nop),
	TAKES(DESTROY_TIS, TIS, ETHERNET_ONLY, mlx5_cmd_destroy),
	MAKES(CREATE_SQ, SQ, ETHERNET_ONLY, mlx5_cmd_create_sq),
	TAKES(MODIFY_SQ, SQ, ETHERNET_ONLY, mlx5_cmd_modify_sq),
	TAKES(QUERY_SQ, SQ, ETHERNET_ONLY, mlx5_cmd_query_sq),
	TAKES(DESTROY_SQ, SQ, ETHERNET_ONLY, mlx5_cmd_destroy),

	MAKES(CREATE_RQ, RQ, ETHERNET_ONLY, mlx5_cmd_create_rq),
	TAKES(MODIFY_RQ, RQ, ETHERNET_ONLY, mlx5_cmd_modify_rq),
	TAKES(QUERY_RQ, RQ, ETHERNET_ONLY, mlx5_cmd_query_rq),
	TAKES(DESTROY_RQ, RQ, ETHERNET_ONLY, mlx5_cmd_destroy),
	MAKES(CREATE_RQT, RQT, ETHERNET_ONLY, mlx5_cmd_create_rqt),
	TAKES(MODIFY_RQT, RQT, ETHERNET_ONLY, mlx5_cmd_modify_rqt),
	TAKES(DESTROY_RQT, RQT, ETHERNET_ONLY, mlx5_cmd_destroy),
	MAKES(CREATE_TIR, TIR, ETHERNET_ONLY, mlx5_cmd_create_tir),
	TAKES(MODIFY_TIR, TIR, ETHERNET_ONLY, mlx5_cmd_modify_tir),
	TAKES(DESTROY_TIR, TIR, ETHERNET_ONLY, mlx5_cmd_destroy),

	MAKES(CREATE_FLOW_TABLE, FLOW_TABLE, KERNEL_ETHERNET, mlx5_cmd_create_flow_table),
	PLAIN(MODIFY_FLOW_TABLE, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_modify_flow_table),
	PLAIN(DESTROY_FLOW_TABLE, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_destroy_flow_table),
	PLAIN(CREATE_FLOW_GROUP, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_create_flow_group),
	PLAIN(DESTROY_FLOW_GROUP, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_destroy_flow_group),
	PLAIN(SET_FLOW_TABLE_ENTRY, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_set_fte),
	PLAIN(DELETE_FLOW_TABLE_ENTRY, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_delete_fte),
	PLAIN(SET_FLOW_TABLE_ROOT, PHASE_OPEN | KERNEL_ETHERNET, mlx5_cmd_set_flow_table_root),
	MAKES(ALLOC_FLOW_COUNTER, FLOW_COUNTER, ETHERNET_ONLY, mlx5_cmd_alloc_flow_counter),
	PLAIN(QUERY_FLOW_COUNTER, PHASE_OPEN | ETHERNET_ONLY, mlx5_cmd_query_flow_counter),
	TAKES(DEALLOC_FLOW_COUNTER, FLOW_COUNTER, ETHERNET_ONLY, mlx5_cmd_destroy),
};

void mlx5_reject(struct hca *hca, struct command *cmd, u8 status, const char *format, ...)
{
	char why[160];
	va_list args;

	if (cmd->status)
		return;
	cmd->status = status;
	if (hca->rejections >= MAX_REJECTIONS_LOGGED)
		return;

	hca->rejections++;
	va_start(args, format);
	vsnprintf(why, sizeof(why), format, args);
	va_end(args);
	log_line("%s: %s failed: %s", hca->device.name, cmd->name, why);
}

static const struct handler *find_handler(const struct hca *hca, u16 opcode)
{
	u8 other_link = hca->eth ? INFINIBAND_ONLY : ETHERNET_ONLY;

	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
		if (handlers[i].opcode == opcode && !(handlers[i].flags & other_link))
			return &handlers[i];
	return NULL;
}

/* Every command begins like DESTROY_QP, as far as the number of the object that it names. */
static u32 named_number(const struct command *cmd)
{
	return MLX5_GET(destroy_qp_in, cmd->in, qpn);
}

static bool admit(struct hca *hca, const struct handler *handler, struct command *cmd)
{
	bool from_kernel = !cmd->uid || cmd->uid == MLX5_SHARED_RESOURCE_UID;

	if (!handler) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_OP_ERR, "opcode %#x is not modelled",
			    cmd->opcode);
	} else if (!from_kernel && !mlx5_object_find(hca, OBJECT_UCTX, cmd->uid)) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_RES_ERR, "there is no context %u",
			    cmd->uid);
	} else if (!from_kernel && handler->flags & KERNEL_ONLY) {
		mlx5_reject(hca, cmd, MLX5_CMD_STAT_BAD_OP_ERR, "only the kernel may send it");
	} else if (!(handler->flags & hca->phase)) {
		cmd->status = refuse(
			hca, MLX5_CMD_STAT_BAD_SYS_STATE_ERR, "command-order", "%s %s", cmd->name,
			hca->phase == PHASE_DISABLED ? "before ENABLE_HCA" :
			hca->phase == PHASE_ENABLED  ? "between ENABLE_HCA and INIT_HCA" :
						       "after INIT_HCA");
	} else if (handler->flags & NAMES_OBJECT) {
		cmd->object = mlx5_object_lookup(hca, cmd, handler->kind, named_number(cmd));
	}
	return !cmd->status;
}

static void execute(struct hca *hca, struct command *cmd)
{
	struct record_command entry = { .event = hca->event_eqs[MLX5_EVENT_TYPE_CMD] };
	const struct handler *handler;

	cmd->opcode = MLX5_GET(destroy_qp_in, cmd->in, opcode);
	cmd->op_mod = MLX5_GET(destroy_qp_in, cmd->in, op_mod);
	cmd->uid = MLX5_GET(destroy_qp_in, cmd->in, uid);
	handler = find_handler(hca, cmd->opcode);
	cmd->name = handler ? handler->name : "UNKNOWN";

	if (device_refuses_command(&hca->device)) {
		cmd->status = MLX5_CMD_STAT_INT_ERR;
	} else if (admit(hca, handler, cmd)) {
		cmd->kind = handler->kind;
		handler->run(hca, cmd);
		/* A handler builds its object in place, and leaves the undoing to us. */
		if (cmd->status && cmd->object && !(handler->flags & NAMES_OBJECT))
			mlx5_object_destroy(cmd->object);
	}

	if (cmd->status)
		memset(cmd->out, 0, cmd->out_len);
	MLX5_SET(destroy_qp_out, cmd->out, status, cmd->status);

	entry.name = cmd->name;
	entry.op_modifier = cmd->op_mod;
	entry.in_modifier = named_number(cmd);
	entry.status = cmd->status;
	record_command(&hca->device, &entry);
}

/* Moves all of a message but its first bytes, which are in the slot, along a chain of blocks. */
static enum delivery_status transfer(struct hca *hca, const struct mlx5_cmd_layout *slot, u8 *buf,
				     bool output)
{
	u64 address = be64toh(output ? slot->out_ptr : slot->in_ptr);
	u32 len = be32toh(output ? slot->outlen : slot->inlen);
	struct mlx5_cmd_prot_block block;

	for (u32 done = sizeof(slot->in), number = 0; done < len; done += sizeof(block.data)) {
		u32 part = min(len - done, sizeof(block.data));

		if (!pci_dma_read(&hca->pci, address, &block, sizeof(block), "a mailbox"))
			return FIRMWARE_ERROR;
		if (block.token != slot->token)
			return refuse(hca, BAD_TOKEN, "mailbox",
				      "a block has another command's token");
		if (be32toh(block.block_num) != number++)
			return refuse(hca, BAD_BLOCK_NUMBER, "mailbox", "a block is out of order");

		if (!output)
			memcpy(buf + done, block.data, part);
		else if (!pci_dma_write(&hca->pci, address, buf + done, part, "a mailbox"))
			return FIRMWARE_ERROR;
		address = be64toh(block.next);
	}
	return DELIVERED;
}

static bool length_is_valid(u32 len)
{
	return len >= sizeof(u64) && len <= MAX_COMMAND_LEN;
}

static enum delivery_status deliver(struct hca *hca, struct mlx5_cmd_layout *slot)
{
	struct command cmd = { .in_len = be32toh(slot->inlen), .out_len = be32toh(slot->outlen) };
	enum delivery_status status;

	if (slot->type != MLX5_PCI_CMD_XPORT)
		return refuse(hca, BAD_TYPE, "mailbox", "a command of type %u", slot->type);
	if (!length_is_valid(cmd.in_len))
		return BAD_INPUT_LENGTH;
	if (!length_is_valid(cmd.out_len))
		return BAD_OUTPUT_LENGTH;

	cmd.in = xzalloc(max(cmd.in_len, MIN_BUFFER_LEN));
	cmd.out = xzalloc(max(cmd.out_len, MIN_BUFFER_LEN));
	memcpy(cmd.in, slot->in, min(cmd.in_len, sizeof(slot->in)));
	status = transfer(hca, slot, cmd.in, false);
	if (status == DELIVERED) {
		execute(hca, &cmd);
		memcpy(slot->out, cmd.out, sizeof(slot->out));
		status = transfer(hca, slot, cmd.out, true);
	}
	free(cmd.in);
	free(cmd.out);
	return status;
}

static void run_slot(struct hca *hca, unsigned int index)
{
	struct mlx5_eqe eqe = { .type = MLX5_EVENT_TYPE_CMD,
				.data.cmd.vector = htobe32(BIT(index)) };
	bool had_eq = hca->event_eqs[MLX5_EVENT_TYPE_CMD];
	struct mlx5_cmd_layout slot;
	u64 address = hca->command_queue + index * sizeof(slot);

	if (!pci_dma_read(&hca->pci, address, &slot, sizeof(slot), "a command"))
		return;
	if (!(slot.status_own & OWNED_BY_FIRMWARE)) {
		violation(&hca->device, "command-doorbell", "slot %u is still the driver's", index);
		return;
	}

	slot.status_own = FIELD_PREP(DELIVERY_STATUS, deliver(hca, &slot));
	/* The commands that create and destroy the EQ are both polled. */
	if (pci_dma_write(&hca->pci, address, &slot, sizeof(slot), "a command") && had_eq)
		mlx5_event_raise(hca, &eqe);
}

static void run_due(struct timer *timer)
{
	struct hca *hca = container_of(timer, struct hca, command_delay);

	while (hca->commands_due && !hca->device.hung) {
		unsigned int index = __builtin_ctz(hca->commands_due);

		hca->commands_due &= ~BIT(index);
		run_slot(hca, index);
	}
}

void mlx5_cmd_doorbell(struct hca *hca, u32 slots)
{
	if (hca->phase == PHASE_DEAD ||
	    hca->interface_state != MLX5_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER)
		return;

	hca->commands_due |= slots;
	if (!hca->device.command_delay_ns)
		run_due(&hca->command_delay);
	else if (!timer_running(&hca->command_delay))
		timer_start(&hca->command_delay, hca->device.command_delay_ns);
}

void mlx5_cmd_reset(struct hca *hca)
{
	timer_stop(&hca->command_delay);
	hca->device.command_delay_ns = 0;
	hca->device.hung = false;
	hca->commands_due = 0;
	hca->rejections = 0;
}

void mlx5_cmd_init(struct hca *hca)
{
	hca->command_delay.expire = run_due;
}
