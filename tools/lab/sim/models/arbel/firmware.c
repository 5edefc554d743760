// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Commands about the adapter as a whole: what it can do, and opening and closing it. */
#include "models/arbel/hca.h"

#define LOG_RESERVED_MTTS 4
#define LOG_MAX_MGMS 13
#define LOG_MAX_READS 7

/* As a real card reports them, less memory windows, which the model cannot bind. */
#define CAPABILITIES                                                                           \
	(ARBEL_CAP_RC | ARBEL_CAP_UC | ARBEL_CAP_UD | ARBEL_CAP_SRQ | ARBEL_CAP_PKEY_COUNTER | \
	 ARBEL_CAP_QKEY_COUNTER | ARBEL_CAP_APM | ARBEL_CAP_ATOMIC | ARBEL_CAP_AV_PORT_CHECK | \
	 ARBEL_CAP_UD_MULTICAST)

static_assert(BIT(LOG_MAX_READS) <= TP_MAX_READS);

enum arbel_status cmd_query_fw(struct hca *hca, struct command *cmd)
{
	u64 bar = pci_bar_address(&hca->pci, ARBEL_BAR_REGS);

	cmd->out.firmware = (struct arbel_query_fw){
		.pages = htobe16(hca->firmware_area.wanted),
		.major = htobe16(hca->profile->firmware[0]),
		.minor = htobe16(hca->profile->firmware[1]),
		.subminor = htobe16(hca->profile->firmware[2]),
		.log_max_commands = LOG_MAX_COMMANDS,
		.clear_int = htobe64(bar + REG_CLEAR_INT),
		.error_buffer = htobe64(bar + REG_ERROR_BUFFER),
		.error_words = htobe32(ERROR_BUFFER_WORDS),
		.eq_arm = htobe64(bar + REG_EQ_ARM),
		.eq_set_ci = htobe64(bar + REG_EQ_SET_CI),
	};
	cmd->out_len = sizeof(cmd->out.firmware);
	return ARBEL_STATUS_OK;
}

static u8 log_reserved(enum object_kind kind)
{
	return __builtin_ctz(object_limits[kind].reserved);
}

static u8 log_supported(const struct hca *hca, enum object_kind kind)
{
	u32 count = BIT(object_limits[kind].log_max);

	count = (kind == OBJECT_MPT ? device_regions : device_queues)(&hca->device, count);
	return max(__builtin_ctz(count), log_reserved(kind) + 1);
}

static __be16 context_size(enum object_kind kind)
{
	return htobe16(object_limits[kind].context_size);
}

enum arbel_status cmd_query_dev_lim(struct hca *hca, struct command *cmd)
{
	u8 max_sges = MAX_WQE_SIZE / ARBEL_WQE_UNIT - 1;

