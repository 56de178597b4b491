package com.ibm.cuda;

/** A function that can be launched on its device. */
public class CudaKernel {
  /**
   * Arguments that can be changed and launched again at once, without allocating. Not thread-safe.
   */
  public static final class Parameters implements Cloneable {
    private static final int MOST_EMPTY_SLOTS = 64;

    private final Arguments arguments;

    /** The buffer, array or struct in each slot that holds one. */
    private final Object[] held;

    /** The lowest empty slot, or the number of slots. */
    private int firstEmpty;

    /**
     * Makes empty slots.
     *
     * @param count how many, from 0 to 64
     */
    public Parameters(int count) {
      if (count < 0 || count > MOST_EMPTY_SLOTS) {
        throw new IllegalArgumentException(
            "the count must be from 0 to " + MOST_EMPTY_SLOTS + ", but is " + count);
      }
      this.arguments = new Arguments(count);
      this.held = new Object[count];
    }

    /**
     * Makes a filled slot for each value.
     *
     * @param values what {@link CudaKernel#launch(CudaGrid, Object...)} takes
     */
    public Parameters(Object... values) {
      this.arguments = new Arguments(values.length);
      this.held = new Object[values.length];
      for (int index = 0; index < values.length; index++) {
        Object value = values[index];
        setObject(index, value != null && Structs.isStruct(value) ? Structs.of(value) : value);
      }
    }

    /**
     * Makes an independent copy.
     *
     * @param that what to copy
     */
    public Parameters(Parameters that) {
      this.arguments = new Arguments(that.arguments);
      this.held = that.held.clone();
      this.firstEmpty = that.firstEmpty;
    }

