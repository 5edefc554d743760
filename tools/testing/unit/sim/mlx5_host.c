// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "mlx5_host.h"

#define COMMAND_QUEUE PAGE_SIZE
#define MAILBOXES (2 * PAGE_SIZE)
#define MAILBOX_STRIDE 1024
#define IN_BLOCKS (sizeof(cx.in) / MLX5_CMD_DATA_BLOCK_SIZE)
#define FIRST_FREE (4 * PAGE_SIZE)
#define LOG_RING_LEN 8
#define TOKEN 7

struct mlx5_host cx;

u64 cx_alloc(size_t len)
{
	cx.allocated += ALIGN(len, PAGE_SIZE);
	return cx.allocated - ALIGN(len, PAGE_SIZE);
}

void *cx_begin(u16 opcode, u16 uid, u32 number)
{
	memset(cx.in, 0, sizeof(cx.in));
	MLX5_SET(destroy_qp_in, cx.in, opcode, opcode);
	MLX5_SET(destroy_qp_in, cx.in, uid, uid);
	MLX5_SET(destroy_qp_in, cx.in, qpn, number);
	return cx.in;
}

static struct mlx5_cmd_prot_block *mailbox(unsigned int index, u32 number)
{
	u64 address = MAILBOXES + index * MAILBOX_STRIDE;
	struct mlx5_cmd_prot_block *block = (void *)(machine.ram + address);

	block->next = htobe64(address + MAILBOX_STRIDE);
	block->block_num = htobe32(number);
	block->token = TOKEN;
	return block;
}

u8 cx_run(void)
{
	struct mlx5_cmd_layout *slot = (void *)(machine.ram + COMMAND_QUEUE);
	const struct mlx5_cmd_prot_block *output = mailbox(IN_BLOCKS, 0);

	*slot = (struct mlx5_cmd_layout){
		.type = MLX5_PCI_CMD_XPORT,
		.inlen = htobe32(sizeof(cx.in)),
		.in_ptr = htobe64(MAILBOXES),
		.outlen = htobe32(sizeof(cx.out)),
		.out_ptr = htobe64(MAILBOXES + IN_BLOCKS * MAILBOX_STRIDE),
		.token = TOKEN,
		.status_own = 1,
	};
	memcpy(slot->in, cx.in, sizeof(slot->in));
	for (size_t i = 0, done = sizeof(slot->in); i < IN_BLOCKS;
	     i++, done += sizeof(output->data))
		memcpy(mailbox(i, i)->data, cx.in + done,
		       min(sizeof(cx.in) - done, sizeof(output->data)));

	mmio_write(0, offsetof(struct mlx5_init_seg, cmd_dbell), htobe32(BIT(0)));
	EXPECT_EQ(slot->status_own, 0);
	memcpy(mempcpy(cx.out, slot->out, sizeof(slot->out)), output->data,
	       sizeof(cx.out) - sizeof(slot->out));
	return MLX5_GET(destroy_qp_out, cx.out, status);
}

u32 cx_make(void)
{
	EXPECT_EQ(cx_run(), MLX5_CMD_STAT_OK);
	return MLX5_GET(create_qp_out, cx.out, qpn);
}

static void list_pages(void *list, u64 address, size_t len, u64 flags)
{
	for (size_t i = 0; i < DIV_ROUND_UP(len, PAGE_SIZE); i++)
		((__be64 *)list)[i] = htobe64((address + i * PAGE_SIZE) | flags);
}

static struct host_queue alloc_queue(void *list, size_t len)
{
	struct host_queue queue = { .dbrec = cx_alloc(sizeof(u64)) };

	queue.buffer = cx_alloc(len);
	list_pages(list, queue.buffer, len, 0);
	return queue;
}

/* Every byte says "not yet written" on the first lap. */
static struct host_queue alloc_ring(void *list)
{
	struct host_queue ring = alloc_queue(list, sizeof(struct mlx5_eqe) << LOG_RING_LEN);

	memset(machine.ram + ring.buffer, UINT8_MAX, sizeof(struct mlx5_eqe) << LOG_RING_LEN);
	return ring;
}

