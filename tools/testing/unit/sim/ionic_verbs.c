// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <asm/byteorder.h>
#include <netinet/in.h>

#include "ionic_host.h"
#include "ionic_verbs.h"

#define FIRST_FREE BIT(20)
#define READS_SHIFT 2

struct toy toy;

/* From the adapter to itself */
static const struct {
	struct ethhdr eth;
	struct roce_ipv4 ip;
	struct roce_udp udp;
} __packed template = {
	.eth = { { 0x02, 0x1d, 0xd8, 0, 0, 1 },
		 { 0x02, 0x1d, 0xd8, 0, 0, 1 },
		 __cpu_to_be16(ETH_P_IP) },
	.ip = { .version_len = 0x45,
		.ttl = 64,
		.protocol = IPPROTO_UDP,
		.source = { 192, 0, 2, 1 },
		.dest = { 192, 0, 2, 1 } },
	.udp.dest = __cpu_to_be16(ROCE_UDP_PORT),
};
static_assert(sizeof(template) == TOY_TEMPLATE_LEN);

void toy_wait_idle(void)
{
	run_for(100 * NSEC_PER_MSEC);
}

void *toy_alloc(size_t size)
{
	u64 address = toy.next_free;

	toy.next_free += ALIGN(size, PAGE);
	EXPECT_OP(toy.next_free, <=, RAM_SIZE);
	return machine.ram + address;
}

struct toy_ring toy_ring(enum rdma_qtype qtype, u32 number, u32 page, u8 depth_shift,
			 u8 stride_shift)
{
	return (struct toy_ring){
		.memory = toy_alloc(BIT(depth_shift + stride_shift)),
		.qtype = qtype,
		.number = number,
		.doorbell_page = page,
		.depth_shift = depth_shift,
		.stride_shift = stride_shift,
	};
}

enum ionic_status toy_bootstrap(u8 opcode, const struct toy_ring *ring, u32 parent)
{
	struct ionic_cmd_rdma_queue queue = {
		.opcode = opcode,
		.version_id = htole32(ring->number),
		.parent = htole32(parent),
		.log_depth = ring->depth_shift,
		.log_stride = ring->stride_shift,
		.ring = htole64(bus(ring->memory)),
	};

	return host_command((union ionic_cmd){ .rdma_queue = queue }).status;
}

/* The admin queue is short, so that commands of two slots come to wrap around it. */
void toy_start(const char *model)
{
	host_start(model);
	toy = (struct toy){ .next_key = 0x155, .next_free = FIRST_FREE };
	ionic_rdma_identify(container_of(machine.pci, struct ionic, pci), &toy.identity);

	for (u32 i = 0; i < ARRAY_SIZE(toy.eqs); i++) {
		toy.eqs[i] = toy_ring(RDMA_QTYPE_EQ, i, KERNEL, 10, IONIC_EQE_SHIFT);
		EXPECT(!toy_bootstrap(IONIC_CMD_RDMA_CREATE_EQ, &toy.eqs[i], i));
	}
	toy.admin_cq =
		toy_ring(RDMA_QTYPE_CQ, le32toh(toy.identity.cq.base), KERNEL, 2, IONIC_CQE_SHIFT);
	toy.admin = toy_ring(RDMA_QTYPE_AQ, le32toh(toy.identity.aq.base), KERNEL, 3,
			     IONIC_ADMIN_SLOT_SHIFT);
	EXPECT(!toy_bootstrap(IONIC_CMD_RDMA_CREATE_CQ, &toy.admin_cq, 2));
	EXPECT(!toy_bootstrap(IONIC_CMD_RDMA_CREATE_ADMINQ, &toy.admin, toy.admin_cq.number));
}

static u16 index_of(const struct toy_ring *ring)
{
	return ring->position % BIT(ring->depth_shift);
}

static void *slot_of(const struct toy_ring *ring)
{
	return ring->memory + (index_of(ring) << ring->stride_shift);
}

void toy_doorbell(const struct toy_ring *ring, u32 which, u16 index)
{
	host_doorbell(ring->doorbell_page, ring->qtype,
		      FIELD_PREP(IONIC_DB_QID, ring->number) | FIELD_PREP(IONIC_DB_RING, which) |
			      index);
}

