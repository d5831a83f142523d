/* CLONED compiles a function for several instruction sets, of which the loader picks one. */
#ifndef CLONED
#if __STDC_HOSTED__
#include <stdlib.h> /* which defines __GLIBC__ */
#endif
#if defined(__x86_64__) && defined(__GLIBC__) && defined(__GNUC__) && !defined(__clang__)
#define CLONED __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define CLONED
#endif
#endif
