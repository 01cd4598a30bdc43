// One token of a Llama-style model. Each weight is read once, so the aim is to keep memory busy: a
// layer is four products and its attention, and every small step rides along with a product.
// The position and the tokens stay on the device, so the launches are the same for every token.
#include <cuda_fp16.h>

// From sm_90 on, a kernel may start before the last has ended (see overlap.py). Until it waits, it
// writes nothing, and reads only what is fixed for the whole token: weights, and the position.
// So no other pointer is __restrict__, which would let the compiler move its loads above the wait.
#if defined(__CUDACC_RTC__) && __CUDA_ARCH__ >= 900
__device__ void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
__device__ void wait_for_last_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
__device__ void prefetch(const void* address) { asm volatile("prefetch.L2 [%0];" ::"l"(address)); }
__device__ void prefetch(const void* address, int bytes) {
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
}
#else
__device__ void let_next_kernel_start() {}
__device__ void wait_for_last_kernel() {}
__device__ void prefetch(const void*, int = 0) {}
#endif

// Memory has little to do during attention and its output, so both ask for slices of `gate_and_up`'s
// weights. Those are spread over the matrix, so that the cache and memory later serve it together.
__device__ void prefetch_slice(const unsigned char* later, int stride, int bytes, long long slice) {
    if (bytes) prefetch(later + slice * stride, bytes);
}

// A block makes ROWS outputs, so that its work on x serves that many rows.
constexpr int ROWS = 8, THREADS = 128;
constexpr unsigned ROW_LANES = (1 << ROWS) - 1;  // the first threads end with a row each

__device__ int my_row() { return blockIdx.x * ROWS + threadIdx.x; }

__device__ float sum_of_lanes(float value, int lanes = 32, unsigned present = ~0u) {
    for (int gap = lanes / 2; gap; gap /= 2) value += __shfl_xor_sync(present, value, gap);
    return value;
}

__device__ float warp_max(float value) {
    for (int gap = 16; gap; gap /= 2) value = fmaxf(value, __shfl_xor_sync(~0u, value, gap));
    return value;
}

__device__ float half_at(const uint4& eight, int i) {
    return __half2float(((const __half*)&eight)[i]);
}

// This block's rows of a matrix. Each is `pieces` loads of 16 bytes, which the threads take in turn.
template <int BITS>
struct Rows {
    // In 16 bits memory is already busy, and the next kernel is best kept out until the weights are
    // read. In fewer, unpacking leaves gaps for it to fill.
    static constexpr bool KEEPS_MEMORY_BUSY = BITS == 16;
    static constexpr int BLOCKS = BITS == 16 ? 5 : 4;  // that an SM must have registers for
    const uint4* weights;
    const uint4* scales;  // for each group of 128 columns, a half for each row
    int pieces;
    uint4 packed[ROWS], scale;

    __device__ Rows(const uint4* all_weights, const uint4* all_scales, int pieces,
                    bool lets_next_start = true)
        : weights(all_weights + (long long)blockIdx.x * ROWS * pieces),
          scales(all_scales + (long long)blockIdx.x * (pieces / BITS)), pieces(pieces) {
        if (!KEEPS_MEMORY_BUSY && lets_next_start) let_next_kernel_start();
        fetch(threadIdx.x);
    }

    // All are asked for before any is used, and streamed past the caches.
    __device__ void fetch(unsigned piece) {
        if (piece >= pieces) return;
#pragma unroll
        for (int r = 0; r < ROWS; r++) packed[r] = __ldcs(weights + r * pieces + piece);
        if constexpr (BITS < 16) scale = __ldcs(scales + piece / BITS);
    }

