// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "raw.h"

#define PSM_OPCODE 0xc0
#define LRH_NEXT_IS_BTH 2
#define LRH_NEXT_IS_GRH 3

#define TOO_FEW_CONTEXTS "needs more free contexts; load weft_hfi with user_contexts=16"

static struct site site_of(const struct rig *rig)
{
	struct site site = { .port = rig->port_num, .lid = rig->port.lid };

	if (sscanf(rig->context->device->name, "qib%d", &site.unit) != 1)
		fail("the device has been renamed, and PSM would not find it either");
	return site;
}

struct site *near(const struct rig *rig)
{
	static struct site site;

	if (!site.port) {
		require_driver(rig, "weft_hfi");
		site = site_of(rig);
	}
	return &site;
}

static void look_for_far(const struct rig *rig, struct ibv_device *device, struct site *site)
{
	struct rig other = { .context = ibv_open_device(device), .port_num = 1 };

	if (!other.context)
		return;
	if (!strcmp(device_driver(device), "weft_hfi"))
		for (; !ibv_query_port(other.context, other.port_num, &other.port);
		     other.port_num++)
			if (other.port.state == IBV_PORT_ACTIVE && other.port.lid != rig->port.lid)
				*site = site_of(&other);
	ibv_close_device(other.context);
}

struct site *far(const struct rig *rig)
{
	static struct site site;
	struct ibv_device **list;

	if (site.port)
		return &site;
	near(rig);
	list = check_ptr(ibv_get_device_list(NULL));
	for (struct ibv_device **device = list; *device && !site.port; device++)
		look_for_far(rig, *device, &site);
	ibv_free_device_list(list);
	if (!site.port)
		skip("needs a second active port of weft_hfi");
	return &site;
}

unsigned int free_contexts(const struct site *site)
{
	char path[PATH_MAX];
	unsigned int count;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/qib%d/nfreectxts", site->unit);
	file = check_ptr(fopen(path, "r"));
	check_eq(fscanf(file, "%u", &count), 1);
	fclose(file);
	return count;
}

void become(uid_t user)
{
	if (getuid())
		skip("only root can take another user's ID");
	check_ok(seteuid(user));
}

void *random_pages(size_t length)
{
	void *pages = map_pages(length);

	random_fill(pages, length);
	return pages;
}

static int library_close(void *hfi)
{
	weft_hfi_close(hfi);
	return 0;
}

struct weft_hfi *library_open(const struct site *site, unsigned int flags)
{
	struct weft_hfi *hfi = weft_hfi_open(site->unit, site->port, flags);

	if (!hfi && errno == EOPNOTSUPP && flags)
		skip("large buffers need special_trigger=1");
	if (!hfi && errno == EBUSY)
		skip(TOO_FEW_CONTEXTS);
	defer(library_close, check_ptr(hfi), "context of the library");
	return hfi;
}

static size_t headers_size(const struct raw *raw)
{
	return raw->layout.header_count * raw->layout.header_dwords * 4;
}

static int raw_close(void *object)
{
	struct raw *raw = object;

	if (raw->registers) {
		munmap((void *)raw->registers, 2 * PAGE);
		munmap(raw->buffers, raw->layout.buffer_count * raw->layout.buffer_stride);
		munmap((void *)raw->availability, PAGE);
		munmap((void *)raw->notices, PAGE);
		munmap((void *)raw->headers, headers_size(raw));
		munmap((void *)raw->eager, raw->layout.eager_total_size);
	}
	return close(raw->fd);
}

struct raw *raw_file(const struct site *site)
{
	struct raw *raw = zalloc(1, sizeof(*raw));
	char path[32];

	snprintf(path, sizeof(path), "/dev/ipath%d", site->unit);
	raw->fd = open(path, O_RDWR);
	check(raw->fd >= 0);
	raw->site = site;
	defer(raw_close, raw, "user context");
	return raw;
}

int raw_command(struct raw *raw, struct hfi_command command)
{
	return write(raw->fd, &command, sizeof(command)) < 0 ? errno : 0;
}

struct hfi_command raw_request(struct raw *raw, uint16_t sharers, uint16_t key)
{
	return (struct hfi_command){
		.type = HFI_CMD_ASSIGN,
		.context = { .version = HFI_ABI_VERSION,
			     .layout_size = sizeof(raw->layout),
			     .sharers = sharers,
			     .share_key = key,
			     .port = raw->site->port,
			     .layout = (uintptr_t)&raw->layout },
	};
}

static void *map(struct raw *raw, uint64_t offset, size_t size, int access)
{
	void *start = mmap(NULL, size, access, MAP_SHARED, raw->fd, offset);

	check(start != MAP_FAILED);
	return start;
}

