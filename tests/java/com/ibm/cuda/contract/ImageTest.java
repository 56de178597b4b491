package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.ONE_THREAD;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertRefused;
import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.contract.Fixtures.firstInt;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Emulator;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import com.ibm.cuda.support.OwnJvm;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Images as people have them, whole and damaged. */
class ImageTest extends DeviceTest {
  private static final int UNSUPPORTED_PTX_VERSION = -222;
  private static final Pattern CUT_OFF =
      Pattern.compile("cut|truncat|short", Pattern.CASE_INSENSITIVE);

  static Stream<Arguments> spellings() {
    String ptx = Fixtures.storePtx();
    return Stream.of(
        Arguments.of("no final NUL", ptx),
        Arguments.of("no final line end", ptx.trim()),
        Arguments.of("a final NUL", ptx + "\0"),
        Arguments.of("several final NULs", ptx + "\0\0\0"),
        Arguments.of("CRLF", ptx.replace("\n", "\r\n")),
        Arguments.of("byte-order mark", "\ufeff" + ptx),
        Arguments.of(
            "non-ASCII comments",
            "// gr\u00f6\u00dfe \u6838\n"
                + ptx.replace("ret;", "/* \u00b5s */ ret; // \ud83d\ude00")),
        Arguments.of("all of those", "\ufeff// \u00e9\r\n" + ptx.replace("\n", "\r\n") + "\0"),
        Arguments.of("version 3.2", ptx.replace("7.0", "3.2").replace("sm_75", "sm_20")),
        Arguments.of("a pragma before the body", withDirectives(".pragma \"nounroll\";")),
        Arguments.of(
            "directives around a pragma",
            withDirectives(
                ".maxnreg 32 .pragma \"nounroll\", \"a;{\"; .reqntid 0x1 .minnctapersm 1")),
        Arguments.of("free spacing and comments", Kernels.text("images/freehand.ptx")));
  }

  private static String withDirectives(String directives) {
    return Fixtures.storePtx().replaceFirst("\\{", directives + "\n{");
  }

