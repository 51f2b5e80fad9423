// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* Explores calls: runs random rounds until one shows a fault, and then repeats and shortens that. */
#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/signals.h"
#include "os/system.h"
#include "verify/call_runner.h"
#include "verify/call_scenario.h"
#include "verify/explore/call_draft.h"
#include "verify/explore/exploration.h"
#include "verify/load.h"

/* The kernel defers some work, so a report may be about a round before the last. */
#define KEPT_ROUNDS 3
#define REPEATING_TIME (15 * SECOND)
#define SHRINKING_TIME (40 * SECOND)
#define COUNTING_TIME (8 * SECOND)
#define MOST_REPEATS 40
#define COUNTED_RUNS 10
/* Once a call is known to hang, a shorter wait tells a candidate that does from one that does not. */
#define SHRINKING_PATIENCE (2 * SECOND)
#define PROGRESS_GAP MINUTE

/* Calls that any kernel answers unless a finding has damaged it. */
static const char control_round[] =
	"a: maybe create_id via=kernel\na: maybe bind_addr\na: maybe listen\n"
	"b: maybe create_id via=kernel at=server\nb: maybe bind_addr\nb: maybe listen\n";

struct call_explorer {
	struct exploration *exploration;
	struct call_runner *runner;
	struct call_dice dice;
	call_draft rounds[KEPT_ROUNDS];
	uint64_t round_count, counts[CALL_COUNTS], crashes, unconfirmed;
	struct call_outcome last;
	struct line first_sign; /* what was first seen of the finding, once it has been printed */
	int running_fd; /* of the file with the round that is running, or -1 */
	bool is_broken;
	struct error err;

	/* While a finding is studied. */
	struct line signature;
	struct call_outcome evidence;
	ladder_steps ladder;
	uint64_t runs_per_try, deadline_ns, patience_ns, seed;
};

static const struct kernel_report *failing_report(const struct call_outcome *outcome)
{
	return kernel_log_fails(&outcome->log) ? outcome->log.reports : NULL;
}

static bool is_finding(const struct call_explorer *explorer, const struct call_outcome *outcome)
{
	const enum call_verdict verdict = outcome->result.verdict;

	if (failing_report(outcome) || outcome->server_is_lost || verdict >= CALLS_LEAKED)
		return true;
	return !explorer->exploration->disturbed &&
	       (verdict == CALLS_IMPOSSIBLE || verdict == CALLS_UNEXPECTED);
}

/* A lost packet, or a port that another program took, fails a correct sequence only once. */
static bool needs_proof(const struct call_outcome *outcome)
{
	return outcome->result.verdict == CALLS_UNEXPECTED && !failing_report(outcome) &&
	       !outcome->server_is_lost;
}

static struct line describe(const struct call_outcome *outcome)
{
	if (failing_report(outcome))
		return line_format("%s", kernel_report_describe(failing_report(outcome)).text);
	if (outcome->server_is_lost)
		return line_format(
			"the server was lost during a round, so its kernel may have crashed");
	return line_format("%s", outcome->result.text);
}

/* Addresses, pids and counts differ from one report of a fault to the next. */
static struct line signature_of(const struct call_outcome *outcome)
{
	struct line text = describe(outcome), signature = { "" };
	char *rest;

	for (char *word = strtok_r(text.text, " +", &rest); word;
	     word = strtok_r(NULL, " +", &rest))
		if (!isdigit((unsigned char)*word) && word[strspn(word, "0123456789abcdef")])
			LINE_APPEND(signature, "%s ", word);
	return signature;
}

static void announce(struct call_explorer *explorer, const char *what)
{
	if (explorer->first_sign.text[0])
		return;
	explorer->first_sign = line_format("%s", what);
	exploration_say(explorer->exploration, "first sign of a fault, in round %" PRIu64 ": %s",
			explorer->round_count, what);
}

static void on_report(void *context, const struct kernel_report *report)
{
	announce(context, kernel_report_describe(report).text);
}

