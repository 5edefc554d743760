// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The PCI function: identity, registers, doorbells, reset, and the faults it can be given. */
#include <stdio.h>

#include "log.h"
#include "models/ionic/nic.h"
#include "models/shared_faults.h"

#define PCI_CLASS_ETHERNET 0x020000
#define REGS_SIZE 0x10000
#define REG_MSIX_TABLE 0x8000
#define REG_MSIX_PENDING 0xa000
#define VECTOR_REGS_SIZE (IONIC_SIM_VECTORS * IONIC_VECTOR_STRIDE)
#define LIF_DOORBELLS_SIZE (IONIC_SIM_DOORBELL_PAGES * IONIC_SIM_PAGE_SIZE)

/* From announcing a restart to stopping, and from there to running again. */
#define RESTART_NOTICE_TIME NSEC_PER_SEC
#define BOOT_TIME NSEC_PER_SEC

bool ionic_firmware_runs(const struct ionic *ionic)
{
	return to_nic(ionic, ionic)->firmware == FIRMWARE_RUNNING;
}

static u32 heartbeat(struct nic *nic)
{
	if (nic->firmware == FIRMWARE_RUNNING)
		nic->last_heartbeat = time_now() / NSEC_PER_SEC + 1;
	return nic->last_heartbeat;
}

static void read_info(struct nic *nic, u64 offset, void *buf, size_t len)
{
	__le32 signature = htole32(IONIC_SIGNATURE), beat = htole32(heartbeat(nic));
	char info[IONIC_REG_SERIAL + IONIC_INFO_TEXT_SIZE] = {
		[IONIC_REG_INFO_VERSION] = 1,
		[IONIC_REG_ASIC_TYPE] = nic->ionic.profile->asic,
	};

	if (nic->firmware != FIRMWARE_STOPPED)
		info[IONIC_REG_FW_STATUS] =
			FIELD_PREP(IONIC_FW_GENERATION, nic->generation) | IONIC_FW_RUNNING;
	memcpy(info + IONIC_REG_SIGNATURE, &signature, sizeof(signature));
	memcpy(info + IONIC_REG_HEARTBEAT, &beat, sizeof(beat));
	memcpy(info + IONIC_REG_FW_VERSION, nic->version, IONIC_INFO_TEXT_SIZE);
	snprintf(info + IONIC_REG_SERIAL, IONIC_INFO_TEXT_SIZE, "WEFTSIM%04u",
		 nic->ionic.device.index);
	if (offset < sizeof(info))
		memcpy(buf, info + offset, min(len, sizeof(info) - offset));
}

static bool within(u64 offset, size_t len, u64 base, u64 size)
{
	return range_fits(offset - base, len, size);
}

static bool is_vector_register(u64 offset, size_t len)
{
	return within(offset, len, IONIC_REG_VECTORS, VECTOR_REGS_SIZE) && len == sizeof(__le32) &&
	       offset % len == 0;
}

static void registers_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	struct nic *nic = to_nic(pci, ionic.pci);

	if ((offset == IONIC_REG_CLOCK_LOW || offset == IONIC_REG_CLOCK_HIGH) &&
	    len == sizeof(__le32)) {
		__le32 word = htole32(nic_clock_read(nic, offset));

		memcpy(buf, &word, sizeof(word));
	} else if (offset < IONIC_REG_CMD_GO) {
		read_info(nic, offset, buf, len);
	} else if (within(offset, len, IONIC_REG_CMD_GO, sizeof(nic->command_regs))) {
		memcpy(buf, nic_command_reg(nic, offset), len);
	} else if (is_vector_register(offset, len)) {
		__le32 word = htole32(nic_vector_read(nic, offset - IONIC_REG_VECTORS));

		memcpy(buf, &word, sizeof(word));
	}
}

static void registers_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct nic *nic = to_nic(pci, ionic.pci);
	__le32 word = 0;

	memcpy(&word, buf, min(len, sizeof(word)));
	if (offset == IONIC_REG_CMD_GO && len == sizeof(word)) {
		if (le32toh(word) & IONIC_CMD_GO)
			nic_register_command(nic);
	} else if ((offset == IONIC_REG_CMD_DONE && len == sizeof(word)) ||
		   within(offset, len, IONIC_REG_CMD, IONIC_CMD_SIZE) ||
		   within(offset, len, IONIC_REG_CMD_DATA, IONIC_CMD_DATA_SIZE)) {
		memcpy(nic_command_reg(nic, offset), buf, len);
	} else if (is_vector_register(offset, len)) {
		nic_vector_write(nic, offset - IONIC_REG_VECTORS, le32toh(word));
	} else {
		nic_violation(nic, "register", "%zu-byte write to %#" PRIx64 " in BAR 0", len,
			      offset);
	}
}

