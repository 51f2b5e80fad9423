// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "caller/supervisor.h"

#include <errno.h>
#include <fcntl.h>
#include <infiniband/verbs.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "caller/executor.h"
#include "caller/standing.h"
#include "caller/ucma_write.h"
#include "os/system.h"

#define TICK_MS 50
/* How long an executor has to die of SIGKILL, or to leave a synchronous call in a stopped round. */
#define GRACE (1 * SECOND)
/* A thread that is runnable may only be starved, so it has this many times as long. */
#define RUNNABLE_FACTOR 8
/* No statement waits this long. */
#define LONGEST_STALL (2 * CALL_PATIENCE)
#define STANDING_RETRY_GAP (5 * SECOND)

struct supervisor {
	int fd; /* to the owner */
	struct journal *journal;
	pid_t executor; /* or 0 */
	int done_fd; /* the executor writes a byte to it after each round */
	bool is_running;
	uint64_t stopped_ns;
	pid_t standing; /* the process that holds the standing connections */
	uint64_t standing_began_ns;
};

static void tell(const struct supervisor *supervisor, struct call_message *message)
{
	message->round = supervisor->journal->round;
	if (send(supervisor->fd, message, call_message_size(message), MSG_NOSIGNAL) < 0)
		_exit(STATUS_FAILED);
}

static void report(struct supervisor *supervisor)
{
	struct call_message message;

	message.kind = CALLS_RESULT;
	message.result = supervisor->journal->result;
	for (enum call_count count = 0; count < CALL_COUNTS; count++)
		message.result.counts[count] = supervisor->journal->counts[count];
	supervisor->is_running = false;
	tell(supervisor, &message);
}

static void conclude(struct supervisor *supervisor, enum call_verdict verdict, unsigned int line,
		     const char *text)
{
	struct call_result *result = &supervisor->journal->result;

	if (verdict > result->verdict) {
		result->verdict = verdict;
		result->line = line;
		text_copy(result->text, sizeof(result->text), text);
	}
	report(supervisor);
}

static void forget_executor(struct supervisor *supervisor)
{
	close(supervisor->done_fd);
	supervisor->executor = 0;
	supervisor->done_fd = -1;
}

/* Returns whether the executor has gone within @patience_ns. Closing its ids can hang. */
static bool reap(struct supervisor *supervisor, uint64_t patience_ns, int *status)
{
	const uint64_t deadline_ns = system_now_ns() + patience_ns;
	bool has_gone;

	while (!(has_gone = waitpid(supervisor->executor, status, WNOHANG) != 0) &&
	       system_now_ns() < deadline_ns)
		poll(NULL, 0, 2);
	forget_executor(supervisor);
	return has_gone;
}

static uint64_t patience_ns(const struct supervisor *supervisor)
{
	return supervisor->journal->start.patience_ms * MS;
}

static struct pathname thread_file(const struct supervisor *supervisor, pid_t tid, const char *name)
{
	return pathname_format("/proc/%d/task/%d/%s", supervisor->executor, tid, name);
}

static char state_of(const struct supervisor *supervisor, pid_t tid)
{
	char line[256];
	const char *name_end;

	if (!system_read_line(thread_file(supervisor, tid, "stat").text, line, sizeof(line)))
		return 'X';
	name_end = strrchr(line, ')');
	return (char)(name_end && name_end[1] ? name_end[2] : 'X');
}

/* Only root may read a thread's stack. Anyone may read the function in which it sleeps. */
static void read_stack(const struct supervisor *supervisor, pid_t tid, char *stack, size_t size)
{
	FILE *file = fopen(thread_file(supervisor, tid, "stack").text, "re");
	char function[128];

	*stack = '\0';
	while (file && fscanf(file, "%*s %127s%*[^\n]", function) == 1)
		text_append(stack, size, "%s%s", *stack ? " " : "", function);
	if (file)
		fclose(file);
	if (!*stack && system_read_line(thread_file(supervisor, tid, "wchan").text, function,
					sizeof(function)))
		text_copy(stack, size, function);
}

