// JSON as a tree on the heap. Numbers must be integers, and \u must name an ASCII character. Anything else traps.
#pragma once

#include <stddef.h>
#include <stdint.h>

struct text {
    char *bytes;
    size_t len;
    size_t capacity;
};

enum json_kind {
    JSON_NULL,
    JSON_FALSE,
    JSON_TRUE,
    JSON_NUMBER,
    JSON_STRING,
    JSON_ARRAY,
    JSON_OBJECT
};

struct json {
    enum json_kind kind;
    int64_t number;
    struct text string;
    struct json *items;  // in an object, names and values take turns
    size_t count;
};

struct json json_parse(const char *bytes, size_t len);
void json_write(const struct json *value, struct text *out);
void json_free(struct json *value);