/* Returns the buffer's two bits, with the generation in bit 0. */
static unsigned int buffer_bits(const struct raw *raw, uint32_t buffer)
{
	uint32_t number = raw->layout.first_buffer + buffer;
	uint64_t word = le64toh(raw->availability[number / HFI_AVAIL_PER_WORD]);

	return word / HFI_AVAIL_GENERATION(number) % 4;
}

struct raw *raw_share(const struct site *site, uint16_t sharers, uint16_t key)
{
	struct raw *raw = raw_file(site);
	struct hfi_command command = raw_request(raw, sharers, key);
	const struct hfi_context_layout *layout = &raw->layout;
	int err = raw_command(raw, command);

	if (err == EBUSY)
		skip(TOO_FEW_CONTEXTS);
	check_ok(err);
	command.type = HFI_CMD_START;
	check_ok(raw_command(raw, command));

	raw->registers = map(raw, layout->registers_map, 2 * PAGE, PROT_READ | PROT_WRITE);
	raw->buffers = map(raw, layout->buffers_map, layout->buffer_count * layout->buffer_stride,
			   PROT_WRITE);
	raw->availability = map(raw, layout->availability_map, PAGE, PROT_READ);
	raw->notices = map(raw, layout->events_map, PAGE, PROT_READ);
	raw->headers = map(raw, layout->headers_map, headers_size(raw), PROT_READ);
	raw->eager = map(raw, layout->eager_map, layout->eager_total_size, PROT_READ);

	check(layout->buffer_count <= 64);
	for (uint32_t i = 0; i < layout->buffer_count; i++)
		raw->generations |= (buffer_bits(raw, i) & 1ULL) << i;
	return raw;
}

struct raw *raw_open(const struct site *site)
{
	return raw_share(site, 0, 0);
}

int raw_pin(struct raw *raw, struct window *window, uint32_t pages)
{
	return COMMAND(raw, .type = HFI_CMD_PIN_TIDS,
		       .tids = { .count = pages,
				 .address = (uintptr_t)window->memory,
				 .list = (uintptr_t)window->tids,
				 .map = (uintptr_t)window->map });
}

int raw_unpin(struct raw *raw, const uint64_t *map)
{
	return COMMAND(raw, .type = HFI_CMD_FREE_TIDS, .tids.map = (uintptr_t)map);
}

uint32_t raw_counter(struct raw *raw, uint32_t type)
{
	uint32_t value;

	check_ok(COMMAND(raw, .type = type, .address = (uintptr_t)&value));
	return value;
}

void raw_await_sdma(struct raw *raw)
{
	struct waiter waiter = {};

	while (raw_counter(raw, HFI_CMD_SDMA_DONE) + 1 != raw_counter(raw, HFI_CMD_SDMA_QUEUED))
		check(keep_waiting(&waiter));
}

void raw_await_notice(struct raw *raw, uint64_t notice)
{
	struct waiter waiter = {};

	while (!(raw->notices->events & notice))
		check(keep_waiting(&waiter));
}

void raw_seal(struct hfi_user_header *header)
{
	header->kdeth_checksum = htole16(hfi_psm_checksum(
		be16toh(header->dwords), le32toh(header->kdeth), le16toh(header->kdeth_flags)));
}

void raw_aim(struct hfi_user_header *header, uint16_t tid, size_t offset)
{
	header->kdeth &= ~htole32(HFI_PSM_TID | HFI_PSM_OFFSET);
	header->kdeth |= htole32(FIELD_PREP(HFI_PSM_TID, tid) | offset / 4);
	raw_seal(header);
}

struct hfi_user_header raw_header(const struct raw *from, const struct raw *to, size_t length)
{
	unsigned int context = to->layout.context;
	struct hfi_user_header header = {
		.lane_level = htobe16(LRH_NEXT_IS_BTH),
		.dlid = htobe16(to->site->lid),
		.dwords = htobe16((sizeof(header) + length) / 4 + 1),
		.slid = htobe16(from->site->lid),
		.opcode = PSM_OPCODE,
		.pkey = htobe16(0xffff),
		.qpn = htobe32(HFI_PSM_QP | context >> 4),
		.kdeth = htole32(FIELD_PREP(HFI_PSM_VERSION, HFI_PSM_THIS_VERSION) |
				 FIELD_PREP(HFI_PSM_CONTEXT, context)),
		.psm_last = random_u64(),
	};

	raw_aim(&header, HFI_PSM_TID_EAGER, 0);
	return header;
}

