// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, the initialisation segment, doorbells and reset. */
#include "fabric/ib_switch.h"
#include "log.h"
#include "models/mlx5/eth.h"
#include "models/shared_faults.h"

#define PCI_VENDOR_MELLANOX 0x15b3
#define PCI_CLASS_ETHERNET 0x020000
#define PCI_CLASS_INFINIBAND 0x020700
#define REG_MSIX_TABLE 0x3000
#define REG_MSIX_PENDING 0x4000
#define REG(member) offsetof(struct mlx5_init_seg, member)

/* 16.35.1012 */
#define FIRMWARE_MAJOR 16
#define FIRMWARE_MINOR 35
#define FIRMWARE_BUILD 1012
#define COMMAND_REVISION 5

/* In the low word of the command queue's address */
#define CMDQ_ADDRESS GENMASK(31, 12)
#define CMDQ_STATE GENMASK(10, 8)
#define CMDQ_LOG_SIZE GENMASK(7, 4)
#define CMDQ_LOG_STRIDE 6

static struct hca *pci_to_hca(struct pci_function *pci)
{
	return container_of(pci, struct hca, pci);
}

static struct hca *device_to_hca(struct device *device)
{
	return container_of(device, struct hca, device);
}

void mlx5_hca_reset(struct hca *hca)
{
	hca->phase = PHASE_DISABLED;
	hca->interface_state = MLX5_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER;
	hca->num_pages = 0;
	hca->issi = 0;
	mlx5_cmd_reset(hca);
	mlx5_objects_destroy(hca);
	mlx5_memic_reset(hca);
	hca->link->reset(hca);
	pci_irq_reset(&hca->pci);
}

static void platform_reset(struct pci_function *pci)
{
	mlx5_hca_reset(pci_to_hca(pci));
	pci_to_hca(pci)->command_queue = 0;
}

static bool holds_addresses(struct pci_function *pci)
{
	return pci_to_hca(pci)->phase & (PHASE_ENABLED | PHASE_OPEN);
}

static u32 register_read(struct hca *hca, u64 offset)
{
	bool dead = hca->phase == PHASE_DEAD;

	switch (offset) {
	case REG(fw_rev):
		return FIRMWARE_MINOR << 16 | FIRMWARE_MAJOR;
	case REG(cmdif_rev_fw_sub):
		return COMMAND_REVISION << 16 | FIRMWARE_BUILD;
	case REG(cmdq_addr_h):
		return hca->command_queue >> 32;
	case REG(cmdq_addr_l_sz):
		return (hca->command_queue & CMDQ_ADDRESS) |
		       FIELD_PREP(CMDQ_STATE, hca->interface_state) |
		       FIELD_PREP(CMDQ_LOG_SIZE, LOG_MAX_COMMANDS) | CMDQ_LOG_STRIDE;
	case REG(initializing):
		return BIT(MLX5_FW_RESET_SUPPORTED_OFFSET);
	case REG(health.rfr_severity):
		return dead ? BIT(MLX5_RFR_BIT_OFFSET) << 24 : 0;
	case REG(health.irisc_index):
		return dead ? MLX5_INITIAL_SEG_HEALTH_SYNDROME_FW_INTERNAL_ERR << 16 : 0;
	case REG(internal_timer_h):
		return hca_timer() >> 32;
	case REG(internal_timer_l):
		return hca_timer();
	case REG(health_counter):
		hca->health_counter += !dead && !hca->device.hung;
		return hca->health_counter & NUMBER_MASK;
	default:
		return 0;
	}
}

static void bar_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	const u8 *memory = mlx5_memic_at(pci_to_hca(pci), offset, len);

	if (memory) {
		memcpy(buf, memory, len);
		return;
	}

	for (size_t done = 0, part; done < len; done += part) {
		size_t skip = (offset + done) % sizeof(__be32);
		__be32 word = htobe32(register_read(pci_to_hca(pci), offset + done - skip));

		part = min(len - done, sizeof(word) - skip);
		memcpy((u8 *)buf + done, (u8 *)&word + skip, part);
	}
}

/* A driver that names its command queue begins afresh. One that writes a state asks for a reset. */
static void write_command_queue(struct hca *hca, u32 value)
{
	bool resetting = FIELD_GET(CMDQ_STATE, value) != MLX5_INITIAL_SEG_NIC_INTERFACE_FULL_DRIVER;

	mlx5_hca_reset(hca);
	pci_end_cut_off(&hca->pci);
	hca->command_queue = (hca->command_queue & GENMASK_ULL(63, 32)) | (value & CMDQ_ADDRESS);
	if (resetting)
		hca->interface_state = MLX5_INITIAL_SEG_NIC_INTERFACE_DISABLED;
}

static void register_write(struct hca *hca, u64 offset, u32 value)
{
	if (offset == REG(cmdq_addr_h))
		hca->command_queue = (u64)value << 32;
	else if (offset == REG(cmdq_addr_l_sz))
		write_command_queue(hca, value);
	else if (offset == REG(cmd_dbell))
		mlx5_cmd_doorbell(hca, value);
	else
		violation(&hca->device, "register", "write of %#x to %#" PRIx64, value, offset);
}

