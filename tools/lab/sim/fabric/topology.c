// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which InfiniBand switches there are, and what is cabled to them. */
#include "device.h"
#include "fabric/ib_switch.h"
#include "log.h"

#define MIN_PORTS 8
#define SWITCH_NAME "switch"

struct cable {
	unsigned int ends[2];

	STAILQ_ENTRY(cable) entry;
};

static STAILQ_HEAD(, ib_node) adapters = STAILQ_HEAD_INITIALIZER(adapters);
static STAILQ_HEAD(, cable) cables = STAILQ_HEAD_INITIALIZER(cables);
static struct ib_node *switches[IB_MAX_SWITCHES];
static unsigned int num_switches = 1;

void ib_fabric_add(struct ib_node *adapter)
{
	adapter->device = device_newest();
	STAILQ_INSERT_TAIL(&adapters, adapter, entry);
}

void ib_fabric_add_cable(unsigned int from, unsigned int to)
{
	struct cable *cable = xzalloc(sizeof(*cable));

	assert(from < IB_MAX_SWITCHES && to < IB_MAX_SWITCHES);
	cable->ends[0] = from;
	cable->ends[1] = to;
	num_switches = max(num_switches, max(from, to) + 1);
	STAILQ_INSERT_TAIL(&cables, cable, entry);
}

static void create_switches(void)
{
	unsigned int needed[IB_MAX_SWITCHES] = {}, dealt = 0;
	struct ib_node *adapter;
	struct cable *cable;

	STAILQ_FOREACH(adapter, &adapters, entry)
		for (int number = 1; number <= adapter->num_ports; number++)
			needed[dealt++ % num_switches]++;
	STAILQ_FOREACH(cable, &cables, entry) {
		needed[cable->ends[0]]++;
		needed[cable->ends[1]]++;
	}

	for (unsigned int i = 0; i < num_switches; i++) {
		if (needed[i] > IB_SWITCH_MAX_PORTS)
			die_usage("%u InfiniBand ports do not fit one switch", needed[i]);
		switches[i] = ib_switch_create(i, max(needed[i], MIN_PORTS));
	}
}

void ib_fabric_build(void)
{
	unsigned int used[IB_MAX_SWITCHES] = {}, dealt = 0;
	struct ib_node *adapter;
	struct cable *cable;

	create_switches();
	STAILQ_FOREACH(adapter, &adapters, entry) {
		for (int number = 1; number <= adapter->num_ports; number++) {
			unsigned int to = dealt++ % num_switches;

			ib_port_connect(&adapter->ports[number], &switches[to]->ports[++used[to]]);
		}
	}
	STAILQ_FOREACH(cable, &cables, entry) {
		unsigned int from = cable->ends[0], to = cable->ends[1];
		struct ib_port *first = &switches[from]->ports[++used[from]];

		ib_port_connect(first, &switches[to]->ports[++used[to]]);
	}
}

struct ib_node *ib_fabric_find(const char *name)
{
	const size_t prefix = strlen(SWITCH_NAME);
	struct ib_node *adapter;
	unsigned int index;

	STAILQ_FOREACH(adapter, &adapters, entry)
		if (adapter->device && !strcmp(adapter->device->name, name))
			return adapter;
	if (!strncmp(name, SWITCH_NAME, prefix) &&
	    parse_uint(name + prefix, num_switches - 1, &index))
		return switches[index];
	return NULL;
}
