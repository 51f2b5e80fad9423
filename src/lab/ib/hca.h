/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* An InfiniBand port under Soft-RoCE's transport. The file "edits" makes Soft-RoCE call these. */
#ifndef HCA_H
#define HCA_H

#define HCA_PKEYS ARRAY_SIZE(((struct rxe_port *)0)->pkeys)

/* link.c */
void hca_av_from_attr(struct rdma_ah_attr *attr, struct rxe_av *av);
void hca_av_to_attr(struct rxe_av *av, struct rdma_ah_attr *attr);
struct sk_buff *hca_new_packet(struct rxe_dev *rxe, u32 paylen, struct rxe_pkt_info *pkt);
int hca_address_packet(struct rxe_av *av, struct rxe_pkt_info *pkt, struct sk_buff *skb);
int hca_send(struct rxe_dev *rxe, struct sk_buff *skb);
int hca_check_packet(struct rxe_pkt_info *pkt, struct rxe_qp *qp);
void hca_describe_sender(struct rxe_qp *qp, struct rxe_pkt_info *pkt, struct rxe_cqe *cqe);
extern struct packet_type hca_frames;

/* agent.c */
int hca_process_mad(struct ib_device *device, int flags, u32 port, const struct ib_wc *wc,
		    const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		    size_t *size, u16 *pkey_index);
u8 hca_phys_state(const struct rxe_port *port);
void hca_link_up(struct rxe_dev *rxe);
void hca_forget_manager(struct rxe_dev *rxe);

/* device.c */
void hca_last_wqe(struct rxe_qp *qp);
void hca_setup(struct rxe_dev *rxe);
int hca_init(void);
void hca_exit(void);

/* Soft-RoCE's rxe_cq_post(), which device.c wraps. */
int stock_cq_post(struct rxe_cq *cq, struct rxe_cqe *cqe, int solicited);

/* Calls one of the __xa_ functions with the array locked and interrupts off. */
#define hca_xa_locked(function, xa, ...)                  \
	({                                                \
		typeof(function(xa, __VA_ARGS__)) result; \
		unsigned long flags;                      \
                                                          \
		xa_lock_irqsave(xa, flags);               \
		result = function(xa, __VA_ARGS__);       \
		xa_unlock_irqrestore(xa, flags);          \
		result;                                   \
	})

#endif
