package dev.setwise.architecture;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.classes;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import dev.setwise.core.type.StoredEnum;
import dev.setwise.spi.SetwiseException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Tests the dependency constraints that Maven's module order does not enforce. */
class ArchitectureTest {
  private static final JavaClasses PRODUCTION_CLASSES =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .withImportOption(location -> !location.contains("/tests/target/"))
          .importPackages("dev.setwise");

  @Test
  void keepsCodesOfStoredEnums() {
    Stream<String> codesByEnum =
        PRODUCTION_CLASSES.stream()
            .filter(type -> type.isEnum() && type.isAssignableTo(StoredEnum.class))
            .map(type ->
                Stream.of(type.reflect().getEnumConstants())
                    .map(constant -> ((StoredEnum) constant).getCode())
                    .collect(Collectors.joining(" ")));

    assertThat(codesByEnum)
        .containsExactlyInAnyOrder(
            "BOOLEAN SMALLINT INT BIGINT DECIMAL NUMERIC REAL DOUBLE TEXT CHAR DATE TIME TIMESTAMP"
                + " TIMESTAMPTZ INTERVAL UUID BYTES ENUM OTHER UNKNOWN",
            "CREATE OVERWRITE APPEND REWRITE",
            "CREATE LOAD PREPARE EXECUTE WRITE END",
            "WAITING SENT COMMITTED",
            "DEFAULT COLLATE_C NONE",
            "PLAIN UNSIGNED CAST TEXT LABEL UUID TIME DATE DATE_OR_NULL");
  }

  @Test
  void requiresEveryClassInModulePackage() {
    classes()
        .should()
        .resideInAnyPackage(
            "dev.setwise",
            "dev.setwise.core..",
            "dev.setwise.spi..",
            "dev.setwise.topology..",
            "dev.setwise.adapters..",
            "dev.setwise.rules..",
            "dev.setwise.planner..",
            "dev.setwise.jdbc..",
            "dev.setwise.server..")
        .check(PRODUCTION_CLASSES);
  }

  @Test
  void forbidsJdbcInCoreAndRules() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.setwise.core..", "dev.setwise.spi..", "dev.setwise.rules..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("java.sql..", "javax.sql..", "com.zaxxer..")
        .check(PRODUCTION_CLASSES);
  }

  /** Every layer throws SetwiseException, which stays in the package from which users import it. */
  @Test
  void forbidsPackageCycles() {
    slices()
        .matching("dev.(**)")
        .should()
        .beFreeOfCycles()
        .ignoreDependency(
            DescribedPredicate.alwaysTrue(),
            JavaClass.Predicates.equivalentTo(SetwiseException.class))
        .check(PRODUCTION_CLASSES);
  }

  @Test
  void restrictsRulesToCoreAndCalcite() {
    classes()
        .that()
        .resideInAPackage("dev.setwise.rules..")
        .should()
        .onlyDependOnClassesThat()
        .resideInAnyPackage(
            "dev.setwise.rules..",
            "dev.setwise.core..",
            "dev.setwise.spi..",
            "org.apache.calcite..",
            "com.google.common..",
            "org.jspecify..",
            "java..")
        .check(PRODUCTION_CLASSES);
  }

  @ParameterizedTest
  @CsvSource({
    "postgresql, org.postgresql",
    "mariadb, org.mariadb",
    "sqlite, org.sqlite",
    "oracle, oracle.jdbc",
    "trino, io.trino",
    "duckdb, org.duckdb"
  })
  void confinesEngineClassesToAdapterPackage(String engine, String driverPackage) {
    String adapterPackage = "dev.setwise.adapters." + engine + "..";
    noClasses()
        .that()
        .resideOutsideOfPackages(adapterPackage, "dev.setwise.adapters.pgformat")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(adapterPackage, driverPackage + "..")
        .check(PRODUCTION_CLASSES);
  }
}
