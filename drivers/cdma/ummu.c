// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * TIDs and grants, in the place of the UMMU's driver.
 *
 * libcdma tells the UMMU a range's TID, token and rights, and then tells CDMA only the range.
 * We are both, so a grant waits here for the segment that claims it. A TID is allocated
 * before any device is named, and so is unique in the module.
 */
#include <linux/hashtable.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/uaccess.h>
#include <uapi/weft/cdma-ummu.h>

#include "native.h"

#define CDMA_GRANT_RIGHTS	(CDMA_UMMU_WRITE | CDMA_UMMU_READ | CDMA_UMMU_ATOMIC)
#define CDMA_GRANT_HASH_BITS	10

/* An open of the control node. */
struct cdma_ummu_file {
	struct list_head spaces;
	u32 space_count;
	u32 grant_count;
};

/**
 * struct cdma_space - an allocated TID
 * @tid: its index in cdma_spaces
 * @mm: whose addresses it stands for
 * @file: its owner; NULL once that has closed, when it lasts only as long as @grants
 * @link: in the owner's list
 * @grants: all of its own
 * @claims: how many of them a segment has
 */
struct cdma_space {
	u32 tid;
	struct mm_struct *mm;
	struct cdma_ummu_file *file;
	struct list_head link;
	struct list_head grants;
	u32 claims;
};

struct cdma_grant {
	struct cdma_space *space;
	struct list_head link;
	struct hlist_node hashed;
	struct cdma_ummu_grant args;
	pid_t thread;			/* that made it */
	bool claimed;
};

/* Protects all of the above and these two. Never held around a command or a page fault. */
static DEFINE_MUTEX(cdma_ummu_lock);
static DEFINE_XARRAY_ALLOC1(cdma_spaces);
static DEFINE_HASHTABLE(cdma_grants, CDMA_GRANT_HASH_BITS);

static unsigned long cdma_grant_key(u64 address)
{
	return address ^ (unsigned long)current->mm;
}

static bool cdma_grant_matches(const struct cdma_grant *grant, u64 address, u64 length)
{
	return grant->space->mm == current->mm && grant->args.address == address &&
	       grant->args.length == length;
}

static void cdma_grant_free(struct cdma_grant *grant)
{
	if (grant->space->file)
		grant->space->file->grant_count--;
	hash_del(&grant->hashed);
	list_del(&grant->link);
	kfree(grant);
}

/* The number is not given out again while a device still translates by it. */
static void cdma_space_free_if_unused(struct cdma_space *space)
{
	if (space->file || space->claims)
		return;
	xa_erase(&cdma_spaces, space->tid);
	mmdrop(space->mm);
	kfree(space);
}

static void cdma_space_detach(struct cdma_space *space)
{
	struct cdma_grant *grant, *next;

	list_for_each_entry_safe(grant, next, &space->grants, link)
		if (!grant->claimed)
			cdma_grant_free(grant);
	list_del(&space->link);
	space->file->space_count--;
	space->file = NULL;
	cdma_space_free_if_unused(space);
}

static u32 cdma_grant_rights(u32 granted)
{
	bool writes = granted & CDMA_UMMU_WRITE, reads = granted & CDMA_UMMU_READ;

	return (writes ? CDMA_REGION_LOCAL_WRITE | CDMA_REGION_REMOTE_WRITE : 0) |
	       (reads ? CDMA_REGION_LOCAL_READ | CDMA_REGION_REMOTE_READ : 0) |
	       ((writes && reads) || (granted & CDMA_UMMU_ATOMIC) ? CDMA_REGION_REMOTE_ATOMIC : 0);
}

/**
 * cdma_grant_claim() - take the calling process's grant for a segment
 * @address: the segment's
 * @length: likewise
 * @protection: receives the TID, token and rights
 *
 * Threads may register one range in two contexts at once, so the caller's own newest grant
 * comes before any other thread's.
 *
 * Return: the grant, for cdma_grant_unclaim(); or NULL, with @protection unchanged.
 */
struct cdma_grant *cdma_grant_claim(u64 address, u64 length, struct cdma_protection *protection)
{
	struct cdma_grant *grant, *best = NULL;

	mutex_lock(&cdma_ummu_lock);
	hash_for_each_possible(cdma_grants, grant, hashed, cdma_grant_key(address)) {
		if (grant->claimed || !cdma_grant_matches(grant, address, length))
			continue;
		if (!best || grant->thread == current->pid)
			best = grant;
		if (best->thread == current->pid)
			break;
	}
	if (best) {
		best->claimed = true;
		best->space->claims++;
		protection->tid = best->args.tid;
		protection->token = best->args.token;
		protection->rights = cdma_grant_rights(best->args.rights);
	}
	mutex_unlock(&cdma_ummu_lock);
	return best;
}

/* @grant may be NULL. The device no longer has its region. */
void cdma_grant_unclaim(struct cdma_grant *grant)
{
	struct cdma_space *space;

	if (!grant)
		return;
	mutex_lock(&cdma_ummu_lock);
	space = grant->space;
	grant->claimed = false;
	space->claims--;
	if (!space->file)
		cdma_grant_free(grant);
	cdma_space_free_if_unused(space);
	mutex_unlock(&cdma_ummu_lock);
}

/* A child inherits the file, but its addresses are not those that the TID stands for. */
static struct cdma_space *cdma_space_find(struct cdma_ummu_file *file, u32 tid)
{
	struct cdma_space *space = xa_load(&cdma_spaces, tid);

	return space && space->file == file && space->mm == current->mm ? space : NULL;
}

