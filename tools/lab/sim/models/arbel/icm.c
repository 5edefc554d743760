// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The host memory that the device borrows: its firmware's, and context memory (ICM). */
#include "models/arbel/hca.h"

#define FIRMWARE_PAGES 1284

/* The auxiliary area holds ICM's page table. */
#define ICM_PER_AUX_PAGE (ARBEL_PAGE_SIZE / sizeof(__be64) * ARBEL_PAGE_SIZE)

struct icm_page {
	u64 bus;
	u32 holds;
	u32 mapped;
};

static struct icm_page *page_at(struct hca *hca, u64 address)
{
	struct icm_page *page = sparse_peek(&hca->icm, address / ARBEL_PAGE_SIZE);

	return page && page->mapped ? page : NULL;
}

static struct icm_page *page_needed(struct hca *hca, u64 address, const char *what)
{
	struct icm_page *page = page_at(hca, address);

	if (!page)
		violation(&hca->device, "icm-unmapped", "%s at ICM address %#" PRIx64, what,
			  address);
	return page;
}

/* Nothing that the device keeps in ICM crosses a page. */
static bool translate(struct hca *hca, u64 *address, size_t len, const char *what)
{
	const struct icm_page *page = page_needed(hca, *address, what);
	u64 offset = *address % ARBEL_PAGE_SIZE;

	assert(range_fits(offset, len, ARBEL_PAGE_SIZE));
	if (page)
		*address = page->bus + offset;
	return page;
}

bool icm_read(struct hca *hca, u64 address, void *buf, size_t len, const char *what)
{
	return translate(hca, &address, len, what) &&
	       pci_dma_read(&hca->pci, address, buf, len, what);
}

bool icm_write(struct hca *hca, u64 address, const void *buf, size_t len, const char *what)
{
	return translate(hca, &address, len, what) &&
	       pci_dma_write(&hca->pci, address, buf, len, what);
}

static u64 next_page(u64 address)
{
	return ALIGN(address + 1, ARBEL_PAGE_SIZE);
}

static void adjust_holds(struct hca *hca, struct icm_range range, int change)
{
	for (u64 at = range.address; at - range.address < range.len; at = next_page(at))
		page_at(hca, at)->holds += change;
}

bool icm_hold(struct hca *hca, struct icm_holds *holds, u64 address, u64 len, const char *what)
{
	struct icm_range range = { address, len };

	for (u64 at = address; at - address < len; at = next_page(at))
		if (!page_needed(hca, at, what))
			return false;

	assert(holds->count < ARRAY_SIZE(holds->ranges));
	holds->ranges[holds->count++] = range;
	adjust_holds(hca, range, 1);
	return true;
}

void icm_release(struct hca *hca, struct icm_holds *holds)
{
	while (holds->count)
		adjust_holds(hca, holds->ranges[--holds->count], -1);
}

/* Reads an entry of a mapping command. Returns its number of pages, or 0 if it is bad. */
static u64 entry_pages(struct hca *hca, const struct command *cmd, u32 index, u64 *bus)
{
	u64 word = be64toh(cmd->in.map[index].dma_size);
	u64 pages = BIT_ULL(FIELD_GET(ARBEL_MAP_LOG_PAGES, word));

	*bus = word & ~ARBEL_MAP_LOG_PAGES;
	if (*bus % (pages * ARBEL_PAGE_SIZE))
		return refuse(hca, 0, "parameter",
			      "%s: %" PRIu64 " pages at %#" PRIx64 " are not aligned to their size",
			      cmd->name, pages, *bus);
	return pages;
}

static enum arbel_status area_map(struct hca *hca, const struct command *cmd, struct area *area)
{
	if (!area->pages)
		area->pages = xzalloc(area->wanted * sizeof(*area->pages));

	for (u32 i = 0; i < cmd->in_modifier; i++) {
		u64 bus, pages = entry_pages(hca, cmd, i, &bus);

		if (!pages)
			return ARBEL_STATUS_BAD_PARAMETER;

		/* A host with larger pages has to give more than was asked. */
		for (; pages && area->num_pages < area->wanted; pages--, bus += ARBEL_PAGE_SIZE) {
			if (!pci_dma_map(&hca->pci, bus, true, area->name))
				return ARBEL_STATUS_INTERNAL_ERROR;
			area->pages[area->num_pages++] = bus;
		}
	}
	return ARBEL_STATUS_OK;
}

static void area_forget(struct area *area)
{
	free(area->pages);
	area->pages = NULL;
	area->num_pages = 0;
}

/* Real firmware may use a page until this moment, so it must still be able to. */
static void area_unmap(struct hca *hca, struct area *area)
{
	for (u32 i = 0; i < area->num_pages; i++)
		if (!pci_dma_map(&hca->pci, area->pages[i], true, area->name))
			break;
	area_forget(area);
}

enum arbel_status cmd_map_fa(struct hca *hca, struct command *cmd)
{
	return area_map(hca, cmd, &hca->firmware_area);
}

