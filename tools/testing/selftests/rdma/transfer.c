// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "gid.h"
#include "message.h"
#include "runner.h"

#define CONTENDERS 4
#define TICKETS_EACH DEFAULT_DEPTH
#define DATA_VARIANTS (SENDS | WRITES | RC_READ)

static void transfer_at(struct pair pair, size_t local, size_t remote, uint32_t length)
{
	struct message msg;

	doing("%u bytes, local offset %zu, remote offset %zu", length, local, remote);
	message_init_at(&msg, pair, pair.from->rig->opcode, local, remote, length);
	transfer(&msg, 1);
}

/* Every amount of padding, and both sides of each packet boundary. */
static void sizes(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	uint32_t mtu = rig_mtu(rig);

	for (uint32_t length = 1; length <= 9; length++)
		transfer_at(pair, 0, 0, length);
	for (uint32_t edge = mtu; edge <= 3 * mtu; edge += mtu)
		for (uint32_t length = edge - 1; length <= pair_clamp(pair, edge + 1); length++)
			transfer_at(pair, 0, 0, length);
}

static void empty(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);

	transfer_at(pair, 0, 0, 0);
	pair_exercise(pair);
}

/* Each end starts just before, on and just after a page boundary. */
static void offsets(struct rig *rig)
{
	static const int skews[] = { -41, -3, -1, 0, 1, 7 };
	size_t page = page_size();
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .buffer = 4 * page });

	for (size_t i = 0; i < ARRAY_SIZE(skews); i++)
		for (size_t j = 0; j < ARRAY_SIZE(skews); j++)
			transfer_at(pair, page + skews[i], page + skews[j],
				    pair_clamp(pair, page + 5));
}

static void large(struct rig *rig)
{
	uint32_t length = 2 * 1024 * 1024 + 4099;
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .buffer = length + 64 });

	transfer_at(pair, 3, 17, pair_clamp(pair, length));
}

static void path_mtus(struct rig *rig)
{
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= rig->port.active_mtu; mtu++) {
		struct pair pair = pair_create(rig, NULL);

		pair.from->attr.path_mtu = mtu;
		pair_connect(pair);
		transfer_at(pair, 1, 2, 2 * rig_mtu(rig) + 257);
	}
}

/* Cut @length bytes into @count pieces of unequal size, in descending order of address. */
static void cut(struct segments *list, struct region *region, uint32_t length, int count)
{
	size_t top = region->size;

	for (int left = count; left; left--) {
		uint32_t piece = left == 1 ? length : random_between(1, length / left);

		top -= piece + random_between(1, 9);
		segments_add(list, region, top, piece);
		length -= piece;
	}
}

static int segment_limit(const struct rig *rig)
{
	int limit = MIN(rig->device.max_sge, MAX_SEGMENTS);

	if (rig->opcode == IBV_WR_RDMA_READ)
		limit = MIN(limit, rig->device.max_sge_rd);
	if (limit < 2)
		skip("the device takes one segment per request");
	return limit;
}

static struct pair pair_with_segments(struct rig *rig, int most, size_t buffer)
{
	struct endpoint_config config = { .send_sge = most, .recv_sge = most, .buffer = buffer };

	return pair_open(rig, &config);
}

static void scatter_gather(struct rig *rig)
{
	int most = MIN(segment_limit(rig), 6);
	struct pair pair = pair_with_segments(rig, most, 0);

	for (int local = 1; local <= most; local++) {
		for (int remote = 1; remote <= (opcode_is_send(rig->opcode) ? most : 1); remote++) {
			uint32_t length = pair_clamp(pair, 2 * rig_mtu(rig) + 13);
			struct message msg;

			doing("%d local and %d remote segments", local, remote);
			message_init(&msg, pair, rig->opcode);
			cut(&msg.local, pair.from->buffer, length, local);
			cut(&msg.remote, pair.to->buffer, pair_headroom(pair) + length, remote);
			transfer(&msg, 1);
		}
	}
}

/* A device may have another format for long lists, with fewer bits for each length. */
static void every_number_of_segments(struct rig *rig)
{
	const uint32_t long_piece = DEFAULT_BUFFER + 1;
	int most = segment_limit(rig);
	struct pair pair = pair_with_segments(rig, most, 2 * DEFAULT_BUFFER);
	uint32_t length = pair_clamp(pair, 2 * rig_mtu(rig) + 13);
	bool send = opcode_is_send(rig->opcode);

	for (int count = 1; count <= most; count++) {
		struct message msg;

		doing("%d segments", count);
		message_init(&msg, pair, rig->opcode);
		cut(&msg.local, pair.from->buffer, length, count);
		cut(&msg.remote, pair.to->buffer, pair_headroom(pair) + length,
		    send ? most + 1 - count : 1);
		transfer(&msg, 1);
		if (rig->type != IBV_QPT_RC || count == 1)
			continue;

		doing("%d segments, of which one is long", count);
		message_init(&msg, pair, rig->opcode);
		segments_add(&msg.local, pair.from->buffer, 0, long_piece);
		cut(&msg.local, pair.from->buffer, length, count - 1);
		if (send)
			cut(&msg.remote, pair.to->buffer, length, count - 1);
		segments_add(&msg.remote, pair.to->buffer, 0, long_piece + (send ? 0 : length));
		transfer(&msg, 1);
	}
}

