/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The settings of a command line: its plan, and every option that is not part of one. */
#ifndef CMSTRESS_CLI_SETTINGS_H
#define CMSTRESS_CLI_SETTINGS_H

#include <stdio.h>

#include "client/client.h"
#include "cmd/cmd.h"
#include "report/outputs.h"
#include "server/server.h"
#include "verify/verify.h"

enum command {
	COMMAND_TIMEOUTS,
	COMMAND_DOCTOR,
	COMMAND_VERIFY,
	COMMAND_SWEEP,
	COMMAND_REPORT,
	COMMAND_COMPARE,
	COMMAND_MESH,
	COMMAND_WATCH,
	/* No subcommand names these. */
	COMMAND_RUN,
	COMMAND_SERVER,
	COMMAND_BARE_SERVER,
};

/* An option as it was given. A flag has no value. */
struct given_option {
	const struct option_row *row;
	const char *value;
};

struct settings {
	enum command command;
	char **words; /* the whole command line */
	const char **operands;
	size_t operand_count;
	LIST_OF(struct given_option) given;

	struct plan plan;
	struct plan raw_plan; /* as given, before the defaults that depend on other settings */
	uint64_t bare_limit; /* a bare server's -c: the requests that it takes, or UNSET */
	struct hosts hosts;
	const char *hosts_file, *key_file, *rdma_addr;
	uint64_t lid;
	struct words gid;
	struct server_settings server; /* its bind, port and key serve every command */
	struct report_request report;
	bool listen, dry_run, help, help_all, version, check_usage;

	uint64_t ack_delay; /* timeouts */
	bool measure;
	bool no_probe; /* doctor, and a run */
	uint64_t interval_ns; /* watch */
	uint64_t repeats; /* verify and sweep, which have different defaults */
	struct verify_choices verify;
	struct sweep_range sweep;
	uint64_t tolerance; /* compare */
	bool fail_on_regression, vs;
	size_t operands_before_vs;
	const char *rows;
	uint64_t pattern; /* mesh */
};

extern const struct option_row cli_options[];
extern const char *const command_names[];

/*
 * parse.c: fills @settings from @words, which ends with NULL and must outlive @settings. It reads
 * no file. Call settings_free() afterwards, even on failure.
 */
int settings_parse(struct settings *settings, char **words, struct error *err);

/* settings.c */
/* The last step of parsing: fills in dependent defaults, and refuses options that conflict. */
int settings_complete(struct settings *settings, struct error *err);
/* Reads the key and the hosts file, and makes the checks that need them. */
int settings_load_files(struct settings *settings, struct error *err);
/* The request points into @settings. Each call picks a new job id, and a seed if none was given. */
struct run_request settings_request(const struct settings *settings);
void settings_free(struct settings *settings);

/* options.c */
/* Whether @command accepts the option in @row. */
bool settings_takes(enum command command, const struct option_row *row);

/* help.c. With @all it lists every option that @command takes, and otherwise fits on a screen. */
void settings_help(FILE *out, enum command command, bool all);

#endif
