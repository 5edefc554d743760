// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checks the RDMA identity, and hands out the numbers that it allows.
 */
#include <linux/sizes.h>

#include "rdma.h"

/* Every kind of number must fit the 24 bits that a completion, event or key has for it. */
#define IONIC_MAX_NUMBERS	0x1000000U

/* QP0 does not exist on Ethernet, and QP1 is asked for by name. */
#define IONIC_SPECIAL_QPS	2

/* With version 1 firmware, the vendor's driver never uses the last of each run of so many. */
#define IONIC_V1_NUMBER_RUN	512

/* No provider could describe a larger slot. */
#define IONIC_MAX_STRIDE_SHIFT	IONIC_MIN_RING_SHIFT

static u32 ionic_pipes(const struct ionic_rdma_identity *identity)
{
	return identity->udma_shift ? 2 : 1;
}

unsigned int ionic_rdma_vectors(const struct ionic_dev *dev)
{
	const struct ionic_rdma_identity *identity = &dev->lif_identity.rdma;
	u32 pipes = ionic_pipes(identity);
	u32 wanted = clamp_t(u32, pipes * (1 + num_online_cpus()), IONIC_MIN_EQS, IONIC_MAX_EQS);

	if (!(le64_to_cpu(dev->lif_identity.capabilities) & IONIC_LIF_HAS_RDMA))
		return 0;
	return rounddown(min(wanted, le32_to_cpu(identity->eq.count)), pipes);
}

static bool ionic_range_fits(const struct ionic_queue_range *range, u64 least, u64 alignment)
{
	u64 count = le32_to_cpu(range->count);
	u64 base = le32_to_cpu(range->base);

	return count >= least && base + count <= IONIC_MAX_NUMBERS &&
	       IS_ALIGNED(count, alignment);
}

/* Returns what is wrong with the identity, or NULL. */
static const char *ionic_identity_fault(const struct ionic_rdma_identity *identity)
{
	/* Pipes take turns at the numbers, so each must get a whole turn. */
	u64 round = identity->udma_shift ? BIT_ULL(min_t(u8, identity->udma_shift, 32) + 1) : 1;
	u32 pipes = ionic_pipes(identity);

	if (identity->version < 1 || identity->version > 2)
		return "its descriptor version is neither 1 nor 2";
	if (identity->version == 1 && identity->qp_opcodes < IONIC_V1_OPCODES)
		return "it lacks work request opcodes";
	if (identity->admin_opcodes <= IONIC_ADMIN_DESTROY_AH)
		return "it lacks admin commands";
	if (identity->log_max_stride < IONIC_WQE_MIN_STRIDE_SHIFT)
		return "its work requests are too small";
	if (!ionic_range_fits(&identity->sq, 2 * IONIC_SPECIAL_QPS * pipes, round))
		return "its QP numbers are unusable";
	if (!ionic_range_fits(&identity->cq, 2 * pipes, round) ||
	    !IS_ALIGNED((u64)le32_to_cpu(identity->cq.base), round))
		return "its CQ numbers are unusable";
	if (!ionic_range_fits(&identity->aq, 1, 1) || !ionic_range_fits(&identity->eq, 1, 1))
		return "its admin or event queue numbers are unusable";
	if (le32_to_cpu(identity->mrs) < 2 || !identity->ahs ||
	    le32_to_cpu(identity->page_table_entries) < 2)
		return "it has no room for regions or addresses";
	return NULL;
}

static u64 ionic_page_sizes(const struct ionic_rdma_identity *identity)
{
	if (identity->version < 2 || !identity->minor_version)
		return SZ_4K | SZ_2M | SZ_1G;
	return le64_to_cpu(identity->page_sizes) & ~(u64)(SZ_4K - 1);
}

static void ionic_read_limits(const struct ionic_rdma_identity *identity,
			      struct ionic_limits *limits)
{
	u8 stride_shift = min_t(u8, identity->log_max_stride, IONIC_MAX_STRIDE_SHIFT);
	u32 sges = (BIT(stride_shift) - IONIC_WQE_PAYLOAD_OFFSET) / sizeof(struct ionic_sge);

	*limits = (struct ionic_limits){
		.version = identity->version,
		.pipes = ionic_pipes(identity),
		.pipe_shift = identity->udma_shift,
		.max_stride_shift = stride_shift,
		/* A long list gives the place of two segments to its lengths. */
		.sges = clamp_t(u32, sges - IONIC_PLAIN_SGES, IONIC_PLAIN_SGES, IONIC_MAX_SGES),
		.ahs = min(le32_to_cpu(identity->ahs), IONIC_MAX_NUMBERS),
		/* All regions and rings share the table, so one may take only half. */
		.mr_pages = le32_to_cpu(identity->page_table_entries) / 2,
		.page_sizes = ionic_page_sizes(identity),
	};
}

static void ionic_numbers_init(struct ionic_rdma *rdma, struct ionic_numbers *numbers, u32 base,
			       u32 count, u32 special)
{
	u32 pipe;

	numbers->base = base;
	for (pipe = 0; pipe < rdma->limits.pipes; pipe++)
		weft_table_init(&numbers->pipes[pipe], pipe ? 0 : special,
				count / rdma->limits.pipes);
}

/* The number in its table of the @nth that is avoided. The pipes take turns. */
static u32 ionic_avoided_number(const struct ionic_rdma *rdma, u32 nth)
{
	return (nth / rdma->limits.pipes + 1) * IONIC_V1_NUMBER_RUN - 1;
}

