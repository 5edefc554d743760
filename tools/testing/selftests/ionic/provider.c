// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <dlfcn.h>
#include <stdio.h>
#include <sys/mman.h>

#include "provider.h"
#include "provider_verbs.h"

void *provider_symbol(const char *name)
{
	void *library = dlopen("libweft_ionic.so.1", RTLD_NOW | RTLD_NOLOAD);

	if (!library)
		skip("Weft's ionic provider is not in use");
	return check_ptr(dlvsym(library, name, "IONIC_1.0"));
}

void require_provider(struct rig *rig)
{
	if (!dv(ctx_get_udma_count)(rig->context))
		skip("Weft's ionic provider does not drive this device");
}

static void *alloc_log_alloc(struct ibv_pd *pd, void *context, size_t size, size_t alignment,
			     uint64_t tag)
{
	struct alloc_log *alloc_log = context;
	struct block *block = &alloc_log->blocks[alloc_log->count];

	check(pd == alloc_log->pd);
	check_eq(alignment, page_size());
	if (tag == alloc_log->odd_tag)
		return alloc_log->answer;

	check(alloc_log->count++ < ARRAY_SIZE(alloc_log->blocks));
	*block = (struct block){ .memory = map_pages(size), .size = size, .tag = tag };
	/* As memory from a pool might be: every slot looks like a completion. */
	return memset(block->memory, 0xff, size);
}

static void alloc_log_free(struct ibv_pd *pd, void *context, void *memory, uint64_t tag)
{
	struct alloc_log *alloc_log = context;

	check(pd == alloc_log->pd);
	if (tag == alloc_log->odd_tag && memory == alloc_log->answer) {
		alloc_log->answer = NULL;
		return;
	}
	for (struct block *block = alloc_log->blocks; block < alloc_log->blocks + alloc_log->count;
	     block++) {
		if (block->memory != memory || block->freed)
			continue;
		check_eq(tag, block->tag);
		block->freed = true;
		check_ok(mprotect(memory, block->size, PROT_NONE));
		return;
	}
	fail("the provider freed %p, which it does not hold", memory);
}

struct block *alloc_log_find(struct alloc_log *alloc_log, uint64_t tag)
{
	for (unsigned int i = alloc_log->count; i--;)
		if (alloc_log->blocks[i].tag == tag)
			return &alloc_log->blocks[i];
	fail("nothing was allocated with the tag %#" PRIx64, tag);
}

unsigned int alloc_log_live(const struct alloc_log *alloc_log)
{
	unsigned int live = 0;

	for (unsigned int i = 0; i < alloc_log->count; i++)
		live += !alloc_log->blocks[i].freed;
	return live;
}

static int destroy_td(void *td)
{
	return ibv_dealloc_td(td);
}

static int destroy_pd(void *pd)
{
	return ibv_dealloc_pd(pd);
}

static int destroy_cq(void *cq)
{
	return ibv_destroy_cq(cq);
}

static int destroy_qp(void *qp)
{
	return ibv_destroy_qp(qp);
}

struct ibv_td *td_create(struct rig *rig)
{
	struct ibv_td *td;

	require_provider(rig);
	td = check_ptr(ibv_alloc_td(rig->context, &(struct ibv_td_init_attr){}));
	defer(destroy_td, td, "thread domain");
	return td;
}

static void enter(struct rig *rig, struct ibv_parent_domain_init_attr *attr)
{
	require_provider(rig);
	attr->pd = rig->pd;
	rig->pd = check_ptr(ibv_alloc_parent_domain(rig->context, attr));
	defer(destroy_pd, rig->pd, "parent domain");
}

void enter_parent_domain(struct rig *rig, struct ibv_td *td)
{
	enter(rig, &(struct ibv_parent_domain_init_attr){ .td = td });
}

struct alloc_log *enter_logged_domain(struct rig *rig)
{
	struct alloc_log *alloc_log = zalloc(1, sizeof(*alloc_log));
	struct ibv_parent_domain_init_attr attr = {
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = alloc_log_alloc,
		.free = alloc_log_free,
		.pd_context = alloc_log,
	};

	enter(rig, &attr);
	alloc_log->pd = rig->pd;
	return alloc_log;
}

struct ibv_cq *try_domain_cq_create(struct rig *rig, uint32_t entries)
{
	struct ibv_cq_init_attr_ex attr = {
		.cqe = entries,
		.wc_flags = IBV_WC_STANDARD_FLAGS,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = rig->pd,
	};
	struct ibv_cq *cq = ibv_cq_ex_to_cq(ibv_create_cq_ex(rig->context, &attr));

	if (cq)
		defer(destroy_cq, cq, "CQ");
	return cq;
}

struct ibv_cq *domain_cq_create(struct rig *rig, uint32_t entries)
{
	return check_ptr(try_domain_cq_create(rig, entries));
}

struct endpoint *domain_endpoint_create(struct rig *rig, struct endpoint_config config)
{
	uint32_t entries = 2 * (config.depth ?: DEFAULT_DEPTH);

	config.send_cq = config.send_cq ?: domain_cq_create(rig, entries);
	config.recv_cq = config.recv_cq ?: domain_cq_create(rig, entries);
	return endpoint_create(rig, &config);
}

struct ibv_qp *try_idle_qp_create(struct rig *rig, struct ibv_cq *cq, uint32_t depth)
{
	struct ibv_qp_init_attr init = {
		.qp_type = rig->type,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = depth, .max_recv_wr = depth },
	};

	return try_qp_create(rig->pd, &init);
}

static struct endpoint *extended_endpoint(struct rig *rig, struct endpoint_config config)
{
	struct endpoint *ep = domain_endpoint_create(rig, config);
	struct ibv_qp_init_attr_ex init = {
		.qp_type = rig->type,
		.send_cq = ep->qp->send_cq,
		.recv_cq = ep->qp->recv_cq,
		.cap = ep->cap,
		.sq_sig_all = ep->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = rig->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM,
	};

	if (rig->type == IBV_QPT_RC)
		init.send_ops_flags = IBV_QP_EX_WITH_TSO - 1;
	release(ep->qp);
	ep->qp = check_ptr(ibv_create_qp_ex(rig->context, &init));
	defer(destroy_qp, ep->qp, "QP");
	ep->cap = init.cap;
	return ep;
}

struct pair extended_pair(struct rig *rig, struct endpoint_config config)
{
	struct endpoint *from;

	require_provider(rig);
	from = extended_endpoint(rig, config);
	return pair_join(from, extended_endpoint(rig, config));
}

void use_extended_verbs(struct rig *rig)
{
	rig->context->ops.post_send = post_as_batch;
	rig->context->ops.poll_cq = poll_by_steps;
}

unsigned int device_mappings(struct mapping *first, const void *except)
{
	FILE *maps = check_ptr(fopen("/proc/self/maps", "r"));
	unsigned int count = 0;
	char line[512];

	*first = (struct mapping){};
	while (fgets(line, sizeof(line), maps)) {
		uint8_t *start, *end;

		if (!strstr(line, "/uverbs") || sscanf(line, "%p-%p", &start, &end) != 2)
			continue;
		count++;
		if (!first->memory && start != except)
			*first = (struct mapping){ start, end - start };
	}
	fclose(maps);
	return count;
}
