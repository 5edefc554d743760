// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "pair.h"

#define LATENCY_NS 1000
#define LONGEST_DELAY_NS (20 * NSEC_PER_MSEC)

struct in_flight {
	struct timer timer;
	struct end *to;
	struct packet *packet;
};

struct end alice, bob;
struct wire_faults wire;
static u64 last_arrival;

static struct end *to_end(struct tp_qp *qp)
{
	return container_of(qp, struct end, qp);
}

static bool fetch_send(struct tp_qp *qp, struct tp_send *wr)
{
	struct end *end = to_end(qp);

	if (end->sends_fetched == end->sends_posted)
		return false;
	*wr = end->sends[end->sends_fetched++];
	return true;
}

static bool fetch_recv(struct tp_qp *qp, struct tp_recv *wr)
{
	struct end *end = to_end(qp);

	if (end->recvs_fetched == end->recvs_posted)
		return false;
	*wr = end->recvs[end->recvs_fetched++];
	return true;
}

static void complete_send(struct tp_qp *qp, const struct tp_send *wr)
{
	struct end *end = to_end(qp);

	EXPECT_EQ(wr->cookie[0], end->sends_done);
	end->send_status[end->sends_done++] = wr->status;
}

static void complete_recv(struct tp_qp *qp, const struct tp_recv *wr, enum tp_status status,
			  u32 len, const struct tp_arrival *last)
{
	struct end *end = to_end(qp);

	EXPECT_EQ(wr->cookie, end->recvs_done);
	end->received[end->recvs_done++] = (struct completion){
		.status = status,
		.len = len,
		.has_immediate = last && last->header.traits & TP_HAS_IMM,
		.immediate = last ? last->header.immediate : 0,
		.invalidated = last ? last->header.invalidate_key : 0,
	};
}

static bool check(struct tp_qp *qp, u32 key, u64 address, u64 len, enum tp_access access)
{
	return key == GOOD_KEY && range_fits(address, len, MEMORY_SIZE);
}

static bool copy(struct tp_qp *qp, u32 key, u64 address, void *buf, u32 len, enum tp_access access)
{
	if (!check(qp, key, address, len, access))
		return false;
	if (!tp_access_writes(access))
		memcpy(buf, to_end(qp)->memory + address, len);
	else
		memcpy(to_end(qp)->memory + address, buf, len);
	return true;
}

static void deliver(struct timer *timer)
{
	struct in_flight *in_flight = container_of(timer, struct in_flight, timer);
	struct tp_arrival arrival = {};

	EXPECT(tp_parse(in_flight->packet->data, in_flight->packet->len, &arrival.header));
	tp_receive(&in_flight->to->qp, &arrival);
	free(in_flight->packet);
	free(in_flight);
}

static void send_delayed(struct end *to, const struct packet *packet)
{
	struct in_flight *in_flight = xzalloc(sizeof(*in_flight));
	u64 delay;

	/* No two arrive at once, so the order is kept unless a packet is held back. */
	last_arrival = max(last_arrival + 1, time_now() + LATENCY_NS);
	delay = last_arrival - time_now();
	if (one_in(wire.delay))
		delay += random_below(one_in(8) ? LONGEST_DELAY_NS : 4 * LATENCY_NS);

	*in_flight = (struct in_flight){ { .expire = deliver }, to, packet_clone(packet) };
	timer_start(&in_flight->timer, delay);
}

static void transmit(struct tp_qp *qp, struct packet *packet, const struct tp_send *wr)
{
	struct end *end = to_end(qp);

	end->packets_sent++;
	if (!end->cut && !one_in(wire.loss)) {
		send_delayed(end->peer, packet);
		if (one_in(wire.duplication))
			send_delayed(end->peer, packet);
	}
	free(packet);
}

static void event(struct tp_qp *qp, enum tp_event type)
{
	to_end(qp)->events[type]++;
	if (type == TP_EVENT_MIGRATED)
		to_end(qp)->cut = false;
}

static enum tp_status execute_local(struct tp_qp *qp, const struct tp_send *wr)
{
	struct end *end = to_end(qp);

	end->local_runs[wr->cookie[0]]++;
	end->done_at_local_run = end->sends_done;
	return wr->rkey == BAD_KEY ? TP_KEY_ERROR : TP_SUCCESS;
}

static bool invalidate(struct tp_qp *qp, u32 key)
{
	to_end(qp)->invalidations++;
	return key != BAD_KEY;
}

static bool congested(struct tp_qp *qp)
{
	return to_end(qp)->congested;
}

static void count(struct tp_qp *qp, enum tp_counter counter)
{
	to_end(qp)->counters[counter]++;
}

static const struct tp_ops ops = {
	.fetch_send = fetch_send,
	.fetch_recv = fetch_recv,
	.complete_send = complete_send,
	.complete_recv = complete_recv,
	.check = check,
	.copy = copy,
	.transmit = transmit,
	.event = event,
	.execute_local = execute_local,
	.invalidate = invalidate,
	.congested = congested,
	.count = count,
};

void pair_connect(enum tp_service service)
{
	u32 psns[2] = { TP_PSN_MASK - random_below(64), TP_PSN_MASK - random_below(64) };
	struct tp_attr attr = {
		.mtu = 256 << random_below(5),
		.max_message = BIT(31),
		.access = TP_REMOTE_READ | TP_REMOTE_WRITE | TP_REMOTE_ATOMIC,
		.max_reads = 1 << random_below(5),
		.ack_timeout = 14,
		.min_rnr_timer = 12,
		.retries = 7,
		.rnr_retries = TP_RNR_FOREVER,
	};
	struct end *ends[] = { &alice, &bob };

	attr.max_remote_reads = attr.max_reads;
	wire = (struct wire_faults){};
	for (int i = 0; i < 2; i++) {
		struct end *end = ends[i];

		memset(end, 0, sizeof(*end));
		random_fill(end->memory, MEMORY_SIZE);
		end->peer = ends[!i];
		tp_init(&end->qp, service, &ops);
		end->qp.attr = attr;
		tp_ready_to_receive(&end->qp, psns[!i]);
		tp_ready_to_send(&end->qp, psns[i]);
	}
}

void pair_close(void)
{
	tp_reset(&alice.qp);
	tp_reset(&bob.qp);
	run_for(2 * LONGEST_DELAY_NS);
	EXPECT_EQ(time_next_deadline(), TIME_NEVER);
}

static u32 split(struct tp_sge *sges, u32 address, u32 len)
{
	u32 parts = 1 + random_below(4);

	for (u32 i = 0; i < parts; i++) {
		u32 part = i == parts - 1 ? len : random_below(len + 1);

		sges[i] = (struct tp_sge){ .address = address, .len = part, .key = GOOD_KEY };
		address += part;
		len -= part;
	}
	return parts;
}

struct tp_send *post_send(struct end *end, enum tp_opcode opcode, u32 address, u32 len)
{
	struct tp_send *wr = &end->sends[end->sends_posted];

	wr->cookie[0] = end->sends_posted++;
	wr->opcode = opcode;
	wr->rkey = GOOD_KEY;
	wr->num_sges = split(wr->sges, address, len);
	return wr;
}

struct tp_recv *post_recv(struct end *end, u32 address, u32 len)
{
	struct tp_recv *wr = &end->recvs[end->recvs_posted];

	wr->cookie = end->recvs_posted++;
	wr->num_sges = split(wr->sges, address, len);
	return wr;
}