/* A kernel that panics under the explorer leaves only what had reached the disk. */
static void save_running(const struct call_explorer *explorer, const char *text)
{
	const int fd = explorer->running_fd;
	const ssize_t length = (ssize_t)strlen(text);

	if (fd >= 0 && pwrite(fd, text, (size_t)length, 0) == length && !ftruncate(fd, length))
		fdatasync(fd);
}

static bool run_text(struct call_explorer *explorer, const char *text)
{
	save_running(explorer, text);
	if (!explorer->is_broken)
		explorer->is_broken =
			call_runner_run(explorer->runner, text, explorer->seed++,
					explorer->patience_ns, &explorer->last, &explorer->err);
	else
		explorer->last = (struct call_outcome){ .end = ROLE_COUNT };
	return is_finding(explorer, &explorer->last);
}

static bool run_draft(struct call_explorer *explorer, const call_draft *draft)
{
	char *text = draft_text(draft, false);
	const bool has_finding = run_text(explorer, text);

	free(text);
	return has_finding;
}

static void keep_evidence(struct call_explorer *explorer)
{
	explorer->ladder.count = 0;
	call_runner_draw(explorer->runner, &explorer->ladder);
	if (failing_report(&explorer->last))
		call_runner_settle(explorer->runner, LOG_GRACE_PERIOD / 4, &explorer->last);
	explorer->evidence = explorer->last;
}

/* Returns how many runs it took to show the finding again, or 0. */
static uint64_t show_again(struct call_explorer *explorer, const call_draft *draft, uint64_t most)
{
	for (uint64_t run = 1;
	     run <= most && system_now_ns() < explorer->deadline_ns && !explorer->is_broken;
	     run++) {
		if (!run_draft(explorer, draft))
			continue;
		/* A finding that needs no confirmation takes the place of a failure that does. */
		if (needs_proof(&explorer->evidence) && !needs_proof(&explorer->last))
			explorer->signature = signature_of(&explorer->last);
		if (strcmp(signature_of(&explorer->last).text, explorer->signature.text) != 0)
			continue;
		keep_evidence(explorer);
		return run;
	}
	return 0;
}

static bool shows(void *context, const call_draft *candidate)
{
	struct call_explorer *explorer = context;

	return show_again(explorer, candidate, explorer->runs_per_try);
}

/* Finds which of the last rounds shows the finding, and puts it in @culprit. */
static bool find_culprit(struct call_explorer *explorer, call_draft *culprit)
{
	const uint64_t kept = failing_report(&explorer->evidence) ? KEPT_ROUNDS : 1;

	for (uint64_t age = 0; age < min_u64(kept, explorer->round_count); age++) {
		const call_draft *round =
			&explorer->rounds[(explorer->round_count - 1 - age) % KEPT_ROUNDS];
		uint64_t runs;

		explorer->deadline_ns = system_now_ns() + REPEATING_TIME / (age ? 4 : 1);
		runs = show_again(explorer, round, MOST_REPEATS);
		if (!runs)
			continue;
		explorer->runs_per_try = 3 * runs - 1;
		draft_copy(culprit, round);
		return true;
	}
	return false;
}

static void shrink(struct call_explorer *explorer, call_draft *culprit,
		   struct explore_finding *finding)
{
	static const char damaged[] = "the scenario was not shortened, since the kernel was so "
				      "damaged that any calls showed the fault";
	call_draft whole = { 0 };

	if (run_text(explorer, control_round)) {
		finding->caveat = damaged;
		return;
	}
	draft_copy(&whole, culprit);
	explorer->deadline_ns = system_now_ns() + SHRINKING_TIME;
	draft_shrink(culprit, shows, explorer);
	if (system_now_ns() >= explorer->deadline_ns)
		finding->caveat = "the time for shortening the scenario ran out, so fewer calls "
				  "may also show the fault";
	if (run_text(explorer, control_round)) {
		finding->caveat = damaged;
		draft_copy(culprit, &whole);
		explorer->evidence.result.line = 0;
	} else {
		explorer->patience_ns = CALL_PATIENCE;
		explorer->deadline_ns = system_now_ns() + COUNTING_TIME;
		while (finding->tried < COUNTED_RUNS && system_now_ns() < explorer->deadline_ns &&
		       !explorer->is_broken) {
			finding->shown += show_again(explorer, culprit, 1);
			finding->tried++;
		}
	}
	free(whole.items);
}

