// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Preloaded, this turns any RDMA program into a fuzzer of the driver's own parsers.
 *
 * Before a command or a mapping goes to the kernel, corrupted copies of it do, so each is tried in a
 * state in which the original was valid. Mostly the real one follows, and whatever the copies made
 * lies about until the program ends. Now and then the program gets that instead, and uses it.
 *
 * MUTATE_SEED is the seed. MUTATE_TALLY names a file of 16 bytes, in which all processes count the
 * copies that were refused and those that were accepted.
 */
#include <fcntl.h>
#include <limits.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "preload.h"

#define MOST_COPIES 64

/* An accepted copy is likely to end the program, which is why most calls are left alone. */
#define ONE_CALL_IN 3
#define ONE_ADOPTED_IN 32

static uint64_t *tally, state;

static uint64_t below(uint64_t limit)
{
	/* The tally sets apart the children of a fork. */
	state = (state + tally[0] + tally[1]) * 6364136223846793005ULL + 1442695040888963407ULL;
	return (state >> 16) % limit;
}

__attribute__((__constructor__)) static void start(void)
{
	int fd = open(getenv("MUTATE_TALLY") ?: "", O_RDWR);

	tally = (void *)syscall(SYS_mmap, NULL, 2 * sizeof(*tally), PROT_READ | PROT_WRITE,
				MAP_SHARED, fd, 0);
	if (tally == MAP_FAILED) {
		perror("MUTATE_TALLY");
		exit(EXIT_FAILURE);
	}
	close(fd);
	state = strtoull(getenv("MUTATE_SEED") ?: "1", NULL, 0);
}

static uint64_t corrupt_value(uint64_t value, unsigned int bits)
{
	uint64_t bit = 1ULL << below(bits);
	const uint64_t choices[] = {
		0, UINT64_MAX, bit, bit - 1, value ^ bit, value + 1, value - 1, value + bit, -bit,
	};

	return choices[below(sizeof(choices) / sizeof(*choices))];
}

/* Changes one aligned field of 1, 2, 4 or 8 bytes. */
static void corrupt(void *input, size_t length)
{
	size_t width = 1 << below(4), place;
	uint64_t value = 0;

	if (length < width)
		return;
	place = below(length / width) * width;
	memcpy(&value, input + place, width);
	value = corrupt_value(value, CHAR_BIT * width);
	memcpy(input + place, &value, width);
}

static unsigned int copies(void)
{
	return below(ONE_CALL_IN) ? 0 : 1 + below(MOST_COPIES);
}

static bool accepted(long result)
{
	__atomic_add_fetch(&tally[result >= 0], 1, __ATOMIC_RELAXED);
	return result >= 0;
}

struct call {
	long number, fd, first, second;
	/* Both are reached through the arguments: what to corrupt, and what the kernel overwrites. */
	struct iovec input, header;
};

static long make(const struct call *call)
{
	return syscall(call->number, call->fd, call->first, call->second);
}

static long attempt(const struct call *call)
{
	size_t length = call->input.iov_len, header_length = call->header.iov_len;
	uint8_t original[LONGEST_INPUT], header[LONGEST_INPUT];
	void *input = call->input.iov_base;
	unsigned int left = copies();

	if (!left || !length || length > sizeof(original) || header_length > sizeof(header))
		return make(call);

	memcpy(original, input, length);
	if (header_length)
		memcpy(header, call->header.iov_base, header_length);
	for (; left; left--) {
		long result;

		corrupt(input, length);
		if (!memcmp(original, input, length))
			continue;
		result = make(call);
		if (accepted(result) && !below(ONE_ADOPTED_IN))
			return result;
		memcpy(input, original, length);
		if (header_length)
			memcpy(call->header.iov_base, header, header_length);
	}
	return make(call);
}

static struct iovec driver_input(struct ib_uverbs_ioctl_hdr *header)
{
	for (struct ib_uverbs_attr *attr = header->attrs; attr < header->attrs + header->num_attrs;
	     attr++) {
		void *data = attr->len <= sizeof(attr->data) ? &attr->data : (void *)attr->data;

		if (attr->attr_id == UVERBS_ATTR_UHW_IN)
			return (struct iovec){ data, attr->len };
	}
	return (struct iovec){};
}

/* Mostly what the argument points to, if it points to anything, and otherwise the argument. */
static struct iovec node_input(int fd, unsigned long request, void *argument)
{
	const struct device_node *node = node_of(fd);
	struct command_buffer payload = node_ioctl_payload(node, request, argument);

	if (payload.length && below(4))
		return (struct iovec){ payload.address, payload.length };
	return (struct iovec){ argument, node ? _IOC_SIZE(request) : 0 };
}

int ioctl(int fd, unsigned long request, ...)
{
	struct call call = { .number = SYS_ioctl, .fd = fd, .first = request };
	void *argument;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);
	call.second = (long)argument;

	if (request == RDMA_VERBS_IOCTL) {
		struct ib_uverbs_ioctl_hdr *header = argument;

		call.input = driver_input(header);
		call.header = (struct iovec){ header, header->length };
	} else {
		call.input = node_input(fd, request, argument);
	}
	return attempt(&call);
}

static bool takes_written_commands(int fd)
{
	const struct device_node *node = node_of(fd);

	return node && node->write_reply;
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	uint8_t copy[LONGEST_INPUT];

	if (length > sizeof(copy) || !takes_written_commands(fd))
		return syscall(SYS_write, fd, buffer, length);
	memcpy(copy, buffer, length);
	return attempt(
		&(struct call){ SYS_write, fd, (long)copy, length, .input = { copy, length } });
}

/* Corrupts one of the pieces, or the list of them. */
ssize_t writev(int fd, const struct iovec *pieces, int count)
{
	struct call call = {
		.number = SYS_writev, .fd = fd, .first = (long)pieces, .second = count
	};

	if (count > 0 && takes_written_commands(fd)) {
		struct iovec list = { (void *)pieces, count * sizeof(*pieces) };
		int chosen = below(count + 1);

		call.input = chosen == count ? list : pieces[chosen];
	}
	return attempt(&call);
}

/* The name that programs call when off_t has 64 bits. */
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	size_t page = getpagesize();

	for (unsigned int left = fd >= 0 && path_starts_with(fd, "/dev/") ? copies() : 0; left;
	     left--) {
		size_t size = below(4) ? length : page * (corrupt_value(length / page, 8) % 1024);
		int rights = below(4) ? protection : (int)below(PROT_EXEC << 1);
		long mapping = syscall(SYS_mmap, NULL, size, rights, flags & ~MAP_FIXED, fd,
				       page * corrupt_value(offset / page, 52));

		if (accepted(mapping))
			munmap((void *)mapping, size);
	}
	return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

/* And the other, which a library may have been built to call. */
typeof(mmap) plain_mmap __asm__("mmap") __attribute__((__alias__("mmap64"), __copy__(mmap)));
