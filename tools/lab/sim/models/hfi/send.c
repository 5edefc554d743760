// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From a full send buffer to the wire: the checks that PIO and SDMA packets both go through. */
#include "log.h"
#include "models/hfi/chip.h"

#define MAX_ERRORS_LOGGED 20
#define MIN_PACKET_LEN (sizeof(struct ib_lrh) + TP_BTH_LEN + TP_ICRC_LEN)

struct outgoing {
	struct port *port;
	enum send_origin origin;
	unsigned int buffer;
	u64 pbc;
	struct packet *packet;
};

static bool for_verbs(const struct chip *chip, unsigned int buffer)
{
	return buffer_bit(&REG(chip, HFI_REG_PIO_ALLOW_VERBS(0)), buffer);
}

static void log_error(struct chip *chip, unsigned int buffer, const char *why)
{
	if (chip->errors_logged++ < MAX_ERRORS_LOGGED)
		log_line("%s: send buffer %u: %s", chip->device.name, buffer, why);
}

void send_mistake(struct chip *chip, unsigned int buffer, const char *kind, const char *why)
{
	if (for_verbs(chip, buffer))
		violation(&chip->device, kind, "send buffer %u: %s", buffer, why);
	else
		log_error(chip, buffer, why);
}

/* A driver may pass a program's own headers to SDMA, so only PIO can be a violation. */
static bool malformed(const struct outgoing *out, u64 chip_errors, u64 port_errors, const char *why)
{
	if (out->origin == SEND_PIO)
		send_mistake(out->port->chip, out->buffer, "send-packet", why);
	else
		log_error(out->port->chip, out->buffer, why);
	chip_error(out->port->chip, chip_errors);
	port_error(out->port, port_errors);
	return false;
}

static bool check_length(const struct outgoing *out)
{
	const struct packet *packet = out->packet;

	if (packet->len < MIN_PACKET_LEN) {
		PORT_COUNTER(out->port, HFI_PCNT_TX_SIZE)++;
		return malformed(out, 0, HFI_PERR_SEND_TOO_SHORT, "the packet is too short");
	}
	if (FIELD_GET(IB_LRH_DWORDS, be16toh(ib_lrh(packet)->dwords)) != packet->len / 4) {
		PORT_COUNTER(out->port, HFI_PCNT_TX_LENGTH)++;
		return malformed(out, 0, HFI_PERR_SEND_LENGTH, "the PBC's length is not the LRH's");
	}
	return true;
}

static bool check_lane(const struct outgoing *out)
{
	unsigned int vl = FIELD_GET(IB_LRH_VL, ib_lrh(out->packet)->vl_version);
	bool vl15 = out->pbc & HFI_PBC_VL15;

	if (out->origin == SEND_SDMA && FIELD_GET(HFI_PBC_PORT, out->pbc) != out->port->index)
		return malformed(out, HFI_ERR_SDMA_WRONG_PORT, 0, "the PBC names the other port");
	if (out->origin == SEND_SDMA && vl15)
		return malformed(out, HFI_ERR_SDMA_VL15, 0, "SDMA cannot send on VL15");
	if (vl15 && out->buffer != HFI_PIO_VL15(out->port->index))
		return malformed(out, HFI_ERR_VL15_MISUSE, 0, "it is not the port's VL15 buffer");
	if (!vl15 && out->buffer >= HFI_PIO_VL15(0))
		return malformed(out, 0, HFI_PERR_VL15_MISUSE, "it is for VL15 only");
	if (vl != (vl15 ? IB_VL_MANAGEMENT : FIELD_GET(HFI_PBC_VL, out->pbc)))
		return malformed(out, HFI_ERR_VL_MISMATCH, 0, "the PBC's VL is not the LRH's");
	return true;
}

/* Returns the symptoms. A subnet management packet may come from any LID and partition. */
static u64 header_faults(const struct outgoing *out)
{
	const struct port *port = out->port;
	const struct chip *chip = port->chip;
	const struct ib_lrh *lrh = ib_lrh(out->packet);
	unsigned int next = FIELD_GET(IB_LRH_NEXT, lrh->sl_next);
	bool global = next == IB_LRH_NEXT_GRH, verbs = for_verbs(chip, out->buffer);
	size_t bth_offset = sizeof(*lrh) + (global ? TP_GRH_LEN : 0);
	size_t least = bth_offset + TP_BTH_LEN + TP_ICRC_LEN;
	const u8 *bth = out->packet->data + bth_offset;
	u64 faults = 0;

	if (global && buffer_bit(&REG(chip, HFI_REG_PIO_NO_GRH(0)), out->buffer))
		faults |= HFI_CHECK_GRH;
	if (next < IB_LRH_NEXT_BTH)
		return HFI_CHECK_RAW;
	if (out->packet->len < least + (verbs ? 0 : sizeof(struct hfi_psm_header)))
		faults |= HFI_CHECK_SIZE;
	if (out->packet->len < least || ib_is_smp(out->packet))
		return faults;

	if ((be16toh(lrh->slid) & PORT_REG(port, HFI_PORT_REG_SLID_MASK)) !=
	    PORT_REG(port, HFI_PORT_REG_SLID))
		faults |= HFI_CHECK_SLID;
	if (!port_has_pkey(port, bth[2] << 8 | bth[3]))
		faults |= HFI_CHECK_PKEY;
	if (!verbs && !port_is_psm_qp(port, tp_dest_qpn(bth)))
		faults |= HFI_CHECK_QP | HFI_CHECK_NOT_PSM;
	return faults;
}

