// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every number here is taken from the published ABI, and none from our headers of it. */
#include <fcntl.h>

#include "abi_raw.h"

#define AT(type, buffer, offset) (*(type *)((uint8_t *)(buffer) + (offset)))
#define GARBAGE 0xa5

static void *literal_call(int fd, uint32_t command, void *args, uint32_t length)
{
	uint64_t header[2] = { 0, (uintptr_t)args };

	doing("command %u", command);
	memcpy(header, (uint32_t[]){ command, length }, 8);
	check_ok(raw_ioctl(fd, 0xc0104300, header));
	return args;
}

/* Its spare bytes are not cleared, because libcdma's are not always. */
static void *literal_buffer(size_t length)
{
	return memset(zalloc(1, length), GARBAGE, length);
}

static void literal_delete(int fd, uint32_t command, const void *created, size_t handle_offset,
			   const void *queue, uint32_t length)
{
	void *args = literal_buffer(length);

	AT(uint64_t, args, 8) = AT(uint64_t, created, handle_offset);
	AT(uint32_t, args, 16) = AT(uint64_t, queue, 56);
	literal_call(fd, command, args, length);
}

static void *literal_jfc(int fd, const void *queue, const void *jfce, void *ring, uint32_t length)
{
	void *args = literal_buffer(112), *udata = literal_buffer(32);

	AT(uint64_t, udata, 0) = (uintptr_t)ring;
	AT(uint32_t, udata, 8) = length;
	AT(uint64_t, udata, 16) = (uintptr_t)map_pages(page_size()) + 64;
	AT(uint32_t, udata, 24) = 0;
	AT(uint32_t, args, 0) = 16;
	AT(int32_t, args, 4) = AT(int32_t, jfce, 20);
	AT(int32_t, args, 8) = AT(int32_t, jfce, 24);
	AT(uint32_t, args, 12) = 0;
	AT(uint32_t, args, 16) = AT(uint64_t, queue, 56);
	AT(uint64_t, args, 80) = (uintptr_t)udata;
	AT(uint32_t, args, 88) = 32;
	literal_call(fd, 11, args, 112);
	check_eq(AT(uint32_t, args, 44), 16);
	return args;
}

static void *literal_ctp(int fd, const void *queue, uint32_t eid)
{
	void *args = memset(literal_buffer(96), 0, 24);

	AT(uint32_t, args, 24) = eid;
	AT(uint32_t, args, 28) = eid;
	AT(uint32_t, args, 32) = AT(uint64_t, queue, 56);
	return literal_call(fd, 3, args, 96);
}

static void *literal_jfs(int fd, const void *queue, const void *jfc, const void *ctp, void *ring)
{
	void *args = memset(literal_buffer(152), 0, 52), *udata = literal_buffer(72);

	AT(uint64_t, udata, 0) = (uintptr_t)ring;
	AT(uint32_t, udata, 8) = 4096;
	AT(uint64_t, udata, 40) = 0x1122334455667788;
	AT(uint32_t, args, 0) = 16;
	AT(uint8_t, args, 13) = 1;
	AT(uint8_t, args, 14) = 1;
	AT(uint8_t, args, 16) = 7;
	AT(uint8_t, args, 17) = 2;
	AT(uint32_t, args, 20) = AT(uint32_t, jfc, 40);
	AT(uint32_t, args, 24) = AT(uint64_t, queue, 56);
	AT(uint32_t, args, 28) = AT(uint32_t, ctp, 28);
	AT(uint32_t, args, 36) = AT(uint32_t, ctp, 56);
	AT(uint64_t, args, 120) = (uintptr_t)udata;
	AT(uint32_t, args, 128) = 72;
	literal_call(fd, 5, args, 152);
	check_eq(AT(uint32_t, args, 76), 16);
	check_eq(AT(uint8_t, args, 80), 1);
	return args;
}

static void *literal_segment(int fd, int ummu, struct cdma_ummu_grant *grant)
{
	void *args = literal_buffer(72);

	check_ok(raw_ioctl(ummu, CDMA_UMMU_GRANT, grant));
	AT(uint64_t, args, 0) = grant->address;
	AT(uint64_t, args, 8) = grant->length;
	return literal_call(fd, 7, args, 72);
}

/* Writes the first half of the segment over the second. */
static void literal_write(void *sqe, const void *ctp, const struct cdma_ummu_grant *grant)
{
	AT(uint32_t, sqe, 0) = htole32(1U << 31 | 1 << 28 | 1 << 21 | 1 << 19);
	AT(uint32_t, sqe, 4) = htole32(0x03 << 8);
	AT(uint32_t, sqe, 8) = htole32(1 << 24 | AT(uint32_t, ctp, 56));
	AT(uint32_t, sqe, 12) = htole32(grant->tid);
	AT(uint32_t, sqe, 16) = htole32(AT(uint32_t, ctp, 28));
	AT(uint32_t, sqe, 32) = htole32(grant->token);
	AT(uint64_t, sqe, 40) = htole64(grant->address + grant->length / 2);
	AT(uint32_t, sqe, 48) = htole32(grant->length / 2);
	AT(uint32_t, sqe, 52) = htole32(grant->tid);
	AT(uint64_t, sqe, 56) = htole64(grant->address);
}

