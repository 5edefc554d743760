// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The LIF, and the block of host memory in which the device reports on it. */
#include "models/ionic/nic.h"

/* Counters reach the host this long after they change. */
#define PUBLISH_DELAY (50 * NSEC_PER_MSEC)

u32 ionic_mtu(const struct ionic *ionic)
{
	return le32toh(to_nic(ionic, ionic)->lif.info.settings.mtu);
}

bool nic_lif_publish(struct nic *nic)
{
	struct ionic_lif_info *info = &nic->lif.info;

	info->status.link = htole16(nic_link_code(nic));
	info->status.speed = nic_link_speed(nic);
	info->status.times_down = htole16(nic->times_down);
	info->status.last_event = htole64(nic->lif.queues[IONIC_QTYPE_NOTIFY][0].completed);
	return pci_dma_write(&nic->ionic.pci, nic->lif.info_address, info, sizeof(*info),
			     "the LIF's information");
}

static void publish_due(struct timer *timer)
{
	struct nic *nic = to_nic(timer, publish);

	if (nic->pf)
		nic_vf_publish(nic);
	if (!pci_is_master(&nic->ionic.pci))
		return;
	if (nic->port_exists)
		nic_port_publish(nic);
	if (nic->lif.exists)
		nic_lif_publish(nic);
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
	nic_port_default(nic);
}

static struct ionic_lif_settings default_settings(const struct nic *nic)
{
	struct ionic_lif_settings settings = {
		.state = IONIC_LIF_ENABLED,
		.mtu = htole32(ETH_DATA_LEN),
	};

	memcpy(settings.mac, nic->mac, ETH_ALEN);
	for (int qtype = 0; qtype < IONIC_NUM_QTYPES; qtype++)
		settings.queues[qtype] = htole32(nic_queue_count(qtype));
	return settings;
}

static u64 offered_features(const struct nic *nic)
{
	return NIC_FEATURES | (nic->ionic.profile->has_clock ? IONIC_FEATURE_CLOCK : 0);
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
		.rss_entries = htole16(NIC_RSS_ENTRIES),
		.min_frame = htole32(NIC_MIN_FRAME),
		.max_frame = htole32(NIC_MAX_FRAME),
		.settings = default_settings(nic),
	};
	identity->eth.settings.features = htole64(offered_features(nic));
	if (nic->ionic.profile->has_clock)
		identity->eth.tx_stamps =
			htole64(BIT(IONIC_TX_STAMPS_OFF) | BIT(IONIC_TX_STAMPS_ON));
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
	nic->lif.exists = nic_lif_publish(nic);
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
		if (!nic_may_have_mac(nic, cmd->mac))
			return IONIC_STATUS_DENIED;
		memcpy(settings->mac, cmd->mac, ETH_ALEN);
		break;
	case IONIC_LIF_FEATURES:
		settings->features = cmd->features & htole64(offered_features(nic));
		request->result->features = settings->features;
		nic->lif.ever_granted |= le64toh(settings->features);
		break;
	case IONIC_LIF_RSS:
		return nic_set_rss(nic, &cmd->rss);
	case IONIC_LIF_TX_STAMPS:
		if (!nic_has_feature(nic, IONIC_FEATURE_FRAME_STAMPS) ||
		    le16toh(cmd->tx_stamps) > IONIC_TX_STAMPS_ON) {
			nic_violation(nic, "parameter", "timestamps of mode %u",
				      le16toh(cmd->tx_stamps));
			return IONIC_STATUS_INVALID;
		}
		nic->lif.tx_stamps = le16toh(cmd->tx_stamps);
		break;
	default:
		return IONIC_STATUS_UNSUPPORTED;
	}
	publish_soon(nic);
	return IONIC_STATUS_OK;
}
