// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/command_line.h"

#include <inttypes.h>
#include <string.h>

struct line command_line_of(const char *const *words)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_=+.,:/%@";
	struct line line = { "cmstress" };

	for (; *words; words++) {
		const char *word = *words, *quote = *word && !word[strspn(word, plain)] ? "" : "'";

		LINE_APPEND(line, " %s", quote);
		for (const char *end; (end = strchr(word, '\'')); word = end + 1)
			LINE_APPEND(line, "%.*s'\\''", (int)(end - word), word);
		LINE_APPEND(line, "%s%s", word, quote);
	}
	return line;
}

struct line command_line_with_seed(const struct line *command, uint64_t given, uint64_t used)
{
	const char *operands = strstr(command->text, " -- ");
	const size_t length = operands ? (size_t)(operands - command->text) : strlen(command->text);

	if (given != UNSET)
		return *command;
	return line_format("%.*s --seed %" PRIu64 "%s", (int)length, command->text, used,
			   command->text + length);
}
