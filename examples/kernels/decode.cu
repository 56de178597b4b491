// The steps of a transformer that decodes one token at a time. Matrices are stored by rows.
const int WARP = 32;
const int HEAD_SIZE = 32;
const unsigned ALL_LANES = 0xffffffff;

static __device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Gives every thread of the warp the sum of all their values.
static __device__ float warp_sum(float value) {
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(ALL_LANES, value, distance);
  }
  return value;
}

extern "C" __global__ void embed(float *x, const float *embeddings, int token, int width) {
  int i = thread_index();
  if (i < width) x[i] = embeddings[token * width + i];
}

// Root-mean-square norm, with a thread for each element. Each warp works out the sum for itself.
extern "C" __global__ void rms_norm(float *out, const float *x, const float *gain, int width) {
  float squares = 0;
  for (int j = threadIdx.x % WARP; j < width; j += WARP) squares += x[j] * x[j];
  float scale = rsqrtf(warp_sum(squares) / width + 1e-5f);
  int i = thread_index();
  if (i < width) out[i] = x[i] * scale * gain[i];
}

// The product of a matrix and a vector, with a warp for each row.
extern "C" __global__ void multiply(float *out, const float *matrix, const float *x, int rows,
                                    int columns) {
  int row = thread_index() / WARP;
  if (row >= rows) return;

  float sum = 0;
  for (int j = threadIdx.x % WARP; j < columns; j += WARP) sum += matrix[row * columns + j] * x[j];
  sum = warp_sum(sum);
  if (threadIdx.x % WARP == 0) out[row] = sum;
}

static __device__ void rotate_pair(float *pair, float cosine, float sine) {
  float a = pair[0], b = pair[1];
  pair[0] = a * cosine - b * sine;
  pair[1] = a * sine + b * cosine;
}

// Rotary embedding. For each position, `rotations` has a cosine and a sine for each pair of a head.
extern "C" __global__ void rotate(float *query, float *key, const float *rotations, int position,
                                  int width) {
  int i = 2 * thread_index();
  if (i >= width) return;

  const float *rotation = rotations + position * HEAD_SIZE + i % HEAD_SIZE;
  rotate_pair(query + i, rotation[0], rotation[1]);
  rotate_pair(key + i, rotation[0], rotation[1]);
}

// Stores this position's key and value in a layer's cache.
extern "C" __global__ void append(float *keys, float *values, const float *key, const float *value,
                                  int position, int width) {
  int i = thread_index();
  if (i >= width) return;

  keys[position * width + i] = key[i];
  values[position * width + i] = value[i];
}

// Attention over positions 0 to `position`, with a block of one warp for each head and a float of
// dynamic shared memory for each position.
extern "C" __global__ void attend(float *out, const float *query, const float *keys,
                                  const float *values, int position, int width) {
  extern __shared__ float scores[];
  int head = blockIdx.x * HEAD_SIZE;
  for (int t = threadIdx.x; t <= position; t += WARP) {
    float dot = 0;
    for (int j = head; j < head + HEAD_SIZE; j++) dot += query[j] * keys[t * width + j];
    scores[t] = dot * rsqrtf(HEAD_SIZE);
  }
  __syncthreads();

  float highest = scores[0];
  for (int t = 1; t <= position; t++) highest = fmaxf(highest, scores[t]);
  int i = head + threadIdx.x;
  float total = 0, sum = 0;
  for (int t = 0; t <= position; t++) {
    float weight = expf(scores[t] - highest);
    total += weight;
    sum += weight * values[t * width + i];
  }
  out[i] = sum / total;
}

// The SwiGLU activation, in place.
extern "C" __global__ void activate(float *gate, const float *up, int count) {
  int i = thread_index();
  if (i < count) gate[i] = gate[i] / (1 + expf(-gate[i])) * up[i];
}

extern "C" __global__ void add(float *x, const float *y, int count) {
  int i = thread_index();
  if (i < count) x[i] += y[i];
}

// The index of the highest value, found by one warp.
extern "C" __global__ void argmax(int *out, const float *values, int count) {
  int best = 0;
  for (int i = threadIdx.x; i < count; i += WARP) {
    if (values[i] > values[best]) best = i;
  }
  for (int distance = WARP / 2; distance > 0; distance /= 2) {
    int other = __shfl_xor_sync(ALL_LANES, best, distance);
    if (values[other] > values[best]) best = other;
  }
  if (threadIdx.x == 0) *out = best;
}
