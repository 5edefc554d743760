// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/capability.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "abi_raw.h"

#define LENGTH 64
#define MIB (1 << 20)

static const enum cdma_opcode opcodes[] = { CDMA_OP_WRITE, CDMA_OP_WRITE_NOTIFY, CDMA_OP_READ,
					    CDMA_OP_CAS, CDMA_OP_FAA };

/* The target is a part of one page, so that a byte just outside it is pinned too. */
static struct raw_pair pair_within_a_page(struct rig *rig, uint32_t rights)
{
	struct raw_pair pair = { .queue = queue_open(raw_open(rig)) };
	uint8_t *page = map_pages(page_size());

	random_fill(page, page_size());
	pair.local = segment_open(pair.queue->raw, page_size());
	pair.remote = segment_describe(raw_open(rig), page + 4 * LENGTH, 4 * LENGTH);
	pair.remote->grant.rights = rights;
	segment_finish(pair.remote);
	return pair;
}

/* A request that changes memory if it is allowed. Its notify word ends the segment. */
static struct cdma_sqe effective(struct raw_pair pair, enum cdma_opcode opcode)
{
	const struct cdma_ummu_grant *grant = &pair.remote->grant;
	bool atomic = opcode == CDMA_OP_CAS || opcode == CDMA_OP_FAA;
	struct cdma_sqe sqe = raw_request(pair, opcode, atomic ? 8 : LENGTH);

	random_fill(pair.local->bytes, LENGTH);
	if (atomic) {
		random_fill(sqe.atomic.operands, 8);
		memcpy(sqe.atomic.operands + 8, pair.remote->bytes, 8);
	} else if (opcode == CDMA_OP_WRITE_NOTIFY) {
		sqe.notify.tid = htole32(grant->tid);
		sqe.notify.token = htole32(grant->token);
		sqe.notify.address = htole64(grant->address + grant->length - 8);
		sqe.notify.value = random_u64();
	}
	return sqe;
}

static uint8_t *page_of(const struct raw_segment *segment)
{
	return segment->bytes - (uintptr_t)segment->bytes % page_size();
}

static uint8_t *copy_of(const void *bytes, size_t length)
{
	return memcpy(zalloc(1, length), bytes, length);
}

static void expect_refused(struct raw_pair pair, struct cdma_sqe sqe, enum cdma_status status)
{
	uint8_t *local = copy_of(page_of(pair.local), page_size());
	uint8_t *remote = copy_of(page_of(pair.remote), page_size());

	check_eq(queue_run(pair.queue, sqe), status);
	check(!memcmp(page_of(pair.remote), remote, page_size()));
	check(!memcmp(page_of(pair.local), local, page_size()));
	free(remote);
	free(local);
}

static void expect_done(struct raw_pair pair, enum cdma_opcode opcode)
{
	struct cdma_sqe sqe = effective(pair, opcode);
	uint8_t *local = pair.local->bytes, *remote = pair.remote->bytes;
	uint64_t old = *(uint64_t *)remote, operand;

	memcpy(&operand, sqe.atomic.operands, sizeof(operand));
	check_eq(queue_run(pair.queue, sqe), CDMA_SUCCESS);
	if (opcode == CDMA_OP_CAS || opcode == CDMA_OP_FAA) {
		check_eq(*(uint64_t *)local, old);
		check_eq(le64toh(*(uint64_t *)remote),
			 le64toh(operand) + (opcode == CDMA_OP_FAA ? le64toh(old) : 0));
		return;
	}
	check(!memcmp(remote, local, LENGTH));
	if (opcode == CDMA_OP_WRITE_NOTIFY)
		check_eq(*(uint64_t *)(remote + pair.remote->grant.length - 8), sqe.notify.value);
}

enum flaw {
	WRONG_TOKEN,
	TOKEN_NOT_VALID,
	ANOTHERS_TID,
	NO_TID,
	BEFORE_THE_START,
	PAST_THE_END,
	AROUND_ZERO,
};