static bool waits_in_futex(const struct supervisor *supervisor, pid_t tid)
{
	char function[128] = "";

	/* Yama can forbid reading the first file, and a kernel without symbols leaves the second empty. */
	if (system_read_number(thread_file(supervisor, tid, "syscall").text) == SYS_futex)
		return true;
	system_read_line(thread_file(supervisor, tid, "wchan").text, function, sizeof(function));
	return strstr(function, "futex");
}

/* Returns how long the thread has been in its call, or 0. */
static uint64_t call_ns(const struct journal_thread *thread)
{
	const uint64_t since_ns = thread->since_ns;

	return since_ns ? system_now_ns() - since_ns : 0;
}

/* Returns the thread whose call is the oldest of those that are overdue in the kernel, or NULL. */
static const struct journal_thread *find_stuck(const struct supervisor *supervisor)
{
	const struct journal_thread *threads = supervisor->journal->threads, *stuck = NULL;
	uint64_t longest_ns = patience_ns(supervisor);

	for (const struct journal_thread *thread = threads; thread < threads + JOURNAL_THREADS;
	     thread++) {
		const uint64_t taken_ns = call_ns(thread);

		if (taken_ns < longest_ns || waits_in_futex(supervisor, thread->tid))
			continue;
		if (state_of(supervisor, thread->tid) == 'R' &&
		    taken_ns < RUNNABLE_FACTOR * patience_ns(supervisor))
			continue;
		longest_ns = taken_ns;
		stuck = thread;
	}
	return stuck;
}

/* librdmacm waits for events to be acknowledged, and misuse can make it wait for ever. */
static bool is_deadlocked(const struct supervisor *supervisor)
{
	const struct journal_thread *threads = supervisor->journal->threads;
	bool has_calls = false;

	for (const struct journal_thread *thread = threads; thread < threads + JOURNAL_THREADS;
	     thread++) {
		const uint64_t taken_ns = call_ns(thread);

		if (taken_ns && (taken_ns < GRACE || !waits_in_futex(supervisor, thread->tid)))
			return false;
		has_calls |= taken_ns != 0;
	}
	return has_calls;
}

/* The executor can also hang between its calls, as when librdmacm lists the devices for a channel. */
static bool is_stalled(const struct journal *journal)
{
	for (size_t i = 0; i < JOURNAL_THREADS; i++)
		if (journal->threads[i].since_ns)
			return false;
	return !journal->awaits_peer && system_now_ns() > journal->active_ns + LONGEST_STALL;
}

static void report_stuck(struct supervisor *supervisor, const struct journal_thread *thread)
{
	struct journal *journal = supervisor->journal;
	struct journal_entry *entry = journal_find(journal, thread->entry);
	const char state = state_of(supervisor, thread->tid);
	enum call_verdict verdict = CALLS_STUCK;
	bool died;

	read_stack(supervisor, thread->tid, journal->result.stack, sizeof(journal->result.stack));
	if (!entry)
		entry = journal_find(journal, journal_add(journal, &thread->call));
	entry->offending = true;
	kill(supervisor->executor, SIGKILL);
	died = reap(supervisor, state == 'D' ? 0 : GRACE, NULL);
	if (died && state == 'R')
		verdict = CALLS_CRASHED;
	else if (died && thread->may_block)
		verdict = CALLS_UNEXPECTED;
	conclude(supervisor, verdict, thread->call.line,
		 words_format("%s did not return", journal_function(thread->call.op).text).text);
}

static bool is_blocked(const struct journal *journal)
{
	for (size_t i = 0; i < JOURNAL_THREADS; i++)
		if (journal->threads[i].since_ns && journal->threads[i].may_block)
			return true;
	return false;
}

/* The executor has ended its round and is exiting, or has died in the middle of one. */
static void see_executor_out(struct supervisor *supervisor, enum call_verdict verdict,
			     const char *text)
{
	struct call_result *result = &supervisor->journal->result;
	const pid_t executor = supervisor->executor;
	int status = 0;

	if (!reap(supervisor, patience_ns(supervisor), &status)) {
		supervisor->executor = executor;
		read_stack(supervisor, executor, result->stack, sizeof(result->stack));
		supervisor->executor = 0;
		conclude(supervisor, CALLS_STUCK, 0,
			 "the process that held the rdma_cm ids did not exit");
	} else if (verdict == CALLS_CRASHED && !*text) {
		conclude(supervisor, verdict, 0,
			 words_format("cmstress's process for the rdma_cm calls died: %s",
				      WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) :
							    "it exited")
				 .text);
	} else {
		conclude(supervisor, verdict, 0, text);
	}
}

