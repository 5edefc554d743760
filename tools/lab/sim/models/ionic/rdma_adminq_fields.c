// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The names that the command record gives to the bodies of RDMA admin commands. */
#include <linux/if_ether.h>

#include "models/ionic/rdma.h"

/* A body, and the header template that it points to with each header in a place of its own. */
struct recorded {
	union rdma_command body;
	u8 dmac[ETH_ALEN];
	u8 smac[ETH_ALEN];
	__be32 vlan;
	struct roce_ipv4 ipv4;
	struct roce_ipv6 ipv6;
	struct roce_udp udp;
};

#define WHOLE(body, member) RECORD_LE_WHOLE(ionic_admin_##body, member)
#define BITS(body, name, member, mask) RECORD_LE_BITS(ionic_admin_##body, name, member, mask)
#define GROUP(body, member, fields) \
	RECORD_GROUP(#member ".", offsetof(struct ionic_admin_##body, member), fields)

/* CREATE_QP has these in the low half of a longer word. */
#define QP_FLAG(text, flag) { .name = text, .size = sizeof(__be16), .mask = flag }

static const struct record_field qp_flag_fields[] = {
	QP_FLAG("rights", IONIC_QP_RIGHTS),
	QP_FLAG("sq_spec", IONIC_QP_SQ_SPEC),
	QP_FLAG("rq_spec", IONIC_QP_RQ_SPEC),
	QP_FLAG("sq_cmb", IONIC_QP_SQ_CMB),
	QP_FLAG("rq_cmb", IONIC_QP_RQ_CMB),
	QP_FLAG("notify_drained", IONIC_QP_NOTIFY_DRAINED),
	QP_FLAG("privileged", IONIC_QP_PRIVILEGED),
	QP_FLAG("remote_dma_key", IONIC_QP_REMOTE_DMA_KEY),
	{},
};

static const struct record_field header_fields[] = {
	RECORD_WHOLE(recorded, dmac),
	RECORD_WHOLE(recorded, smac),
	RECORD_WHOLE(recorded, vlan),
	RECORD_WHOLE(recorded, ipv4.version_len),
	RECORD_WHOLE(recorded, ipv4.tos),
	RECORD_WHOLE(recorded, ipv4.len),
	RECORD_WHOLE(recorded, ipv4.id),
	RECORD_WHOLE(recorded, ipv4.fragment),
	RECORD_WHOLE(recorded, ipv4.ttl),
	RECORD_WHOLE(recorded, ipv4.protocol),
	RECORD_WHOLE(recorded, ipv4.checksum),
	RECORD_WHOLE(recorded, ipv4.source),
	RECORD_WHOLE(recorded, ipv4.dest),
	RECORD_WHOLE(recorded, ipv6.version_class_flow),
	RECORD_WHOLE(recorded, ipv6.payload_len),
	RECORD_WHOLE(recorded, ipv6.next),
	RECORD_WHOLE(recorded, ipv6.hop_limit),
	RECORD_WHOLE(recorded, ipv6.source),
	RECORD_WHOLE(recorded, ipv6.dest),
	RECORD_WHOLE(recorded, udp.source),
	RECORD_WHOLE(recorded, udp.dest),
	RECORD_WHOLE(recorded, udp.len),
	RECORD_WHOLE(recorded, udp.checksum),
	{},
};

static const struct record_field pages_fields[] = {
	WHOLE(pages, table),
	WHOLE(pages, count),
	WHOLE(pages, address),
	{},
};

static const struct record_field shape_fields[] = {
	WHOLE(shape, depth_shift),
	WHOLE(shape, stride_shift),
	WHOLE(shape, page_shift),
	{},
};

static const struct record_field queue_fields[] = {
	WHOLE(queue, cqn),
	GROUP(queue, shape, shape_fields),
	GROUP(queue, pages, pages_fields),
	{},
};

const struct record_field rdma_destroy_fields[] = {
	WHOLE(destroy, number),
	{},
};

const struct record_field rdma_create_cq_fields[] = {
	WHOLE(create_cq, cqn),
	WHOLE(create_cq, eq),
	GROUP(create_cq, shape, shape_fields),
	WHOLE(create_cq, flags),
	GROUP(create_cq, pages, pages_fields),
	WHOLE(create_cq, doorbell_page),
	{},
};

const struct record_field rdma_create_mr_fields[] = {
	BITS(create_mr, "index", key, IONIC_KEY_INDEX),
	BITS(create_mr, "tag", key, IONIC_KEY_TAG),
	WHOLE(create_mr, pd),
	WHOLE(create_mr, iova),
	WHOLE(create_mr, length),
	BITS(create_mr, "rights", flags, IONIC_MR_RIGHTS),
	BITS(create_mr, "own_tag", flags, IONIC_MR_OWN_TAG),
	BITS(create_mr, "window", flags, IONIC_MR_WINDOW),
	BITS(create_mr, "invalidates", flags, IONIC_MR_INVALIDATES),
	GROUP(create_mr, pages, pages_fields),
	WHOLE(create_mr, table_type),
	WHOLE(create_mr, directory_shift),
	WHOLE(create_mr, page_shift),
	{},
};

const struct record_field rdma_create_ah_fields[] = {
	WHOLE(create_ah, ah),
	WHOLE(create_ah, pd),
	WHOLE(create_ah, template),
	WHOLE(create_ah, length),
	WHOLE(create_ah, template_kind),
	WHOLE(create_ah, encryption),
	WHOLE(create_ah, doorbell_page),
	RECORD_GROUP("header.", 0, header_fields),
	{},
};

const struct record_field rdma_create_qp_fields[] = {
	WHOLE(create_qp, qpn),
	WHOLE(create_qp, type),
	WHOLE(create_qp, pd),
	RECORD_GROUP("", offsetof(struct ionic_admin_create_qp, flags) + sizeof(__be16),
		     qp_flag_fields),
	GROUP(create_qp, sq, queue_fields),
	GROUP(create_qp, rq, queue_fields),
	WHOLE(create_qp, doorbell_page),
	{},
};

const struct record_field rdma_modify_qp_fields[] = {
	WHOLE(modify_qp, qpn),
	RECORD_WHOLE(ionic_admin_modify_qp, mask),
	BITS(modify_qp, "from_state", states, IONIC_MODIFY_FROM_STATE),
	BITS(modify_qp, "to_state", states, IONIC_MODIFY_TO_STATE),
	RECORD_GROUP("", offsetof(struct ionic_admin_modify_qp, flags), qp_flag_fields),
	WHOLE(modify_qp, rq_psn),
	WHOLE(modify_qp, sq_psn),
	WHOLE(modify_qp, qkey_or_peer),
	WHOLE(modify_qp, rate_kbps),
	WHOLE(modify_qp, congestion_profile),
	WHOLE(modify_qp, mtu_shift),
	BITS(modify_qp, "retries", retries, IONIC_RETRIES_TIMEOUT),
	BITS(modify_qp, "rnr_retries", retries, IONIC_RETRIES_RNR),
	WHOLE(modify_qp, rnr_timer),
	WHOLE(modify_qp, timeout),
	WHOLE(modify_qp, responder_shift),
	WHOLE(modify_qp, responder_table),
	WHOLE(modify_qp, initiator_shift),
	WHOLE(modify_qp, initiator_table),
	WHOLE(modify_qp, pkey_index),
	BITS(modify_qp, "ah", ah, IONIC_MODIFY_AH),
	WHOLE(modify_qp, template),
	BITS(modify_qp, "template_length", ah, IONIC_MODIFY_TEMPLATE_LENGTH),
	WHOLE(modify_qp, template_kind),
	WHOLE(modify_qp, priority),
	WHOLE(modify_qp, dscp),
	RECORD_GROUP("header.", 0, header_fields),
	{},
};

const struct record_field rdma_query_qp_fields[] = {
	WHOLE(query_qp, qpn),
	WHOLE(query_qp, ah),
	WHOLE(query_qp, template),
	WHOLE(query_qp, sq_answer),
	WHOLE(query_qp, rq_answer),
	WHOLE(query_qp, doorbell_page),
	{},
};

const struct record_field rdma_stats_fields[] = {
	WHOLE(stats, qpn),
	WHOLE(stats, answer),
	WHOLE(stats, length),
	{},
};

/* Records a command that has run, with its template if it had one. */
void rdma_record(struct ionic_rdma *rdma, const struct record_command *record)
{
	const struct roce_layout *layout = &rdma->template.layout;
	const u8 *headers = rdma->template.headers;
	struct record_command whole = *record;
	struct recorded input = {};

	if (layout->bth) {
		u32 udp = layout->bth - sizeof(input.udp);

		memcpy(&input.body, record->input, record->input_len);
		memcpy(input.dmac, headers, ETH_ALEN);
		memcpy(input.smac, headers + ETH_ALEN, ETH_ALEN);
		memcpy(&input.vlan, headers + 2 * ETH_ALEN, layout->vlan ? sizeof(input.vlan) : 0);
		memcpy(layout->ipv6 ? (void *)&input.ipv6 : &input.ipv4, headers + layout->ip,
		       udp - layout->ip);
		memcpy(&input.udp, headers + udp, sizeof(input.udp));
		whole.input = &input;
		whole.input_len = sizeof(input);
	}
	record_command(&rdma->ionic->device, &whole);
}
