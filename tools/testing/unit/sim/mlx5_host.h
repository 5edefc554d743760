/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A toy driver for the ConnectX model. It also does for a program what Linux would. */
#ifndef WEFT_SIM_TESTS_MLX5_HOST_H
#define WEFT_SIM_TESTS_MLX5_HOST_H

#include "fabric/ib_port.h"
#include "machine.h"
#include "models/mlx5/eth.h"

#define HOST_LID 5
#define LOG_QUEUE_LEN 6
#define QUEUE_LEN BIT(LOG_QUEUE_LEN)
#define RECV_STRIDE 32
#define DATA_LEN (16 * PAGE_SIZE)
#define DATA_VA 0x7000000
#define DC_KEY 0x1234

/* A ring that the device fills, or a queue that it reads. Addresses are on the bus. */
struct host_queue {
	u32 number;
	u64 buffer;
	u64 dbrec;
	u32 counter;
};

extern struct mlx5_host {
	struct hca *hca;
	u64 allocated;
	u32 uar;
	u32 pd;
	u32 xrcd;
	struct host_queue eq;
	struct host_queue cq;
	u32 dma_key;
	u64 data; /* DATA_LEN bytes, which @data_key has at DATA_VA */
	u32 data_key;
	u8 in[2048] __aligned(8);
	u8 out[512] __aligned(8);
} cx;

/* Begins a command in cx.in, and gives that. */
void *cx_begin(u16 opcode, u16 uid, u32 number);

/* Sends it, and returns its status. */
u8 cx_run(void);

/* The same for one that must succeed. Returns the number of what it has made. */
u32 cx_make(void);

void cx_enable(const char *model);
void cx_start(const char *model);
u64 cx_alloc(size_t len);

/* A key for cx.data with every right. @pages says whether they are present. */
u32 cx_create_region(bool pages);
struct host_queue cx_create_srq(bool xrc);

/* Leaves the command in cx.in, for the caller to change and send. */
struct host_queue cx_prepare_qp(u8 type, u32 srqn);
struct host_queue cx_create_qp(u8 type, u32 srqn);
void cx_connect(const struct host_queue *qp, u32 remote_qpn);
u32 cx_create_dct(u32 srqn);

void cx_post_srq(struct host_queue *srq, u32 key, u64 address, u32 len);

/* Puts a control segment before the @len bytes of @segments, and asks for a completion. */
void cx_post_send(struct host_queue *qp, u8 opcode, u32 immediate, const void *segments,
		  size_t len);

/* These wait a little, and return NULL if there is still none. */
const struct mlx5_cqe64 *cx_poll(void);
const struct mlx5_eqe *cx_event(u8 type);

#endif
