// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* How commands arrive, through the registers or the admin queue, and the device's own. */
#include <stdio.h>

#include "models/ionic/nic.h"

enum {
	BY_REGISTERS = BIT(0),
	BY_QUEUE = BIT(1),
	BY_EITHER = BY_REGISTERS | BY_QUEUE,
};

/* What must have happened first. */
enum prerequisite {
	NEEDS_NOTHING,
	NEEDS_IDENTITY,
	NEEDS_PORT,
	NEEDS_LIF,
};

void nic_firmware_reset(struct nic *nic)
{
	nic_lif_forget(nic);
	nic_port_forget(nic);
	nic_vfs_forget_addresses(nic);
	nic_vectors_reset(nic);
	timer_stop(&nic->register_delay);
	timer_stop(&nic->thaw);
	nic->firmware = FIRMWARE_RUNNING;
	nic->identified = false;
	nic->command_waits = false;
	nic->doorbells_to_miss = 0;
	nic->ionic.device.command_delay_ns = 0;
}

static enum ionic_status nothing(struct nic *nic, const struct nic_request *request)
{
	return IONIC_STATUS_OK;
}

static enum ionic_status reset(struct nic *nic, const struct nic_request *request)
{
	nic_firmware_reset(nic);
	pci_end_cut_off(&nic->ionic.pci);
	return IONIC_STATUS_OK;
}

static enum ionic_status identify(struct nic *nic, const struct nic_request *request)
{
	struct ionic_dev_identity *identity = request->data;
	u8 format = min(request->cmd->identify.format, IONIC_DEV_IDENTITY_FORMAT);

	if (!format) {
		nic_violation(nic, "parameter", "IDENTIFY of format 0");
		return IONIC_STATUS_BAD_VERSION;
	}

	memset(identity, 0, IONIC_CMD_DATA_SIZE);
	identity->format = format;
	identity->ports = 1;
	identity->lifs = htole32(1);
	nic->ionic.vectors = nic->max_vectors;
	identity->vectors = htole32(nic->ionic.vectors);
	identity->doorbell_pages = htole32(IONIC_SIM_DOORBELL_PAGES);
	identity->coalesce_mult = htole32(1);
	identity->coalesce_div = htole32(NIC_COALESCE_USEC);
	nic_clock_identify(nic, identity);
	if (nic->ionic.profile->cmb_bar_size)
		identity->capabilities = htole64(IONIC_DEV_HAS_CMB_LAYOUT);
	if (nic->ionic.profile->vf)
		identity->capabilities |= htole64(IONIC_DEV_HAS_VF_CTRL);
	request->result->format = format;
	nic->identified = true;
	return IONIC_STATUS_OK;
}

static enum ionic_status discover_cmb(struct nic *nic, const struct nic_request *request)
{
	if (!nic->ionic.profile->cmb_bar_size) {
		nic_violation(nic, "unknown-command", "DISCOVER_CMB, which is not advertised");
		return IONIC_STATUS_BAD_OPCODE;
	}
	memset(request->data, 0, IONIC_CMD_DATA_SIZE);
	ionic_rdma_cmb_layout(&nic->ionic, request->data);
	return IONIC_STATUS_OK;
}

static enum ionic_status rdma(struct nic *nic, const struct nic_request *request)
{
	return ionic_rdma_command(&nic->ionic, request->cmd);
}

static const struct command {
	nic_command *run;
	unsigned int paths;
	enum prerequisite needs;
} commands[UINT8_MAX + 1] = {
	[IONIC_CMD_NOP] = { nothing, BY_EITHER, NEEDS_NOTHING },
	[IONIC_CMD_IDENTIFY] = { identify, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_INIT] = { nothing, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_RESET] = { reset, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_PORT_IDENTIFY] = { nic_port_identify, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_PORT_INIT] = { nic_port_init, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_PORT_RESET] = { nic_port_reset, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_PORT_SETATTR] = { nic_port_setattr, BY_REGISTERS, NEEDS_PORT },
	[IONIC_CMD_LIF_IDENTIFY] = { nic_lif_identify, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_LIF_INIT] = { nic_lif_init, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_LIF_RESET] = { nic_lif_reset, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_LIF_GETATTR] = { nic_lif_getattr, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_LIF_SETATTR] = { nic_lif_setattr, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_LIF_SETPHC] = { nic_set_clock, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RX_MODE_SET] = { nic_rx_mode_set, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RX_FILTER_ADD] = { nic_filter_add, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RX_FILTER_DEL] = { nic_filter_del, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_Q_IDENTIFY] = { nic_queue_identify, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_Q_INIT] = { nic_queue_init, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_Q_CONTROL] = { nic_queue_control, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RDMA_RESET_LIF] = { rdma, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RDMA_CREATE_EQ] = { rdma, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RDMA_CREATE_CQ] = { rdma, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_RDMA_CREATE_ADMINQ] = { rdma, BY_EITHER, NEEDS_LIF },
	[IONIC_CMD_VF_SETATTR] = { nic_vf_setattr, BY_REGISTERS, NEEDS_NOTHING },
	[IONIC_CMD_VF_CTRL] = { nic_vf_ctrl, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_DISCOVER_CMB] = { discover_cmb, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_QOS_IDENTIFY] = { nic_qos_identify, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_FW_DOWNLOAD] = { nic_fw_download, BY_REGISTERS, NEEDS_IDENTITY },
	[IONIC_CMD_FW_CONTROL] = { nic_fw_control, BY_REGISTERS, NEEDS_IDENTITY },
};