static void doorbells_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	struct nic *nic = to_nic(pci, ionic.pci);
	u32 page = offset % LIF_DOORBELLS_SIZE / IONIC_SIM_PAGE_SIZE;
	u32 qtype = offset % IONIC_SIM_PAGE_SIZE / IONIC_DB_STRIDE;
	__le64 value;

	if (offset / LIF_DOORBELLS_SIZE != NIC_HW_LIF) {
		nic_violation(nic, "doorbell", "%#" PRIx64 " is in another LIF's pages", offset);
		return;
	}
	if (len != sizeof(value) || offset % len || !nic->lif.exists)
		return;

	memcpy(&value, buf, sizeof(value));
	if (qtype >= IONIC_SIM_FIRST_RDMA_QTYPE)
		ionic_rdma_doorbell(&nic->ionic, page, qtype, le64toh(value));
	else
		nic_doorbell(nic, page, qtype, le64toh(value));
}

static void cmb_read(struct pci_function *pci, u64 offset, void *buf, size_t len)
{
	ionic_rdma_cmb_read(container_of(pci, struct ionic, pci), offset, buf, len);
}

static void cmb_write(struct pci_function *pci, u64 offset, const void *buf, size_t len)
{
	ionic_rdma_cmb_write(container_of(pci, struct ionic, pci), offset, buf, len);
}

static void platform_reset(struct pci_function *pci)
{
	struct nic *nic = to_nic(pci, ionic.pci);

	timer_stop(&nic->stop);
	timer_stop(&nic->boot);
	nic->just_restarted = false;
	nic_firmware_reset(nic);
	memset(nic->command_regs, 0, sizeof(nic->command_regs));
}

static bool holds_addresses(struct pci_function *pci)
{
	const struct nic *nic = to_nic(pci, ionic.pci);

	return nic->lif.exists || nic->port_exists;
}

static void stop_firmware(struct timer *timer)
{
	struct nic *nic = to_nic(timer, stop);

	log_line("%s: firmware stopped", nic->ionic.device.name);
	platform_reset(&nic->ionic.pci);
	nic->firmware = FIRMWARE_STOPPED;
	nic_vfs_stop(nic);
	nic_clock_start(nic);
	nic_port_default(nic);
	timer_start(&nic->boot, BOOT_TIME);
}

static void boot_firmware(struct timer *timer)
{
	struct nic *nic = to_nic(timer, boot);

	nic->firmware = FIRMWARE_RUNNING;
	nic_flash_boot(nic);
	nic->generation++;
	nic->just_restarted = true;
}

/* All but listening for QEMU, which needs the description to be complete. */
static struct nic *nic_alloc(const struct device *settings, const struct ionic_profile *profile)
{
	const u8 mac[ETH_ALEN] = { 0x02, 0x1d, 0xd8, 0, 0, settings->index + 1 };
	struct nic *nic = xzalloc(sizeof(*nic));

	device_init(&nic->ionic.device, settings);
	nic->ionic.profile = profile;
	memcpy(nic->mac, mac, sizeof(mac));
	nic->stop.expire = stop_firmware;
	nic->boot.expire = boot_firmware;
	nic_vectors_reset(nic);
	nic_firmware_init(nic);
	nic_clock_start(nic);
	nic_link_init(nic);
	nic_ether_init(nic);

	nic->description = (struct pci_description){
		.vendor = IONIC_PCI_VENDOR,
		.device = IONIC_PCI_DEVICE_PF,
		.class = PCI_CLASS_ETHERNET,
		.bars[IONIC_BAR_REGS] = { REGS_SIZE, false, registers_read, registers_write },
		.bars[IONIC_BAR_DOORBELLS] = { (NIC_HW_LIF + 1) * LIF_DOORBELLS_SIZE, false, NULL,
					       doorbells_write },
		.bars[IONIC_BAR_CMB] = { profile->cmb_bar_size, true, cmb_read, cmb_write },
		.vectors = IONIC_SIM_VECTORS,
		.msix_table = REG_MSIX_TABLE,
		.msix_pending = REG_MSIX_PENDING,
		.reset = platform_reset,
		.holds_addresses = holds_addresses,
	};
	return nic;
}

