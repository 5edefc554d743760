// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A port's settings, and how its registers express them.
 */
#include <linux/log2.h>
#include <rdma/ib_mad.h>

#include "internal.h"
#include "packet.h"

#define HFI_FLOW_WATERMARK_KIB	5
/* Credits are announced every 3 microseconds. */
#define HFI_FLOW_PERIOD		24
#define HFI_LENIENT		15

static u16 hfi_lid_mask(const struct hfi_port_config *config)
{
	return U16_MAX << config->lmc;
}

u64 hfi_port_link_a(const struct hfi_port_config *config)
{
	return FIELD_PREP(HFI_LINK_A_FLOW_WATERMARK, HFI_FLOW_WATERMARK_KIB) |
	       FIELD_PREP(HFI_LINK_A_FLOW_PERIOD, HFI_FLOW_PERIOD) |
	       FIELD_PREP(HFI_LINK_A_MAX_DWORDS, hfi_max_packet_dwords(config->mtu)) |
	       FIELD_PREP(HFI_LINK_A_PHY_ERROR_LIMIT, config->phy_error_limit) |
	       FIELD_PREP(HFI_LINK_A_OVERRUN_LIMIT, config->overrun_limit) |
	       FIELD_PREP(HFI_LINK_A_LAST_VL, config->vls - 1) |
	       (config->sleep_when_down ? HFI_LINK_A_DEFAULT_SLEEP : 0);
}

/* The fields that no setting decides keep the values that they have in @others. */
u64 hfi_port_link_b(const struct hfi_port_config *config, u64 others)
{
	u64 value = others | HFI_LINK_B_POLARITY | HFI_LINK_B_HEARTBEAT;
	u8 width = config->widths == HFI_WIDTHS ? 3 : config->widths == IB_WIDTH_4X;

	value &= ~(HFI_LINK_B_LID | HFI_LINK_B_LID_MASK | HFI_LINK_B_WIDTH | HFI_LINK_B_SPEEDS |
		   HFI_LINK_B_FASTEST | HFI_LINK_B_ENHANCED | HFI_LINK_B_LANE_REVERSAL);
	value |= FIELD_PREP(HFI_LINK_B_WIDTH, width);
	value |= FIELD_PREP(HFI_LINK_B_SPEEDS, config->speeds);
	if (config->lid)
		value |= FIELD_PREP(HFI_LINK_B_LID, config->lid) |
			 FIELD_PREP(HFI_LINK_B_LID_MASK, hfi_lid_mask(config));

	/* Speeds are negotiated in the enhanced exchange, and so is QDR's scrambling. */
	if (!is_power_of_2(config->speeds))
		return value | HFI_LINK_B_FASTEST | HFI_LINK_B_ENHANCED;
	return config->speeds == IB_SPEED_QDR ? value | HFI_LINK_B_ENHANCED : value;
}

/* Divides the port's half of the receive buffer, or all of it, among the operational lanes. */
void hfi_port_set_credits(struct hfi_port *port)
{
	u32 total = HFI_CREDITS_TOTAL / port->dev->num_ports - HFI_CREDITS_VL15;
	u32 vls = port->config.vls;
	u64 test;
	u32 vl;

	hfi_port_write(port, HFI_PORT_REG_CREDITS(HFI_MANAGEMENT_VL), HFI_CREDITS_VL15);
	hfi_port_write(port, HFI_PORT_REG_CREDITS(0), total / vls + total % vls);
	for (vl = 1; vl < HFI_MAX_VLS; vl++)
		hfi_port_write(port, HFI_PORT_REG_CREDITS(vl), vl < vls ? total / vls : 0);

	test = hfi_port_read(port, HFI_PORT_REG_LINK_TEST);
	hfi_port_write_spaced(port, HFI_PORT_REG_LINK_TEST, test | HFI_LINK_TEST_NEW_CREDITS);
	hfi_port_write(port, HFI_PORT_REG_LINK_TEST, test & ~HFI_LINK_TEST_NEW_CREDITS);
	hfi_flush(port->dev);
}

