// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The port, the address and the protection domain that a case works with. */
#include <linux/if_vlan.h>
#include <linux/inet.h>
#include <linux/module.h>
#include <net/ipv6.h>
#include <rdma/ib_cache.h>

#include "kverbs.h"

static unsigned int port;
module_param(port, uint, 0);
MODULE_PARM_DESC(port, "The device's port (default: the first active one)");

static unsigned int far_port;
module_param(far_port, uint, 0);
MODULE_PARM_DESC(far_port, "The port of a connection's responder (default: the same)");

static int gid_index = -1;
module_param(gid_index, int, 0);
MODULE_PARM_DESC(gid_index, "The source GID on RoCE (default: v2, IPv4)");

static char *address = "";
module_param(address, charp, 0);
MODULE_PARM_DESC(address, "The source GID on RoCE, by its IPv4 or IPv6 address");

struct kv_gid {
	union ib_gid value;
	enum ib_gid_type type;
	u8 mac[ETH_ALEN];
	u16 vlan;
};

static int kv_read_gid(struct kv_test *t, int index, struct kv_gid *gid)
{
	const struct ib_gid_attr *attr = rdma_get_gid_attr(t->device, t->port, index);
	int err;

	if (IS_ERR(attr))
		return PTR_ERR(attr);
	gid->value = attr->gid;
	gid->type = attr->gid_type;
	err = rdma_read_gid_l2_fields(attr, &gid->vlan, gid->mac);
	rdma_put_gid_attr(attr);
	return err;
}

enum kv_gid_kind kv_gid_kind(struct kv_test *t, int index)
{
	struct kv_gid gid;
	const struct in6_addr *ip = (const struct in6_addr *)&gid.value;

	if (kv_read_gid(t, index, &gid))
		return KV_GID_UNUSED;
	if (gid.type != IB_GID_TYPE_ROCE_UDP_ENCAP)
		return KV_GID_NOT_IP;
	if (ipv6_addr_type(ip) & IPV6_ADDR_LINKLOCAL)
		return KV_GID_LINK_LOCAL;
	if (gid.vlan < VLAN_N_VID)
		return KV_GID_ON_VLAN;
	return ipv6_addr_v4mapped(ip) ? KV_GID_IPV4 : KV_GID_IPV6;
}

static bool kv_gid_is_wanted(struct kv_test *t, int index)
{
	struct in6_addr wanted;
	struct kv_gid gid;
	__be32 ipv4;

	if (!*address)
		return true;
	if (in4_pton(address, -1, (u8 *)&ipv4, '\0', NULL))
		ipv6_addr_set_v4mapped(ipv4, &wanted);
	else
		kt_check_msg(in6_pton(address, -1, wanted.s6_addr, '\0', NULL),
			     "'%s' is no IPv4 or IPv6 address", address);
	return !kv_read_gid(t, index, &gid) && !memcmp(&gid.value, &wanted, sizeof(wanted));
}

static int kv_choose_gid(struct kv_test *t)
{
	enum kv_gid_kind best = KV_GID_UNUSED;
	int chosen = -1;

	if (gid_index >= 0)
		return gid_index;

	for (int i = 0; i < min(t->port_attr.gid_tbl_len, U8_MAX); i++) {
		enum kv_gid_kind kind = kv_gid_kind(t, i);

		if (kind > best && kv_gid_is_wanted(t, i)) {
			best = kind;
			chosen = i;
		}
	}
	kt_check_msg(chosen >= 0, "port %u has no such GID", t->port);
	return chosen;
}

/* The core resolves the Ethernet address only for user programs. */
void kv_use_gid(struct kv_test *t, int index)
{
	struct kv_gid gid;

	kt_check_ok(kv_read_gid(t, index, &gid));
	memcpy(t->loopback.roce.dmac, gid.mac, ETH_ALEN);
	rdma_ah_set_grh(&t->loopback, &gid.value, 0, index, IPV6_DEFAULT_HOPLIMIT, 0);
}

static void kv_find_loopback(struct kv_test *t)
{
	t->loopback.type = rdma_ah_find_type(t->device, t->port);
	rdma_ah_set_port_num(&t->loopback, t->port);
	if (t->loopback.type == RDMA_AH_ATTR_TYPE_ROCE)
		kv_use_gid(t, kv_choose_gid(t));
	else
		rdma_ah_set_dlid(&t->loopback, t->port_attr.lid);
}

void kv_choose_port(struct kv_test *t)
{
	kt_check_msg(!port || rdma_is_port_valid(t->device, port), "no port %u", port);

	rdma_for_each_port(t->device, t->port) {
		if (port && port != t->port)
			continue;
		kt_check_ok(ib_query_port(t->device, t->port, &t->port_attr));
		if (t->port_attr.state == IB_PORT_ACTIVE) {
			kv_find_loopback(t);
			return;
		}
	}
	kt_require(false, "no active port");
}

/* Datagrams stay on one port, since their cases answer by the way that they came. */
void kv_move_responder(struct kv_pair *pair)
{
	struct kv_test *t = pair->t;
	struct ib_port_attr far;

	if (!far_port || t->type == IB_QPT_UD)
		return;
	kt_check_msg(rdma_is_port_valid(t->device, far_port) &&
		     rdma_protocol_ib(t->device, far_port), "no InfiniBand port %u", far_port);
	kt_check_ok(ib_query_port(t->device, far_port, &far));
	kt_require(far.state == IB_PORT_ACTIVE, "the far port is not active");

	rdma_ah_set_dlid(&pair->from.attr.ah_attr, far.lid);
	rdma_ah_set_port_num(&pair->to.attr.ah_attr, far_port);
	pair->to.attr.port_num = far_port;
}

static int kv_destroy_pd(void *pd)
{
	return ib_dealloc_pd_user(pd, NULL);
}

/* Whatever is created from now on belongs to the new PD. */
void kv_use_new_pd(struct kv_test *t, unsigned int flags)
{
	t->pd = kt_check_ptr(ib_alloc_pd(t->device, flags));
	kt_defer(kv_destroy_pd, t->pd);
}
