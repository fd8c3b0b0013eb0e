<@ui.table headings=["Name", "Rows", "Share"] rows=tables numeric=["Rows"]; table>
  <@ui.cell><a href="${ui.buildUrl('/table', {'table': table.name, 'id': table.rowCount, 'filter': ''})}">${table.name}</a></@>
  <@ui.cell>${format.formatWithSeparators(table.rowCount)}</@>
  <@ui.cell><@ui.bar length=0.125/></@>
</@>
