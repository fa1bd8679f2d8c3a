// As much of PMIx's ABI as ATP needs, so that it can be built without PMIx. The library is loaded
// at run time. tests/e2e/test_abi.py holds this against the real headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef int pmix_status_t;
enum { PMIX_SUCCESS = 0, PMIX_ERROR = -1 };

typedef uint32_t pmix_rank_t;
#define PMIX_RANK_UNDEF UINT32_MAX
#define PMIX_RANK_WILDCARD (UINT32_MAX - 1)

typedef uint8_t pmix_scope_t;
enum { PMIX_GLOBAL = 3 };

typedef uint16_t pmix_data_type_t;
enum {
    PMIX_BOOL = 1,
    PMIX_STRING = 3,
    PMIX_PID = 5,
    PMIX_BYTE_OBJECT = 27,
    PMIX_PROC_INFO = 38,
    PMIX_DATA_ARRAY = 39,
};

#define PMIX_GET_REFRESH_CACHE "pmix.get.refresh"
#define PMIX_HOSTNAME "pmix.hname"
#define PMIX_LOCAL_PEERS "pmix.lpeers"
#define PMIX_NODE_INFO "pmix.node.info"
#define PMIX_NSPACE "pmix.nspace"
#define PMIX_OPTIONAL "pmix.optional"
#define PMIX_QUERY_NAMESPACES "pmix.qry.ns"
#define PMIX_QUERY_PROC_TABLE "pmix.qry.ptable"
#define PMIX_SERVER_PIDINFO "pmix.srvr.pidinfo"

typedef struct {
    char nspace[256];
    pmix_rank_t rank;
} pmix_proc_t;

typedef struct {
    pmix_proc_t proc;
    char *hostname, *executable_name;
    pid_t pid;
    int exit_code;
    uint8_t state;
} pmix_proc_info_t;

typedef struct {
    pmix_data_type_t type;
    size_t size;
    void *array;
} pmix_data_array_t;

typedef struct {
    pmix_data_type_t type;
    union {
        bool flag;
        char *string;
        pid_t pid;
        struct {
            char *bytes;
            size_t size;
        } bo;
        pmix_data_array_t *darray;
        void *largest[3];
    } data;
} pmix_value_t;

typedef struct {
    char key[512];
    uint32_t flags;
    pmix_value_t value;
} pmix_info_t;

typedef struct {
    char **keys;
    pmix_info_t *qualifiers;
    size_t nqual;
} pmix_query_t;

#include "pmix_functions.h"
