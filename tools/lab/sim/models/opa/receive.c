// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whether the port takes a packet, what kind it is, and which context gets it. */
#include "models/opa/chip.h"

#define RSM_FIELDS 2

static bool has_lid(struct opa_chip *chip, const struct opa_header *header)
{
	if (header->dlid == OPA_LID_PERMISSIVE)
		return header->sc == OPA_SC_MANAGEMENT;
	return opa_lid_is_multicast(header->dlid) ||
	       opa_matches(REG(chip, OPA_PORT_LID), header->dlid);
}

static bool has_pkey(struct opa_chip *chip, const struct opa_header *header)
{
	if (!(REG(chip, OPA_RCV_CONTROL) & OPA_RCV_CHECK_PKEY) || header->sc == OPA_SC_MANAGEMENT)
		return true;
	for (int i = 0; i < OPA_PKEYS; i++) {
		u16 pkey = REG(chip, OPA_RCV_PKEYS + 2 * i) >> i % 4 * 16;

		if (opa_same_partition(pkey, header->pkey) && (pkey | header->pkey) & OPA_PKEY_FULL)
			return true;
	}
	return false;
}

/* A rule numbers the bits of a header as those of big-endian words of 64 bits. */
static u8 header_byte(const struct opa_arrival *arrival, u32 bit)
{
	__be64 word;

	if (!range_fits(bit / 64 * sizeof(word), sizeof(word), arrival->header->len))
		return 0;
	memcpy(&word, arrival->header->start + bit / 64 * sizeof(word), sizeof(word));
	return be64toh(word) >> bit % 64;
}

static bool apply_rule(struct opa_chip *chip, unsigned int rule, struct opa_arrival *arrival)
{
	u64 config = REG(chip, OPA_RSM_CONFIG + 8 * rule);
	u64 select = REG(chip, OPA_RSM_SELECT + 8 * rule);
	u64 match = REG(chip, OPA_RSM_MATCH + 8 * rule);
	u8 index = 0;

	if (!(config & BIT_ULL(rule)) || FIELD_GET(OPA_RSM_TYPE, config) != arrival->type)
		return false;
	for (int i = 0; i < RSM_FIELDS; i++, select >>= 16, match >>= 16)
		if ((header_byte(arrival, select & OPA_RSM_BIT) & match) != (u8)(match >> 8))
			return false;
	for (int i = 0; i < RSM_FIELDS; i++, select >>= 16)
		index ^= header_byte(arrival, select & OPA_RSM_BIT) &
			 (BIT(FIELD_GET(OPA_RSM_WIDTH, select)) - 1);

	index += FIELD_GET(OPA_RSM_MAP_OFFSET, config);
	arrival->context = opa_table_byte(chip, OPA_RSM_MAP, index);
	return true;
}

static void apply_rules(struct opa_chip *chip, struct opa_arrival *arrival)
{
	if (!(REG(chip, OPA_RCV_CONTROL) & OPA_RCV_RSM))
		return;
	for (int rule = 0; rule < OPA_RSM_RULES; rule++)
		if (apply_rule(chip, rule, arrival))
			return;
}

/* The header queue gets the first @header_len bytes, and a buffer the others up to @end. */
static bool split(struct opa_arrival *arrival, u32 header_len, u32 end)
{
	arrival->header_len = header_len;
	arrival->payload_len = end - header_len;
	return header_len <= end;
}

/* The chip does not look into a 16B packet: its LID and its P_Key are the driver's to check. */
static bool classify_16b(struct opa_chip *chip, struct opa_arrival *arrival)
{
	u64 settings = REG(chip, OPA_RCV_16B);

	arrival->type = OPA_RECEIVE_16B;
	arrival->context = settings & OPA_RCV_CONTEXT;
	return REG(chip, OPA_RCV_CONTROL) & OPA_RCV_ACCEPT_16B &&
	       split(arrival, 4 * FIELD_GET(OPA_RCV_16B_HEADER_DWORDS, settings),
		     arrival->header->len);
}

