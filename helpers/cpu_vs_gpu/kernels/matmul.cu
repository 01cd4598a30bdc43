// c = a @ b in float32, on the ordinary arithmetic lanes. a is m x k, b is k x n, both row by row.
//
// A block makes a ROWS x COLUMNS tile of c, walking along k in slices DEPTH deep. Each thread keeps
// MY_ROWS x MY_COLUMNS sums in registers, so a number read from shared memory feeds many products.
//
// A small c has too few sums to keep a GPU busy, so k is shared out too. Within a block, TEAMS teams
// of threads take turns along it. And row y of the grid takes only the y-th `span` of it, and makes
// a c of its own, which `add_parts` adds to the others.

template <int N>
struct alignas(4 * N) Floats {
    float at[N];
};

// WIDTH floats move in one global load: 4 where every row starts on a 16-byte boundary, or else 1.
// An SM must have registers for BLOCKS blocks.
template <int ROWS, int COLUMNS, int DEPTH, int MY_ROWS, int MY_COLUMNS, int TEAMS, int WIDTH,
          int BLOCKS>
__global__ void __launch_bounds__(ROWS / MY_ROWS * COLUMNS / MY_COLUMNS * TEAMS, BLOCKS)
matmul(const float* __restrict__ a, const float* __restrict__ b, float* __restrict__ c,
       long long rows, long long columns, long long length, long long span) {
    constexpr int DOWN = ROWS / MY_ROWS, ACROSS = COLUMNS / MY_COLUMNS;  // a team's threads
    constexpr int THREADS = DOWN * ACROSS * TEAMS, STEPS = DEPTH / TEAMS;
    constexpr int A_LOADS = ROWS * DEPTH / WIDTH / THREADS;
    constexpr int B_LOADS = COLUMNS * DEPTH / WIDTH / THREADS;
    static_assert(STEPS % 2 == 0 && THREADS * WIDTH % DEPTH == 0 && THREADS * WIDTH % COLUMNS == 0,
                  "the threads must share a slice evenly");
    using Load = Floats<WIDTH>;
    using Four = Floats<4>;

    // Two slices of each: one is filled while the other is used. a's is transposed, so that a
    // thread reads four rows at once, and padded against bank conflicts.
    __shared__ union alignas(16) {
        struct {
            float a[2][DEPTH][ROWS + 4], b[2][DEPTH][COLUMNS];
        } slice;
        float sums[TEAMS][4 * DOWN][COLUMNS];
    } shared;

    const int m = rows, n = columns, k = length;
    const unsigned tiles_across = (n + COLUMNS - 1) / COLUMNS;
    const int top = blockIdx.x / tiles_across * ROWS, left = blockIdx.x % tiles_across * COLUMNS;
    const int first = blockIdx.y * span, my_span = min((int)span, k - first);
    a += (long long)top * k + first;
    b += (long long)first * n + left;

    // What this thread fetches of each slice. Past an edge it fetches the edge again, and those
    // sums are never stored, so the main loop has no bounds checks.
    constexpr int B_STEP = DEPTH / B_LOADS;
    const int a_row = threadIdx.x * WIDTH / DEPTH * A_LOADS, a_depth = threadIdx.x * WIDTH % DEPTH;
    const int b_depth = threadIdx.x * WIDTH / COLUMNS, b_column = threadIdx.x * WIDTH % COLUMNS;
    unsigned a_offset[A_LOADS], b_offset[B_LOADS];
#pragma unroll
    for (int i = 0; i < A_LOADS; i++) a_offset[i] = min(a_row + i, m - top - 1) * k + a_depth;
#pragma unroll
    for (int i = 0; i < B_LOADS; i++)
        b_offset[i] = (b_depth + i * B_STEP) * n + min(b_column, n - left - WIDTH);

    Load a_next[A_LOADS], b_next[B_LOADS];
    auto fetch = [&](int depth) {
        const bool whole = depth == DEPTH;
#pragma unroll
        for (int i = 0; i < A_LOADS; i++)
            a_next[i] = whole || a_depth < depth ? *(const Load*)(a + a_offset[i]) : Load{};
#pragma unroll
        for (int i = 0; i < B_LOADS; i++)
            b_next[i] =
                whole || b_depth + i * B_STEP < depth ? *(const Load*)(b + b_offset[i]) : Load{};
        a += depth;
        b += (long long)depth * n;
    };
    auto share = [&](int side) {
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
#pragma unroll
            for (int i = 0; i < A_LOADS; i++)
                shared.slice.a[side][a_depth + j][a_row + i] = a_next[i].at[j];
#pragma unroll
        for (int i = 0; i < B_LOADS; i++)
            *(Load*)&shared.slice.b[side][b_depth + i * B_STEP][b_column] = b_next[i];
    };

    // A thread's sums are patches of 4 x 4, spread over the tile. Neighbouring lanes share a row
    // or a column, which lets shared memory serve them together.
    const int team = TEAMS > 1 ? threadIdx.x / (DOWN * ACROSS) : 0;
    const int row = (threadIdx.x / (2 * ACROSS) * 2 + threadIdx.x % 2) % DOWN * 4;
    const int column = threadIdx.x / 2 % ACROSS * 4;

    Four a_part[2][MY_ROWS / 4], b_part[2][MY_COLUMNS / 4];
    auto read = [&](int side, int step) {
        const int depth = step * TEAMS + team;
#pragma unroll
        for (int i = 0; i < MY_ROWS / 4; i++)
            a_part[step % 2][i] = *(const Four*)&shared.slice.a[side][depth][row + 4 * DOWN * i];
#pragma unroll
        for (int j = 0; j < MY_COLUMNS / 4; j++)
            b_part[step % 2][j] =
                *(const Four*)&shared.slice.b[side][depth][column + 4 * ACROSS * j];
    };

    float sum[MY_ROWS][MY_COLUMNS] = {};
    auto multiply = [&](int step) {
        const Four *x = a_part[step % 2], *y = b_part[step % 2];
#pragma unroll
        for (int j = 0; j < MY_COLUMNS; j++)
#pragma unroll
            for (int turn = 0; turn < MY_ROWS; turn++) {
                // To and fro, so that each product reuses an operand of the one before.
                const int i = j % 2 ? MY_ROWS - 1 - turn : turn;
                sum[i][j] += x[i / 4].at[i % 4] * y[j / 4].at[j % 4];
            }
    };

    // The short slice, if there is one, comes first.
    int slices = (my_span + DEPTH - 1) / DEPTH, side = 0;
    fetch(my_span - (slices - 1) * DEPTH);
    share(side);
    if (slices > 1) fetch(DEPTH);
    __syncthreads();
    read(side, 0);
    while (--slices) {
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step == STEPS - 1) {
                share(side ^= 1);
                if (slices > 1) fetch(DEPTH);  // here, the loads have a whole slice to arrive
                __syncthreads();
            }
            read(side, (step + 1) % STEPS);  // a step ahead, so that no product waits for it
            multiply(step);
        }
    }
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
        if (step < STEPS - 1) read(side, step + 1);
        multiply(step);
    }

    // The sums leave through shared memory, a band of rows at a time. There the teams' sums are
    // added, and neighbouring threads get neighbouring columns, so that the stores are coalesced.
    constexpr int BAND = 4 * DOWN, AT_ONCE = THREADS * WIDTH / COLUMNS;
    c += ((long long)blockIdx.y * m + top + b_depth) * n + left + b_column;
