// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/signals.h"
#include "host/spool.h"
#include "report/report.h"

static bool is_same_file(const struct stat *a, int fd)
{
	struct stat b;

	return !fstat(fd, &b) && a->st_dev == b.st_dev && a->st_ino == b.st_ino;
}

static int cannot_write(struct error *err, enum status status, const char *name, const char *why)
{
	return error_set(err, status, "cannot write %s: %s", name, why);
}

/* The lock keeps two runs, or two spellings of one path, from sharing a part file. */
static const char *open_part(struct output *output, bool exists)
{
	const char *why = NULL;
	struct stat found;
	char *part;
	int fd;

	/* Through a symbolic link, it is the target that gets replaced. */
	output->path = exists ? realpath(output->name, NULL) : strdup(output->name);
	if (!output->path || (exists && access(output->path, W_OK)) ||
	    asprintf(&part, "%s.part", output->path) < 0)
		return strerror(errno);
	if (!lstat(part, &found) && !S_ISREG(found.st_mode)) {
		free(part);
		return "its name with .part added is taken, and not by a plain file";
	}
	fd = open(part, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		why = "another output or run is writing it";
	else if (fd < 0 || !(output->file = fdopen(fd, "w")))
		why = strerror(errno);
	if (!why) {
		output->part = part;
		return NULL;
	}
	if (fd >= 0)
		close(fd);
	free(part);
	return why;
}

/* Returns why not, or NULL. */
static const char *open_one(struct output *output)
{
	struct stat earlier;
	const bool exists = !stat(output->name, &earlier);
	const bool may_be_ours = exists && !S_ISCHR(earlier.st_mode);
	int fd;

	if (strcmp(output->name, "-") == 0 ||
	    (may_be_ours && is_same_file(&earlier, STDOUT_FILENO)))
		output->file = stdout;
	else if (may_be_ours && is_same_file(&earlier, STDERR_FILENO))
		output->file = stderr;
	else if (!exists || S_ISREG(earlier.st_mode))
		return open_part(output, exists);
	else if ((fd = open(output->name, O_WRONLY | O_NOCTTY | O_CLOEXEC)) >= 0)
		output->file = spool_open(fd);
	return output->file ? NULL : strerror(errno);
}

/* Empties the part file, once it is certain that no other output has that name. */
static const char *claim(struct output *output, const struct outputs *outputs)
{
	const int fd = fileno(output->file);
	struct stat found;

	for (const struct output *other = outputs->of; other < outputs->of + OUTPUT_KINDS; other++)
		if (other->name && !stat(other->name, &found) && is_same_file(&found, fd))
			return "its name with .part added is that of another output";
	output->claimed = true;
	if (!stat(output->path, &found))
		fchmod(fd, found.st_mode & 0777);
	return ftruncate(fd, 0) ? strerror(errno) : NULL;
}

int outputs_open(struct outputs *outputs, const struct report_request *request, struct error *err)
{
	const char *why = NULL, *name = NULL;

	*outputs = (struct outputs){ .text = stdout };
	for (int kind = 0; kind < OUTPUT_KINDS && !why; kind++) {
		name = outputs->of[kind].name = request->paths[kind];
		why = name ? open_one(&outputs->of[kind]) : NULL;
		if (kind == OUTPUT_PCAP && name && !why && !outputs->of[kind].part)
			why = "a capture must go to a regular file";
		if (outputs->of[kind].file == stdout)
			outputs->text = stderr;
	}
	for (int kind = 0; kind < OUTPUT_KINDS && !why; kind++) {
		name = outputs->of[kind].name;
		why = outputs->of[kind].part ? claim(&outputs->of[kind], outputs) : NULL;
	}
	if (!why)
		return 0;
	outputs_discard(outputs);
	return cannot_write(err, STATUS_USAGE, name, why);
}

const char *outputs_pcap(const struct outputs *outputs)
{
	return outputs->of[OUTPUT_PCAP].part;
}

void output_check(struct output *output)
{
	if (!output->error && ferror(output->file))
		output->error = errno ? errno : EIO;
}

static void release(struct output *output)
{
	struct stat part;

	if (output->part && (output->claimed || (!stat(output->part, &part) && !part.st_size)))
		unlink(output->part);
	if (output->file && output->file != stdout && output->file != stderr)
		fclose(output->file);
	free(output->path);
	free(output->part);
	*output = (struct output){ 0 };
}

/* Puts a regular file in its place. A stream is only sent on its way. */
static void commit(struct output *output)
{
	if (!output->file)
		return;
	fflush(output->file);
	output_check(output);
	if (output->error || !output->part)
		return;
	if ((fsync(fileno(output->file)) && errno != EINVAL) ||
	    rename(output->part, output->path)) {
		output->error = errno;
		return;
	}
	free(output->part);
	output->part = NULL;
}

static int name_failure(int error, const char *name, struct error *err)
{
	if (error == ETIMEDOUT && signals_stop())
		return cannot_write(err, (enum status)(STATUS_SIGNAL + signals_stop()), name,
				    "its reader took no more");
	return error ? cannot_write(err, STATUS_CANNOT_RUN, name, strerror(error)) : 0;
}

int outputs_drain(FILE *file, const char *name, struct error *err)
{
	return name_failure(spool_wait(file, 0, NEVER), name, err);
}

int outputs_commit(struct outputs *outputs, struct error *err)
{
	int failed = 0;

	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		commit(&outputs->of[kind]);
	for (struct output *output = outputs->of; output < outputs->of + OUTPUT_KINDS; output++) {
		if (output->file && !output->error)
			output->error = spool_wait(output->file, 0, NEVER);
		if (!failed)
			failed = name_failure(
				output->error,
				output->file == stdout ? "to standard output" : output->name, err);
		release(output);
	}
	return failed;
}

void outputs_discard(struct outputs *outputs)
{
	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		release(&outputs->of[kind]);
}

static int write_files(struct outputs *outputs, struct result *result,
		       const struct report_request *request, struct error *err)
{
	static void (*const writers[OUTPUT_KINDS])(
		FILE *, const struct result *) = { [OUTPUT_JSON] = result_write,
						   [OUTPUT_HTML] = report_html,
						   [OUTPUT_JUNIT] = report_junit };

	if (request->command.text[0])
		text_copy(result->command, sizeof(result->command), request->command.text);
	for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
		if (!outputs->of[kind].file || !writers[kind])
			continue;
		writers[kind](outputs->of[kind].file, result);
		output_check(&outputs->of[kind]);
	}
	return memory_require(err);
}

int outputs_report(struct outputs *outputs, struct result *result,
		   const struct report_request *request, struct error *err)
{
	const int status = result_judge(result, &request->gates);

	if (write_files(outputs, result, request, err)) {
		outputs_discard(outputs);
		return -1;
	}
	/* The files come first: whoever reads the text may go away, or never read it. */
	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		commit(&outputs->of[kind]);
	report_text(outputs->text, result, request->verbose);
	fflush(outputs->text);
	return outputs_commit(outputs, err) ? -1 : status;
}

int outputs_report_failure(struct outputs *outputs, const struct plan *plan,
			   const struct report_request *request, const struct error *why)
{
	struct result *result = result_unstarted(plan, why->text);
	struct error unwritten;

	/* An empty capture is not one. */
	release(&outputs->of[OUTPUT_PCAP]);
	if (result && !write_files(outputs, result, request, &unwritten) &&
	    outputs_commit(outputs, &unwritten))
		spool_say("cmstress: %s\n", unwritten.text);
	outputs_discard(outputs);
	result_free(result);
	return -1;
}