void toy_post(struct toy_ring *queue)
{
	toy_doorbell(queue, IONIC_DB_RING_INDEX, index_of(queue));
	toy_wait_idle();
}

static const void *next_entry(struct toy_ring *ring)
{
	const u8 *entry = slot_of(ring);

	if ((entry[BIT(ring->stride_shift) - 1] ^ ring->position >> ring->depth_shift) % 2 == 0)
		return NULL;
	ring->position++;
	return entry;
}

const struct ionic_cqe *toy_poll(struct toy_ring *cq)
{
	return next_entry(cq);
}

const __be32 *toy_event(unsigned int eqn)
{
	return next_entry(&toy.eqs[eqn]);
}

void toy_expect_event(unsigned int eqn, enum ionic_eqe_type type, u8 code, u32 queue)
{
	const __be32 *eqe = toy_event(eqn);

	EXPECT(eqe);
	EXPECT_EQ(be32_get(*eqe, IONIC_EQE_TYPE), type);
	EXPECT_EQ(be32_get(*eqe, IONIC_EQE_CODE), code);
	EXPECT_EQ(be32_get(*eqe, IONIC_EQE_QUEUE), queue);
}

static u32 status_of(const struct ionic_cqe *cqe)
{
	return be32toh(cqe->owner) & IONIC_CQE_ERROR ? be32toh(cqe->status_length) : 0;
}

const struct ionic_cqe *toy_expect(struct toy_qp *qp, enum ionic_cqe_type type,
				   enum ionic_cqe_status status)
{
	const struct ionic_cqe *cqe = toy_poll(&qp->cq);

	EXPECT(cqe);
	EXPECT_EQ(be32_get(cqe->owner, IONIC_CQE_QUEUE), qp->sq.number);
	EXPECT_EQ(status_of(cqe), status);
	EXPECT_EQ(be32_get(cqe->owner, IONIC_CQE_TYPE), type);
	toy_post(&qp->cq);
	return cqe;
}

void toy_admin_post(u8 opcode, const void *body, u16 len)
{
	struct ionic_admin_header header = { .opcode = opcode, .length = htole16(len) };
	u8 slots[2][BIT(IONIC_ADMIN_SLOT_SHIFT)];

	random_fill(slots, sizeof(slots));
	memcpy(slots, &header, sizeof(header));
	memcpy((u8 *)slots + sizeof(header), body, len);
	for (u32 i = 0; i < DIV_ROUND_UP(sizeof(header) + len, sizeof(*slots)); i++) {
		memcpy(slot_of(&toy.admin), slots[i], sizeof(*slots));
		toy.admin.position++;
	}
}

enum ionic_admin_status toy_admin(u8 opcode, const void *body, u16 len)
{
	u16 index = index_of(&toy.admin);
	const struct ionic_cqe *cqe;

	toy_admin_post(opcode, body, len);
	toy_post(&toy.admin);
	cqe = toy_poll(&toy.admin_cq);
	EXPECT(cqe);
	EXPECT_EQ(be16toh(cqe->admin.index), index);
	toy_post(&toy.admin_cq);
	return status_of(cqe);
}

enum ionic_admin_status toy_destroy(u8 opcode, u32 number)
{
	struct ionic_admin_destroy body = { htole32(number) };

	return toy_admin(opcode, &body, sizeof(body));
}

static struct ionic_admin_pages one_page(const void *memory)
{
	return (struct ionic_admin_pages){ IONIC_NO_TABLE, htole32(1), htole64(bus(memory)) };
}

static struct ionic_admin_shape shape_of(const struct toy_ring *ring)
{
	return (struct ionic_admin_shape){ .depth_shift = ring->depth_shift,
					   .stride_shift = ring->stride_shift };
}

/* Completions go to the second EQ of their pipe. */
struct ionic_admin_create_cq toy_cq_command(const struct toy_ring *cq)
{
	u8 shift = toy.identity.udma_shift;

