// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * libcdma between two hosts, which take turns as requester. Each side shadows the other's memory
 * too, by making the same random choices.
 */
#include <endian.h>
#include <stdatomic.h>

#include "dma.h"
#include "oob.h"
#include "runner.h"

#define BATCH 8
#define TURNS 4
#define LONGEST (128 * 1024 + 3)
#define SLOT (LONGEST + 125)
#define SIZE (BATCH * SLOT)
/* Around the segment, so that a stray access has somewhere to land. */
#define MARGIN 112
#define NOTIFY_WORD (SIZE - sizeof(uint64_t))

enum request {
	REQUEST_WRITE,
	REQUEST_WRITE_WITH_NOTIFY,
	REQUEST_READ,
	REQUEST_CAS,
	REQUEST_FAA,
};

#define OPERATION(opcode, width) ((width) << 8 | (opcode))

static const struct test_argument operations[] = {
	{ "write", REQUEST_WRITE },
	{ "read", REQUEST_READ },
	{ "write_with_notify", REQUEST_WRITE_WITH_NOTIFY },
	{ "cas_4", OPERATION(REQUEST_CAS, 4) },
	{ "cas_8", OPERATION(REQUEST_CAS, 8) },
	{ "cas_16", OPERATION(REQUEST_CAS, 16) },
	{ "faa_4", OPERATION(REQUEST_FAA, 4) },
	{ "faa_8", OPERATION(REQUEST_FAA, 8) },
	{},
};

enum flaw {
	WRONG_TOKEN,
	NO_TOKEN,
	WRONG_TID,
	BEFORE_THE_START,
	PAST_THE_END,
	UNREGISTERED,
};

static const struct test_argument flaws[] = {
	{ "wrong_token", WRONG_TOKEN },
	{ "no_token", NO_TOKEN },
	{ "wrong_tid", WRONG_TID },
	{ "before_the_start", BEFORE_THE_START },
	{ "past_the_end", PAST_THE_END },
	{ "unregistered", UNREGISTERED },
	{},
};

/* All big-endian. */
struct peer_info {
	uint64_t address;
	uint64_t seed;
	uint32_t eid;
	uint32_t tid;
	uint32_t token;
	/* Of another context, which has the same memory under another token. */
	uint32_t other_tid;
};

struct session {
	struct dma_context *context;
	struct dma_queue *queue;
	struct area own;
	struct dma_seg *peer;
	uint32_t other_tid;
	uint8_t *peer_expected;
};

/* One request, as both sides know it. The operands are little-endian. */
struct step {
	enum request opcode;
	size_t local;
	size_t remote;
	uint32_t length;
	uint64_t operand[2];
	uint64_t compare[2];
};

static struct session session_open(struct rig *rig, bool events)
{
	struct region *region = region_wrap(map_pages(SIZE + 2 * MARGIN), SIZE + 2 * MARGIN);
	struct session session = { .context = context_open(rig), .peer_expected = zalloc(1, SIZE) };
	struct dma_seg_cfg import = { .len = SIZE, .token_value_valid = true };
	struct peer_info mine, theirs;

	session.own = area_over(session.context, region, MARGIN, SIZE);
	mine = (struct peer_info){
		.address = htobe64(session.own.seg->sva),
		.seed = htobe64(random_u64()),
		.eid = htobe32(rig_eid(rig)),
		.tid = htobe32(session.own.seg->tid),
		.token = htobe32(session.own.seg->token_value),
		.other_tid = htobe32(area_over(context_open(rig), region, MARGIN, SIZE).seg->tid),
	};
	oob_exchange(&mine, &theirs, sizeof(mine));

	import.addr = be64toh(theirs.address);
	import.tid = be32toh(theirs.tid);
	import.token_value = be32toh(theirs.token);
	session.peer = check_ptr(dma_import_seg(&import));
	session.other_tid = be32toh(theirs.other_tid);
	session.queue = queue_open(session.context, be32toh(theirs.eid), BATCH, events);
	random_seed(be64toh(oob_server ? theirs.seed : mine.seed));
	return session;
}

