// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * The link layer, with an Ethernet link for a cable. Every frame is a broadcast that holds an LRH,
 * room for a GRH whether or not there is one, and the packet from its BTH on.
 */
#include "rxe.h"

#include <linux/etherdevice.h>
#include <rdma/ib_mad.h>

#define CABLE_ETHERTYPE ETH_P_802_EX1
#define LID_PERMISSIVE 0xffff
#define LID_FIRST_MULTICAST 0xc000
#define VL_MANAGEMENT 15
#define LNH_LOCAL 2
#define LNH_GLOBAL 3
#define NEXT_HEADER_BTH 0x1b

struct link_header {
	u8 vl, sl_lnh;
	__be16 dlid, words, slid;
	struct ib_grh grh;
};
static_assert(sizeof(struct link_header) == 8 + 40);

/* What an address vector holds in place of a MAC address. */
struct lid_route {
	u16 dlid;
	u8 sl, path_bits, rate, global;
} __packed;
static_assert(sizeof(struct lid_route) <= sizeof_field(struct rxe_av, dmac));

static struct lid_route *route_of(struct rxe_av *av)
{
	return (void *)av->dmac;
}

/* Soft-RoCE's responder takes the network header for the GRH. */
static struct link_header *header_of(struct rxe_pkt_info *pkt)
{
	return (void *)(skb_network_header(PKT_TO_SKB(pkt)) - offsetof(struct link_header, grh));
}

static bool has_grh(const struct link_header *header)
{
	return (header->sl_lnh & 3) == LNH_GLOBAL;
}

static bool is_smp(const struct link_header *header)
{
	return header->vl >> 4 == VL_MANAGEMENT;
}

static bool is_own(const struct rxe_port *port, u16 lid)
{
	return port->attr.lid && lid >> port->attr.lmc == port->attr.lid >> port->attr.lmc;
}

static bool is_multicast(u16 lid)
{
	return lid >= LID_FIRST_MULTICAST && lid != LID_PERMISSIVE;
}

static u8 path_bits(const struct rxe_port *port, u16 lid)
{
	return lid & (BIT(port->attr.lmc) - 1);
}

void hca_av_from_attr(struct rdma_ah_attr *attr, struct rxe_av *av)
{
	rxe_av_from_attr(rdma_ah_get_port_num(attr), av, attr);
	*route_of(av) = (struct lid_route){
		.dlid = rdma_ah_get_dlid(attr),
		.sl = rdma_ah_get_sl(attr),
		.path_bits = rdma_ah_get_path_bits(attr),
		.rate = rdma_ah_get_static_rate(attr),
		.global = rdma_ah_get_ah_flags(attr) & IB_AH_GRH,
	};
}

void hca_av_to_attr(struct rxe_av *av, struct rdma_ah_attr *attr)
{
	const struct lid_route *route = route_of(av);

	*attr = (struct rdma_ah_attr){ .type = RDMA_AH_ATTR_TYPE_IB };
	rdma_ah_set_dlid(attr, route->dlid);
	rdma_ah_set_sl(attr, route->sl);
	rdma_ah_set_path_bits(attr, route->path_bits);
	rdma_ah_set_static_rate(attr, route->rate);
	rdma_ah_set_port_num(attr, av->port_num);
	if (route->global)
		rdma_ah_set_grh(attr, (union ib_gid *)&av->grh.dgid, av->grh.flow_label,
				av->grh.sgid_index, av->grh.hop_limit, av->grh.traffic_class);
}

struct sk_buff *hca_new_packet(struct rxe_dev *rxe, u32 paylen, struct rxe_pkt_info *pkt)
{
	const int room = LL_MAX_HEADER + sizeof(struct link_header);
	struct sk_buff *skb = alloc_skb(room + paylen, GFP_ATOMIC);

	if (!skb)
		return NULL;
	/* rxe_put_skb() takes this field for a netdev to release. */
	skb_shinfo(skb)->destructor_arg = NULL;
	skb_reserve(skb, room);
	pkt->rxe = rxe;
	pkt->port_num = 1;
	pkt->hdr = skb_put_zero(skb, paylen);
	return skb;
}

