package bench;

/** Reports what fails and carries on, so that one broken row does not cost the others. */
final class Failures {
  private static boolean any;

  private Failures() {}

  /** Gives whether the action succeeded. */
  static boolean attempt(String name, Action action) {
    try {
      action.run();
      return true;
    } catch (Exception | LinkageError e) {
      any = true;
      System.err.print(name + " failed: ");
      e.printStackTrace();
      return false;
    }
  }

  /** Ends the JVM, with status 1 if anything has failed. */
  static void exit() {
    System.exit(any ? 1 : 0);
  }
}
