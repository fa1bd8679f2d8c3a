// Ranks in containers. A process can neither trace one in a sibling user namespace nor name one in
// a sibling pid namespace, so each such container has an agent of its own. Nothing here allocates.
#pragma once

#include "common/launch.h"

// Tests on a program's name, without its directory.
bool container_is_runtime(const char *name);   // it runs a command in a container
bool container_is_apptainer(const char *name); // or Singularity, which has the same options

// Equal for the processes of a host that have the same pid and user namespaces. Async-signal-safe.
uint32_t container_mark(void);

// False in a pid namespace that has kept the /proc from outside it. Async-signal-safe.
bool container_has_own_proc(void);

// Completes the calling process's own launch, if a container lies between it and its launcher.
void container_identify(struct launch *launch);

// In the private directory. It gets Apptainer's arguments, and its path in this variable.
#define APPTAINER_HELPER "atp-apptainer"
#define APPTAINER_VARIABLE "ATP_APPTAINER"
