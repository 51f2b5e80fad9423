// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
#include "json/list_limit.h"

/* Lists may take this much memory, plus LIST_GROWTH times the size of the file. */
#define FREE_LIST_BYTES (32 << 20)
#define LIST_GROWTH 12

int list_limit_check(const struct field *fields, const json_t *doc, size_t length,
		     struct error *err)
{
	size_t memory = 0;

	EACH_MEMBER(one, fields) {
		const struct words key = member_key(one);
		const size_t count = json_array_size(doc_get(doc, key.text));

		memory += count * one.field->item_size;
		if (memory > FREE_LIST_BYTES + LIST_GROWTH * length)
			return error_set(
				err, STATUS_USAGE,
				"\"%s\" has %zu items, far more than a result of its size can have",
				key.text, count);
	}
	return 0;
}
