// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* What each part is called, and what a report says that it checks. */
#include "cmd/qualify/qualification.h"

const char *const part_names[] = { [PART_DOCTOR] = "doctor",
				   [PART_SCENARIOS] = "scenarios",
				   [PART_SCALE] = "scale",
				   [PART_PACKETS] = "packets",
				   [PART_TIMERS] = "timers",
				   [PART_DREP_IN_TIMEWAIT] = "drep-in-timewait",
				   [PART_DREP_AFTER_TIMEWAIT] = "drep-after-timewait",
				   [PART_OWN_SCENARIOS] = "own-scenarios",
				   [PART_EXPLORE_CALLS] = "explore-calls",
				   [PART_EXPLORE_PACKETS] = "explore-packets",
				   [PART_RUN] = "run",
				   [PART_LAB] = "lab",
				   [PART_KINDS] = NULL };

const char *const part_titles[] = {
	[PART_DOCTOR] = "The hosts and the path",
	[PART_SCENARIOS] = "Scenarios between two kernels",
	[PART_SCALE] = "3000 connections with messages",
	[PART_PACKETS] = "Packet scenarios",
	[PART_TIMERS] = "The server's timers",
	[PART_DREP_IN_TIMEWAIT] = "DREP loss within timewait",
	[PART_DREP_AFTER_TIMEWAIT] = "DREP loss past timewait",
	[PART_OWN_SCENARIOS] = "Your own scenarios",
	[PART_EXPLORE_CALLS] = "Random rdma_cm calls",
	[PART_EXPLORE_PACKETS] = "Random CM packets",
	[PART_RUN] = "A run",
	[PART_LAB] = "The lab's guests",
};

const char *const part_purposes[] = {
	[PART_DOCTOR] = "Checks each host's device and limits, and then each step of one "
			"connection between the hosts.",
	[PART_SCENARIOS] = "Puts both kernels through rejects, lost messages, timeouts and racing "
			   "rdma_cm calls, each with a known right outcome.",
	[PART_SCALE] = "Opens all the connections at once, checks the messages that each carries "
		       "both ways, and closes them.",
	[PART_PACKETS] = "Sends the server's kernel scripted connection manager (CM) packets, and "
			 "checks every field and the time of each answer.",
	[PART_TIMERS] = "Asks the server's kernel for every timeout that a connection request can "
			"carry, and measures its resends and its timewait, the pause before a "
			"closed connection is forgotten.",
	[PART_DREP_IN_TIMEWAIT] =
		"The server closes each connection, and every tenth disconnect reply (DREP) is "
		"lost. The server's kernel must resend its request (DREQ), and accept the reply "
		"that the client repeats from timewait.",
	[PART_DREP_AFTER_TIMEWAIT] =
		"The client closes each connection, and every tenth disconnect reply (DREP) is "
		"lost. The server's kernel must answer the resent request (DREQ), though it has "
		"forgotten the connection by then.",
	[PART_OWN_SCENARIOS] = "Runs the scenarios that the command line named.",
	[PART_EXPLORE_CALLS] = "Makes calls in odd orders and races them, and watches both kernels "
			       "for warnings, hangs and leaks.",
	[PART_EXPLORE_PACKETS] = "Holds random conversations with the server's kernel, and "
				 "compares its answers with a model of Linux's CM.",
	[PART_RUN] = "Opens connections and checks the outcome of each.",
	[PART_LAB] = "Reads the guests' consoles for kernel warnings, and checks that the guests "
		     "shut down cleanly.",
};

const char *const part_state_names[] = { "passed",     "failed",      "skipped",
					 "incomplete", "not reached", NULL };
