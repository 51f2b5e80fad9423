// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * Reads the words of a command line into a struct settings. A long option must be spelt in full,
 * so that adding an option cannot make an abbreviation in someone's script ambiguous.
 */
#include <string.h>

#include "base/memory.h"
#include "cli/settings.h"

struct parser {
	struct settings *settings;
	char **next;
	struct error *err;
};

static const struct option_row *const tables[] = { cli_options, plan_options };

static int set(struct parser *parser, const struct option_row *row, const char *value)
{
	struct settings *settings = parser->settings;

	if (row->kind == OPTION_FLAG && value)
		return error_set(parser->err, STATUS_USAGE, "--%s takes no value", row->name);
	if (row->kind != OPTION_FLAG && !value && !(value = *parser->next))
		return error_set(parser->err, STATUS_USAGE, "--%s needs a value", row->name);
	if (value && value == *parser->next)
		parser->next++;
	if (settings->vs && strcmp(row->name, "vs") == 0)
		return error_set(parser->err, STATUS_USAGE,
				 "--vs is given twice, but there are only two sides");
	*LIST_ADD(settings->given) = (struct given_option){ row, value };
	return option_set(row, row->scope ? (void *)settings : &settings->plan,
			  value ? value : "true", parser->err);
}

static int read_long(struct parser *parser, const char *word)
{
	const char *equals = strchr(word, '=');
	const struct words name = words_format("%.*s", (int)strcspn(word, "="), word);
	struct nearest nearest = { "", 0 };

	for (size_t i = 0; i < COUNT_OF(tables); i++) {
		for (const struct option_row *row = tables[i]; row->name; row++) {
			if (text_same_name(row->name, name.text))
				return set(parser, row, equals ? equals + 1 : NULL);
			nearest_offer(&nearest, name.text, row->name);
		}
	}
	return error_set(parser->err, STATUS_USAGE, "there is no option --%s; the nearest is --%s",
			 name.text, nearest.name);
}

static int read_letters(struct parser *parser, const char *letters)
{
	for (; *letters; letters++) {
		const struct option_row *row = option_find_letter(cli_options, *letters);

		if (!row)
			row = option_find_letter(plan_options, *letters);
		if (!row)
			return error_set(parser->err, STATUS_USAGE,
					 "there is no option -%c; see cmstress --help", *letters);
		if (row->kind != OPTION_FLAG)
			return set(parser, row, letters[1] ? letters + 1 : NULL);
		if (set(parser, row, NULL))
			return -1;
	}
	return 0;
}

static int read_operand(struct parser *parser, const char *word)
{
	struct settings *settings = parser->settings;
	struct nearest nearest = { "", 0 };

	if (settings->help && text_same_name(word, "all")) {
		settings->help_all = true;
		return 0;
	}
	if (settings->command == COMMAND_RUN && text_same_name(word, "help")) {
		settings->help = true;
		return 0;
	}
	if (settings->command != COMMAND_RUN) {
		settings->operands[settings->operand_count++] = word;
		settings->operands_before_vs += !settings->vs;
		return 0;
	}
	for (int i = 0; command_names[i]; i++)
		nearest_offer(&nearest, word, command_names[i]);
	if (!nearest.distance) {
		settings->command = (enum command)text_find(command_names, nearest.name);
		return 0;
	}
	return error_set(parser->err, STATUS_USAGE,
			 "there is no subcommand '%.60s'; the nearest is '%s'. To name a server, "
			 "write -s before it",
			 word, nearest.name);
}

static int read_words(struct parser *parser)
{
	bool options_ended = false;
	int failed = 0;

	while (!failed && *parser->next) {
		const char *word = *parser->next++;

		if (options_ended || word[0] != '-' || !word[1])
			failed = read_operand(parser, word);
		else if (strcmp(word, "--") == 0)
			options_ended = true;
		else
			failed = word[1] == '-' ? read_long(parser, word + 2) :
						  read_letters(parser, word + 1);
	}
	return failed;
}

/* The subcommand may follow its options, so this is done last. */
static int check_scopes(const struct parser *parser)
{
	const enum command command = parser->settings->command;

	EACH(given, parser->settings->given) {
		const struct option_row *row = given->row;

		if (settings_takes(command, row))
			continue;
		if (command == COMMAND_SERVER)
			return error_set(parser->err, STATUS_USAGE,
					 "--%s is not for a server: the client holds the plan and "
					 "writes the report, so give it there",
					 row->name);
		return error_set(parser->err, STATUS_USAGE, "--%s does not apply to %s", row->name,
				 command == COMMAND_RUN		? "a plain run" :
				 command == COMMAND_BARE_SERVER ? "a bare server" :
								  command_names[command]);
	}
	return 0;
}

int settings_parse(struct settings *settings, char **words, struct error *err)
{
	struct parser parser = { .settings = settings, .next = words, .err = err };
	size_t count = 0;

	while (words[count])
		count++;
	*settings = (struct settings){ .command = COMMAND_RUN,
				       .words = words,
				       .operands = memory_new(count + 1, sizeof(char *)) };
	options_init(cli_options, settings);
	plan_init(&settings->plan);
	if (read_words(&parser))
		return -1;
	if (settings->command == COMMAND_RUN && settings->listen)
		settings->command = settings->plan.bare ? COMMAND_BARE_SERVER : COMMAND_SERVER;
	if (settings->help || settings->version)
		return 0;
	if (check_scopes(&parser))
		return -1;
	return settings_complete(settings, err);
}
