// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>
#include <limits.h>
#include <net/if.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <stdio.h>

#include "endpoint.h"
#include "gid.h"

#define IPV4_IN_GID 12
#define NEXT_HEADER_IB 0x1b
/* The base and datagram transport headers, and the checksum. */
#define DATAGRAM_OVERHEAD (12 + 8 + 4)

static union ibv_gid gid_from_ipv4(uint32_t address)
{
	union ibv_gid gid = { .raw = { [10] = 0xff, [11] = 0xff } };

	memcpy(gid.raw + IPV4_IN_GID, &address, sizeof(address));
	return gid;
}

bool gid_parse(const char *address, union ibv_gid *gid)
{
	struct in_addr ipv4;

	if (inet_pton(AF_INET, address, &ipv4) != 1)
		return inet_pton(AF_INET6, address, gid) == 1;
	*gid = gid_from_ipv4(ipv4.s_addr);
	return true;
}

bool gid_is_ipv4(const union ibv_gid *gid)
{
	union ibv_gid prefix = gid_from_ipv4(0);

	return !memcmp(gid, &prefix, IPV4_IN_GID);
}

static bool is_vlan(unsigned int ifindex)
{
	char name[IF_NAMESIZE], path[PATH_MAX], line[80];
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/net/%s/uevent",
		 (char *)check_ptr(if_indextoname(ifindex, name)));
	file = check_ptr(fopen(path, "r"));
	while (!found && fgets(line, sizeof(line), file))
		found = !strcmp(line, "DEVTYPE=vlan\n");
	fclose(file);
	return found;
}

static enum gid_kind classify(const struct ibv_gid_entry *entry)
{
	struct in6_addr address;

	if (entry->gid_type != IBV_GID_TYPE_ROCE_V2)
		return GID_NOT_IP;

	memcpy(&address, &entry->gid, sizeof(address));
	if (IN6_IS_ADDR_LINKLOCAL(&address))
		return GID_LINK_LOCAL;
	if (is_vlan(entry->ndev_ifindex))
		return gid_is_ipv4(&entry->gid) ? GID_IPV4_ON_VLAN : GID_IPV6_ON_VLAN;
	return gid_is_ipv4(&entry->gid) ? GID_IPV4 : GID_IPV6;
}

/* The first entry of @kind, which must also equal @address unless that is NULL. */
static int search(const struct rig *rig, enum gid_kind kind, const union ibv_gid *address)
{
	/* An address handle has eight bits for the index. */
	for (int i = 0; i < MIN(rig->port.gid_tbl_len, UINT8_MAX + 1); i++) {
		struct ibv_gid_entry entry;

		if (ibv_query_gid_ex(rig->context, rig->port_num, i, &entry, 0))
			continue;
		if (address && memcmp(&entry.gid, address, sizeof(*address)))
			continue;
		if (classify(&entry) == kind)
			return i;
	}
	return NO_GID;
}

int gid_find(const struct rig *rig, enum gid_kind kind)
{
	return search(rig, kind, NULL);
}

/* The entry of the best kind among those that equal @address, or among all if that is NULL. */
int gid_find_address(const struct rig *rig, const union ibv_gid *address)
{
	int index = NO_GID;

	for (int kind = GID_IPV4; kind >= GID_NOT_IP && index == NO_GID; kind--)
		index = search(rig, kind, address);
	return index;
}

/* What the command line asks for, or else what two hosts are most likely to agree on. */
int gid_choose(const struct rig *rig)
{
	const struct target *target = rig->target;
	int index;

	if (target->gid_index != ANY_GID)
		return target->gid_index;
	if (!target->address && !rig_is_roce(rig))
		return 0;

	index = gid_find_address(rig, target->address);
	if (index == NO_GID)
		fail("port %u has no GID%s", rig->port_num,
		     target->address ? " for the address given" : "");
	return index;
}

/* Endpoints that are aimed from now on use this source GID. */
void rig_use_gid(struct rig *rig, int index)
{
	struct ibv_gid_entry entry;

	if (ibv_query_gid_ex(rig->context, rig->port_num, index, &entry, 0))
		fail("port %u has no GID at index %d", rig->port_num, index);
	rig->gid_index = index;
	rig->gid = entry.gid;
	rig->gid_type = entry.gid_type;
}

bool rig_is_over_ip(const struct rig *rig)
{
	return rig->gid_type == IBV_GID_TYPE_ROCE_V2;
}

/* An IPv4 header fills the second half of the room, and the first half is undefined. */
static struct route read_ipv4(const uint8_t *header, uint32_t transport_length)
{
	uint16_t words[sizeof(struct iphdr) / 2];
	uint32_t sum = 0;
	struct iphdr ip;

	memcpy(&ip, header + GRH_SIZE - sizeof(ip), sizeof(ip));
	check_eq(ip.version, IPVERSION);
	check_eq(ip.ihl, sizeof(ip) / 4);
	check_eq(ip.protocol, IPPROTO_UDP);
	check_eq(ntohs(ip.tot_len), sizeof(ip) + sizeof(struct udphdr) + transport_length);

	/* A looped packet may have no checksum, unless that is what tells it from IPv6. */
	memcpy(words, &ip, sizeof(ip));
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		sum += words[i];
	if (ip.check || header[0] >> 4 == 6)
		check_eq(sum % UINT16_MAX, 0);

	return (struct route){ gid_from_ipv4(ip.saddr), gid_from_ipv4(ip.daddr), ip.tos, ip.ttl };
}

/* Check the form of the @header that came with @wc, and return what it says. */
struct route route_read(const struct rig *rig, const void *header, const struct ibv_wc *wc)
{
	uint32_t length = DATAGRAM_OVERHEAD + roundup(wc->byte_len - GRH_SIZE, 4) +
			  (wc->wc_flags & IBV_WC_WITH_IMM ? sizeof(wc->imm_data) : 0);
	bool over_ip = rig_is_over_ip(rig);
	struct ibv_grh grh;

	check(wc->wc_flags & IBV_WC_GRH);
	if (over_ip && gid_is_ipv4(&rig->gid))
		return read_ipv4(header, length);

	memcpy(&grh, header, sizeof(grh));
	check_eq(ntohl(grh.version_tclass_flow) >> 28, 6);
	check_eq(grh.next_hdr, over_ip ? IPPROTO_UDP : NEXT_HEADER_IB);
	check_eq(ntohs(grh.paylen), length + (over_ip ? sizeof(struct udphdr) : 0));
	return (struct route){ grh.sgid, grh.dgid, ntohl(grh.version_tclass_flow) >> 20,
			       grh.hop_limit };
}
