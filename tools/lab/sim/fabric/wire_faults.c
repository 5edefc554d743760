// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fabric/wire_faults.h"
#include "sched.h"

/* Long enough to be overtaken, and far shorter than any timeout for an ACK. */
#define DETOUR_NS (100 * NSEC_PER_USEC)

/* The ICRC covers these bytes near the end of any packet, or is made of them. */
#define CORRUPTIBLE_LEN 6

#define MOST_GARBLED_BYTES 3

struct detour {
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

void fault_set(enum wire_fault fault, double probability)
{
	faults[fault].threshold = probability * BIT_ULL(32);
	faults[fault].random = fault;
}

bool fault_strikes(enum wire_fault fault)
{
	return faults[fault].threshold &&
	       (u32)random_next(&faults[fault].random) < faults[fault].threshold;
}

bool fault_on_wire(void)
{
	return faults[WIRE_LOSS].threshold || faults[WIRE_DUPLICATION].threshold ||
	       faults[WIRE_REORDERING].threshold || faults[WIRE_CORRUPTION].threshold;
}

void fault_garble(u8 *bytes, size_t len)
{
	u64 *random = &faults[WIRE_GARBLING].random;

	for (int left = 1 + random_next(random) % MOST_GARBLED_BYTES; left; left--) {
		u64 choice = random_next(random);

		bytes[(u32)choice % len] ^= choice >> 63 ? BIT((choice >> 32) % 8) : choice >> 32;
	}
}

static void detour_over(struct timer *timer)
{
	struct detour *detour = container_of(timer, struct detour, timer);

	detour->arrive(detour->place, detour->packet);
	free(detour);
}

static void travel(struct packet *packet, void (*arrive)(void *place, struct packet *packet),
		   void *place)
{
	struct detour *detour;

	if (fault_strikes(WIRE_CORRUPTION)) {
		u32 bit = random_next(&faults[WIRE_CORRUPTION].random) % (8 * CORRUPTIBLE_LEN);

		/* The last two bytes may be Ethernet's padding, which the ICRC does not cover. */
		packet->data[packet->len - 3 - bit / 8] ^= BIT(bit % 8);
	}
	if (!fault_strikes(WIRE_REORDERING)) {
		arrive(place, packet);
		return;
	}

	detour = xmalloc(sizeof(*detour));
	*detour = (struct detour){ { .expire = detour_over }, packet, arrive, place };
	timer_start(&detour->timer, DETOUR_NS);
}

void fault_carry(struct packet *packet, void (*arrive)(void *place, struct packet *packet),
		 void *place)
{
	if (fault_strikes(WIRE_LOSS)) {
		free(packet);
		return;
	}
	if (fault_strikes(WIRE_DUPLICATION))
		travel(packet_clone(packet), arrive, place);
	travel(packet, arrive, place);
}
