// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * PortInfo, by which the subnet manager addresses a port and brings it up.
 * A Set is checked whole before any of it is applied.
 */
#include <linux/bitfield.h>

#include "internal.h"

/* Each byte of ib_port_info is named for its fields, high bits first. */
#define HFI_HIGH		GENMASK(7, 4)
#define HFI_LOW			GENMASK(3, 0)
#define HFI_PROTECTION		GENMASK(7, 6)
#define HFI_LMC			GENMASK(2, 0)
#define HFI_REREGISTER		BIT(7)
#define HFI_SUBNET_TIMEOUT	GENMASK(4, 0)

/* Where 0 means "as it is", these mean "all that are supported". */
#define HFI_ALL_WIDTHS		0xff
#define HFI_ALL_SPEEDS		0xf

static u8 hfi_nibbles(u8 high, u8 low)
{
	return FIELD_PREP(HFI_HIGH, high) | FIELD_PREP(HFI_LOW, low);
}

void hfi_port_info_get(const struct hfi_mad_request *request, void *data)
{
	const struct ib_port_info *asked = request->data;
	struct hfi_port *port = request->port;
	const struct hfi_port_config *config = &port->config;
	const struct hfi_agent *agent = hfi_agent(port);
	u8 when_down = config->sleep_when_down ? IB_PORT_PHYS_STATE_SLEEP :
						 IB_PORT_PHYS_STATE_POLLING;
	struct ib_port_info *info = data;

	info->mkey = request->knows_key || !agent->mkey_protection ? agent->mkey : 0;
	info->mkey_lease_period = cpu_to_be16(agent->mkey_lease);
	info->mkeyprot_resv_lmc = FIELD_PREP(HFI_PROTECTION, agent->mkey_protection) | config->lmc;
	info->gid_prefix = port->gid_prefix;
	info->lid = cpu_to_be16(config->lid);
	info->sm_lid = cpu_to_be16(agent->sm_lid);
	info->neighbormtu_mastersmsl = hfi_nibbles(config->mtu, agent->sm_sl);
	if (request->set)
		info->clientrereg_resv_subnetto = asked->clientrereg_resv_subnetto & HFI_REREGISTER;
	info->clientrereg_resv_subnetto |= agent->subnet_timeout;

	info->link_width_supported = HFI_WIDTHS;
	info->link_width_enabled = config->widths;
	info->link_width_active = READ_ONCE(port->width);
	info->linkspeedactive_enabled = hfi_nibbles(READ_ONCE(port->speed), config->speeds);
	info->linkspeed_portstate = hfi_nibbles(HFI_SPEEDS, READ_ONCE(port->state));
	info->portphysstate_linkdown = hfi_nibbles(READ_ONCE(port->phys_state), when_down);
	info->operationalvl_pei_peo_fpi_fpo = hfi_nibbles(hfi_vls_code(config->vls), 0);
	info->vl_high_limit = config->vl_high_limit;
	info->localphyerrors_overrunerrors = hfi_nibbles(config->phy_error_limit,
							 config->overrun_limit);

	info->mkey_violations = cpu_to_be16(READ_ONCE(agent->mkey_violations));
	info->pkey_violations = cpu_to_be16(READ_ONCE(agent->pkey_violations));
	info->qkey_violations = cpu_to_be16(READ_ONCE(agent->qkey_violations));

	info->local_port_num = request->arrival->num;
	info->cap_mask = cpu_to_be32(READ_ONCE(agent->cap_mask));
	info->vlcap_inittype = hfi_nibbles(hfi_vls_code(HFI_DATA_VLS), 0);
	info->vl_arb_high_cap = HFI_ARBITRATION_ENTRIES;
	info->vl_arb_low_cap = HFI_ARBITRATION_ENTRIES;
	info->inittypereply_mtucap = ib_mtu_int_to_enum(HFI_MAX_MTU);
	info->guid_cap = HFI_GUIDS;
	info->resv_resptimevalue = HFI_RESPONSE_TIME;
}

/* A LID that was never assigned may be written back as it was read. */
static bool hfi_lid_is_valid(u16 lid, u16 current_lid)
{
	return lid == current_lid || (lid && lid < be16_to_cpu(IB_MULTICAST_LID_BASE));
}

static bool hfi_parse_enabled(u8 *enabled, u8 wanted, u8 all, u8 supported)
{
	if (wanted)
		*enabled = wanted == all ? supported : wanted;
	return !(*enabled & ~supported);
}

