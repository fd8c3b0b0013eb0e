"""Uses the test server through Python's clients. The PG* variables locate it."""

import asyncio
import datetime
import decimal
import os
import sys

import asyncpg
import pandas
import psycopg
import pyodbc
import sqlalchemy

JOIN_SQL = "SELECT isbn, copies * price AS total FROM inbox.wishes JOIN shop.books USING (isbn)"
JOIN_ROWS = [("b1", decimal.Decimal("25.00"))]
# Python has no date before the year 1.
TYPES_SQL = """SELECT flag, small, big, exact, wide, single, dual, label, padded, clock, moment, instant,
  span, token, raw, doc, plain, numbers, words FROM {}all_types ORDER BY id"""
DIRECT_URL = sys.argv[2]


def assert_equal(actual, expected):
    assert actual == expected, f"actual {actual!r}, expected {expected!r}"


def check_psycopg():
    with psycopg.connect() as connection, psycopg.connect(DIRECT_URL) as direct:
        for binary in (False, True):
            assert_equal(
                connection.execute(TYPES_SQL.format("shop."), binary=binary).fetchall(),
                direct.execute(TYPES_SQL.format(""), binary=binary).fetchall(),
            )
        with connection.cursor("named") as cursor:
            assert_equal(cursor.execute(JOIN_SQL + " WHERE copies = %s", [2]).fetchall(), JOIN_ROWS)
        connection.cursor().executemany("INSERT INTO shop.notes VALUES (%s, %s)", [(1, "a"), (2, None)])
        with connection.cursor().copy("COPY shop.notes FROM STDIN") as copy:
            copy.write_row((3, "tab\t"))
        connection.commit()
        assert_equal(direct.execute("SELECT * FROM notes WHERE id < 4 ORDER BY id").fetchall(), [(1, "a"), (2, None), (3, "tab\t")])


async def check_asyncpg():
    connection = await asyncpg.connect()
    direct = await asyncpg.connect(DIRECT_URL)
    assert_equal(await connection.fetch(TYPES_SQL.format("shop.")), await direct.fetch(TYPES_SQL.format("")))
    sql = "SELECT id FROM shop.orders WHERE day = $1 AND isbn = ANY ($2)"
    assert_equal(await connection.fetchval(sql, datetime.date(2024, 2, 29), ["b1", "x"]), 1)
    assert_equal(await connection.copy_records_to_table("notes", schema_name="shop", records=[(4, "a")]), "COPY 1")
    async with connection.transaction():
        assert_equal([tuple(row) async for row in connection.cursor(JOIN_SQL)], JOIN_ROWS)
    assert_equal(await connection.fetchval("SELECT indkey FROM pg_index WHERE indrelid = 'orders'::regclass AND indisprimary"), [2, 1])
    await connection.executemany("INSERT INTO shop.notes VALUES ($1, $2)", [(n, "many") for n in range(100, 200)])
    assert_equal(await direct.fetchval("SELECT count(*) FROM notes WHERE note = 'many'"), 100)
    async with asyncpg.create_pool(min_size=1) as pool:
        assert_equal(await pool.fetchval("SELECT 1"), 1)


def check_sqlalchemy():
    engine = sqlalchemy.create_engine("postgresql+psycopg://")
    metadata = sqlalchemy.MetaData()
    metadata.reflect(engine, schema="shop")
    orders = metadata.tables["shop.orders"]
    assert_equal([column.name for column in orders.primary_key], ["line", "id"])
    assert_equal([key.target_fullname for key in orders.foreign_keys], ["shop.books.isbn"])
    assert_equal([index.name for index in orders.indexes], ["orders_day"])
    assert_equal(str(metadata.tables["shop.books"].c.price.type), "NUMERIC(8, 2)")
    assert_equal(sqlalchemy.inspect(engine).get_view_names("sales"), ["prices", "titles"])


def check_pandas():
    engine = sqlalchemy.create_engine("postgresql+psycopg://")
    assert_equal(pandas.read_sql(JOIN_SQL, engine).values.tolist(), [["b1", 25.0]])
    frame = pandas.read_sql_table("customers", engine, schema="crm")
    frame.to_sql("customers_copy", engine, schema="shop", index=False)
    assert_equal(pandas.read_sql("TABLE shop.customers_copy", engine).values.tolist(), [[1, "Ada"]])


def check_psqlodbc():
    settings = "DRIVER={}/lib/psqlodbcw.so;SERVER={PGHOST};PORT={PGPORT};UID={PGUSER};PWD={PGPASSWORD};DATABASE=test"
    cursor = pyodbc.connect(settings.format(sys.prefix, **os.environ)).cursor()
    assert_equal([tuple(row) for row in cursor.execute(JOIN_SQL + " WHERE copies = ?", 2)], JOIN_ROWS)
    assert_equal([row.table_name for row in cursor.tables(schema="crm")], ["customers"])
    assert_equal([row.column_name for row in cursor.columns("books", schema="shop")], ["isbn", "title", "price"])
    assert_equal([row.column_name for row in cursor.primaryKeys("orders", schema="shop")], ["line", "id"])
    assert_equal([row.pktable_name for row in cursor.foreignKeys(foreignTable="orders", foreignSchema="shop")], ["books"])


result = globals()["check_" + sys.argv[1]]()
if asyncio.iscoroutine(result):
    asyncio.run(result)
print("passed")
