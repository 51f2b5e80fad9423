// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/async_writer.h"
#include "os/capture_file.h"
#include "os/filename.h"
#include "os/signals.h"
#include "report/report.h"

/* Half of stdio's buffer, so that the next row cannot fill it. */
#define ROW_FLUSH_BYTES 2048

const char *const output_names[OUTPUT_KINDS] = {
	"json", "csv", "html", "junit", "pcap", "metrics"
};

/* The outputs that were opened last, until they are released. */
static const struct outputs *_Atomic open_outputs;

static const char in_use[] = "another output or run is writing it";

static int cannot_write(struct error *err, enum status status, const char *name, const char *why)
{
	return error_set(err, status, "cannot write %s: %s", name, why);
}

static bool is_held_by_another(const char *path)
{
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const bool held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK;

	if (fd >= 0)
		close(fd);
	return held;
}

/*
 * Locks the part file, so that two runs cannot share it. Returns NULL, or the reason for failure.
 */
static const char *lock_part(int fd, const char *part)
{
	if (flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
		return in_use;
	/*
	 * Between the open and the lock, another run may have renamed the .part file as its
	 * finished file.
	 */
	if (!filename_is_open_as(part, fd))
		return in_use;
	return NULL;
}

static const char *open_part(struct output *output, bool exists)
{
	const char *why;
	struct stat found;
	char *part;
	int fd;

	/* Through a symbolic link, it is the target that gets replaced. */
	output->path = filename_resolve(output->name);
	if (!output->path || (exists && access(output->path, W_OK)))
		return strerror(errno);
	if (is_held_by_another(output->path))
		return in_use;
	part = memory_format("%s" OUTPUT_PART_SUFFIX, output->path);
	if (!lstat(part, &found) && (!S_ISREG(found.st_mode) || found.st_nlink > 1)) {
		free(part);
		return "its temporary name, which ends in .part, is taken by something other than "
		       "a plain file";
	}
	fd = open(part, O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0666);
	why = fd < 0 ? strerror(errno) : lock_part(fd, part);
	if (!why && !(output->file = fdopen(fd, "w")))
		why = strerror(errno);
	if (!why) {
		output->part = part;
		/* Keep what a killed run left there until every output is open. */
		output->keeps_part = lseek(fd, 0, SEEK_END) > 0;
		return NULL;
	}
	if (fd >= 0)
		close(fd);
	free(part);
	return why;
}

/* Returns NULL, or the reason for failure. */
static const char *open_one(struct output *output)
{
	struct stat earlier;
	const bool exists = !stat(output->name, &earlier);
	int fd;

	if (filename_is_stdout(output->name))
		output->file = async_stdout();
	else if (exists && !S_ISCHR(earlier.st_mode) &&
		 filename_is_open_as(output->name, STDERR_FILENO))
		output->file = async_stderr();
	else if (!exists || S_ISREG(earlier.st_mode))
		return open_part(output, exists);
	else if ((fd = open(output->name, O_WRONLY | O_NOCTTY | O_CLOEXEC)) >= 0)
		output->file = async_writer_open(fd);
	return output->file ? NULL : strerror(errno);
}

/*
 * Renames a killed run's part file to NAME.part.N and opens a new one. Its rows or packets cannot
 * be recreated, and a restart may come before anyone has saved them.
 */
static const char *set_part_aside(struct output *output)
{
	int error = EEXIST;

	for (unsigned int number = 1; error == EEXIST; number++) {
		char *aside = memory_format("%s.%u", output->part, number);

		error = access(aside, F_OK) ? 0 : EEXIST;
		if (!error && rename(output->part, aside))
			error = errno;
		free(aside);
	}
	if (error)
		return strerror(error);
	fclose(output->file);
	free(output->path);
	free(output->part);
	*output = (struct output){ .name = output->name };
	return open_one(output);
}

static const char *empty_part(struct output *output)
{
	const int fd = fileno(output->file);
	struct stat earlier;

	output->keeps_part = false;
	if (!stat(output->path, &earlier))
		fchmod(fd, earlier.st_mode & 0777);
	rewind(output->file);
	return ftruncate(fd, 0) ? strerror(errno) : NULL;
}

/* A process that runs out of memory writes no result, and must not leave an earlier run's pass. */
static void remove_earlier_verdicts(void)
{
	static const enum output_kind kinds[] = { OUTPUT_JSON, OUTPUT_HTML, OUTPUT_JUNIT };
	const struct outputs *outputs = open_outputs;

	for (size_t i = 0; outputs && i < COUNT_OF(kinds); i++) {
		const struct output *output = &outputs->of[kinds[i]];

		if (output->part && !unlink(output->part))
			unlink(output->path);
	}
}

int outputs_open(struct outputs *outputs, const struct report_request *request, struct error *err)
{
	const char *why = NULL, *name = NULL;

	*outputs = (struct outputs){ .text = async_stdout() };
	for (int kind = 0; kind < OUTPUT_KINDS && !why; kind++) {
		name = outputs->of[kind].name = request->paths[kind];
		why = name ? open_one(&outputs->of[kind]) : NULL;
		if (kind == OUTPUT_PCAP && name && !why && !outputs->of[kind].part)
			why = "a capture must go to a regular file";
		if (outputs->of[kind].file == async_stdout())
			outputs->text = async_stderr();
	}
	for (int kind = 0; kind < OUTPUT_KINDS && !why; kind++) {
		name = outputs->of[kind].name;
		if (outputs->of[kind].keeps_part && (kind == OUTPUT_CSV || kind == OUTPUT_PCAP))
			why = set_part_aside(&outputs->of[kind]);
		if (!why && outputs->of[kind].part)
			why = empty_part(&outputs->of[kind]);
	}
	if (!why) {
		open_outputs = outputs;
		memory_on_failure(remove_earlier_verdicts);
		return 0;
	}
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

void output_flush_rows(struct output *output)
{
	if (output->error)
		return;
	fflush(output->file);
	output_check(output);
	if (output->part && !output->error)
		output->rows_end = ftello(output->file);
}

void output_end_row(struct output *output)
{
	output_check(output);
	if (__fpending(output->file) >= ROW_FLUSH_BYTES)
		output_flush_rows(output);
}

static void release(struct output *output)
{
	if (open_outputs && output == open_outputs->of)
		open_outputs = NULL;
	if (output->part && !output->keeps_part)
		unlink(output->part);
	if (output->file && output->file != async_stdout() && output->file != async_stderr())
		fclose(output->file);
	free(output->path);
	free(output->part);
	*output = (struct output){ 0 };
}

/* After a write error, keeps the whole rows that fitted, since they cannot be recreated. */
static void keep_whole_rows(struct output *output)
{
	__fpurge(output->file);
	output->keeps_part = output->rows_end && !ftruncate(fileno(output->file), output->rows_end);
}

/* Renames a regular file into place. A stream is only flushed. */
static void commit(struct output *output)
{
	if (!output->file || output->keeps_part)
		return;
	if (!output->error)
		fflush(output->file);
	output_check(output);
	if (!output->part)
		return;
	if (!output->error && fsync(fileno(output->file)) && errno != EINVAL)
		output->error = errno;
	if (output->error) {
		keep_whole_rows(output);
		return;
	}
	/* A server or a watch may have taken the name since the run began. */
	if (is_held_by_another(output->path))
		output->error = EWOULDBLOCK;
	else if (rename(output->part, output->path))
		output->error = errno;
	output->keeps_part = output->error;
	if (output->error)
		return;
	free(output->part);
	output->part = NULL;
}

static int name_failure(int error, const char *name, struct error *err)
{
	if (error == ETIMEDOUT && signals_stop())
		return cannot_write(err, (enum status)(STATUS_SIGNAL + signals_stop()), name,
				    "the program that reads it stopped reading");
	if (!error)
		return 0;
	return cannot_write(err, STATUS_CANNOT_RUN, name,
			    error == EWOULDBLOCK ? in_use : strerror(error));
}

int outputs_drain(FILE *file, const char *name, struct error *err)
{
	return name_failure(async_writer_wait(file, 0, NEVER), name, err);
}

int outputs_commit(struct outputs *outputs, struct error *err)
{
	int failed = 0;

	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		commit(&outputs->of[kind]);
	for (struct output *output = outputs->of; output < outputs->of + OUTPUT_KINDS; output++) {
		if (output->file && !output->error)
			output->error = async_writer_wait(output->file, 0, NEVER);
		if (!failed && output->error) {
			failed =
				name_failure(output->error,
					     output->file == async_stdout() ? "to standard output" :
									      output->name,
					     err);
			if (output->keeps_part)
				LINE_APPEND(*err, ". What was written is in %s", output->part);
		}
		release(output);
	}
	return failed;
}

/* Keeps a capture that has packets, however the run ended, and removes an empty one. */
static void settle_capture(struct output *capture)
{
	struct stat found;

	if (capture->part && !stat(capture->part, &found) && found.st_size > CAPTURE_HEADER_BYTES)
		commit(capture);
	else
		release(capture);
}

void outputs_discard(struct outputs *outputs)
{
	settle_capture(&outputs->of[OUTPUT_PCAP]);
	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		release(&outputs->of[kind]);
}

static void write_files(struct outputs *outputs, struct result *result,
			const struct report_request *request)
{
	if (request->command.text[0])
		text_copy(result->command, sizeof(result->command), request->command.text);
	OUTPUTS_WRITE(outputs, OUTPUT_JSON, result_write, result);
	OUTPUTS_WRITE(outputs, OUTPUT_HTML, report_html, result);
	OUTPUTS_WRITE(outputs, OUTPUT_JUNIT, report_junit, result);
}

int outputs_report(struct outputs *outputs, struct result *result,
		   const struct report_request *request, struct error *err)
{
	const int status = result_judge(result, &request->gates);

	write_files(outputs, result, request);
	/* Write the files first, since the reader of the text may go away or never read it. */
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

	settle_capture(&outputs->of[OUTPUT_PCAP]);
	write_files(outputs, result, request);
	if (outputs_commit(outputs, &unwritten))
		async_log("cmstress: %s\n", unwritten.text);
	outputs_discard(outputs);
	result_free(result);
	return -1;
}
