// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Running a JFS: its doorbells, reading its ring, its completions and its error states. */
#include "log.h"
#include "models/cdma/engine.h"

/* What one JFS does before the others, and the guests, get their turn. */
#define STEPS_AT_A_TIME 32

enum progress {
	PROGRESS_MADE,
	/* Until the next doorbell. */
	PROGRESS_IDLE,
	/* Something that gives no signal has to change first. */
	PROGRESS_BLOCKED,
};

static u16 outstanding(const struct jfs *jfs)
{
	return jfs->producer - jfs->consumer;
}

static void enter_error_state(struct jfs *jfs)
{
	if (jfs->state == CDMA_JFS_ERROR)
		return;
	jfs->state = CDMA_JFS_ERROR;
	jfs->left_to_flush = outstanding(jfs);
}

static void report(struct jfs *jfs, const char *why)
{
	if (jfs->error_reported)
		return;
	jfs->error_reported = true;
	log_line("%s: JFS %u: %s", jfs->engine->device.name, jfs->number, why);
	cdma_queue_error(jfs->engine, CDMA_QUEUE_ERROR_JFS, jfs->number, jfs);
}

/* Nothing from block @end on will be completed. */
static void give_up(struct jfs *jfs, u16 end, const char *why)
{
	jfs->broken = true;
	jfs->producer = end;
	enter_error_state(jfs);
	jfs->left_to_flush = min(jfs->left_to_flush, outstanding(jfs));
	report(jfs, why);
}

static bool read_block(struct jfs *jfs, u32 block)
{
	u64 address = jfs->address + (jfs->consumer + block) % jfs->blocks * CDMA_BLOCK_SIZE;

	return cdma_region_copy(jfs->engine, jfs->ring_region, address,
				(u8 *)&jfs->job.sqe + block * CDMA_BLOCK_SIZE, CDMA_BLOCK_SIZE,
				false, "an SQE");
}

/* Returns why there is no request to be had, or NULL. */
static const char *fetch(struct jfs *jfs)
{
	const struct cdma_sqe_header *header = &jfs->job.sqe.header;
	u32 blocks;

	if (!read_block(jfs, 0))
		return "its ring is out of reach";
	if (field_of(header->control, CDMA_SQE_OWNER) != !(jfs->consumer & jfs->blocks))
		return "a request has the wrong owner bit";

	blocks = cdma_sqe_blocks(field_of(header->operation, CDMA_SQE_OPCODE),
				 field_of(header->path, CDMA_SQE_SGE_COUNT));
	if (blocks > CDMA_MAX_BLOCKS)
		return "a request has too many blocks";
	if (blocks > outstanding(jfs))
		return "a request ends beyond the producer index";
	for (u32 block = 1; block < blocks; block++)
		if (!read_block(jfs, block))
			return "its ring is out of reach";
	jfs->job.blocks = blocks;
	return NULL;
}

/* Returns false if the JFC has no room yet. */
static bool write_cqe(struct jfs *jfs, u32 flags, u16 block, u32 length, bool solicited)
{
	struct cdma_cqe cqe = {
		.flags = htole32(flags),
		.source = htole32(FIELD_PREP(CDMA_CQE_JFS_LOW, jfs->number) | block),
		.remote = htole32(FIELD_PREP(CDMA_CQE_JFS_HIGH, jfs->number >> 16)),
		.tpn = jfs->context.tpn,
		.length = htole32(length),
		.user_data = { jfs->context.user_data[0], jfs->context.user_data[1] },
	};
	enum jfc_outcome outcome = cdma_jfc_add(jfs->engine, jfs->jfc, &cqe, solicited);

	if (outcome == JFC_LOST) {
		enter_error_state(jfs);
		report(jfs, "its JFC is in error");
	}
	return outcome != JFC_FULL;
}

static void after_failure(struct jfs *jfs)
{
	if (jfs->verbs) {
		enter_error_state(jfs);
	} else if (field_of(jfs->context.ring, CDMA_JFS_SUSPEND_ON_ERROR)) {
		jfs->state = CDMA_JFS_SUSPENDED;
		report(jfs, "suspended after a failed request");
	}
}

static enum progress complete(struct jfs *jfs)
{
	struct job *job = &jfs->job;
	u32 control = le32toh(job->sqe.header.control);
	bool failed = job->status != CDMA_SUCCESS;

	if ((failed || control & CDMA_SQE_SIGNALED) &&
	    !write_cqe(jfs, FIELD_PREP(CDMA_CQE_STATUS, job->status),
		       jfs->consumer + job->blocks - 1, failed ? 0 : job->moved,
		       control & CDMA_SQE_SOLICITED))
		return PROGRESS_BLOCKED;

