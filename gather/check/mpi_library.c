#include "gather/check/mpi_library.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "common/memory.h"

enum { MPICH_COMM_WORLD = 0x44000000, VERSION_TEXT_LIMIT = 8192 };

// An MPI library cannot join a job whose launcher does not speak its protocol.
static bool suits_open_mpi(void) {
    return getenv("PMIX_RANK") || getenv("OMPI_COMM_WORLD_RANK");
}

static bool suits_mpich(void) {
    return !getenv("OMPI_COMM_WORLD_RANK");
}

static const struct {
    const char *file;
    bool (*suits_launcher)(void);
} candidates[] = {{"libmpi.so.40", suits_open_mpi},
                  {"libmpi.so.12", suits_mpich},
                  {"libmpich.so.12", suits_mpich}};

static const char *const library_folders[] = {"lib", "lib64", "lib/release"};

// 0 for another ABI. Libraries with the standard ABI export these names too.
static uintptr_t find_world(void *library, const char *path) {
    if (text_starts(text_basename(path), "libmpi_abi."))
        return 0;
    return dlsym(library, "MPIR_Dup_fn") ? MPICH_COMM_WORLD
                                         : (uintptr_t)dlsym(library, "ompi_mpi_comm_world");
}

bool mpi_library_load(struct mpi_library *mpi, const char *path, struct error *error) {
    void *library = dlopen(path, RTLD_LAZY | RTLD_GLOBAL);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return error_set(error, "%s", dlerror());
    mpi->path = map->l_name;
    mpi->world = find_world(library, path);
#define FIND(name) (mpi->name = dlsym(library, "MPI_" #name))
    return (mpi->world && FIND(Init) && FIND(Finalize) && FIND(Comm_rank) && FIND(Comm_size) &&
            FIND(Barrier) && FIND(Get_library_version)) ||
           error_set(error, "%s has neither Open MPI's ABI nor MPICH's", path);
}

// The caller frees it. NULL if the installation has none.
static char *library_under(const char *prefix) {
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        for (size_t j = 0; j < COUNT_OF(library_folders); j++) {
            AUTO_FREE char *path =
                text_format("%s/%s/%s", prefix, library_folders[j], candidates[i].file);
            if (candidates[i].suits_launcher() && access(path, F_OK) == 0)
                return TAKE(path);
        }
    return NULL;
}

bool mpi_library_find(struct mpi_library *mpi, char *const *prefixes, struct error *error) {
    for (; *prefixes; prefixes++) {
        AUTO_FREE char *path = library_under(*prefixes);
        if (path)
            return mpi_library_load(mpi, path, error);
    }
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (candidates[i].suits_launcher() && mpi_library_load(mpi, candidates[i].file, NULL))
            return true;
    return error_set(error, "none was found beside the launcher or mpicc, or by the loader");
}

char *mpi_library_describe(const struct mpi_library *mpi) {
    char version[VERSION_TEXT_LIMIT] = "";
    int length;
    mpi->Get_library_version(version, &length);
    version[strcspn(version, ",\n")] = '\0';
    for (char *tab; (tab = strchr(version, '\t'));)
        *tab = ' ';
    return text_format("%s (%s)", version, mpi->path);
}
