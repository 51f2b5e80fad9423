/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * What a run measured, from which every report is made. result_fields gives each
 * member its key in cmstress(5). What was not measured is UNSET or NAN.
 */
#ifndef CMSTRESS_RESULT_RESULT_H
#define CMSTRESS_RESULT_RESULT_H

#include "result/attempt.h"
#include "result/capture_facts.h"
#include "result/controls.h"
#include "result/facts_fields.h"
#include "result/legs.h"
#include "result/lines.h"
#include "result/qp_check.h"
#include "result/series.h"
#include "result/times.h"

#define RESULT_FORMAT 1
#define RESULT_FILE_BYTES (256 << 20)
#define RESULT_FAILURES 64
#define RESULT_FAILED_ATTEMPTS 50
#define RESULT_SLOW_ATTEMPTS 3
#define RESULT_SAMPLES 1500 /* of attempts with retries, and as many without */
#define GATE_TEXT_SIZE 256

enum verdict { VERDICT_FAIL, VERDICT_PASS, VERDICT_INTERRUPTED };
enum stopper { STOPPED_BY_SIGNAL, STOPPED_BY_DEADLINE, STOPPED_BY_FAILURES, NOT_STOPPED };
enum timewait_status { TIMEWAIT_CHECKED, TIMEWAIT_SKIPPED, TIMEWAIT_NOT_APPLICABLE };
/* A message that the CM resends, at the end that sends it. */
enum resender {
	RESENDER_REQ,
	RESENDER_REP,
	RESENDER_CLIENT_DREQ,
	RESENDER_SERVER_DREQ,
	RESENDER_COUNT
};

struct judged_gate {
	char text[GATE_TEXT_SIZE];
	struct words observed;
	double value;
	bool passed, implied;
};

struct messages {
	uint64_t sent, received, verified;
};

struct resends {
	double min_ms, max_ms, predicted_min_ms, predicted_max_ms;
	double retry_limit, most_retries;
	uint64_t early, late;
};

struct timewait {
	struct times lengths;
	double predicted_min_ms, predicted_max_ms;
	uint64_t early, late, missing, untimed;
};

/* Attempts that failed for one cause. */
struct failure {
	struct attempt first;
	uint64_t count;
};

typedef LIST_OF(struct failure) failure_list;

struct sample {
	uint64_t number, start_us, connect_us, close_us, disconnect_us, retries, dreq_retries;
	enum outcome outcome;
};

struct device {
	struct device_facts facts;
	enum role role;
};

struct port {
	char host[72], boot_id[40], device[64];
	uint64_t number, roles, from_us, to_us;
	struct counters change, before;
};

/* One client against one server. */
struct pair {
	struct words client, peer, client_host, server_host;
	uint64_t attempts, not_started, outcomes[OUTCOME_COUNT], troubled, retries;
	uint64_t connect_p50_us, connect_p99_us;
	char error[sizeof(((struct error *)0)->text)];
};

struct evidence {
	uint64_t closed, closed_by_both, data_before_rtu, handshakes_sent[ROLE_COUNT];
	uint64_t requests_delivered, server_records_missing, dreq_timeouts_clean_at[ROLE_COUNT];
	uint64_t challenge_answers_lost;
	double longest_dreq_timeout_ms, least_round_trip_ms;
	struct legs from[ROLE_COUNT];
};

/* Why one of the results that a merge was made of had failed on its own. */
struct part_problem {
	uint64_t run; /* the identity of that result */
	char file[256], text[sizeof(struct line) - 256];
	bool from_gate;
};

struct result {
	uint64_t format;
	char version[24], pattern[24], command[1024];
	enum verdict verdict;
	line_list problems, errors, diagnosis;
	line_list lab_errors; /* of a disturbed run, whose other errors fail nothing */
	line_list warnings; /* what deserves a look, and fails nothing */
	line_list unjudged; /* short notes for the headline, on what could not be checked */
	/* Of a merge of saved results: the identity of each run in it, and what had failed. */
	LIST_OF(uint64_t) run_ids;
	LIST_OF(struct part_problem) part_problems;
	LIST_OF(struct judged_gate) gates;
	uint64_t ungated; /* a bit for each outcome that occurred and that no gate judged */
	enum stopper stopped;
	uint64_t signal, job, began_unix_us, merged;
	uint64_t disturbed; /* how many of the merged results the lab disturbed */
	struct plan plan;
	/* Bits: by row of plan_options, by enum fault, and by enum cm_message. */
	uint64_t plans_differ, planned_faults, planned_drops;

	uint64_t attempts, not_started, established, peak_established, failed, rounds;
	uint64_t outcomes[OUTCOME_COUNT];
	struct {
		double connect, disconnect, total, starting;
	} seconds;
	struct {
		double start, connect, disconnect;
	} rate;
	struct messages messages[ROLE_COUNT];
	struct {
		uint64_t of[RETRIED_COUNT], unconfirmed[RETRIED_COUNT], total, attempts;
		/* Attempts with exact counts, and those of them that the userspace CM counted. */
		uint64_t traced, counted;
		double remainder[RETRIED_COUNT];
		enum retry_source source;
	} retries;
	struct resends resends[RESENDER_COUNT];
	struct {
		uint64_t received, from_timewait, stateless;
		double unanswered;
	} repeated_dreqs;
	double crossed;
	uint64_t dropped[FAULT_MESSAGE_COUNT], faults[FAULT_COUNT];
	struct evidence evidence;
	struct controls controls;
	failure_list failures;
	LIST_OF(struct attempt) failed_attempts;
	LIST_OF(struct attempt) slow_attempts; /* that ended ok, the slowest first */

