// Where the state of a process comes from: the process itself (live_process.h), or an image of it
// such as a core file. Unwinding and building frames read a process only through this.
#pragma once

#include <sys/types.h>

#include "gather/symbols/elf_module.h"
#include "signal-handler/arch/registers.h"

struct mapping {
    uint64_t start, end, offset;
    uint64_t device, inode; // mappings that agree in these share one binary; 0 if anonymous
    bool readable, writable, executable;
    const char *path;          // "" if anonymous
    struct elf_module *binary; // set by address_space_binary()
};
typedef ARRAY(struct mapping) mapping_list;

static inline bool mapping_is_device(const struct mapping *mapping) {
    return text_starts(mapping->path, "/dev/") &&
           !text_among(mapping->path, "/dev/zero* /dev/shm/* /dev/hugepages*");
}

struct source_thread {
    pid_t tid;
    struct registers registers; // none is known in a live process: thread_capture.h takes them
};
typedef ARRAY(struct source_thread) thread_list;

struct process_source {
    const struct source_methods *methods;
    union {
        pid_t tid;   // of a live process: any of its threads
        void *image; // of any other source; it must outlive the address spaces that use it
    };
};

struct source_methods {
    // Returns how many bytes could be read.
    size_t (*read)(const struct process_source *source, uint64_t address, void *bytes, size_t size);
    // Appends the mappings in rising order, or sets errno. Their paths may point into `*text`,
    // which the caller frees.
    void (*list_mappings)(const struct process_source *source, mapping_list *mappings, char **text);
    void (*list_threads)(const struct process_source *source, thread_list *threads);
    // Opens the file behind a mapping, or the vDSO. Never NULL.
    struct elf_module *(*open_binary)(const struct process_source *source,
                                      const struct mapping *mapping);
    bool is_image; // so its pid, and any other that it names, may be anyone's by now
};

static inline bool source_is_image(struct process_source source) {
    return source.methods && source.methods->is_image;
}

// The caller frees the items.
static inline thread_list source_threads(struct process_source source) {
    thread_list threads = {0};
    source.methods->list_threads(&source, &threads);
    return threads;
}
