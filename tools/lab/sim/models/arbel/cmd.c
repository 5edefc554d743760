// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command register: mailboxes in and out, and completion by polling or by event. */
#include "models/arbel/hca.h"

#define STARTED (PHASE_RUNNING | PHASE_OPEN)
#define CLOSED (PHASE_BOOT | PHASE_RUNNING)
#define ALWAYS (PHASE_BOOT | STARTED)

/**
 * struct handler - how a command is carried out
 * @opcode: which one
 * @name: as in the manual
 * @phases: when it is allowed
 * @run: called with the input mailbox read
 * @in_len: the mailbox's size; 0 if it has none, or input_len() knows better
 * @fields: for the command record; without a mailbox they describe the input parameter
 */
struct handler {
	enum arbel_opcode opcode;
	const char *name;
	u8 phases;
	command_fn *run;
	size_t in_len;
	const struct record_field *fields;
};

#define HANDLER(command, when, fn, len, record) \
	{ ARBEL_CMD_##command, #command, when, fn, len, record }
#define QP_HANDLER(command, fn) \
	HANDLER(command, PHASE_OPEN, fn, sizeof(struct arbel_qp_mailbox), qp_fields)

static const struct handler handlers[] = {
	HANDLER(QUERY_FW, ALWAYS, cmd_query_fw, 0, NULL),
	HANDLER(ENABLE_LAM, PHASE_BOOT, cmd_local_memory, 0, NULL),
	HANDLER(DISABLE_LAM, PHASE_BOOT, cmd_local_memory, 0, NULL),
	HANDLER(MAP_FA, PHASE_BOOT, cmd_map_fa, 0, map_fields),
	HANDLER(UNMAP_FA, CLOSED, cmd_unmap_fa, 0, NULL),
	HANDLER(RUN_FW, PHASE_BOOT, cmd_run_fw, 0, NULL),
	HANDLER(QUERY_DEV_LIM, STARTED, cmd_query_dev_lim, 0, NULL),
	HANDLER(QUERY_ADAPTER, STARTED, cmd_query_adapter, 0, NULL),
	HANDLER(NOP, STARTED, cmd_nop, 0, NULL),

	HANDLER(SET_ICM_SIZE, PHASE_RUNNING, cmd_set_icm_size, 0, param_fields),
	HANDLER(MAP_ICM_AUX, PHASE_RUNNING, cmd_map_icm_aux, 0, map_fields),
	HANDLER(UNMAP_ICM_AUX, PHASE_RUNNING, cmd_unmap_icm_aux, 0, NULL),
	HANDLER(MAP_ICM, STARTED, cmd_map_icm, 0, map_fields),
	HANDLER(UNMAP_ICM, STARTED, cmd_unmap_icm, 0, param_fields),
	HANDLER(INIT_HCA, PHASE_RUNNING, cmd_init_hca, sizeof(struct arbel_init_hca),
		init_hca_fields),
	HANDLER(CLOSE_HCA, PHASE_OPEN, cmd_close_hca, 0, NULL),

	HANDLER(INIT_IB, PHASE_OPEN, cmd_init_ib, sizeof(struct arbel_init_ib), init_ib_fields),
	HANDLER(CLOSE_IB, PHASE_OPEN, cmd_close_ib, 0, NULL),
	HANDLER(SET_IB, PHASE_OPEN, cmd_set_ib, sizeof(struct arbel_set_ib), set_ib_fields),
	HANDLER(MAD_IFC, PHASE_OPEN, cmd_mad_ifc, MAD_LEN, mad_fields),

	HANDLER(SW2HW_MPT, PHASE_OPEN, cmd_sw2hw_mpt, sizeof(struct arbel_mpt), mpt_fields),
	HANDLER(QUERY_MPT, PHASE_OPEN, cmd_query_mpt, 0, NULL),
	HANDLER(HW2SW_MPT, PHASE_OPEN, cmd_hw2sw_mpt, 0, NULL),
	HANDLER(WRITE_MTT, PHASE_OPEN, cmd_write_mtt, 0, NULL),
	HANDLER(SYNC_TPT, PHASE_OPEN, cmd_sync_tpt, 0, NULL),

	HANDLER(SW2HW_EQ, PHASE_OPEN, cmd_sw2hw_eq, sizeof(struct arbel_eq_context), eq_fields),
	HANDLER(QUERY_EQ, PHASE_OPEN, cmd_query_eq, 0, NULL),
	HANDLER(HW2SW_EQ, PHASE_OPEN, cmd_hw2sw_eq, 0, NULL),
	HANDLER(MAP_EQ, PHASE_OPEN, cmd_map_eq, 0, param_fields),

	HANDLER(SW2HW_CQ, PHASE_OPEN, cmd_sw2hw_cq, sizeof(struct arbel_cq_context), cq_fields),
	HANDLER(RESIZE_CQ, PHASE_OPEN, cmd_resize_cq, sizeof(struct arbel_cq_context), cq_fields),
	HANDLER(QUERY_CQ, PHASE_OPEN, cmd_query_cq, 0, NULL),
	HANDLER(HW2SW_CQ, PHASE_OPEN, cmd_hw2sw_cq, 0, NULL),

	HANDLER(SW2HW_SRQ, PHASE_OPEN, cmd_sw2hw_srq, sizeof(struct arbel_srq_context), srq_fields),
	HANDLER(ARM_SRQ, PHASE_OPEN, cmd_arm_srq, 0, param_fields),
	HANDLER(QUERY_SRQ, PHASE_OPEN, cmd_query_srq, 0, NULL),
	HANDLER(HW2SW_SRQ, PHASE_OPEN, cmd_hw2sw_srq, 0, NULL),

	QP_HANDLER(RST2INIT_QP, cmd_rst2init_qp),
	QP_HANDLER(INIT2INIT_QP, cmd_modify_qp),
	QP_HANDLER(INIT2RTR_QP, cmd_modify_qp),
	QP_HANDLER(RTR2RTS_QP, cmd_modify_qp),
	QP_HANDLER(RTS2RTS_QP, cmd_modify_qp),
	QP_HANDLER(SQERR2RTS_QP, cmd_modify_qp),
	QP_HANDLER(SQD2SQD_QP, cmd_modify_qp),
	QP_HANDLER(SQD2RTS_QP, cmd_modify_qp),
	HANDLER(RTS2SQD_QP, PHASE_OPEN, cmd_modify_qp, 0, NULL),
	HANDLER(2ERR_QP, PHASE_OPEN, cmd_2err_qp, 0, NULL),
	HANDLER(2RST_QP, PHASE_OPEN, cmd_2rst_qp, 0, NULL),
	HANDLER(QUERY_QP, PHASE_OPEN, cmd_query_qp, 0, NULL),
	HANDLER(CONF_SPECIAL_QP, PHASE_OPEN, cmd_conf_special_qp, 0, NULL),

	HANDLER(READ_MGM, PHASE_OPEN, cmd_read_mgm, 0, NULL),
	HANDLER(WRITE_MGM, PHASE_OPEN, cmd_write_mgm, 0, mgm_fields),
	HANDLER(MGID_HASH, PHASE_OPEN, cmd_mgid_hash, IB_GID_LEN, gid_fields),
};

static const struct handler *find_handler(enum arbel_opcode opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++)
		if (handlers[i].opcode == opcode)
			return &handlers[i];
	return NULL;
}

