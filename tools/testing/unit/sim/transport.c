// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The transport engine: whatever the wire does, data arrives once and intact, or an error says why. */
#include "pair.h"

#define LONG_ENOUGH (60 * NSEC_PER_SEC)

/* The first word of Bob's memory is the target of atomics. */
#define COUNTER 0

/* What the two memories and Bob's completions must be when the requests have run. */
static struct {
	u8 alice[MEMORY_SIZE];
	u8 bob[MEMORY_SIZE];
	struct completion received[MAX_REQUESTS];
	unsigned int invalidations;
} expected;

static void run(void)
{
	tp_kick(&alice.qp);
	run_for(LONG_ENOUGH);
}

/* Often on a packet boundary or beside it, and sometimes longer than the window. */
static u32 random_len(u32 limit)
{
	u32 packets = random_below(one_in(10) ? 200 : 5);
	u32 len = packets * alice.qp.attr.mtu + random_below(one_in(2) ? 3 : alice.qp.attr.mtu);

	return min(len ? len - 1 : 0, limit);
}

static void plan_atomic(struct tp_send *wr, u32 at)
{
	u64 value;

	memcpy(&value, expected.bob + COUNTER, sizeof(value));
	memcpy(expected.alice + at, &value, sizeof(value));
	wr->remote_address = COUNTER;
	wr->swap_add = random_u64();
	wr->compare = value + one_in(2);
	if (wr->opcode == TP_WR_FETCH_ADD)
		value += wr->swap_add;
	else if (wr->compare == value)
		value = wr->swap_add;
	memcpy(expected.bob + COUNTER, &value, sizeof(value));
}

static void plan_delivery(struct tp_send *wr, u32 at, u32 len)
{
	memcpy(expected.bob + at, expected.alice + at, len);
	wr->has_immediate = one_in(2);
	wr->immediate = wr->has_immediate ? random_u64() : 0;
	wr->invalidates = wr->opcode == TP_WR_SEND && !wr->has_immediate && one_in(2);
	if (wr->invalidates)
		wr->rkey = random_u64() | BIT(31);
	expected.invalidations += wr->invalidates;
	if (wr->sges[0].len <= TP_MAX_INLINE && one_in(2)) {
		memcpy(wr->inline_data, alice.memory + at, wr->sges[0].len);
		wr->sges[0] = (struct tp_sge){ .len = wr->sges[0].len, .is_inline = true };
	}

	if (wr->opcode == TP_WR_WRITE && !wr->has_immediate)
		return;
	expected.received[bob.recvs_posted] =
		(struct completion){ TP_SUCCESS, len, wr->has_immediate, wr->immediate,
				     wr->invalidates ? wr->rkey : 0 };
	post_recv(&bob, at, wr->opcode == TP_WR_SEND ? len : 0);
}

/* Each request has its own stretch of both memories, so the order of reads does not matter. */
static void plan_traffic(void)
{
	u32 at = sizeof(u64);

	memcpy(expected.alice, alice.memory, MEMORY_SIZE);
	memcpy(expected.bob, bob.memory, MEMORY_SIZE);
	expected.invalidations = 0;
	while (alice.sends_posted < MAX_REQUESTS && at + sizeof(u64) <= MEMORY_SIZE) {
		enum tp_opcode opcode = random_below(TP_WR_NOP + 1);
		bool atomic = opcode == TP_WR_COMPARE_SWAP || opcode == TP_WR_FETCH_ADD;
		u32 len = atomic ? sizeof(u64) : random_len((MEMORY_SIZE - at) / 3);
		struct tp_send *wr = post_send(&alice, opcode, at, len);

		wr->remote_address = at;
		wr->fence = one_in(8);
		if (atomic)
			plan_atomic(wr, at);
		else if (opcode == TP_WR_READ)
			memcpy(expected.alice + at, expected.bob + at, len);
		else if (opcode != TP_WR_NOP)
			plan_delivery(wr, at, len);
		else if (one_in(2))
			wr->opcode = TP_WR_LOCAL;
		at += len;
	}
}

