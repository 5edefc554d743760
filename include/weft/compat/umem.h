/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_UMEM_H
#define WEFT_COMPAT_UMEM_H

#include <rdma/ib_verbs.h>
#include <rdma/ib_umem.h>

/* Drivers cannot include a header that may be missing, so it is included for them. */
#ifdef HAVE_RDMA_ITER_H
#include <rdma/iter.h>
#endif

#if !defined(HAVE_UMEM_GET_VA) && defined(HAVE_UMEM_GET)
#define ib_umem_get_va ib_umem_get
#elif !defined(HAVE_UMEM_GET_VA)
#error "this kernel has neither ib_umem_get_va() nor ib_umem_get() in a form we know"
#endif

#endif
