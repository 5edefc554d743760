// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Memory regions, and their use as the memory of a process's queues.
 */
#include <rdma/ib_umem.h>
#include <rdma/mthca-abi.h>

#include "verbs.h"

/* Leaves out the variant, so that neighbouring MRs share the array's nodes. */
static unsigned long arbel_key_slot(u32 key)
{
	return key >> ARBEL_KEY_ROTATION;
}

static u32 arbel_mpt_access(int access)
{
	return (access & IB_ACCESS_LOCAL_WRITE ? ARBEL_MPT_LOCAL_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? ARBEL_MPT_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_WRITE ? ARBEL_MPT_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? ARBEL_MPT_ATOMIC : 0);
}

static struct arbel_mr *arbel_mr_alloc(struct ib_pd *ibpd, int access)
{
	struct arbel_mr *mr = kzalloc_obj(*mr);

	if (!mr)
		return NULL;
	mr->pdn = to_arbel_pd(ibpd)->number;
	mr->access = access;
	return mr;
}

static struct ib_mr *arbel_mr_with_keys(struct arbel_mr *mr)
{
	mr->ibmr.lkey = mr->region.key;
	mr->ibmr.rkey = mr->region.key;
	return &mr->ibmr;
}

struct ib_mr *arbel_get_dma_mr(struct ib_pd *ibpd, int access)
{
	struct arbel_mr *mr = arbel_mr_alloc(ibpd, access);
	int err;

	if (!mr)
		return ERR_PTR(-ENOMEM);
	err = arbel_region_physical(to_arbel_dev(ibpd->device), &mr->region, mr->pdn,
				    arbel_mpt_access(access));
	if (err) {
		kfree(mr);
		return ERR_PTR(err);
	}
	return arbel_mr_with_keys(mr);
}

/* Old providers send nothing. The one attribute served a platform that Linux has dropped. */
static int arbel_check_reg_request(struct arbel_dev *dev, struct ib_udata *udata)
{
	struct mthca_reg_mr request;
	int err;

	if (!udata->inlen)
		return 0;
	err = ib_copy_validate_udata_in(udata, request, reserved);
	if (err)
		return err;
	if (request.reserved || (request.mr_attrs & ~MTHCA_MR_DMASYNC)) {
		ibdev_dbg(&dev->ibdev, "the MR request has reserved bits set\n");
		return -EOPNOTSUPP;
	}
	return 0;
}

struct ib_mr *arbel_reg_user_mr(struct ib_pd *ibpd, u64 start, u64 length, u64 iova, int access,
				struct ib_dmah *dmah, struct ib_udata *udata)
{
	struct arbel_context *context = arbel_udata_context(udata);
	struct arbel_dev *dev = to_arbel_dev(ibpd->device);
	struct arbel_mr *mr;
	int err;

	err = weft_check_reg_mr(&dev->ibdev, length, iova, access, dmah);
	if (err)
		return ERR_PTR(err);
	err = udata ? arbel_check_reg_request(dev, udata) : 0;
	if (err)
		return ERR_PTR(err);

	mr = arbel_mr_alloc(ibpd, access);
	if (!mr)
		return ERR_PTR(-ENOMEM);
	mr->umem = ib_umem_get_va(ibpd->device, start, length, access);
	if (IS_ERR(mr->umem)) {
		err = PTR_ERR(mr->umem);
		goto err_free;
	}
	mr->iova = iova;
	err = arbel_region_user(dev, &mr->region, mr->pdn, arbel_mpt_access(access), mr->umem,
				iova);
	if (err)
		goto err_unpin;

	/* The device addresses every queue from zero. */
	if (context && !iova) {
		mr->context = context;
		err = xa_insert(&context->queue_mrs, arbel_key_slot(mr->region.key), mr,
				GFP_KERNEL);
		if (err)
			goto err_destroy_region;
	}
	return arbel_mr_with_keys(mr);

err_destroy_region:
	arbel_region_destroy(dev, &mr->region);
err_unpin:
	ib_umem_release(mr->umem);
err_free:
	kfree(mr);
	return ERR_PTR(err);
}

static bool arbel_mr_remove_if_idle(struct arbel_mr *mr)
{
	struct xarray *mrs = &mr->context->queue_mrs;
	bool idle;

	xa_lock(mrs);
	idle = !mr->queues;
	if (idle)
		__xa_erase(mrs, arbel_key_slot(mr->region.key));
	xa_unlock(mrs);
	return idle;
}

static bool arbel_mr_holds_queue(struct arbel_mr *mr)
{
	bool holds;

	if (!mr->context)
		return false;
	xa_lock(&mr->context->queue_mrs);
	holds = mr->queues;
	xa_unlock(&mr->context->queue_mrs);
	return holds;
}

