<#if description??><p class="soft">${description}</p></#if>
<#if error??>
  <pre class="bad">${error}</pre>
<#else>
  <@ui.table headings=["Column", "Type"] rows=columns; column>
    <@ui.cell>${column.name}</@>
    <@ui.cell>${column.type}</@>
  </@>
</#if>
<#if sql??><pre>${sql}</pre></#if>
