/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/*
 * A table of fields describes a struct: each member's key, type and merge rule.
 * Reading, writing, merging and gates all walk such tables.
 */
#ifndef CMSTRESS_JSON_FIELD_H
#define CMSTRESS_JSON_FIELD_H

#include "base/list.h"
#include "json/doc.h"

enum field_type {
	TYPE_COUNT, /* uint64_t */
	TYPE_MEASURE, /* uint64_t, where UNSET is null */
	TYPE_REAL, /* double, where NAN is null */
	TYPE_FLAG, /* bool */
	TYPE_ANSWER, /* enum answer */
	TYPE_CHOICE, /* an enum, written as one of @choices */
	TYPE_SET, /* a bit for each of @choices, written as a list of them */
	TYPE_TEXT, /* char[], where "" is null */
	TYPE_GROUP, /* a struct with @fields */
	TYPE_LIST, /* LIST_OF such structs, written as objects */
	TYPE_ROWS, /* the same, but each is written as an array of its values */
	TYPE_TABLE, /* an object with such "rows", and the names of their "columns" */
	TYPE_CUSTOM,
};

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* How two results' values are merged. Under any rule, a measured value replaces a missing one. */
enum merge_rule {
	MERGE_NONE, /* it is worked out afterwards, or is never merged */
	MERGE_FIRST,
	MERGE_SUM,
	MERGE_LEAST,
	MERGE_MOST,
	MERGE_SPAN, /* the maximum for concurrent runs, and the sum for consecutive ones */
	MERGE_PEAK, /* the sum for concurrent runs, and the maximum for consecutive ones */
	MERGE_JOIN, /* unites sets, appends lists, merges groups by field, or calls @merge */
};

enum gate_unit { GATE_NONE, GATE_COUNT, GATE_SHARE, GATE_TIME, GATE_RATE };

struct field {
	/* Dots in a key make nested objects. With an empty key, the value replaces the object. */
	const char *key;
	/* If set, the member is an array, and "*" in the key stands for each name in turn. */
	const char *const *names;
	enum field_type type;
	enum merge_rule rule;
	enum gate_unit gate; /* if --require can name it */
	size_t at, size;
	/* Every release writes this key (of an array, the first), so a file must have it. */
	bool required;
	/*
	 * The value may be null. A choice is null when it is one past the last. A group is null
	 * when its first member, which must be a bool, is false.
	 */
	bool nullable;
	bool sparse; /* left out when it is 0, false or empty */
	bool exact; /* text that is too long for its member is an error, and is not cut */
	const char *const *choices;
	const struct field *fields; /* ends with one that has no key */
	size_t item_size, most_merged;
	json_t *(*write)(const void *at);
	int (*read)(void *at, const json_t *value, struct error *err); /* @value may be NULL */
	void (*merge)(void *into, const void *from);
};

/* Macros for a table's rows. Define OWNER as the struct first. They check each member's type. */
#define MEMBER(member) (((OWNER *)0)->member)
#define FIELD(key_, type_, member, rule_)                                   \
	.key = (key_), .type = TYPE_##type_, .at = offsetof(OWNER, member), \
	.size = sizeof(MEMBER(member)), .rule = MERGE_##rule_
/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses */
/* Releases of the formatter disagree on the colon of _Generic. */
/* clang-format off */
#define TYPED(key, type, c_type, member, rule) \
	FIELD(key, type, member, rule), .item_size = _Generic(MEMBER(member), c_type : 0)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
#define COUNT(key, member, rule) TYPED(key, COUNT, uint64_t, member, rule)
#define MEASURE(key, member, rule) TYPED(key, MEASURE, uint64_t, member, rule)
#define REAL(key, member, rule) TYPED(key, REAL, double, member, rule)
#define FLAG(key, member) TYPED(key, FLAG, bool, member, NONE)
#define ANSWER(key, member) TYPED(key, ANSWER, enum answer, member, NONE)
#define TEXT(key, member, rule) TYPED(key, TEXT, char *, member, rule)
#define CHOICE(key, member, rule, of) \
	TYPED(key, CHOICE, unsigned int, member, rule), .choices = (of)
#define SET(key, member, rule, of) TYPED(key, SET, uint64_t, member, rule), .choices = (of)
#define GROUP(key, member, rule, of) FIELD(key, GROUP, member, rule), .fields = (of)
#define ITEMS(key, type, member, rule, of) \
	FIELD(key, type, member, rule), .fields = (of), .item_size = sizeof(*MEMBER(member).items)
#define CUSTOM(key, member, rule, write_, read_) \
	FIELD(key, CUSTOM, member, rule), .write = (write_), .read = (read_)

/* One value of a struct: a field, or one element of a field that is an array. */
struct member {
	const struct field *field;
	size_t index;
};

#define EACH_MEMBER(one, fields) \
	for (struct member one = { fields, 0 }; (one).field->key; (one) = member_after(one))

struct member member_after(struct member member);
struct words member_key(struct member member);
void *member_in(struct member member, const void *base);
/* Returns NAN unless the field is a number that was measured. */
double field_number(const struct field *field, const void *at);
/* Returns NULL unless the field is a choice or text that has a value. */
const char *field_text(const struct field *field, const void *at);
/* Returns the number at a dotted path of keys, or NAN. */
double fields_number(const struct field *fields, const void *base, const char *path);

/* Takes a zeroed struct, and sets each member that can be null to null. */
void fields_init(const struct field *fields, void *base);
void fields_free(const struct field *fields, void *base);
/* Merges by each field's rule, moving list items out of @from. @together means concurrent runs. */
void fields_merge(const struct field *fields, void *into, void *from, bool together);

/* field_json.c */
json_t *fields_write(const struct field *fields, const void *base);
/* Reads @doc into a zeroed struct. On failure it names the first bad value, but reads the rest. */
int fields_read(const struct field *fields, void *base, const json_t *doc, struct error *err);

#endif
