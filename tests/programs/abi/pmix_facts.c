// Prints what ATP assumes of PMIx's ABI. With REAL_HEADERS that comes from PMIx's own headers, with
// which ATP's prototypes must not conflict.
#include <stddef.h>
#include <stdio.h>

#ifdef REAL_HEADERS
#include <pmix_tool.h>

#include "../../../gather/protocol/pmix_functions.h"
#else
#include "../../../gather/protocol/pmix_abi.h"
#endif

#define SHOW(fact) printf("%s %jd\n", #fact, (intmax_t)(fact))
#define KEY(name) printf("%s %s\n", #name, name)
#define MEMBER(type, member) \
    SHOW(offsetof(type, member)), SHOW(sizeof(__typeof__(((type *)0)->member)))

// NOLINTBEGIN(bugprone-sizeof-expression): some members are pointers
static void show_layouts(void) {
    SHOW(sizeof(pmix_proc_t)), MEMBER(pmix_proc_t, nspace), MEMBER(pmix_proc_t, rank);
    SHOW(sizeof(pmix_proc_info_t)), MEMBER(pmix_proc_info_t, hostname);
    MEMBER(pmix_proc_info_t, executable_name), MEMBER(pmix_proc_info_t, pid);
    MEMBER(pmix_data_array_t, type), MEMBER(pmix_data_array_t, size);
    MEMBER(pmix_data_array_t, array);
    SHOW(sizeof(pmix_value_t)), MEMBER(pmix_value_t, type), MEMBER(pmix_value_t, data.flag);
    MEMBER(pmix_value_t, data.pid), MEMBER(pmix_value_t, data.bo.size);
    SHOW(sizeof(pmix_info_t)), MEMBER(pmix_info_t, key), MEMBER(pmix_info_t, value);
    SHOW(sizeof(pmix_query_t)), MEMBER(pmix_query_t, qualifiers), MEMBER(pmix_query_t, nqual);
    SHOW(sizeof(pmix_status_t)), SHOW(sizeof(pmix_scope_t));
}
// NOLINTEND(bugprone-sizeof-expression)

int main(void) {
    show_layouts();
    SHOW(PMIX_SUCCESS), SHOW(PMIX_ERROR), SHOW(PMIX_RANK_UNDEF), SHOW(PMIX_RANK_WILDCARD);
    SHOW(PMIX_GLOBAL), SHOW(PMIX_BOOL), SHOW(PMIX_STRING), SHOW(PMIX_PID), SHOW(PMIX_BYTE_OBJECT);
    SHOW(PMIX_PROC_INFO), SHOW(PMIX_DATA_ARRAY);
    KEY(PMIX_GET_REFRESH_CACHE), KEY(PMIX_HOSTNAME), KEY(PMIX_LOCAL_PEERS), KEY(PMIX_NODE_INFO);
    KEY(PMIX_NSPACE), KEY(PMIX_OPTIONAL), KEY(PMIX_QUERY_NAMESPACES), KEY(PMIX_QUERY_PROC_TABLE);
    KEY(PMIX_SERVER_PIDINFO);
}
