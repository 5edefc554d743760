// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ionic ABI has the program describe every ring.  weft_ionic guarantees
 * that the device gets only sound descriptions, that a refused command leaves
 * nothing behind, and that each byte of a reply is written on purpose.
 */
#include <limits.h>
#include <linux/bitfield.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"
#include "runner.h"

/* Version 1 of the ABI as Linux published it, which providers have been built against. */
#define AT(type, member, offset) static_assert(offsetof(struct ionic_##type, member) == (offset))
#define SIZE(type, size) static_assert(sizeof(struct ionic_##type) == (size))

SIZE(context_request, 8);
SIZE(context_response, 40);
AT(context_response, page_shift, 4);
AT(context_response, doorbell_offset, 8);
AT(context_response, version, 16);
AT(context_response, qp_opcodes, 18);
AT(context_response, admin_opcodes, 19);
AT(context_response, sq_qtype, 20);
AT(context_response, rq_qtype, 21);
AT(context_response, cq_qtype, 22);
AT(context_response, admin_qtype, 23);
AT(context_response, max_stride_shift, 24);
AT(context_response, max_spec_sges, 25);
AT(context_response, pipes, 26);
AT(context_response, express_strides, 27);
AT(context_response, express_queues, 28);
AT(context_response, clock_offset, 32);
SIZE(user_ring, 16);
AT(user_ring, size, 8);
AT(user_ring, mask, 12);
AT(user_ring, depth_shift, 14);
AT(user_ring, stride_shift, 15);
SIZE(cq_request, 40);
AT(cq_request, pipe_mask, 32);
SIZE(cq_response, 16);
AT(cq_response, pipe_mask, 8);
SIZE(qp_request, 40);
AT(qp_request, rq, 16);
AT(qp_request, sq_spec_sges, 32);
AT(qp_request, rq_spec_sges, 33);
AT(qp_request, sq_cmb, 34);
AT(qp_request, rq_cmb, 35);
AT(qp_request, pipe_mask, 36);
SIZE(qp_response, 24);
AT(qp_response, sq_cmb, 4);
AT(qp_response, rq_cmb, 5);
AT(qp_response, pipe, 6);
AT(qp_response, sq_cmb_offset, 8);
AT(qp_response, rq_cmb_offset, 16);
SIZE(ah_response, 8);
static_assert(IONIC_UVERBS_DRIVER_ID == 21);
static_assert(IONIC_EXPRESS_SQ == 1 && IONIC_EXPRESS_RQ == 2);
static_assert(IONIC_USE_CMB == 1 && IONIC_USE_CMB_OR_FAIL == 2 && IONIC_USE_EXPRESS == 4);
static_assert(IONIC_USE_COMBINING == 8 && IONIC_USE_UNCACHED == 16);

#define check_zero(field) check(all_zero(&(field), sizeof(field)))

static void *host_ring(const struct raw_qp *qp)
{
	return (void *)(uintptr_t)qp->request.sq.address;
}

static void require_two_pipes(const struct raw_context *context)
{
	if (context->info.pipes < 2)
		skip("the device has one pipe");
}

static void version_is_1(struct rig *rig)
{
	char path[PATH_MAX];
	int version;
	FILE *file;

	require_driver(rig, DRIVER_NAME);
	snprintf(path, sizeof(path), "%s/abi_version", rig->context->device->dev_path);
	file = check_ptr(fopen(path, "r"));
	check_eq(fscanf(file, "%d", &version), 1);
	check_eq(version, 1);
	fclose(file);
}

static void context_reply(struct rig *rig)
{
	struct ionic_context_response info = raw_open(rig)->info;

	check_eq(1UL << info.page_shift, page_size());
	check(info.version == 1 || info.version == 2);
	check(info.version != 1 || info.qp_opcodes >= IONIC_V1_OPCODES);
	check(info.sq_qtype != info.rq_qtype && info.rq_qtype != info.cq_qtype &&
	      info.cq_qtype != info.sq_qtype);
	check(info.max_stride_shift >= IONIC_WQE_MIN_STRIDE_SHIFT && info.max_stride_shift <= 16);
	check(info.max_spec_sges <= IONIC_LENGTHS16_SGES);
	check(info.pipes >= 1 && info.pipes <= IONIC_MAX_PIPES);
	check_eq(info.express_queues & ~(IONIC_EXPRESS_SQ | IONIC_EXPRESS_RQ), 0);
	check_eq(info.express_strides >> 4, 0);
	check_zero(info.reserved0);
	check_zero(info.reserved1);
	check_eq(info.clock_offset % page_size(), 0);
}

