// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Replacing the firmware. A real image's format is AMD's secret. The model takes anything that
 * starts with "WEFTSIM", and after the next restart has that image's CRC-32 in its version.
 */
#include <libdeflate.h>
#include <stdio.h>

#include "models/ionic/nic.h"

#define MAGIC "WEFTSIM"
#define STEP_TIME (300 * NSEC_PER_MSEC)

/* There are two, numbered from 1. */
static u8 other_slot(const struct nic_flash *flash)
{
	return flash->slot == 1 ? 2 : 1;
}

enum ionic_status nic_fw_download(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_fw_download *cmd = &request->cmd->fw_download;
	u32 offset = le32toh(cmd->offset), length = le32toh(cmd->length);
	struct nic_flash *flash = &nic->flash;

	if (le64toh(cmd->address) != IONIC_REG_CMD_DATA - IONIC_REG_CMD_GO ||
	    length > IONIC_CMD_DATA_SIZE || (offset && offset != flash->received)) {
		nic_violation(nic, "parameter", "%u bytes of firmware at %u", length, offset);
		return IONIC_STATUS_INVALID;
	}

	if (!offset)
		*flash = (struct nic_flash){
			.has_magic = !strncmp(request->data, MAGIC, strlen(MAGIC)),
			.slot = flash->slot,
		};
	flash->crc = libdeflate_crc32(flash->crc, request->data, length);
	flash->received += length;
	return IONIC_STATUS_OK;
}

static enum ionic_status begin_step(struct nic_flash *flash, enum nic_flash_step step)
{
	flash->step = step;
	flash->step_ends = time_now() + STEP_TIME;
	return IONIC_STATUS_OK;
}

static enum ionic_status step_status(const struct nic_flash *flash, enum nic_flash_step step)
{
	if (flash->step != step)
		return IONIC_STATUS_FAILED;
	if (time_now() < flash->step_ends)
		return IONIC_STATUS_RETRY;
	return flash->has_magic ? IONIC_STATUS_OK : IONIC_STATUS_INVALID;
}

enum ionic_status nic_fw_control(struct nic *nic, const struct nic_request *request)
{
	const struct ionic_cmd_fw_control *cmd = &request->cmd->fw_control;
	struct nic_flash *flash = &nic->flash;

	switch (cmd->operation) {
	case IONIC_FW_INSTALL:
		request->result->fw_slot = other_slot(flash);
		return begin_step(flash, FLASH_INSTALLING);
	case IONIC_FW_INSTALL_STATUS:
		return step_status(flash, FLASH_INSTALLING);
	case IONIC_FW_ACTIVATE:
		if (step_status(flash, FLASH_INSTALLING) || cmd->slot != other_slot(flash)) {
			nic_violation(nic, "command-order", "slot %u has no new firmware",
				      cmd->slot);
			return IONIC_STATUS_FAILED;
		}
		flash->activated = true;
		return begin_step(flash, FLASH_ACTIVATING);
	case IONIC_FW_ACTIVATE_STATUS:
		return step_status(flash, FLASH_ACTIVATING);
	default:
		return IONIC_STATUS_UNSUPPORTED;
	}
}

void nic_flash_boot(struct nic *nic)
{
	struct nic_flash *flash = &nic->flash;

	if (flash->activated) {
		snprintf(nic->version, sizeof(nic->version), "%s+%08x",
			 nic->ionic.profile->firmware, flash->crc);
		flash->slot = other_slot(flash);
	}
	*flash = (struct nic_flash){ .slot = flash->slot };
}