static const struct test_argument flaws[] = {
	{ "wrong_token", WRONG_TOKEN },		  { "token_not_valid", TOKEN_NOT_VALID },
	{ "anothers_tid", ANOTHERS_TID },	  { "no_tid", NO_TID },
	{ "before_the_start", BEFORE_THE_START }, { "past_the_end", PAST_THE_END },
	{ "around_zero", AROUND_ZERO },		  {},
};

/* A transfer then has all but 8 bytes within the segment, and an atomic lies just beside it. */
static struct cdma_sqe flawed(struct raw_pair pair, enum cdma_opcode opcode, enum flaw flaw)
{
	const struct cdma_ummu_grant *grant = &pair.remote->grant;
	struct cdma_sqe sqe = effective(pair, opcode);
	struct cdma_sqe_header *header = &sqe.header;
	uint32_t length = opcode == CDMA_OP_CAS || opcode == CDMA_OP_FAA ? 8 : LENGTH;

	switch (flaw) {
	case WRONG_TOKEN:
		header->token ^= htole32(1U << random_between(0, 31));
		break;
	case TOKEN_NOT_VALID:
		header->control &= ~htole32(CDMA_SQE_TOKEN_VALID);
		break;
	case ANOTHERS_TID:
		header->remote_tid = htole32(pair.local->grant.tid);
		break;
	case NO_TID:
		header->remote_tid = 0;
		break;
	case BEFORE_THE_START:
		header->remote_address = htole64(grant->address - 8);
		break;
	case PAST_THE_END:
		header->remote_address = htole64(grant->address + grant->length - length + 8);
		break;
	case AROUND_ZERO:
		header->remote_address = htole64(-8ULL);
	}
	return sqe;
}

static void target_refuses(struct rig *rig)
{
	struct raw_pair pair = pair_within_a_page(rig, READ_WRITE);

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		doing("opcode %#x", opcodes[i]);
		expect_refused(pair, flawed(pair, opcodes[i], rig->argument), CDMA_REMOTE_ACCESS);
		expect_done(pair, opcodes[i]);
	}
}

static void bad_notify_word_stops_the_payload(struct rig *rig)
{
	struct raw_pair pair = pair_within_a_page(rig, READ_WRITE);
	struct cdma_sqe good = effective(pair, CDMA_OP_WRITE_NOTIFY), sqe;

	sqe = good;
	sqe.notify.token = ~good.notify.token;
	expect_refused(pair, sqe, CDMA_REMOTE_ACCESS);
	sqe = good;
	sqe.notify.tid = htole32(pair.local->grant.tid);
	expect_refused(pair, sqe, CDMA_REMOTE_ACCESS);
	sqe = good;
	sqe.notify.address = htole64(le64toh(good.notify.address) + 8);
	expect_refused(pair, sqe, CDMA_REMOTE_ACCESS);
	expect_done(pair, CDMA_OP_WRITE_NOTIFY);
}

static void long_write_is_refused_whole(struct rig *rig)
{
	struct raw_pair pair = pair_of(queue_open(raw_open(rig)), raw_open(rig), MIB);
	struct cdma_sqe sqe = raw_request(pair, CDMA_OP_WRITE, MIB);
	uint8_t *before = copy_of(pair.remote->bytes, MIB);

	sqe.header.remote_address = htole64(pair.remote->grant.address + 1);
	check_eq(queue_run(pair.queue, sqe), CDMA_REMOTE_ACCESS);
	check(!memcmp(pair.remote->bytes, before, MIB));
	raw_pair_exercise(pair);
}

