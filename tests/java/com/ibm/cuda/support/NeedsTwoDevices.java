package com.ibm.cuda.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIf;

/** Marks tests that run only where there are two devices, as on the emulator. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@EnabledIf(
    value = "com.ibm.cuda.support.Backend#hasTwoDevices",
    disabledReason = "needs two devices")
public @interface NeedsTwoDevices {}
