// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>
#include <unistd.h>

#include "fake.h"

#include <rdma/ib_user_ioctl_cmds.h>

#define CMB_PER_QUEUE (1 << 20)
#define DEVICE_SIZE (CMB_PER_QUEUE * (1 + FAKE_QPS * IONIC_SIDES))

/* Far apart, and up to the largest that there can be. */
#define QPN_STEP 0x249249

enum {
	SQ_TYPE = 6,
	RQ_TYPE,
	CQ_TYPE
};

struct fake fake;

/* Stands for the uverbs file: the doorbell page, and then controller memory. */
static int device_fd;
static uint8_t *device_memory;

void fake_reset(void)
{
	fake = (struct fake){};
	fake.device = (struct ionic_context_response){
		.doorbell_offset = 0x400,
		.version = 2,
		.qp_opcodes = IONIC_V1_OPCODES,
		.sq_qtype = SQ_TYPE,
		.rq_qtype = RQ_TYPE,
		.cq_qtype = CQ_TYPE,
		.max_stride_shift = 9,
		.max_spec_sges = 8,
		.pipes = 2,
	};
}

void unit_setup(uint64_t seed)
{
	random_seed(seed);
	fake_reset();
}

bool fake_open(void)
{
	static struct verbs_device device = { .ops = &verbs_provider_weft_ionic, .refcount = 1 };
	struct verbs_context *context;

	/* libibverbs closes it with the context. */
	device_fd = memfd_create("device", 0);
	check_ok(ftruncate(device_fd, DEVICE_SIZE));
	context = device.ops->alloc_context(&device.device, device_fd, NULL);
	if (!context)
		return false;

	/* Closing drops a reference. */
	device.refcount++;
	device_memory = mmap(NULL, DEVICE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, device_fd, 0);
	fake.context = &context->context;
	fake.pd = check_ptr(ibv_alloc_pd(fake.context));
	return true;
}

void fake_close(void)
{
	check_eq(fake.objects, 0);
	check_ok(ibv_dealloc_pd(fake.pd));
	check_ok(ibv_close_device(fake.context));
	munmap(device_memory, DEVICE_SIZE);
}

int(ibv_cmd_get_context)(struct verbs_context *context, struct ibv_get_context *request,
			 size_t request_size, struct ib_uverbs_get_context_resp *response,
			 size_t response_size)
{
	check_eq(response_size, sizeof(*response) + sizeof(fake.device));
	memcpy(response + 1, &fake.device, sizeof(fake.device));
	return 0;
}

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *request,
		     size_t request_size, struct ib_uverbs_alloc_pd_resp *response,
		     size_t response_size)
{
	return 0;
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	return 0;
}

static void *checked_ring(const struct ionic_user_ring *ring)
{
	check(ring->address && ring->address % page_size() == 0 && ring->size >= page_size());
	check_eq(ring->mask, BIT(ring->depth_shift) - 1);
	check_eq(ring->size, BIT(ring->depth_shift + ring->stride_shift));
	check(ring->stride_shift <= fake.device.max_stride_shift);
	return (void *)(uintptr_t)ring->address;
}

/* Returns the handle. */
static uint32_t create_cq(struct ibv_cq *owner, uint32_t entries,
			  const struct ionic_cq_request *request,
			  struct ionic_cq_response *response)
{
	uint32_t handle = 0;

	while (fake.cqs[handle][0].entries || fake.cqs[handle][1].entries)
		check(++handle < FAKE_CQS);
	for (int pipe = 0; pipe < fake.device.pipes; pipe++) {
		if (!(request->pipe_mask & BIT(pipe)))
			continue;
		check(request->rings[pipe].mask >= entries + IONIC_CQ_GRACE);
		fake.cqs[handle][pipe] = (struct fake_cq){
			.entries = checked_ring(&request->rings[pipe]),
			.mask = request->rings[pipe].mask,
			.owner = owner,
		};
		response->cqns[pipe] = handle * IONIC_MAX_PIPES + pipe;
		response->pipe_mask |= BIT(pipe);
	}
	fake.objects++;
	return handle;
}

