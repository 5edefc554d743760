// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work queues in the controller's own memory, which all programs on the device share. */
#include <endian.h>
#include <linux/bitfield.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <weft/hw/ionic_regs.h>

#include "raw.h"
#include "runner.h"

#define REQUIRED (IONIC_USE_CMB | IONIC_USE_CMB_OR_FAIL)
#define MAPPING_KINDS (IONIC_USE_COMBINING | IONIC_USE_UNCACHED)
#define LARGEST_RING (64 * 1024)

static struct raw_qp qp_requesting(struct raw_context *context, uint8_t sq_cmb, size_t size)
{
	struct raw_qp qp = raw_qp_describe(context);

	qp.request.sq = ring_of_pages(size / page_size(), IONIC_WQE_MIN_STRIDE_SHIFT);
	qp.request.sq_cmb = sq_cmb;
	return qp;
}

static bool has_cmb(struct raw_context *context)
{
	struct raw_qp qp = qp_requesting(context, REQUIRED, page_size());
	int err = raw_qp_create(&qp);

	if (err == EOPNOTSUPP)
		return false;
	check_ok(err);
	raw_qp_destroy(&qp);
	return true;
}

static struct raw_context *open_with_cmb(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	if (!has_cmb(context))
		skip("the device has no controller memory");
	return context;
}

static void *map_sq(const struct raw_qp *qp)
{
	check(qp->response.sq_cmb & IONIC_USE_CMB);
	return raw_map(qp->context, qp->response.sq_cmb_offset, qp->request.sq.size);
}

static void expect_blank(const volatile uint64_t *ring, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*ring); i++)
		if (ring[i])
			fail("byte %#zx of a new ring holds %#" PRIx64, i * sizeof(*ring), ring[i]);
}

/* A request that is not granted leaves the queue in the program's memory, and says so. */
static void expect_declined(struct raw_qp qp, int err_if_required)
{
	long pinned = pinned_kib();

	qp.request.sq_cmb |= IONIC_USE_CMB_OR_FAIL;
	check_err(raw_qp_create(&qp), err_if_required);
	check_eq(pinned_kib(), pinned);

	qp.request.sq_cmb &= ~IONIC_USE_CMB_OR_FAIL;
	check_ok(raw_qp_create(&qp));
	check_eq(qp.response.sq_cmb, 0);
	check_eq(qp.response.sq_cmb_offset, 0);
	raw_qp_exercise(&qp, (void *)(uintptr_t)qp.request.sq.address);
}

static void send_queue_is_granted(struct rig *rig)
{
	static const uint8_t requests[] = {
		IONIC_USE_CMB,
		REQUIRED | IONIC_USE_COMBINING,
		REQUIRED | IONIC_USE_UNCACHED,
	};
	struct raw_context *context = open_with_cmb(rig);

	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		struct raw_qp qp = qp_requesting(context, requests[i], page_size());
		uint8_t kind;
		void *ring;

		doing("flags %#x", requests[i]);
		check_ok(raw_qp_create(&qp));
		kind = qp.response.sq_cmb & MAPPING_KINDS;
		check(kind == IONIC_USE_COMBINING || kind == IONIC_USE_UNCACHED);
		check(!(requests[i] & MAPPING_KINDS) || requests[i] & kind);
		check_eq(qp.response.sq_cmb & IONIC_USE_EXPRESS, 0);
		check_eq(qp.response.rq_cmb, 0);

		ring = map_sq(&qp);
		raw_qp_exercise(&qp, ring);
		raw_qp_exercise(&qp, ring);
	}
}

/* The stock provider asks for it by default, though no adapter is known to have been run that way. */
static void receive_queue_only_if_required(struct rig *rig)
{
	struct raw_qp qp = qp_requesting(open_with_cmb(rig), IONIC_USE_CMB, page_size());
	void *receives;

	qp.request.rq_cmb = IONIC_USE_CMB;
	check_ok(raw_qp_create(&qp));
	check_eq(qp.response.rq_cmb, 0);
	raw_qp_destroy(&qp);

	qp.request.rq_cmb = REQUIRED;
	check_ok(raw_qp_create(&qp));
	check(qp.response.rq_cmb & IONIC_USE_CMB);
	receives = raw_map(qp.context, qp.response.rq_cmb_offset, qp.request.rq.size);
	raw_qp_exercise(&qp, map_sq(&qp));
	expect_blank(receives, qp.request.rq.size);
}

static void express_slot_rings_for_itself(struct rig *rig)
{
	struct raw_context *context = open_with_cmb(rig);
	const struct ionic_context_response *info = &context->info;

	if (!(info->express_queues & IONIC_EXPRESS_SQ))
		skip("the device has no express doorbell");
	check(info->express_strides);

	for (uint8_t shift = IONIC_WQE_MIN_STRIDE_SHIFT; shift <= info->max_stride_shift; shift++) {
		struct raw_qp qp =
			qp_requesting(context, REQUIRED | IONIC_USE_EXPRESS, page_size());
		size_t stride = 1U << shift;
		uint64_t *slot = zalloc(1, stride);
		struct ionic_wqe wqe;

		doing("slots of %zu bytes", stride);
		qp.request.sq = ring_of_pages(1, shift);
		if (!(info->express_strides & BIT(shift - IONIC_WQE_MIN_STRIDE_SHIFT))) {
			check_err(raw_qp_create(&qp), EOPNOTSUPP);
			continue;
		}
		check_ok(raw_qp_create(&qp));
		check(qp.response.sq_cmb & IONIC_USE_EXPRESS);
		raw_qp_connect(&qp);

		wqe = raw_qp_next_write(&qp);
		memcpy(slot, &wqe, sizeof(wqe));
		slot[stride / sizeof(*slot) - 1] = htole64(
			raw_qp_doorbell(&qp) | IONIC_EXPRESS_SCHEDULE | IONIC_EXPRESS_SET_INDEX |
			FIELD_PREP(IONIC_DB_QTYPE, info->sq_qtype));
		store_words(map_sq(&qp), slot, stride);
		raw_qp_expect_write(&qp, &wqe);
	}
}