void cx_enable(const char *model)
{
	machine_start(model);
	cx = (struct mlx5_host){ container_of(machine.pci, struct hca, pci),
				 .allocated = FIRST_FREE };
	mmio_write(0, offsetof(struct mlx5_init_seg, cmdq_addr_h), 0);
	mmio_write(0, offsetof(struct mlx5_init_seg, cmdq_addr_l_sz), htobe32(COMMAND_QUEUE));

	cx_begin(MLX5_CMD_OP_ENABLE_HCA, 0, 0);
	cx_make();
	cx_begin(MLX5_CMD_OP_SET_ISSI, 0, 1);
	cx_make();
	cx_begin(MLX5_CMD_OP_MANAGE_PAGES, 0, 0);
	MLX5_SET(manage_pages_in, cx.in, op_mod, MLX5_MANAGE_PAGES_IN_OP_MOD_ALLOCATION_SUCCESS);
	MLX5_SET(manage_pages_in, cx.in, input_num_entries, MAX_FIRMWARE_PAGES);
	alloc_queue(MLX5_ADDR_OF(manage_pages_in, cx.in, pas), MAX_FIRMWARE_PAGES * PAGE_SIZE);
	cx_make();
}

static void create_rings(void)
{
	cx_begin(MLX5_CMD_OP_CREATE_EQ, MLX5_SHARED_RESOURCE_UID, 0);
	cx.eq = alloc_ring(MLX5_ADDR_OF(create_eq_in, cx.in, pas));
	MLX5_SET(create_eq_in, cx.in, eq_context_entry.log_eq_size, LOG_RING_LEN);
	MLX5_SET(create_eq_in, cx.in, eq_context_entry.uar_page, cx.uar);
	MLX5_SET64(create_eq_in, cx.in, event_bitmask[0], ~BIT_ULL(MLX5_EVENT_TYPE_CMD));
	cx.eq.number = cx_make();

	cx_begin(MLX5_CMD_OP_CREATE_CQ, 0, 0);
	cx.cq = alloc_ring(MLX5_ADDR_OF(create_cq_in, cx.in, pas));
	MLX5_SET(create_cq_in, cx.in, cq_context.log_cq_size, LOG_RING_LEN);
	MLX5_SET(create_cq_in, cx.in, cq_context.uar_page, cx.uar);
	MLX5_SET(create_cq_in, cx.in, cq_context.c_eqn_or_apu_element, cx.eq.number);
	MLX5_SET64(create_cq_in, cx.in, cq_context.dbr_addr, cx.cq.dbrec);
	cx.cq.number = cx_make();
}

static void *begin_mkey(u8 mode)
{
	void *context = MLX5_ADDR_OF(create_mkey_in, cx_begin(MLX5_CMD_OP_CREATE_MKEY, 0, 0),
				     memory_key_mkey_entry);

	MLX5_SET(mkc, context, access_mode_1_0, mode);
	MLX5_SET(mkc, context, pd, cx.pd);
	MLX5_SET(mkc, context, qpn, MKEY_ANY_QP);
	MLX5_SET(mkc, context, lr, 1);
	MLX5_SET(mkc, context, lw, 1);
	return context;
}

u32 cx_create_region(bool pages)
{
	void *context = begin_mkey(MLX5_MKC_ACCESS_MODE_MTT);
	u32 octwords = DATA_LEN / PAGE_SIZE / 2;

	MLX5_SET(mkc, context, rr, 1);
	MLX5_SET(mkc, context, rw, 1);
	MLX5_SET(mkc, context, a, 1);
	MLX5_SET(mkc, context, umr_en, 1);
	MLX5_SET64(mkc, context, start_addr, DATA_VA);
	MLX5_SET64(mkc, context, len, DATA_LEN);
	MLX5_SET(mkc, context, log_page_size, MLX5_ADAPTER_PAGE_SHIFT);
	MLX5_SET(mkc, context, translations_octword_size, octwords);
	MLX5_SET(create_mkey_in, cx.in, translations_octword_actual_size, pages ? octwords : 0);
	list_pages(MLX5_ADDR_OF(create_mkey_in, cx.in, klm_pas_mtt), cx.data, DATA_LEN, 0);
	return FIELD_PREP(MKEY_INDEX, cx_make());
}

void cx_start(const char *model)
{
	void *context;

	cx_enable(model);
	cx_begin(MLX5_CMD_OP_INIT_HCA, 0, 0);
	cx_make();
	cx_begin(MLX5_CMD_OP_ALLOC_UAR, MLX5_SHARED_RESOURCE_UID, 0);
	cx.uar = cx_make();
	cx_begin(MLX5_CMD_OP_ALLOC_PD, 0, 0);
	cx.pd = cx_make();
	cx_begin(MLX5_CMD_OP_ALLOC_XRCD, 0, 0);
	cx.xrcd = cx_make();
	create_rings();

	cx.data = cx_alloc(DATA_LEN);
	cx.data_key = cx_create_region(true);
	context = begin_mkey(MLX5_MKC_ACCESS_MODE_PA);
	MLX5_SET(mkc, context, length64, 1);
	cx.dma_key = FIELD_PREP(MKEY_INDEX, cx_make());

	/* Packets for the port's own LID need no link. */
	if (cx.hca->node)
		cx.hca->node->ports[1].info.lid = htobe16(HOST_LID);
}

