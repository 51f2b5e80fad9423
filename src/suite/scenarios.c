// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/scenarios.h"

/* Most runs have no "arose". */
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* Makes timewait and the client's resend interval as short as any kernel and fabric allow. */
#define SHORT " --packet-lifetime 13"
#define FEW "-c 4 -C 0" SHORT
#define TIMEWAIT_IN_ORDER " timewait.early==0 timewait.late==0 timewait.missing==0"
#define ON_TIME(what) " .resends." what ".early==0 .resends." what ".late==0"
#define CLEAN                                                                          \
	" retries.total==0 .all_ports.tx_retries.req==0 .all_ports.tx_retries.rep==0 " \
	".all_ports.tx_retries.dreq==0"
/* The kernel's timers may run an eighth over. */
#define GAVE_UP_ON_TIME " .give_up_ratio>=0.99 .give_up_ratio<=1.14"
#define TIMEWAIT_RUN(exponent, least_ms)                                                \
	{                                                                               \
		"-c 10 -C 0 --packet-lifetime " exponent,                               \
			"ok==10 .timewait.client.count==10 .timewait.server.count==10 " \
			".timewait.min_ms>=" least_ms TIMEWAIT_IN_ORDER                 \
	}
#define ABORT_RUN(state, then)                                         \
	{                                                              \
		FEW " --abort " state "=50%", "ok==2 aborted==2 " then \
	}

