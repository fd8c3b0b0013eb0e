package dev.setwise.adapters.file;

import com.github.luben.zstd.ZstdInputStream;
import com.github.luben.zstd.ZstdOutputStream;
import dev.setwise.spi.SetwiseException;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;
import java.util.zip.ZipInputStream;
import java.util.zip.ZipOutputStream;

/** The compression of a text file, identified by the last extension of its name. */
enum CompressionCodec {
  GZIP(".gz"),
  ZSTD(".zst"),
  ZIP(".zip"),
  NONE("");

  private static final int BUFFER_SIZE = 1 << 16;

  private final String suffix;

  CompressionCodec(String suffix) {
    this.suffix = suffix;
  }

  static CompressionCodec of(String fileName) {
    for (CompressionCodec compression : values()) {
      int length = compression.suffix.length();
      if (fileName.regionMatches(true, fileName.length() - length, compression.suffix, 0, length)) {
        return compression;
      }
    }
    return NONE;
  }

  static String stripSuffix(String fileName) {
    return fileName.substring(0, fileName.length() - of(fileName).suffix.length());
  }

  /**
   * Opens the uncompressed bytes of {@code file}. Reading them to the end verifies any checksum.
   */
  static InputStream openInput(SourceFile file) throws IOException {
    InputStream input = file.openInput();
    try {
      // GZIPInputStream needs a buffer, because it calls available() to detect a following member.
      return switch (of(file.name())) {
        case GZIP -> new GZIPInputStream(new BufferedInputStream(input, BUFFER_SIZE), BUFFER_SIZE);
        case ZSTD -> ZstdStreams.wrapInput(input);
        case ZIP -> openZipEntry(new BufferedInputStream(input, BUFFER_SIZE), findZipEntry(file));
        case NONE -> input;
      };
    } catch (IOException | RuntimeException e) {
      input.close();
      throw e;
    }
  }

  /** Unlike ZipFile, ZipInputStream verifies the entry's checksum. */
  private static InputStream openZipEntry(InputStream input, String name) throws IOException {
    ZipInputStream zip = new ZipInputStream(input, StandardCharsets.ISO_8859_1);
    for (ZipEntry entry = zip.getNextEntry(); entry != null; entry = zip.getNextEntry()) {
      if (entry.getName().equals(name)) {
        return zip;
      }
    }
    throw new ZipException("the archive has no data for its entry " + name);
  }

  /** Returns the name of the only entry of {@code file} that is neither a directory nor hidden. */
  static String findZipEntry(SourceFile file) throws IOException {
    try (ZipFile zip = file.openZipFile()) {
      List<String> names =
          zip.stream()
              .filter(entry -> !entry.isDirectory())
              .map(ZipEntry::getName)
              .filter(name -> !FileResolver.isHidden(getBaseName(name)))
              .toList();
      if (names.size() != 1) {
        throw new SetwiseException(
                FileErrors.BAD_FORMAT,
                file.name() + " contains " + names.size() + " files, but must contain one")
            .withHint("Extract the archive, and query its files.");
      }
      return names.getFirst();
    }
  }

  /** Creates the file at {@code path}, with the compression that {@code fileName} denotes. */
  static OutputStream openOutput(Path path, String fileName) throws IOException {
    OutputStream output = Files.newOutputStream(path);
    return switch (of(fileName)) {
      case GZIP -> new GZIPOutputStream(output, BUFFER_SIZE);
      case ZSTD -> ZstdStreams.wrapOutput(output);
      case ZIP -> {
        ZipOutputStream zip = new ZipOutputStream(new BufferedOutputStream(output, BUFFER_SIZE));
        zip.putNextEntry(new ZipEntry(getBaseName(stripSuffix(fileName))));
        yield zip;
      }
      case NONE -> output;
    };
  }

  private static String getBaseName(String path) {
    return path.substring(path.lastIndexOf('/') + 1);
  }

  /** A separate class, so that the library is loaded only for a Zstandard file. */
  private static final class ZstdStreams {
    static InputStream wrapInput(InputStream input) throws IOException {
      return new ZstdInputStream(input);
    }

    static OutputStream wrapOutput(OutputStream output) throws IOException {
      return new ZstdOutputStream(output).setChecksum(true);
    }
  }
}
