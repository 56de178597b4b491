package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaKernel.Parameters;
import com.ibm.cuda.CudaStream;
import com.ibm.cuda.CudaStruct;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Structs by value, from the builder. */
class StructTest extends EchoTest {
  @Test
  void laysOutEveryKindOfFieldByCsRules() throws CudaException {
    for (int round = 0; round < 20; round++) {
      Object[] fields = {
        (byte) random.nextInt(),
        random.nextGaussian(),
        (short) random.nextInt(),
        random.nextInt(),
        random.nextBoolean(),
        random.nextLong(),
        (char) random.nextInt(),
        -random.nextFloat(),
        round % 2 == 0 ? pointer : null,
        (byte) random.nextInt()
      };
      echo("echoMixed", (byte) -3, struct(fields), (short) -4);
      fields[8] = round % 2 == 0 ? 77 : -1;
      assertEchoed(
          Stream.of(List.of(-3), List.of(fields), List.of(-4)).flatMap(List::stream).toArray());
    }
  }

  @Test
  void aNestedStructKeepsItsAlignmentAndPadding() throws CudaException {
    echo(
        "echoOuter",
        struct((byte) 1, struct(2.5, (byte) -3), (byte) 4, struct(5.5f, 6), (short) -7));
    assertEchoed(1, 2.5, -3, 4, 5.5f, 6, -7);
  }

  @Test
  void takesFixedArraysOfEachType() throws CudaException {
    echo(
        "echoArrays",
        struct(
            new byte[] {1, -2, 3},
            new short[] {4, -5, 6},
            new int[] {7, -8},
            new boolean[] {true},
            new long[] {1L << 40, -10},
            new char[] {0xFFFE},
            new float[] {1.5f, -0f},
            new double[] {1e300, -2.5}));
    assertEchoed(1, -2, 3, 4, -5, 6, 7, -8, true, 1L << 40, -10, 0xFFFE, 1.5f, -0f, 1e300, -2.5);
  }

  @Test
  void takesOverAlignedTypesAloneAndNested() throws CudaException {
    echo("echoFloat4", 9, float4(1, 2, 3, 4));
    assertEchoed(9, 1f, 2f, 3f, 4f);
    echo("echoParticle", struct(9, float4(1, 2, 3, 4), (byte) -5));
    assertEchoed(9, 1f, 2f, 3f, 4f, -5);
  }

  @Test
  void takesSeveralStructsOfOddSizes() throws CudaException {
    echo("echoTwo", struct((byte) 1, (byte) 2, (byte) -3), struct(0.5f, 4));
    assertEchoed(1, 2, -3, 0.5f, 4);
  }

  @ParameterizedTest
  @EnumSource(Route.class)
  void largeAndSmallStructsTakeEveryRoute(Route route) throws CudaException {
    CudaKernel table = kernel("echoTable");
    CudaKernel step = kernel("echoStep");
    CudaStream stream = stream();
    CudaGrid grid = ONE_THREAD.withStream(stream);
    List<Object> expected = new ArrayList<>();
    route.run(
        stream,
        () -> {
          for (int i = 0; i < 6; i++) {
            CudaBuffer slots = out.atOffset(3L * i * Long.BYTES);
            int[] entries = random.ints(1000).toArray();
            if (i % 2 == 0) {
              step.launch(grid, slots, struct(0.5f, entries[0]), i);
              expected.addAll(List.of(0.5f, entries[0], i));
            } else {
              table.launch(grid, slots, CudaStruct.builder().add(entries).build());
              expected.addAll(List.of(entries[0], entries[499], entries[999]));
            }
          }
        });
    assertEchoed(expected.toArray());
  }

  @Test
  void aBuiltStructIgnoresLaterChanges() throws CudaException {
    float[] lanes = {1, 2, 3, 4};
    var builder = CudaStruct.builder().add(lanes).align(16);
    CudaStruct vector = builder.build();
    lanes[0] = -1;
    builder.add(5f);
    echo("echoFloat4", 0, vector);
    assertEchoed(0, 1f, 2f, 3f, 4f);
  }

  @Test
  void goesIntoParameters() throws CudaException {
    Parameters parameters = new Parameters(3).add(out).addStruct(struct(1.5f, 2)).add(3);
    Parameters copy = parameters.clone();
    kernel("echoStep").launch(ONE_THREAD, parameters.setStruct(1, struct(4.5f, 5)));
    assertEchoed(4.5f, 5, 3);
    kernel("echoStep").launch(ONE_THREAD, copy);
    assertEchoed(1.5f, 2, 3);
    kernel("echoStep")
        .launch(ONE_THREAD, new Parameters(out, struct(6.5f, 7), struct(8)).set(2, 9));
    assertEchoed(6.5f, 7, 9);
    assertThrows(IndexOutOfBoundsException.class, () -> parameters.addStruct(struct(1)));
    assertRefused(() -> parameters.setStruct(1, "text"));
  }

  @Test
  void refusesAStructOfTheWrongSizeAndNamesBothSizes() throws CudaException {
    CudaStruct unaligned = struct(9, new float[4], (byte) 1);
    assertMentions(
        assertThrows(IllegalArgumentException.class, () -> echo("echoParticle", unaligned)),
        "echoParticle",
        48,
        24);
    assertRefused(
        () -> echo("echoStep", struct(1f), 0),
        () -> echo("echoStep", struct(1f, 2, 3), 0),
        () -> echo("echoParticle", 1L),
        () -> echo("echoParticle", pointer));
    assertEchoed();
  }

  @Test
  void refusesFieldsAndAlignmentsThatCHasNot() {
    assertRefused(
        () -> struct("text"),
        () -> struct(1, new String[] {"text"}),
        () -> struct(1, new Object()),
        () -> CudaStruct.builder().add(1).align(0).build(),
        () -> CudaStruct.builder().add(1).align(12).build(),
        () -> CudaStruct.builder().add(1).align(-16).build());
  }

  @Test
  void aBufferInsideIsCheckedAtEachLaunchAndReplay() throws CudaException {
    CudaStruct nested =
        struct(struct((byte) 1, 2.0, (short) 3, 4, true, 5L, 'a', 6f, pointer, (byte) 7));
    Parameters parameters = new Parameters(out, (byte) 0, nested, (short) 0);
    CudaKernel mixed = kernel("echoMixed");
    CudaGraph graph = own(stream().record(() -> mixed.launch(ONE_THREAD, parameters)));
    graph.launch(null);
    assertEchoed(0, 1, 2.0, 3, 4, true, 5L, 'a', 6f, 77, 7, 0);
    pointer.close();
    assertClosed(
        () -> echo("echoMixed", (byte) 0, nested, (short) 0),
        () -> mixed.launch(ONE_THREAD, parameters),
        () -> graph.launch(null));
    assertEchoed();
  }
}