static void fill_grh(struct ib_grh *grh, const struct rxe_port *port, const struct rxe_av *av,
		     u16 paylen)
{
	grh->version_tclass_flow =
		htonl(6 << 28 | av->grh.traffic_class << 20 | av->grh.flow_label);
	grh->paylen = htons(paylen);
	grh->next_hdr = NEXT_HEADER_BTH;
	grh->hop_limit = av->grh.hop_limit;
	grh->sgid.global.subnet_prefix = port->subnet_prefix;
	grh->sgid.global.interface_id = port->port_guid;
	memcpy(&grh->dgid, &av->grh.dgid, sizeof(grh->dgid));
}

int hca_address_packet(struct rxe_av *av, struct rxe_pkt_info *pkt, struct sk_buff *skb)
{
	struct link_header *header = skb_push(skb, sizeof(*header));
	const struct rxe_port *port = &pkt->rxe->port;
	const struct lid_route *route = route_of(av);
	u16 slid = port->attr.lid | path_bits(port, route->path_bits);
	u32 qpn = pkt->qp->ibqp.qp_num;
	bool global = route->global && qpn != 0;
	u16 pkey_index = qpn == 1 ? pkt->wqe->wr.wr.ud.pkey_index : pkt->qp->attr.pkey_index;

	*header = (struct link_header){
		.vl = qpn == 0 ? VL_MANAGEMENT << 4 : 0,
		.sl_lnh = route->sl << 4 | (global ? LNH_GLOBAL : LNH_LOCAL),
		.dlid = htons(route->dlid),
		.words = htons(skb->len / 4),
		.slid = htons(route->dlid == LID_PERMISSIVE ? LID_PERMISSIVE : slid),
	};
	if (global)
		fill_grh(&header->grh, port, av, skb->len - sizeof(*header));
	if (qpn != 0)
		bth_set_pkey(pkt, pkey_index < HCA_PKEYS ? port->pkeys[pkey_index] : 0);
	return 0;
}

static bool port_accepts(const struct rxe_port *port, struct sk_buff *skb)
{
	const unsigned int least = sizeof(struct link_header) + RXE_BTH_BYTES;
	struct link_header *header = (void *)skb->data;
	u16 dlid;

	if (skb->len < least || ntohs(header->words) * 4 < least ||
	    ntohs(header->words) * 4 > skb->len || is_smp(header) != (__bth_qpn(header + 1) == 0))
		return false;
	dlid = ntohs(header->dlid);
	if (is_smp(header))
		return port->attr.state >= IB_PORT_INIT &&
		       (is_own(port, dlid) || dlid == LID_PERMISSIVE);
	return port->attr.state >= IB_PORT_ARMED && (is_own(port, dlid) || is_multicast(dlid));
}

/*
 * A virtual function's firmware answers its SMPs. Here the kernel does, and on a port that requires
 * a GRH it can address an answer only to a packet that had one. The answer leaves without it.
 */
static void pretend_grh(struct link_header *header)
{
	header->sl_lnh |= LNH_GLOBAL;
	header->grh = (struct ib_grh){
		.next_hdr = NEXT_HEADER_BTH,
		.dgid.global.interface_id = cpu_to_be64(IB_SA_WELL_KNOWN_GUID),
	};
}

/* Takes the packet, which starts at its LRH, and a reference to the device. */
static void deliver(struct rxe_dev *rxe, struct sk_buff *skb)
{
	struct link_header *header = (void *)skb->data;

	if (!port_accepts(&rxe->port, skb)) {
		kfree_skb(skb);
		ib_device_put(&rxe->ib_dev);
		return;
	}
	if (is_smp(header) && rdma_is_grh_required(&rxe->ib_dev, 1))
		pretend_grh(header);
	skb_set_network_header(skb, offsetof(struct link_header, grh));
	/* A GRH has the layout of an IPv6 header. */
	skb->protocol = htons(ETH_P_IPV6);
	*SKB_TO_PKT(skb) = (struct rxe_pkt_info){
		.rxe = rxe,
		.port_num = 1,
		.hdr = skb_pull(skb, sizeof(*header)),
		.paylen = ntohs(header->words) * 4 - sizeof(*header),
		/* The loopback flag spares the packet a search of the GID table for an IP address. */
		.mask = RXE_LOOPBACK_MASK | (has_grh(header) ? RXE_GRH_MASK : 0),
	};
	rxe_rcv(skb);
}

static void loop_back(struct rxe_dev *rxe, const struct sk_buff *skb)
{
	struct sk_buff *copy = skb_copy(skb, GFP_ATOMIC);

	if (copy && ib_device_try_get(&rxe->ib_dev))
		deliver(rxe, copy);
	else
		kfree_skb(copy);
}

