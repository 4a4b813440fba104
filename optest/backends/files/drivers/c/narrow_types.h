/* The narrow floats behind OPTEST_T. Where the compiler has none, a struct holds the bits. */

#ifdef __BFLT16_MAX__
typedef __bf16 optest_bfloat16;
#else
typedef struct optest_bfloat16 {
  unsigned short bits;
#ifdef __cplusplus
  optest_bfloat16() = default;
  optest_bfloat16(float value) {
    unsigned wide;
    __builtin_memcpy(&wide, &value, 4);
    bits = (unsigned short)((wide & 0x7fffffffu) > 0x7f800000u
                                ? 0x7fc0u
                                : (wide + 0x7fffu + (wide >> 16 & 1u)) >> 16);
  }
  operator float() const {
    unsigned wide = (unsigned)bits << 16;
    float value;
    __builtin_memcpy(&value, &wide, 4);
    return value;
  }
  optest_bfloat16 &operator+=(float other) { return *this = *this + other; }
  optest_bfloat16 &operator-=(float other) { return *this = *this - other; }
  optest_bfloat16 &operator*=(float other) { return *this = *this * other; }
  optest_bfloat16 &operator/=(float other) { return *this = *this / other; }
#endif
} optest_bfloat16;
#endif

#ifdef __FLT16_MAX__
__extension__ typedef _Float16 optest_float16;
#else
typedef struct { unsigned short bits; } optest_float16;
#endif

typedef struct { unsigned char bits; } optest_float8_e4m3fn;
typedef struct { unsigned char bits; } optest_float8_e5m2;
typedef struct { unsigned char bits; } optest_float8_e4m3fnuz;
typedef struct { unsigned char bits; } optest_float8_e5m2fnuz;
typedef struct { unsigned char bits; } optest_float8_e8m0fnu;

/* In the low four bits. */
typedef struct { unsigned char bits; } optest_float4_e2m1fn;
typedef struct { unsigned char bits; } optest_int4;
typedef struct { unsigned char bits; } optest_uint4;
