package com.ibm.cuda.robustness;

import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.Cuda;
import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.CudaException;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Emulator;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import javax.management.JMException;
import javax.management.ObjectName;

/** Counts of what this process holds, for finding leaks. */
final class Usage {
  private static final Pattern GLOBAL_REFERENCES = Pattern.compile("JNI global refs: (\\d+)");

  private Usage() {}

  /** Returns what is alive in the emulator, once each device has given back its cached blocks. */
  static Map<String, Long> ofEmulator() throws CudaException {
    for (int id = 0; id < Cuda.getDeviceCount(); id++) {
      new CudaDevice(id).synchronize();
      new CudaDevice(id).getFreeMemory();
    }
    return Stream.of(
            "deviceBytes",
            "pinnedBytes",
            "addressRanges",
            "allocations",
            "pools",
            "poolAllocations",
            "streams",
            "events",
            "modules",
            "linkers",
            "graphs",
            "graphExecs")
        .collect(Collectors.toMap(kind -> kind, Emulator::live, Long::sum, TreeMap::new));
  }

  /** Returns what can be seen of a real driver's memory. */
  static Map<String, Long> ofGpu() throws CudaException, IOException {
    CudaDevice device = Backend.device();
    device.synchronize();
    long used = device.getTotalMemory() - device.getFreeMemory();
    return new TreeMap<>(Map.of("deviceBytes", used, "sharedMappingBytes", sharedMappingBytes()));
  }

  static long threads() throws IOException {
    try (Stream<Path> tasks = Files.list(Path.of("/proc/self/task"))) {
      return tasks.count();
    }
  }

  static long jniGlobalReferences() throws JMException {
    Object dump =
        ManagementFactory.getPlatformMBeanServer()
            .invoke(
                new ObjectName("com.sun.management:type=DiagnosticCommand"),
                "threadPrint",
                new Object[] {new String[0]},
                new String[] {String[].class.getName()});
    Matcher count = GLOBAL_REFERENCES.matcher(dump.toString());
    assertTrue(count.find(), dump::toString);
    return Long.parseLong(count.group(1));
  }

  /** Returns the counts that have grown, each with its growth. */
  static Map<String, Long> growth(Map<String, Long> before, Map<String, Long> after) {
    Map<String, Long> growth = new TreeMap<>();
    after.forEach((kind, count) -> growth.put(kind, count - before.get(kind)));
    growth.values().removeIf(change -> change <= 0);
    return growth;
  }

  /** The driver maps pinned memory as shared and writable, which the JVM does with nothing. */
  private static long sharedMappingBytes() throws IOException {
    long bytes = 0;
    for (String line : Files.readAllLines(Path.of("/proc/self/maps"))) {
      String[] fields = line.split("[- ]", 3);
      if (fields[2].startsWith("rw-s")) {
        bytes += Long.parseUnsignedLong(fields[1], 16) - Long.parseUnsignedLong(fields[0], 16);
      }
    }
    return bytes;
  }
}
