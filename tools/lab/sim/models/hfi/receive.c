// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* From the wire to a context: finding it, and placing the payload in its buffers. */
#include "models/hfi/chip.h"

#define SMALLEST_BUFFER 1024
#define IETH_LEN 4

struct arrival {
	struct port *port;
	struct packet *packet;
	struct tp_header header;
	unsigned int number; /* of the context */
	struct context *context;
	u32 header_len;
	u32 payload_len; /* with its padding */
	u64 flags; /* of the header queue's entry */

	bool is_psm;
	struct hfi_psm_header psm;
};

static bool discard(struct port *port, enum hfi_port_counter counter, u64 error)
{
	PORT_COUNTER(port, counter)++;
	port_error(port, error);
	return false;
}

static bool link_accepts(struct port *port, const struct packet *packet)
{
	u64 control = PORT_REG(port, HFI_PORT_REG_LINK_A),
	    lids = PORT_REG(port, HFI_PORT_REG_LINK_B);
	const struct ib_lrh *lrh = ib_lrh(packet);
	u16 dlid = be16toh(lrh->dlid);

	if (packet->len / 4 > FIELD_GET(HFI_LINK_A_MAX_DWORDS, control))
		return discard(port, HFI_PCNT_RX_SIZE, HFI_PERR_RCV_TOO_LONG);
	if (ib_is_smp(packet))
		return true;
	if (FIELD_GET(IB_LRH_VL, lrh->vl_version) > FIELD_GET(HFI_LINK_A_LAST_VL, control))
		return discard(port, HFI_PCNT_RX_BAD_VL, HFI_PERR_RCV_BAD_VL);
	if (dlid < IB_LID_MULTICAST &&
	    (dlid ^ FIELD_GET(HFI_LINK_B_LID, lids)) & FIELD_GET(HFI_LINK_B_LID_MASK, lids))
		return discard(port, HFI_PCNT_RX_BAD_DLID, 0);
	return true;
}

static unsigned int verbs_context(const struct port *port, u32 qpn)
{
	unsigned int entry = qpn / 2 % HFI_QP_MAP_ENTRIES;
	u64 map = PORT_REG(port, HFI_PORT_REG_QP_MAP(entry / HFI_QP_MAPS_PER_REG));

	if (!(PORT_REG(port, HFI_PORT_REG_RCV_CONTROL) & HFI_PRCV_QP_MAP))
		return port->index;
	if (qpn == TP_MULTICAST_QPN)
		return PORT_REG(port, HFI_PORT_REG_MULTICAST_CONTEXT);
	return (map >> entry % HFI_QP_MAPS_PER_REG * HFI_QP_MAP_BITS) % BIT(HFI_QP_MAP_BITS);
}

static bool classify_psm(struct arrival *in)
{
	const size_t psm_offset = sizeof(struct ib_lrh) + TP_BTH_LEN;
	struct port *port = in->port;

	in->header_len = psm_offset + 4 * REG(port->chip, HFI_REG_HEADER_SIZE);
	if (in->packet->len < max(in->header_len, psm_offset + sizeof(in->psm)) + TP_ICRC_LEN)
		return discard(port, HFI_PCNT_RX_LENGTH, HFI_PERR_RCV_HEADER_LENGTH);

	memcpy(&in->psm, in->packet->data + psm_offset, sizeof(in->psm));
	in->number = FIELD_GET(HFI_PSM_CONTEXT, le32toh(in->psm.target)) +
		     in->header.dest_qpn % 2 * (FIELD_MAX(HFI_PSM_CONTEXT) + 1);
	return true;
}

