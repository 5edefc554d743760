// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Several JFSs on one JFC, beside a plain list of the completions that are due. Whatever is
 * posted, polled, restarted or detached, the JFC gives exactly that list, in order.
 */
#include "fake.h"

#define SENDERS 9
#define BLOCKS 64
#define MOST_ENTRIES 128

struct request {
	uint64_t wr_id;
	uint32_t start, end;
	uint32_t sges;
	uint32_t jfs;
};

struct sender {
	struct cdma_jfs jfs;
	/* Those that the program has not yet seen the end of; the device has done the first @done. */
	struct request requests[BLOCKS];
	uint32_t count, done;
	uint32_t next_block;
};

static struct sender senders[SENDERS];
static struct cdma_jfc jfc;
static struct fake_jfc fake;
static struct request due[MOST_ENTRIES];
static uint32_t due_count;
static uint64_t next_tag;

/* A little before one of the places where an index wraps. */
static uint32_t near_a_wrap(uint32_t size)
{
	static const uint32_t wraps[] = { 1 << 16, 1 << 22, 1U << 31, 0 };

	return wraps[random_between(0, ARRAY_SIZE(wraps) - 1)] - 2 * size * random_between(0, 2);
}

/* The low bits of the ids differ, and many share a bucket for a long time. */
static void sender_open(struct sender *sender)
{
	uint32_t id = random_between(0, 0xfff) << 8 | (sender - senders)
							      << random_between(0, 1) * 4;

	*sender = (struct sender){ .next_block = near_a_wrap(BLOCKS) };
	fake_jfs_open(&sender->jfs, id, BLOCKS, random_between(20, BLOCKS), sender->next_block);
	check_ok(cdma_jfc_attach(&jfc, &sender->jfs));
}

static void forget(struct sender *sender)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < due_count; i++)
		if (due[i].jfs != sender->jfs.id)
			due[kept++] = due[i];
	due_count = kept;
	sender->count = sender->done = sender->next_block = 0;
}

static void sender_close(struct sender *sender)
{
	cdma_jfc_detach(&jfc, &sender->jfs);
	forget(sender);
	cdma_jfs_destroy(&sender->jfs);
}

static void post(struct sender *sender, uint32_t sges)
{
	struct request request = { ++next_tag, sender->next_block, 0, sges, sender->jfs.id };
	uint32_t oldest = sender->count ? sender->requests->start : request.start;
	struct cdma_sqe sqe;
	bool fits;

	request.end = request.start + (48 + 16 * sges + 63) / 64;
	fits = request.end - oldest <= BLOCKS && sender->count < sender->jfs.max_requests;
	cdma_sqe_start(&sqe, CDMA_OP_WRITE, 0, (struct cdma_target){});
	for (uint32_t i = 0; i < sges; i++)
		cdma_sqe_add(&sqe, sqe.sges, 0, request.wr_id + i, 0);
	check_eq(cdma_jfs_push(&sender->jfs, &sqe, request.wr_id, sges), fits ? 0 : ENOMEM);
	if (!fits)
		return;

	cdma_jfs_ring(&sender->jfs);
	check_eq(fake_doorbell(&sender->jfs), request.end);
	sender->requests[sender->count++] = request;
	sender->next_block = request.end;
}

/* The device reads a request, which may lie across the end of the ring. */
static void execute(struct sender *sender, bool signalled)
{
	const struct request *request = &sender->requests[sender->done];

	if (sender->done == sender->count || !fake_room(&fake))
		return;
	check_eq(fake_word(&sender->jfs, request->start, 0) >> 31, !(request->start & BLOCKS));
	check_eq(fake_word(&sender->jfs, request->start, 2) >> 24, request->sges);
	for (uint32_t i = 0; i < request->sges; i++)
		check_eq(fake_word(&sender->jfs, request->start, 12 + 4 * i), request->wr_id + i);

	if (++sender->done == sender->count || signalled) {
		fake_complete(&fake, request->jfs, request->end - 1, 0);
		due[due_count++] = *request;
	}
}