    __device__ void add_piece(unsigned piece, const float4* x, float* total) {
        constexpr int COUNT = 128 / BITS;
        // A group's columns were dealt out in fours, so that neighbours read neighbouring x.
        x += piece / BITS * 32 + piece % BITS;
        float4 fours[COUNT / 4];
#pragma unroll
        for (int quad = 0; quad < COUNT / 4; quad++) fours[quad] = x[BITS * quad];
        const auto value = [&](int i) { return (&fours[i / 4].x)[i % 4]; };
        if constexpr (BITS == 16) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
#pragma unroll
                for (int r = 0; r < ROWS; r++) total[r] += half_at(packed[r], i) * value(i);
        } else {
            // x is rounded to 16-bit integers, since `dp2a` multiplies two of those by two bytes at
            // once. A float that is added to 1.5 * 2^23 leaves its nearest integer in the low bits.
            float largest = 1e-30f;
#pragma unroll
            for (int i = 0; i < COUNT; i++) largest = fmaxf(largest, fabsf(value(i)));
            const float steps = __fdividef(32767, largest);
            const auto whole = [&](int i) { return __float_as_uint(value(i) * steps + 0x1.8p23f); };
            constexpr int PER_BYTE = 8 / BITS;
            constexpr unsigned TOPS = BITS == 8 ? 0xffffffff : 0xf0f0f0f0;
            int sum[ROWS] = {};
#pragma unroll
            for (int turn = 0; turn < 4 * PER_BYTE; turn++) {
                const int word = turn / PER_BYTE, part = turn % PER_BYTE;
                const int i = 4 * PER_BYTE * word + part;
                const int low = __byte_perm(whole(i), whole(i + PER_BYTE), 0x5410);
                const int high = __byte_perm(whole(i + 2 * PER_BYTE), whole(i + 3 * PER_BYTE), 0x5410);
#pragma unroll
                for (int r = 0; r < ROWS; r++) {
                    // Four codes, each moved to the top of its byte.
                    const unsigned codes = (&packed[r].x)[word] << (PER_BYTE - 1 - part) * BITS;
                    const int bytes = codes & TOPS;
                    sum[r] = __dp2a_hi(high, bytes, __dp2a_lo(low, bytes, sum[r]));
                }
            }
            const float unit = largest * (1.0f / (32767 << (8 - BITS)));
#pragma unroll
            for (int r = 0; r < ROWS; r++) total[r] += half_at(scale, r) * unit * sum[r];
        }
    }

    // The first ROWS threads each get a row's product with x. With NORMED, x is what `hand_on` left,
    // and RMSNorm's division is done here, once the sums are known.
    template <bool NORMED>
    __device__ float times(const float4* x, const float* squares = nullptr, float width = 1,
                           float eps = 0) {
        float total[ROWS + 1] = {};  // the last is of the squares
#pragma unroll 1
        for (unsigned piece = threadIdx.x; piece < pieces; piece += THREADS) {
#pragma unroll
            for (int i = 0; i < NORMED * 16 / BITS; i++) total[ROWS] += squares[i * pieces + piece];
            add_piece(piece, x, total);
            fetch(piece + THREADS);
        }
        if (KEEPS_MEMORY_BUSY) let_next_kernel_start();

        __shared__ float4 of_thread[ROWS + 1][THREADS / 4 + 1];  // one spare, against bank conflicts
#pragma unroll
        for (int r = 0; r < ROWS + NORMED; r++) ((float*)of_thread[r])[threadIdx.x] = total[r];
        __syncthreads();
        if (threadIdx.x >= 32) return 0;
        const auto sum_of = [](float4 four) { return (four.x + four.y) + (four.z + four.w); };
        float sum = 0;
#pragma unroll
        for (int i = 0; i < THREADS / 4; i += 32 / ROWS)
            sum += sum_of(of_thread[threadIdx.x % ROWS][i + threadIdx.x / ROWS]);
        for (int gap = 16; gap >= ROWS; gap /= 2) sum += __shfl_xor_sync(~0u, sum, gap);
        if (!NORMED) return sum;
        const float all_squares = sum_of_lanes(sum_of(of_thread[ROWS][threadIdx.x]));
        return sum * rsqrtf(__fdividef(all_squares, width) + eps);
    }
};

// Stores the token's vector, with the next RMSNorm begun: done once here, not by every block there.
__device__ void hand_on(float value, float gain, float* x, float* gained, float* squares) {
    x[my_row()] = value;
    gained[my_row()] = value * gain;
    const float sum = sum_of_lanes(value * value, ROWS, ROW_LANES);
    if (threadIdx.x == 0) squares[blockIdx.x] = sum;
}

// In blocks of ROWS threads.
__global__ void embed(const __half* table, const int* tokens, const int* position,
                      const float* gain, float* x, float* gained, float* squares) {
    wait_for_last_kernel();
    const __half* vector = table + (long long)tokens[*position] * gridDim.x * ROWS;
    hand_on(__half2float(vector[my_row()]), gain[my_row()], x, gained, squares);
}

// RMSNorm, the three projections, RoPE, and the cache's new entry. The rows are the queries' heads,
// then the keys', then the values', and two rows that RoPE turns together are neighbours.
template <int BITS>
__global__ void __launch_bounds__(THREADS, Rows<BITS>::BLOCKS)
query_key_value(const uint4* weights, const uint4* scales, int pieces, const float4* gained,
                const float* squares, float width, float eps, const int* position, int heads,
                int kv_heads, int head_size, int context, float log2_theta, float* queries,
                __half* cache) {
    Rows<BITS> rows(weights, scales, pieces);
    const int now = *position;
    wait_for_last_kernel();
    float y = rows.template times<true>(gained, squares, width, eps);
    if (threadIdx.x >= ROWS) return;
    const float partner = __shfl_xor_sync(ROW_LANES, y, 1);
    const int head = my_row() >> (__ffs(head_size) - 1), i = my_row() & (head_size - 1);
    if (head < heads + kv_heads) {
        float sine, cosine;
        const float angle = now * exp2f(-log2_theta * __fdividef(i & ~1, head_size));
        sincospif(angle * 0.318309886f, &sine, &cosine);
        y = y * cosine + (i & 1 ? partner : -partner) * sine;
    }
    if (head < heads) queries[my_row()] = y;
    else cache[((long long)(head - heads) * context + now) * head_size + i] = __float2half(y);
}

