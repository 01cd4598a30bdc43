// y = weights @ x, for weights of 8 or 4 bits with a scale per 128. Each weight is read once, so the
// aim is to unpack them as fast as memory delivers them: two instructions a weight.
#include <cuda_fp16.h>

// The scales of a few rows lie together, so one load fetches them.
constexpr int ROWS_TOGETHER = 4;

template <int ROWS>
struct alignas(2 * ROWS) Scales {
    __half of_row[ROWS];
};

// A TEAM of threads makes ROWS outputs, so that its work on x serves that many rows. Short rows get
// small teams, several to a block. A code is a weight over its scale, plus ZERO.
// Without a stated number of blocks, the compiler saves registers by putting off half of the loads.
template <int BITS, int ROWS, int TEAM, int THREADS>
__global__ void __launch_bounds__(THREADS, THREADS == 128 ? 7 : 2)
matvec(const uint4* __restrict__ codes, const __half* __restrict__ scales,
       const uint4* __restrict__ x, __half* __restrict__ y, int rows, int columns) {
    constexpr int PER_PIECE = 128 / BITS, PER_WORD = 32 / BITS, PER_HALF = 16 / BITS;
    constexpr unsigned MASK = (1 << BITS) - 1;
    constexpr float ZERO = 1 << (BITS - 1);
    const unsigned pieces = (columns + 127u) / 128 * BITS;  // a row's loads of 16 bytes
    const int member = threadIdx.x % TEAM, team = THREADS > TEAM ? threadIdx.x / TEAM : 0;
    const long long top = (blockIdx.x * (THREADS / TEAM) + team) * ROWS;
    codes += top * pieces;  // `quantize` pads the last team's rows
    scales += top / ROWS_TOGETHER * ROWS_TOGETHER * (pieces / BITS) + top % ROWS_TOGETHER;

    float total[ROWS] = {};
    for (unsigned piece = top < rows ? member : pieces; piece < pieces; piece += TEAM) {
        uint4 packed[ROWS];
        const auto scale = *(const Scales<ROWS>*)(scales + piece / BITS * ROWS_TOGETHER);
#pragma unroll
        for (int r = 0; r < ROWS; r++) packed[r] = codes[r * pieces + piece];

        // A code is never converted. Masked where it lies and read as a float, it is the subnormal
        // number code * 2^(shift - 149). So x takes the opposite factor, as far as floats reach.
        float lifted[PER_PIECE], sum_of_x = 0;
#pragma unroll
        for (int i = 0; i < PER_PIECE; i += 8) {
            const int column = piece * PER_PIECE + i;
            const uint4 eight = column < columns ? x[column / 8] : uint4{};
#pragma unroll
            for (int j = 0; j < 8; j++) {
                const float value = __half2float(((const __half*)&eight)[j]);
                lifted[i + j] = value * (0x1p110f / (1 << j % PER_HALF * BITS));
                sum_of_x += value;
            }
        }

#pragma unroll
        for (int r = 0; r < ROWS; r++) {
            const unsigned words[4] = {packed[r].x, packed[r].y, packed[r].z, packed[r].w};
            float sum = 0;
#pragma unroll
            for (int i = 0; i < PER_PIECE; i++) {
                const unsigned half_word = words[i / PER_WORD] >> i % PER_WORD / PER_HALF * 16;
                const float code = __uint_as_float(half_word & MASK << i % PER_HALF * BITS);
                sum = __fmaf_ieee_rn(code, lifted[i], sum);  // a plain one may flush subnormals
            }
            total[r] += __half2float(scale.of_row[r]) * (sum * 0x1p39f - ZERO * sum_of_x);
        }
    }

    constexpr int LANES = TEAM < 32 ? TEAM : 32, WARPS = TEAM / LANES;  // of a team
    __shared__ float of_warp[THREADS / TEAM][ROWS][WARPS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
        for (int gap = LANES / 2; gap; gap /= 2) total[r] += __shfl_xor_sync(~0u, total[r], gap);
        if (member % LANES == 0) of_warp[team][r][member / LANES] = total[r];
    }
    __syncthreads();
    if (member < ROWS && top + member < rows) {
        float sum = 0;
        for (int warp = 0; warp < WARPS; warp++) sum += of_warp[team][member][warp];
        y[top + member] = __float2half(sum);
    }
}
