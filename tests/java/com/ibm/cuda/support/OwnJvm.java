package com.ibm.cuda.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Runs the body of a {@code @Test} method without parameters in a JVM of its own, on a new instance
 * of its class. No set-up or tear-down method runs there.
 */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(OwnJvmInterceptor.class)
public @interface OwnJvm {
  /** More JVM options. */
  String[] options() default {};

  /** Whether that JVM uses the emulator whatever the suite uses. Any setting implies this. */
  boolean emulator() default false;

  /** The emulator's settings, as for {@link Jvm#onEmulator}. */
  String[] settings() default {};

  /** The time limit. */
  int seconds() default 60;
}
