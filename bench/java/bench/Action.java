package bench;

/** Something to time, or a step around it. */
interface Action {
  void run() throws Exception;
}
