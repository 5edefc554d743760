/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Choosing the source GID, and checking the route header that a datagram arrives with. */
#ifndef SELFTESTS_GID_H
#define SELFTESTS_GID_H

#include "rig.h"

/* From the least to the most likely to reach another host. */
enum gid_kind {
	/* InfiniBand or RoCE v1 */
	GID_NOT_IP,
	GID_LINK_LOCAL,
	GID_IPV6_ON_VLAN,
	GID_IPV4_ON_VLAN,
	GID_IPV6,
	GID_IPV4,
};

#define NO_GID (-1)

bool gid_parse(const char *address, union ibv_gid *gid);
bool gid_is_ipv4(const union ibv_gid *gid);
int gid_find(const struct rig *rig, enum gid_kind kind);
int gid_find_address(const struct rig *rig, const union ibv_gid *address);
int gid_choose(const struct rig *rig);
void rig_use_gid(struct rig *rig, int index);
bool rig_is_over_ip(const struct rig *rig);

/* The fields of a route header that IPv4, IPv6 and InfiniBand have in common. */
struct route {
	union ibv_gid source;
	union ibv_gid destination;
	uint8_t traffic_class;
	uint8_t hop_limit;
};

struct route route_read(const struct rig *rig, const void *header, const struct ibv_wc *wc);

#endif
