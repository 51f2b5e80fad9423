// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "report/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "report/report.h"

static bool is_same_file(const struct stat *a, int fd)
{
	struct stat b;

	return !fstat(fd, &b) && a->st_dev == b.st_dev && a->st_ino == b.st_ino;
}

/* The lock keeps two runs, or two spellings of one path, from sharing a part file. */
static FILE *open_part(struct output *output, const struct stat *earlier)
{
	char *part;
	int fd;

	/* Through a symbolic link, it is the target that gets replaced. */
	output->path = earlier ? realpath(output->name, NULL) : strdup(output->name);
	if (!output->path || (earlier && access(output->path, W_OK)) ||
	    asprintf(&part, "%s.part", output->path) < 0)
		return NULL;
	fd = open(part, O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
	if (fd >= 0 && flock(fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK) {
		close(fd);
		fd = -1;
		errno = EBUSY;
	}
	if (fd < 0) {
		free(part);
		return NULL;
	}
	output->part = part;
	if (earlier)
		fchmod(fd, earlier->st_mode & 0777);
	return ftruncate(fd, 0) ? NULL : fdopen(fd, "w");
}

static int open_one(struct output *output, struct error *err)
{
	struct stat earlier;
	const bool exists = !stat(output->name, &earlier);

	if (strcmp(output->name, "-") == 0 ||
	    (exists && !S_ISCHR(earlier.st_mode) && is_same_file(&earlier, STDOUT_FILENO)))
		output->file = stdout;
	else if (exists && !S_ISREG(earlier.st_mode))
		output->file = fopen(output->name, "we");
	else
		output->file = open_part(output, exists ? &earlier : NULL);
	if (output->file)
		return 0;
	return error_set(err, STATUS_USAGE, "cannot write %s: %s", output->name,
			 errno == EBUSY ? "another output or run is writing it" : strerror(errno));
}

int outputs_open(struct outputs *outputs, const struct report_request *request, struct error *err)
{
	*outputs = (struct outputs){ .text = stdout };
	for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
		struct output *output = &outputs->of[kind];

		output->name = request->paths[kind];
		if (output->name && open_one(output, err)) {
			outputs_discard(outputs);
			return -1;
		}
		if (output->file == stdout)
			outputs->text = stderr;
	}
	return 0;
}

void output_check(struct output *output)
{
	if (!output->error && ferror(output->file))
		output->error = errno ? errno : EIO;
}

static void release(struct output *output)
{
	if (output->part)
		unlink(output->part);
	if (output->file && output->file != stdout)
		fclose(output->file);
	free(output->path);
	free(output->part);
	*output = (struct output){ 0 };
}

static void commit(struct output *output)
{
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

int outputs_commit(struct outputs *outputs, struct error *err)
{
	int failed = 0;

	for (struct output *output = outputs->of; output < outputs->of + OUTPUT_KINDS; output++) {
		if (output->file)
			commit(output);
		if (output->error && !failed)
			failed = error_set(err, STATUS_CANNOT_RUN, "cannot write %s: %s",
					   output->file == stdout ? "to standard output" :
								    output->name,
					   strerror(output->error));
		release(output);
	}
	return failed;
}

void outputs_discard(struct outputs *outputs)
{
	for (int kind = 0; kind < OUTPUT_KINDS; kind++)
		release(&outputs->of[kind]);
}

int outputs_report(struct outputs *outputs, struct result *result,
		   const struct report_request *request, struct error *err)
{
	static void (*const writers[OUTPUT_KINDS])(
		FILE *, const struct result *) = { [OUTPUT_JSON] = result_write,
						   [OUTPUT_HTML] = report_html,
						   [OUTPUT_JUNIT] = report_junit };
	const int status = result_judge(result, &request->gates);
	FILE *text = outputs->text;
	int failed;

	for (int kind = 0; kind < OUTPUT_KINDS; kind++) {
		if (!outputs->of[kind].file || !writers[kind])
			continue;
		writers[kind](outputs->of[kind].file, result);
		output_check(&outputs->of[kind]);
	}
	if (memory_require(err)) {
		outputs_discard(outputs);
		return -1;
	}
	/* The files come first: whoever reads the text may go away, or never read it. */
	failed = outputs_commit(outputs, err);
	report_text(text, result, request->verbose);
	return failed ? -1 : status;
}