static void destroy_cq(uint32_t handle)
{
	for (struct fake_wq *wq = fake.wqs[0]; wq < fake.wqs[FAKE_QPS]; wq++)
		check(wq->cq != &fake.cqs[handle][0] && wq->cq != &fake.cqs[handle][1]);
	memset(fake.cqs[handle], 0, sizeof(fake.cqs[0]));
	fake.objects--;
}

static void find_consumed(struct fake_cq *cq, struct ionic_pipe_cq *ring)
{
	while (ring->ring.memory != cq->entries)
		ring = ring->next;
	cq->consumed = &ring->consumed;
}

int ibv_cmd_create_cq(struct ibv_context *context, int entries, struct ibv_comp_channel *channel,
		      int vector, struct ibv_cq *cq, struct ibv_create_cq *core_request,
		      size_t request_size, struct ib_uverbs_create_cq_resp *core_response,
		      size_t response_size)
{
	cq->context = context;
	cq->handle =
		create_cq(cq, entries, (void *)(core_request + 1), (void *)(core_response + 1));
	for (int pipe = 0; pipe < IONIC_MAX_PIPES; pipe++)
		fake.cqs[cq->handle][pipe].consumed = &to_cq(cq)->rings[pipe].consumed;
	return 0;
}

static struct ib_uverbs_attr *attribute(struct ibv_command_buffer *command, uint16_t id)
{
	for (struct ib_uverbs_attr *attr = command->hdr.attrs; attr < command->next_attr; attr++)
		if (attr->attr_id == id)
			return attr;
	fail("the command lacks %#x", id);
}

static void *pointer(struct ibv_command_buffer *command, uint16_t id)
{
	return (void *)(uintptr_t)attribute(command, id)->data;
}

/* The provider's extensions of CQs come this way. */
int execute_ioctl(struct ibv_context *context, struct ibv_command_buffer *command)
{
	if (command->hdr.object_id != UVERBS_OBJECT_CQ)
		return ENOTTY;
	if (command->hdr.method_id == UVERBS_METHOD_CQ_DESTROY)
		destroy_cq(attribute(command, UVERBS_ATTR_DESTROY_CQ_HANDLE)->data);
	else
		attribute(command, UVERBS_ATTR_CREATE_CQ_HANDLE)->data =
			create_cq(pointer(command, UVERBS_ATTR_CREATE_CQ_USER_HANDLE), 1,
				  pointer(command, UVERBS_ATTR_UHW_IN),
				  pointer(command, UVERBS_ATTR_UHW_OUT));
	return 0;
}

int ibv_cmd_req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
	fake.events++;
	return 0;
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	destroy_cq(cq->handle);
	return 0;
}

struct fake_wq *fake_wq(struct ibv_qp *qp, enum ionic_side side)
{
	return &fake.wqs[qp->handle][side];
}

static uint8_t place(struct fake_wq *wq, uint8_t requested, __u64 *offset)
{
	uint8_t granted = wq->ring.size <= CMB_PER_QUEUE ? requested & fake.cmb : 0;

	wq->slots = checked_ring(&wq->ring);
	if (requested & IONIC_USE_EXPRESS)
		check(fake.device.express_strides << 6 & BIT(wq->ring.stride_shift));
	if (!(granted & IONIC_USE_CMB))
		return 0;

	*offset = CMB_PER_QUEUE * (1 + (wq - fake.wqs[0]));
	wq->slots = memset(device_memory + *offset, 0, wq->ring.size);
	wq->express = granted & IONIC_USE_EXPRESS;
	return granted | IONIC_USE_COMBINING;
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *verbs,
			 struct ibv_qp_init_attr_ex *attr, struct ibv_create_qp *core_request,
			 size_t request_size, struct ib_uverbs_create_qp_resp *core_response,
			 size_t response_size)
{
	struct ionic_qp_request *request = (void *)(core_request + 1);
	struct ionic_qp_response *response = (void *)(core_response + 1);
	uint8_t pipe = request->pipe_mask == 3 ? random_between(0, 1) : request->pipe_mask == 2;
	struct ibv_qp *qp = &verbs->qp;
	struct fake_wq *sq, *rq;

	*qp = (struct ibv_qp){
		.context = context,
		.send_cq = attr->send_cq,
		.recv_cq = attr->recv_cq,
		.qp_type = attr->qp_type,
	};
	while (fake_wq(qp, IONIC_SEND)->slots)
		check(++qp->handle < FAKE_QPS);
	qp->qp_num = FIELD_MAX(IONIC_CQE_QUEUE) - qp->handle * QPN_STEP;

	sq = fake_wq(qp, IONIC_SEND);
	rq = fake_wq(qp, IONIC_RECV);
	*sq = (struct fake_wq){ .ring = request->sq, .qtype = SQ_TYPE, .qpn = qp->qp_num };
	*rq = (struct fake_wq){ .ring = request->rq, .qtype = RQ_TYPE, .qpn = qp->qp_num };
	sq->spec_sges = request->sq_spec_sges;
	rq->spec_sges = request->rq_spec_sges;
	sq->cq = &fake.cqs[attr->send_cq->handle][pipe];
	rq->cq = &fake.cqs[attr->recv_cq->handle][pipe];
	find_consumed(sq->cq, to_cq(sq->cq->owner)->poll_first);
	find_consumed(rq->cq, to_cq(rq->cq->owner)->poll_first);

	response->qpn = qp->qp_num;
	response->pipe = pipe;
	response->sq_cmb = place(sq, request->sq_cmb, &response->sq_cmb_offset);
	response->rq_cmb = place(rq, request->rq_cmb, &response->rq_cmb_offset);
	if (fake.tamper)
		fake.tamper(response);
	fake.objects++;
	return 0;
}

