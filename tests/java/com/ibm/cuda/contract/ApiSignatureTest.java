package com.ibm.cuda.contract;

import static org.junit.jupiter.api.Assertions.assertAll;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.ibm.cuda.CudaDevice;
import com.ibm.cuda.support.Backend;
import com.ibm.cuda.support.Kernels;
import java.io.ObjectStreamClass;
import java.io.Serializable;
import java.lang.module.ModuleDescriptor;
import java.lang.module.ModuleFinder;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The jar's public and protected members are exactly those of the signature files. */
class ApiSignatureTest {
  private static final int SHOWN_MODIFIERS =
      Modifier.PUBLIC | Modifier.PROTECTED | Modifier.STATIC | Modifier.FINAL | Modifier.ABSTRACT;
  private static final Pattern CLASS_NAME = Pattern.compile("com\\.ibm\\.cuda\\.[\\w$]+");

  @Test
  void jarMatchesTheSignatureFiles() throws Exception {
    Set<String> expected = new TreeSet<>(read("api/openj9.txt"));
    expected.addAll(read("api/extensions.txt"));
    Set<String> actual = new TreeSet<>();
    for (Class<?> type : apiClasses()) {
      describe(type).forEach(line -> actual.add(type.getName() + ": " + line));
    }
    assertAll(
        () -> assertEquals("", onlyIn(expected, actual), "missing from the jar"),
        () -> assertEquals("", onlyIn(actual, expected), "missing from the signature files"));
  }

  @Test
  void nestedTypesAreStatic() throws Exception {
    for (Class<?> type : apiClasses()) {
      assertEquals(type.isMemberClass(), Modifier.isStatic(type.getModifiers()), type.getName());
    }
  }

  @Test
  void versionGettersOfTheDeviceAreDeprecated() throws Exception {
    assertTrue(
        CudaDevice.class.getMethod("getDriverVersion").isAnnotationPresent(Deprecated.class));
    assertTrue(
        CudaDevice.class.getMethod("getRuntimeVersion").isAnnotationPresent(Deprecated.class));
  }

  @Test
  void moduleHasTheOriginalNameAndExportsOnePackage() {
    ModuleDescriptor module =
        ModuleFinder.of(Backend.jarFile()).find("openj9.cuda").orElseThrow().descriptor();
    assertFalse(module.isAutomatic());
    assertEquals("[com.ibm.cuda]", module.exports().toString());
  }

  private static List<Class<?>> apiClasses() throws Exception {
    return Reflect.libraryClasses().stream()
        .filter(type -> isVisible(type.getModifiers()))
        .collect(Collectors.toList());
  }

  private static String onlyIn(Set<String> lines, Set<String> others) {
    return lines.stream()
        .filter(line -> !others.contains(line))
        .map(line -> "\n" + line)
        .collect(Collectors.joining());
  }

  /** Reads a signature file into the lines of {@link #describe}, each after its class's name. */
  private static List<String> read(String file) {
    List<String> lines = new ArrayList<>();
    String owner = "";
    for (String line : Kernels.text(file).lines().collect(Collectors.toList())) {
      if (line.endsWith("{")) {
        Matcher name = CLASS_NAME.matcher(line);
        assertTrue(name.find(), line);
        owner = name.group() + ": ";
        lines.add(owner + line.substring(0, name.start()).trim());
        for (String parent :
            line.substring(name.end(), line.length() - 1).split("extends|implements|,", -1)) {
          if (!parent.isBlank()) {
            lines.add(owner + "is a " + parent.trim());
          }
        }
      } else if (line.startsWith(" ")) {
        lines.add(owner + line.trim());
      }
    }
    return lines;
  }

  private static List<String> describe(Class<?> type) throws IllegalAccessException {
    List<String> lines = new ArrayList<>();
    lines.add(
        type.isInterface()
            ? "public interface"
            : Modifier.toString(type.getModifiers() & SHOWN_MODIFIERS & ~Modifier.STATIC)
                + " class");
    Stream.concat(
            Stream.ofNullable(type.getGenericSuperclass()), Stream.of(type.getGenericInterfaces()))
        .filter(parent -> !parent.equals(Object.class))
        .forEach(parent -> lines.add("is a " + parent.getTypeName()));
    if (type.isEnum()) {
      lines.add("order " + join(type.getEnumConstants(), Object::toString));
    } else if (Serializable.class.isAssignableFrom(type)) {
      lines.add("serialVersionUID " + ObjectStreamClass.lookup(type).getSerialVersionUID());
    }
    for (Field field : type.getDeclaredFields()) {
      if (isVisible(field.getModifiers())) {
        boolean constant = Modifier.isStatic(field.getModifiers()) && field.getType().isPrimitive();
        lines.add(
            modifiers(field)
                + field.getGenericType().getTypeName()
                + " "
                + field.getName()
                + (constant ? " = " + field.get(null) : "")
                + ";");
      }
    }
    Stream.concat(Stream.of(type.getDeclaredConstructors()), Stream.of(type.getDeclaredMethods()))
        .filter(member -> isVisible(member.getModifiers()))
        .forEach(member -> lines.add(describeCall(member)));
    return lines;
  }

  private static String describeCall(java.lang.reflect.Executable member) {
    String variables = join(member.getTypeParameters(), Type::getTypeName);
    String result =
        member instanceof Method
            ? ((Method) member).getGenericReturnType().getTypeName() + " "
            : "";
    String parameters = join(member.getGenericParameterTypes(), Type::getTypeName);
    String thrown = join(member.getExceptionTypes(), Class::getName);
    return modifiers(member)
        + (variables.isEmpty() ? "" : "<" + variables + "> ")
        + result
        + member.getName()
        + "("
        + (member.isVarArgs() ? parameters.replaceFirst("\\[]$", "...") : parameters)
        + ")"
        + (thrown.isEmpty() ? "" : " throws " + thrown)
        + ";";
  }

  private static <T> String join(T[] items, Function<T, String> name) {
    return Stream.of(items).map(name).collect(Collectors.joining(", "));
  }

  private static String modifiers(Member member) {
    return Modifier.toString(member.getModifiers() & SHOWN_MODIFIERS) + " ";
  }

  private static boolean isVisible(int modifiers) {
    return Modifier.isPublic(modifiers) || Modifier.isProtected(modifiers);
  }
}
