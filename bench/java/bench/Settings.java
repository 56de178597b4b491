package bench;

import java.nio.file.Path;

/** What {@link Main} tells the JVMs that measure, through system properties. */
final class Settings {
  static final int KIB = 1 << 10;
  static final int MIB = 1 << 20;
  static final int GIB = 1 << 30;

  /** Whether this is a brief run on the emulator, which proves the code and measures nothing. */
  static final boolean SMOKE = Boolean.getBoolean("bench.smoke");

  /** Whether the driver's launch returns at once and runs no kernel. */
  static final boolean IDLE_LAUNCH = "1".equals(System.getenv(Group.IDLE_LAUNCH_VARIABLE));

  /** JCuda links to the system's driver, so it stays out of a smoke run unless asked for. */
  static final boolean JCUDA =
      Boolean.parseBoolean(System.getProperty("bench.jcuda", String.valueOf(!SMOKE)));

  private Settings() {}

  /** Cuts a size or count down in a smoke run. */
  static int scaled(int full, int smokeLimit) {
    return SMOKE ? Math.min(full, smokeLimit) : full;
  }

  /** Cuts the size of a copy or an allocation down in a smoke run. */
  static int scaled(int bytes) {
    return scaled(bytes, 2 * MIB);
  }

  /** A folder that is deleted when the run ends. */
  static Path scratch() {
    return Path.of(System.getProperty("bench.scratch"));
  }
}
