// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A long RC stream from the client to the server, over links to which the client has given faults. */
#include "lab.h"
#include "oob.h"
#include "message.h"
#include "runner.h"
#include "session.h"

#define MIB (1024 * 1024)
#define MESSAGE_SIZE (MIB / 4)
#define WINDOW_MESSAGES 16
#define WINDOW (WINDOW_MESSAGES * MESSAGE_SIZE)

/* Each window is sent from a place this much further on, so no byte passes for an older one. */
#define SHIFT 8
#define MOST_MIB 16384
#define DATA_SIZE (WINDOW + SHIFT * (MOST_MIB / (WINDOW / MIB)))

/* After the data: on the server a count of messages, and on the client each value fetched. */
#define BUFFER_SIZE (DATA_SIZE + WINDOW_MESSAGES * ATOMIC_SIZE)

static const char *mib_text = "64";
static unsigned int windows;

static void prepare(void)
{
	windows = parse_number("mib", mib_text, WINDOW / MIB, MOST_MIB) / (WINDOW / MIB);
	oob_prepare();
}

static uint64_t *counts(const struct session *session)
{
	return (uint64_t *)(session->ep->buffer->mem + DATA_SIZE);
}

/* Both sides get the same data: the client in its buffer, and the server in the shadow. */
static struct session open_session(struct rig *rig)
{
	struct endpoint_config config = { .depth = 2 * WINDOW_MESSAGES, .buffer = BUFFER_SIZE };
	struct session session = { .rig = rig, .ep = endpoint_create(rig, &config) };
	struct region *buffer = session.ep->buffer;

	session.ep->attr.timeout = SHORT_ACK_TIMEOUT;
	random_seed(session_connect(&session));
	random_fill(oob_server ? buffer->mem : buffer->expected, DATA_SIZE);
	*counts(&session) = 0;
	return session;
}

/* A message, and an increment of the server's count. */
static void post_message(const struct session *session, size_t from, unsigned int index)
{
	const struct endpoint *ep = session->ep;
	struct ibv_sge data = { ep->buffer->base + from + index * MESSAGE_SIZE, MESSAGE_SIZE,
				ep->buffer->mr->lkey };
	struct ibv_sge fetched = { ep->buffer->base + DATA_SIZE + index * ATOMIC_SIZE, ATOMIC_SIZE,
				   ep->buffer->mr->lkey };
	struct ibv_send_wr *bad, increment = {
		.wr_id = 2 * index + 1,
		.sg_list = &fetched,
		.num_sge = 1,
		.opcode = IBV_WR_ATOMIC_FETCH_AND_ADD,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.atomic = { session->peer_buffer + DATA_SIZE, 1, 0, session->peer_rkey },
	}, message = {
		.wr_id = 2 * index,
		.next = &increment,
		.sg_list = &data,
		.num_sge = 1,
		.opcode = endpoint_receives(ep) ? IBV_WR_SEND : IBV_WR_RDMA_WRITE,
		.send_flags = IBV_SEND_SIGNALED,
		.wr.rdma = { session->peer_buffer + index * MESSAGE_SIZE, session->peer_rkey },
	};

	check_ok(ibv_post_send(ep->qp, &message, &bad));
}

static void send_window(const struct session *session, unsigned int window)
{
	oob_barrier();
	for (unsigned int i = 0; i < WINDOW_MESSAGES; i++)
		post_message(session, window * SHIFT, i);
	for (unsigned int i = 0; i < 2 * WINDOW_MESSAGES; i++)
		cq_expect(session->ep->qp->send_cq, i, IBV_WC_SUCCESS);
	for (unsigned int i = 0; i < WINDOW_MESSAGES; i++)
		check_eq(counts(session)[i], window * WINDOW_MESSAGES + i);
	oob_barrier();
}

static void receive_window(const struct session *session, unsigned int window)
{
	struct endpoint *ep = session->ep;
	unsigned int receives = endpoint_receives(ep) ? WINDOW_MESSAGES : 0;
	const struct region *buffer = ep->buffer;

	for (unsigned int i = 0; i < receives; i++) {
		struct ibv_sge sge = { buffer->base + i * MESSAGE_SIZE, MESSAGE_SIZE,
				       buffer->mr->lkey };

		endpoint_post_recv(ep, &(struct ibv_recv_wr){ i, NULL, &sge, 1 });
	}
	oob_barrier();
	oob_barrier();
	for (unsigned int i = 0; i < receives; i++)
		check_eq(cq_expect(ep->qp->recv_cq, i, IBV_WC_SUCCESS).byte_len, MESSAGE_SIZE);
	check_eq(*counts(session), (window + 1) * WINDOW_MESSAGES);
	check(!memcmp(buffer->mem, buffer->expected + window * SHIFT, WINDOW));
}

static void arrives_exactly_once(struct rig *rig)
{
	static const char *const faults[] = { "loss", "duplicate", "reorder", "corrupt" };
	struct session session = open_session(rig);
	uint64_t start;

	for (size_t i = 0; oob_server && i < ARRAY_SIZE(faults); i++)
		lab_link_fault(faults[i], 1);

	start = now_ms();
	for (unsigned int window = 0; window < windows; window++) {
		doing("window %u", window);
		if (oob_server)
			send_window(&session, window);
		else
			receive_window(&session, window);
	}
	note("%u MiB in %" PRIu64 " ms", windows * (WINDOW / MIB), now_ms() - start);
	cq_expect_empty(session.ep->qp->recv_cq);
	oob_barrier();
}

static void silence_exhausts_the_retries(struct rig *rig)
{
	struct session session = open_session(rig);

	if (oob_server) {
		lab_link_fault("loss", 100);
		post_message(&session, 0, 0);
		cq_expect(session.ep->qp->send_cq, 0, IBV_WC_RETRY_EXC_ERR);
		cq_expect(session.ep->qp->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
		endpoint_await_state(session.ep, IBV_QPS_ERR);
	}
	oob_barrier();
}

static const struct test_case cases[] = {
	CASE(arrives_exactly_once),
	CASE(silence_exhausts_the_retries),
	{},
};

static const struct test_option options[] = {
	OOB_CONNECT_OPTION,
	OOB_PORT_OPTION,
	{ "mib", "NUMBER", "how much to send (default: 64)", &mib_text },
	{},
};

const struct test_program program = {
	.purpose =
		"RC between two guests of the lab, while links lose, repeat, reorder and corrupt\n"
		"packets.  Without --connect it is the server.",
	.cases = cases,
	.options = options,
	.prepare = prepare,
	.before_case = oob_open,
};
