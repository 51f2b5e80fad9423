// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "client/child_run.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"

/* A child that cannot hand its result over exits with this plus the errno. */
#define EXIT_ERRNO_BASE 100

static void exit_with_enomem(void)
{
	_exit(EXIT_ERRNO_BASE + ENOMEM);
}

/* Leaves a result in the file, or else a struct error and the status STATUS_CANNOT_RUN. */
static int run_child(const struct run_request *request, int fd)
{
	struct error err;
	struct result *result = run_execute(request, &err);
	const int status = result ? STATUS_PASSED : STATUS_CANNOT_RUN;
	FILE *out = memory_check(fdopen(fd, "w"));

	if (result)
		result_write_line(out, result);
	else
		fwrite(&err, sizeof(err), 1, out);
	result_free(result);
	return fclose(out) ? EXIT_ERRNO_BASE + errno : status;
}

void child_run_start(struct child_run *child, const struct run_request *request)
{
	*child = (struct child_run){ .pid = -1,
				     .fd = memfd_create("result", MFD_CLOEXEC),
				     .began_ns = system_now_ns() };
	signals_block(true);
	if (child->fd < 0)
		error_set(&child->err, STATUS_CANNOT_RUN,
			  "cannot create a memory file for the run's result: %s", strerror(errno));
	else
		child->pid = child_fork(child->fd, STDERR_FILENO, &child->err);
	if (!child->pid) {
		memory_on_failure(exit_with_enomem);
		exit(run_child(request, child->fd));
	}
}

static struct result *read_back(int fd, struct error *err)
{
	const size_t size = (size_t)lseek(fd, 0, SEEK_END);
	void *text = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
	struct result *result;

	if (text == MAP_FAILED) {
		error_set(err, STATUS_CANNOT_RUN, "cannot read the run's result: %s",
			  strerror(errno));
		return NULL;
	}
	result = result_read(text, size, false, err);
	munmap(text, size);
	return result;
}

static const char *why_no_result(int status)
{
	if (WIFSIGNALED(status))
		return strsignal(WTERMSIG(status));
	if (WEXITSTATUS(status) > EXIT_ERRNO_BASE)
		return strerror(WEXITSTATUS(status) - EXIT_ERRNO_BASE);
	return "its process exited early";
}

static void conclude(struct child_run *child, int status)
{
	if (child->pid > 0) {
		child->crashed = WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL;
		if (!status)
			child->result = read_back(child->fd, &child->err);
		else if (status != W_EXITCODE(STATUS_CANNOT_RUN, 0) ||
			 pread(child->fd, &child->err, sizeof(child->err), 0) != sizeof(child->err))
			error_set(&child->err, STATUS_CANNOT_RUN,
				  "the run ended without a result: %s", why_no_result(status));
		child->crashed |= !child->result && child->err.crashed;
		child->err.status = STATUS_CANNOT_RUN;
	}
	if (child->fd >= 0)
		close(child->fd);
	child->seconds = (double)(system_now_ns() - child->began_ns) / 1e9;
}

void child_run_finish(struct child_run *child)
{
	conclude(child, child->pid > 0 ? signals_await_child(child->pid, 0, NULL, NULL) : 0);
}

bool child_run_poll(struct child_run *child)
{
	int status = 0;

	if (child->pid > 0 && !waitpid(child->pid, &status, WNOHANG))
		return false;
	conclude(child, status);
	return true;
}