enum arbel_status cmd_unmap_fa(struct hca *hca, struct command *cmd)
{
	if (hca->aux_area.num_pages)
		violation(&hca->device, "icm-left-mapped", "UNMAP_FA before UNMAP_ICM_AUX");
	area_unmap(hca, &hca->firmware_area);
	icm_reset(hca);
	hca->phase = PHASE_BOOT;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_set_icm_size(struct hca *hca, struct command *cmd)
{
	if (hca->aux_area.num_pages)
		return refuse(hca, ARBEL_STATUS_BAD_SYSTEM_STATE, "command-order",
			      "SET_ICM_SIZE after MAP_ICM_AUX");
	if (!cmd->in_param || cmd->in_param > MAX_ICM_SIZE)
		return refuse(hca, ARBEL_STATUS_OVER_LIMIT, "parameter",
			      "SET_ICM_SIZE of %#" PRIx64 " bytes", cmd->in_param);

	area_forget(&hca->aux_area);
	hca->icm_size = cmd->in_param;
	hca->aux_area.wanted = 1 + DIV_ROUND_UP(hca->icm_size, ICM_PER_AUX_PAGE);
	cmd->result = hca->aux_area.wanted;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_map_icm_aux(struct hca *hca, struct command *cmd)
{
	if (!hca->icm_size)
		return refuse(hca, ARBEL_STATUS_BAD_SYSTEM_STATE, "command-order",
			      "MAP_ICM_AUX before SET_ICM_SIZE");
	return area_map(hca, cmd, &hca->aux_area);
}

enum arbel_status cmd_unmap_icm_aux(struct hca *hca, struct command *cmd)
{
	u64 index = 0;

	if (sparse_next(&hca->icm, &index))
		violation(&hca->device, "icm-left-mapped",
			  "UNMAP_ICM_AUX while ICM address %#" PRIx64 " is mapped",
			  index * ARBEL_PAGE_SIZE);
	sparse_clear(&hca->icm);
	area_unmap(hca, &hca->aux_area);
	return ARBEL_STATUS_OK;
}

/* Doorbell records are software's: they may be in use already, and the device only reads them. */
static bool holds_doorbells(const struct hca *hca, u64 address)
{
	return hca->phase == PHASE_OPEN &&
	       address - be64toh(hca->setup.uarc_base) < uarc_size(hca) << hca->setup.log_uars;
}

static enum arbel_status map_page(struct hca *hca, u64 address, u64 bus)
{
	struct icm_page *page = sparse_at(&hca->icm, address / ARBEL_PAGE_SIZE);
	bool doorbells = holds_doorbells(hca, address);
	const void *host = pci_dma_map(&hca->pci, bus, !doorbells, "ICM");

	if (!host)
		return ARBEL_STATUS_INTERNAL_ERROR;
	if (page->holds && page->bus != bus)
		return refuse(hca, ARBEL_STATUS_RESOURCE_BUSY, "icm-in-use",
			      "MAP_ICM replaces the page at %#" PRIx64, address);
	if (!doorbells && !page->mapped && !all_zero(host, ARBEL_PAGE_SIZE))
		violation(&hca->device, "icm-not-zeroed", "MAP_ICM of the page at %#" PRIx64,
			  address);

	page->bus = bus;
	page->mapped = true;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_map_icm(struct hca *hca, struct command *cmd)
{
	if (!hca->icm_size || hca->aux_area.num_pages < hca->aux_area.wanted)
		return refuse(hca, ARBEL_STATUS_BAD_SYSTEM_STATE, "command-order",
			      "MAP_ICM before the auxiliary area is complete");

	for (u32 i = 0; i < cmd->in_modifier; i++) {
		u64 bus, len = entry_pages(hca, cmd, i, &bus) * ARBEL_PAGE_SIZE;
		u64 address = be64toh(cmd->in.map[i].icm);

		if (!len)
			return ARBEL_STATUS_BAD_PARAMETER;
		if (address % ARBEL_PAGE_SIZE || !range_fits(address, len, MAX_ICM_SIZE))
			return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
				      "MAP_ICM at %#" PRIx64, address);
		if (!range_fits(address, len, ALIGN(hca->icm_size, ARBEL_PAGE_SIZE)))
			violation(&hca->device, "icm-beyond-size",
				  "MAP_ICM at %#" PRIx64 ", after SET_ICM_SIZE of %#" PRIx64,
				  address, hca->icm_size);

		for (u64 done = 0; done < len; done += ARBEL_PAGE_SIZE) {
			enum arbel_status status = map_page(hca, address + done, bus + done);

			if (status != ARBEL_STATUS_OK)
				return status;
		}
	}
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_unmap_icm(struct hca *hca, struct command *cmd)
{
	if (!range_fits(cmd->in_param, (u64)cmd->in_modifier * ARBEL_PAGE_SIZE, MAX_ICM_SIZE))
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "UNMAP_ICM of %u pages at %#" PRIx64, cmd->in_modifier,
			      cmd->in_param);

	for (u64 i = 0; i < cmd->in_modifier; i++) {
		u64 address = cmd->in_param + i * ARBEL_PAGE_SIZE;
		struct icm_page *page = page_at(hca, address);

		if (!page) {
			violation(&hca->device,
				  hca->phase == PHASE_OPEN ? "icm-unmapped" :
							     "icm-unmapped-at-exit",
				  "UNMAP_ICM of the page at %#" PRIx64, address);
			continue;
		}
		if (page->holds)
			return refuse(hca, ARBEL_STATUS_RESOURCE_BUSY, "icm-in-use",
				      "UNMAP_ICM of the page at %#" PRIx64, address);

		/* The device would write its cached contexts back now. */
		pci_dma_map(&hca->pci, page->bus, false, "ICM");
		*page = (struct icm_page){};
	}
	return ARBEL_STATUS_OK;
}

void icm_reset(struct hca *hca)
{
	area_forget(&hca->firmware_area);
	area_forget(&hca->aux_area);
	sparse_clear(&hca->icm);
	hca->icm_size = 0;
}

void icm_init(struct hca *hca)
{
	hca->firmware_area = (struct area){ .name = "the firmware area", .wanted = FIRMWARE_PAGES };
	hca->aux_area.name = "the auxiliary area";
	sparse_init(&hca->icm, sizeof(struct icm_page), MAX_ICM_SIZE / ARBEL_PAGE_SIZE);
}
