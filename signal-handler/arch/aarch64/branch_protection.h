// For aarch64's assembly. These instructions are written as hints, which older assemblers know and
// older processors skip.
#pragma once

// clang-format off
#define BTI_C hint 34
// PACIASP and AUTIASP, each with DW_CFA_AARCH64_negate_ra_state.
#define SIGN_RETURN_ADDRESS hint 25; .cfi_escape 0x2d
#define CHECK_RETURN_ADDRESS hint 29; .cfi_escape 0x2d

// A library's branch targets are enforced only if every object in it has this note: a
// GNU_PROPERTY_AARCH64_FEATURE_1_AND with the bits for BTI and PAC.
#define BRANCH_PROTECTION_NOTE \
    .section .note.gnu.property, "a"; .p2align 3; \
    .long 4, 16, 5; .asciz "GNU"; .long 0xc0000000, 4, 3, 0
// clang-format on
