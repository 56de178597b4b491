package com.ibm.cuda.extensions;

import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaGlobal;
import com.ibm.cuda.CudaGraph;
import com.ibm.cuda.CudaGrid;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.Kernels;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Views of a module's variables, and modules and linkers as resources. */
class GlobalTest extends ExtensionTest {
  private CudaModule module;

  @BeforeEach
  void load() throws CudaException {
    module = own(Kernels.load(device, "global_views"));
  }

  @Test
  void aViewHasTheVariablesSizeAndInitialValue() throws CudaException {
    assertArrayEquals(new int[] {7}, intsOf(view("counter")));
    assertArrayEquals(new int[4], intsOf(view("history")));
    assertArrayEquals(new int[] {1, 2, 3, 4}, intsOf(view("weights")));
    assertThrows(IndexOutOfBoundsException.class, () -> view("counter").copyFrom(new int[2]));
  }

  @Test
  void kernelsSeeWritesToDeviceAndConstantVariables() throws CudaException {
    view("counter").fillInt(100, 1);
    view("weights").atOffset(4).copyFrom(new int[] {20, 30});
    new CudaKernel(module, "weigh").launch(new CudaGrid(1, 4), 2);
    assertArrayEquals(new int[] {2, 40, 60, 8}, intsOf(view("history")));
    assertArrayEquals(new int[] {104}, intsOf(view("counter")));
  }

  @Test
  void aViewIsAKernelArgumentAndACopysSource() throws CudaException {
    Kernels.shared("sequence", "fold").launch(ONE_THREAD, view("counter"), 3);
    CudaBuffer copy = buffer(4);
    copy.copyFromAsync(view("counter"), 0, 4, stream());
    assertArrayEquals(new int[] {7 * 31 + 3}, intsOf(copy));
  }

  @Test
  void closingAViewFreesNothing() throws CudaException {
    CudaGlobal global = module.getGlobal("weights");
    CudaBuffer first = global.asBuffer();
    CudaBuffer tail = first.atOffset(12);
    first.close();
    assertClosed(() -> intsOf(first));
    bufferOf(new byte[16]);
    assertArrayEquals(new int[] {1, 2, 3, 4}, intsOf(global.asBuffer()));
    assertArrayEquals(new int[] {4}, intsOf(tail));
  }

  @Test
  void unloadingKillsEveryView() throws CudaException {
    CudaKernel fold = Kernels.shared("sequence", "fold");
    CudaGlobal global = module.getGlobal("history");
    CudaBuffer view = global.asBuffer();
    CudaBuffer part = view.atOffset(4);
    CudaGraph graph = own(stream().record(() -> fold.launch(ONE_THREAD, view, 1)));
    module.unload();
    assertClosed(
        () -> intsOf(view),
        () -> part.fillInt(1, 1),
        () -> fold.launch(ONE_THREAD, view, 1),
        () -> graph.launch(null),
        global::asBuffer);
    view.close();
  }

  @Test
  void eachCompiledModuleHasItsOwnVariables() throws CudaException {
    String source = Kernels.text("global_views.cu");
    own(CudaModule.compile(device, source)).getGlobal("counter").asBuffer().fillInt(0, 1);
    module = own(CudaModule.compile(device, source));
    assertArrayEquals(new int[] {7}, intsOf(view("counter")));
  }

  @Test
  void closingAModuleUnloadsIt() throws CudaException {
    module.close();
    assertClosed(() -> module.getFunction("weigh"));
    module.close();
    module.unload();
  }

  @Test
  void closingALinkerDestroysIt() throws CudaException {
    CudaLinker linker = new CudaLinker(device);
    try (linker) {
      linker.add(CudaJitInputType.PTX, Kernels.bytes("global_views.ptx"), "views");
      module = own(new CudaModule(device, linker.complete()));
    }
    assertClosed(linker::complete);
    linker.destroy();
    assertArrayEquals(new int[] {7}, intsOf(view("counter")));
  }

  private CudaBuffer view(String name) throws CudaException {
    return module.getGlobal(name).asBuffer();
  }
}
