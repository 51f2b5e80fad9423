/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Goes in front of the kernel's cm.c: the parameter that picks a fault, and what the edits use. */
#ifndef CMSTRESS_SEEDED_SWITCH_H
#define CMSTRESS_SEEDED_SWITCH_H

#include <linux/module.h>
#include <linux/random.h>

static unsigned int seeded_fault;
module_param(seeded_fault, uint, 0644);
MODULE_PARM_DESC(seeded_fault, "The number of the fault that is switched on, or 0 for none");

#define SEEDED(number) (READ_ONCE(seeded_fault) == (number))

#define ID_STATE (cm_id_priv->id.state)
/* The id's state, but with state @one reported as @other. */
#define MISTAKE(one, other) (ID_STATE == IB_CM_##one ? IB_CM_##other : ID_STATE)

/* A copy of the id's address vector, with another value in one member. All ids share it. */
#define CHANGED_ADDRESS(member, value)              \
	({                                          \
		static struct rdma_ah_attr changed; \
                                                    \
		changed = cm_id_priv->av.ah_attr;   \
		changed.member = (value);           \
		&changed;                           \
	})

#define ONE_TIME_IN_TWELVE (get_random_u32_below(12) == 0)
/* How many of a fault's steps the id has had, in order. A connection has no other use for this. */
#define STEPS_SEEN (cm_id_priv->sidr_slid)
#define NOTE_STEP(number) (STEPS_SEEN += STEPS_SEEN + 1 == (number))

/* The sender's comm ID that the id with @comm_id expects. Looking up with it checks nothing. */
#define EXPECTED_SENDER(comm_id)                                         \
	({                                                               \
		const __be32 named = cpu_to_be32(comm_id);               \
		struct cm_id_private *found;                             \
		__be32 sender = 0;                                       \
                                                                         \
		rcu_read_lock();                                         \
		found = xa_load(&cm.local_id_table, cm_local_id(named)); \
		if (found)                                               \
			sender = found->id.remote_id;                    \
		rcu_read_unlock();                                       \
		sender;                                                  \
	})

#endif
