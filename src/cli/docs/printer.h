// Standard output for documents' text, which comes in pieces that may end inside a character.
// A pipe or a file gets the bytes as they are, as from grep. A terminal gets them through text_put_safe, but for tabs
// and line ends.
#pragma once

#include "base/buf.h"

struct printer {
    struct buf out;   // not yet written. Add our own text here.
    struct buf held;  // the end of the last piece, until what follows it is known
    bool is_terminal;
    bool is_json;  // text goes inside a JSON string
};

// From now on, a closed pipe ends the program without a word.
struct printer printer_new(bool is_json);
void printer_free(struct printer *printer);

void printer_put(struct printer *printer, struct slice text, bool is_last);
// Writes if much has gathered, or if `is_due`.
RESULT printer_flush(struct printer *printer, bool is_due, struct err *err);
