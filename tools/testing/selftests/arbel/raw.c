// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>
#include <unistd.h>

#include "raw.h"

#define CQE_SIZE 32
/* The stride of a work queue whose requests have one segment. */
#define WQE_SIZE 64

#define RECORD_CQ_CONSUMER 1

const char *const kind_names[KINDS] = { "CQ", "QP", "SRQ" };

static int raw_close(void *object)
{
	struct raw_context *context = object;

	if (close(context->async_fd))
		return -1;
	return close(context->fd);
}

/* The objects of a raw context are left for the kernel to destroy when it is closed. */
struct raw_context *raw_open(const struct rig *rig)
{
	struct raw_context *context = zalloc(1, sizeof(*context));
	struct ib_uverbs_get_context request = {};
	struct ib_uverbs_get_context_resp reply;
	struct queue cq;

	require_driver(rig, "weft_arbel");
	context->fd = uverbs_open(rig);
	check_ok(plain_command(context->fd, IB_USER_VERBS_CMD_GET_CONTEXT,
			       (struct parts){ CORE(request) },
			       (struct parts){ CORE(reply), DRIVER(context->info) }));
	context->async_fd = reply.async_fd;
	defer(raw_close, context, "raw context");

	context->records = context->info.uarc_size / RECORD_SIZE;
	context->table = map_pages(context->info.uarc_size);
	context->pd = raw_pd_create(context);

	context->next_record = context->records - RECORDS_PER_PAGE;
	cq = queue_describe(context, KIND_CQ);
	check_ok(queue_create(&cq));
	context->cq_handle = cq.handle;
	context->next_record = 0;
	return context;
}

struct raw_pd raw_pd_create(struct raw_context *context)
{
	struct ib_uverbs_alloc_pd request = {};
	struct ib_uverbs_alloc_pd_resp reply;
	struct mthca_alloc_pd_resp driver;

	check_ok(plain_command(context->fd, IB_USER_VERBS_CMD_ALLOC_PD,
			       (struct parts){ CORE(request) },
			       (struct parts){ CORE(reply), DRIVER(driver) }));
	check_eq(driver.reserved, 0);
	return (struct raw_pd){ reply.pd_handle, driver.pdn };
}

/* Like the oldest providers, this passes no driver data. */
struct raw_mr raw_mr_create(struct raw_context *context, struct raw_pd pd, size_t length,
			    uint64_t iova, unsigned int access)
{
	struct ib_uverbs_reg_mr_resp reply;
	struct ib_uverbs_reg_mr request = {
		.start = (uintptr_t)map_pages(length),
		.length = length,
		.hca_va = iova,
		.pd_handle = pd.handle,
		.access_flags = access,
	};

	check_ok(plain_command(context->fd, IB_USER_VERBS_CMD_REG_MR,
			       (struct parts){ CORE(request) }, (struct parts){ CORE(reply) }));
	return (struct raw_mr){ reply.mr_handle, reply.lkey };
}

int raw_mr_destroy(struct raw_context *context, struct raw_mr mr)
{
	struct ib_uverbs_dereg_mr request = { .mr_handle = mr.handle };

	return plain_command(context->fd, IB_USER_VERBS_CMD_DEREG_MR,
			     (struct parts){ CORE(request) }, (struct parts){});
}

int raw_mr_set_access(struct raw_context *context, struct raw_mr mr, unsigned int access)
{
	struct ib_uverbs_rereg_mr_resp reply;
	struct ib_uverbs_rereg_mr request = {
		.mr_handle = mr.handle,
		.flags = IBV_REREG_MR_CHANGE_ACCESS,
		.access_flags = access,
	};

	return plain_command(context->fd, IB_USER_VERBS_CMD_REREG_MR,
			     (struct parts){ CORE(request) }, (struct parts){ CORE(reply) });
}

struct record raw_record(const struct raw_context *context, uint32_t index)
{
	uint8_t *page = context->table + index / RECORDS_PER_PAGE * DOORBELL_PAGE_SIZE;

	return (struct record){ index, (uintptr_t)page };
}

int queue_records(const struct queue *queue)
{
	return queue->kind == KIND_SRQ ? 1 : 2;
}

struct queue queue_describe(struct raw_context *context, enum kind kind)
{
	struct queue queue = { .context = context, .kind = kind, .pd = context->pd };

	queue.buffer = raw_mr_create(context, queue.pd, QUEUE_BYTES, 0, IBV_ACCESS_LOCAL_WRITE);
	for (int i = 0; i < queue_records(&queue); i++)
		queue.record[i] = raw_record(context, context->next_record++);
	return queue;
}

/* The device reads a record only if its second word says whose it is. */
static void label_record(struct record record, uint32_t type, uint32_t queue_number)
{
	uint32_t *words = (uint32_t *)(record.page + record.index % RECORDS_PER_PAGE * RECORD_SIZE);

	words[1] = htobe32(queue_number << 8 | type << 5);
}

