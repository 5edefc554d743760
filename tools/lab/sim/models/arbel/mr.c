// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Memory keys and address translation.
 *
 * Like the chip, the model caches a region's MPT and its latest MTT. Edits in
 * ICM show only after SYNC_TPT, or when a key misses the cache.
 */
#include "models/arbel/hca.h"

#define LOG_SMALL_PAGES 2
#define NO_PAGE UINT64_MAX

struct mr {
	struct object object;
	struct arbel_mpt mpt;
	u64 epoch;
	u64 cached_page;
	u64 cached_bus;
};

static u64 page_size(const struct arbel_mpt *mpt)
{
	return (u64)ARBEL_PAGE_SIZE << be32_get(mpt->page_size, ARBEL_MPT_LOG_PAGES);
}

static bool has_flag(const struct arbel_mpt *mpt, u32 flag)
{
	return be32toh(mpt->flags) & flag;
}

static u64 first_mtt(const struct arbel_mpt *mpt)
{
	return be32_pair(mpt->mtt_hi, mpt->mtt_lo) & -sizeof(__be64);
}

/* Pages are aligned in the region's own addresses, so the first may be partly outside it. */
static u64 page_of(const struct arbel_mpt *mpt, u64 address)
{
	int shift = __builtin_ctzll(page_size(mpt));

	return (address >> shift) - (be64toh(mpt->start) >> shift);
}

/* With the fault, larger pages are silently taken for those of 16 KiB. */
static void limit_page_size(const struct hca *hca, struct arbel_mpt *mpt)
{
	if (hca->small_pages && page_size(mpt) > ARBEL_PAGE_SIZE << LOG_SMALL_PAGES)
		be32_set(&mpt->page_size, ARBEL_MPT_LOG_PAGES, LOG_SMALL_PAGES);
}

static void mr_load(struct hca *hca, struct mr *mr)
{
	if (!icm_read(hca, object_address(hca, &mr->object), &mr->mpt, sizeof(mr->mpt), "MPT"))
		be32_set(&mr->mpt.flags, ARBEL_MPT_STATUS, ARBEL_MPT_STATUS_SOFTWARE);
	limit_page_size(hca, &mr->mpt);
	mr->epoch = hca->tpt_epoch;
	mr->cached_page = NO_PAGE;
}

static bool mr_has_key(const struct mr *mr, u32 stored)
{
	return be32toh(mr->mpt.key) == stored &&
	       be32_get(mr->mpt.flags, ARBEL_MPT_STATUS) != ARBEL_MPT_STATUS_SOFTWARE;
}

static u32 flag_for(enum tp_access access)
{
	switch (access) {
	case TP_LOCAL_WRITE:
	case TP_RECEIVE:
		return ARBEL_MPT_LOCAL_WRITE;
	case TP_REMOTE_READ:
		return ARBEL_MPT_REMOTE_READ;
	case TP_REMOTE_WRITE:
		return ARBEL_MPT_REMOTE_WRITE;
	case TP_REMOTE_ATOMIC:
	case TP_ATOMIC_FETCH:
		return ARBEL_MPT_ATOMIC;
	default:
		return ARBEL_MPT_REGION;
	}
}

static struct mr *mr_for(struct hca *hca, u32 pd, u32 key, u64 address, u64 len,
			 enum tp_access access)
{
	u32 stored = key >> ARBEL_KEY_ROTATION | key << (32 - ARBEL_KEY_ROTATION);
	struct mr *mr = object_at(hca, OBJECT_MPT, stored);

	if (!mr)
		return NULL;
	if (mr->epoch != hca->tpt_epoch || !mr_has_key(mr, stored))
		mr_load(hca, mr);

	if (!mr_has_key(mr, stored) || be32_get(mr->mpt.pd, ARBEL_NUMBER) != pd ||
	    !has_flag(&mr->mpt, flag_for(access)) || address < be64toh(mr->mpt.start) ||
	    !range_fits(address - be64toh(mr->mpt.start), len, be64toh(mr->mpt.length)))
		return NULL;
	return mr;
}

bool mr_check(struct hca *hca, u32 pd, u32 key, u64 address, u64 len, enum tp_access access)
{
	return mr_for(hca, pd, key, address, len, access);
}

static bool load_mtt(struct hca *hca, struct mr *mr, u64 page)
{
	__be64 mtt;

	if (page == mr->cached_page)
		return true;
	if (!icm_read(hca, first_mtt(&mr->mpt) + page * sizeof(mtt), &mtt, sizeof(mtt), "MTT"))
		return false;
	if (be64toh(mtt) % page_size(&mr->mpt) != ARBEL_MTT_PRESENT)
		return refuse(hca, false, "bad-mtt",
			      "page %" PRIu64 " of MPT %#x, of %#" PRIx64 " bytes, is %#" PRIx64,
			      page, mr->object.number, page_size(&mr->mpt), (u64)be64toh(mtt));

	mr->cached_page = page;
	mr->cached_bus = be64toh(mtt) & ~ARBEL_MTT_PRESENT;
	return true;
}

bool mr_copy(struct hca *hca, u32 pd, u32 key, u64 address, void *buf, u32 len,
	     enum tp_access access)
{
	bool write = tp_access_writes(access);
	struct mr *mr = mr_for(hca, pd, key, address, len, access);

