// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The mthca ABI has the program name the memory of its queues by keys and
 * indexes.  weft_arbel guarantees that these reach only the caller's own
 * objects, and that a refused command leaves nothing behind.
 */
#include <sys/mman.h>

#include "message.h"
#include "raw.h"
#include "runner.h"

#define COMPLETION_EQ_SIZE 1024
#define CONTEXT_QUEUES 16384

/* A description to corrupt, and the valid one that it began as. */
struct trial {
	struct queue queue;
	struct queue valid;
};

static struct trial trial_begin(struct raw_context *context, enum kind kind)
{
	struct queue queue = queue_describe(context, kind);

	doing("%s", kind_names[kind]);
	return (struct trial){ queue, queue };
}

/* That the valid queue can then be made shows that no record or reference was kept. */
static void expect_refused(struct trial *trial, int err)
{
	long pinned = pinned_kib();

	check_err(queue_create(&trial->queue), err);
	check_eq(pinned_kib(), pinned);

	check_ok(queue_create(&trial->valid));
	queue_destroy(&trial->valid);
	check_eq(pinned_kib(), pinned);
	trial->queue = trial->valid;
}

static void trial_end(struct trial *trial)
{
	check_ok(raw_mr_destroy(trial->valid.context, trial->valid.buffer));
}

/* Corrupt each kind of queue in turn. */
static void refuse_each_kind(struct rig *rig, void (*corrupt)(struct queue *queue, struct rig *rig),
			     int err)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		corrupt(&trial.queue, rig);
		expect_refused(&trial, err);
		trial_end(&trial);
	}
}

static struct raw_mr buffer_create(struct raw_context *context, struct raw_pd pd, size_t length)
{
	return raw_mr_create(context, pd, length, 0, IBV_ACCESS_LOCAL_WRITE);
}

static void context_reply(struct rig *rig)
{
	struct mthca_alloc_ucontext_resp info = raw_open(rig)->info;

	/* The provider divides its QP table into 256 parts by shifting. */
	check(powerof2(info.qp_tab_size) && info.qp_tab_size >= 256);
	check(info.qp_tab_size >= (uint32_t)rig->device.max_qp);
	check(info.uarc_size % DOORBELL_PAGE_SIZE == 0 && info.uarc_size >= 4 * DOORBELL_PAGE_SIZE);
}

static void use_stale_key(struct queue *queue, struct rig *rig)
{
	queue->buffer = buffer_create(queue->context, queue->pd, QUEUE_BYTES);
	check_ok(raw_mr_destroy(queue->context, queue->buffer));
}

static void use_wrong_tag(struct queue *queue, struct rig *rig)
{
	queue->buffer.lkey = ibv_inc_rkey(queue->buffer.lkey);
}

static void use_key_zero(struct queue *queue, struct rig *rig)
{
	queue->buffer.lkey = 0;
}

static void use_key_of_all_ones(struct queue *queue, struct rig *rig)
{
	queue->buffer.lkey = UINT32_MAX;
}

static void buffer_key_names_no_region(struct rig *rig)
{
	refuse_each_kind(rig, use_stale_key, EINVAL);
	refuse_each_kind(rig, use_wrong_tag, EINVAL);
	refuse_each_kind(rig, use_key_zero, EINVAL);
	refuse_each_kind(rig, use_key_of_all_ones, EINVAL);
}

/* A CQ names its PD by number, so for a CQ the two even fit together. */
static void use_other_context(struct queue *queue, struct rig *rig)
{
	struct raw_context *other = raw_open(rig);

	queue->buffer = buffer_create(other, other->pd, QUEUE_BYTES);
	queue->pd.number = other->pd.number;
}

static void buffer_of_another_context(struct rig *rig)
{
	refuse_each_kind(rig, use_other_context, EINVAL);
}

static void use_other_pd(struct queue *queue, struct rig *rig)
{
	queue->buffer = buffer_create(queue->context, raw_pd_create(queue->context), QUEUE_BYTES);
}

static void buffer_in_another_pd(struct rig *rig)
{
	refuse_each_kind(rig, use_other_pd, EINVAL);
}

static void use_nonzero_iova(struct queue *queue, struct rig *rig)
{
	queue->buffer = raw_mr_create(queue->context, queue->pd, 2 * QUEUE_BYTES, page_size(),
				      IBV_ACCESS_LOCAL_WRITE);
}

