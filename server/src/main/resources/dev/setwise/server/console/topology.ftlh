<p class="soft">Time zone ${zone}</p>
<@ui.table headings=["Schema", "Server", "Status", "Engine", "Location", "Physical schema", "Tables", "Access"] rows=rows numeric=["Tables"]; row>
  <@ui.cell><a href="${ui.buildUrl('/schema', {'schema': row.schema.name})}">${row.schema.name}</a><#if row.schema.union && row.status??> <@ui.badge>union</@></#if></@>
  <@ui.cell>${row.server}</@>
  <#if !row.status??>
    <@ui.cell/>
    <@ui.cell>views</@>
    <@ui.cell/>
    <@ui.cell/>
    <@ui.cell>${format.formatWithSeparators(row.schema.listContextViewNames()?size)}</@>
    <@ui.cell>read-only</@>
  <#elseif row.status.error??>
    <@ui.cell>
      <#if row.status.isPending()><@ui.badge "warn">no answer</@><#else><@ui.badge "bad">unavailable</@></#if>
    </@>
    <@ui.cell/>
    <@ui.cell>${row.location}<p class="soft">${row.status.error.message}</p></@>
    <@ui.cell/>
    <@ui.cell/>
    <@ui.cell/>
  <#else>
    <#assign site = row.status.site>
    <@ui.cell><@ui.badge "good">available</@></@>
    <@ui.cell><#if site.isFileSite()>directory<#else>${site.dialect.engineName}</#if></@>
    <@ui.cell>${row.location}</@>
    <@ui.cell>${row.status.physicalName}</@>
    <@ui.cell>${format.formatWithSeparators(row.status.tableCount)}</@>
    <@ui.cell><#if row.schema.union || site.readOnly>read-only<#else><span class="nowrap">read, write<#if site.tempTables>,</#if></span><#if site.tempTables> <span class="nowrap">temp tables</span></#if></#if></@>
  </#if>
</@>
