// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A frame's way through the flow tables: from the root, and only on to tables of higher levels. */
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "models/mlx5/flow.h"

#define MATCH(match, field, value) MLX5_SET(fte_match_set_lyr_2_4, match, field, value)
#define MATCH_AT(match, field) MLX5_ADDR_OF(fte_match_set_lyr_2_4, match, field)

#define IPV4_WORDS GENMASK(3, 0)
#define IPV6_CLASS GENMASK(27, 20)
#define IPV6_LABEL GENMASK(19, 0)
#define TCP_FLAGS_OFFSET 12

static u16 word_at(const struct packet *frame, u32 offset)
{
	return frame->data[offset] << 8 | frame->data[offset + 1];
}

static void match_class(void *match, u8 class)
{
	MATCH(match, ip_dscp, class >> 2);
	MATCH(match, ip_ecn, class & IPTOS_ECN_MASK);
}

static void match_ipv4(void *match, const u8 *header)
{
	struct ip ip;

	memcpy(&ip, header, sizeof(ip));
	MATCH(match, ip_version, 4);
	MATCH(match, ip_protocol, ip.ip_p);
	MATCH(match, ttl_hoplimit, ip.ip_ttl);
	MATCH(match, frag, !!(be16toh(ip.ip_off) & (IP_MF | IP_OFFMASK)));
	match_class(match, ip.ip_tos);
	memcpy(MATCH_AT(match, src_ipv4_src_ipv6.ipv4_layout.ipv4), &ip.ip_src, sizeof(ip.ip_src));
	memcpy(MATCH_AT(match, dst_ipv4_dst_ipv6.ipv4_layout.ipv4), &ip.ip_dst, sizeof(ip.ip_dst));
}

static void match_ipv6(void *match, const u8 *header)
{
	struct ip6_hdr ip;

	memcpy(&ip, header, sizeof(ip));
	MATCH(match, ip_version, 6);
	MATCH(match, ip_protocol, ip.ip6_nxt);
	MATCH(match, ttl_hoplimit, ip.ip6_hlim);
	MATCH(match, frag, ip.ip6_nxt == IPPROTO_FRAGMENT);
	match_class(match, be32_get(ip.ip6_flow, IPV6_CLASS));
	MLX5_SET(fte_match_param, match, misc_parameters.outer_ipv6_flow_label,
		 be32_get(ip.ip6_flow, IPV6_LABEL));
	memcpy(MATCH_AT(match, src_ipv4_src_ipv6), &ip.ip6_src, sizeof(ip.ip6_src));
	memcpy(MATCH_AT(match, dst_ipv4_dst_ipv6), &ip.ip6_dst, sizeof(ip.ip6_dst));
}

static void match_transport(void *match, const struct packet *frame, u32 offset)
{
	u8 protocol = MLX5_GET(fte_match_set_lyr_2_4, match, ip_protocol);
	u16 source, destination;

	if (MLX5_GET(fte_match_set_lyr_2_4, match, frag) ||
	    offset + (protocol == IPPROTO_TCP ? TCP_FLAGS_OFFSET : sizeof(u16)) + sizeof(u16) >
		    frame->len)
		return;

	source = word_at(frame, offset);
	destination = word_at(frame, offset + sizeof(source));
	if (protocol == IPPROTO_TCP) {
		MATCH(match, tcp_sport, source);
		MATCH(match, tcp_dport, destination);
		MATCH(match, tcp_flags, word_at(frame, offset + TCP_FLAGS_OFFSET));
	} else if (protocol == IPPROTO_UDP) {
		MATCH(match, udp_sport, source);
		MATCH(match, udp_dport, destination);
	}
}

/* Every frame has been padded to Ethernet's minimum. IP's own length need not be right. */
static void read_headers(const struct packet *frame, void *match)
{
	u16 type = word_at(frame, ETH_HLEN - sizeof(type));
	u32 ip = ETH_HLEN;

	memcpy(MATCH_AT(match, dmac_47_16), frame->data, ETH_ALEN);
	memcpy(MATCH_AT(match, smac_47_16), frame->data + ETH_ALEN, ETH_ALEN);
	if (type == ETH_P_8021Q || type == ETH_P_8021AD) {
		MATCH(match, cvlan_tag, type == ETH_P_8021Q);
		MATCH(match, svlan_tag, type == ETH_P_8021AD);
		/* The priority, the CFI and the VLAN's number follow the address, as in the tag. */
		memcpy(MATCH_AT(match, dmac_47_16) + ETH_ALEN, frame->data + ETH_HLEN, sizeof(u16));
		type = word_at(frame, ETH_HLEN + sizeof(type));
		ip += OFFLOAD_VLAN_LEN;
	}
	MATCH(match, ethertype, type);

	if (type == ETH_P_IPV6) {
		match_ipv6(match, frame->data + ip);
		match_transport(match, frame, ip + sizeof(struct ip6_hdr));
	} else if (type == ETH_P_IP) {
		match_ipv4(match, frame->data + ip);
		match_transport(match, frame, ip + 4 * FIELD_GET(IPV4_WORDS, frame->data[ip]));
	}
}

