package com.ibm.cuda;

import java.lang.ref.Cleaner;

/** Reports a buffer that is collected unclosed. It is not freed: a kernel may know its address. */
final class LeakWatch implements Runnable {
  private static final Cleaner CLEANER = Cleaner.create();
  private static final boolean TRACE = Settings.traceAllocations();

  private final long id;
  private final long length;
  private final int device;
  private final Throwable origin = TRACE ? new Throwable("the buffer was allocated here") : null;
  private final Cleaner.Cleanable registration;
  private boolean dismissed;

  LeakWatch(CudaBuffer buffer, long id, long length, int device) {
    this.id = id;
    this.length = length;
    this.device = device;
    this.registration = CLEANER.register(buffer, this);
  }

  void dismiss() {
    dismissed = true;
    registration.clean();
  }

  @Override
  public void run() {
    if (!dismissed && Native.bufferAbandon(id)) {
      String advice =
          TRACE ? "" : "; run with -Dferrocuda.traceAllocations=true to see where it was allocated";
      String message =
          String.format(
              "A CudaBuffer of %s bytes on device %s was dropped without close(), so its memory"
                  + " stays allocated%s",
              length, device, advice);
      Settings.logger().log(System.Logger.Level.WARNING, message, origin);
    }
  }
}
