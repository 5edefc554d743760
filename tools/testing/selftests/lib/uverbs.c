// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "uverbs.h"

#define LONGEST_COMMAND 128

/* The device's file, with no context yet. */
int uverbs_open(const struct rig *rig)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "/dev/infiniband/%s", rig->context->device->dev_name);
	fd = open(path, O_RDWR | O_CLOEXEC);
	check(fd >= 0);
	return fd;
}

/* A read-only page follows a writable one, so a reply can be put on either side or across. */
static uint8_t *place_reply(const struct parts *reply, const struct flaws *flaws)
{
	static uint8_t *boundary;

	if (!boundary) {
		boundary = (uint8_t *)map_pages(2 * page_size()) + page_size();
		check_ok(mprotect(boundary, page_size(), PROT_READ));
	}

	if (flaws->core_reply_unwritable)
		return boundary;
	if (flaws->driver_reply_unwritable)
		return boundary - reply->core_size;
	return boundary - reply->core_size - reply->driver_size;
}

int flawed_command(int fd, uint32_t opcode, struct parts request, struct parts reply,
		   const struct flaws *flaws)
{
	struct ib_uverbs_cmd_hdr header = { .command = opcode };
	uint8_t *answer = place_reply(&reply, flaws);
	uint64_t answer_address = (uintptr_t)answer;
	uint8_t packet[LONGEST_COMMAND];
	uint8_t *body = packet + sizeof(header);
	size_t size = sizeof(header) + request.core_size + request.driver_size;

	check(size <= sizeof(packet));
	size -= flaws->input_missing;
	header.in_words = size / 4;
	header.out_words = (reply.core_size + reply.driver_size) / 4;
	memcpy(packet, &header, sizeof(header));
	memcpy(body, request.core, request.core_size);
	if (request.driver)
		memcpy(body + request.core_size, request.driver, request.driver_size);
	/* A request that has a reply begins with its address. */
	if (reply.core)
		memcpy(body, &answer_address, sizeof(answer_address));

	if (!flaws->core_reply_unwritable && !flaws->driver_reply_unwritable)
		memset(answer, UNWRITTEN, reply.core_size + reply.driver_size);
	if (write(fd, packet, size) < 0)
		return errno;

	check(!flaws->core_reply_unwritable && !flaws->driver_reply_unwritable);
	if (reply.core)
		memcpy(reply.core, answer, reply.core_size);
	if (reply.driver)
		memcpy(reply.driver, answer + reply.core_size, reply.driver_size);
	return 0;
}

int plain_command(int fd, uint32_t opcode, struct parts request, struct parts reply)
{
	return flawed_command(fd, opcode, request, reply, &(struct flaws){});
}

/* The requests for a CQ, a QP and an SRQ have one layout, and this reply is the longest. */
int uverbs_destroy(int fd, uint32_t opcode, uint32_t handle)
{
	struct ib_uverbs_destroy_cq request = { .cq_handle = handle };
	struct ib_uverbs_destroy_cq_resp reply;

	return plain_command(fd, opcode, (struct parts){ CORE(request) },
			     (struct parts){ CORE(reply) });
}

int try_mmap(int fd, size_t pages, int flags, off_t page)
{
	size_t length = pages * page_size();
	void *mem = mmap(NULL, length, PROT_WRITE, flags, fd, page * page_size());

	return mem == MAP_FAILED ? errno : munmap(mem, length);
}

unsigned int find_mappings(struct device_mapping *found)
{
	FILE *maps = check_ptr(fopen("/proc/self/maps", "r"));
	unsigned int count = 0;
	char line[512];

	while (count < MAX_MAPPINGS && fgets(line, sizeof(line), maps)) {
		unsigned long long start, end, offset;
		char rights[5];

		if (!strstr(line, "/infiniband/uverbs"))
			continue;
		if (sscanf(line, "%llx-%llx %4s %llx", &start, &end, rights, &offset) != 4)
			fail("cannot parse %s", line);
		found[count++] = (struct device_mapping){
			.start = start,
			.length = end - start,
			.offset = offset,
			.protection = (rights[0] == 'r' ? PROT_READ : 0) |
				      (rights[1] == 'w' ? PROT_WRITE : 0),
		};
	}
	fclose(maps);

	if (!count)
		skip("the provider maps nothing from the device");
	return count;
}