struct host_queue cx_create_srq(bool xrc)
{
	void *in = cx_begin(xrc ? MLX5_CMD_OP_CREATE_XRC_SRQ : MLX5_CMD_OP_CREATE_RMP, 0, 0);
	void *context = MLX5_ADDR_OF(create_xrc_srq_in, in, xrc_srq_context_entry);
	struct host_queue srq = alloc_queue(xrc ? MLX5_ADDR_OF(create_xrc_srq_in, in, pas) :
						  MLX5_ADDR_OF(create_rmp_in, in, ctx.wq.pas),
					    QUEUE_LEN * RECV_STRIDE);

	if (xrc) {
		MLX5_SET(xrc_srqc, context, log_xrc_srq_size, LOG_QUEUE_LEN);
		MLX5_SET(xrc_srqc, context, log_rq_stride, __builtin_ctz(RECV_STRIDE / OCTWORD));
		MLX5_SET(xrc_srqc, context, xrcd, cx.xrcd);
		MLX5_SET(xrc_srqc, context, cqn, cx.cq.number);
		MLX5_SET(xrc_srqc, context, pd, cx.pd);
		MLX5_SET64(srqc, context, dbr_addr, srq.dbrec);
	} else {
		MLX5_SET(create_rmp_in, in, ctx.wq.log_wq_sz, LOG_QUEUE_LEN);
		MLX5_SET(create_rmp_in, in, ctx.wq.log_wq_stride, __builtin_ctz(RECV_STRIDE));
		MLX5_SET(create_rmp_in, in, ctx.wq.pd, cx.pd);
		MLX5_SET64(create_rmp_in, in, ctx.wq.dbr_addr, srq.dbrec);
	}
	srq.number = cx_make();
	return srq;
}

struct host_queue cx_prepare_qp(u8 type, u32 srqn)
{
	void *context = MLX5_ADDR_OF(create_qp_in, cx_begin(MLX5_CMD_OP_CREATE_QP, 0, 0), qpc);
	struct host_queue qp =
		alloc_queue(MLX5_ADDR_OF(create_qp_in, cx.in, pas), QUEUE_LEN * MLX5_SEND_WQE_BB);

	MLX5_SET(qpc, context, st, type);
	MLX5_SET(qpc, context, pd, cx.pd);
	MLX5_SET(qpc, context, xrcd, cx.xrcd);
	MLX5_SET(qpc, context, uar_page, cx.uar);
	MLX5_SET(qpc, context, cqn_snd, cx.cq.number);
	MLX5_SET(qpc, context, cqn_rcv, cx.cq.number);
	MLX5_SET(qpc, context, log_sq_size, LOG_QUEUE_LEN);
	MLX5_SET(qpc, context, rq_type, srqn ? MLX5_SRQ_RQ : MLX5_ZERO_LEN_RQ);
	MLX5_SET(qpc, context, srqn_rmpn_xrqn, srqn);
	MLX5_SET64(qpc, context, dbr_addr, qp.dbrec);
	return qp;
}

struct host_queue cx_create_qp(u8 type, u32 srqn)
{
	struct host_queue qp = cx_prepare_qp(type, srqn);

	qp.number = cx_make();
	return qp;
}

void cx_connect(const struct host_queue *qp, u32 remote_qpn)
{
	static const u16 steps[] = { MLX5_CMD_OP_2RST_QP, MLX5_CMD_OP_RST2INIT_QP,
				     MLX5_CMD_OP_INIT2RTR_QP, MLX5_CMD_OP_RTR2RTS_QP };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		void *context =
			MLX5_ADDR_OF(rst2init_qp_in, cx_begin(steps[i], 0, qp->number), qpc);

		MLX5_SET(qpc, context, pd, cx.pd);
		MLX5_SET(qpc, context, pm_state, MLX5_QPC_PM_STATE_MIGRATED);
		MLX5_SET(qpc, context, mtu, MLX5_QPC_MTU_1K_BYTES);
		MLX5_SET(qpc, context, log_msg_max, LOG_MAX_MESSAGE);
		MLX5_SET(qpc, context, remote_qpn, remote_qpn);
		MLX5_SET(qpc, context, rre, 1);
		MLX5_SET(qpc, context, rwe, 1);
		MLX5_SET(qpc, context, rae, 1);
		MLX5_SET(qpc, context, retry_count, 7);
		MLX5_SET(qpc, context, rnr_retry, TP_RNR_FOREVER);
		MLX5_SET(qpc, context, min_rnr_nak, 20);
		MLX5_SET(qpc, context, primary_address_path.vhca_port_num, 1);
		MLX5_SET(qpc, context, primary_address_path.rlid, HOST_LID);
		MLX5_SET(qpc, context, primary_address_path.ack_timeout, 10);
		cx_make();
	}
}

