// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Carrying out one request. There are no packets: each step checks the whole request at both
 * ends, so that it notices a region that has gone, and then moves a burst between the two guests.
 */
#include "models/cdma/engine.h"

#define BURST 16384

/* A request, and what it has been found to name. */
struct plan {
	struct engine *local;
	struct engine *remote;
	/* The JFS there that a verbs request goes through. */
	struct jfs *responder;
	const struct cdma_sqe *sqe;
	u32 opcode;
	const struct cdma_sge *sges;
	u32 sge_count;
	u64 length;
	u64 address;

	const struct mapped_region *sge_regions[CDMA_MAX_WRITE_SGES];
	const struct mapped_region *target;
	const struct mapped_region *notify;
};

static bool is_atomic(const struct plan *plan)
{
	return plan->opcode == CDMA_OP_CAS || plan->opcode == CDMA_OP_FAA;
}

static bool is_write(const struct plan *plan)
{
	return plan->opcode == CDMA_OP_WRITE || plan->opcode == CDMA_OP_WRITE_NOTIFY;
}

static enum cdma_status parse(struct plan *plan)
{
	const struct cdma_sqe *sqe = plan->sqe;
	u32 most;

	plan->opcode = field_of(sqe->header.operation, CDMA_SQE_OPCODE);
	plan->address = le64toh(sqe->header.remote_address);
	plan->sge_count = field_of(sqe->header.path, CDMA_SQE_SGE_COUNT);
	plan->sges = sqe->sges;
	if (field_of(sqe->header.control, CDMA_SQE_INLINE))
		return CDMA_UNSUPPORTED_OPCODE;

	switch (plan->opcode) {
	case CDMA_OP_NOP:
		return CDMA_SUCCESS;
	case CDMA_OP_WRITE:
		most = CDMA_MAX_WRITE_SGES;
		break;
	case CDMA_OP_WRITE_NOTIFY:
		most = CDMA_MAX_NOTIFY_SGES;
		plan->sges = sqe->notify.sges;
		break;
	case CDMA_OP_READ:
		most = CDMA_MAX_READ_SGES;
		break;
	case CDMA_OP_CAS:
	case CDMA_OP_FAA:
		most = 1;
		break;
	default:
		return CDMA_UNSUPPORTED_OPCODE;
	}

	if (plan->sge_count > most)
		return CDMA_LOCAL_LENGTH;
	for (u32 i = 0; i < plan->sge_count; i++)
		plan->length += le32toh(plan->sges[i].length);
	if (is_atomic(plan) && plan->length != sizeof(u32) && plan->length != sizeof(u64) &&
	    (plan->length != CDMA_MAX_ATOMIC_SIZE || plan->opcode != CDMA_OP_CAS))
		return CDMA_LOCAL_LENGTH;
	return plan->length > CDMA_MAX_MESSAGE ? CDMA_LOCAL_LENGTH : CDMA_SUCCESS;
}

static enum cdma_status check_local(const struct jfs *jfs, struct plan *plan)
{
	const struct cdma_sqe_header *header = &plan->sqe->header;

	if (!jfs->verbs && (field_of(header->path, CDMA_SQE_TPN) != le32toh(jfs->context.tpn) ||
			    header->remote_eid[0] != jfs->context.remote_eid))
		return CDMA_LOCAL_ACCESS;

	for (u32 i = 0; i < plan->sge_count; i++) {
		struct access_request access = {
			.right = is_write(plan) ? CDMA_REGION_LOCAL_READ : CDMA_REGION_LOCAL_WRITE,
			.tid = le32toh(plan->sges[i].tid),
			.domain = le32toh(jfs->context.domain),
			.address = le64toh(plan->sges[i].address),
			.length = le32toh(plan->sges[i].length),
		};

		plan->sge_regions[i] = cdma_find_region(plan->local, &access);
		if (access.length && !plan->sge_regions[i])
			return CDMA_LOCAL_ACCESS;
	}
	return CDMA_SUCCESS;
}