/* An older provider has room for less, a newer one for more.  A byte too many would fault. */
static void context_reply_of_each_size(struct rig *rig)
{
	struct ionic_context_response info = raw_open(rig)->info;
	struct ionic_context_request request = {};

	for (size_t size = 32; size <= 56; size += 8) {
		uint8_t expected[56] = {}, reply[56];
		int fd = uverbs_open(rig);

		doing("%zu bytes", size);
		memcpy(expected, &info, sizeof(info));
		check_ok(raw_get_context(fd, (struct parts){ DRIVER(request) },
					 (struct parts){ .driver = reply, .driver_size = size },
					 &(struct flaws){}));
		check(!memcmp(reply, expected, size));
		close(fd);
	}
}

static int try_context(struct rig *rig, void *request, size_t size, struct flaws flaws)
{
	struct ionic_context_response info;
	int fd = uverbs_open(rig);
	int err = raw_get_context(fd, (struct parts){ .driver = request, .driver_size = size },
				  (struct parts){ DRIVER(info) }, &flaws);

	close(fd);
	return err;
}

/* What a newer provider adds to a request may be ignored only while it is zero. */
static void context_request_of_each_size(struct rig *rig)
{
	uint32_t request[4] = {};

	require_driver(rig, DRIVER_NAME);
	check_err(try_context(rig, request, 4, (struct flaws){}), EINVAL);
	check_ok(try_context(rig, request, sizeof(request), (struct flaws){}));
	request[3] = 1;
	check_err(try_context(rig, request, sizeof(request), (struct flaws){}), EOPNOTSUPP);
}

/* Opened and refused contexts in turn, more of each than a device has doorbell pages for. */
static void contexts_return_their_page(struct rig *rig)
{
	struct flaws flaws = { .driver_reply_unwritable = true };
	struct ionic_context_request request = {};

	require_driver(rig, DRIVER_NAME);
	for (int i = 0; i < 600; i++) {
		check_err(try_context(rig, &request, sizeof(request), flaws), EFAULT);
		check_ok(try_context(rig, &request, sizeof(request), (struct flaws){}));
	}
}

/* The ring of a pipe that is left out is not looked at, and its number is reported as zero. */
static void cq_reply_with_any_choice_of_pipes(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (uint8_t mask = 1; mask <= context->every_pipe; mask++) {
		struct raw_cq cq = raw_cq_describe(context);

		doing("pipe mask %#x", mask);
		cq.request.pipe_mask = mask;
		for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++)
			if (!(mask & BIT(pipe)))
				random_fill(&cq.request.rings[pipe], sizeof(*cq.request.rings));

		check_ok(raw_cq_create(&cq));
		check_eq(cq.response.pipe_mask, mask);
		check_zero(cq.response.reserved);
		for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
			check(cq.response.cqns[pipe] <= FIELD_MAX(IONIC_CQE_QUEUE));
			check(mask & BIT(pipe) || !cq.response.cqns[pipe]);
		}
	}
}

static void qp_reply(struct rig *rig)
{
	struct raw_qp qp = raw_qp_describe(raw_open(rig));

	check_ok(raw_qp_create(&qp));
	check(qp.response.qpn > 1 && qp.response.pipe < qp.context->info.pipes);
	check_zero(qp.response.reserved);
	check_zero(qp.response.sq_cmb);
	check_zero(qp.response.rq_cmb);
	check_zero(qp.response.sq_cmb_offset);
	check_zero(qp.response.rq_cmb_offset);
	raw_qp_exercise(&qp, host_ring(&qp));
}

static void receive_ring_must_be_writable(struct rig *rig)
{
	struct raw_qp qp = raw_qp_describe(raw_open(rig));

	check_ok(mprotect((void *)(uintptr_t)qp.request.rq.address, qp.request.rq.size, PROT_READ));
	check_err(raw_qp_create(&qp), EFAULT);
}

