package com.ibm.cuda;

import java.util.ArrayList;
import java.util.List;

/**
 * Extension: an immutable struct to pass to a kernel by value.
 *
 * <p>A record is simpler where it will do. This class is for Java 11, and for over-aligned types
 * whose fields the kernel's image does not show, which are laid out by C's rules: {@code
 * CudaStruct.builder().add(new float[] {x, y, z, w}).align(16).build()} is a {@code float4}. A
 * {@code boolean} takes one byte, a {@code char} two and a {@link CudaBuffer} or {@link CudaArray}
 * eight.
 */
public final class CudaStruct {
  /** The most bytes that a kernel's parameters can have, and so the most values. */
  private static final int MOST_VALUES = 32764;

  private static final int MOST_DEPTH = 32;

  /** Each is null, a boxed primitive, a buffer, a {@link CudaArray} or a struct. */
  final Object[] fields;

  /** The least that was asked for. Rust raises it to that of the fields. */
  final int alignment;

  /** The record that it was made from, if any. */
  final Class<?> recordType;

  private final int values;
  private final int depth;

  CudaStruct(Object[] fields, int alignment, Class<?> recordType) {
    this.recordType = recordType;
    int count = 0;
    int below = 0;
    for (Object field : fields) {
      CudaStruct nested = field instanceof CudaStruct ? (CudaStruct) field : null;
      count = checkSize(count + (nested == null ? 1 : nested.values));
      below = Math.max(below, nested == null ? 0 : nested.depth);
    }
    checkDepth(below);
    this.fields = fields;
    this.alignment = alignment;
    this.values = Math.max(count, 1);
    this.depth = below + 1;
  }

  static int checkSize(int values) {
    if (values > MOST_VALUES) {
      throw new IllegalArgumentException(
          "a kernel takes at most "
              + MOST_VALUES
              + " bytes of parameters; put larger data in a CudaBuffer");
    }
    return values;
  }

  static void checkDepth(int depth) {
    if (depth >= MOST_DEPTH) {
      throw new IllegalArgumentException("structs nest at most " + MOST_DEPTH + " deep");
    }
  }

  /**
   * Starts a struct.
   *
   * @return a builder with no fields
   */
  public static Builder builder() {
    return new Builder();
  }

  /** Collects the fields of a struct in their order of declaration. */
  public static final class Builder {
    private final List<Object> fields = new ArrayList<>();
    private int alignment = 1;

    private Builder() {}

    /**
     * Appends a field. A Java array is copied, and becomes a fixed array of its present length.
     *
     * @param field a primitive, a buffer, a {@link CudaArray}, null for a null pointer, a record, a
     *     struct or a Java array
     * @return this builder
     */
    public Builder add(Object field) {
      fields.add(Structs.field(field, 0));
      return this;
    }

    /**
     * Raises the struct's alignment, as {@code alignas} does.
     *
     * @param bytes a power of two, up to 16384
     * @return this builder
     */
    public Builder align(int bytes) {
      if (bytes > MOST_VALUES || bytes < 1 || Integer.bitCount(bytes) != 1) {
        throw new IllegalArgumentException(
            "an alignment must be a power of two up to 16384, but is " + bytes);
      }
      alignment = bytes;
      return this;
    }

    /**
     * Finishes the struct.
     *
     * @return a struct of the fields so far
     */
    public CudaStruct build() {
      return new CudaStruct(fields.toArray(), alignment, null);
    }
  }
}