static int ionic_numbers_avoid(struct ionic_rdma *rdma, struct ionic_numbers *numbers)
{
	int err;

	for (; rdma->limits.version == 1; numbers->avoided++) {
		struct weft_table *table = &numbers->pipes[numbers->avoided % rdma->limits.pipes];
		u32 number = ionic_avoided_number(rdma, numbers->avoided);

		if (number > table->limit.max)
			break;
		err = weft_table_reserve_at(table, number);
		if (err)
			return err;
	}
	return 0;
}

static void ionic_numbers_destroy(struct ionic_rdma *rdma, struct ionic_numbers *numbers)
{
	u32 i;

	for (i = 0; i < numbers->avoided; i++)
		weft_table_release(&numbers->pipes[i % rdma->limits.pipes],
				   ionic_avoided_number(rdma, i));
	for (i = 0; i < rdma->limits.pipes; i++)
		weft_table_destroy(&numbers->pipes[i]);
}

/* If not, it logs why. The host may be reached through this card, so Ethernet goes on alone. */
bool ionic_rdma_is_usable(const struct ionic_dev *dev)
{
	const struct ionic_rdma_identity *identity = &dev->lif_identity.rdma;
	const char *fault;

	if (!(le64_to_cpu(dev->lif_identity.capabilities) & IONIC_LIF_HAS_RDMA)) {
		dev_info(&dev->pdev->dev, "the firmware offers no RDMA on this function\n");
		return false;
	}

	fault = ionic_identity_fault(identity);
	if (!fault && !(ionic_page_sizes(identity) & (2 * PAGE_SIZE - 1)))
		fault = "it has no page size as small as the host's";
	if (!fault && dev->rdma_vectors < IONIC_MIN_EQS)
		fault = "it was granted too few interrupt vectors";
	if (!fault && dev->doorbell_pages < 2)
		fault = "it has no doorbell page for a process";
	if (fault)
		dev_err(&dev->pdev->dev, "cannot use this function for RDMA: %s\n", fault);
	return !fault;
}

/* After a failure too, the caller must call ionic_resources_destroy(). */
int ionic_resources_create(struct ionic_rdma *rdma)
{
	const struct ionic_rdma_identity *identity = ionic_identity(rdma);
	struct ionic_dev *dev = rdma->dev;
	u32 pipe;
	int err;

	ionic_read_limits(identity, &rdma->limits);
	/* QP1 must be number 1, so the vendor's driver ignores the base of the work queues. */
	ionic_numbers_init(rdma, &rdma->qps, 0, le32_to_cpu(identity->sq.count), IONIC_SPECIAL_QPS);
	/* A peer that still knows an earlier half's QP would refuse its number as stale. */
	for (pipe = 0; pipe < rdma->limits.pipes; pipe++)
		rdma->qps.pipes[pipe].next = dev->rdma_memory->next_qp[pipe];
	ionic_numbers_init(rdma, &rdma->cqs, le32_to_cpu(identity->cq.base),
			   le32_to_cpu(identity->cq.count), 0);
	weft_table_init(&rdma->keys, 1, min(le32_to_cpu(identity->mrs), IONIC_MAX_NUMBERS));
	weft_table_init(&rdma->pds, 0, IONIC_MAX_PDS);
	weft_table_init(&rdma->doorbell_pages, IONIC_DB_KERNEL_PAGE + 1,
			min_t(u32, dev->doorbell_pages, U16_MAX + 1));
	ida_init(&rdma->ahs);

	err = ionic_numbers_avoid(rdma, &rdma->qps);
	if (err)
		return err;
	return ionic_numbers_avoid(rdma, &rdma->cqs);
}

void ionic_resources_destroy(struct ionic_rdma *rdma)
{
	u32 pipe;

	for (pipe = 0; pipe < rdma->limits.pipes; pipe++)
		rdma->dev->rdma_memory->next_qp[pipe] = rdma->qps.pipes[pipe].next;
	WARN_ON(!ida_is_empty(&rdma->ahs));
	ida_destroy(&rdma->ahs);
	weft_table_destroy(&rdma->doorbell_pages);
	weft_table_destroy(&rdma->pds);
	weft_table_destroy(&rdma->keys);
	ionic_numbers_destroy(rdma, &rdma->cqs);
	ionic_numbers_destroy(rdma, &rdma->qps);
}

/**
 * ionic_number_reserve() - take the next free number of a QP or a CQ
 * @rdma: the device
 * @numbers: of which of the two
 * @pipe: the pipe that it must select
 * @object: receives its place in that pipe's table
 * @number: receives it as the device knows it
 *
 * Return: 0 or -ENOMEM.
 */
int ionic_number_reserve(struct ionic_rdma *rdma, struct ionic_numbers *numbers, u32 pipe,
			 struct weft_object *object, u32 *number)
{
	u32 shift = rdma->limits.pipe_shift;
	int err = weft_table_reserve(&numbers->pipes[pipe], &object->number);

	if (err)
		return err;
	*number = numbers->base + object->number;
	/* Adding the high bits once more moves them up, past the pipe's. */
	if (shift)
		*number += round_down(object->number, BIT(shift)) + (pipe << shift);
	return 0;
}

/* Like weft_table_get(), for any number that the device may name. */
struct weft_object *ionic_number_find(struct ionic_rdma *rdma, struct ionic_numbers *numbers,
				      u32 number)
{
	u32 shift = rdma->limits.pipe_shift;

	number -= numbers->base;
	if (!shift)
		return weft_table_get(&numbers->pipes[0], number);
	return weft_table_get(&numbers->pipes[(number >> shift) & 1],
			      (number >> (shift + 1) << shift) | (number & (BIT(shift) - 1)));
}
