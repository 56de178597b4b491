package bench;

import com.ibm.cuda.CudaException;
import java.util.List;

/** What ferrocuda and JCuda both offer, so that a benchmark of the two is written once. */
interface Binding {
  /** Device memory. Counts are in floats, from the start of the memory and of the array. */
  interface Memory extends Counter {
    void upload(float[] source, int count) throws CudaException;

    void download(float[] target, int count) throws CudaException;

    void fill(int value, int count) throws CudaException;

    void copyFrom(Memory source, int count) throws CudaException;
  }

  /** The loaded module of the saxpy kernel. */
  interface Saxpy extends AutoCloseable {
    int BLOCK = 256;

    static int blocks(int count) {
      return (count + BLOCK - 1) / BLOCK;
    }

    void launch(Memory y, Memory x, float a, int count) throws CudaException;

    @Override
    void close() throws CudaException;
  }

  /** Makes a binding's contender. */
  interface Entry {
    Contender enter(Binding binding) throws Exception;
  }

  Memory allocate(long bytes) throws CudaException;

  Saxpy load(byte[] image) throws CudaException;

  void synchronize() throws CudaException;

  /** Waits until the last upload has reached the device, if it may not have. */
  void finishUpload();

  /** An action that records an event and waits for it. It throws unless the event is then done. */
  Action eventRoundTrip() throws CudaException;

  /** An action that queues the callback on a stream and waits for the stream. */
  Action callbackRoundTrip(Runnable callback) throws CudaException;

  static Binding named(String name) {
    return name.equals(Times.JCUDA) ? Jcuda.get() : Ferrocuda.INSTANCE;
  }

  /** Starts a race of both bindings. */
  static Race race(String label, Entry entry) {
    Race race = new Race(label);
    for (String name : names()) {
      race.add(name, () -> entry.enter(named(name)));
    }
    return race;
  }

  static List<String> names() {
    return Settings.JCUDA ? List.of(Times.OURS, Times.JCUDA) : List.of(Times.OURS);
  }
}