static void buffer_not_at_iova_zero(struct rig *rig)
{
	refuse_each_kind(rig, use_nonzero_iova, EINVAL);
}

static void use_short_buffer(struct queue *queue, struct rig *rig)
{
	queue->buffer = buffer_create(queue->context, queue->pd, QUEUE_BYTES - 1);
}

static void buffer_one_byte_short(struct rig *rig)
{
	refuse_each_kind(rig, use_short_buffer, EINVAL);
}

/* The device writes a CQ, but only reads a work queue. */
static void buffer_without_local_write(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		trial.queue.buffer = raw_mr_create(context, context->pd, QUEUE_BYTES, 0, 0);
		if (kind == KIND_CQ)
			expect_refused(&trial, EINVAL);
		else
			check_ok(queue_create(&trial.queue));
	}
}

static void cq_names_the_wrong_pd(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	const uint32_t numbers[] = { raw_open(rig)->pd.number, 0, UINT32_MAX,
				     context->pd.number | 1U << 24 };
	struct trial trial = trial_begin(context, KIND_CQ);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		doing("PD number %#x", numbers[i]);
		trial.queue.pd.number = numbers[i];
		expect_refused(&trial, EINVAL);
	}
}

static void buffer_in_use_stays_registered(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		check_ok(queue_create(&trial.queue));
		check_err(raw_mr_destroy(context, trial.queue.buffer), EBUSY);
		check_err(raw_mr_destroy(context, trial.queue.buffer), EBUSY);
		check_err(raw_mr_set_access(context, trial.queue.buffer, 0), EBUSY);
		queue_destroy(&trial.queue);

		/* The driver goes by the rights that it has now, and only a CQ needs any. */
		check_ok(raw_mr_set_access(context, trial.queue.buffer, 0));
		if (kind == KIND_CQ)
			check_err(queue_create(&trial.queue), EINVAL);
		trial_end(&trial);
	}
}

static void resize_checks_the_new_buffer(struct rig *rig)
{
	const int bytes = 2 * QUEUE_BYTES;
	struct raw_context *context = raw_open(rig), *other = raw_open(rig);
	struct queue cq = queue_describe(context, KIND_CQ);
	struct raw_mr good = buffer_create(context, cq.pd, bytes);
	const struct raw_mr bad[] = {
		buffer_create(context, cq.pd, bytes - 1),
		buffer_create(context, raw_pd_create(context), bytes),
		raw_mr_create(context, cq.pd, bytes, 0, 0),
		raw_mr_create(context, cq.pd, 2 * bytes, page_size(), IBV_ACCESS_LOCAL_WRITE),
	};

	check_ok(queue_create(&cq));
	check_err(queue_resize(&cq, buffer_create(other, other->pd, bytes), bytes), EINVAL);
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		doing("bad buffer %zu", i);
		check_err(queue_resize(&cq, bad[i], bytes), EINVAL);
		check_ok(raw_mr_destroy(context, bad[i]));
	}

	doing("short input");
	cq.flaws.input_missing = sizeof(struct mthca_resize_cq);
	check_err(queue_resize(&cq, good, bytes), EINVAL);
	cq.flaws.input_missing = 0;
	check_err(raw_mr_destroy(context, cq.buffer), EBUSY);

	doing("the hold moves to the new buffer");
	check_ok(queue_resize(&cq, good, bytes));
	check_ok(raw_mr_destroy(context, cq.buffer));
	check_err(raw_mr_destroy(context, good), EBUSY);
}

/* Corrupt each record of each kind of queue in turn. */
static void refuse_each_record(struct raw_context *context, struct record bad, int err)
{
	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		for (int i = 0; i < queue_records(&trial.queue); i++) {
			doing("%s with record %d at index %#x of page %#" PRIxPTR, kind_names[kind],
			      i, bad.index, bad.page);
			trial.queue.record[i] = bad;
			expect_refused(&trial, err);
		}
		trial_end(&trial);
	}
}

static void record_past_the_table(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	const uint32_t indexes[] = { context->records, context->records + 1, 1U << 31, UINT32_MAX };
	uintptr_t page = (uintptr_t)map_pages(DOORBELL_PAGE_SIZE);

	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
		refuse_each_record(context, (struct record){ indexes[i], page }, EINVAL);
}

static void last_record_of_the_table(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		trial.queue.record[0] = raw_record(context, context->records - 1);
		check_ok(queue_create(&trial.queue));
		queue_destroy(&trial.queue);
	}
}

