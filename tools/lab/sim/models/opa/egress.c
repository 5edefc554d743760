// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What PIO and SDMA share: the checks that confine a sender, and the way onto the link. */
#include "models/opa/chip.h"

#define DATA_VLS 8
#define VLS_PER_WORD 4
#define PERMISSIVE_JOB_KEY 0xffff

bool opa_egress_ready(struct opa_chip *chip, u64 pbc)
{
	return REG(chip, OPA_SEND_CONTROL) & OPA_SEND_ENABLE && !opa_frozen(chip) &&
	       opa_port_has_credits(&chip->port, FIELD_GET(OPA_PBC_VL, pbc) == OPA_VL_MANAGEMENT);
}

void opa_egress_resume(struct opa_chip *chip)
{
	work_queue(&chip->send);
	for (int number = 0; number < OPA_ENGINES; number++)
		if (chip->engines[number].complete)
			work_queue(&chip->engines[number].work);
}

static u32 max_len(struct opa_chip *chip, u8 vl)
{
	u32 word = vl == OPA_VL_MANAGEMENT ? 1 : vl / VLS_PER_WORD;
	u32 field = vl == OPA_VL_MANAGEMENT ? VLS_PER_WORD : vl % VLS_PER_WORD;
	u64 limits = REG(chip, OPA_SEND_MAX_DWORDS + 8 * word);

	return 4 * (limits >> field * OPA_SEND_MAX_DWORDS_BITS) % (4 << OPA_SEND_MAX_DWORDS_BITS);
}

/* Where a KDETH would be, or NULL if the packet has no room for one. */
static struct opa_kdeth *find_kdeth(const struct opa_header *header)
{
	u8 *end = header->payload + header->payload_len;

	if (!header->bth || header->bth + TP_BTH_LEN + sizeof(struct opa_kdeth) > end)
		return NULL;
	return (struct opa_kdeth *)(header->bth + TP_BTH_LEN);
}

static bool has_job_key(struct opa_chip *chip, u32 checks, const struct opa_header *header)
{
	const struct opa_kdeth *kdeth = find_kdeth(header);
	u64 match = REG(chip, checks + OPA_CHECKS_JOB_KEY);

	if (!kdeth)
		return false;
	return opa_matches(match, le16toh(kdeth->job_key)) ||
	       (match & OPA_ALLOW_PERMISSIVE_JOB_KEY &&
		le16toh(kdeth->job_key) == PERMISSIVE_JOB_KEY);
}

static u64 check_9b(struct opa_chip *chip, u32 checks, const struct opa_header *header)
{
	u64 opcodes = REG(chip, checks + OPA_CHECKS_OPCODE), failed = 0;
	bool directed = header->sc == OPA_SC_MANAGEMENT && header->slid == OPA_LID_PERMISSIVE;

	if (!((header->dest_qpn ^ REG(chip, OPA_SEND_KDETH_QP)) & OPA_QPN_PREFIX))
		failed |= OPA_CHECK_NO_KDETH |
			  (has_job_key(chip, checks, header) ? 0 : OPA_CHECK_JOB_KEY);
	else
		failed |= OPA_CHECK_ONLY_KDETH;
	if (header->global)
		failed |= OPA_CHECK_NO_GRH;
	if (header->pkey != (u16)REG(chip, checks + OPA_CHECKS_PKEY))
		failed |= OPA_CHECK_PKEY;
	if (!directed && (header->slid >= OPA_LID_MULTICAST ||
			  !opa_matches(REG(chip, checks + OPA_CHECKS_SLID), header->slid)))
		failed |= OPA_CHECK_SLID;
	if ((header->bth[0] & FIELD_GET(OPA_OPCODE_MASK, opcodes)) != (opcodes & OPA_OPCODE_VALUE))
		failed |= OPA_CHECK_OPCODE;
	return failed;
}

