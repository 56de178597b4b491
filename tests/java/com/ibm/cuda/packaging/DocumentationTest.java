package com.ibm.cuda.packaging;

import static com.ibm.cuda.packaging.Commands.jdkTool;
import static com.ibm.cuda.packaging.Commands.run;
import static com.ibm.cuda.support.CudaAssertions.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import com.ibm.cuda.support.Backend;
import java.io.File;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;
import org.junit.jupiter.api.io.TempDir;

/**
 * Compiles and runs every Java block of the README and the docs, in a folder that holds the files
 * of {@code examples/kernels}. A block with a class that has {@code main} is a program. The other
 * blocks of a page are statements, which run in order as one method. Line numbers in errors are the
 * page's own.
 */
@Tag("checkout")
@EnabledForJreRange(min = JRE.JAVA_17, disabledReason = "the samples use records")
final class DocumentationTest {
  private static final Pattern BLOCK =
      Pattern.compile(
          "^[ \\t]*```java\\b[^\\n]*\\n(.*?)^[ \\t]*```", Pattern.MULTILINE | Pattern.DOTALL);
  private static final Pattern MAIN_CLASS =
      Pattern.compile("\\bclass\\s+(\\w+)[^{\\n]*\\{.*\\bvoid\\s+main\\s*\\(", Pattern.DOTALL);
  private static final String STATEMENTS_START =
      "import com.ibm.cuda.*; import java.nio.*; import java.nio.file.*; import java.util.*;"
          + " import java.util.concurrent.*;"
          + " class Statements { public static void main(String[] args) throws Exception {";

  @TempDir Path folder;

  private static final class Sample {
    final String className;
    final String source;

    Sample(String className, String source) {
      this.className = className;
      this.source = source;
    }
  }

  @TestFactory
  List<DynamicTest> everySampleRuns() throws IOException {
    List<Path> pages = files("docs", "*.md");
    pages.add(Backend.checkout().resolve("README.md"));
    List<DynamicTest> tests = new ArrayList<>();
    for (Path page : pages) {
      for (Sample sample : samples(Files.readString(page))) {
        String name = page.getFileName() + ": " + sample.className;
        tests.add(dynamicTest(name, () -> compileAndRun(sample)));
      }
    }
    assertFalse(tests.isEmpty(), "no page has a sample");
    return tests;
  }

  @Test
  void statementsShareVariablesAcrossAProgramBetweenThem() throws Exception {
    List<Sample> samples =
        samples(
            block("record Pair(int a, int b) {}\nPair pair = new Pair(6, 7);")
                + block("public class Hi { public static void main(String[] a) {} }")
                + "```sh\nnot Java\n```\n"
                + block("System.out.print(pair.a() * pair.b());"));

    assertEquals(2, samples.size());
    assertEquals("", compileAndRun(samples.get(0)));
    assertEquals("42", compileAndRun(samples.get(1)));
  }

  @Test
  void aBrokenSampleFailsWithItsLineOnThePage() {
    for (String broken : List.of("int n = \"text\";", "List.of().get(0);")) {
      Sample sample = samples("# Title\n\n" + block(broken)).get(0);

      assertMentions(assertThrows(AssertionError.class, () -> compileAndRun(sample)), ".java:4");
    }
  }

  private static String block(String code) {
    return "```java\n" + code + "\n```\n";
  }

  private static List<Sample> samples(String page) {
    List<Sample> samples = new ArrayList<>();
    StringBuilder statements = new StringBuilder();
    for (Matcher block = BLOCK.matcher(page); block.find(); ) {
      int linesBefore = lineBreaks(page.substring(0, block.start(1)));
      Matcher program = MAIN_CLASS.matcher(block.group(1));
      if (program.find()) {
        samples.add(new Sample(program.group(1), "\n".repeat(linesBefore) + block.group(1)));
      } else {
        statements.append("\n".repeat(linesBefore - lineBreaks(statements))).append(block.group(1));
      }
    }
    if (statements.length() > 0) {
      samples.add(new Sample("Statements", STATEMENTS_START + statements + "}}"));
    }
    return samples;
  }

  private static int lineBreaks(CharSequence text) {
    return (int) text.chars().filter(c -> c == '\n').count();
  }

  private String compileAndRun(Sample sample) throws IOException, InterruptedException {
    Path work = Files.createTempDirectory(folder, "sample");
    for (Path kernel : files("examples/kernels", "*")) {
      Files.copy(kernel, work.resolve(kernel.getFileName()));
    }
    Path source = Files.writeString(work.resolve(sample.className + ".java"), sample.source);
    String classPath = Backend.jarFile() + File.pathSeparator + work;
    List<String> settings =
        System.getProperties().stringPropertyNames().stream()
            .filter(name -> name.startsWith("ferrocuda."))
            .map(name -> "-D" + name + "=" + System.getProperty(name))
            .collect(Collectors.toList());

    run(work, jdkTool("javac"), "-encoding", "UTF-8", "-cp", classPath, source).succeeded();
    return run(
            work,
            List.of(jdkTool("java"), "-ea", "--enable-native-access=ALL-UNNAMED"),
            settings,
            List.of("-cp", classPath, sample.className))
        .succeeded();
  }

  private static List<Path> files(String directory, String glob) throws IOException {
    List<Path> files = new ArrayList<>();
    try (DirectoryStream<Path> found =
        Files.newDirectoryStream(Backend.checkout().resolve(directory), glob)) {
      found.forEach(files::add);
    }
    files.sort(null);
    return files;
  }
}
