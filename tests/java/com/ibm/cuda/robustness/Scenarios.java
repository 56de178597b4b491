package com.ibm.cuda.robustness;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaArray;
import com.ibm.cuda.CudaBatch;
import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaEvent;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaJitOptions;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.extensions.Sequence;
import com.ibm.cuda.extensions.Words;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.Queueing;
import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** Short uses of each feature that check their own results, and close all that they create. */
@SuppressWarnings("try")
final class Scenarios {
  /** Together these use every feature. */
  enum Feature {
    DEVICE(Scenarios::device, "cuCtxEnablePeerAccess"),
    COPIES(Scenarios::copies, "cuMemcpyPeer"),
    LARGE_COPIES(Scenarios::largeCopies, "cuEventRecord"),
    PINNED_MEMORY(Scenarios::pinnedMemory, "cuMemcpyHtoDAsync"),
    STREAMS(Scenarios::streams, "cuStreamWaitEvent"),
    FUTURES(Scenarios::futures, "cuEventRecord"),
    MODULES(Scenarios::modules, "cuLinkComplete"),
    COMPILER(Scenarios::compiler, "cuModuleLoadData"),
    LAUNCHES(Scenarios::launches, "cuLaunchKernelEx"),
    BATCHES(
        Scenarios::batches,
        Queueing.isAllowed() ? "cuGraphExecKernelNodeSetParams" : "cuLaunchKernel"),
    GRAPHS(Scenarios::graphs, "cuGraphAddMemsetNode"),
    STREAM_MEMORY(Scenarios::streamMemory, "cuMemAllocFromPoolAsync"),
    ARRAYS(Scenarios::arrays, "cuMemAllocFromPoolAsync"),
    INTEROP(Scenarios::interop, "cuMemsetD32Async");

    @SuppressWarnings("ImmutableEnumChecker") // A method reference has no state.
    final Use use;

    /** A driver function that shows that the scenario has reached its feature. */
    final String witness;

    Feature(Use use, String witness) {
      this.use = use;
      this.witness = witness;
    }
  }

  interface Use {
    void run(Scenarios scenarios) throws Exception;
  }

  interface Fold {
    void launch(CudaGrid grid, CudaBuffer word, int value) throws CudaException;
  }

  private static final int WORDS = 8;
  private static final CudaGrid ONE_THREAD = new CudaGrid(1, 1);

  private final CudaDevice device = Backend.device();
  private final CudaDevice peer = new CudaDevice(1);
  private final Random random = new Random(1);
  private final Deque<AutoCloseable> owned = new ArrayDeque<>();
  private final IntBuffer pinned;

  Scenarios(IntBuffer pinned) {
    this.pinned = pinned;
  }

  /** Closes everything, and returns whether that went without an error. */
  boolean release() throws Exception {
    boolean clean = true;
    while (!owned.isEmpty()) {
      try {
        owned.pop().close();
      } catch (CudaException e) {
        clean = false;
      }
    }
    return clean;
  }

