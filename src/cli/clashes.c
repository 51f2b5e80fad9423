// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "cli/clashes.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/memory.h"
#include "os/filename.h"
#include "os/input.h"
#include "os/wildcard.h"
#include "verify/scenario.h"
#include "verify/walk.h"

/* The kinds of file that cmstress reads, or could not make again. HTML and the like are OTHER. */
enum content {
	CONTENT_OTHER,
	CONTENT_JSON,
	CONTENT_LOG,
	CONTENT_CAPTURE,
	CONTENT_ROWS,
	CONTENT_SCENARIO
};

/* A file that the command would write. */
struct target {
	char title[200]; /* how the command line names it */
	char *path; /* NULL for a standard stream */
	bool exists;
	struct stat status;
	enum content writes;
	bool is_part;
};

/* Each output and its part file, and standard output. */
struct targets {
	struct target list[2 * OUTPUT_KINDS + 1];
	size_t count;
	bool has_stdout;
};

static enum content content_written(const struct settings *settings, enum output_kind kind)
{
	if (kind == OUTPUT_JSON)
		return settings->command == COMMAND_WATCH ? CONTENT_LOG : CONTENT_JSON;
	if (kind == OUTPUT_CSV && settings->command != COMMAND_DOCTOR)
		return CONTENT_ROWS;
	return kind == OUTPUT_PCAP ? CONTENT_CAPTURE : CONTENT_OTHER;
}

static enum content content_of_start(const char *start)
{
	static const char log_start[] = "{\"time\":\"", rows_start[] = "attempt,round,peer,";

	if (input_magic_is_capture(start))
		return CONTENT_CAPTURE;
	if (strncmp(start, log_start, strlen(log_start)) == 0)
		return CONTENT_LOG;
	start = text_skip_bom(start);
	if (strncmp(start, rows_start, strlen(rows_start)) == 0)
		return CONTENT_ROWS;
	while (isspace((unsigned char)*start))
		start++;
	return *start == '{' && strstr(start, "\":") ? CONTENT_JSON : CONTENT_OTHER;
}

static enum content content_held(const struct target *target)
{
	char start[256] = "";
	const char *suffix;
	struct error ignored;
	FILE *file;

	if (!target->path || !target->exists || !S_ISREG(target->status.st_mode) ||
	    !target->status.st_size)
		return CONTENT_OTHER;
	file = input_open(target->path, &ignored);
	if (file) {
		start[fread(start, 1, sizeof(start) - 1, file)] = '\0';
		fclose(file);
	}
	suffix = strrchr(target->path, '.');
	if (content_of_start(start) == CONTENT_OTHER && suffix &&
	    text_same_name(suffix, SCENARIO_SUFFIX))
		return CONTENT_SCENARIO;
	return content_of_start(start);
}

static void add_stream(struct targets *targets, int fd, const char *title)
{
	struct target *target = &targets->list[targets->count++];

	text_copy(target->title, sizeof(target->title), title);
	target->exists = !fstat(fd, &target->status);
	targets->has_stdout |= fd == STDOUT_FILENO;
}

/* Takes over @path. */
static struct target *add_file(struct targets *targets, char *path, enum content writes)
{
	struct target *target = &targets->list[targets->count++];

	target->path = path;
	target->exists = !stat(path, &target->status);
	target->writes = writes;
	return target;
}

static void add_output(struct targets *targets, const struct settings *settings,
		       enum output_kind kind)
{
	const char *name = settings->report.paths[kind];
	const enum content writes = content_written(settings, kind);
	char title[sizeof(targets->list->title)] = "", *path, *part;
	struct target *target;
	struct stat found;

	text_append(title, sizeof(title), "--%s %s", output_names[kind], name);
	if (filename_is_stdout(name)) {
		add_stream(targets, STDOUT_FILENO, title);
		return;
	}
	/* A terminal or /dev/null has nothing to lose. */
	if (!stat(name, &found) && S_ISCHR(found.st_mode))
		return;
	if (filename_is_open_as(name, STDERR_FILENO)) {
		add_stream(targets, STDERR_FILENO, title);
		return;
	}
	/* A loop of symbolic links is reported later, when the output is opened. */
	path = filename_resolve(name);
	if (!path)
		return;
	target = add_file(targets, path, writes);
	text_copy(target->title, sizeof(target->title), title);
	/* watch adds to its log, and a server to its capture, under the final name. */
	if (writes == CONTENT_LOG || settings->command == COMMAND_SERVER)
		return;
	part = memory_format("%s" OUTPUT_PART_SUFFIX, path);
	target = add_file(targets, part, writes);
	target->is_part = true;
	text_append(target->title, sizeof(target->title), "the temporary file of %s (%s)", title,
		    basename(part));
}

static bool same_target(const struct target *a, const struct target *b)
{
	if (a->exists && b->exists)
		return stat_same_file(&a->status, &b->status);
	return a->path && b->path && filename_same_entry(a->path, b->path);
}

static int check_outputs(const struct targets *targets, struct error *err)
{
	for (const struct target *a = targets->list; a < targets->list + targets->count; a++) {
		for (const struct target *b = targets->list; b < a; b++) {
			if (!same_target(a, b))
				continue;
			if (a->is_part || b->is_part)
				return error_set(
					err, STATUS_USAGE, "%s is that of another output: %s",
					(a->is_part ? a : b)->title, (a->is_part ? b : a)->title);
			return error_set(err, STATUS_USAGE, "two outputs go to one file: %s and %s",
					 b->title, a->title);
		}
	}
	return 0;
}

