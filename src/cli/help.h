// What --help prints, made from the table of commands.
#pragma once

#include "base/buf.h"
#include "cli/kit/args.h"

// Lists the commands of one group, or all if `group` is NULL.
void help_put_overview(struct buf *out, const struct command *commands, const char *group);
void help_put_command(struct buf *out, const struct command *command);
// The one line that shows a command's shape.
void help_put_usage(struct buf *out, const struct command *command);