static void watch(struct supervisor *supervisor)
{
	const struct journal_thread *stuck = find_stuck(supervisor);

	if (stuck) {
		report_stuck(supervisor, stuck);
	} else if (is_deadlocked(supervisor)) {
		kill(supervisor->executor, SIGKILL);
		see_executor_out(supervisor, CALLS_CRASHED, "a call deadlocked inside librdmacm");
	} else if (is_stalled(supervisor->journal)) {
		kill(supervisor->executor, SIGKILL);
		see_executor_out(supervisor, CALLS_CRASHED,
				 "cmstress's process for the rdma_cm calls hung between two calls");
	} else if (supervisor->stopped_ns && system_now_ns() > supervisor->stopped_ns + GRACE &&
		   is_blocked(supervisor->journal)) {
		kill(supervisor->executor, SIGKILL);
		see_executor_out(supervisor, CALLS_STOPPED, "");
	}
}

static void hear_executor(struct supervisor *supervisor)
{
	char byte;

	if (read(supervisor->done_fd, &byte, 1) == 1 && !supervisor->journal->is_spent)
		report(supervisor);
	else if (supervisor->journal->is_spent)
		see_executor_out(supervisor, CALLS_PASSED, "");
	else
		see_executor_out(supervisor, CALLS_CRASHED, "");
}

static int start_executor(struct supervisor *supervisor)
{
	struct journal *journal;
	int done[2];

	/* An executor that was left stuck may wake up, so the next one has a journal of its own. */
	journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	if (journal == MAP_FAILED || pipe2(done, O_CLOEXEC))
		return -errno;
	journal->setup = supervisor->journal->setup;
	journal->places = supervisor->journal->places;
	journal->next_qpn = supervisor->journal->next_qpn;
	sem_init(&journal->wake, true, 0);
	munmap(supervisor->journal, sizeof(*journal));
	supervisor->journal = journal;
	supervisor->executor = fork();
	if (!supervisor->executor) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		executor_run(journal, supervisor->fd, done[1]);
	}
	close(done[1]);
	supervisor->done_fd = done[0];
	if (supervisor->executor > 0)
		return 0;
	forget_executor(supervisor);
	return -EAGAIN;
}

/* A host that plays both ends has the same addresses and ports for each. */
static enum role own_end(const struct caller_setup *setup)
{
	return setup->ends & 1U << ROLE_CLIENT ? ROLE_CLIENT : ROLE_SERVER;
}

/*
 * A round that may connect needs the standing connections. They end when their device is removed.
 */
static void keep_standing(struct supervisor *supervisor, const char *text)
{
	const struct caller_setup *setup = &supervisor->journal->setup;
	const struct places *places = &supervisor->journal->places;
	const enum role end = own_end(setup);
	const struct standing_place place = { setup->address, places_port(places, end, 1),
					      places_port(places, end, CALL_PORTS) };
	const uint64_t now_ns = system_now_ns();

	if (setup->device.transport == TRANSPORT_IWARP || !strstr(text, "maybe connect") ||
	    now_ns < supervisor->standing_began_ns + STANDING_RETRY_GAP)
		return;
	if (supervisor->standing > 0 && !waitpid(supervisor->standing, NULL, WNOHANG))
		return;
	supervisor->standing = standing_start(&place);
	supervisor->standing_began_ns = now_ns;
}

