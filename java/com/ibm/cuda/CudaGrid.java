package com.ibm.cuda;

/** The immutable shape and stream of a launch. Its sizes are checked when it is launched. */
public final class CudaGrid {
  /** The width of the grid, in blocks. */
  public final int gridDimX;

  /** The height of the grid, in blocks. */
  public final int gridDimY;

  /** The depth of the grid, in blocks. */
  public final int gridDimZ;

  /** The width of a block, in threads. */
  public final int blockDimX;

  /** The height of a block, in threads. */
  public final int blockDimY;

  /** The depth of a block, in threads. */
  public final int blockDimZ;

  /** The bytes of dynamic shared memory for each block, up to all that the device has. */
  public final int sharedMemBytes;

  /** The stream to launch on, or null for the default stream. */
  public final CudaStream stream;

  /** A private copy, or null for no clusters. */
  final Dim3 cluster;

  final boolean cooperative;

  /**
   * Makes a one-dimensional grid on the default stream.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   */
  public CudaGrid(int gridDim, int blockDim) {
    this(new Dim3(gridDim), new Dim3(blockDim), 0, null, null, false);
  }

  /**
   * Makes a one-dimensional grid.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param stream the stream, or null for the default stream
   */
  public CudaGrid(int gridDim, int blockDim, CudaStream stream) {
    this(new Dim3(gridDim), new Dim3(blockDim), 0, stream, null, false);
  }

  /**
   * Makes a one-dimensional grid on the default stream.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param sharedMemBytes the dynamic shared memory of a block
   */
  public CudaGrid(int gridDim, int blockDim, int sharedMemBytes) {
    this(new Dim3(gridDim), new Dim3(blockDim), sharedMemBytes, null, null, false);
  }

  /**
   * Makes a one-dimensional grid.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param sharedMemBytes the dynamic shared memory of a block
   * @param stream the stream, or null for the default stream
   */
  public CudaGrid(int gridDim, int blockDim, int sharedMemBytes, CudaStream stream) {
    this(new Dim3(gridDim), new Dim3(blockDim), sharedMemBytes, stream, null, false);
  }

  /**
   * Makes a grid on the default stream.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim) {
    this(gridDim, blockDim, 0, null, null, false);
  }

  /**
   * Makes a grid.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param stream the stream, or null for the default stream
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, CudaStream stream) {
    this(gridDim, blockDim, 0, stream, null, false);
  }

  /**
   * Makes a grid on the default stream.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param sharedMemBytes the dynamic shared memory of a block
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, int sharedMemBytes) {
    this(gridDim, blockDim, sharedMemBytes, null, null, false);
  }

  /**
   * Makes a grid.
   *
   * @param gridDim the size of the grid, in blocks
   * @param blockDim the size of a block, in threads
   * @param sharedMemBytes the dynamic shared memory of a block
   * @param stream the stream, or null for the default stream
   */
  public CudaGrid(Dim3 gridDim, Dim3 blockDim, int sharedMemBytes, CudaStream stream) {
    this(gridDim, blockDim, sharedMemBytes, stream, null, false);
  }

  private CudaGrid(
      Dim3 grid,
      Dim3 block,
      int sharedMemBytes,
      CudaStream stream,
      Dim3 cluster,
      boolean cooperative) {
    this.gridDimX = grid.x;
    this.gridDimY = grid.y;
    this.gridDimZ = grid.z;
    this.blockDimX = block.x;
    this.blockDimY = block.y;
    this.blockDimZ = block.z;
    this.sharedMemBytes = sharedMemBytes;
    this.stream = stream;
    this.cluster = cluster;
    this.cooperative = cooperative;
  }

  private CudaGrid with(CudaStream newStream, Dim3 newCluster, boolean newCooperative) {
    Dim3 grid = new Dim3(gridDimX, gridDimY, gridDimZ);
    Dim3 block = new Dim3(blockDimX, blockDimY, blockDimZ);
    return new CudaGrid(grid, block, sharedMemBytes, newStream, newCluster, newCooperative);
  }

  /**
   * Extension: moves the launch to another stream.
   *
   * @param stream the stream, or null for the default stream
   * @return a changed copy
   */
  public CudaGrid withStream(CudaStream stream) {
    return with(stream, cluster, cooperative);
  }

  /**
   * Extension: makes the launch cooperative, so that the kernel may synchronize its whole grid. The
   * grid can have at most {@link CudaKernel#getMaxResidentBlocks} blocks.
   *
   * @return a changed copy
   */
  public CudaGrid cooperative() {
    return with(stream, cluster, true);
  }

  /**
   * Extension: groups the blocks into one-dimensional clusters.
   *
   * @param blocks the size of a cluster, which must divide the grid's width
   * @return a changed copy
   */
  public CudaGrid withCluster(int blocks) {
    return withCluster(new Dim3(blocks));
  }

  /**
   * Extension: groups the blocks into clusters, which need compute capability 9.0.
   *
   * @param blocks the size of a cluster, which must divide the grid's in each dimension
   * @return a changed copy
   */
  public CudaGrid withCluster(Dim3 blocks) {
    return with(stream, new Dim3(blocks.x, blocks.y, blocks.z), cooperative);
  }
}