static void record_of_another_queue(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue holder = queue_describe(context, kind);

		check_ok(queue_create(&holder));
		for (int i = 0; i < queue_records(&holder); i++)
			refuse_each_record(context, holder.record[i], EINVAL);

		/* The records are free again once their queue is gone. */
		queue_destroy(&holder);
		check_ok(queue_create(&holder));
	}
}

static void same_record_twice(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = KIND_CQ; kind <= KIND_QP; kind++) {
		struct trial trial = trial_begin(context, kind);

		trial.queue.record[1] = trial.queue.record[0];
		expect_refused(&trial, EINVAL);
	}
}

static void contexts_have_tables_of_their_own(struct rig *rig)
{
	struct queue first = queue_describe(raw_open(rig), KIND_QP);
	struct queue second = queue_describe(raw_open(rig), KIND_QP);

	check_eq(second.record[0].index, first.record[0].index);
	check_ok(queue_create(&first));
	check_ok(queue_create(&second));
}

static void record_page_unaligned(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct record record = raw_record(context, RECORDS_PER_PAGE);

	record.page += RECORD_SIZE;
	refuse_each_record(context, record, EINVAL);
}

static void record_page_differs_from_the_pinned_one(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct queue holder = queue_describe(context, KIND_SRQ);
	struct record moved = { RECORDS_PER_PAGE - 1, (uintptr_t)map_pages(DOORBELL_PAGE_SIZE) };

	check_ok(queue_create(&holder));
	refuse_each_record(context, moved, EINVAL);

	/* When the last record of a page has gone, another page may take its place. */
	queue_destroy(&holder);
	holder.record[0] = moved;
	check_ok(queue_create(&holder));
}

static void record_page_unmapped(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	/* Nothing is ever mapped this low, whereas a hole could be filled by the next mmap(). */
	refuse_each_record(context, (struct record){ RECORDS_PER_PAGE, DOORBELL_PAGE_SIZE },
			   EFAULT);
}

static void record_page_is_pinned_once(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct queue queues[KINDS];
	long pinned;

	for (enum kind kind = 0; kind < KINDS; kind++)
		queues[kind] = queue_describe(context, kind);
	pinned = pinned_kib();

	for (int round = 0; round < 3; round++) {
		for (enum kind kind = 0; kind < KINDS; kind++) {
			check_ok(queue_create(&queues[kind]));
			check_eq(pinned_kib() - pinned, page_size() / 1024);
		}
		for (enum kind kind = 0; kind < KINDS; kind++) {
			check_eq(pinned_kib() - pinned, page_size() / 1024);
			queue_destroy(&queues[kind]);
		}
		check_eq(pinned_kib(), pinned);
	}
}

/*
 * The core writes its part of a reply when the queue exists, and may keep
 * the queue if that fails.  Closing the context must then release everything.
 */
static void core_reply_unwritable(struct rig *rig)
{
	long pinned = pinned_kib();

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(raw_open(rig), kind);

		trial.queue.flaws.core_reply_unwritable = true;
		check_err(queue_create(&trial.queue), EFAULT);
		release(trial.queue.context);
		check_eq(pinned_kib(), pinned);
	}
}

/* The driver has no reply of its own for a QP. */
static void driver_reply_unwritable(struct rig *rig)
{
	static const enum kind kinds[] = { KIND_CQ, KIND_SRQ };
	struct raw_context *context = raw_open(rig);

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		struct trial trial = trial_begin(context, kinds[i]);

		trial.queue.flaws.driver_reply_unwritable = true;
		expect_refused(&trial, EFAULT);
		trial_end(&trial);
	}
}

static void short_input(struct rig *rig)
{
	static const size_t sizes[KINDS] = {
		sizeof(struct mthca_create_cq),
		sizeof(struct mthca_create_qp),
		sizeof(struct mthca_create_srq),
	};
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct trial trial = trial_begin(context, kind);

		for (size_t missing = 4; missing <= sizes[kind]; missing += 4) {
			doing("%s with %zu bytes missing", kind_names[kind], missing);
			trial.queue.flaws.input_missing = missing;
			expect_refused(&trial, EINVAL);
		}
	}
}

