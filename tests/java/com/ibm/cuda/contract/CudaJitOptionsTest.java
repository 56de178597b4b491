package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaJitOptions;
import com.ibm.cuda.CudaJitOptions.CacheMode;
import com.ibm.cuda.CudaJitOptions.Fallback;
import com.ibm.cuda.CudaJitTarget;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.NeedsGpu;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What each option does to a load, and the results that come back. */
class CudaJitOptionsTest extends DeviceTest {
  private static final int LOG_SIZE = 4096;

  private final CudaJitOptions options = new CudaJitOptions();

  private CudaModule load(CudaJitOptions used) throws CudaException {
    return new CudaModule(device, Fixtures.image("store.ptx"), used);
  }

  private void failToLoad() {
    assertMentions(
        assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.badPtx(), options)),
        Fixtures.BAD_INSTRUCTION);
  }

  private static List<Object> results(CudaJitOptions of) {
    return List.of(
        of.getInfoLogBuffer(), of.getErrorLogBuffer(), of.getWallTime(), of.getThreadsPerBlock());
  }

  @Test
  void settersReturnThisAndGettersReportNoSettings() {
    assertSame(
        options,
        options
            .recordWallTime()
            .setCacheMode(CacheMode.L1_ENABLED)
            .setErrorLogBufferSize(-1)
            .setGenerateDebugInfo(true)
            .setGenerateLineInfo(true)
            .setInfoLogBufferSize(9)
            .setJitFallbackStrategy(Fallback.PreferPtx)
            .setLogVerbose(true)
            .setMaxRegisters(9)
            .setOptimizationLevel(9)
            .setTarget(CudaJitTarget.Compute10)
            .setTargetFromCuContext()
            .setThreadsPerBlock(128));
    assertEquals(List.of("", "", 0f, 0), results(options));
    assertThrowsExactly(NullPointerException.class, () -> options.setTarget(null));
  }

  @Test
  void goodValuesLoad() throws CudaException {
    assertStores(load(options));
    for (int level = 0; level <= 4; level++) {
      assertStores(load(new CudaJitOptions().setOptimizationLevel(9).setOptimizationLevel(level)));
    }
    for (CacheMode mode : Arrays.copyOf(CacheMode.values(), CacheMode.values().length + 1)) {
      assertStores(load(new CudaJitOptions().setCacheMode(mode)));
    }
    for (Fallback fallback : Arrays.asList(Fallback.PreferPtx, Fallback.PreferBinary, null)) {
      assertStores(load(new CudaJitOptions().setJitFallbackStrategy(fallback)));
    }
    assertStores(
        load(
            new CudaJitOptions()
                .setGenerateDebugInfo(true)
                .setGenerateLineInfo(false)
                .setMaxRegisters(0)));
    assertStores(
        load(
            new CudaJitOptions()
                .setGenerateDebugInfo(false)
                .setGenerateLineInfo(true)
                .setLogVerbose(false)));
    assertStores(load(new CudaJitOptions().setTargetFromCuContext().setMaxRegisters(32)));
  }

  @Test
  void badValuesFailOnUse() throws CudaException {
    assertFailsOnUse(CudaError.InvalidValue, new CudaJitOptions().setOptimizationLevel(-1));
    assertFailsOnUse(CudaError.InvalidValue, new CudaJitOptions().setOptimizationLevel(5));
    assertFailsOnUse(CudaError.InvalidValue, new CudaJitOptions().setThreadsPerBlock(0));
    assertFailsOnUse(CudaError.MemoryAllocation, new CudaJitOptions().setInfoLogBufferSize(-1));
    assertFailsOnUse(CudaError.MemoryAllocation, new CudaJitOptions().setErrorLogBufferSize(-1));
    assertCode(
        CudaError.InvalidValue,
        () -> load(options.setThreadsPerBlock(128).setTarget(CudaJitTarget.Compute35)));
  }

  private void assertFailsOnUse(int code, CudaJitOptions bad) throws CudaException {
    CudaLinker linker = own(new CudaLinker(device));
    assertAllGive(
        code,
        () -> load(bad),
        () -> new CudaLinker(device, bad),
        () -> linker.add(CudaJitInputType.PTX, Fixtures.image("store.ptx"), "store", bad));
  }

  @ParameterizedTest
  @EnumSource(CudaJitTarget.class)
  void everyTargetIsTooOld(CudaJitTarget target) {
    int code =
        target.compareTo(CudaJitTarget.Compute21) <= 0
            ? CudaError.InvalidValue
            : CudaError.InvalidKernelImage;
    assertCode(code, () -> load(options.setTarget(target)));
  }

  @Test
  void eachLoadReplacesTheResultsAlsoWhenItFails() throws CudaException {
    options.setErrorLogBufferSize(LOG_SIZE).setInfoLogBufferSize(LOG_SIZE).setLogVerbose(true);
    failToLoad();
    assertMentions(
        options.getErrorLogBuffer(), Fixtures.BAD_INSTRUCTION, "line " + Fixtures.BAD_LINE);
    assertFalse(options.getErrorLogBuffer().contains("\0"));
    assertStores(new CudaModule(device, Fixtures.uncachedPtx(), options));
    assertEquals("", options.getErrorLogBuffer());
    assertNotEquals("", options.getInfoLogBuffer());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 16})
  void logIsCutToOneByteLessThanItsSize(int size) {
    options.setErrorLogBufferSize(size);
    assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.badPtx(), options));
    assertEquals(size - 1, options.getErrorLogBuffer().length());
  }

  @Test
  void logThatWasNotAskedForIsEmpty() {
    failToLoad();
    assertEquals(List.of("", "", 0f, 0), results(options));
    options.setErrorLogBufferSize(0).setInfoLogBufferSize(0);
    failToLoad();
    assertEquals(List.of("", "", 0f, 0), results(options));
  }

  @Test
  void timeAndThreadsAreWhatTheDriverWroteBack() throws CudaException {
    assertStores(
        new CudaModule(
            device, Fixtures.uncachedPtx(), options.setThreadsPerBlock(128).recordWallTime()));
    assertTrue(
        128 <= options.getThreadsPerBlock() && options.getThreadsPerBlock() <= 1024,
        "threads " + options.getThreadsPerBlock());
    assertTrue(
        0 < options.getWallTime() && options.getWallTime() < 60_000, options.getWallTime() + " ms");
  }

  @Test
  @NeedsGpu
  void registerAndThreadCountsReachTheCompiler() throws CudaException {
    CudaModule capped =
        own(new CudaModule(device, Ptx.registerHungry(), new CudaJitOptions().setMaxRegisters(40)));
    assertTrue(capped.getFunction("hungry").getAttribute(CudaFunction.ATTRIBUTE_NUM_REGS) <= 40);
    CudaModule wide =
        own(new CudaModule(device, Ptx.registerHungry(), options.setThreadsPerBlock(1024)));
    assertEquals(
        1024,
        wide.getFunction("hungry").getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  }

  @Test
  void cloneCopiesSettingsAndNotResults() throws Exception {
    options.setErrorLogBufferSize(LOG_SIZE);
    failToLoad();
    Method clone = CudaJitOptions.class.getDeclaredMethod("clone");
    clone.setAccessible(true);
    CudaJitOptions copy = (CudaJitOptions) clone.invoke(options);
    assertEquals("", copy.getErrorLogBuffer());
    options.setOptimizationLevel(9);
    assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, Fixtures.badPtx(), copy));
    assertMentions(copy.getErrorLogBuffer(), Fixtures.BAD_INSTRUCTION);
  }
}
