package dev.setwise.server.cli;

import java.io.BufferedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.classfile.ClassFile;
import java.lang.classfile.ClassFileVersion;
import java.lang.classfile.ClassModel;
import java.lang.classfile.ClassTransform;
import java.lang.classfile.CodeTransform;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.jar.Attributes;
import java.util.jar.JarOutputStream;
import java.util.jar.Manifest;
import java.util.regex.Pattern;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Merges the launcher's jars into one. Each service lookup opens every jar on the class path, which
 * costs about a millisecond for each.
 */
final class JarMerger {
  /**
   * The signed jars that work without their signatures. The AOT cache omits the classes of a signed
   * jar. Any other signed jar is a user's, and stays separate.
   */
  private static final Pattern BUNDLED_SIGNED_JARS =
      Pattern.compile("(org\\.eclipse\\..*|janino|commons-compiler)\\.jar");

  /** The AOT cache omits classes without stack maps, which these jars have. */
  private static final List<String> JARS_WITHOUT_STACK_MAPS =
      List.of("picocli.jar", "commons-compiler.jar", "janino.jar");

  private static final Pattern SIGNATURE_FILES =
      Pattern.compile("META-INF/[^/]*\\.(SF|DSA|RSA|EC)");

  private static final Pattern JAR_DESCRIPTORS =
      Pattern.compile("META-INF/(MANIFEST\\.MF|INDEX\\.LIST)|(.*/)?module-info\\.class");

  /** The files to which every jar contributes lines. Of any other name, the first is kept. */
  private static final Pattern CONCATENATED_FILES =
      Pattern.compile("META-INF/services/[^/]+|plugin\\.properties");

  private final JarOutputStream output;
  private final Set<String> writtenNames = new HashSet<>();
  private final Map<String, ByteArrayOutputStream> concatenatedFiles = new TreeMap<>();

  private JarMerger(JarOutputStream output) {
    this.output = output;
  }

  static void mergeJars(Path libDirectory, Path target) throws IOException {
    List<Path> mergedJars = new ArrayList<>();
    StringJoiner classPath = new StringJoiner(" ");
    try (DirectoryStream<Path> jars = Files.newDirectoryStream(libDirectory, "*.{jar,JAR}")) {
      for (Path jar : jars) {
        if (needsSignature(jar)) {
          classPath.add(jar.toAbsolutePath().toUri().toString());
        } else {
          mergedJars.add(jar);
        }
      }
    }
    Collections.sort(mergedJars);
    Manifest manifest = new Manifest();
    manifest.getMainAttributes().put(Attributes.Name.MANIFEST_VERSION, "1.0");
    manifest.getMainAttributes().put(Attributes.Name.MULTI_RELEASE, "true");
    if (classPath.length() > 0) {
      manifest.getMainAttributes().put(Attributes.Name.CLASS_PATH, classPath.toString());
    }
    try (JarOutputStream output =
        new JarOutputStream(new BufferedOutputStream(Files.newOutputStream(target)), manifest)) {
      output.setLevel(Deflater.BEST_SPEED);
      JarMerger merger = new JarMerger(output);
      for (Path jar : mergedJars) {
        merger.copyEntries(jar);
      }
      for (Map.Entry<String, ByteArrayOutputStream> file : merger.concatenatedFiles.entrySet()) {
        merger.writeEntry(file.getKey(), file.getValue().toByteArray());
      }
    }
  }

  private static boolean needsSignature(Path jar) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      return !BUNDLED_SIGNED_JARS.matcher(jar.getFileName().toString()).matches()
          && zip.stream().anyMatch(entry -> SIGNATURE_FILES.matcher(entry.getName()).matches());
    }
  }

  private void copyEntries(Path jar) throws IOException {
    boolean lacksStackMaps = JARS_WITHOUT_STACK_MAPS.contains(jar.getFileName().toString());
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      for (ZipEntry entry : Collections.list(zip.entries())) {
        String name = entry.getName();
        if (entry.isDirectory()
            || SIGNATURE_FILES.matcher(name).matches()
            || JAR_DESCRIPTORS.matcher(name).matches()) {
          continue;
        }
        try (InputStream input = zip.getInputStream(entry)) {
          byte[] bytes = input.readAllBytes();
          if (CONCATENATED_FILES.matcher(name).matches()) {
            ByteArrayOutputStream lines =
                concatenatedFiles.computeIfAbsent(name, _ -> new ByteArrayOutputStream());
            lines.writeBytes(bytes);
            lines.write('\n');
          } else {
            writeEntry(
                name, lacksStackMaps && name.endsWith(".class") ? addStackMaps(bytes) : bytes);
          }
        }
      }
    }
  }

  private void writeEntry(String name, byte[] bytes) throws IOException {
    if (writtenNames.add(name)) {
      output.putNextEntry(new ZipEntry(name));
      output.write(bytes);
    }
  }

  /** Returns {@code classBytes} as a class of Java 6 or later, which has stack maps. */
  private static byte[] addStackMaps(byte[] classBytes) {
    ClassFile classFile = ClassFile.of(ClassFile.StackMapsOption.GENERATE_STACK_MAPS);
    ClassModel model = classFile.parse(classBytes);
    if (model.majorVersion() >= ClassFile.JAVA_6_VERSION) {
      return classBytes;
    }
    ClassTransform setVersion =
        (builder, element) ->
            builder.with(
                element instanceof ClassFileVersion
                    ? ClassFileVersion.of(ClassFile.JAVA_6_VERSION, 0)
                    : element);
    return classFile.transformClass(
        model,
        setVersion.andThen(ClassTransform.transformingMethodBodies(CodeTransform.ACCEPT_ALL)));
  }
}
