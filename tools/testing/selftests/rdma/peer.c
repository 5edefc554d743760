// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Checked traffic between two hosts.  Both run the same cases and take turns as requester. */
#include <endian.h>
#include <stdio.h>

#include "gid.h"
#include "oob.h"
#include "message.h"
#include "runner.h"
#include "session.h"

#define BATCH 8
#define LONGEST (64 * 1024 + 3)
/* A minute, so that a slow host does not look like a missing ACK */
#define LONG_ACK_TIMEOUT 24
#define SLOT roundup(GRH_SIZE + LONGEST + 64, ATOMIC_SIZE)

/* One request, as both sides know it. */
struct step {
	enum ibv_wr_opcode opcode;
	size_t local;
	size_t remote;
	uint32_t length;
	uint32_t immediate;
	uint64_t compare_add;
	uint64_t swap;
};

static const char *rounds_text = "4";
static const char *lossy;
static unsigned int rounds;
/* Every other request is a send. */
static bool after_sends;

static void prepare(void)
{
	rounds = parse_number("rounds", rounds_text, 1, 1000000);
	if (lossy)
		restrict_variants(RC_SEND | RC_SEND_IMM | RC_WRITE | RC_WRITE_IMM | RC_READ |
				  ATOMICS);
	oob_prepare();
}

static void meet_peer(const char *name)
{
	char purpose[OOB_PURPOSE_SIZE];

	snprintf(purpose, sizeof(purpose), "%s, %u rounds", name, rounds);
	oob_open(purpose);
}

static uint32_t headroom(const struct session *session)
{
	return session->rig->type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static uint32_t choose_length(const struct session *session, unsigned int index)
{
	uint32_t mtu = 256U << (session->ep->attr.path_mtu - IBV_MTU_256);
	/* Unreliable traffic is kept short, so that it cannot overflow the receiver. */
	uint32_t longest = session->rig->type == IBV_QPT_RC ? LONGEST : 3 * mtu + 1;
	const uint32_t edges[] = { 1, mtu - 1, mtu, mtu + 1, longest };

	if (session->rig->type == IBV_QPT_UD)
		longest = mtu;
	return index < ARRAY_SIZE(edges) ? MIN(edges[index], longest) : random_between(1, longest);
}

/* Choose a request and replay it on the shadows of the requester and the responder. */
static struct step plan_step(const struct session *session, unsigned int index, uint8_t *requester,
			     uint8_t *responder)
{
	bool send = after_sends && index % 2 == 0;
	enum ibv_wr_opcode opcode = send ? IBV_WR_SEND : session->rig->opcode;
	struct step step = { .opcode = opcode, .local = index * SLOT };
	uint64_t value;

	if (!opcode_is_atomic(opcode)) {
		step.local += random_between(0, 63);
		step.remote = index * SLOT + random_between(0, 63);
		step.length = choose_length(session, index);
		step.immediate = htobe32(random_u64());
		if (opcode == IBV_WR_RDMA_READ)
			memcpy(requester + step.local, responder + step.remote, step.length);
		else
			memcpy(responder + step.remote + headroom(session), requester + step.local,
			       step.length);
		return step;
	}

	/* All on one word, so that an atomic that is repeated or reordered shows. */
	step.length = ATOMIC_SIZE;
	step.swap = random_u64();
	step.compare_add = random_u64();
	memcpy(&value, responder, sizeof(value));
	memcpy(requester + step.local, &value, sizeof(value));
	if (opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		value += step.compare_add;
	} else if (index % 3) {
		step.compare_add = value;
		value = step.swap;
	}
	memcpy(responder, &value, sizeof(value));
	return step;
}

static void post_request(struct session *session, const struct step *step, unsigned int index)
{
	struct endpoint *ep = session->ep;
	struct ibv_sge sge = { ep->buffer->base + step->local, step->length, ep->buffer->mr->lkey };
	struct ibv_send_wr *bad, wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = step->opcode,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = step->immediate,
	};

	if (session->rig->type == IBV_QPT_UD) {
		wr.wr.ud.ah = ep->ah;
		wr.wr.ud.remote_qpn = ep->attr.dest_qp_num;
		wr.wr.ud.remote_qkey = ep->attr.qkey;
	} else if (opcode_is_atomic(wr.opcode)) {
		wr.wr.atomic.remote_addr = session->peer_buffer + step->remote;
		wr.wr.atomic.rkey = session->peer_rkey;
		wr.wr.atomic.compare_add = step->compare_add;
		wr.wr.atomic.swap = step->swap;
	} else {
		wr.wr.rdma.remote_addr = session->peer_buffer + step->remote;
		wr.wr.rdma.rkey = session->peer_rkey;
	}
	check_ok(ibv_post_send(ep->qp, &wr, &bad));
}

static void request(struct session *session, const struct step *steps)
{
	oob_barrier();
	for (unsigned int i = 0; i < BATCH; i++)
		post_request(session, &steps[i], i);
	for (unsigned int i = 0; i < BATCH; i++)
		check_eq(cq_expect(session->ep->qp->send_cq, i, IBV_WC_SUCCESS).opcode,
			 opcode_completion(steps[i].opcode));
	oob_barrier();
	region_verify(session->ep->buffer);
}

