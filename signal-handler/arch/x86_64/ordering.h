// x86-64 shows a thread's stores to other processors in their order.
#pragma once

// Whoever sees a later store also sees the earlier ones.
static inline void order_stores(void) {
    __asm__ volatile("" : : : "memory");
}