	return (struct ionic_admin_create_cq){
		.eq = htole32(2 + (shift && cq->number & BIT(shift))),
		.shape = shape_of(cq),
		.cqn = htole32(cq->number),
		.pages = one_page(cq->memory),
		.doorbell_page = htole16(cq->doorbell_page),
	};
}

static __le64 new_template(void)
{
	return htole64(bus(memcpy(toy_alloc(sizeof(template)), &template, sizeof(template))));
}

struct ionic_admin_create_ah toy_ah_command(u32 number)
{
	return (struct ionic_admin_create_ah){
		.template = new_template(),
		.length = htole32(sizeof(template)),
		.pd = htole32(TOY_PD),
		.ah = htole32(number),
	};
}

struct ionic_admin_create_mr toy_mr_command(void *memory, u64 len, u16 flags)
{
	struct ionic_admin_create_mr body = {
		.pd = htole32(TOY_PD),
		.key = htole32(toy.next_key += 0x101),
		.flags = htole16(flags),
	};

	if (memory) {
		body.iova = htole64(bus(memory));
		body.length = htole64(len);
		body.pages = one_page(memory);
	}
	return body;
}

u32 toy_mr(void *memory, u64 len, u16 flags)
{
	struct ionic_admin_create_mr body = toy_mr_command(memory, len, flags);

	EXPECT(!TOY_ADMIN(CREATE_MR, body));
	return le32toh(body.key);
}

static struct ionic_admin_queue queue_of(const struct toy_qp *qp, const struct toy_ring *ring)
{
	return (struct ionic_admin_queue){ htole32(qp->cq.number), shape_of(ring),
					   one_page(ring->memory) };
}

void toy_qp_plan(struct toy_qp *qp, u32 qpn, enum ionic_qp_type type, u32 page, u32 flags)
{
	struct ionic_admin_create_cq cq;

	qp->sq = toy_ring(RDMA_QTYPE_SQ, qpn, page, TOY_DEPTH_SHIFT, TOY_STRIDE_SHIFT);
	qp->rq = toy_ring(RDMA_QTYPE_RQ, qpn, page, TOY_DEPTH_SHIFT, TOY_STRIDE_SHIFT);
	qp->cq = toy_ring(RDMA_QTYPE_CQ, toy.admin_cq.number + qpn, page, TOY_DEPTH_SHIFT,
			  IONIC_CQE_SHIFT);
	cq = toy_cq_command(&qp->cq);
	EXPECT(!TOY_ADMIN(CREATE_CQ, cq));

	qp->create = (struct ionic_admin_create_qp){
		.pd = htole32(TOY_PD),
		.flags = htobe32(flags),
		.sq = queue_of(qp, &qp->sq),
		.rq = queue_of(qp, &qp->rq),
		.qpn = htole32(qpn),
		.doorbell_page = htole16(page),
		.type = type,
	};
}

void toy_qp_create(struct toy_qp *qp, u32 qpn, enum ionic_qp_type type, u32 page, u32 flags)
{
	toy_qp_plan(qp, qpn, type, page, flags);
	EXPECT(!TOY_ADMIN(CREATE_QP, qp->create));
}

/* An RC QP's address handle has the QP's number. */
struct ionic_admin_modify_qp toy_modify_command(const struct toy_qp *qp, enum ionic_qp_state to,
						u32 mask, u32 peer)
{
	return (struct ionic_admin_modify_qp){
		.mask = htobe32(mask),
		.flags = htobe16(IONIC_QP_RIGHTS | IONIC_QP_NOTIFY_DRAINED),
		.qkey_or_peer = htole32(peer),
		.mtu_shift = 10,
		.retries = FIELD_PREP(IONIC_RETRIES_RNR, TP_RNR_FOREVER) | 1,
		.rnr_timer = 20,
		.timeout = 10,
		.responder_shift = READS_SHIFT,
		.initiator_shift = READS_SHIFT,
		.ah = htole32(FIELD_PREP(IONIC_MODIFY_TEMPLATE_LENGTH, sizeof(template)) |
			      qp->sq.number),
		.states = to,
		.template = to == IONIC_QP_RTR ? new_template() : 0,
		.qpn = htole32(qp->sq.number),
	};
}

