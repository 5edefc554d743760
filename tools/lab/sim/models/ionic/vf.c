// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Virtual functions. Each is an adapter of its own on the lab's network, but for what its PF has
 * set: that decides its address, its link, and which frames it may send and receive.
 */
#include "models/ionic/nic.h"

#define VLAN_ID GENMASK(11, 0)

static void forget(struct nic *vf, enum nic_firmware firmware)
{
	memset(vf->vf_settings, 0, sizeof(vf->vf_settings));
	memset(vf->mac, 0, sizeof(vf->mac));
	nic_firmware_reset(vf);
	vf->firmware = firmware;
}

void nic_vfs_changed(struct pci_function *pci)
{
	struct nic *nic = to_nic(pci, ionic.pci);

	for (unsigned int i = 0; i < NIC_VFS; i++) {
		pci_function_reset(&nic->vfs[i]->ionic.pci);
		forget(nic->vfs[i], i < pci_num_vfs(pci) ? FIRMWARE_RUNNING : FIRMWARE_STOPPED);
	}
}

/* They stay so after the restart, until the PF's driver has had time to confine them again. */
void nic_vfs_stop(struct nic *nic)
{
	nic_for_each_vf(vf, nic) {
		forget(vf, FIRMWARE_STOPPED);
		vf->generation++;
	}
}

void nic_vfs_forget_addresses(struct nic *nic)
{
	nic_for_each_vf(vf, nic)
		vf->vf_settings[IONIC_VF_COUNTERS] = 0;
}

enum ionic_status nic_vf_ctrl(struct nic *nic, const struct nic_request *request)
{
	if (!nic->vfs[0] || request->cmd->vf_attr.attribute) {
		nic_violation(nic, "unknown-command", "a VF_CTRL that is not advertised");
		return IONIC_STATUS_BAD_OPCODE;
	}
	for (unsigned int i = 0; i < pci_num_vfs(&nic->ionic.pci); i++)
		if (nic->vfs[i]->firmware == FIRMWARE_STOPPED)
			nic->vfs[i]->firmware = FIRMWARE_RUNNING;
	return IONIC_STATUS_OK;
}

enum ionic_status nic_vf_setattr(struct nic *nic, const struct nic_request *request)
{
	static const u64 most[IONIC_NUM_VF_ATTRIBUTES] = {
		[IONIC_VF_SPOOF_CHECK] = 1,	     [IONIC_VF_TRUST] = 1,
		[IONIC_VF_MAC] = GENMASK_ULL(47, 0), [IONIC_VF_LINK] = IONIC_VF_LINK_DOWN,
		[IONIC_VF_VLAN] = VLAN_ID,	     [IONIC_VF_RATE] = NIC_SPEED,
		[IONIC_VF_COUNTERS] = UINT64_MAX,
	};
	const struct ionic_cmd_vf_attr *cmd = &request->cmd->vf_attr;
	u64 value = le64toh(cmd->value);
	struct nic *vf;

	/* Linux takes back the addresses of the counters after it has disabled the functions. */
	if (!nic->vfs[0] || le16toh(cmd->vf) >= NIC_VFS) {
		nic_violation(nic, "no-such-object", "VF %u", le16toh(cmd->vf));
		return IONIC_STATUS_NOT_FOUND;
	}
	if (cmd->attribute >= IONIC_NUM_VF_ATTRIBUTES || !cmd->attribute ||
	    value > most[cmd->attribute])
		return IONIC_STATUS_INVALID;

	vf = nic->vfs[le16toh(cmd->vf)];
	vf->vf_settings[cmd->attribute] = value;
	if (cmd->attribute == IONIC_VF_MAC)
		memcpy(vf->mac, &cmd->value, ETH_ALEN);
	nic_link_update(vf);
	return IONIC_STATUS_OK;
}

void nic_vf_publish(struct nic *vf)
{
	struct pci_function *pci = &vf->pf->ionic.pci;

	if (vf->vf_settings[IONIC_VF_COUNTERS] && pci_is_master(pci))
		pci_dma_write(pci, vf->vf_settings[IONIC_VF_COUNTERS], &vf->lif.info.counters,
			      sizeof(vf->lif.info.counters), "a VF's counters");
}

bool nic_vf_has_link(const struct nic *vf)
{
	u64 link = vf->vf_settings[IONIC_VF_LINK];

	return link == IONIC_VF_LINK_FOLLOWS_PORT ? vf->pf->link_up : link == IONIC_VF_LINK_UP;
}

bool nic_is_trusted(const struct nic *nic)
{
	return !nic->pf || nic->vf_settings[IONIC_VF_TRUST];
}

bool nic_may_have_mac(const struct nic *nic, const u8 *mac)
{
	return nic_is_trusted(nic) || !nic->vf_settings[IONIC_VF_MAC] ||
	       !memcmp(mac, nic->mac, ETH_ALEN);
}

bool nic_vf_admit_sent(const struct nic *vf, struct packet *frame)
{
	u16 vlan = vf->vf_settings[IONIC_VF_VLAN];

	if (vf->vf_settings[IONIC_VF_SPOOF_CHECK] &&
	    memcmp(frame->data + ETH_ALEN, vf->lif.info.settings.mac, ETH_ALEN))
		return false;
	if (!vlan)
		return true;
	if (offload_has_vlan(frame))
		return false;
	offload_insert_vlan(frame, vlan);
	return true;
}

bool nic_vf_admit_received(const struct nic *vf, struct packet *frame)
{
	u16 vlan = vf->vf_settings[IONIC_VF_VLAN];

	return !vlan || (offload_has_vlan(frame) && (offload_strip_vlan(frame) & VLAN_ID) == vlan);
}