static void literal_await(const void *cqe, const void *queue, const void *jfce, bool by_event)
{
	struct waiter waiter = {};
	void *wait = zalloc(1, 592);

	if (by_event) {
		AT(uint32_t, wait, 0) = 1;
		AT(int32_t, wait, 4) = WAIT_TIMEOUT_MS;
		check_ok(raw_ioctl(AT(int32_t, jfce, 20), 0xc2504600, wait));
		check_eq(AT(uint32_t, wait, 8), 1);
		check_eq(AT(uint64_t, wait, 16), AT(uint32_t, queue, 48));
	}
	while (!by_event && !AT(volatile uint32_t, cqe, 0))
		check(keep_waiting(&waiter));
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
}

static void documented_order(struct rig *rig)
{
	int fd = *raw_own(open(raw_path(rig), O_RDWR));
	int ummu = *raw_own(open(CDMA_UMMU_PATH, O_RDWR));
	uint8_t *data = map_pages(8192), *sq = map_pages(4096), *cq = map_pages(8192), *arm, *page;
	struct cdma_ummu_grant grant = { (uintptr_t)data, 8192, 0, 0x5eed, READ_WRITE, 0 };
	void *device, *context, *queue, *jfce, *jfc, *ctp, *jfs, *segment, *args;
	uint32_t id;

	device = literal_call(fd, 0, literal_buffer(1696), 1696);
	check(AT(uint8_t, device, 24) >= 1 && AT(uint8_t, device, 24) <= 64);
	check(AT(uint32_t, device, 1608 + 20) >= 1 && AT(uint32_t, device, 1608 + 20) <= 13);
	check(AT(uint32_t, device, 1608 + 48) >= 1);

	check_ok(raw_ioctl(ummu, CDMA_UMMU_ALLOCATE_TID, &grant.tid));
	context = literal_call(fd, 1, literal_buffer(48), 48);
	/* A bitmap of features that we do not have. */
	check_eq(AT(uint32_t, context, 28), 0);
	arm = raw_map(fd, 0);

	queue = literal_call(fd, 9, literal_buffer(88), 88);
	check_eq(AT(uint64_t, queue, 56), 0);
	jfce = literal_call(fd, 13, literal_buffer(48), 48);
	jfc = literal_jfc(fd, queue, jfce, cq, 64 * AT(uint8_t, context, 20));
	if (rig->argument)
		AT(volatile uint64_t, arm, 0x40) =
			htole64((uint64_t)AT(uint32_t, jfc, 40) << 32 | 1 << 27 | 1 << 25);
	ctp = literal_ctp(fd, queue, AT(uint32_t, device, 68 + 4));
	jfs = literal_jfs(fd, queue, jfc, ctp, sq);
	id = AT(uint32_t, jfs, 72);
	page = raw_map(fd, id << 8 | 1);
	segment = literal_segment(fd, ummu, &grant);

	random_fill(data, 4096);
	literal_write(sq, ctp, &grant);
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	AT(volatile uint32_t, page, (id + 1) % (page_size() / 4096) * 4096 + 0x80) = htole32(1);
	literal_await(cq, queue, jfce, rig->argument);
	check_eq(le32toh(AT(uint32_t, cq, 0)), 1 << 2);
	check_eq(le32toh(AT(uint32_t, cq, 4)), id << 16);
	check_eq(le32toh(AT(uint32_t, cq, 16)), 4096);
	check_eq(le32toh(AT(uint32_t, cq, 20)), 0x55667788);
	check_eq(le32toh(AT(uint32_t, cq, 24)), 0x11223344);
	check(!memcmp(data + 4096, data, 4096));

	args = literal_buffer(56);
	AT(uint64_t, args, 0) = AT(uint64_t, segment, 40);
	literal_call(fd, 8, args, 56);
	check_ok(raw_ioctl(ummu, CDMA_UMMU_UNGRANT, &grant));
	literal_delete(fd, 6, jfs, 88, queue, 64);
	literal_delete(fd, 4, ctp, 64, queue, 64);
	literal_delete(fd, 12, jfc, 48, queue, 72);
	check_ok(close(AT(int32_t, jfce, 20)));
	literal_delete(fd, 10, queue, 56, queue, 64);
	check_ok(close(AT(int32_t, context, 24)));
	literal_call(fd, 2, NULL, 0);
	check_ok(raw_ioctl(ummu, CDMA_UMMU_FREE_TID, &grant.tid));
	check_eq(pinned_kib(), 0);
}

static const struct test_argument modes[] = { { "polled", false }, { "by_event", true }, {} };

static const struct test_case cases[] = {
	CASE_WITH(documented_order, modes, 0),
	{},
};

const struct test_program program = {
	.purpose = "All 14 native commands work in the order and at the offsets that libcdma uses.",
	.cases = cases,
};