static void start_round(struct supervisor *supervisor, const struct call_message *message)
{
	struct journal *journal;
	int error = 0;

	if (supervisor->executor && waitpid(supervisor->executor, NULL, WNOHANG))
		forget_executor(supervisor);
	/* An executor that was stuck may have died since. */
	while (!supervisor->executor && waitpid(-1, NULL, WNOHANG) > 0)
		;
	keep_standing(supervisor, message->start.text);
	if (!supervisor->executor)
		error = start_executor(supervisor);
	journal = supervisor->journal;
	memcpy(&journal->start, &message->start,
	       call_message_size(message) - offsetof(struct call_message, start));
	journal->result = (struct call_result){ .verdict = CALLS_PASSED };
	for (enum call_count count = 0; count < CALL_COUNTS; count++)
		journal->counts[count] = 0;
	journal->entry_count = journal->peer_steps = supervisor->stopped_ns = 0;
	journal->stops = false;
	journal->active_ns = journal->began_ns = system_now_ns();
	journal->round = message->round;
	supervisor->is_running = true;
	if (error)
		conclude(supervisor, CALLS_CRASHED, 0,
			 words_format("cannot start a process for the rdma_cm calls: %s",
				      strerror(-error))
				 .text);
}

static void hear_owner(struct supervisor *supervisor)
{
	struct journal *journal = supervisor->journal;
	struct call_message message;
	bool is_current;

	if (recv(supervisor->fd, &message, sizeof(message), 0) <= 0)
		_exit(STATUS_PASSED);
	is_current = supervisor->is_running && message.round == journal->round;
	if (message.kind == CALLS_HOST && journal->setup.ends != CALLER_BOTH_ENDS) {
		places_learn(&journal->places,
			     journal->setup.ends == 1U << ROLE_CLIENT ? ROLE_SERVER : ROLE_CLIENT,
			     &message.host);
	} else if (message.kind == CALLS_START && !supervisor->is_running) {
		start_round(supervisor, &message);
	} else if (message.kind == CALLS_PROGRESS && is_current) {
		memcpy(journal->peer_ports, message.progress.ports, sizeof(journal->peer_ports));
		journal->peer_steps = message.progress.steps;
	} else if (message.kind == CALLS_STOP && is_current && !journal->stops) {
		supervisor->stopped_ns = system_now_ns();
		journal->stops = true;
	} else if (message.kind == CALLS_ASK_TRACE) {
		message.kind = CALLS_TRACE;
		journal_trace(journal, &message.trace);
		tell(supervisor, &message);
	}
	sem_post(&supervisor->journal->wake);
}

static int prepare(struct journal *journal, struct error *err)
{
	const int fd = ucma_open();
	struct ibv_device **devices;

	if (fd < 0)
		return error_set(err, STATUS_CANNOT_RUN,
				 "cannot open the rdma_cm device: %s; check its permissions, or "
				 "run 'modprobe rdma_ucm'",
				 strerror(-fd));
	close(fd);
	/*
	 * Listing the devices loads the providers once, which each executor would otherwise do
	 * again.
	 */
	devices = ibv_get_device_list(NULL);
	if (devices)
		ibv_free_device_list(devices);
	system_raise_limits();
	return places_open(&journal->places, &journal->setup, err);
}

void supervisor_run(int fd)
{
	struct supervisor supervisor = { .fd = fd, .done_fd = -1 };
	struct call_message message = { .kind = CALLS_HOST };
	struct journal *journal;
	struct error err;

	journal = mmap(NULL, sizeof(*journal), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
		       -1, 0);
	if (journal == MAP_FAILED || recv(fd, &journal->setup, sizeof(journal->setup), 0) <= 0)
		_exit(STATUS_FAILED);
	supervisor.journal = journal;
	if (prepare(journal, &err)) {
		conclude(&supervisor, CALLS_UNAVAILABLE, 0, err.text);
		_exit(STATUS_CANNOT_RUN);
	}
	message.host = journal->places.hosts[own_end(&journal->setup)];
	tell(&supervisor, &message);
	for (;;) {
		struct pollfd inputs[] = {
			{ fd, POLLIN, 0 },
			{ supervisor.is_running ? supervisor.done_fd : -1, POLLIN, 0 },
		};

		poll(inputs, COUNT_OF(inputs), supervisor.is_running ? TICK_MS : -1);
		if (inputs[1].revents)
			hear_executor(&supervisor);
		else if (inputs[0].revents)
			hear_owner(&supervisor);
		else if (supervisor.is_running)
			watch(&supervisor);
	}
}
