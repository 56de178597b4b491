package com.ibm.cuda.contract;

import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Jvm;
import org.junit.jupiter.api.Test;

/** What {@code Cuda} reports when there is a device. */
class CudaTest {
  @Test
  @SuppressWarnings("deprecation")
  void versionsAreTheDriversAndTheDeviceClassForwards() throws CudaException {
    int version = Cuda.getDriverVersion();
    assertTrue(version >= 12040 && version % 10 == 0, "version " + version);
    assertEquals(version, Cuda.getRuntimeVersion());
    assertEquals(version, CudaDevice.getDriverVersion());
    assertEquals(version, CudaDevice.getRuntimeVersion());
    assertEquals(Cuda.getDeviceCount(), CudaDevice.getCount());
  }

  @Test
  void describeNamesTheDriverAndEachDevice() throws CudaException {
    assertDescribes(Cuda.describe());
  }

  @Test
  void runningTheJarPrintsTheDescription() throws Exception {
    assertDescribes(Jvm.launching("-jar", Backend.jarFile().toString()).succeeds());
  }

  private static void assertDescribes(String report) throws CudaException {
    int version = Cuda.getDriverVersion();
    assertMentions(report, version / 1000 + "." + version % 1000 / 10);
    for (int id = 0; id < Cuda.getDeviceCount(); id++) {
      assertMentions(report, new CudaDevice(id).getName());
    }
  }
}
