// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The connection to QEMU, and the regions that it forwards. */
#include <errno.h>
#include <libvfio-user.h>
#include <sys/socket.h>

#include "log.h"
#include "pci/pci.h"

/* Requests served at a time, so that one guest cannot starve the others. */
#define REQUEST_BUDGET 16
#define PEEK_SIZE 4096

static ssize_t bar_access(vfu_ctx_t *vfu, int number, char *buf, size_t len, loff_t offset,
			  bool write)
{
	struct pci_function *pci = vfu_get_private(vfu);
	const struct pci_bar *bar = &pci->description->bars[number];

	pci->device->effort.reads += !write;
	pci->device->effort.writes += write;
	if (write && !pci->absent && pci_combiner_hold(pci, bar, offset, buf, len))
		return len;
	pci_combiner_drain(pci);
	if (pci->absent) {
		if (!write)
			memset(buf, UINT8_MAX, len);
	} else if (write) {
		bar->write(pci, offset, buf, len);
	} else {
		memset(buf, 0, len);
		if (bar->read)
			bar->read(pci, offset, buf, len);
	}
	return len;
}

/* The library does not tell a callback which region it serves. */
#define DEFINE_BAR_ACCESS(number)                                                                 \
	static ssize_t bar##number##_access(vfu_ctx_t *vfu, char *buf, size_t len, loff_t offset, \
					    bool write)                                           \
	{                                                                                         \
		return bar_access(vfu, number, buf, len, offset, write);                          \
	}

DEFINE_BAR_ACCESS(0)
DEFINE_BAR_ACCESS(2)
DEFINE_BAR_ACCESS(4)

static ssize_t config_access(vfu_ctx_t *vfu, char *buf, size_t len, loff_t offset, bool write)
{
	struct pci_function *pci = vfu_get_private(vfu);

	pci_combiner_drain(pci);
	if (write)
		pci_config_write(pci, offset, (const u8 *)buf, len);
	else
		pci_config_read(pci, offset, (u8 *)buf, len);
	return len;
}

static int function_reset(vfu_ctx_t *vfu, vfu_reset_type_t type)
{
	struct pci_function *pci = vfu_get_private(vfu);

	pci_combiner_drain(pci);
	pci_function_reset(pci);
	if (type == VFU_RESET_LOST_CONN)
		pci_dma_disconnect(pci);
	return 0;
}

static void library_log(vfu_ctx_t *vfu, int level, const char *message)
{
	struct pci_function *pci = vfu_get_private(vfu);

	log_line("%s: vfio-user: %s", pci->device->name, message);
}

/* The library polls its listening socket while it has no client, and the client's after. */
static void set_attached(struct pci_function *pci, bool attached)
{
	pci->attached = attached;
	watch_stop(&pci->watch);
	watch_start(&pci->watch, vfu_get_poll_fd(pci->vfu));
}

/* Serves the message at @bytes if it is a write that wants no reply. Returns its size, or 0. */
static size_t serve_posted_write(struct pci_function *pci, const u8 *bytes, size_t len)
{
	struct vfio_user_region_access access;
	struct vfio_user_header header;
	const size_t start = sizeof(header) + sizeof(access);
	u64 value;

	if (len < start)
		return 0;
	memcpy(&header, bytes, sizeof(header));
	memcpy(&access, bytes + sizeof(header), sizeof(access));
	if (header.cmd != VFIO_USER_REGION_WRITE || header.flags != VFIO_USER_F_NO_REPLY ||
	    !access.count || access.count > sizeof(value) ||
	    header.msg_size != start + access.count || header.msg_size > len ||
	    access.region >= PCI_STD_NUM_BARS ||
	    !range_fits(access.offset, access.count, pci->description->bars[access.region].size))
		return 0;

	memcpy(&value, bytes + start, access.count);
	bar_access(pci->vfu, access.region, (char *)&value, access.count, access.offset, true);
	return header.msg_size;
}

