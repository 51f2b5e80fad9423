// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/progress.h"

#include <inttypes.h>
#include <string.h>

#include "os/system.h"

#define SILENCE (3 * SECOND)

struct progress progress_of(const struct tally *tally, const char *phase, uint64_t phase_began_ns)
{
	const uint64_t now = system_now_ns();
	struct progress progress = {
		.phase = phase,
		.elapsed_ns = now - (tally->began_ns ? tally->began_ns : phase_began_ns),
		.phase_ns = now - phase_began_ns,
		.round = tally->result->rounds,
		.left_ns = UNSET,
	};

	if (tally->series.count)
		memcpy(progress.gauges, tally->series.points[tally->series.count - 1].gauges,
		       sizeof(progress.gauges));
	return progress;
}

void progress_set_patience(struct progress *progress, uint64_t until_ns)
{
	progress->patience_ns =
		until_ns == NEVER ? UNSET : until_ns - min_u64(system_now_ns(), until_ns);
}

bool progress_name_wait(struct progress *progress, const struct tally *tally,
			const struct census *census, uint64_t next_alarm_ns)
{
	static const struct {
		unsigned int set;
		const char *what, *over_tcp;
	} waits[] = {
		{ CONNS_RESOLVING, "an address or route", NULL },
		{ CONN_SET(CONN_REQ_SENT), "a REP", "the server to accept" },
		{ CONN_SET(CONN_REP_RCVD) | CONN_SET(CONN_REQ_RCVD), "a planned delay", NULL },
		{ CONN_SET(CONN_REP_SENT), "an RTU", "the handshake" },
		{ CONN_SET(CONN_DATA), "messages", NULL },
		{ CONN_SET(CONN_DREQ_SENT), "a DREP", "the other end to close" },
		{ CONN_SET(CONN_DREQ_RCVD), "the end of a planned delay", NULL },
		{ CONN_SET(CONN_TIMEWAIT), "TIMEWAIT_EXIT", NULL },
		{ CONN_SET(CONN_LINGER), "the end of --linger", NULL },
	};

	if (min_u64(progress->phase_ns, system_now_ns() - tally->changed_ns) <= SILENCE)
		return false;
	for (size_t i = 0; i < COUNT_OF(waits) && !progress->waiting_for.text[0]; i++)
		if (census_count(census, waits[i].set))
			progress->waiting_for = words_format("%s on %" PRIu64 " connection(s)",
							     tally->over_tcp && waits[i].over_tcp ?
								     waits[i].over_tcp :
								     waits[i].what,
							     census_count(census, waits[i].set));
	progress_set_patience(progress, next_alarm_ns);
	return true;
}
