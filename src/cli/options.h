// The options of the commands in commands.c.
#pragma once

#include "cli/kit/command.h"

extern const struct option serve_settings[];
extern const struct option doctor_settings[];
extern const struct option folder_settings[];
extern const struct option backup_options[];
extern const struct option restore_options[];
extern const struct option sign_options[];
extern const struct option sign_settings[];
extern const struct option new_options[];
extern const struct option client_settings[];
extern const struct option deploy_options[];
extern const struct option logs_options[];
extern const struct option top_options[];
extern const struct option certificate_options[];
extern const struct option asking_options[];
extern const struct option verify_options[];
extern const struct option login_options[];
extern const struct option limit_options[];
