// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* The subnet-management agent, through which a manager finds the port and configures it. */
#include "rxe.h"

#include <rdma/ib_mad.h>

#define CLIENT_REREGISTER 0x80
#define BAD_VALUE IB_MGMT_MAD_STATUS_INVALID_ATTRIB_VALUE

static void announce(struct rxe_dev *rxe, enum ib_event_type type)
{
	struct ib_event event = { .device = &rxe->ib_dev, .element.port_num = 1, .event = type };

	ib_dispatch_event(&event);
}

u8 hca_phys_state(const struct rxe_port *port)
{
	return port->attr.state > IB_PORT_DOWN ? IB_PORT_PHYS_STATE_LINK_UP :
						 IB_PORT_PHYS_STATE_POLLING;
}

static void get_node_info(const struct rxe_dev *rxe, struct ib_node_info *info)
{
	*info = (struct ib_node_info){
		.base_version = 1,
		.class_version = 1,
		.node_type = RDMA_NODE_IB_CA,
		.num_ports = 1,
		.sys_guid = rxe->attr.sys_image_guid,
		.node_guid = rxe->ib_dev.node_guid,
		.port_guid = rxe->port.port_guid,
		.partition_cap = htons(HCA_PKEYS),
		.local_port_num = 1,
	};
}

static void get_port_info(const struct rxe_port *port, struct ib_port_info *info)
{
	const struct ib_port_attr *attr = &port->attr;

	/* A field that means nothing here reads back as the manager set it. */
	*info = port->info;
	info->gid_prefix = port->subnet_prefix;
	info->lid = htons(attr->lid);
	info->sm_lid = htons(attr->sm_lid);
	info->cap_mask = htonl(attr->port_cap_flags);
	info->local_port_num = 1;
	info->link_width_enabled = info->link_width_supported = IB_WIDTH_1X | IB_WIDTH_4X;
	info->link_width_active = IB_WIDTH_4X;
	info->linkspeed_portstate = IB_SPEED_SDR << 4 | attr->state;
	info->portphysstate_linkdown = hca_phys_state(port) << 4 | IB_PORT_PHYS_STATE_POLLING;
	info->linkspeedactive_enabled = IB_SPEED_SDR << 4 | IB_SPEED_SDR;
	info->neighbormtu_mastersmsl = attr->active_mtu << 4 | attr->sm_sl;
	/* With VL0 alone, the manager asks for no arbitration table. */
	info->vlcap_inittype = info->operationalvl_pei_peo_fpi_fpo = 1 << 4;
	info->inittypereply_mtucap = attr->max_mtu;
	info->pkey_violations = htons(attr->bad_pkey_cntr);
	info->qkey_violations = htons(attr->qkey_viol_cntr);
	info->guid_cap = 1;
	info->clientrereg_resv_subnetto = attr->subnet_timeout;
	info->resv_resptimevalue = 16;
}

/* Returns the MAD's status. */
static int set_port_info(struct rxe_dev *rxe, const struct ib_port_info *info)
{
	struct rxe_port *port = &rxe->port;
	struct ib_port_attr *attr = &port->attr, old = *attr;
	int state = info->linkspeed_portstate & 15, mtu = info->neighbormtu_mastersmsl >> 4;
	bool prefix_changed = port->subnet_prefix != info->gid_prefix;

	if (state > IB_PORT_DOWN &&
	    (state < IB_PORT_ARMED || state > IB_PORT_ACTIVE || state != old.state + 1))
		return BAD_VALUE;
	port->info = *info;
	port->subnet_prefix = info->gid_prefix;
	attr->lid = ntohs(info->lid);
	attr->lmc = info->mkeyprot_resv_lmc & 7;
	attr->sm_lid = ntohs(info->sm_lid);
	attr->sm_sl = info->neighbormtu_mastersmsl & 15;
	attr->subnet_timeout = info->clientrereg_resv_subnetto & 31;
	if (mtu >= IB_MTU_256 && mtu <= attr->max_mtu)
		attr->active_mtu = mtu;
	/* A link that is taken down trains again at once, if it has a cable. */
	if (state != IB_PORT_NOP && old.state != IB_PORT_DOWN)
		attr->state = state == IB_PORT_DOWN ? IB_PORT_INIT : state;

	if (prefix_changed)
		announce(rxe, IB_EVENT_GID_CHANGE);
	if (attr->lid != old.lid || attr->lmc != old.lmc)
		announce(rxe, IB_EVENT_LID_CHANGE);
	if (attr->sm_lid != old.sm_lid || attr->sm_sl != old.sm_sl)
		announce(rxe, IB_EVENT_SM_CHANGE);
	if ((attr->state == IB_PORT_ACTIVE) != (old.state == IB_PORT_ACTIVE))
		announce(rxe,
			 attr->state == IB_PORT_ACTIVE ? IB_EVENT_PORT_ACTIVE : IB_EVENT_PORT_ERR);
	if (info->clientrereg_resv_subnetto & CLIENT_REREGISTER)
		announce(rxe, IB_EVENT_CLIENT_REREGISTER);
	return 0;
}