static void rights_are_the_grants(struct rig *rig)
{
	for (uint32_t rights = 1; rights <= (READ_WRITE | CDMA_UMMU_ATOMIC); rights++) {
		struct raw_pair pair = pair_within_a_page(rig, rights);
		bool writes = rights & CDMA_UMMU_WRITE, reads = rights & CDMA_UMMU_READ;
		bool atomics = (rights & CDMA_UMMU_ATOMIC) || (writes && reads);
		const bool allowed[] = { writes, writes, reads, atomics, atomics };

		for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
			doing("rights %u, opcode %#x", rights, opcodes[i]);
			if (allowed[i])
				expect_done(pair, opcodes[i]);
			else
				expect_refused(pair, effective(pair, opcodes[i]),
					       CDMA_REMOTE_ACCESS);
		}
	}
}

/* A local SGE has no token, so nothing but its context keeps it from another's memory. */
static void local_segment_is_the_contexts_own(struct rig *rig)
{
	struct raw_pair pair = pair_within_a_page(rig, READ_WRITE), stolen = pair;
	struct ibv_mr *mr;

	stolen.local = segment_open(raw_open(rig), page_size());
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		expect_refused(stolen, effective(stolen, opcodes[i]), CDMA_LOCAL_ACCESS);

	mr = mr_create(rig->pd, stolen.local->bytes, page_size(), rig_full_access(rig));
	stolen.local->grant.tid = mr->lkey;
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		expect_refused(stolen, effective(stolen, opcodes[i]), CDMA_LOCAL_ACCESS);
	raw_pair_exercise(pair);
}

static struct raw_segment *segment_of_mr(const struct raw_pair pair, const struct ibv_mr *mr)
{
	struct raw_segment *segment = segment_describe(pair.queue->raw, mr->addr, mr->length);

	segment->grant.tid = mr->rkey & CDMA_TID;
	segment->grant.token = mr->rkey;
	return segment;
}

/* A native request passes no QP, so nothing could check its PD. */
static void verbs_region_is_no_target(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct ibv_mr *mr = mr_create(rig->pd, map_pages(4096), 4096, rig_full_access(rig));

	pair.remote = segment_of_mr(pair, mr);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
		expect_refused(pair, effective(pair, opcodes[i]), CDMA_REMOTE_ACCESS);
}

/* Our own rings take their TIDs from the same counter as the two regions around them. */
static void rings_are_no_segments(struct rig *rig)
{
	uint8_t *page = map_pages(page_size());
	uint32_t first = mr_create(rig->pd, page, 1, 0)->rkey & CDMA_TID;
	struct raw_pair pair = raw_pair_open(rig), target = pair, source = pair;
	struct raw_queue *idle = queue_open(pair.queue->raw);
	uint32_t last = mr_create(rig->pd, page, 1, 0)->rkey & CDMA_TID;
	uint8_t *rings[] = { idle->blocks, idle->cqes, (uint8_t *)idle->doorbell };

	if (last < first)
		skip("the numbers of regions wrapped");
	check(last - first > ARRAY_SIZE(rings));
	for (size_t i = 0; i < ARRAY_SIZE(rings); i++) {
		struct raw_segment *ring = segment_describe(idle->raw, rings[i], 4);

		target.remote = ring;
		source.local = ring;
		ring->grant.token = 0;
		for (ring->grant.tid = first; ring->grant.tid < last; ring->grant.tid++) {
			expect_refused(target, raw_request(target, CDMA_OP_WRITE, 4),
				       CDMA_REMOTE_ACCESS);
			expect_refused(source, raw_request(source, CDMA_OP_READ, 4),
				       CDMA_LOCAL_ACCESS);
		}
	}
}

