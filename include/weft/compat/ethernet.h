/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What only a network driver needs. Such a driver includes this header itself, so that the others
 * need not compile devlink's and XDP's.
 */
#ifndef WEFT_COMPAT_ETHERNET_H
#define WEFT_COMPAT_ETHERNET_H

#include <linux/dim.h>
#include <linux/ethtool.h>
#include <linux/net_tstamp.h>
#include <linux/skbuff.h>
#include <linux/timecounter.h>
#include <net/devlink.h>
#include <net/xdp.h>

#ifdef HAVE_RXFH_PARAM
#define WEFT_ADAPT_RXFH(...)
#define WEFT_RXFH_OPS(get, set)		.get_rxfh = get, .set_rxfh = set
#else
struct ethtool_rxfh_param {
	u8 hfunc;
	u32 *indir;
	u8 *key;
};

#define WEFT_ADAPT_RXFH(get, set)							\
static int WEFT_ADAPTED(get)(struct net_device *netdev, u32 *indir, u8 *key, u8 *hfunc)	\
{											\
	struct ethtool_rxfh_param param = { .indir = indir, .key = key };		\
	int err = get(netdev, &param);							\
											\
	if (hfunc)									\
		*hfunc = param.hfunc;							\
	return err;									\
}											\
											\
static int WEFT_ADAPTED(set)(struct net_device *netdev, const u32 *indir,		\
			     const u8 *key, const u8 hfunc)				\
{											\
	struct ethtool_rxfh_param param = { hfunc, (u32 *)indir, (u8 *)key };		\
											\
	return set(netdev, &param, NULL);						\
}

#define WEFT_RXFH_OPS(get, set)		.get_rxfh = WEFT_ADAPTED(get), .set_rxfh = WEFT_ADAPTED(set)
#endif

#ifdef HAVE_RX_RING_COUNT
#define WEFT_ADAPT_RX_RING_COUNT(...)
#define WEFT_RX_RING_COUNT_OP(count)	.get_rx_ring_count = count
#else
#define WEFT_ADAPT_RX_RING_COUNT(count)							\
static int WEFT_ADAPTED(count)(struct net_device *netdev, struct ethtool_rxnfc *info,	\
			       u32 *rules)						\
{											\
	if (info->cmd != ETHTOOL_GRXRINGS)						\
		return -EOPNOTSUPP;							\
	info->data = count(netdev);							\
	return 0;									\
}

#define WEFT_RX_RING_COUNT_OP(count)	.get_rxnfc = WEFT_ADAPTED(count)
#endif

#ifdef HAVE_HWTSTAMP_NDO
#define WEFT_ADAPT_HWTSTAMP(...)
#define WEFT_HWTSTAMP_OPS(get, set)	.ndo_hwtstamp_get = get, .ndo_hwtstamp_set = set
#else
#define kernel_hwtstamp_config		hwtstamp_config

#define WEFT_ADAPT_HWTSTAMP(get, set)							\
static int WEFT_ADAPTED(get)(struct net_device *netdev, struct ifreq *request, int cmd)	\
{											\
	struct hwtstamp_config config = {};						\
	int err;									\
											\
	if (cmd == SIOCGHWTSTAMP)							\
		err = get(netdev, &config);						\
	else if (cmd != SIOCSHWTSTAMP)							\
		err = -EOPNOTSUPP;							\
	else if (copy_from_user(&config, request->ifr_data, sizeof(config)))		\
		err = -EFAULT;								\
	else										\
		err = set(netdev, &config, NULL);					\
	if (err)									\
		return err;								\
	return copy_to_user(request->ifr_data, &config, sizeof(config)) ? -EFAULT : 0;	\
}

#define WEFT_HWTSTAMP_OPS(get, ...)	.ndo_eth_ioctl = WEFT_ADAPTED(get)
#endif

#ifndef HAVE_KERNEL_TS_INFO
#define kernel_ethtool_ts_info		ethtool_ts_info
#endif

#ifdef HAVE_CYCLECOUNTER_CONST
#define WEFT_ADAPT_CYCLECOUNTER(read)				\
static u64 WEFT_ADAPTED(read)(const struct cyclecounter *cc)	\
{								\
	return read((struct cyclecounter *)cc);			\
}

#define WEFT_CYCLECOUNTER_READ(read)	WEFT_ADAPTED(read)
#else
#define WEFT_ADAPT_CYCLECOUNTER(...)
#define WEFT_CYCLECOUNTER_READ(read)	read
#endif

#ifndef HAVE_NET_DIM_POINTER
#define net_dim(dim, sample)		net_dim(dim, *(sample))
#endif

/* Older kernels find out what a driver can do by trying. */
#ifndef HAVE_XDP_FEATURES
#define xdp_set_features_flag(...)	do {} while (0)
#endif

#ifndef HAVE_FRAG_FILL_PAGE_DESC
static inline void skb_frag_fill_page_desc(skb_frag_t *frag, struct page *page, int off, int size)
{
	__skb_frag_set_page(frag, page);
	skb_frag_off_set(frag, off);
	skb_frag_size_set(frag, size);
}
#endif

/* Newer kernels add the name themselves. */
static inline int weft_devlink_name_driver(struct devlink_info_req *request, const char *name)
{
#ifdef HAVE_DEVLINK_DRIVER_NAME
	return devlink_info_driver_name_put(request, name);
#else
	return 0;
#endif
}

#endif
