// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Write-combining, with the test in the place of the plugin that counts fences. */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine.h"

#define START 0x1000
#define END 0x2000
#define STORES 64

static u32 arrivals[STORES], arrived;

static void record_store(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	EXPECT(arrived < STORES);
	memcpy(&arrivals[arrived], buf, len);
	EXPECT_EQ(offset, START + arrivals[arrived++] * len);
}

static const struct pci_bar bar = {
	.write = record_store,
	.combining_start = START,
	.combining_end = END,
};

static void combining_reverses_stores_between_fences(void)
{
	static struct pci_function pci;
	int fd = memfd_create("fences", 0);
	u32 expected[STORES], first = 0;
	u64 fences = 0;
	char path[32];

	EXPECT(!pci_combiner_hold(&pci, &bar, START, &first, sizeof(first)));
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	pci_combiner_create(&pci, path);
	EXPECT(!pci_combiner_hold(&pci, &bar, START - sizeof(first), &first, sizeof(first)));
	EXPECT(!pci_combiner_hold(&pci, &bar, END, &first, sizeof(first)));

	for (u32 i = 0; i < STORES; i++) {
		EXPECT(pci_combiner_hold(&pci, &bar, START + i * sizeof(i), &i, sizeof(i)));
		EXPECT_EQ(arrived, first);
		if (i + 1 < STORES && !one_in(5))
			continue;
		for (u32 j = first; j <= i; j++)
			expected[j] = first + i - j;
		first = i + 1;
		fences++;
		EXPECT_EQ(pwrite(fd, &fences, sizeof(fences), 0), sizeof(fences));
	}
	run_for(NSEC_PER_SEC);
	EXPECT_EQ(arrived, STORES);
	EXPECT(!memcmp(arrivals, expected, sizeof(expected)));
	close(fd);
}

static const struct unit_test tests[] = {
	TEST(combining_reverses_stores_between_fences, 1),
	{},
};
TEST_SUITE(tests);