/* Returns every check that the packet fails, whether it is enabled or not. */
static u64 check(struct opa_chip *chip, u32 checks, u64 pbc, const struct opa_header *header)
{
	bool is_16b = pbc & OPA_PBC_16B;
	u64 failed = is_16b ? OPA_CHECK_NO_16B : check_9b(chip, checks, header);
	u8 vl = FIELD_GET(OPA_PBC_VL, pbc);

	if (REG(chip, checks + OPA_CHECKS_FORBIDDEN_VLS) & BIT_ULL(vl) ||
	    (vl >= DATA_VLS && vl != OPA_VL_MANAGEMENT))
		failed |= OPA_CHECK_VL;
	else if (header->len > max_len(chip, vl))
		failed |= is_16b ? OPA_CHECK_16B_TOO_LONG : OPA_CHECK_TOO_LONG;
	if (opa_table_byte(chip, OPA_SEND_SC_TO_VL, header->sc) != vl)
		failed |= is_16b ? OPA_CHECK_16B_VL_MAPPING : OPA_CHECK_VL_MAPPING;
	if (pbc & OPA_PBC_DELAY)
		failed |= OPA_CHECK_NO_DELAY;
	if (pbc & (OPA_PBC_TEST_BAD_END | OPA_PBC_TEST_BAD_ICRC))
		failed |= OPA_CHECK_NO_TEST;
	return failed;
}

static bool link_takes(struct opa_chip *chip, u64 pbc, const struct opa_header *header)
{
	u64 unsupported = FIELD_GET(OPA_SEND_UNSUPPORTED_VLS, REG(chip, OPA_SEND_CONTROL));

	if (opa_port_passes(&chip->port, header->sc == OPA_SC_MANAGEMENT))
		return !(unsupported & BIT_ULL(FIELD_GET(OPA_PBC_VL, pbc)));
	opa_error(chip, OPA_EGRESS_ERR,
		  chip->port.state == OPA_PORT_DOWN ? OPA_EGRESS_ERR_LINK_DOWN :
						      OPA_EGRESS_ERR_LINK_STATE,
		  OPA_INT_EGRESS_ERR);
	return false;
}

/* No public source defines this CRC. What matters to software is that the chip fills the field. */
static void insert_hcrc(struct packet *packet, const struct opa_header *header)
{
	struct opa_kdeth *kdeth = find_kdeth(header);

	if (!kdeth)
		return;
	kdeth->hcrc = ib_vcrc(header->bth, TP_BTH_LEN + offsetof(struct opa_kdeth, hcrc));
	packet->data[0] |= OPA_HAS_HCRC;
}

static void launch(struct opa_chip *chip, u64 pbc, struct packet *packet,
		   const struct opa_header *header)
{
	if (FIELD_GET(OPA_PBC_HCRC, pbc) ==
	    (header->global ? OPA_PBC_HCRC_GLOBAL : OPA_PBC_HCRC_LOCAL))
		insert_hcrc(packet, header);
	if (!(pbc & OPA_PBC_16B) || pbc & OPA_PBC_16B_ICRC)
		opa_seal(packet);
	if (pbc & (OPA_PBC_TEST_BAD_END | OPA_PBC_TEST_BAD_ICRC))
		header->payload[header->payload_len] ^= 1;

	REG(chip, OPA_PORT_XMIT_PACKETS)++;
	REG(chip, OPA_PORT_XMIT_FLITS) += DIV_ROUND_UP(header->len, OPA_FLIT_SIZE);
	REG(chip, OPA_PORT_XMIT_MULTICAST) += opa_lid_is_multicast(header->dlid);
	chip->device.meter.sent += opa_metered_len(header);
	opa_port_send(&chip->port, packet);
}

u64 opa_egress(struct opa_chip *chip, u32 checks, const u8 *buffer)
{
	u64 pbc = le64toh(*(const __le64 *)buffer), failed;
	u64 enabled = REG(chip, checks + OPA_CHECKS_ENABLED);
	u32 len = max(4 * FIELD_GET(OPA_PBC_DWORDS, pbc), OPA_PBC_SIZE) - OPA_PBC_SIZE;
	u8 prefix = (pbc & OPA_PBC_16B ? OPA_IS_16B : 0) | (pbc & OPA_PBC_SC4 ? OPA_HAS_SC4 : 0);
	struct packet *packet = opa_packet_create(prefix, buffer + OPA_PBC_SIZE, len);
	struct opa_header header;
	bool valid = opa_parse(packet, &header);

	if (valid)
		failed = check(chip, checks, pbc, &header);
	else
		failed = pbc & OPA_PBC_16B ? OPA_CHECK_16B_LENGTH : OPA_CHECK_LENGTH;
	failed &= enabled & OPA_CHECK_ANY ? enabled : 0;
	REG(chip, OPA_EGRESS_FAILED_CHECKS) |= failed;

	if (valid && !failed && link_takes(chip, pbc, &header))
		launch(chip, pbc, packet, &header);
	else
		free(packet);
	return failed;
}