    @Override
    public Parameters clone() {
      return new Parameters(this);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(byte value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, byte value) {
      return setScalar(index, Arguments.BYTE, value);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(char value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, char value) {
      return setScalar(index, Arguments.CHAR, value);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(short value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, short value) {
      return setScalar(index, Arguments.SHORT, value);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(int value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, int value) {
      return setScalar(index, Arguments.INT, value);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(long value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, long value) {
      return setScalar(index, Arguments.LONG, value);
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(float value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, float value) {
      return setScalar(index, Arguments.FLOAT, Float.floatToRawIntBits(value));
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument
     * @return this object
     */
    public Parameters add(double value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument
     * @return this object
     */
    public Parameters set(int index, double value) {
      return setScalar(index, Arguments.DOUBLE, Double.doubleToRawLongBits(value));
    }

    /**
     * Fills the lowest empty slot.
     *
     * @param value the argument, or null for a null pointer
     * @return this object
     */
    public Parameters add(CudaBuffer value) {
      return set(firstEmpty, value);
    }

    /**
     * Fills or overwrites a slot.
     *
     * @param index the slot, from 0
     * @param value the argument, or null for a null pointer
     * @return this object
     */
    public Parameters set(int index, CudaBuffer value) {
      return setObject(index, value);
    }

    /**
     * Extension: fills the lowest empty slot with a {@link CudaArray}. The parameter has the type
     * that arrays and buffers share, so that {@code add(null)} is not ambiguous.
     *
     * @param array a {@link CudaArray}, or null for a null pointer
     * @return this object
     * @throws IllegalArgumentException if it is neither an array nor a buffer
     */
    public Parameters add(AutoCloseable array) {
      return set(firstEmpty, array);
    }

    /**
     * Extension: fills or overwrites a slot with a {@link CudaArray}. The parameter has the type
     * that arrays and buffers share, so that {@code set(0, null)} is not ambiguous.
     *
     * @param index the slot, from 0
     * @param array a {@link CudaArray}, or null for a null pointer
     * @return this object
     * @throws IllegalArgumentException if it is neither an array nor a buffer
     */
    public Parameters set(int index, AutoCloseable array) {
      if (array != null && !(array instanceof CudaArray || array instanceof CudaBuffer)) {
        throw new IllegalArgumentException(
            "a pointer must be a CudaArray or a CudaBuffer, not a "
                + array.getClass().getTypeName());
      }
      return setObject(index, array);
    }

    /**
     * Extension: fills the lowest empty slot with a struct.
     *
     * @param struct a record or a {@link CudaStruct}, whose fields are read now
     * @return this object
     */
    public Parameters addStruct(Object struct) {
      return setStruct(firstEmpty, struct);
    }

    /**
     * Extension: fills or overwrites a slot with a struct.
     *
     * @param index the slot, from 0
     * @param struct a record or a {@link CudaStruct}, whose fields are read now
     * @return this object
     */
    public Parameters setStruct(int index, Object struct) {
      return setObject(index, Structs.of(struct));
    }

    private Parameters setScalar(int index, int kind, long bits) {
      checkIndex(index);
      arguments.put(index, kind, bits);
      return filled(index, null);
    }

    private Parameters setObject(int index, Object value) {
      Arguments.requireOpen(value);
      checkIndex(index);
      arguments.replace(index, value);
      boolean hold =
          value instanceof CudaBuffer || value instanceof CudaArray || value instanceof CudaStruct;
      return filled(index, hold ? value : null);
    }

    private void checkIndex(int index) {
      if (index < 0 || index >= held.length) {
        throw new IndexOutOfBoundsException(Integer.toString(index));
      }
    }

    private Parameters filled(int index, Object value) {
      held[index] = value;
      while (firstEmpty < held.length && !arguments.isEmpty(firstEmpty)) {
        firstEmpty++;
      }
      return this;
    }

    private void launch(CudaFunction function, CudaGrid grid) throws CudaException {
      if (firstEmpty < held.length) {
        throw new IllegalArgumentException(
            String.format(
                "argument %s (index %s) of kernel %s has not been set",
                firstEmpty + 1, firstEmpty, function.signature));
      }
      function.launch(grid, arguments, held);
    }
  }

  private final CudaFunction function;

  /**
   * Makes a kernel of a function.
   *
   * @param module a module on the function's device
   * @param function the code to launch
   */
  public CudaKernel(CudaModule module, CudaFunction function) {
    if (!module.device.equals(function.module.device)) {
      throw new IllegalArgumentException(
          "the module is on device "
              + module.device.getDeviceId()
              + ", but the function is on device "
              + function.module.device.getDeviceId());
    }
    this.function = function;
  }

  /**
   * Finds a kernel by name.
   *
   * @param module where to look
   * @param functionName a name that {@link CudaModule#getFunction} takes
   * @throws CudaException if the name fits no kernel or several
   */
  public CudaKernel(CudaModule module, String functionName) throws CudaException {
    this(module, module.getFunction(functionName));
  }

  /**
   * Checks the arguments against the kernel's signature, and queues a launch.
   *
   * <ul>
   *   <li>An integer, a {@code char}, a {@code boolean} or null (as 0) fits an integer parameter
   *       that can hold its value. Zero also fits floating point.
   *   <li>A {@code float} or {@code double} fits only floating point of its own size.
   *   <li>A {@link CudaBuffer} fits a pointer. Extension: so does a {@link CudaArray}.
   *   <li>Extension: a record or {@link CudaStruct} fits a struct of its size.
   * </ul>
   *
   * <p>A cubin or fat binary does not tell integers from floating point, so only sizes are checked.
   *
   * @param grid the shape and stream
   * @param parameters one value for each of the kernel's parameters
   * @throws CudaException if the device or kernel cannot take the grid
   * @throws IllegalArgumentException if the arguments do not fit the kernel
   * @throws IllegalStateException if a buffer, the stream or the module is closed
   */
  public final void launch(CudaGrid grid, Object... parameters) throws CudaException {
    function.launch(grid, parameters, 0);
  }

  /**
   * Checks and queues a launch, as {@link #launch(CudaGrid, Object...)} does.
   *
   * @param grid the shape and stream
   * @param parameters the arguments, with every slot filled
   * @throws CudaException if the device or kernel cannot take the grid
   * @throws IllegalArgumentException if the arguments do not fit the kernel
   * @throws IllegalStateException if a buffer, the stream or the module is closed
   */
  public final void launch(CudaGrid grid, Parameters parameters) throws CudaException {
    parameters.launch(function, grid);
  }

  /**
   * Reads a property of the function.
   *
   * @param attribute one of the {@code ATTRIBUTE} constants of {@link CudaFunction}
   * @return its value
   * @throws CudaException if there is no such attribute
   */
  public final int getAttribute(int attribute) throws CudaException {
    return function.getAttribute(attribute);
  }

  /**
   * Sets the cache preference of the function, and so of all its kernels.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public final void setCacheConfig(CudaDevice.CacheConfig config) throws CudaException {
    function.setCacheConfig(config);
  }

  /**
   * Sets the bank width of the function, and so of all its kernels.
   *
   * @param config the new setting
   * @throws CudaException if the device reports an error
   */
  public final void setSharedMemConfig(CudaDevice.SharedMemConfig config) throws CudaException {
    function.setSharedMemConfig(config);
  }

  /**
   * Extension: gives the kernel a Java type, so that the compiler checks its callers.
   *
   * @param <T> the interface
   * @param type an interface with one abstract method, of the form {@code void launch(CudaGrid
   *     grid, ...) throws CudaException}
   * @return an implementation that launches this kernel
   * @throws IllegalArgumentException if the method does not fit the kernel
   */
  public <T> T bind(Class<T> type) {
    return Binding.create(function, type);
  }

  /**
   * Extension: chooses a grid with the occupancy calculator.
   *
   * @param elements how many threads are needed; the kernel must ignore any more
   * @return a one-dimensional grid of at least one block, on the default stream
   * @throws CudaException if no grid is that large
   */
  public CudaGrid gridFor(long elements) throws CudaException {
    return gridFor(elements, 0);
  }

  /**
   * Extension: chooses a grid with the occupancy calculator.
   *
   * @param elements how many threads are needed; the kernel must ignore any more
   * @param sharedMemBytes the dynamic shared memory of a block
   * @return a one-dimensional grid of at least one block, on the default stream
   * @throws CudaException if no grid is that large, or there is not that much shared memory
   */
  public CudaGrid gridFor(long elements, int sharedMemBytes) throws CudaException {
    if (elements < 0) {
      throw new IllegalArgumentException("the number of elements is negative: " + elements);
    }
    long sizes = Native.functionGridFor(function.id, elements, sharedMemBytes);
    return new CudaGrid((int) (sizes >>> 32), (int) sizes, sharedMemBytes);
  }

  /**
   * Extension: counts the blocks that the device can run at once.
   *
   * @param threadsPerBlock the size of a block
   * @param sharedMemBytes the dynamic shared memory of a block
   * @return the most blocks in a {@linkplain CudaGrid#cooperative cooperative} grid
   * @throws CudaException if the kernel cannot have such a block
   */
  public int getMaxResidentBlocks(int threadsPerBlock, int sharedMemBytes) throws CudaException {
    return Native.functionResidentBlocks(function.id, threadsPerBlock, sharedMemBytes);
  }

  /**
   * Extension: shows the signature.
   *
   * @return text such as {@code saxpy(float *y, const float *x, float a, int n)}, or {@code
   *     saxpy(u64, u64, f32, u32)} where only PTX tells
   */
  @Override
  public String toString() {
    return function.signature;
  }
}