// A softmax can be taken in parts. A part is HEAD weighted sums of values, then its top score, then
// its sum of weights, each weight being exp(score - top). This gives the three for one column.
template <int HEAD, class Float>
__device__ float3 merge(Float (*parts)[HEAD + 2], int count, int column) {
    float sum = 0, top = -3e38f, mass = 0;
#pragma unroll 8
    for (int i = 0; i < count; i++) top = fmaxf(top, parts[i][HEAD]);
#pragma unroll 8
    for (int i = 0; i < count; i++) {
        const float factor = __expf(parts[i][HEAD] - top);
        sum += factor * parts[i][column];
        mass += factor * parts[i][HEAD + 1];
    }
    return {sum, top, mass};
}

template <int HEAD, class Float>
__device__ void store_part(Float* part, int column, float3 merged) {
    part[column] = merged.x;
    if (column == 0) part[HEAD] = merged.y, part[HEAD + 1] = merged.z;
}

// Block (h, b) attends for head h. A team of lanes takes a position, eight numbers to a lane.
// A long text is shared among gridDim.y blocks, and the last one to finish merges their parts.
template <int HEAD>
__global__ void __launch_bounds__(512, 2)
attend(const float4* queries, const uint4* cache, const int* position, int kv_heads, int context,
       float* of_blocks, unsigned* finished, float* mixed, const unsigned char* later, int stride,
       int bytes) {
    constexpr int LANES = HEAD / 8, TEAMS = 512 / LANES, AHEAD = 4, ROUND = TEAMS * AHEAD;
    constexpr int SLICES = 16;  // that a head asks for
    if (blockIdx.y == 0 && threadIdx.x >= 512 - SLICES)
        prefetch_slice(later, stride, bytes, blockIdx.x + gridDim.x * (threadIdx.x % SLICES));
    const int head = blockIdx.x, team = threadIdx.x / LANES, lane = threadIdx.x % LANES;
    const int now = *position, blocks = min(now / (2 * ROUND) + 1, (int)gridDim.y);
    if (blockIdx.y >= blocks) return;
    const long long kv_head = head / (gridDim.x / kv_heads);
    const uint4* keys = cache + kv_head * context * LANES + lane;
    const uint4* values = cache + (kv_heads + kv_head) * context * LANES + lane;
#pragma unroll
    for (int k = 0; k < AHEAD; k++) {
        const int place = blockIdx.y * ROUND + k * TEAMS + team;
        if (place < now) prefetch(keys + place * LANES), prefetch(values + place * LANES);
    }
    wait_for_last_kernel();
    let_next_kernel_start();

    queries += (head * LANES + lane) * 2;
    const float4 query[2] = {queries[0], queries[1]};
    float sum[8] = {}, top = -3e38f, mass = 0;
    for (int first = blockIdx.y * ROUND; first <= now; first += blocks * ROUND) {
        uint4 key[AHEAD], value[AHEAD];
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            const int place = min(first + k * TEAMS + team, now) * LANES;
            key[k] = keys[place];
            value[k] = values[place];
        }
#pragma unroll
        for (int k = 0; k < AHEAD; k++) {
            float dot = 0;
#pragma unroll
            for (int i = 0; i < 8; i++) dot += (&query[i / 4].x)[i % 4] * half_at(key[k], i);
            const float score = sum_of_lanes(dot, LANES) * rsqrtf(HEAD), new_top = fmaxf(top, score);
            const float kept = __expf(top - new_top);
            const float weight = (first + k * TEAMS + team <= now) * __expf(score - new_top);
#pragma unroll
            for (int i = 0; i < 8; i++) sum[i] = kept * sum[i] + weight * half_at(value[k], i);
            mass = kept * mass + weight;
            top = new_top;
        }
    }

    // The teams are merged eight at a time, which gives every thread a column to work on.
    __shared__ float of_team[TEAMS][HEAD + 2], of_eight[TEAMS / 8][HEAD + 2];