int ibv_cmd_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
		      struct ibv_modify_qp *request, size_t request_size)
{
	for (int side = 0; side < IONIC_SIDES && attr->qp_state == IBV_QPS_RESET; side++) {
		struct fake_wq *wq = fake_wq(qp, side);

		wq->rung = wq->fetched = 0;
		if (wq->express)
			memset(wq->slots, 0, wq->ring.size);
	}
	return 0;
}

int ibv_cmd_modify_qp_ex(struct ibv_qp *qp, struct ibv_qp_attr *attr, int mask,
			 struct ibv_modify_qp_ex *request, size_t request_size,
			 struct ib_uverbs_ex_modify_qp_resp *response, size_t response_size)
{
	return ibv_cmd_modify_qp(qp, attr, mask, NULL, 0);
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	memset(fake.wqs[qp->handle], 0, sizeof(fake.wqs[0]));
	fake.objects--;
	return 0;
}

static void ring_cq(struct fake_cq *cq, uint32_t ring, uint32_t index)
{
	check(cq->entries && index <= cq->mask && ring <= IONIC_DB_RING_ARM_SOLICITED);
	if (ring != IONIC_DB_RING_INDEX) {
		check_eq(index, ++cq->arms[ring] & cq->mask);
		return;
	}
	check(index != (cq->doorbell_ci & cq->mask));
	__atomic_add_fetch(&cq->doorbell_ci, (index - cq->doorbell_ci) & cq->mask,
			   __ATOMIC_RELEASE);
	check((int32_t)(*cq->consumed - cq->doorbell_ci) >= 0);
	cq->doorbells++;
}

void fake_doorbell(void *address, uint64_t value)
{
	size_t offset = address - to_context(fake.context)->doorbell_page;
	size_t qtype = (offset - fake.device.doorbell_offset) / IONIC_DB_STRIDE;
	uint32_t number = FIELD_GET(IONIC_DB_QID, value);
	uint32_t index = FIELD_GET(IONIC_DB_INDEX, value);
	uint32_t handle = (FIELD_MAX(IONIC_CQE_QUEUE) - number) / QPN_STEP;
	struct fake_wq *wq = &fake.wqs[handle][qtype == RQ_TYPE];

	check(!(value & ~(IONIC_DB_QID | IONIC_DB_RING | IONIC_DB_INDEX)));
	if (qtype == CQ_TYPE) {
		check(number < FAKE_CQS * IONIC_MAX_PIPES);
		ring_cq(&fake.cqs[number / IONIC_MAX_PIPES][number % IONIC_MAX_PIPES],
			FIELD_GET(IONIC_DB_RING, value), index);
		return;
	}

	check(wq->qtype == qtype && wq->qpn == number && !wq->express);
	check(!(value & IONIC_DB_RING) && index <= wq->ring.mask);
	check(index != (wq->rung & wq->ring.mask));
	__atomic_add_fetch(&wq->rung, (index - wq->rung) & wq->ring.mask, __ATOMIC_RELEASE);
	wq->doorbells++;
}