/* @count segments, with data in those that @filled has a bit for. */
static void cut_sparsely(struct segments *list, struct region *region, uint32_t length, int count,
			 uint64_t filled)
{
	for (int i = 0, left = __builtin_popcountll(filled); i < count; i++) {
		uint32_t piece = filled >> i & 1 ? length / left-- : 0;

		if (piece)
			segments_add(list, region, i * 1000, piece);
		else
			segments_add_empty(list, region, i * 1000);
		length -= piece;
	}
}

/* The specification lets a length of zero stand for 2 GiB, which no region here has. */
static void require_empty_segments(struct rig *rig)
{
	struct pair pair = pair_with_segments(rig, 2, 0);
	struct message msg;
	struct ibv_wc wc;

	message_init_at(&msg, pair, rig->opcode, 0, 0, 100);
	segments_add_empty(&msg.local, pair.from->buffer, 0);
	messages_post(&msg, 1);
	wc = cq_wait(pair.from->qp->send_cq);
	if (wc.status == IBV_WC_LOC_LEN_ERR || wc.status == IBV_WC_LOC_PROT_ERR)
		skip("the device takes a length of zero for 2 GiB");
	message_check_sent(&msg, &wc);
}

static void transfer_sparsely(struct pair pair, int count, uint64_t local, uint64_t remote)
{
	enum ibv_wr_opcode opcode = pair.from->rig->opcode;
	uint32_t length = local ? 200 : 0;
	struct message msg;

	doing("%d segments, with data in %#" PRIx64 " and %#" PRIx64, count, local, remote);
	message_init(&msg, pair, opcode);
	cut_sparsely(&msg.local, pair.from->buffer, length, count, local);
	if (opcode_is_send(opcode))
		cut_sparsely(&msg.remote, pair.to->buffer, pair_headroom(pair) + length, count,
			     remote);
	else
		segments_add(&msg.remote, pair.to->buffer, 0, length);
	transfer(&msg, 1);
}

static void empty_segments(struct rig *rig)
{
	int most = segment_limit(rig);
	struct pair pair;

	require_empty_segments(rig);
	pair = pair_with_segments(rig, most, 0);
	for (int count = 2; count <= most; count++) {
		uint64_t all = UINT64_MAX >> (64 - count), first = 1, last = all ^ all >> 1;

		transfer_sparsely(pair, count, first, last);
		transfer_sparsely(pair, count, last, first);
		transfer_sparsely(pair, count, all ^ first, all ^ last);
		transfer_sparsely(pair, count, (random_u64() & all) ?: all,
				  (random_u64() & all) ?: all);
		transfer_sparsely(pair, count, 0, last);
	}
}

static void short_message_in_long_receive(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message msg;

	message_init(&msg, pair, rig->opcode);
	segments_add(&msg.local, pair.from->buffer, 0, 13);
	segments_add(&msg.remote, pair.to->buffer, 5, 9000);
	transfer(&msg, 1);
}

/* Inline data is taken during the post, and needs no key. */
static void inline_data(struct rig *rig)
{
	struct endpoint_config config = { .send_sge = MIN(rig->device.max_sge, 2) };
	struct pair pair;

	config.inline_data = inline_capacity(rig, 60);
	pair = pair_open(rig, &config);

	for (uint32_t length = 1; length <= config.inline_data; length++) {
		struct region *source = pair.from->buffer;
		uint32_t head = config.send_sge > 1 ? length / 3 : 0;
		struct message msg;

		doing("%u bytes", length);
		message_init(&msg, pair, rig->opcode);
		msg.wr.send_flags |= IBV_SEND_INLINE;
		segments_add(&msg.local, source, 1, head);
		segments_add(&msg.local, source, 101, length - head);
		segments_add(&msg.remote, pair.to->buffer, 0, pair_headroom(pair) + length);
		for (int i = 0; i < msg.local.count; i++)
			msg.local.sge[i].lkey = 0;

		messages_post(&msg, 1);
		memset(source->mem, 0, 256);
		message_expect_sent(&msg);
		memcpy(source->mem, source->expected, 256);

		msg.wr.send_flags &= ~IBV_SEND_SIGNALED;
		messages_finish(&msg, 1);
	}
}

