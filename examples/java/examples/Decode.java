package examples;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Generates tokens with a small transformer (examples/kernels/decode.cu). With 20 layers a token
 * takes 304 short launches, and then the host reads its 4 bytes to start on the next.
 */
public final class Decode implements AutoCloseable {
  private static final int WARP = 32;
  private static final int BLOCK = 128;

  private final CudaDevice device;
  private final Transformer model;
  private final List<CudaBuffer> buffers = new ArrayList<>();
  private final List<Layer> layers = new ArrayList<>();
  private final CudaKernel embed, norm, multiply, rotate, append, attend, activate, add, argmax;
  private final CudaBuffer embeddings, rotations, finalGain, classifier;
  private final CudaBuffer x, normed, query, key, value, attended, change, gate, up, logits, chosen;

  /** One layer's weights on the device, and its cache of keys and values. */
  private final class Layer {
    final CudaBuffer attentionGain, query, key, value, output, feedForwardGain, gate, up, down;
    final CudaBuffer keys, values;

    Layer(Transformer.Layer weights) throws CudaException {
      attentionGain = upload(weights.attentionGain);
      query = upload(weights.query);
      key = upload(weights.key);
      value = upload(weights.value);
      output = upload(weights.output);
      feedForwardGain = upload(weights.feedForwardGain);
      gate = upload(weights.gate);
      up = upload(weights.up);
      down = upload(weights.down);
      keys = allocate(model.positions * model.width);
      values = allocate(model.positions * model.width);
    }
  }

  /** Copies the model to the device. The module is decode.ptx, loaded on that device. */
  public Decode(CudaDevice device, CudaModule module, Transformer model) throws CudaException {
    this.device = device;
    this.model = model;
    embed = new CudaKernel(module, "embed");
    norm = new CudaKernel(module, "rms_norm");
    multiply = new CudaKernel(module, "multiply");
    rotate = new CudaKernel(module, "rotate");
    append = new CudaKernel(module, "append");
    attend = new CudaKernel(module, "attend");
    activate = new CudaKernel(module, "activate");
    add = new CudaKernel(module, "add");
    argmax = new CudaKernel(module, "argmax");

    for (Transformer.Layer weights : model.layers) {
      layers.add(new Layer(weights));
    }
    embeddings = upload(model.embeddings);
    rotations = upload(model.rotations);
    finalGain = upload(model.finalGain);
    classifier = upload(model.classifier);

    x = allocate(model.width);
    normed = allocate(model.width);
    query = allocate(model.width);
    key = allocate(model.width);
    value = allocate(model.width);
    attended = allocate(model.width);
    change = allocate(model.width);
    gate = allocate(model.hiddenWidth);
    up = allocate(model.hiddenWidth);
    logits = allocate(model.vocabulary);
    chosen = allocate(1);
  }

  /** Takes no arguments. */
  public static void main(String[] args) throws CudaException, IOException {
    Demo demo = new Demo();
    int layers = demo.size(20, 2);
    int[] tokens = new int[demo.size(64, 6)];
    Transformer model = new Transformer(layers, demo.size(8, 2), tokens.length);
    System.out.printf("Decoding %d tokens with %d layers%n", tokens.length, layers);

    try (CudaModule module = demo.load("/decode.ptx");
        Decode decode = new Decode(demo.device, module, model)) {
      demo.time("first run", () -> decode.generate(tokens));
      demo.time("second run", () -> decode.generate(tokens));
    }
    Demo.check("The sequence of tokens", model.mismatch(tokens));
  }

  /** Writes the likeliest token for each of the model's positions to the array. */
  public void generate(int[] tokens) throws CudaException {
    int token = Transformer.FIRST_TOKEN;
    for (int position = 0; position < model.positions; position++) {
      embed.launch(threads(model.width), x, embeddings, token, model.width);
      for (Layer layer : layers) {
        attention(layer, position);
        feedForward(layer);
      }
      norm.launch(threads(model.width), normed, x, finalGain, model.width);
      multiply(logits, classifier, normed, model.vocabulary, model.width);
      argmax.launch(new CudaGrid(1, WARP), chosen, logits, model.vocabulary);
      chosen.copyTo(tokens, position, position + 1);
      token = tokens[position];
    }
  }

  @Override
  public void close() throws CudaException {
    for (CudaBuffer buffer : buffers) {
      buffer.close();
    }
  }

  private void attention(Layer layer, int position) throws CudaException {
    int width = model.width;
    CudaGrid heads =
        new CudaGrid(width / Transformer.HEAD_SIZE, WARP, model.positions * Float.BYTES);
    norm.launch(threads(width), normed, x, layer.attentionGain, width);
    multiply(query, layer.query, normed, width, width);
    multiply(key, layer.key, normed, width, width);
    multiply(value, layer.value, normed, width, width);
    rotate.launch(threads(width / 2), query, key, rotations, position, width);
    append.launch(threads(width), layer.keys, layer.values, key, value, position, width);
    attend.launch(heads, attended, query, layer.keys, layer.values, position, width);
    multiply(change, layer.output, attended, width, width);
    add.launch(threads(width), x, change, width);
  }

  private void feedForward(Layer layer) throws CudaException {
    int width = model.width;
    int hiddenWidth = model.hiddenWidth;
    norm.launch(threads(width), normed, x, layer.feedForwardGain, width);
    multiply(gate, layer.gate, normed, hiddenWidth, width);
    multiply(up, layer.up, normed, hiddenWidth, width);
    activate.launch(threads(hiddenWidth), gate, up, hiddenWidth);
    multiply(change, layer.down, gate, width, hiddenWidth);
    add.launch(threads(width), x, change, width);
  }

  private void multiply(CudaBuffer out, CudaBuffer matrix, CudaBuffer vector, int rows, int columns)
      throws CudaException {
    multiply.launch(threads(rows * WARP), out, matrix, vector, rows, columns);
  }

  /** A grid with at least this many threads. */
  private static CudaGrid threads(int count) {
    return new CudaGrid((count + BLOCK - 1) / BLOCK, BLOCK);
  }

  private CudaBuffer upload(float[] values) throws CudaException {
    CudaBuffer buffer = allocate(values.length);
    buffer.copyFrom(values);
    return buffer;
  }

  private CudaBuffer allocate(int floats) throws CudaException {
    CudaBuffer buffer = new CudaBuffer(device, (long) floats * Float.BYTES);
    buffers.add(buffer);
    return buffer;
  }
}
