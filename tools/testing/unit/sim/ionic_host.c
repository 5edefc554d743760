// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "ionic_host.h"

const u8 host_mac[ETH_ALEN] = { 0x02, 0x1d, 0xd8, 0, 0, 1 };

void host_write(int bar, u64 offset, const void *data, size_t len)
{
	machine.pci->description->bars[bar].write(machine.pci, offset, data, len);
}

void host_write32(u64 offset, u32 value)
{
	__le32 word = htole32(value);

	host_write(IONIC_BAR_REGS, offset, &word, sizeof(word));
}

static void host_read(u64 offset, void *data, size_t len)
{
	memset(data, 0, len);
	machine.pci->description->bars[IONIC_BAR_REGS].read(machine.pci, offset, data, len);
}

u32 host_read32(u64 offset)
{
	__le32 word;

	host_read(offset, &word, sizeof(word));
	return le32toh(word);
}

void host_doorbell(u32 page, u32 qtype, u64 value)
{
	u64 offset = (NIC_HW_LIF * IONIC_SIM_DOORBELL_PAGES + page) * IONIC_SIM_PAGE_SIZE;
	__le64 word = htole64(value);

	host_write(IONIC_BAR_DOORBELLS, offset + qtype * IONIC_DB_STRIDE, &word, sizeof(word));
}

struct ionic_result host_command(union ionic_cmd cmd)
{
	struct ionic_result result;

	host_write(IONIC_BAR_REGS, IONIC_REG_CMD, &cmd, sizeof(cmd));
	host_write32(IONIC_REG_CMD_DONE, 0);
	host_write32(IONIC_REG_CMD_GO, IONIC_CMD_GO);
	run_for(100 * NSEC_PER_MSEC);
	host_read(IONIC_REG_CMD_RESULT, &result, sizeof(result));
	return result;
}

struct ionic_result host_add_filter(const u8 *mac)
{
	union ionic_cmd cmd =
		HOST_CMD(RX_FILTER_ADD, filter_add, .kind = htole16(IONIC_FILTER_MAC));

	memcpy(cmd.filter_add.mac, mac, ETH_ALEN);
	return host_command(cmd);
}

void host_start(const char *model)
{
	machine_start(model);
	EXPECT(!host_command(HOST_CMD(IDENTIFY, identify, .format = 1)).status);
	EXPECT(!host_command(HOST_CMD(LIF_INIT, init_part, .info = htole64(HOST_LIF_INFO))).status);
	EXPECT(!host_add_filter(host_mac).status);
}

void host_enable_port(void)
{
	EXPECT(!host_command(HOST_CMD(PORT_IDENTIFY, header)).status);
	host_write32(IONIC_REG_CMD_DATA, NIC_SPEED);
	EXPECT(!host_command(HOST_CMD(PORT_INIT, init_part, .info = htole64(HOST_PORT_INFO)))
			.status);
	EXPECT(!host_command(
			HOST_CMD(PORT_SETATTR, port_attr, .value = htole32(IONIC_PORT_ENABLED)))
			.status);
}
