package dev.setwise.differential;

import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The templates of generated expressions. {@code {INT}} is any expression of that family, {@code
 * {INT:c}} a column if one is in scope, {@code {INT:k}} a constant and {@code {INT:u}} an untyped
 * literal or parameter. {@code {T}} has the result's family, and every {@code {A}} has the same
 * arbitrary family. {@code {2}} repeats the second placeholder, and {@code <<a|b>>} selects one
 * alternative.
 */
final class ExpressionTemplates {
  static final String COMPARISON_OPERATORS = "<<=|=|=|<>|<|<=|>|>=>>";

  private static final String SCALARS =
      """
      T coalesce({T}, {T})
      T CASE WHEN {BOOLEAN} THEN {T} ELSE {T} END
      T CASE WHEN {BOOLEAN} THEN {T} END
      T CASE {A:c} WHEN {A} THEN {T} WHEN {A:k} THEN {T} END
      T nullif({T}, {T})
      T <<greatest|least>>({T}, {T})
      BOOLEAN ({A:c} CMP {A:u})
      BOOLEAN ({A:c} CMP {A:u})
      BOOLEAN ({A:c} CMP {A:c})
      BOOLEAN ({A} CMP {A})
      BOOLEAN ({A} CMP {A})
      BOOLEAN ({BOOLEAN} AND {BOOLEAN})
      BOOLEAN ({BOOLEAN} OR {BOOLEAN})
      BOOLEAN ({BOOLEAN} OR {BOOLEAN})
      BOOLEAN (NOT {BOOLEAN})
      BOOLEAN ({A} IS <<NULL|NOT NULL>>)
      BOOLEAN ({A:c} IS <<NULL|NOT NULL>>)
      BOOLEAN ({BOOLEAN} IS <<TRUE|FALSE|NOT TRUE|NOT FALSE>>)
      BOOLEAN ({A} IS <<DISTINCT|NOT DISTINCT>> FROM {A})
      BOOLEAN ({A:c} <<IN|NOT IN>> ({A:u}, {A:u}, {A:u}))
      BOOLEAN ({A} <<IN|NOT IN>> ({A}, {A:k}))
      BOOLEAN ({A} <<BETWEEN|NOT BETWEEN|BETWEEN SYMMETRIC>> {A} AND {A})
      BOOLEAN (({A:c}, {INT}) CMP ({A}, {INT:c}))
      BOOLEAN (({INT:c}, {A:c}) <<IN|NOT IN>> (({INT:k}, {A:k}), ({INT:k}, {A:k})))
      BOOLEAN ({INT} CMP <<ANY|ALL>> (ARRAY[{INT}, {INT:k}]))
      BOOLEAN (<<{INT:c}|{DECIMAL:c}>> <<=|=|=|<=|>=>> <<0.001|0.999|1.004|2.499|3.4>>)
      BOOLEAN ({INT} CMP {DECIMAL})
      BOOLEAN ({FLOAT} CMP {DECIMAL})
      BOOLEAN ({HUGE} CMP {INT})
      BOOLEAN ({DATE} CMP {TIMESTAMP})
      BOOLEAN ({INSTANT} CMP {TIMESTAMP})
      BOOLEAN ({CHAR:c} CMP CAST({TEXT} AS text))
      BOOLEAN ({TEXT} <<LIKE|NOT LIKE|ILIKE>> '<<o%|%a%|_ak|oak|O%|5\\%|%\\\\%|a\\_%|%|_|ö%|oak_>>')
      BOOLEAN ({TEXT:c} <<~|!~|~*>> '<<^o|a.$|^[0-9]+$|[A-Z]|k $>>')
      BOOLEAN starts_with({TEXT:c}, {TEXT:k})
      BOOLEAN (<<left({TEXT:c}, 2)|substr({TEXT:c}, 1, 2)>> <<=|<>>> '<<oa|OA|z|öa|>>')
      BOOLEAN (CAST({TIMESTAMP:c} AS date) CMP {DATE:k})
      BOOLEAN (CAST({INSTANT:c} AS date) CMP {DATE:k})
      BOOLEAN (date_trunc('<<day|month|year|hour|week>>', {TIMESTAMP:c}) CMP {TIMESTAMP:k})
      BOOLEAN (EXTRACT(YEAR FROM <<{DATE:c}|{TIMESTAMP:c}|{INSTANT:c}>>) CMP <<2024|2023|1969|2023.5>>)
      BOOLEAN (CAST({TIMESTAMP:c} AS date) <<IN|NOT IN>> ({DATE:k}, {DATE:k}))
      BOOLEAN (to_char(<<{DATE:c}|{TIMESTAMP:c}>>, 'YYYY-MM') <<=|<>>> '<<2024-01|2024-03|2024-2>>')
      BOOLEAN (coalesce({A:c}, {A}) CMP {A:k})
      BOOLEAN (({DATE:c} <<+|->> <<1|31>>) CMP {DATE:k})
      BOOLEAN (({TIMESTAMP:c} <<+|->> {INTERVAL}) CMP {TIMESTAMP:k})
      BOOLEAN (<<{TIMESTAMP:c}|{DATE:c}>> CMP {INSTANT:k})
      BOOLEAN ({INT:c} CMP CAST(<<{INT:k}|{DECIMAL:k}>> AS <<numeric|double precision>>))
      BOOLEAN ({INT:c} <<= ANY|<> ALL>> (ARRAY(SELECT unnest({INTS:k}))))
      INT ({INT} + {INT})
      INT ({INT} - {INT})
      INT (CAST({INT} AS bigint) * {INT})
      INT ({INT} <</|%>> <<2|3|(-2)>>)
      INT ({INT} <</|%>> nullif({INT}, 0))
      INT CASE WHEN {INT:c} <> 0 THEN {INT} <</|%>> {1} END
      INT CASE WHEN {INT:c} = 0 THEN 0 ELSE 12 / {1} END
      INT CASE WHEN {TEXT:c} ~ '^[0-9]{1,3}$' THEN CAST({1} AS int) END
      INT CASE WHEN {HUGE:c} BETWEEN -9 AND 9 THEN CAST({1} AS int) END
      INT (- {INT})
      INT abs({INT})
      INT CAST(<<{DECIMAL}|{FLOAT}>> AS bigint)
      INT CAST({BOOLEAN} AS int)
      INT <<length|octet_length|ascii>>({TEXT})
      INT length({CHAR})
      INT strpos({TEXT}, {TEXT})
      INT (({DATE} - {DATE}) % 13)
      INT CAST(EXTRACT(<<MONTH|DAY|DOW|QUARTER|ISODOW|WEEK>> FROM {DATE}) AS int)
      INT CAST(EXTRACT(<<HOUR|MINUTE|DAY>> FROM <<{TIMESTAMP}|{INSTANT}>>) AS int)
      DECIMAL ({DECIMAL} <<+|->> <<{DECIMAL}|{INT}>>)
      DECIMAL ({DECIMAL} * <<{DECIMAL:c}|{INT}>>)
      DECIMAL round({DECIMAL} / nullif(<<{DECIMAL}|{INT}>>, 0), 4)
      DECIMAL CASE WHEN {DECIMAL:c} > 0 THEN round({INT} / {1}, 3) END
      DECIMAL ({DECIMAL} % <<2|0.75>>)
      DECIMAL <<round|trunc>>({DECIMAL}, <<0|1|-1>>)
      DECIMAL <<abs|floor|ceil|sign|round|->>({DECIMAL})
      DECIMAL CAST(<<{INT}|{DECIMAL}>> AS <<numeric|numeric(30,1)|numeric(28,4)>>)
      DECIMAL EXTRACT(SECOND FROM <<{TIMESTAMP}|{TIME}>>)
      FLOAT ({FLOAT} <<+|->> <<{FLOAT}|{INT}>>)
      FLOAT ({FLOAT} <<*|/>> <<2|0.5>>)
      FLOAT <<abs|floor|ceil|round|trunc>>({FLOAT})
      FLOAT CAST({INT} AS double precision)
      HUGE CAST({HUGE} AS numeric)
      HUGE (CAST({HUGE} AS numeric) <<+|->> {INT})
      ROUGH CAST(<<{DECIMAL}|{HUGE}|{ROUGH}>> AS double precision)
      TEXT ({TEXT} || {TEXT})
      TEXT ({TEXT} || {INT})
      TEXT concat({TEXT}, <<{TEXT}|{INT}|{DATE}>>)
      TEXT <<upper|lower|trim|rtrim|ltrim|reverse>>({TEXT})
      TEXT <<left|right>>({TEXT}, CAST({INT} % 5 AS int))
      TEXT substr({TEXT}, CAST({INT} % 5 AS int)<<|, 2|, 0>>)
      TEXT replace({TEXT}, {TEXT:k}, {TEXT})
      TEXT <<lpad|rpad>>({TEXT}, <<2|5>>, '<<*|ab>>')
      TEXT split_part({TEXT}, 'a', <<1|2>>)
      TEXT CAST(<<{INT}|{DATE}|{TIMESTAMP}|{BOOLEAN}|{CHAR}|{UUID}|{TIME}|{INSTANT}>> AS text)
      TEXT CAST({TEXT} AS varchar(3))
      TEXT to_char({TIMESTAMP}, '<<YYYY-MM|DD.MM.YYYY HH24:MI>>')
      DATE ({DATE} <<+|->> CAST({INT} % 40 AS int))
      DATE CAST(<<{TIMESTAMP}|{INSTANT}>> AS date)
      TIMESTAMP CAST(<<{DATE}|{INSTANT}>> AS timestamp)
      TIMESTAMP (<<{TIMESTAMP}|{DATE}>> <<+|->> {INTERVAL})
      TIMESTAMP date_trunc('<<day|month|year|hour|week|quarter>>', {TIMESTAMP})
      TIMESTAMP ({INSTANT} AT TIME ZONE '<<UTC|Asia/Kolkata|Europe/Berlin>>')
      INSTANT CAST(<<{TIMESTAMP}|{DATE}>> AS timestamptz)
      INSTANT ({INSTANT} + {INTERVAL})
      INSTANT date_trunc('<<day|month>>', {INSTANT})
      TIME CAST({TIMESTAMP} AS time)
      CHAR CAST({TEXT} AS char(4))
      BOOLEAN ({JSON} <<@>|<@|=|<>> {JSON})
      BOOLEAN ({JSON} ? {TEXT})
      BOOLEAN ({JSON} ?| {TEXTS})
      BOOLEAN ({JSON} ?& {TEXTS})
      BOOLEAN ({INTS} <<@>|<@|&&|=|<>> {INTS})
      BOOLEAN (CAST({TEXT} AS text) <<= ANY|<> ALL>> ({TEXTS}))
      INT ({INTS})[<<1|2|0>>]
      INT cardinality(<<{INTS}|{TEXTS}>>)
      INT array_position({TEXTS}, CAST({TEXT} AS text))
      INT CASE WHEN jsonb_typeof({JSON:c}) = 'array' THEN jsonb_array_length({1}) END
      TEXT ({JSON} ->> <<'a'|'oak'|1|-1>>)
      TEXT ({JSON} #>> {TEXTS})
      TEXT CAST(<<{JSON}|{INTS}|{TEXTS}>> AS text)
      TEXT CAST(<<to_json|row_to_json>>(ROW({INT}, {TEXT}, {DATE})) AS text)
      TEXT array_to_string({TEXTS}, '-'<<|, '*'>>)
      JSON to_jsonb(<<{INT}|{TEXT}|{BOOLEAN}|{TIMESTAMP}|{INSTANT}|{CHAR}|{TEXTS}>>)
      JSON jsonb_build_object('a', {INT}, 'oak', <<{TEXT}|{JSON}>>)
      JSON jsonb_build_array({TEXT}, <<{INTS}|{DATE}>>)
      JSON ({JSON} -> <<'a'|'oak'|0|-1>>)
      JSON ({JSON} || {JSON})
      JSON (jsonb_build_array({JSON}, 'oak') - <<0|-1|'oak'>>)
      JSON jsonb_set(jsonb_build_object('b', {JSON}), ARRAY[<<'b'|'c'|'b', '0'>>], {JSON})
      JSON jsonb_strip_nulls({JSON})
      INTS ARRAY[CAST({INT} % 99 AS int), CAST({INT} % 99 AS int)]
      INTS ({INTS} || <<{INTS}|CAST({INT} % 99 AS int)>>)
      INTS ({INTS})[<<1:1|2:|:2>>]
      INTS array_remove({INTS}, <<1|2|NULL>>)
      TEXTS ARRAY[CAST({TEXT} AS text)]
      TEXTS ({TEXTS} || {TEXTS})
      TEXTS string_to_array({TEXT}, 'a')
      """;