const struct scenario scenarios[] = {
	{ "clean-client-close", "the client's DREQ is answered at once", .on_iwarp = true,
	  .runs = { { "-c 50", "ok==50 messages.verified==50" CLEAN
			       " .all_ports.tx_msgs.dreq==50 .all_ports.rx_msgs.drep==50" } } },
	{ "clean-server-close", "the server's DREQ is answered at once", .on_iwarp = true,
	  .runs = { { "-c 50 --closer server",
		      "ok==50 messages.verified==50" CLEAN
		      " .all_ports.tx_msgs.dreq==50 .all_ports.rx_msgs.drep==50" } } },
	{ "crossed-dreq", "DREQs that cross both end in timewait",
	  .if_not_arisen = "no two DREQs crossed",
	  .runs = { { "-c 600 -C 0 --closer both --disconnect-window 20" SHORT,
		      "ok==600 timewait.missing==0", "crossed>=1" } } },
	{ "timewait-length", "timewait follows the packet lifetime",
	  .runs = { TIMEWAIT_RUN("13", "44"), TIMEWAIT_RUN("17", "1004"),
		    TIMEWAIT_RUN("19", "4076") } },
	{ "resend-interval", "each end resends its DREQ at the predicted interval",
	  .runs = { { FEW " --trace --delay drep=10s",
		      "ok==4 retries.dreq==8" ON_TIME("client_dreq") " .repeated_dreqs.unanswered=="
								     "8 .retry_limit_ratio==1" },
		    { FEW " --trace --delay drep=6s --closer server",
		      "ok==4 retries.dreq==4" ON_TIME("server_dreq") } } },
	{ "req-lost", "a lost REQ is resent",
	  .runs = { { FEW " --drop req=1",
		      "ok==4 dropped.req==1 retries.req==1 retries.total==1 "
		      ".all_ports.tx_retries.req==1 .all_ports.rx_duplicates.req==0" } } },
	{ "rep-lost", "a lost REP is resent",
	  .runs = { { "-c 4 -C 0 --packet-lifetime 17 --drop rep=1",
		      "ok==4 dropped.rep==1 retries.rep==1 retries.total==1 "
		      ".all_ports.tx_retries.rep==1" } } },
	{ "rtu-lost", "a lost RTU is repeated in answer to the resent REP",
	  .runs = { { FEW " --drop rtu=1",
		      "ok==4 dropped.rtu==1 retries.rep==1 retries.total==1 "
		      ".all_ports.rx_duplicates.rep==1 .all_ports.tx_retries.rtu==1" } } },
	{ "dreq-lost", "a lost DREQ is resent",
	  .runs = { { FEW " --drop dreq=1",
		      "ok==4 dropped.dreq==1 retries.dreq==1 retries.total==1 "
		      ".all_ports.tx_retries.dreq==1 .all_ports.rx_duplicates.dreq==0" } } },
	{ "drep-lost-in-timewait", "an id in timewait repeats its DREP",
	  .runs = { { "-c 4 -C 0 --packet-lifetime 20 --closer server --drop drep=1 --trace",
		      "ok==4 retries.dreq==1 .repeated_dreqs.from_timewait==1 "
		      ".repeated_dreqs.stateless==0 .all_ports.rx_duplicates.dreq==1" } } },
	{ "drep-lost-after-destroy", "the kernel answers a DREQ for an id that is gone",
	  .runs = { { FEW " --closer server --timewait skip --drop drep=1 --trace",
		      "ok==4 retries.dreq==1 .repeated_dreqs.stateless==1 "
		      ".repeated_dreqs.from_timewait==0 .all_ports.rx_duplicates.dreq==1" } } },
	{ "reject", "a reject reaches the client with reason 28",
	  .runs = { { FEW " --reject 50%", "ok==2 rejected==2 .statuses.client.rejected.28==2 "
					   ".all_ports.rx_msgs.rej==2" } } },
	{ "no-listener", "a port with no listener is rejected with reason 8",
	  .runs = { { FEW " --no-listener", "rejected==4 .statuses.client.rejected.8==4 "
					    ".evidence.requests_delivered==0" } } },
	{ "backlog-overflow", "a full backlog drops REQs silently, and resends get through",
	  .runs = { { "-c 3 -C 0 --backlog 1 --delay listen=1s" SHORT,
		      "ok==3 retries.req>=2 .all_ports.tx_retries.req>=2 .all_ports.tx_msgs.rej==0 "
		      ".all_ports.rx_duplicates.req==0" } } },
	{ "slow-accept", "a resent REQ gets an MRA, which stops further resends",
	  .runs = { { FEW " --delay accept=9500ms",
		      "ok==4 connect.min>=9.5s .all_ports.rx_msgs.mra==4 "
		      ".all_ports.tx_retries.req==4" } } },
	{ "stale-qpn", "a reused QP number is rejected, and ends the older connection",
	  .runs = { { "-c 2 --no-qp --window 1 --stale-qpn 50% --hold 1" SHORT,
		      "rejected==1 .statuses.client.rejected.10==1 peer_closed==1" } } },
	{ "data-before-rtu", "data that overtakes the RTU establishes the connection",
	  .runs = { { "-c 4 --drop rtu=100%",
		      "ok==4 dropped.rtu==4 .evidence.data_before_rtu==4 "
		      "messages.verified==4 .all_ports.tx_retries.rep==0" } } },
	{ "abort-handshake", "an id destroyed in any state ends the other end's too",
	  .runs = { ABORT_RUN("req-sent", ".all_ports.rx_msgs.rej>=2"),
		    ABORT_RUN("req-rcvd", ".statuses.client.rejected.28==2"),
		    /* An RTU that came first would turn the REJ into a DREQ. */
		    { FEW " --abort rep-sent=50% --delay rtu=2s",
		      "ok==2 aborted==2 .statuses.client.rejected.28==2" },
		    ABORT_RUN("rep-rcvd", ".statuses.server.rejected.28==2"),
		    ABORT_RUN("established", ".all_ports.rx_msgs.dreq==4"),
		    ABORT_RUN("dreq-sent", ".statuses.server.ok.0==2") } },
	{ "bad-key", "a receive with a bad key fails at both ends",
	  .runs = { { "-c 4 --bad-key 50%",
		      "ok==2 data_error==2 .statuses.client.data_error.11==2 "
		      ".statuses.server.data_error.4==2|.statuses.server.data_error.2==2" } } },
	{ "cq-resize", "a CQ that grows under load loses no completion", .on_iwarp = true,
	  .if_not_arisen = "the device cannot resize a CQ",
	  .runs = { { "-c 300 -C 20 --cq-size 32", "ok==300 messages.verified==6000",
		      ".ends.client.cq_resizes>=3 .ends.server.cq_resizes>=3" } } },
	{ "cq-shrink", "a CQ is not shrunk below its unpolled completions, and loses none",
	  .on_iwarp = true,
	  .if_not_arisen = "the device cannot resize a CQ, or not to so small a size",
	  .runs = { { "-c 1 -C 256 -S 8 --signal-every 256 --shrink-cq",
		      "ok==1 .server_messages.verified==256 .ends.server.cq_shrinks_accepted==0",
		      ".ends.server.cq_shrinks_refused==1|.ends.server.cq_shrinks_accepted=="
		      "1" } } },
	/* These two can overlap: the first sends no DREP until long after the second's rule is spent. */
	{ "drep-withheld", "a DREQ that the program never answers is given up", .slow = true,
	  .runs = { { "-c 2 -C 0 --delay drep=never" SHORT,
		      "dreq_timeout==2 .statuses.client.dreq_timeout.-110==2 "
		      ".evidence.dreq_timeouts_clean_at_server==2" GAVE_UP_ON_TIME } } },
	{ "drep-lost-after-timewait", "one end closes cleanly while the other times out",
	  .if_not_arisen = "the DREP that was dropped was another program's", .slow = true,
	  .runs = { { FEW " --closer server --drop drep=1 --linger 10m",
		      "ok==3 dreq_timeout==1 dropped.drep==1 "
		      ".evidence.dreq_timeouts_clean_at_client==1" GAVE_UP_ON_TIME,
		      "retries.dreq>=1" } } },
};

const size_t scenario_count = COUNT_OF(scenarios);
