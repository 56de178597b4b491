package com.ibm.cuda.extensions;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.support.Kernels;
import java.util.Arrays;
import java.util.Random;

/**
 * Launches the kernels of sequence.cu and does the same sums in Java. A launch that is lost,
 * repeated, moved or given another's arguments changes the result.
 */
public final class Sequence {
  public final CudaKernel fold;
  public final CudaKernel paint;
  private final CudaKernel mix;
  private final CudaKernel stamp;
  private final CudaKernel relay;

  /** Looks the kernels up in a module made from sequence.ptx. */
  public Sequence(CudaModule module) throws CudaException {
    fold = new CudaKernel(module, "fold");
    paint = new CudaKernel(module, "paint");
    mix = new CudaKernel(module, "mix");
    stamp = new CudaKernel(module, "stamp");
    relay = new CudaKernel(module, "relay");
  }

  /** Loads a new module for the constructor. */
  public static CudaModule load(CudaDevice device) throws CudaException {
    return Kernels.load(device, "sequence");
  }

  /** Folds 1, 2, 3 and so on into the first word, in one launch each. */
  public void fold(CudaStream stream, Words words, int launches) throws CudaException {
    for (int value = 1; value <= launches; value++) {
      launchFold(new CudaGrid(1, 1, stream), words, value).run();
    }
  }

  /** Makes random launches on some words. */
  public void run(Random random, CudaStream stream, Words words, int launches)
      throws CudaException {
    for (int i = 0; i < launches; i++) {
      launchAny(random, stream, words, words).run();
    }
  }

  /** Launches {@code fold}, and returns what updates the expected words each time that runs. */
  public Runnable launchFold(CudaGrid grid, Words words, int value) throws CudaException {
    fold.launch(grid, words.buffer, value);
    return () -> words.expected[0] = words.expected[0] * 31 + value;
  }

  /** Like {@link #launchFold}, with a random kernel, grid and arguments. */
  public Runnable launchAny(Random random, CudaStream stream, Words target, Words source)
      throws CudaException {
    int blocks = 1 + random.nextInt(3);
    int threads = 1 + random.nextInt(4);
    CudaGrid grid = new CudaGrid(blocks, threads, stream);
    int[] words = target.expected;
    int salt = random.nextInt();
    switch (random.nextInt(4)) {
      case 0:
        return launchFold(new CudaGrid(1, 1, stream), target, salt);
      case 1:
        mix.launch(grid, new Parameters(target.buffer, source.buffer, salt, words.length));
        return () -> Arrays.setAll(words, i -> words[i] * 31 + source.expected[i] + salt);
      case 2:
        long large = random.nextLong();
        stamp.launch(grid, (short) salt, target.buffer, words.length, large);
        int sum = (short) salt + (int) (large >>> 20) + blocks * 1000 + threads;
        return () -> Arrays.setAll(words, i -> words[i] * 33 + sum);
      default:
        int shared = Integer.BYTES << random.nextInt(10);
        return launchRelay(new CudaGrid(blocks, threads, shared, stream), target, salt);
    }
  }

  /** Like {@link #launchFold}, for the kernel that uses the grid's dynamic shared memory. */
  public Runnable launchRelay(CudaGrid grid, Words target, int salt) throws CudaException {
    int[] words = target.expected;
    relay.launch(grid, target.buffer, salt, words.length, grid.sharedMemBytes);
    return () -> Arrays.setAll(words, i -> words[i] * 37 + salt);
  }
}
