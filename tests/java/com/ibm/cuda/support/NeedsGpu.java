package com.ibm.cuda.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIf;

/** Marks tests that run only on a real GPU. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@Tag("gpu")
@EnabledIf(value = "com.ibm.cuda.support.Backend#isGpu", disabledReason = "needs a real GPU")
public @interface NeedsGpu {}