static void nic_start(struct nic *nic)
{
	pci_create(&nic->ionic.pci, &nic->ionic.device, &nic->description);
	ionic_rdma_create(&nic->ionic);
}

/* Function N has the PF's name and socket, with ".N" after each. */
static char *function_name(const char *base, unsigned int function)
{
	char *name;

	if (asprintf(&name, "%s.%u", base, function) < 0)
		die("out of memory");
	return name;
}

static struct nic *create_vf(const struct device *pf_settings, unsigned int index)
{
	const struct ionic_profile *profile = pf_settings->model->profile;
	struct device settings = *pf_settings;
	struct nic *vf;

	settings.name = function_name(settings.name, index + 1);
	settings.socket = function_name(settings.socket, index + 1);
	vf = nic_alloc(&settings, profile->vf);
	vf->description.device = IONIC_PCI_DEVICE_VF;
	vf->description.is_vf = true;
	vf->description.has_flr = true;
	nic_start(vf);
	return vf;
}

static void ionic_create(const struct device *settings)
{
	const struct ionic_profile *profile = settings->model->profile;
	struct nic *nic, *vfs[NIC_VFS] = {};

	/* The PF must be the newest device when this returns. */
	for (unsigned int i = 0; profile->vf && i < NIC_VFS; i++)
		vfs[i] = create_vf(settings, i);
	nic = nic_alloc(settings, profile);
	if (profile->vf) {
		memcpy(nic->vfs, vfs, sizeof(vfs));
		nic_for_each_vf(vf, nic)
			vf->pf = nic;
		nic->description.vf = &nic->vfs[0]->description;
		nic->description.total_vfs = NIC_VFS;
		nic->description.vfs_changed = nic_vfs_changed;
	}
	nic_start(nic);
}

static bool ionic_set_link(struct device *device, unsigned int port, bool up)
{
	struct nic *nic = to_nic(device, ionic.device);

	if (port != 1)
		return false;
	nic->cable = up;
	nic_link_update(nic);
	return true;
}

static void ionic_fail(struct device *device)
{
	stop_firmware(&to_nic(device, ionic.device)->stop);
}

static void hang_firmware(struct device *device, const unsigned int *numbers)
{
	struct nic *nic = to_nic(device, ionic.device);

	heartbeat(nic);
	timer_stop(&nic->thaw);
	if (nic->firmware == FIRMWARE_RUNNING)
		nic->firmware = FIRMWARE_HUNG;
}

static const struct fault_command hiccup_command = {
	.name = "hiccup",
	.numbers = { { "MS", FAULT_LIMIT } },
	.help = "stop the firmware and its heartbeat for that long, and then let them go on",
};

static void inject_hiccup(struct device *device, const unsigned int *numbers)
{
	struct nic *nic = to_nic(device, ionic.device);

	hang_firmware(device, numbers);
	if (nic->firmware == FIRMWARE_HUNG)
		timer_start(&nic->thaw, numbers[0] * NSEC_PER_MSEC);
}

static const struct fault_command wedge_command = {
	.name = "wedge",
	.help = "stop the RDMA admin queues until the RDMA half is reset",
};

static void inject_wedge(struct device *device, const unsigned int *numbers)
{
	ionic_rdma_wedge(container_of(device, struct ionic, device));
}

static const struct fault_command announce_command = {
	.name = "announce",
	.help = "have the firmware announce a restart, and go on running",
};

static void inject_announce(struct device *device, const unsigned int *numbers)
{
	nic_notify(to_nic(device, ionic.device), IONIC_NOTICE_RESET);
}

static const struct fault_command restart_command = {
	.name = "restart",
	.help = "have the firmware announce a restart, and restart",
};

static void inject_restart(struct device *device, const unsigned int *numbers)
{
	inject_announce(device, numbers);
	timer_start(&to_nic(device, ionic.device)->stop, RESTART_NOTICE_TIME);
}

static void inject_stall(struct device *device, const unsigned int *numbers)
{
	for (int i = 0; i < NIC_QUEUE_PAIRS; i++)
		to_nic(device, ionic.device)->lif.queues[IONIC_QTYPE_TX][i].stalled = true;
}

