package bench;

/** What a JVM that measures has been told by the one that started it. */
final class Settings {
  /** Whether this is a brief run on the emulator. */
  static final boolean QUICK = Boolean.getBoolean("bench.quick");

  /** Whether the driver's launch returns at once and runs no kernel. */
  static final boolean IDLE_DRIVER = Boolean.getBoolean("bench.idle");

  private Settings() {}

  /** Cuts a size or a count down in a quick run. */
  static int scaled(int full, int quickLimit) {
    return QUICK ? Math.min(full, quickLimit) : full;
  }
}