static u32 remote_right(const struct plan *plan)
{
	if (is_atomic(plan))
		return CDMA_REGION_REMOTE_ATOMIC;
	return is_write(plan) ? CDMA_REGION_REMOTE_WRITE : CDMA_REGION_REMOTE_READ;
}

/* Returns the JFS of @remote that is connected to @jfs and still works, or NULL. */
static struct jfs *find_responder(const struct jfs *jfs, struct engine *remote)
{
	u32 number = le32toh(jfs->context.peer);
	struct jfs *peer = number < ENGINE_JFSS ? remote->jfss[number] : NULL;

	if (!peer || !peer->verbs || peer->state != CDMA_JFS_READY ||
	    le32toh(peer->context.remote_eid) != jfs->engine->eid ||
	    le32toh(peer->context.peer) != jfs->number)
		return NULL;
	return peer;
}

static enum cdma_status check_remote(struct plan *plan)
{
	const struct jfs *responder = plan->responder;
	u32 domain = responder ? le32toh(responder->context.domain) : 0;
	const struct cdma_sqe *sqe = plan->sqe;
	bool notifies = plan->opcode == CDMA_OP_WRITE_NOTIFY;
	bool has_token = field_of(sqe->header.control, CDMA_SQE_TOKEN_VALID);
	struct access_request payload = {
		.right = remote_right(plan),
		.tid = le32toh(sqe->header.remote_tid),
		.token = has_token ? le32toh(sqe->header.token) : 0,
		.address = plan->address,
		.length = plan->length,
		.domain = domain,
		.verbs = responder,
	};
	struct access_request word = {
		.right = CDMA_REGION_REMOTE_WRITE,
		.tid = le32toh(sqe->notify.tid),
		.token = le32toh(sqe->notify.token),
		.address = le64toh(sqe->notify.address),
		.length = sizeof(sqe->notify.value),
		.domain = domain,
		.verbs = responder,
	};

	if (responder && !(field_of(responder->context.flags, CDMA_JFS_RIGHTS) & payload.right))
		return CDMA_REMOTE_UNSUPPORTED;
	if ((is_atomic(plan) && payload.address % payload.length) ||
	    (notifies && word.address % word.length))
		return CDMA_REMOTE_UNSUPPORTED;

	plan->target = cdma_find_region(plan->remote, &payload);
	plan->notify = notifies ? cdma_find_region(plan->remote, &word) : NULL;
	if ((payload.length && !plan->target) || (notifies && !plan->notify))
		return CDMA_REMOTE_ACCESS;
	return CDMA_SUCCESS;
}

/* Copies @len bytes, from @offset in the request's SGEs, to @buf or from it. */
static enum cdma_status copy_local(const struct plan *plan, u32 offset, u8 *buf, u32 len)
{
	for (u32 i = 0; len; i++) {
		u32 length = le32toh(plan->sges[i].length), skipped = min(offset, length);
		u32 part = min(len, length - skipped);

		if (part && !cdma_region_copy(plan->local, plan->sge_regions[i],
					      le64toh(plan->sges[i].address) + skipped, buf, part,
					      !is_write(plan), "an SGE"))
			return CDMA_LOCAL_ACCESS;
		offset -= skipped;
		buf += part;
		len -= part;
	}
	return CDMA_SUCCESS;
}

static enum cdma_status copy_remote(const struct plan *plan, u32 offset, u8 *buf, u32 len,
				    bool write)
{
	if (len && !cdma_region_copy(plan->remote, plan->target, plan->address + offset, buf, len,
				     write, "a peer's payload"))
		return CDMA_REMOTE_ACCESS;
	(write ? plan->local : plan->remote)->device.meter.sent += len;
	(write ? plan->remote : plan->local)->device.meter.received += len;
	return CDMA_SUCCESS;
}

