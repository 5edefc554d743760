/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The only place that knows that releases of rdma-core differ. Providers are written for the
 * newest; each older form of a call has a probe of its own.
 */
#ifndef WEFT_VERBS_COMPAT_H
#define WEFT_VERBS_COMPAT_H

#include <infiniband/driver.h>

#if defined(HAVE_GET_CONTEXT)
#define ibv_cmd_get_context(context, request, request_size, fds, response, response_size) \
	ibv_cmd_get_context(context, request, request_size, response, response_size)
#elif !defined(HAVE_GET_CONTEXT_FDS)
#error "ibv_cmd_get_context() has no form that we know; see verbs/probes.log"
#endif

#if defined(HAVE_REG_DMABUF_MR)
#define ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr, driver) \
	ibv_cmd_reg_dmabuf_mr(pd, offset, length, iova, fd, access, mr)
#elif !defined(HAVE_REG_DMABUF_MR_DRIVER)
#error "ibv_cmd_reg_dmabuf_mr() has no form that we know; see verbs/probes.log"
#endif

#endif
