// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Addresses. The device has no GID table: each address is a template of the packet's headers.
 */
#include <linux/if_vlan.h>
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <rdma/ib_addr.h>
#include <rdma/ib_cache.h>
#include <rdma/ib_pack.h>

#include "verbs.h"

#define IONIC_RESOLVE_TIMEOUT_MS	1000

struct ionic_resolution {
	struct completion done;
	int status;
};

static void ionic_path_resolved(int status, struct sockaddr *source, struct rdma_dev_addr *address,
				void *context)
{
	struct ionic_resolution *resolution = context;

	resolution->status = status;
	complete(&resolution->done);
}

/*
 * The RDMA core finds the next hop's Ethernet address only for a program. SMC-R learns its peer's
 * from a part of the handshake that a port without RoCEv1 leaves empty. Sleeps.
 */
int ionic_path_resolve(struct rdma_ah_attr *attr)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);
	struct rdma_dev_addr address = { .net = &init_net, .sgid_attr = route->sgid_attr };
	struct sockaddr_storage source, dest;
	struct ionic_resolution resolution;
	int err;

	if (memchr_inv(attr->roce.dmac, 0, ETH_ALEN) || !route->sgid_attr)
		return 0;

	rdma_gid2ip((struct sockaddr *)&source, &route->sgid_attr->gid);
	rdma_gid2ip((struct sockaddr *)&dest, &route->dgid);
	init_completion(&resolution.done);
	err = rdma_resolve_ip((struct sockaddr *)&source, (struct sockaddr *)&dest, &address,
			      IONIC_RESOLVE_TIMEOUT_MS, ionic_path_resolved, true, &resolution);
	if (err)
		return err;
	wait_for_completion(&resolution.done);
	if (resolution.status)
		return resolution.status;

	memcpy(attr->roce.dmac, address.dst_dev_addr, ETH_ALEN);
	return 0;
}

static void ionic_fill_ipv4(struct ib_unpacked_ip4 *ip, const struct ib_global_route *route, u8 tos)
{
	ip->tos = tos;
	ip->ttl = route->hop_limit;
	ip->frag_off = htons(IP_DF);
	/* A placeholder, and the only one that firmware is known to replace. */
	ip->tot_len = htons(U16_MAX);
	/* An IPv4 GID ends in the address. */
	memcpy(&ip->saddr, &route->sgid_attr->gid.raw[12], sizeof(ip->saddr));
	memcpy(&ip->daddr, &route->dgid.raw[12], sizeof(ip->daddr));
}

static void ionic_fill_ipv6(struct ib_unpacked_grh *ip, const struct ib_global_route *route, u8 tos)
{
	ip->traffic_class = tos;
	ip->hop_limit = route->hop_limit;
	ip->flow_label = htonl(route->flow_label & IB_GRH_FLOWLABEL_MASK);
	ip->source_gid = route->sgid_attr->gid;
	ip->destination_gid = route->dgid;
}

/**
 * ionic_template_build() - write the headers for a path
 * @template: receives them
 * @attr: the path, as the core has resolved it
 * @source_port: for UDP, by which switches spread flows
 * @ecn: the INET_ECN_* code point
 *
 * Context: Any.
 * Return: 0 or a negative errno.
 */
int ionic_template_build(struct ionic_template *template, const struct rdma_ah_attr *attr,
			 u16 source_port, u8 ecn)
{
	const struct ib_global_route *route = rdma_ah_read_grh(attr);
	u8 tos = (route->traffic_class & ~INET_ECN_MASK) | ecn;
	struct ib_ud_header header = {};
	u8 source[ETH_ALEN];
	bool ipv4, tagged;
	__be16 protocol;
	u16 vlan;
	int err;

	if (!(rdma_ah_get_ah_flags(attr) & IB_AH_GRH) || !route->sgid_attr)
		return -EINVAL;
	if (!memchr_inv(attr->roce.dmac, 0, ETH_ALEN)) {
		ibdev_dbg(route->sgid_attr->device, "the path has no Ethernet address\n");
		return -EINVAL;
	}
	err = rdma_read_gid_l2_fields(route->sgid_attr, &vlan, source);
	if (err)
		return err;
	tagged = vlan < VLAN_N_VID;
	ipv4 = rdma_gid_attr_network_type(route->sgid_attr) == RDMA_NETWORK_IPV4;
	protocol = htons(ipv4 ? ETH_P_IP : ETH_P_IPV6);

	err = ib_ud_header_init(0, false, true, tagged, false, ipv4 ? 4 : 6, true, false, &header);
	if (err)
		return err;
	memcpy(header.eth.dmac_h, attr->roce.dmac, sizeof(header.eth.dmac_h));
	memcpy(header.eth.dmac_l, attr->roce.dmac + sizeof(header.eth.dmac_h),
	       sizeof(header.eth.dmac_l));
	memcpy(header.eth.smac_h, source, sizeof(header.eth.smac_h));
	memcpy(header.eth.smac_l, source + sizeof(header.eth.smac_h), sizeof(header.eth.smac_l));
	header.eth.type = tagged ? htons(ETH_P_8021Q) : protocol;
	header.vlan.tag = htons(vlan | ionic_priority(attr) << VLAN_PRIO_SHIFT);
	header.vlan.type = protocol;
	header.udp.sport = htons(source_port);
	header.udp.dport = htons(ROCE_V2_UDP_DPORT);

	if (ipv4) {
		ionic_fill_ipv4(&header.ip4, route, tos);
		template->kind = tagged ? IONIC_TEMPLATE_VLAN_IPV4 : IONIC_TEMPLATE_IPV4;
	} else {
		ionic_fill_ipv6(&header.grh, route, tos);
		template->kind = tagged ? IONIC_TEMPLATE_VLAN_IPV6 : IONIC_TEMPLATE_IPV6;
	}
	/* Packing merges fields into what is there. The transport headers are the device's. */
	memset(template->bytes, 0, sizeof(template->bytes));
	template->length = ib_ud_header_pack(&header, template->bytes) - IB_BTH_BYTES -
			   IB_DETH_BYTES;
	return 0;
}

