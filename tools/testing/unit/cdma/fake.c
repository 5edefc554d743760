// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "fake.h"

#define INDEX_BITS 0x3fffff

void fake_jfc_open(struct fake_jfc *fake, struct cdma_jfc *jfc, uint32_t entries, uint32_t stride,
		   uint32_t start)
{
	check_ok(cdma_jfc_create(jfc, entries, stride));
	check_eq(*jfc->doorbell, 0);
	check_eq((uintptr_t)jfc->doorbell % 64, 0);
	jfc->consumer = start;
	*jfc->doorbell = htole32(start & INDEX_BITS);
	*fake = (struct fake_jfc){ jfc, start };
}

void fake_jfs_open(struct cdma_jfs *jfs, uint32_t id, uint32_t blocks, uint32_t requests,
		   uint32_t start)
{
	check_ok(cdma_jfs_create(jfs, blocks, requests));
	jfs->id = id;
	jfs->page = map_pages(page_size());
	jfs->producer = jfs->consumer = start;
	jfs->posted = jfs->retired = start;
}

uint32_t fake_room(const struct fake_jfc *fake)
{
	uint32_t consumer = le32toh(__atomic_load_n(fake->jfc->doorbell, __ATOMIC_ACQUIRE));
	uint32_t pending = (fake->produced - consumer) & INDEX_BITS;

	check(consumer <= INDEX_BITS && pending <= fake->jfc->entries);
	return fake->jfc->entries - pending;
}

void fake_complete(struct fake_jfc *fake, uint32_t id, uint32_t block, uint32_t flags)
{
	const struct cdma_jfc *jfc = fake->jfc;
	uint32_t *words = (uint32_t *)(jfc->ring + fake->produced % jfc->entries * jfc->stride);

	check(fake_room(fake));
	words[1] = htole32(id << 16 | (block & 0xffff));
	words[2] = htole32(id >> 16 | 0x12345 << 4);
	words[3] = htole32(0xabcdef);
	words[4] = htole32(block);
	random_fill(&words[5], 8);
	flags |= fake->produced++ & jfc->entries ? 0 : 1 << 2;
	__atomic_store_n(words, htole32(flags), __ATOMIC_RELEASE);
}

uint32_t fake_doorbell(const struct cdma_jfs *jfs)
{
	return le32toh(__atomic_load_n((uint32_t *)(jfs->page + 0x80), __ATOMIC_ACQUIRE));
}

uint32_t fake_word(const struct cdma_jfs *jfs, uint32_t start, uint32_t n)
{
	return le32toh(((uint32_t *)jfs->ring)[(start * 16 + n) % (jfs->blocks * 16)]);
}
