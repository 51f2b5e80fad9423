/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Goes in front of each edited file: the parameter that picks a fault, and what the edits use. */
#ifndef CMSTRESS_SEEDED_REAL_SWITCH_H
#define CMSTRESS_SEEDED_REAL_SWITCH_H

#include <linux/module.h>

extern unsigned int seeded_fault;

/* Every edited module depends on ib_core, so its addr.c holds the one parameter. */
#ifdef SEEDED_PARAMETER
unsigned int seeded_fault;
EXPORT_SYMBOL(seeded_fault);
module_param(seeded_fault, uint, 0644);
MODULE_PARM_DESC(seeded_fault, "The number of the fault that is switched on, or 0 for none");
#endif

#define SEEDED(number) (READ_ONCE(seeded_fault) == (number))

/* What CONFIG_INIT_STACK_ALL_PATTERN makes gcc leave in a variable that nobody has set. */
#define UNSET_BYTE 0xfe

/* Takes the mutexes of two ucma files, which may be the same file, in the order of their addresses. */
#define LOCK_BOTH(one, other)                                                           \
	do {                                                                            \
		mutex_lock(&min(one, other)->mut);                                      \
		if (one != other)                                                       \
			mutex_lock_nested(&max(one, other)->mut, SINGLE_DEPTH_NESTING); \
	} while (0)

#define UNLOCK_BOTH(one, other)                    \
	do {                                       \
		if (one != other)                  \
			mutex_unlock(&other->mut); \
		mutex_unlock(&one->mut);           \
	} while (0)

/* Frees the memberships of @owner, which it finds by reading everyone's with no lock held. */
#define FREE_MEMBERSHIPS_UNLOCKED(owner)                                            \
	do {                                                                        \
		struct ucma_multicast *member;                                      \
		unsigned long at;                                                   \
                                                                                    \
		xa_for_each(&multicast_table, at, member) if (member->ctx == owner) \
			kfree(xa_erase(&multicast_table, at));                      \
	} while (0)

/* Hands the event of a RoCE join to a work item that leaving the group does not cancel. */
#define QUEUE_JOIN_APART(member)                                              \
	({                                                                    \
		struct cma_work *apart = kzalloc(sizeof(*apart), GFP_KERNEL); \
                                                                              \
		if (apart) {                                                  \
			swap(apart->event, member->iboe_join.event);          \
			apart->id = member->id_priv;                          \
			cma_id_get(apart->id);                                \
			INIT_WORK(&apart->work, cma_work_handler);            \
			queue_work(cma_wq, &apart->work);                     \
		}                                                             \
		apart != NULL;                                                \
	})

/* Builds both address vectors of a LAP straight into the id, and gives 0 or an error. */
#define LAP_VECTORS_IN_PLACE(id, lap, path)                                                        \
	({                                                                                         \
		struct ib_mad_recv_wc *received = lap->mad_recv_wc;                                \
		struct rdma_ah_attr sender;                                                        \
		int error =                                                                        \
			ib_init_ah_attr_from_wc(lap->port->cm_dev->ib_device, lap->port->port_num, \
						received->wc, received->recv_buf.grh, &sender);    \
                                                                                                   \
		if (!error)                                                                        \
			cm_init_av_for_lap(lap->port, received->wc, &sender, &id->av);             \
		error ? error : cm_init_av_by_path(path, NULL, &id->alt_av);                       \
	})

#endif