	cmd->out.limits = (struct arbel_dev_lim){
		.log_max_srq_wqes = LOG_MAX_WQES,
		.log_max_qp_wqes = LOG_MAX_WQES,
		.log_reserved_qps = log_reserved(OBJECT_QP),
		.log_max_qps = log_supported(hca, OBJECT_QP),
		.log_reserved_srqs = FIELD_PREP(ARBEL_LIM_HI4, log_reserved(OBJECT_SRQ)),
		.log_max_srqs = log_supported(hca, OBJECT_SRQ),
		.log_max_cqes = LOG_MAX_CQES,
		.log_reserved_cqs = log_reserved(OBJECT_CQ),
		.log_max_cqs = log_supported(hca, OBJECT_CQ),
		.log_max_mpts = log_supported(hca, OBJECT_MPT),
		.log_max_eqs = LOG_MAX_EQS,
		.log_reserved_mtts = FIELD_PREP(ARBEL_LIM_HI4, LOG_RESERVED_MTTS),
		.log_max_mr_size = 64,
		.log_reserved_mpts = log_reserved(OBJECT_MPT),
		.log_max_mtts = 32,
		.log_max_requester_reads = LOG_MAX_READS,
		.log_max_responder_reads = LOG_MAX_READS,
		.log_max_total_reads = 27,
		.ack_delay = 15,
		.mtu_width = FIELD_PREP(ARBEL_LIM_HI4, port_limits.mtu) | port_limits.widths,
		.vls_ports = FIELD_PREP(ARBEL_LIM_HI4, port_limits.vls) | hca->node.num_ports,
		.log_max_gids = __builtin_ctz(port_limits.num_guids),
		.static_rates = htobe16(GENMASK(ARBEL_RATE_HALF, ARBEL_RATE_FULL)),
		.log_max_pkeys = __builtin_ctz(port_limits.num_pkeys),
		.caps = htobe32(CAPABILITIES),
		.reserved_uars = FIELD_PREP(ARBEL_LIM_HI4, 1),
		.log_uar_mib = LOG_MAX_UARS + ARBEL_PAGE_SHIFT - 20,
		.log_min_page_size = ARBEL_PAGE_SHIFT,
		.max_send_sges = max_sges,
		.max_send_wqe_size = htobe16(MAX_WQE_SIZE),
		.max_recv_sges = max_sges,
		.max_recv_wqe_size = htobe16(MAX_WQE_SIZE),
		.log_max_group_qps = 6,
		.log_max_groups = LOG_MAX_MGMS,
		.reserved_pds = FIELD_PREP(ARBEL_LIM_HI4, 4),
		.log_max_pds = 23,
		.eec_size = htobe16(256),
		.qpc_size = context_size(OBJECT_QP),
		.eeec_size = htobe16(32),
		.eqpc_size = htobe16(EQPC_SIZE),
		.eqc_size = context_size(OBJECT_EQ),
		.cqc_size = context_size(OBJECT_CQ),
		.srqc_size = context_size(OBJECT_SRQ),
		.uar_scratch_size = htobe16(32),
		.mtt_size = htobe16(sizeof(__be64)),
		.mpt_size = context_size(OBJECT_MPT),
		.max_icm_size = htobe64(MAX_ICM_SIZE),
	};
	cmd->out_len = sizeof(cmd->out.limits);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_query_adapter(struct hca *hca, struct command *cmd)
{
	const char *board = hca->profile->board_id;

	cmd->out.adapter.inta_pin = INTA_PIN;
	for (size_t i = 0; board[i]; i++)
		cmd->out.adapter.board_id[i ^ 3] = board[i];
	cmd->out_len = sizeof(cmd->out.adapter);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_local_memory(struct hca *hca, struct command *cmd)
{
	return ARBEL_STATUS_NO_LOCAL_MEMORY;
}

enum arbel_status cmd_nop(struct hca *hca, struct command *cmd)
{
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_run_fw(struct hca *hca, struct command *cmd)
{
	const struct area *area = &hca->firmware_area;

	if (area->num_pages < area->wanted)
		return refuse(hca, ARBEL_STATUS_BAD_SYSTEM_STATE, "command-order",
			      "RUN_FW with %u of its %u pages", area->num_pages, area->wanted);
	hca->phase = PHASE_RUNNING;
	return ARBEL_STATUS_OK;
}

struct extent {
	const char *name;
	u64 base;
	u64 entry_size;
	u8 log_entries;
	u8 log_max;
	u64 resident; /* entries that the firmware needs mapped from the start */
};

static struct extent object_extent(enum object_kind kind, u64 base, u8 log_entries)
{
	const struct object_limits *limits = &object_limits[kind];

	return (struct extent){ limits->name,	      base,
				limits->context_size, log_entries,
				limits->log_max,      limits->reserved };
}

static struct extent packed_extent(enum object_kind kind, __be64 table)
{
	return object_extent(kind, be64toh(table) & ~ARBEL_TABLE_LOG_ENTRIES,
			     FIELD_GET(ARBEL_TABLE_LOG_ENTRIES, be64toh(table)));
}

static u64 extent_size(const struct extent *extent)
{
	return extent->entry_size << extent->log_entries;
}

/* Checks a table against the limits and against the @count before it, and holds its start. */
static bool claim_extent(struct hca *hca, const struct extent *earlier, size_t count)
{
	const struct extent *extent = &earlier[count];
	u64 size;

	if (extent->log_entries > extent->log_max || extent->resident > BIT(extent->log_entries))
		return refuse(hca, false, "parameter", "INIT_HCA: a %s table of 2^%u entries",
			      extent->name, extent->log_entries);

	size = extent_size(extent);
	if (extent->base % size || !range_fits(extent->base, size, MAX_ICM_SIZE))
		return refuse(hca, false, "parameter",
			      "INIT_HCA: the %s table at %#" PRIx64 " is not aligned to its size",
			      extent->name, extent->base);

	for (const struct extent *other = earlier; other < extent; other++)
		if (extent->base < other->base + extent_size(other) &&
		    other->base < extent->base + size)
			return refuse(hca, false, "parameter",
				      "INIT_HCA: the %s and %s tables overlap", other->name,
				      extent->name);

	return !extent->resident || icm_hold(hca, &hca->holds, extent->base,
					     extent->resident * extent->entry_size, extent->name);
}

static bool claim_tables(struct hca *hca)
{
	const struct arbel_init_hca *setup = &hca->setup;
	struct extent qps = packed_extent(OBJECT_QP, setup->qpc_table);
	const struct extent extents[] = {
		[OBJECT_QP] = qps,
		[OBJECT_SRQ] = packed_extent(OBJECT_SRQ, setup->srqc_table),
		[OBJECT_CQ] = packed_extent(OBJECT_CQ, setup->cqc_table),
		[OBJECT_EQ] = packed_extent(OBJECT_EQ, setup->eqc_table),
		[OBJECT_MPT] = object_extent(OBJECT_MPT, be64toh(setup->mpt_base), setup->log_mpts),
		{ "extended QP", be64toh(setup->eqpc_base), EQPC_SIZE, qps.log_entries, qps.log_max,
		  qps.resident },
		{ "multicast", be64toh(setup->mgm_base), mgm_size(hca), setup->log_mgms,
		  LOG_MAX_MGMS, be16toh(setup->mgm_buckets) },
		{ "UAR context", be64toh(setup->uarc_base), uarc_size(hca), setup->log_uars,
		  LOG_MAX_UARS - setup->log_uar_pages, 0 },
		/* Nothing says how long this table is, so only its reserved start is known. */
		{ "MTT", be64toh(setup->mtt_base), sizeof(__be64), LOG_RESERVED_MTTS,
		  LOG_RESERVED_MTTS, BIT(LOG_RESERVED_MTTS) },
	};

	for (size_t i = 0; i < ARRAY_SIZE(extents); i++)
		if (!claim_extent(hca, extents, i))
			return false;

	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++) {
		hca->tables[kind].base = extents[kind].base;
		hca->tables[kind].size = BIT(extents[kind].log_entries);
	}
	return true;
}

enum arbel_status cmd_init_hca(struct hca *hca, struct command *cmd)
{
	const struct arbel_init_hca *setup = &cmd->in.init_hca;
	bool big_endian = be32toh(setup->flags) & ARBEL_INIT_HCA_BIG_ENDIAN;
	u16 log_mgm_size = be16toh(setup->log_mgm_size);

	if (log_mgm_size < 6 || log_mgm_size > __builtin_ctz(MAX_MGM_SIZE) || !setup->mgm_buckets)
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "INIT_HCA: %u multicast buckets of 2^%u bytes",
			      be16toh(setup->mgm_buckets), log_mgm_size);
	if (setup->log_uar_pages > 4 || setup->log_uarc_pages > 15)
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "INIT_HCA: UARs of 2^%u pages with contexts of 2^%u",
			      setup->log_uar_pages, setup->log_uarc_pages);
	if (big_endian != (htobe16(1) == 1))
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "INIT_HCA: the wrong byte order for this host's atomics");

	hca->setup = *setup;
	if (!claim_tables(hca)) {
		hca_close(hca);
		return ARBEL_STATUS_BAD_PARAMETER;
	}
	hca->phase = PHASE_OPEN;
	return ARBEL_STATUS_OK;
}