static void post_receive(struct session *session, const struct step *step, unsigned int index)
{
	struct region *buffer = session->ep->buffer;
	struct ibv_sge sge = { buffer->base + step->remote, headroom(session) + step->length,
			       buffer->mr->lkey };
	struct ibv_recv_wr wr = {
		.wr_id = index,
		.sg_list = &sge,
		.num_sge = opcode_is_send(step->opcode),
	};

	endpoint_post_recv(session->ep, &wr);
}

static void check_route(const struct endpoint *ep, const void *header, const struct ibv_wc *wc)
{
	struct route route = route_read(ep->rig, header, wc);

	check(!memcmp(&route.source, &ep->attr.ah_attr.grh.dgid, sizeof(route.source)));
	check(!memcmp(&route.destination, &ep->rig->gid, sizeof(route.destination)));
}

static void check_receive(struct session *session, const struct step *step, unsigned int index)
{
	struct endpoint *ep = session->ep;
	struct ibv_wc wc = cq_expect(ep->qp->recv_cq, index, IBV_WC_SUCCESS);

	check_eq(wc.byte_len, headroom(session) + step->length);
	check_eq(!!(wc.wc_flags & IBV_WC_WITH_IMM), opcode_has_immediate(step->opcode));
	if (wc.wc_flags & IBV_WC_WITH_IMM)
		check_eq(wc.imm_data, step->immediate);
	if (session->rig->type == IBV_QPT_UD)
		check_eq(wc.src_qp, ep->attr.dest_qp_num);
	if (session->rig->type == IBV_QPT_UD && rig_is_roce(session->rig))
		check_route(ep, ep->buffer->mem + step->remote, &wc);
	region_accept(ep->buffer, step->remote, headroom(session));
}

static void respond(struct session *session, const struct step *steps)
{
	for (unsigned int i = 0; i < BATCH; i++)
		if (opcode_consumes_receive(steps[i].opcode))
			post_receive(session, &steps[i], i);
	oob_barrier();
	oob_barrier();
	for (unsigned int i = 0; i < BATCH; i++)
		if (opcode_consumes_receive(steps[i].opcode))
			check_receive(session, &steps[i], i);

	if (session->rig->type == IBV_QPT_UC)
		region_await(session->ep->buffer);
	else
		region_verify(session->ep->buffer);
}

static void run_turn(struct session *session, bool requesting)
{
	struct region *buffer = session->ep->buffer;
	uint8_t *requester = requesting ? buffer->expected : session->peer_expected;
	uint8_t *responder = requesting ? session->peer_expected : buffer->expected;
	struct step steps[BATCH];

	random_fill(requester, buffer->size);
	random_fill(responder, buffer->size);
	memcpy(buffer->mem, buffer->expected, buffer->size);
	for (unsigned int i = 0; i < BATCH; i++)
		steps[i] = plan_step(session, i, requester, responder);

	if (requesting)
		request(session, steps);
	else
		respond(session, steps);
}

static void traffic(struct rig *rig)
{
	struct endpoint_config config = { .depth = BATCH, .buffer = BATCH * SLOT };
	struct session session = {
		.rig = rig,
		.ep = endpoint_create(rig, &config),
		.peer_expected = zalloc(BATCH, SLOT),
	};

	if (lossy)
		session.ep->attr.timeout = SHORT_ACK_TIMEOUT;
	if (after_sends && !lossy) {
		session.ep->attr.retry_cnt = 0;
		session.ep->attr.timeout = LONG_ACK_TIMEOUT;
	}
	random_seed(session_connect(&session));
	for (unsigned int turn = 0; turn < 2 * rounds; turn++) {
		bool requesting = turn % 2 == !oob_server;

		doing("round %u as %s", turn / 2, requesting ? "requester" : "responder");
		run_turn(&session, requesting);
	}
	/* Neither side passes unless the other's last comparison did. */
	oob_barrier();
}

/* Some requesters need an ACK for each send, so no retry may have to make up for one. */
static void sends_between_reads(struct rig *rig)
{
	after_sends = true;
	traffic(rig);
	after_sends = false;
}

static const struct test_case cases[] = {
	CASE_FOR(traffic, SENDS | WRITES | IMMEDIATES | RC_READ | ATOMICS),
	CASE_FOR(sends_between_reads, RC_READ),
	{},
};

static const struct test_option options[] = {
	OOB_CONNECT_OPTION,
	OOB_PORT_OPTION,
	{ "rounds", "NUMBER", "batches of 8 requests each way, per case (default: 4)",
	  &rounds_text },
	{ "lossy", NULL, "the fabric drops packets: RC only, with a short timeout", &lossy },
	{},
};

const struct test_program program = {
	.purpose = "Exchange checked RC, UC and UD traffic with this program on another host.\n"
		   "Without --connect it is the server.  Give both the same cases and rounds.",
	.cases = cases,
	.options = options,
	.prepare = prepare,
	.before_case = meet_peer,
};
