// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The formats of an SMP and its address, which is all that InfiniBand and Omni-Path differ in. */
#include <rdma/ib_cache.h>
#include <rdma/opa_addr.h>

#include "smi.h"

#define SMI_IB_SLS	16

/* No Omni-Path packet has room for a unicast LID from here on, and hfi1 would cut it short. */
#define SMI_OPA_LID_LIMIT	0xf00000

/* Where the attribute begins in an Omni-Path SMP. */
static size_t smi_opa_header_size(const struct ib_smp *smp)
{
	return smi_is_directed(smp) ? offsetof(struct opa_smp, route.dr.data) :
				      offsetof(struct opa_smp, route.lid.data);
}

static void smi_prepare(struct weft_smi_block *block, const struct weft_smi_port *from, u8 class,
			u32 dlid)
{
	block->adapter = from->adapter;
	block->port = from->number;
	block->pkey_index = from->pkey_index;
	block->dlid = dlid;
	block->smp->base_version = from->opa ? OPA_MGMT_BASE_VERSION : IB_MGMT_BASE_VERSION;
	block->smp->class_version = from->opa ? OPA_SM_CLASS_VERSION : SMI_IB_CLASS_VERSION;
	block->smp->mgmt_class = class;
	block->smp->method = IB_MGMT_METHOD_GET;
}

/**
 * weft_smi_prepare_directed() - make a fresh block a Get by directed route
 * @block: from weft_smi_get()
 * @from: the port to send from, whose format the packet gets
 * @path: the port by which to leave each node, so the first is @from's number
 * @hops: the length of @path. 0 asks @from itself.
 *
 * The caller goes on to set the attribute, and perhaps the modifier, the M_Key,
 * another method and the data. Those are in the same place in either format,
 * but for the data, which weft_smi_data() finds.
 *
 * Context: Any.
 * Return: 0, or -E2BIG for more than %WEFT_SMI_MAX_HOPS.
 */
int weft_smi_prepare_directed(struct weft_smi_block *block, const struct weft_smi_port *from,
			      const u8 *path, unsigned int hops)
{
	u8 *initial_path;

	if (hops > WEFT_SMI_MAX_HOPS)
		return -E2BIG;

	smi_prepare(block, from, IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE, WEFT_SMI_LID_PERMISSIVE);
	if (from->opa) {
		block->opa_smp->route.dr.dr_slid = OPA_LID_PERMISSIVE;
		block->opa_smp->route.dr.dr_dlid = OPA_LID_PERMISSIVE;
		initial_path = block->opa_smp->route.dr.initial_path;
	} else {
		block->smp->dr_slid = IB_LID_PERMISSIVE;
		block->smp->dr_dlid = IB_LID_PERMISSIVE;
		initial_path = block->smp->initial_path;
	}
	block->smp->hop_cnt = hops;
	/* Hops count from 1. */
	if (hops)
		memcpy(initial_path + 1, path, hops);
	return 0;
}
EXPORT_SYMBOL_GPL(weft_smi_prepare_directed);

/**
 * weft_smi_prepare_routed() - make a fresh block a Get by LID
 * @block: from weft_smi_get()
 * @from: the port to send from, whose format the packet gets
 * @dlid: the port to ask
 *
 * The caller goes on as after weft_smi_prepare_directed().
 *
 * Context: Any.
 */
void weft_smi_prepare_routed(struct weft_smi_block *block, const struct weft_smi_port *from,
			     u32 dlid)
{
	smi_prepare(block, from, IB_MGMT_CLASS_SUBN_LID_ROUTED, dlid);
}
EXPORT_SYMBOL_GPL(weft_smi_prepare_routed);

/**
 * weft_smi_prepare_reply() - turn a received request into its response
 * @block: a Get or Set, which becomes a GetResp, or a Trap, which becomes a
 *	TrapRepress
 * @status: IB_MGMT_MAD_STATUS_*
 *
 * The data stays, for the caller to change. Posting the block sends it back.
 *
 * Context: Any.
 */
void weft_smi_prepare_reply(struct weft_smi_block *block, u16 status)
{
	struct ib_smp *smp = block->smp;

	block->dlid = block->slid;
	smp->method = smp->method == IB_MGMT_METHOD_TRAP ? IB_MGMT_METHOD_TRAP_REPRESS :
							   IB_MGMT_METHOD_GET_RESP;
	smp->status = cpu_to_be16(status);
	if (smi_is_directed(smp))
		smp->status |= IB_SMP_DIRECTION;
}
EXPORT_SYMBOL_GPL(weft_smi_prepare_reply);

/**
 * weft_smi_data() - find the attribute in a packet of either format
 * @block: prepared or received
 *
 * Context: Any.
 * Return: Its first byte.
 */
