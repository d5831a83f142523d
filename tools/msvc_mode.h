/* Lets clang compile as MSVC does, without Microsoft's headers. MinGW's stand in for them.
 *
 * They are written for GCC, so they are read first. All later code sees _MSC_VER and no __GNUC__.
 */
#pragma push_macro("_MSC_VER")
#undef _MSC_VER
#define _UCRT
#include <assert.h>
#include <basetsd.h>
#include <errno.h>
#include <inttypes.h>
#include <io.h>
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <wchar.h>
#undef _setjmp
#pragma pop_macro("_MSC_VER")
#undef __GNUC__

/* Code with floating point refers to this, which Microsoft's start-up code would define. */
int _fltused;