static void report(struct call_explorer *explorer, const call_draft *culprit,
		   struct explore_finding *finding)
{
	const struct line what = describe(&explorer->evidence);
	char *statements = draft_text(culprit, true);

	finding->what = what.text;
	finding->statements = statements;
	finding->log = &explorer->evidence.log;
	finding->try =
		(struct scenario_try){ .lag_ns = UNSET, .ladder.list = explorer->ladder.list };
	explorer->ladder = (ladder_steps){ 0 };
	if (explorer->evidence.result.verdict == CALLS_UNEXPECTED ||
	    explorer->evidence.result.verdict >= CALLS_IMPOSSIBLE)
		call_outcome_judge(&explorer->evidence, &finding->try);
	exploration_add_finding(explorer->exploration, finding);
	free(statements);
}

/* Returns false if what the last round showed was no finding after all. */
static bool study(struct call_explorer *explorer)
{
	const bool is_doubtful = needs_proof(&explorer->last);
	struct explore_finding finding = { .caveat = NULL };
	call_draft culprit = { 0 };
	bool repeats;

	if (!is_doubtful)
		announce(explorer, describe(&explorer->last).text);
	keep_evidence(explorer);
	explorer->signature = signature_of(&explorer->evidence);
	if (explorer->round_count)
		draft_copy(&culprit, &explorer->rounds[(explorer->round_count - 1) % KEPT_ROUNDS]);
	if (!is_doubtful)
		explorer->patience_ns = SHRINKING_PATIENCE;
	repeats = find_culprit(explorer, &culprit);
	if (!repeats && is_doubtful && !explorer->first_sign.text[0]) {
		exploration_say(
			explorer->exploration,
			"round %" PRIu64
			" failed once but not when repeated, so it does not count as a fault: %s",
			explorer->round_count, explorer->evidence.result.text);
		explorer->unconfirmed++;
		free(culprit.items);
		return false;
	}
	announce(explorer, describe(&explorer->evidence).text);
	if (repeats)
		shrink(explorer, &culprit, &finding);
	else
		finding.caveat = "no rerun showed the fault again, so the scenario is the whole of "
				 "the last round. A kernel logs some reports only once per boot";
	report(explorer, &culprit, &finding);
	free(culprit.items);
	return true;
}

static void publish_counts(const struct call_explorer *explorer)
{
	struct exploration *exploration = explorer->exploration;

	if (!explorer->counts[COUNT_CALLS])
		return;
	exploration_count(exploration, "rounds", explorer->round_count);
	for (enum call_count count = 0; count < CALL_COUNTS; count++)
		exploration_count(exploration, call_count_names[count], explorer->counts[count]);
	exploration_count(exploration, "own_crashes", explorer->crashes);
	exploration_count(exploration, "failed_once", explorer->unconfirmed);
}

/* Runs the draft that is next in the list of rounds. Returns whether it brought a finding. */
static bool run_round(struct call_explorer *explorer)
{
	const call_draft *round = &explorer->rounds[explorer->round_count++ % KEPT_ROUNDS];
	const bool has_finding = run_draft(explorer, round);

	for (enum call_count count = 0; count < CALL_COUNTS; count++)
		explorer->counts[count] += explorer->last.result.counts[count];
	explorer->crashes += explorer->last.result.verdict == CALLS_CRASHED;
	return has_finding && study(explorer);
}

