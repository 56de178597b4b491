package com.ibm.cuda;

import java.util.HashSet;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** The views that a graph uses. Rust checks their owners, but knows nothing of closed views. */
final class RecordedViews {
  /** Spares every other launch the look at its thread. */
  private static final AtomicInteger recordings = new AtomicInteger();

  private static final ThreadLocal<RecordedViews> current = new ThreadLocal<>();

  private final Set<Region> regions = new HashSet<>();

  /** Runs {@code body}, and collects what its thread notes meanwhile. */
  void collect(CudaGraph.Recording body) throws CudaException {
    current.set(this);
    recordings.incrementAndGet();
    try {
      body.run();
    } finally {
      recordings.decrementAndGet();
      current.remove();
    }
  }

  static boolean isCollecting() {
    return recordings.get() > 0 && current.get() != null;
  }

  /** Notes the buffers in a region or an argument that has just been submitted. */
  static void note(Object used) {
    if (used == null || !isCollecting()) {
      return;
    }
    if (used instanceof Region) {
      current.get().regions.add((Region) used);
    } else if (used instanceof CudaBuffer) {
      note(((CudaBuffer) used).region);
    } else if (Structs.isStruct(used)) {
      for (Object field : Structs.of(used).fields) {
        note(field);
      }
    }
  }

  void requireOpen() {
    for (Region region : regions) {
      region.requireViewOpen();
    }
  }
}
