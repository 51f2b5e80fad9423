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
	TYPE_ROWS, /* the same, written as lists of values */
	TYPE_TABLE, /* those rows, beside the names of their columns */
	TYPE_CUSTOM,
};

enum answer { ANSWER_UNKNOWN, ANSWER_NO, ANSWER_YES };

/* Whatever the rule, a value that was not measured gives way to one that was. */
enum merge_rule {
	MERGE_NONE, /* it is worked out afterwards, or is never merged */
	MERGE_FIRST,
	MERGE_SUM,
	MERGE_LEAST,
	MERGE_MOST,
	MERGE_SPAN, /* the most of runs side by side, and the sum of runs in a row */
	MERGE_PEAK, /* the other way round */
	MERGE_JOIN, /* a union of sets, lists end to end, groups field by field, or by @merge */
};

enum gate_unit { GATE_NONE, GATE_COUNT, GATE_SHARE, GATE_TIME, GATE_RATE };

struct field {
	/* Dots nest it, and an empty one puts it in its owner's place. */
	const char *key;
	/* Makes it an array: "*" in the key stands for each of these in turn. */
	const char *const *names;
	enum field_type type;
	enum merge_rule rule;
	enum gate_unit gate; /* if --require can name it */
	size_t at, size;
	/* Every release has written it (of an array, the first). Any other may be missing. */
	bool required;
	/* A choice one past the last is null. So is a group whose first member, a bool, is false. */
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

/* For the rows of a table, which first defines OWNER as its struct. Types are checked. */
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
/* NAN unless it is a number that was measured. */
double field_number(const struct field *field, const void *at);
/* NULL unless it is a choice or text that has a value. */
const char *field_text(const struct field *field, const void *at);
/* The number at a path of keys, or NAN. */
double fields_number(const struct field *fields, const void *base, const char *path);

/* Marks all of a zeroed struct that can be as not measured. */
void fields_init(const struct field *fields, void *base);
void fields_free(const struct field *fields, void *base);
/* Moves list items out of @from. @together says that the two ran side by side. */
void fields_merge(const struct field *fields, void *into, void *from, bool together);

/* field_json.c */
json_t *fields_write(const struct field *fields, const void *base);
/* Into a zeroed struct. Names the first value that is wrong, and reads the rest even so. */
int fields_read(const struct field *fields, void *base, const json_t *doc, struct error *err);

#endif
