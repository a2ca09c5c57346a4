#pragma once

// Tells a service manager such as systemd, if $NOTIFY_SOCKET names one, a state such as "READY=1". Never waits.
void notify_manager(const char *state);
