// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "verify/explore/finding_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct words finding_frequency(const struct explore_finding *finding)
{
	return words_format("the scenario showed the fault in %" PRIu64 " of %" PRIu64 " runs",
			    finding->shown, finding->tried);
}

static struct words name_of(const struct finding_origin *origin, size_t number)
{
	return words_format("%s-%" PRIu64 "-%zu" SCENARIO_SUFFIX, origin->kind, origin->seed,
			    number);
}

static void write_heading(const struct explore_finding *finding,
			  const struct finding_origin *origin, line_list *heading)
{
	const struct testbed *testbed = origin->testbed;

	lines_add(heading, "%s", finding->what);
	lines_add(heading, "Found by exploring %s with seed %" PRIu64 ".", origin->kind,
		  origin->seed);
	for (enum role role = 0; testbed->known && role < ROLE_COUNT; role++) {
		const struct device_facts *device = &testbed->devices[role];

		if (!engine_traits[device->engine].userspace_cm)
			lines_add(heading, "The %s ran Linux %s, on %s.", role_names[role],
				  device->kernel, device_kind(device));
	}
	for (size_t i = 0; finding->log && i < finding->log->count; i++)
		lines_add(heading, "Logged: %s", finding->log->reports[i].first_line);
	if (finding->tried)
		lines_add(heading, "When it was run again, %s.", finding_frequency(finding).text);
	if (finding->caveat)
		lines_add(heading, "Note: %s", finding->caveat);
}

void finding_file_make(struct finding_file *file, const struct explore_finding *finding,
		       const struct finding_origin *origin)
{
	line_list heading = { 0 };
	size_t length;
	FILE *out;

	*file = (struct finding_file){
		.path = pathname_format("%s", name_of(origin, origin->number).text),
		.has_statements = finding->statements && *finding->statements
	};
	write_heading(finding, origin, &heading);
	out = memory_check(open_memstream(&file->text, &length));
	EACH(line, heading) {
		char comment[SCENARIO_LINE_BYTES - 2];

		text_copy(comment, sizeof(comment), line->text);
		fprintf(out, "# %s\n", comment);
	}
	if (file->has_statements)
		fputs(finding->statements, out);
	fclose(out);
	memory_check(file->text);
	file->heading_lines = (unsigned int)heading.count;
	free(heading.items);
}

void finding_file_save(struct finding_file *file, const char *folder,
		       const struct finding_origin *origin)
{
	size_t number = origin->number;
	struct pathname path;
	bool written;
	FILE *out;

	do {
		path = pathname_format("%s/%s", folder, name_of(origin, number++).text);
		out = fopen(path.text, "wxe");
	} while (!out && errno == EEXIST);
	written = out && fputs(file->text, out) != EOF;
	if (out && fclose(out))
		written = false;
	if (written) {
		file->path = path;
		file->is_saved = true;
		return;
	}
	error_set(&file->err, STATUS_CANNOT_RUN, "%s: %s", path.text, strerror(errno));
	if (out)
		unlink(path.text);
}

int finding_folder_prepare(const char *folder, struct error *err)
{
	/* With the dot, a file of that name fails as not being a directory. */
	if ((mkdir(folder, 0777) && errno != EEXIST) ||
	    access(pathname_format("%s/.", folder).text, W_OK | X_OK))
		return error_set(err, STATUS_USAGE, "--save: cannot write in %s: %s", folder,
				 strerror(errno));
	return 0;
}
