// A report is a heading, the ranks' flags, a tree, and the sections that sections.def lists. This
// is what the code that handles whole reports needs of each section. Only model/ includes it.
#pragma once

#include "tree-merge/model/report.h"

struct section {
    // Copies the entries of `other` to the end, with the node ids that they have there. The flags
    // of the two reports have not been joined yet.
    void (*append)(struct report *report, const struct report *other);
    // Sorts the entries and joins equal ones. The result must not depend on their order.
    void (*tidy)(struct report *report);
    // Cuts the section down to its limit, and adds a note if it cut anything. May be NULL.
    void (*trim)(struct report *report);
    void (*release)(struct report *report);

    // Both are NULL unless the entries hold node ids. From entry `first` on, move_nodes replaces
    // each id by moved[id].
    size_t (*count)(const struct report *report);
    void (*move_nodes)(struct report *report, size_t first, const node_id *moved);
};

#define SECTION(name) extern const struct section name##_section;
#include "tree-merge/model/sections.def"
#undef SECTION

// Ends with NULL.
extern const struct section *const report_sections[];
#define SECTIONS_EACH(section) \
    for (const struct section *const *section##_row = report_sections, *(section); \
         ((section) = *section##_row); section##_row++)

// Sorts an array, and drops each item that `order` finds equal to the one before it. `join`, unless
// it is NULL, first adds the one to the other.
#define SORT_AND_JOIN(array, order, join) \
    ((array).count = section_sort_and_join((array).items, (array).count, \
                                           sizeof(__typeof__(*(array).items)), order, join))
size_t section_sort_and_join(void *items, size_t count, size_t size,
                             int (*order)(const void *, const void *),
                             void (*join)(void *kept, void *dropped));
