package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaCompiler;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaStruct;
import com.ibm.cuda.support.Jvm;
import com.ibm.cuda.support.Kernels;
import com.ibm.cuda.support.NeedsGpu;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Images from {@link CudaCompiler} and {@link CudaLinker} keep their kernels' types. */
class ImageTypesTest extends ExtensionTest {
  private static final String SOURCE =
      "struct Step { int base; float2 by; };\n"
          + "extern \"C\" __global__ void add(int *out, Step step, float times) {\n"
          + "  int unused;\n"
          + "  *out = step.base + step.by.y * times;\n"
          + "}\n";

  private static final String SCALE =
      ".version 7.0\n.target sm_75\n.address_size 64\n"
          + ".visible .entry scale(.param .u64 out, .param .f32 x) {\n"
          + "  .reg .b64 p; .reg .f32 f; .reg .s32 i;\n"
          + "  ld.param.u64 p, [out]; ld.param.f32 f, [x];\n"
          + "  cvt.rzi.s32.f32 i, f; st.global.s32 [p], i; ret;\n"
          + "}\n";

  private void assertHasTypes(byte[] image) throws CudaException {
    CudaKernel add = new CudaKernel(own(new CudaModule(device, image)), "add");
    assertEquals("add(int *out, Step step, float times)", add.toString());
    CudaStruct step = CudaStruct.builder().add(1).add(2f).add(3f).build();
    assertEquals(13, resultOf(add, ONE_THREAD, step, 4f));
    assertRefused(() -> resultOf(add, ONE_THREAD, step, 4));
  }

  @Test
  void aCompilerNeedsNoDriverAndItsImageNoNvrtc(@TempDir Path folder) throws Exception {
    Path source = Files.writeString(folder.resolve("add.cu"), SOURCE);
    Path image = folder.resolve("add.fatbin");
    Jvm.method(getClass(), "compileToFile", source.toString(), image.toString())
        .property("ferrocuda.driver", folder.resolve("absent.so"))
        .succeeds();
    Jvm.method(getClass(), "loadFile", image.toString())
        .property("ferrocuda.nvrtc", folder.resolve("absent.so"))
        .succeeds();
  }

  void compileToFile(String source, String image) throws Exception {
    assertEquals(0, Cuda.getDeviceCount());
    CudaCompiler.Result result =
        new CudaCompiler("sm_80", "sm_90a", "compute_75").compile(Path.of(source), null);
    assertMentions(result.getLog(), "add.cu(3)", "unused");
    Files.write(Path.of(image), result.getImage());
  }

  void loadFile(String image) throws Exception {
    assertHasTypes(Files.readAllBytes(Path.of(image)));
  }

  @Test
  @NeedsGpu
  void machineCodeAloneKeepsItsTypes() throws Exception {
    String own = "sm_" + device.getAttribute(CudaDevice.ATTRIBUTE_COMPUTE_CAPABILITY);
    assertHasTypes(new CudaCompiler("sm_75", own).compile(SOURCE, null).getImage());
  }

  @Test
  void anImageOfTheFirstFormatStillLoads() throws Exception {
    assertHasTypes(Kernels.bytes("stored/format-1.fatbin"));
  }

  @Test
  void theSameSourceGivesTheSameFatBinary() throws Exception {
    CudaCompiler compiler = new CudaCompiler("compute_75");
    byte[] image = compiler.compile(SOURCE, null).getImage();
    assertArrayEquals(new byte[] {0x50, (byte) 0xed, 0x55, (byte) 0xba}, Arrays.copyOf(image, 4));
    assertArrayEquals(image, compiler.compile(SOURCE, new CudaCompileOptions()).getImage());
  }

  @Test
  void badInputIsNamed() throws Exception {
    CudaCompiler compiler = new CudaCompiler("compute_75");
    assertRefused(
        CudaCompiler::new,
        () -> new CudaCompiler("hopper").compile(SOURCE, null),
        () -> compiler.compile(SOURCE, new CudaCompileOptions().addFlag("-arch=sm_80")));
    assertMentions(
        assertCode(Nvrtc.COMPILE_ERROR, () -> new CudaCompiler("sm_91").compile(SOURCE, null)),
        "sm_91");
    assertMentions(assertThrows(CudaException.class, () -> compiler.compile("x", null)), "(1)");

    byte[] newer = compiler.compile(SOURCE, null).getImage();
    newer[newer.length - 20]++;
    assertMentions(
        assertCode(CudaError.InvalidKernelImage, () -> new CudaModule(device, newer)), "later");
  }

  @Test
  void aLinkedImageKnowsItsFloats() throws Exception {
    CudaLinker linker = own(new CudaLinker(device));
    byte[] image = linker.add(CudaJitInputType.PTX, SCALE.getBytes(UTF_8), null, null).complete();
    CudaKernel scale = new CudaKernel(own(new CudaModule(device, image)), "scale");
    assertEquals(2, resultOf(scale, ONE_THREAD, 2f));
    assertRefused(() -> resultOf(scale, ONE_THREAD, 2));
  }
}
