package dev.setwise.jdbc;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.io.InputStream;
import java.io.Reader;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.net.URL;
import java.sql.Array;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.Date;
import java.sql.NClob;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLType;
import java.sql.SQLWarning;
import java.sql.Time;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.Calendar;
import java.util.List;
import org.apache.calcite.avatica.AvaticaParameter;
import org.apache.calcite.avatica.AvaticaPreparedStatement;
import org.apache.calcite.avatica.ColumnMetaData;
import org.apache.calcite.avatica.Meta;
import org.apache.calcite.avatica.remote.TypedValue;
import org.jspecify.annotations.Nullable;

/**
 * A prepared statement. Avatica's setters truncate to milliseconds and ignore streams, so the
 * date-time, object and stream setters are overridden.
 */
final class SetwisePreparedStatement extends AvaticaPreparedStatement {
  private final StatementExecution execution;

  SetwisePreparedStatement(
      SetwiseConnection setwiseConnection, Meta.StatementHandle handle, int holdability)
      throws SQLException {
    super(
        setwiseConnection,
        handle,
        handle.signature,
        ResultSet.TYPE_FORWARD_ONLY,
        ResultSet.CONCUR_READ_ONLY,
        holdability);
    this.execution = setwiseConnection.getBackend().getExecution(handle);
    this.updateCount = -1;
  }

  private void discardResult() throws SQLException {
    checkOpen();
    SetwiseResultSet.discardResultSet(openResultSet);
    openResultSet = null;
    updateCount = -1;
  }

  private void executeWithValues(List<TypedValue> values) throws SQLException {
    discardResult();
    int timeoutSeconds = getQueryTimeout();
    updateCount =
        SqlExceptions.callTranslatingErrors(
            () -> execution.startPreparedStatement(values, maxRowCount, timeoutSeconds));
    openResultSet = updateCount < 0 ? new SetwiseResultSet(this, execution) : null;
  }

  @Override
  public boolean execute() throws SQLException {
    executeWithValues(getParameterValues());
    return openResultSet != null;
  }

  @Override
  public ResultSet executeQuery() throws SQLException {
    executeWithValues(getParameterValues());
    return SetwiseResultSet.requireResultSet(openResultSet);
  }

  @Override
  public long executeLargeUpdate() throws SQLException {
    executeWithValues(getParameterValues());
    SetwiseResultSet.requireNoResultSet(openResultSet);
    return updateCount;
  }

  @Override
  public long[] executeLargeBatch() throws SQLException {
    discardResult();
    try {
      return execution.executeBatch(parameterValueBatch, getQueryTimeout());
    } catch (RuntimeException e) {
      throw BatchExecutor.createBatchError(SqlExceptions.of(e), execution.getBatchCounts());
    } finally {
      parameterValueBatch.clear();
    }
  }

  @Override
  public ResultSet getGeneratedKeys() throws SQLException {
    checkOpen();
    return new SetwiseResultSet(this, execution.openGeneratedKeys());
  }

  @Override
  public @Nullable ResultSet getResultSet() throws SQLException {
    checkOpen();
    return SetwiseResultSet.getIfOpen(openResultSet);
  }

  @Override
  public @Nullable SQLWarning getWarnings() throws SQLException {
    checkOpen();
    return execution.getWarnings();
  }

  @Override
  public void clearWarnings() throws SQLException {
    checkOpen();
    execution.clearWarnings();
  }

  /** Cancels without synchronizing, because another thread may be blocked in a call. */
  @Override
  @SuppressWarnings("UnsynchronizedOverridesSynchronized")
  public void cancel() {
    execution.cancelExecution();
  }

  @Override
  public boolean isClosed() {
    return closed || ((SetwiseConnection) connection).isClosed();
  }

  @Override
  public void setEscapeProcessing(boolean enable) {}

  @Override
  public void setPoolable(boolean poolable) {}

  @Override
  protected AvaticaParameter getParameter(int index) throws SQLException {
    if (index < 1 || index > slots.length) {
      throw SqlExceptions.of(
          SqlState.INVALID_DESCRIPTOR_INDEX,
          "no parameter " + index + ": the statement has " + slots.length);
    }
    return super.getParameter(index);
  }

  private void setParameterValue(int index, @Nullable Object value, @Nullable Calendar calendar)
      throws SQLException {
    checkOpen();
    boolean needsInstant = getParameter(index).parameterType == Types.TIMESTAMP_WITH_TIMEZONE;
    Object javaValue = ParameterValues.ofJdbc(value, calendar, needsInstant);
    slots[index - 1] = TypedValue.ofSerial(ColumnMetaData.Rep.OBJECT, javaValue);
  }

  @Override
  public void setObject(int index, @Nullable Object value) throws SQLException {
    setParameterValue(index, value, null);
  }