static void expect_planned_outcome(void)
{
	EXPECT_EQ(alice.sends_done, alice.sends_posted);
	for (unsigned int i = 0; i < alice.sends_done; i++) {
		EXPECT_EQ(alice.send_status[i], TP_SUCCESS);
		EXPECT_EQ(alice.local_runs[i], alice.sends[i].opcode == TP_WR_LOCAL);
	}

	EXPECT_EQ(bob.invalidations, expected.invalidations);
	EXPECT_EQ(bob.recvs_done, bob.recvs_posted);
	for (unsigned int i = 0; i < bob.recvs_done; i++) {
		EXPECT_EQ(bob.received[i].status, TP_SUCCESS);
		EXPECT_EQ(bob.received[i].len, expected.received[i].len);
		EXPECT_EQ(bob.received[i].has_immediate, expected.received[i].has_immediate);
		EXPECT_EQ(bob.received[i].immediate, expected.received[i].immediate);
		EXPECT_EQ(bob.received[i].invalidated, expected.received[i].invalidated);
	}

	EXPECT(!memcmp(alice.memory, expected.alice, MEMORY_SIZE));
	EXPECT(!memcmp(bob.memory, expected.bob, MEMORY_SIZE));
	EXPECT_EQ(bob.qp.state, TP_RTS);
}

static void rc_traffic(struct wire_faults faults)
{
	pair_connect(TP_RC);
	wire = faults;
	plan_traffic();
	run();
	expect_planned_outcome();
	pair_close();
}

static void rc_clean(void)
{
	rc_traffic((struct wire_faults){});
}

static void rc_loss(void)
{
	rc_traffic((struct wire_faults){ .loss = 20 });
}

static void rc_duplication(void)
{
	rc_traffic((struct wire_faults){ .duplication = 5 });
}

static void rc_reordering(void)
{
	rc_traffic((struct wire_faults){ .delay = 20 });
}

static void rc_every_fault(void)
{
	rc_traffic((struct wire_faults){ .loss = 30, .duplication = 10, .delay = 30 });
}

static void rc_receives_come_late(void)
{
	unsigned int planned;

	pair_connect(TP_RC);
	wire = (struct wire_faults){ .loss = 50, .duplication = 10 };
	plan_traffic();
	planned = bob.recvs_posted;

	tp_kick(&alice.qp);
	for (bob.recvs_posted = 0; bob.recvs_posted < planned; bob.recvs_posted++) {
		run_for(random_below(10 * NSEC_PER_MSEC));
		EXPECT_OP(alice.sends_done, <, alice.sends_posted);
	}
	run();
	expect_planned_outcome();
	pair_close();
}

static void rc_drains_and_resumes(void)
{
	unsigned int done, sent;

	pair_connect(TP_RC);
	wire.loss = 30;
	plan_traffic();
	tp_kick(&alice.qp);
	run_for(random_below(5000));

	tp_drain(&alice.qp);
	run();
	EXPECT_EQ(alice.qp.state, TP_SQD);
	EXPECT_EQ(alice.events[TP_EVENT_DRAINED], 1);
	done = alice.sends_done;
	sent = alice.packets_sent;
	run();
	EXPECT_EQ(alice.sends_done, done);
	EXPECT_EQ(alice.packets_sent, sent);

	tp_resume(&alice.qp);
	run();
	expect_planned_outcome();
	pair_close();
}

static void rc_migrates_when_its_path_dies(void)
{
	pair_connect(TP_RC);
	alice.qp.attr.migration = TP_REARM;
	bob.qp.attr.migration = TP_REARM;
	post_send(&alice, TP_WR_WRITE, 0, 0);
	run();
	EXPECT_EQ(alice.qp.attr.migration, TP_ARMED);
	EXPECT_EQ(bob.qp.attr.migration, TP_ARMED);

	alice.cut = true;
	plan_traffic();
	run();
	expect_planned_outcome();
	EXPECT_EQ(alice.events[TP_EVENT_MIGRATED], 1);
	EXPECT_EQ(bob.events[TP_EVENT_MIGRATED], 1);
	pair_close();
}

/* Request @index failed like this: those before it succeeded, and those after were flushed. */
static void expect_failure(unsigned int index, enum tp_status status)
{
	EXPECT_EQ(alice.sends_done, alice.sends_posted);
	for (unsigned int i = 0; i < alice.sends_done; i++)
		EXPECT_EQ(alice.send_status[i], i < index  ? TP_SUCCESS :
						i == index ? status :
							     TP_FLUSHED);
	EXPECT_EQ(alice.qp.state, alice.qp.service == TP_RC ? TP_ERROR : TP_SQE);
}