/* Inline requests of every length, in a list with others that overwrite their slots in turn. */
static void inline_among_others(struct rig *rig)
{
	struct endpoint_config config = { .inline_data = inline_capacity(rig, 200) };
	struct pair pair = pair_open(rig, &config);
	uint32_t longest = pair_clamp(pair, pair.from->cap.max_inline_data);
	const size_t slot = DEFAULT_BUFFER / DEFAULT_DEPTH;
	struct message *msgs = zalloc(DEFAULT_DEPTH, sizeof(*msgs));

	for (uint32_t length = 0; length <= longest;) {
		doing("from %u bytes", length);
		for (int i = 0; i < DEFAULT_DEPTH; i++) {
			bool inlined = length <= longest && random_between(0, 3);

			message_init_at(&msgs[i], pair, rig->opcode, i * slot, i * slot,
					inlined ? length++ : 100);
			msgs[i].wr.send_flags |= inlined ? IBV_SEND_INLINE : 0;
		}
		transfer(msgs, DEFAULT_DEPTH);
	}
}

static void transfer_atomic(struct pair pair, enum ibv_wr_opcode opcode, uint64_t before,
			    uint64_t compare_add)
{
	struct region *target = pair.to->buffer;
	struct message msg;

	doing("%#" PRIx64 " with operand %#" PRIx64, before, compare_add);
	memcpy(target->mem + ATOMIC_SIZE, &before, ATOMIC_SIZE);
	region_accept(target, ATOMIC_SIZE, ATOMIC_SIZE);

	message_init_at(&msg, pair, opcode, 3 * ATOMIC_SIZE, ATOMIC_SIZE, ATOMIC_SIZE);
	msg.wr.wr.atomic.compare_add = compare_add;
	transfer(&msg, 1);
}

/* Carries through every byte, and comparisons that fail by one bit in either half. */
static void atomic_values(struct rig *rig)
{
	static const uint64_t values[] = {
		0, 1, 0xff, 0xffffffff, 0x100000001, 0x8000000000000000, UINT64_MAX,
	};
	struct pair pair = pair_open(rig, NULL);

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		for (size_t j = 0; j < ARRAY_SIZE(values); j++)
			transfer_atomic(pair, rig->opcode, values[i], values[j]);
}

/* Each ticket must be drawn exactly once, whichever QP gets it. */
static void atomic_contention(struct rig *rig)
{
	struct region *counter = region_create(rig->pd, ATOMIC_SIZE, rig_full_access(rig));
	struct message *msgs[CONTENDERS];
	bool drawn[CONTENDERS * TICKETS_EACH] = {};

	memset(counter->mem, 0, ATOMIC_SIZE);
	for (int qp = 0; qp < CONTENDERS; qp++) {
		msgs[qp] = messages_create(pair_open(rig, NULL), TICKETS_EACH, ATOMIC_SIZE);
		for (struct message *msg = msgs[qp]; msg < msgs[qp] + TICKETS_EACH; msg++) {
			msg->wr.wr.atomic.compare_add = 1;
			msg->remote.count = 0;
			segments_add(&msg->remote, counter, 0, ATOMIC_SIZE);
		}
	}
	for (int qp = 0; qp < CONTENDERS; qp++)
		messages_send(msgs[qp], TICKETS_EACH);

	for (int qp = 0; qp < CONTENDERS; qp++) {
		for (struct message *msg = msgs[qp]; msg < msgs[qp] + TICKETS_EACH; msg++) {
			uint64_t ticket;

			message_expect_sent(msg);
			ticket = *(uint64_t *)(uintptr_t)msg->local.sge[0].addr;
			check(ticket < ARRAY_SIZE(drawn) && !drawn[ticket]);
			drawn[ticket] = true;
		}
	}
	check_eq(*(uint64_t *)counter->mem, ARRAY_SIZE(drawn));
}

/* Without the fence, the write could send the buffer before the read has filled it. */
static void fence(struct rig *rig)
{
	const int size = DEFAULT_BUFFER / 2;
	struct pair pair = pair_open(rig, NULL);
	struct message msgs[2];

	for (int listed = 0; listed <= 1; listed++) {
		doing("%s", listed ? "in one post" : "in two posts");
		message_init_at(&msgs[0], pair, IBV_WR_RDMA_READ, 0, 0, size);
		message_init_at(&msgs[1], pair, IBV_WR_RDMA_WRITE, size - 64, size, 64);
		msgs[1].wr.send_flags |= IBV_SEND_FENCE;
		msgs[1].keep_source = true;

		messages_send(msgs, listed ? 2 : 1);
		if (!listed)
			messages_send(&msgs[1], 1);
		messages_finish(msgs, 2);
	}
}

