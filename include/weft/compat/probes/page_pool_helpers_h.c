// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <net/page_pool/helpers.h>

struct page_pool_params probe;
