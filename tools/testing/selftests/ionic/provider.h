/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the tests of Weft's ionic provider share. */
#ifndef SELFTESTS_IONIC_PROVIDER_H
#define SELFTESTS_IONIC_PROVIDER_H

#include <ionic_dv.h>

#include "message.h"
#include "runner.h"

#define RC_OPERATIONS (RC_SEND | RC_SEND_IMM | RC_WRITE | RC_WRITE_IMM | RC_READ | ATOMICS)
#define ALL_OPERATIONS (RC_OPERATIONS | UD_SEND | UD_SEND_IMM)

/* Spelled out, since programs' allocators depend on these very numbers. */
#define TAG_CQ 0x1500000001ULL
#define TAG_SQ 0x1500000002ULL
#define TAG_RQ 0x1500000003ULL

/* Calls ionic_dv_NAME(). */
#define dv(name) ((typeof(&ionic_dv_##name))provider_symbol("ionic_dv_" #name))
void *provider_symbol(const char *name);

/* Skips the case unless Weft's provider drives the device. */
void require_provider(struct rig *rig);

struct block {
	uint8_t *memory;
	size_t size;
	uint64_t tag;
	bool freed;
};

/* A parent domain's allocator, which records what it hands out. */
struct alloc_log {
	struct ibv_pd *pd;
	struct block blocks[16];
	unsigned int count;
	/* For this tag it returns @answer instead, without recording it. */
	uint64_t odd_tag;
	void *answer;
};

/* The latest block with @tag. */
struct block *alloc_log_find(struct alloc_log *alloc_log, uint64_t tag);
unsigned int alloc_log_live(const struct alloc_log *alloc_log);

struct ibv_td *td_create(struct rig *rig);
/* These make a parent domain of the rig's PD, and the rig then uses that. */
void enter_parent_domain(struct rig *rig, struct ibv_td *td);
struct alloc_log *enter_logged_domain(struct rig *rig);

/* A CQ in the rig's domain, with every standard field. */
struct ibv_cq *try_domain_cq_create(struct rig *rig, uint32_t entries);
struct ibv_cq *domain_cq_create(struct rig *rig, uint32_t entries);
struct endpoint *domain_endpoint_create(struct rig *rig, struct endpoint_config config);
/* A QP of the rig's transport with one CQ, that nothing will be sent on. */
struct ibv_qp *try_idle_qp_create(struct rig *rig, struct ibv_cq *cq, uint32_t depth);

/* A connected pair in the rig's domain, whose QPs take ibv_wr_*() calls. */
struct pair extended_pair(struct rig *rig, struct endpoint_config config);
/* Makes ibv_post_send() and ibv_poll_cq(), and so the library, go through the extended verbs. */
void use_extended_verbs(struct rig *rig);

struct mapping {
	uint8_t *memory;
	size_t size;
};

/* Returns how many mappings of the device this process has, and the first that is not @except. */
unsigned int device_mappings(struct mapping *first, const void *except);

#endif