static void set_pkeys(struct rxe_dev *rxe, const __be16 *pkeys)
{
	bool changed = false;

	for (int i = 0; i < HCA_PKEYS; i++) {
		changed |= rxe->port.pkeys[i] != ntohs(pkeys[i]);
		rxe->port.pkeys[i] = ntohs(pkeys[i]);
	}
	if (changed)
		announce(rxe, IB_EVENT_PKEY_CHANGE);
}

/* Fills in the attribute, which starts as zeros, and returns the MAD's status. */
static int answer(struct rxe_dev *rxe, const struct ib_smp *request, void *attribute)
{
	const void *given = request->method == IB_MGMT_METHOD_SET ? request->data : NULL;
	u16 modifier = ntohl(request->attr_mod);
	int status = 0;

	switch (request->attr_id) {
	case IB_SMP_ATTR_NODE_DESC:
		memcpy(attribute, rxe->ib_dev.node_desc, IB_DEVICE_NODE_DESC_MAX);
		return 0;
	case IB_SMP_ATTR_NODE_INFO:
		get_node_info(rxe, attribute);
		return 0;
	case IB_SMP_ATTR_GUID_INFO:
		*(__be64 *)attribute = modifier ? 0 : rxe->port.port_guid;
		return 0;
	case IB_SMP_ATTR_PORT_INFO:
		if (modifier > 1)
			return BAD_VALUE;
		if (given)
			status = set_port_info(rxe, given);
		get_port_info(&rxe->port, attribute);
		return status;
	case IB_SMP_ATTR_PKEY_TABLE:
		if (modifier)
			return BAD_VALUE;
		if (given)
			set_pkeys(rxe, given);
		for (int i = 0; i < HCA_PKEYS; i++)
			((__be16 *)attribute)[i] = htons(rxe->port.pkeys[i]);
		return 0;
	}
	return IB_MGMT_MAD_STATUS_UNSUPPORTED_METHOD_ATTRIB;
}

int hca_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *size, u16 *pkey_index)
{
	const struct ib_smp *request = (const void *)in;
	struct ib_smp *reply = (void *)out;
	bool directed = request->mgmt_class == IB_MGMT_CLASS_SUBN_DIRECTED_ROUTE;

	/* The port counts nothing, and the kernel's counter files fail unless this is answered. */
	if (request->mgmt_class == IB_MGMT_CLASS_PERF_MGMT &&
	    request->method == IB_MGMT_METHOD_GET) {
		*out = (struct ib_mad){ .mad_hdr = in->mad_hdr };
		reply->method = IB_MGMT_METHOD_GET_RESP;
		return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
	}
	/* Other classes, responses, traps and SMInfo belong to whoever registered for them. */
	if ((!directed && request->mgmt_class != IB_MGMT_CLASS_SUBN_LID_ROUTED) ||
	    request->attr_id == IB_SMP_ATTR_SM_INFO ||
	    (request->method != IB_MGMT_METHOD_GET && request->method != IB_MGMT_METHOD_SET))
		return IB_MAD_RESULT_SUCCESS;
	*reply = *request;
	memset(reply->data, 0, sizeof(reply->data));
	reply->method = IB_MGMT_METHOD_GET_RESP;
	reply->status = htons(answer(to_rdev(device), request, reply->data)) |
			(directed ? IB_SMP_DIRECTION : 0);
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

/* Only a manager takes a port beyond INIT. */
void hca_link_up(struct rxe_dev *rxe)
{
	if (rxe->port.attr.state == IB_PORT_DOWN)
		rxe->port.attr.state = IB_PORT_INIT;
}

void hca_forget_manager(struct rxe_dev *rxe)
{
	const __be16 pkeys[HCA_PKEYS] = { htons(IB_DEFAULT_PKEY_FULL) };
	const struct ib_port_info info = {
		.gid_prefix = cpu_to_be64(RXE_PORT_SUBNET_PREFIX),
		.linkspeed_portstate = IB_PORT_DOWN,
		.neighbormtu_mastersmsl = rxe->port.attr.max_mtu << 4,
	};

	set_port_info(rxe, &info);
	set_pkeys(rxe, pkeys);
}
