package com.ibm.cuda;

import java.lang.ref.WeakReference;
import java.util.Arrays;

/**
 * A launch's arguments as Rust reads them: three words for each, and then for each field of those
 * that are structs. {@code src/bridge/arguments.rs} describes the words.
 */
final class Arguments {
  static final int EMPTY = 0;
  static final int NULL = 1;
  static final int BOOLEAN = 2;
  static final int BYTE = 3;
  static final int SHORT = 4;
  static final int CHAR = 5;
  static final int INT = 6;
  static final int LONG = 7;
  static final int FLOAT = 8;
  static final int DOUBLE = 9;
  static final int BYTE_ARRAY = 10;
  static final int SHORT_ARRAY = 11;
  static final int INT_ARRAY = 12;
  static final int LONG_ARRAY = 13;
  static final int FLOAT_ARRAY = 14;
  static final int DOUBLE_ARRAY = 15;
  static final int BUFFER = 17;
  static final int STRUCT = 18;
  static final int ANY_STRUCT = 19;

  private static final int WORDS = 3;

  /** Values that stand for a type, when a method is checked against a kernel. */
  enum Placeholder {
    SOME_BUFFER,
    SOME_STRUCT
  }

  /**
   * Spares each launch an array. It is taken while in use, since a record's accessor may launch. A
   * strong reference would let a thread keep this library's class loader.
   */
  private static final ThreadLocal<WeakReference<Arguments>> spare = new ThreadLocal<>();

  int count;
  long[] words;

  private boolean taken;

  /** The arguments and fields in use. */
  int entries;

  Arguments(int count) {
    this.count = count;
    this.words = new long[WORDS * count];
    this.entries = count;
  }

  Arguments(Arguments other) {
    this.count = other.count;
    this.words = other.words.clone();
    this.entries = other.entries;
  }

  /** Encodes the values from index {@code first} on, until {@link #release}. */
  static Arguments borrow(Object[] values, int first) {
    int count = values.length - first;
    WeakReference<Arguments> kept = spare.get();
    Arguments arguments = kept == null ? null : kept.get();
    if (arguments == null || arguments.taken || arguments.words.length < WORDS * count) {
      arguments = new Arguments(count);
      spare.set(new WeakReference<>(arguments));
    }
    arguments.taken = true;
    arguments.count = count;
    arguments.entries = count;
    for (int index = 0; index < count; index++) {
      arguments.put(index, values[first + index]);
    }
    return arguments;
  }

  /** Lets the thread use this again. One that is never released is simply replaced. */
  void release() {
    taken = false;
  }

  /** Refuses a closed buffer in a value. */
  static void requireOpen(Object value) {
    if (value instanceof CudaBuffer) {
      ((CudaBuffer) value).region.requireOpen();
    } else if (value instanceof CudaArray) {
      requireOpen(((CudaArray<?>) value).buffer);
    } else if (value instanceof CudaStruct) {
      for (Object field : ((CudaStruct) value).fields) {
        requireOpen(field);
      }
    }
  }

  boolean isEmpty(int index) {
    return words[WORDS * index] == EMPTY;
  }

  void put(int entry, long head, long value) {
    words[WORDS * entry] = head;
    words[WORDS * entry + 1] = value;
  }

  /** Overwrites an argument, and drops the fields of the structs that are no longer there. */
  void replace(int index, Object value) {
    put(index, value);
    if (value instanceof CudaStruct) {
      long[] old = words.clone();
      entries = count;
      for (int entry = 0; entry < entries; entry++) {
        if ((byte) words[WORDS * entry] == STRUCT) {
          long place = words[WORDS * entry + 1];
          int fields = (int) place;
          System.arraycopy(
              old, WORDS * (int) (place >>> 32), words, WORDS * entries, WORDS * fields);
          words[WORDS * entry + 1] = (long) entries << 32 | fields;
          entries += fields;
        }
      }
    }
  }

  /** Kept small enough to be inlined into a launch. */
  void put(int entry, Object value) {
    if (value instanceof CudaBuffer) {
      putRegion(entry, BUFFER, ((CudaBuffer) value).region);
    } else if (value instanceof CudaArray) {
      CudaArray<?> array = (CudaArray<?>) value;
      putRegion(entry, array.element.argumentKind, array.buffer.region);
    } else if (value instanceof Integer) {
      put(entry, INT, (Integer) value);
    } else if (value instanceof Float) {
      put(entry, FLOAT, Float.floatToRawIntBits((Float) value));
    } else if (value instanceof Long) {
      put(entry, LONG, (Long) value);
    } else if (value instanceof Double) {
      put(entry, DOUBLE, Double.doubleToRawLongBits((Double) value));
    } else {
      putUncommon(entry, value);
    }
  }

  private void putRegion(int entry, int kind, Region region) {
    put(entry, kind | region.offset << 8, region.id);
    words[WORDS * entry + 2] = region.view;
  }

  private void putUncommon(int entry, Object value) {
    if (value == null) {
      put(entry, NULL, 0);
    } else if (value instanceof Boolean) {
      put(entry, BOOLEAN, (Boolean) value ? 1 : 0);
    } else if (value instanceof Byte) {
      put(entry, BYTE, (Byte) value);
    } else if (value instanceof Short) {
      put(entry, SHORT, (Short) value);
    } else if (value instanceof Character) {
      put(entry, CHAR, (Character) value);
    } else if (value instanceof Placeholder) {
      put(entry, value == Placeholder.SOME_BUFFER ? BUFFER : ANY_STRUCT, 0);
    } else if (Structs.isStruct(value)) {
      putStruct(entry, Structs.of(value));
    } else {
      throw new IllegalArgumentException(
          String.format(
              "argument %s (index %s) is a %s, which a kernel cannot take; pass a primitive, a"
                  + " record, a CudaStruct, or a CudaArray or CudaBuffer that holds the data",
              entry + 1, entry, value.getClass().getTypeName()));
    }
  }

  private void putStruct(int entry, CudaStruct struct) {
    int first = entries;
    Object[] fields = struct.fields;
    entries += fields.length;
    if (words.length < WORDS * entries) {
      words = Arrays.copyOf(words, Math.max(WORDS * entries, 2 * words.length));
    }
    for (int index = 0; index < fields.length; index++) {
      put(first + index, fields[index]);
    }
    put(entry, STRUCT | (long) struct.alignment << 8, (long) first << 32 | fields.length);
    words[WORDS * entry + 2] = struct.recordType == null ? 0 : Structs.namesOf(struct.recordType);
  }
}
