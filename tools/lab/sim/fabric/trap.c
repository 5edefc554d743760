// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The traps of the subnet management agent. */
#include "fabric/agent.h"

#define TRAP_INTERVAL_NS NSEC_PER_SEC

/* A manager that has not answered by then is gone, and its successor sweeps anyway. */
#define TRAP_MAX_REPEATS 5

#define NOTICE_SL GENMASK(31, 28)

static void trap_send(struct ib_port *port)
{
	if (!port->info.sm_lid || port->state == IB_PORT_DOWN)
		return;
	port->node->ops->send_trap(port, &port->trap);
	if (port->trap_repeats++ < TRAP_MAX_REPEATS)
		timer_start(&port->trap_timer, TRAP_INTERVAL_NS);
}

void trap_repeat(struct timer *timer)
{
	trap_send(container_of(timer, struct ib_port, trap_timer));
}

void trap_repress(struct ib_port *port, const struct mad *mad)
{
	/* The host's MAD layer puts its agent's number in the high half. */
	if ((u32)be64toh(mad->transaction) == (u32)be64toh(port->trap.transaction))
		timer_stop(&port->trap_timer);
}

static void trap_raise(struct ib_port *port, enum smp_trap trap, enum smp_notice_type type,
		       struct smp_notice *notice)
{
	u64 transaction = be64toh(port->trap.transaction) + 1;

	/* A stream of bad packets must not become a stream of traps. */
	if (type == NOTICE_SECURITY && timer_running(&port->trap_timer))
		return;

	notice->type = NOTICE_GENERIC | type;
	notice->producer[2] = port->node->type;
	notice->trap = htobe16(trap);
	notice->issuer_lid = port->info.lid;

	port->trap = (struct mad){
		.base_version = MAD_VERSION,
		.class = MAD_CLASS_SUBNET,
		.class_version = MAD_VERSION,
		.method = MAD_TRAP,
		.transaction = htobe64(transaction),
		.attribute = htobe16(SMP_NOTICE),
	};
	memcpy(port->trap.data, notice, sizeof(*notice));
	port->trap_repeats = 0;
	trap_send(port);
}

void trap_link_state(struct ib_port *port)
{
	struct smp_notice notice = {};

	notice.link.lid = port->info.lid;
	trap_raise(port, TRAP_LINK_STATE, NOTICE_URGENT, &notice);
}

void trap_set_capabilities(struct ib_port *port, u32 capabilities)
{
	struct smp_notice notice = {};

	if (port->info.capabilities == htobe32(capabilities))
		return;
	port->info.capabilities = htobe32(capabilities);

	notice.change.lid = port->info.lid;
	notice.change.capabilities = port->info.capabilities;
	trap_raise(port, TRAP_CAPABILITIES, NOTICE_INFORMATION, &notice);
}

void trap_set_system_guid(struct ib_port *port, u64 guid)
{
	struct smp_notice notice = {};

	if (port->node->system_guid == guid)
		return;
	port->node->system_guid = guid;

	notice.change.lid = port->info.lid;
	notice.change.system_guid = htobe64(guid);
	trap_raise(port, TRAP_SYSTEM_GUID, NOTICE_INFORMATION, &notice);
}

static void count_violation(__be16 *counter)
{
	*counter = htobe16(min(be16toh(*counter) + 1, UINT16_MAX));
}

void trap_bad_mkey(struct ib_port *port, const struct mad *mad, u16 slid)
{
	struct smp_notice notice = {};

	count_violation(&port->info.mkey_violations);
	notice.mkey.lid = htobe16(slid);
	notice.mkey.method = mad->method;
	notice.mkey.attribute = mad->attribute;
	notice.mkey.modifier = mad->modifier;
	notice.mkey.mkey = mad->mkey;
	trap_raise(port, TRAP_BAD_MKEY, NOTICE_SECURITY, &notice);
}

void trap_bad_key(struct ib_port *port, enum smp_trap trap, const struct ib_parsed *packet)
{
	const struct tp_header *header = &packet->header;
	bool pkey = trap == TRAP_BAD_PKEY;
	struct smp_notice notice = {};

	count_violation(pkey ? &port->info.pkey_violations : &port->info.qkey_violations);
	notice.key.slid = packet->lrh->slid;
	notice.key.dlid = packet->lrh->dlid;
	notice.key.key = htobe32(pkey ? header->pkey : header->qkey);
	notice.key.sl_source_qpn =
		htobe32(header->source_qpn) |
		be32_field(NOTICE_SL, FIELD_GET(IB_LRH_SL, packet->lrh->sl_next));
	notice.key.dest_qpn = htobe32(header->dest_qpn);
	if (packet->grh) {
		memcpy(notice.key.sgid, packet->grh->sgid, IB_GID_LEN);
		memcpy(notice.key.dgid, packet->grh->dgid, IB_GID_LEN);
	}
	trap_raise(port, trap, NOTICE_SECURITY, &notice);
}
