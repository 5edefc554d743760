/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Two QPs of a toy adapter, joined by a wire that misbehaves on demand. */
#ifndef WEFT_SIM_TESTS_PAIR_H
#define WEFT_SIM_TESTS_PAIR_H

#include "test.h"
#include "transport/transport.h"

#define MEMORY_SIZE (256 * 1024)
#define MAX_REQUESTS 64
#define GOOD_KEY 0x1234
#define BAD_KEY 0x4321

struct completion {
	enum tp_status status;
	u32 len;
	bool has_immediate;
	u32 immediate;
	u32 invalidated; /* or 0 */
};

/* Addresses are offsets in @memory. The engine must complete requests in order. */
struct end {
	struct tp_qp qp;
	struct end *peer;
	u8 memory[MEMORY_SIZE];

	struct tp_send sends[MAX_REQUESTS];
	unsigned int sends_posted, sends_fetched, sends_done;
	enum tp_status send_status[MAX_REQUESTS];

	struct tp_recv recvs[MAX_REQUESTS];
	unsigned int recvs_posted, recvs_fetched, recvs_done;
	struct completion received[MAX_REQUESTS];

	unsigned int events[TP_EVENT_FLUSHED + 1];
	unsigned int counters[TP_NUM_COUNTERS];
	unsigned int packets_sent;
	unsigned int invalidations; /* it refuses only BAD_KEY */
	unsigned int local_runs[MAX_REQUESTS]; /* these fail with BAD_KEY too */
	unsigned int done_at_local_run; /* @sends_done, at the latest */
	bool congested;
	bool cut; /* all that it sends is lost, until it migrates */
};

/* Each befalls one packet in so many; 0 is never. */
struct wire_faults {
	u32 loss;
	u32 duplication;
	u32 delay;
};

extern struct end alice, bob;
extern struct wire_faults wire;

/* Connects the two with random memory, MTU and read depth, and PSNs about to wrap. */
void pair_connect(enum tp_service service);
void pair_close(void);

/* Both split the buffer at random. The caller completes the request, then calls tp_kick(). */
struct tp_send *post_send(struct end *end, enum tp_opcode opcode, u32 address, u32 len);
struct tp_recv *post_recv(struct end *end, u32 address, u32 len);

#endif
