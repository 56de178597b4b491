package com.ibm.cuda.contract;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;

/** An input stream that knows whether it was closed. */
final class TrackedStream extends ByteArrayInputStream {
  boolean closed;

  TrackedStream(byte[] content) {
    super(content);
  }

  /** Returns a stream that fails when read, and closes this one when closed. */
  InputStream failing() {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        return read(new byte[1], 0, 1);
      }

      @Override
      public int read(byte[] target, int offset, int length) throws IOException {
        throw new IOException("unreadable");
      }

      @Override
      public void close() {
        TrackedStream.this.close();
      }
    };
  }

  @Override
  public void close() {
    closed = true;
  }
}
