#include "cli/docs/commands.h"

#include "cli/kit/option_shapes.h"

#define PREFIX TEXT("TEXT"), .may_be_empty = true

const struct option docs_put_options[] = {
    {"name", TEXT("NAME"), .help = "The name for a single file, or for standard input"},
    {"prefix", PREFIX, .help = "Put this before every name"},
    {0},
};

const struct option docs_ls_options[] = {
    {"prefix", PREFIX, .help = "Only documents whose names start with this"},
    {"limit", COUNT, .help = "Stop after so many documents"},
    {"after", TEXT("NAME"), .help = "Start after this name"},
    {"tokens", .help = "List the collection's tokens instead"},
    {"grants", .help = "List the apps that it is granted to instead"},
    {0},
};

const struct option docs_get_options[] = {
    {"out", TEXT("FILE"), .letter = 'o', .help = "Save the one document as this file"},
    {"folder", TEXT("DIR"), .help = "Save each document under its name in this folder"},
    {"prefix", PREFIX, .help = "With --folder and no NAME: only documents whose names start with this"},
    {0},
};

const struct option docs_rm_options[] = {
    // Not empty, so that an unset variable removes nothing.
    {"prefix", TEXT("TEXT"), .help = "Remove all documents whose names start with this"},
    {"yes", .help = "Do not ask before removing the whole collection"},
    {0},
};

const struct option docs_search_options[] = {
    {"regexp", LIST("PATTERN"), .letter = 'e', .may_be_empty = true, .help = "A pattern"},
    {"file", LIST("FILE"), .letter = 'f', .help = "Patterns, one on each line; - is standard input"},
    {"extended-regexp", .letter = 'E', .help = "Patterns are regular expressions, which is the default"},
    {"fixed-strings", .letter = 'F', .help = "Patterns are plain text"},
    {"ignore-case", .letter = 'i', .help = "Match upper and lower case alike"},
    {"word-regexp", .letter = 'w', .help = "Match whole words only"},
    {"count", .letter = 'c', .help = "Print each document's count of matching lines"},
    {"files-with-matches", .letter = 'l', .help = "Print only the names of documents that match"},
    {"max-count", COUNT_OR_ZERO, .letter = 'm', .help = "Leave each document after so many matching lines"},
    {"line-number", .letter = 'n', .help = "Print each line's number"},
    {"byte-offset", .letter = 'b', .help = "Print each line's offset"},
    {"no-filename", .help = "Leave out the documents' names"},
    {"recursive", .letter = 'r', .help = "Changes nothing: a search covers the collection"},
    {"hex", TEXT("BYTES"), .help = "Count the occurrences of these bytes, such as 00ff1b, instead"},
    {"prefix", PREFIX, .help = "Only documents whose names start with this"},
    {"stats", .help = "Print bytes, batches, footprint and times on standard error"},
    {0},
};

const struct option docs_grant_options[] = {
    {"write", .help = "Let it change documents too"},
    {"tenant", TEXT("NAME"), .help = "Whose app it is, if not yours"},
    {0},
};

const struct option docs_revoke_options[] = {
    {"token-id", TEXT("ID"), .help = "Revoke this token instead of an app's grant"},
    {0},
};

const struct option docs_token_options[] = {
    {"write", .help = "Let its holder change documents too"},
    {0},
};
