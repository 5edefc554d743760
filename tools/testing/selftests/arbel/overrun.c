// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The provider arms a CQ only once for each event that it has read, so it needs one entry of an EQ.
 * A program that rings the doorbell itself can fill the EQ, which must not cost others an event.
 */
#include <endian.h>
#include <sys/mman.h>

#include "lab.h"
#include "message.h"
#include "raw.h"
#include "runner.h"

#define EQ_ENTRIES 1024
#define ARM_DOORBELL 0x20
#define ARM_NEXT 2
#define RECORD_CQ_ARM 2

static uint32_t *label_of(struct record record)
{
	return (uint32_t *)(record.page + record.index % RECORDS_PER_PAGE * RECORD_SIZE) + 1;
}

/* Each ring has a new sequence number, and a consumer index that says an entry is waiting. */
static void fill_event_queue(struct queue *cq, uint8_t *doorbells)
{
	uint32_t cqn = be32toh(*label_of(cq->record[1])) >> 8;

	*label_of(cq->record[0]) = htobe32(cqn << 8 | RECORD_CQ_ARM << 5);
	for (uint32_t i = 0; i < 2 * EQ_ENTRIES; i++) {
		uint64_t command = i % 4 << 28 | ARM_NEXT << 24 | cqn;

		__atomic_store_n((uint64_t *)(doorbells + ARM_DOORBELL),
				 htobe64(command << 32 | UINT32_MAX), __ATOMIC_SEQ_CST);
	}
}

static void full_queue_loses_no_event(struct rig *rig)
{
	struct queue storm = queue_describe(raw_open(rig), KIND_CQ);
	struct ibv_cq *cq = check_ptr(try_cq_create(rig, DEFAULT_DEPTH, channel_create(rig), 0));
	struct pair pair = pair_open(rig, &(struct endpoint_config){ .send_cq = cq });
	uint8_t *doorbells = mmap(NULL, page_size(), PROT_WRITE, MAP_SHARED, storm.context->fd, 0);

	check(doorbells != MAP_FAILED);
	check_ok(queue_create(&storm));

	/* The later rounds show that a made-up event leaves the sequence numbers in step. */
	for (int round = 0; round < 10; round++) {
		struct message *msg = messages_create(pair, 1, 100);

		doing("round %d", round);
		check_ok(ibv_req_notify_cq(cq, 0));
		if (!round) {
			lab_inject(rig, "mute", "1");
			fill_event_queue(&storm, doorbells);
		}
		messages_post(msg, 1);
		cq_expect_event(cq);
		messages_finish(msg, 1);
	}
	check(!rig_wait_event(rig, IBV_EVENT_DEVICE_FATAL, NULL, 0));
	check_ok(munmap(doorbells, page_size()));
}

static const struct test_case cases[] = {
	CASE(full_queue_loses_no_event),
	{},
};

const struct test_program program = {
	.purpose = "A program overruns a completion EQ of an Arbel in the lab.",
	.cases = cases,
};
