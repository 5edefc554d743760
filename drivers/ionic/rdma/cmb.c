// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Controller memory for processes' work queues, which saves the device fetching each request.
 */
#include <linux/genalloc.h>
#include <linux/sizes.h>

#include "verbs.h"

/* There are only a few megabytes, and one QP must not have them all. */
#define IONIC_CMB_MAX_RING	SZ_64K

#define IONIC_USE_MAPPING	(IONIC_USE_COMBINING | IONIC_USE_UNCACHED)
#define IONIC_USE_KNOWN \
	(IONIC_USE_CMB | IONIC_USE_CMB_OR_FAIL | IONIC_USE_EXPRESS | IONIC_USE_MAPPING)

int ionic_cmb_init(struct ionic_rdma *rdma)
{
	const struct ionic_cmb *cmb = &rdma->dev->cmb;
	int node = dev_to_node(ionic_device(rdma));
	int err;

	if (cmb->size < PAGE_SIZE)
		return 0;
	rdma->cmb = gen_pool_create(PAGE_SHIFT, node);
	if (!rdma->cmb)
		return -ENOMEM;
	gen_pool_set_algo(rdma->cmb, gen_pool_first_fit_order_align, NULL);

	err = gen_pool_add(rdma->cmb, cmb->views[IONIC_CMB_PLAIN], cmb->size & PAGE_MASK, node);
	if (err)
		ionic_cmb_destroy(rdma);
	return err;
}

void ionic_cmb_destroy(struct ionic_rdma *rdma)
{
	if (rdma->cmb)
		gen_pool_destroy(rdma->cmb);
}

static enum ionic_cmb_view ionic_express_view(const struct ionic_cmb *cmb, u8 stride_shift,
					      bool send)
{
	enum ionic_cmb_view view = IONIC_CMB_EXPRESS_64 + stride_shift -
				   IONIC_CMB_LOG_WQE_SIZE(IONIC_CMB_EXPRESS_64);
	bool offered = send ? cmb->express_send : cmb->express_recv;

	return offered && view < IONIC_NUM_CMB_VIEWS && cmb->views[view] ? view : IONIC_CMB_PLAIN;
}

/* Chooses the view and the kind of mapping. Returns false if that falls short of the request. */
static bool ionic_cmb_choose(const struct ionic_cmb *cmb, struct ionic_cmb_piece *piece,
			     u8 stride_shift, u8 flags, bool send)
{
	u8 mapping = flags & IONIC_USE_MAPPING;

	piece->granted = flags & (IONIC_USE_CMB | IONIC_USE_CMB_OR_FAIL);
	if (flags & IONIC_USE_EXPRESS)
		piece->view = ionic_express_view(cmb, stride_shift, send);
	if (piece->view != IONIC_CMB_PLAIN)
		piece->granted |= IONIC_USE_EXPRESS;

	/* The ABI's default: write-combining, except for a receive queue that rings for itself. */
	if (!mapping || mapping == IONIC_USE_MAPPING)
		mapping = !send && piece->view != IONIC_CMB_PLAIN ? IONIC_USE_UNCACHED :
								    IONIC_USE_COMBINING;
	piece->granted |= mapping;
	return !(flags & ~IONIC_USE_KNOWN) && !(flags & ~piece->granted & IONIC_USE_EXPRESS);
}

/* The last owner's requests must be neither read by the next nor run for it. */
static int ionic_cmb_wipe(const struct ionic_cmb_piece *piece)
{
	void __iomem *memory = ioremap_wc(piece->address, piece->size);
	size_t offset;

	if (!memory)
		return -ENOMEM;
	for (offset = 0; offset < piece->size; offset += sizeof(u64))
		writeq_relaxed(0, memory + offset);
	/* Empties the combining buffers, and the read then waits until the writes have landed. */
	wmb();
	readl(memory);
	iounmap(memory);
	return 0;
}

