// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Translation and permission, in the place of the UMMU. */
#include "log.h"
#include "models/cdma/engine.h"

#define LOCAL_RIGHTS (CDMA_REGION_LOCAL_READ | CDMA_REGION_LOCAL_WRITE)
#define ALL_RIGHTS (2 * CDMA_REGION_RING - 1)

LIST_HEAD(region_list, mapped_region);

/* Takes as many pages as are still missing, up to @room. */
static enum cdma_result load_pages(struct engine *engine, struct mapped_region *region,
				   const __le64 *pages, u64 room)
{
	u64 count = min(room, region->page_count - region->pages_loaded);

	for (u64 i = 0; i < count; i++)
		if (le64toh(pages[i]) % BIT_ULL(region->page_shift))
			return bad_parameter(engine, "a page of 2^%u bytes at %#" PRIx64,
					     region->page_shift, (u64)le64toh(pages[i]));

	region->pages = reallocarray(region->pages, region->pages_loaded + count, sizeof(u64));
	if (!region->pages)
		die("out of memory");
	for (u64 i = 0; i < count; i++)
		region->pages[region->pages_loaded++] = le64toh(pages[i]);
	return CDMA_RESULT_OK;
}

/* Returns what is wrong with the region, or NULL. */
static const char *region_error(const struct mapped_region *region)
{
	u64 last = region->address + region->length - 1;

	if (!region->tid || region->tid > CDMA_TID)
		return "its TID is 0 or has over 20 bits";
	if (region->rights & ~ALL_RIGHTS)
		return "it has unknown rights";
	if (region->rights & CDMA_REGION_RING && region->rights != CDMA_REGION_RING)
		return "it is for a ring, yet has other rights";
	if (!region->length || last < region->address)
		return "its range is empty or wraps";
	if (region->page_shift >= 32 || !(ENGINE_PAGE_SIZES & BIT(region->page_shift)))
		return "the device has no such page size";
	if (region->page_count !=
	    (last >> region->page_shift) - (region->address >> region->page_shift) + 1)
		return "its page count is not what the range spans";
	return NULL;
}

enum cdma_result cdma_create_region(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	const struct cdma_region_context *context = &buffer->region;
	struct mapped_region draft = {
		.address = le64toh(context->address),
		.length = le64toh(context->length),
		.tid = le32toh(context->tid),
		.token = le32toh(context->token),
		.domain = le32toh(context->domain),
		.rights = le32toh(context->rights),
		.page_shift = le32toh(context->page_shift),
		.page_count = le64toh(context->page_count),
	};
	const char *reason = region_error(&draft);
	struct mapped_region *region;
	struct region_list *list;

	if (engine->regions[number])
		return object_exists(engine, "region", number);
	if (context->reserved)
		return refuse(engine, CDMA_RESULT_INVALID, "reserved-bits", "in region %u", number);
	if (reason)
		return bad_parameter(engine, "region %u: %s", number, reason);
	if (load_pages(engine, &draft, context->pages, CDMA_REGION_FIRST_PAGES))
		return CDMA_RESULT_INVALID;

	region = xmalloc(sizeof(*region));
	*region = draft;
	list = sparse_at(&engine->regions_by_tid, region->tid);
	LIST_INSERT_HEAD(list, region, link);
	engine->regions[number] = region;
	return CDMA_RESULT_OK;
}

enum cdma_result cdma_extend_region(struct engine *engine, u32 number, union mailbox_buffer *buffer)
{
	struct mapped_region *region = engine->regions[number];

	if (!region)
		return no_such_object(engine, "region", number);
	if (region->pages_loaded == region->page_count)
		return bad_parameter(engine, "region %u has all its pages", number);
	return load_pages(engine, region, buffer->pages, CDMA_REGION_MORE_PAGES);
}

static void region_free(struct engine *engine, u32 number)
{
	struct mapped_region *region = engine->regions[number];

	LIST_REMOVE(region, link);
	free(region->pages);
	free(region);
	engine->regions[number] = NULL;
}

enum cdma_result cdma_destroy_region(struct engine *engine, u32 number,
				     union mailbox_buffer *buffer)
{
	if (!engine->regions[number])
		return no_such_object(engine, "region", number);
	if (engine->regions[number]->users)
		return object_in_use(engine, "region", number);
	region_free(engine, number);
	return CDMA_RESULT_OK;
}

void cdma_regions_init(struct engine *engine)
{
	sparse_init(&engine->regions_by_tid, sizeof(struct region_list), CDMA_TID + 1);
}

void cdma_regions_reset(struct engine *engine)
{
	for (u32 number = 0; number < ENGINE_REGIONS; number++)
		if (engine->regions[number])
			region_free(engine, number);
}

static bool allows(const struct mapped_region *region, const struct access_request *access)
{
	if (region->pages_loaded < region->page_count || !(region->rights & access->right) ||
	    access->address < region->address ||
	    !range_fits(access->address - region->address, access->length, region->length))
		return false;
	if (access->right & LOCAL_RIGHTS)
		return region->domain == access->domain &&
		       (!(region->rights & CDMA_REGION_KEYED) || region->token == access->tid);
	if (access->right == CDMA_REGION_RING)
		return true;
	/* A native request passes no QP, so it would get round a verbs region's domain. */
	if (access->verbs ? region->domain != access->domain : region->rights & CDMA_REGION_KEYED)
		return false;
	return region->token == access->token;
}

struct mapped_region *cdma_find_region(struct engine *engine, const struct access_request *access)
{
	struct region_list *list = sparse_peek(&engine->regions_by_tid, access->tid & CDMA_TID);
	struct mapped_region *region;

	if (!list)
		return NULL;
	LIST_FOREACH(region, list, link)
		if (allows(region, access))
			return region;
	return NULL;
}

struct mapped_region *cdma_find_ring(struct engine *engine, u32 tid, u64 address, u64 length)
{
	struct access_request access = { CDMA_REGION_RING, tid, .address = address,
					 .length = length };
	struct mapped_region *region = cdma_find_region(engine, &access);

	if (!region)
		violation(&engine->device, "ring-unmapped",
			  "no ring region of TID %#x has %" PRIu64 " bytes at %#" PRIx64, tid,
			  length, address);
	return region;
}

/* The region must hold @address. */
u64 cdma_translate(const struct mapped_region *region, u64 address)
{
	u32 shift = region->page_shift;

	return region->pages[(address >> shift) - (region->address >> shift)] +
	       address % BIT_ULL(shift);
}

bool cdma_region_copy(struct engine *engine, const struct mapped_region *region, u64 address,
		      void *buf, size_t len, bool write, const char *what)
{
	u64 page_size = BIT_ULL(region->page_shift);

	for (size_t done = 0, part; done < len; done += part) {
		u64 bus = cdma_translate(region, address + done);

		part = min(len - done, page_size - bus % page_size);
		if (write ? !pci_dma_write(&engine->pci, bus, (u8 *)buf + done, part, what) :
			    !pci_dma_read(&engine->pci, bus, (u8 *)buf + done, part, what))
			return false;
	}
	return true;
}