/* All on one place, so that an atomic that is repeated or reordered shows. */
static void plan_atomic(struct step *step, unsigned int index, uint8_t *requester, uint8_t *target)
{
	const uint8_t *operand = (uint8_t *)step->operand;

	memcpy(requester + step->local, target, step->length);
	memcpy(step->compare, target, step->length);
	if (step->opcode == REQUEST_FAA)
		for (uint32_t i = 0, carry = 0; i < step->length; i++, carry >>= 8)
			target[i] = carry += target[i] + operand[i];
	else if (index % 3)
		memcpy(target, operand, step->length);
	else
		((uint8_t *)step->compare)[index % 2 ? 0 : step->length - 1] ^= 1;
}

/* Chooses a request, and replays it on the shadows of the two segments. */
static struct step plan(int operation, unsigned int index, uint8_t *requester, uint8_t *responder)
{
	static const uint32_t edges[] = { 1, 4096, LONGEST };
	struct step step = { .opcode = operation & 0xff, .length = operation >> 8 };

	step.local = index * SLOT + random_between(0, 63);
	random_fill(step.operand, sizeof(step.operand));
	if (step.length) {
		step.remote = 3 * step.length;
		plan_atomic(&step, index, requester, responder + step.remote);
		return step;
	}

	step.remote = index * SLOT + random_between(0, 63);
	step.length = index < ARRAY_SIZE(edges) ? edges[index] : random_between(1, LONGEST);
	if (step.opcode == REQUEST_READ)
		memcpy(requester + step.local, responder + step.remote, step.length);
	else
		memcpy(responder + step.remote, requester + step.local, step.length);
	if (step.opcode == REQUEST_WRITE_WITH_NOTIFY)
		memcpy(responder + NOTIFY_WORD, step.operand, sizeof(uint64_t));
	return step;
}

static dma_status post(struct session *session, const struct step *step, struct dma_seg *remote,
		       struct dma_seg *notify)
{
	struct dma_seg *local = part(session->own.seg, step->local, step->length);
	uint64_t operand = le64toh(step->operand[0]);
	struct dma_queue *queue = session->queue;

	switch (step->opcode) {
	case REQUEST_WRITE:
		return dma_write(queue, remote, local);
	case REQUEST_READ:
		return dma_read(queue, remote, local);
	case REQUEST_WRITE_WITH_NOTIFY:
		return dma_write_with_notify(queue, remote, local, notify, operand);
	case REQUEST_FAA:
		return dma_faa(queue, remote, local, operand);
	default:
		if (step->length > sizeof(operand))
			return dma_cas(queue, remote, local, (uintptr_t)step->compare,
				       (uintptr_t)step->operand);
		return dma_cas(queue, remote, local, le64toh(step->compare[0]), operand);
	}
}

static struct dma_seg *notify_word(const struct session *session)
{
	return part(session->peer, NOTIFY_WORD, sizeof(uint64_t));
}

static void request(struct session *session, const struct step *steps)
{
	for (const struct step *step = steps; step < steps + BATCH; step++)
		check(!post(session, step, part(session->peer, step->remote, step->length),
			    notify_word(session)));

	for (const struct step *step = steps; step < steps + BATCH; step++) {
		struct dma_cr record = queue_next(session->queue);

		check_eq(record.status, DMA_CR_SUCCESS);
		check_eq(record.completion_len, step->length);
		check_eq(record.user_ctx, session->queue->cfg.user_ctx);
	}
}

/* Nothing but the word tells the target that the data is there. */
static void await_notification(struct session *session, const struct step *last)
{
	_Atomic uint64_t *word = (void *)(session->own.region->mem + MARGIN + NOTIFY_WORD);
	struct waiter waiter = {};

	while (*word != last->operand[0])
		check(keep_waiting(&waiter));
	region_verify(session->own.region);
}

static void take_turn(struct session *session, int operation, bool requesting)
{
	struct region *region = session->own.region;
	uint8_t *requester = requesting ? region->expected + MARGIN : session->peer_expected;
	uint8_t *responder = requesting ? session->peer_expected : region->expected + MARGIN;
	struct step steps[BATCH];

	doing("as %s", requesting ? "requester" : "responder");
	random_fill(requester, SIZE);
	random_fill(responder, SIZE);
	memcpy(region->mem, region->expected, region->size);
	for (unsigned int i = 0; i < BATCH; i++)
		steps[i] = plan(operation, i, requester, responder);

	oob_barrier();
	if (requesting)
		request(session, steps);
	else if (operation == REQUEST_WRITE_WITH_NOTIFY)
		await_notification(session, &steps[BATCH - 1]);
	oob_barrier();
	region_verify(region);
}

