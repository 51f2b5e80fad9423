// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/exploration.h"

int explore_packets(struct exploration *exploration, struct error *err)
{
	return error_unsupported(err, "this build cannot explore packets");
}