static void overlapping_segments(struct rig *rig)
{
	struct raw_pair outer = pair_within_a_page(rig, READ_WRITE), inner = outer, twin = outer;
	struct raw *target = outer.remote->raw;
	struct cdma_sqe sqe;

	inner.remote = segment_finish(segment_describe(target, outer.remote->bytes, LENGTH));
	twin.remote = segment_finish(segment_describe(target, outer.remote->bytes, 4 * LENGTH));
	raw_pair_exercise(outer);
	raw_pair_exercise(inner);
	raw_pair_exercise(twin);

	/* The token of one and the range of another do not add up. */
	sqe = raw_request(inner, CDMA_OP_WRITE, LENGTH + 1);
	random_fill(inner.local->bytes, LENGTH);
	expect_refused(inner, sqe, CDMA_REMOTE_ACCESS);

	check_ok(segment_unregister(outer.remote));
	expect_refused(outer, effective(outer, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
	check_ok(raw_ioctl(target->ummu, CDMA_UMMU_UNGRANT, &outer.remote->grant));
	raw_pair_exercise(twin);
	check_ok(segment_unregister(twin.remote));
	raw_pair_exercise(inner);
}

static void grant_and_segment_are_both_needed(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_segment *remote = pair.remote;
	long pinned = pinned_kib();

	check_ok(segment_unregister(remote));
	check(pinned_kib() < pinned);
	expect_refused(pair, effective(pair, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
	check_ok(segment_register(remote));
	raw_pair_exercise(pair);

	check_ok(segment_unregister(remote));
	check_ok(raw_ioctl(remote->raw->ummu, CDMA_UMMU_UNGRANT, &remote->grant));
	check_ok(segment_register(remote));
	check_eq(pinned_kib(), pinned);
	expect_refused(pair, effective(pair, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
	remote->grant.token = 0;
	expect_refused(pair, effective(pair, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
}

static void grants_are_checked(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	const struct cdma_ummu_grant good = pair.remote->grant;
	struct cdma_ummu_grant bad[] = { good, good, good, good, good }, grant = good;
	struct raw *owner = pair.remote->raw;
	int stranger = pair.local->raw->ummu;

	bad[0].length = 0;
	bad[1].length = UINT64_MAX;
	bad[2].rights = 0;
	bad[3].rights = 8;
	bad[4].reserved = 1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		check_err(raw_ioctl(owner->ummu, CDMA_UMMU_GRANT, &bad[i]), EINVAL);
	check_err(raw_ioctl(stranger, CDMA_UMMU_GRANT, &grant), ENOENT);
	check_err(raw_ioctl(stranger, CDMA_UMMU_UNGRANT, &grant), ENOENT);
	check_err(raw_ioctl(stranger, CDMA_UMMU_FREE_TID, &grant.tid), ENOENT);
	check_err(raw_ioctl(owner->ummu, CDMA_UMMU_UNGRANT, &grant), EBUSY);
	check_err(raw_ioctl(owner->ummu, CDMA_UMMU_FREE_TID, &grant.tid), EBUSY);
	grant.length--;
	check_err(raw_ioctl(owner->ummu, CDMA_UMMU_UNGRANT, &grant), ENOENT);

	/* A segment keeps what it was granted, whichever file is closed first. */
	release(&owner->ummu);
	raw_pair_exercise(pair);
	check_ok(segment_unregister(pair.remote));
	check_ok(segment_register(pair.remote));
	expect_refused(pair, effective(pair, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
}

static void tids_and_grants_are_limited(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	struct cdma_ummu_grant grant = segment_describe(raw, NULL, 1)->grant;
	uint32_t tid;

	for (int i = 1; i < CDMA_UMMU_MAX_TIDS; i++)
		check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_ALLOCATE_TID, &tid));
	check_err(raw_ioctl(raw->ummu, CDMA_UMMU_ALLOCATE_TID, &tid), ENOSPC);
	for (grant.address = 0; grant.address < CDMA_UMMU_MAX_GRANTS; grant.address++)
		check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_GRANT, &grant));
	check_err(raw_ioctl(raw->ummu, CDMA_UMMU_GRANT, &grant), ENOSPC);

	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_FREE_TID, &raw->tid));
	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_ALLOCATE_TID, &raw->tid));
	raw_pair_exercise(pair_of(queue_open(raw), raw, 100));
}

static void child_has_no_use_of_the_tid(struct rig *rig)
{
	struct raw_pair pair = raw_pair_open(rig);
	struct raw_segment *remote = pair.remote;
	int status;

	check_ok(segment_unregister(remote));
	if (!rig_close_and_fork(rig)) {
		check_err(raw_ioctl(remote->raw->ummu, CDMA_UMMU_GRANT, &remote->grant), ENOENT);
		check_err(raw_ioctl(remote->raw->ummu, CDMA_UMMU_FREE_TID, &remote->grant.tid),
			  ENOENT);
		/* The same address, but other memory: it must not take the parent's grant. */
		check_ok(segment_register(remote));
		exit(VERDICT_PASS);
	}
	check(wait(&status) > 0);
	check_eq(status, 0);
	expect_refused(pair, effective(pair, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
	check_ok(segment_register(remote));
	raw_pair_exercise(pair);
}

static void *grant_in_a_thread(void *object)
{
	struct raw_segment *segment = object;

	check_ok(raw_ioctl(segment->raw->ummu, CDMA_UMMU_GRANT, &segment->grant));
	return NULL;
}

/* Two threads are each half way through registering one range, in a context of their own. */
static void thread_gets_its_own_grant(struct rig *rig)
{
	struct raw_pair ours = raw_pair_open(rig), theirs = ours;
	pthread_t thread;

	check_ok(segment_unregister(ours.remote));
	theirs.remote =
		segment_describe(raw_open(rig), ours.remote->bytes, ours.remote->grant.length);
	check_ok(pthread_create(&thread, NULL, grant_in_a_thread, theirs.remote));
	check_ok(pthread_join(thread, NULL));

	check_ok(segment_register(ours.remote));
	raw_pair_exercise(ours);
	expect_refused(theirs, effective(theirs, CDMA_OP_WRITE), CDMA_REMOTE_ACCESS);
	check_ok(segment_register(theirs.remote));
	raw_pair_exercise(theirs);
}

/* The counts lie on both sides of what one, and two, of the device's mailboxes hold. */
static void many_scattered_pages(struct rig *rig)
{
	static const size_t counts[] = { 506, 507, 1018, 1019 };
	struct raw *raw = raw_open(rig);
	struct raw_pair pair = { queue_open(raw), segment_open(raw, 1019 * 4096), NULL };
	uint8_t *pages = map_pages(1019 * 4096);

	/* A kernel without huge pages refuses this, and has no need of it. */
	madvise(pages, 1019 * 4096, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		doing("%zu pages", counts[i]);
		pair.remote =
			segment_finish(segment_describe(raw, pages + 1, counts[i] * 4096 - 2));
		raw_pair_exercise(pair);
		check_ok(segment_unregister(pair.remote));
	}
}

static void limit_pins(long kib)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
	struct rlimit limit;

	check_ok(getrlimit(RLIMIT_MEMLOCK, &limit));
	limit.rlim_cur = kib * 1024;
	check_ok(setrlimit(RLIMIT_MEMLOCK, &limit));
	check_ok(syscall(SYS_capset, &header, none));
}

static void pins_count_against_the_limit(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	struct raw_queue *queue = queue_begin(raw, 64, 64);
	struct raw_segment *segment = segment_describe(raw, map_pages(page_size()), page_size());
	long page = page_size() / 1024, jfc = roundup(queue->jfc_ring.length / 1024, page) + page;

	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_GRANT, &segment->grant));
	check_ok(queue_add_ctp(queue));
	limit_pins(jfc - page);
	check_err(queue_add_jfc(queue), ENOMEM);
	check_eq(pinned_kib(), 0);
	limit_pins(jfc);
	check_ok(queue_add_jfc(queue));
	check_err(queue_add_jfs(queue), ENOMEM);
	limit_pins(jfc + page);
	check_ok(queue_add_jfs(queue));
	check_err(segment_register(segment), ENOMEM);
	limit_pins(jfc + 2 * page);
	check_ok(segment_register(segment));
	check_eq(pinned_kib(), jfc + 2 * page);

	/* The refusal did not use the grant up. */
	check_eq(queue_run(queue, raw_request((struct raw_pair){ queue, segment, segment },
					      CDMA_OP_READ, 8)),
		 CDMA_SUCCESS);
}

static void unusable_ranges(struct rig *rig)
{
	struct raw *raw = raw_open(rig);
	uint8_t *pages = map_pages(2 * page_size());
	struct raw_segment *fixed = segment_describe(raw, pages, page_size());
	struct raw_pair pair = pair_of(queue_open(raw), raw, page_size());

	random_fill(pages, page_size());
	check_ok(mprotect(pages, page_size(), PROT_READ));
	check_ok(munmap(pages + page_size(), page_size()));
	check_err(segment_register(segment_describe(raw, pages, 0)), EINVAL);
	check_err(segment_register(segment_describe(raw, pages, UINT64_MAX)), EINVAL);
	check_err(segment_register(segment_describe(raw, pages, page_size() + 1)), EFAULT);
	check_err(segment_register(segment_describe(raw, raw->arm_page, 1)), EFAULT);

	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_GRANT, &fixed->grant));
	check_err(segment_register(fixed), EFAULT);
	check_ok(raw_ioctl(raw->ummu, CDMA_UMMU_UNGRANT, &fixed->grant));
	fixed->grant.rights = CDMA_UMMU_READ;
	pair.local = segment_finish(fixed);
	expect_refused(pair, raw_request(pair, CDMA_OP_READ, LENGTH), CDMA_LOCAL_ACCESS);
	check_eq(queue_run(pair.queue, raw_request(pair, CDMA_OP_WRITE, LENGTH)), CDMA_SUCCESS);
	check(!memcmp(pair.remote->bytes, pages, LENGTH));
}