static void rc_retries_run_out(void)
{
	u8 retries = random_below(8);

	pair_connect(TP_RC);
	alice.qp.attr.retries = retries;
	alice.cut = true;
	post_send(&alice, TP_WR_SEND, 0, 1);
	post_send(&alice, TP_WR_WRITE, 0, 1);
	post_recv(&alice, 0, 1);
	tp_kick(&alice.qp);

	run_for((retries + 1) * (4096 << 14) - 1);
	EXPECT_EQ(alice.sends_done, 0);
	run_for(1);
	expect_failure(0, TP_RETRY_EXCEEDED);
	EXPECT_EQ(alice.packets_sent, 2 * (retries + 1));
	EXPECT_EQ(alice.counters[TP_COUNT_TIMEOUTS], retries + 1);
	EXPECT_EQ(alice.counters[TP_COUNT_RETRANSMITS], 2 * retries);
	EXPECT_EQ(alice.received[0].status, TP_FLUSHED);
	pair_close();
}

static void rc_rnr_retries_run_out(void)
{
	/* From the specification's table, in microseconds */
	static const u32 delays[][2] = { { 0, 655360 }, { 1, 10 },   { 2, 20 },	    { 5, 60 },
					 { 12, 640 },	{ 13, 960 }, { 31, 491520 } };
	const u32 *delay = delays[random_below(ARRAY_SIZE(delays))];
	u8 retries = 1 + random_below(TP_RNR_FOREVER - 1);

	pair_connect(TP_RC);
	alice.qp.attr.rnr_retries = retries;
	bob.qp.attr.min_rnr_timer = delay[0];
	post_send(&alice, TP_WR_SEND, 0, 1);
	tp_kick(&alice.qp);

	run_for(retries * delay[1] * NSEC_PER_USEC);
	EXPECT_EQ(alice.sends_done, 0);
	run_for((retries + 1) * 3 * NSEC_PER_USEC);
	expect_failure(0, TP_RNR_RETRY_EXCEEDED);
	EXPECT_EQ(alice.packets_sent, retries + 1);
	EXPECT_EQ(alice.counters[TP_COUNT_RNR_NAKS_RECEIVED], retries + 1);
	EXPECT_EQ(bob.counters[TP_COUNT_NO_RECEIVE], retries + 1);
	EXPECT_EQ(bob.qp.state, TP_RTS);
	pair_close();
}

enum mistake {
	BAD_LKEY,
	BAD_RKEY,
	PAST_THE_REGION,
	NOT_ENABLED,
	UNALIGNED_ATOMIC,
	RECEIVE_TOO_SHORT,
	RECEIVE_BAD_KEY,
	RECEIVE_MALFORMED,
	BAD_INVALIDATE,
	BAD_LOCAL_REQUEST,
	NUM_MISTAKES,
};

static void post_mistake(enum mistake mistake)
{
	struct tp_send *wr = post_send(&alice, TP_WR_SEND, 0, sizeof(u64));
	struct tp_recv *recv = post_recv(&bob, 0, mistake == RECEIVE_TOO_SHORT ? 7 : 8);

	for (u32 i = 0; mistake == BAD_LKEY && i < wr->num_sges; i++)
		wr->sges[i].key = BAD_KEY;
	for (u32 i = 0; mistake == RECEIVE_BAD_KEY && i < recv->num_sges; i++)
		recv->sges[i].key = BAD_KEY;

	if (mistake == BAD_RKEY || mistake == PAST_THE_REGION)
		wr->opcode = one_in(2) ? TP_WR_READ : TP_WR_WRITE;
	if (mistake == NOT_ENABLED || mistake == UNALIGNED_ATOMIC)
		wr->opcode = TP_WR_FETCH_ADD;
	if (mistake == BAD_LOCAL_REQUEST)
		wr->opcode = TP_WR_LOCAL;
	if (mistake == RECEIVE_MALFORMED)
		recv->status = TP_LOCAL_OPERATION_ERROR;
	if (mistake == BAD_INVALIDATE) {
		wr->invalidates = true;
		wr->num_sges = 0;
	}
	if (mistake == BAD_RKEY || mistake == BAD_INVALIDATE || mistake == BAD_LOCAL_REQUEST)
		wr->rkey = BAD_KEY;
	if (mistake == NOT_ENABLED)
		bob.qp.attr.access &= ~TP_REMOTE_ATOMIC;
	if (mistake == PAST_THE_REGION || mistake == UNALIGNED_ATOMIC)
		wr->remote_address = MEMORY_SIZE - 7;
}