/* uverbs holds the MR exclusively meanwhile, which keeps a new queue from choosing it. */
struct ib_mr *arbel_rereg_user_mr(struct ib_mr *ibmr, int flags, u64 start, u64 length, u64 iova,
				  int access, struct ib_pd *ibpd, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibmr->device);
	struct arbel_mr *mr = to_arbel_mr(ibmr);
	u32 pdn = flags & IB_MR_REREG_PD ? to_arbel_pd(ibpd)->number : mr->pdn;
	struct ib_umem *umem = mr->umem;
	int err;

	if (!(flags & IB_MR_REREG_ACCESS))
		access = mr->access;
	if (!(flags & IB_MR_REREG_TRANS)) {
		start = umem->address;
		length = umem->length;
		iova = mr->iova;
	}
	err = weft_check_reg_mr(&dev->ibdev, length, iova, access, NULL);
	if (err)
		return ERR_PTR(err);
	err = ib_no_udata_io(udata);
	if (err)
		return ERR_PTR(err);
	if (arbel_mr_holds_queue(mr)) {
		ibdev_dbg(&dev->ibdev, "MR %#x holds a queue\n", ibmr->lkey);
		return ERR_PTR(-EBUSY);
	}

	/* Pages that were pinned for reading may be shared with others, or not be writable. */
	if (flags & IB_MR_REREG_TRANS || (ib_access_writable(access) && !umem->writable)) {
		umem = ib_umem_get_va(&dev->ibdev, start, length, access);
		if (IS_ERR(umem))
			return ERR_CAST(umem);
	}
	err = arbel_region_replace(dev, &mr->region, pdn, arbel_mpt_access(access), umem, iova);
	if (!err) {
		mr->iova = iova;
		mr->pdn = pdn;
		mr->access = access;
		swap(mr->umem, umem);
	}
	if (umem != mr->umem)
		ib_umem_release(umem);
	return err ? ERR_PTR(err) : NULL;
}

int arbel_dereg_mr(struct ib_mr *ibmr, struct ib_udata *udata)
{
	struct arbel_mr *mr = to_arbel_mr(ibmr);

	if (mr->context && !arbel_mr_remove_if_idle(mr)) {
		ibdev_dbg(ibmr->device, "MR %#x still holds a queue\n", ibmr->lkey);
		return -EBUSY;
	}

	arbel_region_destroy(to_arbel_dev(ibmr->device), &mr->region);
	ib_umem_release(mr->umem);
	kfree(mr);
	return 0;
}

/*
 * Until uverbs has committed an MR it may yet undo the registration, and then
 * it cannot take -EBUSY for an answer. Its count is -1 for that time, and also
 * while it is being registered again.
 */
static bool arbel_mr_committed(struct arbel_mr *mr)
{
	struct ib_uobject *uobject = READ_ONCE(mr->ibmr.uobject);

	/* The MR's other members are stable only once this has been seen. */
	return uobject && atomic_read_acquire(&uobject->usecnt) >= 0;
}

static bool arbel_mr_suits_queue(const struct arbel_mr *mr, u32 lkey, u32 pdn, u32 access,
				 size_t size)
{
	return mr->region.key == lkey && !mr->region.invalid && !mr->iova && mr->pdn == pdn &&
	       (arbel_mpt_access(mr->access) & access) == access && mr->umem->length >= size;
}

/**
 * arbel_queue_memory_get_mr() - take a reference to the MR that a process names for a queue
 * @context: only its own MRs are searched
 * @memory: receives the MR, for arbel_queue_memory_release()
 * @lkey: its key, straight from userspace
 * @pdn: the protection domain that the queue will be accessed in, likewise
 * @access: the ARBEL_MPT_* rights that the device needs
 * @size: the queue's size
 *
 * The device trusts the key and the domain, so this is what keeps a process from
 * laying a queue over somebody else's memory. The MR in turn holds its domain.
 *
 * Return: 0 or -EINVAL.
 */
int arbel_queue_memory_get_mr(struct arbel_context *context, struct arbel_queue_memory *memory,
			      u32 lkey, u32 pdn, u32 access, size_t size)
{
	struct arbel_mr *mr;
	int err = -EINVAL;

	xa_lock(&context->queue_mrs);
	mr = xa_load(&context->queue_mrs, arbel_key_slot(lkey));
	if (mr && arbel_mr_committed(mr) && arbel_mr_suits_queue(mr, lkey, pdn, access, size)) {
		mr->queues++;
		memory->user = mr;
		err = 0;
	}
	xa_unlock(&context->queue_mrs);
	if (err)
		ibdev_dbg(context->ibcontext.device,
			  "key %#x is no MR of this context that can hold %zu queue bytes in PD %u\n",
			  lkey, size, pdn);
	return err;
}

/* Releases a queue's memory, an MR or a kernel buffer, once the device is done with it. */
void arbel_queue_memory_release(struct arbel_dev *dev, struct arbel_queue_memory *memory)
{
	struct arbel_mr *mr = memory->user;
	struct xarray *mrs;

	if (!mr) {
		arbel_queue_buf_free(dev, &memory->kernel);
		return;
	}

	mrs = &mr->context->queue_mrs;
	xa_lock(mrs);
	mr->queues--;
	xa_unlock(mrs);
}
