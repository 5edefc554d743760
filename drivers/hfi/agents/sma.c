// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The subnet management agent: the M_Key, and every attribute but PortInfo.
 */
#include <linux/bitfield.h>

#include "internal.h"

/* From this protection level on, a Get needs the key too. Level 1 only hides it. */
#define HFI_PROTECT_GETS	2

#define HFI_NIBBLE		GENMASK(3, 0)

/* In the modifiers of the tables. A channel adapter ignores the half that names a port. */
#define HFI_PKEY_PORT		GENMASK(31, 16)
#define HFI_ARBITRATION_BLOCK	GENMASK(31, 16)
#define HFI_ARBITRATION_LOW	1
#define HFI_ARBITRATION_HIGH	3

static void hfi_description_get(const struct hfi_mad_request *request, void *data)
{
	memcpy(data, request->port->dev->ibdev->node_desc, IB_DEVICE_NODE_DESC_MAX);
}

static void hfi_node_info_get(const struct hfi_mad_request *request, void *data)
{
	struct hfi_dev *dev = request->port->dev;
	const struct ib_device_attr *props = &dev->ibdev->attrs;

	*(struct ib_node_info *)data = (struct ib_node_info) {
		.base_version = IB_MGMT_BASE_VERSION,
		.class_version = HFI_MAD_VERSION,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = dev->num_ports,
		.sys_guid = dev->sys_image_guid,
		.node_guid = dev->ibdev->node_guid,
		.port_guid = request->port->guid,
		.partition_cap = cpu_to_be16(HFI_PKEYS),
		.device_id = cpu_to_be16(props->vendor_part_id),
		.revision = cpu_to_be32(props->hw_ver),
		.local_port_num = request->port->num,
		.vendor_id = { props->vendor_id >> 16, props->vendor_id >> 8, props->vendor_id },
	};
}

static void hfi_guids_get(const struct hfi_mad_request *request, void *data)
{
	static_assert(sizeof(request->port->guids) == IB_SMP_DATA_SIZE);

	memcpy(data, request->port->guids, IB_SMP_DATA_SIZE);
}

static u16 hfi_guids_set(const struct hfi_mad_request *request)
{
	__be64 *guids = request->port->guids;
	const __be64 *wanted = request->data;
	bool changed = false;
	int i;

	for (i = 1; i < HFI_GUIDS; i++) {
		changed |= guids[i] != wanted[i];
		WRITE_ONCE(guids[i], wanted[i]);
	}
	if (changed)
		hfi_dispatch_event(request->port, IB_EVENT_GID_CHANGE);
	return 0;
}

static bool hfi_port_info_exists(const struct hfi_mad_request *request)
{
	return request->modifier <= request->arrival->dev->num_ports;
}

static void hfi_pkeys_get(const struct hfi_mad_request *request, void *data)
{
	__be16 *pkeys = data;
	int i;

	for (i = 0; i < HFI_PKEYS; i++)
		pkeys[i] = cpu_to_be16(request->port->config.pkeys[i]);
}

static u16 hfi_pkeys_set(const struct hfi_mad_request *request)
{
	struct hfi_port *port = request->port;
	struct hfi_port_config config = port->config;
	const __be16 *wanted = request->data;
	int i;

	for (i = 0; i < HFI_PKEYS; i++)
		config.pkeys[i] = be16_to_cpu(wanted[i]);
	if (memcmp(config.pkeys, port->config.pkeys, sizeof(config.pkeys))) {
		hfi_port_configure(port, &config);
		hfi_dispatch_event(port, IB_EVENT_PKEY_CHANGE);
	}
	return 0;
}

/* Two to a byte, the lower SL in the high half. */
static unsigned int hfi_sl_shift(unsigned int sl)
{
	return sl % 2 ? 0 : 4;
}

static void hfi_sl_to_vl_get(const struct hfi_mad_request *request, void *data)
{
	unsigned int sl;
	u8 *pairs = data;

	for (sl = 0; sl < HFI_SLS; sl++)
		pairs[sl / 2] |= request->port->config.sl_to_vl[sl] << hfi_sl_shift(sl);
}

static u16 hfi_sl_to_vl_set(const struct hfi_mad_request *request)
{
	struct hfi_port_config config = request->port->config;
	const u8 *pairs = request->data;
	unsigned int sl;

	for (sl = 0; sl < HFI_SLS; sl++)
		config.sl_to_vl[sl] = pairs[sl / 2] >> hfi_sl_shift(sl) & HFI_NIBBLE;
	hfi_port_configure(request->port, &config);
	return 0;
}

/* Returns NULL for the second half of either table, which the chip lacks. */
static struct hfi_arbitration *hfi_arbitration_table(struct hfi_port_config *config, u32 modifier)
{
	switch (FIELD_GET(HFI_ARBITRATION_BLOCK, modifier)) {
	case HFI_ARBITRATION_LOW:
		return config->low;
	case HFI_ARBITRATION_HIGH:
		return config->high;
	}
	return NULL;
}

static bool hfi_arbitration_exists(const struct hfi_mad_request *request)
{
	return hfi_arbitration_table(&request->port->config, request->modifier);
}

static void hfi_arbitration_get(const struct hfi_mad_request *request, void *data)
{
	const struct hfi_arbitration *table;
	struct ib_vl_weight_elem *entries = data;
	int i;

	table = hfi_arbitration_table(&request->port->config, request->modifier);
	for (i = 0; i < HFI_ARBITRATION_ENTRIES; i++) {
		entries[i].vl = table[i].vl;
		entries[i].weight = table[i].weight;
	}
}

