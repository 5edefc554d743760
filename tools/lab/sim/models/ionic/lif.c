// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port and the LIF, and the blocks of host memory in which the device reports on them. */
#include "models/ionic/nic.h"

/* Counters reach the host this long after they change. */
#define PUBLISH_DELAY (50 * NSEC_PER_MSEC)

u32 ionic_mtu(const struct ionic *ionic)
{
	return le32toh(to_nic(ionic, ionic)->lif.info.settings.mtu);
}

static u8 link_code(const struct nic *nic)
{
	return nic->link_up ? IONIC_LINK_UP : IONIC_LINK_DOWN;
}

static __le32 link_speed(const struct nic *nic)
{
	return htole32(nic->link_up ? NIC_SPEED : 0);
}

static struct ionic_port_settings port_settings(const struct nic *nic)
{
	return (struct ionic_port_settings){
		.speed = htole32(NIC_SPEED),
		.mtu = htole32(NIC_MAX_FRAME),
		.state = nic->port_enabled ? IONIC_PORT_ENABLED : IONIC_PORT_DISABLED,
	};
}

static bool publish_port(struct nic *nic)
{
	struct ionic_port_info info = {
		.settings = port_settings(nic),
		.status.speed = link_speed(nic),
		.status.link = link_code(nic),
		.status.times_down = htole16(nic->times_down),
		.status.module_state = IONIC_MODULE_IDENTIFIED,
		.status.medium = IONIC_MEDIUM_COPPER,
		.status.module_kind = htole16(IONIC_MODULE_100G_CR4),
	};

	return pci_dma_write(&nic->ionic.pci, nic->port_info_address, &info,
			     offsetof(struct ionic_port_info, more), "the port's information");
}

static bool publish_lif(struct nic *nic)
{
	struct ionic_lif_info *info = &nic->lif.info;

	info->status.link = htole16(link_code(nic));
	info->status.speed = link_speed(nic);
	info->status.times_down = htole16(nic->times_down);
	info->status.last_event = htole64(nic->lif.queues[IONIC_QTYPE_NOTIFY].completed);
	return pci_dma_write(&nic->ionic.pci, nic->lif.info_address, info, sizeof(*info),
			     "the LIF's information");
}

static void publish_due(struct timer *timer)
{
	struct nic *nic = to_nic(timer, publish);

	if (pci_is_master(&nic->ionic.pci))
		publish_lif(nic);
}

static void publish_soon(struct nic *nic)
{
	if (!timer_running(&nic->publish))
		timer_start(&nic->publish, PUBLISH_DELAY);
}

void nic_count(struct nic *nic, __le64 *counter, u64 amount)
{
	*counter = htole64(le64toh(*counter) + amount);
	publish_soon(nic);
}

void nic_link_init(struct nic *nic)
{
	nic->publish.expire = publish_due;
	nic->cable = true;
}

void nic_link_update(struct nic *nic)
{
	bool up = nic->cable && nic->port_enabled;

	if (nic->link_up == up)
		return;
	nic->link_up = up;
	nic->times_down += !up;

	if (!pci_is_master(&nic->ionic.pci))
		return;
	if (nic->port_exists)
		publish_port(nic);
	if (nic->lif.exists) {
		publish_lif(nic);
		nic_notify(nic, IONIC_NOTICE_LINK);
	}
}

static bool check_port(struct nic *nic, const struct nic_request *request)
{
	u8 port = request->cmd->header.port;

	if (port)
		nic_violation(nic, "no-such-port", "port %u", port);
	return !port;
}

enum ionic_status nic_port_identify(struct nic *nic, const struct nic_request *request)
{
	struct ionic_port_identity *identity = request->data;

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;

	memset(identity, 0, IONIC_CMD_DATA_SIZE);
	identity->format = IONIC_PORT_IDENTITY_FORMAT;
	identity->type = IONIC_PORT_ETHERNET;
	identity->lanes = 4;
	identity->min_frame = htole32(NIC_MIN_FRAME);
	identity->max_frame = htole32(NIC_MAX_FRAME);
	identity->speeds[0] = htole32(NIC_SPEED);
	identity->settings = port_settings(nic);
	request->result->format = identity->format;
	return IONIC_STATUS_OK;
}

enum ionic_status nic_port_init(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_port_settings *settings = request->data;

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	if (le32toh(settings->speed) != NIC_SPEED) {
		nic_violation(nic, "parameter", "PORT_INIT at %u Mb/s", le32toh(settings->speed));
		return IONIC_STATUS_INVALID;
	}

	nic->port_info_address = le64toh(request->cmd->init_part.info);
	nic->port_exists = publish_port(nic);
	return nic->port_exists ? IONIC_STATUS_OK : IONIC_STATUS_BAD_ADDRESS;
}

void nic_port_forget(struct nic *nic)
{
	nic->port_exists = false;
	nic->port_enabled = false;
	nic_link_update(nic);
}

enum ionic_status nic_port_reset(struct nic *nic, const struct nic_request *request)
{
	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	nic_port_forget(nic);
	return IONIC_STATUS_OK;
}

enum ionic_status nic_port_setattr(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_port_attr *cmd = &request->cmd->port_attr;
	u32 state = le32toh(cmd->value);

	if (!check_port(nic, request))
		return IONIC_STATUS_NOT_FOUND;
	if (cmd->attribute != IONIC_PORT_SET_STATE)
		return IONIC_STATUS_UNSUPPORTED;
	if (state != IONIC_PORT_ENABLED && state != IONIC_PORT_DISABLED) {
		nic_violation(nic, "parameter", "port state %u", state);
		return IONIC_STATUS_INVALID;
	}

	nic->port_enabled = state == IONIC_PORT_ENABLED;
	nic_link_update(nic);
	return IONIC_STATUS_OK;
}

