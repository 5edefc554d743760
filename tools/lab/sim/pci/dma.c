// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Access to guest memory, which QEMU shares with us: all at once, or behind a
 * guest IOMMU only what the driver has mapped, and read-only where it says so.
 *
 * The two messages that say what is mapped are served here and not by
 * libvfio-user. QEMU unmaps a whole IOMMU page table with one message, which the
 * library refuses because it matches no single mapping; DMA would then go on
 * reaching the old pages.
 */
#include <inttypes.h>
#include <libvfio-user.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "log.h"
#include "pci/pci.h"

/* x86 keeps the MiB below this for interrupts, which splits the address space in two. */
#define UPPER_SPACE_START 0xfef00000
#define LARGEST_IOMMU_PAGE BIT_ULL(30)

/* A file that holds guest memory. It is mapped once, however often QEMU sends it. */
struct memory_file {
	dev_t device;
	ino_t inode;
	u8 *host;
	u64 size;

	SLIST_ENTRY(memory_file) entry;
};

struct dma_message {
	struct vfio_user_header header;
	union {
		struct vfio_user_dma_map map;
		struct vfio_user_dma_unmap unmap;
	};
};

static struct dma_page *cache_slot(struct pci_function *pci, u64 address)
{
	return &pci->dma_cache[address / DMA_PAGE_SIZE % DMA_CACHE_PAGES];
}

static void cache_forget(struct pci_function *pci, u64 first, u64 last)
{
	u64 pages = min(last / DMA_PAGE_SIZE - first / DMA_PAGE_SIZE + 1, DMA_CACHE_PAGES);

	for (u64 i = 0; i < pages; i++)
		cache_slot(pci, first + i * DMA_PAGE_SIZE)->host = NULL;
}

void *pci_dma_map(struct pci_function *pci, u64 address, bool write, const char *what)
{
	u64 offset = address % DMA_PAGE_SIZE, page = address - offset;
	struct dma_page *slot = cache_slot(pci, page);

	if (!pci_check_master(pci, address, what))
		return NULL;

	if (!slot->host || slot->address != page) {
		slot->address = page;
		slot->host = mappings_find(&pci->mappings, page, DMA_PAGE_SIZE, &slot->writable);
	}
	if (slot->host && (slot->writable || !write))
		return slot->host + offset;

	violation(pci->device, slot->host ? "dma-direction" : "dma-unmapped", "%s %s at %#" PRIx64,
		  write ? "writing" : "reading", what, address);
	return NULL;
}

static const struct memory_file *memory_file(struct pci_function *pci, int fd)
{
	struct memory_file *file;
	struct stat status;

	if (fstat(fd, &status))
		die("%s: cannot examine guest memory: %m", pci->device->name);
	SLIST_FOREACH(file, &pci->memory_files, entry)
		if (file->device == status.st_dev && file->inode == status.st_ino)
			return file;

	file = xmalloc(sizeof(*file));
	file->device = status.st_dev;
	file->inode = status.st_ino;
	file->size = status.st_size;
	file->host = mmap(NULL, file->size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (file->host == MAP_FAILED)
		die("%s: cannot map guest memory: %m", pci->device->name);
	SLIST_INSERT_HEAD(&pci->memory_files, file, entry);
	return file;
}

static void map(struct pci_function *pci, const struct vfio_user_dma_map *request, int fd)
{
	const struct memory_file *file = memory_file(pci, fd);
	u64 last = request->addr + request->size - 1;

	if (!request->size || last < request->addr ||
	    !range_fits(request->offset, request->size, file->size))
		die("%s: QEMU maps memory that it has not shared", pci->device->name);

	cache_forget(pci, request->addr, last);
	mappings_add(&pci->mappings, request->addr, request->size, file->host + request->offset,
		     request->flags & VFIO_USER_F_DMA_REGION_WRITE);
}

/*
 * Whether QEMU is taking the whole address space away, because the guest is
 * switching its IOMMU. It starts with the bottom of either part, in a piece that
 * no page-table entry could have.
 */
static bool ends_address_space(u64 first, u64 last)
{
	return (!first && last >= LARGEST_IOMMU_PAGE) ||
	       (first == UPPER_SPACE_START && last - first >= DMA_PAGE_SIZE);
}

static void unmap(struct pci_function *pci, const struct vfio_user_dma_unmap *request)
{
	bool all = request->flags & VFIO_DMA_UNMAP_FLAG_ALL;
	u64 first = all ? 0 : request->addr;
	u64 last = all ? UINT64_MAX : first + request->size - 1;

	if (last < first || (!all && !request->size))
		return;

	/* A guest that powers off does this to a running device, and its driver is not to blame. */
	if (ends_address_space(first, last))
		pci->description->reset(pci);

	pci_note_unmap(pci);
	cache_forget(pci, first, last);
	mappings_remove(&pci->mappings, first, last);
}

/* Reads @len bytes, and sets @fd to the descriptor that came with them or to -1. */
static bool receive(int socket, void *buf, size_t len, int *fd)
{
	char control[CMSG_SPACE(sizeof(*fd))] __aligned(sizeof(size_t));
	struct iovec data = { buf, len };
	struct msghdr message = {
		.msg_iov = &data,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(control),
	};
	const struct cmsghdr *rights;

	*fd = -1;
	if (recvmsg(socket, &message, MSG_WAITALL | MSG_CMSG_CLOEXEC) != (ssize_t)len)
		return false;
	rights = CMSG_FIRSTHDR(&message);
	if (rights && rights->cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(rights), sizeof(*fd));
	return true;
}

bool pci_dma_serve(struct pci_function *pci, const struct vfio_user_header *next)
{
	bool mapping = next->cmd == VFIO_USER_DMA_MAP;
	struct dma_message message;
	int socket = pci->watch.fd, fd;

	if (!mapping && next->cmd != VFIO_USER_DMA_UNMAP)
		return false;
	if (next->msg_size !=
	    sizeof(*next) + (mapping ? sizeof(message.map) : sizeof(message.unmap)))
		die("%s: a DMA message of %u bytes", pci->device->name, next->msg_size);

	/* If QEMU has gone, the library finds that out next. Its ROMs come without a file. */
	if (!receive(socket, &message, next->msg_size, &fd))
		return true;
	if (!mapping)
		unmap(pci, &message.unmap);
	else if (fd >= 0)
		map(pci, &message.map, fd);
	if (fd >= 0)
		close(fd);

	if (!(message.header.flags & VFIO_USER_F_NO_REPLY)) {
		message.header.flags = VFIO_USER_F_TYPE_REPLY;
		if (mapping)
			message.header.msg_size = sizeof(message.header);
		send(socket, &message, message.header.msg_size, MSG_NOSIGNAL);
	}
	return true;
}

void pci_dma_disconnect(struct pci_function *pci)
{
	struct memory_file *file;

	cache_forget(pci, 0, UINT64_MAX);
	mappings_remove(&pci->mappings, 0, UINT64_MAX);
	while ((file = SLIST_FIRST(&pci->memory_files))) {
		SLIST_REMOVE_HEAD(&pci->memory_files, entry);
		munmap(file->host, file->size);
		free(file);
	}
}