u32 cx_create_dct(u32 srqn)
{
	void *context = MLX5_ADDR_OF(create_dct_in, cx_begin(MLX5_CMD_OP_CREATE_DCT, 0, 0),
				     dct_context_entry);

	MLX5_SET(dctc, context, pd, cx.pd);
	MLX5_SET(dctc, context, cqn, cx.cq.number);
	MLX5_SET(dctc, context, srqn_xrqn, srqn);
	MLX5_SET(dctc, context, mtu, MLX5_DCTC_MTU_1K_BYTES);
	MLX5_SET(dctc, context, port, 1);
	MLX5_SET(dctc, context, rre, 1);
	MLX5_SET(dctc, context, rwe, 1);
	MLX5_SET(dctc, context, rae, 1);
	MLX5_SET(dctc, context, min_rnr_nak, 20);
	MLX5_SET64(dctc, context, dc_access_key, DC_KEY);
	return cx_make();
}

void cx_post_srq(struct host_queue *srq, u32 key, u64 address, u32 len)
{
	struct mlx5_wqe_srq_next_seg *link =
		(void *)(machine.ram + srq->buffer + srq->counter++ % QUEUE_LEN * RECV_STRIDE);

	link->next_wqe_index = htobe16(srq->counter % QUEUE_LEN);
	*(struct mlx5_wqe_data_seg *)(link + 1) =
		(struct mlx5_wqe_data_seg){ htobe32(len), htobe32(key), htobe64(address) };
	*(__be32 *)(machine.ram + srq->dbrec) = htobe32(srq->counter);
}

void cx_post_send(struct host_queue *qp, u8 opcode, u32 immediate, const void *segments, size_t len)
{
	u64 doorbell = cx.uar * PAGE_SIZE + MLX5_BF_OFFSET;
	struct mlx5_wqe_ctrl_seg wqe[MAX_WQE_UNITS] = { {
		.opmod_idx_opcode = be32_field(MLX5_WQE_CTRL_WQE_INDEX_MASK, (u16)qp->counter) |
				    htobe32(opcode),
		.qpn_ds = htobe32(qp->number << MLX5_WQE_CTRL_QPN_SHIFT |
				  (1 + DIV_ROUND_UP(len, OCTWORD))),
		.fm_ce_se = MLX5_WQE_CTRL_CQ_UPDATE,
		.imm = htobe32(immediate),
	} };

	memcpy(wqe + 1, segments, len);
	for (size_t done = 0; done < sizeof(*wqe) + len; done += MLX5_SEND_WQE_BB)
		memcpy(machine.ram + qp->buffer + qp->counter++ % QUEUE_LEN * MLX5_SEND_WQE_BB,
		       (u8 *)wqe + done, MLX5_SEND_WQE_BB);
	((__be32 *)(machine.ram + qp->dbrec))[MLX5_SND_DBR] = htobe32(qp->counter);
	mmio_write(0, doorbell, wqe->opmod_idx_opcode);
	mmio_write(0, doorbell + sizeof(__be32), wqe->qpn_ds);
}

static const void *take_entry(struct host_queue *ring)
{
	const u8 *entry = machine.ram + ring->buffer +
			  ring->counter % BIT(LOG_RING_LEN) * sizeof(struct mlx5_eqe);

	for (int tries = 0;
	     (entry[sizeof(struct mlx5_eqe) - 1] ^ ring->counter >> LOG_RING_LEN) & 1; tries++) {
		if (tries == 100)
			return NULL;
		run_for(5 * NSEC_PER_MSEC);
	}
	*(__be32 *)(machine.ram + ring->dbrec) = htobe32(++ring->counter);
	return entry;
}

const struct mlx5_cqe64 *cx_poll(void)
{
	return take_entry(&cx.cq);
}

const struct mlx5_eqe *cx_event(u8 type)
{
	const struct mlx5_eqe *eqe;

	do {
		eqe = take_entry(&cx.eq);
	} while (eqe && eqe->type != type);
	return eqe;
}