static bool classify_kdeth(struct opa_chip *chip, struct opa_arrival *arrival)
{
	const struct opa_header *header = arrival->header;
	const u8 *kdeth = header->bth + TP_BTH_LEN;
	u64 job_key;
	u32 size, control;

	arrival->context = header->dest_qpn & OPA_QPN_CONTEXT;
	if (arrival->context >= OPA_CONTEXTS || !(header->prefix & OPA_HAS_HCRC))
		return false;
	size = 4 * (BANK_REG(chip, OPA_RC_KDETH_SIZE, arrival->context) & OPA_RC_KDETH_DWORDS);
	if (size < sizeof(*arrival->kdeth) ||
	    !split(arrival, kdeth + size - header->start, header->len - TP_ICRC_LEN))
		return false;

	arrival->kdeth = (const struct opa_kdeth *)kdeth;
	control = le32toh(arrival->kdeth->control);
	arrival->type = control & (OPA_KDETH_TID_FIRST | OPA_KDETH_TID_SECOND) ?
				OPA_RECEIVE_EXPECTED :
				OPA_RECEIVE_EAGER;
	job_key = BANK_REG(chip, OPA_RC_JOB_KEY, arrival->context);
	return FIELD_GET(OPA_KDETH_VERSION, control) == OPA_KDETH_VERSION_1 &&
	       (!(job_key & OPA_RC_CHECK_JOB_KEY) ||
		le16toh(arrival->kdeth->job_key) == (job_key & OPA_MATCH_VALUE));
}

static bool classify_9b(struct opa_chip *chip, struct opa_arrival *arrival)
{
	const struct opa_header *header = arrival->header;

	if (!has_lid(chip, header)) {
		REG(chip, OPA_PORT_RCV_ERRORS)++;
		return false;
	}
	if (!has_pkey(chip, header))
		return false;
	if (header->prefix & OPA_HAS_SC4)
		arrival->flags |= OPA_RHF_SC4;

	arrival->type = OPA_RECEIVE_IB;
	split(arrival, header->payload - header->start, header->len - TP_ICRC_LEN);
	if (header->sc == OPA_SC_MANAGEMENT) {
		arrival->context = REG(chip, OPA_RCV_VL15) & OPA_RCV_CONTEXT;
		return true;
	}
	if (opa_lid_is_multicast(header->dlid)) {
		arrival->context = REG(chip, OPA_RCV_MULTICAST) & OPA_RCV_CONTEXT;
		return true;
	}

	if (!((header->dest_qpn ^ REG(chip, OPA_RCV_KDETH_QP)) & OPA_QPN_PREFIX)) {
		if (!classify_kdeth(chip, arrival))
			return false;
	} else if (REG(chip, OPA_RCV_CONTROL) & OPA_RCV_MAP_QPS) {
		arrival->context = opa_table_byte(chip, OPA_RCV_QP_MAP, header->dest_qpn >> 1);
	}
	apply_rules(chip, arrival);
	return true;
}

static bool classify(struct opa_chip *chip, struct opa_arrival *arrival)
{
	if (!(REG(chip, OPA_RCV_CONTROL) & OPA_RCV_ENABLE) || opa_frozen(chip))
		return false;
	if (arrival->header->prefix & OPA_IS_16B)
		return classify_16b(chip, arrival);
	return classify_9b(chip, arrival);
}

bool opa_receive(struct opa_port *port, struct packet *packet, const struct opa_header *header)
{
	struct opa_chip *chip = opa_port_to_chip(port);
	struct opa_arrival arrival = {
		.header = header,
		.flags = opa_is_intact(packet) ? 0 : OPA_RHF_ICRC_ERROR,
	};

	if (classify(chip, &arrival) && !opa_deliver(chip, &arrival))
		return false;

	REG(chip, OPA_PORT_RCV_PACKETS)++;
	REG(chip, OPA_PORT_RCV_FLITS) += DIV_ROUND_UP(header->len, OPA_FLIT_SIZE);
	REG(chip, OPA_PORT_RCV_MULTICAST) += opa_lid_is_multicast(header->dlid);
	chip->device.meter.received += opa_metered_len(header);
	free(packet);
	return true;
}
