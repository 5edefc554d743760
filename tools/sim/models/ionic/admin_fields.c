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

#define HEADER(member) RECORD_BITS(recorded, "header." #member, member, 0)
#define TEMPLATE                                                                                   \
	HEADER(dmac), HEADER(smac), HEADER(vlan), HEADER(ipv4.version_len), HEADER(ipv4.tos),      \
		HEADER(ipv4.len), HEADER(ipv4.id), HEADER(ipv4.fragment), HEADER(ipv4.ttl),        \
		HEADER(ipv4.protocol), HEADER(ipv4.checksum), HEADER(ipv4.source),                 \
		HEADER(ipv4.dest), HEADER(ipv6.version_class_flow), HEADER(ipv6.payload_len),      \
		HEADER(ipv6.next), HEADER(ipv6.hop_limit), HEADER(ipv6.source), HEADER(ipv6.dest), \
		HEADER(udp.source), HEADER(udp.dest), HEADER(udp.len), HEADER(udp.checksum)

#define WHOLE(body, member) RECORD_LE_WHOLE(ionic_admin_##body, member)
#define BITS(body, name, member, mask) RECORD_LE_BITS(ionic_admin_##body, name, member, mask)
#define BE_BITS(body, name, member, mask) RECORD_BITS(ionic_admin_##body, name, member, mask)

#define PAGES(body, pages) \
	WHOLE(body, pages.table), WHOLE(body, pages.count), WHOLE(body, pages.address)
#define SHAPE(body, shape)                                               \
	WHOLE(body, shape.depth_shift), WHOLE(body, shape.stride_shift), \
		WHOLE(body, shape.page_shift)
#define QP_FLAGS(body)                                                           \
	BE_BITS(body, "rights", flags, IONIC_QP_RIGHTS),                         \
		BE_BITS(body, "sq_spec", flags, IONIC_QP_SQ_SPEC),               \
		BE_BITS(body, "rq_spec", flags, IONIC_QP_RQ_SPEC),               \
		BE_BITS(body, "sq_cmb", flags, IONIC_QP_SQ_CMB),                 \
		BE_BITS(body, "rq_cmb", flags, IONIC_QP_RQ_CMB),                 \
		BE_BITS(body, "notify_drained", flags, IONIC_QP_NOTIFY_DRAINED), \
		BE_BITS(body, "privileged", flags, IONIC_QP_PRIVILEGED),         \
		BE_BITS(body, "remote_dma_key", flags, IONIC_QP_REMOTE_DMA_KEY)

const struct record_field rdma_destroy_fields[] = {
	WHOLE(destroy, number),
	{},
};

const struct record_field rdma_create_cq_fields[] = {
	WHOLE(create_cq, cqn),
	WHOLE(create_cq, eq),
	SHAPE(create_cq, shape),
	WHOLE(create_cq, flags),
	PAGES(create_cq, pages),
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
	PAGES(create_mr, pages),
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
	TEMPLATE,
	{},
};

const struct record_field rdma_create_qp_fields[] = {
	WHOLE(create_qp, qpn),	    WHOLE(create_qp, type),	     WHOLE(create_qp, pd),
	QP_FLAGS(create_qp),	    WHOLE(create_qp, sq.cqn),	     SHAPE(create_qp, sq.shape),
	PAGES(create_qp, sq.pages), WHOLE(create_qp, rq.cqn),	     SHAPE(create_qp, rq.shape),
	PAGES(create_qp, rq.pages), WHOLE(create_qp, doorbell_page), {},
};

const struct record_field rdma_modify_qp_fields[] = {
	WHOLE(modify_qp, qpn),
	BE_BITS(modify_qp, "mask", mask, 0),
	BITS(modify_qp, "from_state", states, IONIC_MODIFY_FROM_STATE),
	BITS(modify_qp, "to_state", states, IONIC_MODIFY_TO_STATE),
	QP_FLAGS(modify_qp),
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
	TEMPLATE,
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
