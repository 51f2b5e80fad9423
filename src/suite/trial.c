// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "suite/trial.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/wire.h"
#include "host/child.h"
#include "host/signals.h"
#include "host/system.h"

/* A child that cannot hand its result over exits with this plus the errno. */
#define EXIT_ERRNO_BASE 100

static int stop_signal;

static int run_child(const struct run_request *request, int fd)
{
	struct error err;
	json_t *doc = run_execute(request, &err);
	FILE *out = fdopen(fd, "w");
	int error = 0;

	if (!doc)
		doc = wire_error(&err);
	if (!out || doc_incomplete())
		error = ENOMEM;
	else if (json_dumpf(doc, out, JSON_COMPACT) || fclose(out))
		error = errno;
	json_decref(doc);
	return error ? EXIT_ERRNO_BASE + error : 0;
}

void trial_start(struct trial *trial, const struct run_request *request)
{
	*trial = (struct trial){ .pid = -1,
				 .fd = memfd_create("result", MFD_CLOEXEC),
				 .began_ns = system_now_ns() };
	signals_block(true);
	if (trial->fd < 0)
		error_set(&trial->err, STATUS_CANNOT_RUN, "cannot make room for a result: %s",
			  strerror(errno));
	else
		trial->pid = child_fork(trial->fd, &trial->err);
	if (!trial->pid)
		exit(run_child(request, trial->fd));
}

static int await_exit(pid_t pid)
{
	const sigset_t set = signals_watched();
	int status = 0;

	if (stop_signal)
		kill(pid, stop_signal);
	while (!waitpid(pid, &status, WNOHANG)) {
		const int signal = sigwaitinfo(&set, NULL);

		if (signal == SIGINT || signal == SIGTERM) {
			stop_signal = stop_signal ? stop_signal : signal;
			kill(pid, signal);
		}
	}
	return status;
}

static json_t *read_back(int fd)
{
	const size_t size = (size_t)lseek(fd, 0, SEEK_END);
	void *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	json_t *doc = text == MAP_FAILED ? NULL : json_loadb(text, size, 0, NULL);

	if (text != MAP_FAILED)
		munmap(text, size);
	return doc;
}

static const char *why_no_result(int status)
{
	if (WIFSIGNALED(status))
		return strsignal(WTERMSIG(status));
	if (WEXITSTATUS(status) > EXIT_ERRNO_BASE)
		return strerror(WEXITSTATUS(status) - EXIT_ERRNO_BASE);
	return "it exited early";
}

void trial_finish(struct trial *trial)
{
	if (trial->pid > 0) {
		const int status = await_exit(trial->pid);
		json_t *doc = status ? NULL : read_back(trial->fd);

		if (doc_incomplete())
			doc_require_complete(&trial->err);
		else if (!doc)
			error_set(&trial->err, STATUS_CANNOT_RUN,
				  "the run ended without a result: %s", why_no_result(status));
		else if (wire_is(doc, "error"))
			wire_read_error(&trial->err, doc);
		else
			trial->result = json_incref(doc);
		json_decref(doc);
	}
	if (trial->fd >= 0)
		close(trial->fd);
	trial->seconds = (double)(system_now_ns() - trial->began_ns) / 1e9;
}

int trial_signal(void)
{
	return stop_signal;
}
