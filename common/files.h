// Reading and writing whole files.
#pragma once

#include <sys/types.h>

#include "common/error.h"
#include "common/text.h"

// Appends the file to `contents`. Fails, with errno set, if it holds more than `limit` bytes.
bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error);
bool file_read_descriptor(int descriptor, size_t limit, struct buffer *contents);
// Reads the start of a small file as a string, without allocating. Returns its length or -1.
ssize_t file_peek(const char *path, char *text, size_t size);

// Writes everything, through short writes and interruptions.
bool file_write_all(int descriptor, const void *bytes, size_t size);

// Makes a file that only its owner can read, and that appears whole or not at all.
// FILE_ONCE fails with EEXIST if the name is taken, also on NFS.
enum file_mode { FILE_REPLACE, FILE_ONCE };
bool file_publish(const char *path, const void *bytes, size_t size, enum file_mode mode,
                  struct error *error);

// An NFS client remembers for up to a minute that a name was absent, even once another host has
// made it. After this call it asks the server again about `path` and the directories that lead to
// it.
void path_refresh(const char *path);

// mkdir -p, private to the owner.
bool directory_make(const char *path, struct error *error);
// Removes a directory with the plain files in it.
void directory_remove(const char *path);
// `path` made absolute without resolving links. The caller frees it.
char *path_absolute(const char *path);
// A path given relative to the directory of the running program, resolved if it exists.
char *path_beside_program(const char *relative);
// The file that execvp would run for `command`, or NULL.
char *path_of_command(const char *command);