/* A number is either a QP's or an SQ's. */
static void ring_send_queue(struct hca *hca, u32 uar, u32 number)
{
	mlx5_send_doorbell(hca, uar, number);
	mlx5_sq_doorbell(hca, uar, number);
}

/* Programs write these pages, so nothing here is a violation. */
static void uar_write(struct hca *hca, u32 uar, u32 offset, u32 value)
{
	if (offset == MLX5_CQ_DOORBELL)
		hca->arm_latch[uar] = value;
	else if (offset == MLX5_CQ_DOORBELL + sizeof(value))
		mlx5_cq_doorbell(hca, uar, hca->arm_latch[uar], value & NUMBER_MASK);
	else if (offset == UAR_EQ_ARM || offset == UAR_EQ_UPDATE)
		mlx5_eq_doorbell(hca, uar, value, offset == UAR_EQ_ARM);
	else if (offset >= MLX5_BF_OFFSET &&
		 offset % BIT(LOG_BF_REGISTER_SIZE - 1) == sizeof(value))
		ring_send_queue(hca, uar, value >> MLX5_WQE_CTRL_QPN_SHIFT);
}

static void bar_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct hca *hca = pci_to_hca(pci);
	bool is_uar = offset >= sizeof(struct mlx5_init_seg);
	u8 *memory = mlx5_memic_at(hca, offset, len);

	if (memory)
		memcpy(memory, buf, len);
	if (!range_fits(offset, len, MEMIC_START))
		return;

	if (offset % sizeof(__be32) || len % sizeof(__be32)) {
		if (!is_uar)
			violation(&hca->device, "register", "%zu-byte write to %#" PRIx64, len,
				  offset);
		return;
	}

	for (size_t done = 0; done < len; done += sizeof(__be32), offset += sizeof(__be32)) {
		__be32 word;

		memcpy(&word, (const u8 *)buf + done, sizeof(word));
		if (is_uar)
			uar_write(hca, offset / MLX5_ADAPTER_PAGE_SIZE,
				  offset % MLX5_ADAPTER_PAGE_SIZE, be32toh(word));
		else
			register_write(hca, offset, be32toh(word));
	}
}

static void mlx5_create(const struct device *settings)
{
	struct {
		struct hca hca;
		struct pci_description description;
	} *card = xzalloc(sizeof(*card));
	struct hca *hca = &card->hca;

	device_init(&hca->device, settings);
	hca->link = settings->model->profile;
	hca->guid = IB_ADAPTER_GUID(hca->device.index);
	hca->phase = PHASE_DISABLED;
	mlx5_cmd_init(hca);
	mlx5_objects_init(hca);
	hca->link->create(hca);

	card->description = (struct pci_description){
		.vendor = PCI_VENDOR_MELLANOX,
		.device = PCI_DEVICE_CONNECTX5,
		.class = hca->eth ? PCI_CLASS_ETHERNET : PCI_CLASS_INFINIBAND,
		.bars[0] = { BIT(LOG_BAR_SIZE), true, bar_read, bar_write },
		.vectors = MAX_VECTORS,
		.msix_table = REG_MSIX_TABLE,
		.msix_pending = REG_MSIX_PENDING,
		.reset = platform_reset,
		.holds_addresses = holds_addresses,
	};
	pci_create(&hca->pci, &hca->device, &card->description);
}

static bool mlx5_set_link(struct device *device, unsigned int port, bool up)
{
	struct hca *hca = device_to_hca(device);

	if (port != 1)
		return false;
	hca->link->set_cable(hca, up);
	return true;
}

static void mlx5_fail(struct device *device)
{
	struct hca *hca = device_to_hca(device);

	log_line("%s: firmware dead until reset", device->name);
	mlx5_hca_reset(hca);
	hca->phase = PHASE_DEAD;
}

static u64 mlx5_count_objects(struct device *device)
{
	u64 count = 0;

	for (int kind = 0; kind < NUM_OBJECT_KINDS; kind++)
		count += device_to_hca(device)->tables[kind].count;
	return count;
}

static void inject_flood(struct device *device, const unsigned int *numbers)
{
	for (unsigned int i = 0; i < numbers[0]; i++)
		mlx5_event_for_queue(device_to_hca(device), MLX5_EVENT_TYPE_COMM_EST, NUMBER_MASK);
}

static const struct fault faults[] = {
	{ &delay_command, inject_delay }, { &flood_command, inject_flood },
	{ &hang_command, inject_hang },	  { &refuse_command, inject_refuse },
	{ &room_command, inject_room },	  {},
};

static struct model mlx5_model = {
	.name = "mlx5",
	.profile = &mlx5_ib_link_ops,
	.faults = faults,
	.create = mlx5_create,
	.set_link = mlx5_set_link,
	.fail = mlx5_fail,
	.count_objects = mlx5_count_objects,
};

REGISTER_MODEL(mlx5_model)

static struct model mlx5_roce_model = {
	.name = "mlx5-roce",
	.profile = &mlx5_eth_link_ops,
	.faults = faults,
	.create = mlx5_create,
	.set_link = mlx5_set_link,
	.fail = mlx5_fail,
	.count_objects = mlx5_count_objects,
};

REGISTER_MODEL(mlx5_roce_model)
