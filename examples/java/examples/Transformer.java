package examples;

import java.util.Arrays;
import java.util.SplittableRandom;

/** The model that {@link Decode} runs: seeded random weights, and the same steps on the CPU. */
public final class Transformer {
  /** The same as in decode.cu. */
  static final int HEAD_SIZE = 32;

  static final int FIRST_TOKEN = 1;

  /** Logits this close count as equal, since the device adds in another order than the CPU. */
  private static final float TOLERANCE = 1e-3f;

  final int width;
  final int hiddenWidth;
  final int vocabulary;
  final int positions;
  final Layer[] layers;
  final float[] embeddings;
  final float[] finalGain;
  final float[] classifier;

  /** For each position, a cosine and a sine for each pair of a head's elements. */
  final float[] rotations;

  private final SplittableRandom random = new SplittableRandom(1);

  /** The weights of one layer. Matrices are stored by rows. */
  final class Layer {
    final float[] attentionGain = uniform(width, 0.5, 1.5);
    final float[] query = matrix(width, width);
    final float[] key = matrix(width, width);
    final float[] value = matrix(width, width);
    final float[] output = matrix(width, width);
    final float[] feedForwardGain = uniform(width, 0.5, 1.5);
    final float[] gate = matrix(hiddenWidth, width);
    final float[] up = matrix(hiddenWidth, width);
    final float[] down = matrix(width, hiddenWidth);
  }

  /** Makes a model that decodes the given number of positions. */
  public Transformer(int layerCount, int heads, int positions) {
    this.positions = positions;
    width = heads * HEAD_SIZE;
    hiddenWidth = 2 * width;
    vocabulary = 4 * width;
    layers = new Layer[layerCount];
    Arrays.setAll(layers, i -> new Layer());
    embeddings = uniform(vocabulary * width, -2, 2);
    finalGain = uniform(width, 0.5, 1.5);
    classifier = matrix(vocabulary, width);
    rotations = new float[positions * HEAD_SIZE];
    for (int position = 0; position < positions; position++) {
      for (int i = 0; i < HEAD_SIZE; i += 2) {
        double angle = position * Math.pow(10_000, (double) -i / HEAD_SIZE);
        rotations[position * HEAD_SIZE + i] = (float) Math.cos(angle);
        rotations[position * HEAD_SIZE + i + 1] = (float) Math.sin(angle);
      }
    }
  }

  /** The index of the first token that is not the likeliest after those before it, or -1. */
  public int mismatch(int[] tokens) {
    float[][][] keys = new float[layers.length][positions][];
    float[][][] values = new float[layers.length][positions][];
    int token = FIRST_TOKEN;
    for (int position = 0; position < positions; position++) {
      float[] x = Arrays.copyOfRange(embeddings, token * width, (token + 1) * width);
      for (int i = 0; i < layers.length; i++) {
        Layer layer = layers[i];
        float[] normed = norm(x, layer.attentionGain);
        float[] query = rotate(multiply(layer.query, normed), position);
        keys[i][position] = rotate(multiply(layer.key, normed), position);
        values[i][position] = multiply(layer.value, normed);
        add(x, multiply(layer.output, attend(query, keys[i], values[i], position)));
        normed = norm(x, layer.feedForwardGain);
        float[] hidden = activate(multiply(layer.gate, normed), multiply(layer.up, normed));
        add(x, multiply(layer.down, hidden));
      }
      float[] logits = multiply(classifier, norm(x, finalGain));
      token = tokens[position];
      for (float logit : logits) {
        if (token < 0 || token >= vocabulary || logit > logits[token] + TOLERANCE) {
          return position;
        }
      }
    }
    return -1;
  }

  /** A matrix whose products are about as large as the vectors that it multiplies. */
  private float[] matrix(int rows, int columns) {
    double limit = Math.sqrt(3.0 / columns);
    return uniform(rows * columns, -limit, limit);
  }

  private float[] uniform(int count, double from, double to) {
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      values[i] = (float) random.nextDouble(from, to);
    }
    return values;
  }

  private float[] norm(float[] x, float[] gain) {
    float scale = (float) (1 / Math.sqrt(dot(x, 0, x, 0, width) / width + 1e-5));
    float[] out = new float[width];
    for (int i = 0; i < width; i++) {
      out[i] = x[i] * scale * gain[i];
    }
    return out;
  }

  private float[] rotate(float[] x, int position) {
    float[] out = new float[width];
    for (int i = 0; i < width; i += 2) {
      float cosine = rotations[position * HEAD_SIZE + i % HEAD_SIZE];
      float sine = rotations[position * HEAD_SIZE + i % HEAD_SIZE + 1];
      out[i] = x[i] * cosine - x[i + 1] * sine;
      out[i + 1] = x[i] * sine + x[i + 1] * cosine;
    }
    return out;
  }

  private float[] attend(float[] query, float[][] keys, float[][] values, int position) {
    float[] out = new float[width];
    for (int head = 0; head < width; head += HEAD_SIZE) {
      double[] weights = new double[position + 1];
      for (int t = 0; t <= position; t++) {
        weights[t] = Math.exp(dot(query, head, keys[t], head, HEAD_SIZE) / Math.sqrt(HEAD_SIZE));
      }
      double total = Arrays.stream(weights).sum();
      for (int t = 0; t <= position; t++) {
        for (int i = head; i < head + HEAD_SIZE; i++) {
          out[i] += (float) (weights[t] / total) * values[t][i];
        }
      }
    }
    return out;
  }

  private static float[] multiply(float[] matrix, float[] x) {
    float[] out = new float[matrix.length / x.length];
    for (int row = 0; row < out.length; row++) {
      out[row] = dot(matrix, row * x.length, x, 0, x.length);
    }
    return out;
  }

  private static float[] activate(float[] gate, float[] up) {
    float[] out = new float[gate.length];
    for (int i = 0; i < out.length; i++) {
      out[i] = (float) (gate[i] / (1 + Math.exp(-gate[i])) * up[i]);
    }
    return out;
  }

  private static void add(float[] x, float[] y) {
    for (int i = 0; i < x.length; i++) {
      x[i] += y[i];
    }
  }

  private static float dot(float[] a, int fromA, float[] b, int fromB, int count) {
    float sum = 0;
    for (int i = 0; i < count; i++) {
      sum += a[fromA + i] * b[fromB + i];
    }
    return sum;
  }
}
