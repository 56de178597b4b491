package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which arguments a parameter accepts and what then arrives, against a model of the rules. */
class LaunchTableTest extends DeviceTest {
  private static final List<String> TYPES =
      List.of(
          "u8", "s8", "u16", "s16", "u32", "s32", "u64", "s64", "b16", "b32", "b64", "f32", "f64",
          "b8[1]", "b8[2]", "b8[3]", "b8[4]", "b8[8]", "b8[12]", "b8[16]");
  private static final int MAX_PARAMETERS = 70;

  private final Map<CudaBuffer, Long> addresses = new HashMap<>();
  private final List<Object> arguments =
      new ArrayList<>(
          Arrays.asList(
              null,
              true,
              false,
              (byte) 0,
              (byte) -128,
              (byte) 127,
              (short) -129,
              (short) 255,
              Short.MIN_VALUE,
              'a',
              '\u8000',
              '\uffff',
              0,
              1,
              -1,
              256,
              65535,
              65536,
              -32769,
              Integer.MIN_VALUE,
              Integer.MAX_VALUE,
              0L,
              0xffffffL,
              0x1000000L,
              -0x800000L,
              -0x800001L,
              0xffffffffL,
              0x100000000L,
              Integer.MIN_VALUE - 1L,
              Long.MIN_VALUE,
              Long.MAX_VALUE,
              0f,
              -2.5f,
              Float.intBitsToFloat(0x7fc01234),
              0d,
              2.5,
              -0.1));
  private CudaBuffer out;

  @BeforeEach
  void learnTheAddressesOfABufferAndAView() throws CudaException {
    out = buffer(MAX_PARAMETERS * Ptx.ECHO_SLOT);
    CudaBuffer buffer = buffer(100);
    CudaBuffer view = buffer.atOffset(33);
    new CudaKernel(load(List.of(List.of("u64"))), "echo0").launch(ONE_THREAD, out, buffer);
    long[] address = new long[1];
    out.copyTo(address);
    assertNotEquals(0, address[0]);
    addresses.put(buffer, address[0]);
    addresses.put(view, address[0] + 33);
    arguments.addAll(List.of(buffer, view));
  }

  @Test
  void everyArgumentAgainstEveryParameter() throws CudaException {
    CudaModule module = load(TYPES.stream().map(List::of).collect(Collectors.toList()));
    for (int k = 0; k < TYPES.size(); k++) {
      CudaKernel kernel = new CudaKernel(module, "echo" + k);
      for (Object argument : arguments) {
        assertFollowsTheModel(kernel, List.of(TYPES.get(k)), Collections.singletonList(argument));
      }
    }
  }

  @ParameterizedTest(name = "seed {0}")
  @ValueSource(longs = {1, 2, 3})
  void randomArgumentListsFollowTheModel(long seed) throws CudaException {
    Random random = new Random(seed);
    List<String> narrow =
        TYPES.stream().filter(type -> Ptx.sizeOf(type) <= Long.BYTES).collect(Collectors.toList());
    List<List<String>> signatures = new ArrayList<>();
    for (int count : new int[] {0, 2, 3, 7, 15, 16, 33, 63, MAX_PARAMETERS}) {
      signatures.add(
          Stream.generate(() -> pick(narrow, random)).limit(count).collect(Collectors.toList()));
    }
    CudaModule module = load(signatures);
    for (int k = 0; k < signatures.size(); k++) {
      List<String> types = signatures.get(k);
      CudaKernel kernel = new CudaKernel(module, "echo" + k);
      for (int round = 0; round < 20; round++) {
        List<Object> given = new ArrayList<>();
        types.forEach(type -> given.add(acceptedArgument(type, random)));
        int change = random.nextInt(8);
        if (change == 0) {
          given.add(pick(arguments, random));
        } else if (change == 1 && !given.isEmpty()) {
          given.remove(given.size() - 1);
        } else if (change < 4 && !given.isEmpty()) {
          given.set(random.nextInt(given.size()), pick(arguments, random));
        }
        assertFollowsTheModel(kernel, types, given);
      }
    }
  }

  private Object acceptedArgument(String type, Random random) {
    while (true) {
      Object argument =
          random.nextInt(3) == 0
              ? (Object) (random.nextLong() >> random.nextInt(64))
              : pick(arguments, random);
      if (expectedBits(type, argument).isPresent()) {
        return argument;
      }
    }
  }

  private static <T> T pick(List<T> items, Random random) {
    return items.get(random.nextInt(items.size()));
  }

  private CudaModule load(List<List<String>> signatures) throws CudaException {
    return own(new CudaModule(device, Ptx.echoes(signatures)));
  }

  private void assertFollowsTheModel(CudaKernel kernel, List<String> types, List<Object> given)
      throws CudaException {
    String what = given + " for " + types;
    boolean accepted =
        given.size() == types.size()
            && IntStream.range(0, types.size())
                .allMatch(i -> expectedBits(types.get(i), given.get(i)).isPresent());
    byte[] expected = new byte[(int) out.getLength()];
    for (int i = 0; accepted && i < types.size(); i++) {
      long bits = expectedBits(types.get(i), given.get(i)).orElseThrow();
      for (int at = 0; at < Ptx.sizeOf(types.get(i)); at++) {
        expected[i * Ptx.ECHO_SLOT + at] = (byte) (bits >> (8 * at));
      }
    }
    Object[] all = Stream.concat(Stream.of(out), given.stream()).toArray();
    for (Executable launch :
        List.<Executable>of(
            () -> kernel.launch(ONE_THREAD, all),
            () -> kernel.launch(ONE_THREAD, new Parameters(all)))) {
      out.fillByte((byte) 0, out.getLength());
      if (accepted) {
        assertAll(what, launch);
      } else {
        assertMentions(assertThrowsExactly(IllegalArgumentException.class, launch, what), "echo");
      }
      assertArrayEquals(expected, bytesOf(out), what);
    }
  }

  /** Returns the bits that a parameter receives, or nothing if the launch must be refused. */
  private Optional<Long> expectedBits(String type, Object argument) {
    int size = Ptx.sizeOf(type);
    boolean floating = type.startsWith("f");
    boolean takesFloating = floating || type.startsWith("b");
    if (argument instanceof Float) {
      return onlyIf(
          takesFloating && size == Float.BYTES, Float.floatToRawIntBits((Float) argument));
    }
    if (argument instanceof Double) {
      return onlyIf(
          takesFloating && size == Double.BYTES, Double.doubleToRawLongBits((Double) argument));
    }
    if (argument instanceof CudaBuffer) {
      return onlyIf(!floating && size == Long.BYTES, addresses.get(argument));
    }
    long value = integerValue(argument);
    boolean holds =
        size == Long.BYTES
            || (size < Long.BYTES && -(1L << (8 * size - 1)) <= value && value < 1L << (8 * size));
    return onlyIf(floating ? value == 0 : holds, value);
  }

  private static Optional<Long> onlyIf(boolean accepted, long bits) {
    return accepted ? Optional.of(bits) : Optional.empty();
  }

  private static long integerValue(Object argument) {
    if (argument instanceof Character) {
      return (Character) argument;
    }
    if (argument instanceof Number) {
      return ((Number) argument).longValue();
    }
    return Objects.equals(argument, true) ? 1 : 0;
  }
}