static u64 input_len(const struct hca *hca, const struct handler *handler,
		     const struct command *cmd)
{
	switch (cmd->opcode) {
	case ARBEL_CMD_MAP_FA:
	case ARBEL_CMD_MAP_ICM_AUX:
	case ARBEL_CMD_MAP_ICM:
		return cmd->in_modifier * sizeof(struct arbel_map_entry);
	case ARBEL_CMD_WRITE_MTT:
		return (2ULL + cmd->in_modifier) * sizeof(__be64);
	case ARBEL_CMD_WRITE_MGM:
		return mgm_size(hca);
	case ARBEL_CMD_MAD_IFC:
		if (cmd->op_modifier & ARBEL_OPMOD_MAD_ORIGIN)
			return sizeof(struct arbel_mad_ifc);
		fallthrough;
	default:
		return handler->in_len;
	}
}

static enum arbel_status dispatch(struct hca *hca, const struct handler *handler,
				  struct command *cmd)
{
	u64 output = be32_pair(cmd->hcr.out_param_hi, cmd->hcr.out_param_lo);
	u64 len = input_len(hca, handler, cmd);
	enum arbel_status status;

	if (!(handler->phases & hca->phase))
		return refuse(hca, ARBEL_STATUS_BAD_SYSTEM_STATE, "command-order", "%s %s",
			      cmd->name,
			      hca->phase == PHASE_BOOT	  ? "before RUN_FW" :
			      hca->phase == PHASE_RUNNING ? "between RUN_FW and INIT_HCA" :
							    "after INIT_HCA");
	if (len > sizeof(cmd->in))
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "%s of %u entries overflows its mailbox", cmd->name,
			      cmd->in_modifier);
	if (!pci_dma_read(&hca->pci, cmd->in_param, &cmd->in, len, "an input mailbox"))
		return ARBEL_STATUS_INTERNAL_ERROR;

	cmd->in_len = len;
	status = handler->run(hca, cmd);
	if (status == ARBEL_STATUS_OK &&
	    !pci_dma_write(&hca->pci, output, &cmd->out, cmd->out_len, "an output mailbox"))
		return ARBEL_STATUS_INTERNAL_ERROR;
	return status;
}

static void record(struct hca *hca, const struct handler *handler, const struct command *cmd,
		   enum arbel_status status)
{
	struct record_command entry = {
		.name = cmd->name,
		.op_modifier = cmd->op_modifier,
		.in_modifier = cmd->in_modifier,
		.event = be32toh(cmd->hcr.control) & ARBEL_HCR_EVENT,
		.status = status,
		.fields = handler ? handler->fields : NULL,
		.input = &cmd->in,
		.input_len = cmd->in_len,
	};

