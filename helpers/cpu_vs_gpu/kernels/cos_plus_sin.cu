// out = cos(a) + sin(b) in float32, within 1e-6 for every finite input.
//
// The arithmetic is cheap enough to hide behind the memory traffic. The hard part is removing
// whole turns from a huge angle, where cosf and sinf fall back on a slow loop. Here angles are
// measured in turns (1 turn = 2 pi radians), so whole turns are just the digits before the point.

// The binary digits of 1 / (2 pi): a word of zeros before the point, then 192 digits after it.
__constant__ unsigned TURNS_PER_RADIAN[7] = {
    0x00000000, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410};

// A float is an integer, the mantissa, times 2^exponent. So the first `exponent` digits of
// 1 / (2 pi) give only whole turns, and the next 64 settle the fraction (Payne and Hanek's method).
__device__ float turns_of_huge(float radians) {
    unsigned bits = __float_as_uint(radians);
    unsigned mantissa = (bits & 0x7fffff) | 0x800000;
    int exponent = (int)(bits >> 23 & 0xff) - 150;
    const unsigned* words = TURNS_PER_RADIAN + (32u + exponent) / 32;
    unsigned high = __funnelshift_l(words[1], words[0], exponent);  // shifts by exponent mod 32
    unsigned low = __funnelshift_l(words[2], words[1], exponent);
    // In units of 2^-32 turns, so that overflow throws away the remaining whole turns.
    int fraction = (int)(mantissa * high + __umulhi(mantissa, low));
    return fraction * copysignf(0x1p-32f, radians);
}

// The same angle in turns, between about -1/2 and 1/2. Infinity and NaN give NaN.
__device__ float turns_of_ordinary(float radians) {
    const float high = 0.159154937f, low = 6.42063824e-9f;  // their sum is 1 / (2 pi)
    float whole = rintf(radians * high);
    // fmaf rounds only after adding, so no digit is lost when the whole turns cancel.
    return fmaf(radians, low, fmaf(radians, high, -whole));
}

constexpr float HUGE_ANGLE = 65536.0f;

__device__ float turns_of(float radians) {
    bool huge = fabsf(radians) >= HUGE_ANGLE && isfinite(radians);
    return huge ? turns_of_huge(radians) : turns_of_ordinary(radians);
}

// A polynomial fitted to the sine between -1/4 and 1/4 of a turn.
__device__ float sine_near_zero(float turns) {
    float square = turns * turns;
    float sum = fmaf(39.3610535f, square, -76.5237732f);
    sum = fmaf(sum, square, 81.5996857f);
    sum = fmaf(sum, square, -41.341629f);
    return fmaf(sum, square, 6.28318501f) * turns;
}

// Symmetry brings both angles into the polynomial's range.
template <float TURNS(float) = turns_of>
__device__ float cos_plus_sin_of(float a, float b) {
    float x = TURNS(a), y = TURNS(b);
    x = 0.25f - fabsf(x);                              // cos(x) = sin(1/4 turn - |x|)
    if (fabsf(y) > 0.25f) y = copysignf(0.5f, y) - y;  // sin(y) = sin(1/2 turn - y)
    return sine_near_zero(x) + sine_near_zero(y);
}

template <float TURNS(float)>
__device__ float4 each_of_four(float4 a, float4 b) {
    return make_float4(cos_plus_sin_of<TURNS>(a.x, b.x), cos_plus_sin_of<TURNS>(a.y, b.y),
                       cos_plus_sin_of<TURNS>(a.z, b.z), cos_plus_sin_of<TURNS>(a.w, b.w));
}

__device__ float largest(float4 v) {
    return fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
}

// One test for all eight angles leaves the usual case without a branch, so its steps overlap.
__device__ void store_four(float4* out, float4 a, float4 b) {
    if (__builtin_expect(fmaxf(largest(a), largest(b)) < HUGE_ANGLE, 1)) {
        *out = each_of_four<turns_of_ordinary>(a, b);
    } else {
        *out = each_of_four<turns_of>(a, b);
    }
}

// A thread takes four neighbours, so one instruction loads 16 bytes. With that many bytes on
// their way at once, the memory never idles. The three addresses must be multiples of 16.
__global__ void cos_plus_sin(const float* a, const float* b, float* out, long long n) {
    long long i = 4 * (blockIdx.x * (long long)blockDim.x + threadIdx.x);
    if (i + 4 <= n) {
        float4 x = *(const float4*)(a + i), y = *(const float4*)(b + i);
        store_four((float4*)(out + i), x, y);
    } else {
#pragma unroll 1
        for (; i < n; i++) out[i] = cos_plus_sin_of(a[i], b[i]);  // up to three are left over
    }
}

// For any other address, as in a[1:], and with EACH = 1 for a small array. A thread's elements lie
// a block's width apart, so a warp still reads neighbours, and all the loads are sent off before
// the first one is needed.
template <int EACH>
__global__ void cos_plus_sin_singly(const float* a, const float* b, float* out, long long n) {
    long long first = (long long)EACH * blockIdx.x * blockDim.x + threadIdx.x;
    float x[EACH], y[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        long long i = first + k * blockDim.x;
        x[k] = i < n ? a[i] : 0.0f;
        y[k] = i < n ? b[i] : 0.0f;
    }
#pragma unroll
    for (int k = 0; k < EACH; k++) {
        long long i = first + k * blockDim.x;
        if (i < n) out[i] = cos_plus_sin_of(x[k], y[k]);
    }
}
