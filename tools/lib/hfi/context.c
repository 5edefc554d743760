// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Opening a context on either chip, and reading what sysfs says about its port. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "context.h"

/* hfi1 has device nodes for no more. */
#define OMNI_PATH_UNITS 255

long hfi_read_attribute(const struct weft_hfi *hfi, const char *format, ...)
{
	char name[32], path[128];
	va_list args;
	long value;
	FILE *file;

	va_start(args, format);
	vsnprintf(name, sizeof(name), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "/sys/class/infiniband/%s%u/ports/%u/%s",
		 hfi->chip->device_prefix, hfi->info.unit, hfi->info.port, name);
	file = fopen(path, "re");
	if (!file)
		return -1;
	if (fscanf(file, "%li", &value) != 1)
		value = failure(EIO);
	fclose(file);
	return value;
}

int hfi_read_address(struct weft_hfi *hfi)
{
	long lid = hfi_read_attribute(hfi, "lid"), pkey = hfi_read_attribute(hfi, "pkeys/0");

	if (lid < 0 || pkey < 0)
		return -1;
	/* Only the kernel may send the kind of packet that such a LID needs. */
	if (lid >= FIRST_MULTICAST_LID && hfi->chip == &hfi_omni_path)
		return failure(EADDRNOTAVAIL);
	hfi->info.address.lid = lid;
	hfi->pkey = pkey;
	return 0;
}

int hfi_map_regions(struct weft_hfi *hfi, const struct region_request regions[REGIONS])
{
	for (int i = 0; i < REGIONS; i++) {
		void *mapped;

		if (!regions[i].size)
			continue;
		mapped = mmap(NULL, regions[i].size, regions[i].access, MAP_SHARED, hfi->info.fd,
			      regions[i].offset);
		if (mapped == MAP_FAILED)
			return -1;
		hfi->maps[i] = (struct mapping){ mapped, regions[i].size };
	}
	return 0;
}

static struct weft_hfi *open_on(const struct chip *chip, int unit, unsigned int port,
				unsigned int flags)
{
	struct weft_hfi *hfi = calloc(1, sizeof(*hfi));

	if (!hfi)
		return NULL;
	hfi->chip = chip;
	hfi->info.fd = -1;
	if (!chip->open(hfi, unit, port, flags))
		return hfi;
	weft_hfi_close(hfi);
	return NULL;
}

/* If no adapter has a context to give, the error is that of the last one. */
static struct weft_hfi *open_any_omni_path(unsigned int port, unsigned int flags)
{
	int err = ENOENT;

	for (int unit = 0; unit < OMNI_PATH_UNITS; unit++) {
		struct weft_hfi *hfi = open_on(&hfi_omni_path, unit, port, flags);

		if (hfi)
			return hfi;
		if (errno != ENOENT)
			err = errno;
	}
	errno = err;
	return NULL;
}

struct weft_hfi *weft_hfi_open(int unit, unsigned int port, unsigned int flags)
{
	if (unit < WEFT_HFI_ANY_UNIT || flags & ~(WEFT_HFI_LARGE_BUFFERS | WEFT_HFI_OMNI_PATH)) {
		errno = EINVAL;
		return NULL;
	}
	if (!(flags & WEFT_HFI_OMNI_PATH)) {
		struct weft_hfi *hfi = open_on(&hfi_truescale, unit, port, flags);

		if (hfi || errno != ENOENT)
			return hfi;
	}
	if (unit == WEFT_HFI_ANY_UNIT)
		return open_any_omni_path(port, flags);
	return open_on(&hfi_omni_path, unit, port, flags);
}

void weft_hfi_close(struct weft_hfi *hfi)
{
	int err = errno;

	if (!hfi)
		return;
	for (int i = 0; i < REGIONS; i++)
		if (hfi->maps[i].start)
			munmap(hfi->maps[i].start, hfi->maps[i].size);
	if (hfi->info.fd >= 0)
		close(hfi->info.fd);
	if (hfi->chip->close)
		hfi->chip->close(hfi);
	free(hfi);
	errno = err;
}

void weft_hfi_query(struct weft_hfi *hfi, struct weft_hfi_info *info)
{
	/* If the adapter is gone the last state is all there is, and the next transfer says so. */
	hfi->chip->handle_notices(hfi);
	*info = hfi->info;
}

int weft_hfi_set_ordering(struct weft_hfi *hfi, enum weft_hfi_ordering ordering)
{
	enum weft_hfi_ordering needed = hfi->needed_ordering;

	/* More fences do no harm, but the chip decides about the trigger. */
	if (ordering != needed &&
	    (needed != WEFT_HFI_IN_ORDER || ordering != WEFT_HFI_FORCED_ORDER))
		return failure(EINVAL);
	hfi->info.ordering = ordering;
	return 0;
}
