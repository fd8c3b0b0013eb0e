<#assign isUnion = members?size gt 1 tables = members?filter(member -> member.table??)?map(member -> member.table)>
<#if isUnion>
  <#assign rowCount = 0>
  <#list tables as table><#assign rowCount += table.rows></#list>
  <p class="soft">A read-only union<#if tables?size == members?size> of about ${format.formatCount(rowCount, "row")}</#if></p>
</#if>
<#list members as member>
  <#if member.table??>
    <p class="soft">About ${format.formatCount(member.table.rows, "row")} at ${member.server}</p>
  <#else>
    <p class="bad">${member.error!("Server " + member.server + " does not have this table.")}</p>
  </#if>
</#list>
<#if tables?has_content>
  <#-- One member's distinct counts and unique keys do not hold for a union. -->
  <#assign table = tables?first>
  <h2>Columns</h2>
  <@ui.table headings=["Column", "Type", "", "Distinct values"][0..*isUnion?then(3, 4)] rows=table.columns?filter(column -> !column.hidden) numeric=["Distinct values"]; column>
    <@ui.cell>${column.name}</@>
    <@ui.cell>${column.type}</@>
    <@ui.cell><#if !column.nullable && !isUnion>not null</#if></@>
    <#if !isUnion><@ui.cell><#if column.distinct gt 0>${format.formatWithSeparators(column.distinct?round)}</#if></@></#if>
  </@>
  <#if table.indexes?has_content && !isUnion>
    <h2>Indexes</h2>
    <@ui.table headings=["Index", "Columns", ""] rows=table.indexes; index>
      <@ui.cell>${index.name}</@>
      <@ui.cell>${index.columns?join(", ")}</@>
      <@ui.cell><#if index.primary>primary key<#elseif index.unique>unique</#if></@>
    </@>
  </#if>
</#if>