enum ionic_admin_status toy_modify(const struct toy_qp *qp, enum ionic_qp_state to, u32 mask,
				   u32 peer)
{
	struct ionic_admin_modify_qp body = toy_modify_command(qp, to, mask, peer);

	return TOY_ADMIN(MODIFY_QP, body);
}

void toy_connect(struct toy_qp *qp, const struct toy_qp *peer)
{
	EXPECT(!toy_modify(qp, IONIC_QP_RESET, MASK_STATE, 0));
	qp->sq.position = 0;
	qp->rq.position = 0;
	while (toy_poll(&qp->cq))
		toy_post(&qp->cq);

	EXPECT(!toy_modify(qp, IONIC_QP_INIT, MASK_INIT, 0));
	EXPECT(!toy_modify(qp, IONIC_QP_RTR, MASK_RTR, peer->sq.number));
	EXPECT(!toy_modify(qp, IONIC_QP_RTS, MASK_RTS, 0));
}

struct ionic_wqe *toy_wqe(struct toy_ring *queue, enum ionic_v1_opcode opcode, u16 flags)
{
	static const u8 version_2[] = { 0x20, 0xa0, 0x60, 2, 0x21, 0x61, 4, 5, 6, 7, 8 };
	struct ionic_wqe *wqe = memset(slot_of(queue), 0, BIT(queue->stride_shift));

	wqe->index = htole64(index_of(queue));
	wqe->opcode = toy.identity.version < 2 ? opcode : version_2[opcode];
	wqe->flags = htobe16(flags);
	queue->position++;
	return wqe;
}

/* The WQE's flags say whether it has a table of lengths. */
void toy_add_sge(struct ionic_wqe *wqe, bool receive, u64 address, u32 len, u32 key)
{
	u16 table = be16toh(wqe->flags) & (IONIC_WQE_LENGTHS32 | IONIC_WQE_LENGTHS16);
	struct ionic_sge *list = (void *)((u8 *)wqe + IONIC_WQE_PAYLOAD_OFFSET);
	__be32 *total = receive ? &wqe->capacity : &wqe->transfer.length;

	if (table == IONIC_WQE_LENGTHS32)
		wqe->transfer.payload.lengths32[wqe->sge_count] = htobe32(len);
	if (table == IONIC_WQE_LENGTHS16)
		wqe->transfer.payload.lengths16[wqe->sge_count] = htobe16(len);
	list[(table ? IONIC_PLAIN_SGES : 0) + wqe->sge_count++] =
		(struct ionic_sge){ htobe64(address), htobe32(len), htobe32(key) };
	*total = htobe32(be32toh(*total) + len);
}

void toy_receive(struct toy_qp *qp, void *memory, u32 len, u32 key)
{
	toy_add_sge(toy_wqe(&qp->rq, 0, 0), true, bus(memory), len, key);
	toy_post(&qp->rq);
}

/* Reads a counter by its name: a QP's, or with NULL the device's. */
u64 toy_counter(const struct toy_qp *qp, const char *name)
{
	static const u8 sizes[] = { 0, 1, 2, 4, 8, 2, 4, 8 };
	struct ionic_stat_name *stat = toy_alloc(PAGE);
	const u8 *values = toy_alloc(PAGE);
	struct ionic_admin_stats body = { .answer = htole64(bus(stat)),
					  .length = htole32(PAGE),
					  .qpn = htole32(qp ? qp->sq.number : 0) };
	u64 value = 0;
	u32 format;

	EXPECT(!(qp ? TOY_ADMIN(QP_STAT_NAMES, body) : TOY_ADMIN(STAT_NAMES, body)));
	body.answer = htole64(bus(values));
	EXPECT(!(qp ? TOY_ADMIN(QP_STAT_VALUES, body) : TOY_ADMIN(STAT_VALUES, body)));

	for (; strcmp(stat->text, name); stat++)
		EXPECT(stat->place);
	format = be32_get(stat->place, IONIC_STAT_FORMAT);
	values += be32_get(stat->place, IONIC_STAT_OFFSET);
	for (int i = 0; i < sizes[format]; i++)
		value = value << 8 | values[format >= IONIC_STAT_BE16 ? i : sizes[format] - 1 - i];
	return value;
}