/* Each request passes on what the one before it fetched, and none is waited for but the last. */
static void chain_of_fences(struct rig *rig)
{
	struct pair pair = pair_open(rig, NULL);
	struct message *msgs = zalloc(DEFAULT_DEPTH, sizeof(*msgs));
	uint32_t length = opcode_is_atomic(rig->opcode) ? ATOMIC_SIZE : 3000;

	for (int i = 0; i < DEFAULT_DEPTH; i++) {
		message_init_at(&msgs[i], pair, i % 2 ? IBV_WR_RDMA_WRITE : rig->opcode,
				i / 2 * length, (i + 1) / 2 * length, length);
		msgs[i].wr.send_flags = i % 2 ? IBV_SEND_FENCE : 0;
		msgs[i].keep_source = true;
	}
	msgs[DEFAULT_DEPTH - 1].wr.send_flags |= IBV_SEND_SIGNALED;
	transfer(msgs, DEFAULT_DEPTH);
}

static void both_ways(struct rig *rig)
{
	const int size = DEFAULT_BUFFER / 2 - GRH_SIZE;
	struct pair pair = pair_open(rig, NULL);
	uint32_t length = pair_clamp(pair, size);
	struct message msgs[2];

	message_init_at(&msgs[0], pair, rig->opcode, 0, DEFAULT_BUFFER / 2, length);
	message_init_at(&msgs[1], pair_reversed(pair), rig->opcode, 0, DEFAULT_BUFFER / 2, length);
	messages_post(&msgs[0], 1);
	messages_post(&msgs[1], 1);
	messages_finish(msgs, 2);
}

static void global_route(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct ibv_ah_attr back;
	struct message msg;
	struct route route;

	pair.from->attr.ah_attr.is_global = 1;
	pair.to->attr.ah_attr.is_global = 1;
	pair_connect(pair);
	message_init_at(&msg, pair, rig->opcode, 0, 0, pair_clamp(pair, 5000));
	transfer(&msg, 1);
	if (rig->type != IBV_QPT_UD)
		return;

	/* The header in the receive buffer must be good enough to answer by. */
	route = route_read(rig, pair.to->buffer->mem, &msg.received);
	check(!memcmp(&route.source, &rig->gid, sizeof(rig->gid)));
	check_ok(ibv_init_ah_from_wc(rig->context, pair.to->rig->port_num, &msg.received,
				     (struct ibv_grh *)pair.to->buffer->mem, &back));
	check(!memcmp(&back.grh.dgid, &rig->gid, sizeof(rig->gid)));
	pair.to->ah = ah_create(rig->pd, &back);
	pair_exercise(pair_reversed(pair));
}

static void local_route(struct rig *rig)
{
	struct message *msg;

	if (rig_is_roce(rig))
		skip("RoCE has no local routes");

	msg = messages_create(pair_open(rig, NULL), 1, 100);
	transfer(msg, 1);
	check(!(msg->received.wc_flags & IBV_WC_GRH));
	check_eq(msg->received.slid, rig->port.lid);
	check_eq(msg->received.sl, 0);
	check_eq(msg->received.dlid_path_bits, 0);
}

static const struct test_case cases[] = {
	CASE_FOR(sizes, DATA_VARIANTS | IMMEDIATES),
	CASE_FOR(empty, DATA_VARIANTS | IMMEDIATES),
	CASE_FOR(offsets, DATA_VARIANTS),
	CASE_FOR(large, RC_SEND | RC_WRITE | RC_READ),
	CASE_FOR(path_mtus, RC_SEND | RC_READ | UC_WRITE),
	CASE_FOR(scatter_gather, DATA_VARIANTS),
	CASE_FOR(every_number_of_segments, DATA_VARIANTS),
	CASE_FOR(empty_segments, RC_SEND | RC_WRITE | RC_READ | UD_SEND),
	CASE_FOR(short_message_in_long_receive, SENDS),
	CASE_FOR(inline_data, SENDS | WRITES | RC_SEND_IMM),
	CASE_FOR(inline_among_others, SENDS | RC_WRITE | RC_WRITE_IMM),
	CASE_FOR(atomic_values, ATOMICS),
	CASE_FOR(atomic_contention, RC_FETCH_ADD),
	CASE(fence),
	CASE_FOR(chain_of_fences, RC_READ | ATOMICS),
	CASE_FOR(both_ways, SENDS | RC_WRITE | RC_READ),
	CASE_FOR(global_route, TRANSPORTS | RC_READ),
	CASE_FOR(local_route, UD_SEND),
	{},
};

const struct test_program program = {
	.purpose = "Every operation on every transport, at awkward sizes and offsets.",
	.cases = cases,
};