static bool check_header(const struct outgoing *out)
{
	struct port *port = out->port;
	u64 enabled =
		PORT_REG(port, HFI_PORT_REG_CHECK_CONTROL) | HFI_CHECK_GRH | HFI_CHECK_NOT_PSM;
	u64 faults = header_faults(out) & enabled;

	if (!faults || !buffer_bit(&REG(port->chip, HFI_REG_PIO_CHECK(0)), out->buffer))
		return true;

	log_error(port->chip, out->buffer,
		  faults & HFI_CHECK_SLID ? "the source LID is not the port's" :
		  faults & HFI_CHECK_PKEY ? "the P_Key is not the port's" :
					    "it may not send such a packet");
	PORT_COUNTER(port, HFI_PCNT_TX_BAD_HEADER)++;
	PORT_REG(port, HFI_PORT_REG_CHECK_SYMPTOM) |= faults;
	port_error(port, HFI_PERR_SEND_HEADER);
	return false;
}

static bool dropped(struct port *port, enum hfi_port_counter counter, u64 error)
{
	PORT_COUNTER(port, counter)++;
	port_error(port, error);
	return false;
}

/* The subnet manager can change any of this while a packet is on its way. */
static bool check_link(const struct outgoing *out)
{
	struct port *port = out->port;
	u64 control = PORT_REG(port, HFI_PORT_REG_LINK_A);
	bool smp = ib_is_smp(out->packet);

	if (!port->link || port->link->state < (smp ? IB_PORT_INIT : IB_PORT_ACTIVE))
		return dropped(port, HFI_PCNT_TX_DROPPED,
			       smp ? HFI_PERR_SEND_DROPPED_SMP : HFI_PERR_SEND_DROPPED_DATA);
	if (out->packet->len / 4 > FIELD_GET(HFI_LINK_A_MAX_DWORDS, control)) {
		log_error(port->chip, out->buffer, "the packet is too long for the link");
		return dropped(port, HFI_PCNT_TX_SIZE, HFI_PERR_SEND_TOO_LONG);
	}
	if (!smp && FIELD_GET(HFI_PBC_VL, out->pbc) > FIELD_GET(HFI_LINK_A_LAST_VL, control))
		return dropped(port, HFI_PCNT_TX_BAD_VL, HFI_PERR_SEND_BAD_VL);
	return true;
}

bool send_possible(const struct port *port)
{
	return !chip_frozen(port->chip) && PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) &
						   (HFI_PSEND_ENABLE | HFI_PSEND_BYPASS_LINK);
}

bool send_is_blocked(const struct port *port, u64 pbc)
{
	enum ib_port_state state = port->link ? port->link->state : IB_PORT_DOWN;

	return port->chip->unknowns.data_blocks_link && !(pbc & HFI_PBC_VL15) &&
	       (state == IB_PORT_INIT || state == IB_PORT_ARMED) &&
	       !(PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_BYPASS_LINK);
}

bool send_packet(struct port *port, enum send_origin origin, unsigned int buffer,
		 const __le32 *data)
{
	struct outgoing out = { .port = port, .origin = origin, .buffer = buffer };
	bool good;

	if (PORT_REG(port, HFI_PORT_REG_SEND_CONTROL) & HFI_PSEND_BYPASS_LINK)
		return true;

	out.pbc = pbc_of(data);
	out.packet = packet_alloc(4 * FIELD_GET(HFI_PBC_DWORDS, out.pbc));
	memcpy(out.packet->data, (const u8 *)data + HFI_PBC_SIZE, out.packet->len - TP_ICRC_LEN);

	good = check_length(&out) && check_lane(&out) && check_header(&out) && check_link(&out);
	if (good)
		link_count(port, out.packet, true);

	/* The fabric carries no raw packets, and a switch would discard any other that fails. */
	if (good && ib_is_complete(out.packet)) {
		ib_seal(out.packet);
		ib_port_send(port->link, out.packet);
	} else {
		free(out.packet);
	}
	return good;
}
