// What a verdict asserts, as data. The sentences of a verdict only render these, so a test can
// check each one against the program. docs/claims.md says what each kind means.
#pragma once

#include "tree-merge/rankset/rankset.h"

enum claim_kind {
#define CLAIM(NAME, name) CLAIM_##NAME,
#include "tree-merge/model/claims.def"
#undef CLAIM
    CLAIM_KIND_COUNT
};
const char *claim_kind_name(enum claim_kind kind);

// A call and where the program made it. The strings are interned, and any may be NULL.
struct claimed_call {
    const char *name;
    const char *site;     // "a.c:30", or else the calling function
    const char *function; // the one that `site` is in
};

// A number that a claim may leave out. Starts as {0}, which says nothing.
struct claimed_number {
    bool known;
    int64_t value;
};
#define CLAIMED(number) ((struct claimed_number){true, (int64_t)(number)})

// A fact about each of `ranks`. The strings are interned.
struct claim {
    enum claim_kind kind;
    rankset *ranks;
    rankset *peers; // each of the ranks has one of these as its peer
    bool any_peer;
    bool polls; // the ranks test in a loop, and this is a request that they test
    struct claimed_call call;
    const char *callee;          // what a script has called, which has led to `call`
    struct claimed_call started; // the call that made the request, which `call` waits for
    uint64_t comm;               // as in the records; 0 for none
    struct claimed_number tag, bytes, other_bytes, count, number, root, microseconds;
    const char *datatype, *operation;
    const char *object; // what the claim is about, such as a file
    const char *detail; // a phrase that its kind defines
};
typedef ARRAY(struct claim) claim_list;

enum cause_kind {
#define CAUSE(NAME, name) CAUSE_##NAME,
#include "tree-merge/model/causes.def"
#undef CAUSE
    CAUSE_KIND_COUNT
};
const char *cause_kind_name(enum cause_kind kind);

// One reason why a job stands still, which would hold it up without the others.
struct cause {
    enum cause_kind kind;
    rankset *suspects;
    bool certain;      // the ranks can never go on, whatever the rest of the job does
    const char *doubt; // why the suspects are a guess; NULL if they are proven
    claim_list claims;
};
typedef ARRAY(struct cause) cause_list;

// Takes over the claim's rank sets. The pointer holds until the next is added.
struct claim *cause_add_claim(struct cause *cause, struct claim claim);
void cause_release(struct cause *cause);
void causes_release(cause_list *causes);
