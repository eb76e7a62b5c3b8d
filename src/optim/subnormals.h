/* State that decays ends among the subnormal numbers, where arithmetic is many times slower. These make the calling
 * thread treat them as zero for a while. No callback may run in between. */
#ifndef STO_OPTIM_SUBNORMALS_H
#define STO_OPTIM_SUBNORMALS_H

#include <stdint.h>

typedef uint64_t sto_float_mode;

#if defined(__x86_64__)
#include <xmmintrin.h>
enum { STO_FLUSH_BITS = 0x8040 };
static inline sto_float_mode sto_get_float_mode() { return _mm_getcsr(); }
static inline void sto_set_float_mode(sto_float_mode mode) { _mm_setcsr((unsigned)mode); }
#elif defined(__aarch64__)
enum { STO_FLUSH_BITS = 1 << 24 };
static inline sto_float_mode sto_get_float_mode() {
    sto_float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}
static inline void sto_set_float_mode(sto_float_mode mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
enum { STO_FLUSH_BITS = 0 };
static inline sto_float_mode sto_get_float_mode() { return 0; }
static inline void sto_set_float_mode(sto_float_mode) {}
#endif

/* Returns the mode to give back to sto_set_float_mode. */
static inline sto_float_mode sto_flush_subnormals() {
    const sto_float_mode mode = sto_get_float_mode();
    sto_set_float_mode(mode | STO_FLUSH_BITS);
    return mode;
}

#endif
