// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>
#include <unistd.h>

#include "fake.h"

#include "check.h"
#include "unit.h"
#include "util.h"

struct fake fake;

void unit_setup(uint64_t seed)
{
	random_seed(seed);
}

void fake_open(void)
{
	static struct verbs_sysfs_dev sysfs;
	static struct verbs_device device = { .ops = &verbs_provider_weft_arbel, .sysfs = &sysfs };
	/* It stands for the doorbell page. */
	int fd = memfd_create("device", 0);

	/* The high bits of a number are no part of its index. */
	fake = (struct fake){ .next_qpn = 0xab0010 };
	device.refcount = 2;
	check_ok(ftruncate(fd, getpagesize()));
	fake.context = &check_ptr(device.ops->alloc_context(&device.device, fd, NULL))->context;
	fake.pd = check_ptr(ibv_alloc_pd(fake.context));
}

void fake_close(void)
{
	check_eq(fake.objects, 0);
	check_ok(ibv_dealloc_pd(fake.pd));
	check_ok(ibv_close_device(fake.context));
}

int(ibv_cmd_get_context)(struct verbs_context *context, struct ibv_get_context *request,
			 size_t request_size, struct ib_uverbs_get_context_resp *response,
			 size_t response_size)
{
	*(struct mthca_alloc_ucontext_resp *)(response + 1) =
		(struct mthca_alloc_ucontext_resp){ FAKE_QP_TABLE, FAKE_DBREC_BYTES };
	return 0;
}

int ibv_cmd_query_device_any(struct ibv_context *context,
			     const struct ibv_query_device_ex_input *input,
			     struct ibv_device_attr_ex *attr, size_t size,
			     struct ib_uverbs_ex_query_device_resp *response, size_t *response_size)
{
	attr->orig_attr = (struct ibv_device_attr){
		.max_qp_wr = 1024, .max_sge = 30, .max_cqe = 1023, .phys_port_cnt = 2
	};
	return 0;
}

/* Four lanes at 5 Gb/s. */
int ibv_cmd_query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attr,
		       struct ibv_query_port *request, size_t size)
{
	*attr = (struct ibv_port_attr){ .gid_tbl_len = FAKE_GIDS,
					.active_width = 2,
					.active_speed = 2 };
	return 0;
}

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, struct ibv_alloc_pd *request,
		     size_t request_size, struct ib_uverbs_alloc_pd_resp *response,
		     size_t response_size)
{
	pd->context = context;
	return 0;
}

int ibv_cmd_dealloc_pd(struct ibv_pd *pd)
{
	return 0;
}

int ibv_cmd_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova, int access,
		   struct verbs_mr *mr, struct ibv_reg_mr *request, size_t request_size,
		   struct ib_uverbs_reg_mr_resp *response, size_t response_size)
{
	fake.objects++;
	return 0;
}

int ibv_cmd_dereg_mr(struct verbs_mr *mr)
{
	fake.objects--;
	return 0;
}

int ibv_cmd_create_cq(struct ibv_context *context, int entries, struct ibv_comp_channel *channel,
		      int vector, struct ibv_cq *cq, struct ibv_create_cq *request,
		      size_t request_size, struct ib_uverbs_create_cq_resp *response,
		      size_t response_size)
{
	cq->cqe = entries;
	fake.objects++;
	return 0;
}

int ibv_cmd_destroy_cq(struct ibv_cq *cq)
{
	fake.objects--;
	return 0;
}

int ibv_cmd_create_qp_ex(struct ibv_context *context, struct verbs_qp *qp,
			 struct ibv_qp_init_attr_ex *attr, struct ibv_create_qp *request,
			 size_t request_size, struct ib_uverbs_create_qp_resp *response,
			 size_t response_size)
{
	qp->qp = (struct ibv_qp){
		.context = context,
		.qp_type = attr->qp_type,
		.qp_num = fake.next_qpn++,
		.state = IBV_QPS_RTS,
	};
	attr->cap.max_send_wr += fake.extra.max_send_wr;
	attr->cap.max_recv_wr += fake.extra.max_recv_wr;
	attr->cap.max_send_sge += fake.extra.max_send_sge;
	attr->cap.max_recv_sge += fake.extra.max_recv_sge;
	attr->cap.max_inline_data += fake.extra.max_inline_data;
	fake.objects++;
	return 0;
}

int ibv_cmd_destroy_qp(struct ibv_qp *qp)
{
	fake.objects--;
	return 0;
}