  /** {@code @} marks the position of an optional FILTER or OVER clause. */
  private static final String AGGREGATES =
      """
      INT count(*)@
      INT count(*)@
      INT count({A})@
      INT count(DISTINCT {A})@
      INT CAST(sum({INT})@ AS bigint)
      INT CAST(sum(DISTINCT {INT})@ AS bigint)
      DECIMAL sum({DECIMAL})@
      DECIMAL sum(DISTINCT {DECIMAL})@
      DECIMAL round(avg(<<{INT}|{DECIMAL}>>)@, 5)
      DECIMAL round(avg(DISTINCT {INT})@, 5)
      DECIMAL round(<<var_pop|stddev_samp>>({INT:c})@, 4)
      FLOAT sum({FLOAT})@
      ROUGH avg({FLOAT:c})@
      HUGE sum({HUGE})@
      BOOLEAN <<bool_and|bool_or>>({BOOLEAN})@
      TEXT string_agg({TEXT}, ',' ORDER BY {1}<<| DESC>>)@
      TEXT string_agg(DISTINCT {TEXT:c}, '-' ORDER BY {1})@
      JSON jsonb_agg(<<{INT}|{TEXT}|{JSON}>> ORDER BY {1})@
      JSON jsonb_agg(DISTINCT {TEXT:c})@
      JSON jsonb_object_agg(coalesce({TEXT:c}, 'a'), {INT:c} ORDER BY {2})@
      INTS array_agg(CAST({INT} % 99 AS int) ORDER BY CAST({1} % 99 AS int))@
      T <<min|max>>({T})@
      T <<min|max>>({T:c})@
      """;