	jfs->consumer += job->blocks;
	jfs->left_to_flush -= min(job->blocks, jfs->left_to_flush);
	if (failed && jfs->state == CDMA_JFS_READY)
		after_failure(jfs);
	*job = (struct job){};
	return PROGRESS_MADE;
}

static enum progress end_flush(struct jfs *jfs)
{
	u32 flags = FIELD_PREP(CDMA_CQE_STATUS, CDMA_FLUSHED) | CDMA_CQE_FLUSH_DONE;

	jfs->flush_done = jfs->verbs || write_cqe(jfs, flags, jfs->consumer, 0, false);
	return jfs->flush_done ? PROGRESS_MADE : PROGRESS_BLOCKED;
}

static enum progress step(struct jfs *jfs)
{
	struct job *job = &jfs->job;
	const char *fault;

	if (job->ended)
		return complete(jfs);
	if (jfs->state == CDMA_JFS_ERROR && !jfs->flush_done && !jfs->left_to_flush)
		return end_flush(jfs);
	if (!outstanding(jfs) || jfs->state == CDMA_JFS_SUSPENDED ||
	    (jfs->stalled && jfs->state == CDMA_JFS_READY))
		return PROGRESS_IDLE;

	fault = job->blocks ? NULL : fetch(jfs);
	if (fault) {
		give_up(jfs, jfs->consumer, fault);
		return PROGRESS_MADE;
	}

	if (jfs->state == CDMA_JFS_ERROR) {
		job->status = CDMA_FLUSHED;
		job->ended = true;
	} else if (!cdma_request_step(jfs)) {
		return PROGRESS_BLOCKED;
	}
	return job->ended ? complete(jfs) : PROGRESS_MADE;
}

static void advance(struct jfs *jfs, unsigned int steps)
{
	enum progress progress = engine_running(jfs->engine) ? PROGRESS_MADE : PROGRESS_BLOCKED;

	while (progress == PROGRESS_MADE && steps--)
		progress = step(jfs);

	if (progress == PROGRESS_MADE)
		work_queue(&jfs->work);
	else if (progress == PROGRESS_BLOCKED)
		timer_start(&jfs->retry, ENGINE_RETRY_NS);
}

static void run(struct work *work)
{
	advance(container_of(work, struct jfs, work), STEPS_AT_A_TIME);
}

static void retry(struct timer *timer)
{
	work_queue(&container_of(timer, struct jfs, retry)->work);
}

void cdma_sender_start(struct jfs *jfs)
{
	jfs->work.run = run;
	jfs->retry.expire = retry;
	if (jfs->state == CDMA_JFS_ERROR)
		cdma_sender_flush(jfs);
}

void cdma_sender_stop(struct jfs *jfs)
{
	work_cancel(&jfs->work);
	timer_stop(&jfs->retry);
}

/* Enters the error state, and writes the CQEs that fit before it returns. */
void cdma_sender_flush(struct jfs *jfs)
{
	enter_error_state(jfs);
	advance(jfs, UINT32_MAX);
}

/* As on RC, a target that has refused a request is of no further use, and its owner is told. */
void cdma_sender_refused(struct jfs *target, enum cdma_queue_error kind)
{
	enter_error_state(target);
	cdma_queue_error(target->engine, kind, target->number, target);
	work_queue(&target->work);
}

static void doorbell(struct jfs *jfs, u16 producer)
{
	u16 ahead = producer - jfs->consumer;

	if (jfs->broken)
		return;
	if (ahead < outstanding(jfs) || ahead > jfs->blocks)
		give_up(jfs, jfs->producer, "the producer index went back, or beyond the ring");
	else
		jfs->producer = producer;
	work_queue(&jfs->work);
}

/* A write to the JFS's page. */
void cdma_sender_write(struct jfs *jfs, u32 offset, const void *buf, size_t len)
{
	__le32 word;

	if (offset == CDMA_JFS_DOORBELL && len == sizeof(word)) {
		memcpy(&word, buf, len);
		doorbell(jfs, field_of(word, CDMA_JFS_INDEX));
	} else if (len && range_fits(offset, len, sizeof(jfs->window))) {
		memcpy(jfs->window + offset, buf, len);
		jfs->window_filled |= GENMASK_ULL(offset + len - 1, offset);
		if (jfs->window_filled != UINT64_MAX)
			return;
		jfs->window_filled = 0;
		memcpy(&word, jfs->window, sizeof(word));
		doorbell(jfs, field_of(word, CDMA_SQE_DIRECT_PI));
	}
}
