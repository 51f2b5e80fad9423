// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cmd/qualify/child.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/async_writer.h"
#include "os/child.h"
#include "os/signals.h"
#include "os/system.h"

#define PROGRESS_SECONDS 20
#define ERROR_PREFIX "cmstress: "

struct part_child {
	int json, text; /* files in memory, for its standard output and standard error */
	uint64_t began_ns;
};

/* Returns the file's text so far, for the caller to free, or NULL. */
static char *read_all(int fd, size_t *length)
{
	struct error ignored;

	return system_read_file(words_format("/proc/self/fd/%d", fd).text, RESULT_FILE_BYTES,
				length, &ignored);
}

/* With the JSON on standard output, the child prints its TAP to standard error. */
static void show_progress(const void *context)
{
	const struct part_child *child = context;
	struct line line = line_format("      %" PRIu64 " s so far",
				       (system_now_ns() - child->began_ns) / SECOND);
	size_t length, done = 0, planned = 0;
	char *text = read_all(child->text, &length);

	for (char *rest = text; rest;) {
		const char *one = strsep(&rest, "\n");

		if (!strncmp(one, "1..", 3))
			planned = strtoul(one + 3, NULL, 10);
		if (!strncmp(one, "ok ", 3) || !strncmp(one, "not ok ", 7))
			done++;
	}
	free(text);
	if (done && planned)
		LINE_APPEND(line, ", with %zu of %zu scenarios done", done, planned);
	async_log("cmstress: %s\n", line.text);
}

static void become_command(const struct part_child *child, const operand_list *arguments)
{
	const char *const first[] = { "cmstress", PART_ARGUMENT };
	const char **words = memory_new(COUNT_OF(first) + arguments->count + 1, sizeof(*words));

	memcpy(words, first, sizeof(first));
	memcpy(words + COUNT_OF(first), arguments->items, arguments->count * sizeof(*words));
	dup2(child->json, STDOUT_FILENO);
	signals_block(false);
	execv("/proc/self/exe", (char *const *)words);
	dprintf(STDERR_FILENO, ERROR_PREFIX "cannot start cmstress again: %s\n", strerror(errno));
	_exit(STATUS_CANNOT_RUN);
}

/* Says why a child that reached no verdict ended. */
static struct line why_ended(int text_fd, int status)
{
	struct line why = line_format("cmstress exited with status %d", WEXITSTATUS(status));
	size_t length;
	char *text;

	if (WIFSIGNALED(status))
		return line_format("cmstress was killed on this host: %s",
				   strsignal(WTERMSIG(status)));
	text = read_all(text_fd, &length);
	for (char *rest = text; rest;) {
		const char *one = strsep(&rest, "\n");

		if (!strncmp(one, ERROR_PREFIX, strlen(ERROR_PREFIX)))
			text_copy(why.text, sizeof(why.text), one + strlen(ERROR_PREFIX));
	}
	free(text);
	return why;
}

static void conclude(struct part *part, const struct part_child *child, int status)
{
	const bool reached_verdict =
		WIFEXITED(status) &&
		(WEXITSTATUS(status) == STATUS_PASSED || WEXITSTATUS(status) == STATUS_CANNOT_RUN);
	size_t length = 0;
	char *text = read_all(child->json, &length);
	struct error err;
	json_t *doc = length ? doc_parse(text, length, &err) : NULL;

	if (doc && part_take_result(part, doc, &err)) {
		part->reason = line_format("its result could not be read: %s", err.text);
		json_decref(part->result);
		part->result = NULL;
	}
	json_decref(doc);
	free(text);
	/* The exit status may make the state worse than the result does, but never better. */
	if (part->state == PART_FAILED)
		return;
	if (signals_stop() && part->state == PART_INCOMPLETE) {
		part->state = PART_NOT_REACHED;
		part->reason = line_format("it was interrupted");
		return;
	}
	if (status == W_EXITCODE(STATUS_FAILED, 0))
		part->state = PART_FAILED;
	else if (!reached_verdict)
		part->state = PART_INCOMPLETE;
	if (part->state != PART_PASSED && !part->reason.text[0])
		part->reason = why_ended(child->text, status);
}

static void run_child(struct part *part, const operand_list *arguments,
		      const struct part_child *child, bool shows_progress)
{
	struct error err;
	const pid_t pid = child_fork(child->json, child->text, &err);

	if (!pid)
		become_command(child, arguments);
	if (pid < 0)
		part->reason = line_format("%s", err.text);
	else
		conclude(part, child,
			 signals_await_child(pid, PROGRESS_SECONDS,
					     shows_progress ? show_progress : NULL, child));
}

void part_run(struct part *part, const operand_list *arguments, bool shows_progress)
{
	const struct part_child child = { memfd_create("json", MFD_CLOEXEC),
					  memfd_create("text", MFD_CLOEXEC), system_now_ns() };

	part->state = PART_INCOMPLETE;
	signals_block(true);
	if (child.json < 0 || child.text < 0)
		part->reason = line_format("cannot make room for a result: %s", strerror(errno));
	else
		run_child(part, arguments, &child, shows_progress);
	part->seconds = (double)(system_now_ns() - child.began_ns) / 1e9;
	if (child.json >= 0)
		close(child.json);
	if (child.text >= 0)
		close(child.text);
}
