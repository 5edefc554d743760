// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Preloaded, this turns any RDMA program into a fuzzer of the driver's own parsers.
 *
 * Before a command or a mapping goes to the kernel, spoilt copies of it do. If the driver refuses
 * them all the real one follows, so the program gets as far as it always does, and each copy is
 * tried in a state in which the original was valid.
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
#include <uapi/weft/cdma.h>
#include <unistd.h>

#include "preload.h"

#define LONGEST_INPUT CDMA_ABI_MAX_LENGTH
#define MOST_COPIES 8

/* An accepted copy is likely to end the program, which is why most calls are left alone. */
#define ONE_CALL_IN 6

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

static uint64_t spoilt(uint64_t value, unsigned int bits)
{
	uint64_t bit = 1ULL << below(bits);
	const uint64_t choices[] = {
		0, UINT64_MAX, bit, bit - 1, value ^ bit, value + 1, value - 1, value + bit, -bit,
	};

	return choices[below(sizeof(choices) / sizeof(*choices))];
}

/* Changes one aligned field of 1, 2, 4 or 8 bytes. */
static void spoil(void *input, size_t length)
{
	size_t width = 1 << below(4), place;
	uint64_t value = 0;

	if (length < width)
		return;
	place = below(length / width) * width;
	memcpy(&value, input + place, width);
	value = spoilt(value, CHAR_BIT * width);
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

/* Makes the system call with @input, which its arguments lead to, spoilt and then as it was. */
static long attempt(void *input, size_t length, long number, int fd, long first, long second)
{
	uint8_t original[LONGEST_INPUT];

	for (unsigned int left = length && length <= sizeof(original) ? copies() : 0; left;
	     left--) {
		long result;

		memcpy(original, input, length);
		spoil(input, length);
		if (!memcmp(original, input, length))
			continue;
		result = syscall(number, fd, first, second);
		if (accepted(result))
			return result;
		memcpy(input, original, length);
	}
	return syscall(number, fd, first, second);
}

static void *driver_input(struct ib_uverbs_ioctl_hdr *header, size_t *length)
{
	for (struct ib_uverbs_attr *attr = header->attrs; attr < header->attrs + header->num_attrs;
	     attr++) {
		if (attr->attr_id != UVERBS_ATTR_UHW_IN)
			continue;
		*length = attr->len;
		return attr->len <= sizeof(attr->data) ? &attr->data : (void *)attr->data;
	}
	return NULL;
}

int ioctl(int fd, unsigned long request, ...)
{
	void *argument, *input = NULL;
	size_t length = 0;
	va_list args;

	va_start(args, request);
	argument = va_arg(args, void *);
	va_end(args);

	if (request == RDMA_VERBS_IOCTL) {
		input = driver_input(argument, &length);
	} else if (request == CDMA_ABI_SYNC && below(4)) {
		input = (void *)((struct cdma_abi_call *)argument)->address;
		length = ((struct cdma_abi_call *)argument)->length;
	} else if (is_node(fd, "/dev/cdma")) {
		input = argument;
		length = _IOC_SIZE(request);
	}
	return attempt(input, length, SYS_ioctl, fd, request, (long)argument);
}

ssize_t write(int fd, const void *buffer, size_t length)
{
	uint8_t copy[LONGEST_INPUT];

	if (length > sizeof(copy) || !is_node(fd, "/dev/ipath"))
		return syscall(SYS_write, fd, buffer, length);
	memcpy(copy, buffer, length);
	return attempt(copy, length, SYS_write, fd, (long)copy, length);
}

/* Send DMA: one of the pieces, or the list of them. */
ssize_t writev(int fd, const struct iovec *pieces, int count)
{
	int chosen = count > 0 && is_node(fd, "/dev/ipath") ? (int)below(count + 1) : -1;
	void *input = chosen == count ? (void *)pieces :
		      chosen < 0      ? NULL :
					pieces[chosen].iov_base;
	size_t length = chosen == count ? count * sizeof(*pieces) :
			chosen < 0	? 0 :
					  pieces[chosen].iov_len;

	return attempt(input, length, SYS_writev, fd, (long)pieces, count);
}

/* The name that programs call when off_t has 64 bits. */
void *mmap(void *address, size_t length, int protection, int flags, int fd, off_t offset)
{
	size_t page = getpagesize();

	for (unsigned int left = fd >= 0 && is_node(fd, "/dev/") ? copies() : 0; left; left--) {
		size_t size = below(4) ? length : page * (spoilt(length / page, 8) % 1024);
		int rights = below(4) ? protection : (int)below(PROT_EXEC << 1);
		long mapping = syscall(SYS_mmap, NULL, size, rights, flags & ~MAP_FIXED, fd,
				       page * spoilt(offset / page, 52));

		if (accepted(mapping))
			munmap((void *)mapping, size);
	}
	return (void *)syscall(SYS_mmap, address, length, protection, flags, fd, offset);
}

/* And the other, which a library may have been built to call. */
typeof(mmap) plain_mmap __asm__("mmap") __attribute__((__alias__("mmap64"), __copy__(mmap)));
