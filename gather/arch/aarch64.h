// What the files for aarch64 share.
#pragma once

#include "gather/arch/arch.h"

#define INSTRUCTION_SIZE sizeof(uint32_t)
#define SYSTEM_CALL 0xd4000001U // svc 0
enum { CALL_REGISTER = 8 };     // holds a system call's number
