package com.ibm.cuda.contract;

import java.util.List;
import java.util.Locale;

/** Writes PTX whose shape a test chooses. */
final class Ptx {
  /** The bytes of output that an echo kernel has for each parameter. */
  static final int ECHO_SLOT = 16;

  private static final String HEADER = ".version 7.0\n.target sm_75\n.address_size 64\n";
  private static final int HUNGRY_REGISTERS = 128;

  private Ptx() {}

  /** Returns the size of a type written like {@code u32}, or {@code b8[12]} for a struct. */
  static int sizeOf(String type) {
    return type.endsWith("]")
        ? Integer.parseInt(type.substring(3, type.length() - 1))
        : Integer.parseInt(type.substring(1)) / 8;
  }

  /**
   * Returns a module with the kernels echo0, echo1 and so on. Each takes a pointer and then
   * parameters of the given types, and writes each of those to its slot.
   */
  static byte[] echoes(List<List<String>> signatures) {
    StringBuilder text = new StringBuilder(HEADER);
    for (int k = 0; k < signatures.size(); k++) {
      List<String> types = signatures.get(k);
      text.append(".visible .entry echo").append(k).append("(\n.param .u64 out");
      StringBuilder body = new StringBuilder();
      for (int i = 0; i < types.size(); i++) {
        String type = types.get(i);
        int size = sizeOf(type);
        if (type.endsWith("]")) {
          text.append(
              format(",\n.param .align %d .b8 p%d[%d]", Integer.lowestOneBit(size), i, size));
          for (int at = 0; at < size; at++) {
            body.append(echo("u8", "%r1", i, at));
          }
        } else {
          text.append(format(",\n.param .%s p%d", type, i));
          body.append(echo("u" + 8 * size, size == Long.BYTES ? "%rd2" : "%r1", i, 0));
        }
      }
      text.append("\n)\n").append(body(2, body));
    }
    return Fixtures.utf8(text.toString());
  }

  /** Returns a module whose kernel hungry(int *data) keeps over a hundred registers in use. */
  static byte[] registerHungry() {
    StringBuilder loads = new StringBuilder();
    StringBuilder stores = new StringBuilder();
    for (int i = 0; i < HUNGRY_REGISTERS; i++) {
      loads.append(format("ld.volatile.global.u32 %%r%d, [%%rd1+%d];\n", i, 4 * i));
      stores.append(
          format("st.volatile.global.u32 [%%rd1+%d], %%r%d;\n", 4 * i, HUNGRY_REGISTERS - 1 - i));
    }
    return Fixtures.utf8(
        HEADER
            + ".visible .entry hungry(.param .u64 out)\n"
            + body(HUNGRY_REGISTERS, loads.append(stores)));
  }

  private static String echo(String type, String register, int parameter, int at) {
    return format(
        "ld.param.%s %s, [p%d+%d];\nst.global.%s [%%rd1+%d], %s;\n",
        type, register, parameter, at, type, ECHO_SLOT * parameter + at, register);
  }

  private static String body(int registers, CharSequence statements) {
    return format(
        "{\n"
            + ".reg .b32 %%r<%d>;\n"
            + ".reg .b64 %%rd<3>;\n"
            + "ld.param.u64 %%rd1, [out];\n"
            + "cvta.to.global.u64 %%rd1, %%rd1;\n"
            + "%sret;\n"
            + "}\n",
        registers, statements);
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static String format(String pattern, Object... values) {
    return String.format(Locale.ROOT, pattern, values);
  }
}