static void ah_reply(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct ib_uverbs_create_ah request = {
		.pd_handle = context->pd,
		.attr.grh.sgid_index = rig->gid_index,
		.attr.is_global = 1,
		.attr.port_num = rig->port_num,
	};
	struct ib_uverbs_create_ah_resp reply;
	struct ionic_ah_response handles[2];

	memcpy(request.attr.grh.dgid, &rig->gid, sizeof(rig->gid));
	for (size_t i = 0; i < ARRAY_SIZE(handles); i++) {
		check_ok(plain_command(context->fd, IB_USER_VERBS_CMD_CREATE_AH,
				       (struct parts){ CORE(request) },
				       (struct parts){ CORE(reply), DRIVER(handles[i]) }));
		check_zero(handles[i].reserved);
	}
	check(handles[0].ah != handles[1].ah);
}

/* Providers exist that leave these bytes as they found them on the stack. */
static void requests_may_end_in_garbage(struct rig *rig)
{
	struct raw_qp qp = raw_qp_describe(raw_open(rig));
	struct raw_cq cq = raw_cq_describe(qp.context);
	struct ionic_context_request context;

	memset(&context, 0xff, sizeof(context));
	check_ok(try_context(rig, &context, sizeof(context), (struct flaws){}));
	memset(cq.request.reserved, 0xff, sizeof(cq.request.reserved));
	check_ok(raw_cq_create(&cq));
	memset(qp.request.ignored, 0xff, sizeof(qp.request.ignored));
	qp.send_cq = &cq;
	check_ok(raw_qp_create(&qp));
	raw_qp_exercise(&qp, host_ring(&qp));
}

/* That the valid queue can then be made shows that the refusal kept nothing. */
static void expect_cq_refused(struct raw_cq cq, struct raw_cq valid, int err)
{
	long pinned = pinned_kib();

	check_err(raw_cq_create(&cq), err);
	check_eq(pinned_kib(), pinned);
	check_ok(raw_cq_create(&valid));
	raw_cq_destroy(&valid);
	check_eq(pinned_kib(), pinned);
}

static void expect_qp_refused(struct raw_qp qp, struct raw_qp valid, int err)
{
	long pinned = pinned_kib();

	check_err(raw_qp_create(&qp), err);
	check_eq(pinned_kib(), pinned);
	check_ok(raw_qp_create(&valid));
	raw_qp_destroy(&valid);
	check_eq(pinned_kib(), pinned);
}

/* Corrupt each ring of a CQ and of a QP in turn.  @corrupt gets each of @values. */
static void refuse_each_ring(struct rig *rig, void (*corrupt)(struct ionic_user_ring *, int64_t),
			     const int64_t *values, size_t count, int err)
{
	struct raw_context *context = raw_open(rig);
	struct raw_cq valid_cq = raw_cq_describe(context);
	struct raw_qp valid_qp = raw_qp_describe(context);

	for (const int64_t *value = values; value < values + count; value++) {
		for (int pipe = 0; pipe < context->info.pipes; pipe++) {
			struct raw_cq cq = valid_cq;

			doing("%" PRId64 " for the CQ's ring on pipe %d", *value, pipe);
			corrupt(&cq.request.rings[pipe], *value);
			expect_cq_refused(cq, valid_cq, err);
		}
		for (int send = 0; send <= 1; send++) {
			struct raw_qp qp = valid_qp;

			doing("%" PRId64 " for the %s queue", *value, send ? "send" : "receive");
			corrupt(send ? &qp.request.sq : &qp.request.rq, *value);
			expect_qp_refused(qp, valid_qp, err);
		}
	}
}

#define REFUSE_EACH_RING(rig, corrupt, err, ...)                         \
	refuse_each_ring(rig, corrupt, (const int64_t[]){ __VA_ARGS__ }, \
			 ARRAY_SIZE(((const int64_t[]){ __VA_ARGS__ })), err)

static void shift_address(struct ionic_user_ring *ring, int64_t bytes)
{
	ring->address = (uintptr_t)map_pages(2 * ring->size) + bytes;
}

static void ring_unaligned(struct rig *rig)
{
	REFUSE_EACH_RING(rig, shift_address, EINVAL, 1, 64, page_size() / 2);
}

static void set_address(struct ionic_user_ring *ring, int64_t address)
{
	ring->address = address;
}