  /** The families for which PostgreSQL has no min or max aggregate. */
  private static final Set<TypeFamily> FAMILIES_WITHOUT_MIN_MAX =
      Set.of(TypeFamily.BOOLEAN, TypeFamily.UUID, TypeFamily.BYTES, TypeFamily.JSON);

  private static final Map<TypeFamily, List<String>> SCALARS_BY_FAMILY =
      indexByFamily(SCALARS, Set.of());
  private static final Map<TypeFamily, List<String>> AGGREGATES_BY_FAMILY =
      indexByFamily(AGGREGATES, FAMILIES_WITHOUT_MIN_MAX);

  private ExpressionTemplates() {}

  static List<String> getScalarTemplates(TypeFamily family) {
    return SCALARS_BY_FAMILY.get(family);
  }

  static List<String> getAggregateTemplates(TypeFamily family) {
    return AGGREGATES_BY_FAMILY.get(family);
  }

  private static Map<TypeFamily, List<String>> indexByFamily(
      String definitions, Set<TypeFamily> nonGenericFamilies) {
    Map<TypeFamily, List<String>> templatesByFamily = new EnumMap<>(TypeFamily.class);
    for (TypeFamily family : TypeFamily.values()) {
      List<String> templates = new ArrayList<>();
      for (String line : definitions.replace("CMP", COMPARISON_OPERATORS).lines().toList()) {
        String[] cells = line.split(" ", 2);
        if (cells[0].equals(family.name())
            || (cells[0].equals("T") && !nonGenericFamilies.contains(family))) {
          templates.add(cells[1]);
        }
      }
      templatesByFamily.put(family, templates);
    }
    return templatesByFamily;
  }
}
