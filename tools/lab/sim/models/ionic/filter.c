// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which frames the LIF takes. Unicast and multicast addresses share one table. */
#include "models/ionic/nic.h"

#define VLAN_ID GENMASK(11, 0)
#define ACCEPT_KNOWN                                                              \
	(IONIC_ACCEPT_UNICAST | IONIC_ACCEPT_MULTICAST | IONIC_ACCEPT_BROADCAST | \
	 IONIC_ACCEPT_EVERYTHING | IONIC_ACCEPT_ALL_MULTICAST)

/* Returns the filter's id, or -1. */
static int find(const struct nic *nic, const struct nic_filter *key)
{
	for (size_t id = 0; id < ARRAY_SIZE(nic->lif.filters); id++) {
		const struct nic_filter *filter = &nic->lif.filters[id];

		if (filter->used && filter->kind == key->kind && filter->vlan == key->vlan &&
		    !memcmp(filter->mac, key->mac, ETH_ALEN))
			return id;
	}
	return -1;
}

enum ionic_status nic_rx_mode_set(struct nic *nic, const struct nic_request *request)
{
	u16 accept = le16toh(request->cmd->rx_mode.accept);

	if (accept & ~ACCEPT_KNOWN) {
		nic_violation(nic, "parameter", "receive mode %#x", accept);
		return IONIC_STATUS_INVALID;
	}
	nic->lif.accept = accept;
	return IONIC_STATUS_OK;
}

enum ionic_status nic_filter_add(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_filter_add *cmd = &request->cmd->filter_add;
	struct nic_filter filter = { .used = true, .kind = le16toh(cmd->kind) };
	size_t id = 0, end = NIC_MAC_FILTERS;
	int existing;

	if (filter.kind == IONIC_FILTER_MAC) {
		memcpy(filter.mac, cmd->mac, ETH_ALEN);
	} else if (filter.kind == IONIC_FILTER_VLAN && le16toh(cmd->vlan) <= VLAN_ID) {
		filter.vlan = le16toh(cmd->vlan);
		id = end;
		end += NIC_VLAN_FILTERS;
	} else {
		nic_violation(nic, "parameter", "a filter of kind %u for %#x", filter.kind,
			      le16toh(cmd->vlan));
		return IONIC_STATUS_INVALID;
	}

	existing = find(nic, &filter);
	if (existing >= 0) {
		request->result->filter = htole32(existing);
		return IONIC_STATUS_EXISTS;
	}

	while (id < end && nic->lif.filters[id].used)
		id++;
	if (id == end)
		return IONIC_STATUS_NO_SPACE;
	nic->lif.filters[id] = filter;
	request->result->filter = htole32(id);
	return IONIC_STATUS_OK;
}

enum ionic_status nic_filter_del(struct nic *nic, const struct nic_request *request)
{
	u32 id = le32toh(request->cmd->filter_del.filter);

	if (id >= ARRAY_SIZE(nic->lif.filters) || !nic->lif.filters[id].used) {
		nic_violation(nic, "no-such-object", "filter %u", id);
		return IONIC_STATUS_NOT_FOUND;
	}
	nic->lif.filters[id].used = false;
	return IONIC_STATUS_OK;
}

enum ionic_cast nic_cast(const u8 *frame)
{
	if (!(frame[0] & 1))
		return IONIC_UNICAST;
	return memcmp(frame, "\xff\xff\xff\xff\xff\xff", ETH_ALEN) ? IONIC_MULTICAST :
								     IONIC_BROADCAST;
}

static u16 word_at(const struct packet *frame, size_t offset)
{
	return frame->data[offset] << 8 | frame->data[offset + 1];
}

bool nic_has_address(const struct nic *nic, const u8 *mac)
{
	struct nic_filter key = { .kind = IONIC_FILTER_MAC };

	memcpy(key.mac, mac, ETH_ALEN);
	return find(nic, &key) >= 0;
}

bool nic_accepts_address(const struct nic *nic, const struct packet *frame)
{
	u16 accept = nic->lif.accept;

	if (accept & IONIC_ACCEPT_EVERYTHING && nic_is_trusted(nic))
		return true;

	switch (nic_cast(frame->data)) {
	case IONIC_UNICAST:
		return accept & IONIC_ACCEPT_UNICAST && nic_has_address(nic, frame->data);
	case IONIC_MULTICAST:
		return accept & IONIC_ACCEPT_ALL_MULTICAST ||
		       (accept & IONIC_ACCEPT_MULTICAST && nic_has_address(nic, frame->data));
	default:
		return accept & IONIC_ACCEPT_BROADCAST;
	}
}

bool nic_accepts_vlan(const struct nic *nic, const struct packet *frame)
{
	struct nic_filter key = {
		.kind = IONIC_FILTER_VLAN,
		.vlan = word_at(frame, ETH_HLEN) & VLAN_ID,
	};

	/* A tag of VLAN 0 carries only a priority. */
	return !offload_has_vlan(frame) || !key.vlan || nic->lif.accept & IONIC_ACCEPT_EVERYTHING ||
	       !nic_has_feature(nic, IONIC_FEATURE_VLAN_FILTER) || find(nic, &key) >= 0;
}
