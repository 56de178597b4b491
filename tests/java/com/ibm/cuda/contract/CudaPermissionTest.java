package com.ibm.cuda.contract;

import static com.ibm.cuda.contract.Fixtures.MIB;
import static com.ibm.cuda.contract.Fixtures.assertAllThrow;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertThrowsExactly;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.CudaJitInputType;
import com.ibm.cuda.CudaLinker;
import com.ibm.cuda.CudaModule;
import com.ibm.cuda.CudaPermission;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.DeviceTest;
import com.ibm.cuda.support.Jvm;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.AccessControlException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** The permission class, and which calls ask a security manager for it. */
@SuppressWarnings("removal")
class CudaPermissionTest extends DeviceTest {
  private static final int FIRST_JAVA_WITH_ALLOW = 12;

  @Test
  void isABasicPermissionWithoutActions() {
    assertEquals(new CudaPermission("loadModule"), new CudaPermission("loadModule", ""));
    assertEquals(new CudaPermission("loadModule"), new CudaPermission("loadModule", null));
    assertTrue(new CudaPermission("peerAccess.*").implies(new CudaPermission("peerAccess.enable")));
    assertFalse(new CudaPermission("peerAccess.*").implies(new CudaPermission("loadModule")));
    assertThrowsExactly(NullPointerException.class, () -> new CudaPermission(null));
    assertAllThrow(
        IllegalArgumentException.class,
        () -> new CudaPermission(""),
        () -> new CudaPermission("loadModule", "read"));
  }

  @Test
  @Tag("emulator")
  @EnabledForJreRange(max = JRE.JAVA_23)
  void codeWithoutPermissionsIsRefusedOnlyTheGuardedCalls(@TempDir Path folder) throws Exception {
    Path policy =
        Files.writeString(
            folder.resolve("policy"),
            "grant codeBase \""
                + Backend.jarFile().toUri()
                + "\" { permission java.security.AllPermission; };");
    Jvm jvm =
        Jvm.method(CudaPermissionTest.class, "runSandboxed")
            .onEmulator()
            .property("java.security.policy", policy);
    if (Runtime.version().feature() >= FIRST_JAVA_WITH_ALLOW) {
      jvm.property("java.security.manager", "allow");
    }
    assertMentions(jvm.succeeds(), "sandbox done");
  }

  /** The library's first call, which unpacks and loads its native part, is made in the sandbox. */
  void runSandboxed() throws CudaException {
    byte[] ptx = Fixtures.image("store.ptx");
    System.setSecurityManager(new SecurityManager());
    byte[] content = randomBytes(8 * MIB, 1);
    assertArrayEquals(content, bytesOf(bufferOf(content)));
    assertEquals(8, Cuda.allocatePinnedHostBuffer(8).capacity());
    assertNotNull(own(new CudaLinker(device)).add(CudaJitInputType.PTX, ptx, "store").complete());
    assertNotNull(device.getCacheConfig());
    AtomicBoolean called = new AtomicBoolean();
    device.addCallback(() -> called.set(true));
    device.synchronize();
    assertTrue(called.get());

    TrackedStream stream = new TrackedStream(ptx);
    assertNeeds("loadModule", () -> new CudaModule(null, (byte[]) null));
    assertNeeds("loadModule", () -> new CudaModule(device, ptx, null));
    assertNeeds("loadModule", () -> new CudaModule(device, new TrackedStream(ptx), null));
    assertNeeds("loadModule", () -> new CudaModule(null, stream));
    assertTrue(stream.closed, "the stream is read before the check");
    assertNeeds("peerAccess.enable", () -> device.enablePeerAccess(null));
    assertNeeds("peerAccess.disable", () -> device.disablePeerAccess(null));
    assertNeeds("configureDeviceCache", () -> device.setCacheConfig(null));
    assertNeeds("configureDeviceSharedMemory", () -> device.setSharedMemConfig(null));
    assertNeeds("setDeviceLimit", () -> device.setLimit(null, 0));
    System.out.println("sandbox done");
  }

  private static void assertNeeds(String name, Executable call) {
    assertEquals(
        new CudaPermission(name), assertThrows(AccessControlException.class, call).getPermission());
  }
}
