#include "tree-merge/model/claims.h"

const char *claim_kind_name(enum claim_kind kind) {
    static const char *const names[CLAIM_KIND_COUNT] = {
#define CLAIM(NAME, name) name,
#include "tree-merge/model/claims.def"
    };
    return names[kind];
}

const char *cause_kind_name(enum cause_kind kind) {
    static const char *const names[CAUSE_KIND_COUNT] = {
#define CAUSE(NAME, name) name,
#include "tree-merge/model/causes.def"
    };
    return names[kind];
}

struct claim *cause_add_claim(struct cause *cause, struct claim claim) {
    struct claim *added = ARRAY_ADD(cause->claims);
    *added = claim;
    return added;
}

void cause_release(struct cause *cause) {
    ARRAY_EACH (claim, cause->claims) {
        rankset_release(&claim->ranks);
        rankset_release(&claim->peers);
    }
    free(cause->claims.items);
    rankset_release(&cause->suspects);
    *cause = (struct cause){0};
}

void causes_release(cause_list *causes) {
    ARRAY_EACH (cause, *causes)
        cause_release(cause);
    free(causes->items);
    *causes = (cause_list){0};
}