static void unmap_page(struct ionic_user_ring *ring, int64_t page)
{
	ring->address = (uintptr_t)map_pages(ring->size);
	check_ok(munmap((void *)(uintptr_t)ring->address + page * page_size(), page_size()));
}

static void ring_outside_the_program(struct rig *rig)
{
	/* Nothing is ever mapped this low, and the upper half is the kernel's. */
	REFUSE_EACH_RING(rig, set_address, EFAULT, page_size(), INT64_MIN, -(1LL << 31));
	REFUSE_EACH_RING(rig, unmap_page, EFAULT, 0, 1);
	/* No ring at all, and one that would end past the address space. */
	REFUSE_EACH_RING(rig, set_address, EINVAL, 0, -page_size());
}

static void shrink(struct ionic_user_ring *ring, int64_t bytes)
{
	ring->size -= bytes;
}

static void ring_shorter_than_its_slots(struct rig *rig)
{
	REFUSE_EACH_RING(rig, shrink, EINVAL, 1, page_size(), 2 * page_size());
}

/* One slot always stays empty. */
static void ring_too_small_for_its_queue(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct raw_cq valid_cq = raw_cq_describe(context), cq = valid_cq;
	struct raw_qp valid_qp = raw_qp_describe(context), qp;

	cq.entries = cq.request.rings[0].mask + 1;
	expect_cq_refused(cq, valid_cq, EINVAL);

	valid_qp.sends = valid_qp.request.sq.mask;
	valid_qp.receives = valid_qp.request.rq.mask;
	qp = valid_qp;
	qp.sends++;
	expect_qp_refused(qp, valid_qp, EINVAL);
	qp = valid_qp;
	qp.receives++;
	expect_qp_refused(qp, valid_qp, EINVAL);
}

static void flip_mask(struct ionic_user_ring *ring, int64_t bits)
{
	ring->mask ^= bits ?: ring->mask;
}

static void ring_mask_unlike_its_depth(struct rig *rig)
{
	REFUSE_EACH_RING(rig, flip_mask, EINVAL, 0, 1, 0x40, 0x8000);
}

/* Everything else agrees with the new shape, as far as the fields can hold it. */
static void reshape(struct ionic_user_ring *ring, uint8_t depth_shift, uint8_t stride_shift)
{
	*ring = ring_create(MIN(depth_shift % 32, IONIC_MAX_DEPTH_SHIFT + 1),
			    MIN(stride_shift % 32, 13));
	ring->size = MAX(ring->size, page_size());
	ring->depth_shift = depth_shift;
	ring->stride_shift = stride_shift;
}

static void set_depth(struct ionic_user_ring *ring, int64_t shift)
{
	reshape(ring, shift, ring->stride_shift);
}

/* A shift by 32 or 64 too many leaves the same number on most processors. */
static void ring_of_impossible_depth(struct rig *rig)
{
	REFUSE_EACH_RING(rig, set_depth, EINVAL, 0, IONIC_MAX_DEPTH_SHIFT + 1, 32 + 8, 64 + 8, 255);
}

static void add_to_stride(struct ionic_user_ring *ring, int64_t shift)
{
	reshape(ring, ring->depth_shift + (shift < 0 ? -shift : 0),
		MAX(ring->stride_shift + shift, 0));
}

static void set_stride(struct ionic_user_ring *ring, int64_t shift)
{
	reshape(ring, 4, shift);
}

static void ring_of_impossible_stride(struct rig *rig)
{
	REFUSE_EACH_RING(rig, add_to_stride, EINVAL, -1, -6, 32, 64);
	REFUSE_EACH_RING(rig, set_stride, EINVAL, raw_open(rig)->info.max_stride_shift + 1, 255);
}

/* The device writes a CQ, but only reads a work queue. */
static void ring_read_only(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct raw_cq cq = raw_cq_describe(context);
	struct raw_qp qp = raw_qp_describe(context);
	struct ionic_user_ring *last = &cq.request.rings[context->info.pipes - 1];

	check_ok(mprotect((void *)(uintptr_t)last->address, last->size, PROT_READ));
	expect_cq_refused(cq, raw_cq_describe(context), EFAULT);
	check_ok(mprotect(host_ring(&qp), qp.request.sq.size, PROT_READ));
	check_ok(raw_qp_create(&qp));
}

