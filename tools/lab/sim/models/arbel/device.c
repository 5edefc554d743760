// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, registers, doorbells and reset. */
#include "log.h"
#include "models/arbel/hca.h"
#include "models/shared_faults.h"

#define PCI_CLASS_INFINIBAND 0x0c0600
#define PCI_REVISION 0xa0
#define REG_MSIX_TABLE 0x82000
#define REG_MSIX_PENDING 0x82200

/* The type of an internal error is 0, so the rest of the word has to say that there is one. */
#define FATAL_CODE 1

struct arbel {
	struct hca hca;
	struct pci_description description;
};

static struct hca *pci_to_hca(struct pci_function *pci)
{
	return container_of(pci, struct hca, pci);
}

static void hca_reset(struct hca *hca)
{
	hca->phase = PHASE_BOOT;
	cmd_reset(hca);
	hca_close(hca);
	icm_reset(hca);
	ports_reset(hca);
	pci_irq_reset(&hca->pci);
}

static void platform_reset(struct pci_function *pci)
{
	hca_reset(pci_to_hca(pci));
}

/* The firmware area is the first memory that it gets, and the last that it returns. */
static bool holds_addresses(struct pci_function *pci)
{
	return pci_to_hca(pci)->firmware_area.num_pages;
}

static bool within(u64 offset, u64 base, u64 size)
{
	return offset - base < size;
}

static void registers_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	struct hca *hca = pci_to_hca(pci);
	__be32 error = be32_field(ARBEL_FATAL_TYPE, ARBEL_FATAL_INTERNAL) | htobe32(FATAL_CODE);

	if (within(offset, ARBEL_REG_HCR, sizeof(hca->hcr))) {
		if (len == sizeof(__be32) && offset % len == 0)
			memcpy(buf, (u8 *)&hca->hcr + offset - ARBEL_REG_HCR, len);
		else
			violation(&hca->device, "register", "%zu-byte read of the HCR", len);
	} else if (offset == REG_ERROR_BUFFER && hca->phase == PHASE_DEAD) {
		memcpy(buf, &error, min(len, sizeof(error)));
	}
}

/* A word of a 64-bit mask register, in its place. */
static u64 mask_word(u64 offset, __be32 value)
{
	return (u64)be32toh(value) << (offset == ARBEL_MASK_REG_HI ? 32 : 0);
}

static void register_write(struct hca *hca, u64 offset, __be32 value)
{
	if (within(offset, ARBEL_REG_HCR, sizeof(hca->hcr))) {
		cmd_write_register(hca, offset - ARBEL_REG_HCR, value);
	} else if (within(offset, REG_EQ_ARM, ARBEL_MASK_REG_SIZE)) {
		eq_arm(hca, mask_word(offset - REG_EQ_ARM, value));
	} else if (within(offset, REG_EQ_SET_CI, MAX_EQS * ARBEL_EQ_CI_STRIDE) &&
		   offset % ARBEL_EQ_CI_STRIDE == 0) {
		eq_set_consumer(hca, (offset - REG_EQ_SET_CI) / ARBEL_EQ_CI_STRIDE, be32toh(value));
	} else if (within(offset, REG_CLEAR_INT, ARBEL_MASK_REG_SIZE)) {
		if (mask_word(offset - REG_CLEAR_INT, value) & BIT_ULL(INTA_PIN))
			pci_intx_set(&hca->pci, false);
	} else if (offset == ARBEL_REG_RESET && be32toh(value) == ARBEL_RESET_VALUE) {
		hca_reset(hca);
		pci_end_cut_off(&hca->pci);
	} else {
		violation(&hca->device, "register", "write of %#x to %#" PRIx64 " in BAR 0",
			  be32toh(value), offset);
	}
}

static void registers_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	bool mask = offset == REG_EQ_ARM || offset == REG_CLEAR_INT;
	struct hca *hca = pci_to_hca(pci);
	__be32 words[2];

	if (offset % sizeof(*words) || (len != sizeof(*words) && !(mask && len == sizeof(words)))) {
		violation(&hca->device, "register", "%zu-byte write to %#" PRIx64 " in BAR 0", len,
			  offset);
		return;
	}

	memcpy(words, buf, len);
	for (size_t i = 0; i < len / sizeof(*words); i++)
		register_write(hca, offset + i * sizeof(*words), words[i]);
}

/* Programs write these pages, so nothing here is a violation. */
static void uar_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct hca *hca = pci_to_hca(pci);
	u32 page_size = ARBEL_PAGE_SIZE << hca->setup.log_uar_pages;
	u32 uar = offset / page_size;

	if (hca->phase != PHASE_OPEN || offset % sizeof(__be32))
		return;

	for (size_t done = 0; done + sizeof(__be32) <= len; done += sizeof(__be32)) {
		__be32 *latch = hca->doorbell_latch[uar], word;

		memcpy(&word, (const u8 *)buf + done, sizeof(word));
		switch (offset % page_size + done) {
		case ARBEL_UAR_SEND:
			latch[0] = word;
			break;
		case ARBEL_UAR_SEND + sizeof(word):
			send_doorbell(hca, uar, be32toh(latch[0]), be32toh(word));
			break;
		case ARBEL_UAR_CQ_ARM:
			latch[1] = word;
			break;
		case ARBEL_UAR_CQ_ARM + sizeof(word):
			cq_doorbell(hca, uar, be32toh(latch[1]), be32toh(word));
			break;
		}
	}
}

