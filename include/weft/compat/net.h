/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_NET_H
#define WEFT_COMPAT_NET_H

#include <linux/netdevice.h>

#if defined(HAVE_PAGE_POOL_HELPERS_H)
#include <net/page_pool/helpers.h>
#elif defined(HAVE_PAGE_POOL_H)
#include <net/page_pool.h>
#else
#error "this kernel has neither <net/page_pool/helpers.h> nor <net/page_pool.h>"
#endif

/* Older pools hand out fragments only if they were made to. */
#ifdef PP_FLAG_PAGE_FRAG
static inline struct page_pool *weft_page_pool_create(const struct page_pool_params *params)
{
	struct page_pool_params fragmenting = *params;

	fragmenting.flags |= PP_FLAG_PAGE_FRAG;
	return page_pool_create(&fragmenting);
}

#define page_pool_create weft_page_pool_create
#endif

#endif
