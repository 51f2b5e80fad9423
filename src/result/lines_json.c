// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "result/lines_json.h"

json_t *lines_write_json(const line_list *lines)
{
	json_t *list = json_array();

	EACH(line, *lines)
		json_array_append_new(list,
				      line->text[0] ? doc_of_text(line->text) : json_string(""));
	return list;
}

void lines_read_json(line_list *lines, const json_t *list)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const char *text = json_string_value(json_array_get(list, i));

		if (text)
			text_copy(LIST_ADD(*lines)->text, sizeof(lines->items->text), text);
	}
}

const char *text_under(const json_t *doc, const char *key)
{
	const char *text = json_string_value(json_object_get(doc, key));

	return text ? text : "";
}