/* Changes @config to what @info asks for, and returns whether all of that is legal. */
static bool hfi_parse_config(const struct ib_port_info *info, struct hfi_port_config *config)
{
	u8 when_down = FIELD_GET(HFI_LOW, info->portphysstate_linkdown);
	u8 speeds = FIELD_GET(HFI_LOW, info->linkspeedactive_enabled);
	u8 vls = FIELD_GET(HFI_HIGH, info->operationalvl_pei_peo_fpi_fpo);
	u16 lid = be16_to_cpu(info->lid);

	if (!hfi_lid_is_valid(lid, config->lid) || when_down > IB_PORT_PHYS_STATE_POLLING ||
	    vls > hfi_vls_code(HFI_DATA_VLS))
		return false;

	config->lid = lid;
	config->lmc = FIELD_GET(HFI_LMC, info->mkeyprot_resv_lmc);
	config->mtu = FIELD_GET(HFI_HIGH, info->neighbormtu_mastersmsl);
	config->vl_high_limit = info->vl_high_limit;
	config->phy_error_limit = FIELD_GET(HFI_HIGH, info->localphyerrors_overrunerrors);
	config->overrun_limit = FIELD_GET(HFI_LOW, info->localphyerrors_overrunerrors);
	if (vls)
		config->vls = BIT(vls - 1);
	if (when_down)
		config->sleep_when_down = when_down == IB_PORT_PHYS_STATE_SLEEP;

	return IS_ALIGNED(lid, BIT(config->lmc)) && ib_mtu_enum_to_int(config->mtu) > 0 &&
	       hfi_parse_enabled(&config->widths, info->link_width_enabled, HFI_ALL_WIDTHS,
				 HFI_WIDTHS) &&
	       hfi_parse_enabled(&config->speeds, speeds, HFI_ALL_SPEEDS, HFI_SPEEDS);
}

/* Returns an &enum hfi_link_command, -EALREADY if there is nothing to do, or -EINVAL. */
static int hfi_parse_states(const struct ib_port_info *info, enum ib_port_state now)
{
	static const enum hfi_link_command ways_down[] = {
		HFI_LINK_DOWN,
		[IB_PORT_PHYS_STATE_SLEEP] = HFI_LINK_SLEEP,
		[IB_PORT_PHYS_STATE_POLLING] = HFI_LINK_POLL,
		[IB_PORT_PHYS_STATE_DISABLED] = HFI_LINK_DISABLE,
	};
	u8 physical = FIELD_GET(HFI_HIGH, info->portphysstate_linkdown);
	u8 state = FIELD_GET(HFI_LOW, info->linkspeed_portstate);

	if (state == IB_PORT_NOP && !physical)
		return -EALREADY;
	if (state <= IB_PORT_DOWN)
		return physical < ARRAY_SIZE(ways_down) ? ways_down[physical] : -EINVAL;
	if (physical || (state != IB_PORT_ARMED && state != IB_PORT_ACTIVE))
		return -EINVAL;

	/* The manager may have missed our reply, or traffic may have made the link active. */
	if (state == now)
		return -EALREADY;
	if (state != now + 1)
		return -EINVAL;
	return state == IB_PORT_ARMED ? HFI_LINK_ARM : HFI_LINK_ACTIVATE;
}

static void hfi_apply_config(struct hfi_port *port, const struct hfi_port_config *config)
{
	bool new_lid = config->lid != port->config.lid || config->lmc != port->config.lmc;

	hfi_port_configure(port, config);
	if (new_lid)
		hfi_dispatch_event(port, IB_EVENT_LID_CHANGE);
}

static void hfi_apply_subnet(struct hfi_port *port, const struct ib_port_info *info)
{
	u8 sm_sl = FIELD_GET(HFI_LOW, info->neighbormtu_mastersmsl);
	struct hfi_agent *agent = hfi_agent(port);
	u16 sm_lid = be16_to_cpu(info->sm_lid);
	bool new_manager = sm_lid != agent->sm_lid || sm_sl != agent->sm_sl;

	agent->mkey = info->mkey;
	agent->mkey_protection = FIELD_GET(HFI_PROTECTION, info->mkeyprot_resv_lmc);
	agent->mkey_lease = be16_to_cpu(info->mkey_lease_period);

	spin_lock_irq(&agent->traps.lock);
	agent->sm_lid = sm_lid;
	agent->sm_sl = sm_sl;
	agent->subnet_timeout = FIELD_GET(HFI_SUBNET_TIMEOUT, info->clientrereg_resv_subnetto);
	/* A manager writes back the counts that it read, which by now may be too low. */
	if (!info->mkey_violations)
		agent->mkey_violations = 0;
	if (!info->pkey_violations)
		agent->pkey_violations = 0;
	if (!info->qkey_violations)
		agent->qkey_violations = 0;
	spin_unlock_irq(&agent->traps.lock);

	if (new_manager)
		hfi_dispatch_event(port, IB_EVENT_SM_CHANGE);
	if (info->gid_prefix != port->gid_prefix) {
		WRITE_ONCE(port->gid_prefix, info->gid_prefix);
		hfi_dispatch_event(port, IB_EVENT_GID_CHANGE);
	}
	if (info->clientrereg_resv_subnetto & HFI_REREGISTER)
		hfi_dispatch_event(port, IB_EVENT_CLIENT_REREGISTER);
}

/* The one refusal that leaves changes behind is for a link that fails to take its new state. */
u16 hfi_port_info_set(const struct hfi_mad_request *request)
{
	const struct ib_port_info *info = request->data;
	struct hfi_port *port = request->port;
	struct hfi_port_config config = port->config;
	int command = hfi_parse_states(info, READ_ONCE(port->state));
	int err = 0;

	if (command == -EINVAL || !hfi_parse_config(info, &config) ||
	    !hfi_lid_is_valid(be16_to_cpu(info->sm_lid), hfi_agent(port)->sm_lid))
		return HFI_BAD_FIELD;

	hfi_apply_config(port, &config);
	hfi_apply_subnet(port, info);
	if (command != -EALREADY)
		err = hfi_link_command(port, command);
	hfi_traps_reconsider(port);
	return err ? HFI_BAD_FIELD : 0;
}