/* The core's order of destruction must get past the regions that queues still hold. */
static void close_with_queues_open(struct rig *rig)
{
	long pinned = pinned_kib();
	struct raw_context *context = raw_open(rig);

	for (enum kind kind = 0; kind < KINDS; kind++) {
		struct queue queue = queue_describe(context, kind);

		check_ok(queue_create(&queue));
	}
	check(pinned_kib() > pinned);
	release(context);
	check_eq(pinned_kib(), pinned);
}

static void mmap_takes_one_shared_page(struct rig *rig)
{
	int fd = raw_open(rig)->fd;

	check_ok(try_mmap(fd, 1, MAP_SHARED, 0));
	check_err(try_mmap(fd, 1, MAP_SHARED, 1), EINVAL);
	check_err(try_mmap(fd, 1, MAP_SHARED, 1ULL << 32), EINVAL);
	check_err(try_mmap(fd, 2, MAP_SHARED, 0), EINVAL);
	check_err(try_mmap(fd, 1, MAP_PRIVATE, 0), EINVAL);
	check_ok(try_mmap(fd, 1, MAP_SHARED, 0));

	doing("before there is a context");
	check_err(try_mmap(uverbs_open(rig), 1, MAP_SHARED, 0), EINVAL);
}

static void no_more_reads_than_agreed(struct rig *rig)
{
	struct pair pair = pair_create(rig, NULL);
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	require_driver(rig, "weft_arbel");
	pair.from->attr.max_rd_atomic = 3;
	pair_connect(pair);
	check_ok(ibv_query_qp(pair.from->qp, &attr, IBV_QP_MAX_QP_RD_ATOMIC, &init));
	check_eq(attr.max_rd_atomic, 2);
}

static void zero_based_region_needs_iova_zero(struct rig *rig)
{
	void *page = map_pages(page_size());

	require_driver(rig, "weft_arbel");
	check(!try_mr_create(rig->pd, page, page_size(), page_size(), IBV_ACCESS_ZERO_BASED));
	check_eq(errno, EOPNOTSUPP);
	check_ptr(try_mr_create(rig->pd, page, page_size(), 0, IBV_ACCESS_ZERO_BASED));
}

/* The ABI does not say which EQ a CQ got, so this fills those of all the vectors. */
static void cq_beyond_the_vectors_has_events(struct rig *rig)
{
	int crowd = rig->context->num_comp_vectors * COMPLETION_EQ_SIZE;
	struct endpoint_config config = {};
	struct message *msg;

	require_driver(rig, "weft_arbel");
	if (crowd >= CONTEXT_QUEUES)
		skip("one context cannot fill so many vectors");
	while (crowd--)
		check_ptr(try_cq_create(rig, 1, NULL, 0));
	config.send_cq = check_ptr(try_cq_create(rig, DEFAULT_DEPTH, channel_create(rig), 0));
	msg = messages_create(pair_join(endpoint_create(rig, &config), endpoint_create(rig, NULL)),
			      1, 100);

	/* The second needs the EQ to have been armed again. */
	for (int event = 0; event < 2; event++) {
		check_ok(ibv_req_notify_cq(config.send_cq, 0));
		messages_post(msg, 1);
		cq_expect_event(config.send_cq);
		messages_finish(msg, 1);
	}
}

static const struct test_case cases[] = {
	CASE(no_more_reads_than_agreed),
	CASE(zero_based_region_needs_iova_zero),
	CASE(context_reply),
	CASE(buffer_key_names_no_region),
	CASE(buffer_of_another_context),
	CASE(buffer_in_another_pd),
	CASE(buffer_not_at_iova_zero),
	CASE(buffer_one_byte_short),
	CASE(buffer_without_local_write),
	CASE(cq_names_the_wrong_pd),
	CASE(buffer_in_use_stays_registered),
	CASE(resize_checks_the_new_buffer),
	CASE(record_past_the_table),
	CASE(last_record_of_the_table),
	CASE(record_of_another_queue),
	CASE(same_record_twice),
	CASE(contexts_have_tables_of_their_own),
	CASE(record_page_unaligned),
	CASE(record_page_differs_from_the_pinned_one),
	CASE(record_page_unmapped),
	CASE(record_page_is_pinned_once),
	CASE(core_reply_unwritable),
	CASE(driver_reply_unwritable),
	CASE(short_input),
	CASE(close_with_queues_open),
	CASE(mmap_takes_one_shared_page),
	CASE(cq_beyond_the_vectors_has_events),
	{},
};

const struct test_program program = {
	.purpose = "What weft_arbel guarantees about the input of the mthca uverbs ABI.",
	.cases = cases,
};
