// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* features DEVICE: print "FEATURE: yes" or "no" for each row of the README's table. */
#include <err.h>
#include <infiniband/verbs.h>
#include <stdbool.h>
#include <stdio.h>

static struct ibv_context *context;
static struct ibv_pd *pd;
static struct ibv_cq *cq;

static void row(const char *feature, bool present)
{
	printf("%s: %s\n", feature, present ? "yes" : "no");
}

static struct ibv_qp *create_qp(enum ibv_qp_type type, uint32_t receives, uint32_t inline_bytes)
{
	struct ibv_qp_init_attr attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 1, receives, 1, receives, inline_bytes },
		.qp_type = type,
	};
	struct ibv_qp *qp = ibv_create_qp(pd, &attr);

	return qp && attr.cap.max_inline_data >= inline_bytes ? qp : NULL;
}

static bool takes_a_receive(void)
{
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_INIT, .port_num = 1 };
	int mask = IBV_QP_STATE | IBV_QP_PORT | IBV_QP_PKEY_INDEX | IBV_QP_ACCESS_FLAGS;
	struct ibv_qp *qp = create_qp(IBV_QPT_RC, 1, 0);
	struct ibv_recv_wr wr = {}, *bad;

	return qp && !ibv_modify_qp(qp, &attr, mask) && !ibv_post_recv(qp, &wr, &bad);
}

static bool has_wr_posting(void)
{
	struct ibv_qp_init_attr_ex attr = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = 1, .max_send_sge = 1 },
		.qp_type = IBV_QPT_RC,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_qp *qp = ibv_create_qp_ex(context, &attr);

	return qp && ibv_qp_to_qp_ex(qp);
}

int main(int argc, char **argv)
{
	struct ibv_srq_init_attr srq = { .attr = { .max_wr = 1, .max_sge = 1 } };
	struct ibv_cq_init_attr_ex extended = { .cqe = 16 };
	struct ibv_device **devices = ibv_get_device_list(NULL);
	struct ibv_device_attr attr;

	for (; argc == 2 && devices && *devices; devices++)
		if (!strcmp(ibv_get_device_name(*devices), argv[1]))
			context = ibv_open_device(*devices);
	if (!context || ibv_query_device(context, &attr))
		errx(1, "cannot open the device");
	pd = ibv_alloc_pd(context);
	cq = ibv_create_cq(context, 64, NULL, NULL, 0);
	if (!pd || !cq)
		err(1, "cannot create a PD and a CQ");

	row("RC", create_qp(IBV_QPT_RC, 0, 0));
	row("UC", create_qp(IBV_QPT_UC, 1, 0));
	row("UD", create_qp(IBV_QPT_UD, 1, 0));
	row("Send and receive", takes_a_receive());
	row("RDMA read and write", attr.max_qp_init_rd_atom);
	row("Atomics", attr.atomic_cap != IBV_ATOMIC_NONE);
	row("Inline data", create_qp(IBV_QPT_RC, 0, 16));
	row("Shared receive queues", ibv_create_srq(pd, &srq));
	row("Multicast", attr.max_mcast_grp);
	row("CQ resizing", !ibv_resize_cq(cq, 1024));
	row("Memory windows", ibv_alloc_mw(pd, IBV_MW_TYPE_1));
	row("Fast registration", attr.device_cap_flags & IBV_DEVICE_MEM_MGT_EXTENSIONS);
	row("Extended CQs", ibv_create_cq_ex(context, &extended));
	row("`ibv_wr_*` posting", has_wr_posting());
	return 0;
}
