// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The attributes that the cases of any port use, whose layouts differ on Omni-Path. */
#include <rdma/opa_port_info.h>

#include "test.h"

#define ST_PORT_STATE	GENMASK(3, 0)

static bool st_is_opa(const struct weft_smi_block *block)
{
	return block->smp->base_version == OPA_MGMT_BASE_VERSION;
}

/* PortInfo is then that of the port by which the request arrives. */
void st_set_attribute(struct weft_smi_block *block, __be16 attribute)
{
	block->smp->attr_id = attribute;
	if (st_is_opa(block) && attribute == IB_SMP_ATTR_PORT_INFO)
		block->smp->attr_mod = cpu_to_be32(ST_OPA_ONE_BLOCK);
}

struct st_node st_read_node(const struct weft_smi_block *block)
{
	const struct opa_node_info *opa = weft_smi_data(block);
	const struct ib_node_info *ib = weft_smi_data(block);
	bool is_opa = st_is_opa(block);

	return (struct st_node){
		.node_guid = be64_to_cpu(is_opa ? opa->node_guid : ib->node_guid),
		.port_guid = be64_to_cpu(is_opa ? opa->port_guid : ib->port_guid),
		.num_ports = is_opa ? opa->num_ports : ib->num_ports,
		.num_pkeys = be16_to_cpu(is_opa ? opa->partition_cap : ib->partition_cap),
	};
}

struct st_link st_read_link(const struct weft_smi_block *block)
{
	const struct opa_port_info *opa = weft_smi_data(block);
	const struct ib_port_info *ib = weft_smi_data(block);

	if (st_is_opa(block))
		return (struct st_link){
			.number = opa->local_port_num,
			.state = opa->port_states.portphysstate_portstate & ST_PORT_STATE,
			.lid = be32_to_cpu(opa->lid),
			.is_sm = be32_to_cpu(opa->ib_cap_mask) & IB_PORT_SM,
		};
	return (struct st_link){
		.number = ib->local_port_num,
		.state = ib->linkspeed_portstate & ST_PORT_STATE,
		.lid = be16_to_cpu(ib->lid),
		.is_sm = be32_to_cpu(ib->cap_mask) & IB_PORT_SM,
	};
}