static void rings_of_every_valid_shape(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (uint8_t stride = IONIC_WQE_MIN_STRIDE_SHIFT; stride <= context->info.max_stride_shift;
	     stride++) {
		struct raw_qp qp = raw_qp_describe(context);

		doing("slots of %u bytes", 1U << stride);
		if (stride == IONIC_WQE_MIN_STRIDE_SHIFT)
			qp.request.sq = ring_create(IONIC_MAX_DEPTH_SHIFT, stride);
		else
			qp.request.sq = ring_of_pages(1, stride);
		qp.request.rq = ring_of_pages(4, stride);
		check_ok(raw_qp_create(&qp));
		raw_qp_exercise(&qp, host_ring(&qp));
		raw_qp_exercise(&qp, host_ring(&qp));
	}
}

static void pipes_that_do_not_exist(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct raw_cq valid_cq = raw_cq_describe(context), cq = valid_cq;
	struct raw_qp valid_qp = raw_qp_describe(context), qp = valid_qp;

	cq.request.pipe_mask = 0;
	expect_cq_refused(cq, valid_cq, EINVAL);
	cq.request.pipe_mask = ~context->every_pipe;
	expect_cq_refused(cq, valid_cq, EINVAL);
	qp.request.pipe_mask = ~context->every_pipe;
	expect_qp_refused(qp, valid_qp, EINVAL);

	doing("beside those that do");
	cq.request.pipe_mask = UINT8_MAX;
	check_ok(raw_cq_create(&cq));
	check_eq(cq.response.pipe_mask, context->every_pipe);
}

static void qp_goes_to_the_pipe_it_asks_for(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	/* Each twice, so that a driver which merely takes turns is found out. */
	for (int i = 0; i < 2 * context->info.pipes; i++) {
		struct raw_qp qp = raw_qp_describe(context);

		qp.request.pipe_mask = BIT(i / 2);
		check_ok(raw_qp_create(&qp));
		check_eq(qp.response.pipe, i / 2);
		raw_qp_exercise(&qp, host_ring(&qp));
	}
}

static void qp_shares_a_pipe_with_both_cqs(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	struct raw_cq cqs[IONIC_MAX_PIPES];

	require_two_pipes(context);
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		cqs[pipe] = raw_cq_describe(context);
		cqs[pipe].request.pipe_mask = BIT(pipe);
		check_ok(raw_cq_create(&cqs[pipe]));
	}

	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++) {
		struct raw_qp valid = raw_qp_describe(context), qp;

		doing("the send CQ on pipe %d", pipe);
		valid.send_cq = &cqs[pipe];
		qp = valid;
		qp.recv_cq = &cqs[!pipe];
		expect_qp_refused(qp, valid, EINVAL);
		qp = valid;
		qp.request.pipe_mask = BIT(!pipe);
		expect_qp_refused(qp, valid, EINVAL);

		check_ok(raw_qp_create(&valid));
		check_eq(valid.response.pipe, pipe);
		raw_qp_exercise(&valid, host_ring(&valid));
	}
}

/* A UC QP would have no header for its packets. */
static void qp_types_that_the_device_lacks(struct rig *rig)
{
	struct raw_qp valid = raw_qp_describe(raw_open(rig)), qp = valid;

	qp.type = IBV_QPT_UC;
	expect_qp_refused(qp, valid, EOPNOTSUPP);
}

static void refuse_flawed(struct raw_context *context, struct flaws flaws, int err)
{
	struct raw_cq valid_cq = raw_cq_describe(context), cq = valid_cq;
	struct raw_qp valid_qp = raw_qp_describe(context), qp = valid_qp;

	cq.flaws = flaws;
	expect_cq_refused(cq, valid_cq, err);
	qp.flaws = flaws;
	expect_qp_refused(qp, valid_qp, err);
}

static void short_input(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);

	for (size_t missing = 4; missing <= sizeof(struct ionic_qp_request); missing += 4) {
		doing("%zu bytes missing", missing);
		refuse_flawed(context, (struct flaws){ .input_missing = missing }, EINVAL);
	}
}

static void driver_reply_unwritable(struct rig *rig)
{
	refuse_flawed(raw_open(rig), (struct flaws){ .driver_reply_unwritable = true }, EFAULT);
}