	if (!mr)
		return false;

	for (u32 done = 0, part; done < len; done += part) {
		u64 bus = address + done;
		u8 *at = (u8 *)buf + done;

		part = len - done;
		if (!has_flag(&mr->mpt, ARBEL_MPT_PHYSICAL)) {
			u64 offset = bus & (page_size(&mr->mpt) - 1);

			if (!load_mtt(hca, mr, page_of(&mr->mpt, bus)))
				return false;
			part = min(part, page_size(&mr->mpt) - offset);
			bus = mr->cached_bus + offset;
		}
		if (write ? !pci_dma_write(&hca->pci, bus, at, part, "a memory region") :
			    !pci_dma_read(&hca->pci, bus, at, part, "a memory region"))
			return false;
	}
	return true;
}

/* Returns what is wrong with an entry, or NULL. */
static const char *mpt_error(const struct hca *hca, const struct arbel_mpt *mpt, u32 index)
{
	bool fast =
		hca->profile->fast_keys && be32toh(hca->setup.key_flags) & ARBEL_INIT_HCA_FAST_KEYS;
	u32 key = be32toh(mpt->key);

	if (index != (key & (hca->tables[OBJECT_MPT].size - 1)))
		return "its key is another entry's";
	if (fast && !(key & ARBEL_KEY_FAST_SOURCE) != !(key & ARBEL_KEY_FAST_COPY))
		return "bit 23 of its key does not copy bit 3";
	if (!has_flag(mpt, ARBEL_MPT_REGION))
		return "it is a window";
	if (has_flag(mpt, ARBEL_MPT_PHYSICAL))
		return NULL;
	if (be32_get(mpt->page_size, ARBEL_MPT_LOG_PAGES) > ARBEL_MPT_MAX_LOG_PAGES)
		return "its pages are too large";
	if (be32_pair(mpt->mtt_hi, mpt->mtt_lo) % sizeof(__be64) ||
	    first_mtt(mpt) < be64toh(hca->setup.mtt_base))
		return "its first MTT is not in the table";
	return NULL;
}

enum arbel_status cmd_sw2hw_mpt(struct hca *hca, struct command *cmd)
{
	struct arbel_mpt mpt = cmd->in.mpt;
	const char *error = mpt_error(hca, &mpt, cmd->in_modifier);
	u64 last = be64toh(mpt.start) + be64toh(mpt.length) - 1;
	struct mr *mr;

	if (error)
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter", "SW2HW_MPT of %#x: %s",
			      cmd->in_modifier, error);

	/* Programs choose a region's addresses. */
	if (mpt.length && last < be64toh(mpt.start))
		return ARBEL_STATUS_BAD_PARAMETER;

	be32_set(&mpt.flags, ARBEL_MPT_STATUS, 0);
	mr = object_create(hca, OBJECT_MPT, cmd->in_modifier, sizeof(*mr), &mpt);
	if (!mr)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;

	if (!has_flag(&mpt, ARBEL_MPT_PHYSICAL) && mpt.length &&
	    !icm_hold(hca, &mr->object.holds, first_mtt(&mpt),
		      (page_of(&mpt, last) + 1) * sizeof(__be64), "MTT")) {
		object_destroy(hca, &mr->object);
		return ARBEL_STATUS_BAD_PARAMETER;
	}
	mr_load(hca, mr);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_query_mpt(struct hca *hca, struct command *cmd)
{
	struct mr *mr = object_lookup(hca, OBJECT_MPT, cmd->in_modifier, cmd);

	if (!mr)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;
	cmd->out.mpt = mr->mpt;
	cmd->out_len = sizeof(cmd->out.mpt);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_hw2sw_mpt(struct hca *hca, struct command *cmd)
{
	struct mr *mr = object_lookup(hca, OBJECT_MPT, cmd->in_modifier, cmd);

	if (!mr)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;

	be32_set(&mr->mpt.flags, ARBEL_MPT_STATUS, ARBEL_MPT_STATUS_SOFTWARE);
	icm_write(hca, object_address(hca, &mr->object), &mr->mpt, sizeof(mr->mpt), "MPT");
	cmd->out.mpt = mr->mpt;
	if (cmd->op_modifier != ARBEL_OPMOD_HW2SW_MPT_NO_OUTPUT)
		cmd->out_len = sizeof(cmd->out.mpt);
	object_destroy(hca, &mr->object);
	return ARBEL_STATUS_OK;
}

/* The mailbox holds the first entry's ICM address, a reserved word, and the entries. */
enum arbel_status cmd_write_mtt(struct hca *hca, struct command *cmd)
{
	const __be64 *words = (const __be64 *)cmd->in.bytes;
	u64 address = be64toh(words[0]) & -sizeof(*words);

	for (u32 i = 0; i < cmd->in_modifier; i++)
		if (!icm_write(hca, address + i * sizeof(*words), &words[2 + i], sizeof(*words),
			       "MTT"))
			return ARBEL_STATUS_BAD_PARAMETER;
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_sync_tpt(struct hca *hca, struct command *cmd)
{
	hca->tpt_epoch++;
	return ARBEL_STATUS_OK;
}
