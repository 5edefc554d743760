/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A user context with nothing between the test and the driver. */
#ifndef SELFTESTS_HFI_RAW_H
#define SELFTESTS_HFI_RAW_H

#include <endian.h>
#include <linux/bitfield.h>
#include <uapi/weft/hfi-abi.h>
#include <weft/hw/hfi_queue.h>
#include <weft/hw/hfi_regs.h>
#include <weft_hfi.h>

#include "runner.h"

#define PAGE 4096

struct site {
	int unit;
	uint8_t port;
	uint16_t lid;
};

struct raw {
	int fd;
	const struct site *site;
	struct hfi_context_layout layout;
	volatile uint32_t *registers;
	char *buffers;
	const volatile uint64_t *availability;
	const volatile struct hfi_notices *notices;
	const uint32_t *headers;
	const char *eager;
	uint64_t generations;
	uint32_t sent;
	uint32_t received;
};

/* The payload is there until the eager buffers come round again. */
struct arrival {
	uint64_t flags;
	struct hfi_user_header header;
	const char *payload;
	size_t length;
};

/* Pages that are pinned into expected TIDs. */
struct window {
	char *memory;
	uint16_t tids[512];
	uint64_t map[HFI_TID_MAP_WORDS];
};

/*
 * Neither the chip nor a switch returns a packet to the port that sent it. So cases have two: the
 * one under test, and another active one of weft_hfi on this machine. Without them they are skipped.
 */
struct site *near(const struct rig *rig);
struct site *far(const struct rig *rig);

unsigned int free_contexts(const struct site *site);
void become(uid_t user);
void *random_pages(size_t length);

/* All that is opened or mapped here is closed by release() or at the end of the case. */
struct weft_hfi *library_open(const struct site *site, unsigned int flags);
struct raw *raw_file(const struct site *site);
struct hfi_command raw_request(struct raw *raw, uint16_t sharers, uint16_t key);
struct raw *raw_share(const struct site *site, uint16_t sharers, uint16_t key);
struct raw *raw_open(const struct site *site);

/* These return 0 or an error number. */
int raw_command(struct raw *raw, struct hfi_command command);
int raw_pin(struct raw *raw, struct window *window, uint32_t pages);
int raw_unpin(struct raw *raw, const uint64_t *map);

#define COMMAND(raw, ...) raw_command(raw, (struct hfi_command){ __VA_ARGS__ })

/* The result of HFI_CMD_SDMA_QUEUED or HFI_CMD_SDMA_DONE. */
uint32_t raw_counter(struct raw *raw, uint32_t type);
void raw_await_sdma(struct raw *raw);
void raw_await_notice(struct raw *raw, uint64_t notice);

/* A legal header of an eager packet. After a change to what the checksum covers, seal it again. */
struct hfi_user_header raw_header(const struct raw *from, const struct raw *to, size_t length);
void raw_aim(struct hfi_user_header *header, uint16_t tid, size_t offset);
void raw_seal(struct hfi_user_header *header);
struct hfi_sdma_header raw_message(const struct raw *from, const struct raw *to, size_t length,
				   size_t fragment_size);

void *raw_take_buffer(struct raw *raw);
void raw_send(struct raw *raw, const struct hfi_user_header *header, const void *payload,
	      size_t length);
struct arrival raw_receive(struct raw *raw);
/* Checks that the next packet to arrive is one that this sends now, by PIO. */
void raw_exercise(struct raw *from, struct raw *to);

/* Ways to claim what is not the sender's, as the arguments of a case. */
extern const struct test_argument forgeries[];
void forge(struct hfi_user_header *header, int forgery);

#endif
