package com.ibm.cuda.support;

import java.io.IOException;
import java.lang.reflect.Method;
import java.time.Duration;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.InvocationInterceptor;
import org.junit.jupiter.api.extension.ReflectiveInvocationContext;

/** Carries out {@link OwnJvm}. */
final class OwnJvmInterceptor implements InvocationInterceptor {
  @Override
  public void interceptTestMethod(
      Invocation<Void> invocation,
      ReflectiveInvocationContext<Method> call,
      ExtensionContext context)
      throws IOException, InterruptedException {
    invocation.skip();
    Method method = call.getExecutable();
    OwnJvm wanted = method.getAnnotation(OwnJvm.class);
    Jvm jvm =
        Jvm.method(method.getDeclaringClass(), method.getName())
            .options(wanted.options())
            .timeLimit(Duration.ofSeconds(wanted.seconds()));
    if (wanted.emulator() || wanted.settings().length > 0) {
      jvm.onEmulator(wanted.settings());
    }
    System.out.print(jvm.succeeds());
  }
}
