package bench;

/** A piece of work that may fail. */
interface Action {
  Action NOTHING = () -> {};

  void run() throws Exception;

  default Action then(Action next) {
    return () -> {
      run();
      next.run();
    };
  }

  default Action times(int count) {
    return () -> {
      for (int i = 0; i < count; i++) {
        run();
      }
    };
  }
}