static struct ionic_lif_settings default_settings(const struct nic *nic)
{
	struct ionic_lif_settings settings = {
		.state = IONIC_LIF_ENABLED,
		.mtu = htole32(ETH_DATA_LEN),
	};

	memcpy(settings.mac, nic->mac, ETH_ALEN);
	for (int qtype = 0; qtype < IONIC_NUM_QTYPES; qtype++)
		settings.queues[qtype] = htole32(1);
	return settings;
}

static bool check_lif(struct nic *nic, u8 type, __le16 index)
{
	if (type || index)
		nic_violation(nic, "no-such-object", "LIF %u of type %u", le16toh(index), type);
	return !type && !index;
}

enum ionic_status nic_lif_identify(struct nic *nic, const struct nic_request *request)
{
	struct ionic_lif_identity *identity = request->data;

	if (!check_lif(nic, request->cmd->identify_part.which, 0))
		return IONIC_STATUS_NOT_FOUND;

	memset(identity, 0, IONIC_CMD_DATA_SIZE);
	identity->eth = (struct ionic_eth_identity){
		.version = 1,
		.unicast_filters = htole32(NIC_MAC_FILTERS),
		.multicast_filters = htole32(NIC_MAC_FILTERS),
		.rss_entries = htole16(1),
		.min_frame = htole32(NIC_MIN_FRAME),
		.max_frame = htole32(NIC_MAX_FRAME),
		.settings = default_settings(nic),
	};
	identity->eth.settings.features = htole64(NIC_FEATURES);
	ionic_rdma_identify(&nic->ionic, &identity->rdma);
	identity->capabilities =
		htole64(IONIC_LIF_HAS_ETHERNET | (identity->rdma.version ? IONIC_LIF_HAS_RDMA : 0));
	request->result->format = IONIC_LIF_IDENTITY_FORMAT;
	return IONIC_STATUS_OK;
}

enum ionic_status nic_lif_init(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_init_part *cmd = &request->cmd->init_part;

	if (!check_lif(nic, cmd->which, cmd->lif))
		return IONIC_STATUS_NOT_FOUND;
	if (nic->lif.exists) {
		nic_violation(nic, "object-exists", "the LIF");
		return IONIC_STATUS_EXISTS;
	}

	nic->lif.info_address = le64toh(cmd->info);
	nic->lif.info.settings = default_settings(nic);
	nic->lif.exists = publish_lif(nic);
	request->result->index = htole16(NIC_HW_LIF);
	return nic->lif.exists ? IONIC_STATUS_OK : IONIC_STATUS_BAD_ADDRESS;
}

void nic_lif_forget(struct nic *nic)
{
	ionic_rdma_reset(&nic->ionic);
	timer_stop(&nic->publish);
	timer_stop(&nic->admin_delay);
	nic->lif = (struct nic_lif){};
}

enum ionic_status nic_lif_reset(struct nic *nic, const struct nic_request *request)
{
	if (!check_lif(nic, 0, request->cmd->header.lif))
		return IONIC_STATUS_NOT_FOUND;
	nic_lif_forget(nic);
	return IONIC_STATUS_OK;
}

enum ionic_status nic_lif_getattr(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_lif_settings *settings = &nic->lif.info.settings;
	struct ionic_result *result = request->result;

	switch (request->cmd->lif_attr.attribute) {
	case IONIC_LIF_STATE:
		result->state = settings->state;
		break;
	case IONIC_LIF_MTU:
		result->mtu = settings->mtu;
		break;
	case IONIC_LIF_MAC:
		memcpy(result->mac, settings->mac, ETH_ALEN);
		break;
	case IONIC_LIF_FEATURES:
		result->features = settings->features;
		break;
	default:
		return IONIC_STATUS_UNSUPPORTED;
	}
	return IONIC_STATUS_OK;
}

enum ionic_status nic_lif_setattr(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_lif_attr *cmd = &request->cmd->lif_attr;
	struct ionic_lif_settings *settings = &nic->lif.info.settings;

	switch (cmd->attribute) {
	case IONIC_LIF_STATE:
		/* To quiesce is to wait for frames in flight, and there are none. */
		if (cmd->state != IONIC_LIF_QUIESCED)
			return IONIC_STATUS_UNSUPPORTED;
		break;
	case IONIC_LIF_NAME:
		memcpy(settings->name, cmd->name, sizeof(settings->name));
		break;
	case IONIC_LIF_MTU:
		if (le32toh(cmd->mtu) < ETH_MIN_MTU || le32toh(cmd->mtu) > NIC_MAX_MTU) {
			nic_violation(nic, "parameter", "an MTU of %u", le32toh(cmd->mtu));
			return IONIC_STATUS_INVALID;
		}
		settings->mtu = cmd->mtu;
		break;
	case IONIC_LIF_MAC:
		memcpy(settings->mac, cmd->mac, ETH_ALEN);
		break;
	case IONIC_LIF_FEATURES:
		settings->features = cmd->features & htole64(NIC_FEATURES);
		request->result->features = settings->features;
		break;
	default:
		return IONIC_STATUS_UNSUPPORTED;
	}
	publish_soon(nic);
	return IONIC_STATUS_OK;
}