static void take_turns(struct session *session, int operation, unsigned int turns)
{
	for (unsigned int turn = 0; turn < turns; turn++)
		take_turn(session, operation, turn % 2 == !oob_server);
	/* Neither side passes unless the other's last comparison did. */
	oob_barrier();
}

static void polled(struct rig *rig)
{
	struct session session = session_open(rig, false);

	take_turns(&session, rig->argument, TURNS);
}

static void events(struct rig *rig)
{
	struct session session = session_open(rig, true);

	take_turns(&session, rig->argument, TURNS);
}

/* An aligned place of @length bytes at the peer, which @flaw keeps the request from. */
static struct dma_seg *flawed(const struct session *session, enum flaw flaw, uint32_t length)
{
	struct dma_seg *seg = part(session->peer, 0, length);

	if (flaw == WRONG_TOKEN)
		seg->token_value ^= 1U << random_between(0, 31);
	else if (flaw == NO_TOKEN)
		*seg = (struct dma_seg){ .sva = seg->sva, .len = length, .tid = seg->tid };
	else if (flaw == WRONG_TID)
		seg->tid = session->other_tid;
	else if (flaw == BEFORE_THE_START)
		seg->sva -= length == LONGEST ? 1 : length;
	else if (flaw == PAST_THE_END)
		seg->sva += length == LONGEST ? SIZE - LONGEST + 1 : SIZE;
	return seg;
}

static void expect_refusal(struct session *session, const struct step *step, struct dma_seg *remote,
			   struct dma_seg *notify)
{
	struct dma_cr record;

	check(!post(session, step, remote, notify));
	record = queue_next(session->queue);
	check_eq(record.status, DMA_CR_REM_ACCESS_ABORT_ERR);
	check_eq(record.completion_len, 0);
}

/* Every operation fails, and no byte changes on either side. The queue then goes on. */
static void refused(struct rig *rig)
{
	struct session session = session_open(rig, false);
	struct region *region = session.own.region;
	enum flaw flaw = rig->argument;

	/* The two differ in every byte, and an admitted compare-and-swap would swap. */
	memset(region->mem, oob_server ? 0x55 : 0xaa, region->size);
	region_accept(region, 0, region->size);
	if (flaw == UNREGISTERED) {
		dma_unregister_seg(session.context, session.own.seg);
		session.own = area_over(session.context, region, MARGIN, SIZE);
	}
	oob_barrier();

	for (const struct test_argument *op = operations; op->name; op++) {
		struct step step = { .opcode = op->value & 0xff,
				     .length = op->value >> 8 ?: LONGEST };

		doing("%s", op->name);
		random_fill(step.operand, sizeof(step.operand));
		memset(step.compare, ~region->mem[0], sizeof(step.compare));
		expect_refusal(&session, &step, flawed(&session, flaw, step.length),
			       notify_word(&session));
		if (step.opcode == REQUEST_WRITE_WITH_NOTIFY)
			expect_refusal(&session, &step, session.peer,
				       flawed(&session, flaw, sizeof(uint64_t)));
	}
	oob_barrier();
	region_verify(region);
	take_turns(&session, REQUEST_WRITE, flaw == UNREGISTERED ? 0 : 2);
}

static const struct test_case cases[] = {
	CASE_WITH(polled, operations, 0),
	CASE_WITH(events, operations, 0),
	CASE_WITH(refused, flaws, 0),
	{},
};

static const struct test_option options[] = {
	OOB_CONNECT_OPTION,
	OOB_PORT_OPTION,
	{},
};

const struct test_program program = {
	.purpose = "Exchange checked libcdma traffic with this program on another host.\n"
		   "Without --connect it is the server.  Give both the same cases.",
	.cases = cases,
	.options = options,
	.prepare = oob_prepare,
	.before_case = oob_open,
};
