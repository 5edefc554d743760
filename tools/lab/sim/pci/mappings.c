// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <search.h>

#include "log.h"
#include "pci/mappings.h"

struct mapping {
	u64 first;
	u64 last;
	u8 *host;
	bool writable;
};

/* No two in the tree overlap, so a search for a range finds one of those that it touches. */
static int compare(const void *left, const void *right)
{
	const struct mapping *a = left, *b = right;

	return a->last < b->first ? -1 : a->first > b->last;
}

static struct mapping *touching(const struct mappings *mappings, u64 first, u64 last)
{
	const struct mapping range = { .first = first, .last = last };
	struct mapping **node = tfind(&range, &mappings->root, compare);

	return node ? *node : NULL;
}

static void insert(struct mappings *mappings, u64 first, u64 last, u8 *host, bool writable)
{
	struct mapping *mapping = xmalloc(sizeof(*mapping));

	*mapping = (struct mapping){ first, last, host, writable };
	if (!tsearch(mapping, &mappings->root, compare))
		die("out of memory");
}

void mappings_remove(struct mappings *mappings, u64 first, u64 last)
{
	struct mapping *old;

	while ((old = touching(mappings, first, last))) {
		tdelete(old, &mappings->root, compare);
		if (old->first < first)
			insert(mappings, old->first, first - 1, old->host, old->writable);
		if (old->last > last)
			insert(mappings, last + 1, old->last, old->host + (last + 1 - old->first),
			       old->writable);
		free(old);
	}
}

void mappings_add(struct mappings *mappings, u64 address, u64 size, u8 *host, bool writable)
{
	mappings_remove(mappings, address, address + size - 1);
	insert(mappings, address, address + size - 1, host, writable);
}

u8 *mappings_find(const struct mappings *mappings, u64 address, u64 size, bool *writable)
{
	const struct mapping *mapping = touching(mappings, address, address);

	if (!mapping || size - 1 > mapping->last - address)
		return NULL;
	*writable = mapping->writable;
	return mapping->host + (address - mapping->first);
}

static void add_size(const void *node, VISIT order, void *total)
{
	const struct mapping *mapping = *(const struct mapping *const *)node;

	if (order == postorder || order == leaf)
		*(u64 *)total += mapping->last - mapping->first + 1;
}

u64 mappings_size(const struct mappings *mappings)
{
	u64 total = 0;

	twalk_r(mappings->root, add_size, &total);
	return total;
}
