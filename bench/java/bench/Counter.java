package bench;

import com.ibm.cuda.CudaException;

/** Device memory whose first word a kernel adds to. */
interface Counter extends AutoCloseable {
  /** Sets all of the memory to zero. */
  void clear() throws CudaException;

  int read() throws CudaException;

  @Override
  void close() throws CudaException;
}