static const struct fault_command vectors_command = {
	.name = "vectors",
	.numbers = { { "COUNT", IONIC_SIM_VECTORS } },
	.help = "report only so many MSI-X vectors to the next driver",
};

static void inject_vectors(struct device *device, const unsigned int *numbers)
{
	to_nic(device, ionic.device)->max_vectors = numbers[0];
}

static const struct fault_command miss_command = {
	.name = "miss",
	.numbers = { { "COUNT", FAULT_LIMIT } },
	.help = "ignore that many Ethernet doorbells",
};

static void inject_miss(struct device *device, const unsigned int *numbers)
{
	to_nic(device, ionic.device)->doorbells_to_miss = numbers[0];
}

static void inject_flood(struct device *device, const unsigned int *numbers)
{
	ionic_rdma_flood(&to_nic(device, ionic.device)->ionic, numbers[0]);
}

/* Only Elba misses doorbells, so Salina's list starts at the second entry. */
static const struct fault elba_faults[] = {
	{ &miss_command, inject_miss },
	{ &announce_command, inject_announce },
	{ &delay_command, inject_delay },
	{ &flood_command, inject_flood },
	{ &hang_command, hang_firmware },
	{ &hiccup_command, inject_hiccup },
	{ &refuse_command, inject_refuse },
	{ &restart_command, inject_restart },
	{ &room_command, inject_room },
	{ &stall_command, inject_stall },
	{ &vectors_command, inject_vectors },
	{ &wedge_command, inject_wedge },
	{},
};

static u64 ionic_count_objects(struct device *device)
{
	return ionic_rdma_count_objects(container_of(device, struct ionic, device));
}

/* tools/testing/known-issues.toml has the evidence for each. */
static const struct known_bug known_bugs[] = {
	{ .kind = "left-at-rdma-reset", .driver = "in-tree" },
	{ .kind = "command-order", .driver = "in-tree", .text = "opcode 50 before LIF_INIT" },
	{},
};

static const struct ionic_profile salina_profile = {
	.asic = IONIC_ASIC_SALINA,
	.firmware = "2.1.0-weft-sim",
	.rdma_version = 2,
	.rdma_minor_version = 1,
	.udma_shift = 3,
	.cmb_bar_size = 64 << 20,
	.tx_version = 1,
};

static const struct ionic_profile vf_profile = {
	.asic = IONIC_ASIC_SALINA,
	.firmware = "2.1.0-weft-sim",
	.rdma_version = 2,
	.rdma_minor_version = 1,
	.udma_shift = 3,
	.tx_version = 1,
};

static const struct ionic_profile full_profile = {
	.asic = IONIC_ASIC_SALINA,
	.firmware = "2.1.0-weft-sim",
	.rdma_version = 2,
	.rdma_minor_version = 1,
	.udma_shift = 3,
	.cmb_bar_size = 64 << 20,
	.tx_version = 1,
	.has_clock = true,
	.vf = &vf_profile,
};

static const struct ionic_profile elba_profile = {
	.asic = IONIC_ASIC_ELBA,
	.firmware = "1.0.0-weft-sim",
	.rdma_version = 1,
};

static struct model ionic_model = {
	.name = "ionic",
	.profile = &salina_profile,
	.known_bugs = known_bugs,
	.faults = elba_faults + 1,
	.create = ionic_create,
	.set_link = ionic_set_link,
	.fail = ionic_fail,
	.count_objects = ionic_count_objects,
};

REGISTER_MODEL(ionic_model)

static struct model ionic_full_model = {
	.name = "ionic-full",
	.profile = &full_profile,
	.known_bugs = known_bugs,
	.faults = elba_faults + 1,
	.create = ionic_create,
	.set_link = ionic_set_link,
	.fail = ionic_fail,
	.count_objects = ionic_count_objects,
};

REGISTER_MODEL(ionic_full_model)

static struct model ionic_v1_model = {
	.name = "ionic-v1",
	.profile = &elba_profile,
	.known_bugs = known_bugs,
	.faults = elba_faults,
	.create = ionic_create,
	.set_link = ionic_set_link,
	.fail = ionic_fail,
	.count_objects = ionic_count_objects,
};

REGISTER_MODEL(ionic_v1_model)