/* Keeps a path for queries, whose answers hold no reference to a GID. */
void ionic_path_remember(struct rdma_ah_attr *copy, const struct rdma_ah_attr *attr)
{
	*copy = *attr;
	copy->grh.sgid_attr = NULL;
}

int ionic_ah_reserve(struct ionic_rdma *rdma, u32 *number, gfp_t gfp)
{
	int id = ida_alloc_max(&rdma->ahs, rdma->limits.ahs - 1, gfp);

	if (id < 0)
		return -ENOMEM;
	*number = id;
	return 0;
}

static int ionic_cmd_create_ah(struct ionic_rdma *rdma, struct ionic_ah *ah,
			       const struct ionic_template *template, bool atomic)
{
	const struct ionic_admin_create_ah body = {
		.length = cpu_to_le32(template->length),
		.pd = cpu_to_le32(to_ionic_pd(ah->ibah.pd)->number),
		.ah = cpu_to_le32(ah->number),
		.doorbell_page = cpu_to_le16(IONIC_DB_KERNEL_PAGE),
		.template_kind = template->kind,
	};
	int err;

	err = ionic_admin_cmd(rdma, IONIC_COMMAND(CREATE_AH, body, template,
						  offsetof(typeof(body), template), atomic));
	/* The device will get to the command in the end, and must then be undone. */
	if (err == -ETIMEDOUT)
		ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_AH, ah->number, atomic);
	return err;
}

int ionic_create_ah(struct ib_ah *ibah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	u16 source_port = rdma_flow_label_to_udp_sport(init->ah_attr->grh.flow_label);
	struct ionic_rdma *rdma = to_ionic_rdma(ibah->device);
	bool atomic = !(init->flags & RDMA_CREATE_AH_SLEEPABLE);
	struct ionic_ah *ah = to_ionic_ah(ibah);
	struct ionic_ah_response response = {};
	struct ionic_template template;
	int err;

	err = weft_check_ah_attr(ibah->device, init->ah_attr);
	if (err)
		return err;
	/* Datagrams have no congestion control to answer a switch's mark with. */
	err = ib_is_udata_in_empty(udata) ?:
	      ionic_template_build(&template, init->ah_attr, source_port, INET_ECN_NOT_ECT) ?:
	      ionic_ah_reserve(rdma, &ah->number, atomic ? GFP_ATOMIC : GFP_KERNEL);
	if (err)
		return err;
	ionic_path_remember(&ah->attr, init->ah_attr);

	response.ah = ah->number;
	err = udata ? ib_respond_udata(udata, response) : 0;
	if (!err)
		err = ionic_cmd_create_ah(rdma, ah, &template, atomic);
	if (err)
		ida_free(&rdma->ahs, ah->number);
	return err;
}

int ionic_query_ah(struct ib_ah *ibah, struct rdma_ah_attr *attr)
{
	*attr = to_ionic_ah(ibah)->attr;
	return 0;
}

int ionic_destroy_ah(struct ib_ah *ibah, u32 flags)
{
	struct ionic_rdma *rdma = to_ionic_rdma(ibah->device);
	u32 number = to_ionic_ah(ibah)->number;

	ionic_admin_release(rdma, IONIC_ADMIN_DESTROY_AH, number,
			    !(flags & RDMA_DESTROY_AH_SLEEPABLE));
	ida_free(&rdma->ahs, number);
	return 0;
}
