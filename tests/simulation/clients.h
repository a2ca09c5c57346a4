// Clients, each of which works through its own queue of operations over a connection that it keeps.
#pragma once

#include "workload.h"

void client_queue(unsigned client, enum operation operation);
// Drops every connection, and with it any request under way.
void clients_hang_up(enum abi_status how);
void clients_start_no_more(void);
bool clients_are_busy(void);
// True if anything happened.
bool clients_run(void);
