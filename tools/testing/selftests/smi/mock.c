// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The least RDMA device that the core will run Omni-Path MADs on. It has a QP0 and no
 * agent, keeps the last packet that it was given, and receives what a case hands it.
 */
#include <linux/kfifo.h>
#include <linux/module.h>

#include "test.h"

#define ST_MOCK_DEPTH	16

struct st_mock_receive {
	struct ib_cqe *cqe;
	void *buffer;
};

struct st_mock_ah {
	struct ib_ah ibah;
	struct rdma_ah_attr attr;
};

struct st_mock {
	struct ib_device ibdev;
	struct ib_cq *cq;
	struct ib_qp *qp0;
	u32 capabilities;

	/* Protects the rest. */
	spinlock_t lock;
	DECLARE_KFIFO(completions, struct ib_wc, ST_MOCK_DEPTH);
	DECLARE_KFIFO(receives, struct st_mock_receive, ST_MOCK_DEPTH);
	unsigned int sent;
	struct opa_smp last;
};

static struct st_mock *mock;

static int mock_query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			     struct ib_udata *udata)
{
	attr->kernel_cap_flags = IBK_LOCAL_DMA_LKEY;
	return 0;
}

static int mock_query_port(struct ib_device *ibdev, u32 port, struct ib_port_attr *attr)
{
	*attr = (struct ib_port_attr){
		.state = IB_PORT_ACTIVE,
		.port_cap_flags = mock->capabilities,
		.max_mtu = IB_MTU_4096,
		.gid_tbl_len = 1,
		.pkey_tbl_len = 1,
	};
	return 0;
}

static int mock_modify_port(struct ib_device *ibdev, u32 port, int mask,
			    struct ib_port_modify *modify)
{
	mock->capabilities |= modify->set_port_cap_mask;
	mock->capabilities &= ~modify->clr_port_cap_mask;
	return 0;
}

static int mock_port_immutable(struct ib_device *ibdev, u32 port,
			       struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = 1;
	immutable->max_mad_size = OPA_MGMT_MAD_SIZE;
	/* Linux 6.1 opens no port for MADs unless it also has a connection manager. */
	immutable->core_cap_flags = RDMA_CORE_CAP_PROT_IB | RDMA_CORE_CAP_IB_MAD |
				    RDMA_CORE_CAP_IB_SMI | RDMA_CORE_CAP_IB_CM |
				    RDMA_CORE_CAP_OPA_MAD | RDMA_CORE_CAP_OPA_AH;
	return 0;
}

static int mock_query_gid(struct ib_device *ibdev, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = 0;
	gid->global.interface_id = cpu_to_be64(ST_MOCK_GUID + port);
	return 0;
}

static int mock_query_pkey(struct ib_device *ibdev, u32 port, u16 index, u16 *pkey)
{
	*pkey = IB_DEFAULT_PKEY_FULL;
	return 0;
}

static int mock_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

/* The MAD layer comes first, and other users of the device are turned away. */
static int mock_create_cq(struct ib_cq *cq, const struct ib_cq_init_attr *attr,
			  struct uverbs_attr_bundle *attrs)
{
	return cmpxchg(&mock->cq, NULL, cq) ? -EOPNOTSUPP : 0;
}

WEFT_ADAPT_CREATE_CQ(mock_create_cq)

static int mock_destroy_cq(struct ib_cq *cq, struct ib_udata *udata)
{
	return 0;
}

static int mock_poll_cq(struct ib_cq *cq, int count, struct ib_wc *wc)
{
	return kfifo_out_spinlocked(&mock->completions, wc, count, &mock->lock);
}

/* Every completion calls the handler, so none is ever missed. */
static int mock_notify_cq(struct ib_cq *cq, enum ib_cq_notify_flags flags)
{
	return 0;
}

static int mock_complete(const struct ib_wc *wc)
{
	if (!kfifo_in_spinlocked(&mock->completions, wc, 1, &mock->lock))
		return -ENOMEM;
	mock->cq->comp_handler(mock->cq, mock->cq->cq_context);
	return 0;
}

static int mock_create_qp(struct ib_qp *qp, struct ib_qp_init_attr *attr, struct ib_udata *udata)
{
	if (attr->qp_type != IB_QPT_SMI && attr->qp_type != IB_QPT_GSI)
		return -EOPNOTSUPP;
	qp->qp_num = attr->qp_type == IB_QPT_GSI;
	if (!qp->qp_num)
		mock->qp0 = qp;
	return 0;
}

static int mock_modify_qp(struct ib_qp *qp, struct ib_qp_attr *attr, int mask,
			  struct ib_udata *udata)
{
	return 0;
}

static int mock_destroy_qp(struct ib_qp *qp, struct ib_udata *udata)
{
	return 0;
}

static struct st_mock_ah *to_mock_ah(struct ib_ah *ah)
{
	return container_of(ah, struct st_mock_ah, ibah);
}

static int mock_create_ah(struct ib_ah *ah, struct rdma_ah_init_attr *init, struct ib_udata *udata)
{
	to_mock_ah(ah)->attr = *init->ah_attr;
	return 0;
}

static int mock_query_ah(struct ib_ah *ah, struct rdma_ah_attr *attr)
{
	*attr = to_mock_ah(ah)->attr;
	return 0;
}

static int mock_destroy_ah(struct ib_ah *ah, u32 flags)
{
	return 0;
}

