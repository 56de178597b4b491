package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.assertAllGive;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.contract.Fixtures.assertStores;
import static com.ibm.cuda.support.CudaAssertions.assertClosed;
import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNotSame;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Kernels;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Loading from streams, lookups, unloading and {@code CudaModule.Cache}. */
class CudaModuleTest extends DeviceTest {
  @Test
  void streamIsReadAndClosedWhateverHappens() throws Exception {
    TrackedStream good = new TrackedStream(Fixtures.image("store.ptx"));
    TrackedStream withOptions = new TrackedStream(Fixtures.image("store.ptx"));
    TrackedStream bad = new TrackedStream(Fixtures.badPtx());
    TrackedStream unreadable = new TrackedStream(new byte[0]);
    assertStores(new CudaModule(device, good));
    assertStores(new CudaModule(device, withOptions, null));
    assertCode(Fixtures.INVALID_PTX, () -> new CudaModule(device, bad));
    assertThrowsExactly(IOException.class, () -> new CudaModule(device, unreadable.failing()));
    assertEquals(
        List.of(true, true, true, true),
        List.of(good.closed, withOptions.closed, bad.closed, unreadable.closed));
  }

  @Test
  void imageMayBeReusedOnceLoaded() throws CudaException {
    byte[] image = Fixtures.image("store.ptx");
    CudaModule module = new CudaModule(device, image, null);
    Arrays.fill(image, (byte) 0);
    assertStores(module);
  }

  @Test
  void lookupsReturnTheSameObjectEachTime() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    assertSame(module.getFunction("store"), module.getFunction("store"));
    assertNotSame(module.getFunction("store"), module.getFunction("saxpy"));
    assertSame(module.getGlobal("counter"), module.getGlobal("counter"));
    assertNotSame(module.getGlobal("counter"), module.getGlobal("table"));
  }

  @Test
  void texturesAndSurfacesAreFound() throws CudaException {
    CudaModule module = own(new CudaModule(device, Fixtures.image("references.ptx")));
    assertSame(Objects.requireNonNull(module.getTexture("picture")), module.getTexture("picture"));
    assertSame(Objects.requireNonNull(module.getSurface("canvas")), module.getSurface("canvas"));
  }

  private static Executable[] lookups(CudaModule module, String name) {
    return new Executable[] {
      () -> module.getFunction(name),
      () -> module.getGlobal(name),
      () -> module.getSurface(name),
      () -> module.getTexture(name)
    };
  }

  @Test
  void badNamesAreRefused() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    assertAllThrow(NullPointerException.class, lookups(module, null));
    assertAllGive(Fixtures.NOT_FOUND, lookups(module, "absent"));
    assertAllGive(Fixtures.NOT_FOUND, lookups(module, "st\u00f6re\ud83d\ude00"));
    assertAllThrow(CudaException.class, lookups(module, "store\0"));
    assertAllGive(
        CudaError.InvalidValue,
        () -> module.getFunction(""),
        () -> module.getGlobal(""),
        () -> module.getGlobal("store"));
  }

  @Test
  void unknownKernelNameListsTheKernels() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    assertMentions(
        assertCode(Fixtures.NOT_FOUND, () -> new CudaKernel(module, "sapxy")),
        "sapxy",
        "saxpy",
        "store",
        "geometry",
        "reverseStatic");
  }

  @Test
  void unloadedModuleRefusesEvenNamesThatItHasFound() throws CudaException {
    CudaModule module = Kernels.load(device, "contract");
    module.getFunction("store");
    module.getGlobal("counter");
    module.unload();
    module.unload();
    assertClosed(lookups(module, "store"));
    assertClosed(lookups(module, "counter"));
  }

  @Test
  void cacheMapsDeviceIdAndEqualKeys() throws CudaException {
    CudaModule first = own(Kernels.load(device, "spin"));
    CudaModule second = own(Kernels.load(device, "spin"));
    CudaModule.Cache cache = new CudaModule.Cache();
    assertNull(cache.get(device, List.of(1)));
    assertNull(cache.put(device, List.of(1), first));
    assertSame(first, cache.get(new CudaDevice(0), new ArrayList<>(List.of(1))));
    assertNull(cache.get(new CudaDevice(99), List.of(1)));
    assertSame(first, cache.put(device, List.of(1), second));
    assertNotNull(first.getFunction("spin"), "a replaced module stays loaded");
    second.unload();
    assertSame(second, cache.get(device, List.of(1)));
  }

  @Test
  void cacheAllowsNullEverywhere() throws CudaException {
    CudaModule module = own(Kernels.load(device, "spin"));
    CudaModule.Cache cache = new CudaModule.Cache();
    assertNull(cache.put(null, null, module));
    assertNull(cache.get(device, null));
    assertSame(module, cache.get(null, null));
    assertSame(module, cache.put(null, null, null));
    assertNull(cache.get(null, null));
  }
}