static void compare(void *unused, int index, const struct cdma_completion *done)
{
	struct sender *sender = senders;
	uint32_t retired = 0;

	check((uint32_t)index < due_count);
	check_eq(done->wr_id, due[index].wr_id);
	check_eq(done->jfs, due[index].jfs);
	check_eq(done->kind, due[index].sges);
	check_eq(le32toh(done->cqe->length), due[index].end - 1);

	while (sender->jfs.id != done->jfs)
		sender++;
	while (sender->requests[retired++].wr_id != done->wr_id)
		continue;
	sender->count -= retired;
	sender->done -= retired;
	memmove(sender->requests, sender->requests + retired, sender->count * sizeof(*due));
}

static void poll_some(uint32_t most)
{
	uint32_t count = MIN(most, due_count);

	check_eq(cdma_jfc_poll(&jfc, most, NULL, compare), count);
	due_count -= count;
	memmove(due, due + count, due_count * sizeof(*due));
}

static void check_room(void)
{
	check_eq(fake_room(&fake), jfc.entries - due_count);
}

static void open_all(uint32_t count, uint32_t entries, uint32_t stride)
{
	jfc = (struct cdma_jfc){};
	fake_jfc_open(&fake, &jfc, entries, stride, near_a_wrap(entries));
	for (uint32_t i = 0; i < count; i++)
		sender_open(&senders[i]);
}

static void close_all(uint32_t count)
{
	poll_some(MOST_ENTRIES + 1);
	while (count--)
		sender_close(&senders[count]);
	cdma_jfc_destroy(&jfc);
}

static void restart(struct sender *sender)
{
	cdma_jfc_restart(&jfc, &sender->jfs);
	forget(sender);
}

static void complete_one(struct sender *sender)
{
	post(sender, 0);
	execute(sender, true);
}

/* Every number of pending entries at every place on two laps, of which none, some or all go. */
static void cleaning_every_arrangement(void)
{
	open_all(2, 64, 64);
	senders[0].jfs.max_requests = senders[1].jfs.max_requests = BLOCKS;
	for (uint32_t place = 0; place < 128; place++) {
		for (uint32_t round = 0; round < 3 * 65; round++) {
			uint32_t pending = round / 3, share = round % 3;

			while (fake.produced % 128 != place) {
				complete_one(&senders[0]);
				poll_some(1);
			}
			doing("%u pending from %u", pending, place);
			for (uint32_t i = 0; i < pending; i++)
				complete_one(&senders[random_between(0, 1) < share]);
			check_eq(due_count, pending);
			restart(&senders[1]);
			check_room();
			poll_some(65);
			check_room();
		}
	}
	close_all(2);
}

static void random_histories(void)
{
	for (int history = 0; history < 200; history++) {
		uint32_t count = random_between(1, SENDERS), polling = random_between(1, 12);

		open_all(count, 64 << random_between(0, 1), 64 << random_between(0, 1));
		for (int step = 0; step < 4000; step++) {
			struct sender *sender = &senders[random_between(0, count - 1)];
			uint32_t choice = random_between(0, 199);

			doing("history %d, step %d", history, step);
			if (choice == 0) {
				restart(sender);
			} else if (choice == 1) {
				sender_close(sender);
				sender_open(sender);
			} else if (choice < 2 + polling) {
				poll_some(random_between(1, 20));
			} else if (choice % 2) {
				post(sender, random_between(0, 1) ? 1 : random_between(0, 13));
			} else {
				execute(sender, random_between(0, 3));
			}
			check_room();
		}
		close_all(count);
	}
}

static const struct unit_test tests[] = {
	TEST(cleaning_every_arrangement, 1),
	TEST(random_histories, 1),
	{},
};
TEST_SUITE(tests);
