package dev.setwise.architecture;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import com.google.common.io.Resources;
import dev.setwise.core.type.StoredEnum;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.snapshot.SnapshotFile;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** Stored formats are independent of Java identifiers. */
class StoredFormatTest {
  @Test
  void releasedSnapshotIsSerializedUnchanged() throws Exception {
    Path snapshotFile = Path.of(Resources.getResource("released/846b6fe/snapshot.json").toURI());

    assertThat(SnapshotFile.toJson(SnapshotFile.readSnapshot(snapshotFile)))
        .isEqualTo(Files.readString(snapshotFile));
  }

  @Test
  void unknownCodeIsRejected() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> StoredEnum.parseCode(TypeKind.class, "MONEY"))
        .withMessageContaining("\"MONEY\"");
  }
}
