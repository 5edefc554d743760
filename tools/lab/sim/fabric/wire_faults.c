// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/wire_faults.h"
#include "sched.h"

/* Long enough to be overtaken, and far shorter than any timeout for an ACK. */
#define DETOUR_NS (100 * NSEC_PER_USEC)

/* The ICRC covers these bytes near the end of any packet, or is made of them. */
#define CORRUPTIBLE_LEN 6

#define MOST_GARBLED_BYTES 3

struct delayed_packet {
	struct timer timer;
	struct packet *packet;
	void (*arrive)(void *place, struct packet *packet);
	void *place;
};

/* Each has a sequence of its own, so that adding one fault does not move the others. */
static struct {
	u64 threshold; /* out of 2^32 */
	u64 random;
} faults[NUM_WIRE_FAULTS];

void wire_fault_set(enum wire_fault fault, double probability)
{
	faults[fault].threshold = probability * BIT_ULL(32);
	faults[fault].random = fault;
}

bool wire_fault_occurs(enum wire_fault fault)
{
	return faults[fault].threshold &&
	       (u32)random_next(&faults[fault].random) < faults[fault].threshold;
}

bool wire_has_faults(void)
{
	return faults[WIRE_LOSS].threshold || faults[WIRE_DUPLICATION].threshold ||
	       faults[WIRE_REORDERING].threshold || faults[WIRE_CORRUPTION].threshold;
}

void wire_garble(u8 *bytes, size_t len)
{
	u64 *random = &faults[WIRE_GARBLING].random;

	for (int left = 1 + random_next(random) % MOST_GARBLED_BYTES; left; left--) {
		u64 choice = random_next(random);

		bytes[(u32)choice % len] ^= choice >> 63 ? BIT((choice >> 32) % 8) : choice >> 32;
	}
}

static void delay_expired(struct timer *timer)
{
	struct delayed_packet *delayed_packet = container_of(timer, struct delayed_packet, timer);

	delayed_packet->arrive(delayed_packet->place, delayed_packet->packet);
	free(delayed_packet);
}

static void deliver_or_delay(struct packet *packet,
			     void (*arrive)(void *place, struct packet *packet), void *place)
{
	struct delayed_packet *delayed_packet;

	if (wire_fault_occurs(WIRE_CORRUPTION)) {
		u32 bit = random_next(&faults[WIRE_CORRUPTION].random) % (8 * CORRUPTIBLE_LEN);

		/* The last two bytes may be Ethernet's padding, which the ICRC does not cover. */
		packet->data[packet->len - 3 - bit / 8] ^= BIT(bit % 8);
	}
	if (!wire_fault_occurs(WIRE_REORDERING)) {
		arrive(place, packet);
		return;
	}

	delayed_packet = xmalloc(sizeof(*delayed_packet));
	*delayed_packet =
		(struct delayed_packet){ { .expire = delay_expired }, packet, arrive, place };
	timer_start(&delayed_packet->timer, DETOUR_NS);
}

void wire_deliver(struct packet *packet, void (*arrive)(void *place, struct packet *packet),
		  void *place)
{
	if (wire_fault_occurs(WIRE_LOSS)) {
		free(packet);
		return;
	}
	if (wire_fault_occurs(WIRE_DUPLICATION))
		deliver_or_delay(packet_clone(packet), arrive, place);
	deliver_or_delay(packet, arrive, place);
}