/* The command that has yet to come, or NULL. */
static const char *missing(const struct nic *nic, enum prerequisite needs)
{
	if (needs == NEEDS_IDENTITY && !nic->identified)
		return "IDENTIFY";
	if (needs == NEEDS_PORT && !nic->port_exists)
		return "PORT_INIT";
	if (needs == NEEDS_LIF && !nic->lif.exists)
		return "LIF_INIT";
	return NULL;
}

static enum ionic_status dispatch(struct nic *nic, const struct nic_request *request)
{
	u8 opcode = request->cmd->header.opcode;
	const struct command *command = &commands[opcode];
	const char *first = missing(nic, command->needs);

	if (nic->just_restarted) {
		nic->just_restarted = false;
		return IONIC_STATUS_RETRY;
	}
	if (device_refuses_command(&nic->ionic.device))
		return IONIC_STATUS_FAILED;
	if (!command->run) {
		nic_violation(nic, "unknown-command", "opcode %u", opcode);
		return IONIC_STATUS_BAD_OPCODE;
	}
	if (!request->data && !(command->paths & BY_QUEUE)) {
		nic_violation(nic, "command-path", "opcode %u on the admin queue", opcode);
		return IONIC_STATUS_REGISTERS_ONLY;
	}
	if (first) {
		nic_violation(nic, "command-order", "opcode %u before %s", opcode, first);
		return IONIC_STATUS_FAILED;
	}
	if (command->needs == NEEDS_LIF && request->cmd->header.lif) {
		nic_violation(nic, "no-such-object", "opcode %u for LIF %u", opcode,
			      le16toh(request->cmd->header.lif));
		return IONIC_STATUS_NOT_FOUND;
	}
	return command->run(nic, request);
}

static void execute(struct nic *nic, const struct nic_request *request)
{
	request->result->status = dispatch(nic, request);
	nic_record(nic, request->cmd, !request->data, request->result->status);
}

static void register_command_due(struct timer *timer)
{
	struct nic *nic = to_nic(timer, register_delay);
	u8 data[IONIC_CMD_DATA_SIZE] __aligned(8);
	__le32 done = htole32(IONIC_CMD_DONE);
	struct ionic_result result = {};
	union ionic_cmd cmd;

	memcpy(&cmd, nic_command_reg(nic, IONIC_REG_CMD), sizeof(cmd));
	nic->command_waits = nic->firmware == FIRMWARE_HUNG && cmd.header.opcode != IONIC_CMD_RESET;
	if (nic->firmware == FIRMWARE_STOPPED || nic->command_waits)
		return;

	memcpy(data, nic_command_reg(nic, IONIC_REG_CMD_DATA), sizeof(data));
	execute(nic, &(struct nic_request){ &cmd, &result, data });
	memcpy(nic_command_reg(nic, IONIC_REG_CMD_DATA), data, sizeof(data));
	memcpy(nic_command_reg(nic, IONIC_REG_CMD_RESULT), &result, sizeof(result));
	memcpy(nic_command_reg(nic, IONIC_REG_CMD_DONE), &done, sizeof(done));
}

/* RESET is never slow, or a driver that has given up on slow firmware could not start again. */
void nic_register_command(struct nic *nic)
{
	const u8 *opcode = nic_command_reg(nic, IONIC_REG_CMD);
	const u8 *done = nic_command_reg(nic, IONIC_REG_CMD_DONE);

	if (*done & IONIC_CMD_DONE)
		nic_violation(nic, "register", "a command was started with DONE still set");

	if (nic->ionic.device.command_delay_ns && *opcode != IONIC_CMD_RESET) {
		timer_start(&nic->register_delay, nic->ionic.device.command_delay_ns);
	} else {
		timer_stop(&nic->register_delay);
		register_command_due(&nic->register_delay);
	}
}

static bool admin_command_waits(struct nic *nic)
{
	return nic->firmware == FIRMWARE_RUNNING &&
	       nic_queue_ready(nic, nic->lif.queues[IONIC_QTYPE_ADMIN]);
}

static void run_admin_command(struct nic *nic)
{
	struct nic_queue *queue = nic->lif.queues[IONIC_QTYPE_ADMIN];
	struct ionic_result result = {};
	union ionic_cmd cmd;
	u32 slot;

	if (!nic_queue_take(nic, queue, &cmd, sizeof(cmd), &slot))
		return;
	execute(nic, &(struct nic_request){ &cmd, &result, NULL });
	result.index = htole16(slot);
	nic_queue_complete(nic, queue, &result, IONIC_ETH_NO_STAMP);
}

void nic_admin_doorbell(struct nic *nic)
{
	while (admin_command_waits(nic) && !timer_running(&nic->admin_delay)) {
		if (nic->ionic.device.command_delay_ns)
			timer_start(&nic->admin_delay, nic->ionic.device.command_delay_ns);
		else
			run_admin_command(nic);
	}
}

static void admin_command_due(struct timer *timer)
{
	struct nic *nic = to_nic(timer, admin_delay);

	if (admin_command_waits(nic))
		run_admin_command(nic);
	nic_admin_doorbell(nic);
}

static void thaw(struct timer *timer)
{
	struct nic *nic = to_nic(timer, thaw);

	nic->firmware = FIRMWARE_RUNNING;
	if (nic->command_waits)
		register_command_due(&nic->register_delay);
	nic_admin_doorbell(nic);
	ionic_rdma_resume(&nic->ionic);
}

void nic_firmware_init(struct nic *nic)
{
	snprintf(nic->version, sizeof(nic->version), "%s", nic->ionic.profile->firmware);
	nic->flash.slot = 1;
	nic->thaw.expire = thaw;
	nic->max_vectors = IONIC_SIM_VECTORS;
	nic->register_delay.expire = register_command_due;
	nic->admin_delay.expire = admin_command_due;
}
