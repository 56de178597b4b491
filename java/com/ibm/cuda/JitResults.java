package com.ibm.cuda;

/** What the driver's compiler or linker last reported. Rust fills it, also on failure. */
final class JitResults {
  /** Also updated: a linker's results show in the options that it was made with. */
  private final JitResults mirror;

  volatile String infoLog = "";
  volatile String errorLog = "";
  volatile float wallTime;
  volatile int threadsPerBlock;

  JitResults(JitResults mirror) {
    this.mirror = mirror;
  }

  /** Called by Rust. */
  void set(String infoLog, String errorLog, float wallTime, int threadsPerBlock) {
    this.infoLog = infoLog;
    this.errorLog = errorLog;
    this.wallTime = wallTime;
    this.threadsPerBlock = threadsPerBlock;
    if (mirror != null) {
      mirror.set(infoLog, errorLog, wallTime, threadsPerBlock);
    }
  }
}