/* The long read ahead of each mistake must finish first, although its data is sent later. */
static void rc_reports_each_mistake(void)
{
	static const struct {
		enum tp_status send, recv;
		unsigned int invalid_events, access_events;
	} outcomes[NUM_MISTAKES] = {
		[BAD_LKEY] = { TP_LOCAL_PROTECTION_ERROR },
		[BAD_RKEY] = { TP_REMOTE_ACCESS_ERROR, TP_FLUSHED, 0, 1 },
		[PAST_THE_REGION] = { TP_REMOTE_ACCESS_ERROR, TP_FLUSHED, 0, 1 },
		[NOT_ENABLED] = { TP_REMOTE_INVALID_REQUEST, TP_FLUSHED, 1, 0 },
		[UNALIGNED_ATOMIC] = { TP_REMOTE_INVALID_REQUEST, TP_FLUSHED, 1, 0 },
		[RECEIVE_TOO_SHORT] = { TP_REMOTE_INVALID_REQUEST, TP_LOCAL_LENGTH_ERROR },
		[RECEIVE_BAD_KEY] = { TP_REMOTE_OPERATION_ERROR, TP_LOCAL_PROTECTION_ERROR },
		[RECEIVE_MALFORMED] = { TP_REMOTE_OPERATION_ERROR, TP_LOCAL_OPERATION_ERROR },
		[BAD_INVALIDATE] = { TP_REMOTE_ACCESS_ERROR, TP_LOCAL_ACCESS_ERROR },
		[BAD_LOCAL_REQUEST] = { TP_KEY_ERROR },
	};

	for (enum mistake mistake = 0; mistake < NUM_MISTAKES; mistake++) {
		u32 len;

		pair_connect(TP_RC);
		memcpy(expected.bob, bob.memory, MEMORY_SIZE);
		len = 50 * alice.qp.attr.mtu;
		post_send(&alice, TP_WR_READ, 0, len);
		post_mistake(mistake);
		post_send(&alice, TP_WR_WRITE, MEMORY_SIZE - 100, 100);
		run();

		expect_failure(1, outcomes[mistake].send);
		EXPECT(!memcmp(alice.memory, bob.memory, len));
		EXPECT(!memcmp(bob.memory, expected.bob, MEMORY_SIZE));
		EXPECT_EQ(bob.qp.state, outcomes[mistake].recv == TP_SUCCESS ? TP_RTS : TP_ERROR);
		EXPECT_EQ(bob.recvs_done, outcomes[mistake].recv != TP_SUCCESS);
		EXPECT_EQ(bob.received[0].status, outcomes[mistake].recv);
		EXPECT_EQ(bob.events[TP_EVENT_INVALID_REQUEST], outcomes[mistake].invalid_events);
		EXPECT_EQ(bob.events[TP_EVENT_ACCESS_ERROR], outcomes[mistake].access_events);
		pair_close();
	}
}

static void rc_fence_waits_for_reads(void)
{
	u32 len = MEMORY_SIZE / 4;
	struct tp_send *write;

	pair_connect(TP_RC);
	post_send(&alice, TP_WR_READ, 0, 10000);
	write = post_send(&alice, TP_WR_WRITE, 0, 10000);
	write->remote_address = len;
	write->fence = true;
	run();
	EXPECT(!memcmp(bob.memory, bob.memory + len, 10000));
	pair_close();
}

static void rc_local_request_waits_only_if_fenced(void)
{
	for (int fence = 0; fence < 2; fence++) {
		pair_connect(TP_RC);
		post_send(&alice, TP_WR_WRITE, 0, 100);
		post_send(&alice, TP_WR_LOCAL, 0, 0)->fence = fence;
		run();
		EXPECT_EQ(alice.sends_done, 2);
		EXPECT_EQ(alice.local_runs[1], 1);
		EXPECT_EQ(alice.done_at_local_run, fence);
		pair_close();
	}
}

