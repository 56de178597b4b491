package com.ibm.cuda;

import java.lang.reflect.Field;
import java.util.Locale;

/** A failure that CUDA reported, or would have. */
public final class CudaException extends Exception {
  private static final long serialVersionUID = 6037047583818305980L;

  /**
   * A {@link CudaError} constant where one fits. The kernel faults 700 and 714 to 718 keep the
   * driver's number, and any other status of the driver is negated.
   */
  public final int code;

  /** Whether the device was known to be dead, whatever the code. */
  private final boolean fatal;

  /**
   * Makes an exception whose message describes the code.
   *
   * @param code any number
   */
  public CudaException(int code) {
    this(code, null, false);
  }

  CudaException(int code, String message, boolean fatal) {
    super(message);
    this.code = code;
    this.fatal = fatal;
  }

  /**
   * Extension: tells a fault that has killed the device's context from an error that a program can
   * recover from. After a fault, only a new process can use that device.
   *
   * @return whether the device is unusable
   */
  public boolean isFatal() {
    return fatal || (NativeLibrary.isLoaded() && Native.errorIsFatal(code));
  }

  @Override
  public String getMessage() {
    String message = super.getMessage();
    if (message == null && NativeLibrary.isLoaded()) {
      message = Native.errorText(code);
    }
    return message != null ? message : describeWithoutDriver();
  }

  private String describeWithoutDriver() {
    switch (code) {
      case CudaError.Success:
        return "no error";
      case CudaError.NoDevice:
        return "no CUDA-capable device is detected";
      case -500:
        return "named symbol not found";
      default:
        return code < 0 ? "CUDA runtime error " + code : spellConstant();
    }
  }

  /** Turns {@code InvalidPitchValue} into "invalid pitch value". */
  private String spellConstant() {
    try {
      for (Field constant : CudaError.class.getFields()) {
        if (constant.getInt(null) == code) {
          return constant
              .getName()
              .replaceAll("(?<=.)(?=[A-Z][a-z])", " ")
              .toLowerCase(Locale.ROOT);
        }
      }
      return "unrecognized error code";
    } catch (IllegalAccessException e) {
      throw new LinkageError("the constants of CudaError are public", e);
    }
  }
}
