/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A toy driver for the TrueScale model, and the far end of its first port's cable. */
#ifndef WEFT_SIM_TESTS_HFI_HOST_H
#define WEFT_SIM_TESTS_HFI_HOST_H

#include "fabric/ib_port.h"
#include "models/hfi/layout.h"
#include "machine.h"

#define IDLE_NS (10 * NSEC_PER_MSEC)
#define PORT(offset) (HFI_PORT_BASE(0) + (offset))
#define OUR_LID 5
#define FAR_LID 9

/* Context 0 and the buffers after the user's are the kernel's. SDMA has the last large one. */
#define USER 2
#define USER_BUFFER 0
#define KERNEL_BUFFER 1
#define LARGE_BUFFER HFI_PIO_SMALL_COUNT
#define SDMA_BUFFER (HFI_PIO_VL15(0) - 1)

#define HEADERS 8
#define RING_SIZE 8

/* Where things are in the machine's memory. Eager buffers repeat after EAGER_PAGES. */
#define AVAIL 0x1000
#define SDMA_HEAD 0x2000
#define RING 0x3000
#define HEADER_QUEUE(context) (0x10000 + 0x1000 * (context))
#define SCRATCH 0x80000
#define EAGER_PAGES 16
#define EAGER(index) (0x100000 + 0x1000 * ((index) % EAGER_PAGES))

#define PSM_HEADER_LEN 56

extern struct far_end {
	struct ib_node node;
	struct packet *last;
	unsigned int received;
} neighbour;

void put(u64 offset, u64 value);
u64 get(u64 offset);
/* Changes a register that must not be written twice in a row. */
void update(u64 offset, u64 clear, u64 set);
u64 ram64(u64 address);

/* Reads a status register, and clears what it held. */
u64 take(u64 status);

/* A chip fresh from reset. */
void chip_start(void);
void calibrate(void);
void give_credits(void);
void enable_link(void);
void open_context(unsigned int context);
/* All of the above, with the link active, the send checks on and no error pending. */
void driver_start(void);

/* Both make a packet with a random payload from @slid to the other end. */
struct packet *verbs_packet(u16 slid, enum tp_operation operation, u32 len);
struct packet *psm_packet(u16 slid, u32 tid, u32 offset, u16 flags, u32 psn, u32 len);

/* Lays a packet out as the chip takes it, and returns the number of dwords. */
u32 lay_out(const struct packet *packet, u64 pbc_flags, u32 *dwords);
void pio_store(unsigned int buffer, u32 dword, u32 value);
/* Sends and frees the packet. Returns whether it reached the far end, in which case intact. */
bool pio_send(unsigned int buffer, struct packet *packet, u64 pbc_flags);
void expect_arrival(struct packet *packet);
void disarm(unsigned int buffer);

#endif