static int check_input(const struct targets *targets, const char *name, const char *what,
		       struct error *err)
{
	struct target input = { .path = NULL };
	const bool is_stdin = name && strcmp(name, "-") == 0;
	int failed = 0;

	if (!name)
		return 0;
	input.exists = !(is_stdin ? fstat(STDIN_FILENO, &input.status) : stat(name, &input.status));
	/* One terminal or socket is often both the input and the output. */
	if (input.exists && !S_ISREG(input.status.st_mode))
		return 0;
	/* A run that cannot start still writes its result, which would create the missing input. */
	if (!input.exists && !is_stdin)
		input.path = filename_resolve(name);
	for (size_t i = 0; i < targets->count && !failed; i++)
		if (same_target(&targets->list[i], &input))
			failed = error_set(err, STATUS_USAGE,
					   "%s would overwrite an input: the %s %s",
					   targets->list[i].title, what,
					   is_stdin ? "on standard input" : name);
	free(input.path);
	return failed;
}

/* A bad operand is reported later, by the loader. It may also be a built-in name. */
static int check_scenarios(const struct targets *targets, const struct settings *settings,
			   struct error *err)
{
	struct walk walk = { 0 };
	struct error ignored;
	int failed = 0;

	for (size_t i = 0; i < settings->operand_count; i++)
		walk_add(&walk, settings->operands[i], &ignored);
	if (settings->verify.show)
		walk_add(&walk, settings->verify.show, &ignored);
	for (size_t i = 0; i < walk.paths.count && !failed; i++)
		failed = check_input(targets, walk.paths.items[i], "scenario", err);
	walk_free(&walk);
	return failed;
}

static int check_inputs(const struct targets *targets, const struct settings *settings,
			struct error *err)
{
	if (check_input(targets, settings->key_file, "key file", err) ||
	    check_input(targets, settings->hosts_file, "hosts file", err))
		return -1;
	if (check_input(targets, settings->verify.failed, "result", err))
		return -1;
	if (settings->command == COMMAND_VERIFY)
		return check_scenarios(targets, settings, err);
	if (settings->command != COMMAND_REPORT && settings->command != COMMAND_COMPARE)
		return 0;
	for (size_t i = 0; i < settings->operand_count; i++)
		if (check_input(targets, settings->operands[i], "result", err))
			return -1;
	return 0;
}

/*
 * In "report --html r-*.json" the shell makes the first result the name of the page, so it is not
 * among the inputs. Only the contents of the file show the mistake.
 */
static int check_contents(const struct targets *targets, struct error *err)
{
	static const char *const names[] = { [CONTENT_JSON] = "a JSON result",
					     [CONTENT_LOG] = "the log of a watch",
					     [CONTENT_CAPTURE] = "a capture",
					     [CONTENT_ROWS] = "the rows of a run",
					     [CONTENT_SCENARIO] = "a scenario" };

	for (size_t i = 0; i < targets->count; i++) {
		const struct target *target = &targets->list[i];
		const enum content held = content_held(target);

		if (held != CONTENT_OTHER && held != target->writes)
			return error_set(err, STATUS_USAGE,
					 "%s would overwrite %s. Give the output another name, or "
					 "remove that file first",
					 target->title, names[held]);
	}
	return 0;
}

int clashes_check(const struct settings *settings, struct error *err)
{
	struct targets targets = { .count = 0 };
	int failed;

	for (enum output_kind kind = 0; kind < OUTPUT_KINDS; kind++)
		if (settings->report.paths[kind])
			add_output(&targets, settings, kind);
	if (!targets.has_stdout)
		add_stream(&targets, STDOUT_FILENO, "standard output");
	failed = check_outputs(&targets, err);
	if (!failed)
		failed = check_inputs(&targets, settings, err);
	if (!failed)
		failed = check_contents(&targets, err);
	for (size_t i = 0; i < targets.count; i++)
		free(targets.list[i].path);
	return failed;
}

/* The narrowest pattern with one star that matches all the names. The caller frees it. */
static char *pattern_of(char *const *names, size_t count)
{
	const char *first = names[0], *end = first + strlen(first);
	size_t head = strlen(first), tail = head;

	for (size_t i = 1; i < count; i++) {
		const size_t length = strlen(names[i]);

		while (strncmp(first, names[i], head) != 0)
			head--;
		while (tail > length || strcmp(end - tail, names[i] + length - tail) != 0)
			tail--;
	}
	for (size_t i = 0; i < count; i++)
		tail = min_u64(tail, strlen(names[i]) - head);
	return memory_format("%.*s*%s", (int)head, first, end - tail);
}

bool clashes_json_is_from_pattern(const struct settings *settings)
{
	char *const *names = settings->words;
	wildcard_matches matches;
	bool comes_early = false, fits;
	size_t count = 1;
	char *pattern;

	/* With --json=FILE the name is not a separate word, and no pattern can have made it. */
	while (*names && *names != settings->report.paths[OUTPUT_JSON])
		names++;
	if (!*names)
		return false;
	/* The shell sorts the matches, in an order that depends on its locale. */
	for (; names[count] && names[count][0] != '-'; count++)
		comes_early |= strcasecmp(names[0], names[count]) < 0 ||
			       strcmp(names[0], names[count]) < 0;
	if (!comes_early)
		return false;
	pattern = pattern_of(names, count);
	/* A pattern with '?' or brackets matches fewer, so names that begin alike are enough. */
	matches = wildcard_find(pattern);
	fits = *basename(pattern) != '*' || matches.count == count;
	wildcard_free(&matches);
	free(pattern);
	return fits;
}
