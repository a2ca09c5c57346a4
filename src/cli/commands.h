// Every command with its options, and the functions that run them.
#pragma once

#include "cli/kit/args.h"

// Ends with a row of zeros.
extern const struct command cli_commands[];

// The folder that --data, the environment or the default names.
const char *cli_data_folder(const struct args *args);

RESULT new_check_language(const char *text, struct err *err);

RESULT command_serve(const struct args *args, struct err *err);
RESULT command_doctor(const struct args *args, struct err *err);
RESULT command_backup(const struct args *args, struct err *err);
RESULT command_restore(const struct args *args, struct err *err);
RESULT command_sign(const struct args *args, struct err *err);
RESULT command_new(const struct args *args, struct err *err);
RESULT command_deploy(const struct args *args, struct err *err);
RESULT command_call(const struct args *args, struct err *err);
RESULT command_apps(const struct args *args, struct err *err);
RESULT command_remove(const struct args *args, struct err *err);
RESULT command_logs(const struct args *args, struct err *err);
RESULT command_top(const struct args *args, struct err *err);
RESULT command_metrics_token(const struct args *args, struct err *err);
RESULT command_metrics_ls(const struct args *args, struct err *err);
RESULT command_metrics_revoke(const struct args *args, struct err *err);
RESULT command_tenant_new(const struct args *args, struct err *err);
RESULT command_tenant_add(const struct args *args, struct err *err);
RESULT command_tenant_ls(const struct args *args, struct err *err);
RESULT command_tenant_limit(const struct args *args, struct err *err);
RESULT command_tenant_suspend(const struct args *args, struct err *err);
RESULT command_tenant_resume(const struct args *args, struct err *err);
RESULT command_tenant_rm(const struct args *args, struct err *err);
RESULT command_verify(const struct args *args, struct err *err);
RESULT command_login(const struct args *args, struct err *err);
RESULT command_recover(const struct args *args, struct err *err);
RESULT command_secret_set(const struct args *args, struct err *err);
RESULT command_secret_ls(const struct args *args, struct err *err);
RESULT command_secret_rm(const struct args *args, struct err *err);
RESULT command_token_issue(const struct args *args, struct err *err);
RESULT command_token_ls(const struct args *args, struct err *err);
RESULT command_token_revoke(const struct args *args, struct err *err);
RESULT command_host_set(const struct args *args, struct err *err);
RESULT command_host_ls(const struct args *args, struct err *err);
RESULT command_host_rm(const struct args *args, struct err *err);
RESULT command_client_cert_set(const struct args *args, struct err *err);
RESULT command_client_cert_ls(const struct args *args, struct err *err);
RESULT command_client_cert_rm(const struct args *args, struct err *err);
