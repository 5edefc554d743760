// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RoCEv2: the GID table, and the headers that follow from it. */
#include <netinet/in.h>

#include "fabric/capture.h"
#include "fabric/roce.h"
#include "models/mlx5/eth.h"

#define IPV4_NO_OPTIONS 0x45
#define IPV4_DONT_FRAGMENT BIT(14)
#define IPV6_VERSION GENMASK(31, 28)
#define IPV6_CLASS GENMASK(27, 20)
#define IPV6_FLOW_LABEL GENMASK(19, 0)

/* An IPv4 address is the rest of a GID that begins like this. */
static const u8 ipv4_prefix[12] = { [10] = 0xff, [11] = 0xff };

void mlx5_cmd_set_roce_address(struct hca *hca, struct command *cmd)
{
	const void *given = MLX5_ADDR_OF(set_roce_address_in, cmd->in, roce_address);
	const u8 *gid = MLX5_ADDR_OF(roce_addr_layout, given, source_l3_address);
	u16 index = MLX5_GET(set_roce_address_in, cmd->in, roce_address_index);
	u8 version = MLX5_GET(roce_addr_layout, given, roce_version);
	struct roce_address *address;

	if (!require(hca, cmd, index < NUM_ROCE_ADDRESSES) ||
	    !require(hca, cmd, version == MLX5_ROCE_VERSION_2 || all_zero(gid, IB_GID_LEN)))
		return;

	address = &hca->eth->now.addresses[index];
	memcpy(address->gid, gid, IB_GID_LEN);
	memcpy(address->mac, MLX5_ADDR_OF(roce_addr_layout, given, source_mac_47_32), ETH_ALEN);
	address->has_vlan = MLX5_GET(roce_addr_layout, given, vlan_valid);
	address->vlan_id = MLX5_GET(roce_addr_layout, given, vlan_id);
}

static u8 *put(u8 *cursor, const void *data, size_t len)
{
	return mempcpy(cursor, data, len);
}

static u8 *put16(u8 *cursor, u16 value)
{
	return put(cursor, &(__be16){ htobe16(value) }, sizeof(__be16));
}

static u8 *put_ipv4(u8 *cursor, const struct roce_address *from, const struct address *to)
{
	struct roce_ipv4 ip = {
		.version_len = IPV4_NO_OPTIONS,
		.tos = to->tclass,
		.fragment = htobe16(IPV4_DONT_FRAGMENT),
		.ttl = to->hop_limit,
		.protocol = IPPROTO_UDP,
	};

	memcpy(ip.source, from->gid + sizeof(ipv4_prefix), sizeof(ip.source));
	memcpy(ip.dest, to->gid + sizeof(ipv4_prefix), sizeof(ip.dest));
	return put(put16(cursor, ETH_P_IP), &ip, sizeof(ip));
}

static u8 *put_ipv6(u8 *cursor, const struct roce_address *from, const struct address *to)
{
	struct roce_ipv6 ip = {
		.version_class_flow = be32_field(IPV6_VERSION, 6) |
				      be32_field(IPV6_CLASS, to->tclass) |
				      be32_field(IPV6_FLOW_LABEL, to->flow_label),
		.next = IPPROTO_UDP,
		.hop_limit = to->hop_limit,
	};

	memcpy(ip.source, from->gid, sizeof(ip.source));
	memcpy(ip.dest, to->gid, sizeof(ip.dest));
	return put(put16(cursor, ETH_P_IPV6), &ip, sizeof(ip));
}

static bool make_path(struct roce_path *path, const struct roce_address *from,
		      const struct address *to)
{
	const struct roce_udp udp = { htobe16(to->lid), htobe16(ROCE_UDP_PORT), 0, 0 };
	u8 headers[ROCE_MAX_HEADERS], *cursor;

	cursor = put(put(headers, to->mac, ETH_ALEN), from->mac, ETH_ALEN);
	if (from->has_vlan)
		cursor = put16(put16(cursor, ETH_P_8021Q),
			       FIELD_PREP(VLAN_PRIORITY, to->sl) | from->vlan_id);
	if (memcmp(from->gid, ipv4_prefix, sizeof(ipv4_prefix)))
		cursor = put_ipv6(cursor, from, to);
	else
		cursor = put_ipv4(cursor, from, to);
	cursor = put(cursor, &udp, sizeof(udp));
	return roce_path_init(path, headers, cursor - headers);
}

