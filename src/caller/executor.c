// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Takes the statements outside any race in order. Both ends walk the same statements, and each waits
 * for the other's before it makes its own.
 */
#include "caller/executor.h"

#include <fcntl.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "caller/state.h"
#include "os/child.h"
#include "os/system.h"

/*
 * An executor is replaced this often. Calls in a wrong order leak memory inside librdmacm, and the
 * removal of a device can wait for every program to close it.
 */
#define LIFETIME (3 * SECOND)

struct stepper {
	struct call_round *round;
	int owner_fd;
	uint64_t random;
	uint64_t done, told; /* our last step, and the last that the other end has been told of */
	uint64_t theirs; /* the other end's last step so far */
};

static void tell_progress(struct stepper *stepper)
{
	struct call_message message;

	if (stepper->told == stepper->done)
		return;
	message.kind = CALLS_PROGRESS;
	message.round = stepper->round->journal->round;
	message.progress.steps = stepper->told = stepper->done;
	memcpy(message.progress.ports, stepper->round->ports, sizeof(message.progress.ports));
	send(stepper->owner_fd, &message, call_message_size(&message), MSG_NOSIGNAL);
}

static void await_peer(const struct stepper *stepper)
{
	struct journal *journal = stepper->round->journal;

	journal->awaits_peer = true;
	while (journal->peer_steps < stepper->theirs && !round_is_over(stepper->round))
		sem_wait(&journal->wake);
	journal->active_ns = system_now_ns();
	journal->awaits_peer = false;
}

static void take_step(struct stepper *stepper, const struct call *call, uint64_t step)
{
	struct call_round *round = stepper->round;
	const unsigned int ends = call_ends(&round->program, call), ours = round->places->ends;

	if (ends & ~ours)
		tell_progress(stepper);
	if (ends & ours) {
		round->step = max_u64(round->step, stepper->theirs);
		await_peer(stepper);
		if (round_is_over(round))
			return;
		round->step = step;
		if (call->op == CALL_RACE)
			race_run(round, call, &stepper->random);
		else
			perform(round, call, &round->journal->threads[0], 0);
		stepper->done = step;
	}
	if (ends & ~ours)
		stepper->theirs = step;
}

static void run_steps(struct stepper *stepper)
{
	const struct call_program *program = &stepper->round->program;
	struct call_cursor cursor = { .next = program->calls.items,
				      .end = program->calls.items + program->calls.count };
	const struct call *call;
	uint64_t step = 0;

	while (!round_is_over(stepper->round) && (call = call_cursor_next(&cursor)))
		take_step(stepper, call, ++step);
	if (round_is_over(stepper->round))
		return;
	/* The clean-up must not disturb what the other end still expects. */
	tell_progress(stepper);
	await_peer(stepper);
	stepper->round->step = step + 1;
}

static void run_round(struct call_round *round, int owner_fd)
{
	struct journal *journal = round->journal;
	struct stepper stepper = { .round = round,
				   .owner_fd = owner_fd,
				   .random = journal->start.seed };
	unsigned int line;
	struct error err;
	uint64_t entries;

	round->step = 0;
	round->has_failed = round->is_ambiguous = round->has_joined = false;
	round->impossible.verdict = CALLS_PASSED;
	round->bound.count = 0;
	memset(round->ports, 0, sizeof(round->ports));
	memset(round->paths, 0, sizeof(round->paths));
	if (call_program_parse(&round->program, journal->start.text, &line, &err))
		round_fail(round, CALLS_UNAVAILABLE, line, "%s", err.text);
	else
		run_steps(&stepper);
	if (round_is_over(round))
		round_fail(round, CALLS_STOPPED, 0, "it was stopped");
	entries = journal->entry_count;
	if (journal->result.verdict == CALLS_UNEXPECTED || round->impossible.verdict)
		memcpy(round->kept, journal->entries, sizeof(round->kept));
	else
		entries = 0;
	perform_clean_up(round, &journal->threads[0]);
	/* The clean-up must not push what went wrong out of the ladder. */
	if (entries) {
		memcpy(journal->entries, round->kept, sizeof(round->kept));
		journal->entry_count = entries;
	}
	if (round->impossible.verdict && !round->is_ambiguous)
		round_fail(round, CALLS_IMPOSSIBLE, 0, "%s", round->impossible.text);
	leftovers_check(round);
	call_program_free(&round->program);
}

void executor_run(struct journal *journal, int owner_fd, int done_fd)
{
	static struct call_round round = { .refusing = PTHREAD_MUTEX_INITIALIZER,
					   .reading = PTHREAD_MUTEX_INITIALIZER,
					   .lock = PTHREAD_MUTEX_INITIALIZER,
					   .changed = PTHREAD_COND_INITIALIZER };
	const uint64_t born_ns = system_now_ns();
	uint64_t last_round = 0;
	struct error err;

	/* The lab's --disturb kill looks for this name. */
	prctl(PR_SET_NAME, "cmstress-calls");
	prctl(PR_SET_TIMERSLACK, 1);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
	round.journal = journal;
	round.places = &journal->places;
	round.epoll = epoll_create1(EPOLL_CLOEXEC);
	round.dead_fd = open("/dev/null", O_RDONLY | O_CLOEXEC);
	journal->threads[0].tid = gettid();
	if (round.epoll < 0 || round.dead_fd < 0 || thread_start(NULL, events_pump, &round, &err))
		_exit(STATUS_CANNOT_RUN);
	if (journal->setup.device.transport == TRANSPORT_IWARP &&
	    thread_start(NULL, unanswered_refuse, &round, &err))
		_exit(STATUS_CANNOT_RUN);
	/* The C library's complaints about a heap that misuse has damaged would only mislead. */
	dup2(round.dead_fd, STDERR_FILENO);
	leftovers_note(&round);
	while (!journal->is_spent) {
		while (journal->round == last_round)
			sem_wait(&journal->wake);
		last_round = journal->round;
		run_round(&round, owner_fd);
		journal->is_spent = round.is_worn_out || system_now_ns() > born_ns + LIFETIME;
		if (write(done_fd, "", 1) != 1)
			break;
	}
	_exit(STATUS_PASSED);
}
