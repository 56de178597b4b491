package com.ibm.cuda;

import java.lang.ref.Reference;
import java.util.function.LongPredicate;

/**
 * Reports an object that is collected unclosed. A class whose objects are then released has to keep
 * each one reachable for as long as a native call has its id.
 */
final class LeakWatch implements Runnable {
  /** The classes that are watched, and what becomes of an unclosed object. */
  enum Kind {
    BUFFER("CudaBuffer", Native::bufferAbandon, "its memory stays allocated"),
    WRAPPED_BUFFER("CudaBuffer", Native::bufferAbandon, "its device queues no more work"),
    MODULE("CudaModule", Native::moduleAbandon, "it stays loaded"),
    STREAM("CudaStream", Native::streamAbandon, "it stays open"),
    EVENT("CudaEvent", Native::eventAbandon, "it stays open"),
    GRAPH("CudaGraph", Native::graphAbandon, "it has been closed now"),
    LINKER("CudaLinker", Native::linkerAbandon, "it stays open"),
    BATCH("CudaBatch", Native::batchAbandon, "it has been closed now");

    private final String className;
    private final String consequence;

    /** Tells Rust of the collection, and returns whether the object was open. */
    @SuppressWarnings("ImmutableEnumChecker") // Each is a static method.
    private final LongPredicate abandon;

    Kind(String className, LongPredicate abandon, String consequence) {
      this.className = className;
      this.abandon = abandon;
      this.consequence = consequence;
    }
  }

  /** The native that closes an object. */
  interface Release {
    void run(long id) throws CudaException;
  }

  private static final boolean TRACE = Settings.traceAllocations();
  private static final long NO_LENGTH = -1;

  private final Kind kind;
  private final long id;
  private final int device;
  private final long length;
  private final Throwable origin = TRACE ? new Throwable("it was allocated here") : null;
  private final Cleanup registration;

  LeakWatch(Object watched, Kind kind, long id, CudaDevice device) {
    this(watched, kind, id, device, NO_LENGTH);
  }

  LeakWatch(Object watched, Kind kind, long id, CudaDevice device, long length) {
    this.kind = kind;
    this.id = id;
    this.device = device.getDeviceId();
    this.length = length;
    this.registration = Cleanup.require(watched, this);
  }

  /** Closes the watched object, which must not be reported while that is under way. */
  void close(Object watched, Release release) throws CudaException {
    try {
      release.run(id);
      registration.cancel();
    } finally {
      Reference.reachabilityFence(watched);
    }
  }

  @Override
  public void run() {
    if (kind.abandon.test(id)) {
      String size = length == NO_LENGTH ? "" : " of " + length + " bytes";
      String advice =
          TRACE ? "" : "; run with -Dferrocuda.traceAllocations=true to see where it was allocated";
      String message =
          String.format(
              "A %s%s on device %s was dropped without close(), so %s%s",
              kind.className, size, device, kind.consequence, advice);
      Settings.logger().log(System.Logger.Level.WARNING, message, origin);
    }
  }
}
