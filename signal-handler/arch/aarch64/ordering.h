// aarch64 may show a thread's stores to other processors in any order.
#pragma once

// Whoever sees a later store also sees the earlier ones. Unlike a release fence, this does not wait
// for loads.
static inline void order_stores(void) {
    __asm__ volatile("dmb ishst" : : : "memory");
}