/*
 * Serves the doorbells and other posted writes that are waiting, or else one request. They come
 * by the hundred, for each of which the library would make several system calls, and Linux walks
 * a socket's whole queue for every peek.
 *
 * Returns 1 if it is worth calling again at once, 0 if not, or -1 with errno set.
 */
static int serve_requests(struct pci_function *pci)
{
	u8 waiting[PEEK_SIZE];
	ssize_t len = recv(pci->watch.fd, waiting, sizeof(waiting), MSG_PEEK | MSG_DONTWAIT);
	struct vfio_user_header next;
	size_t done = 0, size;

	if (len < 0 && errno == EAGAIN)
		return 0;
	if (len < (ssize_t)sizeof(next))
		return vfu_run_ctx(pci->vfu);

	while ((size = serve_posted_write(pci, waiting + done, len - done)))
		done += size;
	if (done)
		return recv(pci->watch.fd, waiting, done, MSG_WAITALL) < 0 ? -1 : 0;

	memcpy(&next, waiting, sizeof(next));
	return pci_dma_serve(pci, &next) ? 1 : vfu_run_ctx(pci->vfu);
}

static void function_ready(struct watch *watch)
{
	struct pci_function *pci = container_of(watch, struct pci_function, watch);
	int served = 1;

	if (!pci->attached) {
		if (!vfu_attach_ctx(pci->vfu))
			set_attached(pci, true);
		return;
	}

	for (int i = 0; i < REQUEST_BUDGET && served > 0; i++)
		served = serve_requests(pci);
	if (served >= 0)
		pci_irq_retry(pci);
	else if (errno == ENOTCONN)
		set_attached(pci, false);
	else
		die("%s: vfio-user: %m", pci->device->name);
}

static int setup_regions(struct pci_function *pci)
{
	static vfu_region_access_cb_t *const access[] = { bar0_access, bar2_access, bar4_access };

	for (int number = 0; number < PCI_STD_NUM_BARS; number += 2) {
		u64 size = pci->description->bars[number].size;

		if (size && vfu_setup_region(pci->vfu, VFU_PCI_DEV_BAR0_REGION_IDX + number, size,
					     access[number / 2],
					     VFU_REGION_FLAG_RW | VFU_REGION_FLAG_MEM |
						     VFU_REGION_FLAG_64_BITS,
					     NULL, 0, -1, 0))
			return -1;
	}

	/* The library's own configuration space refuses writes that hardware ignores. */
	return vfu_setup_region(pci->vfu, VFU_PCI_DEV_CFG_REGION_IDX, PCI_CFG_SPACE_EXP_SIZE,
				config_access, VFU_REGION_FLAG_RW | VFU_REGION_FLAG_ALWAYS_CB, NULL,
				0, -1, 0);
}

void pci_create(struct pci_function *pci, struct device *device,
		const struct pci_description *description)
{
	pci->description = description;
	pci->device = device;
	device->pci = pci;
	pci_config_reset(pci);
	if (device->fences)
		pci_combiner_create(pci, device->fences);

	pci->vfu = vfu_create_ctx(VFU_TRANS_SOCK, device->socket, LIBVFIO_USER_FLAG_ATTACH_NB, pci,
				  VFU_DEV_TYPE_PCI);
	if (!pci->vfu)
		die("cannot listen on %s: %m", device->socket);

	if (vfu_setup_log(pci->vfu, library_log, LOG_ERR) ||
	    vfu_pci_init(pci->vfu, VFU_PCI_TYPE_EXPRESS, PCI_HEADER_TYPE_NORMAL, 0) ||
	    setup_regions(pci) || vfu_setup_device_reset_cb(pci->vfu, function_reset))
		die("%s: cannot set up the PCI function: %m", device->name);
	pci_irq_init(pci);
	if (vfu_realize_ctx(pci->vfu))
		die("%s: cannot start the PCI function: %m", device->name);

	pci->watch.ready = function_ready;
	watch_start(&pci->watch, vfu_get_poll_fd(pci->vfu));
}
