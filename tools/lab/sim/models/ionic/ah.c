// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Address handles: the headers that a driver has written for the device to send. */
#include <linux/if_ether.h>

#include "models/ionic/rdma.h"

static const char *path_error(const struct roce_path *path, u8 kind)
{
	static const u8 kinds[2][2] = {
		{ IONIC_TEMPLATE_IPV4, IONIC_TEMPLATE_VLAN_IPV4 },
		{ IONIC_TEMPLATE_IPV6, IONIC_TEMPLATE_VLAN_IPV6 },
	};
	const u8 *source = path->headers + offsetof(struct ethhdr, h_source);

	if (kind != kinds[path->layout.ipv6][path->layout.vlan])
		return "is not of the kind that the command says";
	if (all_zero(source, ETH_ALEN))
		return "has no source address";
	return NULL;
}

bool rdma_path_load(struct ionic_rdma *rdma, struct roce_path *path, u64 address, u32 len, u8 kind)
{
	const char *error = "is not Ethernet, IP and UDP to RoCE's port";
	u8 headers[ROCE_MAX_HEADERS];

	if (len <= sizeof(headers)) {
		if (!pci_dma_read(&rdma->ionic->pci, address, headers, len, "a header template"))
			return false;
		if (roce_path_init(path, headers, len))
			error = path_error(path, kind);
	}
	if (!error)
		rdma->template = *path;
	else
		violation(&rdma->ionic->device, "header-template", "one of %u bytes %s", len,
			  error);
	return !error;
}

enum ionic_admin_status rdma_cmd_create_ah(struct ionic_rdma *rdma,
					   const union rdma_command *command)
{
	const struct ionic_admin_create_ah *given = &command->create_ah;
	struct roce_path path;
	struct rdma_ah *ah;

	if (!rdma_path_load(rdma, &path, le64toh(given->template), le32toh(given->length),
			    given->template_kind))
		return IONIC_ADMIN_BAD_ATTRIBUTE;

	ah = rdma_create(rdma, RDMA_AH, le32toh(given->ah), sizeof(*ah));
	if (!ah)
		return IONIC_ADMIN_BAD_INDEX;
	ah->pd = le32toh(given->pd);
	ah->path = path;
	return IONIC_ADMIN_OK;
}

enum ionic_admin_status rdma_cmd_destroy_ah(struct ionic_rdma *rdma,
					    const union rdma_command *command)
{
	struct rdma_object *ah = rdma_lookup(rdma, RDMA_AH, le32toh(command->destroy.number));

	if (!ah)
		return IONIC_ADMIN_BAD_INDEX;
	if (ah->permanent)
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_STATE, "object-in-use",
			      "AH %#x is a QP's own", ah->number);
	rdma_free(ah);
	return IONIC_ADMIN_OK;
}