struct hfi_sdma_header raw_message(const struct raw *from, const struct raw *to, size_t length,
				   size_t fragment_size)
{
	struct hfi_user_header header = raw_header(from, to, length);

	return (struct hfi_sdma_header){ .dwords = htole16(be16toh(header.dwords)),
					 .fragment_size = htole16(fragment_size),
					 .header = header };
}

void *raw_take_buffer(struct raw *raw)
{
	uint32_t buffer = raw->sent++ % raw->layout.buffer_count;
	struct waiter waiter = {};

	while (buffer_bits(raw, buffer) != (raw->generations >> buffer & 1)) {
		check_ok(COMMAND(raw, .type = HFI_CMD_REFRESH));
		check(keep_waiting(&waiter));
	}
	raw->generations ^= 1ULL << buffer;
	return raw->buffers + buffer * raw->layout.buffer_stride;
}

void raw_send(struct raw *raw, const struct hfi_user_header *header, const void *payload,
	      size_t length)
{
	struct weft_hfi_pio pio = { .port = raw->layout.port };

	if (raw->layout.flags & HFI_FLAG_SPECIAL_TRIGGER)
		pio.ordering = WEFT_HFI_TRIGGER_2K;
	check_ok(weft_hfi_write_pio(raw_take_buffer(raw), &pio, header, payload, length));
}

struct arrival raw_receive(struct raw *raw)
{
	const struct hfi_context_layout *layout = &raw->layout;
	const uint32_t *entry =
		raw->headers + raw->received % layout->header_count * layout->header_dwords;
	const uint64_t *flags = (const uint64_t *)(entry + layout->header_flags_dword);
	struct waiter waiter = {};
	struct arrival got = {};

	for (;;) {
		got.flags = le64toh(__atomic_load_n(flags, __ATOMIC_ACQUIRE));
		if (FIELD_GET(HFI_RHF_SEQUENCE, got.flags) ==
		    raw->received % HFI_RHF_LAST_SEQUENCE + 1)
			break;
		if (!keep_waiting(&waiter))
			fail("packet %u did not come", raw->received);
	}

	memcpy(&got.header, entry + FIELD_GET(HFI_RHF_OFFSET, got.flags), sizeof(got.header));
	got.length = 4 * (FIELD_GET(HFI_RHF_DWORDS, got.flags) - 1) - sizeof(got.header);
	if (got.flags & HFI_RHF_EAGER_USED) {
		uint32_t index = FIELD_GET(HFI_RHF_EAGER_INDEX, got.flags);

		got.payload = raw->eager + index * layout->eager_size;
		raw->registers[HFI_USER_REG_EAGER_HEAD / 4] = htole32(index);
	}
	raw->registers[HFI_USER_REG_HEADER_HEAD / 4] =
		htole32(++raw->received % layout->header_count * layout->header_dwords);
	return got;
}

void raw_exercise(struct raw *from, struct raw *to)
{
	char payload[200];
	struct hfi_user_header header = raw_header(from, to, sizeof(payload));
	struct arrival got;

	random_fill(payload, sizeof(payload));
	raw_send(from, &header, payload, sizeof(payload));
	got = raw_receive(to);
	check_eq(got.flags & HFI_RHF_ERRORS, 0);
	check_eq(got.header.psm_last, header.psm_last);
	check_eq(got.length, sizeof(payload));
	check(!memcmp(got.payload, payload, sizeof(payload)));
}

enum {
	SOURCE_LID,
	PARTITION,
	QUEUE_PAIR,
	MANAGEMENT,
	GLOBAL_ROUTE,
	RAW_PACKET,
};

const struct test_argument forgeries[] = {
	{ "source_lid", SOURCE_LID },
	{ "partition", PARTITION },
	{ "queue_pair", QUEUE_PAIR },
	{ "management", MANAGEMENT },
	{ "global_route", GLOBAL_ROUTE },
	{ "raw_packet", RAW_PACKET },
	{},
};

void forge(struct hfi_user_header *header, int forgery)
{
	switch (forgery) {
	case SOURCE_LID:
		/* Beyond the path bits, of which there are at most seven. */
		header->slid ^= htobe16(0x100);
		break;
	case PARTITION:
		header->pkey = htobe16(0x9234);
		break;
	case QUEUE_PAIR:
		header->qpn = htobe32(1);
		break;
	case MANAGEMENT:
		header->lane_level |= htobe16(0xf000);
		header->qpn = 0;
		break;
	case GLOBAL_ROUTE:
		header->lane_level = htobe16(LRH_NEXT_IS_GRH);
		break;
	case RAW_PACKET:
		header->lane_level = htobe16(1);
		break;
	}
}
