// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* transfer send|receive HOST: moves one message to HOST by RDMA, and compares every byte. */
#include <err.h>
#include <rdma/rdma_verbs.h>
#include <stdio.h>
#include <string.h>

#include "pattern.h"

#define PORT "7471"
#define SIZE (1 << 20)

#define check(call)                          \
	do {                                 \
		if (!(call))                 \
			err(1, "%s", #call); \
	} while (0)

static unsigned char message[SIZE];

static struct rdma_cm_id *open_endpoint(const char *host, int flags)
{
	struct rdma_addrinfo hints = { .ai_flags = flags, .ai_port_space = RDMA_PS_TCP }, *address;
	struct ibv_qp_init_attr attr = {
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
		.sq_sig_all = 1,
	};
	struct rdma_cm_id *id;

	check(!rdma_getaddrinfo(host, PORT, &hints, &address));
	check(!rdma_create_ep(&id, address, NULL, &attr));
	rdma_freeaddrinfo(address);
	return id;
}

static void send_message(const char *host)
{
	struct rdma_cm_id *id = open_endpoint(host, 0);
	struct ibv_mr *mr = rdma_reg_msgs(id, message, SIZE);
	struct ibv_wc wc;

	for (size_t i = 0; i < SIZE; i++)
		message[i] = pattern(i);
	check(mr);
	check(!rdma_connect(id, NULL));
	check(!rdma_post_send(id, NULL, message, SIZE, mr, 0));
	check(rdma_get_send_comp(id, &wc) == 1);
	if (wc.status)
		errx(1, "the send failed: %s", ibv_wc_status_str(wc.status));
}

static void receive_message(const char *host)
{
	struct rdma_cm_id *listener = open_endpoint(host, RAI_PASSIVE), *id;
	struct ibv_mr *mr;
	struct ibv_wc wc;

	check(!rdma_listen(listener, 1));
	puts("listening");
	fflush(stdout);

	check(!rdma_get_request(listener, &id));
	mr = rdma_reg_msgs(id, message, SIZE);
	check(mr);
	check(!rdma_post_recv(id, NULL, message, SIZE, mr));
	check(!rdma_accept(id, NULL));
	check(rdma_get_recv_comp(id, &wc) == 1);
	if (wc.status)
		errx(1, "the receive failed: %s", ibv_wc_status_str(wc.status));

	for (size_t i = 0; i < SIZE; i++)
		if (message[i] != pattern(i))
			errx(1, "byte %zu is wrong", i);
	printf("%u bytes arrived intact\n", wc.byte_len);
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "send"))
		send_message(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "receive"))
		receive_message(argv[2]);
	else
		errx(2, "usage: transfer send|receive HOST");
	return 0;
}
