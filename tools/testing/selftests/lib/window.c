// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "window.h"

#define REGION_PAGES 4

void require_windows(const struct rig *rig, enum ibv_mw_type type)
{
	unsigned int flags = rig->device.device_cap_flags;

	if (type == IBV_MW_TYPE_1 && !(flags & IBV_DEVICE_MEM_WINDOW))
		skip("the device has no memory windows");
	if (type == IBV_MW_TYPE_2 &&
	    !(flags & (IBV_DEVICE_MEM_WINDOW_TYPE_2A | IBV_DEVICE_MEM_WINDOW_TYPE_2B)))
		skip("the device has no memory windows of type 2");
}

struct region *bindable_region(struct ibv_pd *pd, unsigned int access)
{
	return region_create(pd, REGION_PAGES * page_size(), IBV_ACCESS_MW_BIND | access);
}

static int destroy_mw(void *mw)
{
	return ibv_dealloc_mw(mw);
}

static void window_refresh_view(struct window *window)
{
	window->keys = (struct ibv_mr){ .lkey = window->mw->rkey, .rkey = window->mw->rkey };
	window->view = *window->region;
	window->view.mr = &window->keys;
	if (window->access & IBV_ACCESS_ZERO_BASED)
		window->view.base = -window->offset;
}

/* It is to cover parts of three pages of @region, with every right. */
struct window *window_create(struct pair pair, struct region *region, struct ibv_pd *pd,
			     enum ibv_mw_type type)
{
	struct window *window = zalloc(1, sizeof(*window));

	window->mw = check_ptr(ibv_alloc_mw(pd, type));
	defer(destroy_mw, window->mw, "window");
	window->pair = pair;
	window->region = region;
	window->offset = page_size() - 5 * ATOMIC_SIZE;
	window->length = page_size() + 12 * ATOMIC_SIZE;
	window->access = rig_full_access(pair.to->rig) & ~IBV_ACCESS_LOCAL_WRITE;
	window->send_flags = IBV_SEND_SIGNALED;
	window->wr_id = random_u64();
	window_refresh_view(window);
	return window;
}

/* On a new pair and a new region, which has no remote rights of its own. */
struct window *window_unbound(struct rig *rig, enum ibv_mw_type type)
{
	require_windows(rig, type);
	return window_create(pair_open(rig, NULL), bindable_region(rig->pd, IBV_ACCESS_LOCAL_WRITE),
			     rig->pd, type);
}

struct window *window_open(struct rig *rig, enum ibv_mw_type type)
{
	struct window *window = window_unbound(rig, type);

	window_bind(window);
	return window;
}

/* Type 1 has a verb of its own, which chooses the key.  Type 2 leaves that to the program. */
int window_post_bind(struct window *window)
{
	struct ibv_qp *qp = window->pair.to->qp;
	struct ibv_mw *mw = window->mw;
	struct ibv_mw_bind bind = {
		.wr_id = ++window->wr_id,
		.send_flags = window->send_flags,
		.bind_info.mr = window->region->mr,
		.bind_info.addr = window->region->base + window->offset,
		.bind_info.length = window->length,
		.bind_info.mw_access_flags = window->access,
	};
	struct ibv_send_wr *bad, wr = {
		.wr_id = bind.wr_id,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = bind.send_flags,
		.bind_mw = { mw, mw->rkey ^ random_between(1, UINT8_MAX), bind.bind_info },
	};
	int err;

	if (mw->type == IBV_MW_TYPE_1) {
		err = ibv_bind_mw(qp, mw, &bind);
	} else {
		err = ibv_post_send(qp, &wr, &bad);
		if (!err)
			mw->rkey = wr.bind_mw.rkey;
	}
	window_refresh_view(window);
	return err;
}

void window_expect_done(const struct window *window, enum ibv_wc_opcode opcode)
{
	struct ibv_qp *qp = window->pair.to->qp;
	struct ibv_wc wc = cq_expect(qp->send_cq, window->wr_id, IBV_WC_SUCCESS);

	check_eq(wc.opcode, opcode);
	check_eq(wc.qp_num, qp->qp_num);
}

void window_bind(struct window *window)
{
	check_ok(window_post_bind(window));
	window_expect_done(window, IBV_WC_BIND_MW);
}

int window_post_invalidate(struct window *window, uint32_t key)
{
	struct ibv_send_wr *bad, wr = {
		.wr_id = ++window->wr_id,
		.opcode = IBV_WR_LOCAL_INV,
		.send_flags = window->send_flags,
		.invalidate_rkey = key,
	};

	return ibv_post_send(window->pair.to->qp, &wr, &bad);
}

void window_invalidate(struct window *window)
{
	check_ok(window_post_invalidate(window, window->mw->rkey));
	window_expect_done(window, IBV_WC_LOCAL_INV);
}

/* Only a window of type 1 can be bound while it is bound. */
void window_rebind(struct window *window)
{
	if (window->mw->type == IBV_MW_TYPE_2)
		window_invalidate(window);
	window_bind(window);
}

/* A message of the rig's opcode to @offset of the region, under the window's key. */
void window_message(struct message *msg, struct window *window, size_t offset, uint32_t length)
{
	enum ibv_wr_opcode opcode = window->pair.from->rig->opcode;

	if (opcode_is_atomic(opcode))
		length = ATOMIC_SIZE;
	message_init(msg, window->pair, opcode);
	segments_add(&msg->local, window->pair.from->buffer, 0, length);
	segments_add(&msg->remote, &window->view, offset, length);
}

/* Show that the whole window carries data, up to its last byte. */
void window_exercise(struct window *window)
{
	struct message msg;

	window_message(&msg, window, window->offset, window->length);
	transfer(&msg, 1);
	window_message(&msg, window, window->offset + window->length - ATOMIC_SIZE, ATOMIC_SIZE);
	transfer(&msg, 1);
}

/* A word at @offset of the region cannot be reached.  This leaves the pair in the error state. */
void window_expect_denied(struct window *window, size_t offset)
{
	struct message msg;

	window_message(&msg, window, offset, ATOMIC_SIZE);
	messages_post(&msg, 1);
	cq_expect(window->pair.from->qp->send_cq, msg.wr.wr_id, IBV_WC_REM_ACCESS_ERR);
	region_verify(window->region);
	pair_verify(window->pair);
}
