package com.ibm.cuda;

import java.security.BasicPermission;

/**
 * What a security manager is asked before a sensitive operation. The names are {@code loadModule},
 * {@code peerAccess.enable}, {@code peerAccess.disable}, {@code configureDeviceCache}, {@code
 * configureDeviceSharedMemory} and {@code setDeviceLimit}.
 */
public final class CudaPermission extends BasicPermission {
  private static final long serialVersionUID = 5769765985242116236L;

  /**
   * Makes a permission.
   *
   * @param name the name, which may end in a wildcard
   */
  public CudaPermission(String name) {
    super(name);
  }

  /**
   * Makes a permission, in the form that policy files use.
   *
   * @param name the name, which may end in a wildcard
   * @param actions null or empty
   */
  public CudaPermission(String name, String actions) {
    super(name, actions);
    if (actions != null && !actions.isEmpty()) {
      throw new IllegalArgumentException("a CudaPermission has no actions, but got " + actions);
    }
  }

  static void check(String name) {
    SecurityManager manager = System.getSecurityManager();
    if (manager != null) {
      manager.checkPermission(new CudaPermission(name));
    }
  }
}
