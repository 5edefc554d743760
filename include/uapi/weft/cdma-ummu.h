/* SPDX-License-Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR Linux-OpenIB) */
/*
 * The node through which the ummu library tells weft_cdma what a UMMU would know.
 *
 * A TID belongs to the open file and the process that allocated it. A grant does nothing
 * by itself: it gives its TID, token and rights to the segment that this process next
 * registers with exactly that range, on any device.
 */
#ifndef WEFT_UAPI_CDMA_UMMU_H
#define WEFT_UAPI_CDMA_UMMU_H

#include <linux/ioctl.h>
#include <linux/types.h>

/* Not in /dev/cdma, where programs take every entry for a device. */
#define CDMA_UMMU_NAME			"cdma-ummu"
#define CDMA_UMMU_PATH			"/dev/" CDMA_UMMU_NAME

/* Reading and writing together permit atomics too, because libcdma asks for no more. */
#define CDMA_UMMU_WRITE			(1 << 0)
#define CDMA_UMMU_READ			(1 << 1)
#define CDMA_UMMU_ATOMIC		(1 << 2)

#define CDMA_UMMU_MAX_TIDS		1024	/* on one open file */
#define CDMA_UMMU_MAX_GRANTS		65536	/* likewise */

struct cdma_ummu_grant {
	__aligned_u64 address;
	__aligned_u64 length;
	__u32 tid;
	__u32 token;			/* this and the next are ignored by CDMA_UMMU_UNGRANT */
	__u32 rights;
	__u32 reserved;			/* must be 0 */
};

/*
 * ENOENT: the caller has no such TID or grant. EBUSY: a registered segment still uses it.
 * ENOSPC: a limit above is reached. Freeing a TID drops its unused grants.
 */
#define CDMA_UMMU_ALLOCATE_TID		_IOR('C', 0xe0, __u32)
#define CDMA_UMMU_FREE_TID		_IOW('C', 0xe1, __u32)
#define CDMA_UMMU_GRANT			_IOW('C', 0xe2, struct cdma_ummu_grant)
#define CDMA_UMMU_UNGRANT		_IOW('C', 0xe3, struct cdma_ummu_grant)

#endif