/* Stores an aligned value so that a program which polls for it never sees a part. */
static enum cdma_status store_whole(const struct plan *plan, const struct mapped_region *region,
				    u64 address, const void *value, size_t len)
{
	void *to = pci_dma_map(&plan->remote->pci, cdma_translate(region, address), true,
			       "a peer's word");
	u64 words[CDMA_MAX_ATOMIC_SIZE / sizeof(u64)];

	if (!to)
		return CDMA_REMOTE_ACCESS;
	memcpy(words, value, len);
	if (len == sizeof(u32))
		__atomic_store_n((u32 *)to, *(u32 *)words, __ATOMIC_RELEASE);
	for (size_t i = 0; i < len / sizeof(u64); i++)
		__atomic_store_n((u64 *)to + i, words[i], __ATOMIC_RELEASE);
	return CDMA_SUCCESS;
}

static enum cdma_status run_atomic(const struct plan *plan)
{
	const u8 *operands = plan->sqe->atomic.operands;
	enum cdma_status status;
	u8 old[CDMA_MAX_ATOMIC_SIZE];
	u32 width = plan->length;

	status = copy_remote(plan, 0, old, width, false);
	if (status)
		return status;

	if (plan->opcode == CDMA_OP_FAA) {
		__le64 sum = 0, addend = 0;

		memcpy(&sum, old, width);
		memcpy(&addend, operands, width);
		sum = htole64(le64toh(sum) + le64toh(addend));
		status = store_whole(plan, plan->target, plan->address, &sum, width);
	} else if (!memcmp(old, operands + width, width)) {
		status = store_whole(plan, plan->target, plan->address, operands, width);
	}
	if (status)
		return status;
	return copy_local(plan, 0, old, width);
}

static enum cdma_status move(const struct plan *plan, struct job *job)
{
	const struct cdma_sqe_notify *notify = &plan->sqe->notify;
	u32 offset = job->moved, len = min(plan->length - offset, BURST);
	enum cdma_status status;
	u8 buf[BURST];

	job->moved += len;
	if (is_atomic(plan))
		return run_atomic(plan);
	if (!is_write(plan)) {
		status = copy_remote(plan, offset, buf, len, false);
		if (status)
			return status;
		return copy_local(plan, offset, buf, len);
	}

	status = copy_local(plan, offset, buf, len);
	if (status)
		return status;
	status = copy_remote(plan, offset, buf, len, true);
	if (status || !plan->notify || job->moved < plan->length)
		return status;
	return store_whole(plan, plan->notify, le64toh(notify->address), &notify->value,
			   sizeof(notify->value));
}

static bool end(struct job *job, u16 status)
{
	job->status = status;
	job->ended = true;
	return true;
}

static bool ack_timed_out(struct jfs *jfs)
{
	u64 timeout_ms = CDMA_TIMEOUT_MS(field_of(jfs->context.setup, CDMA_JFS_TIMEOUT));

	if (!jfs->job.deadline)
		jfs->job.deadline = time_now() + timeout_ms * NSEC_PER_MSEC;
	return time_now() >= jfs->job.deadline;
}

bool cdma_request_step(struct jfs *jfs)
{
	struct job *job = &jfs->job;
	struct plan plan = { .local = jfs->engine, .sqe = &job->sqe };
	u16 status = jfs->engine->forced_status;

	jfs->engine->forced_status = 0;
	if (!status)
		status = parse(&plan);
	if (status || plan.opcode == CDMA_OP_NOP)
		return end(job, status);
	status = check_local(jfs, &plan);
	if (status)
		return end(job, status);

	plan.remote = cdma_reach(jfs->engine, le32toh(jfs->context.remote_eid));
	if (plan.remote && jfs->verbs)
		plan.responder = find_responder(jfs, plan.remote);
	if (!plan.remote || (jfs->verbs && !plan.responder))
		return ack_timed_out(jfs) && end(job, CDMA_ACK_TIMEOUT);
	job->deadline = 0;

	status = check_remote(&plan);
	if (status && plan.responder)
		cdma_sender_refused(plan.responder, status == CDMA_REMOTE_ACCESS ?
							    CDMA_QUEUE_ERROR_ACCESS :
							    CDMA_QUEUE_ERROR_REQUEST);
	if (!status)
		status = move(&plan, job);
	if (status || job->moved == plan.length)
		end(job, status);
	return true;
}
