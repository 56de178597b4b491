package com.ibm.cuda;

import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;

/** The seven element types, and what NIO offers only for each on its own. */
enum Element {
  BYTE(1, byte[].class, Arguments.BYTE_ARRAY),
  CHAR(2, char[].class, Arguments.SHORT_ARRAY),
  SHORT(2, short[].class, Arguments.SHORT_ARRAY),
  INT(4, int[].class, Arguments.INT_ARRAY),
  LONG(8, long[].class, Arguments.LONG_ARRAY),
  FLOAT(4, float[].class, Arguments.FLOAT_ARRAY),
  DOUBLE(8, double[].class, Arguments.DOUBLE_ARRAY);

  private static final Class<?> TEXT = CharBuffer.wrap("").getClass();

  private static final ThreadLocal<char[]> TEXT_RUN = ThreadLocal.withInitial(() -> new char[2048]);

  private static final Element[] ALL = values();

  final int size;

  /** The kind that a {@link CudaArray} of it has among {@link Arguments}. */
  final int argumentKind;

  private final Class<?> arrayType;

  Element(int size, Class<?> arrayType, int argumentKind) {
    this.argumentKind = argumentKind;
    this.size = size;
    this.arrayType = arrayType;
  }

  static Element ofArray(Class<?> type) {
    for (Element element : ALL) {
      if (element.arrayType == type) {
        return element;
      }
    }
    throw new IllegalArgumentException(
        "the type of a CudaArray, and of a row, must be byte[], char[], short[], int[], long[],"
            + " float[] or double[], but is "
            + type.getTypeName());
  }

  static Element of(Buffer buffer) {
    if (buffer instanceof ByteBuffer) {
      return BYTE;
    } else if (buffer instanceof FloatBuffer) {
      return FLOAT;
    } else if (buffer instanceof IntBuffer) {
      return INT;
    } else if (buffer instanceof DoubleBuffer) {
      return DOUBLE;
    } else if (buffer instanceof LongBuffer) {
      return LONG;
    }
    return buffer instanceof ShortBuffer ? SHORT : CHAR;
  }

  /** Whether the buffer's memory holds its values with their bytes reversed from the device's. */
  boolean isSwapped(Buffer buffer) {
    return order(buffer) == ByteOrder.BIG_ENDIAN;
  }

  private ByteOrder order(Buffer buffer) {
    switch (this) {
      case CHAR:
        return ((CharBuffer) buffer).order();
      case SHORT:
        return ((ShortBuffer) buffer).order();
      case INT:
        return ((IntBuffer) buffer).order();
      case LONG:
        return ((LongBuffer) buffer).order();
      case FLOAT:
        return ((FloatBuffer) buffer).order();
      case DOUBLE:
        return ((DoubleBuffer) buffer).order();
      default:
        return ByteOrder.LITTLE_ENDIAN;
    }
  }

  /** Reads one element, so that a view of a closed arena throws before Rust takes its address. */
  void requireAccessible(Buffer buffer) {
    if (buffer.hasRemaining()) {
      exchange(buffer, (long) buffer.position() * size, ByteBuffer.allocate(size), true);
    }
  }

  /** Fills {@code piece} from the values that begin {@code offset} bytes in, or stores it there. */
  void exchange(Buffer buffer, long offset, ByteBuffer piece, boolean up) {
    int first = (int) (offset / size);
    Buffer window = buffer.duplicate().limit(first + piece.remaining() / size).position(first);
    Buffer staged = view(piece.order(ByteOrder.LITTLE_ENDIAN));
    if (window.getClass() == TEXT) {
      putText((CharBuffer) staged, (CharBuffer) window);
    } else {
      put(up ? staged : window, up ? window : staged);
    }
  }

  /** NIO would store a string into direct memory one character at a time. */
  private static void putText(CharBuffer to, CharBuffer text) {
    char[] run = TEXT_RUN.get();
    for (int start = text.position(); start < text.limit(); start += run.length) {
      int count = Math.min(run.length, text.limit() - start);
      for (int index = 0; index < count; index++) {
        run[index] = text.get(start + index);
      }
      to.put(run, 0, count);
    }
  }

  private Buffer view(ByteBuffer bytes) {
    switch (this) {
      case CHAR:
        return bytes.asCharBuffer();
      case SHORT:
        return bytes.asShortBuffer();
      case INT:
        return bytes.asIntBuffer();
      case LONG:
        return bytes.asLongBuffer();
      case FLOAT:
        return bytes.asFloatBuffer();
      case DOUBLE:
        return bytes.asDoubleBuffer();
      default:
        return bytes;
    }
  }

  private Buffer put(Buffer to, Buffer from) {
    switch (this) {
      case CHAR:
        return ((CharBuffer) to).put((CharBuffer) from);
      case SHORT:
        return ((ShortBuffer) to).put((ShortBuffer) from);
      case INT:
        return ((IntBuffer) to).put((IntBuffer) from);
      case LONG:
        return ((LongBuffer) to).put((LongBuffer) from);
      case FLOAT:
        return ((FloatBuffer) to).put((FloatBuffer) from);
      case DOUBLE:
        return ((DoubleBuffer) to).put((DoubleBuffer) from);
      default:
        return ((ByteBuffer) to).put((ByteBuffer) from);
    }
  }
}