/* Finds the packet's context and where its payload starts, or counts it as lost. */
static bool classify(struct port *port, struct packet *packet, struct arrival *in)
{
	struct chip *chip = port->chip;
	struct ib_parsed parsed;

	if (chip_frozen(chip) || !(PORT_REG(port, HFI_PORT_REG_RCV_CONTROL) & HFI_PRCV_ENABLE))
		return discard(port, HFI_PCNT_RX_DROPPED, 0);
	if (!ib_parse(packet, &parsed))
		return discard(port, HFI_PCNT_RX_MALFORMED, HFI_PERR_RCV_HEADER);
	if (!(PORT_REG(port, HFI_PORT_REG_RCV_CONTROL) & HFI_PRCV_NO_PKEY_CHECK) &&
	    !ib_is_smp(packet) && !port_has_pkey(port, parsed.header.pkey))
		return discard(port, HFI_PCNT_RX_BAD_PKEY, 0);

	*in = (struct arrival){
		.port = port,
		.packet = packet,
		.header = parsed.header,
		.number = verbs_context(port, parsed.header.dest_qpn),
		.header_len = parsed.header.payload - packet->data,
		.flags = FIELD_PREP(HFI_RHF_DWORDS, packet->len / 4),
		.is_psm = !parsed.grh && port_is_psm_qp(port, parsed.header.dest_qpn),
	};
	if (chip->unknowns.ieth_is_payload && parsed.header.traits & TP_HAS_IETH)
		in->header_len -= IETH_LEN;
	if (in->is_psm && !classify_psm(in))
		return false;
	if (in->number >= HFI_MAX_CONTEXTS || chip->contexts[in->number].port != port)
		return discard(port, HFI_PCNT_RX_BAD_CONTEXT, 0);

	in->context = &chip->contexts[in->number];
	in->payload_len = packet->len - in->header_len - TP_ICRC_LEN;
	if (in->header_len + HFI_RHF_SIZE > 4 * in->context->entry_dwords)
		return discard(port, HFI_PCNT_RX_LENGTH, HFI_PERR_RCV_HEADER_LENGTH);
	return true;
}

/* Copies the payload to the buffer of an eager or TID entry, if it fits. */
static bool place(struct arrival *in, u64 entry, u32 offset)
{
	unsigned int size = FIELD_GET(HFI_BUFFER_SIZE, entry);
	struct chip *chip = in->port->chip;

	if (size > HFI_BUFFER_4K && chip->unknowns.no_large_buffers)
		size = 0;
	if (!size || !range_fits(offset, in->payload_len, SMALLEST_BUFFER << size)) {
		COUNTER(chip, HFI_CNT_TID_INVALID)++;
		port_error(in->port, HFI_PERR_RCV_BAD_TID);
		in->flags |= HFI_RHF_ERR_TID;
		return false;
	}
	pci_dma_write(&chip->pci, (FIELD_GET(HFI_BUFFER_ADDR, entry) << HFI_BUFFER_SHIFT) + offset,
		      in->packet->data + in->header_len, in->payload_len, "a receive buffer");
	return true;
}

static void overflow(struct arrival *in, u64 error)
{
	COUNTER(in->port->chip, HFI_CNT_OVERFLOW + in->number)++;
	chip_error(in->port->chip, error);
}

static void place_eager(struct arrival *in)
{
	struct context *context = in->context;
	struct chip *chip = in->port->chip;
	u64 entry = REG(chip, HFI_REG_EAGER(context->first_eager + context->eager_tail));

	if (!in->payload_len)
		return;

	if (eagers_full(context)) {
		COUNTER(chip, HFI_CNT_TID_FULL)++;
		overflow(in, HFI_ERR_EAGER_FULL);
		in->flags |= HFI_RHF_ERR_TID;
	} else if (place(in, entry, 0)) {
		in->flags |=
			HFI_RHF_EAGER_USED | FIELD_PREP(HFI_RHF_EAGER_INDEX, context->eager_tail);
		context->eager_tail = (context->eager_tail + 1) % context->num_eagers;
	} else if (!FIELD_GET(HFI_BUFFER_SIZE, entry)) {
		violation(&chip->device, "eager-invalid", "entry %u of context %u has no buffer",
			  context->eager_tail, in->number);
	}
}

/* Returns whether the header is posted: only the first to go wrong is, unless the flow asks. */
static bool flow_fault(struct arrival *in, u32 *flow, u32 status, u32 keep, u64 error)
{
	bool posted = *flow & keep || (status == HFI_FLOW_BAD_SEQUENCE && !(*flow & status));

	*flow |= status;
	in->flags |= error;
	COUNTER(in->port->chip, HFI_CNT_FLOW_DROPS) += !posted;
	return posted;
}

