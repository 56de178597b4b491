package com.ibm.cuda;

/** A mutable size in three dimensions. */
public final class Dim3 {
  /** The width. */
  public int x;

  /** The height. */
  public int y;

  /** The depth. */
  public int z;

  /**
   * Makes a size with a height and depth of 1.
   *
   * @param x the width
   */
  public Dim3(int x) {
    this(x, 1, 1);
  }

  /**
   * Makes a size with a depth of 1.
   *
   * @param x the width
   * @param y the height
   */
  public Dim3(int x, int y) {
    this(x, y, 1);
  }

  /**
   * Makes a size.
   *
   * @param x the width
   * @param y the height
   * @param z the depth
   */
  public Dim3(int x, int y, int z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
}