/* The built-in scenarios go first, since they check results that random calls cannot. */
static bool run_built_in(struct call_explorer *explorer, uint64_t deadline_ns)
{
	scenario_list scenarios = { 0 };
	bool has_finding = false;
	struct error err;

	scenarios_load(&scenarios, NULL, 0, SCENARIO_CALLS, &err);
	for (size_t i = 0; i < scenarios.count && !has_finding && system_now_ns() < deadline_ns;
	     i++) {
		const struct scenario *scenario = scenarios.items[i];
		call_draft *draft = &explorer->rounds[explorer->round_count % KEPT_ROUNDS];

		if ((scenario->todo[0] &&
		     !call_scenario_is_fixed(scenario, explorer->exploration->testbed)) ||
		    !call_scenario_runs_on(scenario->calls, explorer->dice.transport))
			continue;
		draft->count = 0;
		EACH(source_line, scenario->source_lines)
			draft_add(draft, true, "%s", source_line->text);
		has_finding = run_round(explorer);
	}
	scenarios_free(&scenarios);
	return has_finding;
}

static void set_dice(struct call_explorer *explorer)
{
	const struct device_facts *devices = explorer->exploration->testbed->devices;
	uint64_t depth = 4;

	explorer->dice.transport = devices[ROLE_SERVER].transport;
	for (enum host_address kind = 0; kind < HOST_ADDRESSES; kind++)
		explorer->dice.has[kind] = call_runner_has(explorer->runner, kind);
	for (enum role end = 0; end < ROLE_COUNT; end++)
		depth = min_u64(depth, min_u64(devices[end].max_initiator_depth,
					       devices[end].max_responder_resources));
	explorer->dice.most_depth = (unsigned int)depth;
	explorer->dice.random = explorer->seed = explorer->exploration->seed;
}

static void explore(struct call_explorer *explorer)
{
	struct exploration *exploration = explorer->exploration;
	const uint64_t began_ns = system_now_ns(),
		       deadline_ns = began_ns + exploration->duration_ns;
	uint64_t said_ns = began_ns;
	bool has_finding = !exploration->disturbed &&
			   run_built_in(explorer, began_ns + exploration->duration_ns / 3);

	while (!has_finding && !explorer->is_broken && system_now_ns() < deadline_ns) {
		draft_generate(&explorer->rounds[explorer->round_count % KEPT_ROUNDS],
			       &explorer->dice, !exploration->disturbed);
		has_finding = run_round(explorer);
		if (has_finding || system_now_ns() < said_ns + PROGRESS_GAP)
			continue;
		said_ns = system_now_ns();
		exploration_say(exploration, "%" PRIu64 " rounds and %" PRIu64 " calls so far",
				explorer->round_count, explorer->counts[COUNT_CALLS]);
	}
	if (has_finding || explorer->is_broken)
		return;
	explorer->last = (struct call_outcome){ .end = ROLE_COUNT };
	call_runner_settle(explorer->runner, LOG_GRACE_PERIOD, &explorer->last);
	if (is_finding(explorer, &explorer->last))
		study(explorer);
}

int explore_calls(struct exploration *exploration, struct error *err)
{
	struct call_runner *runner =
		call_runner_open(&exploration->request->run, exploration->testbed, err);
	struct call_explorer *explorer;
	struct pathname running;
	int failed;

	if (!runner)
		return -1;
	explorer = memory_new(1, sizeof(*explorer));
	explorer->exploration = exploration;
	explorer->runner = runner;
	explorer->patience_ns = CALL_PATIENCE;
	call_runner_on_report(runner, on_report, explorer);
	set_dice(explorer);
	explorer->running_fd = -1;
	if (exploration->save) {
		running = pathname_format("%s/calls-%" PRIu64 "-running-%d" SCENARIO_SUFFIX,
					  exploration->save, exploration->seed, getpid());
		explorer->running_fd =
			open(running.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
	}
	explore(explorer);
	if (explorer->running_fd >= 0) {
		close(explorer->running_fd);
		unlink(running.text);
	}
	publish_counts(explorer);
	call_runner_close(runner);
	failed = explorer->is_broken && !signals_stop() ? -1 : 0;
	*err = explorer->err;
	for (size_t i = 0; i < KEPT_ROUNDS; i++)
		free(explorer->rounds[i].items);
	free(explorer->ladder.items);
	free(explorer);
	return failed;
}
