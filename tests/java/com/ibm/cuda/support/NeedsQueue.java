package com.ibm.cuda.support;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ConditionEvaluationResult;
import org.junit.jupiter.api.extension.ExecutionCondition;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Marks tests that expect work to be queued, which a property or a tool can forbid. */
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(NeedsQueue.Condition.class)
public @interface NeedsQueue {
  /** A condition of its own, because JUnit heeds only one {@code EnabledIf} on a test. */
  final class Condition implements ExecutionCondition {
    @Override
    public ConditionEvaluationResult evaluateExecutionCondition(ExtensionContext context) {
      return Queueing.isAllowed()
          ? ConditionEvaluationResult.enabled("the queue is on")
          : ConditionEvaluationResult.disabled("needs the queue");
    }
  }
}