  private void device() throws CudaException {
    assertMentions(device.getName(), "emulator");
    assertEquals(32, device.getAttribute(CudaDevice.ATTRIBUTE_WARP_SIZE));
    assertTrue(device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) >= 90);
    assertTrue(0 < device.getFreeMemory() && device.getFreeMemory() <= device.getTotalMemory());
    assertTrue(device.getGreatestStreamPriority() < device.getLeastStreamPriority());
    device.setLimit(CudaDevice.Limit.STACK_SIZE, 2048);
    assertEquals(2048, device.getLimit(CudaDevice.Limit.STACK_SIZE));
    device.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
    assertEquals(CudaDevice.CacheConfig.PREFER_L1, device.getCacheConfig());
    device.setSharedMemConfig(device.getSharedMemConfig());
    assertTrue(device.canAccessPeer(peer));
    try {
      device.enablePeerAccess(peer);
    } catch (CudaException e) {
      // An earlier run may have failed to disable it.
      if (e.code != CudaError.PeerAccessAlreadyEnabled) {
        throw e;
      }
    }
    words(device).verify();
    device.disablePeerAccess(peer);
  }

  private void copies() throws CudaException {
    Words first = words(device);
    Words second = words(device);
    Words remote = words(peer);
    first.buffer.fillByte((byte) 1, 4L * WORDS);
    first.buffer.fillShort((short) 0x0202, 2);
    first.buffer.fillInt(3, 0);
    Arrays.setAll(first.expected, i -> i == 0 ? 0x02020202 : 0x01010101);
    second.buffer.copyFrom(first.buffer, 0, 4L * WORDS);
    remote.buffer.copyFrom(second.buffer, 0, 4L * WORDS);
    remote.expect(first.expected);
    remote.buffer.copyTo(pinned.clear());
    remote.verify(pinned);
    second.upload(random);
    second.verify();
    second.buffer.copyFrom(pinned.clear());
    second.expect(remote.expected);
    second.verify();
  }

  private void largeCopies() throws CudaException {
    for (int bytes : List.of(300_001, 9_000_001)) {
      byte[] sent = new byte[bytes];
      // The mark differs from run to run, so that what a reused block still holds is wrong.
      byte mark = (byte) System.nanoTime();
      for (int i = 0; i < bytes; i += 1021) {
        sent[i] = (byte) (mark + i);
      }
      byte[] received = new byte[bytes];
      CudaBuffer buffer = own(new CudaBuffer(device, bytes));
      buffer.copyFrom(sent);
      buffer.copyTo(received);
      assertEquals(-1, Arrays.mismatch(sent, received));
    }
  }

  private void pinnedMemory() throws CudaException {
    CudaStream stream = stream();
    Words first = words(device);
    Words second = words(device);
    first.expect(random.ints(WORDS).toArray());
    IntBuffer dropped = Cuda.allocatePinnedHostBuffer(4L * WORDS).asIntBuffer();
    first.buffer.copyFromAsync(dropped.put(first.expected).flip(), stream);
    second.copyAsync(first, stream);
    first.fillAsync(5, stream);
    second.buffer.copyToAsync(pinned.clear(), stream);
    stream.synchronize();
    second.verify(pinned);
    first.verify();

    // A slab of its own, which has to be mapped again each time.
    ByteBuffer released = Cuda.allocatePinnedHostBuffer(2 << 20);
    try {
      first.buffer.copyToAsync(released.limit(4 * WORDS), stream);
      stream.synchronize();
      first.verify(released.flip().asIntBuffer());
    } finally {
      Cuda.releasePinnedHostBuffer(released);
    }
  }

  private void arrays() throws CudaException {
    CudaStream stream = stream();
    int[] values = random.ints(WORDS).toArray();
    CudaArray<int[]> array = own(stream.upload(values));
    CudaArray<int[]> rows = own(stream.upload(new int[][] {values, values}));
    CudaArray<int[]> result = own(stream.allocate(int[].class, WORDS));
    sequence().fold.launch(ONE_THREAD.withStream(stream), array, 1);
    result.asBuffer().copyFrom(rows.slice(WORDS, 2 * WORDS).asBuffer(), 0, 4L * WORDS);
    assertArrayEquals(values, result.toArray());
    values[0] = values[0] * 31 + 1;
    assertArrayEquals(values, array.toArray());
  }

  private void streams() throws CudaException {
    CudaStream first = stream();
    CudaStream second = own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, -1));
    assertEquals(CudaStream.FLAG_NON_BLOCKING, second.getFlags());
    assertEquals(-1, second.getPriority());
    CudaEvent start = own(new CudaEvent(device));
    CudaEvent end = own(new CudaEvent(device));
    AtomicInteger calls = new AtomicInteger();
    start.record(device);
    device.addCallback(calls::incrementAndGet);
    first.addCallback(calls::incrementAndGet);
    end.record(first);
    second.waitFor(end);
    second.synchronize();
    assertEquals(2, calls.get());
    end.synchronize();
    assertTrue(end.elapsedTimeSince(start) >= 0);
    for (int code : List.of(second.query(), end.query())) {
      if (code != CudaError.Success) {
        throw new CudaException(code);
      }
    }
  }

  private void futures() throws Exception {
    CudaStream stream = stream();
    CudaEvent event = own(new CudaEvent(device));
    Words words = words(device);
    for (boolean ofEvent : List.of(false, true)) {
      words.fillAsync(random.nextInt(), stream);
      words.buffer.copyToAsync(pinned.clear(), stream);
      event.record(stream);
      try {
        (ofEvent ? event.whenDone() : stream.whenDone()).get(20, TimeUnit.SECONDS);
      } catch (ExecutionException e) {
        throw assertInstanceOf(CudaException.class, e.getCause());
      }
      words.verify(pinned);
    }
  }

  private void modules() throws CudaException {
    CudaLinker linker = own(new CudaLinker(device, new CudaJitOptions().setErrorLogBufferSize(99)));
    linker.add(CudaJitInputType.PTX, Kernels.bytes("global_views.ptx"), "views");
    CudaModule module = own(new CudaModule(device, linker.complete()));
    CudaKernel weigh = new CudaKernel(module, "weigh");
    weigh.setCacheConfig(CudaDevice.CacheConfig.PREFER_L1);
    weigh.setSharedMemConfig(CudaDevice.SharedMemConfig.DEFAULT_BANK_SIZE);
    assertTrue(weigh.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK) > 0);
    weigh.launch(new CudaGrid(1, 4), 2);
    int[] counter = new int[1];
    module.getGlobal("counter").asBuffer().copyTo(counter);
    assertEquals(7 + 4, counter[0]);
  }

  private void compiler() throws CudaException {
    String source =
        "struct Pair { short a; int b; };"
            + "namespace n { __global__ void add(int *out, Pair p) { *out = p.a + p.b; } }";
    Words words = words(device);
    new CudaKernel(own(CudaModule.compile(device, source)), "n::add")
        .launch(ONE_THREAD, words.buffer, CudaStruct.builder().add((short) 2).add(3).build());
    words.expected[0] = 5;
    words.verify();
  }

  private void launches() throws CudaException {
    Sequence sequence = sequence();
    Words words = words(device);
    sequence.fold.bind(Fold.class).launch(ONE_THREAD, words.buffer, 4);
    sequence.paint.launch(sequence.paint.gridFor(1), words.buffer.atOffset(4), 9, 1);
    words.expected[0] = 4;
    words.expected[1] = 9;
    assertTrue(sequence.fold.getMaxResidentBlocks(1, 0) > 0);
    launchEveryKind(sequence, null, words).forEach(Runnable::run);
    words.verify();
  }

  private void batches() throws CudaException {
    Sequence sequence = sequence();
    CudaStream stream = stream();
    Words words = words(device);
    try (CudaBatch outer = device.batch();
        CudaBatch inner = stream.batch()) {
      // Groups of one length, each waited for, so that a chain is built and then rewritten.
      for (int round = 0; round < 9; round++) {
        sequence.run(random, stream, words, 7);
        stream.synchronize();
      }
      sequence.run(random, null, words, 3);
      launchEveryKind(sequence, stream, words).forEach(Runnable::run);
      words.fillAsync(1, stream);
      sequence.run(random, stream, words, 3);
    }
    words.verify();
  }

  private void graphs() throws CudaException {
    Sequence sequence = sequence();
    CudaStream stream = stream();
    Words words = words(device);
    CudaBuffer copy = words(device).buffer;
    List<Runnable> effects = new ArrayList<>();
    CudaGraph.Recording body =
        () -> {
          words.buffer.copyFromAsync(pinned.clear(), stream);
          words.fillAsync(3, stream);
          effects.addAll(launchEveryKind(sequence, stream, words));
          copy.copyFromAsync(words.buffer, 0, copy.getLength(), stream);
          copy.copyToAsync(pinned.clear(), stream);
        };
    own(stream.record(body)).launch(stream);
    effects.forEach(Runnable::run);
    stream.synchronize();
    words.verify(pinned);
  }

  private void streamMemory() throws CudaException {
    CudaKernel fold = sequence().fold;
    CudaStream first = own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, 0));
    CudaStream second = own(new CudaStream(device, CudaStream.FLAG_NON_BLOCKING, 0));
    CudaBuffer memory = own(first.allocate(4L * WORDS));
    int[] expected = random.ints(WORDS).toArray();
    memory.copyFrom(expected);
    fold.launch(ONE_THREAD.withStream(second), memory, 1);
    fold.launch(ONE_THREAD, memory, 2);
    memory.on(first).atOffset(4).fillInt(3, 1);
    expected[0] = (expected[0] * 31 + 1) * 31 + 2;
    expected[1] = 3;

    CudaGraph.Recording body =
        () -> {
          try (CudaBuffer temporary = own(first.allocate(4))) {
            temporary.copyFrom(new int[] {4});
            memory.atOffset(8).copyFrom(temporary, 0, 4);
          }
        };
    own(first.record(body)).launch(second);
    expected[2] = 4;
    second.close();

    int[] actual = new int[WORDS];
    memory.copyTo(actual);
    assertArrayEquals(expected, actual);
    CudaBuffer remote = own(own(new CudaStream(peer)).allocate(4L * WORDS));
    remote.copyFrom(memory, 0, 4L * WORDS);
    remote.copyTo(pinned.clear());
    assertEquals(IntBuffer.wrap(expected), pinned.clear());
  }

  private void interop() throws CudaException {
    Words words = words(device);
    CudaStream stream = own(CudaStream.wrap(device, stream().getHandle()));
    own(CudaBuffer.wrap(device, words.buffer.getAddress(), 4)).fillIntAsync(6, 1, stream);
    words.expected[0] = 6;
    words.verify();
  }

  private List<Runnable> launchEveryKind(Sequence sequence, CudaStream stream, Words words)
      throws CudaException {
    CudaGrid grid = ONE_THREAD.withStream(stream);
    return List.of(
        sequence.launchAny(random, stream, words, words),
        sequence.launchFold(grid.cooperative(), words, 1),
        sequence.launchRelay(new CudaGrid(2, 1, 4, stream).withCluster(2), words, 2),
        sequence.launchRelay(new CudaGrid(1, 1, 50_000, stream), words, 3));
  }

  private Sequence sequence() throws CudaException {
    return new Sequence(own(Sequence.load(device)));
  }

  private CudaStream stream() throws CudaException {
    return own(new CudaStream(device));
  }

  private Words words(CudaDevice where) throws CudaException {
    return own(new Words(where, WORDS));
  }

  private <T extends AutoCloseable> T own(T resource) {
    owned.push(resource);
    return resource;
  }

  /** Allocates what the constructor takes. */
  static IntBuffer allocatePinned() throws CudaException {
    return Cuda.allocatePinnedHostBuffer(4L * WORDS).asIntBuffer();
  }
}