static void arbel_create(const struct device *settings)
{
	const struct profile *profile = settings->model->profile;
	struct arbel *arbel = xzalloc(sizeof(*arbel));
	struct hca *hca = &arbel->hca;

	device_init(&hca->device, settings);
	hca->profile = profile;
	hca->phase = PHASE_BOOT;
	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++)
		sparse_init(&hca->tables[kind].objects, sizeof(struct object *),
			    BIT(object_limits[kind].log_max));
	cmd_init(hca);
	icm_init(hca);

	arbel->description = (struct pci_description){
		.vendor = ARBEL_PCI_VENDOR_MELLANOX,
		.device = profile->device_id,
		.revision = PCI_REVISION,
		.class = PCI_CLASS_INFINIBAND,
		.bars[ARBEL_BAR_REGS] = { ARBEL_BAR_REGS_SIZE, false, registers_read,
					  registers_write },
		.bars[ARBEL_BAR_UAR] = { MAX_UARS * ARBEL_PAGE_SIZE, true, NULL, uar_write },
		.vectors = MAX_VECTORS,
		.msix_table = REG_MSIX_TABLE,
		.msix_pending = REG_MSIX_PENDING,
		.reset = platform_reset,
		.holds_addresses = holds_addresses,
	};
	pci_create(&hca->pci, &hca->device, &arbel->description);
	ports_init(hca);
}

static bool arbel_set_link(struct device *device, unsigned int port, bool up)
{
	struct ib_node *node = &container_of(device, struct hca, device)->node;

	if (!port || port > node->num_ports)
		return false;
	ib_port_set_cable(&node->ports[port], up);
	return true;
}

static void arbel_fail(struct device *device)
{
	struct hca *hca = container_of(device, struct hca, device);

	log_line("%s: firmware dead until reset", device->name);
	hca_reset(hca);
	hca->phase = PHASE_DEAD;
}

static u64 arbel_count_objects(struct device *device)
{
	struct hca *hca = container_of(device, struct hca, device);
	u64 count = 0;

	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++)
		count += sparse_count(&hca->tables[kind].objects);
	return count;
}

static const struct fault_command small_pages_command = {
	.name = "small-pages",
	.numbers = { { "ON", 1 } },
	.help = "mistranslate regions whose pages exceed 16 KiB",
};

static void inject_small_pages(struct device *device, const unsigned int *numbers)
{
	container_of(device, struct hca, device)->small_pages = numbers[0];
}

static const struct fault_command dead_vectors_command = {
	.name = "dead-vectors",
	.numbers = { { "N", MAX_VECTORS } },
	.help = "never raise the MSI-X vectors from that one on",
};

static void inject_dead_vectors(struct device *device, const unsigned int *numbers)
{
	container_of(device, struct hca, device)->first_dead_vector = numbers[0];
}

static const struct fault_command explicit_acks_command = {
	.name = "explicit-acks",
	.numbers = { { "ON", 1 } },
	.help = "let no read or atomic response acknowledge an earlier request of a new QP",
};

static void inject_explicit_acks(struct device *device, const unsigned int *numbers)
{
	container_of(device, struct hca, device)->explicit_acks = numbers[0];
}

static const struct fault_command few_eqs_command = {
	.name = "few-eqs",
	.numbers = { { "ON", 1 } },
	.help = "lose the events of every EQ beyond the third",
};

static void inject_few_eqs(struct device *device, const unsigned int *numbers)
{
	container_of(device, struct hca, device)->few_eqs = numbers[0];
}

static void inject_flood(struct device *device, const unsigned int *numbers)
{
	for (unsigned int i = 0; i < numbers[0]; i++)
		event_for_queue(container_of(device, struct hca, device), ARBEL_EVENT_ESTABLISHED,
				FIELD_MAX(ARBEL_NUMBER));
}

static const struct fault faults[] = {
	{ &dead_vectors_command, inject_dead_vectors },
	{ &delay_command, inject_delay },
	{ &explicit_acks_command, inject_explicit_acks },
	{ &few_eqs_command, inject_few_eqs },
	{ &flood_command, inject_flood },
	{ &hang_command, inject_hang },
	{ &refuse_command, inject_refuse },
	{ &room_command, inject_room },
	{ &small_pages_command, inject_small_pages },
	{},
};

/* tools/testing/known-issues.toml has the evidence for each. */
static const struct known_bug known_bugs[] = {
	{ .kind = "icm-unmapped-at-exit", .driver = "in-tree" },
	{ .kind = "icm-beyond-size", .driver = "ipxe" },
	{ .kind = "icm-not-zeroed", .driver = "ipxe" },
	{ .kind = "mpt-left-at-close", .driver = "ipxe" },
	{},
};

static const struct profile arbel_profile = {
	.device_id = ARBEL_PCI_DEVICE_ARBEL,
	.num_ports = 2,
	.firmware = { 5, 3, 0 },
	.description = "MT25218 InfiniHost III Ex (weft-sim)",
	.board_id = "WEFT_SIM_ARBEL",
};

static const struct profile sinai_profile = {
	.device_id = ARBEL_PCI_DEVICE_SINAI,
	.num_ports = 1,
	.firmware = { 1, 2, 0 },
	.fast_keys = true,
	.description = "MT25204 InfiniHost III Lx (weft-sim)",
	.board_id = "WEFT_SIM_SINAI",
};

static struct model arbel_model = {
	.name = "arbel",
	.profile = &arbel_profile,
	.known_bugs = known_bugs,
	.faults = faults,
	.create = arbel_create,
	.set_link = arbel_set_link,
	.fail = arbel_fail,
	.count_objects = arbel_count_objects,
};

REGISTER_MODEL(arbel_model)

static struct model sinai_model = {
	.name = "sinai",
	.profile = &sinai_profile,
	.known_bugs = known_bugs,
	.faults = faults,
	.create = arbel_create,
	.set_link = arbel_set_link,
	.fail = arbel_fail,
	.count_objects = arbel_count_objects,
};

REGISTER_MODEL(sinai_model)