static int ionic_cmb_place(struct ionic_context *context, struct ionic_cmb_piece *piece)
{
	struct gen_pool *pool = to_ionic_rdma(context->ibcontext.device)->cmb;
	int err;

	piece->address = gen_pool_alloc(pool, piece->size);
	if (!piece->address)
		return -ENOMEM;

	err = ionic_cmb_wipe(piece) ?:
	      rdma_user_mmap_entry_insert_range(&context->ibcontext, &piece->entry, piece->size,
						IONIC_MMAP_FIRST_CMB, U32_MAX);
	if (err)
		gen_pool_free(pool, piece->address, piece->size);
	return err;
}

/**
 * ionic_cmb_claim() - try to put a process's ring in controller memory
 * @context: the process
 * @ring: the ring's shape
 * @flags: the IONIC_USE_* flags from its request
 * @send: whether it is a send queue
 *
 * The stock provider asks for both queues by default, but Linux's driver never
 * grants a receive queue. So that firmware meets nothing new unasked, one is placed
 * only for a process that insists.
 *
 * Return: the piece, to be given up with rdma_user_mmap_entry_remove(); NULL if
 * the ring stays in host memory; or an error pointer if the request forbids that.
 */
struct ionic_cmb_piece *ionic_cmb_claim(struct ionic_context *context,
					const struct ionic_ring *ring, u8 flags, bool send)
{
	struct ionic_rdma *rdma = to_ionic_rdma(context->ibcontext.device);
	bool insists = flags & IONIC_USE_CMB_OR_FAIL;
	struct ionic_cmb_piece *piece;
	bool as_requested;
	int err;

	if (!(flags & IONIC_USE_CMB) || (!send && !insists))
		return NULL;
	if (!rdma->cmb || ionic_ring_size(ring) > IONIC_CMB_MAX_RING)
		return insists ? ERR_PTR(-EOPNOTSUPP) : NULL;

	piece = kzalloc_obj(*piece);
	if (!piece)
		return ERR_PTR(-ENOMEM);
	piece->size = PAGE_ALIGN(ionic_ring_size(ring));
	as_requested = ionic_cmb_choose(&rdma->dev->cmb, piece, ring->stride_shift, flags, send);

	err = insists && !as_requested ? -EOPNOTSUPP : ionic_cmb_place(context, piece);
	if (!err)
		return piece;
	kfree(piece);
	return insists ? ERR_PTR(err) : NULL;
}

/* How the device addresses a piece. */
u64 ionic_cmb_offset(struct ionic_rdma *rdma, const struct ionic_cmb_piece *piece)
{
	return piece->address - rdma->dev->cmb.views[IONIC_CMB_PLAIN];
}

int ionic_cmb_mmap(struct ib_ucontext *ibcontext, struct vm_area_struct *vma)
{
	struct rdma_user_mmap_entry *entry = rdma_user_mmap_entry_get(ibcontext, vma);
	struct ionic_rdma *rdma = to_ionic_rdma(ibcontext->device);
	struct ionic_cmb_piece *piece;
	phys_addr_t address;
	pgprot_t prot;
	int err;

	if (!entry)
		return -EINVAL;
	piece = container_of(entry, struct ionic_cmb_piece, entry);
	address = rdma->dev->cmb.views[piece->view] + ionic_cmb_offset(rdma, piece);
	prot = piece->granted & IONIC_USE_COMBINING ? pgprot_writecombine(vma->vm_page_prot) :
						      pgprot_noncached(vma->vm_page_prot);

	err = rdma_user_mmap_io(ibcontext, vma, PHYS_PFN(address), piece->size, prot, entry);
	rdma_user_mmap_entry_put(entry);
	return err;
}

/* The core calls this once the queue and the last mapping are both gone. */
void ionic_cmb_free(struct rdma_user_mmap_entry *entry)
{
	struct ionic_cmb_piece *piece = container_of(entry, struct ionic_cmb_piece, entry);

	gen_pool_free(to_ionic_rdma(entry->ucontext->device)->cmb, piece->address, piece->size);
	kfree(piece);
}