static u16 hfi_arbitration_set(const struct hfi_mad_request *request)
{
	struct hfi_port_config config = request->port->config;
	struct hfi_arbitration *table = hfi_arbitration_table(&config, request->modifier);
	const struct ib_vl_weight_elem *wanted = request->data;
	int i;

	for (i = 0; i < HFI_ARBITRATION_ENTRIES; i++) {
		u8 vl = wanted[i].vl & HFI_NIBBLE;

		/* An entry for a lane that we lack is legal, and counts as empty. */
		table[i].vl = vl < HFI_DATA_VLS ? vl : 0;
		table[i].weight = vl < HFI_DATA_VLS ? wanted[i].weight : 0;
	}
	hfi_port_configure(request->port, &config);
	return 0;
}

static const struct hfi_attribute hfi_sma_attributes[] = {
	{
		.id = IB_SMP_ATTR_NODE_DESC,
		.get = hfi_description_get,
	}, {
		.id = IB_SMP_ATTR_NODE_INFO,
		.get = hfi_node_info_get,
	}, {
		.id = IB_SMP_ATTR_GUID_INFO,
		.get = hfi_guids_get,
		.set = hfi_guids_set,
	}, {
		.id = IB_SMP_ATTR_PORT_INFO,
		.modifier = U32_MAX,
		.exists = hfi_port_info_exists,
		.get = hfi_port_info_get,
		.set = hfi_port_info_set,
	}, {
		.id = IB_SMP_ATTR_PKEY_TABLE,
		.modifier = HFI_PKEY_PORT,
		.get = hfi_pkeys_get,
		.set = hfi_pkeys_set,
	}, {
		.id = IB_SMP_ATTR_SL_TO_VL_TABLE,
		.modifier = U32_MAX,
		.get = hfi_sl_to_vl_get,
		.set = hfi_sl_to_vl_set,
	}, {
		.id = IB_SMP_ATTR_VL_ARB_TABLE,
		.modifier = U32_MAX,
		.exists = hfi_arbitration_exists,
		.get = hfi_arbitration_get,
		.set = hfi_arbitration_set,
	},
	{}
};

/* Makes @port the request's subject, and returns whether its M_Key lets @smp through. */
static bool hfi_mkey_admits(struct hfi_port *port, struct hfi_mad_request *request, int flags,
			    const struct ib_smp *smp, u16 slid)
{
	struct hfi_agent *agent = hfi_agent(port);
	u64 now = get_jiffies_64();

	/* Only an SMP can tell that the lease has run out, so it needs no timer. */
	if (agent->lease_end && time_after64(now, agent->lease_end)) {
		agent->lease_end = 0;
		agent->mkey_protection = 0;
	}

	request->port = port;
	request->knows_key = !agent->mkey || agent->mkey == smp->mkey;
	if (request->knows_key)
		agent->lease_end = 0;
	request->knows_key |= !!(flags & IB_MAD_IGNORE_MKEY);
	if (request->knows_key ||
	    (smp->method == IB_MGMT_METHOD_GET && agent->mkey_protection < HFI_PROTECT_GETS))
		return true;

	if (!agent->lease_end && agent->mkey_lease)
		agent->lease_end = now + agent->mkey_lease * HZ;
	hfi_bad_mkey(port, smp, slid);
	return false;
}

/* Returns as process_mad does. IB_MAD_RESULT_FAILURE is for an SMP that deserves no reply. */
int hfi_sma_process(struct hfi_port *port, int flags, u16 slid, const struct ib_mad *in,
		    struct ib_mad *out)
{
	const struct ib_smp *smp = (const struct ib_smp *)in;
	u32 capabilities = READ_ONCE(hfi_agent(port)->cap_mask);
	struct hfi_mad_request request = { .arrival = port };
	u16 status = hfi_mad_check(&in->mad_hdr);

	if (smp->method == IB_MGMT_METHOD_TRAP_REPRESS) {
		if (status == IB_MGMT_MAD_STATUS_BAD_VERSION ||
		    smp->attr_id != IB_SMP_ATTR_NOTICE ||
		    !hfi_mkey_admits(port, &request, flags, smp, slid))
			return IB_MAD_RESULT_FAILURE;
		hfi_trap_repress(port, smp->tid);
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_CONSUMED;
	}

	/* A request that claims to be on its way back has no route for a reply. */
	if (smp->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE && smp->status & IB_SMP_DIRECTION)
		return IB_MAD_RESULT_FAILURE;
	if (status)
		return hfi_mad_reply(in, out, status);
	if (!hfi_mkey_admits(port, &request, flags, smp, slid))
		return IB_MAD_RESULT_FAILURE;

	if (smp->attr_id == IB_SMP_ATTR_PORT_INFO) {
		struct hfi_port *named = hfi_port_by_number(port->dev, be32_to_cpu(smp->attr_mod));

		/* One port must not be a way round the other's key. */
		if (named && named != port && !hfi_mkey_admits(named, &request, flags, smp, slid))
			return IB_MAD_RESULT_FAILURE;
	} else if (smp->attr_id == IB_SMP_ATTR_SM_INFO) {
		if (capabilities & IB_PORT_SM_DISABLED)
			return IB_MAD_RESULT_FAILURE;
		if (capabilities & IB_PORT_SM)
			return IB_MAD_RESULT_SUCCESS;
	}
	return hfi_mad_serve(hfi_sma_attributes, &request, in, out);
}