/* Returns whether the header is posted. */
static bool place_expected(struct arrival *in, u32 tid, u32 offset)
{
	struct chip *chip = in->port->chip;
	u32 psn = in->header.psn, *flow = &in->context->flows[FIELD_GET(HFI_PSN_FLOW, psn)];
	bool checked = REG(chip, HFI_REG_RCV_CONTROL) & HFI_RCV_FLOWS && *flow & HFI_FLOW_VALID;

	if (checked && (*flow ^ psn) & HFI_FLOW_GENERATION)
		return flow_fault(in, flow, HFI_FLOW_BAD_GENERATION, HFI_FLOW_KEEP_BAD_GENERATION,
				  HFI_RHF_ERR_FLOW_GENERATION);
	if (checked && ((*flow ^ psn) & HFI_FLOW_SEQUENCE || *flow & HFI_FLOW_BAD_SEQUENCE))
		return flow_fault(in, flow, HFI_FLOW_BAD_SEQUENCE, HFI_FLOW_KEEP_BAD_SEQUENCE,
				  HFI_RHF_ERR_FLOW_SEQUENCE);

	if (!place(in, tid < HFI_TIDS ? REG(chip, HFI_REG_TID(in->number, tid)) : 0, offset) ||
	    !checked)
		return true;
	*flow = (*flow & ~HFI_FLOW_SEQUENCE) | ((psn + 1) & HFI_FLOW_SEQUENCE);
	return !(*flow & HFI_FLOW_SUPPRESS && le16toh(in->psm.flags) & HFI_PSM_SUPPRESS);
}

/* Returns whether the header is posted. */
static bool place_psm(struct arrival *in)
{
	u32 target = le32toh(in->psm.target), tid = FIELD_GET(HFI_PSM_TID, target);
	u16 checksum = hfi_psm_checksum(in->packet->len / 4, target, le16toh(in->psm.flags));
	bool known = FIELD_GET(HFI_PSM_VERSION, target) == HFI_PSM_THIS_VERSION;

	if (!known || checksum != le16toh(in->psm.checksum)) {
		port_error(in->port, known ? HFI_PERR_RCV_HEADER : HFI_PERR_RCV_BAD_VERSION);
		in->flags |= FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_ERROR) | HFI_RHF_ERR_PSM_HEADER;
		return true;
	}
	if (tid != HFI_PSM_TID_EAGER) {
		in->flags |= FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_EXPECTED);
		return place_expected(in, tid, 4 * FIELD_GET(HFI_PSM_OFFSET, target));
	}
	in->flags |= FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_EAGER);
	place_eager(in);
	return true;
}

/* The same header, with an eager buffer that there is not. */
static void post_wild(const struct arrival *in)
{
	context_post(in->port->chip, in->context, in->packet->data, in->header_len,
		     in->flags | FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_VERBS) | HFI_RHF_EAGER_USED |
			     HFI_RHF_EAGER_INDEX);
}

static void deliver(struct arrival *in)
{
	struct chip *chip = in->port->chip;

	if (!in->is_psm && in->context->head == in->context->tail &&
	    device_next_wild_entry(&chip->device))
		post_wild(in);
	if (headers_full(in->context)) {
		PORT_COUNTER(in->port, HFI_PCNT_RX_VL15_DROPPED) += ib_is_smp(in->packet);
		overflow(in, HFI_ERR_HEADERS_FULL);
		return;
	}

	if (!in->is_psm) {
		in->flags |= FIELD_PREP(HFI_RHF_TYPE, HFI_RHF_VERBS);
		place_eager(in);
	} else if (!place_psm(in)) {
		return;
	}
	context_post(chip, in->context, in->packet->data, in->header_len, in->flags);
	if (le16toh(in->psm.flags) & HFI_PSM_URGENT)
		irq_raise(chip, HFI_INT_URGENT(in->number));
}

void receive_packet(struct port *port, struct packet *packet)
{
	struct arrival in;

	link_count(port, packet, false);
	if (link_accepts(port, packet) && classify(port, packet, &in))
		deliver(&in);
	free(packet);
}