static void ring_too_large_is_declined(struct rig *rig)
{
	expect_declined(qp_requesting(raw_open(rig), IONIC_USE_CMB, 2 * LARGEST_RING), EOPNOTSUPP);
}

static void declined_where_there_is_none(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	if (has_cmb(context))
		skip("the device has controller memory");
	check_eq(context->info.express_queues, 0);
	expect_declined(qp_requesting(context, IONIC_USE_CMB | IONIC_USE_EXPRESS, page_size()),
			EOPNOTSUPP);
}

static void unknown_flags_are_not_echoed(struct rig *rig)
{
	const uint8_t unknown = 0xe0;
	struct raw_qp qp = qp_requesting(open_with_cmb(rig), REQUIRED | unknown, page_size());

	check_err(raw_qp_create(&qp), EOPNOTSUPP);
	qp.request.sq_cmb = IONIC_USE_CMB | unknown;
	check_ok(raw_qp_create(&qp));
	check_eq(qp.response.sq_cmb & unknown, 0);
}

static void mmap_takes_the_ring_and_no_more(struct rig *rig)
{
	struct raw_qp qp = qp_requesting(open_with_cmb(rig), REQUIRED, 2 * page_size());
	int fd = qp.context->fd;
	off_t page;

	check_ok(raw_qp_create(&qp));
	page = qp.response.sq_cmb_offset / page_size();
	check_ok(try_mmap(fd, 2, MAP_SHARED, page));
	check_err(try_mmap(fd, 3, MAP_SHARED, page), EINVAL);
	check_err(try_mmap(fd, 2, MAP_SHARED, page + 1), EINVAL);
	check_err(try_mmap(fd, 2, MAP_PRIVATE, page), EINVAL);

	doing("from another context");
	check_err(try_mmap(raw_open(rig)->fd, 2, MAP_SHARED, page), EINVAL);

	doing("after the QP is gone");
	raw_qp_destroy(&qp);
	check_err(try_mmap(fd, 2, MAP_SHARED, page), EINVAL);
}

/* Take every ring of @size that is left, and return the last. */
static struct raw_qp take_all(struct raw_context *context, size_t size, unsigned int *count)
{
	struct raw_qp last = qp_requesting(context, REQUIRED, size), next = last;
	int err;

	for (*count = 0; !(err = raw_qp_create(&next)); ++*count)
		last = next;
	check_err(err, ENOMEM);
	return last;
}

/* With all else taken, a new ring can be only where the last one was. */
static void pass_on(struct raw_qp *old, struct raw_context *next_owner)
{
	struct raw_qp qp = qp_requesting(next_owner, REQUIRED, LARGEST_RING);
	uint8_t *secret = zalloc(1, LARGEST_RING);
	void *ring = mmap(NULL, LARGEST_RING, PROT_WRITE, MAP_SHARED, old->context->fd,
			  old->response.sq_cmb_offset);

	check(ring != MAP_FAILED);
	raw_qp_destroy(old);

	doing("while the last owner still has it mapped");
	check_err(raw_qp_create(&qp), ENOMEM);
	memset(secret, 0x5a, LARGEST_RING);
	store_words(ring, secret, LARGEST_RING);
	check_ok(munmap(ring, LARGEST_RING));

	doing("after a command whose reply was lost");
	qp.flaws.driver_reply_unwritable = true;
	check_err(raw_qp_create(&qp), EFAULT);
	qp.flaws.driver_reply_unwritable = false;

	doing("with its next owner");
	check_ok(raw_qp_create(&qp));
	ring = mmap(NULL, LARGEST_RING, PROT_READ, MAP_SHARED, next_owner->fd,
		    qp.response.sq_cmb_offset);
	check(ring != MAP_FAILED);
	expect_blank(ring, LARGEST_RING);
	check_ok(munmap(ring, LARGEST_RING));
	raw_qp_destroy(&qp);
}

/* One case for all that needs the memory used up, because clearing it takes a while. */
static void exhausted_then_passed_on_blank(struct rig *rig)
{
	struct raw_context *other = open_with_cmb(rig), *greedy = raw_open(rig);
	unsigned int count;
	struct raw_qp last;

	if (!disruption_allowed)
		skip("takes all controller memory from other users; needs --disruptive");

	last = take_all(greedy, LARGEST_RING, &count);
	note("there was room for %u rings of %u KiB", count, LARGEST_RING / 1024);
	check(count);
	expect_declined(qp_requesting(other, IONIC_USE_CMB, LARGEST_RING), ENOMEM);
	pass_on(&last, other);

	doing("after the context was closed with its QPs open");
	release(greedy);
	last = qp_requesting(other, REQUIRED, LARGEST_RING);
	for (unsigned int i = 0; i < MIN(count, 8); i++)
		check_ok(raw_qp_create(&last));
}

static const struct test_case cases[] = {
	CASE(send_queue_is_granted),
	CASE(receive_queue_only_if_required),
	CASE(express_slot_rings_for_itself),
	CASE(ring_too_large_is_declined),
	CASE(declined_where_there_is_none),
	CASE(unknown_flags_are_not_echoed),
	CASE(mmap_takes_the_ring_and_no_more),
	CASE(exhausted_then_passed_on_blank),
	{},
};

const struct test_program program = {
	.purpose = "How weft_ionic grants, declines, clears and frees controller memory.",
	.cases = cases,
};
