// Writing JSON as a stream, since a document of jansson objects costs many times the report's own
// size. Interned strings are valid UTF-8 without control characters, so quoting is all they need.
// A NULL text and a false flag are left out.
#pragma once

#include "tree-merge/model/report.h"

void put_string(struct buffer *out, const char *text);
void put_key(struct buffer *out, const char *key);
void put_section(struct buffer *out, const char *key);
void put_text(struct buffer *out, const char *key, const char *text);
void put_number(struct buffer *out, const char *key, int64_t number);
void put_address(struct buffer *out, const char *key, uint64_t address);
void put_flag(struct buffer *out, const char *key, bool flag);
void put_ranks(struct buffer *out, const char *key, const rankset *ranks);
void open_list(struct buffer *out, const char *key);
void open_entry(struct buffer *out);
void close_list(struct buffer *out);
