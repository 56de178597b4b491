package bench;

import com.ibm.cuda.CudaBuffer;
import com.ibm.cuda.CudaException;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.DoubleBuffer;
import java.nio.FloatBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import java.nio.ShortBuffer;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.IntFunction;

/** One of the seven element types: its NIO buffer and its four overloads of CudaBuffer. */
final class Element<B extends Buffer> {
  /** Copies from the host buffer's position to its limit, in one direction. */
  interface Copy<B> {
    void run(CudaBuffer device, B host) throws CudaException;
  }

  static final Element<ByteBuffer> BYTE =
      new Element<>(
          1,
          ByteBuffer::allocate,
          ByteBuffer::slice,
          ByteBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<CharBuffer> CHAR =
      new Element<>(
          2,
          CharBuffer::allocate,
          ByteBuffer::asCharBuffer,
          CharBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<ShortBuffer> SHORT =
      new Element<>(
          2,
          ShortBuffer::allocate,
          ByteBuffer::asShortBuffer,
          ShortBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<IntBuffer> INT =
      new Element<>(
          4,
          IntBuffer::allocate,
          ByteBuffer::asIntBuffer,
          IntBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<LongBuffer> LONG =
      new Element<>(
          8,
          LongBuffer::allocate,
          ByteBuffer::asLongBuffer,
          LongBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<FloatBuffer> FLOAT =
      new Element<>(
          4,
          FloatBuffer::allocate,
          ByteBuffer::asFloatBuffer,
          FloatBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));
  static final Element<DoubleBuffer> DOUBLE =
      new Element<>(
          8,
          DoubleBuffer::allocate,
          ByteBuffer::asDoubleBuffer,
          DoubleBuffer::put,
          CudaBuffer::copyFrom,
          CudaBuffer::copyTo,
          (device, host) -> device.copyFrom(host.array(), host.position(), host.limit()),
          (device, host) -> device.copyTo(host.array(), host.position(), host.limit()));

  final int width;
  final IntFunction<B> allocate;
  final Function<ByteBuffer, B> view;
  final BiConsumer<B, B> put;
  final Copy<B> bufferUp;
  final Copy<B> bufferDown;
  final Copy<B> arrayUp;
  final Copy<B> arrayDown;

  private Element(
      int width,
      IntFunction<B> allocate,
      Function<ByteBuffer, B> view,
      BiConsumer<B, B> put,
      Copy<B> bufferUp,
      Copy<B> bufferDown,
      Copy<B> arrayUp,
      Copy<B> arrayDown) {
    this.width = width;
    this.allocate = allocate;
    this.view = view;
    this.put = put;
    this.bufferUp = bufferUp;
    this.bufferDown = bufferDown;
    this.arrayUp = arrayUp;
    this.arrayDown = arrayDown;
  }
}