	struct end_facts ends[ROLE_COUNT]; /* only what end_fields lists */
	struct kernel_log console_log; /* what the lab found on its guests' consoles afterwards */
	uint64_t strays, leaked, kernel_growth;
	struct qp_checks qp_checks;
	LIST_OF(struct device) devices;
	LIST_OF(struct port) ports;
	LIST_OF(struct pair) pairs;
	struct words standout_host;
	struct counters counters[ROLE_COUNT], all_ports;
	enum answer foreign_traffic, ack_timeout_moved_cm_timers;

	struct {
		struct timewait at[ROLE_COUNT];
		enum timewait_status status;
		double min_ms, max_ms;
		uint64_t early, late, missing;
	} timewait;
	struct times steps[STEP_COUNT];
	LIST_OF(struct sample) samples;
	LIST_OF(struct series_point) series;
	struct capture_facts capture;

	/* If it was read from a file: the file's hash, and its JSON for the keys we do not know. */
	uint64_t digest;
	json_t *source;
};

/* fields.c */
extern const struct field result_fields[];
extern const char *const verdict_names[], *const stopper_names[], *const timewait_status_names[];

/* result.c. The caller frees a result with result_free(). */
struct result *result_new(const struct plan *plan);
/* Returns the failed result of a run that could not start. */
struct result *result_unstarted(const struct plan *plan, const char *why);
void result_free(struct result *result);
void result_add_end(struct result *result, enum role role, struct end_facts *facts);
/* For an end whose summary never came. */
void result_add_lost_end(struct result *result, enum role role, const struct plan *plan,
			 const struct device_facts *device);
/* The device of that end, or NULL if there is none or there are several. */
const struct device_facts *result_device(const struct result *result, enum role role);
/* Whether an end in that role took part with the kernel's CM, and so tested its kernel. */
bool result_uses_kernel_cm(const struct result *result, enum role role);
/* "server node2", to follow "the". A host that is named after its role gives only "server". */
struct words result_host_name(enum role role, const char *host);
/* The same for one end of a result. With several hosts in that role it is only "server". */
struct words result_end_name(const struct result *result, enum role role);
/* Counts the failed attempts that had that outcome and status at that end. */
uint64_t result_status_count(const struct result *result, enum role role, enum outcome outcome,
			     int status);

/* derive.c: works out the fields that follow from the rest, such as totals and rates. */
void result_derive(struct result *result);
/* Adds the plan's faults and drops to planned_faults and planned_drops. */
void result_note_planned(struct result *result);
/* ports.c, for result_derive(). */
void result_join_ports(struct result *result);

/* merge.c. Sort before merging, so that the sum does not depend on the order given. */
void result_sort(struct result **results, size_t count);
/*
 * Adds the other results to the first, frees them, and returns the first. Call result_derive()
 * afterwards.
 */
struct result *result_merge(struct result **results, size_t count);

/* file.c. Returns NULL on error. With @whole, result_write() keeps keys we do not know. */
struct result *result_read(const char *text, size_t length, bool whole, struct error *err);
void result_write(FILE *out, const struct result *result);
/* Writes it on one line, for another cmstress process. */
void result_write_line(FILE *out, const struct result *result);

/* A run that the lab disturbs is expected to lose connections, its device and its server. */
static inline bool result_is_disturbed(const struct result *result)
{
	return result->disturbed && result->disturbed == result->merged;
}

static inline uint64_t result_planned(const struct result *result)
{
	return result->attempts + result->not_started;
}

/* Attempts that the client saw rejected for that reason. */
static inline uint64_t result_rejects(const struct result *result, int reason)
{
	return result_status_count(result, ROLE_CLIENT, OUTCOME_REJECTED, reason);
}

static inline bool result_ran_out_of_slots(const struct result *result)
{
	return real_of(result->ends[ROLE_CLIENT].slot_wait_us) / 1e6 > result->seconds.connect / 10;
}

static inline bool result_is_on(const struct result *result, enum transport transport)
{
	return result->devices.count && result->devices.items->facts.transport == transport;
}

/* Copies that --repeat sent, which no counter of sent messages includes. */
static inline uint64_t result_repeated(const struct result *result, enum cm_message message)
{
	return result->ends[ROLE_CLIENT].repeated[message] +
	       result->ends[ROLE_SERVER].repeated[message];
}

/* What all the ports counted together, or NAN. */
static inline double result_counter(const struct result *result, enum counter_group group,
				    enum cm_message message)
{
	return result->all_ports.known ? (double)result->all_ports.of[group][message] : NAN;
}

#endif
