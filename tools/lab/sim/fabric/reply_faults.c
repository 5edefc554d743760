// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/ib_port.h"
#include "fabric/reply_faults.h"

enum damage {
	DAMAGE_ATTRIBUTE,
	DAMAGE_MODIFIER,
	DAMAGE_CLASS_VERSION,
	DAMAGE_METHOD,
	DAMAGE_STATUS,
	DAMAGE_HOPS,
	DAMAGE_ONE_BYTE,
	DAMAGE_ALL_DATA,
	NUM_DAMAGES,
};

struct late_reply {
	struct timer timer;
	struct ib_port *port;
	struct packet *packet;
};

static bool occurs(struct reply_faults *faults, enum reply_fault fault)
{
	unsigned int percent = faults->percent[fault];

	return percent && random_next(&faults->random) % 100 < percent;
}

/* The transaction and the class stay, so that the reply still finds its request. */
static void damage(struct mad *mad, u64 *random)
{
	u8 flips = 1 + random_next(random) % INT8_MAX;

	switch (random_next(random) % NUM_DAMAGES) {
	case DAMAGE_ATTRIBUTE:
		mad->attribute ^= htobe16(flips);
		break;
	case DAMAGE_MODIFIER:
		mad->modifier ^= htobe32(flips);
		break;
	case DAMAGE_CLASS_VERSION:
		mad->class_version ^= flips;
		break;
	case DAMAGE_METHOD:
		mad->method ^= flips;
		break;
	case DAMAGE_STATUS:
		mad->status ^= htobe16(flips);
		break;
	case DAMAGE_HOPS:
		mad->hop_count ^= flips;
		break;
	case DAMAGE_ONE_BYTE:
		mad->data[random_next(random) % SMP_DATA_LEN] ^= flips;
		break;
	case DAMAGE_ALL_DATA:
		for (int i = 0; i < SMP_DATA_LEN; i++)
			mad->data[i] = random_next(random);
		break;
	}
}

static void late_reply_due(struct timer *timer)
{
	struct late_reply *late = container_of(timer, struct late_reply, timer);

	if (late->port->state == IB_PORT_DOWN)
		free(late->packet);
	else
		ib_port_inject(late->port, late->packet);
	free(late);
}

static void arrive(struct ib_port *port, struct packet *packet)
{
	struct late_reply *late;

	if (!occurs(&port->reply_faults, REPLY_LATE)) {
		ib_port_inject(port, packet);
		return;
	}

	late = xmalloc(sizeof(*late));
	*late = (struct late_reply){ { .expire = late_reply_due }, port, packet };
	timer_start(&late->timer, port->reply_faults.delay_ms * NSEC_PER_MSEC);
}

/* False for anything but a whole response. */
static bool read_reply(struct packet *packet, struct ib_parsed *parsed, struct mad *mad)
{
	if (!ib_parse(packet, parsed) || parsed->header.len != MAD_LEN)
		return false;
	memcpy(mad, parsed->header.payload, MAD_LEN);
	return mad->method & MAD_METHOD_RESPONSE;
}

void replies_arrive(struct ib_port *port, struct packet *packet)
{
	struct reply_faults *faults = &port->reply_faults;
	struct ib_parsed parsed;
	struct mad mad;

	if (all_zero(faults->percent, sizeof(faults->percent)) ||
	    !read_reply(packet, &parsed, &mad)) {
		ib_port_inject(port, packet);
		return;
	}

	if (occurs(faults, REPLY_LOST)) {
		free(packet);
		return;
	}
	if (occurs(faults, REPLY_MALFORMED)) {
		damage(&mad, &faults->random);
		memcpy(parsed.header.payload, &mad, MAD_LEN);
		ib_seal(packet);
	}
	if (occurs(faults, REPLY_DUPLICATED))
		arrive(port, packet_clone(packet));
	arrive(port, packet);
}