#pragma unroll
    for (int band = 0; band < MY_ROWS / 4; band++) {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < 4; i++)
#pragma unroll
            for (int j = 0; j < MY_COLUMNS; j++)
                shared.sums[team][row + i][column + j / 4 * 4 * ACROSS + j % 4] =
                    sum[4 * band + i][j];
        __syncthreads();
#pragma unroll
        for (int y = 0; y < BAND; y += AT_ONCE) {
            if (AT_ONCE > BAND && b_depth >= BAND) break;
            Load total = *(const Load*)&shared.sums[0][y + b_depth][b_column];
#pragma unroll
            for (int other = 1; other < TEAMS; other++)
#pragma unroll
                for (int w = 0; w < WIDTH; w++)
                    total.at[w] += shared.sums[other][y + b_depth][b_column + w];
            if (band * BAND + y + b_depth < m - top && b_column < n - left)
                *(Load*)(c + (long long)(band * BAND + y) * n) = total;
        }
    }
}

// c = the sum of `count` parts, always in the same order. A block's rows of threads share the parts.
__global__ void add_parts(const float* __restrict__ parts, float* __restrict__ c, long long size,
                          long long count) {
    __shared__ float of_thread[256];
    const long long i = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    float sum = 0;
    if (i < size) {
#pragma unroll 8
        for (int part = threadIdx.y; part < (int)count; part += blockDim.y)
            sum += parts[part * size + i];
    }
    of_thread[threadIdx.y * blockDim.x + threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y || i >= size) return;
    for (int y = 1; y < blockDim.y; y++) sum += of_thread[y * blockDim.x + threadIdx.x];
    c[i] = sum;
}
