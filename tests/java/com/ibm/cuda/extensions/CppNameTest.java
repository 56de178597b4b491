package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaCompileOptions;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Kernels;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Finding kernels by their C++ names. */
class CppNameTest extends ExtensionTest {
  private static final int NOT_FOUND = -500;

  /** Where a module of cpp_names.cu comes from. */
  enum Origin {
    PTX,
    LINKER,
    SOURCE
  }

  @ParameterizedTest
  @EnumSource(Origin.class)
  void findsKernelsInNamespacesAndTemplateInstances(Origin origin) throws CudaException {
    CudaModule module = load(origin);
    Map.of(
            "plain", 1,
            "sim::advance", 2,
            "sim::detail::advance", 3,
            "width<float>", 14,
            "width<double>", 18,
            "sim::tile<float, 4>", 404,
            "sim::tile<double,8>", 808,
            "sim::tile<unsigned char, 2>", 102,
            "overloaded(int*)", 4)
        .forEach(
            (name, number) ->
                assertEquals(number, assertDoesNotThrow(() -> resultOf(module, name)), name));
    assertSame(module.getFunction("sim::advance"), module.getFunction("sim::advance"));
  }

  @ParameterizedTest
  @EnumSource(Origin.class)
  void anExactLinkNameWins(Origin origin) throws CudaException {
    CudaModule module = load(origin);
    assertEquals(6, resultOf(module, "twin"));
    assertEquals(7, resultOf(new CudaKernel(module, "_Z4twinPii"), ONE_THREAD, 0));
    assertEquals(4, resultOf(module, "_Z10overloadedPi"));
  }

  @ParameterizedTest
  @EnumSource(Origin.class)
  void anAmbiguousNameListsTheCandidates(Origin origin) throws CudaException {
    CudaModule module = load(origin);
    CudaException refusal =
        assertThrows(CudaException.class, () -> module.getFunction("overloaded"));
    assertMentions(refusal, "overloaded(int*)", "overloaded(int*, float)");
    assertFalse(refusal.getMessage().contains("advance"), refusal::getMessage);
    assertEquals(5, resultOf(new CudaKernel(module, "overloaded(int*, float)"), ONE_THREAD, 0f));
    assertMentions(
        assertThrows(CudaException.class, () -> module.getFunction("width")),
        "width<float>",
        "width<double>");
  }

  @ParameterizedTest
  @EnumSource(Origin.class)
  void aNearMissIsNotFoundAndTheKernelsAreListed(Origin origin) throws CudaException {
    CudaModule module = load(origin);
    for (String name : List.of("sim::adv", "im::advance", "width<int>", "sim::tile<float, 8>")) {
      assertMentions(assertCode(NOT_FOUND, () -> module.getFunction(name)), name, "sim::advance");
    }
  }

  @Test
  void anInstanceIsFoundAsItWasSpelled() throws CudaException {
    String source =
        "using real = double; template <typename T> __global__ void k(int *out) { *out = sizeof(T);"
            + " }";
    CudaCompileOptions options = new CudaCompileOptions().instantiate("k<real>");
    CudaModule module = own(CudaModule.compile(device, source, options));
    assertEquals(8, resultOf(module, "k<real>"));
    assertEquals(8, resultOf(module, "k<double>"));
  }

  private CudaModule load(Origin origin) throws CudaException {
    if (origin == Origin.SOURCE) {
      return own(CudaModule.compile(device, Kernels.text("cpp_names.cu")));
    }
    byte[] image = Kernels.bytes("cpp_names.ptx");
    if (origin == Origin.LINKER) {
      try (CudaLinker linker = new CudaLinker(device)) {
        image = linker.add(CudaJitInputType.PTX, image, "cpp_names").complete();
      }
    }
    return own(new CudaModule(device, image));
  }
}