/* As Arbel, which has no keys that a peer may invalidate. */
static void rc_invalidate_needs_support(void)
{
	struct tp_ops ops;

	pair_connect(TP_RC);
	ops = *bob.qp.ops;
	ops.invalidate = NULL;
	bob.qp.ops = &ops;
	post_send(&alice, TP_WR_SEND, 0, 1)->invalidates = true;
	post_recv(&bob, 0, 1);
	run();
	expect_failure(0, TP_REMOTE_INVALID_REQUEST);
	pair_close();
}

static void rc_read_needs_a_depth_at_both_ends(void)
{
	for (int at_bob = 0; at_bob < 2; at_bob++) {
		pair_connect(TP_RC);
		*(at_bob ? &bob.qp.attr.max_remote_reads : &alice.qp.attr.max_reads) = 0;
		post_send(&alice, TP_WR_READ, 0, 1);
		run();
		expect_failure(0, at_bob ? TP_REMOTE_INVALID_REQUEST : TP_LOCAL_OPERATION_ERROR);
		pair_close();
	}
}

/* A pause far longer than every retry together costs nothing. */
static void rc_waits_out_congestion(void)
{
	unsigned int sent;

	pair_connect(TP_RC);
	plan_traffic();
	tp_kick(&alice.qp);
	run_for(random_below(5000));
	alice.congested = true;
	bob.congested = true;
	sent = alice.packets_sent;
	run_for(LONG_ENOUGH);
	EXPECT_EQ(alice.packets_sent, sent);

	alice.congested = false;
	bob.congested = false;
	tp_wake(&alice.qp);
	tp_wake(&bob.qp);
	run_for(LONG_ENOUGH);
	expect_planned_outcome();
	pair_close();
}

static void rc_congestion_holds_read_data_and_timeouts(void)
{
	pair_connect(TP_RC);
	bob.congested = true;
	post_send(&alice, TP_WR_READ, 0, 10000);
	tp_kick(&alice.qp);
	run_for(NSEC_PER_MSEC);
	alice.congested = true;
	run_for(LONG_ENOUGH);
	EXPECT_EQ(bob.packets_sent, 0);
	EXPECT_EQ(alice.counters[TP_COUNT_TIMEOUTS], 0);

	bob.congested = false;
	tp_wake(&bob.qp);
	run_for(NSEC_PER_MSEC);
	EXPECT_EQ(alice.sends_done, 1);
	EXPECT(!memcmp(alice.memory, bob.memory, 10000));
	pair_close();
}

static void uc_loses_only_whole_messages(void)
{
	u32 slot = MEMORY_SIZE / MAX_REQUESTS, lens[MAX_REQUESTS];
	s64 previous = -1;

	pair_connect(TP_UC);
	alice.qp.attr.mtu = bob.qp.attr.mtu = 1024;
	wire.loss = 6;
	for (u32 i = 0; i < MAX_REQUESTS; i++) {
		struct tp_send *wr;

		lens[i] = random_len(slot);
		wr = post_send(&alice, TP_WR_SEND, i * slot, lens[i]);
		wr->has_immediate = true;
		wr->immediate = i;
		post_recv(&bob, i * slot, slot);
	}
	run();

	EXPECT_EQ(alice.sends_done, MAX_REQUESTS);
	EXPECT(bob.recvs_done && bob.recvs_done < MAX_REQUESTS);
	EXPECT_EQ(bob.packets_sent, 0);
	for (u32 i = 0; i < bob.recvs_done; i++) {
		u32 which = bob.received[i].immediate;

		EXPECT(which > previous);
		EXPECT_EQ(bob.received[i].len, lens[which]);
		EXPECT(!memcmp(bob.memory + i * slot, alice.memory + which * slot, lens[which]));
		previous = which;
	}
	pair_close();
}

static void ud_checks_key_and_length(void)
{
	u32 mtu;

	pair_connect(TP_UD);
	mtu = alice.qp.attr.mtu;
	alice.qp.attr.qkey = bob.qp.attr.qkey = 7;
	post_recv(&bob, 0, TP_GRH_LEN + mtu);
	post_send(&alice, TP_WR_SEND, 1, mtu)->qkey = 8;
	post_send(&alice, TP_WR_SEND, 2, mtu)->qkey = BIT(31);
	post_send(&alice, TP_WR_SEND, 3, mtu + 1)->qkey = 7;
	post_send(&alice, TP_WR_SEND, 4, mtu)->qkey = 7;
	run();

	expect_failure(2, TP_LOCAL_LENGTH_ERROR);
	EXPECT_EQ(bob.events[TP_EVENT_QKEY_MISMATCH], 1);
	EXPECT_EQ(bob.received[0].len, TP_GRH_LEN + mtu);
	EXPECT(!memcmp(bob.memory + TP_GRH_LEN, alice.memory + 2, mtu));

	tp_resume(&alice.qp);
	post_recv(&bob, 0, TP_GRH_LEN + 5);
	post_send(&alice, TP_WR_SEND, 5, 5)->qkey = 7;
	run();
	EXPECT(!memcmp(bob.memory + TP_GRH_LEN, alice.memory + 5, 5));
	pair_close();
}

