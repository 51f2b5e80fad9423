/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* Runs packet scenarios against one server, many at a time, over one link and one control channel. */
#ifndef CMSTRESS_SUITE_STAGE_H
#define CMSTRESS_SUITE_STAGE_H

#include "client/client.h"
#include "talk/talk.h"

struct act {
	const struct script *script;
	struct talk talk; /* its last try. The caller frees it */
	unsigned int tries;
	bool over; /* and it will not be tried again */
};

struct programme {
	struct act *acts;
	size_t count;
	size_t at_once; /* at most CALL_MOST_TALKS */
	/* Called after each try. Returns whether to make another. */
	bool (*tried)(void *context, struct act *act);
	void *context;
	/* stage_run() sets these before the first try. */
	bool began;
	struct device_facts server;
};

/* Fails if the server cannot be reached or is lost. After a signal, some acts are not over. */
int stage_run(const struct run_request *request, struct programme *programme, struct error *err);

#endif