	if (entry.fields == param_fields) {
		entry.input = &cmd->hcr.in_param_hi;
		entry.input_len = sizeof(cmd->in_param);
	} else if (entry.fields == map_fields) {
		/* The other entries differ only by where the guest found memory. */
		entry.input_len = min(cmd->in_len, sizeof(struct arbel_map_entry));
	}
	record_command(&hca->device, &entry);
}

static enum arbel_status execute(struct hca *hca, const struct arbel_hcr *hcr, u64 *result)
{
	struct command cmd = {
		.hcr = *hcr,
		.opcode = be32_get(hcr->control, ARBEL_HCR_OPCODE),
		.op_modifier = be32_get(hcr->control, ARBEL_HCR_OP_MODIFIER),
		.in_modifier = be32toh(hcr->in_modifier),
		.in_param = be32_pair(hcr->in_param_hi, hcr->in_param_lo),
		.result = be32_pair(hcr->out_param_hi, hcr->out_param_lo),
	};
	const struct handler *handler = find_handler(cmd.opcode);
	enum arbel_status status;

	cmd.name = handler ? handler->name : "UNKNOWN";
	if (device_refuses_command(&hca->device))
		status = ARBEL_STATUS_INTERNAL_ERROR;
	else if (handler)
		status = dispatch(hca, handler, &cmd);
	else
		status = refuse(hca, ARBEL_STATUS_BAD_OPCODE, "unknown-command", "opcode %#x",
				cmd.opcode);
	record(hca, handler, &cmd, status);
	*result = cmd.result;
	return status;
}

static void run_oldest_queued(struct hca *hca)
{
	struct arbel_eqe eqe = { .type = ARBEL_EVENT_COMMAND };
	struct arbel_hcr hcr = hca->queued[0];
	u64 result;

	memmove(hca->queued, hca->queued + 1, --hca->num_queued * sizeof(hcr));
	eqe.command.status = execute(hca, &hcr, &result);
	eqe.command.token = htobe16(be32_get(hcr.token, ARBEL_HCR_TOKEN));
	eqe.command.out_param_hi = htobe32(result >> 32);
	eqe.command.out_param_lo = htobe32(result);
	if (!event_raise(hca, &eqe))
		violation(&hca->device, "command-event",
			  "no EQ takes the completion of command %#x",
			  be32_get(hcr.control, ARBEL_HCR_OPCODE));
}

static void run_queued(struct work *work)
{
	struct hca *hca = container_of(work, struct hca, command_work);

	while (hca->num_queued)
		run_oldest_queued(hca);
}

static void start_event_command(struct hca *hca)
{
	for (unsigned int i = 0; i < hca->num_queued; i++)
		if (hca->queued[i].token == hca->hcr.token)
			violation(&hca->device, "command-event", "token %#x is already in use",
				  be32_get(hca->hcr.token, ARBEL_HCR_TOKEN));
	if (hca->num_queued == MAX_COMMANDS) {
		violation(&hca->device, "command-event", "more than %u commands outstanding",
			  MAX_COMMANDS);
		run_oldest_queued(hca);
	}

	hca->queued[hca->num_queued++] = hca->hcr;
	work_queue(&hca->command_work);
}

static void run_polled_command(struct hca *hca)
{
	struct arbel_hcr *hcr = &hca->hcr;
	enum arbel_status status;
	u64 result;

	run_queued(&hca->command_work);
	status = execute(hca, hcr, &result);
	be32_set(&hcr->control, ARBEL_HCR_STATUS, status);
	hcr->out_param_hi = htobe32(result >> 32);
	hcr->out_param_lo = htobe32(result);
}

static void take_command(struct timer *timer)
{
	struct hca *hca = container_of(timer, struct hca, command_delay);
	u32 control = be32toh(hca->hcr.control);

	/* Dead firmware takes no command, so the go bit stays set. */
	if (!(control & ARBEL_HCR_GO) || hca->phase == PHASE_DEAD || hca->device.hung)
		return;

	if (control & ARBEL_HCR_EVENT)
		start_event_command(hca);
	else
		run_polled_command(hca);
	hca->hcr.control &= ~htobe32(ARBEL_HCR_GO);
}

void cmd_write_register(struct hca *hca, unsigned int offset, __be32 value)
{
	memcpy((u8 *)&hca->hcr + offset, &value, sizeof(value));
	if (!hca->device.command_delay_ns)
		take_command(&hca->command_delay);
	else if (be32toh(hca->hcr.control) & ARBEL_HCR_GO)
		timer_start(&hca->command_delay, hca->device.command_delay_ns);
}

void cmd_reset(struct hca *hca)
{
	timer_stop(&hca->command_delay);
	hca->device.command_delay_ns = 0;
	hca->device.hung = false;
	hca->hcr = (struct arbel_hcr){};
	hca->num_queued = 0;
}

void cmd_init(struct hca *hca)
{
	hca->command_work.run = run_queued;
	hca->command_delay.expire = take_command;
}