static void ud_drops_what_does_not_fit(void)
{
	pair_connect(TP_UD);
	alice.qp.attr.qkey = bob.qp.attr.qkey = 7;
	post_recv(&bob, 0, TP_GRH_LEN + 5);
	post_send(&alice, TP_WR_SEND, 1, 6)->qkey = 7;
	post_send(&alice, TP_WR_SEND, 9, 5)->qkey = 7;
	run();

	EXPECT_EQ(bob.qp.state, TP_RTS);
	EXPECT_EQ(bob.recvs_done, 1);
	EXPECT_EQ(bob.received[0].status, TP_SUCCESS);
	EXPECT(!memcmp(bob.memory + TP_GRH_LEN, alice.memory + 9, 5));
	pair_close();
}

/* Plausible enough to get past the first checks. The sanitizers watch what happens next. */
static void forge_packet(struct end *to)
{
	struct tp_header header;
	struct tp_arrival arrival = {};
	struct packet *packet;

	header = (struct tp_header){
		.operation = random_below(FIELD_MAX(TP_OPCODE_OPERATION) + 1),
		.psn = (one_in(2) ? to->qp.resp.expected_psn : to->qp.req.unacked_psn) +
		       random_below(8) - 4,
		.ack_request = one_in(2),
		.address = one_in(4) ? random_u64() : random_below(MEMORY_SIZE),
		.rkey = GOOD_KEY,
		.dma_len = one_in(4) ? random_u64() : random_len(MEMORY_SIZE),
		.syndrome = one_in(2) ? 0 : random_u64(),
		.len = one_in(2) ? 0 : random_len(to->qp.attr.mtu),
	};
	packet = tp_build(&header);
	random_fill(header.payload, header.len);
	if (tp_parse(packet->data, packet->len - 4 * one_in(8), &arrival.header))
		tp_receive(&to->qp, &arrival);
	free(packet);
}

static void forged_packets_lose_no_request(void)
{
	pair_connect(TP_RC);
	plan_traffic();
	tp_kick(&alice.qp);
	for_each_step(i, 50) {
		run_for(random_below(500));
		forge_packet(one_in(2) ? &alice : &bob);
	}
	run_for(NSEC_PER_SEC);

	tp_fail(&alice.qp);
	tp_fail(&bob.qp);
	EXPECT_EQ(alice.sends_done, alice.sends_posted);
	EXPECT_EQ(bob.recvs_done, bob.recvs_posted);
	pair_close();
}

static const struct unit_test tests[] = {
	TEST(rc_clean, 30),
	TEST(rc_loss, 60),
	TEST(rc_duplication, 60),
	TEST(rc_reordering, 60),
	TEST(rc_every_fault, 100),
	TEST(rc_receives_come_late, 20),
	TEST(rc_drains_and_resumes, 30),
	TEST(rc_migrates_when_its_path_dies, 5),
	TEST(rc_retries_run_out, 20),
	TEST(rc_rnr_retries_run_out, 30),
	TEST(rc_reports_each_mistake, 10),
	TEST(rc_fence_waits_for_reads, 10),
	TEST(rc_local_request_waits_only_if_fenced, 1),
	TEST(rc_invalidate_needs_support, 1),
	TEST(rc_read_needs_a_depth_at_both_ends, 1),
	TEST(rc_waits_out_congestion, 20),
	TEST(rc_congestion_holds_read_data_and_timeouts, 1),
	TEST(uc_loses_only_whole_messages, 20),
	TEST(ud_checks_key_and_length, 10),
	TEST(ud_drops_what_does_not_fit, 1),
	FUZZ_TEST(forged_packets_lose_no_request, 200),
	{},
};
TEST_SUITE(tests);
