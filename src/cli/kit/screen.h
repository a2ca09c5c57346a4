// The whole terminal, for a display that is drawn again and again. A signal that ends the program gives it back too.
#pragma once

#include "base/buf.h"

// Whether standard output is a terminal that can do this.
bool screen_is_available(void);
void screen_open(void);
// Does nothing unless it is open.
void screen_close(void);

size_t screen_rows(void);
// Replaces what is shown. What does not fit is cut off, and anything but printable ASCII becomes `?`.
RESULT screen_draw(const struct buf *text, struct err *err);
// Sleeps, whether or not it is open. False, at once, if the user presses q.
bool screen_wait(uint64_t duration_ms);
