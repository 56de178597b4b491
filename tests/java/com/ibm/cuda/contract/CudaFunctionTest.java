package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertCode;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaDevice.CacheConfig;
import com.ibm.cuda.CudaDevice.SharedMemConfig;
import com.ibm.cuda.CudaError;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaFunction;
import com.ibm.cuda.CudaKernel;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Kernels;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The attributes and settings of functions, and the kernels made from them. */
class CudaFunctionTest extends DeviceTest {
  @Test
  void attributesDescribeTheFunction() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    CudaFunction function = module.getFunction("reverseStatic");
    assertEquals(96, function.getAttribute(CudaFunction.ATTRIBUTE_MAX_THREADS_PER_BLOCK));
    assertEquals(
        96 * Integer.BYTES, function.getAttribute(CudaFunction.ATTRIBUTE_SHARED_SIZE_BYTES));
    assertEquals(0, function.getAttribute(CudaFunction.ATTRIBUTE_LOCAL_SIZE_BYTES));
    assertEquals(75, function.getAttribute(CudaFunction.ATTRIBUTE_PTX_VERSION));
    assertTrue(function.getAttribute(CudaFunction.ATTRIBUTE_NUM_REGS) > 0);
    assertTrue(function.getAttribute(CudaFunction.ATTRIBUTE_BINARY_VERSION) >= 75);
    CudaKernel kernel = new CudaKernel(module, function);
    for (int attribute = 0; attribute <= 6; attribute++) {
      assertEquals(function.getAttribute(attribute), kernel.getAttribute(attribute));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {-1, 7, 8, 1000})
  void otherAttributesAreRefused(int attribute) {
    assertCode(CudaError.InvalidValue, () -> Fixtures.kernel("store").getAttribute(attribute));
  }

  @Test
  void kernelRunsWithEveryCacheAndSharedMemorySetting() throws CudaException {
    CudaModule module = own(Kernels.load(device, "contract"));
    CudaKernel kernel = new CudaKernel(module, "store");
    for (CacheConfig cache : CacheConfig.values()) {
      for (SharedMemConfig banks : SharedMemConfig.values()) {
        module.getFunction("store").setCacheConfig(cache);
        module.getFunction("store").setSharedMemConfig(banks);
        kernel.setCacheConfig(cache);
        kernel.setSharedMemConfig(banks);
        assertEquals(5, Fixtures.run(device, kernel, 5));
      }
    }
  }

  @Test
  void kernelCanBeSubclassedAndTakeAFunctionOfAnotherModule() throws CudaException {
    CudaFunction store = own(Kernels.load(device, "contract")).getFunction("store");
    CudaKernel subclass = new CudaKernel(own(Kernels.load(device, "spin")), store) {};
    assertEquals(5, Fixtures.run(device, subclass, 5));
  }
}
