/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The subcommands. Each returns the exit status, or -1 with @err set. */
#ifndef CMSTRESS_CLI_COMMANDS_H
#define CMSTRESS_CLI_COMMANDS_H

#include "cli/settings.h"

int command_run(struct settings *settings, struct error *err);
int command_timeouts(struct settings *settings, struct error *err);
int command_verify(struct settings *settings, const struct command_request *request,
		   struct error *err);

int command_report(struct settings *settings, struct error *err);
/* captures.c, for command_report(). It takes over @first, the stream of the first operand. */
int command_report_captures(struct settings *settings, FILE *first, struct error *err);
int command_compare(struct settings *settings, struct error *err);
/* Returns a result's text for the caller to free, or NULL. It closes @stream, which may be NULL. */
char *saved_read_text(const char *path, FILE *stream, size_t *length, struct error *err);

/*
 * saved_checks.c, for results of which at least one is not a run's. @docs has one for each
 * operand.
 */
int command_report_checks(const struct settings *settings, json_t *docs, struct error *err);
int command_compare_checks(const struct settings *settings, json_t *docs, struct error *err);
/* Renders one such result, which was read from @path. */
int saved_checks_render(const char *path, json_t *doc, const struct report_request *request,
			struct error *err);

/* --lab-verdict, which only cmstress-lab uses. lab_verdict.c describes @words. */
int command_lab_verdict(char **words, struct error *err);

#endif
