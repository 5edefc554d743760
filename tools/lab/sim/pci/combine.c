// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Write-combining. An emulated CPU stores in program order, so the stores between two of its fences
 * are held here and then delivered backwards. A plugin of QEMU counts the fences in a shared file,
 * and QEMU waits for each store to arrive, so the count is that of the moment of the store.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "log.h"
#include "pci/pci.h"

#define HELD_STORES 2048
/* A CPU keeps nothing for long, and nobody tells us of the fence after the last store. */
#define HOLD_NS (2 * NSEC_PER_MSEC)

struct combiner {
	struct pci_function *pci;
	const u64 *fences;
	u64 fences_before;
	struct timer timer;
	unsigned int count;
	struct store {
		const struct pci_bar *bar;
		u64 offset;
		u64 value;
		size_t len;
	} stores[HELD_STORES];
};

void pci_combiner_drain(struct pci_function *pci)
{
	struct combiner *combiner = pci->combiner;

	while (combiner && combiner->count) {
		const struct store *store = &combiner->stores[--combiner->count];

		store->bar->write(pci, store->offset, &store->value, store->len);
	}
}

bool pci_combiner_hold(struct pci_function *pci, const struct pci_bar *bar, u64 offset,
		       const void *buf, size_t len)
{
	struct combiner *combiner = pci->combiner;
	struct store *store;
	u64 fences;

	if (!combiner || offset < bar->combining_start || offset >= bar->combining_end ||
	    len > sizeof(store->value))
		return false;

	fences = __atomic_load_n(combiner->fences, __ATOMIC_ACQUIRE);
	if (fences != combiner->fences_before || combiner->count == HELD_STORES)
		pci_combiner_drain(pci);
	combiner->fences_before = fences;
	store = &combiner->stores[combiner->count++];
	*store = (struct store){ .bar = bar, .offset = offset, .len = len };
	memcpy(&store->value, buf, len);
	timer_start(&combiner->timer, HOLD_NS);
	return true;
}

static void hold_expired(struct timer *timer)
{
	pci_combiner_drain(container_of(timer, struct combiner, timer)->pci);
}

void pci_combiner_create(struct pci_function *pci, const char *path)
{
	struct combiner *combiner = xzalloc(sizeof(*combiner));
	int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);

	if (fd < 0 || ftruncate(fd, sizeof(*combiner->fences)))
		die("cannot create %s: %m", path);
	combiner->fences = mmap(NULL, sizeof(*combiner->fences), PROT_READ, MAP_SHARED, fd, 0);
	if (combiner->fences == MAP_FAILED)
		die("cannot map %s: %m", path);
	close(fd);
	combiner->pci = pci;
	combiner->timer.expire = hold_expired;
	pci->combiner = combiner;
}
