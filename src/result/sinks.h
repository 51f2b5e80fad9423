/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The callbacks through which a run reports to its caller while it is in progress. */
#ifndef CMSTRESS_RESULT_SINKS_H
#define CMSTRESS_RESULT_SINKS_H

#include "result/progress.h"

/* Each may be NULL. */
struct run_sinks {
	void (*conn)(void *context, const struct conn_result *conn);
	void (*progress)(void *context, const struct progress *progress);
	void (*findings)(void *context, enum role role, const struct device_facts *device,
			 const struct findings *findings);
	void (*note)(void *context, const char *text);
	/* While this returns true, the run starts only as many attempts as it has slots. */
	bool (*is_behind)(void *context);
	void *context;
};

static inline bool sinks_are_behind(const struct run_sinks *sinks)
{
	return sinks->is_behind && sinks->is_behind(sinks->context);
}

static inline void sinks_note(const struct run_sinks *sinks, const char *text)
{
	if (sinks->note)
		sinks->note(sinks->context, text);
}

#endif
