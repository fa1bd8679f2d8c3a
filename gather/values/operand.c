#include "gather/values/operand.h"

#include <dwarf.h>

#include "gather/values/die.h"

static void normalize(struct operand *operand) {
    operand->bits = extend_bits(operand->bits, 8 * operand->size, operand->type == OPERAND_SIGNED);
}

bool operand_set_type(struct operand *operand, Dwarf_Die *type) {
    uint64_t encoding = die_number(type, DW_AT_encoding, 0);
    operand->size = die_number(type, DW_AT_byte_size, 0);
    operand->type = encoding == DW_ATE_float       ? OPERAND_FLOAT
                    : encoding_is_signed(encoding) ? OPERAND_SIGNED
                                                   : OPERAND_UNSIGNED;
    normalize(operand);
    if (operand->type == OPERAND_FLOAT)
        return operand->size == sizeof(float) || operand->size == sizeof(double);
    return operand->size && operand->size <= sizeof operand->bits;
}

static double real_of(struct operand operand) {
    float single;
    double real;
    memcpy(&single, &operand.bits, sizeof single);
    memcpy(&real, &operand.bits, sizeof real);
    return operand.size == sizeof single ? single : real;
}

static void set_real(struct operand *operand, double real) {
    float single = (float)real;
    operand->bits = 0;
    memcpy(&operand->bits, operand->size == sizeof single ? (void *)&single : &real, operand->size);
}

bool operand_convert(struct operand *operand, struct operand like) {
    bool from_real = operand->type == OPERAND_FLOAT;
    double real = from_real                         ? real_of(*operand)
                  : operand->type == OPERAND_SIGNED ? (double)(int64_t)operand->bits
                                                    : (double)operand->bits;
    bool fits = real > -0x1p63 && real < 0x1p63;
    like.bits = from_real && fits ? (uint64_t)(int64_t)real : operand->bits;
    if (like.type == OPERAND_FLOAT)
        set_real(&like, real);
    normalize(&like);
    *operand = like;
    return !from_real || fits || like.type == OPERAND_FLOAT;
}

bool operand_apply_unary(uint8_t operation, struct operand *a) {
    uint64_t sign = UINT64_C(1) << (a->type == OPERAND_FLOAT ? 8 * a->size - 1 : 63);
    bool is_negative = a->type != OPERAND_UNSIGNED && a->bits & sign;
    if (operation == DW_OP_neg || (operation == DW_OP_abs && is_negative))
        a->bits = a->type == OPERAND_FLOAT ? a->bits ^ sign : -a->bits;
    else if (operation == DW_OP_not && a->type != OPERAND_FLOAT)
        a->bits = ~a->bits;
    else if (operation != DW_OP_abs)
        return false;
    normalize(a);
    return true;
}

static bool compare(uint8_t operation, struct operand a, struct operand b) {
    int order = a.type == OPERAND_FLOAT      ? ORDER(real_of(a), real_of(b))
                : a.type == OPERAND_UNSIGNED ? ORDER(a.bits, b.bits)
                                             : ORDER((int64_t)a.bits, (int64_t)b.bits);
    if (a.type == OPERAND_FLOAT && __builtin_isunordered(real_of(a), real_of(b)))
        return operation == DW_OP_ne;
    if (order == 0)
        return operation == DW_OP_eq || operation == DW_OP_ge || operation == DW_OP_le;
    return operation == DW_OP_ne || (order > 0 ? operation == DW_OP_gt || operation == DW_OP_ge
                                               : operation == DW_OP_lt || operation == DW_OP_le);
}

static bool apply_to_reals(uint8_t operation, struct operand *result, double a, double b) {
    switch (operation) {
    case DW_OP_plus:
        return set_real(result, a + b), true;
    case DW_OP_minus:
        return set_real(result, a - b), true;
    case DW_OP_mul:
        return set_real(result, a * b), true;
    case DW_OP_div:
        return set_real(result, a / b), true;
    default:
        return false;
    }
}

// DWARF divides generic operands as signed numbers, and takes their remainder as unsigned ones.
static bool divide(uint8_t operation, struct operand *a, uint64_t b) {
    bool is_signed =
        a->type == OPERAND_SIGNED || (a->type == OPERAND_GENERIC && operation == DW_OP_div);
    if (b == 0)
        return false;
    uint64_t quotient = !is_signed         ? a->bits / b
                        : (int64_t)b == -1 ? -a->bits
                                           : (uint64_t)((int64_t)a->bits / (int64_t)b);
    a->bits = operation == DW_OP_div ? quotient : a->bits - quotient * b;
    return true;
}

static bool apply_to_integers(uint8_t operation, struct operand *a, uint64_t b) {
    switch (operation) {
    case DW_OP_plus:
        return a->bits += b, true;
    case DW_OP_minus:
        return a->bits -= b, true;
    case DW_OP_mul:
        return a->bits *= b, true;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(operation, a, b);
    case DW_OP_and:
        return a->bits &= b, true;
    case DW_OP_or:
        return a->bits |= b, true;
    case DW_OP_xor:
        return a->bits ^= b, true;
    case DW_OP_shl:
        return a->bits = b < 64 ? a->bits << b : 0, true;
    case DW_OP_shr:
        return a->bits = b < 64 ? extend_bits(a->bits, 8 * a->size, false) >> b : 0, true;
    case DW_OP_shra:
        return a->bits = (int64_t)extend_bits(a->bits, 8 * a->size, true) >> MIN(b, 63), true;
    default:
        return false;
    }
}

bool operand_apply_binary(uint8_t operation, struct operand *a, struct operand b) {
    if ((a->type == OPERAND_FLOAT) != (b.type == OPERAND_FLOAT))
        return false;
    if (operation >= DW_OP_eq && operation <= DW_OP_ne) {
        *a = (struct operand){.bits = compare(operation, *a, b)};
        return true;
    }
    bool applied = a->type == OPERAND_FLOAT ? apply_to_reals(operation, a, real_of(*a), real_of(b))
                                            : apply_to_integers(operation, a, b.bits);
    normalize(a);
    return applied;
}
