// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Finding and opening devices. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>

#include "native.h"

static int describe(struct dma_device *device)
{
	struct cdma_abi_query_device args = {};
	int error = command(device->fd, CDMA_ABI_QUERY_DEVICE, &args);

	if (error)
		return error;
	memcpy(&device->attr, &args.out.device, sizeof(device->attr));
	device->attr.eu = device->attr.eus[0];
	return device->attr.eu_num && device->attr.eu_num <= CDMA_MAX_EU_NUM ? 0 : EPROTO;
}

static int open_device(struct dma_device *device, const char *name)
{
	char path[sizeof(CDMA_ABI_DIRECTORY) + NAME_MAX + 1];
	int error;

	snprintf(path, sizeof(path), "%s/%s", CDMA_ABI_DIRECTORY, name);
	snprintf(device->name, sizeof(device->name), "%s", name);
	device->fd = open(path, O_RDWR | O_CLOEXEC);
	if (device->fd < 0)
		return errno;
	error = describe(device);
	if (error)
		close(device->fd);
	return error;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct dma_device *dma_get_device_list(uint32_t *count)
{
	struct dma_device *devices;
	struct dirent **entries;
	int error = ENODEV, found;

	if (!count)
		return refuse(EINVAL);
	*count = 0;
	found = scandir(CDMA_ABI_DIRECTORY, &entries, is_visible, versionsort);
	if (found < 0)
		return refuse(errno == ENOENT ? ENODEV : errno);

	devices = calloc(found ?: 1, sizeof(*devices));
	for (int i = 0; i < found; i++) {
		error = devices ? open_device(&devices[*count], entries[i]->d_name) : ENOMEM;
		*count += !error;
		free(entries[i]);
	}
	free(entries);

	if (*count)
		return devices;
	free(devices);
	return refuse(error);
}

void dma_free_device_list(struct dma_device *devices, uint32_t count)
{
	for (uint32_t i = 0; devices && i < count; i++)
		close(devices[i].fd);
	free(devices);
}

static bool choose_source(struct cdma_device_attr *attr, const struct dev_eid *eid)
{
	for (const struct eu_info *eu = attr->eus; eu < attr->eus + attr->eu_num; eu++) {
		if (!memcmp(&eu->eid, eid, sizeof(*eid))) {
			attr->eu = *eu;
			return true;
		}
	}
	return false;
}

struct dma_device *dma_get_device_by_eid(struct dev_eid *eid)
{
	struct dma_device *devices;
	bool found = false;
	uint32_t count;

	if (!eid)
		return refuse(EINVAL);
	devices = dma_get_device_list(&count);
	if (!devices)
		return NULL;

	/* The result is a list of one. */
	for (uint32_t i = 0; i < count; i++) {
		if (!found && choose_source(&devices[i].attr, eid)) {
			memmove(devices, &devices[i], sizeof(*devices));
			found = true;
		} else {
			close(devices[i].fd);
		}
	}
	if (found)
		return devices;
	free(devices);
	return refuse(ENODEV);
}