/* A device with no DMA device is given kernel addresses. */
static int mock_post_send(struct ib_qp *qp, const struct ib_send_wr *wr,
			  const struct ib_send_wr **bad)
{
	struct ib_wc wc = { .wr_cqe = wr->wr_cqe, .qp = qp, .opcode = IB_WC_SEND };
	u8 *next = (u8 *)&mock->last;
	unsigned long flags;

	spin_lock_irqsave(&mock->lock, flags);
	for (int i = 0; i < wr->num_sge; i++) {
		memcpy(next, (void *)wr->sg_list[i].addr, wr->sg_list[i].length);
		next += wr->sg_list[i].length;
	}
	mock->sent++;
	spin_unlock_irqrestore(&mock->lock, flags);
	return mock_complete(&wc);
}

/* Buffers beyond the few that it keeps are simply never filled. */
static int mock_post_recv(struct ib_qp *qp, const struct ib_recv_wr *wr,
			  const struct ib_recv_wr **bad)
{
	struct st_mock_receive receive = { wr->wr_cqe, (void *)wr->sg_list->addr };

	if (qp == mock->qp0)
		kfifo_in_spinlocked(&mock->receives, &receive, 1, &mock->lock);
	return 0;
}

/* The core wants these of any device with kernel verbs. */
static struct ib_mr *mock_get_dma_mr(struct ib_pd *pd, int access)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static struct ib_mr *mock_reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova,
				      int access, struct ib_dmah *dmah, struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

WEFT_ADAPT_REG_USER_MR(mock_reg_user_mr)

static int mock_dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	return 0;
}

static const struct ib_device_ops mock_ops = {
	.owner = THIS_MODULE,
	.query_device = mock_query_device,
	.query_port = mock_query_port,
	.modify_port = mock_modify_port,
	.get_port_immutable = mock_port_immutable,
	.query_gid = mock_query_gid,
	.query_pkey = mock_query_pkey,
	.alloc_pd = mock_pd,
	.dealloc_pd = mock_pd,
	.create_cq = WEFT_ADAPTED(mock_create_cq),
	.destroy_cq = mock_destroy_cq,
	.poll_cq = mock_poll_cq,
	.req_notify_cq = mock_notify_cq,
	.create_qp = mock_create_qp,
	.modify_qp = mock_modify_qp,
	.destroy_qp = mock_destroy_qp,
	.create_ah = mock_create_ah,
	.query_ah = mock_query_ah,
	.destroy_ah = mock_destroy_ah,
	.post_send = mock_post_send,
	.post_recv = mock_post_recv,
	.get_dma_mr = mock_get_dma_mr,
	.reg_user_mr = WEFT_ADAPTED(mock_reg_user_mr),
	.dereg_mr = mock_dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_ah, st_mock_ah, ibah),
	.size_ib_cq = sizeof(struct ib_cq),
	.size_ib_pd = sizeof(struct ib_pd),
	.size_ib_qp = sizeof(struct ib_qp),
};

static void st_mock_free(void)
{
	ib_dealloc_device(&mock->ibdev);
	mock = NULL;
}

void st_mock_add(void)
{
	int err;

	mock = ib_alloc_device(st_mock, ibdev);
	kt_check(mock);
	spin_lock_init(&mock->lock);
	INIT_KFIFO(mock->completions);
	INIT_KFIFO(mock->receives);
	mock->ibdev.node_type = RDMA_NODE_IB_CA;
	mock->ibdev.node_guid = cpu_to_be64(ST_MOCK_GUID);
	mock->ibdev.phys_port_cnt = 1;
	mock->ibdev.num_comp_vectors = 1;
	ib_set_device_ops(&mock->ibdev, &mock_ops);

	err = ib_register_device(&mock->ibdev, ST_MOCK_NAME, NULL);
	if (err)
		st_mock_free();
	kt_check_eq(err, 0);
}

void st_mock_remove(void)
{
	if (!mock)
		return;
	ib_unregister_device(&mock->ibdev);
	st_mock_free();
}

void st_mock_event(enum ib_event_type type)
{
	struct ib_event event = { .device = &mock->ibdev, .event = type, .element.port_num = 1 };

	ib_dispatch_event(&event);
}

unsigned int st_mock_sent(void)
{
	return READ_ONCE(mock->sent);
}

/* A copy, which the next call overwrites. */
struct opa_smp *st_mock_last(void)
{
	static struct opa_smp copy;

	spin_lock_irq(&mock->lock);
	copy = mock->last;
	spin_unlock_irq(&mock->lock);
	return &copy;
}

/* Returns once the core has dealt with the packet, which it shows by posting another buffer. */
void st_mock_deliver(const void *packet, unsigned int length, u32 slid)
{
	struct ib_wc wc = {
		.qp = mock->qp0,
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + length,
		.slid = slid,
		.port_num = 1,
	};
	struct st_mock_receive receive;

	kt_check(kfifo_out_spinlocked(&mock->receives, &receive, 1, &mock->lock));
	memset(receive.buffer + sizeof(struct ib_grh), 0xee, OPA_MGMT_MAD_SIZE);
	memcpy(receive.buffer + sizeof(struct ib_grh), packet, length);
	wc.wr_cqe = receive.cqe;
	kt_check_eq(mock_complete(&wc), 0);
	st_await(kfifo_is_full(&mock->receives));
}
