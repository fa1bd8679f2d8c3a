// The tables of ranks that Open MPI's launchers offer to tools.
#include <dlfcn.h>
#include <gelf.h>
#include <pmix_tool.h>

#include "common/launch.h"
#include "common/proc.h"
#include "gather/inspect/address_space.h"
#include "gather/launcher/launcher.h"
#include "gather/symbols/symtab.h"

static uint64_t find_in_file(struct address_space *space, const struct mapping *start,
                             const char *name) {
    struct elf_module *binary = address_space_binary(space, start);
    struct symtab table;
    if (!binary || !symtab_load(&table, binary->elf, SHT_DYNSYM))
        return 0;
    for (const Elf64_Sym *symbol = table.symbols; symbol < table.symbols + table.count; symbol++)
        if (symbol->st_shndx != SHN_UNDEF && symbol->st_name < table.names_size &&
            strcmp(table.names + symbol->st_name, name) == 0)
            return start->start + symbol->st_value - elf_module_address_of(binary, 0);
    return 0;
}

// The program is mapped first, and its copy of a library's variable is the one in use.
static bool read_variable(struct address_space *space, const char *name, void *value, size_t size) {
    const struct mapping *library = address_space_file(space, "libopen-rte*");
    uint64_t address = space->mappings.count ? find_in_file(space, space->mappings.items, name) : 0;
    if (!address && library)
        address = find_in_file(space, library, name);
    return address && process_read(space->pid, address, value, size) == size;
}

void launcher_read_mpir_table(pid_t launcher, struct buffer *out) {
    AUTO(address_space_release) struct address_space space;
    uint64_t address;
    uint32_t count;
    if (!address_space_open(&space, launcher) ||
        !read_variable(&space, "MPIR_proctable", &address, sizeof address) ||
        !read_variable(&space, "MPIR_proctable_size", &count, sizeof count) || count > RANK_LIMIT)
        return;
    AUTO_FREE struct entry {
        uint64_t host, program;
        int pid;
    } *entries = NEW(struct entry, count);
    if (process_read(launcher, address, entries, count * sizeof *entries) !=
        count * sizeof *entries)
        return;
    for (uint32_t rank = 0; rank < count; rank++) {
        char host[256] = "";
        process_read(launcher, entries[rank].host, host, sizeof host - 1);
        buffer_format(out, "%u %d %s\n", rank, entries[rank].pid, host);
    }
}

static const pmix_value_t *query(void *library, const char *key, const char *job) {
    __typeof__(PMIx_Query_info) *ask = dlsym(library, "PMIx_Query_info");
    pmix_info_t qualifier = {.key = PMIX_NSPACE,
                             .value = {.type = PMIX_STRING, .data.string = (char *)job}};
    pmix_query_t question = {(char *[]){(char *)key, NULL}, job ? &qualifier : NULL, job != NULL};
    pmix_info_t *answers = NULL;
    size_t count = 0;
    if (!ask || ask(&question, 1, &answers, &count) != PMIX_SUCCESS)
        return NULL;
    for (size_t i = 0; i < count; i++)
        if (strcmp(answers[i].key, key) == 0)
            return &answers[i].value;
    return NULL;
}

// The launcher's daemons and this tool have namespaces too.
static bool print_ranks(const pmix_value_t *table) {
    if (!table || table->type != PMIX_DATA_ARRAY || table->data.darray->type != PMIX_PROC_INFO)
        return false;
    const pmix_proc_info_t *ranks = table->data.darray->array;
    bool printed = false;
    for (size_t i = 0; i < table->data.darray->size; i++)
        if (ranks[i].hostname && ranks[i].executable_name && ranks[i].pid != getpid() &&
            !launch_is_daemon(text_basename(ranks[i].executable_name)))
            printed = printf("%u %d %s\n", ranks[i].proc.rank, ranks[i].pid, ranks[i].hostname) > 0;
    return printed;
}

void launcher_query_pmix(const void *launcher) {
    pid_t pid = *(const pid_t *)launcher;
    AUTO(address_space_release) struct address_space space;
    address_space_open(&space, pid);
    // A tool that connects to Open MPI 4 makes its daemon crash.
    const struct mapping *own =
        address_space_file(&space, "libprrte*") ? address_space_file(&space, "libpmix.so*") : NULL;
    void *library = own ? dlopen(own->path, RTLD_NOW | RTLD_GLOBAL) : NULL;
    __typeof__(PMIx_tool_init) *connect_tool = library ? dlsym(library, "PMIx_tool_init") : NULL;
    __typeof__(PMIx_tool_finalize) *finalize =
        library ? dlsym(library, "PMIx_tool_finalize") : NULL;
    AUTO_FREE char **environment = proc_strings(pid, "environ");
    const char *temporary = environment_get(environment, "TMPDIR");
    setenv("TMPDIR", temporary ? temporary : "/tmp", true);
    pmix_proc_t self;
    pmix_info_t server = {.key = PMIX_SERVER_PIDINFO, .value = {.type = PMIX_PID, .data.pid = pid}};
    if (!connect_tool || !finalize || connect_tool(&self, &server, 1) != PMIX_SUCCESS)
        return;
    const pmix_value_t *jobs = query(library, PMIX_QUERY_NAMESPACES, NULL);
    char *rest = jobs && jobs->type == PMIX_STRING ? jobs->data.string : NULL;
    for (char *job; (job = strsep(&rest, ","));)
        if (strcmp(job, self.nspace) != 0 &&
            print_ranks(query(library, PMIX_QUERY_PROC_TABLE, job)))
            break;
    fflush(stdout);
    finalize();
}
