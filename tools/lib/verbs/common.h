/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a provider has to supply even where its device has nothing to add. */
#ifndef WEFT_VERBS_COMMON_H
#define WEFT_VERBS_COMMON_H

#include <errno.h>
#include <stdalign.h>
#include <stdlib.h>

#include <linux/build_bug.h>

#include "compat.h"

/* A request as libibverbs wants it: the core's part, and then the driver's without a gap. */
#define WEFT_MESSAGE(core_type, driver_type)                                                \
	struct {                                                                            \
		struct core_type core;                                                      \
		struct driver_type driver;                                                  \
		static_assert(sizeof(struct core_type) % alignof(struct driver_type) == 0); \
	}

static inline void *weft_refuse(int error)
{
	errno = error;
	return NULL;
}

/* Returns @object, or frees it if the command that was to fill it in has failed. */
static inline void *weft_outcome(void *object, int error)
{
	if (!error)
		return object;
	free(object);
	return weft_refuse(error);
}

/* Frees @object if the command that was to destroy it has succeeded. */
static inline int weft_release(void *object, int error)
{
	if (!error)
		free(object);
	return error;
}

static inline struct verbs_device *weft_alloc_device(struct verbs_sysfs_dev *sysfs)
{
	return calloc(1, sizeof(struct verbs_device));
}

static inline void weft_free_device(struct verbs_device *device)
{
	free(device);
}

static inline int weft_query_device(struct ibv_context *context,
				    const struct ibv_query_device_ex_input *input,
				    struct ibv_device_attr_ex *attr, size_t size)
{
	struct ib_uverbs_ex_query_device_resp response;
	size_t response_size = sizeof(response);
	int error = ibv_cmd_query_device_any(context, input, attr, size, &response, &response_size);
	char *firmware = attr->orig_attr.fw_ver;

	/* The firmware's version is text, which the command has no room for. */
	if (!error &&
	    ibv_read_ibdev_sysfs_file(firmware, sizeof(attr->orig_attr.fw_ver),
				      verbs_get_device(context->device)->sysfs, "fw_ver") < 0)
		*firmware = '\0';
	return error;
}

static inline int weft_query_port(struct ibv_context *context, uint8_t port,
				  struct ibv_port_attr *attr)
{
	struct ibv_query_port request;

	return ibv_cmd_query_port(context, port, attr, &request, sizeof(request));
}

static_assert(offsetof(struct verbs_mr, ibv_mr) == 0);

static inline struct ibv_mr *weft_reg_mr(struct ibv_pd *pd, void *address, size_t length,
					 uint64_t iova, int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp response;
	struct ibv_reg_mr request;

	if (!mr)
		return NULL;
	return weft_outcome(mr, ibv_cmd_reg_mr(pd, address, length, iova, access, mr, &request,
					       sizeof(request), &response, sizeof(response)));
}

static inline int weft_rereg_mr(struct verbs_mr *mr, int flags, struct ibv_pd *pd, void *address,
				size_t length, int access)
{
	struct ib_uverbs_rereg_mr_resp response;
	struct ibv_rereg_mr request;

	return ibv_cmd_rereg_mr(mr, flags, address, length, (uintptr_t)address, access, pd,
				&request, sizeof(request), &response, sizeof(response));
}

static inline int weft_dereg_mr(struct verbs_mr *mr)
{
	return weft_release(mr, ibv_cmd_dereg_mr(mr));
}

#endif
