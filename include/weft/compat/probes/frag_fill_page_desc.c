// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <linux/skbuff.h>

void (*probe)(skb_frag_t *, struct page *, int, int) = skb_frag_fill_page_desc;
