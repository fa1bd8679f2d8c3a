// A running process as a source, read through /proc and process_vm_readv.
#pragma once

#include "gather/inspect/process_source.h"

// `tid` may be any of the process's threads.
struct process_source live_process(pid_t tid);

// Returns how many bytes could be read.
size_t process_read(pid_t pid, uint64_t address, void *bytes, size_t size);

// The path of a mapping, without the mark that the kernel gives a deleted file. The caller frees
// it.
char *mapped_file_name(const char *path);
