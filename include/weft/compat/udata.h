/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef WEFT_COMPAT_UDATA_H
#define WEFT_COMPAT_UDATA_H

#include <linux/uaccess.h>
#include <rdma/ib_verbs.h>
#include <rdma/uverbs_ioctl.h>

#ifndef ib_copy_validate_udata_in
static inline int weft_udata_in(struct ib_udata *udata, void *request, size_t size, size_t least)
{
	int err;

	if (udata->inlen < least)
		return -EINVAL;
	err = copy_struct_from_user(request, size, udata->inbuf, udata->inlen);
	return err == -E2BIG ? -EOPNOTSUPP : err;
}

#define ib_copy_validate_udata_in(udata, request, last) \
	weft_udata_in(udata, &(request), sizeof(request), offsetofend(typeof(request), last))
#endif

#ifndef ib_respond_udata
static inline int weft_udata_out(struct ib_udata *udata, const void *response, size_t size)
{
	size = min(size, udata->outlen);
	if (copy_to_user(udata->outbuf, response, size) ||
	    clear_user(udata->outbuf + size, udata->outlen - size))
		return -EFAULT;
	return 0;
}

#define ib_respond_udata(udata, response) weft_udata_out(udata, &(response), sizeof(response))
#endif

#ifndef HAVE_UDATA_IN_EMPTY
static inline int ib_is_udata_in_empty(struct ib_udata *udata)
{
	return !udata || ib_is_udata_cleared(udata, 0, udata->inlen) ? 0 : -EOPNOTSUPP;
}
#endif

#ifndef HAVE_NO_UDATA_IO
static inline int ib_no_udata_io(struct ib_udata *udata)
{
	int err;

	if (!udata)
		return 0;
	err = ib_is_udata_in_empty(udata);
	if (err)
		return err;
	return clear_user(udata->outbuf, udata->outlen) ? -EFAULT : 0;
}
#endif

#endif