/* Drops every object, without touching guest memory. QPs come first: they use the others. */
void hca_close(struct hca *hca)
{
	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++) {
		struct object_table *table = &hca->tables[kind];
		struct object **slot;

		for (u64 index = 0; (slot = sparse_next(&table->objects, &index)); index++) {
			if (kind == OBJECT_QP)
				qp_destroy(container_of(*slot, struct qp, object));
			else
				object_destroy(hca, *slot);
		}
		sparse_clear(&table->objects);
		table->size = 0;
	}

	icm_release(hca, &hca->holds);
	memset(&hca->setup, 0, sizeof(hca->setup));
	memset(hca->event_eqs, 0, sizeof(hca->event_eqs));
	memset(hca->special_qps, 0, sizeof(hca->special_qps));
}

static void report_leftovers(struct hca *hca)
{
	static const char *const kinds[NUM_OBJECT_KINDS] = {
		[OBJECT_QP] = "qp-left-at-close",   [OBJECT_SRQ] = "srq-left-at-close",
		[OBJECT_CQ] = "cq-left-at-close",   [OBJECT_EQ] = "eq-left-at-close",
		[OBJECT_MPT] = "mpt-left-at-close",
	};

	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++) {
		struct object **slot;

		for (u64 i = 0; (slot = sparse_next(&hca->tables[kind].objects, &i)); i++)
			violation(&hca->device, kinds[kind], "CLOSE_HCA while %s %#x exists",
				  object_limits[kind].name, (*slot)->number);
	}
}

enum arbel_status cmd_close_hca(struct hca *hca, struct command *cmd)
{
	report_leftovers(hca);
	hca->phase = PHASE_RUNNING;
	hca_close(hca);
	ports_reset(hca);
	return ARBEL_STATUS_OK;
}
