/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* A finding as a scenario file: its heading, its name, and the folder of --save. */
#ifndef CMSTRESS_VERIFY_EXPLORE_FINDING_FILE_H
#define CMSTRESS_VERIFY_EXPLORE_FINDING_FILE_H

#include "verify/explore/exploration.h"

struct finding_origin {
	const char *kind; /* "packets" or "calls" */
	uint64_t seed;
	size_t number; /* among the findings of its exploration, from 1 */
	const struct testbed *testbed;
};

struct finding_file {
	char *text; /* the heading and the statements. The caller frees it */
	unsigned int heading_lines;
	struct pathname path; /* only a name, unless it has been saved */
	bool has_statements, is_saved;
	struct error err; /* why it could not be saved */
};

/* "the scenario showed the fault in 3 of 40 runs" */
struct words finding_frequency(const struct explore_finding *finding);

void finding_file_make(struct finding_file *file, const struct explore_finding *finding,
		       const struct finding_origin *origin);
/* Saves it under the first number that no file in @folder has, or else sets @file->err. */
void finding_file_save(struct finding_file *file, const char *folder,
		       const struct finding_origin *origin);
/* Creates @folder if it is missing, and checks that files can be made in it. */
int finding_folder_prepare(const char *folder, struct error *err);

#endif