#pragma unroll
    for (int i = 0; i < 8; i++) of_team[team][8 * lane + i] = sum[i];
    if (lane == 0) of_team[team][HEAD] = top, of_team[team][HEAD + 1] = mass;
    __syncthreads();
    const int column = threadIdx.x % HEAD, eight = threadIdx.x / HEAD;
    store_part<HEAD>(of_eight[eight], column, merge<HEAD>(of_team + 8 * eight, 8, column));
    __syncthreads();
    float3 whole = {};
    if (eight == 0) whole = merge<HEAD>(of_eight, TEAMS / 8, column);
    if (blocks > 1) {
        const auto parts = (volatile float(*)[HEAD + 2])of_blocks + head * gridDim.y;
        if (eight == 0) store_part<HEAD>(parts[blockIdx.y], column, whole);
        __threadfence();
        __syncthreads();
        const unsigned others = blocks - 1;  // counting past them starts again from zero
        const bool is_last = threadIdx.x == 0 && atomicInc(finished + head, others) == others;
        if (!__syncthreads_or(is_last)) return;
        __threadfence();
        if (eight == 0) whole = merge<HEAD>(parts, blocks, column);
    }
    if (eight == 0) mixed[head * HEAD + column] = __fdividef(whole.x, whole.z);
}

// x += weights @ input, which ends both halves of a layer.
template <int BITS>
__global__ void __launch_bounds__(THREADS, Rows<BITS>::BLOCKS)
add_product(const uint4* weights, const uint4* scales, int pieces, const float4* input,
            const float* gain, float* x, float* gained, float* squares, const unsigned char* later,
            int stride, int bytes) {
    Rows<BITS> rows(weights, scales, pieces, false);
    // Blocks are few here, so each asks for more. In fewer bits, that costs more than it gains.
    if (BITS == 16 && threadIdx.x + THREADS < pieces) {
#pragma unroll
        for (int r = 0; r < ROWS; r++) prefetch(rows.weights + r * pieces + threadIdx.x + THREADS);
    }
    const float my_gain = threadIdx.x < ROWS ? gain[my_row()] : 0;
    wait_for_last_kernel();
    if (!rows.KEEPS_MEMORY_BUSY) let_next_kernel_start();
    if (threadIdx.x == THREADS - 1) prefetch_slice(later, stride, bytes, blockIdx.x);
    const float before = threadIdx.x < ROWS ? x[my_row()] : 0;
    const float y = rows.template times<false>(input);
    if (threadIdx.x < ROWS) hand_on(before + y, my_gain, x, gained, squares);
}

// RMSNorm and SwiGLU. Rows of the gate and of the up projection take turns.
template <int BITS>
__global__ void __launch_bounds__(THREADS, Rows<BITS>::BLOCKS)
gate_and_up(const uint4* weights, const uint4* scales, int pieces, const float4* gained,
            const float* squares, float width, float eps, float* hidden) {
    Rows<BITS> rows(weights, scales, pieces);
    wait_for_last_kernel();
    const float y = rows.template times<true>(gained, squares, width, eps);
    if (threadIdx.x >= ROWS) return;
    const float up = __shfl_xor_sync(ROW_LANES, y, 1);
    if (threadIdx.x % 2 == 0) hidden[my_row() / 2] = __fdividef(y, 1 + __expf(-y)) * up;
}

template <int BITS>
__global__ void __launch_bounds__(THREADS, Rows<BITS>::BLOCKS)
score_tokens(const uint4* weights, const uint4* scales, int pieces, const float4* gained,
             const float* squares, float width, float eps, float* logits) {
    Rows<BITS> rows(weights, scales, pieces);
    wait_for_last_kernel();
    const float y = rows.template times<true>(gained, squares, width, eps);
    if (threadIdx.x < ROWS) logits[my_row()] = y;
}

// One block of 1,024 moves on a position, and writes the best token there unless the prompt has one.
__global__ void __launch_bounds__(1024)
choose(const float* logits, int vocabulary, const int* prompt_length, int* position, int* tokens) {
    __shared__ float of_warp[32];
    __shared__ int chosen;
    wait_for_last_kernel();
    float best = -3e38f;
    int token = 0;
#pragma unroll 16
    for (int i = threadIdx.x; i < vocabulary; i += 1024) {
        const float logit = logits[i];
        if (logit > best) best = logit, token = i;
    }
    const float best_of_warp = warp_max(best);
    if (threadIdx.x % 32 == 0) of_warp[threadIdx.x / 32] = best_of_warp;
    if (threadIdx.x == 0) chosen = vocabulary;
    __syncthreads();
    if (best == warp_max(of_warp[threadIdx.x % 32])) atomicMin(&chosen, token);
    __syncthreads();
    if (threadIdx.x == 0 && ++*position >= *prompt_length) tokens[*position] = chosen;
}
