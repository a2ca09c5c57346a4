// What takes the place of each marker in the templates of this folder.
#pragma once

#include "base/buf.h"

void man_put_commands(struct buf *out);
// The options that all commands which reach a server share, and which man_put_commands leaves out.
void man_put_client_options(struct buf *out);
// The options of `serve`, as lines of a settings file.
void man_put_settings(struct buf *out);

void bash_put_cases(struct buf *out);
void zsh_put_cases(struct buf *out);
void fish_put_rules(struct buf *out);
