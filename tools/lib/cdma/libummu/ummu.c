// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Carries TIDs and grants to the driver, which stands in for the UMMU. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/random.h>
#include <unistd.h>

#include <linux/build_bug.h>
#include <uapi/weft/cdma-ummu.h>
#include <ummu_api.h>

static_assert(MAPT_PERM_W == CDMA_UMMU_WRITE && MAPT_PERM_R == CDMA_UMMU_READ);
static_assert(MAPT_PERM_ATOMIC_W == (CDMA_UMMU_ATOMIC | CDMA_UMMU_WRITE));

/* The process's TIDs last as long as this stays open. */
static atomic_int node = -1;

/* A child cannot use its parent's TIDs, and should not keep them alive. */
static void leave_to_parent(void)
{
	int fd = atomic_exchange(&node, -1);

	if (fd >= 0)
		close(fd);
}

static __attribute__((constructor)) void watch_forks(void)
{
	pthread_atfork(NULL, NULL, leave_to_parent);
}

static int tell_driver(unsigned long request, void *argument)
{
	if (node < 0) {
		int fd = open(CDMA_UMMU_PATH, O_RDWR | O_CLOEXEC), none = -1;

		if (fd < 0)
			return -errno;
		/* Another thread may have been quicker. */
		if (!atomic_compare_exchange_strong(&node, &none, fd))
			close(fd);
	}
	return ioctl(node, request, argument) ? -errno : 0;
}

int ummu_allocate_tid(struct ummu_tid_attr *attr, uint32_t *tid)
{
	if (!attr || !tid)
		return -EINVAL;
	if (attr->mode != MAPT_MODE_TABLE)
		return -EOPNOTSUPP;
	return tell_driver(CDMA_UMMU_ALLOCATE_TID, tid);
}

int ummu_free_tid(uint32_t tid)
{
	return tell_driver(CDMA_UMMU_FREE_TID, &tid);
}

int ummu_grant(uint32_t tid, void *address, size_t length, enum ummu_mapt_perm rights,
	       struct ummu_seg_attr *attr)
{
	struct ummu_token_info *token = attr ? attr->token : NULL;
	struct cdma_ummu_grant grant = {
		.address = (uintptr_t)address,
		.length = length,
		.tid = tid,
		.rights = rights,
	};

	if (attr && attr->e_bit != UMMU_EBIT_OFF)
		return -EOPNOTSUPP;
	if (token && token->input > 1)
		return -EINVAL;
	if (token && token->input && getentropy(&token->tokenVal, sizeof(token->tokenVal)))
		return -errno;
	grant.token = token ? token->tokenVal : 0;
	return tell_driver(CDMA_UMMU_GRANT, &grant);
}

int ummu_ungrant(uint32_t tid, void *address, size_t length)
{
	struct cdma_ummu_grant grant = { .address = (uintptr_t)address,
					 .length = length,
					 .tid = tid };

	return tell_driver(CDMA_UMMU_UNGRANT, &grant);
}
