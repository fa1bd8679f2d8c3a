#include "gather/values/member.h"

#include "gather/values/die.h"

enum { NESTING_LIMIT = 8 };

// False for a static member or a virtual base, which lies elsewhere.
static bool find_offset(Dwarf_Die *member, uint64_t *offset) {
    Dwarf_Attribute attribute;
    Dwarf_Op *ops;
    size_t count;
    *offset = 0;
    if (!dwarf_attr(member, DW_AT_data_member_location, &attribute))
        return !dwarf_hasattr(member, DW_AT_declaration);
    if (attribute_constant(&attribute, offset))
        return true;
    if (dwarf_getlocation(&attribute, &ops, &count) != 0 || count != 1)
        return false;
    *offset = ops->number;
    return ops->atom == DW_OP_plus_uconst;
}

static bool take_member(Dwarf_Die *die, struct object structure, struct member *member) {
    int tag = dwarf_tag(die);
    uint64_t offset;
    if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) || die_flag(die, DW_AT_artificial) ||
        !find_offset(die, &offset) || !die_type(die, &member->type))
        return false;
    member->die = *die;
    member->object = object_part(structure, offset);
    member->name = dwarf_diename(die);
    return true;
}

static bool visit_within(struct object structure, Dwarf_Die *type, member_visitor *visit,
                         void *context, int depth) {
    Dwarf_Die die;
    struct member member;
    DIE_CHILDREN (die, type) {
        if (depth >= NESTING_LIMIT || !take_member(&die, structure, &member))
            continue;
        if (!(member.name ? visit(&member, context)
                          : visit_within(member.object, &member.type, visit, context, depth + 1)))
            return false;
    }
    return true;
}

bool members_visit(struct object structure, Dwarf_Die *type, member_visitor *visit, void *context) {
    return visit_within(structure, type, visit, context, 0);
}

struct search {
    const char *names;
    struct member *found;
    int depth;
};

static bool keep_searching(struct member *member, void *context) {
    struct search deeper = *(const struct search *)context;
    *deeper.found = *member;
    deeper.depth++;
    return !text_among(member->name, deeper.names) &&
           visit_within(member->object, &member->type, keep_searching, &deeper, deeper.depth);
}

bool member_find(struct object structure, Dwarf_Die *type, const char *names,
                 struct member *found) {
    return !members_visit(structure, type, keep_searching, &(struct search){names, found, 0});
}