struct ionic_wqe *fake_fetch(struct fake_wq *wq)
{
	uint8_t *slot = wq->slots + ((wq->fetched & wq->ring.mask) << wq->ring.stride_shift);
	__le64 *doorbell = (void *)(slot + BIT(wq->ring.stride_shift) - IONIC_EXPRESS_BYTES);

	if (wq->express ? !*doorbell : wq->fetched == __atomic_load_n(&wq->rung, __ATOMIC_ACQUIRE))
		return NULL;
	wq->fetched++;
	if (wq->express) {
		check_eq(le64toh(*doorbell), (uint64_t)wq->qtype << 48 | (uint64_t)wq->qpn << 24 |
						     0xb << 19 | (wq->fetched & wq->ring.mask));
		*doorbell = 0;
	}
	return (void *)slot;
}

bool fake_cq_has_room(const struct fake_cq *cq)
{
	return cq->produced - *cq->consumed < cq->mask;
}

void fake_write(struct fake_cq *cq, struct ionic_cqe cqe)
{
	struct ionic_cqe *slot = &cq->entries[cq->produced & cq->mask];
	uint32_t owner = be32toh(cqe.owner) & ~IONIC_CQE_COLOR;

	if (cq->produced - __atomic_load_n(&cq->doorbell_ci, __ATOMIC_ACQUIRE) >= cq->mask)
		fail("the CQ overflows, with %u entries unread", cq->produced - *cq->consumed);
	if (cq->produced++ / (cq->mask + 1) % 2 == 0)
		owner |= IONIC_CQE_COLOR;
	memcpy(slot, &cqe, offsetof(struct ionic_cqe, owner));
	__atomic_store_n(&slot->owner, htobe32(owner), __ATOMIC_RELEASE);
}

struct ionic_cqe fake_entry(const struct fake_wq *wq, enum ionic_cqe_type type, uint32_t place,
			    enum ionic_cqe_status status)
{
	__le64 index_time = htole64((place & wq->ring.mask) | IONIC_CQE_TIMESTAMP);
	struct ionic_cqe cqe = {
		.status_length = htobe32(status),
		.owner = htobe32(FIELD_PREP(IONIC_CQE_QUEUE, wq->qpn) |
				 FIELD_PREP(IONIC_CQE_TYPE, type) | (status ? IONIC_CQE_ERROR : 0)),
	};

	if (type == IONIC_CQE_RECEIVE)
		cqe.receive.index_time = index_time;
	else if (type == IONIC_CQE_LOCAL)
		cqe.send.index_time = index_time;
	else
		cqe.send.msn = htobe32(place & 0xffffff);
	return cqe;
}

void fake_complete(struct fake_wq *wq, enum ionic_cqe_type type, uint32_t place,
		   enum ionic_cqe_status status)
{
	fake_write(wq->cq, fake_entry(wq, type, place, status));
}

void qp_move(struct ibv_qp *qp, enum ibv_qp_state state)
{
	check_ok(ibv_modify_qp(qp, &(struct ibv_qp_attr){ .qp_state = state }, IBV_QP_STATE));
}

struct ibv_qp *qp_open(struct ibv_pd *pd, enum ibv_qp_type type, struct ibv_cq *send_cq,
		       struct ibv_cq *recv_cq, struct ibv_qp_cap *cap)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = type,
		.send_cq = send_cq,
		.recv_cq = recv_cq,
		.cap = *cap,
		.sq_sig_all = fake.signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(fake.context, &attr);

	if (!qp)
		return NULL;
	check(attr.cap.max_send_wr >= cap->max_send_wr && attr.cap.max_recv_wr >= cap->max_recv_wr);
	check(attr.cap.max_send_sge >= cap->max_send_sge);
	check(attr.cap.max_recv_sge >= cap->max_recv_sge);
	check(attr.cap.max_inline_data >= cap->max_inline_data);
	check(qp->send_cq == send_cq && attr.send_cq == send_cq);
	check(fake_wq(qp, IONIC_SEND)->cq->owner == send_cq);
	*cap = attr.cap;
	qp_move(qp, IBV_QPS_RTS);
	return qp;
}
