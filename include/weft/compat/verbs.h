/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Verbs whose signature has changed. A driver writes the newest form, names it
 * once in WEFT_ADAPT_<VERB>(), and puts WEFT_ADAPTED(name) in its ib_device_ops.
 */
#ifndef WEFT_COMPAT_VERBS_H
#define WEFT_COMPAT_VERBS_H

#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#define WEFT_ADAPTED(verb)	verb##_adapted

static inline struct uverbs_attr_bundle *weft_udata_attrs(struct ib_udata *udata)
{
	return udata ? container_of(udata, struct uverbs_attr_bundle, driver_udata) : NULL;
}

#if defined(HAVE_CREATE_CQ_ATTRS)
#define weft_create_cq_arg		uverbs_attr_bundle
#define weft_create_cq_attrs(arg)	(arg)
#elif defined(HAVE_CREATE_CQ_UDATA)
#define weft_create_cq_arg		ib_udata
#define weft_create_cq_attrs(arg)	weft_udata_attrs(arg)
#else
#error "this kernel's ib_device_ops.create_cq has a form we do not know"
#endif

#define WEFT_ADAPT_CREATE_CQ(verb)							\
static int WEFT_ADAPTED(verb)(struct ib_cq *cq, const struct ib_cq_init_attr *attr,	\
			      struct weft_create_cq_arg *arg)				\
{											\
	return verb(cq, attr, weft_create_cq_attrs(arg));				\
}

#if defined(HAVE_RESIZE_USER_CQ)
#define weft_resize_cq_count		u32
#elif defined(HAVE_RESIZE_CQ)
#define weft_resize_cq_count		s32
#define resize_user_cq			resize_cq
#else
#error "this kernel has neither ib_device_ops.resize_user_cq nor .resize_cq in a form we know"
#endif

/* The older verb also serves ib_resize_cq(), which nothing in those kernels calls. */
#define WEFT_ADAPT_RESIZE_USER_CQ(verb)							\
static int WEFT_ADAPTED(verb)(struct ib_cq *cq, weft_resize_cq_count entries,		\
			      struct ib_udata *udata)					\
{											\
	return udata ? verb(cq, entries, udata) : -EOPNOTSUPP;				\
}

#if defined(HAVE_REG_USER_MR_DMAH)
#define WEFT_ADAPT_REG_USER_MR(verb)							\
static struct ib_mr *WEFT_ADAPTED(verb)(struct ib_pd *pd, u64 start, u64 length,	\
					u64 iova, int access, struct ib_dmah *dmah,	\
					struct ib_udata *udata)				\
{											\
	return verb(pd, start, length, iova, access, dmah, udata);			\
}
#elif defined(HAVE_REG_USER_MR)
struct ib_dmah;

#define WEFT_ADAPT_REG_USER_MR(verb)							\
static struct ib_mr *WEFT_ADAPTED(verb)(struct ib_pd *pd, u64 start, u64 length,	\
					u64 iova, int access, struct ib_udata *udata)	\
{											\
	return verb(pd, start, length, iova, access, NULL, udata);			\
}
#else
#error "this kernel's ib_device_ops.reg_user_mr has a form we do not know"
#endif

#if defined(HAVE_REG_DMABUF_DMAH)
#define WEFT_ADAPT_REG_USER_MR_DMABUF(verb)						\
static struct ib_mr *WEFT_ADAPTED(verb)(struct ib_pd *pd, u64 offset, u64 length,	\
					u64 iova, int fd, int access,			\
					struct ib_dmah *dmah,				\
					struct uverbs_attr_bundle *attrs)		\
{											\
	return verb(pd, offset, length, iova, fd, access, dmah, attrs);			\
}
#elif defined(HAVE_REG_DMABUF_ATTRS)
#define WEFT_ADAPT_REG_USER_MR_DMABUF(verb)						\
static struct ib_mr *WEFT_ADAPTED(verb)(struct ib_pd *pd, u64 offset, u64 length,	\
					u64 iova, int fd, int access,			\
					struct uverbs_attr_bundle *attrs)		\
{											\
	return verb(pd, offset, length, iova, fd, access, NULL, attrs);			\
}
#elif defined(HAVE_REG_DMABUF_UDATA)
#define WEFT_ADAPT_REG_USER_MR_DMABUF(verb)						\
static struct ib_mr *WEFT_ADAPTED(verb)(struct ib_pd *pd, u64 offset, u64 length,	\
					u64 iova, int fd, int access,			\
					struct ib_udata *udata)				\
{											\
	return verb(pd, offset, length, iova, fd, access, NULL, weft_udata_attrs(udata));\
}
#else
#error "this kernel's ib_device_ops.reg_user_mr_dmabuf has a form we do not know"
#endif

#if defined(HAVE_COUNTER_BIND_PORT)
#define WEFT_ADAPT_COUNTER_BINDING(bind, unbind)					\
static int WEFT_ADAPTED(bind)(struct rdma_counter *counter, struct ib_qp *qp, u32 port)	\
{											\
	return bind(counter, qp, port);						\
}											\
											\
static int WEFT_ADAPTED(unbind)(struct ib_qp *qp, u32 port)				\
{											\
	return unbind(qp, port);							\
}
#elif defined(HAVE_COUNTER_BIND)
#define WEFT_ADAPT_COUNTER_BINDING(bind, unbind)					\
static int WEFT_ADAPTED(bind)(struct rdma_counter *counter, struct ib_qp *qp)		\
{											\
	return bind(counter, qp, qp->port);						\
}											\
											\
static int WEFT_ADAPTED(unbind)(struct ib_qp *qp)					\
{											\
	return unbind(qp, qp->port);							\
}
#else
#error "this kernel's ib_device_ops.counter_bind_qp has a form we do not know"
#endif

/* The ib_device_ops of a driver whose counters need no state beside the core's. */
#ifdef HAVE_COUNTER_INIT
static inline void weft_counter_init(struct rdma_counter *counter)
{
}

#define WEFT_PLAIN_COUNTERS \
	.counter_init = weft_counter_init, .size_rdma_counter = sizeof(struct rdma_counter),
#else
#define WEFT_PLAIN_COUNTERS
#endif

#endif
