// The smallest and the largest element of an array, in one pass and one launch.
// The answer narrows in steps: each thread's elements, each warp, each block, the whole grid.

constexpr int THREADS = 512;  // per block
constexpr int LOADS = 2;      // 16-byte loads that a thread has in flight at once

// Every element is compared as a key: an unsigned integer that sorts as the element does.
__device__ unsigned key_of(unsigned char value) { return value; }

// A float's bits sort correctly once negative ones are inverted and positive ones lifted above
// them. NaNs land beyond the infinities, so a NaN always ends up as the minimum or the maximum.
__device__ unsigned key_of(float value) {
    unsigned bits = __float_as_uint(value);
    return bits >> 31 ? ~bits : bits | 0x80000000u;
}

__device__ float float_of(unsigned key) {
    return __uint_as_float(key >> 31 ? key & 0x7fffffffu : ~key);
}

// The lowest and highest key seen so far. It starts inside out, so any key replaces both.
struct Range {
    unsigned low = 0xffffffffu, high = 0;

    __device__ void include(unsigned other_low, unsigned other_high) {
        low = min(low, other_low);
        high = max(high, other_high);
    }
    __device__ void include(unsigned key) { include(key, key); }
};

// Takes in the 16 pixels or 4 floats that one wide load fetched.
template <typename T>
__device__ void include_vector(Range& range, uint4 vector) {
    T elements[16 / sizeof(T)];
    memcpy(elements, &vector, 16);  // no real copy: both live in registers
    for (T element : elements) range.include(key_of(element));
}

// One thread's share of the vectors. Neighbouring threads read neighbouring vectors, and all
// LOADS are requested before the first is used, so their waits for memory overlap.
template <typename T>
__device__ Range scan_vectors(const uint4* vectors, long long count, unsigned blocks) {
    Range range;
    long long first = (long long)blockIdx.x * THREADS * LOADS + threadIdx.x;
    for (long long i = first; i < count; i += (long long)blocks * THREADS * LOADS) {
        uint4 loaded[LOADS];
        // Past the end, read the last vector again: a repeat changes no minimum or maximum.
        for (int k = 0; k < LOADS; k++)
            loaded[k] = __ldg(&vectors[min(i + k * THREADS, count - 1)]);
        for (int k = 0; k < LOADS; k++) include_vector<T>(range, loaded[k]);
    }
    return range;
}

// One thread's share of the array. A wide load needs an address that is a multiple of 16, so
// the few elements at each end are also read one by one. They are asked for first, and used last.
template <typename T>
__device__ Range scan(const T* data, long long count, unsigned blocks) {
    constexpr int PER_VECTOR = 16 / sizeof(T);
    long long inward = min((long long)(threadIdx.x % PER_VECTOR), count - 1);
    T near_start = data[inward], near_end = data[count - 1 - inward];

    long long head = min((long long)(-(size_t)data % 16 / sizeof(T)), count);
    Range range = scan_vectors<T>((const uint4*)(data + head), (count - head) / PER_VECTOR, blocks);
    range.include(key_of(near_start));
    range.include(key_of(near_end));
    return range;
}

// Combines the ranges of a warp's 32 threads, register to register.
__device__ Range reduce_warp(Range range) {
    constexpr unsigned ALL = 0xffffffffu;
#if __CUDA_ARCH__ >= 800  // from the A100 on, the whole tree is one instruction
    return {__reduce_min_sync(ALL, range.low), __reduce_max_sync(ALL, range.high)};
#else
    for (int distance = 16; distance > 0; distance /= 2)
        range.include(__shfl_xor_sync(ALL, range.low, distance),
                      __shfl_xor_sync(ALL, range.high, distance));
    return range;
#endif
}

// Combines the ranges of a block's threads. Its warps meet in shared memory.
__device__ Range reduce_block(Range range) {
    constexpr int WARPS = THREADS / 32;
    __shared__ unsigned lows[WARPS], highs[WARPS];
    range = reduce_warp(range);
    if (threadIdx.x % 32 == 0) {
        lows[threadIdx.x / 32] = range.low;
        highs[threadIdx.x / 32] = range.high;
    }
    __syncthreads();
    return reduce_warp({lows[threadIdx.x % WARPS], highs[threadIdx.x % WARPS]});
}

// Blocks have no barrier in common, so each posts its range to its own mailbox in GPU memory.
// A range travels as one 64-bit word, which arrives whole or not at all. `volatile` makes
// every access go to memory that all blocks see, not to a register or a private cache.
using Mailbox = volatile unsigned long long;
constexpr unsigned long long EMPTY = 1;  // low 1 and high 0: no range looks like that

__device__ void post(Mailbox& mailbox, Range range) {
    mailbox = (unsigned long long)range.high << 32 | range.low;
}

// Waits for this thread's share of the ranges, and empties their mailboxes for the next launch.
__device__ Range collect(Mailbox* mailboxes, unsigned count) {
    Range range;
    for (unsigned i = threadIdx.x; i < count; i += THREADS) {
        unsigned long long word;
        do word = mailboxes[i]; while (word == EMPTY);
        mailboxes[i] = EMPTY;
        range.include((unsigned)word, (unsigned)(word >> 32));
    }
    return range;
}

__device__ void write_result(Range range, unsigned char* low, unsigned char* high) {
    *low = range.low;
    *high = range.high;
}

// As in NumPy, one NaN anywhere makes both answers NaN.
__device__ void write_result(Range range, float* low, float* high) {
    float smallest = float_of(range.low), largest = float_of(range.high);
    *low = isnan(largest) ? largest : smallest;
    *high = isnan(smallest) ? smallest : largest;
}

// Every block but the last scans the array and posts its range. The last one collects them,
// which saves a second launch. No block waits for it, so this cannot deadlock.
// A small array gets only one block, which scans it and writes the result.
template <typename T>
__global__ void __launch_bounds__(THREADS, 1024 / THREADS)
minmax(const T* data, long long count, Mailbox* mailboxes, T* low, T* high) {
    unsigned scanners = max(gridDim.x - 1, 1u);
    bool scanning = blockIdx.x < scanners;
    Range range = scanning ? scan(data, count, scanners) : collect(mailboxes, scanners);
    range = reduce_block(range);
    if (threadIdx.x != 0) return;
    if (blockIdx.x < gridDim.x - 1) post(mailboxes[blockIdx.x], range);
    else write_result(range, low, high);
}