  @Override
  public void setObject(int index, @Nullable Object value, int type) throws SQLException {
    if (value == null) {
      setNull(index, type);
      return;
    }
    setObject(index, value);
    Object javaValue = slots[index - 1].value;
    try {
      setObject(index, ParameterValues.castToJdbcType(javaValue, type, execution.getZone()));
    } catch (SetwiseException e) {
      slots[index - 1] = null;
      throw SqlExceptions.of(e);
    }
  }

  @Override
  public void setObject(int index, Object value, int type, int scale) throws SQLException {
    setObject(index, value, type);
    if (slots[index - 1].value instanceof BigDecimal number) {
      setObject(index, number.setScale(scale, RoundingMode.HALF_UP));
    }
  }

  @Override
  public void setObject(int index, Object value, SQLType type) throws SQLException {
    setObject(index, value, type.getVendorTypeNumber());
  }

  @Override
  public void setObject(int index, Object value, SQLType type, int scale) throws SQLException {
    setObject(index, value, type.getVendorTypeNumber(), scale);
  }

  @Override
  public void setNull(int index, int type, String typeName) throws SQLException {
    setNull(index, type);
  }

  /** Ignores {@code type} if the SQL implies one, because tools often pass an arbitrary type. */
  @Override
  public void setNull(int index, int type) throws SQLException {
    DataType declaredType = execution.needsParameterTypes() ? JdbcType.toDataType(type) : null;
    setObject(index, declaredType == null ? null : Literal.ofNull(declaredType));
  }

  @Override
  public void setDate(int index, Date value, Calendar calendar) throws SQLException {
    setParameterValue(index, value, calendar);
  }

  @Override
  public void setTime(int index, Time value, Calendar calendar) throws SQLException {
    setParameterValue(index, value, calendar);
  }

  @Override
  public void setTimestamp(int index, Timestamp value, Calendar calendar) throws SQLException {
    setParameterValue(index, value, calendar);
  }

  @Override
  public void setArray(int index, Array value) throws SQLException {
    setObject(index, value);
  }

  @Override
  public void setBlob(int index, Blob value) throws SQLException {
    setObject(index, value);
  }

  @Override
  public void setClob(int index, Clob value) throws SQLException {
    setObject(index, value);
  }

  @Override
  public void setNClob(int index, NClob value) throws SQLException {
    setObject(index, value);
  }

  @Override
  public void setURL(int index, URL value) throws SQLException {
    setObject(index, value);
  }

  @Override
  public void setAsciiStream(int index, InputStream value) throws SQLException {
    setObject(index, ParameterValues.readAscii(value, Long.MAX_VALUE));
  }

  @Override
  public void setAsciiStream(int index, InputStream value, int length) throws SQLException {
    setObject(index, ParameterValues.readAscii(value, length));
  }

  @Override
  public void setAsciiStream(int index, InputStream value, long length) throws SQLException {
    setObject(index, ParameterValues.readAscii(value, length));
  }

  @Override
  public void setBinaryStream(int index, InputStream value) throws SQLException {
    setObject(index, ParameterValues.readBytes(value, Long.MAX_VALUE));
  }

  @Override
  public void setBinaryStream(int index, InputStream value, int length) throws SQLException {
    setObject(index, ParameterValues.readBytes(value, length));
  }

  @Override
  public void setBinaryStream(int index, InputStream value, long length) throws SQLException {
    setObject(index, ParameterValues.readBytes(value, length));
  }

  @Override
  public void setBlob(int index, InputStream value) throws SQLException {
    setObject(index, ParameterValues.readBytes(value, Long.MAX_VALUE));
  }

  @Override
  public void setBlob(int index, InputStream value, long length) throws SQLException {
    setObject(index, ParameterValues.readBytes(value, length));
  }

  @Override
  public void setCharacterStream(int index, Reader value) throws SQLException {
    setObject(index, ParameterValues.readText(value, Long.MAX_VALUE));
  }

  @Override
  public void setCharacterStream(int index, Reader value, int length) throws SQLException {
    setObject(index, ParameterValues.readText(value, length));
  }

  @Override
  public void setCharacterStream(int index, Reader value, long length) throws SQLException {
    setObject(index, ParameterValues.readText(value, length));
  }

  @Override
  public void setNCharacterStream(int index, Reader value) throws SQLException {
    setObject(index, ParameterValues.readText(value, Long.MAX_VALUE));
  }

  @Override
  public void setNCharacterStream(int index, Reader value, long length) throws SQLException {
    setObject(index, ParameterValues.readText(value, length));
  }

  @Override
  public void setClob(int index, Reader value) throws SQLException {
    setObject(index, ParameterValues.readText(value, Long.MAX_VALUE));
  }

  @Override
  public void setClob(int index, Reader value, long length) throws SQLException {
    setObject(index, ParameterValues.readText(value, length));
  }
}
