/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A toy driver for the Omni-Path adapter, and the port at the far end of its cable. */
#ifndef WEFT_SIM_TESTS_OPA_HOST_H
#define WEFT_SIM_TESTS_OPA_HOST_H

#include "machine.h"
#include "models/opa/chip.h"

#define OWN_LID 5
#define FAR_LID 6
#define PKEY 0x8001
#define JOB_KEY 0x77
#define KDETH_PREFIX 0x800000
#define KDETH_OPCODE 0xc5
#define KDETH_HEADER_LEN 56

/* Each is the number of a send context and of a receive context. */
#define KERNEL 0
#define USER 3

#define RING_BLOCKS 64
#define CREDIT_THRESHOLD 16
#define ENTRIES 32
#define ENTRY_SIZE 128
#define EAGER_BUFFERS 8
#define DESCRIPTORS 64

#define CREDITS_ADDRESS 0x1000
#define DESCRIPTORS_ADDRESS 0x2000
#define QUEUE_ADDRESS(context) (0x10000 + (context) * ENTRIES * ENTRY_SIZE)
#define EAGER_ADDRESS(context, index) \
	(0x100000 + ((context) * EAGER_BUFFERS + (index)) * DMA_PAGE_SIZE)
#define TID_ADDRESS(index) (0x200000 + (index) * 2 * DMA_PAGE_SIZE)
#define SCRATCH_ADDRESS 0x300000

#define SETTLE_NS (100 * NSEC_PER_MSEC)

/* A port that accepts every link, and keeps the last packet that it took. */
struct opa_stub {
	struct opa_port port;
	bool stalled;
	unsigned int received;
	struct packet *last;
	struct opa_header header;
};

extern struct opa_stub opa_far;

void opa_stub_init(struct opa_stub *stub, const char *name);

void opa_write(u32 offset, u64 value);
u64 opa_read(u32 offset);

/* Returns the 8051's code. */
u8 opa_command(enum opa_8051_command command, u64 data);
void opa_load_firmware(void);

/* Leaves the link active, with KERNEL, USER and engine 0 running. */
void opa_start(void);

/* A 9B packet without its ICRC: for a context's KDETH QP, or else an RC send. Returns its length. */
u32 opa_build(u8 *bytes, u16 slid, u16 dlid, u32 qpn, u32 payload_len);

#endif