void mlx5_roce_send(struct qp *qp, struct packet *packet, const struct address *to)
{
	struct eth_port *port = qp->object.hca->eth;
	const struct roce_address *from = &port->now.addresses[to->gid_index % NUM_ROCE_ADDRESSES];
	struct roce_path path;

	if (!port->now.roce_enabled || to->gid_index >= NUM_ROCE_ADDRESSES ||
	    all_zero(from->gid, IB_GID_LEN) || !make_path(&path, from, to)) {
		free(packet);
		return;
	}

	roce_encapsulate(packet, &path);
	if (!memcmp(to->mac, from->mac, ETH_ALEN)) {
		u32 metered = roce_metered_len(packet->data, packet->len);

		port->bridge.meter->sent += metered;
		port->bridge.meter->received += metered;
		capture_packet(CAPTURE_ETHERNET, packet->data, packet->len);
		mlx5_eth_loop_back(port, packet);
		return;
	}
	/* The bridge sends nothing back where it came from, and local members must hear it too. */
	if (to->mac[0] & ETH_GROUP_ADDRESS)
		mlx5_eth_loop_back(port, packet_clone(packet));
	mlx5_eth_transmit(port, packet);
}

/* Describes the sender, and gives the GID that the frame is for. */
static struct origin origin_of(const struct roce_parsed *parsed, u8 dgid[IB_GID_LEN])
{
	const struct roce_udp *udp =
		(const struct roce_udp *)(parsed->frame + parsed->layout.bth) - 1;
	const struct roce_ipv4 *ipv4 = (const void *)(parsed->frame + parsed->layout.ip);
	const struct roce_ipv6 *ipv6 = (const void *)ipv4;
	struct origin origin = {
		.from.lid = be16toh(udp->source),
		.from.sl = FIELD_GET(VLAN_PRIORITY, parsed->vlan_tag),
		.from.global = true,
		.has_vlan = parsed->layout.vlan,
		.vlan_tag = parsed->vlan_tag,
	};

	memcpy(origin.from.mac, parsed->source_mac, ETH_ALEN);
	if (parsed->layout.ipv6) {
		origin.roce_type = MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV6;
		memcpy(origin.from.gid, ipv6->source, IB_GID_LEN);
		memcpy(dgid, ipv6->dest, IB_GID_LEN);
	} else {
		origin.roce_type = MLX5_CQE_ROCE_L3_HEADER_TYPE_IPV4;
		put(put(origin.from.gid, ipv4_prefix, sizeof(ipv4_prefix)), ipv4->source,
		    sizeof(ipv4->source));
		put(put(dgid, ipv4_prefix, sizeof(ipv4_prefix)), ipv4->dest, sizeof(ipv4->dest));
	}
	return origin;
}

/* The index of our entry for this GID, MAC address and VLAN, or -1. */
static int find_address(const struct eth_port *port, const u8 *gid, const u8 *mac, u16 vlan_tag)
{
	for (int i = 0; i < NUM_ROCE_ADDRESSES; i++) {
		const struct roce_address *address = &port->now.addresses[i];

		if (!memcmp(address->gid, gid, IB_GID_LEN) &&
		    !memcmp(address->mac, mac, ETH_ALEN) &&
		    (address->has_vlan ? address->vlan_id : 0) == FIELD_GET(VLAN_ID, vlan_tag))
			return i;
	}
	return -1;
}

static void dispatch(struct eth_port *port, const struct roce_parsed *parsed)
{
	u8 grh[TP_GRH_LEN], dgid[IB_GID_LEN];
	struct origin origin = origin_of(parsed, dgid);
	struct tp_arrival arrival = { parsed->header, grh, &origin };
	int index;

	roce_grh(parsed, grh);
	if (parsed->header.dest_qpn == TP_MULTICAST_QPN) {
		origin.local =
			find_address(port, origin.from.gid, origin.from.mac, origin.vlan_tag) >= 0;
		mlx5_mcast_receive(port->hca, dgid, &arrival);
		return;
	}

	index = find_address(port, dgid, parsed->frame, origin.vlan_tag);
	if (index < 0)
		return;
	origin.from.gid_index = index;
	mlx5_hca_receive(port->hca, &arrival);
}

bool mlx5_roce_receive(struct eth_port *port, struct packet *frame)
{
	struct roce_parsed parsed;
	enum roce_verdict verdict =
		port->now.roce_enabled ? roce_parse(frame, &parsed) : ROCE_OTHER_TRAFFIC;

	if (verdict == ROCE_GOOD)
		dispatch(port, &parsed);
	return verdict != ROCE_OTHER_TRAFFIC;
}