/* A packet that cannot leave is lost in silence, since an error would stop QP0 or QP1 for good. */
int hca_send(struct rxe_dev *rxe, struct sk_buff *skb)
{
	struct net_device *cable = ib_device_get_netdev(&rxe->ib_dev, 1);
	const struct link_header *header = (void *)skb->data;
	bool open =
		cable && rxe->port.attr.state >= (is_smp(header) ? IB_PORT_INIT : IB_PORT_ACTIVE);
	bool own = is_own(&rxe->port, ntohs(header->dlid));

	skb->dev = cable;
	if (open && (own || is_multicast(ntohs(header->dlid))))
		loop_back(rxe, skb);
	if (open && !own) {
		skb->protocol = htons(CABLE_ETHERTYPE);
		skb_reset_network_header(skb);
		dev_hard_header(skb, cable, CABLE_ETHERTYPE, cable->broadcast, NULL, skb->len);
		dev_queue_xmit(skb);
	} else {
		consume_skb(skb);
	}
	dev_put(cable);
	return 0;
}

static int receive(struct sk_buff *skb, struct net_device *cable, struct packet_type *type,
		   struct net_device *original)
{
	struct rxe_dev *rxe = NULL;

	/* deliver() may write to the frame, which a packet socket may share. */
	skb = skb_share_check(skb, GFP_ATOMIC);
	if (skb && !skb_linearize_cow(skb))
		rxe = rxe_get_dev_from_net(cable);
	if (rxe)
		deliver(rxe, skb);
	else
		kfree_skb(skb);
	return 0;
}

struct packet_type hca_frames = { .type = htons(CABLE_ETHERTYPE), .func = receive };

/* Returns the index of the P_Key that admits the packet. QP1 is in every partition of its port. */
static int admitting_pkey(struct rxe_pkt_info *pkt, const struct rxe_qp *qp)
{
	for (int index = 0; index < HCA_PKEYS; index++)
		if ((qp->ibqp.qp_num == 1 || index == qp->attr.pkey_index) &&
		    pkey_match(bth_pkey(pkt), pkt->rxe->port.pkeys[index]))
			return index;
	return -ENOENT;
}

int hca_check_packet(struct rxe_pkt_info *pkt, struct rxe_qp *qp)
{
	struct ib_port_attr *port = &pkt->rxe->port.attr;
	int index;

	if (qp->ibqp.qp_num == 0)
		return 0;
	index = admitting_pkey(pkt, qp);
	if (index < 0) {
		port->bad_pkey_cntr += port->bad_pkey_cntr < U16_MAX;
		return -EINVAL;
	}
	pkt->pkey_index = index;
	if (!(pkt->mask & RXE_DETH_MASK))
		return ntohs(header_of(pkt)->slid) == route_of(&qp->pri_av)->dlid ? 0 : -EINVAL;
	if (deth_qkey(pkt) != (qp->ibqp.qp_num == 1 ? GSI_QKEY : qp->attr.qkey)) {
		port->qkey_viol_cntr += port->qkey_viol_cntr < U16_MAX;
		return -EINVAL;
	}
	return 0;
}

/* A macro, since the kernel's completions and a program's have these fields in different types. */
#define DESCRIBE_SENDER(wc, pkt, header)                                                   \
	do {                                                                               \
		(wc).wc_flags &= ~(IB_WC_GRH | IB_WC_WITH_NETWORK_HDR_TYPE);               \
		(wc).wc_flags |= has_grh(header) ? IB_WC_GRH : 0;                          \
		(wc).slid = ntohs((header)->slid);                                         \
		(wc).sl = (header)->sl_lnh >> 4;                                           \
		(wc).pkey_index = (pkt)->pkey_index;                                       \
		(wc).dlid_path_bits = path_bits(&(pkt)->rxe->port, ntohs((header)->dlid)); \
	} while (0)

void hca_describe_sender(struct rxe_qp *qp, struct rxe_pkt_info *pkt, struct rxe_cqe *cqe)
{
	if (!pkt || qp->resp.status != IB_WC_SUCCESS)
		return;
	if (qp->rcq->is_user)
		DESCRIBE_SENDER(cqe->uibwc, pkt, header_of(pkt));
	else
		DESCRIBE_SENDER(cqe->ibwc, pkt, header_of(pkt));
}
