// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names that the command record gives to the firmware commands and their parts. */
#include "models/ionic/nic.h"

#define FIELD(type, member) RECORD_LE_WHOLE(ionic_cmd_##type, member)
#define FIELDS(...) ((const struct record_field[]){ FIELD(header, opcode), __VA_ARGS__, {} })
#define LIF_FIELDS(...) FIELDS(FIELD(header, lif), __VA_ARGS__)
#define ATTRIBUTE_FIELDS(field) LIF_FIELDS(FIELD(lif_attr, attribute), field)

#define RDMA_QUEUE_FIELDS                                                                       \
	LIF_FIELDS(RECORD_LE_BITS(ionic_cmd_rdma_queue, "version", version_id,                  \
				  IONIC_RDMA_QUEUE_VERSION),                                    \
		   RECORD_LE_BITS(ionic_cmd_rdma_queue, "id", version_id, IONIC_RDMA_QUEUE_ID), \
		   FIELD(rdma_queue, parent), FIELD(rdma_queue, doorbell_page),                 \
		   FIELD(rdma_queue, log_depth), FIELD(rdma_queue, log_stride),                 \
		   FIELD(rdma_queue, ring))

#define NAME(name, value) { value, &#name[sizeof("IONIC_CMD")] },

static const struct {
	u8 opcode;
	const char *name;
} names[] = { IONIC_COMMANDS(NAME) };

static const struct record_field *const plain_fields = FIELDS(FIELD(header, lif));
static const struct record_field *const vlan_filter_fields =
	LIF_FIELDS(FIELD(filter_add, kind), FIELD(filter_add, vlan));

static const struct record_field *const attribute_fields[UINT8_MAX + 1] = {
	[IONIC_LIF_STATE] = ATTRIBUTE_FIELDS(FIELD(lif_attr, state)),
	[IONIC_LIF_NAME] = ATTRIBUTE_FIELDS(FIELD(lif_attr, name)),
	[IONIC_LIF_MTU] = ATTRIBUTE_FIELDS(FIELD(lif_attr, mtu)),
	[IONIC_LIF_MAC] = ATTRIBUTE_FIELDS(RECORD_WHOLE(ionic_cmd_lif_attr, mac)),
	[IONIC_LIF_FEATURES] = ATTRIBUTE_FIELDS(FIELD(lif_attr, features)),
	[IONIC_LIF_RSS] = ATTRIBUTE_FIELDS(FIELD(lif_attr, rss.types)),
	[IONIC_LIF_TX_STAMPS] = ATTRIBUTE_FIELDS(FIELD(lif_attr, tx_stamps)),
};

static const struct record_field *const command_fields[UINT8_MAX + 1] = {
	[IONIC_CMD_IDENTIFY] = FIELDS(FIELD(identify, format)),
	[IONIC_CMD_PORT_IDENTIFY] = FIELDS(FIELD(header, port), FIELD(identify_part, format)),
	[IONIC_CMD_PORT_INIT] = FIELDS(FIELD(header, port), FIELD(init_part, info)),
	[IONIC_CMD_PORT_SETATTR] =
		FIELDS(FIELD(header, port), FIELD(port_attr, attribute), FIELD(port_attr, value)),
	[IONIC_CMD_LIF_IDENTIFY] = FIELDS(FIELD(identify_part, format)),
	[IONIC_CMD_LIF_INIT] = LIF_FIELDS(FIELD(init_part, info)),
	[IONIC_CMD_LIF_GETATTR] = LIF_FIELDS(FIELD(lif_attr, attribute)),
	[IONIC_CMD_LIF_SETATTR] = LIF_FIELDS(FIELD(lif_attr, attribute)),
	[IONIC_CMD_RX_MODE_SET] = LIF_FIELDS(FIELD(rx_mode, accept)),
	[IONIC_CMD_RX_FILTER_ADD] =
		LIF_FIELDS(FIELD(filter_add, kind), RECORD_WHOLE(ionic_cmd_filter_add, mac)),
	[IONIC_CMD_RX_FILTER_DEL] = LIF_FIELDS(FIELD(filter_del, filter)),
	[IONIC_CMD_Q_IDENTIFY] =
		FIELDS(FIELD(queue_identify, qtype), FIELD(queue_identify, version)),
	[IONIC_CMD_Q_INIT] = LIF_FIELDS(
		FIELD(queue_init, qtype), FIELD(queue_init, version), FIELD(queue_init, index),
		FIELD(queue_init, doorbell_page), FIELD(queue_init, vector),
		FIELD(queue_init, flags), FIELD(queue_init, log_size), FIELD(queue_init, ring),
		FIELD(queue_init, completions), FIELD(queue_init, sg_lists)),
	[IONIC_CMD_Q_CONTROL] = LIF_FIELDS(FIELD(queue_control, qtype), FIELD(queue_control, index),
					   FIELD(queue_control, enable)),
	[IONIC_CMD_RDMA_CREATE_EQ] = RDMA_QUEUE_FIELDS,
	[IONIC_CMD_RDMA_CREATE_CQ] = RDMA_QUEUE_FIELDS,
	[IONIC_CMD_RDMA_CREATE_ADMINQ] = RDMA_QUEUE_FIELDS,
	[IONIC_CMD_VF_SETATTR] =
		FIELDS(FIELD(vf_attr, vf), FIELD(vf_attr, attribute), FIELD(vf_attr, value)),
	[IONIC_CMD_FW_DOWNLOAD] = FIELDS(FIELD(fw_download, offset), FIELD(fw_download, length)),
	[IONIC_CMD_FW_CONTROL] = FIELDS(FIELD(fw_control, operation), FIELD(fw_control, slot)),
};

static const char *name_of(u8 opcode)
{
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (names[i].opcode == opcode)
			return names[i].name;
	return "UNKNOWN";
}

static const struct record_field *fields_of(const union ionic_cmd *cmd)
{
	u8 opcode = cmd->header.opcode;

	if (opcode == IONIC_CMD_LIF_SETATTR && attribute_fields[cmd->lif_attr.attribute])
		return attribute_fields[cmd->lif_attr.attribute];
	if (opcode == IONIC_CMD_RX_FILTER_ADD && le16toh(cmd->filter_add.kind) == IONIC_FILTER_VLAN)
		return vlan_filter_fields;
	return command_fields[opcode] ? command_fields[opcode] : plain_fields;
}

void nic_record(struct nic *nic, const union ionic_cmd *cmd, bool queued, u8 status)
{
	struct record_command record = {
		.name = name_of(cmd->header.opcode),
		.event = queued,
		.status = status,
		.fields = fields_of(cmd),
		.input = cmd,
		.input_len = sizeof(*cmd),
	};

	record_command(&nic->ionic.device, &record);
}
