// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counters. Firmware tells the driver their names and formats, so these are the model's own. */
#include "models/ionic/rdma.h"

/* The formats vary, because a driver must read them all. The narrow ones stop at their limit. */
static const struct stat {
	const char *name;
	enum ionic_stat_format format;
} stats[RDMA_NUM_COUNTERS] = {
	[TP_COUNT_RETRANSMITS] = { "tx_retransmits", IONIC_STAT_BE32 },
	[TP_COUNT_TIMEOUTS] = { "tx_ack_timeouts", IONIC_STAT_BE32 },
	[TP_COUNT_RNR_NAKS_RECEIVED] = { "rx_rnr_naks", IONIC_STAT_LE32 },
	[TP_COUNT_SEQUENCE_NAKS_RECEIVED] = { "rx_sequence_naks", IONIC_STAT_LE32 },
	[TP_COUNT_DUPLICATES] = { "rx_duplicates", IONIC_STAT_BE32 },
	[TP_COUNT_OUT_OF_SEQUENCE] = { "rx_out_of_sequence", IONIC_STAT_BE32 },
	[TP_COUNT_NO_RECEIVE] = { "rx_out_of_buffer", IONIC_STAT_LE32 },
	[RDMA_TX_PACKETS] = { "tx_packets", IONIC_STAT_BE64 },
	[RDMA_TX_BYTES] = { "tx_bytes", IONIC_STAT_LE64 },
	[RDMA_RX_PACKETS] = { "rx_packets", IONIC_STAT_BE64 },
	[RDMA_RX_BYTES] = { "rx_bytes", IONIC_STAT_LE64 },
	[RDMA_SEND_ERRORS] = { "send_errors", IONIC_STAT_BE16 },
	[RDMA_RECEIVE_ERRORS] = { "receive_errors", IONIC_STAT_LE16 },
	[RDMA_INVALID_REQUESTS] = { "rx_invalid_requests", IONIC_STAT_BE16 },
	[RDMA_ACCESS_ERRORS] = { "rx_access_errors", IONIC_STAT_LE16 },
	[RDMA_BAD_QKEYS] = { "rx_bad_qkeys", IONIC_STAT_BE32 },
	[RDMA_BAD_ICRCS] = { "rx_icrc_errors", IONIC_STAT_BE32 },
	[RDMA_MALFORMED] = { "rx_malformed", IONIC_STAT_BE32 },
	[RDMA_STRAYS] = { "rx_without_qp", IONIC_STAT_BE32 },
	[RDMA_DOORBELLS] = { "doorbells", IONIC_STAT_BE64 },
	[RDMA_EXPRESS_DOORBELLS] = { "express_doorbells", IONIC_STAT_BE64 },
	[RDMA_IGNORED_DOORBELLS] = { "ignored_doorbells", IONIC_STAT_BE32 },
	[RDMA_CQ_ERRORS] = { "cq_errors", IONIC_STAT_U8 },
};

/* Each value has a room of this size, whatever its own. */
#define ROOM sizeof(u64)

static void encode(u8 *room, enum ionic_stat_format format, u64 value)
{
	bool big_endian = format >= IONIC_STAT_BE16;
	u32 size = BIT(format - (big_endian ? IONIC_STAT_BE16 - 1 : IONIC_STAT_U8));

	value = min(value, GENMASK_ULL(8 * size - 1, 0));
	for (u32 i = 0; i < size; i++)
		room[big_endian ? size - 1 - i : i] = value >> 8 * i;
}

static enum ionic_admin_status
answer(struct ionic_rdma *rdma, const struct ionic_admin_stats *given, const void *data, size_t len)
{
	if (len > le32toh(given->length))
		return refuse(rdma->ionic, IONIC_ADMIN_TOO_BIG, "parameter",
			      "%u bytes are too few for the counters", le32toh(given->length));
	if (!pci_dma_write(&rdma->ionic->pci, le64toh(given->answer), data, len, "counters"))
		return IONIC_ADMIN_BAD_ATTRIBUTE;
	return IONIC_ADMIN_OK;
}

static enum ionic_admin_status write_names(struct ionic_rdma *rdma,
					   const struct ionic_admin_stats *given, u32 count)
{
	struct ionic_stat_name names[RDMA_NUM_COUNTERS + 1] = {};

	for (u32 i = 0; i < count; i++) {
		names[i].place = be32_field(IONIC_STAT_FORMAT, stats[i].format) |
				 be32_field(IONIC_STAT_OFFSET, i * ROOM);
		memcpy(names[i].text, stats[i].name, strlen(stats[i].name));
	}
	return answer(rdma, given, names, (count + 1) * sizeof(*names));
}

static enum ionic_admin_status write_values(struct ionic_rdma *rdma,
					    const struct ionic_admin_stats *given,
					    const u64 *counters, u32 count)
{
	u8 values[RDMA_NUM_COUNTERS][ROOM] = {};

	for (u32 i = 0; i < count; i++)
		encode(values[i], stats[i].format, counters[i]);
	return answer(rdma, given, values, count * ROOM);
}

enum ionic_admin_status rdma_cmd_stat_names(struct ionic_rdma *rdma,
					    const union rdma_command *command)
{
	return write_names(rdma, &command->stats, RDMA_NUM_COUNTERS);
}

enum ionic_admin_status rdma_cmd_stat_values(struct ionic_rdma *rdma,
					     const union rdma_command *command)
{
	return write_values(rdma, &command->stats, rdma->counters, RDMA_NUM_COUNTERS);
}

enum ionic_admin_status rdma_cmd_qp_stat_names(struct ionic_rdma *rdma,
					       const union rdma_command *command)
{
	return write_names(rdma, &command->stats, RDMA_QP_COUNTERS);
}

enum ionic_admin_status rdma_cmd_qp_stat_values(struct ionic_rdma *rdma,
						const union rdma_command *command)
{
	struct rdma_qp *qp = rdma_lookup(rdma, RDMA_QP, le32toh(command->stats.qpn));

	if (!qp)
		return IONIC_ADMIN_BAD_INDEX;
	return write_values(rdma, &command->stats, qp->counters, RDMA_QP_COUNTERS);
}