/* Returns the TID, or a negative errno. */
static int cdma_allocate_tid(struct cdma_ummu_file *file)
{
	static u32 next;
	struct cdma_space *space;
	int ret;

	if (file->space_count == CDMA_UMMU_MAX_TIDS)
		return -ENOSPC;
	space = kzalloc(sizeof(*space), GFP_KERNEL_ACCOUNT);
	if (!space)
		return -ENOMEM;
	ret = xa_alloc_cyclic(&cdma_spaces, &space->tid, space,
			      XA_LIMIT(1, CDMA_FIRST_PRIVATE_TID - 1), &next, GFP_KERNEL);
	if (ret < 0) {
		kfree(space);
		return ret == -EBUSY ? -ENOSPC : ret;
	}

	space->mm = current->mm;
	mmgrab(space->mm);
	space->file = file;
	INIT_LIST_HEAD(&space->grants);
	list_add(&space->link, &file->spaces);
	file->space_count++;
	return space->tid;
}

static int cdma_free_tid(struct cdma_space *space)
{
	if (space->claims)
		return -EBUSY;
	cdma_space_detach(space);
	return 0;
}

static int cdma_add_grant(struct cdma_space *space, const struct cdma_ummu_grant *args)
{
	struct cdma_grant *grant;

	if (!args->length || args->address + args->length < args->address || !args->rights ||
	    (args->rights & ~CDMA_GRANT_RIGHTS))
		return -EINVAL;
	if (space->file->grant_count == CDMA_UMMU_MAX_GRANTS)
		return -ENOSPC;
	grant = kzalloc(sizeof(*grant), GFP_KERNEL_ACCOUNT);
	if (!grant)
		return -ENOMEM;

	grant->space = space;
	grant->args = *args;
	grant->thread = current->pid;
	list_add(&grant->link, &space->grants);
	hash_add(cdma_grants, &grant->hashed, cdma_grant_key(args->address));
	space->file->grant_count++;
	return 0;
}

/* Refuses a grant in use, because success would let the caller think its memory was safe. */
static int cdma_remove_grant(struct cdma_space *space, const struct cdma_ummu_grant *args)
{
	struct cdma_grant *grant, *best = NULL;
	int err = -ENOENT;

	hash_for_each_possible(cdma_grants, grant, hashed, cdma_grant_key(args->address)) {
		if (grant->space != space ||
		    !cdma_grant_matches(grant, args->address, args->length))
			continue;
		err = -EBUSY;
		/* The oldest, since a newer one may be another thread's, about to be claimed. */
		if (!grant->claimed)
			best = grant;
	}
	if (!best)
		return err;
	cdma_grant_free(best);
	return 0;
}

static int cdma_ummu_run(struct cdma_ummu_file *file, unsigned int request,
			 const struct cdma_ummu_grant *args)
{
	struct cdma_space *space;

	if (request == CDMA_UMMU_ALLOCATE_TID)
		return cdma_allocate_tid(file);
	space = cdma_space_find(file, args->tid);
	if (!space)
		return -ENOENT;
	if (request == CDMA_UMMU_FREE_TID)
		return cdma_free_tid(space);
	if (args->reserved)
		return -EINVAL;
	return request == CDMA_UMMU_GRANT ? cdma_add_grant(space, args) :
					    cdma_remove_grant(space, args);
}

static long cdma_ummu_ioctl(struct file *filp, unsigned int request, unsigned long argument)
{
	u32 __user *tid = (void __user *)argument;
	struct cdma_ummu_grant args = {};
	int ret;

	switch (request) {
	case CDMA_UMMU_ALLOCATE_TID:
		/* So that no TID is allocated for a caller who cannot be told of it. */
		ret = put_user(0, tid);
		break;
	case CDMA_UMMU_FREE_TID:
		ret = get_user(args.tid, tid);
		break;
	case CDMA_UMMU_GRANT:
	case CDMA_UMMU_UNGRANT:
		ret = copy_from_user(&args, (void __user *)argument, sizeof(args)) ? -EFAULT : 0;
		break;
	default:
		ret = -ENOTTY;
	}
	if (ret)
		return ret;

	mutex_lock(&cdma_ummu_lock);
	ret = cdma_ummu_run(filp->private_data, request, &args);
	mutex_unlock(&cdma_ummu_lock);
	return ret > 0 ? put_user(ret, tid) : ret;
}

static int cdma_ummu_open(struct inode *inode, struct file *filp)
{
	struct cdma_ummu_file *file = kzalloc(sizeof(*file), GFP_KERNEL_ACCOUNT);

	if (!file)
		return -ENOMEM;
	INIT_LIST_HEAD(&file->spaces);
	filp->private_data = file;
	return nonseekable_open(inode, filp);
}

static int cdma_ummu_release(struct inode *inode, struct file *filp)
{
	struct cdma_ummu_file *file = filp->private_data;
	struct cdma_space *space, *next;

	mutex_lock(&cdma_ummu_lock);
	list_for_each_entry_safe(space, next, &file->spaces, link)
		cdma_space_detach(space);
	mutex_unlock(&cdma_ummu_lock);
	kfree(file);
	return 0;
}

static const struct file_operations cdma_ummu_fops = {
	.owner = THIS_MODULE,
	.open = cdma_ummu_open,
	.release = cdma_ummu_release,
	.unlocked_ioctl = cdma_ummu_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice cdma_ummu_node = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = CDMA_UMMU_NAME,
	.fops = &cdma_ummu_fops,
	.mode = 0666,
};

int __init cdma_ummu_init(void)
{
	return misc_register(&cdma_ummu_node);
}

void cdma_ummu_exit(void)
{
	misc_deregister(&cdma_ummu_node);
	xa_destroy(&cdma_spaces);
}