static void hfi_port_set_arbitration(struct hfi_port *port, u32 reg,
				     const struct hfi_arbitration *table)
{
	unsigned int i;

	for (i = 0; i < HFI_ARBITRATION_ENTRIES; i++)
		hfi_port_write(port, reg + i * sizeof(u64),
			       FIELD_PREP(HFI_VL_ENTRY_VL, table[i].vl) |
			       FIELD_PREP(HFI_VL_ENTRY_WEIGHT, table[i].weight));
}

static void hfi_port_set_identity(struct hfi_port *port)
{
	const struct hfi_port_config *config = &port->config;
	u64 pkeys = 0;
	unsigned int i;

	hfi_port_write(port, HFI_PORT_REG_SLID, config->lid & hfi_lid_mask(config));
	hfi_port_write(port, HFI_PORT_REG_SLID_MASK, config->lid ? hfi_lid_mask(config) : 0);
	for (i = 0; i < HFI_PKEYS; i++)
		pkeys |= (u64)config->pkeys[i] << (i * BITS_PER_TYPE(u16));
	hfi_port_write(port, HFI_PORT_REG_PKEYS, pkeys);
	hfi_port_write(port, HFI_PORT_REG_VL_HIGH_LIMIT, config->vl_high_limit);
}

/* Applies the settings that lie outside the link's control registers. */
void hfi_port_set_tables(struct hfi_port *port, const struct hfi_port_config *old)
{
	const struct hfi_port_config *config = &port->config;

	hfi_port_set_identity(port);
	if (config->vls != old->vls)
		hfi_port_set_credits(port);

	/* With empty tables the arbiter would let no data through, so it waits for its first. */
	if (memcmp(config->low, old->low, sizeof(old->low)) ||
	    memcmp(config->high, old->high, sizeof(old->high))) {
		hfi_port_set_arbitration(port, HFI_PORT_REG_VL_LOW(0), config->low);
		hfi_port_set_arbitration(port, HFI_PORT_REG_VL_HIGH(0), config->high);
		hfi_pio_port_control(port, 0, HFI_PSEND_VL_ARBITER);
	}
}

void hfi_port_init(struct hfi_port *port)
{
	port->config = (struct hfi_port_config){
		.widths = IB_WIDTH_4X,
		.speeds = HFI_SPEEDS,
		.mtu = IB_MTU_4096,
		.vls = HFI_DATA_VLS,
		.phy_error_limit = HFI_LENIENT,
		.overrun_limit = HFI_LENIENT,
		.pkeys = { IB_DEFAULT_PKEY_FULL },
	};
	port->gid_prefix = HFI_DEFAULT_PREFIX;
	port->guids[0] = port->guid;
	port->state = IB_PORT_DOWN;
	port->phys_state = IB_PORT_PHYS_STATE_DISABLED;
	port->width = IB_WIDTH_4X;
	port->speed = IB_SPEED_SDR;

	hfi_port_update(port, HFI_PORT_REG_LINK_TEST, HFI_LINK_TEST_VL_CAP,
			FIELD_PREP(HFI_LINK_TEST_VL_CAP, ilog2(HFI_DATA_VLS)));
	hfi_port_write(port, HFI_PORT_REG_LINK_MODE, HFI_LINK_MODE_SCRAMBLE);
	hfi_port_write(port, HFI_PORT_REG_PSM_QP, HFI_PSM_QP);
	hfi_port_write(port, HFI_PORT_REG_MULTICAST_CONTEXT, port->index);
	hfi_port_write(port, HFI_PORT_REG_CHECK_CONTROL,
		       HFI_CHECK_SIZE | HFI_CHECK_RAW | HFI_CHECK_SLID | HFI_CHECK_QP |
		       HFI_CHECK_PKEY);
	hfi_port_set_identity(port);
}