/* The JFC is too short for them all, so some are sure to be waiting when the segment goes. */
static void unregister_with_requests_in_flight(struct rig *rig)
{
	struct raw_queue *queue = queue_finish(queue_begin(raw_open(rig), 256, 64));
	struct raw_pair pair = pair_of(queue, raw_open(rig), MIB);
	enum cdma_status refusal = rig->argument ? CDMA_REMOTE_ACCESS : CDMA_LOCAL_ACCESS;
	uint8_t *after = zalloc(1, MIB);
	bool refused = false;

	while (queue->pi < queue->block_count)
		queue_put(queue, raw_request(pair, CDMA_OP_WRITE, MIB));
	queue_ring(queue);
	queue_await(queue, 0);
	check_ok(segment_unregister(rig->argument ? pair.remote : pair.local));
	memset(pair.remote->bytes, 0, MIB);

	while (queue->ci < queue->pi) {
		enum cdma_status status = status_of(queue_take(queue));

		refused |= status != CDMA_SUCCESS;
		check_eq(status, refused ? refusal : CDMA_SUCCESS);
	}
	check(refused);
	check(!memcmp(pair.remote->bytes, after, MIB));
}

static const struct test_argument ends[] = { { "source", false }, { "target", true }, {} };

static const struct test_case cases[] = {
	CASE_WITH(target_refuses, flaws, 0),
	CASE(bad_notify_word_stops_the_payload),
	CASE(long_write_is_refused_whole),
	CASE(rights_are_the_grants),
	CASE(local_segment_is_the_contexts_own),
	CASE(verbs_region_is_no_target),
	CASE(rings_are_no_segments),
	CASE(overlapping_segments),
	CASE(grant_and_segment_are_both_needed),
	CASE(grants_are_checked),
	CASE(tids_and_grants_are_limited),
	CASE(child_has_no_use_of_the_tid),
	CASE(thread_gets_its_own_grant),
	CASE(many_scattered_pages),
	CASE(pins_count_against_the_limit),
	CASE(unusable_ranges),
	CASE_WITH(unregister_with_requests_in_flight, ends, 0),
	{},
};

const struct test_program program = {
	.purpose = "A native request reaches only memory that is granted, registered and pinned.",
	.cases = cases,
};
