// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What the RDMA core, IPoIB and sysfs see of the device. */
#include "rxe.h"

#include <rdma/ib_mad.h>

static bool grh_required;
module_param(grh_required, bool, 0644);
MODULE_PARM_DESC(grh_required, "Ports made from now on require a GRH, as an SR-IOV function does");

/* The parent of the RDMA device and of its IPoIB interfaces, by which programs pair them. */
static struct device *adapter;

/*
 * IPoIB's completion handler schedules NAPI as if it ran in an interrupt, whose return would run
 * the softirq. Here local_bh_enable() must do that.
 */
int rxe_cq_post(struct rxe_cq *cq, struct rxe_cqe *cqe, int solicited)
{
	int error;

	/* A flush comes under the QP's lock, where softirqs must not be run. */
	if (irqs_disabled())
		return stock_cq_post(cq, cqe, solicited);
	local_bh_disable();
	error = stock_cq_post(cq, cqe, solicited);
	local_bh_enable();
	return error;
}

/*
 * Called with the QP's lock held. Connected-mode IPoIB posts a send from its handler, which takes
 * that lock and would raise the event again.
 */
void hca_last_wqe(struct rxe_qp *qp)
{
	struct ib_event event = {
		.device = qp->ibqp.device,
		.element.qp = &qp->ibqp,
		.event = IB_EVENT_QP_LAST_WQE_REACHED,
	};

	if (qp->last_wqe_told || !qp->ibqp.event_handler)
		return;
	qp->last_wqe_told = true;
	spin_unlock(&qp->state_lock);
	qp->ibqp.event_handler(&event, qp->ibqp.qp_context);
	spin_lock(&qp->state_lock);
}

static int query_port(struct ib_device *device, u32 port, struct ib_port_attr *attr)
{
	*attr = to_rdev(device)->port.attr;
	attr->phys_state = hca_phys_state(&to_rdev(device)->port);
	return 0;
}

static int query_gid(struct ib_device *device, u32 port, int index, union ib_gid *gid)
{
	gid->global.subnet_prefix = to_rdev(device)->port.subnet_prefix;
	gid->global.interface_id = to_rdev(device)->port.port_guid;
	return 0;
}

static int query_pkey(struct ib_device *device, u32 port, u16 index, u16 *pkey)
{
	if (index >= HCA_PKEYS)
		return -EINVAL;
	*pkey = to_rdev(device)->port.pkeys[index];
	return 0;
}

static enum rdma_link_layer get_link_layer(struct ib_device *device, u32 port)
{
	return IB_LINK_LAYER_INFINIBAND;
}

static int get_port_immutable(struct ib_device *device, u32 port, struct ib_port_immutable *facts)
{
	*facts = (struct ib_port_immutable){
		.pkey_tbl_len = HCA_PKEYS,
		.gid_tbl_len = 1,
		.core_cap_flags =
			RDMA_CORE_PORT_IBA_IB | (grh_required ? RDMA_CORE_CAP_IB_GRH_REQUIRED : 0),
		.max_mad_size = IB_MGMT_MAD_SIZE,
	};
	return 0;
}

static struct rxe_dev *rxe_of(struct device *device)
{
	return rdma_device_to_drv_device(device, struct rxe_dev, ib_dev);
}

static ssize_t hca_type_show(struct device *device, struct device_attribute *attr, char *text)
{
	return sysfs_emit(text, "emulated\n");
}
static DEVICE_ATTR_RO(hca_type);

static ssize_t cable_show(struct device *device, struct device_attribute *attr, char *text)
{
	struct net_device *cable = ib_device_get_netdev(&rxe_of(device)->ib_dev, 1);
	ssize_t length = cable ? sysfs_emit(text, "%s\n", cable->name) : -ENODEV;

	dev_put(cable);
	return length;
}
static DEVICE_ATTR_RO(cable);

/* Deleting the device would reset it too, but that waits for every program that has it open. */
static ssize_t reset_store(struct device *device, struct device_attribute *attr, const char *text,
			   size_t length)
{
	hca_forget_manager(rxe_of(device));
	return length;
}
static DEVICE_ATTR_WO(reset);

/* These replace Soft-RoCE's "parent", by which programs would take the device for RoCE. */
static struct attribute *files[] = {
	&dev_attr_hca_type.attr,
	&dev_attr_cable.attr,
	&dev_attr_reset.attr,
	NULL,
};
static const struct attribute_group folder = { .attrs = files };

static const struct ib_device_ops ops = {
	.device_group = &folder,
	.get_link_layer = get_link_layer,
	.get_port_immutable = get_port_immutable,
	.process_mad = hca_process_mad,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.query_port = query_port,
};

void hca_setup(struct rxe_dev *rxe)
{
	struct ib_port_attr *attr = &rxe->port.attr;

	/* Soft-RoCE has set the active MTU to what the cable carries. */
	attr->max_mtu = attr->active_mtu;
	attr->gid_tbl_len = 1;
	attr->pkey_tbl_len = rxe->attr.max_pkeys = HCA_PKEYS;
	attr->active_width = IB_WIDTH_4X;
	attr->port_cap_flags |= IB_PORT_CLIENT_REG_SUP | IB_PORT_SYS_IMAGE_GUID_SUP;
	rxe->port.pkeys[0] = IB_DEFAULT_PKEY_FULL;
	rxe->ib_dev.dev.parent = adapter;
	ib_set_device_ops(&rxe->ib_dev, &ops);
}

int hca_init(void)
{
	adapter = root_device_register("emulated-hca");
	if (IS_ERR(adapter))
		return PTR_ERR(adapter);
	dev_add_pack(&hca_frames);
	return 0;
}

void hca_exit(void)
{
	dev_remove_pack(&hca_frames);
	root_device_unregister(adapter);
}