/* Whether read_headers() knows every field of the mask. */
bool mlx5_steering_can_match(const u8 mask[MATCH_LEN])
{
	u8 rest[MLX5_ST_SZ_BYTES(fte_match_param)] __aligned(8) = {};
	size_t ports = MLX5_BYTE_OFF(fte_match_set_lyr_2_4, tcp_dport) + sizeof(u16);
	size_t ttl = MLX5_BYTE_OFF(fte_match_set_lyr_2_4, ttl_hoplimit);

	memcpy(rest, mask, MATCH_LEN);
	memset(rest, 0, ports);
	memset(rest + ttl, 0, MLX5_ST_SZ_BYTES(fte_match_set_lyr_2_4) - ttl);
	MLX5_SET(fte_match_param, rest, misc_parameters.outer_ipv6_flow_label, 0);
	for (size_t i = 0; i < MATCH_LEN; i++)
		if (rest[i])
			return false;
	return true;
}

static bool matches(const struct flow_entry *flow, const u8 *headers)
{
	for (size_t i = 0; i < MATCH_LEN; i++)
		if ((headers[i] ^ flow->rule.value[i]) & flow->group->mask[i])
			return false;
	return true;
}

static const struct flow_rule *first_match(const struct flow_table *table, const u8 *headers)
{
	const struct flow_entry *flow, *best = NULL;

	LIST_FOREACH(flow, &table->entries, entry)
		if ((!best || flow->index < best->index) && matches(flow, headers))
			best = flow;
	return best ? &best->rule : NULL;
}

static void apply(struct hca *hca, const struct flow_rule *rule, struct delivery *delivery)
{
	struct flow_counter *counter = mlx5_object_find(hca, OBJECT_FLOW_COUNTER, rule->counter);

	if (counter) {
		counter->traffic.packets++;
		counter->traffic.bytes += delivery->frame->len;
	}
	if (rule->tag)
		delivery->tag = rule->tag;
	for (u32 i = 0; i < rule->num_tirs; i++)
		mlx5_tir_receive(hca, rule->tirs[i], delivery);
}

/* Returns false if an entry drops the frame. */
static bool steer(struct eth_port *port, u8 type, struct delivery *delivery)
{
	u8 headers[MLX5_ST_SZ_BYTES(fte_match_param)] __aligned(8) = {};
	const struct flow_table *table, *next;

	table = mlx5_object_find(port->hca, OBJECT_FLOW_TABLE, port->now.root_tables[type]);
	if (table)
		read_headers(delivery->frame, headers);

	while (table) {
		const struct flow_rule *rule = first_match(table, headers);

		if (rule)
			apply(port->hca, rule, delivery);
		if (rule && rule->action & MLX5_FLOW_CONTEXT_ACTION_DROP)
			return false;
		next = mlx5_object_find(port->hca, OBJECT_FLOW_TABLE,
					rule ? rule->table : table->miss_table);
		table = next && next->type == type && next->level > table->level ? next : NULL;
	}
	return true;
}

void mlx5_steer_received(struct eth_port *port, const struct packet *frame)
{
	steer(port, MLX5_FLOW_TABLE_TYPE_NIC_RX, &(struct delivery){ .frame = frame });
}

/* Takes and frees the frame. The port's own receivers get to see it, as well as the wire. */
void mlx5_steer_sent(struct eth_port *port, struct packet *frame, u32 domain)
{
	struct delivery sent = { .frame = frame }, looped = { .frame = frame, .domain = domain };

	if (!steer(port, MLX5_FLOW_TABLE_TYPE_NIC_TX, &sent)) {
		free(frame);
		return;
	}
	if (frame->len + ETH_FCS_LEN <= port->now.mtu)
		steer(port, MLX5_FLOW_TABLE_TYPE_NIC_RX, &looped);
	mlx5_eth_transmit(port, frame);
}