  @Test
  void ptxNestsUpToItsLimit() throws CudaException {
    IntFunction<byte[]> nested =
        depth ->
            Fixtures.utf8(
                Fixtures.storePtx()
                    .replace("ret;", "{".repeat(depth - 1) + "ret;" + "}".repeat(depth - 1)));
    assertStores(new CudaModule(device, nested.apply(1000)));
    for (int depth : new int[] {1001, 1_000_000}) {
      assertMentions(
          assertCode(
              CudaError.InvalidKernelImage, () -> new CudaModule(device, nested.apply(depth))),
          "limit of 1000");
    }
    byte[] negated =
        Fixtures.utf8(Fixtures.storePtx().replace("ret;", "@" + "!".repeat(1_000_000) + "p ret;"));
    assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, negated));
  }

  @Test
  @OwnJvm(options = "-Xmx2g")
  void anImageOverAGibibyteIsRefused() {
    byte[] image = new byte[(1 << 30) + 1];
    assertMentions(
        assertCode(CudaError.InvalidKernelImage, () -> new CudaModule(device, image)), 1 << 30);
  }

  @ParameterizedTest(name = "{0}")
  @MethodSource("spellings")
  void ptxLoadsAndItsLaunchesAreCheckedByType(String spelling, String text) throws Exception {
    byte[] image = Fixtures.utf8(text);
    CudaKernel store = new CudaKernel(own(new CudaModule(device, image)), "store");
    assertEquals(-3, Fixtures.run(device, store, -3), spelling);
    assertThrowsExactly(
        IllegalArgumentException.class, () -> store.launch(ONE_THREAD, buffer(4), 1f));
    assertStores(new CudaModule(device, new ByteArrayInputStream(image)));
    assertStores(
        new CudaModule(
            device,
            own(new CudaLinker(device)).add(CudaJitInputType.PTX, image, "store").complete()));
  }

  @ParameterizedTest
  @ValueSource(strings = {"store.cubin", "store.fatbin"})
  @NeedsGpu
  void binaryImageLoadsAndItsLaunchesAreCheckedBySize(String file) throws Exception {
    boolean runsTheCubin = device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY) == 90;
    assumeTrue(file.endsWith("fatbin") || runsTheCubin);
    assertStores(new CudaModule(device, new ByteArrayInputStream(Fixtures.image(file))));
    CudaModule module = own(new CudaModule(device, Fixtures.image(file)));
    CudaKernel store = new CudaKernel(module, "store");
    CudaBuffer out = buffer(4);
    if (runsTheCubin) {
      store.launch(ONE_THREAD, out, 1.5f);
      assertEquals(Float.floatToIntBits(1.5f), firstInt(out));
    } else {
      // The fat binary's PTX has types.
      assertThrowsExactly(
          IllegalArgumentException.class, () -> store.launch(ONE_THREAD, out, 1.5f));
    }
    assertAllThrow(
        IllegalArgumentException.class,
        () -> store.launch(ONE_THREAD, out),
        () -> store.launch(ONE_THREAD, out, 1, 1),
        () -> store.launch(ONE_THREAD, out, 1.5),
        () -> store.launch(ONE_THREAD, out, 1L << 32),
        () -> store.launch(ONE_THREAD, out, out));
    assertMentions(assertCode(Fixtures.NOT_FOUND, () -> module.getFunction("absent")), "store");
  }

  @ParameterizedTest
  @CsvSource({"store.cubin, CUBIN", "store-relocatable.cubin, CUBIN", "store.fatbin, FATBINARY"})
  void cutOffBinaryNeverReachesTheDriver(String file, CudaJitInputType type) throws CudaException {
    byte[] whole = Fixtures.image(file);
    CudaLinker linker = own(new CudaLinker(device));
    long loadsBefore = emulatedLoads();
    for (int length = 4;
        length < whole.length;
        length += length < 130 || length > whole.length - 70 ? 1 : 13) {
      byte[] part = Arrays.copyOf(whole, length);
      for (Executable load :
          List.<Executable>of(
              () -> new CudaModule(device, part), () -> linker.add(type, part, "part"))) {
        String message = assertThrows(CudaException.class, load, length + " bytes").getMessage();
        assertTrue(CUT_OFF.matcher(message).find(), length + " bytes: " + message);
      }
    }
    assertEquals(loadsBefore, emulatedLoads());
  }

  private static long emulatedLoads() throws CudaException {
    return Backend.isEmulator()
        ? Emulator.calls("cuModuleLoadDataEx") + Emulator.calls("cuLinkAddData_v2")
        : 0;
  }

  @Test
  void cutOffPtxIsRefused() {
    String ptx = Fixtures.storePtx();
    for (int length = ptx.indexOf('(') + 1; length <= ptx.lastIndexOf('}'); length += 11) {
      byte[] part = Fixtures.utf8(ptx.substring(0, length));
      assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, part));
    }
  }

  @Test
  void emptyImageIsNamedAsTheCause() throws CudaException {
    CudaLinker linker = own(new CudaLinker(device));
    assertRefused(CudaException.class, () -> new CudaModule(device, new byte[0]), "empty");
    assertRefused(CudaException.class, () -> new CudaModule(device, new byte[1]), "empty");
    assertRefused(
        CudaException.class, () -> new CudaModule(device, InputStream.nullInputStream()), "empty");
    assertRefused(
        CudaException.class,
        () -> linker.add(CudaJitInputType.PTX, new byte[0], "nothing"),
        "empty");
  }

  @Test
  void cudaSourceIsNamedAsTheCause() throws CudaException {
    byte[] source = Fixtures.image("store.cu");
    CudaLinker linker = own(new CudaLinker(device));
    assertRefused(CudaException.class, () -> new CudaModule(device, source), "CUDA C", "source");
    assertRefused(
        CudaException.class,
        () -> linker.add(CudaJitInputType.PTX, source, "store"),
        "CUDA C",
        "source");
  }

  @Test
  void bytesOfNoKnownFormatAreABadImage() {
    assertCode(
        CudaError.InvalidKernelImage,
        () -> new CudaModule(device, new byte[] {1, 2, 3, 4, 5, 6, 7, 8}));
    for (String file : List.of("store.cubin", "store.fatbin")) {
      for (int length = 1; length < 4; length++) {
        byte[] start = Arrays.copyOf(Fixtures.image(file), length);
        assertThrows(CudaException.class, () -> new CudaModule(device, start));
      }
    }
  }

  @Test
  void badPtxHasTheLogAndTheLineWithNoOptionSet() throws CudaException {
    CudaLinker linker = own(new CudaLinker(device));
    byte[] marked =
        Fixtures.utf8("\ufeff" + new String(Fixtures.badPtx(), UTF_8).replace("\n", "\r\n"));
    for (Executable load :
        List.<Executable>of(
            () -> new CudaModule(device, Fixtures.badPtx()),
            () -> new CudaModule(device, marked),
            () -> linker.add(CudaJitInputType.PTX, Fixtures.badPtx(), "bad"))) {
      assertMentions(
          assertCode(Fixtures.INVALID_PTX, load),
          "CUDA_ERROR_INVALID_PTX",
          Fixtures.BAD_INSTRUCTION,
          "line " + Fixtures.BAD_LINE);
    }
  }

  @Test
  void unresolvedSymbolIsNamed() {
    assertMentions(
        assertCode(
            Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.image("caller.ptx"))),
        "twice");
  }

  @Test
  void tooNewAPtxVersionKeepsItsOwnCode() {
    byte[] future = Fixtures.utf8(Fixtures.storePtx().replace("7.0", "99.9"));
    assertMentions(
        assertCode(UNSUPPORTED_PTX_VERSION, () -> new CudaModule(device, future)),
        "CUDA_ERROR_UNSUPPORTED_PTX_VERSION");
  }
}
