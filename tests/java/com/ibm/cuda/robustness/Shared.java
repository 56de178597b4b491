package com.ibm.cuda.robustness;

import com.ibm.cuda.CudaException;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** A few objects of one kind, which any thread may use, or replace and close, at any time. */
final class Shared<T extends AutoCloseable> {
  /** Makes an object that is ready for any thread. */
  interface Maker<T> {
    T make(Random random) throws CudaException;
  }

  private final AtomicReferenceArray<T> slots;
  private final Maker<T> maker;

  Shared(int count, Random random, Maker<T> maker) throws CudaException {
    this.maker = maker;
    slots = new AtomicReferenceArray<>(count);
    for (int i = 0; i < count; i++) {
      slots.set(i, maker.make(random));
    }
  }

  /** Returns one of the objects, which may be closed before or while the caller uses it. */
  T any(Random random) {
    return slots.get(random.nextInt(slots.length()));
  }

  /** Closes one object while others can still pick it, and then puts a new one in its place. */
  void replace(Random random) throws Exception {
    int slot = random.nextInt(slots.length());
    T fresh = maker.make(random);
    slots.get(slot).close();
    slots.getAndSet(slot, fresh).close();
  }

  void closeAll() throws Exception {
    for (int i = 0; i < slots.length(); i++) {
      slots.get(i).close();
    }
  }
}