static int create_cq(struct queue *queue)
{
	struct ib_uverbs_create_cq request = {
		.cqe = QUEUE_BYTES / CQE_SIZE - 1,
		.comp_channel = -1,
	};
	struct mthca_create_cq driver = {
		.lkey = queue->buffer.lkey,
		.pdn = queue->pd.number,
		.arm_db_page = queue->record[0].page,
		.arm_db_index = queue->record[0].index,
		.set_db_page = queue->record[1].page,
		.set_db_index = queue->record[1].index,
	};
	struct ib_uverbs_create_cq_resp reply = {};
	struct mthca_create_cq_resp driver_reply = {};
	int err =
		flawed_command(queue->context->fd, IB_USER_VERBS_CMD_CREATE_CQ,
			       (struct parts){ CORE(request), DRIVER(driver) },
			       (struct parts){ CORE(reply), DRIVER(driver_reply) }, &queue->flaws);

	check(err || reply.cqe == request.cqe);
	check_eq(driver_reply.reserved, 0);
	if (!err)
		label_record(queue->record[1], RECORD_CQ_CONSUMER, driver_reply.cqn);
	queue->handle = reply.cq_handle;
	return err;
}

static int create_qp(struct queue *queue)
{
	struct ib_uverbs_create_qp request = {
		.pd_handle = queue->pd.handle,
		.send_cq_handle = queue->context->cq_handle,
		.recv_cq_handle = queue->context->cq_handle,
		.max_send_wr = QUEUE_BYTES / WQE_SIZE / 2,
		.max_recv_wr = QUEUE_BYTES / WQE_SIZE / 2,
		.max_send_sge = 1,
		.max_recv_sge = 1,
		.qp_type = IBV_QPT_RC,
	};
	struct mthca_create_qp driver = {
		.lkey = queue->buffer.lkey,
		.sq_db_page = queue->record[0].page,
		.sq_db_index = queue->record[0].index,
		.rq_db_page = queue->record[1].page,
		.rq_db_index = queue->record[1].index,
	};
	struct ib_uverbs_create_qp_resp reply = {};
	int err = flawed_command(queue->context->fd, IB_USER_VERBS_CMD_CREATE_QP,
				 (struct parts){ CORE(request), DRIVER(driver) },
				 (struct parts){ CORE(reply) }, &queue->flaws);

	check(err || reply.max_send_wr == request.max_send_wr);
	queue->handle = reply.qp_handle;
	return err;
}

static int create_srq(struct queue *queue)
{
	struct ib_uverbs_create_srq request = {
		.pd_handle = queue->pd.handle,
		.max_wr = QUEUE_BYTES / WQE_SIZE - 1,
		.max_sge = 1,
	};
	struct mthca_create_srq driver = {
		.lkey = queue->buffer.lkey,
		.db_page = queue->record[0].page,
		.db_index = queue->record[0].index,
	};
	struct ib_uverbs_create_srq_resp reply = {};
	struct mthca_create_srq_resp driver_reply = {};
	int err =
		flawed_command(queue->context->fd, IB_USER_VERBS_CMD_CREATE_SRQ,
			       (struct parts){ CORE(request), DRIVER(driver) },
			       (struct parts){ CORE(reply), DRIVER(driver_reply) }, &queue->flaws);

	check(err || reply.max_wr == request.max_wr);
	check_eq(driver_reply.reserved, 0);
	queue->handle = reply.srq_handle;
	return err;
}

int queue_create(struct queue *queue)
{
	static int (*const create[KINDS])(struct queue *) = { create_cq, create_qp, create_srq };

	return create[queue->kind](queue);
}

int queue_resize(struct queue *cq, struct raw_mr buffer, size_t bytes)
{
	struct ib_uverbs_resize_cq request = {
		.cq_handle = cq->handle,
		.cqe = bytes / CQE_SIZE - 1,
	};
	struct mthca_resize_cq driver = { .lkey = buffer.lkey };
	struct ib_uverbs_resize_cq_resp reply;

	return flawed_command(cq->context->fd, IB_USER_VERBS_CMD_RESIZE_CQ,
			      (struct parts){ CORE(request), DRIVER(driver) },
			      (struct parts){ CORE(reply) }, &cq->flaws);
}

void queue_destroy(struct queue *queue)
{
	static const uint32_t opcodes[KINDS] = {
		IB_USER_VERBS_CMD_DESTROY_CQ,
		IB_USER_VERBS_CMD_DESTROY_QP,
		IB_USER_VERBS_CMD_DESTROY_SRQ,
	};

	check_ok(uverbs_destroy(queue->context->fd, opcodes[queue->kind], queue->handle));
}
