// The prototypes of pmix_abi.h. They are apart so that a test can put them after the real headers.
#pragma once

pmix_status_t PMIx_Init(pmix_proc_t *self, pmix_info_t *info, size_t count);
pmix_status_t PMIx_Finalize(const pmix_info_t *info, size_t count);
pmix_status_t PMIx_Put(pmix_scope_t scope, const char *key, pmix_value_t *value);
pmix_status_t PMIx_Commit(void);
pmix_status_t PMIx_Get(const pmix_proc_t *owner, const char *key, const pmix_info_t *info,
                       size_t count, pmix_value_t **value);
pmix_status_t PMIx_Get_nb(const pmix_proc_t *owner, const char *key, const pmix_info_t *info,
                          size_t count, void (*on_value)(pmix_status_t, pmix_value_t *, void *),
                          void *argument);
pmix_status_t PMIx_Resolve_nodes(const char *job, char **names);
pmix_status_t PMIx_Query_info(pmix_query_t *queries, size_t count, pmix_info_t **answers,
                              size_t *answer_count);
pmix_status_t PMIx_tool_init(pmix_proc_t *self, pmix_info_t *info, size_t count);
pmix_status_t PMIx_tool_finalize(void);
