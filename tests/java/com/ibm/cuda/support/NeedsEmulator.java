package com.ibm.cuda.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIf;

/**
 * Marks tests that run only when the whole suite uses the emulator. A test that starts its own JVM
 * on the emulator needs no such mark.
 */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Tag("emulator")
@EnabledIf(value = "com.ibm.cuda.support.Backend#isEmulator", disabledReason = "needs the emulator")
public @interface NeedsEmulator {}