/*
 * The core writes its part of a reply when the queue exists, and may keep
 * the queue if that fails.  Closing the context must then release everything.
 */
static void core_reply_unwritable(struct rig *rig)
{
	long pinned = pinned_kib();
	struct raw_context *context = raw_open(rig);
	struct raw_cq cq = raw_cq_describe(context);
	struct raw_qp qp = raw_qp_describe(context);

	cq.flaws.core_reply_unwritable = true;
	check_err(raw_cq_create(&cq), EFAULT);
	qp.flaws.core_reply_unwritable = true;
	check_err(raw_qp_create(&qp), EFAULT);
	release(context);
	check_eq(pinned_kib(), pinned);
}

static void rings_are_pinned_while_in_use(struct rig *rig)
{
	long before = pinned_kib();
	struct raw_context *context = raw_open(rig);
	struct raw_qp qp = raw_qp_describe(context);
	size_t cq_bytes = context->info.pipes * context->cq->request.rings[0].size;

	check_ok(raw_qp_create(&qp));
	check_eq((pinned_kib() - before) * 1024,
		 cq_bytes + qp.request.sq.size + qp.request.rq.size);
	release(context);
	check_eq(pinned_kib(), before);
}

static void mmap_takes_one_shared_page(struct rig *rig)
{
	struct raw_context *context = raw_open(rig);
	off_t page = context->info.doorbell_offset / page_size();
	int fd = context->fd;

	check_ok(try_mmap(fd, 1, MAP_SHARED, page));
	check_err(try_mmap(fd, 1, MAP_SHARED, page + 1), EINVAL);
	check_err(try_mmap(fd, 1, MAP_SHARED, page + (1ULL << 32)), EINVAL);
	check_err(try_mmap(fd, 2, MAP_SHARED, page), EINVAL);
	check_err(try_mmap(fd, 1, MAP_PRIVATE, page), EINVAL);
	check_ok(try_mmap(fd, 1, MAP_SHARED, page));

	doing("before there is a context");
	check_err(try_mmap(uverbs_open(rig), 1, MAP_SHARED, page), EINVAL);
}

static void doorbell_rings_only_its_own_context(struct rig *rig)
{
	struct raw_qp qp = raw_qp_describe(raw_open(rig));
	struct ionic_wqe wqe;

	check_ok(raw_qp_create(&qp));
	raw_qp_connect(&qp);
	wqe = raw_qp_next_write(&qp);
	store_words(host_ring(&qp), &wqe, sizeof(wqe));

	raw_qp_ring(&qp, raw_doorbells(raw_open(rig)));
	raw_qp_expect_nothing(&qp);
	raw_qp_ring(&qp, raw_doorbells(qp.context));
	raw_qp_expect_write(&qp, &wqe);
}

static const struct test_case cases[] = {
	CASE(version_is_1),
	CASE(context_reply),
	CASE(context_reply_of_each_size),
	CASE(context_request_of_each_size),
	CASE(contexts_return_their_page),
	CASE(cq_reply_with_any_choice_of_pipes),
	CASE(qp_reply),
	CASE(receive_ring_must_be_writable),
	CASE(ah_reply),
	CASE(requests_may_end_in_garbage),
	CASE(ring_unaligned),
	CASE(ring_outside_the_program),
	CASE(ring_shorter_than_its_slots),
	CASE(ring_too_small_for_its_queue),
	CASE(ring_mask_unlike_its_depth),
	CASE(ring_of_impossible_depth),
	CASE(ring_of_impossible_stride),
	CASE(ring_read_only),
	CASE(rings_of_every_valid_shape),
	CASE(pipes_that_do_not_exist),
	CASE(qp_goes_to_the_pipe_it_asks_for),
	CASE(qp_shares_a_pipe_with_both_cqs),
	CASE(qp_types_that_the_device_lacks),
	CASE(short_input),
	CASE(driver_reply_unwritable),
	CASE(core_reply_unwritable),
	CASE(rings_are_pinned_while_in_use),
	CASE(mmap_takes_one_shared_page),
	CASE(doorbell_rings_only_its_own_context),
	{},
};

const struct test_program program = {
	.purpose = "What weft_ionic guarantees about the input and output of the ionic uverbs ABI.",
	.cases = cases,
};
