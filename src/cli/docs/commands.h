// `cloister docs …`: the functions that run its commands, and their options.
#pragma once

#include "cli/kit/args.h"

extern const struct option docs_put_options[];
extern const struct option docs_ls_options[];
extern const struct option docs_get_options[];
extern const struct option docs_rm_options[];
extern const struct option docs_search_options[];
extern const struct option docs_grant_options[];
extern const struct option docs_revoke_options[];
extern const struct option docs_token_options[];

RESULT command_docs_create(const struct args *args, struct err *err);
RESULT command_docs_put(const struct args *args, struct err *err);
RESULT command_docs_ls(const struct args *args, struct err *err);
RESULT command_docs_get(const struct args *args, struct err *err);
RESULT command_docs_rm(const struct args *args, struct err *err);
// Finding nothing is a failure without a message.
RESULT command_docs_search(const struct args *args, struct err *err);
RESULT command_docs_grant(const struct args *args, struct err *err);
RESULT command_docs_revoke(const struct args *args, struct err *err);
RESULT command_docs_token(const struct args *args, struct err *err);
