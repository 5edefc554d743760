/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A memory window at the responder of a pair, and requests that reach memory through it. */
#ifndef SELFTESTS_WINDOW_H
#define SELFTESTS_WINDOW_H

#include "message.h"

struct window {
	struct pair pair;
	struct ibv_mw *mw;
	/* Of the next bind; a case may change them beforehand. */
	struct region *region;
	size_t offset;
	size_t length;
	unsigned int access;
	unsigned int send_flags;
	/* The region as it looks under the window's key. */
	struct region view;
	struct ibv_mr keys;
	/* Of the last bind or invalidation. */
	uint64_t wr_id;
};

void require_windows(const struct rig *rig, enum ibv_mw_type type);
struct region *bindable_region(struct ibv_pd *pd, unsigned int access);
struct window *window_create(struct pair pair, struct region *region, struct ibv_pd *pd,
			     enum ibv_mw_type type);
struct window *window_unbound(struct rig *rig, enum ibv_mw_type type);
struct window *window_open(struct rig *rig, enum ibv_mw_type type);

int window_post_bind(struct window *window);
void window_expect_done(const struct window *window, enum ibv_wc_opcode opcode);
void window_bind(struct window *window);
int window_post_invalidate(struct window *window, uint32_t key);
void window_invalidate(struct window *window);
void window_rebind(struct window *window);

void window_message(struct message *msg, struct window *window, size_t offset, uint32_t length);
void window_exercise(struct window *window);
void window_expect_denied(struct window *window, size_t offset);

#endif