void *weft_smi_data(const struct weft_smi_block *block)
{
	return smi_is_opa(block->smp) ? opa_get_smp_data(block->opa_smp) : block->smp->data;
}
EXPORT_SYMBOL_GPL(weft_smi_data);

/* Returns how many bytes of the block to send, or why it cannot be sent. */
int smi_send_length(const struct weft_smi_block *block, bool opa_port)
{
	size_t min_len = IB_MGMT_MAD_HDR, max_len = sizeof(struct ib_smp);
	const struct ib_smp *smp = block->smp;

	if (!smi_is_directed(smp) && smp->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED)
		return -EINVAL;
	if (opa_port && smi_is_opa(smp)) {
		min_len = smi_opa_header_size(smp);
		max_len = sizeof(struct opa_smp);
	} else if (smp->base_version != IB_MGMT_BASE_VERSION) {
		return -EPROTONOSUPPORT;
	}

	if (block->length && (block->length < min_len || block->length > max_len))
		return -EMSGSIZE;
	return block->length ?: max_len;
}

int smi_address(const struct smi_port *port, const struct weft_smi_block *block,
		struct rdma_ah_attr *attr)
{
	u32 ib_multicast = be16_to_cpu(IB_MULTICAST_LID_BASE);
	u32 limit = port->opa ? SMI_OPA_LID_LIMIT : ib_multicast;
	u32 dlid = block->dlid;

	if ((!dlid && smi_is_directed(block->smp)) ||
	    (port->opa && dlid == be32_to_cpu(OPA_LID_PERMISSIVE)))
		dlid = WEFT_SMI_LID_PERMISSIVE;
	if (!dlid || (dlid >= limit && dlid != WEFT_SMI_LID_PERMISSIVE) ||
	    block->sl >= (port->opa ? OPA_MAX_SLS : SMI_IB_SLS))
		return -EINVAL;

	*attr = (struct rdma_ah_attr){
		.type = rdma_ah_find_type(port->adapter->ibdev, port->number),
	};
	rdma_ah_set_port_num(attr, port->number);
	rdma_ah_set_dlid(attr, dlid);
	rdma_ah_set_sl(attr, block->sl);
	rdma_ah_set_path_bits(attr, block->path_bits);
	rdma_ah_set_static_rate(attr, block->static_rate);
	/* Without this a driver may take a LID beyond InfiniBand's unicast range for multicast. */
	rdma_ah_set_make_grd(attr, dlid >= ib_multicast && dlid != WEFT_SMI_LID_PERMISSIVE);
	return 0;
}

/* A completion has room for 16 bits of it. hfi1 gives all of them in a GRH that it makes up. */
u32 smi_source_lid(const struct smi_port *port, const struct ib_mad_recv_wc *wc)
{
	u32 slid = wc->wc->slid;

	if (port->opa && wc->wc->wc_flags & IB_WC_GRH && ib_is_opa_gid(&wc->recv_buf.grh->sgid))
		slid = opa_get_lid_from_gid(&wc->recv_buf.grh->sgid);
	return slid == be32_to_cpu(OPA_LID_PERMISSIVE) ? WEFT_SMI_LID_PERMISSIVE : slid;
}

/* This falls back to the limited member's key, which is all that most nodes have. */
u16 smi_management_pkey_index(const struct smi_port *port)
{
	u16 index;

	if (!port->opa ||
	    ib_find_cached_pkey(port->adapter->ibdev, port->number, IB_DEFAULT_PKEY_FULL, &index))
		return 0;
	return index;
}

/* A trap comes with the limited key, but its sender takes a repress only from a full member. */
u16 smi_send_pkey_index(const struct smi_port *port, const struct weft_smi_block *block)
{
	if (port->opa && block->smp->method == IB_MGMT_METHOD_TRAP_REPRESS)
		return smi_management_pkey_index(port);
	return block->pkey_index;
}

/* An Omni-Path MAD is as long as its sender made it. */
bool smi_length_ok(const struct ib_mad_recv_wc *wc)
{
	const struct ib_smp *smp = (const struct ib_smp *)wc->recv_buf.mad;
	size_t min_len = smi_is_opa(smp) ? smi_opa_header_size(smp) : sizeof(*smp);

	return wc->mad_len >= (int)min_len && wc->mad_len <= (int)sizeof(struct opa_smp);
}

/* The core matches a reply by little more than its transaction and class. */
bool smi_reply_matches(const struct ib_mad_hdr *reply, const struct ib_mad_hdr *request)
{
	u8 method = request->method == IB_MGMT_METHOD_TRAP ? IB_MGMT_METHOD_TRAP_REPRESS :
							     IB_MGMT_METHOD_GET_RESP;

	return reply->method == method && reply->base_version == request->base_version &&
	       reply->class_version == request->class_version &&
	       reply->attr_id == request->attr_id && reply->attr_mod == request->attr_mod;
}
